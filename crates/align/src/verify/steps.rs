//! Widens a link that rests on messages, for the steps of a wall clock that they cannot show.

use std::cell::LazyCell;

use syncline_clock::{Break, Evidence, Interval, Jump, Side, Ticks};

use super::squeezed::squeezed;
use crate::edge::{Edge, Grounds};
use crate::ids::ClockId;
use crate::inputs::Inputs;
use crate::remark::Note;
use crate::testimony::Testimony;
use crate::wall::GRACE;

/// A silence of so many times the longest other one, and just as long as a step back in it, is no coincidence: the
/// other clock was set forward.
const UNLIKELY_SILENCE: f64 = 16.0;
/// So many messages from before a step can have been sent after the first one from after it.
const CONCURRENT: usize = 2;
/// So many messages at each end are left out of what a usual delay is...
const OUTERMOST: usize = 6;
/// ...and one of them may have been stamped before a step if it seems so many times as slow as any other.
const UNUSUAL_DELAY: i64 = 2;
/// A jump lies between messages that go opposite ways, which can be so many gaps apart.
const GAPS_IN_A_JUMP: f64 = 4.0;

/// A small step squeezes the bound. And a wall clock can be set where no message shows it, so the bound ends soon after
/// the messages do.
pub(super) fn allow_for_steps(inputs: &Inputs<'_>, testimony: &Testimony, edge: &mut Edge) {
    let pairs = edge.grounds.first().map_or(&[][..], |grounds| &grounds.pairs);
    if let Some((bounds, rate)) =
        edge.common.bounds.as_mut().zip(edge.rate).filter(|_| testimony.has_delays())
    {
        let stretches = squeezed(bounds, pairs, rate);
        edge.remarks.notes.extend((!stretches.is_empty()).then(|| Note::Squeezed.into()));
        bounds.open(stretches);
    }
    let (from, to) = inputs.both(edge.pair);
    let Some(extent) = edge.extent.filter(|_| from.is_wall_stamped() || to.is_wall_stamped()) else { return };
    let mut valid = if to.read.epochs.was_set_back() { extent } else { extent.widened(from.ticks(GRACE)) };
    if testimony.has_delays() {
        valid = valid.intersection(while_both_ways(pairs, from.ticks(GRACE)).unwrap_or(valid));
    }
    if from.read.epochs.was_set_back() {
        let own = from.read.epochs.spans[edge.pair.from.epoch as usize];
        valid = valid.intersection(own.widened(from.reader.slack()));
    }
    // Beyond the messages, nothing tells whether stamps that go back are a step.
    let reversals = reversals(inputs, edge);
    for &Interval { start, end } in &reversals {
        valid.start = if start < extent.start { valid.start.max(end) } else { valid.start };
        valid.end = if end > extent.end { valid.end.min(start - 1) } else { valid.end };
    }
    valid = valid.intersection(clear_of_outer_steps(edge, testimony.has_delays()).unwrap_or(Interval::ALL));
    let can_be_set_back = |jump: &&Jump| if jump.gain > Ticks(0) { from } else { to }.is_wall_stamped();
    let jumps = edge.jumps.iter().filter(can_be_set_back);
    let longest = longest_silence(edge);
    let mut unsure: Vec<Interval> =
        jumps.map(|jump| jump.within.widened(reach(jump, edge, longest, &testimony.breaks))).collect();
    // Where too few messages are left to measure a step back, it can be a whole silence beyond those that it affects.
    let twice = edge.breaks.iter().filter(|each| {
        testimony.has_delays()
            && testimony.breaks.iter().any(|seen| seen.within.overlaps(each.within))
            && edge.jumps.iter().all(|jump| jump.within != each.within)
    });
    let beyond = longest.map_or(Ticks(0), |longest| longest + longest);
    unsure.extend(twice.map(|each| each.within.widened(beyond)));
    edge.common.bounds.iter_mut().for_each(|bounds| bounds.open(unsure.iter().copied()));
    // Among them, such stamps with no jump may be a step that was undone before the next message.
    let unexplained = reversals.into_iter().filter(|&stamps| {
        extent.covers(stamps) && edge.jumps.iter().all(|jump| !jump.within.overlaps(stamps))
    });
    let exchanges = Exchanges::of(pairs);
    let outliers =
        outliers(edge, valid).into_iter().map(|moved| exchanges.around(moved).widened(moved.length()));
    let undone = unexplained.map(|stamps| exchanges.around(stamps)).chain(outliers);
    edge.undone_steps = Interval::merged(undone);
    edge.common.bounds.iter_mut().for_each(|bounds| bounds.open(edge.undone_steps.iter().copied()));
    if !edge.is_binding() {
        edge.common.limit_to(valid);
    }
}

