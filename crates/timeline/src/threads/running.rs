//! Who was on a CPU when a user-space event was stamped.

use std::collections::BTreeMap;

use syncline_align::{Aligned, Alignment, Basis};
use syncline_clock::{Placed, Stamp, Time};
use syncline_event::{ReadError, Source, Tid};
use syncline_kernel::{Run, Schedule, Threads};

use super::migrations::{Migrations, RESUME_NANOSECONDS};

/// A wide bound spans more runs than are worth looking through.
const MOST_RUNS_EACH_WAY: usize = 8;
const IDLE: Tid = 0;
/// Nanoseconds to a tick of the fastest counters, for a trace that does not give its rate.
const SHORTEST_TICK: f64 = 0.2;

/// One kernel trace's schedule, on its own stamps.
pub(super) struct Running {
    schedule: Schedule,
    migrations: Migrations,
    span: Option<(Stamp, Stamp)>,
    /// Beyond its own events, a CPU's thread is only the likeliest: its buffer may have wrapped unannounced.
    cpu_spans: BTreeMap<u32, (Stamp, Stamp)>,
}

impl Running {
    pub fn of(source: &dyn Source, aligned: &Aligned) -> Result<Self, ReadError> {
        let mut schedule = Schedule::of(source)?;
        schedule.extend_to_whole_span(&aligned.survey);
        let tick = source.about().clock.rate.map_or(SHORTEST_TICK, |rate| rate.to_f64());
        let migrations = Migrations::of(&schedule, (RESUME_NANOSECONDS / tick).ceil() as i64);
        Ok(Self { schedule, migrations, span: aligned.survey.span, cpu_spans: aligned.survey.cpus.clone() })
    }

    /// The thread of an event within `margin` of `stamp`, and whether that is uncertain. `named` is the
    /// event's own id, which may be from a PID namespace.
    pub fn thread(
        &self,
        cpu: u32,
        stamp: Stamp,
        margin: u64,
        named: Option<Tid>,
        names: &Threads,
    ) -> (Option<Tid>, bool) {
        if self.span.is_none_or(|(first, last)| stamp < first || last < stamp) {
            return (named, false);
        }
        let distance =
            |run: &Run| (run.start.get() - stamp.get()).max(stamp.get() - run.end.get()).max(0) as u64;
        let near = |cpu| {
            let runs = self.schedule.runs(cpu);
            let middle = runs.partition_point(|run| run.end < stamp);
            let around =
                &runs[middle.saturating_sub(MOST_RUNS_EACH_WAY)..runs.len().min(middle + MOST_RUNS_EACH_WAY)];
            around.iter().filter(move |run| run.tid != IDLE && distance(run) <= margin)
        };
        let just_left = || self.migrations.just_left(cpu, stamp, margin).take(MOST_RUNS_EACH_WAY);
        if let Some(named) = named {
            let is_named = |tid: &Tid| *tid == named || names.vtids(*tid).contains(&named);
            let here = near(cpu).filter(|run| is_named(&run.tid)).min_by_key(|run| distance(run));
            // A thread can move between reading its CPU's number and taking its stamp.
            let moved = || just_left().find(is_named);
            let runs_elsewhere =
                || self.schedule.cpus().any(|(cpu, _)| near(cpu).any(|run| run.tid == named));
            if let Some(tid) =
                here.map(|run| run.tid).or_else(moved).or_else(|| runs_elsewhere().then_some(named))
            {
                return (Some(tid), false);
            }
        }
        let nearest = near(cpu).min_by_key(|run| distance(run));
        let holds_the_bound = |run: &&Run| {
            let room = (stamp.get() - run.start.get()).min(run.end.get() - stamp.get());
            let is_recorded =
                self.cpu_spans.get(&cpu).is_some_and(|&(first, last)| (first..=last).contains(&stamp));
            is_recorded && u64::try_from(room).is_ok_and(|room| room >= margin)
        };
        let moved = just_left().next();
        let likeliest = nearest.map(|run| run.tid).or(moved);
        match nearest.filter(holds_the_bound) {
            Some(run) => (Some(run.tid), moved.is_some_and(|moved| moved != run.tid)),
            None if named.is_some() => (named, likeliest.is_some()),
            None => (likeliest, true),
        }
    }
}

/// What the kernel trace's clock showed at `time`, to within a step of the timeline.
pub(super) fn stamp_at(kernel: &Aligned, cpu: Option<u32>, time: Time) -> Option<Stamp> {
    const GUESSES: usize = 4;
    let (first, last) = kernel.survey.span?;
    let place = |stamp| kernel.placement.place(0, cpu, stamp).time.0;
    let (start, end) = (place(first), place(last));
    let stamps_per_unit = (last.get() - first.get()).max(1) as f64 / end.saturating_sub(start).max(1) as f64;
    let (mut stamp, mut reached) = (first, start);
    for _ in 0..GUESSES {
        let step = (time.0.saturating_sub(reached) as f64 * stamps_per_unit).round() as i64;
        stamp = Stamp::new(stamp.get().saturating_add(step))?;
        reached = place(stamp);
        if reached == time.0 {
            return Some(stamp);
        }
    }
    // The clock is far from a line, as that of a guest which was paused is.
    let (mut low, mut high) = (first.get() - 1, last.get() + 1);
    while high - low > 1 {
        let middle = low.midpoint(high);
        if place(Stamp::new(middle)?) < time.0 { low = middle } else { high = middle }
    }
    Stamp::new(if time.0 < start { low } else { high })
}

/// How far an event of `input` can be from the kernel trace's `stamp`, in that trace's own unit.
pub(super) fn margin(
    alignment: &Alignment,
    (input, placed): (usize, Placed),
    (kernel, cpu, stamp): (usize, u32, Stamp),
) -> u64 {
    let (ours, theirs) = (&alignment.inputs[input], &alignment.inputs[kernel]);
    let place = |ordinal, stamp| theirs.placement.place(ordinal, Some(cpu), stamp);
    let there = place(0, stamp);
    if place(u64::MAX, stamp) != there {
        // The kernel's clock was set back, and a stamp does not say which of its runs is meant.
        return u64::MAX;
    }
    let link = [(ours, kernel), (theirs, input)].into_iter().find(|(from, to)| from.finding.via == Some(*to));
    let error = match (link.map(|(from, _)| from.finding.basis), placed.error.zip(there.error)) {
        (Some(Basis::SameClock), _) => return 0,
        (_, None) => return u64::MAX,
        // Errors add up along a path, and the part that both share moves both alike.
        (Some(_), Some((ours, theirs))) => ours.abs_diff(theirs),
        (None, Some((ours, theirs))) => ours.saturating_add(theirs),
    };
    let later = stamp_at(theirs, Some(cpu), Time(placed.time.0.saturating_add_unsigned(error)));
    later.map_or(u64::MAX, |later| later.get().abs_diff(stamp.get()))
}
