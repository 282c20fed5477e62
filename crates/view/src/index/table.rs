//! The selected events in order: 24 bytes for each, from which the event itself can be read again.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use syncline_event::{About, Domain, EventKind, Format, ReadError, Tid};
use syncline_timeline::{Entry, Selection};

use crate::Error;
use crate::grid::{Grid, Offset, leading};
use crate::limits::MOST_EVENTS;
use crate::stage::Stage;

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
    times: Vec<Offset>,
    pub events: Vec<EventId>,
    /// Rows, in order.
    lanes: FxHashMap<(Home, Style), Vec<u32>>,
}

impl Table {
    pub fn of(stage: &Stage, selection: Selection) -> Result<Self, Error> {
        let total: u64 = stage.alignment.inputs.iter().map(|input| input.survey.events).sum();
        if total > MOST_EVENTS {
            return Err(Error::Question(format!("the table holds at most {MOST_EVENTS} events")));
        }
        let capacity = if selection.wants_everything() { total as usize } else { 0 };
        let (mut times, mut events) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        let mut lanes = FxHashMap::<_, Vec<u32>>::default();
        let styles: Vec<Vec<Style>> = (stage.inputs.iter().map(|input| input.about()))
            .map(|about| about.kinds.iter().map(|kind| Style::of(about, kind)).collect())
            .collect();
        stage.timeline()?.visit(&selection, |entry| {
            let (record, input, machine) =
                (entry.event.record, entry.position.input as u32, entry.machine() as u32);
            let (row, style) = (times.len() as u32, styles[input as usize][record.kind as usize]);
            times.push(stage.offset(entry.position.time));
            events.push(EventId::of(&entry));
            if entry.placed.is_none() {
                return Ok(());
            }
            let mut add = |home| lanes.entry((home, style)).or_default().push(row);
            let tid = record.tid.filter(|_| style == Style::Kernel).or_else(|| entry.thread().tid);
            if let Some(tid) = tid.filter(|&tid| tid != 0) {
                add(Home::Thread { machine, tid });
            }
            if let Some(cpu) = record.cpu {
                add(Home::Cpu { machine, cpu });
            }
            if style != Style::Kernel || record.cpu.is_none() {
                add(Home::Input(input));
            }
            Ok::<_, ReadError>(())
        })?;
        Ok(Self { selection, times, events, lanes })
    }

    /// The first row that is not before `time`.
    pub fn row_at(&self, time: Offset) -> usize {
        self.times.partition_point(|&other| other < time)
    }

    /// The row of an event. As with a binary search, the error is where it would be if it were selected.
    pub fn row_of(&self, event: EventId, time: Option<Offset>) -> Result<usize, usize> {
        let rows =
            time.map_or(0..self.times.len(), |time| self.row_at(time)..self.row_at(time.saturating_add(1)));
        rows.clone().find(|&row| self.events[row] == event).ok_or(rows.start)
    }

    /// The first row of each column, and lastly the first beyond them.
    pub fn rows_of_columns(&self, grid: Grid) -> Vec<u32> {
        let (mut row, mut count) = (self.row_at(grid.from), 0);
        let first_of = |column| {
            count = leading(&self.times[row..], count, |&time| time < grid.edge(column));
            row += count;
            row as u32
        };
        (0..=grid.columns).map(first_of).collect()
    }

    /// For each column that has events there: the first one's time, their number, and the first one's row.
    pub fn marks(&self, home: Home, style: Style, rows_of_columns: &[u32]) -> Vec<(Offset, usize, u32)> {
        let Some((rows, (first, ends))) = self.lanes.get(&(home, style)).zip(rows_of_columns.split_first())
        else {
            return Vec::new();
        };
        let mut rows = &rows[rows.partition_point(|row| row < first)..];
        let mut count = 0;
        let mark = |end: &u32| {
            count = leading(rows, count, |row| row < end);
            let inside = rows.split_off(..count)?;
            inside.first().map(|&row| (self.times[row as usize], inside.len(), row))
        };
        ends.iter().filter_map(mark).collect()
    }
}
