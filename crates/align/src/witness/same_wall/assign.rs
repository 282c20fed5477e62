//! Works out which of the wall clock's epochs can have stamped each line of a log.
//!
//! A reading that the clock showed twice may be of either. The order of the lines rules some out. What remains
//! is an earliest and a latest epoch for each reading, which give the two bounds.

use std::ops::Range;

use syncline_clock::{Interval, Link, Side, Ticks};
use syncline_event::LINE_DISORDER;

use super::shown::{Shown, StepReadings};
use super::splice::{Piece, splice};
use crate::epochs::Epochs;
use crate::wall::{History, Origin, Shifts};

pub(super) struct Assignment {
    /// For each of the log's epochs that can be placed: from its raw stamps to the history's clock.
    pub links: Vec<(u32, Link)>,
    /// Whether the log goes back just where the clock was set back, which a log of another time would not.
    pub shares_a_step: bool,
    /// Whether it goes back where the clock was not seen to.
    pub has_unexplained_step: bool,
    /// Those of the log's epochs that the history covers.
    pub covered: Range<u32>,
    /// The readings of the wall clock at each of its steps. Empty unless a clock log measured every step.
    pub steps: Vec<StepReadings>,
}

/// How one of the log's epochs begins.
struct Start {
    /// The earliest epoch of the history for each of its readings.
    pieces: Vec<Piece>,
    /// Whether a step of the history is why the log went back.
    is_explained: bool,
}

/// A step back just outside the watched time makes the lines from its far side seem to be inside. The log then goes back
/// to a time near the start, or from one near the end.
struct WatchedEnds {
    watched: Interval,
    /// How far from an end the log's nearest line can be. Zero for a log that is often out of order.
    silence: i64,
    /// Whether the log has lines beyond the start, and beyond the end.
    goes_on: [bool; 2],
}

impl WatchedEnds {
    fn new(log: &Epochs, spans: &[Interval], shown: &Shown<'_>, history: &History) -> Self {
        let (time_of, watched) =
            (|reading: i64| shown.time(shown.nearest(reading), reading), history.checked);
        let far = log.far_reversals().count();
        let is_disordered =
            log.set_backs.len() + far > history.steps.len() + 1 || (log.has_late_lines && far == 0);
        let silence = if is_disordered { Ticks(0) } else { log.longest_silence() + shown.slack };
        Self {
            watched,
            silence: silence.scaled(history.rate).0,
            goes_on: [
                spans.first().is_some_and(|span| time_of(span.start) < watched.start),
                spans.last().is_some_and(|span| time_of(span.end) > watched.end),
            ],
        }
    }

    /// Whether the clock may have been set before the watched time, and after it, if the log goes back over `times`.
    fn may_be_set(&self, times: Interval) -> [bool; 2] {
        let inside =
            [times.start.saturating_sub(self.watched.start), self.watched.end.saturating_sub(times.end)];
        // Two logs of the recording that were joined go back from near one end to near the other.
        let is_only_near = |end: usize| inside[1 - end] >= self.silence;
        [0, 1].map(|end| {
            inside[end] < 0 || (inside[end] < self.silence && (self.goes_on[end] || is_only_near(end)))
        })
    }
}

