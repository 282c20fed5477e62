//! Holds the routes to the reference against all the evidence that they do not use.

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Interval;
use syncline_clock::windows::Spot;

use crate::edge::Edge;
use crate::events::Events;
use crate::graph::Graph;
use crate::ids::{ClockId, Pair};
use crate::inputs::Inputs;
use crate::remark::{Note, Remark};
use crate::routes::{Route, Routes};

/// An unused edge is compared with the routes at about so many points.
const COMPARISONS: usize = 512;
/// By chance, a quarter of the events in gaps are within one part in so many of the gap's length from a window.
const NEAR_MISS: i64 = 8;
/// Fewer near misses than this can be chance.
const FEWEST_MISSES: usize = 16;

/// Takes the bounds from each clock that the evidence speaks against, and from those whose routes lead through
/// it. Returns the reason for each.
pub(crate) fn routes(inputs: &Inputs<'_>, graph: &Graph, routes: &mut Routes) -> FxHashMap<ClockId, Remark> {
    let used: FxHashSet<usize> = routes.all().filter_map(|(_, route)| route.edge).collect();
    let ends = |pair: Pair| routes.get(pair.from).zip(routes.get(pair.to));
    let mut faults: FxHashMap<ClockId, Remark> = FxHashMap::default();
    let mut dispute = |pair: Pair, note: Remark| {
        // An assumption has failed somewhere on the loop, and nothing tells where.
        let [own, other] = [pair.from, pair.to].map(|end| routes.way(graph, end).collect::<FxHashSet<_>>());
        faults.extend(own.symmetric_difference(&other).map(|&clock| (clock, note.clone())));
    };
    for (_, edge) in graph.edges.iter().enumerate().filter(|(index, _)| !used.contains(index)) {
        if ends(edge.pair)
            .is_some_and(|(from, to)| edge.disproof.is_some() || !agrees(inputs, edge, from, to))
        {
            let (from, to) = inputs.both(edge.pair);
            dispute(edge.pair, Note::LoopDisagrees(from.name().into(), to.name().into()).into());
        }
    }
    for attempt in graph.attempts.iter().filter(|attempt| graph.are_one_machine(attempt.pair)) {
        let both = attempt.events.as_ref().zip(ends(attempt.pair));
        if both.is_some_and(|(events, (from, to))| keeps_missing(events, from, to)) {
            let (from, to) = inputs.both(attempt.pair);
            dispute(attempt.pair, Note::MissesRuns(from.name().into(), to.name().into()).into());
        }
    }

    let fault_of =
        |clock| routes.way(graph, clock).find_map(|step| faults.get(&step).filter(|_| routes.has_edge(step)));
    let affected: FxHashMap<ClockId, Remark> =
        routes.all().filter_map(|(clock, _)| Some((clock, fault_of(clock)?.clone()))).collect();
    affected.keys().for_each(|&clock| routes.withdraw(clock));
    affected
}

/// Whether the routes of an edge's two ends allow what it says.
fn agrees(inputs: &Inputs<'_>, edge: &Edge, from: &Route, to: &Route) -> bool {
    let span = inputs[edge.pair.from.input].read.epochs.spans.get(edge.pair.from.epoch as usize);
    let bounds =
        edge.common.bounds.as_ref().zip(span).map(|(bounds, span)| (bounds, span.intersection(bounds.valid)));
    let sampled = bounds.into_iter().filter(|(_, valid)| !valid.is_empty());
    let sampled = sampled.flat_map(|(bounds, valid)| valid.samples(COMPARISONS).map(|x| (x, bounds.at(x))));
    let points = edge.evidence.iter().step_by(edge.evidence.len() / COMPARISONS + 1);
    sampled.chain(points.map(|point| (point.x, point.allowed()))).all(|(x, allowed)| {
        let on_timeline = |y: i64| to.common.map(y).bounds;
        let start = Some(allowed.start)
            .filter(|&y| y > i64::MIN)
            .and_then(on_timeline)
            .map_or(i64::MIN, |each| each.start);
        let end = Some(allowed.end)
            .filter(|&y| y < i64::MAX)
            .and_then(on_timeline)
            .map_or(i64::MAX, |each| each.end);
        from.common.map(x).bounds.is_none_or(|own| own.overlaps(Interval::new(start, end)))
    })
}

/// Whether the routes put many `events` just outside their windows. Events that are nowhere near them are no
/// evidence, since their thread ids may be a container's.
fn keeps_missing(events: &Events, from: &Route, to: &Route) -> bool {
    let (chain, allowed) = (from.common.then(&to.common.inverse()), events.windows.allowed());
    let (mut near, mut far, mut hints) = (0, 0, vec![0; allowed.sets().len()]);
    let mut chain = chain.cursor();
    for (event, stamp) in events.stamps.iter().enumerate() {
        let (Some(times), (set, windows)) = (chain.map(stamp).bounds, allowed.of(event)) else { continue };
        if let Spot::Gap(gap) = windows.spot(times.start, &mut hints[set])
            && times.end < gap.end
        {
            let miss = (times.start - gap.start).min(gap.end - times.end);
            *if miss < gap.length().0 / NEAR_MISS { &mut near } else { &mut far } += 1;
        }
    }
    near >= FEWEST_MISSES && near > far
}
