//! Finds a CPU with no match of its own whose clock is not that of the others.
//!
//! A busy thread's windows are so wide that any events fit them at almost any offset. But many events come just after a
//! window opens, as an interrupt does after a VM entry, and none fall in the brief gaps. Both hold only at the right
//! offset.

use syncline_clock::windows::{Allowed, Spot};
use syncline_clock::{Bounds, Curve, Model, Ticks};

use super::search::{Suspect, best_score_near};
use crate::events::Events;
use crate::median::median;

/// About so many events are held against the starts of so many windows on each side. The second try reaches further.
const TRIES: [(usize, usize); 2] = [(1024, 8), (256, 1024)];
/// There is no second try if one event in so many already follows the start of a window.
const MANY: usize = 8;
/// So many events must follow their windows' starts alike...
const FEWEST_ALIKE: usize = 16;
/// ...and the other offset must be so many times better.
const CLEARLY: usize = 4;
/// About so many events are held against the gaps, at so many offsets within each width of the bound.
const AGAINST_GAPS: usize = 16_384;
const STEPS: i64 = 4;
/// Among those offsets, chance does not give one that leaves so many times fewer events in gaps.
const BEYOND_CHANCE: usize = 12;
/// In nats: how much more another thread must score than its luckiest wrong try is expected to.
const UNLIKELY: f32 = 5.0;

/// A CPU's events in the windows of one thread, on the clock of the other CPUs.
#[derive(Clone, Copy)]
pub(super) struct Borrowed<'a> {
    pub events: &'a Events,
    pub curve: &'a Curve,
    pub bounds: &'a Bounds,
}

/// Where the events come just after the starts of windows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Starts {
    /// So long after them, or before if it is negative.
    Here(Ticks),
    AtAnotherOffset,
    Nowhere,
}

