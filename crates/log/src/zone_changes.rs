//! Finds a log whose writers print their times in different zones.

use syncline_event::QUARTER_HOUR;

use crate::written::SECOND;

/// Lines that follow each other are usually closer than this.
const NEAR: i64 = 120 * SECOND;
/// Fewer can be steps of the clock.
const FEWEST: u64 = 4;

/// How often the time goes back by a quarter of an hour or more, and how often that is the difference between two zones.
#[derive(Default)]
pub struct ZoneChanges {
    far: u64,
    by_zones: u64,
}

impl ZoneChanges {
    /// A line is `setback` behind the one before.
    #[inline]
    pub fn add(&mut self, setback: i64) {
        if setback > QUARTER_HOUR - NEAR {
            self.far += 1;
            self.by_zones += u64::from(setback.saturating_add(NEAR) % QUARTER_HOUR <= NEAR + SECOND);
        }
    }

    pub fn are_evident(&self) -> bool {
        self.by_zones >= FEWEST && 2 * self.by_zones > self.far
    }
}
