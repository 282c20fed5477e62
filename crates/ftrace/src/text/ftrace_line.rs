//! An event's line, as the kernel and trace-cmd print it.
//!
//! ```text
//! [instance:] comm-tid [(tgid)] [cpu] [flags] stamp: [(+delta)] event: text
//! [instance:] comm-tid cpuflags stamp: event: text
//! ```

use syncline_event::{IrqContext, Tid};

use super::columns::{Columns, Printed};
use super::line::{EventLine, Flags, Layout, Named};

/// How far into a line the thread's id can lie.
pub(super) const HEAD_BYTES: usize = 300;
const COMM_BYTES: usize = 16;
/// The latency format cuts a thread's name to this.
const SHORT_COMM_BYTES: usize = 8;
/// What trace-cmd prints since 2023. Before, it was 4.
const FLAG_COUNT: usize = 5;
/// What ftrace prints for a thread whose name it no longer has.
pub(super) const UNNAMED: &[u8] = b"<...>";

pub(super) fn parse(line: &[u8]) -> Option<EventLine<'_>> {
    // A thread's name can hold dashes and digits too.
    let head = &line[..line.len().min(HEAD_BYTES)];
    memchr::memchr_iter(b'-', head).find_map(|dash| parse_at(&line[..dash], Columns(&line[dash + 1..])))
}

fn parse_at<'a>(head: &'a [u8], mut columns: Columns<'a>) -> Option<EventLine<'a>> {
    let tid = columns.number()?;
    columns.take(b" ")?;
    let mut tgid = columns.tgid();
    let bracketed = columns.spaces().take(b"[").is_some();
    let cpu = columns.number()?;
    if bracketed {
        columns.take(b"]")?;
        // Linux 4.13 to 4.17 put it here.
        tgid = tgid.or_else(|| columns.tgid());
    }
    let (flags, stamp) = columns.flags_and_stamp(bracketed)?;
    if columns.spaces().take(b"(+").is_some() {
        columns.number::<u64>();
        columns.take(b")")?;
    }
    let (instance, comm) = split_instance(head, if bracketed { COMM_BYTES } else { SHORT_COMM_BYTES });
    let comm = comm.trim_ascii_start();
    let plausible = (comm.len() <= COMM_BYTES || bracketed && is_long_name(comm)) && !head.starts_with(b"#");
    plausible.then(|| EventLine {
        layout: Layout::Ftrace,
        instance,
        comm: Some(comm).filter(|&comm| comm != UNNAMED),
        tid: Some(tid),
        tgid,
        cpu: Some(cpu),
        flags,
        stamp: Some(stamp),
        body: columns.spaces().0,
    })
}

/// systrace puts in the whole names of Android's threads. A log that quotes a trace has its own stamp or
/// the kernel's padding there.
fn is_long_name(comm: &[u8]) -> bool {
    let has = |mark: &[u8]| memchr::memmem::find(comm, mark).is_some();
    !matches!(comm[0], b'0'..=b'9' | b'[' | b'{') && !has(b"  ") && !has(b": ") && !has(b"] ")
}

/// A thread's name is padded to `width`, so what lies before that and ends in a colon is an instance.
fn split_instance(head: &[u8], width: usize) -> (&[u8], &[u8]) {
    let (before, comm) = head.split_at(head.len().saturating_sub(width));
    let is_apart = before.ends_with(b" ") || comm.starts_with(b" ");
    if is_apart && before.trim_ascii_end().ends_with(b":") {
        (before.trim_ascii(), comm)
    } else {
        (b"", head)
    }
}

pub(super) fn name_and_text(body: &[u8]) -> Named<'_> {
    let mut columns = Columns(body);
    let name = columns.run(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'));
    match (name.strip_prefix(b"sys_"), columns.0) {
        _ if name == b"tracing_mark_write" => ([b"print", b""], body),
        (_, [b':', text @ ..]) => ([name, b""], text.trim_ascii_start()),
        (Some(call), [b'(', arguments @ ..]) => {
            ([b"sys_enter_", call], arguments.strip_suffix(b")").unwrap_or(arguments))
        }
        (Some(call), [b' ', b'-', b'>', b' ', result @ ..]) => ([b"sys_exit_", call], result),
        _ => ([unnamed_event(body, columns.0), b""], body),
    }
}

/// The tracers' own events are printed with no name. `rest` follows the first word.
fn unnamed_event(body: &[u8], rest: &[u8]) -> &'static [u8] {
    let has = |mark: &[u8]| memchr::memmem::find(rest, mark).is_some();
    match body {
        b"<stack trace>" => b"kernel_stack",
        b"<user stack trace>" => b"user_stack",
        [b'#', ..] if has(b" timer_latency ") => b"timerlat",
        [b'#', ..] if has(b" inner/outer(us):") => b"hwlat",
        _ if rest.is_empty() || has(b" <-") => b"function",
        _ if has(b".") && body.iter().all(|byte| matches!(byte, b'0'..=b'9' | b' ' | b'.')) => b"osnoise",
        _ => b"unknown",
    }
}

impl Columns<'_> {
    /// Takes `(  170)` or `(-----)`, if it is there.
    fn tgid(&mut self) -> Option<Tid> {
        let mut ahead = *self.spaces();
        ahead.take(b"(")?;
        let tgid = ahead.spaces().number();
        ahead.run(|byte| byte == b'-');
        ahead.take(b")")?;
        *self = ahead;
        tgid
    }

    fn flags_and_stamp(&mut self, flags_optional: bool) -> Option<(Flags, Printed)> {
        let mut ahead = *self.spaces();
        if flags_optional && let Some(stamp) = ahead.stamp() {
            *self = ahead;
            return Some((Flags::default(), stamp));
        }
        // `report -R` prints them as a number.
        let is_raw = self.take(b"-0x").is_some();
        let start = self.0;
        let run = self.run(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
        let touch_stamp = !self.0.starts_with(b" ");
        match (run.len(), touch_stamp) {
            (1..=2, false) if is_raw => {}
            // PREEMPT_RT adds flags of its own.
            (4..=7, false) => {}
            (7.., true) => self.0 = &start[FLAG_COUNT..],
            _ => return None,
        }
        let have_last = run.get(FLAG_COUNT - 1) == Some(&b'.');
        // PREEMPT_RT has a flag more before this one.
        let has = |letters: &[u8]| run.iter().skip(2).take(2).any(|flag| letters.contains(flag));
        let context = (!is_raw).then(|| match (has(b"hHzZ"), has(b"s")) {
            (true, _) => IrqContext::Hardirq,
            (false, true) => IrqContext::Softirq,
            (false, false) => IrqContext::Task,
        });
        Some((Flags { touch_stamp, have_last, context }, self.spaces().stamp()?))
    }

    /// Seconds with a fraction, ticks, or the latency format's microseconds; then a colon.
    fn stamp(&mut self) -> Option<Printed> {
        let whole: u64 = self.number()?;
        let stamp = if self.take(b".").is_some() {
            self.fraction_of(whole)?
        } else if self.take(b"us").is_some() {
            self.run(|delay_mark| b" +!#*@$".contains(&delay_mark));
            Printed { value: whole.saturating_mul(1000), step: Some(1000) }
        } else {
            Printed { value: whole, step: None }
        };
        self.take(b":").map(|()| stamp)
    }
}
