//! Finds a service whose few calls contradict those of its host's other services. It may run on a clone of that host, and
//! then none of its spans has the host's offset.

use rustc_hash::FxHashMap;
use syncline_event::SortShort;

use super::messages::ids::{self, End};
use super::messages::{Message, Neighbours};
use crate::ids::Pair;
use crate::inputs::Inputs;

/// So few messages of one service can all be left out as outliers.
const FEW_MESSAGES: usize = 16;

/// Whether one `side` of the `messages` has such a service.
pub(super) fn has_stray_service(
    inputs: &Inputs<'_>,
    pair: Pair,
    messages: &[[&End; 2]],
    side: usize,
) -> bool {
    let mut by_service: FxHashMap<u32, Vec<Message>> = FxHashMap::default();
    for &ends in messages {
        by_service.entry(ends[side].resource).or_default().push(ids::message(ends));
    }
    let (mut quiet, busy): (Vec<_>, Vec<_>) =
        by_service.into_values().partition(|own| own.len() <= FEW_MESSAGES);
    let Some(others) = (!quiet.is_empty()).then(|| Neighbours::new(inputs, pair, busy.concat())).flatten()
    else {
        return false;
    };
    // A single neighbour that disagrees can itself be the outlier, or be beyond a step.
    let is_ruled_out = |&message: &Message| others.verdicts(message).min() == Some(true);
    quiet.iter_mut().any(|own| {
        own.sort_short_by_key(|message| message.exchange);
        own.chunk_by(|a, b| a.exchange == b.exchange).all(|call| call.iter().any(is_ruled_out))
    })
}
