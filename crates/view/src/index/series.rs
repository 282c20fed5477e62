//! Values over time, with a tree of their extremes, so that no zoom hides a spike.

use std::ops::Range;

use rustc_hash::FxHashMap;
use syncline_event::{ReadError, Value};
use syncline_timeline::{Entry, Filter};

use crate::Error;
use crate::grid::{Grid, Offset, leading};
use crate::stage::Stage;

const FAN_OUT: usize = 16;

/// A kind of event in one input, and one of its fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub input: usize,
    pub event: String,
    /// Empty for the event's thread.
    pub field: String,
}

type Extremes = (f64, f64);

pub struct Series {
    times: Vec<Offset>,
    /// The first level holds the values, and each later one the extremes of [`FAN_OUT`] of the level before.
    levels: Vec<Vec<Extremes>>,
}

fn extremes<'a>(parts: impl IntoIterator<Item = &'a Extremes>) -> Extremes {
    parts.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), |a, b| (a.0.min(b.0), a.1.max(b.1)))
}

pub fn number(value: &Value) -> Option<f64> {
    match *value {
        Value::Unsigned(number) => Some(number as f64),
        Value::Float(number) => Some(number).filter(|number| number.is_finite()),
        _ => value.as_integer().map(|number| number as f64),
    }
}

impl Probe {
    /// `None` for an event of another kind, or with no such field.
    fn read<'a>(&self, entry: &Entry<'a>) -> Option<Value<'a>> {
        if entry.position.input != self.input || entry.kind().name != self.event {
            None
        } else if self.field.is_empty() {
            entry.thread().tid.map(|tid| Value::Signed(tid.into()))
        } else {
            Some(entry.source().field(entry.event, entry.kind().field_index(&self.field)?))
        }
    }
}

/// Calls `visit` with the events of the probes that have a time, in order.
fn visit(
    stage: &Stage,
    probes: &[&Probe],
    mut visit: impl FnMut(&Entry, Offset, Option<u64>),
) -> Result<(), Error> {
    let timeline = stage.timeline()?;
    let (inputs, events) = probes.iter().map(|probe| (probe.input, probe.event.clone())).unzip();
    let selection = timeline.select(&Filter { inputs, events, ..Filter::default() })?;
    Ok(timeline.visit(&selection, |entry| {
        if let Some(placed) = entry.placed {
            visit(&entry, stage.offset(placed.time), placed.error);
        }
        Ok::<_, ReadError>(())
    })?)
}

impl Series {
    pub fn of_field(stage: &Stage, probe: &Probe) -> Result<Self, Error> {
        let mut points = Vec::new();
        visit(stage, &[probe], |entry, time, _| {
            points.extend(probe.read(entry).as_ref().and_then(number).map(|value| (time, value)));
        })?;
        Ok(Self::new(points))
    }

    /// The time from each `start` to the next `end` whose field has the same value, unless another start
    /// comes first. With it, the greatest sum of the two events' bounds.
    pub fn of_delay(stage: &Stage, start: &Probe, end: &Probe) -> Result<(Self, Option<u64>), Error> {
        let (mut points, mut open, mut worst) = (Vec::new(), FxHashMap::default(), Some(0));
        visit(stage, &[start, end], |entry, time, error| {
            let key = |probe: &Probe| probe.read(entry)?.as_integer();
            if let Some((began, first_error)) = key(end).and_then(|key| open.remove(&key)) {
                points.push((began, time.abs_diff(began) as f64));
                let sum = error.zip(first_error).map(|(one, other)| one.saturating_add(other));
                worst = worst.zip(sum).map(|(worst, sum)| sum.max(worst));
            }
            open.extend(key(start).map(|key| (key, (time, error))));
        })?;
        points.sort_by_key(|&(time, _)| time);
        Ok((Self::new(points), worst))
    }

    fn new(points: Vec<(Offset, f64)>) -> Self {
        let (times, values) = points.into_iter().map(|(time, value)| (time, (value, value))).unzip();
        let above = |level: &Vec<Extremes>| {
            (level.len() > FAN_OUT).then(|| level.chunks(FAN_OUT).map(extremes).collect())
        };
        Self { times, levels: std::iter::successors(Some(values), above).collect() }
    }

    fn extremes_of(&self, level: usize, Range { start, end }: Range<usize>) -> Extremes {
        let (values, whole) = (&self.levels[level], start.div_ceil(FAN_OUT)..end / FAN_OUT);
        if whole.is_empty() || level + 1 == self.levels.len() {
            return extremes(&values[start..end]);
        }
        let ragged = values[start..whole.start * FAN_OUT].iter().chain(&values[whole.end * FAN_OUT..end]);
        extremes(ragged.chain([&self.extremes_of(level + 1, whole)]))
    }

    /// For each column that has points: the first one's time, the least value and the greatest.
    pub fn draw(&self, grid: Grid) -> Vec<(Offset, f64, f64)> {
        let mut next = self.times.partition_point(|&time| time < grid.from);
        let column = |column| {
            let first = next;
            next += leading(&self.times[first..], 0, |&time| time < grid.edge(column));
            let (least, most) = self.extremes_of(0, first..next);
            (first < next).then(|| (self.times[first], least, most))
        };
        (1..=grid.columns).filter_map(column).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_column_has_the_extremes_of_its_points() {
        let mut random = fastrand::Rng::with_seed(3);
        let points: Vec<(i64, f64)> = (0..20_000).map(|time| (time, random.f64())).collect();
        let series = Series::new(points.clone());
        for _ in 0..100 {
            let grid = Grid { from: random.i64(0..9_000), step: random.i64(1..3_000), columns: 3 };
            let expected =
                points[grid.from as usize..grid.end() as usize].chunks(grid.step as usize).map(|column| {
                    let values = || column.iter().map(|point| point.1);
                    (column[0].0, values().fold(1.0, f64::min), values().fold(0.0, f64::max))
                });
            assert_eq!(series.draw(grid), expected.collect::<Vec<_>>());
        }
    }
}
