//! Events in columns, for people.

use jiff::tz::TimeZone;
use syncline_align::Unit;
use syncline_clock::{Time, Wall};
use syncline_event::text::printable;

use super::clock::{BILLION, Calendar, push_fraction};
use super::{LineFormat, is_plain, push_number};
use crate::{Entry, Error, Timeline, on_timeline};

const BOUND_WIDTH: usize = 7;
/// The kernel's 15 characters, a dash and an id of five digits. Longer ones push the rest of their line.
const THREAD_WIDTH: usize = 21;
const MOST_EVENT_WIDTH: usize = 24;
const CONTINUATION: &[u8] = b"\n        ";

/// How the first column shows an event's time.
#[derive(Clone, Debug)]
pub enum TimeStyle {
    /// The reference's clock. A log's dates are shown as dates.
    Clock,
    /// Since the first event of any input.
    Relative,
    TimeOfDay(TimeZone),
}

enum TimeColumn {
    Since(Time),
    TimeOfDay(TimeZone),
    AsWritten,
}

pub struct TextLines {
    time: TimeColumn,
    unit: Unit,
    time_width: usize,
    cpu_width: usize,
    /// Padded, by input.
    machines: Vec<String>,
    /// Padded, by input and kind.
    events: Vec<Vec<String>>,
    stacks: bool,
}

impl TextLines {
    /// With `stacks`, a sample's call chain follows it, a frame to a line.
    pub fn new(timeline: &Timeline, style: TimeStyle, stacks: bool) -> Result<Self, Error> {
        let Timeline { inputs, alignment, .. } = timeline;
        let (first, last) = timeline.span().unwrap_or_default();
        let time = TimeColumn::choose(timeline, style, first)?;
        let time_width = match &time {
            TimeColumn::Since(origin) => {
                let width = |time: Time| on_timeline(alignment, Time(time.0.saturating_sub(origin.0))).len();
                width(first).max(width(last))
            }
            _ => "2026-01-01T00:00:00.000000000".len(),
        };
        let width = |name: &str| printable(name).chars().count();
        let machine_width = alignment.machines.iter().map(|machine| width(&machine.name)).max().unwrap_or(0);
        let event_width =
            timeline.recorded_kinds().map(|kind| width(&kind.name)).max().unwrap_or(0).min(MOST_EVENT_WIDTH);
        let last_cpu = alignment.inputs.iter().filter_map(|input| input.survey.cpus.keys().last()).max();
        let machine = |input: &syncline_align::Aligned| {
            format!("  {:machine_width$} ", printable(&alignment.machines[input.machine].name))
        };
        let event = |kind: &syncline_event::EventKind| format!(" {:event_width$} ", printable(&kind.name));
        Ok(Self {
            time,
            unit: alignment.unit,
            time_width,
            cpu_width: last_cpu.map_or(1, |cpu| cpu.to_string().len()),
            machines: alignment.inputs.iter().map(machine).collect(),
            events: inputs.iter().map(|input| input.about().kinds.iter().map(event).collect()).collect(),
            stacks,
        })
    }

    fn push_time(&self, entry: &Entry, calendar: &mut Calendar, out: &mut Vec<u8>) {
        let wall = match (&self.time, entry.placed) {
            (TimeColumn::Since(origin), Some(placed)) => {
                return self.push_clock(placed.time.0.saturating_sub(origin.0), out);
            }
            (TimeColumn::AsWritten, Some(placed)) => Some(Wall(placed.time.0)),
            _ => entry.wall(),
        };
        match wall {
            Some(wall) => calendar.push(out, wall),
            None => push_right(out, "-", self.time_width),
        }
    }

    fn push_clock(&self, time: i64, out: &mut Vec<u8>) {
        let mut digits = itoa::Buffer::new();
        match self.unit {
            Unit::Ticks => push_right(out, digits.format(time), self.time_width),
            Unit::Nanoseconds => {
                let seconds = time / BILLION as i64;
                let whole = if time < 0 && seconds == 0 { "-0" } else { digits.format(seconds) };
                push_right(out, whole, self.time_width.saturating_sub(10));
                push_fraction(out, time.unsigned_abs() % BILLION);
            }
        }
    }

    fn push_line(&self, entry: &Entry, calendar: &mut Calendar, out: &mut Vec<u8>) {
        let (input, record) = (entry.position.input, entry.event.record);
        self.push_time(entry, calendar, out);
        push_bound(out, entry.placed.and_then(|placed| placed.error), self.unit);
        out.extend_from_slice(self.machines[input].as_bytes());
        let mut digits = itoa::Buffer::new();
        push_right(out, record.cpu.map_or("-", |cpu| digits.format(cpu)), self.cpu_width);
        out.extend_from_slice(b"  ");
        push_thread(entry, out);
        out.extend_from_slice(self.events[input][record.kind as usize].as_bytes());

        let start = out.len();
        entry.source().write_text(entry.event, out);
        if self.stacks {
            push_stack(entry, out);
        }
        make_printable(out, start);
        out.truncate(out.trim_ascii_end().len());
        out.push(b'\n');
    }
}

