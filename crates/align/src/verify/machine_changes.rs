//! What a link of a wall clock takes for a step can also be a fast slew, which moves the machine's monotonic clock too, or a
//! pause of a guest, which moves all of its clocks. Likewise, a slew between a guest and its host can be the host's.

use crate::edge::{Edge, Grounds};
use crate::graph::Graph;
use crate::ids::InputId;
use crate::inputs::Inputs;
use crate::wall::shows_a_slew;

/// The links that such a change would affect keep a bound only among their own evidence.
pub(crate) fn machine_changes(inputs: &Inputs<'_>, graph: &mut Graph) {
    let ends = |edge: &Edge| <[InputId; 2]>::from(edge.pair.inputs());
    let is_of_wall_clock = |edge: &Edge| ends(edge).iter().any(|&input| inputs[input].is_wall_stamped());
    let can_drift = |edge: &Edge| edge.grounds.iter().any(Grounds::is_steered);
    let shows_one = |edge: &&Edge| {
        is_of_wall_clock(edge)
            && can_drift(edge)
            && (edge.suspected_breaks() > 0 || shows_a_slew(inputs, edge))
    };
    let changed = Vec::from_iter(graph.edges.iter().filter(shows_one).map(ends));
    let together = |a, b| graph.machines.together(a, b);
    let may_be_slewed = |input: InputId| {
        let is_its_wall_clock = |&other: &InputId| inputs[other].is_wall_stamped() && together(input, other);
        inputs[input].pace.may_be_slewed() && changed.iter().flatten().any(is_its_wall_clock)
    };
    let may_be_paused = |guest| changed.iter().any(|&[a, b]| together(guest, a) != together(guest, b));
    let slewed =
        graph.edges.iter().filter(|edge| edge.is_hosting() && edge.was_slewed(inputs.drift(edge.pair)));
    let slewed = Vec::from_iter(slewed.map(|edge| edge.pair));
    let has_slewed_sibling = |edge: &Edge| {
        inputs[edge.pair.to.input].pace.may_be_slewed()
            && !slewed.contains(&edge.pair)
            && slewed.iter().any(|other| other.to == edge.pair.to)
    };
    // A link of a wall clock knows where the change was.
    for edge in graph.edges.iter_mut().filter(|edge| !is_of_wall_clock(edge) && !edge.is_binding()) {
        let is_affected = (can_drift(edge) && ends(edge).into_iter().any(may_be_slewed))
            || (edge.is_hosting() && (may_be_paused(edge.pair.from.input) || has_slewed_sibling(edge)));
        edge.evidence_span().filter(|_| is_affected).into_iter().for_each(|evidence| edge.limit_to(evidence));
    }
}
