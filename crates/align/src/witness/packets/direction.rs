//! Which of two inputs saw each packet first.
//!
//! Most captures do not say whether a packet came or went. But whatever the offset between two clocks, the
//! difference of the stamps is greater for packets that go one way than for those that come back, by the time of a
//! round trip between the two places.

use rustc_hash::{FxHashMap, FxHashSet};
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
    let mut returning = vec![false; shared.len()];
    // Each input has its own addresses for the hosts, and may see only one direction between them.
    for side in [0, 1].into_iter().filter(|_| are_kernels == [false; 2]) {
        let conversations = conversations(shared, side, slack);
        for (index, each) in shared.iter().enumerate() {
            let Some(Route { hosts, is_ascending }) = each[side].route else { continue };
            let conversation = &conversations[&hosts];
            returning[index] |= conversation.returns();
            let by_timing = conversation.sent_if_ascending().filter(|_| !are_copies(*each));
            senders[index] = senders[index].or(by_timing.map(|sent| sent == is_ascending));
        }
    }
    let impossible = gaining_hops(shared, &senders);
    let is_possible =
        |each: &Shared<'_>| each[0].route.is_none_or(|route| !impossible.contains(&route.hosts));
    let all = senders.into_iter().zip(returning).zip(shared);
    all.map(|((sender, returns), each)| sender.filter(|_| !returns && is_possible(each))).collect()
}

/// The first input's [`Route::hosts`] of the conversations in which most packets of one direction would arrive with a higher
/// TTL than they left with. Both directions then pass the two places in one order, or the packets are copies.
fn gaining_hops(shared: &[Shared<'_>], senders: &[Option<bool>]) -> FxHashSet<u32> {
    let mut balances = FxHashMap::<Route, i64>::default();
    for (&[own, other], &is_sent_by_first) in shared.iter().zip(senders) {
        let [sender, receiver] = if is_sent_by_first == Some(true) { [own, other] } else { [other, own] };
        if let (Some(route), Some(_), Some(sent), Some(received)) =
            (own.route, is_sent_by_first, sender.ttl, receiver.ttl)
        {
            *balances.entry(route).or_default() += if received > sent { 1 } else { -1 };
        }
    }
    balances.into_iter().filter(|&(_, balance)| balance > 0).map(|(route, _)| route.hosts).collect()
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

/// A shared packet's stamps, and how long it took through each of the two machines.
#[derive(Clone, Copy)]
struct Crossing {
    stamps: Point,
    took: [i64; 2],
}

#[derive(Default)]
struct Conversation {
    /// The latest packet in each direction.
    latest: [Option<Crossing>; 2],
    /// For the first input's having sent the packets of each direction.
    votes: [u32; 2],
    /// How many round trips were over before their packets had left their senders.
    too_quick: u32,
}

impl Conversation {
    fn add(&mut self, way: usize, next: Crossing, slack: Ticks) -> Option<()> {
        let (before, answer) = self.latest[way].replace(next).zip(self.latest[1 - way])?;
        let later = above_chord([before, answer, next].map(|each| each.stamps))?;
        let answerer = usize::from(later < 0.0);
        let in_senders = answer.took[answerer] + before.took[1 - answerer].min(next.took[1 - answerer]);
        self.too_quick += u32::from(later.abs() + (slack.0 as f64) < in_senders as f64);
        self.votes[if later > 0.0 { 1 - way } else { way }] += u32::from(later.abs() > slack.0 as f64);
        Some(())
    }

    /// Whether the first input is nearer to the host with the lower address.
    fn sent_if_ascending(&self) -> Option<bool> {
        let [down, up] = self.votes;
        (down.max(up) >= FEWEST_VOTES && down.min(up) * DISSENT <= down.max(up)).then_some(up > down)
    }

    /// Whether its packets come back to the machine that sent them, as between two guests with a router outside.
    /// That machine then sees both directions first.
    fn returns(&self) -> bool {
        2 * self.too_quick > self.votes[0] + self.votes[1]
    }
}

/// By the [`Route::hosts`] of one `side`.
fn conversations(shared: &[Shared<'_>], side: usize, slack: Ticks) -> FxHashMap<u32, Conversation> {
    let mut conversations: FxHashMap<u32, Conversation> = FxHashMap::default();
    for each in shared {
        let Some(Route { hosts, is_ascending }) = each[side].route else { continue };
        let took = each.map(|passage| passage.delivered().map_or(0, |last| last - passage.at.stamp));
        let crossing = Crossing { stamps: Point::new(each[0].at.stamp, each[1].at.stamp), took };
        conversations.entry(hosts).or_default().add(usize::from(is_ascending), crossing, slack);
    }
    conversations
}
