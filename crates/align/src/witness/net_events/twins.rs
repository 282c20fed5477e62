//! Finds the event of each captured packet, by the lengths of a run of packets and the intervals between them.
//!
//! Each run has to stand out against the other places that it could have, so a steady stream of equal packets gives
//! no twins, and a step of the clock costs only the run that it falls in.

use std::ops::Range;

use syncline_clock::{Interval, Point, Ticks};

use super::frames::{Captured, Traced};
use crate::epochs::Seen;

/// So many packets in a row are matched together, or all if there are fewer, down to a third of it.
const RUN: usize = 24;
/// Of a long capture, so many runs are matched, evenly spread.
const MOST_RUNS: usize = 2048;
/// The right place misses by less than this share of what any other does, and of the interval between packets.
const MARGIN: f64 = 0.25;
/// So many places on each side of where the last run was found are tried first.
const NEARBY: usize = 16;
/// The places that may be tried beyond those, which takes about a second.
const MOST_PLACES: usize = 1 << 20;
/// The usual limit on how far two clocks' rates differ.
const DRIFT: f64 = 1e-3;

#[derive(Clone, Copy)]
pub(super) struct Twin {
    pub captured: Seen,
    pub traced: Traced,
}

impl Twin {
    pub fn point(&self) -> Point {
        Point::new(self.captured.stamp, self.traced.stamp)
    }
}

#[derive(Default)]
pub(super) struct Found {
    pub twins: Vec<Twin>,
    /// The stamps before the first twin or after the last from which the packets do not lie at their events, with
    /// their epoch.
    pub astray: Vec<(u32, Interval)>,
}

/// A packet, and the events that have its length.
type Candidates<'a> = (Seen, &'a [Traced]);

/// One way to lay a run over the events.
#[derive(Clone, Copy)]
struct Place {
    origin: Point,
    rate: f64,
}

impl Place {
    fn at(self, stamp: i64) -> i64 {
        self.origin.y.saturating_add(((stamp - self.origin.x) as f64 * self.rate) as i64)
    }

    /// The indices of the `count` events on each side of where a packet falls.
    fn around(self, (packet, events): Candidates<'_>, count: usize) -> Range<usize> {
        let time = self.at(packet.stamp);
        let next = events.partition_point(|event| event.stamp < time);
        next.saturating_sub(count)..(next + count).min(events.len())
    }

    /// How far two thirds of the packets are from an event at most.
    fn miss(self, run: &[Candidates<'_>]) -> u64 {
        let nearest = |&(packet, events): &Candidates<'_>| {
            let near = events[self.around((packet, events), 1)].iter();
            near.map(|event| event.stamp.abs_diff(self.at(packet.stamp))).min().unwrap_or(u64::MAX)
        };
        let mut misses: Vec<u64> = run.iter().map(nearest).collect();
        *misses.select_nth_unstable(run.len() * 2 / 3).1
    }
}

/// `packets` are in order, and `events` sorted by length and stamp.
pub(super) fn find(packets: &[Captured], events: &[Traced], rate: f64, slack: Ticks) -> Found {
    let with_events = |packet: &Captured| {
        let rest = &events[events.partition_point(|event| event.length < packet.length)..];
        let same = &rest[..rest.partition_point(|event| event.length == packet.length)];
        (!same.is_empty()).then_some((packet.at, same))
    };
    let packets: Vec<Candidates<'_>> = packets.iter().filter_map(with_events).collect();
    let runs =
        packets.chunks(RUN).step_by(packets.len() / (RUN * MOST_RUNS) + 1).filter(|run| run.len() >= RUN / 3);
    let (mut twins, mut last, mut places_left) = (Vec::new(), None::<Place>, MOST_PLACES);
    let mut widest = 0;
    for run in runs {
        // The rarest length has the fewest places. Of equals, the middle one is nearest to the others.
        let rarest = (0..run.len()).min_by_key(|&index| (run[index].1.len(), index.abs_diff(run.len() / 2)));
        let anchor = run[rarest.unwrap_or(0)];
        let among = |places: Range<usize>| outstanding(run, anchor.0, &anchor.1[places], rate, slack);
        let found = last.and_then(|last| among(last.around(anchor, NEARBY))).or_else(|| {
            places_left = places_left.checked_sub(anchor.1.len())?;
            among(0..anchor.1.len())
        });
        if let Some((place, miss)) = found {
            twins.extend(unmistakable(run, place, miss));
            (last, widest) = (Some(place), miss.max(widest));
        }
    }
    let Some((first, last)) = twins.first().zip(twins.last()) else { return Found::default() };
    let (early, late) =
        packets.split_at(packets.partition_point(|each| each.0.stamp <= first.captured.stamp));
    let late = &late[late.partition_point(|each| each.0.stamp < last.captured.stamp)..];
    let reach = (2.0 * widest as f64 / MARGIN) as u64;
    let before =
        last_in_place(first, early.iter().rev(), rate, reach).map(|end| Interval::new(i64::MIN, end));
    let after = last_in_place(last, late.iter(), rate, reach).map(|start| Interval::new(start, i64::MAX));
    Found {
        astray: before.into_iter().chain(after).map(|stamps| (first.captured.epoch, stamps)).collect(),
        twins,
    }
}

