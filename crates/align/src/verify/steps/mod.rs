//! Widens a link that rests on messages, for the steps of a wall clock that they cannot show.

mod ends;
mod exchanges;
mod jumps;
mod silences;
mod squeezed;
mod undone;

use std::cell::LazyCell;

pub(super) use ends::{EVIDENT, two_sided};
use syncline_clock::{Evidence, Interval};

use crate::edge::Edge;
use crate::epochs::in_epoch;
use crate::ids::ClockId;
use crate::inputs::Inputs;
use crate::remark::Note;
use crate::testimony::Testimony;

/// A slew against TCP's timestamps counts if no message checks its last part in so many.
const UNCHECKED: i64 = 8;

pub(super) fn allow_for_steps(inputs: &Inputs<'_>, testimony: &Testimony, edge: &mut Edge) {
    if let Some((bounds, rate)) =
        edge.common.bounds.as_ref().zip(edge.rate).filter(|_| testimony.has_delays())
    {
        let stretches = squeezed::squeezed(bounds, messages(edge), rate);
        let shortfall = squeezed::shortfall(bounds, messages(edge), rate);
        let settled = ends::short_of_slews(edge, bounds, &stretches).filter(|_| !edge.is_binding());
        edge.common.limit_to(settled.unwrap_or(Interval::ALL));
        edge.widen(shortfall.unwrap_or_default(), Note::Squeezed);
        edge.remarks.notes.extend((!stretches.is_empty()).then(|| Note::Squeezed.into()));
        edge.small_steps.extend(&stretches);
        open(edge, stretches);
    }
    open(edge, jumps::perhaps_slewing(edge));
    let (from, to) = inputs.both(edge.pair);
    let Some(extent) = edge.extent.filter(|_| from.is_wall_stamped() || to.is_wall_stamped()) else { return };
    widen_in_silences(testimony, edge);
    let suspected = suspected_steps(inputs, edge);
    let valid = ends::valid(inputs, testimony, edge, extent, &suspected);
    open(edge, jumps::shown_twice(inputs, testimony, edge));
    edge.undone_steps = undone::steps(edge, extent, valid, &suspected);
    open(edge, edge.undone_steps.clone());
    if edge.is_binding() {
        return;
    }
    edge.remarks
        .notes
        .extend(valid.intersection(extent).is_empty().then(|| Note::NoStretchFreeOfSteps.into()));
    edge.common.limit_to(valid);
}

fn widen_in_silences(testimony: &Testimony, edge: &mut Edge) -> Option<()> {
    let bounds = edge.common.bounds.as_ref().filter(|_| testimony.has_delays())?;
    let rates = edge.grounds.first()?.rates;
    let mut changes = silences::with_a_change(bounds, messages(edge), rates.most - rates.middle());
    changes.retain(|(silence, _)| edge.breaks.iter().all(|each| !each.within.overlaps(*silence)));
    edge.remarks.notes.extend((!changes.is_empty()).then(|| Note::ChangeInSilence.into()));
    edge.small_steps.extend(changes.iter().map(|&(silence, _)| silence));
    edge.common.bounds.as_mut()?.widen_within(&changes);
    Some(())
}

fn messages(edge: &Edge) -> &[Evidence] {
    edge.grounds.first().map_or(&[], |grounds| &grounds.pairs)
}

fn open(edge: &mut Edge, stretches: Vec<Interval>) {
    if let Some(bounds) = &mut edge.common.bounds {
        bounds.open(stretches);
    }
}

/// Where the stamps of either wall clock go back, though too little or too briefly to start an epoch, and where they
/// jump against TCP's. Also where they part from TCP's with no message to check them. They are given as readings of `from`.
fn suspected_steps(inputs: &Inputs<'_>, edge: &Edge) -> Vec<Interval> {
    let of = |clock: ClockId, stamp_of: fn(&Evidence) -> i64| {
        let trace = &inputs[clock.input];
        let in_file = trace.about().declared.reversals.iter().copied().filter(|_| trace.about().has_spans);
        let unchecked_end = move |slew: Interval| {
            let earlier = &messages(edge)[..messages(edge).partition_point(|it| stamp_of(it) <= slew.end)];
            let start = earlier.last().map_or(slew.start, |it| slew.start.max(stamp_of(it) + 1));
            Some(Interval { start, ..slew }).filter(|part| part.length().0 >= slew.length().0 / UNCHECKED)
        };
        in_epoch(&trace.read.epochs.reversals, clock.epoch)
            .chain(in_file)
            .chain(trace.tcp_jumps(clock.epoch))
            .chain(trace.tcp_slews(clock.epoch).filter_map(unchecked_end))
            .filter(|_| trace.is_wall_stamped())
    };
    let back = LazyCell::new(|| edge.common.estimate.inverse());
    let of_other = of(edge.pair.to, |it| it.y).map(|stamps| stamps.map(|stamp| back.at(stamp)));
    of(edge.pair.from, |it| it.x).chain(of_other).collect()
}
