//! Events in windows and ordered pairs, as one sequence of limits on a clock.

use std::collections::BTreeMap;

use syncline_clock::windows::{Span, Windows};
use syncline_clock::{Evidence, Fit, Interval, Point, Rates, Readings, Ticks};

use crate::edge::Grounds;
use crate::events::Events;

static NO_STAMPS: Readings = Readings::new();

#[derive(Clone, Copy)]
pub(super) enum Limit<'a> {
    Event { x: i64, set: usize, windows: &'a Windows },
    Pair(Evidence),
}

impl Limit<'_> {
    #[inline]
    pub fn x(self) -> i64 {
        match self {
            Self::Event { x, .. } | Self::Pair(Evidence { x, .. }) => x,
        }
    }
}

/// The limits at the stamps `within` a range, in order or in reverse.
pub(super) fn limits(grounds: &Grounds, within: Interval, forwards: bool) -> impl Iterator<Item = Limit<'_>> {
    let stamps = grounds.events.as_ref().map_or(&NO_STAMPS, |events| &events.stamps);
    let allowed = grounds.events.as_ref().map(|events| events.windows.allowed());
    let mut events =
        stamps.partition_point(|x| x < within.start)..stamps.partition_point(|x| x <= within.end);
    let pairs = &grounds.pairs[grounds.pairs.partition_point(|pair| pair.x < within.start)..];
    let mut pairs = &pairs[..pairs.partition_point(|pair| pair.x <= within.end)];
    std::iter::from_fn(move || {
        let (event, pair) = if forwards {
            (events.clone().next(), pairs.first())
        } else {
            (events.clone().next_back(), pairs.last())
        };
        if pair.is_some_and(|pair| event.is_none_or(|event| (pair.x < stamps.at(event)) == forwards)) {
            return if forwards { pairs.split_off_first() } else { pairs.split_off_last() }
                .copied()
                .map(Limit::Pair);
        }
        let event = if forwards { events.next() } else { events.next_back() }?;
        let (set, windows) = allowed?.of(event);
        Some(Limit::Event { x: stamps.at(event), set, windows })
    })
}

/// One for each set of windows, as [`Clocks::satisfy`] takes them.
pub(super) fn hints(grounds: &Grounds) -> Vec<usize> {
    vec![0; grounds.events.as_ref().map_or(0, |events| events.windows.sets.len())]
}

/// How many of `events` fall among the windows under `fit`, if some clock that it allows puts none in a gap.
pub(crate) fn explained_by(fit: &Fit, events: &Events) -> Option<u64> {
    let (bounds, allowed) = (fit.link.bounds.as_ref()?, events.windows.allowed());
    let breaks: Vec<Interval> = fit.breaks.iter().map(|each| each.within).collect();
    let (mut lower, mut upper) = (bounds.lower.cursor(), bounds.upper.cursor());
    let (mut hints, mut clocks, mut checked) = (vec![0; allowed.sets().len()], BTreeMap::new(), 0);
    for (event, x) in
        events.stamps.iter().enumerate().filter(|&(_, x)| !Interval::at(x).overlaps_any(&breaks))
    {
        let (within, (set, windows)) = (Interval::new(lower.at(x), upper.at(x)), allowed.of(event));
        let segment =
            clocks.entry(breaks.partition_point(|each| each.end < x)).or_insert(Clocks::new(x, within));
        checked += u64::from(segment.satisfy(
            Limit::Event { x, set, windows },
            within,
            fit.model.rates,
            &mut hints,
        )?);
    }
    Some(checked)
}

/// All the clocks that satisfy the limits so far: the earliest and the latest of them.
#[derive(Clone, Copy)]
pub(super) struct Clocks {
    earliest: Point,
    latest: Point,
}

impl Clocks {
    pub fn new(x: i64, times: Interval) -> Self {
        Self { earliest: Point::new(x, times.start), latest: Point::new(x, times.end) }
    }

    /// Keeps those that satisfy `limit` at a time `within` a range. `None` if none does, and otherwise whether
    /// the limit was a real one, and not a hole in the record.
    #[inline]
    pub fn satisfy(
        &mut self,
        limit: Limit<'_>,
        within: Interval,
        rates: Rates,
        hints: &mut [usize],
    ) -> Option<bool> {
        let x = limit.x();
        let reach = Interval::new(rates.floor(self.earliest, x), rates.ceiling(self.latest, x));
        // Stamps are whole ticks of both clocks.
        let times = reach.widened(Ticks(2 + rates.most as i64)).intersection(within);
        let Span { times, is_window } = match limit {
            _ if times.is_empty() => return None,
            Limit::Event { set, windows, .. } => windows.trim(times, &mut hints[set])?,
            Limit::Pair(pair) => {
                Span::window(Some(times.intersection(pair.allowed())).filter(|times| !times.is_empty())?)
            }
        };
        if times.start > reach.start {
            self.earliest = Point::new(x, times.start);
        }
        if times.end < reach.end {
            self.latest = Point::new(x, times.end);
        }
        Some(is_window)
    }
}
