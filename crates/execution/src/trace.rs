//! One kernel trace, of which any part can be read together with the state that leads up to it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use syncline_align::{Aligned, Alignment, Unit};
use syncline_clock::{Interval, Stamp, Time};
use syncline_event::{Block, Domain, Input, ReadError, Record, Source, Tid};
use syncline_kernel::{PauseSearch, Threads};

use crate::checkpoints::Checkpoints;
use crate::cpu_event::{Counts, CpuEvents, Crossing, Has, Wanted, What, between_losses};
use crate::decode::{Decoded, Decoder, Sample, add_samples, clamped};
use crate::portions::Portions;
use crate::replay::{Replayed, Setting};
use crate::sequence::{Excerpt, Sequence};
use crate::slots::{Burst, Slots};
use crate::stays::{CpuCoverage, Loss, Stay, Switch, SwitchPair};
use crate::summary::Summary;
use crate::track::Holes;
use crate::{Handler, Listed, Machine, Period, cobalt};

/// Of blocks that mix CPUs.
const BLOCKS_PER_JOB: usize = 32;
const BURSTS_PLACED_AT_ONCE: usize = 128;

/// An input, with how its timestamps are placed.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    source: &'a dyn Source,
    aligned: &'a Aligned,
    unit: Unit,
    /// Whether the timestamps of all its machine's kernel traces are the timeline's own.
    pub is_exact: bool,
}

impl<'a> Reader<'a> {
    pub fn new(inputs: &'a [Input], alignment: &'a Alignment, input: usize) -> Self {
        let aligned = &alignment.inputs[input];
        let mut own =
            inputs.iter().zip(&alignment.inputs).filter(|(_, other)| other.machine == aligned.machine);
        let is_exact = aligned.placement.is_identity()
            && own.all(|(input, it)| it.placement.is_identity() || input.about().domain != Domain::Kernel);
        Self { source: &*inputs[input].source, aligned, unit: alignment.unit, is_exact }
    }

    /// For an input whose timestamps keep their order. The ends of all time stay where they are.
    fn place(self, time: Time) -> Time {
        if time == Period::ALWAYS.start || time == Period::ALWAYS.end {
            return time;
        }
        clamped(self.aligned.placement.place(0, None, stamp_of(time)).time)
    }

    /// Likewise for many times. It is far quicker if they are in order.
    fn place_all(self, times: Vec<&mut Time>) {
        let record =
            |time| Record { stamp: Some(stamp_of(time)), kind: 0, cpu: None, tid: None, payload: 0..0 };
        let records: Vec<_> = times.iter().map(|time| record(**time)).collect();
        let mut places = Vec::new();
        self.aligned.placement.place_records(0, &records, &mut places);
        times
            .into_iter()
            .zip(places.into_iter().flatten())
            .for_each(|(time, placed)| *time = clamped(placed.time));
    }
}

fn stamp_of(time: Time) -> Stamp {
    Stamp::new(clamped(time).0).unwrap_or_default()
}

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

/// All events of some cells of a trace, and the kept events around them.
#[derive(Default)]
pub(crate) struct Part {
    /// In order of CPU and time.
    pub stays: Vec<Stay>,
    /// The times between those at which it is not known what a CPU ran.
    pub holes: Vec<Period>,
    pub replayed: Replayed,
    pub crossings: Vec<Crossings>,
    pub samples: Vec<Sample>,
    pub listed: Vec<Listed>,
}

/// Some crossings in order of time. Leaving the others in their place spares moving these.
pub(crate) struct Crossings {
    all: Vec<Crossing>,
    inside: Range<usize>,
}

