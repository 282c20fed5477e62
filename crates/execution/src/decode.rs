//! Turns a block of a kernel trace into the events that the model is made of.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use syncline_clock::{Placed, Stamp, Time};
use syncline_event::{Block, ClockKind, Event, KindId, Record, Source, Tid};
use syncline_kernel::{
    Activity, ExitReason, FixedActivity, HandlerKind, KernelEvent, TaskState, Topic, Vocabulary, WakeStage,
    vector_name,
};

use crate::cpu_event::{CpuEvent, Crossing, Sink, Wanted, What};
use crate::interrupts::Handlers;
use crate::{Handler, HandlerId};

/// How to read one kind of event.
#[derive(Debug)]
enum Reading {
    /// The model has no use for it, but a caller may want it listed.
    Unused,
    /// It only gives a thread a name or a process.
    Naming,
    VmEntry,
    VmExit,
    Switch,
    /// Or a migration.
    Wake,
    TimerStart,
    TimerExpiry,
    /// Each of x86's vectors has a kind of event to itself. The first event tells its handler.
    VectorEntry(OnceLock<HandlerId>),
    HandlerExit {
        soft: bool,
    },
    TimerExit,
    /// Any other activity.
    Activity,
}

/// Which events to decode.
#[derive(Debug)]
pub(crate) struct Selection<'a> {
    wanted: Wanted<'a>,
    /// By kind: whether its records go to the list of VM crossings, and whether to that of the others.
    lists: Vec<[bool; 2]>,
}

/// A record's index in its block, and its kind. With the kind at hand, a branch on it need not wait for the record.
type Selected = (u32, KindId);

/// It serves only the source that it was made for.
#[derive(Debug)]
pub(crate) struct Decoder {
    pub vocabulary: Vocabulary,
    /// By kind of event.
    readings: Vec<Reading>,
    handlers: Mutex<Handlers>,
    /// Whether the trace is stamped with the clock that timers run on.
    is_monotonic: bool,
}

/// The events of some blocks.
#[derive(Debug, Default)]
pub(crate) struct Decoded<S> {
    pub cpus: BTreeMap<u32, S>,
    pub findings: Findings,
    /// Room for the indices of the records in each list of a [`Selection`].
    lists: [Vec<Selected>; 2],
}

/// What decoding finds apart from the CPUs' events.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// The records of the latest block in which a thread died.
    pub deaths: Vec<usize>,
    /// Likewise those that only name a thread.
    pub naming: Vec<usize>,
    /// A thread that only Xenomai runs has no name in Linux's events.
    pub cobalt_names: BTreeMap<Tid, String>,
    /// The latest block's runs of records that are of one CPU.
    pub runs: Vec<Range<usize>>,
    /// Those seen so far, which spares taking the decoder's lock.
    handlers: Vec<(Handler, HandlerId)>,
}

/// The time of the last of a few consecutive events, and the greatest error among them. `u64::MAX` is no bound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub time: Time,
    pub error: u64,
}

const EVENTS_PER_SAMPLE: usize = 64;

/// Keeps times so far from the ends of their type that the difference of two cannot overflow.
#[inline]
pub(crate) fn clamped(time: Time) -> Time {
    Time(time.0.clamp(1 - Stamp::LIMIT, Stamp::LIMIT - 1))
}

