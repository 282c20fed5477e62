//! Detects a clock that comes from a counter of 32,768 Hz, as on some ARM boards.

use std::collections::BTreeSet;

use crate::Clock;
use crate::gaps::MOST_TICK_DRIFT;

/// In nanoseconds.
const TICK: f64 = 1e9 / 32_768.0;
/// In nanoseconds: text cuts a stamp by up to this much.
const CUT: f64 = 1000.0;
/// A fine clock must be this unlikely to give the gaps that were seen.
const CHANCE: f64 = 1e-9;

/// Is given stamps in nanoseconds, and looks at them only until it has decided.
#[derive(Default)]
pub struct SlowCounter {
    previous: Option<i64>,
    /// The gaps so far, in ticks. Periodic work repeats them, so each counts once.
    seen: BTreeSet<u64>,
    /// The logarithm of the chance that a fine clock would give those.
    log_chance: f64,
    is_slow: Option<bool>,
}

impl SlowCounter {
    #[inline]
    pub fn add(&mut self, stamp: i64) {
        if self.is_slow.is_none()
            && let Some(previous) = self.previous.replace(stamp)
        {
            self.add_gap(previous.abs_diff(stamp) as f64);
        }
    }

    pub fn is_slow(&self) -> bool {
        self.is_slow == Some(true)
    }

    /// Adds the counter's tick to the resolution of `clock`, if the stamps have shown it.
    pub fn allow_for(&self, clock: &mut Clock) {
        if self.is_slow() {
            clock.resolution += (TICK * (1.0 + MOST_TICK_DRIFT)).ceil() as u64;
        }
    }

    fn add_gap(&mut self, gap: f64) {
        let (ticks, tolerance) = ((gap / TICK).round(), CUT + gap * MOST_TICK_DRIFT);
        if (gap - ticks * TICK).abs() > tolerance {
            self.is_slow = Some(false);
        } else if 2.0 * tolerance < TICK && self.seen.insert(ticks as u64) {
            self.log_chance += (2.0 * tolerance / TICK).ln();
            self.is_slow = (self.log_chance < CHANCE.ln()).then_some(true);
        }
    }
}
