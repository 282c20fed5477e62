//! Finds the thread of each event in a kernel trace that does not record it, such as LTTng's.

use std::collections::BTreeMap;

use syncline_event::{Block, ReadError, Record, Source, Tid};

use crate::{Schedule, Vocabulary};

/// The running thread at the start and end of each block. The switches inside a block give the rest.
///
/// This takes a few bytes for each block. A whole [`Schedule`] is kept only if a CPU's switches are in a different
/// stream from its other events, as in LTTng with several channels.
#[derive(Clone, Debug)]
pub struct BlockThreads {
    vocabulary: Vocabulary,
    /// In the order of the blocks.
    edges: Vec<Edges>,
    schedule: Schedule,
}

/// One CPU's part of one block.
#[derive(Clone, Copy, Debug)]
struct Edges {
    block: usize,
    stream: u32,
    cpu: u32,
    /// Whether it holds a switch or a loss, so that the threads at its two edges are unrelated.
    broken: bool,
    /// Whether any block of its stream holds a switch on its CPU.
    switches: bool,
    /// First set from the block's own switches, and later completed from the neighbouring blocks.
    start: Option<Tid>,
    end: Option<Tid>,
}

/// What ends a stretch of one thread's events.
#[derive(Clone, Copy)]
enum Break {
    Switch { prev: Tid, next: Tid },
    Loss,
}

/// Calls `visit` with each break on `cpu`, and the number of the block's records that come before it.
fn breaks(
    source: &dyn Source,
    vocabulary: &Vocabulary,
    block: &Block,
    cpu: u32,
    mut visit: impl FnMut(usize, Break),
) {
    let mut losses = block.losses.iter().filter(|loss| loss.cpu.is_none_or(|its| its == cpu)).peekable();
    for (index, event) in block.events().enumerate() {
        if event.record.cpu == Some(cpu)
            && let Some((prev, next)) = vocabulary.switched(source, event)
        {
            while let Some(loss) = losses.next_if(|loss| loss.position <= index) {
                visit(loss.position, Break::Loss);
            }
            visit(index + 1, Break::Switch { prev, next });
        }
    }
    losses.for_each(|loss| visit(loss.position.min(block.records.len()), Break::Loss));
}

impl Edges {
    fn all_in(source: &dyn Source, vocabulary: &Vocabulary, index: usize, block: &Block) -> Vec<Self> {
        let of_records = block.records.chunk_by(|a, b| a.cpu == b.cpu).map(|run| run[0].cpu);
        let mut cpus: Vec<u32> =
            of_records.chain(block.losses.iter().map(|loss| loss.cpu)).flatten().collect();
        cpus.sort_unstable();
        cpus.dedup();
        let edges = cpus.into_iter().map(|cpu| {
            let mut edges = Self {
                block: index,
                stream: block.stream,
                cpu,
                broken: false,
                switches: false,
                start: None,
                end: None,
            };
            let mut note = |found: Break| {
                let (prev, next) = found.threads();
                edges.start = if edges.broken { edges.start } else { prev };
                (edges.end, edges.broken) = (next, true);
                edges.switches |= next.is_some();
            };
            if block.losses.is_empty() {
                // Only the first and the last switch matter, so those between them are not decoded.
                let own = (0..block.records.len()).filter(|&index| block.records[index].cpu == Some(cpu));
                let mut switches = own.filter_map(|index| vocabulary.switched(source, block.event(index)));
                let ends = [switches.next(), switches.next_back()];
                ends.into_iter().flatten().for_each(|(prev, next)| note(Break::Switch { prev, next }));
            } else {
                breaks(source, vocabulary, block, cpu, |_, found| note(found));
            }
            edges
        });
        edges.collect()
    }
}

impl Break {
    /// The threads before and after the break.
    fn threads(self) -> (Option<Tid>, Option<Tid>) {
        match self {
            Self::Switch { prev, next } => (Some(prev), Some(next)),
            Self::Loss => (None, None),
        }
    }
}

