//! Widens a link that rests on messages, for the steps of a wall clock that they cannot show.

use syncline_clock::{Break, Evidence, Interval, Jump, Side, Ticks};

use super::squeezed::squeezed;
use crate::edge::Edge;
use crate::inputs::Inputs;
use crate::remark::Note;
use crate::testimony::Testimony;
use crate::wall::GRACE;

/// A silence of so many times the longest other one, and just as long as a step back in it, is no coincidence: the
/// other clock was set forward.
const UNLIKELY_SILENCE: f64 = 16.0;
/// So many messages from before a step can have been sent after the first one from after it.
const CONCURRENT: usize = 2;
/// A jump lies between messages that go opposite ways, which can be so many gaps apart.
const GAPS_IN_A_JUMP: f64 = 4.0;

/// A small step squeezes the bound. And a wall clock can be set where no message shows it, so the bound ends soon after
/// the messages do.
pub(super) fn allow_for_steps(inputs: &Inputs<'_>, testimony: &Testimony, edge: &mut Edge) {
    let pairs = edge.grounds.first().map_or(&[][..], |grounds| &grounds.pairs);
    if let Some((bounds, rate)) = edge.common.bounds.as_mut().zip(edge.rate) {
        let stretches = squeezed(bounds, pairs, rate);
        edge.remarks.notes.extend((!stretches.is_empty()).then(|| Note::Squeezed.into()));
        bounds.open(stretches);
    }
    let (from, to) = inputs.both(edge.pair);
    let Some(extent) = edge.extent.filter(|_| from.is_wall_stamped() || to.is_wall_stamped()) else { return };
    let mut valid = if to.read.epochs.was_set_back() { extent } else { extent.widened(from.ticks(GRACE)) };
    if from.read.epochs.was_set_back() {
        let own = from.read.epochs.spans[edge.pair.from.epoch as usize];
        valid = valid.intersection(own.widened(from.reader.slack()));
    }
    if from.is_wall_stamped() {
        // Among the messages, they tell whether stamps that go back are a step. Beyond them nothing does.
        for reversal in from.read.epochs.reversals.iter().filter(|each| each.epoch == edge.pair.from.epoch) {
            let Interval { start, end } = reversal.stamps;
            valid.start = if start < extent.start { valid.start.max(end) } else { valid.start };
            valid.end = if end > extent.end { valid.end.min(start - 1) } else { valid.end };
        }
        valid = valid.intersection(shown_once(edge).unwrap_or(Interval::ALL));
    }
    let can_be_set_back = |jump: &&Jump| if jump.gain > Ticks(0) { from } else { to }.is_wall_stamped();
    let jumps = edge.jumps.iter().filter(can_be_set_back);
    let unsure: Vec<Interval> =
        jumps.map(|jump| jump.within.widened(reach(jump, edge, &testimony.breaks))).collect();
    edge.common.bounds.iter_mut().for_each(|bounds| bounds.open(unsure.iter().copied()));
    if !edge.is_binding() {
        edge.common.limit_to(valid);
    }
}

/// The readings that `from` cannot have shown twice. Among its own readings, the few messages after a step back near the
/// end pass for outliers. But on the other clock they come after all that fit. The same goes for a step near the start.
fn shown_once(edge: &Edge) -> Option<Interval> {
    let (estimate, back) = (&edge.common.estimate, edge.common.estimate.inverse());
    let pairs = edge.grounds.iter().flat_map(|each| &each.pairs);
    let (sound, outliers): (Vec<&Evidence>, Vec<_>) =
        pairs.partition(|pair| pair.allowed().widened(Ticks(1)).contains(estimate.at(pair.x)));
    let [lower, upper] = [Side::Lower, Side::Upper].map(|side| {
        let mut times: Vec<i64> = sound.iter().filter(|pair| pair.side == side).map(|pair| pair.y).collect();
        times.sort_unstable();
        times
    });
    let (last, first) = (*lower.iter().nth_back(CONCURRENT)?, *upper.get(CONCURRENT)?);
    let limit = |pair: &&Evidence| {
        let reading_at = |time: i64| pair.x.saturating_add(back.at(time).saturating_sub(back.at(pair.y)));
        match pair.side {
            Side::Lower if pair.y > last => Interval::new(i64::MIN, reading_at(last)),
            Side::Upper if pair.y < first => Interval::new(reading_at(first), i64::MAX),
            _ => Interval::ALL,
        }
    };
    outliers.iter().map(limit).reduce(Interval::intersection)
}

/// A jump is either clock's step. If it was a step back, that clock showed readings twice for so far beside it: by
/// the size of the step, or by the silence in which it fell. `seen` has the readings that messages showed twice.
fn reach(jump: &Jump, edge: &Edge, seen: &[Break]) -> Ticks {
    let size = Ticks(jump.gain.0.abs()).scaled(1.0 / edge.rate.unwrap_or(1.0));
    let breaks = Interval::merged(edge.breaks.iter().map(|each| each.within));
    let gaps =
        edge.grounds.iter().flat_map(|each| each.pairs.array_windows()).map(|[a, b]| Interval::new(a.x, b.x));
    let longest =
        gaps.filter(|gap| !Interval::at(gap.middle()).overlaps_any(&breaks)).map(Interval::length).max();
    let longest = longest.unwrap_or(size);
    // The silence by the clock that fell behind. If that was the one to be set, the true one was longer by the step.
    let least = Ticks(jump.within.length().0 - if jump.gain > Ticks(0) { 0 } else { size.0 });
    let is_seen = seen.iter().any(|each| each.within.overlaps(jump.within));
    let is_forward = least <= longest.scaled(GAPS_IN_A_JUMP) && size > longest.scaled(UNLIKELY_SILENCE);
    if is_seen || is_forward { size.min(longest + longest) } else { size }
}
