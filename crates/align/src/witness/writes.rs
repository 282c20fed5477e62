//! Log writes: a line's stamp was taken before the `write` that carried it.
//!
//! That is an upper limit only, and it needs each line's own write. So it is used only where a file's
//! writes have the very lengths of the log's lines, one by one, which a logger that buffers never has.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::{Break, Evidence, Interval};
use syncline_event::{Block, Domain, Survey, Tid};
use syncline_kernel::{KernelEvent, Syscall, Topic};

use super::contract::{Context, Pairs, Witness};
use crate::collect::{Facts, Plan, Reader};
use crate::edge::Relation;
use crate::epochs::Epochs;
use crate::ids::{InputId, Pair};
use crate::inputs::Inputs;
use crate::testimony::{Observed, Round, Testimony};

/// So many lines in a row are matched, by their lengths and the intervals between them.
const PHRASE: usize = 24;
const PHRASES_TRIED: usize = 9;
/// The right match misses the intervals by less than this share of what the best wrong one does.
const MARGIN: f64 = 0.25;
/// Threads that write at once can reach the file in another order, by so many places.
const SWAPS: usize = 3;
/// In nanoseconds: where writes alone tell, a smaller step is lost among their delays.
const SMALLEST_STEP: f64 = 2e7;
/// Among so many lines in a row, one is taken to have been written without delay.
const PROMPT_AMONG: usize = 8;

pub(super) struct Writes;

/// A line of a log, or a write.
#[derive(Clone, Copy)]
struct Output {
    stamp: i64,
    tid: Option<Tid>,
    bytes: u32,
}

/// The stamps of a line and of its write.
#[derive(Clone, Copy)]
struct Carried {
    line: i64,
    write: i64,
    /// If not, it may be the write of a neighbouring line.
    certain: bool,
}

/// Each epoch's, in the order of the file.
struct Lines(BTreeMap<u32, Vec<Output>>);

impl Facts for Lines {
    type Item = Output;
    type Builder = Vec<Output>;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Output> {
        let line = |event: syncline_event::Event<'_>| {
            Some(Output {
                stamp: event.record.stamp?.get(),
                tid: event.record.tid,
                bytes: reader.source.stored_bytes(event).unwrap_or(0),
            })
        };
        block.events().filter_map(line).collect()
    }

    fn finish(lines: Vec<Output>, _: &Reader<'_>, _: &Survey, epochs: &Epochs) -> Self {
        Self(epochs.split(None, lines))
    }
}

/// Each file descriptor's, in order.
struct Calls(BTreeMap<Option<i32>, Vec<Output>>);

enum Seen {
    Write(Option<i32>, Output),
    /// For LTTng, whose events name no thread.
    SwitchTo(Tid),
}

impl Facts for Calls {
    type Item = (Option<u32>, Seen);
    type Builder = Vec<Self::Item>;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Self::Item> {
        let seen = block.events().filter_map(|event| {
            let syncline_event::Record { stamp, cpu, tid, .. } = *event.record;
            reader
                .topic(event)
                .filter(|&topic| topic == Topic::SyscallEnter || (topic == Topic::Switch && tid.is_none()))?;
            Some(match reader.read(event)? {
                KernelEvent::Switch { next, .. } => (cpu, Seen::SwitchTo(next)),
                KernelEvent::SyscallEnter { call: Syscall::Write { fd, bytes } } => (
                    cpu,
                    Seen::Write(fd, Output { stamp: stamp?.get(), tid, bytes: u32::try_from(bytes?).ok()? }),
                ),
                _ => return None,
            })
        });
        seen.collect()
    }

    fn finish(seen: Self::Builder, _: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        let (mut files, mut running) = (BTreeMap::<_, Vec<Output>>::new(), FxHashMap::default());
        for (cpu, seen) in seen {
            match seen {
                Seen::SwitchTo(tid) => _ = running.insert(cpu, tid),
                Seen::Write(fd, write) => files
                    .entry(fd)
                    .or_default()
                    .push(Output { tid: write.tid.or(running.get(&cpu).copied()), ..write }),
            }
        }
        files.values_mut().for_each(|writes| writes.sort_unstable_by_key(|write| write.stamp));
        Self(files)
    }
}

