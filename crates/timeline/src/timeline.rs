//! Inputs together with their alignment.

use std::sync::Arc;

use syncline_align::Alignment;
use syncline_clock::Time;
use syncline_event::{Domain, EventKind, Format, Input, ReadError, SortShort};
use syncline_kernel::Vocabulary;

use crate::threads::Threads;

/// The events of several inputs, in one order.
pub struct Timeline<'a> {
    pub inputs: &'a [Input],
    pub alignment: &'a Alignment,
    /// Each input's turn among events with equal times.
    pub(crate) ranks: Vec<u32>,
    pub(crate) threads: Arc<Threads>,
    /// By input. LTTng records task states and exit reasons with no names.
    pub(crate) lttng_vocabularies: Vec<Option<Vocabulary>>,
    pub(crate) progress: Option<Box<dyn Fn(usize, usize) + Send + Sync + 'a>>,
}

impl<'a> Timeline<'a> {
    /// Reads a machine's kernel trace once if some of that machine's events do not name their thread.
    pub fn new(inputs: &'a [Input], alignment: &'a Alignment) -> Result<Self, ReadError> {
        Ok(Self::with_threads(inputs, alignment, Arc::new(Threads::gather(inputs, alignment)?)))
    }

    /// Like [`new`](Self::new), but cheap. `threads` must have been gathered from the same inputs and alignment.
    pub fn with_threads(inputs: &'a [Input], alignment: &'a Alignment, threads: Arc<Threads>) -> Self {
        let vocabulary =
            |input: &Input| (input.about().format == Format::Ctf).then(|| Vocabulary::of(&*input.source));
        let lttng_vocabularies = inputs.iter().map(vocabulary).collect();
        Self {
            inputs,
            alignment,
            ranks: ranks(inputs, alignment),
            threads,
            lttng_vocabularies,
            progress: None,
        }
    }

    /// During each merge, `report` is told how many blocks have been read, and of how many.
    pub fn with_progress(self, report: impl Fn(usize, usize) + Send + Sync + 'a) -> Self {
        Self { progress: Some(Box::new(report)), ..self }
    }

    /// The times of the first and the last event. `None` if no event has a stamp.
    pub fn span(&self) -> Option<(Time, Time)> {
        let spans = self.alignment.inputs.iter().filter_map(|input| input.span());
        spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// The kinds of which some event was recorded.
    pub(crate) fn recorded_kinds(&self) -> impl Iterator<Item = &EventKind> {
        self.inputs.iter().zip(&self.alignment.inputs).flat_map(|(input, aligned)| {
            let counted = input.about().kinds.iter().zip(&aligned.survey.events_by_kind);
            counted.filter(|(_, count)| **count > 0).map(|(kind, _)| kind)
        })
    }
}

/// Hosts come before their guests and kernels before their programs; the arguments' order plays no part.
fn ranks(inputs: &[Input], alignment: &Alignment) -> Vec<u32> {
    let depth =
        |machine| std::iter::successors(Some(machine), |&m: &usize| alignment.machines[m].parent).count();
    let mut order: Vec<usize> = (0..inputs.len()).collect();
    order.sort_short_by_key(|&index| {
        let about = inputs[index].about();
        (
            depth(alignment.inputs[index].machine),
            about.domain != Domain::Kernel,
            &inputs[index].name,
            &about.part,
        )
    });
    let mut ranks = vec![0; inputs.len()];
    for (rank, index) in (0..).zip(order) {
        ranks[index] = rank;
    }
    ranks
}
