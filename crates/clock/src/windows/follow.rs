//! Follows an alignment through a whole recording, and finds it again after each jump.

use std::ops::{Range, RangeInclusive};

use super::track::Tracker;
use super::{Lapse, Search, Seed};
use crate::{Break, Evidence};

/// Fewer events than this cannot tell one alignment from another.
const FEWEST_EVENTS: usize = 24;
const EXCERPTS_AFTER_A_JUMP: usize = 5;
/// A clock that is lost more often than this is not jumping; the model is wrong.
const MOST_RUNS: usize = 64;

#[derive(Clone, Debug)]
pub struct Followed {
    pub evidence: Vec<Evidence>,
    /// Where the alignment was lost and found again, in order.
    pub breaks: Vec<Break>,
    /// How many events in the breaks fit neither side. A jump leaves none; a rate beyond the limit does.
    pub strays: usize,
    /// Outside these stamps the events contradict the alignment, and fit no other.
    pub explained: RangeInclusive<i64>,
    pub lapses: Vec<Lapse>,
}

/// A stretch of events that one alignment explains.
struct Run {
    first: Seed,
    last: Seed,
    failed_before: bool,
    failed_after: bool,
}

/// Starts from the first of `seeds`, and after a jump takes another or else searches. `None` with no seed.
pub fn follow(tracker: &Tracker<'_>, seeds: &[Seed]) -> Option<Followed> {
    let Tracker { stamps, allowed, rates, .. } = *tracker;
    let (mut evidence, mut lapses, mut runs) = (Vec::new(), Vec::new(), Vec::<Run>::new());
    // Each unexplained stretch of events, with the times between which it must lie.
    let mut pending: Vec<(Range<usize>, (i64, i64))> = Vec::new();
    let (&first_seed, spare_seeds) = seeds.split_first()?;
    let mut spare_seeds = spare_seeds.to_vec();
    let mut next = Some((first_seed, 0..stamps.len(), (i64::MIN, i64::MAX)));

    while let Some((seed, range, limits)) = next.take() {
        // Going each way over every event resolves the windows that are ambiguous on leaving a hole.
        let forwards = tracker.track(seed, seed.event..range.end);
        let backwards = tracker.track(forwards.trusted, (range.start..=forwards.trusted.event).rev());
        let (first, last) = (backwards.trusted, forwards.trusted);
        let opening = tracker.track(first, first.event..seed.event);
        runs.push(Run { first, last, failed_before: backwards.failed, failed_after: forwards.failed });
        for tracked in [forwards, backwards, opening] {
            evidence.extend(tracked.evidence);
            lapses.extend(tracked.lapses);
        }
        pending
            .push((range.start..first.event, (limits.0, rates.ceiling(first.latest, stamps[first.event]))));
        pending.push((last.event + 1..range.end, (rates.floor(last.earliest, stamps[last.event]), limits.1)));

        while let Some((range, limits)) = pending.pop().filter(|_| runs.len() < MOST_RUNS) {
            let search = Search { stamps, candidates: &[allowed], rates: &[rates], limits: &|_| limits };
            let given = spare_seeds.extract_if(.., |seed| range.contains(&seed.event)).next();
            let search = || search.run(range.clone(), EXCERPTS_AFTER_A_JUMP).ok().map(|found| found.seed);
            if let Some(seed) = given.or_else(|| (range.len() >= FEWEST_EVENTS).then(search)?) {
                next = Some((seed, range, limits));
                break;
            }
        }
    }

    runs.sort_by_key(|run| run.first.event);
    let (first, last) = (&runs[0], &runs[runs.len() - 1]);
    let start = if first.failed_before { stamps[first.first.event] } else { i64::MIN };
    let end = if last.failed_after { stamps[last.last.event] } else { i64::MAX };
    let (breaks, strays): (_, Vec<usize>) =
        runs.windows(2).map(|pair| between(tracker, &pair[0], &pair[1])).unzip();
    lapses.sort_unstable();
    Some(Followed { evidence, breaks, strays: strays.into_iter().sum(), explained: start..=end, lapses })
}

/// The jump is after the last event that the later alignment cannot explain, and before the first that
/// the earlier one cannot. Also counts the events that neither explains.
fn between(tracker: &Tracker<'_>, early: &Run, late: &Run) -> (Break, usize) {
    let stamps = tracker.stamps;
    let is_old = tracker.track(late.first, (early.first.event..late.first.event).rev()).first_contradiction;
    let is_new = tracker.track(early.last, early.last.event + 1..=late.last.event).first_contradiction;
    let (is_old, is_new) = (is_old.unwrap_or(early.last.event), is_new.unwrap_or(late.first.event));
    let (from, to) = (is_old.min(is_new - 1), is_new.max(is_old + 1));
    let quietest = (from..to).max_by_key(|&event| stamps[event + 1] - stamps[event]).unwrap_or(from);
    let jump = Break {
        after: stamps[from.min(early.last.event)],
        before: stamps[to.max(late.first.event)],
        likely: (stamps[quietest], stamps[quietest + 1]),
    };
    (jump, is_old.saturating_sub(is_new))
}
