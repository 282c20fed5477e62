//! The selected events in order: about 5 bytes for each, from which the event itself can be read again.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use syncline_event::{About, Domain, EventKind, Format, ReadError, Tid};
use syncline_timeline::{Entry, Selection};

use super::Packed;
use crate::Error;
use crate::aligned_inputs::AlignedInputs;
use crate::grid::{Grid, Offset};
use crate::limits::MOST_EVENTS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct EventId {
    pub input: u32,
    pub ordinal: u32,
}

impl EventId {
    pub fn of(entry: &Entry) -> Self {
        Self { input: entry.position.input as u32, ordinal: entry.position.ordinal as u32 }
    }
}

/// Where an event is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    Cpu { machine: u32, cpu: u32 },
    Thread { machine: u32, tid: Tid },
    Input(u32),
}

/// How an event is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Style {
    Kernel,
    Sample,
    User,
    Log,
    Packet,
}

impl Style {
    pub const ALL: [Self; 5] = [Self::Kernel, Self::Sample, Self::User, Self::Log, Self::Packet];

    pub fn of(about: &About, kind: &EventKind) -> Self {
        match about.domain {
            Domain::Kernel if about.format == Format::Perf && kind.system.is_empty() => Self::Sample,
            Domain::Kernel => Self::Kernel,
            Domain::User | Domain::Other => Self::User,
            Domain::Capture => Self::Packet,
            Domain::Log => Self::Log,
        }
    }
}

pub struct Table {
    pub selection: Selection,
    times: Packed,
    /// For each row, an index into `sources`.
    source_of_rows: Packed,
    sources: Vec<Source>,
    /// The rows of each thread and input, in order. Those of a CPU are in `sources`.
    lanes: FxHashMap<(Home, Style), Packed>,
}

/// The events of one input, CPU and style.
struct Source {
    input: u32,
    /// The CPU that shows them, if they have one and a time.
    home: Option<(Home, Style)>,
    rows: Packed,
    ordinals: Ordinals,
}

/// Most are one more than the one before, and those take no memory.
#[derive(Default)]
struct Ordinals {
    /// The index and the ordinal of each that is not.
    jumps: Packed,
    after_jumps: Packed,
    count: i64,
    last: Option<i64>,
}

impl Ordinals {
    #[inline]
    fn push(&mut self, ordinal: i64) {
        if self.last.replace(ordinal) != Some(ordinal - 1) {
            self.jumps.push(self.count);
            self.after_jumps.push(ordinal);
        }
        self.count += 1;
    }

    fn at(&self, index: usize) -> i64 {
        let jump = self.jumps.count_below(index as i64 + 1, 0) - 1;
        self.after_jumps.at(jump) + (index as i64 - self.jumps.at(jump))
    }
}

/// Goes through sorted values one column after another.
struct ColumnSearch<'p> {
    values: &'p Packed,
    /// The indices of those in the latest column.
    latest: Range<usize>,
}

impl<'p> ColumnSearch<'p> {
    fn new(values: &'p Packed, from: i64) -> Self {
        let first = values.count_below(from, 0);
        Self { values, latest: first..first }
    }

    /// The indices of the next column's values. It probably holds about as many as the one before.
    fn up_to(&mut self, end: i64) -> Range<usize> {
        self.latest = self.latest.end..self.values.count_below(end, self.latest.end + self.latest.len());
        self.latest.clone()
    }
}

/// For a column that has events: the first one's time, their number, and the first one's row.
pub type Mark = (Offset, usize, u32);

