//! Chooses the input whose clock is the timeline.

use std::cmp::Reverse;

use crate::graph::Graph;
use crate::ids::InputId;
use crate::inputs::Inputs;
use crate::wall::Gaps;

#[derive(Clone, Copy)]
pub(crate) struct Reference {
    pub input: InputId,
    /// The input that logs are placed against. A wall clock can be set, so it serves only if there is no other.
    pub anchor: InputId,
}

impl Reference {
    /// Unless the user says otherwise: the outermost host's kernel trace, and among equals the one with the
    /// most events.
    pub fn choose(inputs: &Inputs<'_>, graph: &Graph) -> Self {
        let kernels = &inputs.kernels;
        let preference = |&input: &InputId| {
            let trace = &inputs[input];
            let guests =
                kernels.iter().filter(|&&other| trace.is_kernel() && graph.runs_inside(other, input)).count();
            let is_undated = trace.is_wall_stamped() && !Gaps::of(trace).is_complete();
            let is_guest = graph.hostings(input).next().is_some();
            (
                trace.span().is_none(),
                is_guest,
                !trace.is_kernel(),
                Reverse(guests),
                trace.host().is_none(),
                trace.is_wall_stamped(),
                // Other inputs on its clock would seem exact. Wall clocks are ranked by their steps and dates.
                trace.doubt.is_some() && !trace.is_wall_stamped(),
                trace.is_wall_stamped() && trace.read.epochs.was_set_back(),
                is_undated,
                trace.doubt.is_some(),
            )
        };
        let likeliest = inputs.order.iter().copied().min_by_key(preference).unwrap_or_default();
        let input = inputs.options.reference.map(InputId).or(inputs.offset_anchor()).unwrap_or(likeliest);
        let is_placed_first = inputs[input].is_wall_stamped()
            && !inputs[likeliest].is_wall_stamped()
            && inputs[likeliest].span().is_some();
        Self { input, anchor: if is_placed_first { likeliest } else { input } }
    }
}
