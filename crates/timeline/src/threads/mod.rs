//! Which thread an event belongs to, where its own file does not say.

mod migrations;
mod running;

use std::borrow::Cow;
use std::collections::BTreeSet;

use syncline_align::{Aligned, Alignment};
use syncline_clock::{Interval, Placed, Stamp};
use syncline_event::{Domain, Event, Input, ReadError, Source, Tid};
use syncline_execution::main_trace;
use syncline_kernel::{Topic, Vocabulary};

use self::running::Running;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Thread<'a> {
    /// As the machine's kernel numbers it, where that can be told. A log line's is the one that it names.
    pub tid: Option<Tid>,
    pub process: Option<Tid>,
    pub comm: Option<Cow<'a, str>>,
    /// `tid` was sought in the kernel trace, and the event's bound spans a context switch or lost events,
    /// or a thread had just moved away from the event's CPU.
    pub uncertain: bool,
}

impl Thread<'_> {
    /// The same, with a copy of its name.
    pub fn into_owned(self) -> Thread<'static> {
        Thread { comm: self.comm.map(|comm| comm.into_owned().into()), ..self }
    }
}

/// An event whose thread is asked for.
pub(crate) struct PlacedEvent<'a> {
    pub alignment: &'a Alignment,
    pub input: usize,
    pub source: &'a dyn Source,
    pub event: Event<'a>,
    pub placed: Option<Placed>,
}

/// What is needed to tell the thread of any event.
pub struct Threads {
    /// For each input: the kernel trace with the most switches of its machine, or itself if it has any.
    kernels: Vec<Option<usize>>,
    /// By input, for kernel traces that user-space events are looked up in.
    running: Vec<Option<Running>>,
    /// By input, every id that some thread has in a PID namespace.
    vtids: Vec<BTreeSet<Tid>>,
}

impl Threads {
    pub fn gather(inputs: &[Input], alignment: &Alignment) -> Result<Self, ReadError> {
        let machines = 0..alignment.machines.len();
        let main: Vec<_> = machines.map(|it| main_trace(inputs, alignment, it, &[Topic::Switch])).collect();
        let kernel_of = |index: usize| {
            let Aligned { survey, machine, .. } = &alignment.inputs[index];
            let has_own = Vocabulary::of(&*inputs[index].source).recorded(survey, Topic::Switch);
            if has_own { Some(index) } else { main[*machine] }
        };
        let kernels: Vec<_> = (0..inputs.len()).map(kernel_of).collect();
        let running = inputs.iter().zip(&alignment.inputs).enumerate().map(|(index, (input, aligned))| {
            let asks = |(other, kernel): (&Input, &Option<usize>)| {
                *kernel == Some(index) && other.about().domain == Domain::User
            };
            inputs.iter().zip(&kernels).any(asks).then(|| Running::of(&*input.source, aligned)).transpose()
        });
        let vtids = alignment.inputs.iter().map(|Aligned { threads, .. }| {
            threads.tids().flat_map(|tid| threads.vtids(tid)).copied().collect()
        });
        Ok(Self { running: running.collect::<Result<_, _>>()?, vtids: vtids.collect(), kernels })
    }

    pub(crate) fn of<'a>(&'a self, asked: &PlacedEvent<'a>, with_process: bool) -> Thread<'a> {
        let (source, input) = (asked.source, asked.input);
        let tid = asked.event.record.tid;
        let process = tid.filter(|_| with_process).and_then(|tid| source.process_of(tid));
        let mut thread = Thread { tid, process, comm: source.comm(asked.event), uncertain: false };
        let lacks_process = with_process && process.is_none();
        let Some(kernel) = self.kernels[input] else { return thread };
        let names = &asked.alignment.inputs[kernel].threads;
        let stamp = if kernel == input {
            asked.event.record.stamp.filter(|_| thread.comm.is_none() || lacks_process)
        } else {
            self.locate(asked, kernel, &mut thread, lacks_process)
        };
        if let Some((tid, stamp)) = thread.tid.zip(stamp) {
            thread.comm = thread.comm.or_else(|| names.name(tid, stamp).map(Cow::Borrowed));
            thread.process = if lacks_process { names.process(tid, stamp) } else { process };
        }
        thread
    }

    /// The stamps within which [`of`](Self::of) gives the same for every event of this one's input and `tid`.
    /// `None` if it can differ from one event to the next.
    pub(crate) fn unchanged_span(&self, asked: &PlacedEvent) -> Option<Interval> {
        let (input, record) = (asked.input, asked.event.record);
        let (tid, stamp) = (record.tid?, record.stamp?);
        let in_file = asked.source.comm_span(tid, stamp)?;
        let Some(kernel) = self.kernels[input] else { return Some(in_file) };
        let names = &asked.alignment.inputs[kernel].threads;
        (kernel == input).then(|| in_file.intersection(names.unchanged_span(tid, stamp)))
    }

    /// Finds a user-space event's thread in another input, the kernel's. Returns that input's stamp at
    /// the event, if it has more to tell of the thread.
    #[inline(never)]
    fn locate(
        &self,
        asked: &PlacedEvent,
        kernel: usize,
        thread: &mut Thread,
        lacks_process: bool,
    ) -> Option<Stamp> {
        let (alignment, input, cpu) = (asked.alignment, asked.input, asked.event.record.cpu);
        let placed = asked.placed?;
        let stamp = || running::stamp_at(&alignment.inputs[kernel], cpu, placed.time);
        match asked.source.about().domain {
            Domain::User => {
                let (running, cpu, stamp) = (self.running[kernel].as_ref()?, cpu?, stamp()?);
                let margin = running::margin(alignment, (input, placed), (kernel, cpu, stamp));
                (thread.tid, thread.uncertain) =
                    running.thread(cpu, stamp, margin, thread.tid, &alignment.inputs[kernel].threads);
                Some(stamp)
            }
            _ if thread.comm.is_some() && !lacks_process => None,
            // A log from a container numbers threads otherwise. The aligner has seen whether this one does.
            Domain::Log if alignment.inputs[input].finding.impossible.checked == 0 => None,
            Domain::Log if self.vtids[kernel].contains(&thread.tid?) => None,
            Domain::Log | Domain::Kernel => stamp(),
            Domain::Capture | Domain::Other => None,
        }
    }
}
