//! Finds the alignment from the pattern of events and windows alone.
//!
//! An excerpt's first event is tried in every window. Most tries hit a gap within a few events, so the work is
//! linear in the number of windows, whatever the offset. For each window that a try hits, it scores the negative
//! log of the probability of that hit (in nats). The wrong tries show what chance alone can score.

use std::cmp::{Reverse, max_by_key, min_by_key};

use rayon::prelude::*;

use super::excerpt::{Excerpt, LENGTH};
use super::luck::{self, Hit};
use super::spans::{Allowed, Touched, Windows};
use super::track::Seed;
use crate::{Interval, Point, Rates, Readings, Ticks};

/// For each stage: after how many events the tries are ranked, and how many of them continue.
const STAGES: [(usize, usize); 3] = [(24, 4096), (256, 96), (LENGTH, 0)];
/// The best try must score this many times as much as any other alignment...
const MARGIN: f32 = 3.0;
/// ...and this much more than twice the expected score of the luckiest wrong try.
const CERTAINTY: f32 = 20.0;
/// Against its own copies, it must score this much more than the luckiest wrong try is expected to.
const CERTAINTY_OF_PERIOD: f32 = 8.0;
/// The most tries that are taken for the winner's equals, because they end on its path.
const JOINING: usize = 16;
/// A group has up to so many windows on each side of one, and they are so many times closer together than the events are.
const GROUP: usize = 8;
const CLOSER: f64 = 4.0;
const NEIGHBOURS: usize = 256;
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
    /// The scores of the excerpt that came closest to a match.
    pub margin: Margin,
    /// Several alignments fit, each far better than chance.
    pub ambiguous: bool,
    /// One stands out, but the work is so regular that it may be a whole number of periods off.
    pub may_be_luck: bool,
}

impl NoMatch {
    /// The more informative of the two failures.
    pub fn or(self, other: Self) -> Self {
        if (other.ambiguous, other.margin.best) > (self.ambiguous, self.margin.best) { other } else { self }
    }
}

/// The windows in which an excerpt's first event is tried.
#[derive(Clone, Copy, Debug)]
pub enum Origins {
    All,
    /// All that overlap these times.
    Within(Interval),
    /// Those, and enough windows on each side to reveal a periodic workload.
    Around(Interval),
    /// This many of the earliest.
    First(usize),
    /// This many of the latest.
    Last(usize),
    /// The windows that follow this many of the longest gaps.
    AfterLongestGaps(usize),
}

#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The events' stamps, sorted.
    pub stamps: &'a Readings,
    /// The windows that they might belong to, such as each vCPU thread's.
    pub candidates: &'a [Allowed<'a>],
    /// The ranges of rates to try, each narrow enough to carry a time from one event to the next.
    pub rates: &'a [Rates],
    /// The times between which all of the events are known to lie.
    pub limits: Interval,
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
    anchors: [Point; 2],
    /// The set and the spans of its last event.
    at: (usize, Touched),
    /// The last event of the excerpt that added to its score, and that event's spans.
    last_earned: (usize, Touched),
}

impl Origins {
    /// Indices of spans that overlap `limits`, in order.
    fn among(self, windows: &Windows, limits: Interval) -> Vec<usize> {
        let limits = limits.intersection(match self {
            Self::Within(times) => times,
            Self::Around(times) => windows.near(times.middle(), NEIGHBOURS).fold(times, Interval::hull),
            _ => limits,
        });
        let Ok((Touched { start, end }, _)) = windows.touched(limits, 0) else { return Vec::new() };
        let all = start.max(1)..end.min(windows.count()) + 1;
        match self {
            Self::All | Self::Within(_) | Self::Around(_) => all.collect(),
            Self::First(count) => all.take(count).collect(),
            Self::Last(count) => all.clone().skip(all.len().saturating_sub(count)).collect(),
            Self::AfterLongestGaps(count) => {
                let mut all: Vec<usize> = all.collect();
                if all.len() > count {
                    let gap = |&index: &usize| Reverse(windows.start(index) - windows.end(index - 1));
                    all.select_nth_unstable_by_key(count, gap);
                    all.truncate(count);
                    all.sort_unstable();
                }
                all
            }
        }
    }
}

