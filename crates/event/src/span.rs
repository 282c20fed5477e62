//! Spans and slices: stretches of time that a file stores as a begin and an end.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::Tid;

/// One end of an OpenTelemetry span, or of a slice of a Chrome or Perfetto trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpanEdge<'a> {
    pub side: Side,
    /// An end may leave it empty.
    pub name: Cow<'a, str>,
    /// With none, an end closes the latest begin of its thread that has none either.
    pub id: Option<SpanId>,
    /// As the file states it. It can be a span of another input.
    pub parent: Option<SpanId>,
    /// Another span that led to it, such as the producer of a message that it consumes.
    pub link: Option<SpanId>,
    pub role: SpanRole,
    /// Tells the services or processes of one input apart. It is 0 in a format that has none.
    pub resource: u32,
    /// It ended in an error or a time-out.
    pub failed: bool,
    /// It is a consumer's, and can begin with the wait for its message.
    pub may_wait: bool,
}

impl<'a> SpanEdge<'a> {
    /// For a slice, which has no parent, link, role or resource, and cannot fail.
    pub fn of_slice(side: Side, name: Cow<'a, str>, id: Option<SpanId>) -> Self {
        Self {
            side,
            name,
            id,
            parent: None,
            link: None,
            role: SpanRole::Internal,
            resource: 0,
            failed: false,
            may_wait: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Begin,
    End,
}

/// OpenTelemetry's ids. A format with no traces has `trace` 0, and ids that mean nothing outside the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpanId {
    pub trace: u128,
    pub span: u64,
}

/// OpenTelemetry's kind of span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SpanRole {
    #[default]
    Internal,
    Server,
    Client,
    Producer,
    Consumer,
}

/// Pairs one input's ends with their begins, given in time order. `T` is what the caller keeps of a begin.
#[derive(Debug)]
pub struct OpenSpans<T> {
    by_id: HashMap<SpanId, Vec<T>>,
    by_thread: HashMap<Option<Tid>, Vec<T>>,
}

impl<T> Default for OpenSpans<T> {
    fn default() -> Self {
        Self { by_id: HashMap::new(), by_thread: HashMap::new() }
    }
}

impl<T> OpenSpans<T> {
    pub fn begin(&mut self, id: Option<SpanId>, tid: Option<Tid>, kept: T) {
        match id {
            Some(id) => self.by_id.entry(id).or_default().push(kept),
            None => self.by_thread.entry(tid).or_default().push(kept),
        }
    }

    /// What was kept of its begin, unless that is missing.
    pub fn end(&mut self, id: Option<SpanId>, tid: Option<Tid>) -> Option<T> {
        let Some(id) = id else { return self.by_thread.get_mut(&tid)?.pop() };
        let open = self.by_id.get_mut(&id)?;
        let kept = open.pop();
        if open.is_empty() {
            self.by_id.remove(&id);
        }
        kept
    }

    /// The begins that had no end, in no order.
    pub fn unfinished(self) -> impl Iterator<Item = T> {
        self.by_id.into_values().chain(self.by_thread.into_values()).flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_closes_the_span_with_its_id_or_else_its_threads_latest() {
        let id = Some(SpanId { trace: 1, span: 2 });
        let mut open = OpenSpans::default();
        open.begin(None, Some(7), "outer");
        open.begin(id, Some(7), "query");
        open.begin(None, Some(7), "inner");
        assert_eq!(open.end(id, Some(8)), Some("query"));
        assert_eq!(open.end(id, Some(8)), None);
        assert_eq!(open.end(None, Some(8)), None);
        assert_eq!(open.end(None, Some(7)), Some("inner"));
        assert_eq!(open.unfinished().collect::<Vec<_>>(), ["outer"]);
    }
}