impl Crossings {
    pub fn as_slice(&self) -> &[Crossing] {
        &self.all[self.inside.clone()]
    }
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
            for (cpu, mut events) in self.read_events(reader, reaches, Wanted::ALL)?.0 {
                sequence.add(cpu, Excerpt::of(cpu, &mut events, sequence.cells.shift));
            }
        }
        sequence.finish();
        Ok(sequence)
    }

    /// The trace has `count` switches during `all`. Only the parts in which a pause is possible are read.
    fn find_pauses(
        &self,
        reader: Reader<'_>,
        (count, all): (u64, Period),
        window_events: u64,
    ) -> Result<Vec<Period>, ReadError> {
        let interval = |period: Period| Interval::new(period.start.0, period.end.0);
        let disagreeing = self.irregular_pairs.iter().filter(|pair| pair.disagrees());
        let search = PauseSearch::new(count, interval(all), disagreeing.map(|pair| interval(pair.span)));
        let suspects =
            Period::united(search.suspects().iter().map(|it| Period::new(Time(it.start), Time(it.end + 1))));
        let periods = self.checkpoints.pieces(window_events).into_iter().filter_map(|piece| {
            suspects.iter().map(|it| it.overlap(piece)).filter(|it| !it.is_empty()).reduce(Period::hull)
        });
        let mut error = None;
        let switches = periods.map_while(|period| {
            let (cpus, _) = self
                .read_events(reader, &self.reaches(period), Wanted::LEAST)
                .map_err(|it| error = Some(it))
                .ok()?;
            let switches = cpus.values().flat_map(|cpu| cpu.events.iter().filter_map(Switch::of));
            let mut times: Vec<i64> =
                switches.filter(|it| period.contains(it.time)).map(|it| it.time.0).collect();
            times.sort_unstable();
            Some(times)
        });
        let pauses = search.pauses(switches.flatten()).into_iter();
        error.map_or_else(|| Ok(pauses.map(|it| Period::new(Time(it.start), Time(it.end))).collect()), Err)
    }

    /// Works out the holes anew, given that nothing was traced during `untraced` either.
    pub fn set_untraced(&mut self, reader: Reader<'_>, untraced: &[Period]) {
        let Aligned { survey, placement, .. } = reader.aligned;
        let declared = survey.losses.iter().map(|loss| {
            let place = |stamp| clamped(placement.place(loss.ordinal, loss.cpu, stamp).time);
            Loss { cpu: loss.cpu, after: loss.after.map(place), before: loss.before.map(place) }
        });
        let untraced = untraced.iter().map(|it| Loss {
            cpu: None,
            after: Some(clamped(it.start)),
            before: Some(clamped(it.end)),
        });
        let (losses, span): (Vec<Loss>, _) = (declared.chain(untraced).collect(), self.span);
        let period = |it: &Loss| Period::new(it.after.unwrap_or(span.start), it.before.unwrap_or(span.end));
        self.lost = losses.iter().map(|loss| (loss.cpu, period(loss))).collect();
        self.lost_anywhere = Holes::new(self.lost.iter().map(|&(_, span)| span));
        // A file that was cut short can lack the end of one CPU's events only.
        let whole = reader.source.about().notices.is_empty().then_some(span);
        let switching = self.switching_cpus();
        self.lone_stays.clear();
        for (&number, cpu) in &mut self.cpus {
            let own: Vec<Loss> =
                losses.iter().filter(|it| it.cpu.is_none_or(|its| its == number)).copied().collect();
            cpu.coverage = CpuCoverage::new(cpu.portions.span(), whole, &own, &self.pauses);
            cpu.losses = own.iter().map(|loss| period(loss).start).collect();
            cpu.losses.sort_unstable();
            let is_lone = own.is_empty() && !switching.is_empty() && !switching.contains(&number);
            if let Some(tid) = cpu.only_thread.filter(|_| is_lone) {
                let span = whole.unwrap_or(cpu.portions.span());
                self.lone_stays.push(Stay { tid, span, cpu: number, switched_in: false, switched_out: None });
            }
        }
    }

    fn switching_cpus(&self) -> BTreeSet<u32> {
        self.irregular_pairs.iter().map(|pair| pair.cpu).collect()
    }

    /// When it is not known what some CPU ran. The time between two losses with no switch between them is
    /// missing from these, and is among the holes of a [`Part`].
    pub fn holes(&self) -> impl Iterator<Item = Period> {
        let switching = self.switching_cpus();
        let of_pairs = self.irregular_pairs.iter().map(|pair| self.cpus[&pair.cpu].coverage.hole(pair));
        let lost = self.lost.iter().filter(move |(cpu, _)| cpu.is_none_or(|cpu| switching.contains(&cpu)));
        let around_lone = self.lone_stays.iter().flat_map(|stay| stay.span.outside());
        let unrecorded = lost.map(|&(_, span)| span).chain(self.pauses.iter().copied());
        of_pairs.chain(unrecorded).chain(around_lone).chain(self.span.outside())
    }

    /// When it recorded nothing, on at least one CPU.
    pub fn blind(&self) -> impl Iterator<Item = Period> {
        self.lost.iter().map(|&(_, span)| span).chain(self.span.outside())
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

    /// For each CPU, the time whose events must be followed to know its state throughout `period`.
    fn reaches(&self, period: Period) -> Vec<(u32, Period)> {
        let reach =
            |(&number, cpu): (&u32, &TraceCpu)| (number, cpu.portions.reach(period, cpu.has.cobalt_switches));
        self.cpus.iter().map(reach).collect()
    }

    /// The events of some CPUs, each during its own period, and the samples of their blocks.
    fn read_events(
        &self,
        reader: Reader<'_>,
        reaches: &[(u32, Period)],
        wanted: Wanted<'_>,
    ) -> Result<(BTreeMap<u32, CpuEvents>, Vec<Sample>), ReadError> {
        let selection = self.decoder.select(wanted);
        let mut blocks: Vec<usize> = reaches
            .iter()
            .flat_map(|&(cpu, reach)| self.cpus[&cpu].portions.during(reach))
            .map(|it| it.block as usize)
            .collect();
        blocks.sort_unstable();
        blocks.dedup();
        let read = |blocks: &[usize]| {
            let (mut block, mut places) = (Block::default(), Vec::new());
            let (mut decoded, mut samples) = (Decoded::default(), Vec::new());
            let only_cpu = reader.aligned.survey.blocks[blocks[0]].only_cpu;
            if let Some(&(cpu, reach)) = reaches.iter().find(|&&(cpu, _)| Some(cpu) == only_cpu) {
                let portions = self.cpus[&cpu].portions.during(reach).take(blocks.len());
                let [events, crossings] = portions
                    .fold([0; 2], |[a, b], it| [a + it.events, b + it.crossings].map(|it| it.min(1 << 24)));
                let own = decoded.cpus.entry(cpu).or_default();
                (own.events, own.crossings) = (
                    Vec::with_capacity(events as usize),
                    Vec::with_capacity(if wanted.crossings { crossings as usize } else { 0 }),
                );
            }
            for &index in blocks {
                reader.source.read_block(index, &mut block)?;
                if !reader.is_exact {
                    reader.aligned.place_block(index, &block, &mut places);
                }
                let time_of = |record: usize, stamp: Stamp| match places.get(record) {
                    Some(Some(placed)) => clamped(placed.time),
                    _ => Time(stamp.get()),
                };
                self.decoder.decode::<true>(
                    (reader.source, &selection),
                    (index, &block),
                    time_of,
                    &mut decoded,
                );
                if !reader.is_exact {
                    add_samples(&block, &places, &decoded.deaths, &mut samples);
                }
            }
            Ok((decoded.cpus, samples))
        };
        // Where each block has one CPU, a job for each spares copying their events.
        let only_cpu = |&block: &usize| reader.aligned.survey.blocks[block].only_cpu;
        let shares: Vec<&[usize]> = match blocks.iter().all(|block| only_cpu(block).is_some()) {
            true => blocks.chunk_by(|a, b| only_cpu(a) == only_cpu(b)).collect(),
            false => blocks.chunks(BLOCKS_PER_JOB).collect(),
        };
        let (mut cpus, mut samples) = (BTreeMap::<u32, CpuEvents>::new(), Vec::new());
        for share in shares.into_par_iter().map(read).collect::<Vec<Result<_, ReadError>>>() {
            let (later_cpus, later_samples) = share?;
            later_cpus.into_iter().for_each(|(cpu, later)| cpus.entry(cpu).or_default().append(later));
            samples.extend(later_samples);
        }
        let own = reaches.iter().map(|&(cpu, reach)| {
            let mut own = cpus.remove(&cpu).unwrap_or_default();
            own.sort();
            own.events.truncate(own.events.partition_point(|event| event.time < reach.end));
            own.events.drain(..own.events.partition_point(|event| event.time < reach.start));
            let TraceCpu { has, losses, .. } = &self.cpus[&cpu];
            if has.cobalt_timers && reader.unit != Unit::Nanoseconds {
                own.events.retain(|event| !matches!(event.what, What::CobaltShot { .. }));
            }
            if has.cobalt_switches {
                between_losses(&mut own.events, losses).for_each(cobalt::merge_switches);
            }
            (cpu, own)
        });
        Ok((own.collect(), samples))
    }

    /// `cells` start and end on the borders of cells. `machine` tells when threads died.
    pub fn read(
        &self,
        reader: Reader<'_>,
        cells: Period,
        machine: &Machine,
        wanted: Wanted<'_>,
    ) -> Result<Part, ReadError> {
        let reaches = self.reaches(cells);
        let (cpus, samples) = self.read_events(reader, &reaches, wanted)?;
        let deaths = |tid| machine.lives.get(&tid).into_iter().flatten().map(|&(dead_after, _)| dead_after);
        let mut around = self.checkpoints.around(cells, deaths);
        around.events.retain(|(_, event)| wanted.includes(&event.what));
        around.crossings.retain(|_| wanted.crossings);
        let kept_crossings = Crossings { inside: 0..around.crossings.len(), all: around.crossings };
        let mut part = Part { samples, crossings: vec![kept_crossings], ..Part::default() };
        let counts = cpus.values().map(|cpu| cpu.counts).fold(Counts::default(), Counts::plus);
        part.stays.reserve(
            counts.switches + 2 * around.pairs.len() + self.irregular_pairs.len().min(counts.switches),
        );
        part.replayed.reserve(counts, around.events.len());
        part.listed.reserve(cpus.values().map(|cpu| cpu.listed.len()).sum());
        let (mut kept_pairs, mut kept_events) = (&around.pairs[..], &around.events[..]);
        for ((number, mut own), (_, reach)) in cpus.into_iter().zip(reaches) {
            let (cpu, pairs, kept);
            (pairs, kept_pairs) = kept_pairs.split_at(kept_pairs.partition_point(|pair| pair.cpu <= number));
            (kept, kept_events) =
                kept_events.split_at(kept_events.partition_point(|&(cpu, _)| cpu <= number));
            cpu = &self.cpus[&number];

            let (before, after) = pairs.split_at(pairs.partition_point(|pair| pair.starts_before(cells)));
            let mut add_pair = |pair: &SwitchPair| {
                let count = part.stays.len();
                cpu.coverage.stays(pair).for_each(|stay| part.stays.push(stay));
                if !matches!(part.stays[count..], [stay] if stay.span == pair.span) {
                    part.holes.push(cpu.coverage.hole(pair));
                }
            };
            before.iter().for_each(&mut add_pair);
            let mut previous = None;
            for next in own.events.iter().filter_map(Switch::of).filter(|it| cells.contains(it.time)) {
                if let Some(previous) = previous.replace(next) {
                    add_pair(&SwitchPair::new(number, previous, next));
                }
            }
            after.iter().filter(|pair| pair.span.end >= cells.end).for_each(add_pair);
            part.stays.extend(self.lone_stays.iter().filter(|stay| stay.cpu == number));

            let covering = before.last().filter(|_| cpu.losses.is_empty());
            let setting = Setting {
                handlers: &self.handlers,
                irq_threads: &self.irq_threads,
                packets: &own.packets,
                finds_causes: wanted.causes,
                has_exits: cpu.has.exits,
                thread: covering
                    .map(|it| if it.span.start == Period::ALWAYS.start { it.left } else { it.entered }),
            };
            // A kept wake-up stands for those of its thread outside the cells, which other CPUs have too.
            let follow_kept = |replayed: &mut Replayed, side: usize| {
                for (_, event) in kept {
                    let read = if matches!(event.what, What::Wake { .. }) { cells } else { reach };
                    if read.outside()[side].contains(event.time) {
                        replayed.follow(number, std::slice::from_ref(event), setting);
                    }
                }
            };
            follow_kept(&mut part.replayed, 0);
            let first = part.replayed.wakes.len();
            between_losses(&mut own.events, &cpu.losses)
                .for_each(|it| part.replayed.follow(number, it, setting));
            part.replayed.wakes.extract_if(first.., |wake| !cells.contains(wake.time())).for_each(drop);
            follow_kept(&mut part.replayed, 1);

            let [first, end] =
                [cells.start, cells.end].map(|time| own.crossings.partition_point(|it| it.time < time));
            part.listed.extend(own.listed.iter().map(|&(time, kind, tid)| Listed {
                time,
                input: self.input,
                kind,
                tid,
            }));
            part.crossings.push(Crossings { all: own.crossings, inside: first..end });
        }
        part.replayed.finish(&self.lost_anywhere, reader.unit == Unit::Nanoseconds);
        Ok(part)
    }
}

fn irq_threads(threads: &Threads) -> FxHashSet<Tid> {
    let is_one =
        |name: &str| ["ksoftirqd/", "ktimers/", "irq/", "napi/"].iter().any(|it| name.starts_with(it));
    let last = Stamp::new(Stamp::LIMIT - 1).unwrap_or_default();
    threads.tids().filter(|&tid| threads.name(tid, last).is_some_and(is_one)).collect()
}
