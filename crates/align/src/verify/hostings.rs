//! A host's thread runs one guest at a time.

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Interval;
use syncline_event::SortShort;
use syncline_kernel::Topic;

use crate::edge::{Edge, Relation};
use crate::graph::Graph;
use crate::inputs::{Inputs, Trace};
use crate::remark::Note;

/// Where two machines were matched with one thread at once, one is only a twin of the other. Takes the bound from
/// each that no keys vouch for.
pub(crate) fn hostings(inputs: &Inputs<'_>, graph: &mut Graph) {
    let mut on_thread: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, edge) in graph.edges.iter().enumerate() {
        let Relation::Guest(threads) = &edge.relation else { continue };
        threads.values().for_each(|&thread| on_thread.entry((edge.pair.to, thread)).or_default().push(index));
    }
    let times = |edge: &Edge| -> Option<Interval> { Some(edge.extent?.map(|x| edge.common.estimate.at(x))) };
    let mut rivals = Vec::new();
    for (&own, &other) in on_thread
        .values()
        .flat_map(|all| all.iter().flat_map(move |own| all.iter().map(move |other| (own, other))))
    {
        let [edge, rival] = [own, other].map(|index| &graph.edges[index]);
        let [guest, twin] = [edge, rival].map(|edge| &inputs[edge.pair.from.input]);
        let are_at_once = times(edge).zip(times(rival)).is_some_and(|(own, other)| own.overlaps(other));
        let are_strangers = !graph.machines.together(edge.pair.from.input, rival.pair.from.input)
            && would_have_been_joined([guest, twin], [edge, rival]);
        if (guest.is_another_boot(twin) || are_strangers) && are_at_once && !edge.has_pairs() {
            rivals.push((own, twin.name()));
        }
    }
    rivals.sort_short();
    rivals.into_iter().for_each(|(edge, twin)| graph.edges[edge].disprove(Note::SameThread(twin.into())));
}

/// Two tracers of one guest share their context switches. Two files that record any other event alike are taken for two
/// guests, unless they have one name or one clock.
fn would_have_been_joined(traces: [&Trace<'_>; 2], edges: [&Edge; 2]) -> bool {
    let [own, other] = traces.map(|trace| {
        let kinds = trace.about().kinds.iter().zip(&trace.read.survey.events_by_kind);
        FxHashSet::from_iter(kinds.filter(|&(_, &count)| count > 0).map(|(kind, _)| &kind.name))
    });
    let stamp = edges[0].extent.unwrap_or_default().middle();
    let [time, other_time] = edges.map(|edge| edge.common.bounds.as_ref().map(|bounds| bounds.at(stamp)));
    let may_be_one_clock = time.zip(other_time).is_none_or(|(own, other)| own.overlaps(other));
    traces.iter().all(|trace| trace.recorded(Topic::Switch))
        || !(own.is_disjoint(&other) || may_be_one_clock || traces[0].same_hostname(traces[1]) == Some(true))
}
