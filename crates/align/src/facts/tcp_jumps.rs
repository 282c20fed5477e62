//! Where a capture's timestamps jump or drift fast against those of TCP, which come from their senders' monotonic clocks.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use syncline_clock::Interval;
use syncline_event::{Block, Survey, Transport};

use crate::collect::{Facts, Reader};
use crate::epochs::{Epochs, MOST_SUSPECTED_STEPS, Position, SuspectedStep};

/// In nanoseconds: the tick of TCP's timestamps in Linux and the BSDs. A flow with another is never steady.
const TICK: i64 = 1_000_000;
/// In nanoseconds: a tick, and a little for the delay of a packet.
const TOLERANCE: i64 = TICK * 5 / 4;
/// The two clocks drift apart by less than one part in so many.
const DRIFT: i64 = 1000;
/// A jump counts only if so many segments in a row kept step on its two sides, and none of so many broke step after it.
const FEWEST_STEADY: u32 = 16;
/// Where the delay varies, fewer segments in a row can keep step by chance.
const BEYOND_CHANCE: u32 = 4;
/// In ticks: after a longer silence, a jump could be anywhere in too long a time.
const LONGEST_SILENCE: i64 = 5000;
/// In ticks: in a longer silence of a flow, a step and its undoing can hide from it.
const LONGEST_WATCHED: i64 = 250;
/// In ticks: a slew of five times the drift limit shows within the first of these times, and one of twice within the second.
const ANCHOR_SPACINGS: [i64; 2] = [500, 4000];
/// Fewer segments in a row can have been held up in a queue together.
const FEWEST_DEPARTED: u32 = 8;
/// A capture with more jumps than this is from a network whose delays change all the time.
const MOST_PENDING: usize = 8 * MOST_SUSPECTED_STEPS;

pub(crate) struct TcpJumps {
    /// Each is a step of the capture's clock, or a lasting change in the delay of every steady flow. Empty if there are
    /// many.
    pub steps: Vec<SuspectedStep>,
    /// Each is a slew of the capture's clock or of a sender's, or a growing change in the delay of one flow.
    pub slews: Vec<SuspectedStep>,
}

/// One segment with a timestamp option.
#[derive(Clone, Copy)]
pub(crate) struct Sighting {
    /// One direction of one connection.
    flow: u64,
    at: Position,
    tsval: u32,
}

struct Flow {
    latest: Sighting,
    /// The stamp since which its segments have kept step, and how many have.
    steady_since: i64,
    steady: u32,
    /// The segment since which they have also followed each other closely.
    watched_since: Position,
    /// In nanoseconds: the most by which one broke step, other than at a jump. A jump must be twice as much.
    jitter: i64,
    /// By how much the latest break of step jumped. It was jitter if the next follows soon.
    jump: i64,
    /// For each of the [`ANCHOR_SPACINGS`]. Set once it has been steady, and kept when it breaks step.
    baselines: [Option<Baseline>; 2],
}

/// What a slew adds up from.
#[derive(Clone, Copy)]
struct Baseline {
    /// Two recent segments, at most its spacing apart.
    anchors: [Sighting; 2],
    /// The first of the latest segments that are out of step with the older one, and how many those are.
    departed: Option<(Sighting, u32)>,
}

impl Sighting {
    /// The ticks from it to `later`, and the nanoseconds by which the stamps then break step beyond what drift explains.
    fn until(self, later: Self) -> (i64, i64) {
        let ticks = i64::from(later.tsval.wrapping_sub(self.tsval).cast_signed());
        let gain = (later.at.stamp - self.at.stamp).saturating_sub(ticks * TICK).saturating_abs();
        (ticks, gain - ticks.abs() * TICK / DRIFT)
    }
}

impl Flow {
    /// Gives the segment since which the two clocks have parted, if `next` shows that they have at this `scale`.
    fn parted_since(&mut self, next: Sighting, scale: usize) -> Option<Sighting> {
        let (slot, spacing) = (&mut self.baselines[scale], ANCHOR_SPACINGS[scale]);
        if self.steady >= FEWEST_STEADY {
            slot.get_or_insert(Baseline { anchors: [self.latest; 2], departed: None });
        }
        let baseline = slot.as_mut()?;
        let [older, newer] = baseline.anchors;
        if older.until(next).1 <= 2 * TOLERANCE {
            let anchors = if newer.until(next).0 > spacing { [newer, next] } else { [older, newer] };
            *baseline = Baseline { anchors, departed: None };
            return None;
        }
        let (first, count) = baseline.departed.get_or_insert((next, 0));
        *count += 1;
        // After a sudden change of the delay, the flow is steady again.
        let (ticks, gain) = first.until(next);
        let has_parted = *count >= FEWEST_DEPARTED && gain > TOLERANCE;
        slot.take_if(|_| has_parted || ticks > spacing);
        has_parted.then_some(older)
    }
}

struct Jump {
    flow: u64,
    /// The segments on each side of it.
    between: [Position; 2],
    steady_before: u32,
}