impl Borrowed<'_> {
    pub fn starts(self) -> Starts {
        TRIES
            .into_iter()
            .map(|reach| self.starts_within(reach))
            .find(|&it| it != Starts::Nowhere)
            .unwrap_or(Starts::Nowhere)
    }

    fn starts_within(self, (sampled, nearest): (usize, usize)) -> Starts {
        let allowed = self.events.windows.allowed();
        let (times, spread) = (self.sample(sampled), self.width().saturating_mul(2));
        let to_starts = |&(event, time): &(usize, i64)| {
            allowed.of(event).1.near(time, nearest).map(move |window| window.start.saturating_sub(time))
        };
        let mut shifts = Vec::from_iter(times.iter().flat_map(to_starts));
        shifts.sort_unstable();
        // For each shift: how many events it puts just after the start of a window.
        let alike = (1..).zip(&shifts).map(|(until, &shift)| {
            let count = until - shifts.partition_point(|&other| other < shift.saturating_sub(spread));
            (count, shift, shifts[until - count.div_ceil(2)])
        });
        let unmoved = alike.clone().filter(|(_, shift, _)| shift.saturating_abs() / CLEARLY as i64 <= spread);
        let (unmoved, _, usual) = unmoved.max().unwrap_or_default();
        if alike.max().is_some_and(|(count, ..)| count >= FEWEST_ALIKE.max(CLEARLY * unmoved)) {
            return Starts::AtAnotherOffset;
        }
        let are_many = unmoved >= FEWEST_ALIKE.max(times.len() / MANY);
        if are_many { Starts::Here(Ticks(-usual)) } else { Starts::Nowhere }
    }

    /// How far off the clock can be if events come this `delay` after the starts of windows. The data cannot tell the time that
    /// an interrupt takes from an offset, unless the bound covers it. `None` if it is clearly an offset, which periodic
    /// windows show only in part.
    pub fn hidden_by(self, delay: Ticks) -> Option<Ticks> {
        let (delay, width) = (delay.0.saturating_abs(), self.width());
        let hidden = if delay <= width { 0 } else { delay.saturating_add(width) };
        (!self.keeps_a_long_delay()).then_some(Ticks(hidden))
    }

    /// Whether most of the events with the narrowest bounds keep one distance from the start of a window, and that is
    /// clearly longer than those bounds are wide.
    fn keeps_a_long_delay(self) -> bool {
        let mut events = self.sample(TRIES[0].0);
        events.sort_by_cached_key(|&(event, _)| self.width_at(event));
        events.truncate(events.len() / CLEARLY);
        let Some(&(widest, _)) = events.last().filter(|_| events.len() >= FEWEST_ALIKE) else { return false };
        let (width, allowed) = (self.width_at(widest), self.events.windows.allowed());
        let distance = |&(event, time): &(usize, i64)| {
            allowed.of(event).1.near(time, 1).map(|it| (it.start - time).abs()).min()
        };
        let distances = Vec::from_iter(events.iter().filter_map(distance));
        let usual = median(distances.clone()).unwrap_or(0);
        usual / CLEARLY as i64 > width
            && 2 * distances.iter().filter(|&it| (it - usual).abs() <= width).count() > events.len()
    }

    /// The largest small offset that leaves far fewer events in gaps than any within the bound. `None` if that is no chance,
    /// since the true offset can then be whole periods of the gaps away from it.
    pub fn better_offset(self) -> Option<Ticks> {
        let (times, allowed) = (self.sample(AGAINST_GAPS), self.events.windows.allowed());
        let step = self.width() / STEPS + 1;
        let impossible = |steps: i64| {
            let (shift, mut hint) = (steps.saturating_mul(step), 0);
            let spots = times
                .iter()
                .map(|&(event, time)| allowed.of(event).1.spot(time.saturating_add(shift), &mut hint));
            spots.filter(|spot| matches!(spot, Spot::Gap(_))).count()
        };
        // One alone can be the estimate's own error.
        let within = (0..=STEPS / 2).flat_map(|steps| [steps, -steps]).map(impossible);
        let Some(least) =
            within.into_iter().try_fold(usize::MAX, |least, count| (count > 1).then(|| least.min(count)))
        else {
            return Some(Ticks(0));
        };
        let each =
            (1..=4 * CLEARLY as i64 * STEPS).map(|steps| (steps, impossible(steps).min(impossible(-steps))));
        let better = Vec::from_iter(each.filter(|&(_, count)| CLEARLY * count < least));
        let is_no_chance = better.iter().any(|&(_, count)| BEYOND_CHANCE * (count + 1) <= least);
        (!is_no_chance).then(|| Ticks(better.last().map_or(0, |&(steps, _)| steps.saturating_mul(step))))
    }

    /// Whether the events fit one of the `others`' windows, within `reach`, clearly better than they fit here.
    pub fn suit_another_thread(self, others: &[Allowed<'_>], model: Model, reach: Ticks) -> bool {
        let score = |candidate: Allowed<'_>, reach: Ticks| {
            let suspect = Suspect { stamps: &self.events.stamps, candidates: &[candidate] };
            best_score_near(suspect, model, self.curve, reach)
        };
        let own = score(self.events.windows.allowed(), Ticks(self.width()));
        let luck = |other: Allowed<'_>| ((other.count() * others.len()) as f32).ln();
        others.iter().any(|&other| score(other, reach) > (luck(other) + UNLIKELY).max(CLEARLY as f32 * own))
    }

    /// Up to `count` events, with their times.
    fn sample(self, count: usize) -> Vec<(usize, i64)> {
        let stamps = &self.events.stamps;
        let events = (0..stamps.len()).step_by(stamps.len() / count + 1);
        events.map(|event| (event, self.curve.at(stamps.at(event)))).collect()
    }

    /// The usual width of the bound.
    fn width(self) -> i64 {
        median(self.sample(TRIES[0].0).into_iter().map(|(event, _)| self.width_at(event)).collect())
            .unwrap_or(0)
    }

    fn width_at(self, event: usize) -> i64 {
        self.bounds.at(self.events.stamps.at(event)).length().0
    }
}
