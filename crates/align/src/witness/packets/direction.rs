//! Which of two inputs saw each packet first.
//!
//! Most captures do not say whether a packet came or went. But whatever the offset between two clocks, the
//! difference of the stamps is greater for packets that go one way than for those that come back, by the time of a
//! round trip between the two places.

use rustc_hash::FxHashMap;
use syncline_clock::{Point, Ticks};
use syncline_event::Direction::{Received, Sent};

use super::Shared;
use super::passages::Route;
use crate::witness::messages::above_chord;

/// Fewer turns of a conversation could agree by chance.
const FEWEST_VOTES: u32 = 3;
/// Only a step of a clock makes a turn disagree, so one in so many may.
const DISSENT: u32 = 10;

/// For each of `shared`, which are in order, whether the first input saw it before the second.
pub(super) fn senders(shared: &[Shared<'_>], are_kernels: [bool; 2], slack: Ticks) -> Vec<Option<bool>> {
    let mut senders: Vec<Option<bool>> = shared.iter().map(|&each| stated(each, are_kernels)).collect();
    // Each input has its own addresses for the hosts, and may see only one direction between them.
    for side in [0, 1].into_iter().filter(|_| are_kernels == [false; 2]) {
        if senders.contains(&None) {
            let ascending = sent_if_ascending(shared, side, slack);
            let by_timing = |route: Route| Some(*ascending.get(&route.hosts)? == route.is_ascending);
            let unknown = senders
                .iter_mut()
                .zip(shared)
                .filter(|(sender, each)| sender.is_none() && !are_copies(**each));
            unknown.for_each(|(sender, each)| *sender = each[side].route.and_then(by_timing));
        }
    }
    senders
}

/// By the directions that the inputs record. A packet that stayed in one machine has none, nor has one that both
/// forwarded. A capture can be on a kernel's own machine, so only a packet that begins or ends there is sure.
fn stated(shared: Shared<'_>, are_kernels: [bool; 2]) -> Option<bool> {
    let [[first_in, first_out], [second_in, second_out]] =
        shared.map(|each| [each.directions[0] == Some(Received), each.directions[1] == Some(Sent)]);
    let (forwards, backwards) = match are_kernels {
        [true, false] => (first_out, first_in),
        [false, true] => (second_in, second_out),
        _ => (first_out && second_in, second_out && first_in),
    };
    (forwards != backwards).then_some(forwards)
}

/// Whether two machines each received a packet of their own, or each sent one, as when a resolver asks two servers the
/// same. Neither is then on the other's path.
fn are_copies([own, other]: Shared<'_>) -> bool {
    let is_one_way = own.directions[0].is_some() && own.directions[0] == own.directions[1];
    is_one_way && own.directions == other.directions && own.route != other.route
}

#[derive(Default)]
struct Conversation {
    /// The latest packet in each direction.
    latest: [Option<Point>; 2],
    /// For the first input's having sent the packets of each direction.
    votes: [u32; 2],
}

/// For each two hosts of one `side`: whether the first input is nearer to the one with the lower address.
fn sent_if_ascending(shared: &[Shared<'_>], side: usize, slack: Ticks) -> FxHashMap<u32, bool> {
    let mut conversations: FxHashMap<u32, Conversation> = FxHashMap::default();
    for each in shared {
        let Some(Route { hosts, is_ascending }) = each[side].route else { continue };
        let (point, way) = (Point::new(each[0].at.stamp, each[1].at.stamp), usize::from(is_ascending));
        let Conversation { latest, votes } = conversations.entry(hosts).or_default();
        let turn = latest[way]
            .zip(latest[1 - way])
            .and_then(|(before, answer)| above_chord([before, answer, point]));
        if let Some(later) = turn.filter(|later| later.abs() > slack.0 as f64) {
            votes[if later > 0.0 { 1 - way } else { way }] += 1;
        }
        latest[way] = Some(point);
    }
    let decided = conversations.into_iter().filter(|(_, Conversation { votes, .. })| {
        let (most, fewest) = (votes[0].max(votes[1]), votes[0].min(votes[1]));
        most >= FEWEST_VOTES && fewest * DISSENT <= most
    });
    decided.map(|(hosts, Conversation { votes, .. })| (hosts, votes[1] > votes[0])).collect()
}