impl TimeColumn {
    fn choose(timeline: &Timeline, style: TimeStyle, first: Time) -> Result<Self, Error> {
        let is_dated = timeline.inputs[timeline.alignment.reference].about().clock.kind
            == syncline_event::ClockKind::Realtime;
        match style {
            TimeStyle::Relative => Ok(Self::Since(first)),
            TimeStyle::TimeOfDay(zone) if timeline.is_as_written() && zone != TimeZone::UTC => {
                Err(Error::usage(
                    "the log does not name its zone, so its times cannot be shown in another. Name it with --log-tz.",
                ))
            }
            _ if timeline.is_as_written() => Ok(Self::AsWritten),
            TimeStyle::Clock if is_dated => Ok(Self::TimeOfDay(TimeZone::UTC)),
            TimeStyle::Clock => Ok(Self::Since(Time(0))),
            TimeStyle::TimeOfDay(zone) if timeline.has_time_of_day() => Ok(Self::TimeOfDay(zone)),
            TimeStyle::TimeOfDay(_) => Err(Error::usage(
                "nothing in the inputs gives the time of day. Add a log of the same run, or record with `trace-cmd record --date`, `perf record -k mono` or beside `syncline clocks`.",
            )),
        }
    }
}

impl LineFormat for TextLines {
    fn append<'a>(&self, entries: impl Iterator<Item = Entry<'a>>, out: &mut Vec<u8>) {
        let mut calendar =
            Calendar::new(if let TimeColumn::TimeOfDay(zone) = &self.time { Some(zone) } else { None });
        entries.for_each(|entry| self.push_line(&entry, &mut calendar, out));
    }
}

#[inline]
fn push_spaces(out: &mut Vec<u8>, count: usize) {
    out.resize(out.len() + count, b' ');
}

#[inline]
fn push_right(out: &mut Vec<u8>, text: &str, width: usize) {
    push_spaces(out, width.saturating_sub(text.len()));
    out.extend_from_slice(text.as_bytes());
}

/// Rounds up, to two figures below ten and to a whole number above, so that what is shown still holds.
fn push_bound(out: &mut Vec<u8>, error: Option<u64>, unit: Unit) {
    let error = match error {
        None => return out.extend_from_slice(" ±?     ".as_bytes()),
        Some(0) => return out.extend_from_slice(" ±0     ".as_bytes()),
        Some(error) => error,
    };
    out.extend_from_slice(" ±".as_bytes());
    let start = out.len();
    let (size, name) = match (unit, error) {
        (Unit::Ticks, _) => (1, ""),
        (_, ..=999) => (1, "ns"),
        (_, ..=999_000) => (1_000, "µs"),
        (_, ..=999_000_000) => (1_000_000, "ms"),
        _ => (BILLION, "s"),
    };
    if size > 1 && error <= size / 10 * 99 {
        let tenths = error.div_ceil(size / 10) as u8;
        out.extend_from_slice(&[b'0' + tenths / 10, b'.', b'0' + tenths % 10]);
    } else {
        push_number(out, error.div_ceil(size));
    }
    let width = 1 + out.len() - start + name.chars().count();
    out.extend_from_slice(name.as_bytes());
    push_spaces(out, BOUND_WIDTH.saturating_sub(width));
}

/// `worker-183`, with `?` after it if it is uncertain.
fn push_thread(entry: &Entry, out: &mut Vec<u8>) {
    let thread = entry.thread();
    let start = out.len();
    let mut wide_bytes = 0;
    match thread.comm.as_deref() {
        Some(comm) if is_plain(comm.as_bytes()) => out.extend_from_slice(comm.as_bytes()),
        Some(comm) => {
            let comm = printable(comm);
            wide_bytes = comm.len() - comm.chars().count();
            out.extend_from_slice(comm.as_bytes());
        }
        None if thread.tid.is_some() => out.extend_from_slice(b"<...>"),
        None => out.push(b'-'),
    }
    if let Some(tid) = thread.tid {
        out.push(b'-');
        push_number(out, tid);
    }
    if thread.uncertain {
        out.push(b'?');
    }
    push_spaces(out, THREAD_WIDTH.saturating_sub(out.len() - start - wide_bytes));
}

fn push_stack(entry: &Entry, out: &mut Vec<u8>) {
    for frame in entry.source().stack(entry.event) {
        let (function, module) = (frame.function.unwrap_or("?"), frame.module.unwrap_or("?"));
        out.extend_from_slice(
            format!("\n{:16x} {function} ({module}+{:#x})", frame.address, frame.module_offset).as_bytes(),
        );
    }
}

/// Further lines of the text from `start` on are indented, so that none passes for an event.
#[inline]
fn make_printable(out: &mut Vec<u8>, start: usize) {
    if is_plain(&out[start..]) {
        return;
    }
    let text = out.split_off(start);
    for (index, line) in String::from_utf8_lossy(&text).lines().enumerate() {
        if index > 0 {
            out.extend_from_slice(CONTINUATION);
        }
        out.extend_from_slice(printable(line).as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_is_rounded_up_and_keeps_its_width() {
        for (error, shown) in [
            (None, "±?"),
            (Some(0), "±0"),
            (Some(999), "±999ns"),
            (Some(1_001), "±1.1µs"),
            (Some(9_901), "±10µs"),
            (Some(22_001), "±23µs"),
            (Some(999_001), "±1.0ms"),
            (Some(30 * BILLION), "±30s"),
        ] {
            let mut out = Vec::new();
            push_bound(&mut out, error, Unit::Nanoseconds);
            assert_eq!(String::from_utf8(out).unwrap(), format!(" {shown:BOUND_WIDTH$}"));
        }
    }

    #[test]
    fn text_cannot_steer_the_terminal_or_forge_a_line() {
        let mut out = b"kept \x1b[2J\r\xff\n1.0 forged".to_vec();
        make_printable(&mut out, 5);
        assert_eq!(String::from_utf8(out).unwrap(), "kept \\u{1b}[2J\\r\u{fffd}\n        1.0 forged");
    }
}
