//! Holds each link of a wall clock against the steps that other evidence shows of that clock.
//!
//! A link has a break where its own evidence shows a step. It misses one that is too small, one beyond its evidence, and
//! one that is undone before the next piece of it.

use syncline_clock::{Curve, Interval, Ticks};
use syncline_event::SortShort;

use super::steps::{EVIDENT, two_sided};
use crate::edge::Edge;
use crate::epochs::Epochs;
use crate::ids::InputId;
use crate::inputs::Inputs;
use crate::median::median;
use crate::remark::Note;
use crate::wall::{Change, History, KnownStep, Origin, WallSurvey};

/// The usual width of the bounds is taken from so many readings.
const SAMPLED: usize = 33;

/// What a link does about a step that it missed.
enum Allowance {
    /// It keeps only the order of these readings.
    Open(Interval),
    /// Its bounds move apart by so much.
    Widen(Ticks),
    /// It keeps a bound only for these readings.
    LimitTo(Interval),
}

/// `steps` has those of each input.
pub(crate) fn missed_steps(
    inputs: &Inputs<'_>,
    wall: &WallSurvey,
    steps: &[Vec<KnownStep>],
    edge: &mut Edge,
) -> Option<()> {
    let mut missed = missed(inputs, steps, edge)?;
    let is_fitted = !edge.grounds.is_empty();
    let checked = if is_fitted {
        two_sided(&edge.evidence)?
    } else {
        // Such a link follows the wall clock's history.
        let history = wall.history_of(edge.pair.from.input).filter(|history| history.on == edge.pair.to);
        let back = edge.common.estimate.inverse();
        let times = history.map(|history| history.checked).or(inputs[edge.pair.to.input].span())?;
        let checked = times.map(|time| back.at(time));
        missed.retain(|step| !is_in_history(step, checked, history, &back));
        checked
    };

    let (mut opened, mut hidden) =
        (if is_fitted { undone_in_one_silence(&missed, edge) } else { Vec::new() }, Ticks(0));
    // A single message from beyond a step is enough to move the bounds.
    let shaping = edge.evidence_span().filter(|_| is_fitted).map_or(checked, |span| span.hull(checked));
    let (rate, bounds) = (edge.rate.unwrap_or(1.0), edge.common.bounds.as_mut()?);
    for step in &missed {
        let width_at = |reading: i64| bounds.at(reading.max(checked.start).min(checked.end)).length();
        // Bounds that were opened for it do not show how small a step the evidence can miss.
        let usual =
            || median(checked.samples(SAMPLED).map(|reading| width_at(reading).0).collect()).map(Ticks);
        let usual = step.readings.overlaps_any(&edge.undone_steps).then(usual).flatten();
        let width = usual.unwrap_or_else(|| width_at(step.readings.middle()));
        match allowance(step, [checked, shaping], width, rate) {
            Some(Allowance::Open(readings)) => opened.push(readings),
            Some(Allowance::Widen(length)) => hidden = hidden + length,
            Some(Allowance::LimitTo(readings)) => bounds.valid = bounds.valid.intersection(readings),
            None => {}
        }
    }
    bounds.open(opened);
    let is_lost = is_fitted && !missed.is_empty() && bounds.valid.intersection(shaping).is_empty();
    edge.remarks.notes.extend(is_lost.then(|| Note::NoStretchFreeOfSteps.into()));
    edge.widen(hidden, Note::HiddenStep);
    Some(())
}

/// Whether a `history` that has the readings `checked` allows for `step`. `back` turns its times into readings.
fn is_in_history(step: &KnownStep, checked: Interval, history: Option<&History>, back: &Curve) -> bool {
    let is_at_an_end = outer_ends(step, checked).contains(&true);
    // Other histories have every step, but a matched log can miss as much as any link.
    let Some(history) = history.filter(|history| history.origin == Origin::MatchedLog) else {
        return step.readings.overlaps(checked) && !(step.is_unlogged && is_at_an_end);
    };
    let is_own = step.shown_by.is_some_and(|pair| pair.inputs() == (history.reader, history.on.input));
    let is_listed =
        history.steps.iter().any(|own| own.within.map_closed(|time| back.at(time)).overlaps(step.readings));
    is_own || (is_listed && !is_at_an_end)
}