impl Decoder {
    pub fn new(source: &dyn Source, vocabulary: Vocabulary) -> Self {
        use Topic::{Migrate, Switch, VmEntry, VmExit, VmHalt, Waking};
        let reading = |kind| match vocabulary.topic(kind) {
            Some(Topic::Fork | Topic::ProcessState | Topic::Rename) => Reading::Naming,
            Some(VmEntry) => Reading::VmEntry,
            Some(VmExit | VmHalt) => Reading::VmExit,
            Some(Switch) => Reading::Switch,
            Some(Waking | Migrate) => Reading::Wake,
            _ => match vocabulary.fixed_activity(kind) {
                Some(FixedActivity::VectorEntry) => Reading::VectorEntry(OnceLock::new()),
                Some(FixedActivity::HandlerExit { soft }) => Reading::HandlerExit { soft },
                Some(FixedActivity::TimerExit) => Reading::TimerExit,
                None if !vocabulary.has_activity(kind) => Reading::Unused,
                None if vocabulary.topic(kind) == Some(Topic::TimerSet) => Reading::TimerStart,
                None if vocabulary.topic(kind) == Some(Topic::TimerExpired) => Reading::TimerExpiry,
                None => Reading::Activity,
            },
        };
        Self {
            readings: (0..source.about().kinds.len() as u32).map(reading).collect(),
            vocabulary,
            handlers: Mutex::default(),
            is_monotonic: source.about().clock.kind == ClockKind::Monotonic,
        }
    }

    /// The handlers that it has seen, by their ids.
    pub fn handlers(&self) -> Vec<Handler> {
        self.handlers.lock().unwrap_or_else(PoisonError::into_inner).all.clone()
    }

    /// A decoder whose ids for those handlers do not depend on which thread saw them first.
    pub fn with_sorted_handlers(&self, source: &dyn Source) -> Self {
        let (mut seen, mut handlers) = (self.handlers(), Handlers::default());
        seen.sort_by_cached_key(|handler| (handler.name.clone(), handler.kind as u8));
        seen.iter().for_each(|handler| _ = handlers.id(&handler.name, handler.kind));
        Self { handlers: Mutex::new(handlers), ..Self::new(source, self.vocabulary.clone()) }
    }

