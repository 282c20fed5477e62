//! Values over time, with a tree of their extremes, so that no zoom hides a spike.

use std::cmp::Ordering;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde_json::Number;
use syncline_event::{ReadError, Value};
use syncline_timeline::{Entry, Filter};

use super::table::EventId;
use crate::Error;
use crate::aligned_inputs::AlignedInputs;
use crate::grid::{Grid, Offset, leading};

const FAN_OUT: usize = 16;

/// A kind of event in one input, and one of its fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub input: usize,
    pub event: String,
    /// Empty for the event's thread.
    pub field: String,
}

pub struct Point {
    pub time: Offset,
    /// An integer keeps all of its 64 bits.
    pub value: Number,
    pub first: EventId,
    /// The event that ends a delay.
    pub last: Option<EventId>,
}

/// The indices of the least point and the greatest.
type Extremes = (usize, usize);

pub struct Series {
    points: Vec<Point>,
    /// Each level has the extremes of [`FAN_OUT`] of the level before, and the first those of the points.
    levels: Vec<Vec<Extremes>>,
}

pub fn number(value: &Value) -> Option<Number> {
    match *value {
        Value::Unsigned(number) => Some(number.into()),
        Value::Float(number) => Number::from_f64(number),
        Value::Labelled { number, .. } => Number::from_i128(number),
        _ => value.as_integer().map(Number::from),
    }
}

fn compare(one: &Number, other: &Number) -> Ordering {
    match one.as_i128().zip(other.as_i128()) {
        Some((one, other)) => one.cmp(&other),
        None => one.as_f64().partial_cmp(&other.as_f64()).unwrap_or(Ordering::Equal),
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
    shown: &AlignedInputs,
    probes: &[&Probe],
    mut visit: impl FnMut(&Entry, Offset, Option<u64>),
) -> Result<(), Error> {
    let timeline = shown.timeline()?;
    let (inputs, events) = probes.iter().map(|probe| (probe.input, probe.event.clone())).unzip();
    let selection = timeline.select(&Filter { inputs, events, ..Filter::default() })?;
    Ok(timeline.visit(&selection, |entry| {
        if let Some(placed) = entry.placed {
            visit(&entry, shown.offset(placed.time), placed.error);
        }
        Ok::<_, ReadError>(())
    })?)
}

impl Series {
    pub fn of_field(shown: &AlignedInputs, probe: &Probe) -> Result<Self, Error> {
        let mut points = Vec::new();
        visit(shown, &[probe], |entry, time, _| {
            let value = probe.read(entry).as_ref().and_then(number);
            points.extend(value.map(|value| Point { time, value, first: EventId::of(entry), last: None }));
        })?;
        Ok(Self::new(points))
    }

    /// The time from each `start` to the next `end` whose field has the same value, unless another start
    /// comes first. With it, the greatest sum of the two events' bounds.
    pub fn of_delay(shown: &AlignedInputs, start: &Probe, end: &Probe) -> Result<(Self, Option<u64>), Error> {
        let (mut points, mut open, mut worst) = (Vec::new(), FxHashMap::default(), Some(0));
        visit(shown, &[start, end], |entry, time, error| {
            let key = |probe: &Probe| probe.read(entry)?.as_integer();
            if let Some((began, first_error, first)) = key(end).and_then(|key| open.remove(&key)) {
                let (value, last) = (time.abs_diff(began).into(), Some(EventId::of(entry)));
                points.push(Point { time: began, value, first, last });
                let sum = error.zip(first_error).map(|(one, other)| one.saturating_add(other));
                worst = worst.zip(sum).map(|(worst, sum)| sum.max(worst));
            }
            open.extend(key(start).map(|key| (key, (time, error, EventId::of(entry)))));
        })?;
        points.sort_by_key(|point| point.time);
        Ok((Self::new(points), worst))
    }

    fn new(points: Vec<Point>) -> Self {
        let (mut count, mut series) = (points.len(), Self { points, levels: Vec::new() });
        while count > FAN_OUT {
            let group = |first: usize| {
                series.join(series.entries(series.levels.len(), first..count.min(first + FAN_OUT)))
            };
            let above: Vec<Extremes> = (0..count).step_by(FAN_OUT).filter_map(group).collect();
            count = above.len();
            series.levels.push(above);
        }
        series
    }

    /// Level 0 is the points themselves.
    fn entries(&self, level: usize, range: Range<usize>) -> impl Iterator<Item = Extremes> {
        range.map(move |index| level.checked_sub(1).map_or((index, index), |level| self.levels[level][index]))
    }

    fn join(&self, parts: impl Iterator<Item = Extremes>) -> Option<Extremes> {
        let is_less =
            |one: usize, other: usize| compare(&self.points[one].value, &self.points[other].value).is_lt();
        parts.reduce(|a, b| {
            (if is_less(b.0, a.0) { b.0 } else { a.0 }, if is_less(a.1, b.1) { b.1 } else { a.1 })
        })
    }

    fn extremes(&self, level: usize, Range { start, end }: Range<usize>) -> Option<Extremes> {
        let whole = start.div_ceil(FAN_OUT)..end / FAN_OUT;
        if whole.is_empty() || level == self.levels.len() {
            return self.join(self.entries(level, start..end));
        }
        let [before, after] =
            [start..whole.start * FAN_OUT, whole.end * FAN_OUT..end].map(|it| self.entries(level, it));
        self.join(before.chain(self.extremes(level + 1, whole)).chain(after))
    }

    /// The least and the greatest point of each column that has any.
    pub fn draw(&self, grid: Grid) -> impl Iterator<Item = (&Point, &Point)> {
        let mut next = self.points.partition_point(|point| point.time < grid.from);
        (1..=grid.columns).filter_map(move |column| {
            let first = next;
            next += leading(&self.points[first..], 0, |point| point.time < grid.edge(column));
            self.extremes(0, first..next).map(|(least, most)| (&self.points[least], &self.points[most]))
        })
    }

    pub fn greatest_at(&self, time: Offset) -> Option<&Point> {
        self.draw(Grid { from: time.min(Offset::MAX - 1), step: 1, columns: 1 }).next().map(|(_, most)| most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_column_has_the_exact_extremes_of_its_points() {
        let mut random = fastrand::Rng::with_seed(3);
        let values: Vec<u64> = (0..20_000).map(|_| u64::MAX - random.u64(..1000)).collect();
        let first = EventId { input: 0, ordinal: 0 };
        let points =
            (0..).zip(&values).map(|(time, &value)| Point { time, value: value.into(), first, last: None });
        let series = Series::new(points.collect());
        for _ in 0..100 {
            let grid = Grid { from: random.i64(0..9_000), step: random.i64(1..3_000), columns: 3 };
            let columns = values[grid.from as usize..grid.end() as usize].chunks(grid.step as usize);
            let expected = columns.map(|column| [column.iter().min().copied(), column.iter().max().copied()]);
            assert!(
                series.draw(grid).map(|(least, most)| [least, most].map(|it| it.value.as_u64())).eq(expected)
            );
        }
    }
}
