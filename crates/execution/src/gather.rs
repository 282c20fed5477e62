//! One pass over a kernel trace, for what the model needs on the timeline's clock.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use syncline_align::{Aligned, Unit};
use syncline_clock::{Stamp, Time};
use syncline_event::{Block, ClockKind, Event, LostSpan, ReadError, Source, Survey, Tid, scan};
use syncline_kernel::{
    Activity, ExitReason, KernelEvent, Schedule, Sightings, TaskState, Threads, Topic, Vocabulary, WakeStage,
};

use crate::cpu_event::{CpuEvent, What};
use crate::interrupts::Handlers;
use crate::replay::Replayed;
use crate::track::Holes;
use crate::{Handler, Origin, Period, cobalt};

/// A thread was on a CPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stay {
    pub tid: Tid,
    pub span: Period,
    pub cpu: u32,
    pub switched_in: bool,
    pub switched_out: Option<TaskState>,
}

/// A thread was woken, or with no `stage` was moved to another CPU's run queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WakeOrMigrate {
    pub tid: Tid,
    pub time: Time,
    pub stage: Option<WakeStage>,
    pub target_cpu: Option<u32>,
    pub origin: Origin,
}

/// A VM exit, or with no reason a VM entry.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing {
    pub time: Time,
    pub exit: Option<ExitReason>,
    pub by: Actor,
}

/// Where an event happened. LTTng's events do not name their thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Actor {
    pub cpu: u32,
    pub tid: Option<Tid>,
}

/// The last of a few consecutive events, and the greatest error among them. `u64::MAX` is no bound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub time: Time,
    pub stamp: Stamp,
    pub error: u64,
}

const EVENTS_PER_SAMPLE: usize = 64;

pub(crate) struct Gathered {
    pub span: Period,
    pub lost: Vec<Period>,
    /// In order of CPU and time.
    pub stays: Vec<Stay>,
    pub replayed: Replayed,
    pub handlers: Vec<Handler>,
    pub crossings: Vec<Crossing>,
    /// In order of time.
    pub samples: Vec<Sample>,
    pub threads: Threads,
    /// A thread that only Xenomai runs has no name in Linux's events.
    pub cobalt_names: BTreeMap<Tid, String>,
}

#[derive(Default)]
struct Found {
    events: BTreeMap<u32, Vec<CpuEvent>>,
    handlers: Handlers,
    cobalt_names: BTreeMap<Tid, String>,
    crossings: Vec<Crossing>,
    samples: Vec<Sample>,
    cpus: BTreeMap<u32, CpuSeen>,
    sightings: Sightings,
}

#[derive(Clone, Copy)]
struct CpuSeen {
    span: Period,
    /// Set if all of its events name this thread.
    only_thread: Option<Tid>,
}

impl Found {
    fn in_block(
        source: &dyn Source,
        vocabulary: &Vocabulary,
        aligned: &Aligned,
        index: usize,
        block: &Block,
    ) -> Self {
        let mut found = Self { sightings: Sightings::of(source, vocabulary, block), ..Self::default() };
        let mut places = Vec::new();
        aligned.place_block(index, block, &mut places);
        let mut follows_a_death = false;
        for (index, (event, placed)) in block.events().zip(places).enumerate() {
            let (Some(placed), Some(cpu), Some(stamp)) = (placed, event.record.cpu, event.record.stamp)
            else {
                continue;
            };
            let (time, by) = (Time(as_stamp(placed.time).get()), Actor { cpu, tid: event.record.tid });
            found.see_cpu(cpu, CpuSeen { span: Period::new(time, time), only_thread: by.tid });
            let error = placed.error.unwrap_or(u64::MAX);
            match found.samples.last_mut().filter(|_| index % EVENTS_PER_SAMPLE != 0 && !follows_a_death) {
                Some(sample) => *sample = Sample { time, stamp, error: error.max(sample.error) },
                None => found.samples.push(Sample { time, stamp, error }),
            }
            let what = found.read(source, vocabulary, event, time, by);
            // A thread's name is looked up at the stamp of its death, before its id can be used again.
            follows_a_death = matches!(what, Some(What::Switch { prev_state: TaskState::Dead, .. }));
            if let Some(what) = what {
                let is_plain =
                    matches!(what, What::Switch { .. } | What::HandlerExit { .. } | What::TimerExit);
                let context = if is_plain { None } else { source.irq_context(event) };
                found.events.entry(cpu).or_default().push(CpuEvent { time, tid: by.tid, context, what });
            }
        }
        found
    }

