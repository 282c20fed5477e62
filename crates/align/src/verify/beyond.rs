//! Decides whether the events at and beyond the ends of the other trace keep their bound.
//!
//! A step near an end can move the first or the last events to where nothing contradicts them. But their true windows
//! then stay empty.

use std::ops::Range;

use syncline_clock::windows::{Allowed, Spot, Windows};
use syncline_clock::{Curve, Interval, Jump};

use crate::edge::{Edge, Grounds};
use crate::epochs::Epochs;
use crate::events::Events;
use crate::inputs::Trace;

/// Of the events that a step moved, a few can fall in other windows by chance.
const OUTERMOST: usize = 4;
/// So many events next to an end show how many windows usually stay empty between two.
const NEAREST: usize = 1024;
/// A jump is gradual if it is less than this share of the time in which it can have happened.
const GRADUAL: f64 = 0.01;

pub(super) fn withdraw(edge: &mut Edge, from: &Trace<'_>) {
    let epochs = &from.read.epochs;
    let doubted = |grounds: &Grounds| {
        let (estimate, events) = (&edge.link(grounds.cpu).estimate, grounds.events.as_ref()?);
        let outside = outside_the_trace(estimate, events);
        let in_holes = [in_its_outer_holes(estimate, events), in_suspected_holes(estimate, events)].concat();
        Some((grounds.cpu, events.stamps.len(), outside, in_holes))
    };
    let doubted: Vec<_> = edge.grounds.iter().filter_map(doubted).collect();
    // A step moves every CPU's events. Outside the trace each shows it, unless it is too quiet.
    for (cpu, count, own, everywhere) in &doubted {
        let busier =
            doubted.iter().filter(|other| *count < NEAREST && other.1 > *count).flat_map(|other| &other.2);
        edge.open(*cpu, &busier.chain(own).copied().collect::<Vec<_>>());
        // In a hole, a CPU may have no windows at all.
        edge.links_mut()
            .filter_map(|link| link.bounds.as_mut())
            .for_each(|bounds| bounds.open(everywhere.iter().copied()));
    }
    let slewed = edge.grounds.iter().map(|each| (each.cpu, past_outer_slews(edge, each)));
    for (cpu, stamps) in Vec::from_iter(slewed) {
        edge.open(cpu, &stamps);
    }
    if let Some(inner) = inner_events_if_erratic(edge, from) {
        edge.limit_to(inner);
    }
    let idle = edge.grounds.iter().map(|each| each.cpu).filter(|&cpu| epochs.missed_a_step(cpu));
    let beyond = towards_set_backs(edge, epochs);
    idle.collect::<Vec<_>>().into_iter().for_each(|cpu| edge.open(cpu, &beyond));
}

/// The stamps beyond each jump that could be a slew, if too little evidence follows to show that it has ended.
fn past_outer_slews(edge: &Edge, grounds: &Grounds) -> Vec<Interval> {
    let Some(Interval { start: first, end: last }) = edge.evidence_span() else { return Vec::new() };
    let is_gradual =
        |jump: &Jump| jump.gain.0.abs() < jump.within.length().scaled(grounds.rates.middle() * GRADUAL).0;
    let ends = edge
        .jumps
        .iter()
        .filter(|jump| is_gradual(jump) && !jump.is_recorded_among(&grounds.breaks))
        .flat_map(|jump| {
            let near = jump.within.widened(jump.within.length());
            let early = (near.start <= first).then_some(Interval::new(i64::MIN, jump.within.end));
            early.into_iter().chain((near.end >= last).then_some(Interval::new(jump.within.start, i64::MAX)))
        });
    ends.filter(|_| grounds.events.is_some()).collect()
}

