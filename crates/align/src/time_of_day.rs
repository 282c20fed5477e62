//! The time of day along the timeline.

use jiff::tz::TimeZone;
use syncline_clock::{Chain, Interval, Time, Wall};

use crate::finding::Jump;

/// The wall clock of the reference's machine, or if nothing shows that, of another machine.
#[derive(Clone, Debug, Default)]
pub struct WallClock {
    /// In order.
    pieces: Vec<Piece>,
    steps: Vec<Jump>,
    /// An input of the machine whose clock it is.
    pub(crate) input: usize,
    pub(crate) is_borrowed: bool,
    pub(crate) log_zone: Option<TimeZone>,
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
        Self { pieces: pieces.into_iter().map(piece).collect(), steps, ..Self::default() }
    }

    fn piece(&self, time: Time) -> Option<&Piece> {
        let piece = self.pieces.get(self.pieces.partition_point(|piece| piece.times.end < time))?;
        piece.times.contains(time).then_some(piece)
    }

    /// `None` where nothing gives the time of day: also around a step, and after one of unknown size.
    pub fn at(&self, time: Time) -> Option<Wall> {
        self.piece(time).map(|piece| Wall(piece.to_wall.map(time.0).estimate))
    }

    /// An input of the machine whose clock this is.
    pub fn input(&self) -> usize {
        self.input
    }

    /// Whether that is not the reference's machine.
    pub fn is_borrowed(&self) -> bool {
        self.is_borrowed
    }

    /// In nanoseconds: how far off [`at`](Self::at) can be for a borrowed clock. `None` if nothing limits it.
    pub fn error_at(&self, time: Time) -> Option<u64> {
        let piece = self.piece(time)?;
        piece.to_time.map(piece.to_wall.map(time.0).estimate).error()
    }

    /// The zone that the logs are written in. If they differ, that of a log of this clock's machine.
    pub fn log_zone(&self) -> Option<&TimeZone> {
        self.log_zone.as_ref()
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
