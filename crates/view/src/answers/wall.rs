//! The time of day.

use serde::Serialize;
use syncline_clock::Placed;

use crate::grid::{Grid, Offset};
use crate::stage::Stage;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TimeOfDay {
    /// Since 1970.
    nanoseconds: String,
    /// How many decimals of a second are known.
    digits: u32,
}

impl From<syncline_timeline::TimeOfDay> for TimeOfDay {
    fn from(day: syncline_timeline::TimeOfDay) -> Self {
        Self { nanoseconds: day.wall.0.to_string(), digits: day.digits }
    }
}

/// The wall clock at both ends of a time in which it was not set.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct WallPiece {
    from: Offset,
    to: Offset,
    wall_from: String,
    wall_to: String,
    /// How far off it can be in the middle, if it is another machine's clock.
    error: Option<u64>,
}

pub fn at(stage: &Stage, time: Offset) -> Option<TimeOfDay> {
    let placed = Placed { time: stage.time(time), error: Some(0) };
    syncline_timeline::TimeOfDay::at(&stage.alignment.wall, placed).map(Into::into)
}

pub fn pieces(stage: &Stage, grid: Grid) -> Vec<WallPiece> {
    let wall = &stage.alignment.wall;
    let starts = [grid.from].into_iter().chain(wall.steps().iter().map(|step| stage.offset(step.before) + 1));
    let ends = wall.steps().iter().map(|step| stage.offset(step.after) - 1).chain([grid.end()]);
    let stretches = starts.zip(ends).map(|(from, to)| (from.max(grid.from), to.min(grid.end())));
    let piece = |(from, to): (Offset, Offset)| {
        let [first, last] = [from, to].map(|time| wall.at(stage.time(time)).map(|wall| wall.0.to_string()));
        let error = wall.error_at(stage.time(from.midpoint(to)));
        Some(WallPiece { from, to, wall_from: first?, wall_to: last?, error })
    };
    stretches.filter(|(from, to)| from < to).filter_map(piece).collect()
}