/// The stamps beyond each end of the evidence where the clock was set back. A CPU that was idle then does not show it.
fn towards_set_backs(edge: &Edge, epochs: &Epochs) -> Vec<Interval> {
    let Some(Interval { start: first, end: last }) = edge.evidence_span() else { return Vec::new() };
    let early = epochs.set_backs.iter().any(|step| step.first_after < first);
    let late = epochs.set_backs.iter().any(|step| step.last_before > last);
    let ends = [(early, Interval::new(i64::MIN, first)), (late, Interval::new(last, i64::MAX))];
    ends.into_iter().filter_map(|(is_stepped, stamps)| is_stepped.then_some(stamps)).collect()
}

/// The stamps beyond each end at which unusually many windows are empty.
fn outside_the_trace(estimate: &Curve, events: &Events) -> Vec<Interval> {
    let stamps = &*events.stamps;
    let Some(Range { start: first, end: beyond }) = in_the_trace(estimate, events) else { return Vec::new() };
    let empty_before = |event| empty_before(estimate, events, event);
    let (has_earlier, has_later) = (first > 0 && first < beyond, first < beyond && beyond < stamps.len());
    let early = has_earlier.then(|| unusual((first..beyond).map(|event| (event, empty_before(event)))));
    let late =
        has_later.then(|| unusual((first + 1..=beyond).rev().map(|event| (event, empty_before(event)))));
    let early = early.flatten().map(|event| Interval::new(i64::MIN, stamps.at(event - 1) + 1));
    let late = late.flatten().map(|event| Interval::new(stamps.at(event) - 1, i64::MAX));
    early.into_iter().chain(late).collect()
}

/// How many windows lie between this event and the one before.
fn empty_before(estimate: &Curve, events: &Events, event: usize) -> usize {
    let times = Interval::new(event - 1, event).map(|event| estimate.at(events.stamps.at(event)));
    events.windows.sets.iter().map(|windows| windows.between(times).count()).sum()
}

/// The stamps in each suspected hole beside which unusually many windows are empty, with one event on each side. A step
/// that was undone can have moved them there.
fn in_suspected_holes(estimate: &Curve, events: &Events) -> Vec<Interval> {
    let stamps = &*events.stamps;
    let moved = |hole: Interval| {
        let Range { start: first, end } = during(estimate, events, Interval { end: hole.end - 1, ..hole });
        let counted = |event| (event, empty_before(estimate, events, event));
        let (earlier, later) = ((1..=first).rev().map(counted), (end..stamps.len()).map(counted));
        let is_inner = 0 < first && first < end && end < stamps.len();
        let [before, after] = is_inner.then(|| [unusual(earlier), unusual(later)])?;
        let (from, to) = (before.unwrap_or(first) - 1, after.unwrap_or(end));
        before.or(after).map(|_| Interval::new(stamps.at(from), stamps.at(to)))
    };
    events.windows.sets.iter().flat_map(Windows::doubtful).filter_map(moved).collect()
}

/// A clock that was stepped more than once can have been stepped again where no window checks it, or where only a few
/// do. A step that was soon undone shows only as impossible events. Gives the stamps that keep their bound then.
fn inner_events_if_erratic(edge: &Edge, from: &Trace<'_>) -> Option<Interval> {
    let (breaks, set_backs) = (edge.suspected_breaks(), from.read.epochs.set_backs.len());
    let is_erratic =
        breaks >= 2 || (breaks > 0 && set_backs >= 2) || (!from.is_kernel() && edge.impossible.aligned >= 2);
    let inner = |grounds: &Grounds| {
        let events = grounds.events.as_ref()?;
        let Range { start, end } = in_the_trace(&edge.link(grounds.cpu).estimate, events)?;
        let last = end.checked_sub(OUTERMOST + 1).filter(|&last| last >= start + OUTERMOST)?;
        Some(Interval::new(start + OUTERMOST, last).map(|event| events.stamps.at(event)))
    };
    edge.grounds.iter().filter(|_| is_erratic).filter_map(inner).reduce(Interval::hull)
}

/// The events between the first window and the last.
fn in_the_trace(estimate: &Curve, events: &Events) -> Option<Range<usize>> {
    Some(during(estimate, events, events.windows.allowed().extent()?))
}

