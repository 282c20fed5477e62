//! Picks the limits whose distance from the truth can be steady.

use std::ops::Range;

use syncline_clock::windows::Spot;
use syncline_clock::{Cursor, Curve, Evidence, Interval, Point, Side};

use crate::delays::delay;
use crate::edge::Grounds;
use crate::events::Events;

/// The tightest limit is taken of each so many messages or windows.
const GROUP: usize = 4;
/// Of a long recording, so many groups are taken, evenly spread.
const MOST_GROUPS: usize = 1024;
/// A group of windows ends after so many events.
const MOST_EVENTS: usize = 256;
/// So many messages or events at each end are looked at one by one.
const OUTERMOST: usize = 256;

/// The tightest limits of each side, in order.
pub(super) type Envelopes = [Vec<Point>; 2];

pub(super) fn envelopes(grounds: &Grounds, estimate: &Curve) -> Envelopes {
    let groups = match &grounds.events {
        Some(events) => {
            let (mut edges, mut groups, mut first) = (WindowEdges::new(events, estimate), Vec::new(), 0);
            while first < events.stamps.len() {
                let (limits, next) = edges.of(first..events.stamps.len().min(first + MOST_EVENTS), GROUP);
                groups.push(limits);
                first = next.max(first + events.stamps.len() / MOST_GROUPS);
            }
            groups
        }
        None => Vec::from_iter(
            grounds
                .pairs
                .chunks(2 * GROUP)
                .step_by(grounds.pairs.len() / (2 * GROUP * MOST_GROUPS) + 1)
                .map(Vec::from),
        ),
    };
    [Side::Lower, Side::Upper].map(|side| {
        let mut estimate = estimate.cursor();
        let tightest = |group: &Vec<Evidence>| {
            let own = group.iter().filter(|limit| limit.side == side);
            own.min_by_key(|limit| delay(limit, estimate.at(limit.x))).map(|it| it.point())
        };
        groups.iter().filter_map(tightest).collect()
    })
}

/// Every message as a group of its own, unless there are very many.
pub(super) fn each_message(Grounds { events, pairs, .. }: &Grounds) -> Option<Envelopes> {
    let of_side = |side| pairs.iter().filter(|it| it.side == side).map(|it| it.point()).collect();
    (events.is_none() && pairs.len() <= 2 * GROUP * MOST_GROUPS)
        .then(|| [Side::Lower, Side::Upper].map(of_side))
}

/// For each side at each end of `extent`: its limits from there inwards.
pub(super) fn outermost(grounds: &Grounds, estimate: &Curve, extent: Interval) -> Vec<Vec<Evidence>> {
    let ends = |all: Range<usize>| {
        [
            all.start..all.end.min(all.start + OUTERMOST),
            all.start.max(all.end.saturating_sub(OUTERMOST))..all.end,
        ]
    };
    let [first, mut last] = match &grounds.events {
        Some(events) => {
            let (stamps, mut edges) = (&events.stamps, WindowEdges::new(events, estimate));
            let inside =
                stamps.partition_point(|it| it < extent.start)..stamps.partition_point(|it| it <= extent.end);
            ends(inside).map(|events| edges.of(events, OUTERMOST).0)
        }
        None => ends(0..grounds.pairs.len()).map(|messages| grounds.pairs[messages].to_vec()),
    };
    last.reverse();
    let sides = |limits: Vec<Evidence>| {
        <[_; 2]>::from(limits.into_iter().partition::<Vec<_>, _>(|it| it.side == Side::Lower))
    };
    [first, last].into_iter().flat_map(sides).collect()
}

struct WindowEdges<'a> {
    events: &'a Events,
    estimate: Cursor<'a>,
    hints: Vec<usize>,
}

impl<'a> WindowEdges<'a> {
    fn new(events: &'a Events, estimate: &'a Curve) -> Self {
        Self { events, estimate: estimate.cursor(), hints: vec![0; events.windows.sets.len()] }
    }

    /// The limits that up to `count` windows put on their first and their last of these `events`, and the event after those.
    fn of(&mut self, events: Range<usize>, count: usize) -> (Vec<Evidence>, usize) {
        let allowed = self.events.windows.allowed();
        let (mut limits, mut last_window) = (Vec::<Evidence>::with_capacity(2 * count), None);
        for event in events.clone() {
            let (stamp, (set, windows)) = (self.events.stamps.at(event), allowed.of(event));
            let window = (windows.spot(self.estimate.at(stamp), &mut self.hints[set]) == Spot::Window)
                .then(|| windows.span(self.hints[set]));
            let is_full = limits.len() == 2 * count;
            match (window, limits.last_mut()) {
                (None, _) => {}
                (Some(_), Some(end)) if window == last_window => end.x = stamp,
                (Some(_), _) if is_full => return (limits, event),
                (Some(window), _) => limits
                    .extend([Evidence::at_least(stamp, window.start), Evidence::at_most(stamp, window.end)]),
            }
            last_window = window.or(last_window);
        }
        (limits, events.end)
    }
}
