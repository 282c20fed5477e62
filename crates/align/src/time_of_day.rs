//! The time of day along the timeline.

use syncline_clock::{Chain, Interval, Time, Wall};

use crate::finding::Jump;

/// The wall clock of the reference's machine.
#[derive(Clone, Debug, Default)]
pub struct WallClock {
    /// In order.
    pieces: Vec<Piece>,
    steps: Vec<Jump>,
}

/// A time in which the wall clock was certainly not set.
#[derive(Clone, Debug)]
struct Piece {
    times: Interval<Time>,
    to_wall: Chain,
    to_time: Chain,
}

impl WallClock {
    /// Each of `pieces` has its times, and the way to them from the time of day.
    pub(crate) fn new(pieces: impl IntoIterator<Item = (Interval<Time>, Chain)>, steps: Vec<Jump>) -> Self {
        let piece =
            |(times, to_time): (Interval<Time>, Chain)| Piece { times, to_wall: to_time.inverse(), to_time };
        Self { pieces: pieces.into_iter().map(piece).collect(), steps }
    }

    /// `None` where nothing gives the time of day: also around a step, and after one of unknown size.
    pub fn at(&self, time: Time) -> Option<Wall> {
        let piece = self.pieces.get(self.pieces.partition_point(|piece| piece.times.end < time))?;
        piece.times.contains(time).then(|| Wall(piece.to_wall.map(time.0).estimate))
    }

    /// Every instant at which the wall clock showed `wall`: none if it was skipped, two if it was repeated.
    pub fn times_of(&self, wall: Wall) -> Vec<Time> {
        let within = |piece: &Piece| {
            Some(Time(piece.to_time.map(wall.0).estimate)).filter(|&time| piece.times.contains(time))
        };
        self.pieces.iter().filter_map(within).collect()
    }

    /// The times that it was set, in order.
    pub fn steps(&self) -> &[Jump] {
        &self.steps
    }
}
