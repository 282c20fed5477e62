//! Recognises a line in whichever layout the text has.

use super::columns::Columns;
use super::line::{EventLine, Layout, Line, Named};
use super::{ftrace_line, graph_line, perf_line};

impl Layout {
    /// In the order in which they are tried: a line of perf's can pass for ftrace's, but not the reverse.
    pub const ALL: [Self; 3] = [Self::PerfScript, Self::Ftrace, Self::Graph];

    #[inline]
    pub fn parse(self, line: &[u8]) -> Option<Line<'_>> {
        match self {
            Self::Ftrace => ftrace_line::parse(line).map(Line::Event),
            Self::PerfScript => perf_line::parse(line),
            Self::Graph => graph_line::parse(line),
        }
    }
}

impl<'a> EventLine<'a> {
    pub fn name_and_text(&self) -> Named<'a> {
        match self.layout {
            Layout::Ftrace => ftrace_line::name_and_text(self.body),
            Layout::PerfScript => perf_line::name_and_text(self.body),
            Layout::Graph => graph_line::name_and_text(self.body),
        }
    }
}

impl<'a> Line<'a> {
    /// `line` has no line ending. `layout` is that of the text's first event, once there is one.
    pub fn parse(line: &'a [u8], layout: Option<Layout>) -> Self {
        let known = match layout {
            Some(layout) => layout.parse(line),
            None => Layout::ALL.iter().find_map(|layout| layout.parse(line)),
        };
        let text = line.trim_ascii();
        if let Some(known) = known.or_else(|| lost_events(text)).or_else(|| cpu_count(text)) {
            return known;
        }
        let is_header =
            text.starts_with(b"version = ") || text.starts_with(b"CPU ") && text.ends_with(b" is empty");
        match text {
            [] => Self::Ignored,
            [b'#', comment @ ..] => Self::Comment(comment.trim_ascii()),
            _ if is_header => Self::Ignored,
            _ if layout == Some(Layout::Graph) || has_stamp(text) => Self::Unknown,
            _ if line[0].is_ascii_whitespace() || text.starts_with(b"=> ") => Self::Continuation,
            _ => Self::Unknown,
        }
    }
}

/// A line that has one was probably an event's before it was damaged, and must not vanish without a notice.
pub(super) fn has_stamp(text: &[u8]) -> bool {
    let is_point = |point: usize| {
        let around = text.get(point.wrapping_sub(1)..point + 7);
        around.is_some_and(|around| around[0].is_ascii_digit() && around[2..].iter().all(u8::is_ascii_digit))
    };
    memchr::memchr_iter(b'.', text).any(is_point)
}

fn lost_events(text: &[u8]) -> Option<Line<'static>> {
    // The kernel says this where a CPU's oldest events were overwritten.
    if text.ends_with(b"buffer started ####") {
        return Some(Line::Lost { cpu: Some(Columns::after(text, b"CPU ")?.number()?), count: None });
    }
    (text.ends_with(b"EVENTS]") || text.ends_with(b"EVENTS DROPPED]")).then_some(())?;
    let mut columns = Columns::after(text, b"CPU:")?;
    let cpu = Some(columns.number()?);
    columns.take(b" [")?;
    columns.take(b"LOST ");
    Some(Line::Lost { cpu, count: columns.number() })
}

fn cpu_count(text: &[u8]) -> Option<Line<'static>> {
    if text.starts_with(b"#") {
        return Some(Line::CpuCount { count: Columns::after(text, b"#P:")?.number()?, of_named_file: false });
    }
    let of_named_file = !text.starts_with(b"cpus=");
    let mut columns = Columns::after(text, if of_named_file { b": cpus=" } else { b"cpus=" })?;
    columns.number().filter(|_| columns.0.is_empty()).map(|count| Line::CpuCount { count, of_named_file })
}
