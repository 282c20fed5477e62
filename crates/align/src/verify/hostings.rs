//! A host's thread runs one guest at a time, and a guest runs on one host at a time.

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Interval;
use syncline_event::SortShort;
use syncline_kernel::Topic;

use crate::edge::{Edge, Relation};
use crate::graph::Graph;
use crate::inputs::{Inputs, Trace};
use crate::remark::Note;

/// Takes the bound from each match that another rules out, and that no keys vouch for.
pub(crate) fn hostings(inputs: &Inputs<'_>, graph: &mut Graph) {
    let mut rivals = on_one_thread(inputs, graph);
    rivals.sort_short();
    rivals.into_iter().for_each(|(edge, twin)| graph.edges[edge].disprove(Note::SameThread(twin.into())));
    for (edge, host) in on_two_hosts(inputs, graph) {
        graph.edges[edge].disprove(Note::TwoHosts(host.into()));
    }
}

/// The edges of the guests that also match another host at that time, each with its name. That is right only if one
/// host runs inside the other.
fn on_two_hosts<'a>(inputs: &Inputs<'a>, graph: &Graph) -> Vec<(usize, &'a str)> {
    let shows_nesting = |host: &Trace<'_>| {
        host.recorded(Topic::NestedVmExit) || host.host().is_some_and(|facts| facts.has_nested_guest)
    };
    let rival = |edge: &Edge| {
        let (host, matched) = (&inputs[edge.pair.to.input], edge.evidence_span()?);
        let mut others = graph.edges_from(edge.pair.from).filter(|other| other.is_hosting());
        let other = others.find(|other| {
            let its = &inputs[other.pair.to.input];
            let may_be_one_machine = graph.machines.together(edge.pair.to.input, other.pair.to.input)
                || (edge.relation == other.relation && !host.is_another_boot(its));
            other.evidence_span().is_some_and(|evidence| evidence.overlaps(matched))
                && !(may_be_one_machine || shows_nesting(host) || shows_nesting(its))
        });
        Some(inputs[other?.pair.to.input].name())
    };
    let searched = graph.edges.iter().enumerate().filter(|(_, edge)| edge.is_hosting() && !edge.has_pairs());
    searched.filter_map(|(index, edge)| Some((index, rival(edge)?))).collect()
}

/// The edges of the machines that were matched with one thread at once, each with the name of its twin.
fn on_one_thread<'a>(inputs: &Inputs<'a>, graph: &Graph) -> Vec<(usize, &'a str)> {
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
    rivals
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