    pub fn select<'a>(&self, wanted: Wanted<'a>) -> Selection<'a> {
        let lists = (0..).zip(&self.readings).map(|(kind, reading)| match reading {
            Reading::Unused => [false, wanted.listed.get(kind as usize) == Some(&true)],
            Reading::VmEntry | Reading::VmExit => [wanted.crossings, false],
            Reading::Naming | Reading::Switch | Reading::Wake => [false, true],
            Reading::TimerStart | Reading::TimerExpiry => [false, wanted.timers],
            Reading::VectorEntry(_) | Reading::HandlerExit { .. } => [false, wanted.handlers],
            Reading::TimerExit => [false, wanted.causes],
            Reading::Activity => match self.vocabulary.topic(kind) {
                Some(Topic::InterruptEnter) => [false, wanted.handlers],
                _ => [false, true],
            },
        });
        Selection { wanted, lists: lists.collect() }
    }

    /// Adds the selected events of block `index` to `out`. `time_of` is given a record's index and its timestamp.
    pub fn decode<S: Sink>(
        &self,
        (source, selection): (&dyn Source, &Selection<'_>),
        (index, block): (usize, &Block),
        time_of: impl Fn(usize, Stamp) -> Time,
        Decoded { cpus, findings, lists }: &mut Decoded<S>,
    ) {
        findings.deaths.clear();
        findings.naming.clear();
        findings.runs.clear();
        lists.iter_mut().for_each(|list| list.resize(block.records.len(), (0, 0)));
        let mut first = 0;
        while let Some(&Record { cpu, .. }) = block.records.get(first) {
            let start = first;
            let [crossings, others] = selection.split_run(&block.records, &mut first, lists);
            findings.runs.push(start..first);
            let Some(cpu) = cpu else { continue };
            let sink = cpus.entry(cpu).or_default();
            sink.reserve(crossings.len(), others.len());
            for &(number, kind) in crossings {
                let event = block.event(number as usize);
                let Some(stamp) = event.record.stamp else { continue };
                let time = time_of(number as usize, stamp);
                let exit = match self.readings[kind as usize] {
                    Reading::VmEntry => None,
                    _ if !S::READS_EXIT_REASONS => Some(ExitReason::UNKNOWN),
                    _ if let reason @ Some(_) = self.exit_reason(source, event) => reason,
                    _ => continue,
                };
                let (tid, position) = (event.record.tid, (index as u32, number));
                sink.add_crossing(Crossing { time, exit, cpu, tid, position });
            }
            for &(number, kind) in others {
                let event = block.event(number as usize);
                let Some(stamp) = event.record.stamp else { continue };
                let (time, wanted) = (time_of(number as usize, stamp), selection.wanted);
                self.read(kind, &mut Adding { source, event, number, time, sink, wanted }, findings);
            }
        }
    }

    #[inline(always)]
    fn read(&self, kind: KindId, to: &mut Adding<'_, impl Sink>, out: &mut Findings) {
        let Adding { source, event, number, .. } = *to;
        match &self.readings[kind as usize] {
            Reading::VmEntry | Reading::VmExit => {}
            Reading::Unused => to.sink.add_listed(to.time, event.record),
            Reading::Naming => out.naming.push(number as usize),
            Reading::Switch => {
                if let Some(KernelEvent::Switch { prev, next, prev_state }) =
                    self.vocabulary.read_scheduling(source, event)
                {
                    if prev_state == TaskState::Dead {
                        out.deaths.push(number as usize);
                    }
                    to.add(What::Switch { prev, next, prev_state });
                }
            }
            Reading::Wake => match self.vocabulary.read_scheduling(source, event) {
                Some(KernelEvent::Waking { tid, target_cpu, stage }) => {
                    to.add(What::Wake { tid, stage: Some(stage), target_cpu });
                }
                Some(KernelEvent::Migrate { tid, to_cpu }) => {
                    to.add(What::Wake { tid, stage: None, target_cpu: Some(to_cpu) });
                }
                _ => {}
            },
            Reading::VectorEntry(known) => {
                let name = move || vector_name(&source.about().kinds[kind as usize]);
                let handler =
                    *known.get_or_init(|| self.handler_id(name(), HandlerKind::Vector, &mut out.handlers));
                to.add(What::HandlerEntry { handler, soft: false });
            }
            &Reading::HandlerExit { soft } => to.add(What::HandlerExit { soft }),
            Reading::TimerExit => to.add(What::TimerExit),
            Reading::TimerStart => {
                if let Some(Activity::TimerStart { timer, due, deadline }) =
                    self.vocabulary.activity(source, event)
                {
                    to.add(What::TimerStart { timer, due, deadline });
                }
            }
            Reading::TimerExpiry => {
                if let Some(Activity::TimerExpiry { timer, now }) = self.vocabulary.activity(source, event) {
                    let stamp = event.record.stamp.unwrap_or_default().get();
                    let age = u32::try_from(stamp.saturating_sub(now)).ok().filter(|_| self.is_monotonic);
                    to.add(What::TimerExpiry { timer, now, age });
                }
            }
            Reading::Activity => match self.vocabulary.activity(source, event) {
                Some(Activity::Packet(packet)) => {
                    let index = to.sink.add_packet(packet);
                    to.add(What::Packet(index));
                }
                Some(other) => {
                    if let Some(what) = self.rare_activity(other, out) {
                        to.add(what);
                    }
                }
                None => {}
            },
        }
    }

    #[inline(always)]
    pub fn exit_reason(&self, source: &dyn Source, event: Event<'_>) -> Option<ExitReason> {
        match self.vocabulary.read_exit(source, event)? {
            KernelEvent::VmHalt => Some(ExitReason::IDLE),
            KernelEvent::VmExit { reason } => Some(reason),
            _ => None,
        }
    }

    /// `None` also for those that [`read`](Self::read) takes by itself.
    fn rare_activity(&self, activity: Activity<'_>, out: &mut Findings) -> Option<What> {
        Some(match activity {
            Activity::HandlerEntry { name, kind } => {
                let handler = self.handler_id(&name, kind, &mut out.handlers);
                What::HandlerEntry { handler, soft: kind == HandlerKind::Soft }
            }
            Activity::SoftirqRaise { name } => (name == "NET_RX").then_some(What::ReceiveSoftirqRaised)?,
            Activity::DiskIssue(place) => What::DiskIssue(place),
            Activity::DiskCompletion(place) => What::DiskCompletion(place),
            Activity::CobaltSwitch { prev, next, prev_state, next_name } => {
                out.cobalt_names.entry(next).or_insert_with(|| next_name.into());
                What::CobaltSwitch { prev, next, prev_state }
            }
            Activity::CobaltResume { tid } => {
                What::Wake { tid, stage: Some(WakeStage::Queued), target_cpu: None }
            }
            Activity::CobaltShot { delay } => What::CobaltShot { delay },
            _ => return None,
        })
    }

    fn handler_id(&self, name: &str, kind: HandlerKind, seen: &mut Vec<(Handler, HandlerId)>) -> HandlerId {
        const MOST_REMEMBERED: usize = 32;
        if let Some(&(_, id)) = seen.iter().find(|(handler, _)| handler.kind == kind && handler.name == name)
        {
            return id;
        }
        let id = self.handlers.lock().unwrap_or_else(PoisonError::into_inner).id(name, kind);
        seen.truncate(MOST_REMEMBERED);
        seen.insert(0, (Handler { name: name.into(), kind }, id));
        id
    }
}

