//! Lengths and intervals do not tell a packet from its copy for another replica. Other inputs can.

use rustc_hash::FxHashMap;

use super::frames::{Devices, Lengths};
use super::matching::{self, Match};
use super::twins::Twin;
use crate::ids::{InputId, Pair};
use crate::witness::Context;

/// Whether the `remote` match of a capture with another machine's kernel should be left out.
pub(super) fn is_doubtful(Context { inputs, graph, .. }: Context<'_>, pair: Pair, remote: &Match) -> bool {
    let (capture, kernel) = pair.inputs();
    let local = |capture, kernel| matching::of(inputs, Pair::of(capture, kernel)).filter(|it| it.is_local);
    // The kernel's own capture has the headers, which show whether the packets are the same.
    let has_the_headers = |&other: &InputId| {
        local(other, kernel).is_some_and(|own| mostly_agree(remote, &own, |twin| twin.traced.stamp))
    };
    // Two machines both receive a packet only if one passes it on, as a host does.
    let goes_the_same_way = |&other: &InputId| {
        !graph.runs_inside(kernel, other)
            && local(capture, other).is_some_and(|own| mostly_agree(remote, &own, |twin| twin.captured.stamp))
    };
    inputs.such(|trace| trace.facts::<Lengths>().is_some()).iter().any(has_the_headers)
        || inputs.such(|trace| trace.facts::<Devices>().is_some()).iter().any(goes_the_same_way)
}

/// Whether most packets of one match are in the `other` too, by their `stamp`, and have the same direction.
fn mostly_agree(one: &Match, other: &Match, stamp: fn(&Twin) -> i64) -> bool {
    let directions =
        FxHashMap::from_iter(other.found.twins.iter().map(|twin| (stamp(twin), twin.traced.is_sent)));
    let agree =
        one.found.twins.iter().filter(|twin| directions.get(&stamp(twin)) == Some(&twin.traced.is_sent));
    2 * agree.count() > one.found.twins.len()
}
