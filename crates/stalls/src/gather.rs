//! One pass over a kernel trace, for the scheduler's and KVM's events on the timeline's clock.

use std::collections::BTreeMap;

use syncline_align::Aligned;
use syncline_clock::{Stamp, Time};
use syncline_event::{Block, LostSpan, ReadError, Source, Survey, Tid, scan};
use syncline_kernel::{
    ExitReason, KernelEvent, Schedule, Sightings, Switch, TaskState, Threads, Topic, Vocabulary, WakeStage,
};

use crate::track::Span;

/// A thread was on a CPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stay {
    pub tid: Tid,
    pub span: Span,
    pub cpu: u32,
    pub switched_in: bool,
    pub switched_out: Option<TaskState>,
}

/// A thread was woken, or with no `stage` was moved to another CPU's run queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nudge {
    pub tid: Tid,
    pub time: Time,
    pub stage: Option<WakeStage>,
    pub target_cpu: Option<u32>,
    pub by: Actor,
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
    pub span: Span,
    pub lost: Vec<Span>,
    /// In order of CPU and time.
    pub stays: Vec<Stay>,
    pub nudges: Vec<Nudge>,
    pub crossings: Vec<Crossing>,
    /// In order of time.
    pub samples: Vec<Sample>,
    pub threads: Threads,
}

#[derive(Default)]
struct Found {
    switches: Vec<Switch>,
    nudges: Vec<Nudge>,
    crossings: Vec<Crossing>,
    samples: Vec<Sample>,
    cpus: BTreeMap<u32, CpuSeen>,
    sightings: Sightings,
}

#[derive(Clone, Copy)]
struct CpuSeen {
    span: Span,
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
        for (index, (event, placed)) in block.events().zip(places).enumerate() {
            let (Some(placed), Some(cpu), Some(stamp)) = (placed, event.record.cpu, event.record.stamp)
            else {
                continue;
            };
            let (time, by) = (Time(as_stamp(placed.time).get()), Actor { cpu, tid: event.record.tid });
            found.see_cpu(cpu, CpuSeen { span: Span::new(time, time), only_thread: by.tid });
            let error = placed.error.unwrap_or(u64::MAX);
            match found.samples.last_mut().filter(|_| index % EVENTS_PER_SAMPLE != 0) {
                Some(sample) => *sample = Sample { time, stamp, error: error.max(sample.error) },
                None => found.samples.push(Sample { time, stamp, error }),
            }
            use Topic::{Migrate, Switch as Switched, VmEntry, VmExit, VmHalt, Waking};
            if !matches!(
                vocabulary.topic(event.record.kind),
                Some(Switched | Waking | Migrate | VmEntry | VmExit | VmHalt)
            ) {
                continue;
            }
            match vocabulary.read(source, event) {
                Some(KernelEvent::Switch { prev, next, prev_state }) => {
                    found.switches.push(Switch { stamp: as_stamp(time), cpu, prev, next, prev_state });
                }
                Some(KernelEvent::Waking { tid, target_cpu, stage }) => {
                    found.nudges.push(Nudge { tid, time, stage: Some(stage), target_cpu, by });
                }
                Some(KernelEvent::Migrate { tid, to_cpu }) => {
                    found.nudges.push(Nudge { tid, time, stage: None, target_cpu: Some(to_cpu), by });
                }
                Some(KernelEvent::VmEntry { .. }) => found.crossings.push(Crossing { time, exit: None, by }),
                Some(KernelEvent::VmHalt) => {
                    found.crossings.push(Crossing { time, exit: Some(ExitReason::IDLE), by })
                }
                Some(KernelEvent::VmExit { reason }) => {
                    found.crossings.push(Crossing { time, exit: Some(reason), by });
                }
                _ => {}
            }
        }
        found
    }

    fn see_cpu(&mut self, cpu: u32, seen: CpuSeen) {
        let known = self.cpus.entry(cpu).or_insert(seen);
        known.span = known.span.hull(seen.span);
        known.only_thread = known.only_thread.filter(|&tid| Some(tid) == seen.only_thread);
    }

    fn add(&mut self, later: Self) {
        self.switches.extend(later.switches);
        self.nudges.extend(later.nudges);
        self.crossings.extend(later.crossings);
        self.samples.extend(later.samples);
        later.cpus.into_iter().for_each(|(cpu, seen)| self.see_cpu(cpu, seen));
        self.sightings.add(later.sightings);
    }
}

