//! Messages that are known by an id, which the events at both ends carry.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use syncline_event::Survey;

use super::{Keys, Message};
use crate::epochs::{Epochs, Position, Seen};
use crate::ids::{InputId, Pair};
use crate::inputs::{Inputs, Trace};
use crate::witness::contract::Pairs;

/// One end of a message. `At` is where it lies in its input, and then in which epoch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct End<At = Seen> {
    /// A [`digest`] of the id.
    pub id: u64,
    /// Which of the messages with that id it is, such as the request or the answer.
    pub leg: u32,
    pub is_sent: bool,
    pub is_random: bool,
    /// For the witness's own use.
    pub group: u32,
    /// The service that it is of, where that is known.
    pub resource: u32,
    pub at: At,
}

/// One input's, sorted by id and leg.
pub(crate) struct Ends(pub Vec<End>);

pub(crate) fn digest(id: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}

impl<At> End<At> {
    pub fn key(&self) -> (u64, u32) {
        (self.id, self.leg)
    }
}

impl Ends {
    pub fn new(ends: Vec<End<Position>>, survey: &Survey, epochs: &Epochs) -> Self {
        let seen = |End { id, leg, is_sent, is_random, group, resource, at }| End {
            id,
            leg,
            is_sent,
            is_random,
            group,
            resource,
            at: epochs.seen(at, survey),
        };
        let mut ends: Vec<End> = ends.into_iter().map(seen).collect();
        ends.sort_unstable_by_key(End::key);
        Self(ends)
    }

    pub fn with(&self, key: (u64, u32)) -> &[End] {
        let rest = &self.0[self.0.partition_point(|each| each.key() < key)..];
        &rest[..rest.partition_point(|each| each.key() == key)]
    }

    /// How many ids both hold, and either holds twice.
    pub fn repeated(&self, others: &Self) -> usize {
        let is_twice = |same: &[End]| same.iter().filter(|it| it.is_sent == same[0].is_sent).nth(1).is_some();
        let both = self.0.chunk_by(|a, b| a.key() == b.key()).map(|own| [own, others.with(own[0].key())]);
        both.filter(|[own, theirs]| !theirs.is_empty() && (is_twice(own) || is_twice(theirs))).count()
    }

    /// The two ends of each message between these and `others`. An id that either holds twice is left out, and so
    /// is one that any of `thirds` holds too.
    pub fn shared<'a>(&'a self, others: &'a Self, thirds: &'a [&Self]) -> impl Iterator<Item = [&'a End; 2]> {
        self.0.chunk_by(|a, b| a.key() == b.key()).filter_map(|same| {
            match (same, others.with(same[0].key())) {
                ([own], [other]) if own.is_sent != other.is_sent => {
                    thirds.iter().all(|third| third.with(own.key()).is_empty()).then_some([own, other])
                }
                _ => None,
            }
        })
    }
}

pub(crate) fn message([own, other]: [&End; 2]) -> Message {
    Message { from: own.at, to: other.at, is_sent_by_from: own.is_sent, exchange: own.id }
}

pub(crate) fn keys(shared: &[[&End; 2]]) -> Keys {
    let random = shared.iter().filter(|[own, _]| own.is_random).count();
    if 2 * random > shared.len() { Keys::Random } else { Keys::MayRecur }
}

/// The pairs of inputs that share any id. Of hundreds of hosts, few talk to each other.
pub(crate) fn sharing<'a>(
    inputs: &'a Inputs<'a>,
    ends: for<'t> fn(&'t Trace<'_>) -> Option<&'t Ends>,
) -> Pairs<'a> {
    let holders: Vec<InputId> = inputs.such(|trace| ends(trace).is_some());
    let mut all: Vec<((u64, u32), usize)> = Vec::new();
    for (rank, &input) in holders.iter().enumerate() {
        all.extend(ends(&inputs[input]).iter().flat_map(|own| &own.0).map(|end| (end.key(), rank)));
    }
    all.sort_unstable();
    let shared = all.array_windows().filter(|[a, b]| a.0 == b.0 && a.1 != b.1);
    let ranks: BTreeSet<(usize, usize)> = shared.map(|[early, late]| (late.1, early.1)).collect();
    Box::new(ranks.into_iter().map(move |(late, early)| Pair::of(holders[late], holders[early])))
}
