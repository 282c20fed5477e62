//! Holds the two links of a nested guest against each other, beyond the evidence of either.

use syncline_clock::Interval;

use super::outer_changes::clear_of;
use crate::edge::Edge;
use crate::finding::Basis;
use crate::graph::Graph;
use crate::inputs::Inputs;

/// `graph` still has the edges from nested guests to outer hosts.
pub(crate) fn nesting(inputs: &Inputs<'_>, graph: &mut Graph) {
    let hostings =
        || graph.edges.iter().enumerate().filter(|(_, edge)| edge.is_hosting() && !edge.is_binding());
    let mut limits = Vec::new();
    for (inner_index, inner) in hostings() {
        // Two hosts with no link of their own are joined only through their guest. Beyond its trace, the inner one
        // can pause. And what befalls the guest's clock in one link befalls it in the other.
        let has_link = |a, b| graph.edges_from(a).any(|edge| edge.pair.to == b);
        let is_unlinked_host = |other: &Edge| {
            let (a, b) = (inner.pair.to, other.pair.to);
            other.is_hosting() && a != b && !has_link(a, b) && !has_link(b, a)
        };
        for other in graph.edges_from(inner.pair.from).filter(|other| is_unlinked_host(other)) {
            let steady = inner.evidence_span().map(|evidence| clear_of(changes(inputs, other), evidence));
            limits.extend(inner.extent.into_iter().chain(steady).map(|valid| (inner_index, valid)));
        }
        for (outer_index, outer) in hostings().filter(|(_, outer)| outer.pair.from == inner.pair.to) {
            let direct = graph.edges_from(inner.pair.from).find(|edge| edge.pair.to == outer.pair.to);
            // A tracer's agent would have recorded the new offset after a pause.
            if inner.basis != Basis::Confirmed && !direct.is_some_and(|edge| is_steady(inputs, edge)) {
                limits.extend(
                    while_the_middle_is_traced(inputs, inner, outer).map(|valid| (inner_index, valid)),
                );
            }
            limits.extend(clear_of_inner_changes(inputs, inner, outer).map(|valid| (outer_index, valid)));
        }
    }
    for (index, valid) in limits {
        graph.edges[index].limit_to(valid);
    }
}

fn is_steady(inputs: &Inputs<'_>, edge: &Edge) -> bool {
    let is_whole = edge.common.bounds.as_ref().is_some_and(|bounds| bounds.valid == Interval::ALL);
    is_whole && edge.breaks.is_empty() && !edge.was_slewed(inputs.drift(edge.pair))
}

/// Where only the outer host's trace goes on, its windows could show that the nested guest was paused. Unless they were
/// matched and show no such thing, the guest's bound ends with the middle level's trace there.
fn while_the_middle_is_traced(inputs: &Inputs<'_>, inner: &Edge, outer: &Edge) -> Option<Interval> {
    let (middle, host) = inputs.both(outer.pair);
    let [to_guest, to_middle] = [inner, outer].map(|edge| edge.common.estimate.inverse());
    let (traced, hosted) = (middle.span()?, host.span()?.map(|time| to_middle.at(time)));
    Some(Interval::new(
        if hosted.start < traced.start { to_guest.at(traced.start) } else { i64::MIN },
        if hosted.end > traced.end { to_guest.at(traced.end) } else { i64::MAX },
    ))
}

/// A jump or a slew between a nested guest and the middle level can be of either's clock. If the outer host's trace does
/// not cover it, the middle level's bound ends there.
fn clear_of_inner_changes(inputs: &Inputs<'_>, inner: &Edge, outer: &Edge) -> Option<Interval> {
    let changes = changes(inputs, inner).map(|stamps| stamps.map(|it| inner.common.estimate.at(it)));
    Some(clear_of(changes, outer.evidence_span()?))
}

/// The guest's stamps within which `edge` shows a jump or a slew.
fn changes(inputs: &Inputs<'_>, edge: &Edge) -> impl Iterator<Item = Interval> {
    let slewed = edge.was_slewed(inputs.drift(edge.pair)).then_some(Interval::ALL);
    let all = edge.breaks.iter().map(|each| each.within).chain(slewed);
    all.filter_map(|stamps| Some(stamps.intersection(edge.extent?))).filter(|stamps| !stamps.is_empty())
}
