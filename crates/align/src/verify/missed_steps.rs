//! Holds each link of a wall clock against the steps that other evidence shows of that clock.
//!
//! A link has a break where its own evidence shows a step. It misses one that is too small, one beyond its evidence, and
//! one that is undone before the next piece of it.

use syncline_clock::{Interval, Ticks};

use syncline_event::SortShort;

use super::steps::two_sided;
use crate::edge::Edge;
use crate::ids::InputId;
use crate::inputs::Inputs;
use crate::remark::Note;
use crate::wall::KnownStep;

/// Evidence on both sides of a step shows it, if it is this many times as large as the bounds are wide.
const EVIDENT: f64 = 4.0;

/// `steps` has those of each input.
pub(crate) fn missed_steps(inputs: &Inputs<'_>, steps: &[Vec<KnownStep>], edge: &mut Edge) -> Option<()> {
    let (pair, (from, to)) = (edge.pair, edge.pair.inputs());
    // Where the order of an input shows a step back, each side has a link of its own.
    let unseen = |input: InputId| {
        let set_backs = &inputs[input].read.epochs.set_backs;
        steps[input.0].iter().filter(move |step| {
            let is_own_set_back = set_backs
                .iter()
                .any(|each| Interval::new(each.first_after, each.last_before).overlaps(step.readings));
            // A journal's reading also tells on which side of the clock log such a step was.
            let tells_more = step.is_unlogged && step.shown_by.is_none();
            step.shown_by != Some(pair) && (tells_more || !is_own_set_back)
        })
    };
    unseen(from).chain(unseen(to)).next()?;
    let (back, rate) = (edge.common.estimate.inverse(), edge.rate.unwrap_or(1.0));
    let of_other = unseen(to).map(|step| KnownStep {
        readings: step.readings.map(|reading| back.at(reading)),
        size: step.size.map(|size| size.scaled(1.0 / rate)),
        ..*step
    });
    let is_missed = |step: &KnownStep| {
        step.is_undone || !edge.breaks.iter().any(|each| each.within.overlaps(step.readings))
    };
    let mut missed: Vec<KnownStep> = unseen(from).copied().chain(of_other).filter(is_missed).collect();
    missed.sort_short_by_key(|step| step.readings);

    // A link that was not fitted follows the wall clock's history, which has every step while `to` was recorded.
    let is_fitted = !edge.grounds.is_empty();
    let checked =
        if is_fitted { two_sided(&edge.evidence)? } else { inputs[to].span()?.map(|time| back.at(time)) };
    let bounds = edge.common.bounds.as_mut()?;
    let index_of = |x: i64| edge.evidence.partition_point(|point| point.x < x);
    let in_one_silence = missed.array_windows().filter_map(|[first, second]| {
        let size = length_of(first).into_iter().chain(length_of(second)).min()?;
        let is_unchecked = is_fitted && index_of(first.readings.end) >= index_of(second.readings.start);
        let are_opposite = (first.repeated() > Ticks(0)) != (second.repeated() > Ticks(0))
            && first.shown_by == second.shown_by;
        (is_unchecked && are_opposite).then(|| first.readings.hull(second.readings).widened(size))
    });
    let (mut undone, mut hidden) = (in_one_silence.collect::<Vec<_>>(), Ticks(0));
    for step in missed {
        let (readings, Ticks(twice)) = (step.readings, step.repeated());
        let width = bounds.at(readings.middle().max(checked.start).min(checked.end)).length();
        let is_outer = [readings.start <= checked.start, readings.end >= checked.end];
        if !is_fitted && readings.overlaps(checked) && !(step.is_unlogged && is_outer != [false; 2]) {
            continue;
        }
        let length = length_of(&step).map(|length| length.scaled(rate));
        if step.is_undone {
            undone.push(readings);
        } else if let Some(length) =
            length.filter(|&length| readings.overlaps(checked) && length <= width.scaled(EVIDENT))
        {
            hidden = hidden + length;
        } else if is_outer != [false; 2] {
            let start = is_outer[0].then(|| readings.end.min(checked.start.saturating_add(twice)));
            let end = is_outer[1].then(|| readings.start.max(checked.end.saturating_sub(twice)));
            bounds.valid =
                bounds.valid.intersection(Interval::new(start.unwrap_or(i64::MIN), end.unwrap_or(i64::MAX)));
        } else if twice > 0 && step.shown_by.is_none() {
            undone.push(readings.widened(Ticks(twice)));
        }
    }
    bounds.open(undone);
    edge.widen(hidden, Note::HiddenStep);
    Some(())
}

fn length_of(step: &KnownStep) -> Option<Ticks> {
    step.size.map(|size| Ticks(size.0.saturating_abs()))
}
