//! Reads a part of a trace, together with the state that leads up to it.

use std::collections::BTreeMap;
use std::ops::Range;

use syncline_align::Unit;
use syncline_clock::{Stamp, Time};
use syncline_event::{Block, ReadError};

use super::{Trace, TraceCpu};
use crate::cpu_event::{Counts, CpuEvents, Crossing, Wanted, What, between_losses};
use crate::decode::{Decoded, Sample, add_samples, clamped};
use crate::pipeline::Cores;
use crate::reader::Reader;
use crate::replay::{Replayed, Setting};
use crate::stays::{Stay, Switch, SwitchPair};
use crate::{Listed, Machine, Period, cobalt};

/// Of blocks that mix CPUs.
const BLOCKS_PER_JOB: usize = 32;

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
    /// For each CPU, the time whose events must be followed to know its state throughout `period`.
    pub(super) fn reaches(&self, period: Period) -> Vec<(u32, Period)> {
        let reach =
            |(&number, cpu): (&u32, &TraceCpu)| (number, cpu.portions.reach(period, cpu.has.cobalt_switches));
        self.cpus.iter().map(reach).collect()
    }

    /// The events of some CPUs, each during its own period, and the samples of their blocks.
    pub(super) fn read_events(
        &self,
        reader: Reader<'_>,
        reaches: &[(u32, Period)],
        wanted: Wanted<'_>,
        cores: Cores,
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
            let (mut decoded, mut samples) = (Decoded::<CpuEvents>::default(), Vec::new());
            let only_cpu = reader.aligned.survey.blocks[blocks[0]].only_cpu;
            let only_reach = reaches.iter().find(|&&(cpu, _)| Some(cpu) == only_cpu);
            if let Some(&(cpu, reach)) = only_reach {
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
                match (reader.is_exact, wanted.errors) {
                    (true, _) => {}
                    (false, true) => reader.aligned.place_block(index, &block, &mut places),
                    (false, false) => reader.aligned.estimate_block(index, &block, &mut places),
                }
                let time_of = |record: usize, stamp: Stamp| match places.get(record) {
                    Some(Some(placed)) => clamped(placed.time),
                    _ => Time(stamp.get()),
                };
                self.decoder.decode((reader.source, &selection), (index, &block), time_of, &mut decoded);
                if !reader.is_exact {
                    add_samples(&places, &decoded.findings.deaths, &mut samples);
                }
                // Dropping these at the end would move all the others.
                if let Some(&(cpu, reach)) = only_reach.filter(|_| index == blocks[0]) {
                    decoded.cpus.entry(cpu).or_default().events.retain(|event| event.time >= reach.start);
                }
            }
            Ok::<_, ReadError>((decoded.cpus, samples))
        };
        // Where each block has one CPU, a job for each spares copying their events.
        let only_cpu = |&block: &usize| reader.aligned.survey.blocks[block].only_cpu;
        let shares: Vec<&[usize]> = match blocks.iter().all(|block| only_cpu(block).is_some()) {
            true => blocks.chunk_by(|a, b| only_cpu(a) == only_cpu(b)).collect(),
            false => blocks.chunks(BLOCKS_PER_JOB).collect(),
        };
        let (mut cpus, mut samples) = (BTreeMap::<u32, CpuEvents>::new(), Vec::new());
        for share in cores.map(shares.into_iter(), read) {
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
        cores: Cores,
    ) -> Result<Part, ReadError> {
        let reaches = self.reaches(cells);
        let (cpus, samples) = self.read_events(reader, &reaches, wanted, cores)?;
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
