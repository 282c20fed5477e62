//! Which thread an event belongs to, where its own file does not say.

mod running;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use syncline_align::Alignment;
use syncline_clock::Stamp;
use syncline_event::{Block, Domain, Input, ReadError, Source, Tid};
use syncline_kernel::{BlockThreads, Threads as Names, Topic, Vocabulary};

use self::running::Running;
use crate::Entry;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Thread<'a> {
    /// As the machine's kernel numbers it, where that can be told. A log line's is the one that it names.
    pub tid: Option<Tid>,
    pub process: Option<Tid>,
    pub comm: Option<Cow<'a, str>>,
    /// `tid` was sought in the kernel trace, and the event's bound spans a context switch or lost events.
    pub uncertain: bool,
}

pub(crate) struct Threads {
    /// For each input: the kernel trace with the most switches of its machine, or itself if it has any.
    kernels: Vec<Option<usize>>,
    /// By input, as are the others. For kernel traces whose events name no thread.
    own: Vec<Option<BlockThreads>>,
    /// For kernel traces that user-space events are looked up in.
    running: Vec<Option<Running>>,
    /// Gathered when a file's own tables first lack a name.
    known: Vec<OnceLock<Known>>,
}

/// What one kernel trace's events say of its threads.
#[derive(Default)]
struct Known {
    names: Names,
    /// Every id that some thread has in a PID namespace.
    vtids: BTreeSet<Tid>,
}

impl Known {
    fn new(names: Names) -> Self {
        Self { vtids: names.tids().flat_map(|tid| names.vtids(tid)).copied().collect(), names }
    }
}

impl Threads {
    pub fn gather(inputs: &[Input], alignment: &Alignment) -> Result<Self, ReadError> {
        let switches: Vec<u64> =
            (0..inputs.len()).map(|index| count_switches(inputs, alignment, index)).collect();
        let kernel_of = |index: usize| {
            let is_beside =
                |other: &usize| alignment.inputs[*other].machine == alignment.inputs[index].machine;
            let candidates = (0..inputs.len()).filter(is_beside).filter(|&other| switches[other] > 0);
            candidates.max_by_key(|&other| (other == index, switches[other], &inputs[other].name))
        };
        let kernels: Vec<_> = (0..inputs.len()).map(kernel_of).collect();
        let (mut own, mut running, mut known) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (input, aligned)) in inputs.iter().zip(&alignment.inputs).enumerate() {
            let source = &*input.source;
            let needs_threads = switches[index] > 0 && omits_threads(source, aligned)?;
            let gather = || aligned.threads.clone().map_or_else(|| BlockThreads::of(source), Ok);
            let (threads, names) = needs_threads.then(gather).transpose()?.unzip();
            own.push(threads);
            known.push(names.map_or_else(OnceLock::new, |names| Known::new(names).into()));
            let asks = |(other, kernel): (&Input, &Option<usize>)| {
                *kernel == Some(index) && other.about().domain == Domain::User
            };
            running.push(
                inputs.iter().zip(&kernels).any(asks).then(|| Running::of(source, aligned)).transpose()?,
            );
        }
        Ok(Self { kernels, own, running, known })
    }

    /// Gives a kernel trace's events the thread that the switches of their own stream show.
    pub fn fill(&self, input: usize, source: &dyn Source, index: usize, block: &mut Block) {
        if let Some(own) = &self.own[input] {
            own.fill(source, index, block);
        }
    }

    #[inline]
    pub fn of<'a>(&'a self, entry: &Entry<'a>, with_process: bool) -> Thread<'a> {
        let (source, input) = (entry.source(), entry.position.input);
        let tid = entry.event.record.tid;
        let process = tid.filter(|_| with_process).and_then(|tid| source.process_of(tid));
        let mut thread = Thread { tid, process, comm: source.comm(entry.event), uncertain: false };
        let lacks_process = with_process && process.is_none();
        let Some(kernel) = self.kernels[input] else { return thread };
        let stamp = if kernel == input {
            // Of the kernel tracers only LTTng records processes, so no other is searched for them.
            entry
                .event
                .record
                .stamp
                .filter(|_| thread.comm.is_none() || (lacks_process && self.own[input].is_some()))
        } else {
            self.locate(entry, kernel, &mut thread, lacks_process)
        };
        if let Some((tid, stamp)) = thread.tid.zip(stamp) {
            let names = &self.known(entry, kernel).names;
            thread.comm = thread.comm.or_else(|| names.name(tid, stamp).map(Cow::Borrowed));
            thread.process = if lacks_process { names.process(tid, stamp) } else { process };
        }
        thread
    }

    /// Finds a user-space event's thread in another input, the kernel's. Returns that input's stamp at
    /// the event, if it has more to tell of the thread.
    fn locate(
        &self,
        entry: &Entry,
        kernel: usize,
        thread: &mut Thread,
        lacks_process: bool,
    ) -> Option<Stamp> {
        let (alignment, input, cpu) =
            (entry.timeline.alignment, entry.position.input, entry.event.record.cpu);
        let placed = entry.placed?;
        let stamp = || running::stamp_at(&alignment.inputs[kernel], cpu, placed.time);
        match entry.source().about().domain {
            Domain::User => {
                let (running, cpu, stamp) = (self.running[kernel].as_ref()?, cpu?, stamp()?);
                let margin = running::margin(alignment, (input, placed), (kernel, cpu, stamp));
                (thread.tid, thread.uncertain) =
                    running.thread(cpu, stamp, margin, thread.tid, &self.known(entry, kernel).names);
                Some(stamp)
            }
            _ if thread.comm.is_some() && !lacks_process => None,
            // A log from a container numbers threads otherwise. The aligner has seen whether this one does.
            Domain::Log if alignment.inputs[input].finding.impossible.checked == 0 => None,
            Domain::Log if self.known(entry, kernel).vtids.contains(&thread.tid?) => None,
            Domain::Log | Domain::Kernel => stamp(),
            Domain::Other => None,
        }
    }

    fn known(&self, entry: &Entry, kernel: usize) -> &Known {
        // The callers are threads of the global pool. Were the pass run there, the one that holds the
        // lock could pick up another caller's work and wait for itself.
        let in_own_pool = || {
            let pool = rayon::ThreadPoolBuilder::new().build().ok()?;
            pool.install(|| Names::of(&*entry.timeline.inputs[kernel].source)).ok().map(Known::new)
        };
        // Names are an extra: a block that cannot be read is reported when the merge reaches it.
        let gather =
            || std::thread::scope(|scope| scope.spawn(in_own_pool).join()).ok().flatten().unwrap_or_default();
        self.known[kernel].get_or_init(gather)
    }
}

fn count_switches(inputs: &[Input], alignment: &Alignment, index: usize) -> u64 {
    let vocabulary = Vocabulary::of(&*inputs[index].source);
    let counts = (0..).zip(&alignment.inputs[index].survey.events_by_kind);
    counts.filter(|&(kind, _)| vocabulary.topic(kind) == Some(Topic::Switch)).map(|(_, count)| count).sum()
}

/// Judged by the first block of each stream, since LTTng's contexts are chosen by channel.
fn omits_threads(source: &dyn Source, aligned: &syncline_align::Aligned) -> Result<bool, ReadError> {
    let (mut block, mut stream) = (Block::default(), None);
    for (index, survey) in aligned.survey.blocks.iter().enumerate().filter(|(_, block)| block.events > 0) {
        if stream.replace(survey.stream) != Some(survey.stream) {
            source.read_block(index, &mut block)?;
            if block.records.iter().any(|record| record.tid.is_none() && record.cpu.is_some()) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
