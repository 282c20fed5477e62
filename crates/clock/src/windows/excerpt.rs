//! Which of a sequence's events a search tries.

use std::ops::Range;

use crate::Readings;

/// The most events in an excerpt.
pub(super) const LENGTH: usize = 4096;
/// Events in the middle of a burst add little information. So an excerpt of a long recording keeps only the events
/// next to the longest gaps, which are one gap in this many.
const THINNING: usize = 8;
/// This many consecutive gaps are rated together for how unusual they are.
const PASSAGE: usize = 12;

/// Indices of events, in the order to try them.
#[derive(Clone, Debug)]
pub struct Excerpt(pub(super) Vec<usize>);

impl Excerpt {
    /// The first events of `range`.
    pub fn forwards(range: Range<usize>) -> Self {
        Self(range.take(LENGTH).collect())
    }

    /// The last events of `range`, going back.
    pub fn backwards(range: Range<usize>) -> Self {
        Self(range.rev().take(LENGTH).collect())
    }

    /// Excerpts of `range` by their `number`: from the middle, from the start, back from the end, and then
    /// from the quarters, the eighths and so on.
    pub fn numbered(stamps: &Readings, range: Range<usize>, number: usize) -> Self {
        let reach = if range.len() >= LENGTH { LENGTH * THINNING / 2 } else { LENGTH };
        let events: Vec<usize> = match number {
            2 => range.rev().take(reach).collect(),
            _ => (start_of(&range, number)..range.end).take(reach).collect(),
        };
        if reach == LENGTH || events.len() <= LENGTH / 4 {
            return Self(events);
        }
        let readings: Vec<i64> = events.iter().map(|&event| stamps.at(event)).collect();
        let silences: Vec<u64> = readings.array_windows().map(|[a, b]| a.abs_diff(*b)).collect();
        let rank = silences.len() - silences.len() / THINNING;
        let long = *silences.clone().select_nth_unstable(rank).1;
        let pairs = events.array_windows::<2>().zip(silences).filter(|&(_, silence)| silence >= long);
        let mut kept: Vec<usize> = pairs.flat_map(|(pair, _)| *pair).collect();
        kept.dedup();
        Self(kept)
    }

    /// Starts after the longest gap near the start of excerpt `number`.
    pub fn after_longest_silence(stamps: &Readings, range: Range<usize>, number: usize) -> Self {
        let near = nearby(&range, number).skip(1);
        let start = near.max_by_key(|&event| stamps.at(event) - stamps.at(event - 1)).unwrap_or(range.start);
        Self::forwards(start..range.end)
    }

    /// Starts at the most unusual gaps near the start of excerpt `number`. In a workload that is mostly periodic,
    /// only such a place distinguishes one period from another.
    pub fn least_regular(stamps: &Readings, range: Range<usize>, number: usize) -> Self {
        let near = nearby(&range, number);
        // Lengths within about a fifth of each other are of one class.
        let class =
            |event: usize| (4.0 * ((stamps.at(event) - stamps.at(event - 1)) as f64 + 1.0).log2()) as u8;
        let classes: Vec<u8> = near.clone().skip(1).map(class).collect();
        let mut counts = [0u32; 256];
        classes.iter().for_each(|&class| counts[usize::from(class)] += 1);
        // A rare gap counts for less if it is short, because jitter alone makes short gaps differ.
        let weights: [u64; 256] =
            std::array::from_fn(|class| (class * classes.len()) as u64 / u64::from(counts[class].max(1)));
        let rarity = |passage: &[u8]| {
            let weight =
                |&class: &u8| u64::from(class) * u64::from(weights[usize::from(class)].max(1).ilog2());
            passage.iter().map(weight).sum::<u64>()
        };
        let rarest = classes.windows(PASSAGE).enumerate().max_by_key(|(_, passage)| rarity(passage));
        Self::forwards(near.start + rarest.map_or(0, |(index, _)| index)..range.end)
    }
}

fn start_of(range: &Range<usize>, number: usize) -> usize {
    let share = match number {
        0 => 0.5,
        1 => 0.0,
        2 => 0.875,
        _ => f64::from(((number - 1) as u32).reverse_bits()) / 2f64.powi(32),
    };
    range.start + (share * range.len() as f64) as usize
}

/// A sixteenth of `range`, from where excerpt `number` starts.
fn nearby(range: &Range<usize>, number: usize) -> Range<usize> {
    let start = start_of(range, number);
    start..(start + (range.len() / 16).clamp(2 * PASSAGE, 64 * LENGTH)).min(range.end)
}
