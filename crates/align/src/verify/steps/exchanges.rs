//! Finds the nearest messages that confirm an offset from both sides.

use syncline_clock::{Evidence, Interval, Side};

/// The readings of the messages in each direction, in order.
pub(super) struct Exchanges([Vec<i64>; 2]);

impl Exchanges {
    pub fn of(pairs: &[Evidence]) -> Self {
        let of_side = |side| pairs.iter().filter(|pair| pair.side == side).map(|pair| pair.x).collect();
        Self([Side::Lower, Side::Upper].map(of_side))
    }

    /// `readings`, and on each side those up to the nearest messages of both directions. No step is beyond these.
    pub fn around(&self, readings: Interval) -> Interval {
        let nearest = self.0.iter().flat_map(|side| {
            let before = side[..side.partition_point(|&x| x < readings.start)].last();
            [before, side.get(side.partition_point(|&x| x <= readings.end))]
        });
        nearest.flatten().map(|&x| Interval::at(x)).fold(readings, Interval::hull)
    }
}
