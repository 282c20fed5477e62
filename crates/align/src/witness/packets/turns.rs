//! Finds the conversations whose two directions a capture stamps with different clocks, as when the network adapter
//! stamps what it receives.
//!
//! The file has the packets in the order in which the kernel handled them. So if one direction's clock is behind, the
//! stamps go back by up to that much where the conversation turns to it, and never go on by less where it turns away.

use rustc_hash::{FxHashMap, FxHashSet};

use super::passages::Route;
use crate::epochs::QUEUE_DISORDER;

/// Fewer can be steps of the clock.
const FEWEST_SETBACKS: u32 = 4;

#[derive(Default)]
pub(super) struct Turns(FxHashMap<u32, Conversation>);

struct Conversation {
    is_ascending: bool,
    latest: i64,
    /// For the turns to each direction: the least change of the stamps, and how often they go back.
    least: [i64; 2],
    setbacks: [u32; 2],
}

impl Turns {
    /// Takes the next packet of the file.
    pub fn add(&mut self, Route { hosts, is_ascending }: Route, stamp: i64) {
        let first = Conversation { is_ascending, latest: stamp, least: [i64::MAX; 2], setbacks: [0; 2] };
        let conversation = self.0.entry(hosts).or_insert(first);
        if is_ascending != conversation.is_ascending {
            let (way, change) = (usize::from(is_ascending), stamp - conversation.latest);
            conversation.least[way] = conversation.least[way].min(change);
            conversation.setbacks[way] += u32::from(change < -QUEUE_DISORDER);
        }
        (conversation.is_ascending, conversation.latest) = (is_ascending, stamp);
    }

    /// The [`Route::hosts`] of each such conversation.
    pub fn with_two_clocks(self) -> FxHashSet<u32> {
        let has_two_clocks = |(_, Conversation { least, setbacks, .. }): &(u32, Conversation)| {
            // Half leaves room for the jitter of both clocks.
            (0..2).any(|way| setbacks[way] >= FEWEST_SETBACKS && least[1 - way] >= -least[way] / 2)
        };
        self.0.into_iter().filter(has_two_clocks).map(|(hosts, _)| hosts).collect()
    }
}
