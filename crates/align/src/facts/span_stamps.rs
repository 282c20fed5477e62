//! For each of an input's spans, the time in which its stamps can rest on one reading of the wall clock.

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Interval;
use syncline_event::{Block, Computed, Side, SpanId, SpanRole, Survey};

use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

#[derive(Default)]
pub(crate) struct SpanStamps {
    /// From each span's start, or from its request's if its SDK reads the clock only then, to its end.
    pub spans: Vec<Interval>,
    /// The stamps of requests that count from a reading of unknown age, because the input lacks their first span. Merged.
    pub without_start: Vec<Interval>,
    /// If so, the input can have other events too, whose stamps are readings.
    pub are_slices: bool,
}

/// A trace's id, and the resource that serves a part of it.
type Request = (u128, u32);

pub(crate) struct Sighting {
    id: SpanId,
    side: Side,
    stamp: i64,
    /// Set if all of its request's spans count from one reading.
    request: Option<Request>,
    /// Whether it can be its request's first span in the process.
    may_be_first: bool,
}

#[derive(Default)]
pub(crate) struct Builder {
    open: FxHashMap<SpanId, i64>,
    request_starts: FxHashMap<Request, i64>,
    with_first_span: FxHashSet<Request>,
    by_themselves: SpanStamps,
    of_requests: Vec<(Interval, Request)>,
}

impl Extend<Sighting> for Builder {
    fn extend<I: IntoIterator<Item = Sighting>>(&mut self, sightings: I) {
        for Sighting { id, side, stamp, request, may_be_first } in sightings {
            if side == Side::End {
                let Some(span) = self.open.remove(&id).map(|start| Interval::new(start, stamp)) else {
                    continue;
                };
                match request {
                    Some(request) => self.of_requests.push((span, request)),
                    None => self.by_themselves.spans.push(span),
                }
                self.by_themselves.are_slices |= id.trace == 0;
                continue;
            }
            self.open.entry(id).or_insert(stamp);
            if let Some(request) = request {
                let start = self.request_starts.entry(request).or_insert(stamp);
                *start = stamp.min(*start);
                self.with_first_span.extend(may_be_first.then_some(request));
            }
        }
    }
}

impl Facts for SpanStamps {
    type Item = Sighting;
    type Builder = Builder;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Sighting> {
        let is_by_request = reader.about().declared.computed >= Some(Computed::FromRequestStart);
        let sightings = block.events().filter_map(|event| {
            let edge = reader.source.span_edge(event)?;
            let id = edge.id?;
            let request = is_by_request.then_some((id.trace, edge.resource));
            let may_be_first =
                edge.parent.is_none() || matches!(edge.role, SpanRole::Server | SpanRole::Consumer);
            Some(Sighting { id, side: edge.side, stamp: event.record.stamp?.get(), request, may_be_first })
        });
        sightings.collect()
    }

    fn finish(
        Builder { request_starts, with_first_span, by_themselves: mut all, of_requests, .. }: Builder,
        _: &Reader<'_>,
        _: &Survey,
        _: &Epochs,
    ) -> Self {
        let from_request_start = |(span, request): (Interval, Request)| Interval {
            start: request_starts.get(&request).copied().unwrap_or(span.start),
            ..span
        };
        let without_start = of_requests.iter().filter(|(_, request)| !with_first_span.contains(request));
        all.without_start = Interval::merged(without_start.map(|&(span, _)| span));
        all.spans.extend(of_requests.into_iter().map(from_request_start));
        all
    }
}
