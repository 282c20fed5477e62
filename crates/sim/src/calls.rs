//! A client that calls a server over the network.

use std::net::SocketAddr;

use fastrand::Rng;

use crate::capture::{Frame, Protocol};
use crate::{MS, US};

const PUSH_AND_ACK: u8 = 0x18;

/// The true times of one call.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub sent: i64,
    pub received: i64,
    pub answered: i64,
    pub returned: i64,
}

impl Call {
    /// One call for each of `starts`. Each direction takes one to two times `latency`, and the client starts a
    /// little late.
    pub fn at(starts: impl IntoIterator<Item = i64>, latency: i64, rng: &mut Rng) -> Vec<Self> {
        let call = |start: i64| {
            let sent = start + rng.i64(0..2 * latency);
            let received = sent + rng.i64(latency..2 * latency);
            let answered = received + rng.i64(20 * US..200 * US);
            Self { sent, received, answered, returned: answered + rng.i64(latency..2 * latency) }
        };
        let mut calls: Vec<Self> = starts.into_iter().map(call).collect();
        calls.sort_unstable_by_key(|call| call.sent);
        calls
    }
}

/// The packets of `calls` on one TCP connection, as the client and the server saw them, with their true times as
/// stamps. The sequence numbers start at `first_seq`. The sizes are the same in every run.
pub fn tcp_frames(calls: &[Call], first_seq: u32, has_timestamps: bool) -> [Vec<Frame>; 2] {
    let ends: [SocketAddr; 2] = [([192, 0, 2, 1], 40_000).into(), ([192, 0, 2, 2], 5432).into()];
    let (mut seen, mut next, mut sizes) =
        ([Vec::new(), Vec::new()], [first_seq, !first_seq], Rng::with_seed(1));
    for call in calls {
        for (sender, left, arrived) in [(0, call.sent, call.received), (1, call.answered, call.returned)] {
            let (receiver, size) = (1 - sender, sizes.u32(20..300));
            let tsval = has_timestamps.then_some((left / MS) as u32);
            let frame = Frame {
                ip_id: 0,
                stamp: left,
                is_sent: true,
                source: ends[sender],
                destination: ends[receiver],
                protocol: Protocol::Tcp {
                    seq: next[sender],
                    ack: next[receiver],
                    flags: PUSH_AND_ACK,
                    tsval,
                },
                payload: vec![0; size as usize],
            };
            next[sender] = next[sender].wrapping_add(size);
            seen[receiver].push(Frame { stamp: arrived, is_sent: false, ..frame.clone() });
            seen[sender].push(frame);
        }
    }
    seen.iter_mut().for_each(|frames| frames.sort_by_key(|frame| frame.stamp));
    seen
}
