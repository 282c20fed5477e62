//! Finds resources that name one machine, though their calls to each other show two clocks. Cloned machines do that.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use syncline_clock::{Interval, Ticks};
use syncline_event::{SpanId, SpanRole};

use super::span::Span;
use crate::payload::Header;
use crate::sorter::Timing;

/// So many calls are kept. They are chosen by their ids, so that both spans of a call are kept or neither is.
const MOST_CALLS: usize = 1 << 15;
/// Fewer calls than this can all be from around one step of a clock.
const FEWEST_CALLS: usize = 3;
/// A few servers begin late by chance. It takes one in so many to show a clock that is ahead.
const RARELY_LATE: usize = 16;

/// Samples of the spans within each host, by the id of the one that came first.
#[derive(Default)]
pub struct LocalCalls {
    calls: BTreeMap<u64, Call>,
    /// Any parent counts as a client that does not wait, and its child as a server that begins at its end. A consumer
    /// can begin to wait before its message is sent, but not to process it.
    families: BTreeMap<u64, Call>,
}

#[derive(Default)]
struct Call {
    /// The client's resource, and the stamps at which its server can begin.
    client: Option<(u32, Interval)>,
    /// The server's resource, and its span.
    server: Option<(u32, Interval)>,
}

impl LocalCalls {
    pub fn add(&mut self, host: u16, header: &Header, span: &Span) {
        let Timing::Span { begin, end, .. } = span.timing else { return };
        let note = |sample: &mut BTreeMap<u64, Call>,
                    id: Option<SpanId>,
                    is_client: bool,
                    stamps: Interval| {
            let Some(key) = id.filter(|id| id.trace != 0).map(|id| FxBuildHasher.hash_one((host, id))) else {
                return;
            };
            if sample.len() < MOST_CALLS || sample.last_key_value().is_some_and(|(&last, _)| key <= last) {
                let call = sample.entry(key).or_default();
                *if is_client { &mut call.client } else { &mut call.server } = Some((header.context, stamps));
                if sample.len() > MOST_CALLS {
                    sample.pop_last();
                }
            }
        };
        let (own, parent) = (header.id(header.span), header.id(header.parent));
        let from_begin = Interval::new(begin, i64::MAX);
        match header.role {
            // A client that failed may have given up before its server began.
            SpanRole::Client if header.failed => note(&mut self.calls, own, true, from_begin),
            SpanRole::Client => note(&mut self.calls, own, true, Interval::new(begin, end)),
            SpanRole::Server => note(&mut self.calls, parent, false, Interval::new(begin, end)),
            _ => {}
        }
        note(&mut self.families, own, true, from_begin);
        let after_parent =
            if header.role == SpanRole::Consumer && span.processes_a_message() { begin } else { end };
        note(&mut self.families, header.link.or(parent), false, Interval::at(after_parent));
    }

    /// Each client's and server's resource whose calls show two clocks. `resolution` gives that of a resource's host.
    pub fn on_two_clocks(&self, resolution: impl Fn(u32) -> u64) -> Vec<[u32; 2]> {
        let mut by_pair: FxHashMap<_, Vec<[Interval; 2]>> = FxHashMap::default();
        for (sample, are_calls) in [(&self.calls, true), (&self.families, false)] {
            for ((client, open), (server, span)) in
                sample.values().filter_map(|call| call.client.zip(call.server))
            {
                // A program can date its own child spans back.
                if are_calls || client != server {
                    let slack = Ticks(2 * resolution(client) as i64);
                    by_pair
                        .entry(([client, server], are_calls))
                        .or_default()
                        .push([open.widened(slack), span]);
                }
            }
        }
        let are_apart = |[client, server]: [u32; 2], calls: &[[Interval; 2]]| {
            let are_all_early = calls.iter().all(|[open, server]| server.start < open.start);
            (client != server && are_all_early) || show_two_clocks(calls)
        };
        let found = by_pair.into_iter().filter(|((pair, _), calls)| are_apart(*pair, calls));
        found.map(|((pair, _), _)| pair).collect()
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
