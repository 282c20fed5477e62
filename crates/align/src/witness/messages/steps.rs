//! Steps of a wall clock that the order of its input does not show.
//!
//! A file of spans is in no order, and a step back of some milliseconds passes for disorder in any file. The messages
//! still show it: an answer then arrives, by that clock, before its own request left.

use syncline_clock::{Interval, Ticks};

use super::Message;
use crate::ids::{ClockId, Pair};
use crate::inputs::Inputs;
use crate::wall::{KnownStep, logged_steps};
use crate::witness::Context;

/// So many messages on each side make a step. Fewer may be false.
const QUORUM: usize = 3;
/// More steps than one, and one more in so many messages, are no steps but the noise of two runs.
const MESSAGES_PER_STEP: usize = 1024;
/// In nanoseconds. A smaller step costs less if the verifier widens the bounds by it.
const LEAST_LOGGED_STEP: i64 = 1_000_000;

/// The readings that `from`'s clock showed twice, going by messages that are sorted by `to`'s stamps.
fn shown_twice(by_to: impl Iterator<Item = Message>, slack: Ticks) -> Vec<Interval> {
    let (mut latest_sent, mut inverted, mut count) = ([i64::MIN; QUORUM], Vec::new(), 0);
    for Message { from, is_sent_by_from, .. } in by_to {
        count += 1;
        if is_sent_by_from {
            latest_sent[0] = latest_sent[0].max(from.stamp);
            latest_sent.sort_unstable();
        } else if from.stamp + slack.0 < latest_sent[0] {
            inverted.push(Interval::new(from.stamp, latest_sent[QUORUM - 1]));
        }
    }
    let mut ranges = Interval::merged(inverted.iter().copied());
    if ranges.len() > 1 + count / MESSAGES_PER_STEP {
        return Vec::new();
    }
    ranges.retain(|range| inverted.iter().filter(|each| range.covers(**each)).count() >= QUORUM);
    ranges
}

/// Takes out the messages in the readings that `from` showed twice, and gives those readings.
pub(super) fn set_apart(sorted: &mut Vec<Message>, slack: Ticks) -> Vec<Interval> {
    // Either clock's step inverts some messages in either order, and most often there is none.
    if !has_inversion(sorted.iter().map(|each| each.reversed())) {
        return Vec::new();
    }
    let mut by_to = sorted.clone();
    by_to.sort_by_key(|each| each.to.stamp);
    let twice = shown_twice(by_to.into_iter(), slack);
    sorted.retain(|each| !Interval::at(each.from.stamp).overlaps_any(&twice));
    twice
}

/// The readings of `from` among the `sorted` messages where either clock jumps against TCP's timestamps. Such a step can
/// be too small to contradict a message, and still make the bounds from its two sides too narrow together.
pub(super) fn against_tcp(inputs: &Inputs<'_>, pair: Pair, sorted: &[Message]) -> Vec<Interval> {
    among(sorted, pair, |clock| inputs[clock.input].tcp_jumps(clock.epoch).collect())
}

/// Likewise where a clock log records a step. A few messages cannot prove one by themselves.
pub(super) fn logged(
    Context { inputs, graph, .. }: Context<'_>,
    pair: Pair,
    sorted: &[Message],
) -> Vec<Interval> {
    among(sorted, pair, |clock| {
        // A step that the input's order shows has ended an epoch.
        let epoch = inputs[clock.input].read.epochs.spans.get(clock.epoch as usize);
        let is_wanted = |step: &KnownStep| {
            step.size().is_some_and(|size| size.0.saturating_abs() >= LEAST_LOGGED_STEP)
                && epoch.is_some_and(|epoch| epoch.covers(step.readings))
        };
        logged_steps(inputs, graph, clock.input)
            .into_iter()
            .filter(is_wanted)
            .map(|step| step.readings)
            .collect()
    })
}

/// The `steps` of both clocks that lie among the `sorted` messages, as readings of `from`.
fn among(sorted: &[Message], pair: Pair, steps: impl Fn(ClockId) -> Vec<Interval>) -> Vec<Interval> {
    let on_from = |stamps: Interval| {
        let before = sorted.iter().rfind(|it| it.to.stamp <= stamps.start)?;
        let after = sorted.iter().find(|it| it.to.stamp >= stamps.end)?;
        Interval::around([before.from.stamp, after.from.stamp])
    };
    let extent = Interval::around(sorted.iter().map(|it| it.from.stamp)).unwrap_or_default();
    let all = steps(pair.from).into_iter().chain(steps(pair.to).into_iter().filter_map(on_from));
    all.filter(|&stamps| extent.covers(stamps)).collect()
}

/// Whether `from` received a message before it sent one that `to` had by then.
pub(super) fn has_inversion(mut by_to: impl Iterator<Item = Message>) -> bool {
    let mut latest_sent = i64::MIN;
    by_to.any(|Message { from, is_sent_by_from, .. }| {
        latest_sent = if is_sent_by_from { latest_sent.max(from.stamp) } else { latest_sent };
        !is_sent_by_from && from.stamp < latest_sent
    })
}
