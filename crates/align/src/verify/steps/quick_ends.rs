//! Finds a step or a slew that has only just begun where the messages end.
//!
//! It is too small to contradict any message. But it makes the outermost ones in one direction seem quicker than a message
//! can be, and it can go on beyond them.

use syncline_clock::{Evidence, Interval, Rates, Side, Ticks};

use crate::delays::delay;

/// How many of the outermost messages in one direction may be from after the change.
const AFFECTED: [usize; 4] = [1, 2, 4, 8];
/// So many further in show how quick a message can be, and no fewer do.
const COMPARED: usize = 32;
const FEWEST_COMPARED: usize = 8;

/// The readings that keep a bound. The two clocks have about this `rate`, and rounding can put a limit off by `slack`.
pub(super) fn valid(sorted: &[Evidence], rate: f64, rates: Rates, slack: Ticks) -> Interval {
    let shows_a_change = |inwards: &mut dyn Iterator<Item = &Evidence>| {
        let outer = Vec::from_iter(inwards.take(4 * COMPARED));
        [Side::Lower, Side::Upper].into_iter().any(|side| {
            let own = Vec::from_iter(outer.iter().copied().filter(|limit| limit.side == side));
            AFFECTED.iter().any(|&count| are_too_quick(&own, count, rate, rates, slack) == Some(true))
        })
    };
    Interval::new(
        sorted.first().filter(|_| shows_a_change(&mut sorted.iter())).map_or(i64::MIN, |it| it.x),
        sorted.last().filter(|_| shows_a_change(&mut sorted.iter().rev())).map_or(i64::MAX, |it| it.x),
    )
}

/// Whether one of the first `count` beats the quickest of the rest by more than their spread and the drift explain.
fn are_too_quick(inwards: &[&Evidence], count: usize, rate: f64, rates: Rates, slack: Ticks) -> Option<bool> {
    let (outer, inner) =
        inwards.split_at_checked(count).filter(|(_, inner)| inner.len() >= FEWEST_COMPARED)?;
    let origin = inner[0];
    let delay = |limit: &Evidence| delay(limit, origin.y + Ticks(limit.x - origin.x).scaled(rate).0);
    let mut usual = Vec::from_iter(inner.iter().take(COMPARED).map(|limit| delay(limit)));
    usual.sort_unstable();
    let least = usual[0] - (usual[usual.len() / 2] - usual[0]) - slack.0;
    let drift = |limit: &Evidence| Ticks((limit.x - origin.x).abs()).scaled(rates.most - rates.middle()).0;
    Some(outer.iter().any(|limit| delay(limit) + drift(limit) < least))
}