fn during(estimate: &Curve, events: &Events, times: Interval) -> Range<usize> {
    let first = events.stamps.partition_point(|stamp| estimate.at(stamp) < times.start);
    first..events.stamps.partition_point(|stamp| estimate.at(stamp) <= times.end)
}

/// The event with more empty windows before it than any other has, if it is at the start of `inwards`.
fn unusual(mut inwards: impl Iterator<Item = (usize, usize)>) -> Option<usize> {
    let (event, most) = inwards.by_ref().take(OUTERMOST).max_by_key(|&(_, empty)| empty)?;
    (most > 0 && inwards.take(NEAREST).all(|(_, empty)| empty < most)).then_some(event)
}

/// Where a trace has only some of its CPUs, a thread may have run at any time. If its events fall between its windows
/// there, that can as well be a step.
fn in_its_outer_holes(estimate: &Curve, events: &Events) -> Vec<Interval> {
    let allowed = events.windows.allowed();
    let mut threads: Vec<Option<Thread>> = allowed.sets().iter().map(Thread::new).collect();
    if threads.iter().all(Option::is_none) {
        return Vec::new();
    }
    let mut cursor = estimate.cursor();
    for (event, stamp) in events.stamps.iter().enumerate() {
        threads[allowed.of(event).0].iter_mut().for_each(|thread| thread.add(cursor.at(stamp)));
    }
    let (back, mut doubted) = (estimate.inverse(), Vec::new());
    for mut thread in threads.into_iter().flatten() {
        thread.close_row(i64::MAX);
        // A guest's clock is rarely stepped, and most vCPUs do move between CPUs. So it takes empty windows too.
        let is_unusual =
            |end: &End| end.most_empty > thread.most_empty || matches!(allowed, Allowed::Each { .. });
        let ends = thread.ends.iter().filter(|end| end.has_missed && is_unusual(end));
        doubted.extend(ends.map(|end| end.times.map_closed(|time| back.at(time))));
    }
    doubted
}

/// How one thread's events fill its windows.
struct Thread<'a> {
    windows: &'a Windows,
    traced: Interval,
    gapped: Interval,
    /// The most windows in a row that stay empty between its gaps.
    most_empty: usize,
    ends: [End; 2],
    /// The time and the span of its last event in a window.
    last: (i64, usize),
    hint: usize,
}

/// The time before a thread's first gap, or after its last.
struct End {
    times: Interval,
    most_empty: usize,
    has_missed: bool,
}

impl<'a> Thread<'a> {
    /// `None` if it has no windows among holes at either end.
    fn new(windows: &'a Windows) -> Option<Self> {
        let (traced, gapped) = windows.extent().zip(windows.gapped())?;
        let ends = [Interval::new(i64::MIN, gapped.start), Interval::new(gapped.end, i64::MAX)];
        ends.iter().any(|&end| windows.between(end).next().is_some()).then(|| Self {
            windows,
            traced,
            gapped,
            most_empty: 0,
            ends: ends.map(|times| End { times, most_empty: 0, has_missed: false }),
            last: (i64::MIN, 0),
            hint: 0,
        })
    }

    fn add(&mut self, time: i64) {
        if self.windows.spot(time, &mut self.hint) != Spot::Window {
            let ends = self.ends.iter_mut().filter(|end| end.times.intersection(self.traced).contains(time));
            return ends.for_each(|end| end.has_missed = true);
        }
        if self.hint > self.last.1 + 1 {
            self.close_row(time);
        }
        self.last = (time, self.hint);
    }

    /// Counts the empty windows between the last event in one and `time`.
    fn close_row(&mut self, time: i64) {
        let empty = |part: Interval| {
            self.windows.between(Interval::new(self.last.0, time).intersection(part)).count()
        };
        let counts = [self.ends[0].times, self.ends[1].times, self.gapped].map(empty);
        let [early, late] = &mut self.ends;
        let mosts = [&mut early.most_empty, &mut late.most_empty, &mut self.most_empty];
        mosts.into_iter().zip(counts).for_each(|(most, count)| *most = count.max(*most));
    }
}
