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
/// A few servers begin late by chance. It takes one in so many to show a clock that is ahead.
const RARELY_LATE: usize = 16;

/// A sample of the calls within each host.
#[derive(Default)]
pub struct LocalCalls(BTreeMap<u64, Call>);

/// A producer counts as a client, and a consumer as a server that begins at its end.
#[derive(Default)]
struct Call {
    /// The client's resource, and the stamps at which its server can begin.
    client: Option<(u32, Interval)>,
    /// The server's resource, and its span.
    server: Option<(u32, Interval)>,
}

impl LocalCalls {
    pub fn add(&mut self, host: u16, header: &Header, timing: Timing) {
        let Timing::Span { begin, end, .. } = timing else { return };
        let (client_span, reached) = match header.role {
            SpanRole::Client | SpanRole::Producer if header.trace != 0 => (header.span, None),
            SpanRole::Server if header.parent != 0 => (header.parent, Some(Interval::new(begin, end))),
            // A consumer can begin to wait before its message is sent.
            SpanRole::Consumer if header.parent != 0 && !header.failed => {
                (header.parent, Some(Interval::at(end)))
            }
            _ => return,
        };
        let is_queued = matches!(header.role, SpanRole::Producer | SpanRole::Consumer);
        let call =
            self.0.entry(FxBuildHasher.hash_one((host, header.trace, client_span, is_queued))).or_default();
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

    /// Each client's and server's resource whose calls show two clocks. `resolution` gives that of a resource's host.
    pub fn on_two_clocks(&self, resolution: impl Fn(u32) -> u64) -> Vec<[u32; 2]> {
        let mut by_pair: FxHashMap<[u32; 2], Vec<[Interval; 2]>> = FxHashMap::default();
        for ((client, open), (server, span)) in
            self.0.values().filter_map(|call| call.client.zip(call.server))
        {
            let slack = Ticks(2 * resolution(client) as i64);
            by_pair.entry([client, server]).or_default().push([open.widened(slack), span]);
        }
        by_pair.into_iter().filter(|(_, calls)| show_two_clocks(calls)).map(|(pair, _)| pair).collect()
    }
}

/// Each call has the stamps at which its server can begin, and its server's span.
fn show_two_clocks(calls: &[[Interval; 2]]) -> bool {
    let (possible, impossible): (Vec<&[Interval; 2]>, Vec<_>) =
        calls.iter().partition(|[open, server]| open.contains(server.start));
    let awaited = possible.iter().filter(|[open, _]| open.end < i64::MAX);
    let mut lengths = Vec::from_iter(awaited.map(|[open, _]| open.length()));
    lengths.sort_unstable();
    let usual = lengths.get(lengths.len() / 2).copied().unwrap_or_default();
    // A server also begins late if its client gave up or never meant to wait. Then their lengths are not those of a
    // usual call.
    let is_too_late = |[open, server]: &[Interval; 2]| {
        impossible.len() * RARELY_LATE >= calls.len() && (server.length()..=usual).contains(&open.length())
    };
    let unexplained =
        impossible.iter().filter(|call @ [open, server]| server.start < open.start || is_too_late(call));
    // One step of a clock explains all of those that it overlaps.
    let occasions = Interval::merged(
        unexplained.map(|[open, server]| Interval::at(open.start).hull(Interval::at(server.start))),
    );
    (impossible.len() >= FEWEST_CALLS && impossible.len() > possible.len()) || occasions.len() >= FEWEST_CALLS
}
