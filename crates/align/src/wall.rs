//! The time of day along the timeline.

use syncline_clock::{Time, Wall};

/// The wall clock of the reference's machine.
#[derive(Clone, Debug, Default)]
pub struct WallClock {
    offset: Option<i64>,
}

impl WallClock {
    /// `None` where nothing gives the time of day.
    pub fn at(&self, time: Time) -> Option<Wall> {
        self.offset.map(|offset| Wall(time.0.saturating_add(offset)))
    }

    /// Every instant at which the wall clock showed `wall`: none if it was skipped, two if it was repeated.
    pub fn times_of(&self, wall: Wall) -> Vec<Time> {
        self.offset.map(|offset| Time(wall.0.saturating_sub(offset))).into_iter().collect()
    }

    /// The times that it was set, in order.
    pub fn steps(&self) -> &[crate::Jump] {
        &[]
    }
}
