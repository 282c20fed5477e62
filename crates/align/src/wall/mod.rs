//! The time of day along the timeline.

mod history;
mod sources;

pub(crate) use history::{History, Stretch, Worth};
pub(crate) use sources::{caveats, histories};
use syncline_clock::{Chain, Curve, Link, Rate, Time, Wall};

use crate::Jump;
use crate::routes::Route;
use crate::scale::Scale;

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
    from: Time,
    to: Time,
    to_wall: Chain,
    to_time: Chain,
}

impl WallClock {
    pub(crate) fn new(history: &History, route: &Route, scale: Scale) -> Self {
        let onward = route.common.then(&Link::assumed(Curve::line(0, scale.offset, scale.rate)).into());
        let time = |raw: i64| {
            if [i64::MIN, i64::MAX].contains(&raw) { Time(raw) } else { Time(onward.map(raw).estimate) }
        };
        let pieces = history.stretches.iter().filter(|_| history.is_utc).map(|stretch| {
            let to_time = Chain::from(Link::assumed(stretch.link.estimate.clone())).then(&onward);
            Piece {
                from: time(stretch.sure.0),
                to: time(stretch.sure.1),
                to_wall: to_time.inverse(),
                to_time,
            }
        });
        let length = |nanoseconds: i64| {
            Rate::from_f64(history.rate * route.rate.unwrap_or(1.0) * scale.rate.to_f64()).apply(nanoseconds)
        };
        let steps = history.steps.iter().map(|step| Jump {
            after: time(step.after),
            before: time(step.before),
            size: step.size.map(length),
        });
        Self { pieces: pieces.collect(), steps: steps.collect() }
    }

    /// `None` where nothing gives the time of day: also around a step, and after one of unknown size.
    pub fn at(&self, time: Time) -> Option<Wall> {
        let piece = self.pieces.get(self.pieces.partition_point(|piece| piece.to < time))?;
        (piece.from <= time).then(|| Wall(piece.to_wall.map(time.0).estimate))
    }

    /// Every instant at which the wall clock showed `wall`: none if it was skipped, two if it was repeated.
    pub fn times_of(&self, wall: Wall) -> Vec<Time> {
        let within = |piece: &Piece| {
            Some(Time(piece.to_time.map(wall.0).estimate))
                .filter(|time| (piece.from..=piece.to).contains(time))
        };
        self.pieces.iter().filter_map(within).collect()
    }

    /// The times that it was set, in order.
    pub fn steps(&self) -> &[Jump] {
        &self.steps
    }
}
