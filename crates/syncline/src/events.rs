//! Reading the events of a recording in time order.

use std::io::Write;
use std::sync::Arc;

use syncline_event::{Interrupted, ReadError};
use syncline_export::Rows;
use syncline_timeline::{Batch, BatchSize, Entry, Filter, JsonLines, Selection, TextLines, TimeStyle};

use crate::error::{Error, Result};
use crate::observer::Activity;
use crate::query::Query;
use crate::recording::Recording;

/// The events that a [`Query`] selects. Each pass reads them from the files again, in time order, and keeps only a
/// few blocks in memory.
#[derive(Clone)]
pub struct Events {
    recording: Recording,
    selection: Arc<Selection>,
}

/// How [`Events::write_lines`] writes.
#[derive(Clone)]
pub struct LineOptions {
    /// Columns of text with times in this style, or with `None` one JSON object for each event.
    pub text: Option<TimeStyle>,
    /// Whether to add the call chains of perf's samples.
    pub stacks: bool,
    /// Stops after this many events.
    pub limit: Option<u64>,
}

impl Recording {
    /// Selects events, as `syncline report` does.
    pub fn events(&self, query: &Query) -> Result<Events> {
        self.events_passing(&query.resolve(&self.timeline()?, self.observer())?)
    }

    pub(crate) fn events_passing(&self, filter: &Filter) -> Result<Events> {
        let timeline = self.timeline()?;
        let selection = timeline.select(filter)?;
        self.max_error().judge_ranges(&timeline, selection.ranges())?;
        Ok(Events { recording: self.clone(), selection: Arc::new(selection) })
    }
}

impl Events {
    /// Calls `visit` with each event, while other threads decode ahead. An error from `visit` ends the pass.
    pub fn visit<E: From<Error>>(&self, mut visit: impl FnMut(Entry<'_>) -> Result<(), E>) -> Result<(), E> {
        let timeline = self.recording.timeline()?;
        timeline.visit(&self.selection, |entry| visit(entry).map_err(Failure)).map_err(|Failure(error)| error)
    }

    /// Turns the events into tables of a few thousand rows, with the columns of the Parquet export.
    ///
    /// `convert` runs on every core, and `visit` gets its results in time order. It stops after `limit` events, or at
    /// an error from `visit`.
    pub fn visit_rows<T: Send, E: From<Error>>(
        &self,
        limit: Option<u64>,
        convert: impl Fn(&Rows) -> T + Sync,
        mut visit: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let (timeline, mut refusal) = (self.recording.timeline()?, None);
        let converter = || |batch: &Batch| convert(&Rows::of(&timeline, batch));
        let outcome = timeline.map_batches(
            &self.selection,
            limit.unwrap_or(u64::MAX),
            BatchSize::Small,
            converter,
            |converted| {
                // The pass only takes its own type of error, so the caller's is kept aside.
                visit(converted).map_err(|error| {
                    refusal = Some(error);
                    syncline_timeline::Error::Write(Interrupted.into())
                })
            },
        );
        outcome.map(drop).map_err(|error| refusal.unwrap_or_else(|| Error::from(error).into()))
    }

    /// Writes a line for each event, as `syncline report` prints it, and returns how many events there were.
    pub fn write_lines(&self, options: &LineOptions, out: &mut impl Write) -> Result<u64> {
        let (alignment, observer) = (self.recording.alignment(), self.recording.observer());
        if alignment.wall.is_borrowed() && matches!(options.text, Some(TimeStyle::TimeOfDay(_))) {
            let machine = &alignment.machines[alignment.inputs[alignment.wall.input()].machine].name;
            observer.tell(format!(
                "Times of day come from {machine}'s clock, and show only the digits that are known."
            ));
        }
        let timeline = self.recording.timeline()?.with_progress(observer.begin(Activity::Printing));
        let (limit, selection) = (options.limit.unwrap_or(u64::MAX), &*self.selection);
        Ok(match options.text.clone() {
            None => {
                timeline.write_first(limit, selection, &JsonLines::new(&timeline, options.stacks), out)?
            }
            Some(times) => {
                let format = TextLines::new(&timeline, times, options.stacks)?;
                timeline.write_first(limit, selection, &format, out)?
            }
        })
    }

    /// What the query came to, in the form that the crates below this one take.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }
}

/// Lets the caller's error type take a failed read by way of [`Error`].
struct Failure<E>(E);

impl<E: From<Error>> From<ReadError> for Failure<E> {
    fn from(error: ReadError) -> Self {
        Self(Error::Read(error).into())
    }
}
