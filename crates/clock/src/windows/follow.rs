//! Follows an alignment through a whole recording.
//!
//! A *run* is a sequence of events that one alignment explains with no contradiction. The events after a run are
//! searched for again, at every offset that keeps them in order, whether a jump or a single outlier ended the run.
//! So a periodic section is never trusted just because other events matched.

use std::ops::Range;

use super::excerpt::Excerpt;
use super::search::{Origins, Search};
use super::track::{Seed, Tracker};
use crate::{Break, Evidence, Interval};

/// The match usually resumes soon after it failed, so this many windows are tried first.
const NEARBY: usize = 2048;
/// How many excerpts a search of all remaining windows tries.
const EXCERPTS: usize = 8;
/// Each such search costs as much as the first, so searching stops once every window has been tried this often.
const PATIENCE: usize = 256;
/// No clock is slewed faster than this, so a larger change of offset between two runs is a jump.
const FASTEST_SLEW: f64 = 0.125;

#[derive(Clone, Debug)]
pub struct Followed {
    pub evidence: Vec<Evidence>,
    /// Where the alignment was lost. If it was not found again, the break is open-ended.
    pub breaks: Vec<Break>,
    /// How many events lie in the breaks. Breaks that are only the switch from one offset to the next do not count.
    pub unexplained: usize,
}

struct Run {
    first: Seed,
    last: Seed,
    /// The events before and after the run that contradict it.
    failures: [Option<usize>; 2],
    /// The most windows that it passes over between two events.
    most_passed: usize,
}

/// Events that no run explains yet.
struct Pending {
    events: Range<usize>,
    /// The subset that lies beyond the events at which the neighbouring runs failed.
    beyond: Range<usize>,
    times: Interval,
}

/// Starts from `seed`. After a failure, `reseed` may supply a new start among some events, which avoids a search.
/// Returns `None` if the events contradict the seed at once and match nowhere else.
pub fn follow(
    tracker: &Tracker<'_>,
    seed: Seed,
    reseed: impl Fn(Range<usize>) -> Option<Seed>,
) -> Option<Followed> {
    let Tracker { stamps, allowed, rates, .. } = *tracker;
    let (mut evidence, mut runs, mut pending) = (Vec::new(), Vec::new(), Vec::new());
    let mut tries_left = PATIENCE * allowed.count().max(NEARBY);
    let all = Pending { events: 0..stamps.len(), beyond: 0..stamps.len(), times: Interval::ALL };
    let mut next = Some((seed, all));

    while let Some((seed, Pending { events, beyond, times })) = next.take() {
        let mut run = run_through(tracker, seed, events.clone(), &mut evidence);
        let (first, last) = (run.first.event, run.last.event);
        let is_run = first < last;
        let [start, end] = [run.first, run.last].map(|seed| seed.times(stamps.at(seed.event), rates));
        pending.push(Pending {
            events: events.start..first,
            beyond: beyond.start..run.failures[0].unwrap_or(first),
            times: if is_run { Interval::new(times.start, start.end) } else { times },
        });
        pending.push(Pending {
            events: last + 1..events.end,
            beyond: run.failures[1].unwrap_or(last) + 1..beyond.end,
            times: if is_run { Interval::new(end.start, times.end) } else { times },
        });
        // The break that separated these events from the others also ends this run.
        run.failures[0] = run.failures[0].or(events.start.checked_sub(1));
        run.failures[1] = run.failures[1].or(Some(events.end).filter(|&end| end < stamps.len()));
        runs.extend(is_run.then_some(run));
        while next.is_none()
            && let Some(rest) = pending.pop()
        {
            let seed = || reseed(rest.beyond.clone()).or_else(|| search(tracker, &rest, &mut tries_left));
            next = (!rest.beyond.is_empty()).then(seed).flatten().map(|seed| (seed, rest));
        }
    }

    runs.sort_by_key(|run| run.first.event);
    let (first, last) = (runs.first()?, runs.last()?);
    let (mut breaks, mut unexplained) = (Vec::new(), 0);
    if first.failures[0].is_some() {
        breaks.push(Break::suspected(Interval::new(i64::MIN, stamps.at(first.first.event))));
        unexplained += first.first.event;
    }
    for [early, late] in runs.array_windows() {
        let Some((between, events)) = between(tracker, early, late) else { continue };
        breaks.push(between);
        unexplained += events;
    }
    if last.failures[1].is_some() {
        breaks.push(Break::suspected(Interval::new(stamps.at(last.last.event), i64::MAX)));
        unexplained += stamps.len() - 1 - last.last.event;
    }
    Some(Followed { evidence, breaks, unexplained })
}