#[derive(Default)]
pub(crate) struct Builder {
    flows: FxHashMap<u64, Flow>,
    jumps: Vec<Jump>,
    slews: Vec<[Position; 2]>,
}

impl Builder {
    fn add(&mut self, next: Sighting) {
        let restarted = |jitter, jump, baselines| Flow {
            latest: next,
            steady_since: next.at.stamp,
            steady: 0,
            watched_since: next.at,
            jitter,
            jump,
            baselines,
        };
        let flow = match self.flows.entry(next.flow) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                slot.insert(restarted(0, 0, [None; 2]));
                return;
            }
        };
        let parted = (0..ANCHOR_SPACINGS.len()).filter_map(|scale| flow.parted_since(next, scale));
        self.slews.extend(parted.map(|since| [since.at, next.at]));
        let (ticks, gain) = flow.latest.until(next);
        if gain <= TOLERANCE {
            (flow.latest, flow.steady) = (next, flow.steady + 1);
            flow.watched_since = if ticks > LONGEST_WATCHED { next.at } else { flow.watched_since };
            // A step of the clock would show in every flow.
            let is_refuted = |Jump { between: [before, after], .. }: &Jump| {
                flow.watched_since.place() <= before.place() && after.stamp <= next.at.stamp
            };
            return self.jumps.retain(|jump| flow.steady < BEYOND_CHANCE || !is_refuted(jump));
        }
        let mut before = (flow.latest.at, flow.steady);
        if flow.steady < FEWEST_STEADY {
            // If this is a jump, the one just before may be part of it.
            let is_unconfirmed =
                |jump: &mut Jump| (jump.flow, jump.between[1].stamp) == (next.flow, flow.steady_since);
            before = self
                .jumps
                .extract_if(.., is_unconfirmed)
                .last()
                .map_or(before, |jump| (jump.between[0], jump.steady_before));
            flow.jitter = flow.jitter.max(flow.jump);
        }
        let is_jump =
            flow.steady >= BEYOND_CHANCE && gain / 2 > flow.jitter && (0..=LONGEST_SILENCE).contains(&ticks);
        if is_jump {
            self.jumps.push(Jump { flow: next.flow, between: [before.0, next.at], steady_before: before.1 });
        }
        *flow = restarted(if is_jump { flow.jitter } else { flow.jitter.max(gain) }, gain, flow.baselines);
    }
}

impl Jump {
    fn stamps(&self) -> Interval {
        let [before, after] = self.between.map(|at| Interval::at(at.stamp));
        before.hull(after)
    }
}

impl Extend<Sighting> for Builder {
    fn extend<I: IntoIterator<Item = Sighting>>(&mut self, sightings: I) {
        for sighting in sightings {
            if self.jumps.len() <= MOST_PENDING {
                self.add(sighting);
            }
        }
    }
}

impl Facts for TcpJumps {
    type Item = Sighting;
    type Builder = Builder;

    fn items(reader: &Reader<'_>, index: usize, block: &Block) -> Vec<Sighting> {
        let sightings = Position::of_events(index, block).filter_map(|(at, event)| {
            let packet = reader.source.packet(event)?;
            let Transport::Tcp(segment) = packet.transport else { return None };
            let flow = FxBuildHasher.hash_one((packet.source, packet.destination, segment.ports));
            Some(Sighting { flow, at, tsval: packet.detail? })
        });
        sightings.collect()
    }

    fn finish(
        Builder { mut jumps, slews, flows }: Builder,
        _: &Reader<'_>,
        survey: &Survey,
        epochs: &Epochs,
    ) -> Self {
        jumps.retain(|jump| {
            let flow = &flows[&jump.flow];
            flow.steady_since != jump.between[1].stamp || jump.steady_before + flow.steady >= FEWEST_STEADY
        });
        jumps.sort_unstable_by_key(Jump::stamps);
        let mut found = Vec::<SuspectedStep>::new();
        for jump in &jumps {
            let ([before, after], stamps) =
                (jump.between.map(|at| epochs.seen(at, survey).epoch), jump.stamps());
            // Several flows show one step.
            match found.last_mut().filter(|last| last.epoch == before && last.stamps.overlaps(stamps)) {
                _ if before != after => {}
                Some(last) => last.stamps = last.stamps.hull(stamps),
                None => found.push(SuspectedStep { epoch: before, stamps }),
            }
        }
        let slew = |[since, until]: [Position; 2]| SuspectedStep {
            epoch: epochs.seen(until, survey).epoch,
            stamps: Interval::new(since.stamp, until.stamp),
        };
        if found.len() > MOST_SUSPECTED_STEPS || jumps.len() > MOST_PENDING {
            found.clear();
        }
        let is_no_step = |slew: &SuspectedStep| found.iter().all(|step| !step.stamps.overlaps(slew.stamps));
        Self { slews: slews.into_iter().map(slew).filter(is_no_step).collect(), steps: found }
    }
}
