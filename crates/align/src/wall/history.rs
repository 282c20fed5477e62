//! One machine's wall clock from step to step, as the graph's edges show it against a steady clock.

use syncline_clock::{Curve, Interval, Link, Rate, Ticks};
use syncline_event::SortShort;

use crate::edge::Edge;
use crate::ids::{ClockId, InputId};
use crate::inputs::Trace;

/// In nanoseconds: how far beyond a kernel's trace the wall clock that a log showed in it is taken not to be set.
pub(crate) const GRACE: i64 = 1_000_000_000;
/// A silence beyond the evidence may be a step forward if it is so many times as long as any other.
pub(crate) const UNUSUAL_SILENCE: i64 = 3;
/// In nanoseconds: a tracer's one reading of the wall clock is not off by more.
pub(crate) const READINGS_AGREE: f64 = 5e6;

#[derive(Clone, Debug)]
pub(crate) struct History {
    /// The clock whose readings all times here are.
    pub on: ClockId,
    /// Its units per nanosecond.
    pub rate: f64,
    /// The input that holds the readings.
    pub reader: InputId,
    pub origin: Origin,
    /// If not, the readings are a log's own, in a zone that is not known.
    pub is_utc: bool,
    /// Outside these times the clock can have been set unseen.
    pub watched: Interval,
    /// Those of them in which its readings would show a step. A log can fall silent long before its trace ends.
    pub checked: Interval,
    /// In order.
    pub epochs: Vec<WallEpoch>,
    pub steps: Vec<Step>,
}

/// Where the readings are from, most reliable first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, displaydoc::Display)]
pub(crate) enum Origin {
    /// its clock readings
    ClockLog,
    /// its events
    MatchedLog,
    /// its wall and monotonic timestamps
    Journal,
    /// its own timestamps
    OwnStamps,
    /// {0}
    Tracer(&'static str),
    /// its realtime timers, if they were not on TAI
    Timers,
}

impl Origin {
    /// Of what `reader` declares of the wall clock against the stamps of `on`.
    pub fn of(reader: &Trace<'_>, on: &Trace<'_>) -> Self {
        let about = on.about();
        match about.declared.wall_offsets.first().filter(|_| about.clock.rate == on.pace.rate) {
            _ if reader.is_clock_log() => Self::ClockLog,
            _ if !std::ptr::eq(reader.input, on.input) => Self::Journal,
            _ if about.clock.kind == syncline_event::ClockKind::Realtime => Self::OwnStamps,
            Some(offset) => Self::Tracer(offset.origin),
            None => Self::Timers,
        }
    }

    /// Whether it has only a reading now and then, between which a step can hide.
    pub fn is_sparse(self) -> bool {
        self >= Self::Journal
    }
}

/// From one step to the next.
#[derive(Clone, Debug)]
pub(crate) struct WallEpoch {
    /// From the wall clock's readings.
    pub link: Link,
    /// When it certainly held.
    pub sure: Interval,
    /// When it may have.
    pub possible: Interval,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub within: Interval,
    /// In nanoseconds.
    pub size: Option<Ticks>,
}

impl WallEpoch {
    /// One that was seen to hold at the times `seen`.
    pub fn seen(link: Link, seen: Interval) -> Self {
        Self { link, sure: seen, possible: seen }
    }

    /// One for each part of an edge from a wall clock that lies between two of its steps.
    pub fn all_of(edge: &Edge) -> impl Iterator<Item = Self> {
        let is_step = |each: &&syncline_clock::Break| {
            each.is_recorded
                || each.within.start == i64::MIN
                || each.within.end == i64::MAX
                || edge.jumps.iter().any(|jump| jump.within == each.within)
        };
        let steps = edge.breaks.iter().filter(is_step).map(|each| each.within);
        let starts = [i64::MIN].into_iter().chain(steps.clone().map(|step| step.end));
        let parts = starts
            .zip(steps.map(|step| step.start).chain([i64::MAX]))
            .map(|(start, end)| Interval::new(start, end));
        parts.filter_map(|part| {
            let (seen, estimate) = (
                Some(part.intersection(edge.extent?)).filter(|seen| !seen.is_empty())?,
                &edge.common.estimate,
            );
            let rate = edge.rate.map_or(estimate.end_rates().1, Rate::from_f64);
            let own = if edge.breaks.is_empty() {
                estimate.clone()
            } else {
                Curve::through(estimate.points_within(seen), rate, rate)
            };
            Some(Self::seen(
                Link { estimate: own, bounds: edge.common.bounds.clone() },
                seen.map(|x| estimate.at(x)),
            ))
        })
    }