/// The steps of either clock at which `edge` has no break, in order, on the readings of its `from`. `None` if no step is known.
fn missed(inputs: &Inputs<'_>, steps: &[Vec<KnownStep>], edge: &Edge) -> Option<Vec<KnownStep>> {
    let (pair, (from, to)) = (edge.pair, edge.pair.inputs());
    // Where the order of an input shows a step back, each side has a link of its own.
    let unseen = |input: InputId| {
        let Epochs { set_backs, has_late_lines, .. } = &inputs[input].read.epochs;
        steps[input.0].iter().filter(move |step| {
            let is_own_set_back =
                set_backs.iter().any(|each| may_be(step, Interval::new(each.first_after, each.last_before)));
            // A journal's reading also tells on which side of the clock log such a step was.
            // Buffered lines from its two sides are mixed.
            let tells_more = step.is_unlogged && (step.shown_by.is_none() || *has_late_lines);
            step.shown_by != Some(pair) && (tells_more || !is_own_set_back)
        })
    };
    unseen(from).chain(unseen(to)).next()?;
    let back = edge.common.estimate.inverse();
    let of_other = unseen(to).map(|step| step.converted(&back, 1.0 / edge.rate.unwrap_or(1.0)));
    let is_missed = |step: &KnownStep| {
        // A file also goes back where a step forward is undone.
        let is_undoing = step.shown_by.is_some_and(|by| by.from == by.to)
            && step.readings.overlaps_any(&edge.undone_steps);
        step.change == Change::Undone
            || !(is_undoing || edge.breaks.iter().any(|each| each.within.overlaps(step.readings)))
    };
    let mut missed: Vec<KnownStep> = unseen(from).copied().chain(of_other).filter(is_missed).collect();
    missed.sort_short_by_key(|step| step.readings);
    Some(missed)
}

/// Whether `step` can be the one at which an input's order goes back over the readings `twice`. A lesser one among those is
/// another, and so is a jump against TCP's timestamps.
fn may_be(step: &KnownStep, twice: Interval) -> bool {
    let is_as_great = match step.change {
        Change::By(_) => step.repeated() + step.repeated() >= twice.length(),
        Change::Unmeasured | Change::Undone => step.shown_by.is_none_or(|by| by.from != by.to),
    };
    is_as_great && twice.overlaps(step.readings)
}

/// The readings around each two opposite steps that have no evidence of `edge` between them.
fn undone_in_one_silence(sorted: &[KnownStep], edge: &Edge) -> Vec<Interval> {
    let index_of = |x: i64| edge.evidence.partition_point(|point| point.x < x);
    let around = |[first, second]: &[KnownStep; 2]| {
        let size = length_of(first).into_iter().chain(length_of(second)).min()?;
        let is_unchecked = index_of(first.readings.end) >= index_of(second.readings.start);
        let are_opposite = (first.repeated() > Ticks(0)) != (second.repeated() > Ticks(0))
            && first.shown_by == second.shown_by;
        (is_unchecked && are_opposite).then(|| first.readings.hull(second.readings).widened(size))
    };
    sorted.array_windows().filter_map(around).collect()
}

/// The link has evidence on both sides for the readings `checked`, and on some side for those `shaping` it. Its bounds are
/// `width` apart near the step.
fn allowance(
    step: &KnownStep,
    [checked, shaping]: [Interval; 2],
    width: Ticks,
    rate: f64,
) -> Option<Allowance> {
    let (readings, twice) = (step.readings, step.repeated());
    let length = length_of(step).map(|length| length.scaled(rate));
    let hidden = length.filter(|&length| readings.overlaps(shaping) && length <= width.scaled(EVIDENT));
    let [is_early, is_late] = outer_ends(step, checked);
    if step.change == Change::Undone {
        Some(Allowance::Open(readings))
    } else if let Some(length) = hidden {
        Some(Allowance::Widen(length))
    } else if is_early || is_late {
        let start = if is_early { readings.end.min(checked.start.saturating_add(twice.0)) } else { i64::MIN };
        let end = if is_late { readings.start.max(checked.end.saturating_sub(twice.0)) } else { i64::MAX };
        Some(Allowance::LimitTo(Interval::new(start, end)))
    } else {
        (twice > Ticks(0) && step.shown_by.is_none()).then(|| Allowance::Open(readings.widened(twice)))
    }
}

/// Whether `step` reaches the start of the readings `checked`, and their end.
fn outer_ends(step: &KnownStep, checked: Interval) -> [bool; 2] {
    [step.readings.start <= checked.start, step.readings.end >= checked.end]
}

fn length_of(step: &KnownStep) -> Option<Ticks> {
    step.size().map(|size| Ticks(size.0.saturating_abs()))
}