impl Search<'_> {
    /// Tries `excerpt` from each of `origins`, which is given the stamp of its first event.
    pub fn attempt(
        &self,
        Excerpt(excerpt): &Excerpt,
        origins: impl Fn(i64) -> Origins,
    ) -> Result<Found, NoMatch> {
        let Some(&first) = excerpt.first() else { return Err(NoMatch::default()) };
        let origins = origins(self.stamps.at(first));
        let origins: Vec<Vec<usize>> =
            self.candidates.iter().map(|allowed| origins.among(allowed.of(first).1, self.limits)).collect();
        let mut tasks = Vec::new();
        for (candidate, origins) in origins.iter().enumerate() {
            for origins in origins.chunks(WINDOWS_PER_TASK) {
                tasks.extend((0..self.rates.len()).map(|rates| (candidate, rates, origins)));
            }
        }
        let tried: usize = tasks.iter().map(|task| task.2.len()).sum();
        let (length, kept) = STAGES[0];
        let opening = &excerpt[..length.min(excerpt.len())];
        let first_stage = tasks.into_par_iter().map(|(candidate, rates, origins)| {
            let mut hints = vec![0; opening.len()];
            let tries = origins.iter().filter_map(|&origin| {
                let mut attempt = self.start(candidate, rates, origin, first)?;
                self.advance(&mut attempt, opening, &mut hints);
                (attempt.score > 0.0).then_some(attempt)
            });
            best(tries.collect(), kept)
        });
        let mut tries = first_stage.reduce(Vec::new, |a, b| best([a, b].concat(), kept));
        tries.sort_unstable_by(Try::rank);

        for ((reached, kept), (length, _)) in STAGES.into_iter().zip(&STAGES[1..]) {
            let events = &excerpt[..excerpt.len().min(*length)];
            let alive: Vec<_> =
                tries.iter_mut().filter(|attempt| attempt.survived == reached).take(kept).collect();
            alive.into_par_iter().for_each(|attempt| self.advance(attempt, events, &mut []));
            tries.sort_unstable_by(Try::rank);
        }
        self.judge(&tries, excerpt, tried, &origins)
    }

    fn start(&self, candidate: usize, rates: usize, origin: usize, event: usize) -> Option<Try> {
        let (set, windows) = self.candidates[candidate].of(event);
        let (stamp, times) = (self.stamps.at(event), windows.span(origin).intersection(self.limits));
        windows.is_window(origin).then_some(Try {
            candidate: candidate as u32,
            rates: rates as u32,
            origin,
            survived: 1,
            score: 0.0,
            anchors: [Point::new(stamp, times.start), Point::new(stamp, times.end)],
            at: (set, Touched::at(origin)),
            last_earned: (0, Touched::at(origin)),
        })
    }

    /// Carries a try through `events` until it meets a gap. `hints`, if given, has a slot for each event.
    #[inline]
    fn advance(&self, attempt: &mut Try, events: &[usize], hints: &mut [usize]) {
        let (allowed, rates) =
            (self.candidates[attempt.candidate as usize], self.rates[attempt.rates as usize]);
        while let Some(&event) = events.get(attempt.survived) {
            let (stamp, (set, windows)) = (self.stamps.at(event), allowed.of(event));
            let times = attempt.times(stamp, rates);
            if times.start > self.limits.end || times.end < self.limits.start {
                return;
            }
            let hint = hints.get_mut(attempt.survived);
            let touched = windows.touched(times, hint.as_deref().copied().unwrap_or(attempt.at.1.start));
            if let Some(hint) = hint {
                *hint = touched.map_or_else(|next| next, |(touched, _)| touched.start);
            }
            let Ok((touched, hull)) = touched else { return };
            if set != attempt.at.0 || !touched.overlaps(attempt.at.1) {
                let step = stamp.abs_diff(self.stamps.at(events[attempt.survived - 1])) as f64 * rates.most;
                let earned = windows.surprise(touched, hull, times.length(), Ticks(step as i64));
                if earned > 0.0 {
                    (attempt.score, attempt.last_earned) =
                        (attempt.score + earned, (attempt.survived, touched));
                }
            }
            if hull.start > times.start {
                attempt.anchors[0] = Point::new(stamp, hull.start);
            }
            if hull.end < times.end {
                attempt.anchors[1] = Point::new(stamp, hull.end);
            }
            attempt.at = (set, touched);
            attempt.survived += 1;
        }
    }

    fn judge(
        &self,
        ranked: &[Try],
        excerpt: &[usize],
        tried: usize,
        origins: &[Vec<usize>],
    ) -> Result<Found, NoMatch> {
        let Some(winner) = ranked.first() else { return Err(NoMatch::default()) };
        let (candidate, rates) = (winner.candidate as usize, winner.rates as usize);
        let mut path: Vec<Try> =
            self.start(candidate, rates, winner.origin, excerpt[0]).into_iter().collect();
        for length in 2..=winner.survived {
            let mut next = path[length - 2];
            self.advance(&mut next, &excerpt[..length], &mut []);
            path.push(next);
        }
        // Tries from neighbouring windows, or at neighbouring rates, can end up on the winner's path.
        let differs = |other: &&Try| {
            let (event, theirs) = other.last_earned;
            let same =
                path.get(event).map_or(other.origin == winner.origin, |step| step.at.1.overlaps(theirs));
            other.candidate != winner.candidate || !same
        };
        let runner_up = ranked.iter().find(differs).map_or(0.0, |other| other.score);
        let margin = Margin { best: winner.score, runner_up };
        let needed = CERTAINTY + 2.0 * (tried as f32).ln();
        let stands_out = winner.score >= needed.max(MARGIN * runner_up);
        if !stands_out || self.may_be_luck(&path, excerpt, tried, &origins[candidate]) {
            return Err(NoMatch { margin, ambiguous: runner_up >= 2.0 * needed, may_be_luck: stands_out });
        }
        // Seed from the middle of the try. By then it has converged, and whatever ended it is still far away.
        let settled = path[path.partition_point(|step| step.score < winner.score / 2.0)];
        let (events, event) = (&excerpt[..settled.survived], excerpt[settled.survived - 1]);
        // A try that joins the winner later can be the right one, if the windows before are close together.
        let joining = ranked.iter().filter(|other| !differs(other)).take(JOINING).filter_map(|other| {
            let mut again = self.start(candidate, other.rates as usize, other.origin, excerpt[0])?;
            self.advance(&mut again, events, &mut []);
            (again.survived == events.len() && MARGIN * other.score >= winner.score).then_some(again)
        });
        let times = |attempt: &Try| attempt.times(self.stamps.at(event), self.rates[rates]);
        let beside = self.survivors_beside(winner, &settled, excerpt);
        let [earliest, latest] = joining.chain(beside).fold([settled; 2], |[earliest, latest], other| {
            [
                min_by_key(earliest, other, |each| times(each).start),
                max_by_key(latest, other, |each| times(each).end),
            ]
        });
        let seed = Seed { event, earliest: earliest.anchors[0], latest: latest.anchors[1] };
        Ok(Found { candidate, rates: self.rates[rates], seed, margin })
    }

    /// The tries from the windows next to the `winner`'s that last as long, each as far as it is `settled`. Windows come
    /// in groups, such as a short one for an interrupt and then a long one. The short one scores more, and that proves nothing.
    fn survivors_beside(&self, winner: &Try, settled: &Try, excerpt: &[usize]) -> Vec<Try> {
        let (candidate, rates) = (winner.candidate as usize, self.rates[winner.rates as usize]);
        let [first, middle, last] =
            [1, settled.survived, winner.survived].map(|it| self.stamps.at(excerpt[it - 1]));
        let spacing = last.abs_diff(first) as f64 * rates.middle() / winner.survived as f64;
        let near = settled.times(middle, rates).widened(Ticks((spacing / CLOSER) as i64));
        let count = self.candidates[candidate].of(excerpt[0]).1.count();
        let origins = winner.origin.saturating_sub(GROUP).max(1)..=(winner.origin + GROUP).min(count);
        let survivors = origins.filter(|&origin| origin != winner.origin).filter_map(|origin| {
            let mut halfway = self.start(candidate, winner.rates as usize, origin, excerpt[0])?;
            self.advance(&mut halfway, &excerpt[..settled.survived], &mut []);
            let mut whole = Some(halfway).filter(|it| it.times(middle, rates).overlaps(near))?;
            self.advance(&mut whole, &excerpt[..winner.survived], &mut []);
            (whole.survived == winner.survived).then_some(halfway)
        });
        survivors.collect()
    }

    /// Whether a try that took this `path` may be a whole number of periods off. It was `tried` so often in all, and from
    /// these `origins` of its own candidate.
    fn may_be_luck(&self, path: &[Try], excerpt: &[usize], tried: usize, origins: &[usize]) -> bool {
        let (allowed, rates) =
            (self.candidates[path[0].candidate as usize], self.rates[path[0].rates as usize]);
        let steps =
            path.array_windows().zip(&excerpt[1..]).filter(|([before, after], _)| after.score > before.score);
        let hit = |([before, after], &event): (&[Try; 2], &usize)| Hit {
            windows: allowed.of(event).1,
            span: after.at.1.start,
            times: before.times(self.stamps.at(event), rates),
            score: after.score - before.score,
        };
        let windows = allowed.of(excerpt[0]).1;
        let shifts = Interval::new(origins[0], origins[origins.len() - 1])
            .map(|origin| windows.start(origin) - windows.start(path[0].origin));
        let needed = CERTAINTY_OF_PERIOD + (tried as f32).ln();
        !luck::is_ruled_out(&steps.map(hit).collect::<Vec<_>>(), shifts, needed)
    }
}

impl Try {
    /// When the next event can have happened, if it has this `stamp`.
    #[inline]
    fn times(&self, stamp: i64, rates: Rates) -> Interval {
        Interval::new(rates.floor(self.anchors[0], stamp), rates.ceiling(self.anchors[1], stamp))
    }

    /// Highest score first. Ties are broken in a way that does not depend on thread scheduling.
    fn rank(&self, other: &Self) -> std::cmp::Ordering {
        let place = |attempt: &Self| (attempt.candidate, attempt.origin, attempt.rates);
        other.score.total_cmp(&self.score).then(place(self).cmp(&place(other)))
    }
}

/// The `count` highest scores, in any order.
fn best(mut tries: Vec<Try>, count: usize) -> Vec<Try> {
    if tries.len() > count {
        tries.select_nth_unstable_by(count, Try::rank);
        tries.truncate(count);
    }
    tries
}
