//! Log writes: a line's stamp was taken before the `write` that carried it.
//!
//! That is an upper limit only, and it needs each line's own write. So it is used only where a file's
//! writes have the very lengths of the log's lines, one by one, which a logger that buffers never has.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use syncline_event::{Block, ReadError, Tid, scan};
use syncline_kernel::{KernelEvent, Syscall, Topic};

use super::lines::Line;
use crate::facts::Trace;

/// So many lines in a row are matched, by their lengths and the intervals between them.
const PHRASE: usize = 24;
const PHRASES_TRIED: usize = 9;
/// The right match misses the intervals by less than this share of what the best wrong one does.
const MARGIN: f64 = 0.25;
/// Threads that write at once can reach the file in another order, by so many places.
const SWAPS: usize = 3;

#[derive(Clone, Copy)]
struct Write {
    stamp: i64,
    tid: Option<Tid>,
    bytes: u32,
}

/// A line, by its index, and the stamp of its write.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub line: usize,
    pub stamp: i64,
    /// If not, it may be the write of a neighbouring line.
    pub certain: bool,
}

/// `rate` is the trace's units per nanosecond.
pub(super) fn find(lines: &[Line], kernel: &Trace<'_>, rate: f64) -> Result<Vec<Carried>, ReadError> {
    if lines.len() < PHRASE || !kernel.recorded(Topic::SyscallEnter) {
        return Ok(Vec::new());
    }
    let lengths: FxHashSet<u32> = lines.iter().filter_map(|line| line.bytes).collect();
    let (source, vocabulary) = (&*kernel.input.source, &kernel.vocabulary);
    let work = |_, block: &Block| {
        let calls =
            block.events().filter(|event| vocabulary.topic(event.record.kind) == Some(Topic::SyscallEnter));
        let writes = calls.filter_map(|event| {
            let KernelEvent::SyscallEnter { call: Syscall::Write { fd, bytes } } =
                vocabulary.read(source, event)?
            else {
                return None;
            };
            let bytes = u32::try_from(bytes?).ok().filter(|bytes| lengths.contains(bytes))?;
            Some((
                fd,
                event.record.cpu,
                Write { stamp: event.record.stamp?.get(), tid: event.record.tid, bytes },
            ))
        });
        writes.collect::<Vec<_>>()
    };
    let mut found = Vec::new();
    scan(source, work, |writes| found.extend(writes))?;
    let mut files: BTreeMap<Option<i32>, Vec<Write>> = BTreeMap::new();
    for (fd, cpu, mut write) in found {
        if write.tid.is_none() {
            write.tid = kernel.run_windows()?.thread_entering_kernel(cpu, write.stamp);
        }
        files.entry(fd).or_default().push(write);
    }
    let matches = files.into_values().map(|mut writes| {
        writes.sort_unstable_by_key(|write| write.stamp);
        anchor(lines, &writes, rate).map_or(Vec::new(), |anchor| pair_from(anchor, lines, &writes, rate))
    });
    Ok(matches.max_by_key(Vec::len).unwrap_or_default())
}

/// By how much the interval between two lines misses that between two writes, in nanoseconds.
fn miss(lines: [&Line; 2], writes: [&Write; 2], rate: f64) -> f64 {
    ((lines[1].wall - lines[0].wall) as f64 - (writes[1].stamp - writes[0].stamp) as f64 / rate).abs()
}

/// A line and its write.
fn anchor(lines: &[Line], writes: &[Write], rate: f64) -> Option<(usize, usize)> {
    (0..PHRASES_TRIED).find_map(|number| {
        let start =
            (lines.len() - PHRASE) * ((number + PHRASES_TRIED / 2) % PHRASES_TRIED) / (PHRASES_TRIED - 1);
        let phrase = &lines[start..start + PHRASE];
        let typical_miss = |writes: &[Write]| {
            let mut misses: [f64; PHRASE - 1] = std::array::from_fn(|i| {
                miss([&phrase[i], &phrase[i + 1]], [&writes[i], &writes[i + 1]], rate)
            });
            *misses.select_nth_unstable_by(PHRASE * 2 / 3, f64::total_cmp).1
        };
        let same_lengths =
            |writes: &[Write]| phrase.iter().zip(writes).all(|(line, write)| line.bytes == Some(write.bytes));
        let fits = writes.windows(PHRASE).enumerate().filter(|(_, writes)| same_lengths(writes));
        let mut fits: Vec<(f64, usize)> = fits.map(|(at, writes)| (typical_miss(writes), at)).collect();
        fits.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let interval = (phrase[PHRASE - 1].wall - phrase[0].wall).abs() as f64 / PHRASE as f64;
        let &(best, at) = fits.first()?;
        (best < MARGIN * fits.get(1).map_or(interval, |other| other.0.min(interval))).then_some((start, at))
    })
}

/// Pairs lines and writes one by one, outwards from the anchor, for as long as they keep in step.
fn pair_from((line, write): (usize, usize), lines: &[Line], writes: &[Write], rate: f64) -> Vec<Carried> {
    let reach = |pairs: &mut dyn Iterator<Item = (usize, usize)>| {
        // A step of the clock puts one interval off. A write too many, or one too few, puts all off.
        let (mut previous, mut misses, mut kept) = ((line, write), 0, Vec::new());
        for (i, j) in pairs {
            let near = &writes[j.saturating_sub(SWAPS)..(j + SWAPS + 1).min(writes.len())];
            let interval = (lines[i].wall - lines[previous.0].wall).abs() as f64;
            let in_step = miss([&lines[previous.0], &lines[i]], [&writes[previous.1], &writes[j]], rate)
                <= interval * MARGIN;
            misses = (2 * misses + u32::from(!in_step)) & 0xffff;
            if misses.count_ones() > 9 || near.iter().all(|near| lines[i].bytes != Some(near.bytes)) {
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
    let carried =
        pairs.into_iter().filter(|&(i, j)| lines[i].bytes == Some(writes[j].bytes)).map(|(i, j)| {
            let own = lines[i].tid.is_some() && lines[i].tid == writes[j].tid;
            // Were it out of step by a place, it would be this thread's write before, which is too early.
            let follows_own = own
                && writes.get(j + 1).is_some_and(|next| next.tid == writes[j].tid)
                && lines.get(i + 1).is_some_and(|next| next.tid != lines[i].tid);
            Carried { line: i, stamp: writes[j].stamp, certain: one_writer || (own && !follows_own) }
        });
    carried.collect()
}
