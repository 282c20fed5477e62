//! Finds resources that name one machine, though their calls to each other show two clocks. Cloned machines do that.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use syncline_clock::{Interval, Ticks};
use syncline_event::SpanRole;

use crate::payload::Header;
use crate::sorter::Timing;

/// So many calls are kept. They are chosen by their ids, so that both spans of a call are kept or neither is.
const MOST_CALLS: usize = 1 << 15;
/// Fewer calls than this can all be from around one step of a clock.
const FEWEST_CALLS: usize = 3;

/// A sample of the calls within each host.
#[derive(Default)]
pub struct LocalCalls(BTreeMap<u64, Call>);

/// A producer counts as a client, and a consumer as a server that begins at its end.
#[derive(Default)]
struct Call {
    /// The client's resource, and the stamps at which its server can begin.
    client: Option<(u32, Interval)>,
    /// The server's resource, and its begin.
    server: Option<(u32, i64)>,
}

impl LocalCalls {
    pub fn add(&mut self, host: u16, header: &Header, timing: Timing) {
        let Timing::Span { begin, end, .. } = timing else { return };
        let (client_span, reached) = match header.role {
            SpanRole::Client | SpanRole::Producer if header.trace != 0 => (header.span, None),
            SpanRole::Server if header.parent != 0 => (header.parent, Some(begin)),
            // A consumer can begin to wait before its message is sent.
            SpanRole::Consumer if header.parent != 0 && !header.failed => (header.parent, Some(end)),
            _ => return,
        };
        let call = self.0.entry(FxBuildHasher.hash_one((host, header.trace, client_span))).or_default();
        if let Some(reached) = reached {
            call.server = Some((header.context, reached));
        } else {
            // A client that failed may have given up before its server began.
            let waited = header.role == SpanRole::Client && !header.failed;
            call.client = Some((header.context, Interval::new(begin, if waited { end } else { i64::MAX })));
        }
        if self.0.len() > MOST_CALLS {
            self.0.pop_last();
        }
    }

    /// Each client's and server's resource for which most calls are impossible on one clock. `resolution` gives that of a
    /// resource's host.
    pub fn on_two_clocks(&self, resolution: impl Fn(u32) -> u64) -> Vec<[u32; 2]> {
        let mut impossible: FxHashMap<[u32; 2], Vec<bool>> = FxHashMap::default();
        for ((client, open), (server, begin)) in
            self.0.values().filter_map(|call| call.client.zip(call.server))
        {
            let slack = Ticks(2 * resolution(client) as i64);
            impossible.entry([client, server]).or_default().push(!open.widened(slack).contains(begin));
        }
        let are_most = |calls: &Vec<bool>| {
            let count = calls.iter().filter(|&&is_impossible| is_impossible).count();
            count >= FEWEST_CALLS && 2 * count > calls.len()
        };
        impossible.into_iter().filter(|(_, calls)| are_most(calls)).map(|(pair, _)| pair).collect()
    }
}