impl Witness for Writes {
    fn collect(&self, plan: &mut Plan<'_>) {
        let has_calls =
            |read: &crate::collect::Collected| read.facts::<Calls>().is_some_and(|calls| !calls.0.is_empty());
        plan.add::<Calls>(plan.company.has_user_space && plan.input.vocabulary.knows(Topic::SyscallEnter));
        plan.add::<Lines>(
            plan.input.about().domain == Domain::Log && plan.company.read_kernels.iter().any(has_calls),
        );
    }

    /// After the run windows, which give a bound.
    fn rounds(&self) -> &'static [Round] {
        &[Round::AnyRate]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        let logs = inputs.such(|trace| trace.is_wall_stamped() && trace.facts::<Lines>().is_some());
        let with = move |kernel: InputId| {
            logs.clone()
                .into_iter()
                .flat_map(|log| inputs.clocks(log))
                .map(move |from| Pair { from, to: kernel.clock() })
        };
        Box::new(
            inputs
                .such(|trace| trace.facts::<Calls>().is_some() && !trace.read.epochs.was_set_back())
                .into_iter()
                .flat_map(with),
        )
    }

    fn is_wanted(&self, context: Context<'_>, pair: Pair) -> bool {
        let (log, kernel) = context.inputs.both(pair);
        context.graph.edges_from(pair.from).next().is_none() && log.same_boot(kernel) != Some(false)
    }

    fn are_independent(&self, _: &Inputs<'_>, first: Pair, second: Pair) -> bool {
        first.to == second.to
    }

    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (carried, drift) =
            (find(inputs, pair), inputs.drift(pair).locked_if(inputs[pair.to.input].pace.follows_ntp()));
        let Some(rate) = drift.nominal.filter(|_| carried.len() >= PROMPT_AMONG) else { return Vec::new() };
        let evidence = Observed::pairs(carried.iter().map(|each| upper_limit(inputs, pair, each)).collect());
        let testimony =
            Testimony::new(inputs, pair, Relation::SameMachine, evidence).counting("write", carried.len());
        vec![Testimony { drift, breaks: steps(&carried, rate), ..testimony }]
    }
}

/// The limits that are sure to hold.
pub(super) fn certain_limits(inputs: &Inputs<'_>, pair: Pair) -> Vec<Evidence> {
    find(inputs, pair)
        .iter()
        .filter(|each| each.certain)
        .map(|each| upper_limit(inputs, pair, each))
        .collect()
}

fn upper_limit(inputs: &Inputs<'_>, pair: Pair, carried: &Carried) -> Evidence {
    let (log, kernel) = inputs.both(pair);
    let earliest = log
        .rounding()
        .and_then(|link| link.bounds)
        .map_or(carried.line, |bounds| bounds.lower.at(carried.line));
    Evidence::at_most(earliest, carried.write).loosened(kernel.reader.slack())
}

fn find(inputs: &Inputs<'_>, pair: Pair) -> Vec<Carried> {
    let (log, kernel) = inputs.both(pair);
    let lines = log
        .facts::<Lines>()
        .and_then(|lines| lines.0.get(&pair.from.epoch))
        .filter(|lines| lines.len() >= PHRASE);
    let Some(((lines, Calls(files)), rate)) = lines.zip(kernel.facts()).zip(inputs.drift(pair).nominal)
    else {
        return Vec::new();
    };
    let lengths: FxHashSet<u32> = lines.iter().map(|line| line.bytes).collect();
    let matches = files.values().map(|writes| {
        let writes: Vec<Output> =
            writes.iter().filter(|write| lengths.contains(&write.bytes)).copied().collect();
        anchor(lines, &writes, rate).map_or(Vec::new(), |anchor| pair_from(anchor, lines, &writes, rate))
    });
    matches.max_by_key(Vec::len).unwrap_or_default()
}

/// Where the least delay from a line to its write changes for good, the clock was stepped forward.
fn steps(carried: &[Carried], rate: f64) -> Vec<Break> {
    let delay =
        |each: &Carried| (each.write - carried[0].write) as f64 / rate - (each.line - carried[0].line) as f64;
    let least = |some: &[Carried]| some.iter().map(delay).fold(f64::INFINITY, f64::min);
    let steps = (1..carried.len()).filter(|&index| {
        delay(&carried[index]) < least(&carried[index.saturating_sub(PROMPT_AMONG)..index]) - SMALLEST_STEP
    });
    steps.map(|index| Break::suspected(Interval::new(carried[index - 1].line, carried[index].line))).collect()
}

