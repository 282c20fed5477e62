//! A line of the `function_graph` tracer, as the kernel prints it.
//!
//! ```text
//! [stamp |] [since start us |] cpu) [comm-tid |] [flags |] [duration |] call
//! ```

use syncline_event::Tid;

use super::columns::{Columns, unsigned};
use super::ftrace_line::{self, UNNAMED};
use super::line::{EventLine, Layout, Line, Named};

pub(super) fn parse(line: &[u8]) -> Option<Line<'_>> {
    let mut columns = Columns(line.trim_ascii());
    // A context switch is announced between two rules.
    if columns.0.len() > 20 && columns.0.iter().all(|&byte| byte == b'-') {
        return Some(Line::Ignored);
    }
    let stamp = columns.column(Columns::seconds);
    columns.column(|since_start| since_start.number::<u64>().and(since_start.take(b" us")));
    let cpu = columns.spaces().number()?;
    columns.take(b") ")?;
    let thread = columns.column(Columns::thread);
    let has_flags = |flags: &mut Columns| {
        let run = flags.run(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
        ((4..=7).contains(&run.len()) && !run[0].is_ascii_digit()).then_some(())
    };
    columns.column(has_flags);
    let body = columns.spaces().0;
    let (_, call) = duration_and_call(body);
    let has = |mark: &[u8]| memchr::memmem::find(body, mark).is_some();
    if !(call.starts_with(b"}") || call.starts_with(b"/* ") || function(call).is_some()) {
        return [&b" => "[..], b"=====>", b"<====="].into_iter().any(has).then_some(Line::Ignored);
    }
    if stamp.is_none() {
        return has(b"|").then_some(Line::UntimedCall);
    }
    Some(Line::Event(EventLine {
        layout: Layout::Graph,
        instance: b"",
        comm: thread.map(|(comm, _)| comm).filter(|&comm| comm != UNNAMED),
        tid: thread.map(|(_, tid)| tid),
        tgid: None,
        cpu: Some(cpu),
        flags: Default::default(),
        stamp,
        body,
    }))
}

pub(super) fn name_and_text(body: &[u8]) -> Named<'_> {
    let (_, call) = duration_and_call(body);
    let Some(comment) = call.strip_prefix(b"/* ") else {
        return ([if call.starts_with(b"}") { b"funcgraph_exit" } else { b"funcgraph_entry" }, b""], body);
    };
    // Tracepoints and markers are printed as comments.
    let comment = comment.strip_suffix(b"*/").unwrap_or(comment).trim_ascii_end();
    match ftrace_line::name_and_text(comment) {
        named @ (_, text) if text.len() < comment.len() => named,
        _ => ([b"print", b""], comment),
    }
}

/// The duration in nanoseconds, if its column is there and filled, and what follows that column.
pub(super) fn duration_and_call(body: &[u8]) -> (Option<u64>, &[u8]) {
    let (mut columns, mut duration) = (Columns(body), None);
    columns.column(|column| {
        column.run(|delay_mark| b" +!#*@$".contains(&delay_mark));
        if let Some(whole) = column.number() {
            // Microseconds, read as if they were seconds. A long one has no fraction.
            let exact = column.take(b".").and_then(|()| column.fraction_of(whole));
            duration = Some(exact.map_or(whole.saturating_mul(1000), |it| it.value / 1_000_000));
            column.spaces().take(b"us")?;
        }
        Some(())
    });
    (duration, columns.spaces().0)
}

/// The name in `name() {`, `name [module](arguments);` or `} /* name */`.
pub(super) fn function(call: &[u8]) -> Option<&[u8]> {
    let is_exit = call.starts_with(b"}");
    let mut columns = Columns(if is_exit { call.strip_prefix(b"} /* ")? } else { call });
    let name = columns.run(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
    let is_name = match columns.0 {
        [b'(', ..] | [b' ', b'[', ..] => true,
        // A comment may hold only the result.
        [b' ', ..] => is_exit,
        _ => false,
    };
    Some(name).filter(|_| is_name && !name.is_empty())
}

impl<'a> Columns<'a> {
    /// Takes what `read` accepts and the bar after it, or else nothing.
    fn column<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(ahead.spaces())?;
        ahead.spaces().take(b"|")?;
        *self = ahead;
        Some(value)
    }

    fn thread(&mut self) -> Option<(&'a [u8], Tid)> {
        let column = self.run(|byte| byte != b'|').trim_ascii_end();
        let dash = memchr::memrchr(b'-', column)?;
        Some((&column[..dash], unsigned(&column[dash + 1..], 10)?.try_into().ok()?))
    }
}
