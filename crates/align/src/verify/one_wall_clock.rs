//! A machine has one wall clock. Of two logs that fit its threads at different offsets, one may be a replica's.

use rustc_hash::FxHashMap;
use syncline_clock::Interval;
use syncline_event::QUARTER_HOUR;

use crate::edge::{Edge, Relation};
use crate::ids::ClockId;
use crate::inputs::Inputs;
use crate::remark::Note;

/// Two links are compared at so many readings.
const COMPARED: usize = 9;

/// Holds each kernel's logs against the one with the most evidence, and takes the bound from both where they disagree.
pub(crate) fn one_wall_clock(inputs: &Inputs<'_>, edges: &mut [Edge]) {
    let mut by_kernel: FxHashMap<ClockId, Vec<usize>> = FxHashMap::default();
    for (index, edge) in edges.iter().enumerate() {
        let from = &inputs[edge.pair.from.input];
        let is_fresh = from.is_wall_stamped() && from.about().declared.computed.is_none();
        let is_matched =
            edge.relation == Relation::SameMachine && edge.grounds.iter().any(|it| it.events.is_some());
        if is_fresh && is_matched && !edge.is_binding() && edge.common.bounds.is_some() {
            by_kernel.entry(edge.pair.to).or_default().push(index);
        }
    }
    for logs in by_kernel.into_values() {
        let Some(&best) = logs.iter().max_by_key(|&&log| edges[log].evidence.len()) else { continue };
        let differs = |&log: &usize| disagree(inputs, &edges[log], &edges[best]) == Some(true);
        for log in Vec::from_iter(logs.into_iter().filter(differs)) {
            for [own, other] in [[log, best], [best, log]] {
                let name = inputs[edges[other].pair.from.input].name();
                edges[own].disprove(Note::OtherWallClock(name.into()));
            }
        }
    }
}

/// Whether the two give most of their common times different readings, in whichever zones come nearest.
fn disagree(inputs: &Inputs<'_>, own: &Edge, other: &Edge) -> Option<bool> {
    let times = |edge: &Edge| Some(edge.evidence_span()?.map(|stamp| edge.common.estimate.at(stamp)));
    let common = Some(times(own)?.intersection(times(other)?)).filter(|it| !it.is_empty())?;
    let [own_back, other_back] = [own, other].map(|edge| edge.common.inverse().bounds);
    let [own_back, other_back] = [own_back?, other_back?];
    let slack = inputs[own.pair.from.input].reader.slack() + inputs[other.pair.from.input].reader.slack();
    let is_off = |&time: &i64| {
        let (own, other) = (own_back.at(time), other_back.at(time));
        let apart = Interval::new(own.start.saturating_sub(other.end), own.end.saturating_sub(other.start))
            .widened(slack);
        apart.start.saturating_sub(1).div_euclid(QUARTER_HOUR) == apart.end.div_euclid(QUARTER_HOUR)
    };
    Some(2 * common.samples(COMPARED).filter(is_off).count() > COMPARED)
}
