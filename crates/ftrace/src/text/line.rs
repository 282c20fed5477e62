//! One line of a text, in whichever layout: an event, or what lies between events.

use syncline_event::Tid;

use super::columns::{Columns, Printed};
use super::ftrace_line::{self, Flags};
use super::{graph_line, perf_line};

/// How a text sets out the columns before each event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    PerfScript,
    Ftrace,
    /// The kernel's own text for the `function_graph` tracer.
    Graph,
}

pub(super) enum Line<'a> {
    Event(EventLine<'a>),
    Lost {
        cpu: Option<u32>,
        count: Option<u64>,
    },
    /// From the kernel's `#P:4`, or trace-cmd's `cpus=4`, which a file's name may precede.
    CpuCount {
        count: u32,
        of_named_file: bool,
    },
    /// What follows the `#`.
    Comment(&'a [u8]),
    /// A line of `function_graph` that has no stamp.
    UntimedCall,
    /// Empty, or a part of a header.
    Ignored,
    /// Indented, as the frames of a stack are.
    Continuation,
    Unknown,
}

pub(super) struct EventLine<'a> {
    pub layout: Layout,
    /// `None` where the tracer no longer had the name.
    pub comm: Option<&'a [u8]>,
    pub tid: Option<Tid>,
    pub tgid: Option<Tid>,
    pub cpu: Option<u32>,
    pub flags: Flags,
    pub stamp: Option<Printed>,
    /// What follows the columns, to the line's end.
    pub body: &'a [u8],
}

/// An event's name as the binary formats have it, in two parts, and its text.
pub(super) type Named<'a> = ([&'a [u8]; 2], &'a [u8]);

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
