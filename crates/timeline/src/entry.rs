//! One event, in its place on the timeline.

use syncline_clock::{Placed, Time};
use syncline_event::{Event, EventKind, ReadError, Source};

use crate::threads::PlacedEvent;
use crate::{Thread, Timeline};

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub(crate) timeline: &'a Timeline<'a>,
    pub position: Position,
    pub event: Event<'a>,
    /// `None` for an event with no stamp.
    pub placed: Option<Placed>,
}

/// Tells whether any event passes a test. It can be limited to the kinds that are true, by input and kind.
pub(crate) type AnyEvent<'a> =
    &'a dyn Fn(Option<Vec<Vec<bool>>>, &(dyn Fn(&Entry) -> bool + Sync)) -> Result<bool, ReadError>;

/// Names an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// An event with no stamp takes the time of the one before it in its file.
    pub time: Time,
    /// An index into [`Timeline::inputs`].
    pub input: usize,
    /// How many events precede it in its input.
    pub ordinal: u64,
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn source(&self) -> &'a dyn Source {
        &*self.timeline.inputs[self.position.input].source
    }

    #[inline]
    pub fn kind(&self) -> &'a EventKind {
        self.source().kind(self.event)
    }

    /// The name for a field's number, such as an exit reason. A labelled value carries its own.
    pub fn decoded(&self, index: usize) -> Option<String> {
        match &self.timeline.lttng_vocabularies[self.position.input] {
            Some(vocabulary) => vocabulary.decoded(self.source(), self.event, index),
            None => self.source().decoded(self.event, index),
        }
    }

    /// An index into the alignment's machines.
    #[inline]
    pub fn machine(&self) -> usize {
        self.timeline.alignment.inputs[self.position.input].machine
    }

    /// The thread that the event names, or else the one that the kernel trace shows on its CPU.
    #[inline]
    pub fn thread(&self) -> Thread<'a> {
        self.timeline.threads.of(&self.placed_event(), true)
    }

    /// Spares the search for the process.
    pub(crate) fn thread_without_process(&self) -> Thread<'a> {
        self.timeline.threads.of(&self.placed_event(), false)
    }

    #[inline]
    pub(crate) fn placed_event(&self) -> PlacedEvent<'a> {
        let Self { timeline, position, event, placed } = *self;
        PlacedEvent {
            alignment: timeline.alignment,
            input: position.input,
            source: self.source(),
            event,
            placed,
        }
    }
}
