//! What one pass over a kernel trace notes, so that the model of any part of it can be built later.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use syncline_align::Aligned;
use syncline_clock::{Stamp, Time};
use syncline_event::{Block, Input, ReadError, Source, Tid, scan};
use syncline_kernel::{Sightings, Topic, Vocabulary};

use crate::checkpoints::Cells;
use crate::cpu_event::{Has, Wanted};
use crate::decode::{Decoded, Decoder, Selection, clamped};
use crate::keepable::Keepable;
use crate::portions::Portion;
use crate::sequence::{Excerpt, Sequence};
use crate::{Granularity, Period};

/// So many blocks' notes are added together, so that the cells need not move from core to core for each.
const BLOCKS_AT_ONCE: usize = 16;

/// Lets the aligner's pass over the inputs serve for an [`Index`](crate::Index) too, which saves one.
///
/// Give [`observe`](Self::observe) to [`syncline_align::align_observing`].
#[derive(Debug, Default)]
pub struct Summaries {
    pub(crate) granularity: Granularity,
    /// By input. Those that cannot tell what ran have none.
    inputs: Vec<Option<Summariser>>,
}

impl Summaries {
    /// Has yet to see any block of the inputs.
    pub fn new(inputs: &[Input], granularity: Granularity) -> Self {
        let summariser = |input: &Input| {
            let vocabulary = Vocabulary::of(&*input.source);
            let is_useful =
                [Topic::Switch, Topic::Waking, Topic::VmEntry].iter().any(|&it| vocabulary.knows(it));
            is_useful.then(|| Summariser::new(&*input.source, vocabulary, granularity))
        };
        Self { granularity, inputs: inputs.iter().map(summariser).collect() }
    }

    /// Notes block `index` of an input. Blocks may come from several threads, but must come roughly in order.
    pub fn observe(&self, inputs: &[Input], input: usize, index: usize, block: &Block) {
        if let Some(Some(summariser)) = self.inputs.get(input) {
            summariser.add(&*inputs[input].source, index, block, |_, stamp| Time(stamp.get()));
        }
    }

    pub(crate) fn take(&mut self, input: usize) -> Option<Summary> {
        Some(self.inputs.get_mut(input)?.take()?.finish(false))
    }
}

pub(crate) struct Summary {
    pub decoder: Decoder,
    pub notes: Notes,
    /// If not, its times are still the trace's own timestamps.
    pub is_placed: bool,
}

impl Summary {
    /// Reads the input, unless it was `observed` whole and its timestamps have the same order as their times.
    pub fn of(
        source: &dyn Source,
        aligned: &Aligned,
        observed: Option<Self>,
        granularity: Granularity,
    ) -> Result<Self, ReadError> {
        let serves = |it: &Self| it.notes.blocks == source.block_count() && aligned.placement.keeps_order();
        if let Some(summary) = observed.filter(serves) {
            return Ok(summary);
        }
        let summariser = Summariser::new(source, Vocabulary::of(source), granularity);
        let add = |index, block: &Block| {
            let mut places = Vec::new();
            aligned.place_block(index, block, &mut places);
            summariser
                .add(source, index, block, |record, _| places[record].map_or(Time(0), |it| clamped(it.time)));
        };
        scan(source, add, |()| {})?;
        Ok(summariser.finish(true))
    }
}

#[derive(Debug, Default)]
pub(crate) struct CpuNotes {
    pub portions: Vec<Portion>,
    /// Set if all of its events name this thread.
    pub only_thread: Option<Tid>,
    pub has: Has,
}

#[derive(Debug)]
pub(crate) struct Notes {
    blocks: usize,
    pub cpus: BTreeMap<u32, CpuNotes>,
    pub sequence: Sequence,
    /// Whether some VM entries or exits do not name their thread.
    pub has_anonymous_crossings: bool,
    /// The CPUs that threads were woken on or moved to.
    pub targets: BTreeSet<u32>,
    pub sightings: Sightings,
    pub cobalt_names: BTreeMap<Tid, String>,
    /// The time and timestamp of each death, since a name must be looked up before its id is used again.
    pub deaths: Vec<(Time, Stamp)>,
    pub last_event: Option<(Time, Stamp)>,
}

/// What one block adds to the [`Notes`].
#[derive(Debug)]
struct BlockNotes {
    cpus: Vec<(u32, CpuNotes, Excerpt)>,
    has_anonymous_crossings: bool,
    sightings: Sightings,
    cobalt_names: BTreeMap<Tid, String>,
    deaths: Vec<(Time, Stamp)>,
    last_event: Option<(Time, Stamp)>,
}

impl Notes {
    fn add(&mut self, block: BlockNotes) {
        self.blocks += 1;
        for (cpu, part, excerpt) in block.cpus {
            let known = self.cpus.entry(cpu).or_insert(CpuNotes { portions: Vec::new(), ..part });
            known.portions.extend(part.portions);
            known.only_thread = known.only_thread.filter(|&tid| Some(tid) == part.only_thread);
            known.has.add(part.has);
            self.targets.extend(&excerpt.targets);
            self.sequence.add(cpu, excerpt);
        }
        self.has_anonymous_crossings |= block.has_anonymous_crossings;
        self.sightings.add(block.sightings);
        self.cobalt_names.extend(block.cobalt_names);
        self.deaths.extend(block.deaths);
        self.last_event = self.last_event.max(block.last_event);
    }
}

