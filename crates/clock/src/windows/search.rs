//! Finds the alignment with nothing to go by but the pattern of events and windows.
//!
//! An excerpt's first event is tried in every window. Most tries meet a gap within a few events, so the
//! work is linear in the number of windows, whatever the offset. A try earns the surprise of each
//! window that it meets; the wrong tries show how much chance alone can earn.

use std::ops::Range;

use rayon::prelude::*;

use super::{Allowed, Seed};
use crate::Rates;

/// After how many events the tries are ranked, and how many go on.
const STAGES: [(usize, usize); 3] = [(24, 4096), (256, 96), (4096, 0)];
/// The best try must earn this many times what any other alignment does...
const MARGIN: f32 = 3.0;
/// ...and this many nats more than twice what the luckiest of so many tries is expected to.
const CERTAINTY: f32 = 20.0;
/// Events in the midst of a burst add little, so an excerpt of a long recording keeps only the events
/// beside its longest silences: one silence in this many.
const THINNING: usize = 8;
const WINDOWS_PER_TASK: usize = 1 << 14;

/// The scores of the best alignment and of the best different one, in nats.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Margin {
    pub best: f32,
    pub runner_up: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Found {
    /// An index into [`Search::candidates`].
    pub candidate: usize,
    pub rates: Rates,
    pub seed: Seed,
    pub margin: Margin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NoMatch {
    /// Of the excerpt that came closest.
    pub margin: Margin,
    /// Several alignments fit, each far better than chance.
    pub ambiguous: bool,
}

impl NoMatch {
    /// The one that says more.
    pub fn or(self, other: Self) -> Self {
        if (other.ambiguous, other.margin.best) > (self.ambiguous, self.margin.best) { other } else { self }
    }
}

#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The events' stamps, sorted.
    pub stamps: &'a [i64],
    /// The windows that they might belong to, such as each vCPU thread's.
    pub candidates: &'a [Allowed<'a>],
    /// The ranges of rates to try, each narrow enough to carry a time from one event to the next.
    pub rates: &'a [Rates],
    /// The earliest and the latest time that a stamp is already known to have.
    pub limits: &'a (dyn Fn(i64) -> (i64, i64) + Sync),
}

#[derive(Clone, Copy)]
struct Try {
    candidate: u32,
    rates: u32,
    /// The window of the excerpt's first event.
    origin: usize,
    /// How many of the excerpt's events it has survived.
    survived: usize,
    score: f32,
    /// The last stamps at which its earliest and latest time were set, with those times.
    anchors: [(i64, i64); 2],
    /// The set and the spans of its last event.
    at: (usize, (usize, usize)),
    /// The last of the excerpt's events that earned it something, and that event's spans.
    last_earned: (usize, (usize, usize)),
}

