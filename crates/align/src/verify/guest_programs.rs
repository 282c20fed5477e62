//! A guest's programs, too, can only record an event while a vCPU runs. That checks the guest's link where its kernel's trace
//! has ended and its host's goes on.

use syncline_clock::{Bounds, Interval};

use crate::edge::{Edge, short_of_contradictions};

/// About so many of a program's events are checked on each side of the evidence.
const SAMPLED: usize = 1024;
/// A single one can be a late stamp.
const FEWEST_MISSES: usize = 2;

/// Ends each guest's bound with its evidence, on the side where a program's events contradict it.
pub(crate) fn guest_programs(edges: &mut [Edge]) {
    let valid = |hosting: &Edge| {
        let programs = edges.iter().filter(|edge| edge.pair.to == hosting.pair.from && !edge.is_hosting());
        programs.filter_map(|program| uncontradicted(hosting, program)).reduce(Interval::intersection)
    };
    let hostings = edges.iter().enumerate().filter(|(_, edge)| edge.is_hosting() && !edge.is_binding());
    for (index, valid) in Vec::from_iter(hostings.filter_map(|(index, edge)| Some((index, valid(edge)?)))) {
        edges[index].limit_to(valid);
    }
}

fn uncontradicted(hosting: &Edge, program: &Edge) -> Option<Interval> {
    let (evidence, stamps) = (hosting.evidence_span()?, &program.grounds.first()?.events.as_ref()?.stamps);
    let (own, onward) = program.common.bounds.as_ref().zip(hosting.common.bounds.as_ref())?;
    let vcpus = hosting.grounds.iter().map(|grounds| Some(&grounds.events.as_ref()?.windows.sets[0]));
    let vcpus = vcpus.collect::<Option<Vec<_>>>()?;
    let is_impossible = |event: &usize| {
        let times = through(own, Interval::at(stamps.at(*event))).and_then(|stamps| through(onward, stamps));
        times.is_some_and(|times| vcpus.iter().all(|windows| windows.trim(times, &mut 0).is_none()))
    };
    let inside = evidence.map(|end| stamps.partition_point(|stamp| program.common.estimate.at(stamp) < end));
    let contradicted = [0..inside.start, inside.end..stamps.len()].map(|events| {
        let sampled = events.clone().step_by(events.len() / SAMPLED + 1);
        sampled.filter(is_impossible).nth(FEWEST_MISSES - 1).is_some()
    });
    Some(short_of_contradictions(evidence, contradicted))
}

fn through(bounds: &Bounds, readings: Interval) -> Option<Interval> {
    let times = Interval::new(bounds.lower.at(readings.start), bounds.upper.at(readings.end));
    bounds.valid.covers(readings).then_some(times)
}
