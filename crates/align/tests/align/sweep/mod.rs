//! Workloads crossed with overlaps, troubles, clocks and strangers. Every bound must hold, and wherever the evidence
//! allows one it must exist.

mod cpus;
mod guests;
mod logs;
mod messages;

use std::ops::Range;

use fastrand::Rng;
use syncline_clock::Placed;
use syncline_sim::{MS, SECOND};

pub const START: i64 = 100 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workload {
    Periodic,
    /// With a wake-up at random now and then.
    MostlyPeriodic,
    Bursty,
    /// It is hardly ever out of its windows.
    Busy,
    Idle,
}

pub const WORKLOADS: [Workload; 5] =
    [Workload::Periodic, Workload::MostlyPeriodic, Workload::Bursty, Workload::Busy, Workload::Idle];
pub const LENGTHS: [i64; 2] = [2 * SECOND, 180 * SECOND];

impl Workload {
    /// When it wakes, in order.
    pub fn wakes(self, rng: &mut Rng, length: i64) -> Vec<i64> {
        let mean = (length / 2_000).min(20 * MS);
        let mut at_random = |mean: i64| {
            let next = |at: &i64| {
                Some(at + (-rng.f64().ln() * mean as f64) as i64).filter(|&at| at < START + length)
            };
            std::iter::successors(Some(START), next).collect::<Vec<_>>()
        };
        let periodic = || (START..START + length).step_by(mean as usize);
        let mut wakes: Vec<i64> = match self {
            Self::Periodic => periodic().collect(),
            Self::MostlyPeriodic => periodic().chain(at_random(25 * mean)).collect(),
            Self::Bursty => at_random(10 * mean)
                .into_iter()
                .flat_map(|at| (0..10).map(move |step| at + step * MS / 20))
                .collect(),
            Self::Busy => at_random(mean),
            Self::Idle => at_random(4 * mean),
        };
        wakes.sort_unstable();
        wakes
    }
}

/// The times of a trace that may start late, and may stop early.
pub fn traced(rng: &mut Rng, length: i64) -> Range<i64> {
    let mut cut = || if rng.bool() { rng.i64(length / 20..length / 4) } else { -SECOND };
    START + cut()..START + length - cut()
}

/// What is wrong with the `places` of events whose true times are `truth`. If `wanted` gives some times and a
/// bound, four fifths of the events at those times must have one as tight.
pub fn fault(places: &[Placed], truth: &[i64], wanted: Option<(Range<i64>, u64)>) -> Option<String> {
    let both = || places.iter().zip(truth);
    if let Some((placed, truth)) = both()
        .find(|(placed, truth)| placed.error.is_some_and(|error| placed.time.0.abs_diff(**truth) > error))
    {
        return Some(format!("an event is at {truth}, not {placed:?}"));
    }
    let (times, bound) = wanted?;
    let judged = truth.iter().filter(|truth| times.contains(truth)).count();
    let tight = both()
        .filter(|(placed, truth)| times.contains(truth) && placed.error.is_some_and(|error| error <= bound))
        .count();
    (5 * tight < 4 * judged).then(|| format!("only {tight} of {judged} events are within {bound} ns"))
}

#[track_caller]
pub fn assert_no_faults(faults: Vec<String>) {
    assert!(faults.is_empty(), "{} cases fail:\n{}", faults.len(), faults.join("\n"));
}
