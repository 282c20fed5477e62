//! Which thread an event belongs to.

use std::borrow::Cow;

use syncline_align::Alignment;
use syncline_event::{Input, ReadError, Tid};

use crate::Entry;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Thread<'a> {
    /// As the machine's kernel numbers it, where that is known.
    pub tid: Option<Tid>,
    pub process: Option<Tid>,
    pub comm: Option<Cow<'a, str>>,
    /// The thread was inferred, and the event's bound spans a context switch or lost events.
    pub uncertain: bool,
}

pub(crate) struct Threads;

impl Threads {
    pub fn gather(_inputs: &[Input], _alignment: &Alignment) -> Result<Self, ReadError> {
        Ok(Self)
    }

    pub fn of<'a>(&'a self, entry: &Entry<'a>) -> Thread<'a> {
        let (source, tid) = (entry.source(), entry.event.record.tid);
        let process = tid.and_then(|tid| source.process_of(tid));
        Thread { tid, process, comm: source.comm(entry.event), uncertain: false }
    }
}