    /// Keeps a VM crossing itself, and returns what must be followed in its CPU's order.
    fn read(
        &mut self,
        source: &dyn Source,
        vocabulary: &Vocabulary,
        event: Event<'_>,
        time: Time,
        by: Actor,
    ) -> Option<What> {
        use Topic::{Migrate, Switch, VmEntry, VmExit, VmHalt, Waking};
        if !matches!(
            vocabulary.topic(event.record.kind),
            Some(Switch | Waking | Migrate | VmEntry | VmExit | VmHalt)
        ) {
            return self.read_activity(source, vocabulary.activity(source, event)?, event.record.stamp?);
        }
        let exit = match vocabulary.read(source, event)? {
            KernelEvent::Switch { prev, next, prev_state } => {
                return Some(What::Switch { prev, next, prev_state });
            }
            KernelEvent::Waking { tid, target_cpu, stage } => {
                return Some(What::Wake { tid, stage: Some(stage), target_cpu });
            }
            KernelEvent::Migrate { tid, to_cpu } => {
                return Some(What::Wake { tid, stage: None, target_cpu: Some(to_cpu) });
            }
            KernelEvent::VmEntry { .. } => None,
            KernelEvent::VmHalt => Some(ExitReason::IDLE),
            KernelEvent::VmExit { reason } => Some(reason),
            _ => return None,
        };
        self.crossings.push(Crossing { time, exit, by });
        None
    }

    fn read_activity(&mut self, source: &dyn Source, activity: Activity<'_>, stamp: Stamp) -> Option<What> {
        Some(match activity {
            Activity::HandlerEntry { name, kind } => What::HandlerEntry(self.handlers.id(&name, kind)),
            Activity::HandlerExit { soft } => What::HandlerExit { soft },
            Activity::SoftirqRaise { name } => (name == "NET_RX").then_some(What::ReceiveSoftirqRaised)?,
            Activity::TimerStart { timer, due, deadline } => What::TimerStart { timer, due, deadline },
            Activity::TimerExpiry { timer, now } => {
                let is_comparable = source.about().clock.kind == ClockKind::Monotonic;
                let age = u32::try_from(stamp.get().saturating_sub(now)).ok().filter(|_| is_comparable);
                What::TimerExpiry { timer, now, age }
            }
            Activity::TimerExit => What::TimerExit,
            Activity::Packet(buffer) => What::Packet(Box::new(buffer)),
            Activity::DiskIssue(place) => What::DiskIssue(place),
            Activity::DiskCompletion(place) => What::DiskCompletion(place),
            Activity::CobaltSwitch { prev, next, prev_state, next_name } => {
                self.cobalt_names.entry(next).or_insert_with(|| next_name.into());
                What::CobaltSwitch { prev, next, prev_state }
            }
            Activity::CobaltResume { tid } => {
                What::Wake { tid, stage: Some(WakeStage::Queued), target_cpu: None }
            }
            Activity::CobaltShot { delay } => What::CobaltShot { delay },
            Activity::PacketHandedOver => return None,
        })
    }

    fn see_cpu(&mut self, cpu: u32, seen: CpuSeen) {
        let known = self.cpus.entry(cpu).or_insert(seen);
        known.span = known.span.hull(seen.span);
        known.only_thread = known.only_thread.filter(|&tid| Some(tid) == seen.only_thread);
    }

    fn add(&mut self, later: Self) {
        let ids: Vec<_> = later.handlers.all.iter().map(|it| self.handlers.id(&it.name, it.kind)).collect();
        for (cpu, mut events) in later.events {
            for event in &mut events {
                if let What::HandlerEntry(id) = &mut event.what {
                    *id = ids[*id as usize];
                }
            }
            self.events.entry(cpu).or_default().extend(events);
        }
        self.cobalt_names.extend(later.cobalt_names);
        self.crossings.extend(later.crossings);
        self.samples.extend(later.samples);
        later.cpus.into_iter().for_each(|(cpu, seen)| self.see_cpu(cpu, seen));
        self.sightings.add(later.sightings);
    }
}

/// A [`Schedule`] works on the stamps of one clock. Here that clock is the timeline.
pub(crate) fn as_stamp(time: Time) -> Stamp {
    Stamp::new(time.0.clamp(1 - Stamp::LIMIT, Stamp::LIMIT - 1)).unwrap_or_default()
}

