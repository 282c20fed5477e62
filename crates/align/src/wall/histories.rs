//! Reads each history of a wall clock off the graph.

use std::collections::BTreeMap;

use syncline_clock::{Curve, Interval, Link};
use syncline_event::{ClockKind, SortShort};

use super::history::{History, Origin, WallEpoch};
use crate::edge::{Edge, Relation};
use crate::graph::Graph;
use crate::ids::InputId;
use crate::inputs::{Inputs, Trace};

/// The times at which an input says that its wall clock was set, on its own stamps.
pub(crate) fn settings(trace: &Trace<'_>) -> Vec<Interval> {
    let logged = trace.about().declared.steps.iter().filter(|step| step.clock == ClockKind::Realtime);
    let called = trace.clock_settings().iter().copied().filter(|_| trace.pace.kind != ClockKind::Realtime);
    let mut all: Vec<_> =
        logged.map(|step| Interval::new(step.after.get(), step.before.get())).chain(called).collect();
    all.sort_short();
    all
}

/// Those that inputs declare, in the order of the inputs.
pub(super) fn declared(inputs: &Inputs<'_>, graph: &Graph) -> Vec<History> {
    let mut groups: BTreeMap<(InputId, InputId), Vec<&Edge>> = BTreeMap::new();
    for edge in &graph.edges {
        let key = edge.pair.from.wall_read_by.map(|reader| (edge.pair.to.input, reader));
        key.into_iter().for_each(|key| groups.entry(key).or_default().push(edge));
    }
    let history = |(&(on, reader), edges): (&(InputId, InputId), &Vec<&Edge>)| {
        let (trace, origin) = (&inputs[on], Origin::of(&inputs[reader], &inputs[on]));
        let epochs: Vec<WallEpoch> = edges.iter().flat_map(|edge| WallEpoch::all_of(edge)).collect();
        let seen = epochs.iter().map(|epoch| epoch.sure).reduce(Interval::hull)?;
        let watched = if origin == Origin::Journal { trace.span()?.hull(seen) } else { trace.span()? };
        let rate = 1.0 / trace.pace.rate?.to_f64();
        let mut history = History {
            on: on.clock(),
            rate,
            reader,
            origin,
            is_utc: true,
            watched,
            checked: watched,
            epochs,
            steps: Vec::new(),
        };
        history.delimit(&if origin == Origin::Journal { Vec::new() } else { settings(trace) });
        Some(history)
    };
    let of = |&on: &InputId| groups.range((on, InputId(0))..=(on, InputId(usize::MAX)));
    inputs.order.iter().flat_map(of).filter_map(history).collect()
}

/// The edges by which a log's own lines tie its wall clock to a kernel's trace, in the order of its epochs.
pub(super) fn matches<'a>(inputs: &Inputs<'_>, graph: &'a Graph, log: InputId) -> Vec<&'a Edge> {
    let is_match = |edge: &&Edge| {
        // Stamps that only looked like Unix times have another rate.
        let nominal = inputs.drift(edge.pair).nominal.zip(edge.rate);
        edge.relation == Relation::SameMachine
            && !edge.grounds.is_empty()
            && edge.disproof.is_none()
            && nominal.is_none_or(|(nominal, rate)| (0.5..2.0).contains(&(rate / nominal)))
    };
    let mut edges: Vec<&Edge> =
        inputs.clocks(log).flat_map(|clock| graph.edges_from(clock)).filter(is_match).collect();
    let kernel = edges.first().map(|edge| edge.pair.to);
    edges.retain(|edge| Some(edge.pair.to) == kernel);
    edges
}

/// What the [`matches`] of a log show, in its raw stamps and not yet delimited. Each epoch comes with the log's
/// own that it is part of. Also the times at which the clock was set, or at which the lines stop fitting.
pub(super) fn matched(inputs: &Inputs<'_>, edges: &[&Edge]) -> Option<(History, Vec<u32>, Vec<Interval>)> {
    let (first, last) = (edges.first()?, edges.last()?);
    let (log, kernel) = inputs.both(first.pair);
    let watched = kernel.span()?;
    let each =
        edges.iter().flat_map(|edge| WallEpoch::all_of(edge).map(|epoch| (epoch, edge.pair.from.epoch)));
    let clipped =
        each.map(|(epoch, own)| (WallEpoch::seen(epoch.link, epoch.sure.intersection(watched)), own));
    let mut all: Vec<(WallEpoch, u32)> = clipped.filter(|(epoch, _)| !epoch.sure.is_empty()).collect();
    all.sort_short_by_key(|(epoch, _)| epoch.sure);
    let checked = all.iter().map(|(epoch, _)| epoch.sure).reduce(Interval::hull)?;
    let (epochs, own) = all.into_iter().unzip();

    let mut set = settings(kernel);
    for edge in edges {
        let (before, after) = (|x: i64| edge.common.estimate.at(x) - 1, |x: i64| edge.common.estimate.at(x));
        let lost = edge.breaks.iter().filter(|each| !each.is_recorded).map(|each| each.within);
        let (starts, ends) =
            (lost.clone().filter(|each| each.start == i64::MIN), lost.filter(|each| each.end == i64::MAX));
        let (epoch, span) = (edge.pair.from.epoch, log.read.epochs.spans[edge.pair.from.epoch as usize]);
        let follows_unmatched = (epoch == first.pair.from.epoch && epoch > 0).then_some(span.start);
        let precedes_unmatched =
            (epoch == last.pair.from.epoch && epoch + 1 < log.read.epochs.count()).then_some(span.end);
        let times = starts.map(|each| each.end).chain(follows_unmatched).map(before);
        let times = times.chain(ends.map(|each| each.start).chain(precedes_unmatched).map(after));
        set.extend(times.map(|time| Interval::new(time, time + 1)));
    }
    let history = History {
        on: first.pair.to,
        rate: first.rate?,
        reader: first.pair.from.input,
        origin: Origin::MatchedLog,
        is_utc: false,
        watched,
        checked,
        epochs,
        steps: Vec::new(),
    };
    Some((history, own, Interval::merged(set)))
}

/// A log's wall clock as the timeline itself, when there is no steadier one.
pub(super) fn of_timeline(log: InputId, is_utc: bool, watched: Interval) -> History {
    let epochs = vec![WallEpoch::seen(Link::assumed(Curve::offset(0)), Interval::ALL)];
    History {
        on: log.wall_clock(log),
        rate: 1.0,
        reader: log,
        origin: Origin::OwnStamps,
        is_utc,
        watched,
        checked: watched,
        epochs,
        steps: Vec::new(),
    }
}
