//! One kernel trace, of which any part can be read together with the state that leads up to it.

mod holes;
mod part;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use part::{Crossings, Part};
use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::{Stamp, Time};
use syncline_event::{ReadError, Tid};
use syncline_kernel::Threads;

use crate::checkpoints::Checkpoints;
use crate::cpu_event::{Has, Wanted};
use crate::decode::Decoder;
use crate::pipeline::Cores;
use crate::portions::Portions;
use crate::reader::Reader;
use crate::sequence::{Excerpt, Sequence};
use crate::slots::{Burst, Slots};
use crate::stays::{CpuCoverage, Stay, SwitchPair};
use crate::summary::Summary;
use crate::track::Holes;
use crate::{Handler, Period};

const BURSTS_PLACED_AT_ONCE: usize = 128;

#[derive(Debug)]
pub(crate) struct TraceCpu {
    portions: Portions,
    only_thread: Option<Tid>,
    pub has: Has,
    pub coverage: CpuCoverage,
    /// When each of its losses began, in order.
    losses: Vec<Time>,
}

#[derive(Debug)]
pub(crate) struct Trace {
    pub input: usize,
    pub span: Period,
    decoder: Decoder,
    pub handlers: Vec<Handler>,
    pub cpus: BTreeMap<u32, TraceCpu>,
    pub has: Has,
    /// The CPUs that threads were woken on or moved to.
    pub targets: BTreeSet<u32>,
    pub checkpoints: Checkpoints,
    /// Those that disagree, and those at the ends of each CPU.
    irregular_pairs: Vec<SwitchPair>,
    /// When tracing seems to have been switched off.
    pauses: Vec<Period>,
    /// When events were lost, on at least one CPU.
    lost: Vec<(Option<u32>, Period)>,
    lost_anywhere: Holes,
    /// An isolated CPU can run one thread throughout, and so have no switch.
    pub lone_stays: Vec<Stay>,
    /// About how long each thread ran.
    pub time_on_cpus: FxHashMap<Tid, u64>,
    switch_slots: Slots,
    crossing_slots: Slots,
    /// Whether the slots are on the timeline already.
    is_placed: bool,
    pub threads: Threads,
    /// The kernel's threads that exist to run softirqs. They wait for a CPU like any other task.
    irq_threads: FxHashSet<Tid>,
    pub cobalt_names: BTreeMap<Tid, String>,
    /// The time and timestamp of each death and of the last event, in order.
    stamps: Vec<(Time, Stamp)>,
}

impl Trace {
    /// `None` if no event has a time and a CPU.
    pub fn new(
        reader: Reader<'_>,
        input: usize,
        summary: Summary,
        window_events: u64,
    ) -> Result<Option<Self>, ReadError> {
        let Summary { decoder, notes, mut is_placed } = summary;
        let place = |is_placed: bool| move |time| if is_placed { time } else { reader.place(time) };
        let (mut cpus, mut has) = (BTreeMap::new(), Has::default());
        for (number, cpu) in notes.cpus {
            let portions = Portions::new(cpu.portions, place(is_placed));
            has.add(cpu.has);
            let (coverage, losses) = Default::default();
            cpus.insert(
                number,
                TraceCpu { portions, only_thread: cpu.only_thread, has: cpu.has, coverage, losses },
            );
        }
        let Some(span) = cpus.values().map(|cpu| cpu.portions.span()).reduce(Period::hull) else {
            return Ok(None);
        };
        let stamps = notes.deaths.into_iter().chain(notes.last_event);
        let mut stamps: Vec<_> = stamps.map(|(time, stamp)| (place(is_placed)(time), stamp)).collect();
        stamps.sort_by_key(|&(time, _)| time);
        let (threads, decoder) =
            (notes.sightings.finish(reader.source), decoder.with_sorted_handlers(reader.source));
        let mut trace = Self {
            input,
            span,
            handlers: decoder.handlers(),
            decoder,
            cpus,
            has,
            targets: notes.targets,
            checkpoints: Checkpoints::default(),
            irregular_pairs: Vec::new(),
            pauses: Vec::new(),
            lost: Vec::new(),
            lost_anywhere: Holes::default(),
            lone_stays: Vec::new(),
            time_on_cpus: FxHashMap::default(),
            switch_slots: Slots::default(),
            crossing_slots: Slots::default(),
            is_placed,
            irq_threads: irq_threads(&threads),
            threads,
            cobalt_names: notes.cobalt_names,
            stamps,
        };
        trace.set_untraced(reader, &[]);

        let mut sequence = notes.sequence;
        let has_overlaps = || trace.cpus.values().any(|cpu| cpu.portions.overlap());
        if sequence.is_disordered || has.cobalt_switches || notes.has_anonymous_crossings && has_overlaps() {
            (sequence, is_placed) = (trace.sequence_of_whole_cpus(reader, &sequence)?, true);
        }
        let place = place(is_placed);
        let place_pair = |pair: &SwitchPair| SwitchPair {
            span: Period::new(place(pair.span.start), place(pair.span.end)),
            ..*pair
        };
        let ends = sequence.always_kept.iter().filter(|pair| pair.is_at_an_end());
        trace.irregular_pairs = ends.chain(&sequence.disagreeing).map(place_pair).collect();
        trace.checkpoints = sequence.cells.finish(&sequence.always_kept, place);
        (trace.switch_slots, trace.crossing_slots, trace.is_placed) =
            (sequence.switch_slots, sequence.crossing_slots, is_placed);
        if let (count, Some(all)) = sequence.switches {
            let switching = Period::new(place(all.start), place(all.end));
            trace.pauses = trace.find_pauses(reader, (count, switching), window_events)?;
            let length = switching.length();
            let placed = |time: u64| (time as f64 * length as f64 / all.length().max(1) as f64) as u64;
            trace.time_on_cpus =
                sequence.time_on_cpus.into_iter().map(|(tid, time)| (tid, placed(time))).collect();
        }
        trace.set_untraced(reader, &[]);
        let ends = trace.irregular_pairs.iter().filter(|pair| pair.is_at_an_end());
        for stay in
            ends.flat_map(|pair| trace.cpus[&pair.cpu].coverage.stays(pair)).chain(trace.lone_stays.clone())
        {
            let sum = trace.time_on_cpus.entry(stay.tid).or_default();
            *sum = sum.saturating_add(stay.span.length());
        }
        Ok(Some(trace))
    }