/// The run that contains `seed`. It passes over every event in both directions, which resolves the windows that are
/// ambiguous just after a hole.
fn run_through(tracker: &Tracker<'_>, seed: Seed, events: Range<usize>, evidence: &mut Vec<Evidence>) -> Run {
    let forwards = tracker.track(seed, seed.event..events.end);
    let end = if forwards.contradiction.is_some() { forwards.trusted } else { forwards.reached };
    let backwards = tracker.track(end, (events.start..=end.event).rev());
    let most_passed = forwards.most_passed.max(backwards.most_passed);
    let failures = [backwards.failure(most_passed), forwards.failure(most_passed)];
    let first = if failures[0].is_some() { backwards.trusted } else { backwards.reached };
    let opening = tracker.track(first, first.event..seed.event);
    let last = if failures[1].is_some() { forwards.trusted } else { end };
    let first = if first.event <= last.event { first } else { last };

    let trusted = Interval::new(tracker.stamps.at(first.event), tracker.stamps.at(last.event));
    // A limit that was set outside the run has hidden the weaker ones inside it.
    let is_masked = [end, first]
        .iter()
        .any(|seed| !trusted.contains(seed.earliest.x) || !trusted.contains(seed.latest.x));
    let again = is_masked.then(|| tracker.track(tracker.loosened(last), (first.event..=last.event).rev()));
    let moves = [forwards, backwards, opening].into_iter().chain(again).flat_map(|tracked| tracked.evidence);
    evidence.extend(moves.filter(|point| first.event < last.event && trusted.contains(point.x)));
    Run { first, last, failures, most_passed }
}

fn search(tracker: &Tracker<'_>, pending: &Pending, tries_left: &mut usize) -> Option<Seed> {
    let Tracker { stamps, allowed, rates, .. } = *tracker;
    let search = Search { stamps, candidates: &[allowed], rates: &[rates], limits: pending.times };
    let events = || pending.beyond.clone();
    let nearby = if pending.times.start > i64::MIN {
        search.attempt(&Excerpt::forwards(events()), |_| Origins::First(NEARBY))
    } else {
        search.attempt(&Excerpt::backwards(events()), |_| Origins::Last(NEARBY))
    };
    let windows = allowed.sets().iter().filter_map(|set| set.touched(pending.times, 0).ok());
    let windows: usize = windows.map(|(touched, _)| touched.end - touched.start).sum();
    let excerpts = (0..EXCERPTS.min(events().len() / 16 + 1)).flat_map(|number| {
        [Excerpt::numbered, Excerpt::least_regular].into_iter().map(move |cut| cut(stamps, events(), number))
    });
    let mut affordable =
        excerpts.take_while(|_| tries_left.checked_sub(windows).map(|left| *tries_left = left).is_some());
    let found = nearby
        .ok()
        .or_else(|| affordable.find_map(|excerpt| search.attempt(&excerpt, |_| Origins::All).ok()));
    found.map(|found| found.seed)
}

/// The break between two runs. It starts after the last event that the later alignment cannot explain, and ends
/// before the first that the earlier one cannot. If some events fit neither, it also counts the break's events.
/// Returns `None` if both runs have the same alignment, with a suspected hole between them.
fn between(tracker: &Tracker<'_>, early: &Run, late: &Run) -> Option<(Break, usize)> {
    let Tracker { stamps, rates, .. } = *tracker;
    let usual = early.most_passed.max(late.most_passed);
    let arrival = stamps.at(late.first.event);
    let may_be_one = early.last.times(arrival, rates).overlaps(late.first.times(arrival, rates));
    // If the drift covers the change, each alignment that gets well into the other run has joined it.
    let reach = if may_be_one { NEARBY } else { stamps.len() };
    let earliest = early.first.event.max(early.last.event.saturating_sub(reach));
    let latest = late.last.event.min(late.first.event + reach);
    let failures = |may_cross| {
        let old = tracker.track_or_cross(late.first, (earliest..late.first.event).rev(), may_cross);
        let new = tracker.track_or_cross(early.last, early.last.event + 1..=latest, may_cross);
        (old.failure(usual), new.failure(usual))
    };
    if may_be_one && failures(true) == (None, None) {
        return None;
    }
    // With another alignment on each side, a suspected hole is more likely a pause, and so explains no event.
    let (old, new) = failures(false);
    let is_clean = old.zip(new).is_some_and(|(old, new)| old < new);
    let (old, new) = (old.unwrap_or(early.last.event), new.unwrap_or(late.first.event));
    let change = Interval::new(old.min(new - 1), new.max(old + 1));
    let quietest = (change.start..change.end).max_by_key(|&event| stamps.at(event + 1) - stamps.at(event));
    let quietest = quietest.unwrap_or(change.start);

    // A slew shifts events for some time before it contradicts one. So the last events of a run are trusted only if
    // the change was a sudden jump.
    let untrusted = Interval::new(early.last.event, late.first.event);
    let [left, arrived] =
        [early.last, late.first].map(|seed| seed.times(stamps.at(seed.event), rates).middle());
    let elapsed = untrusted.map(|event| stamps.at(event)).length().scaled(rates.middle());
    let is_sudden = (arrived.saturating_sub(left) as f64 / elapsed.0 as f64 - 1.0).abs() > FASTEST_SLEW;
    let within = if is_clean && is_sudden { change } else { change.hull(untrusted) };
    let likely = Interval::new(stamps.at(quietest), stamps.at(quietest + 1));
    let unexplained = if is_clean && is_sudden { 0 } else { within.end - within.start };
    Some((Break { likely, ..Break::suspected(within.map(|event| stamps.at(event))) }, unexplained))
}