/// A [`Schedule`] works on the stamps of one clock. Here that clock is the timeline.
fn as_stamp(time: Time) -> Stamp {
    Stamp::new(time.0.clamp(1 - Stamp::LIMIT, Stamp::LIMIT - 1)).unwrap_or_default()
}

impl Gathered {
    /// `None` if no event has a time and a CPU.
    pub fn of(source: &dyn Source, aligned: &Aligned, dark: &[Span]) -> Result<Option<Self>, ReadError> {
        let vocabulary = Vocabulary::of(source);
        let mut all = Found::default();
        scan(
            source,
            |index, block| Found::in_block(source, &vocabulary, aligned, index, block),
            |found| all.add(found),
        )?;
        let Some(span) = all.cpus.values().map(|seen| seen.span).reduce(Span::hull) else { return Ok(None) };
        let survey = survey_on_timeline(aligned, span, &all.cpus, dark);
        let time = |stamp: Stamp| Time(stamp.get());

        let mut schedule = Schedule::from_switches(all.switches, &survey);
        // A file that was cut short can lack the end of one CPU's events only.
        if source.about().notices.is_empty() {
            schedule.extend_to_whole_span(&survey);
        }
        let mut stays = Vec::new();
        for (&cpu, seen) in all.cpus.iter().filter(|_| !schedule.is_empty()) {
            stays.extend(schedule.runs(cpu).iter().map(|run| Stay {
                tid: run.tid,
                span: Span::new(time(run.start), time(run.end)),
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
        let lost = survey
            .losses
            .iter()
            .map(|loss| Span::new(loss.after.map_or(span.start, time), loss.before.map_or(span.end, time)));
        all.samples.sort_by_key(|sample| sample.time);
        Ok(Some(Self {
            span,
            lost: lost.collect(),
            stays,
            nudges: all.nudges,
            crossings: all.crossings,
            samples: all.samples,
            threads: all.sightings.finish(source),
        }))
    }

    /// When it recorded nothing, on at least one CPU.
    pub fn blind(&self) -> impl Iterator<Item = Span> {
        self.lost.iter().copied().chain(self.span.outside())
    }

    /// A raw stamp soon after `time`, at which to ask [`Threads`].
    pub fn stamp_after(&self, time: Time) -> Stamp {
        let later = self.samples.get(self.samples.partition_point(|sample| sample.time < time));
        later.or(self.samples.last()).map_or_else(Stamp::default, |sample| sample.stamp)
    }
}

fn survey_on_timeline(aligned: &Aligned, span: Span, cpus: &BTreeMap<u32, CpuSeen>, dark: &[Span]) -> Survey {
    let stamps = |span: Span| (as_stamp(span.start), as_stamp(span.end));
    let losses = aligned.survey.losses.iter().map(|loss| {
        let place = |stamp| as_stamp(aligned.placement.place(loss.ordinal, loss.cpu, stamp).time);
        LostSpan { after: loss.after.map(place), before: loss.before.map(place), ..loss.clone() }
    });
    let mut survey = Survey::default();
    survey.span = Some(stamps(span));
    survey.cpus = cpus.iter().map(|(&cpu, seen)| (cpu, stamps(seen.span))).collect();
    let dark = dark.iter().map(|&span| stamps(span)).map(|(after, before)| LostSpan {
        cpu: None,
        after: Some(after),
        before: Some(before),
        count: None,
        ordinal: 0,
    });
    survey.losses = losses.chain(dark).collect();
    survey
}