/// Messages in one direction do not show a step that makes them seem slower. So the `grace` counts from the outermost
/// exchanges, and there is none where more than a few messages go on in one direction.
fn while_both_ways(pairs: &[Evidence], grace: Ticks) -> Option<Interval> {
    let both_ways = two_sided(pairs)?;
    let earlier = pairs.partition_point(|pair| pair.x < both_ways.start);
    let later = pairs.len() - pairs.partition_point(|pair| pair.x <= both_ways.end);
    let reach = |one_way: usize| both_ways.widened(if one_way > OUTERMOST { Ticks(0) } else { grace });
    Some(Interval::new(reach(earlier).start, reach(later).end))
}

/// The readings that have limits of both kinds before them and after them.
pub(super) fn two_sided(points: &[Evidence]) -> Option<Interval> {
    let extent =
        |side| Interval::around(points.iter().filter(|point| point.side == side).map(|point| point.x));
    Some(extent(Side::Lower)?.intersection(extent(Side::Upper)?))
}

/// Where the stamps of either wall clock go back, though too little or too briefly to start an epoch. They are given as
/// readings of `from`.
fn reversals(inputs: &Inputs<'_>, edge: &Edge) -> Vec<Interval> {
    let of = |clock: ClockId| {
        let trace = &inputs[clock.input];
        let own = trace.read.epochs.reversals.iter().filter(move |each| each.epoch == clock.epoch);
        own.filter(|_| trace.is_wall_stamped()).map(|each| each.stamps)
    };
    let back = LazyCell::new(|| edge.common.estimate.inverse());
    of(edge.pair.from).chain(of(edge.pair.to).map(|stamps| stamps.map(|stamp| back.at(stamp)))).collect()
}

/// The readings that no step among the first or last few messages affects. Such a step leaves too few messages to
/// measure it. They contradict the rest or seem very slow, and on the other clock they come before or after all that fit.
fn clear_of_outer_steps(edge: &Edge, has_delays: bool) -> Option<Interval> {
    let (estimate, back) = (&edge.common.estimate, edge.common.estimate.inverse());
    let pairs = edge.grounds.iter().flat_map(|each| &each.pairs);
    let delay =
        |pair: &Evidence| (pair.y - estimate.at(pair.x)) * if pair.side == Side::Upper { 1 } else { -1 };
    let mut fitting: Vec<&Evidence> = pairs.clone().filter(|pair| delay(pair) >= -1).collect();
    fitting.sort_unstable_by_key(|pair| pair.y);
    let inner = fitting
        .get(OUTERMOST..fitting.len().saturating_sub(OUTERMOST))
        .filter(|inner| has_delays && inner.len() > OUTERMOST);
    let slowest = inner.and_then(|inner| inner.iter().map(|pair| delay(pair)).max());
    let is_sound = |pair: &&Evidence| {
        (-1..=slowest.map_or(i64::MAX, |slowest| UNUSUAL_DELAY * slowest)).contains(&delay(pair))
    };

    let sound = |side| fitting.iter().copied().filter(is_sound).filter(move |pair| pair.side == side);
    let (last, first) = (sound(Side::Lower).nth_back(CONCURRENT)?.y, sound(Side::Upper).nth(CONCURRENT)?.y);
    let limit = |pair: &Evidence| {
        let reading_at = |time: i64| pair.x.saturating_add(back.at(time).saturating_sub(back.at(pair.y)));
        match pair.y {
            time if time > last => Interval::new(i64::MIN, reading_at(last)),
            time if time < first => Interval::new(reading_at(first), i64::MAX),
            _ => Interval::ALL,
        }
    };
    pairs.filter(|pair| !is_sound(pair)).map(limit).reduce(Interval::intersection)
}

