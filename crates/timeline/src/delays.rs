//! The delays between events that cause each other across a guest and its host.
//!
//! They are a check on the alignment that people can judge: a guest that is placed too late shortens the
//! delays that lead out of it, and lengthens the one that leads in.

use std::collections::{BTreeMap, HashMap};

use syncline_align::Basis;
use syncline_clock::Time;
use syncline_event::ReadError;
use syncline_execution::main_trace;
use syncline_kernel::{KernelEvent, Topic, Vocabulary, is_timer_register};

use crate::filter::united;
use crate::{Selection, Timeline};

const GUEST_TOPICS: [Topic; 5] =
    [Topic::TimerSet, Topic::Idle, Topic::InterruptEnter, Topic::Switch, Topic::GuestMsrWrite];
const HOST_TOPICS: [Topic; 3] = [Topic::VmExit, Topic::HostMsrWrite, Topic::VmInjection];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The guest changes its timers, and then leaves to write the timer's MSR.
    TimerSet,
    /// The guest goes idle, and then leaves by halting.
    Idle,
    /// The host injects an interrupt, and then the guest's handler starts.
    Injection,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::TimerSet => "timer set to MSR exit",
            Self::Idle => "idle to halt exit",
            Self::Injection => "interrupt injected to handled",
        }
    }
}

/// One cause's delays for one guest, in the timeline's unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delays {
    /// The guest's kernel trace.
    pub input: usize,
    pub cause: Cause,
    pub count: usize,
    pub min: i64,
    pub median: i64,
    pub p99: i64,
}

/// One vCPU's causes that wait for their effect.
#[derive(Default)]
struct Pending {
    /// Only the guest's latest event can be the cause of an exit.
    latest: Option<(Cause, Time)>,
    /// A timer change and the exit after it, until the host says which MSR it was.
    msr_exit: Option<(Time, Time)>,
    injection: Option<(u32, Time)>,
}

type Pair = (Cause, Time, Time);

impl Pending {
    fn in_guest(&mut self, event: KernelEvent, time: Time) -> Option<Pair> {
        self.latest = match event {
            KernelEvent::TimerSet => Some((Cause::TimerSet, time)),
            KernelEvent::Idle { entering: true } => Some((Cause::Idle, time)),
            _ => None,
        };
        // A handler is the first thing that the guest does after an injection.
        let (injected, at) = self.injection.take()?;
        let handles = matches!(event, KernelEvent::InterruptEnter { vector, soft: false } if vector.is_none_or(|its| its == injected));
        handles.then_some((Cause::Injection, at, time))
    }

    fn on_host(&mut self, event: KernelEvent, time: Time, names_msrs: bool) -> Option<Pair> {
        let msr_exit = self.msr_exit.take();
        match event {
            KernelEvent::VmInjection { vector } => self.injection = Some((vector, time)),
            KernelEvent::HostMsrWrite { msr, .. } => {
                let (set, exit) = msr_exit.filter(|_| is_timer_register(msr))?;
                return Some((Cause::TimerSet, set, exit));
            }
            // A delay that holds another exit measures the host's work, not the way out of the guest.
            KernelEvent::VmExit { reason } => match self.latest.take()? {
                (Cause::Idle, at) if reason.is_halt() => return Some((Cause::Idle, at, time)),
                (Cause::TimerSet, at) if reason.is_msr_write() && names_msrs => {
                    self.msr_exit = Some((at, time))
                }
                (Cause::TimerSet, at) if reason.is_msr_write() => return Some((Cause::TimerSet, at, time)),
                _ => {}
            },
            _ => {}
        }
        None
    }
}

impl Timeline<'_> {
    /// For each guest, each cause of which both sides were recorded. Pairs near lost events are left out.
    pub fn delays(&self) -> Result<Vec<Delays>, ReadError> {
        let vocabularies: Vec<_> = self.inputs.iter().map(|input| Vocabulary::of(&*input.source)).collect();
        let mut kinds: Vec<Vec<bool>> =
            self.inputs.iter().map(|input| vec![false; input.about().kinds.len()]).collect();
        // From a host's input and thread to its guest's input and CPU.
        let mut vcpus = HashMap::new();
        let mut lost = HashMap::new();
        for (index, machine) in self.alignment.machines.iter().enumerate() {
            let placed = |machine, topics: &[Topic]| {
                let trace = main_trace(self.inputs, self.alignment, machine, topics);
                trace.filter(|&input| self.alignment.inputs[input].finding.basis != Basis::Unplaced)
            };
            let guest = placed(index, &GUEST_TOPICS);
            let host = machine.parent.and_then(|parent| placed(parent, &HOST_TOPICS));
            let Some((guest, host)) = guest.zip(host) else { continue };
            for (input, topics) in [(guest, &GUEST_TOPICS[..]), (host, &HOST_TOPICS)] {
                for (kind, wanted) in (0..).zip(&mut kinds[input]) {
                    *wanted |= vocabularies[input].topic(kind).is_some_and(|topic| topics.contains(&topic));
                }
            }
            vcpus.extend(machine.vcpus.iter().map(|&(cpu, tid)| ((host, tid), (guest, cpu))));
            let spans =
                [guest, host].map(|input| &self.alignment.inputs[input]).into_iter().flat_map(|aligned| {
                    aligned
                        .survey
                        .losses
                        .iter()
                        .filter_map(|loss| aligned.lost_span(loss))
                        .map(|(from, to)| from..=to)
                });
            lost.insert(guest, united(spans.collect()));
        }
        let recorded_msrs = |(vocabulary, aligned): (&Vocabulary, &syncline_align::Aligned)| {
            vocabulary.recorded(&aligned.survey, Topic::HostMsrWrite)
        };
        let names_msrs: Vec<bool> =
            vocabularies.iter().zip(&self.alignment.inputs).map(recorded_msrs).collect();

        let mut pending: HashMap<(usize, u32), Pending> =
            vcpus.values().map(|&vcpu| (vcpu, Pending::default())).collect();
        let mut delays: BTreeMap<(usize, Cause), Vec<i64>> = BTreeMap::new();
        self.visit(&Selection::of_kinds(kinds), |entry| {
            let (input, record, time) = (entry.position.input, entry.event.record, entry.position.time);
            let mut pair = || {
                let event = vocabularies[input].read(entry.source(), entry.event)?;
                if GUEST_TOPICS.contains(&vocabularies[input].topic(record.kind)?) {
                    return Some((input, pending.get_mut(&(input, record.cpu?))?.in_guest(event, time)?));
                }
                let vcpu = vcpus.get(&(input, record.tid?))?;
                Some((vcpu.0, pending.get_mut(vcpu)?.on_host(event, time, names_msrs[input])?))
            };
            if let Some((guest, (cause, from, to))) = pair() {
                let lost = &lost[&guest];
                if lost
                    .get(lost.partition_point(|span| *span.end() <= from))
                    .is_none_or(|span| *span.start() >= to)
                {
                    delays.entry((guest, cause)).or_default().push(to.0.saturating_sub(from.0));
                }
            }
            Ok::<(), ReadError>(())
        })?;
        Ok(delays.into_iter().map(|((input, cause), delays)| Delays::of(input, cause, delays)).collect())
    }
}

impl Delays {
    fn of(input: usize, cause: Cause, mut delays: Vec<i64>) -> Self {
        delays.sort_unstable();
        let count = delays.len();
        let percentile = |percent: usize| delays[(count * percent).div_ceil(100) - 1];
        Self { input, cause, count, min: delays[0], median: percentile(50), p99: percentile(99) }
    }
}
