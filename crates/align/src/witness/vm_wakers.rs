//! Finds a guest that was matched with the thread of another, which it keeps waking.
//!
//! A thread that is mostly in its guest fits any offset, so a search never picks it. It picks the thread of an idle
//! guest whose short windows follow the first one's events.

use syncline_clock::windows::{Spot, Windows};
use syncline_clock::{Curve, Interval, Ticks};
use syncline_event::Tid;

use crate::edge::{Edge, Relation};
use crate::facts::{GuestCpu, HostThread};
use crate::inputs::Trace;
use crate::remark::{Remark, Says};

/// So many of a CPU's events are compared with another thread's entries and exits.
const SAMPLED: usize = 1024;
/// With fewer, one thread's entries can be the closer ones by chance.
const FEWEST_STARTS: usize = 32;
/// In nanoseconds: how long one guest can take to wake another.
const WAKE_UP: i64 = 500_000;
/// Only so many entries on each side of an event are looked at.
const NEAREST: usize = 16;
/// A thread's own entries keep step with its events at least so many times as closely as those of one that it wakes.
const CLOSER: i64 = 2;

#[derive(Debug, displaydoc::Display)]
enum Said {
    /// its CPU {cpu} is never idle, but fits thread {matched}, which halts. That may be a guest that it wakes, while it runs on the busy thread {other}. `--vcpu` says which
    NeverIdle { cpu: u32, matched: Tid, other: Tid },
    /// its CPU {cpu} fits thread {matched}, but keeps closer step with the VM entries of thread {other}. It may run on that one, and wake another guest. `--vcpu` says which
    KeepsCloserStep { cpu: u32, matched: Tid, other: Tid },
    /// its CPU {cpu} fits thread {matched}, which runs a vCPU with another number. That may be a guest that it wakes, while it runs on the busy thread {other}. `--vcpu` says which
    OtherNumber { cpu: u32, matched: Tid, other: Tid },
}

impl Says for Said {}

/// Why the `events` of `cpu` may be of another thread than the one that they were `matched` with.
pub(super) fn doubt(
    edge: &Edge,
    (cpu, events): (u32, &GuestCpu),
    matched: Tid,
    host: &Trace<'_>,
) -> Option<Remark> {
    let (threads, estimate) = (&host.host()?.threads, &edge.link(cpu).estimate);
    let (Relation::Guest(taken), own) = (&edge.relation, threads.get(&matched)?) else { return None };
    let times = Interval::new(events.stamps.first()?, events.stamps.last()?).map(|x| estimate.at(x));
    let times = times.intersection(own.windows[0].extent()?);
    let mut free = threads.iter().filter(|(tid, _)| taken.values().all(|other| other != *tid)).peekable();
    free.peek()?;

    let mut busy = free.clone().filter(|(_, thread)| is_busy(thread, times));
    if own.number.is_some_and(|number| number != cpu)
        && let Some((&other, _)) = busy.clone().find(|(_, thread)| thread.number == Some(cpu))
    {
        return Some(Said::OtherNumber { cpu, matched, other }.into());
    }
    if events.is_never_idle && own.halts && !is_busy(own, times) {
        let sample = events.stamps.iter().step_by(events.stamps.len() / SAMPLED + 1).map(|x| estimate.at(x));
        let sample: Vec<i64> = sample.filter(|&time| times.contains(time)).collect();
        // Context switches would show the idle task. A guest can also wake another through memory, with no exit.
        let is_waker = |thread: &HostThread| events.has_every_switch || exits_just_before(thread, &sample);
        if let Some((&other, _)) = busy.find(|(_, thread)| is_waker(thread)) {
            return Some(Said::NeverIdle { cpu, matched, other }.into());
        }
    }
    let starts = first_in_each_window(events, estimate, &own.windows[0], times);
    let reach = host.ticks(WAKE_UP);
    let jitter = |thread: &HostThread| jitter(&starts, &thread.windows[0], reach);
    // Rounding can make either seem the closer.
    let rounding = host.reader.slack().0 + 1;
    let usual = jitter(own).filter(|_| starts.len() >= FEWEST_STARTS)?;
    let (&other, _) =
        free.find(|(_, thread)| jitter(thread).is_some_and(|it| CLOSER * (it + rounding) < usual))?;
    Some(Said::KeepsCloserStep { cpu, matched, other }.into())
}

/// Whether it was in its guest for most of `times`.
fn is_busy(thread: &HostThread, times: Interval) -> bool {
    let inside = thread.windows[0].spans().filter(|span| span.is_window);
    inside.map(|span| span.times.intersection(times).length().0.max(0)).sum::<i64>() > times.length().0 / 2
}

/// Whether three in four of `times` are in the first half of a window. By chance, two would be.
fn exits_just_before(thread: &HostThread, times: &[i64]) -> bool {
    let (windows, mut hint) = (&thread.windows[0], 0);
    let is_early =
        |&&time: &&i64| windows.spot(time, &mut hint) == Spot::Window && time < windows.span(hint).middle();
    4 * times.iter().filter(is_early).count() > 3 * times.len()
}

/// The times of the events that are the first in a window, at places that are spread evenly over `times`.
fn first_in_each_window(events: &GuestCpu, estimate: &Curve, windows: &Windows, times: Interval) -> Vec<i64> {
    let (stamps, mut hint) = (&events.stamps, 0);
    let first_of = |time| {
        windows.spot(time, &mut hint);
        let window = windows.span(hint);
        let event = stamps.partition_point(|stamp| estimate.at(stamp) < window.start);
        (event < stamps.len()).then(|| estimate.at(stamps.at(event))).filter(|&it| window.contains(it))
    };
    let mut starts = Vec::from_iter(times.samples(SAMPLED).filter_map(first_of));
    starts.dedup();
    starts
}

/// The narrowest range of delays in which a VM entry follows or precedes half of the `starts`, within `reach`.
fn jitter(starts: &[i64], windows: &Windows, reach: Ticks) -> Option<i64> {
    let delays = |&time: &i64| windows.near(time, NEAREST).map(move |window| time - window.start);
    let mut delays = Vec::from_iter(starts.iter().flat_map(delays).filter(|delay| delay.abs() <= reach.0));
    delays.sort_unstable();
    delays.iter().zip(delays.get(starts.len() / 2..)?).map(|(least, most)| most - least).min()
}
