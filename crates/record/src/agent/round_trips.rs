//! Repeatedly asks the coordinator for its time. This traffic also shows each side that the other is alive.

use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use syncline_clock::Stamp;
use syncline_clocklog::{Entry, Fact};

use super::connection::Output;
use crate::clocks::Monotonic;
use crate::locked;
use crate::logger::Inbox;
use crate::protocol::Report;

/// The first round trip of a burst wakes idle CPUs, so the later ones are faster.
const BURST: usize = 3;
/// The pause between bursts, in round-trip times. A drift of 1000 ppm then adds a tenth to the bound.
const PAUSE: u32 = 100;
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct RoundTrips {
    output: Output,
    clock: Monotonic,
    /// The id of the coordinator's clock log, and the queue of entries for this machine's log.
    log: OnceLock<(u64, Inbox)>,
    /// Locked for a whole burst, because an answer does not say which request it belongs to.
    turn: Mutex<()>,
    burst: Mutex<Burst>,
    answer: Condvar,
}

#[derive(Default)]
struct Burst {
    asked: Option<Stamp>,
    quickest: Option<i64>,
}

impl RoundTrips {
    pub fn start(output: Output, timeout: Duration) -> Arc<Self> {
        let (turn, burst, answer, log) = Default::default();
        let trips = Arc::new(Self { output, clock: Monotonic::open(), log, turn, burst, answer });
        let own = trips.clone();
        thread::spawn(move || {
            loop {
                let quickest = own.burst();
                let pause = own.log.get().map_or(LONGEST_PAUSE, |_| (quickest * PAUSE).max(SHORTEST_PAUSE));
                // Random pauses avoid lockstep with periodic work, and give a periodic guest an irregular pattern
                // to be aligned by.
                thread::sleep(pause.min(LONGEST_PAUSE).min(timeout / 4).mul_f64(0.5 + fastrand::f64()));
            }
        });
        trips
    }

    pub fn log_to(&self, peer: u64, inbox: Inbox) {
        _ = self.log.set((peer, inbox));
    }

    /// Makes a few round trips, and gives the length of the quickest.
    pub fn burst(&self) -> Duration {
        let _turn = locked(&self.turn);
        locked(&self.burst).quickest = None;
        for _ in 0..self.log.get().map_or(1, |_| BURST) {
            self.output
                .send_after(&Report::AskTime, &[], || locked(&self.burst).asked = Some(self.clock.now()));
            drop(self.answer.wait_while(locked(&self.burst), |burst| burst.asked.is_some()));
        }
        Duration::from_nanos(locked(&self.burst).quickest.unwrap_or(0).unsigned_abs())
    }

    /// Logs the round trip if it is its burst's quickest so far.
    pub fn answered(&self, value: i64) {
        let mut burst = locked(&self.burst);
        let Some(from) = burst.asked.take() else { return };
        let log = self.log.get().map(|(peer, inbox)| (*peer, locked(inbox)));
        let to = self.clock.now();
        let length = to.get() - from.get();
        if burst.quickest.is_none_or(|quickest| length < quickest) {
            burst.quickest = Some(length);
            if let Some((peer, mut inbox)) = log {
                inbox.push(Entry { from, to, fact: Fact::RoundTrip { peer, value } });
            }
        }
        self.answer.notify_one();
    }
}
