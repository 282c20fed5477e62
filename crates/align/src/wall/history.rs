//! How one machine's wall clock lay against one of its inputs' clocks, from step to step.

use syncline_clock::{Curve, Link};

#[derive(Clone, Debug)]
pub(crate) struct History {
    /// The input whose raw stamps all times here are.
    pub on: usize,
    /// Its units per nanosecond.
    pub rate: f64,
    pub worth: Worth,
    /// For people: "perf's clock data".
    pub origin: String,
    /// If not, the readings are a log's own, in a zone that is not known.
    pub is_utc: bool,
    /// Outside these times the clock can have been set unseen.
    pub watched: (i64, i64),
    /// In order.
    pub stretches: Vec<Stretch>,
    pub steps: Vec<Step>,
}

/// How far a history can be relied on, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Worth {
    /// A clock log watched it, and saw every step.
    Watched,
    /// A log's lines were tied to the kernel's events.
    Witnessed,
    /// It was read beside the other clock, time and again.
    Sampled,
    /// It was read once or a few times.
    Declared,
}

/// From one step to the next.
#[derive(Clone, Debug)]
pub(crate) struct Stretch {
    /// From the wall clock's readings.
    pub link: Link,
    /// When it certainly held.
    pub sure: (i64, i64),
    /// When it may have.
    pub possible: (i64, i64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub after: i64,
    pub before: i64,
    /// In nanoseconds.
    pub size: Option<i64>,
}

impl Stretch {
    /// One that was seen to hold at the times `seen`.
    pub fn seen(link: Link, seen: (i64, i64)) -> Self {
        Self { link, sure: seen, possible: seen }
    }

    pub fn wall_at(&self, time: i64) -> i64 {
        self.link.estimate.inverse().at(time)
    }

    /// Makes it a link from readings that are `shift` greater.
    pub fn shift(&mut self, shift: i64) {
        let moved = |curve: &mut Curve| *curve = curve.moved(shift, 0);
        moved(&mut self.link.estimate);
        self.link.bounds.iter_mut().flat_map(|bounds| [&mut bounds.lower, &mut bounds.upper]).for_each(moved);
    }
}

impl History {
    /// Extends each stretch to the nearest of the `settings`, the sorted times within which the clock is
    /// known to have been set, and lists the steps.
    pub fn delimit(&mut self, settings: &[(i64, i64)]) {
        let unknown = |&(after, before): &(i64, i64)| Step { after, before, size: None };
        for index in 0..=self.stretches.len() {
            let (earlier, later) = self.stretches.split_at_mut(index);
            let (early, late) = (earlier.last_mut(), later.first_mut());
            let from = early.as_ref().map_or(i64::MIN, |early| early.sure.1);
            let to = late.as_ref().map_or(i64::MAX, |late| late.sure.0).max(from);
            let between: Vec<_> =
                settings.iter().copied().filter(|&(after, before)| before > from && after < to).collect();
            let whole = (early.is_some() && late.is_some()).then_some((from, to));
            let (first, last) = (between.first().copied().or(whole), between.last().copied().or(whole));
            match (&early, &late, first) {
                (Some(early), Some(late), Some((after, before))) if between.len() <= 1 => {
                    let size = late.wall_at(after).saturating_sub(early.wall_at(after));
                    self.steps.push(Step { after, before, size: Some(size) });
                }
                _ => self.steps.extend(between.iter().map(unknown)),
            }
            if let Some(early) = early {
                let (after, before) = first.unwrap_or((i64::MAX, i64::MAX));
                (early.sure.1, early.possible.1) = (after.max(from), before);
            }
            if let Some(late) = late {
                let (after, before) = last.unwrap_or((i64::MIN, i64::MIN));
                (late.possible.0, late.sure.0) = (after, before.min(to));
            }
        }
    }

    /// Narrows each step to between the times at which lines were `seen` to be of either side.
    pub fn narrow(&mut self, seen: &[Option<(i64, i64)>]) {
        for (stretch, &(first, last)) in
            self.stretches.iter_mut().zip(seen).filter_map(|(stretch, seen)| Some((stretch, seen.as_ref()?)))
        {
            let (from, to) = stretch.sure;
            stretch.sure = (first.max(stretch.possible.0).min(from), last.min(stretch.possible.1).max(to));
            for step in &mut self.steps {
                step.after = if step.after == to { stretch.sure.1.min(step.before) } else { step.after };
                step.before = if step.before == from { stretch.sure.0.max(step.after) } else { step.before };
            }
        }
    }

    /// Notes a step of unknown size after the time `at`, and forgets the time of day until it is known again.
    pub fn lose_track(&mut self, at: i64) {
        if let Some(stretch) =
            self.stretches.iter_mut().find(|stretch| stretch.sure.0 <= at && at < stretch.sure.1)
            && self.worth >= Worth::Sampled
            && at < self.watched.1
        {
            (stretch.sure.1, stretch.possible.1) = (at, at);
            self.steps.push(Step { after: at, before: at, size: None });
            self.steps.sort_by_key(|step| step.after);
        }
    }

    /// The earliest and the latest that the wall clock showed while it was watched.
    pub fn readings(&self) -> Option<(i64, i64)> {
        let within = |time: i64| time.clamp(self.watched.0, self.watched.1);
        let ends = self
            .stretches
            .iter()
            .flat_map(|each| [each.possible.0, each.possible.1].map(|time| each.wall_at(within(time))));
        ends.clone().min().zip(ends.max())
    }
}
