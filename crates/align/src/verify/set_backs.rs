//! Holds the two sides of a step back against their order in the input.
//!
//! Each side has a link of its own. If these put the last event before the step later than the first one after it, the
//! clock was also set forward, somewhere between the evidence of one side and that of the other.

use rustc_hash::FxHashMap;
use syncline_clock::Interval;

use crate::edge::Edge;
use crate::ids::Pair;
use crate::inputs::Inputs;

/// Ends the bounds of both sides with their evidence, wherever they are out of order.
pub(crate) fn set_backs(inputs: &Inputs<'_>, edges: &mut [Edge]) {
    let fitted = edges.iter().enumerate().filter(|(_, edge)| !edge.grounds.is_empty() && !edge.is_binding());
    let indices: FxHashMap<Pair, usize> = fitted.map(|(index, edge)| (edge.pair, index)).collect();
    let out_of_order = indices.iter().filter_map(|(&pair, &early)| {
        let from = &inputs[pair.from.input];
        let step =
            from.read.epochs.set_backs.get(pair.from.epoch as usize).filter(|_| from.is_wall_stamped())?;
        let late = *indices.get(&Pair { from: pair.from.in_epoch(pair.from.epoch + 1), ..pair })?;
        let [before, after] = [early, late].map(|index| edges[index].common.bounds.as_ref());
        let last = before?.lower.at(step.last_before);
        (last > after?.upper.at(step.first_after.saturating_add(from.reader.slack().0))).then_some([
            (early, Interval::new(i64::MIN, edges[early].extent?.end)),
            (late, Interval::new(edges[late].extent?.start, i64::MAX)),
        ])
    });
    for (index, valid) in out_of_order.flatten().collect::<Vec<_>>() {
        edges[index].links_mut().for_each(|link| link.limit_to(valid));
    }
}
