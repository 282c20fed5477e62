//! How likely the best try of a search is to be luck, if the work is periodic.
//!
//! A try's score takes each hit for an independent chance. But a try that is a whole number of periods off hits most
//! windows. So the best try is copied to nearby windows, and the copies that do best show how likely each hit really was.

use super::spans::{Touched, Windows};
use crate::Interval;

/// The copies put one of this many hits into one of its neighbouring windows...
const ANCHORS: usize = 4;
/// ...of which this many are tried on each side.
const NEIGHBOURS: usize = 32;
/// How many of the copies count as the best.
const BEST: usize = 16;
/// Most tries are settled by this many hits. If not, four times as many are looked at, and so on.
const FIRST_HITS: usize = 32;

/// An event of a try that added to its score.
#[derive(Clone, Copy)]
pub(super) struct Hit<'a> {
    pub windows: &'a Windows,
    /// The index of the first span that it touched.
    pub span: usize,
    /// When the event could have happened, going by those before it.
    pub times: Interval,
    pub score: f32,
}

impl Hit<'_> {
    /// Whether it would be a hit too if it were each of the sorted `shifts` later. `None` where nothing was recorded.
    fn repeats(&self, shifts: &[i64]) -> impl Iterator<Item = Option<bool>> {
        let mut hint = self.span;
        shifts.iter().map(move |shift| {
            let touched = self.windows.touched(self.times.map(|time| time + shift), hint);
            hint = touched.map_or_else(|next| next, |(touched, _)| touched.start);
            match touched {
                Ok((Touched { start, end }, _)) => {
                    (start < end || self.windows.is_window(start)).then_some(true)
                }
                Err(_) => Some(false),
            }
        })
    }
}

/// Whether `hits` score `needed` even against copies that are moved by one of the `shifts`.
pub(super) fn is_ruled_out(hits: &[Hit<'_>], shifts: Interval, needed: f32) -> bool {
    let first = &hits[..hits.len().min(FIRST_HITS)];
    let moves = first.iter().step_by(first.len().div_ceil(ANCHORS).max(1)).flat_map(|hit| {
        let own = hit.windows.start(hit.span);
        hit.windows.near(own, NEIGHBOURS).map(move |window| window.start - own)
    });
    let mut moves: Vec<i64> = moves.filter(|&shift| shift != 0 && shifts.contains(shift)).collect();
    moves.sort_unstable();
    let mut counts = std::iter::successors(Some(first.len()), |&count| {
        (count < hits.len()).then(|| hits.len().min(4 * count))
    });
    counts.any(|count| score_against(&hits[..count], &moves) >= needed)
}

fn score_against(hits: &[Hit<'_>], shifts: &[i64]) -> f32 {
    let mut tallies = vec![(0.0, 0.0); shifts.len()];
    for hit in hits {
        tallies
            .iter_mut()
            .zip(hit.repeats(shifts))
            .for_each(|(tally, outcome)| *tally = count(*tally, outcome));
    }
    let shares = tallies.iter().map(|(repeated, known)| repeated / (known + 1.0));
    let mut copies: Vec<(f32, i64)> = shares.zip(shifts.iter().copied()).collect();
    copies.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut best = Vec::from_iter(copies.iter().take(BEST).map(|&(_, shift)| shift));
    best.sort_unstable();
    let score = |hit: &Hit<'_>| {
        let (repeated, known) = hit.repeats(&best).fold((0.0, 0.0), count);
        if repeated > 0.0 { (known / repeated).ln().min(hit.score) } else { hit.score }
    };
    hits.iter().map(score).sum()
}

/// Adds an `outcome` to how many are hits, and how many are known.
fn count((hits, known): (f32, f32), outcome: Option<bool>) -> (f32, f32) {
    (hits + f32::from(outcome == Some(true)), known + f32::from(outcome.is_some()))
}