impl Search<'_> {
    /// Tries up to `excerpts` excerpts of the events in `range`: its two ends, then ever finer in between.
    pub fn run(&self, range: Range<usize>, excerpts: usize) -> Result<Found, NoMatch> {
        let mut closest = NoMatch::default();
        for number in 0..excerpts.min(range.len() / 16 + 1) {
            match self.attempt(range.clone(), number) {
                Ok(found) => return Ok(found),
                Err(failure) => closest = closest.or(failure),
            }
        }
        Err(closest)
    }

    /// Tries one excerpt of `range`. They start at the middle, the start, the end (going backwards), and
    /// then at the quarters, the eighths and so on.
    pub fn attempt(&self, range: Range<usize>, number: usize) -> Result<Found, NoMatch> {
        let events = match number {
            0 => range.start + range.len() / 2..range.end,
            1 | 2 => range.clone(),
            _ => {
                let share = f64::from(((number - 1) as u32).reverse_bits()) / 2f64.powi(32);
                range.start + (share * range.len() as f64) as usize..range.end
            }
        };
        let excerpt = self.excerpt(events, number == 2, range.len() >= 16 * STAGES[1].0);
        let Some(&first) = excerpt.first() else { return Err(NoMatch::default()) };

        let (least, most) = (self.limits)(self.stamps[first]);
        let mut tasks = Vec::new();
        for (candidate, allowed) in self.candidates.iter().enumerate() {
            let Ok((from, to)) = allowed.of(first).1.touched(least, most, 0) else { continue };
            for start in (from..=to).step_by(WINDOWS_PER_TASK) {
                let origins = start..(start + WINDOWS_PER_TASK).min(to + 1);
                tasks.extend((0..self.rates.len()).map(|rates| (candidate, rates, origins.clone())));
            }
        }
        let tried: usize = tasks.iter().map(|task| task.2.len()).sum();
        let (length, kept) = STAGES[0];
        let opening = &excerpt[..length.min(excerpt.len())];
        let first_stage = tasks.into_par_iter().map(|(candidate, rates, origins)| {
            let mut hints = vec![0; opening.len()];
            let tries = origins.filter_map(|origin| {
                let mut attempt = self.start(candidate, rates, origin, first, (least, most))?;
                self.advance(&mut attempt, opening, &mut hints);
                (attempt.score > 0.0).then_some(attempt)
            });
            best(tries.collect(), kept)
        });
        let mut tries = first_stage.reduce(Vec::new, |a, b| best([a, b].concat(), kept));

        for ((reached, kept), (length, _)) in STAGES.into_iter().zip(&STAGES[1..]) {
            let events = &excerpt[..excerpt.len().min(*length)];
            let alive: Vec<_> =
                tries.iter_mut().filter(|attempt| attempt.survived == reached).take(kept).collect();
            alive.into_par_iter().for_each(|attempt| self.advance(attempt, events, &mut []));
            tries = best(tries, usize::MAX);
        }
        self.judge(&tries, &excerpt, tried, (least, most))
    }

    /// The indices of the events to use, in the order to use them.
    fn excerpt(&self, events: Range<usize>, backwards: bool, thin: bool) -> Vec<usize> {
        let length = STAGES[STAGES.len() - 1].0;
        let reach = if thin { length * THINNING / 2 } else { length };
        let all: Vec<usize> =
            if backwards { events.rev().take(reach).collect() } else { events.take(reach).collect() };
        let silence = |pair: &[usize]| self.stamps[pair[0]].abs_diff(self.stamps[pair[1]]);
        let mut silences: Vec<u64> = all.windows(2).map(silence).collect();
        if !thin || silences.len() < 4 * STAGES[1].0 {
            return all;
        }
        let rank = silences.len() - silences.len() / THINNING;
        let long = *silences.select_nth_unstable(rank).1;
        let mut kept: Vec<usize> =
            all.windows(2).filter(|pair| silence(pair) >= long).flatten().copied().collect();
        kept.dedup();
        kept
    }

    fn start(
        &self,
        candidate: usize,
        rates: usize,
        origin: usize,
        event: usize,
        limits: (i64, i64),
    ) -> Option<Try> {
        let (set, windows) = self.candidates[candidate].of(event);
        let (stamp, (start, end)) = (self.stamps[event], windows.spans[origin]);
        windows.recorded[origin].then_some(Try {
            candidate: candidate as u32,
            rates: rates as u32,
            origin,
            survived: 1,
            score: 0.0,
            anchors: [(stamp, start.max(limits.0)), (stamp, end.min(limits.1))],
            at: (set, (origin, origin)),
            last_earned: (0, (origin, origin)),
        })
    }

    /// Carries a try through `events` until it meets a gap. `hints`, if given, has a slot for each event.
    #[inline]
    fn advance(&self, attempt: &mut Try, events: &[usize], hints: &mut [usize]) {
        let (allowed, rates) =
            (self.candidates[attempt.candidate as usize], self.rates[attempt.rates as usize]);
        while let Some(&event) = events.get(attempt.survived) {
            let (stamp, (set, windows)) = (self.stamps[event], allowed.of(event));
            let (least, most) =
                (rates.floor(attempt.anchors[0], stamp), rates.ceiling(attempt.anchors[1], stamp));
            let hint = hints.get_mut(attempt.survived);
            let touched = windows.touched(least, most, hint.as_deref().copied().unwrap_or(attempt.at.1.0));
            if let Some(hint) = hint {
                *hint = touched.map_or_else(|next| next, |spans| spans.0);
            }
            let Ok(spans) = touched else { return };
            if set != attempt.at.0 || spans.0 > attempt.at.1.1 || spans.1 < attempt.at.1.0 {
                let step = stamp.abs_diff(self.stamps[events[attempt.survived - 1]]) as f64 * rates.most;
                let earned = windows.surprise(spans, most - least, step as i64);
                if earned > 0.0 {
                    (attempt.score, attempt.last_earned) =
                        (attempt.score + earned, (attempt.survived, spans));
                }
            }
            let (start, end) = (windows.spans[spans.0].0, windows.spans[spans.1].1);
            if start > least {
                attempt.anchors[0] = (stamp, start);
            }
            if end < most {
                attempt.anchors[1] = (stamp, end);
            }
            attempt.at = (set, spans);
            attempt.survived += 1;
        }
    }

    fn judge(
        &self,
        ranked: &[Try],
        excerpt: &[usize],
        tried: usize,
        limits: (i64, i64),
    ) -> Result<Found, NoMatch> {
        let Some(winner) = ranked.first() else { return Err(NoMatch::default()) };
        let (candidate, rates) = (winner.candidate as usize, winner.rates as usize);
        let mut path: Vec<Try> =
            self.start(candidate, rates, winner.origin, excerpt[0], limits).into_iter().collect();
        for length in 2..=winner.survived {
            let mut next = path[length - 2];
            self.advance(&mut next, &excerpt[..length], &mut []);
            path.push(next);
        }
        // Tries from neighbouring windows, or at neighbouring rates, can end up on the winner's path.
        let differs = |other: &&Try| {
            let (event, theirs) = other.last_earned;
            let is_beside = |own: (usize, usize)| own.0 <= theirs.1 && theirs.0 <= own.1;
            let same = path.get(event).map_or(other.origin == winner.origin, |step| is_beside(step.at.1));
            other.candidate != winner.candidate || !same
        };
        let runner_up = ranked.iter().find(differs).map_or(0.0, |other| other.score);
        let margin = Margin { best: winner.score, runner_up };
        let needed = CERTAINTY + 2.0 * (tried as f32).ln();
        if winner.score < needed.max(MARGIN * runner_up) {
            return Err(NoMatch { margin, ambiguous: runner_up >= 2.0 * needed });
        }
        // Half way, the try has settled, and whatever ended it is still far off.
        let settled = path[path.partition_point(|step| step.score < winner.score / 2.0)];
        let seed = Seed {
            event: excerpt[settled.survived - 1],
            earliest: settled.anchors[0],
            latest: settled.anchors[1],
        };
        Ok(Found { candidate, rates: self.rates[rates], seed, margin })
    }
}

/// The `count` highest scores, highest first.
fn best(mut tries: Vec<Try>, count: usize) -> Vec<Try> {
    let rank = |a: &Try, b: &Try| {
        b.score.total_cmp(&a.score).then((a.candidate, a.origin, a.rates).cmp(&(
            b.candidate,
            b.origin,
            b.rates,
        )))
    };
    if tries.len() > count {
        tries.select_nth_unstable_by(count, rank);
        tries.truncate(count);
    }
    tries.sort_unstable_by(rank);
    tries
}
