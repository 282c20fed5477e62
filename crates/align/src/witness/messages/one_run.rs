//! Tells two sides of one run from sides of two runs that have the same ids.
//!
//! A request and its answer put a lower and an upper limit on the offset. In one run the two limits vary with
//! two separate delays, so they move the same way only half of the time. Between two runs, whatever made one run
//! late moves both at once. They then move the same way two times in three, or more often.

use rustc_hash::FxHashMap;
use syncline_clock::{Point, Ticks};

use super::{Group, Keys, Message, above_chord};
use crate::median::median;

const IN_ONE_RUN: f64 = 0.5;
const IN_TWO_RUNS: f64 = 2.0 / 3.0;
/// Neighbouring comparisons share exchanges, so they vary this much more than independent ones would.
const DEPENDENCE: f64 = 1.2;
/// Timing is a pattern of its own if the intervals vary so many times as much as the delays do.
const IRREGULAR: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    OneRun,
    /// Nothing speaks for one run but keys that can recur.
    Unproven,
    TwoRuns,
}

/// The limits from a request and its answer.
type Exchange = [Point; 2];

/// `overlap` is whether the two inputs do by their own clocks.
pub(super) fn judge(groups: &[Group], keys: Keys, slack: Ticks, overlap: bool) -> Verdict {
    if keys == Keys::Unique {
        return Verdict::OneRun;
    }
    let (mut compared, mut alike, mut delays, mut intervals) = (0.0, 0.0, Vec::new(), Vec::new());
    for exchanges in groups.iter().map(|group| exchanges(&group.messages)) {
        for three in exchanges.array_windows::<3>() {
            let [lower, upper] = [0, 1].map(|side| three.map(|exchange| exchange[side]));
            let Some((early, late)) = above_chord(lower).zip(above_chord(upper)) else { continue };
            delays.push(early.abs().max(late.abs()) + slack.0 as f64);
            intervals.push(((lower[2].y - lower[1].y) as f64 - (lower[1].y - lower[0].y) as f64).abs() / 2.0);
            // Rounding, too, moves both limits at once.
            if early.abs().min(late.abs()) > slack.0 as f64 {
                (compared, alike) = (compared + 1.0, alike + f64::from((early > 0.0) == (late > 0.0)));
            }
        }
    }
    let deviations = |share: f64| {
        (alike - share * compared) / (DEPENDENCE * (share * (1.0 - share) * compared).sqrt()).max(1e-9)
    };
    let is_nearer_two = alike > IN_ONE_RUN.midpoint(IN_TWO_RUNS) * compared;
    let is_irregular =
        median(intervals).zip(median(delays)).is_some_and(|(own, noise)| own > IRREGULAR * noise);
    match deviations(IN_ONE_RUN) {
        3.0.. if is_nearer_two => Verdict::TwoRuns,
        _ if keys == Keys::Random || (overlap && keys == Keys::MayRecur) => Verdict::OneRun,
        2.0.. if is_nearer_two => Verdict::Unproven,
        _ if is_irregular || deviations(IN_TWO_RUNS) < -2.5 => Verdict::OneRun,
        _ => Verdict::Unproven,
    }
}

/// By the witness's word where it gives that, and else each two neighbours that go opposite ways.
fn exchanges(sorted: &[Message]) -> Vec<Exchange> {
    let both = |a: &Message, b: &Message| {
        let [lower, upper] = if a.is_sent_by_from { [b, a] } else { [a, b] };
        (a.is_sent_by_from != b.is_sent_by_from).then(|| [lower, upper].map(|each| each.evidence().point()))
    };
    let mut open = FxHashMap::default();
    let mut named: Vec<Exchange> =
        sorted.iter().filter_map(|each| both(open.insert(each.exchange, each)?, each)).collect();
    if named.len() > sorted.len() / 8 {
        named.sort_unstable();
        return named;
    }
    let turns = sorted.array_windows().filter_map(|[a, b]| both(a, b));
    turns.step_by(2).collect()
}