impl Selection<'_> {
    /// The two lists for the run of one CPU's records that starts at `first`, which then moves past that run.
    ///
    /// It has no branch on an event's kind, which a processor cannot predict.
    fn split_run<'l>(
        &self,
        records: &[Record],
        first: &mut usize,
        lists: &'l mut [Vec<Selected>; 2],
    ) -> [&'l [Selected]; 2] {
        let ([crossings, others], cpu) = (lists.each_mut().map(|list| &mut list[..]), records[*first].cpu);
        let (mut lengths, mut number) = ([0; 2], *first);
        while let Some(record) = records.get(number).filter(|record| record.cpu == cpu) {
            let [is_crossing, is_other] = self.lists[record.kind as usize];
            let selected = (number as u32, record.kind);
            (crossings[lengths[0]], others[lengths[1]]) = (selected, selected);
            lengths = [lengths[0] + usize::from(is_crossing), lengths[1] + usize::from(is_other)];
            number += 1;
        }
        *first = number;
        [&crossings[..lengths[0]], &others[..lengths[1]]]
    }
}

/// One event, on its way to its CPU's sink.
struct Adding<'a, S> {
    source: &'a dyn Source,
    event: Event<'a>,
    number: u32,
    time: Time,
    sink: &'a mut S,
    wanted: Wanted<'a>,
}

impl<S: Sink> Adding<'_, S> {
    /// Where it is inlined, the sort of event is known and most of the sink's tests are constants.
    #[inline(always)]
    fn add(&mut self, what: What) {
        let Self { source, event, number, time, wanted, .. } = *self;
        let context = if self.sink.wants_context(wanted, &what) { source.irq_context(event) } else { None };
        self.sink.add(wanted, CpuEvent { time, tid: event.record.tid, record: number, context, what });
    }
}

/// Adds the samples of a block. One ends at every [`EVENTS_PER_SAMPLE`] records, and at each of the `deaths`.
pub(crate) fn add_samples(places: &[Option<Placed>], deaths: &[usize], out: &mut Vec<Sample>) {
    let (mut start, mut deaths) = (0, deaths.iter().peekable());
    while start < places.len() {
        let limit = (start + 1).next_multiple_of(EVENTS_PER_SAMPLE).min(places.len());
        let end = deaths.next_if(|&&death| death < limit).map_or(limit, |death| death + 1);
        let placed = places[start..end].iter().flatten();
        let error = placed.clone().map(|it| it.error.unwrap_or(u64::MAX)).max();
        out.extend(placed.rev().zip(error).map(|(last, error)| Sample { time: clamped(last.time), error }));
        start = end;
    }
}
