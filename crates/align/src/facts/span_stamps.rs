//! For each of an input's OpenTelemetry spans, the time in which its stamps can rest on one reading of the wall clock.

use rustc_hash::FxHashMap;
use syncline_clock::Interval;
use syncline_event::{Block, Computed, Side, SpanId, Survey};

use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// From each span's start, or from its request's if its SDK reads the clock only then, to its end.
pub(crate) struct SpanStamps(pub Vec<Interval>);

/// A trace's id, and the resource that serves a part of it.
type Request = (u128, u32);

pub(crate) struct Sighting {
    id: SpanId,
    side: Side,
    stamp: i64,
    /// Set if all of its request's spans count from one reading.
    request: Option<Request>,
}

#[derive(Default)]
pub(crate) struct Builder {
    open: FxHashMap<SpanId, i64>,
    request_starts: FxHashMap<Request, i64>,
    closed: Vec<(Interval, Option<Request>)>,
}

impl Extend<Sighting> for Builder {
    fn extend<I: IntoIterator<Item = Sighting>>(&mut self, sightings: I) {
        for Sighting { id, side, stamp, request } in sightings {
            if side == Side::End {
                self.closed.extend(self.open.remove(&id).map(|start| (Interval::new(start, stamp), request)));
                continue;
            }
            self.open.entry(id).or_insert(stamp);
            if let Some(request) = request {
                let start = self.request_starts.entry(request).or_insert(stamp);
                *start = stamp.min(*start);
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
            let id = edge.id.filter(|id| id.trace != 0)?;
            let request = is_by_request.then_some((id.trace, edge.resource));
            Some(Sighting { id, side: edge.side, stamp: event.record.stamp?.get(), request })
        });
        sightings.collect()
    }

    fn finish(
        Builder { request_starts, closed, .. }: Builder,
        _: &Reader<'_>,
        _: &Survey,
        _: &Epochs,
    ) -> Self {
        let start_of = |request| request_starts.get(&request).copied();
        let spans = closed.into_iter().map(|(span, request)| Interval {
            start: request.and_then(start_of).unwrap_or(span.start),
            ..span
        });
        Self(spans.collect())
    }
}