#[derive(Debug)]
struct Summariser {
    decoder: Decoder,
    selection: Selection<'static>,
    /// That of the cells, which can be read without the lock.
    shift: AtomicU32,
    /// With the blocks that came before their turn.
    notes: Mutex<(Notes, BTreeMap<usize, BlockNotes>)>,
    /// Room for decoding, which one block leaves to the next.
    spare: Mutex<Vec<Decoded<Keepable>>>,
}

impl Summariser {
    fn new(source: &dyn Source, vocabulary: Vocabulary, granularity: Granularity) -> Self {
        const EVENTS_PER_BLOCK: u64 = 1024;
        let events = source.block_count() as u64 * EVENTS_PER_BLOCK;
        let most_cells = events / granularity.cell_events.max(1);
        let notes = Notes {
            blocks: 0,
            cpus: BTreeMap::new(),
            sequence: Sequence::new(Cells::new(events, most_cells as usize)),
            has_anonymous_crossings: false,
            targets: BTreeSet::new(),
            sightings: Sightings::default(),
            cobalt_names: BTreeMap::new(),
            deaths: Vec::new(),
            last_event: None,
        };
        let decoder = Decoder::new(source, vocabulary);
        Self {
            selection: decoder.select(Wanted::ALL),
            decoder,
            shift: AtomicU32::new(notes.sequence.cells.shift),
            notes: Mutex::new((notes, BTreeMap::new())),
            spare: Mutex::default(),
        }
    }

    fn add(&self, source: &dyn Source, index: usize, block: &Block, time_of: impl Fn(usize, Stamp) -> Time) {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let mut decoded = spare().pop().unwrap_or_default();
        let noted = self.note(source, (index, block), time_of, &mut decoded);
        spare().push(decoded);
        let (notes, early) = &mut *self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        early.insert(index, noted);
        if early.len() < BLOCKS_AT_ONCE && notes.blocks + early.len() < source.block_count() {
            return;
        }
        while let Some(next) = early.remove(&notes.blocks) {
            notes.add(next);
            if notes.blocks == source.block_count() {
                notes.sequence.finish();
            }
        }
        self.shift.store(notes.sequence.cells.shift, Ordering::Relaxed);
    }

    fn finish(self, is_placed: bool) -> Summary {
        let (notes, _) = self.notes.into_inner().unwrap_or_else(PoisonError::into_inner);
        Summary { decoder: self.decoder, notes, is_placed }
    }

    fn note(
        &self,
        source: &dyn Source,
        (index, block): (usize, &Block),
        time_of: impl Fn(usize, Stamp) -> Time,
        decoded: &mut Decoded<Keepable>,
    ) -> BlockNotes {
        self.decoder.decode((source, &self.selection), (index, block), &time_of, decoded);
        let Decoded { cpus, findings, .. } = decoded;
        let timed = |record: usize| block.records[record].stamp.map(|stamp| (time_of(record, stamp), stamp));
        let mut noted = BlockNotes {
            cpus: Vec::new(),
            has_anonymous_crossings: false,
            sightings: Sightings::default(),
            cobalt_names: std::mem::take(&mut findings.cobalt_names),
            deaths: findings.deaths.iter().copied().filter_map(timed).collect(),
            last_event: None,
        };
        // Reading names is slow, so only a few events are asked for them.
        let mut naming = [&findings.deaths[..], &findings.naming].concat();
        let mut seen = BTreeMap::<u32, (Period, Option<Tid>)>::new();
        for numbers in findings.runs.iter().cloned() {
            let run = &block.records[numbers.clone()];
            let all = numbers
                .zip(run)
                .filter_map(|(number, record)| Some((time_of(number, record.stamp?), record.stamp?)));
            let span = all.clone().map(|(time, _)| Period::new(time, time)).reduce(Period::hull);
            let only_thread = run[0].tid.filter(|_| run.iter().all(|record| record.tid == run[0].tid));
            let last = run[0].cpu.and(span).and_then(|span| all.rev().find(|&(time, _)| time == span.end));
            noted.last_event = noted.last_event.max(last);
            if let Some((cpu, span)) = run[0].cpu.zip(span) {
                let known = seen.entry(cpu).or_insert((span, only_thread));
                *known = (known.0.hull(span), known.1.filter(|&tid| Some(tid) == only_thread));
            }
        }
        // Room for every CPU of a large machine would add up.
        cpus.retain(|cpu, _| seen.contains_key(cpu));
        for (&cpu, events) in cpus {
            let (span, only_thread) = seen[&cpu];
            noted.has_anonymous_crossings |= events.has_anonymous_crossings;
            let mut excerpt = Excerpt::of(cpu, events, span.start, self.shift.load(Ordering::Relaxed));
            excerpt.complete(|record| self.decoder.exit_reason(source, block.event(record)));
            naming.extend(excerpt.naming_records());
            let (block, has_switch) = (index as u32, excerpt.has_switch());
            let portions = vec![Portion {
                block,
                span,
                events: events.count(),
                crossings: events.crossings.len() as u32,
                has_switch,
            }];
            noted.cpus.push((cpu, CpuNotes { portions, only_thread, has: events.has }, excerpt));
            events.clear();
        }
        naming.sort_unstable();
        naming.dedup();
        let events = naming.into_iter().map(|record| block.event(record));
        noted.sightings = Sightings::in_events(source, &self.decoder.vocabulary, events, |_| true);
        noted
    }
}
