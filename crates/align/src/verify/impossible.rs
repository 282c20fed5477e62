//! Counts the events that the estimate leaves impossible.
//!
//! Where the bounds or the limit on drift are very wide, some clock within them fits any events, so nothing there is
//! ever a contradiction. A match that fits a few events by chance and leaves the rest wide open would pass.

use crate::edge::Edge;
use crate::finding::Impossible;

/// Under a limit on drift this wide, some clock within the bounds fits almost any events.
const VACUOUS_DRIFT: f64 = 0.1;
/// So then the estimate itself may leave only one event in so many impossible.
const RARE: u64 = 200;

/// A match that rests on windows alone must explain more events than it contradicts.
pub(super) fn are_too_many(edge: &Edge) -> bool {
    let Impossible { aligned: impossible, checked, .. } = edge.impossible;
    let is_vacuous = edge.grounds.iter().any(|each| each.rates.spread() > VACUOUS_DRIFT);
    // The user's offset may well leave most events impossible. The bounds then show how far off it is.
    let is_outvoted = 2 * impossible > checked && !edge.is_binding();
    !edge.has_pairs() && (is_outvoted || (is_vacuous && impossible * RARE > checked))
}