    pub fn wall_at(&self, time: i64) -> i64 {
        self.link.estimate.inverse().at(time)
    }
}

impl History {
    /// The times at which it gives a bound.
    pub fn trusted(&self) -> Interval {
        self.watched
            .widened(Ticks(if self.origin == Origin::MatchedLog { GRACE } else { 0 }).scaled(self.rate))
    }

    /// Extends each epoch to the nearest of the `settings`, the sorted times within which the clock is
    /// known to have been set, and lists the steps.
    pub fn delimit(&mut self, settings: &[Interval]) {
        for index in 0..=self.epochs.len() {
            let (earlier, later) = self.epochs.split_at_mut(index);
            let (early, late) = (earlier.last_mut(), later.first_mut());
            let from = early.as_ref().map_or(i64::MIN, |early| early.sure.end);
            let to = late.as_ref().map_or(i64::MAX, |late| late.sure.start).max(from);
            let between = &settings[settings.partition_point(|each| each.end <= from)..];
            let between = &between[..between.partition_point(|each| each.start < to)];
            let whole = (early.is_some() && late.is_some()).then_some(Interval::new(from, to));
            let (first, last) = (between.first().copied().or(whole), between.last().copied().or(whole));
            match (&early, &late, first) {
                (Some(early), Some(late), Some(within)) if between.len() <= 1 => {
                    let size = late.wall_at(within.start).saturating_sub(early.wall_at(within.start));
                    self.steps.push(Step { within, size: Some(Ticks(size)) });
                }
                _ => self.steps.extend(between.iter().map(|&within| Step { within, size: None })),
            }
            if let Some(early) = early {
                let step = first.unwrap_or(Interval::at(i64::MAX));
                (early.sure.end, early.possible.end) = (step.start.max(from), step.end);
            }
            if let Some(late) = late {
                let step = last.unwrap_or(Interval::at(i64::MIN));
                (late.possible.start, late.sure.start) = (step.start, step.end.min(to));
            }
        }
    }

    /// Narrows the steps beside an epoch, since a line that can only be of it was stamped at `time`.
    pub fn narrow(&mut self, epoch: usize, time: i64) {
        let WallEpoch { sure, possible, .. } = &mut self.epochs[epoch];
        let old = std::mem::replace(sure, sure.hull(Interval::at(time)).intersection(possible.hull(*sure)));
        for Step { within, .. } in self.steps.iter_mut().filter(|_| old != *sure) {
            within.start = if within.start == old.end { sure.end.min(within.end) } else { within.start };
            within.end = if within.end == old.start { sure.start.max(within.start) } else { within.end };
        }
    }

    /// Notes a step of unknown size after the time `at`, and forgets the time of day until it is known again.
    pub fn lose_track(&mut self, at: i64) {
        if let Some(epoch) =
            self.epochs.iter_mut().find(|epoch| epoch.sure.start <= at && at < epoch.sure.end)
            && self.origin.is_sparse()
            && self.watched.start <= at
            && at < self.watched.end
        {
            (epoch.sure.end, epoch.possible.end) = (at, at);
            self.steps.push(Step { within: Interval::at(at), size: None });
            self.steps.sort_short_by_key(|step| step.within);
        }
    }

    /// The earliest and the latest that the wall clock showed while it was watched.
    pub fn readings(&self) -> Option<Interval> {
        let shown = |epoch: &WallEpoch| {
            [epoch.possible.start, epoch.possible.end]
                .map(|time| epoch.wall_at(time.clamp(self.watched.start, self.watched.end)))
        };
        Interval::around(self.epochs.iter().flat_map(shown))
    }
}