impl Gathered {
    /// `None` if no event has a time and a CPU.
    pub fn of(
        source: &dyn Source,
        aligned: &Aligned,
        unit: Unit,
        untraced: &[Period],
    ) -> Result<Option<Self>, ReadError> {
        let vocabulary = Vocabulary::of(source);
        let mut all = Found::default();
        scan(
            source,
            |index, block| Found::in_block(source, &vocabulary, aligned, index, block),
            |found| all.add(found),
        )?;
        let Some(span) = all.cpus.values().map(|seen| seen.span).reduce(Period::hull) else {
            return Ok(None);
        };
        let survey = survey_on_timeline(aligned, span, &all.cpus, untraced);
        let time = |stamp: Stamp| Time(stamp.get());
        let lost = survey.losses.iter().map(|loss| {
            (loss.cpu, Period::new(loss.after.map_or(span.start, time), loss.before.map_or(span.end, time)))
        });
        let lost: Vec<_> = lost.collect();
        let threads = all.sightings.finish(source);
        let irq_threads = irq_threads(&threads);
        let mut replayed = Replayed::default();
        for (cpu, mut events) in all.events {
            let own = lost.iter().filter(|(its, _)| its.is_none_or(|its| its == cpu));
            events.extend(own.map(|(_, span)| CpuEvent {
                time: span.start,
                tid: None,
                context: None,
                what: What::Loss,
            }));
            events
                .retain(|event| unit == Unit::Nanoseconds || !matches!(event.what, What::CobaltShot { .. }));
            events.sort_by_key(|event| event.time);
            cobalt::merge_switches(&mut events);
            replayed.add_cpu(cpu, &events, &all.handlers.all, &|tid| irq_threads.contains(&tid));
        }
        let lost: Vec<Period> = lost.into_iter().map(|(_, span)| span).collect();
        replayed.finish(&Holes::new(lost.iter().copied()), unit == Unit::Nanoseconds);

        let mut schedule = Schedule::from_switches(std::mem::take(&mut replayed.switches), &survey);
        // A file that was cut short can lack the end of one CPU's events only.
        if source.about().notices.is_empty() {
            schedule.extend_to_whole_span(&survey);
        }
        let mut stays = Vec::new();
        for (&cpu, seen) in all.cpus.iter().filter(|_| !schedule.is_empty()) {
            stays.extend(schedule.runs(cpu).iter().map(|run| Stay {
                tid: run.tid,
                span: Period::new(time(run.start), time(run.end)),
                cpu,
                switched_in: run.switched_in,
                switched_out: run.switched_out,
            }));
            // An isolated CPU can run one thread throughout, and so have no switch.
            let unbroken = || survey.losses.iter().all(|loss| loss.cpu.is_some_and(|its| its != cpu));
            if let Some(tid) = seen.only_thread.filter(|_| schedule.runs(cpu).is_empty() && unbroken()) {
                let span = if source.about().notices.is_empty() { span } else { seen.span };
                stays.push(Stay { tid, span, cpu, switched_in: false, switched_out: None });
            }
        }
        all.samples.sort_by_key(|sample| sample.time);
        Ok(Some(Self {
            span,
            lost,
            stays,
            replayed,
            handlers: all.handlers.all,
            crossings: all.crossings,
            samples: all.samples,
            threads,
            cobalt_names: all.cobalt_names,
        }))
    }

    /// When it recorded nothing, on at least one CPU.
    pub fn blind(&self) -> impl Iterator<Item = Period> {
        self.lost.iter().copied().chain(self.span.outside())
    }

    /// A raw stamp soon after `time`, at which to ask [`Threads`].
    pub fn stamp_after(&self, time: Time) -> Stamp {
        let later = self.samples.get(self.samples.partition_point(|sample| sample.time < time));
        later.or(self.samples.last()).map_or_else(Stamp::default, |sample| sample.stamp)
    }
}

/// The kernel's threads that exist to run softirqs. They wait for a CPU like any other task.
fn irq_threads(threads: &Threads) -> FxHashSet<Tid> {
    let is_one =
        |name: &str| ["ksoftirqd/", "ktimers/", "irq/", "napi/"].iter().any(|it| name.starts_with(it));
    threads
        .tids()
        .filter(|&tid| threads.name(tid, as_stamp(Period::ALWAYS.end)).is_some_and(is_one))
        .collect()
}

fn survey_on_timeline(
    aligned: &Aligned,
    span: Period,
    cpus: &BTreeMap<u32, CpuSeen>,
    untraced: &[Period],
) -> Survey {
    let stamps = |span: Period| (as_stamp(span.start), as_stamp(span.end));
    let losses = aligned.survey.losses.iter().map(|loss| {
        let place = |stamp| as_stamp(aligned.placement.place(loss.ordinal, loss.cpu, stamp).time);
        LostSpan { after: loss.after.map(place), before: loss.before.map(place), ..loss.clone() }
    });
    let mut survey = Survey::default();
    survey.span = Some(stamps(span));
    survey.cpus = cpus.iter().map(|(&cpu, seen)| (cpu, stamps(seen.span))).collect();
    let untraced = untraced.iter().map(|&span| stamps(span)).map(|(after, before)| LostSpan {
        cpu: None,
        after: Some(after),
        before: Some(before),
        count: None,
        ordinal: 0,
    });
    survey.losses = losses.chain(untraced).collect();
    survey
}