/// A message that the bounds rule out may have been stamped between a step and its undoing. The stamps near it can then
/// be off by as much as it is, on either clock, and so their order shows nothing. This gives each one from its
/// reading to where the other clock puts it.
fn outliers(edge: &Edge, valid: Interval) -> Vec<Interval> {
    let (Some(bounds), Some(Grounds { pairs, .. })) = (&edge.common.bounds, edge.grounds.first()) else {
        return Vec::new();
    };
    let (mut lower, mut upper) = (bounds.lower.cursor(), bounds.upper.cursor());
    let is_outlier = |pair: &&Evidence| {
        valid.intersection(bounds.valid).contains(pair.x)
            && !pair.allowed().overlaps(Interval::new(lower.at(pair.x), upper.at(pair.x)))
    };
    let back = edge.common.estimate.inverse();
    let moved = |pair: &Evidence| Interval::at(pair.x).hull(Interval::at(back.at(pair.y)));
    pairs.iter().filter(is_outlier).map(moved).collect()
}

/// The readings of the messages in each direction, in order.
struct Exchanges([Vec<i64>; 2]);

impl Exchanges {
    fn of(pairs: &[Evidence]) -> Self {
        let of_side = |side| pairs.iter().filter(|pair| pair.side == side).map(|pair| pair.x).collect();
        Self([Side::Lower, Side::Upper].map(of_side))
    }

    /// `readings`, and on each side those up to the nearest messages of both directions. No step is beyond these.
    fn around(&self, readings: Interval) -> Interval {
        let nearest = self.0.iter().flat_map(|side| {
            let before = side[..side.partition_point(|&x| x < readings.start)].last();
            [before, side.get(side.partition_point(|&x| x <= readings.end))]
        });
        nearest.flatten().map(|&x| Interval::at(x)).fold(readings, Interval::hull)
    }
}

/// The longest time between two messages, outside the breaks.
fn longest_silence(edge: &Edge) -> Option<Ticks> {
    let breaks = Interval::merged(edge.breaks.iter().map(|each| each.within));
    let gaps =
        edge.grounds.iter().flat_map(|each| each.pairs.array_windows()).map(|[a, b]| Interval::new(a.x, b.x));
    gaps.filter(|gap| !Interval::at(gap.middle()).overlaps_any(&breaks)).map(Interval::length).max()
}

/// A jump is either clock's step. If it was a step back, that clock showed readings twice for so far beside it: by
/// the size of the step, or by the silence in which it fell. `seen` has the readings that messages showed twice.
fn reach(jump: &Jump, edge: &Edge, longest: Option<Ticks>, seen: &[Break]) -> Ticks {
    let size = Ticks(jump.gain.0.abs()).scaled(1.0 / edge.rate.unwrap_or(1.0));
    let longest = longest.unwrap_or(size);
    // The silence by the clock that fell behind. If that was the one to be set, the true one was longer by the step.
    let least = Ticks(jump.within.length().0 - if jump.gain > Ticks(0) { 0 } else { size.0 });
    let is_seen = seen.iter().any(|each| each.within.overlaps(jump.within));
    let is_forward = least <= longest.scaled(GAPS_IN_A_JUMP) && size > longest.scaled(UNLIKELY_SILENCE);
    if is_seen || is_forward { size.min(longest + longest) } else { size }
}
