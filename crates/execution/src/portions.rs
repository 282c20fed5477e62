//! Which blocks of a trace hold one CPU's events at which times.

use syncline_clock::Time;
use syncline_event::SortShort;

use crate::Period;

/// A CPU's state is known once a switch and this many events have been followed,
const FEWEST_LEADING_EVENTS: u32 = 64;
/// or this many with no switch, since no handler lasts for so many.
const MOST_LEADING_EVENTS: u32 = 4096;

/// One CPU's part of one block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Portion {
    pub block: u32,
    /// From its first event to its last.
    pub span: Period,
    /// How many of them are followed in the CPU's order.
    pub events: u32,
    pub crossings: u32,
    pub has_switch: bool,
}

/// In order of their starts, each with the latest end so far. There is at least one.
#[derive(Debug)]
pub(crate) struct Portions(Vec<(Portion, Time)>);

impl Portions {
    /// `place` takes a time to the timeline.
    pub fn new(mut portions: Vec<Portion>, place: impl Fn(Time) -> Time) -> Self {
        portions.sort_short_by_key(|portion| portion.span.start);
        let mut latest = Period::ALWAYS.start;
        let placed = portions.into_iter().map(|portion| {
            let span = Period::new(place(portion.span.start), place(portion.span.end));
            latest = latest.max(span.end);
            (Portion { span, ..portion }, latest)
        });
        Self(placed.collect())
    }

    /// From the CPU's first event to its last.
    pub fn span(&self) -> Period {
        Period::new(self.0[0].0.span.start, self.0[self.0.len() - 1].1)
    }

    pub fn overlap(&self) -> bool {
        self.0.array_windows().any(|[(_, latest), (next, _)]| next.span.start < *latest)
    }

    /// Those that end before `period`, those that may overlap it, and those that start after it.
    fn split(&self, period: Period) -> [&[(Portion, Time)]; 3] {
        let (before, rest) = self.0.split_at(self.0.partition_point(|&(_, latest)| latest < period.start));
        let (inside, after) = rest.split_at(rest.partition_point(|(it, _)| it.span.start < period.end));
        [before, inside, after]
    }

    pub fn during(&self, period: Period) -> impl Iterator<Item = &Portion> {
        self.split(period)[1].iter().map(|(portion, _)| portion).filter(move |it| it.span.end >= period.start)
    }

    /// `period`, and enough on each side to know which handlers are running at its ends.
    pub fn reach(&self, period: Period, needs_switch: bool) -> Period {
        let far_enough = |portions: &mut dyn Iterator<Item = &(Portion, Time)>| {
            let (mut events, mut has_switch) = (0u32, false);
            portions.map(|(portion, _)| *portion).find(|portion| {
                (events, has_switch) =
                    (events.saturating_add(portion.events), has_switch || portion.has_switch);
                if has_switch {
                    events >= FEWEST_LEADING_EVENTS
                } else {
                    events >= MOST_LEADING_EVENTS && !needs_switch
                }
            })
        };
        let [before, _, after] = self.split(period);
        Period::new(
            far_enough(&mut before.iter().rev()).map_or(Period::ALWAYS.start, |it| it.span.start),
            far_enough(&mut after.iter()).map_or(Period::ALWAYS.end, |it| Time(it.span.end.0 + 1)),
        )
    }
}