impl Table {
    pub fn of(shown: &AlignedInputs, selection: Selection) -> Result<Self, Error> {
        let total: u64 = shown.alignment.inputs.iter().map(|input| input.survey.events).sum();
        if total > MOST_EVENTS {
            return Err(Error::Question(format!("the table holds at most {MOST_EVENTS} events")));
        }
        let (mut times, mut source_of_rows) = (Packed::default(), Packed::default());
        let (mut sources, mut source_numbers) = (Vec::new(), FxHashMap::default());
        let mut lanes = FxHashMap::<_, Packed>::default();
        let styles: Vec<Vec<Style>> = (shown.inputs.iter().map(|input| input.about()))
            .map(|about| about.kinds.iter().map(|kind| Style::of(about, kind)).collect())
            .collect();
        shown.timeline()?.visit(&selection, |entry| {
            let (record, input, machine) =
                (entry.event.record, entry.position.input as u32, entry.machine() as u32);
            let (row, style) = (times.len() as i64, styles[input as usize][record.kind as usize]);
            let cpu = record.cpu.filter(|_| entry.placed.is_some());
            let number = *source_numbers.entry((input, cpu, style)).or_insert_with(|| {
                let home = cpu.map(|cpu| (Home::Cpu { machine, cpu }, style));
                sources.push(Source { input, home, rows: Packed::default(), ordinals: Ordinals::default() });
                sources.len() - 1
            });
            times.push(shown.offset(entry.position.time));
            source_of_rows.push(number as i64);
            sources[number].rows.push(row);
            sources[number].ordinals.push(entry.position.ordinal as i64);
            if entry.placed.is_none() {
                return Ok(());
            }
            let mut add = |home| lanes.entry((home, style)).or_default().push(row);
            let tid = record.tid.filter(|_| style == Style::Kernel).or_else(|| entry.thread().tid);
            if let Some(tid) = tid.filter(|&tid| tid != 0) {
                add(Home::Thread { machine, tid });
            }
            if style != Style::Kernel || record.cpu.is_none() {
                add(Home::Input(input));
            }
            Ok::<_, ReadError>(())
        })?;
        Ok(Self { selection, times, source_of_rows, sources, lanes })
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn event(&self, row: usize) -> EventId {
        let source = &self.sources[self.source_of_rows.at(row) as usize];
        EventId {
            input: source.input,
            ordinal: source.ordinals.at(source.rows.count_below(row as i64, 0)) as u32,
        }
    }

    /// The first row that is not before `time`.
    pub fn row_at(&self, time: Offset) -> usize {
        self.times.count_below(time, 0)
    }

    /// The row of an event. As with a binary search, the error is where it would be if it were selected.
    pub fn row_of(&self, event: EventId, time: Option<Offset>) -> Result<usize, usize> {
        let rows = time.map_or(0..self.len(), |time| self.row_at(time)..self.row_at(time.saturating_add(1)));
        rows.clone().find(|&row| self.event(row) == event).ok_or(rows.start)
    }

    /// The first row of each column, and lastly the first beyond them.
    pub fn rows_of_columns(&self, grid: Grid) -> Vec<u32> {
        let mut search = ColumnSearch::new(&self.times, grid.from);
        let first_of = |column| search.up_to(grid.edge(column)).end as u32;
        (0..=grid.columns).map(first_of).collect()
    }

    pub fn marks(&self, home: Home, style: Style, rows_of_columns: &[u32]) -> Vec<Mark> {
        let of_cpu = self.sources.iter().filter(|it| it.home == Some((home, style))).map(|it| &it.rows);
        let Some((&first, ends)) = rows_of_columns.split_first() else { return Vec::new() };
        let lanes = self.lanes.get(&(home, style)).into_iter().chain(of_cpu);
        let mut lanes: Vec<_> = lanes.map(|rows| ColumnSearch::new(rows, first.into())).collect();
        let mark = |&end: &u32| {
            let inside = lanes.iter_mut().filter_map(|lane| {
                let indices = lane.up_to(end.into());
                (!indices.is_empty()).then(|| (lane.values.at(indices.start), indices.len()))
            });
            let (row, count) = inside.reduce(|a, b| (a.0.min(b.0), a.1 + b.1))?;
            Some((self.times.at(row as usize), count, row as u32))
        };
        ends.iter().filter_map(mark).collect()
    }
}