/// Goes away from `twin` through `packets`, too few to be matched by themselves. If one has no event within `reach`,
/// but does have one further out, the clock may have been set. Then gives the stamp of the packet before that one.
fn last_in_place<'a>(
    twin: &Twin,
    packets: impl Iterator<Item = &'a Candidates<'a>>,
    rate: f64,
    reach: u64,
) -> Option<i64> {
    let mut place = Place { origin: twin.point(), rate };
    for &(packet, events) in packets.filter(|(packet, _)| *packet != twin.captured) {
        let (time, Point { x, y }) = (place.at(packet.stamp), place.origin);
        let reach = reach.saturating_add((time.abs_diff(y) as f64 * DRIFT) as u64);
        if events[place.around((packet, events), 1)].iter().any(|event| event.stamp.abs_diff(time) <= reach) {
            place.origin = Point::new(packet.stamp, time);
            continue;
        }
        let is_further_out =
            if packet.stamp < x { events[0].stamp < y } else { events[events.len() - 1].stamp > y };
        if is_further_out {
            return Some(x);
        }
    }
    None
}

/// The best place for `run` with its `anchor` on one of `events`, and its miss, unless another is nearly as good.
fn outstanding(
    run: &[Candidates<'_>],
    anchor: Seen,
    events: &[Traced],
    rate: f64,
    slack: Ticks,
) -> Option<(Place, u64)> {
    let places = events.iter().map(|event| Place { origin: Point::new(anchor.stamp, event.stamp), rate });
    let tried: Vec<(Place, u64)> = places.map(|place| (place, place.miss(run))).collect();
    let &(best, miss) = tried.iter().min_by_key(|(_, miss)| *miss)?;
    let miss = miss.saturating_add(slack.0.unsigned_abs() + 1);
    let needed = (miss as f64 / MARGIN) as u64;
    let interval =
        (best.at(run[run.len() - 1].0.stamp) - best.at(run[0].0.stamp)).unsigned_abs() / run.len() as u64;
    let is_rival =
        |(other, its): &(Place, u64)| *its < needed && other.origin.y.abs_diff(best.origin.y) > needed;
    (needed < interval && !tried.iter().any(is_rival)).then_some((best, miss))
}

/// The packets that have an event of their length near them and no second one for some way, and that have it alone.
fn unmistakable(run: &[Candidates<'_>], place: Place, miss: u64) -> Vec<Twin> {
    let reach = (miss as f64 / MARGIN) as u64;
    let twin = |&(captured, events): &Candidates<'_>| {
        let distance = |event: &Traced| event.stamp.abs_diff(place.at(captured.stamp));
        let mut near =
            events[place.around((captured, events), 2)].iter().filter(|event| distance(event) < 2 * reach);
        let traced = *near.next().filter(|event| distance(event) < reach && near.next().is_none())?;
        Some(Twin { captured, traced })
    };
    let twins: Vec<Twin> = run.iter().filter_map(twin).collect();
    let is_alone =
        |own: &&Twin| twins.iter().filter(|other| other.traced.stamp == own.traced.stamp).count() == 1;
    twins.iter().filter(is_alone).copied().collect()
}
