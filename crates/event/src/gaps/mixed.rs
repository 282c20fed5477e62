//! Finds a coarse clock's stamps among precise ones: far more pairs of stamps are whole ticks apart than chance explains.

use rustc_hash::FxHashSet;

use super::{Gap, Grid, MOST_TICK_DRIFT};

/// Each stamp is paired with so many after it.
const NEIGHBOURS: usize = 4;
/// A task that a timer wakes is whole ticks apart only roughly. So the pairs that fit must be so many times as many as
/// those that miss by up to so many tolerances.
const SHARPLY: usize = 3;
const NEAR_MISS: f64 = 4.0;
/// A periodic task gives a few different distances that fit.
const FEWEST_SORTS: f64 = 8.0;

pub(super) fn distances<'a>(series: impl Iterator<Item = &'a [Gap]>) -> Vec<Gap> {
    let sum = |gaps: &[Gap]| Gap {
        length: gaps.iter().fold(0, |sum, gap| gap.length.saturating_add(sum)),
        repeats: 0,
    };
    series.flat_map(|series| (1..=NEIGHBOURS).flat_map(move |count| series.windows(count).map(sum))).collect()
}

/// The logarithm of the odds that some of the `distances` are between stamps on `grid`.
pub(super) fn evidence(distances: &[Gap], grid: Grid) -> f64 {
    // For each: its ticks, the drift that makes them whole, and how far off that may be.
    let (mut pairs, mut expected, mut finest) = (Vec::new(), 0.0, MOST_TICK_DRIFT);
    for &gap in distances.iter().filter(|&&gap| 2.0 * MOST_TICK_DRIFT * grid.length(gap) < grid.tick) {
        let (length, tolerance) = (grid.length(gap), grid.tolerance(gap));
        expected += 2.0 * tolerance / grid.tick;
        let ticks = (length / grid.tick + 0.5) as u64;
        if ticks > 0 && grid.can_fit(gap) {
            pairs.push((ticks, length / (ticks as f64 * grid.tick) - 1.0, tolerance / length));
            finest = finest.min(tolerance / length);
        }
    }
    let ends = pairs.iter().flat_map(|&(_, drift, off)| [(drift - off, 1), (drift + off, -1)]);
    let mut ends = Vec::from_iter(ends);
    ends.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let fitting = ends.iter().scan(0, |count, &(drift, change)| {
        *count += change;
        Some((*count, drift))
    });
    let Some((_, best)) = fitting.max_by_key(|&(count, _)| count) else { return 0.0 };
    let within = |tolerances: f64| {
        pairs.iter().filter(move |&&(_, drift, off)| (drift - best).abs() <= 1.001 * tolerances * off)
    };
    let (hits, near) = (within(1.0).count(), within(NEAR_MISS).count());
    // A periodic program repeats its gaps, so each counts once.
    let sorts = FxHashSet::from_iter(within(1.0).map(|&(ticks, ..)| ticks)).len() as f64;
    if hits < SHARPLY * (near - hits) || sorts <= expected.max(FEWEST_SORTS) {
        return 0.0;
    }
    // Chernoff's bound on Poisson's tail, for each drift that could have been the best.
    sorts * (sorts / expected).ln() - sorts + expected - (MOST_TICK_DRIFT / finest).ln()
}