/// The part of [`BlockThreads`] that comes from some of the blocks, so that blocks can be read in parallel.
#[derive(Debug, Default)]
pub struct Switching {
    edges: Vec<Edges>,
}

impl Switching {
    pub fn of(source: &dyn Source, vocabulary: &Vocabulary, index: usize, block: &Block) -> Self {
        Self { edges: Edges::all_in(source, vocabulary, index, block) }
    }

    /// Appends the result for the next block.
    pub fn add(&mut self, later: Self) {
        self.edges.extend(later.edges);
    }

    pub fn finish(self, source: &dyn Source, vocabulary: Vocabulary) -> Result<BlockThreads, ReadError> {
        let own = self.edges;
        let mut edges = own.clone();
        let (mut earlier, mut later) = (BTreeMap::new(), BTreeMap::new());
        for (edge, own) in edges.iter_mut().zip(&own) {
            let (thread, switches) = earlier.entry((own.stream, own.cpu)).or_insert((None, false));
            edge.start = *thread;
            *thread = if own.broken { own.end } else { *thread };
            *switches |= own.switches;
        }
        for (edge, own) in edges.iter_mut().zip(&own).rev() {
            let thread = later.entry((own.stream, own.cpu)).or_insert(None);
            edge.end = *thread;
            *thread = if own.broken { own.start } else { *thread };
            edge.switches = earlier[&(own.stream, own.cpu)].1;
        }
        let has_switches = |cpu| earlier.iter().any(|(&(_, its), &(_, switches))| its == cpu && switches);
        let apart = earlier.iter().any(|(&(_, cpu), &(_, switches))| !switches && has_switches(cpu));
        let schedule = if apart { Schedule::of(source)? } else { Schedule::default() };
        Ok(BlockThreads { vocabulary, edges, schedule })
    }
}

impl BlockThreads {
    /// Gives each record of block `index` that names no thread the one that was running.
    ///
    /// A switch belongs to the thread that leaves. Between two switches that disagree it stays unknown.
    pub fn fill(&self, source: &dyn Source, index: usize, block: &mut Block) {
        let first = self.edges.partition_point(|edges| edges.block < index);
        for edges in self.edges[first..].iter().take_while(|edges| edges.block == index) {
            if edges.switches {
                self.fill_between_switches(source, edges, block);
                continue;
            }
            for record in block.records.iter_mut().filter(|record| record.cpu == Some(edges.cpu)) {
                record.tid = record.tid.or_else(|| self.schedule.running(edges.cpu, record.stamp?));
            }
        }
    }

    fn fill_between_switches(&self, source: &dyn Source, edges: &Edges, block: &mut Block) {
        let mut found = Vec::new();
        breaks(source, &self.vocabulary, block, edges.cpu, |end, it| found.push((end, it)));
        let (mut start, mut entered) = (0, edges.start);
        let assign = |records: &mut [Record], tid: Option<Tid>| {
            for record in records.iter_mut().filter(|record| record.cpu == Some(edges.cpu)) {
                record.tid = record.tid.or(tid);
            }
        };
        for (end, it) in found {
            let (end, (prev, next)) = (end.max(start), it.threads());
            assign(&mut block.records[start..end], agreed(entered, prev));
            if let Some(switch) = block.records[start..end].last_mut() {
                switch.tid = switch.tid.or(prev);
            }
            (start, entered) = (end, next);
        }
        assign(&mut block.records[start..], agreed(entered, edges.end));
    }
}

/// The thread that ran between a switch to `entered` and a switch away from `left`, unless the two disagree.
fn agreed(entered: Option<Tid>, left: Option<Tid>) -> Option<Tid> {
    match (entered, left) {
        (Some(entered), Some(left)) if entered != left => None,
        _ => entered.or(left),
    }
}
