//! A host's thread runs one guest at a time.

use rustc_hash::FxHashMap;
use syncline_clock::Interval;
use syncline_event::SortShort;
use syncline_kernel::Topic;

use crate::edge::{Edge, Relation};
use crate::graph::Graph;
use crate::inputs::Inputs;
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
        // Two tracers of one guest would have been joined by the context switches that both recorded.
        let share_no_switches = [guest, twin].iter().all(|trace| trace.recorded(Topic::Switch))
            && !graph.machines.together(edge.pair.from.input, rival.pair.from.input);
        if (guest.is_another_boot(twin) || share_no_switches) && are_at_once && !edge.has_pairs() {
            rivals.push((own, twin.name()));
        }
    }
    rivals.sort_short();
    rivals.into_iter().for_each(|(edge, twin)| graph.edges[edge].disprove(Note::SameThread(twin.into())));
}