/// A stamp can be `slack` away from its reading.
pub(super) fn assign(log: &Epochs, slack: Ticks, shifts: &Shifts, history: &History) -> Assignment {
    let shown = Shown::new(history, slack);
    let spans: Vec<Interval> =
        (0..).zip(&log.spans).map(|(epoch, span)| span.map(|x| shifts.utc(epoch, x))).collect();
    let disorder = (Ticks(LINE_DISORDER) + slack).scaled(history.rate).0;
    // A clock log would have seen a step, so lines that go back while it ran are merely out of order.
    let sees_all_steps =
        history.origin == Origin::ClockLog && history.steps.iter().all(|step| step.size.is_some());

    let watched = WatchedEnds::new(log, &spans, &shown, history);

    let mut assignment = Assignment {
        links: Vec::new(),
        shares_a_step: false,
        has_unexplained_step: false,
        covered: 0..0,
        steps: Vec::new(),
    };
    let (mut starts, mut first_sound, mut is_buffered) = (Vec::<Start>::new(), 0, log.has_late_lines);
    // A clock log gives the sum of the steps in one period. Each of these holds the start of an epoch that it does not explain.
    let mut several_steps = Vec::new();
    for (number, &span) in spans.iter().enumerate() {
        let before = starts.last().map(|start| start.pieces[start.pieces.len() - 1].epoch);
        let floor = before.map_or(i64::MIN, |epoch| shown.time(epoch, spans[number - 1].end));
        let in_order = shown
            .candidates(span.start)
            .find(|&epoch| shown.time(epoch, span.start) >= floor.saturating_sub(disorder));
        let first =
            in_order.or(shown.candidates(span.start).next()).unwrap_or_else(|| shown.nearest(span.start));
        if number > 0 && in_order.is_none() {
            assignment.has_unexplained_step = true;
            let times = Interval::new(shown.time(first, span.start), floor);
            let [begins_before, ends_after] = watched.may_be_set(times);
            // If it was set back before the clock was watched, the earlier lines only seem to be covered.
            first_sound = if begins_before { number } else { first_sound };
            if ends_after || !(begins_before || sees_all_steps) {
                break;
            }
            is_buffered |= !begins_before;
            let step = history.steps.iter().find(|step| step.within.overlaps(times) && !log.has_late_lines);
            several_steps.extend(step.map(|step| (number, step.within)));
        }
        let is_beside = |epoch: usize| {
            before.is_some_and(|before| {
                before < epoch && shown.readings[before].contains(spans[number - 1].end)
            })
        };
        assignment.shares_a_step |= in_order.is_some_and(is_beside) && history.watched.contains(floor);
        starts.push(Start { pieces: shown.earliest(first, span), is_explained: in_order.is_some() });
    }

    // The order of lines that were held back does not tell on which side of a step they were stamped.
    for (start, &span) in starts.iter_mut().zip(&spans).filter(|_| is_buffered) {
        let first = shown.candidates(span.start).next().unwrap_or(start.pieces[0].epoch);
        *start = Start { pieces: shown.earliest(first, span), is_explained: false };
    }

    let (occupied, mut ceiling) = (occupied(log, slack), i64::MAX);
    for (number, start) in starts.iter().enumerate().rev() {
        let (epoch, span, soonest) =
            (number as u32, spans[number], start.pieces[start.pieces.len() - 1].epoch);
        let in_order = shown
            .candidates(span.end)
            .rfind(|&epoch| shown.time(epoch, span.end) <= ceiling.saturating_add(disorder));
        let latest = shown.latest(in_order.unwrap_or(soonest).max(soonest), span);

        // With no order to go by, a line can be from any epoch that showed its reading, such as one that was undone.
        let (all, has_floor) = (0..shown.epochs.len(), number > 0 && start.is_explained);
        let lowest = shown.first_showing(all.clone().filter(|_| !has_floor), span);
        let highest = shown.first_showing(all.rev().filter(|_| ceiling == i64::MAX), span);
        let lowest = shown.bounding(lowest.as_ref().unwrap_or(&start.pieces), Side::Lower);
        let highest = shown.bounding(highest.as_ref().unwrap_or(&latest), Side::Upper);
        ceiling = if start.is_explained { shown.time(latest[0].epoch, span.start) } else { i64::MAX };
        let mut link =
            splice(history, shifts.ranges(epoch), &occupied[number], [&start.pieces, &lowest, &highest]);
        link.bounds.take_if(|_| number < first_sound);
        for &(next, within) in several_steps.iter().filter(|(next, _)| (number..=number + 1).contains(next)) {
            let back = link.estimate.inverse();
            let Interval { start, end } = within.map(|time| back.at(time));
            link.limit_to(if next == number {
                Interval::new(end, i64::MAX)
            } else {
                Interval::new(i64::MIN, start)
            });
        }
        // Too few lines went back here to start an epoch.
        for reversal in log.far_reversals().filter(|each| each.epoch == epoch) {
            let stamps = reversal.stamps;
            let [before, after] = watched.may_be_set(stamps.map(|x| link.estimate.at(x)));
            let start = if before { stamps.end + 1 } else { i64::MIN };
            let end = if after { stamps.start - 1 } else { i64::MAX };
            link.limit_to(Interval::new(start, end));
        }
        assignment.links.push((epoch, link));
    }
    assignment.links.reverse();

    assignment.covered = first_sound as u32..starts.len() as u32;
    assignment.steps.extend(shown.steps().filter(|_| sees_all_steps));
    assignment
}

/// For each of the log's epochs, the merged stamps around its lines.
fn occupied(log: &Epochs, slack: Ticks) -> Vec<Vec<Interval>> {
    let mut bursts = vec![Vec::new(); log.spans.len()];
    log.bursts.iter().for_each(|burst| bursts[burst.epoch as usize].push(burst.stamps.widened(slack)));
    let of_epoch = |(bursts, span): (Vec<Interval>, &Interval)| {
        if bursts.is_empty() { vec![span.widened(slack)] } else { Interval::merged(bursts) }
    };
    bursts.into_iter().zip(&log.spans).map(of_epoch).collect()
}