    /// For a trace whose blocks cannot be followed one by one. It holds one CPU's events at a time, unless
    /// the blocks mix CPUs.
    fn sequence_of_whole_cpus(&self, reader: Reader<'_>, useless: &Sequence) -> Result<Sequence, ReadError> {
        let mut sequence = Sequence::new(useless.cells.emptied());
        let are_apart =
            reader.aligned.survey.blocks.iter().all(|it| it.only_cpu.is_some() || it.span.is_none());
        let all: Vec<_> = self.cpus.keys().map(|&cpu| (cpu, Period::ALWAYS)).collect();
        for reaches in all.chunks(if are_apart { 1 } else { all.len() }) {
            for (cpu, events) in self.read_events(reader, reaches, Wanted::ALL, Cores::All)?.0 {
                let start = self.cpus[&cpu].portions.span().start;
                sequence.add(cpu, Excerpt::of(cpu, &mut events.into(), start, sequence.cells.shift));
            }
        }
        sequence.finish();
        Ok(sequence)
    }

    /// Whether its slots are as long on the timeline as they are on its own clock.
    pub fn has_placed_slots(&self, reader: Reader<'_>) -> bool {
        self.is_placed || reader.aligned.placement.is_identity()
    }

    /// In order, the bursts of switches or else of VM entries and exits. `bridged` is as for [`Slots::bursts`].
    pub fn active(&self, reader: Reader<'_>, crossings: bool, bridged: u32) -> impl Iterator<Item = Burst> {
        let mut bursts = if crossings { &self.crossing_slots } else { &self.switch_slots }.bursts(bridged);
        let is_placed = self.has_placed_slots(reader);
        let next_few = move || {
            let mut few: Vec<_> = bursts.by_ref().take(BURSTS_PLACED_AT_ONCE).collect();
            if !is_placed {
                reader.place_all(few.iter_mut().flat_map(Burst::times_mut).collect());
            }
            Some(few).filter(|few| !few.is_empty())
        };
        std::iter::from_fn(next_few).flatten()
    }

    /// A timestamp soon after `time`, at which to ask [`Threads`] about a thread that was dead by then.
    pub fn stamp_after(&self, time: Time) -> Stamp {
        let later = self.stamps.get(self.stamps.partition_point(|&(its, _)| its < time));
        later.or(self.stamps.last()).map_or_else(Stamp::default, |&(_, stamp)| stamp)
    }
}

fn irq_threads(threads: &Threads) -> FxHashSet<Tid> {
    let is_one =
        |name: &str| ["ksoftirqd/", "ktimers/", "irq/", "napi/"].iter().any(|it| name.starts_with(it));
    let last = Stamp::new(Stamp::LIMIT - 1).unwrap_or_default();
    threads.tids().filter(|&tid| threads.name(tid, last).is_some_and(is_one)).collect()
}
