//! The kinds of span that some inputs have.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use syncline_execution::Model;
use syncline_timeline::{Error, Timeline};

use crate::{Distribution, Request, Span, SpanKind, collect};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Offer {
    #[serde(flatten)]
    pub kind: SpanKind,
    pub count: u64,
    pub median: u64,
    pub max: u64,
}

/// Each name of a span or slice, the commonest first, and then the kernel's kinds. Patterns are not listed.
pub fn offers(timeline: &Timeline, model: &Model) -> Result<Vec<Offer>, Error> {
    let offer = |kind, lengths| {
        let Distribution { count, median, max, .. } = Distribution::of(lengths)?;
        Some(Offer { kind, count, median, max })
    };
    let mut offers = Vec::new();
    let named = match collect(timeline, model, &Request::of(SpanKind::Named { name: "*".into() })) {
        // No input has any.
        Err(Error::Usage(_)) => Vec::new(),
        found => found?.spans,
    };
    let mut by_name = BTreeMap::<&str, Vec<u64>>::new();
    named.iter().for_each(|span| by_name.entry(&span.name).or_default().push(span.length()));
    offers.extend(
        by_name.into_iter().filter_map(|(name, all)| offer(SpanKind::Named { name: name.into() }, all)),
    );
    offers.sort_by_key(|offer| Reverse(offer.count));
    use SpanKind::{Exits, Interrupts, Syscalls, TimerInterrupts, Timers, Wakeups};
    for kind in [Timers, TimerInterrupts, Wakeups, Exits, Interrupts, Syscalls] {
        let found = collect(timeline, model, &Request::of(kind))?;
        offers.extend(offer(found.kind, found.spans.iter().map(Span::length).collect()));
    }
    Ok(offers)
}
