//! Events in columns, for people.

use jiff::tz::TimeZone;
use syncline_align::Unit;
use syncline_clock::{Time, Wall};
use syncline_event::Snippet;
use syncline_event::text::printable;

use super::clock::{BILLION, Calendar, push_fraction};
use super::columns::{make_printable, push_bound, push_number_right, push_right, push_thread};
use super::{LineFormat, Lines};
use crate::{Entry, Error, Thread, TimeOfDay, Timeline, on_timeline};

const MOST_EVENT_WIDTH: usize = 24;
/// So many threads at once keep their columns from one of their lines to the next.
const REMEMBERED_THREADS: usize = 16;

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
    events: Vec<Vec<Snippet>>,
    stacks: bool,
}

/// The columns for machine, CPU and thread, which change far less often than events come.
struct Whereabouts<'a> {
    cpu: Option<u32>,
    thread: Thread<'a>,
    text: Snippet,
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
        let event = |kind: &syncline_event::EventKind| {
            Snippet::new(format!(" {:event_width$} ", printable(&kind.name)).as_bytes())
        };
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
            (TimeColumn::AsWritten, Some(placed)) => Some(TimeOfDay::exact(Wall(placed.time.0))),
            _ => entry.time_of_day(),
        };
        match wall {
            Some(wall) => {
                let shorter = calendar.push(out, wall);
                out.resize(out.len() + shorter, b' ');
            }
            None => push_right(out, "-", self.time_width),
        }
    }

    fn push_clock(&self, time: i64, out: &mut Vec<u8>) {
        let size = time.unsigned_abs();
        match self.unit {
            Unit::Ticks => push_number_right(out, time < 0, size, self.time_width),
            Unit::Nanoseconds => {
                push_number_right(out, time < 0, size / BILLION, self.time_width.saturating_sub(10));
                push_fraction(out, size % BILLION);
            }
        }
    }

    fn push_line<'a>(
        &self,
        entry: &Entry<'a>,
        calendar: &mut Calendar,
        recent: &mut [Option<Whereabouts<'a>>; REMEMBERED_THREADS],
        out: &mut Vec<u8>,
    ) {
        let (input, record) = (entry.position.input, entry.event.record);
        self.push_time(entry, calendar, out);
        push_bound(out, entry.placed.and_then(|placed| placed.error), self.unit);
        let (cpu, thread) = (record.cpu, entry.thread_without_process());
        let slot = cpu.unwrap_or(0).wrapping_mul(5).wrapping_add_signed(thread.tid.unwrap_or(0));
        match &mut recent[slot as usize % REMEMBERED_THREADS] {
            Some(known) if known.cpu == cpu && is_same(&known.thread, &thread) => known.text.append_to(out),
            stale => {
                let start = out.len();
                out.extend_from_slice(self.machines[input].as_bytes());
                match cpu {
                    Some(cpu) => push_number_right(out, false, cpu.into(), self.cpu_width),
                    None => push_right(out, "-", self.cpu_width),
                }
                out.extend_from_slice(b"  ");
                push_thread(&thread, out);
                *stale = Some(Whereabouts { cpu, thread, text: Snippet::new(&out[start..]) });
            }
        }
        self.events[input][record.kind as usize].append_to(out);

        let start = out.len();
        entry.source().write_text(entry.event, out);
        if self.stacks {
            push_stack(entry, out);
        }
        make_printable(out, start);
        out.truncate(out.trim_ascii_end().len());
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
                "nothing in the inputs gives the time of day. Add a log of the same run (with --log-tz if it names no zone), or record with `trace-cmd record --date`, `perf record -k mono` or beside `syncline clocks`.",
            )),
        }
    }
}

impl LineFormat for TextLines {
    fn append<'a>(&self, entries: impl Iterator<Item = Entry<'a>>, out: &mut Lines) {
        let mut calendar =
            Calendar::new(if let TimeColumn::TimeOfDay(zone) = &self.time { Some(zone) } else { None });
        let mut recent = [const { None }; REMEMBERED_THREADS];
        for entry in entries {
            self.push_line(&entry, &mut calendar, &mut recent, &mut out.text);
            out.end_line();
        }
    }
}

/// Like `==`, but a name is most often the very same string, which then need not be read.
#[inline]
fn is_same(a: &Thread, b: &Thread) -> bool {
    let names = [a, b].map(|thread| thread.comm.as_deref());
    (a.tid, a.uncertain) == (b.tid, b.uncertain)
        && (matches!(names, [Some(a), Some(b)] if std::ptr::eq(a, b)) || names[0] == names[1])
}

fn push_stack(entry: &Entry, out: &mut Vec<u8>) {
    for frame in entry.source().stack(entry.event) {
        let (function, module) = (frame.function.unwrap_or("?"), frame.module.unwrap_or("?"));
        let offset = frame.module_offset.map(|offset| format!("+{offset:#x}")).unwrap_or_default();
        out.extend_from_slice(format!("\n{:16x} {function} ({module}{offset})", frame.address).as_bytes());
    }
}
