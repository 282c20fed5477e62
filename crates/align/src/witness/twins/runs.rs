//! Finds the runs of context switches that two tracers share.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use syncline_clock::{Point, Ticks};

use super::{ByCpu, Switch, timing};
use crate::facts::keep_unique;

/// So many switches in a row make a phrase, and a phrase that each trace has once anchors a match.
const PHRASE: usize = 8;
/// Among two or three threads most of those recur. Longer ones are used too if under one switch in so many is an anchor.
const LONG_PHRASE: usize = 6 * PHRASE;
const FEW_ANCHORS: usize = 4;
/// So many equal switches in a row are no coincidence.
const SURE: usize = 16 * PHRASE;
/// The intervals of true twins agree at least so many times better than those of other switches.
const CLEARLY: i64 = 4;

type Twin<'s> = (&'s Switch, &'s Switch);

/// Switches of one CPU that have the same threads in both traces.
#[derive(Clone, Copy)]
struct Run<'s> {
    cpu: u32,
    switches: [&'s [Switch]; 2],
    /// The index of the first in each trace.
    starts: [usize; 2],
}

impl<'s> Run<'s> {
    fn len(self) -> usize {
        self.switches[0].len()
    }

    fn precedes(self, other: Self) -> bool {
        self.cpu != other.cpu || (0..2).all(|side| self.starts[side] + self.len() <= other.starts[side])
    }

    /// Each own switch, with the other trace's that is `later` by so many.
    fn twins(self, later: usize) -> impl Iterator<Item = Twin<'s>> {
        self.switches[0].iter().zip(&self.switches[1][later..])
    }

    fn jitter(self, later: usize) -> i64 {
        timing::jitter(self.twins(later).map(|(own, other)| Point::new(own.stamp, other.stamp))).unwrap_or(0)
    }
}

/// For each CPU, the pairs of switches that are one and the same. Rounding can put a pair off by `slack`.
pub(super) fn twins<'s>(own: &'s ByCpu, other: &'s ByCpu, slack: Ticks) -> BTreeMap<u32, Vec<Twin<'s>>> {
    let of_cpu = |(&cpu, own): (&u32, &'s Vec<Switch>)| Some(runs(cpu, own, other.get(&cpu)?));
    let mut all = Vec::from_iter(own.iter().filter_map(of_cpu).flatten());
    // Among few threads, a short run can reach a hole or an end by chance. So the longer ones go first, and its timing
    // must speak for it. Two switches later, a thread that ran between idle periods is at the same point again.
    all.sort_by_key(|run| Reverse(run.len()));
    let usual = all.first().map_or(0, |longest| longest.jitter(0) + slack.0);
    let is_real = |run: &Run<'_>| {
        run.len() >= SURE || run.jitter(0) <= usual.saturating_mul(CLEARLY).min(run.jitter(2) / CLEARLY)
    };
    let mut kept: BTreeMap<(u32, usize), Run<'s>> = BTreeMap::new();
    for run in all.into_iter().filter(is_real) {
        let place = (run.cpu, run.starts[0]);
        if kept.range(..place).next_back().is_none_or(|(_, before)| before.precedes(run))
            && kept.range(place..).next().is_none_or(|(_, &after)| run.precedes(after))
        {
            kept.insert(place, run);
        }
    }
    let mut by_cpu: BTreeMap<u32, Vec<Twin<'s>>> = BTreeMap::new();
    kept.into_values().for_each(|run| by_cpu.entry(run.cpu).or_default().extend(run.twins(0)));
    by_cpu
}

fn runs<'s>(cpu: u32, own: &'s [Switch], other: &'s [Switch]) -> Vec<Run<'s>> {
    // For each difference of the indices, where the last run ends.
    let (mut runs, mut reached) = (Vec::new(), FxHashMap::default());
    let mut all = anchors(own, other, PHRASE);
    if all.len() < own.len().min(other.len()) / FEW_ANCHORS {
        all.extend(anchors(own, other, LONG_PHRASE));
    }
    all.sort_unstable();
    for (i, j) in all {
        let end = reached.entry(i.wrapping_sub(j)).or_insert(0);
        if i < *end {
            continue;
        }
        let is_joined = |back: usize| !own[i - back].after_hole && !other[j - back].after_hole;
        let back = (0..i.min(j))
            .take_while(|&back| is_joined(back) && own[i - back - 1].key == other[j - back - 1].key)
            .count();
        let same = |(a, b): &Twin<'_>| a.key == b.key && !a.after_hole && !b.after_hole;
        let on = 1 + own[i + 1..].iter().zip(&other[j + 1..]).take_while(same).count();
        *end = i + on;
        // True twins run on to a hole or an end. A run that stops at a difference was a coincidence, or met a hole that left no
        // mark. Its last switches can then be from beyond that.
        let differs =
            own.get(i + on).zip(other.get(j + on)).is_some_and(|(a, b)| !a.after_hole && !b.after_hole);
        let [early, late] = [is_joined(back), differs].map(|differs| if differs { PHRASE } else { 0 });
        if back + on >= if differs { SURE } else { PHRASE + early } {
            let (starts, length) = ([i, j].map(|anchor| anchor - back + early), back + on - early - late);
            runs.push(Run {
                cpu,
                starts,
                switches: [&own[starts[0]..][..length], &other[starts[1]..][..length]],
            });
        }
    }
    runs
}

/// The indices of the phrases of this `length` that each trace has just once.
fn anchors(own: &[Switch], other: &[Switch], length: usize) -> Vec<(usize, usize)> {
    let phrases = |switches: &[Switch]| {
        let hash = |phrase: &[Switch]| {
            phrase.iter().fold(0u64, |hash, each| {
                (hash.rotate_left(23) ^ each.key).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            })
        };
        let mut phrases: Vec<(u64, usize)> = switches.windows(length).map(hash).zip(0..).collect();
        keep_unique(&mut phrases, |phrase| phrase.0);
        phrases
    };
    let theirs = phrases(other);
    let anchors = phrases(own).into_iter().filter_map(|(hash, index)| {
        Some((index, theirs[theirs.binary_search_by_key(&hash, |phrase| phrase.0).ok()?].1))
    });
    anchors.collect()
}