/// By how much the interval between two lines misses that between two writes, in nanoseconds.
fn miss(lines: [&Output; 2], writes: [&Output; 2], rate: f64) -> f64 {
    ((lines[1].stamp - lines[0].stamp) as f64 - (writes[1].stamp - writes[0].stamp) as f64 / rate).abs()
}

/// A line and its write.
fn anchor(lines: &[Output], writes: &[Output], rate: f64) -> Option<(usize, usize)> {
    (0..PHRASES_TRIED).find_map(|number| {
        let start =
            (lines.len() - PHRASE) * ((number + PHRASES_TRIED / 2) % PHRASES_TRIED) / (PHRASES_TRIED - 1);
        let phrase = &lines[start..start + PHRASE];
        let typical_miss = |writes: &[Output]| {
            let mut misses: [f64; PHRASE - 1] = std::array::from_fn(|i| {
                miss([&phrase[i], &phrase[i + 1]], [&writes[i], &writes[i + 1]], rate)
            });
            *misses.select_nth_unstable_by(PHRASE * 2 / 3, f64::total_cmp).1
        };
        let same_lengths =
            |writes: &[Output]| phrase.iter().zip(writes).all(|(line, write)| line.bytes == write.bytes);
        let fits = writes.windows(PHRASE).enumerate().filter(|(_, writes)| same_lengths(writes));
        let mut fits: Vec<(f64, usize)> = fits.map(|(at, writes)| (typical_miss(writes), at)).collect();
        fits.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let interval = (phrase[PHRASE - 1].stamp - phrase[0].stamp).abs() as f64 / PHRASE as f64;
        let &(best, at) = fits.first()?;
        (best < MARGIN * fits.get(1).map_or(interval, |other| other.0.min(interval))).then_some((start, at))
    })
}

/// Pairs lines and writes one by one, outwards from the anchor, for as long as they keep in step.
fn pair_from((line, write): (usize, usize), lines: &[Output], writes: &[Output], rate: f64) -> Vec<Carried> {
    let reach = |pairs: &mut dyn Iterator<Item = (usize, usize)>| {
        // A step of the clock puts one interval off. A write too many, or one too few, puts all off.
        let (mut previous, mut misses, mut kept) = ((line, write), 0, Vec::new());
        for (i, j) in pairs {
            let near = &writes[j.saturating_sub(SWAPS)..(j + SWAPS + 1).min(writes.len())];
            let interval = (lines[i].stamp - lines[previous.0].stamp).abs() as f64;
            let in_step = miss([&lines[previous.0], &lines[i]], [&writes[previous.1], &writes[j]], rate)
                <= interval * MARGIN;
            misses = (2 * misses + u32::from(!in_step)) & 0xffff;
            if misses.count_ones() > 9 || near.iter().all(|near| lines[i].bytes != near.bytes) {
                kept.truncate(kept.len().saturating_sub(PHRASE));
                break;
            }
            kept.push((i, j));
            previous = (i, j);
        }
        kept
    };
    let mut pairs = reach(&mut (0..line).rev().zip((0..write).rev()));
    pairs.reverse();
    pairs.extend(reach(&mut (line..lines.len()).zip(write..writes.len())));

    let one_writer = pairs
        .windows(2)
        .all(|two| writes[two[0].1].tid == writes[two[1].1].tid && writes[two[0].1].tid.is_some());
    let carried = pairs.into_iter().filter(|&(i, j)| lines[i].bytes == writes[j].bytes).map(|(i, j)| {
        let own = lines[i].tid.is_some() && lines[i].tid == writes[j].tid;
        // Were it out of step by a place, it would be this thread's write before, which is too early.
        let follows_own = own
            && writes.get(j + 1).is_some_and(|next| next.tid == writes[j].tid)
            && lines.get(i + 1).is_some_and(|next| next.tid != lines[i].tid);
        Carried { line: lines[i].stamp, write: writes[j].stamp, certain: one_writer || (own && !follows_own) }
    });
    carried.collect()
}
