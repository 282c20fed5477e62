//! What slow spans waited for: their critical paths.

use serde_json::{Value, json};
use syncline_align::Unit;
use syncline_event::text::{counted, printable};
use syncline_execution::Period;
use syncline_latency::{Collected, Contrast, Explainer, Explanation, Keep, Request, Span, SpanKind};
use syncline_timeline::Filter;

use crate::error::{Error, Result, require};
use crate::observer::Activity;
use crate::query::Query;
use crate::recording::Recording;
use crate::thread_spans::thread_spans;

/// Spans that are explained together share the reading of their events.
const EXPLAINED_AT_ONCE: usize = 1024;

/// Which spans to explain.
#[derive(Clone, Debug)]
pub struct WhyOptions {
    /// How many, the longest first. The default is 1.
    pub worst: usize,
    /// Only spans with this key, such as a request's id.
    pub key: Option<String>,
}

impl Default for WhyOptions {
    fn default() -> Self {
        Self { worst: 1, key: None }
    }
}

/// What `syncline why` reports.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Why {
    /// What the times and lengths count.
    pub unit: Unit,
    /// How many spans the query selects, explained or not.
    pub count: usize,
    /// Their median length, if they are of a kind and there are several.
    pub median: Option<u64>,
    /// The explained spans, the longest first.
    pub spans: Vec<Explanation>,
    /// How the slowest spans differ from the typical ones, if there are enough to tell.
    pub contrast: Option<Contrast>,
}

/// The critical paths of chosen spans, which are worked out a few at a time. Use it to go through thousands.
pub struct Paths {
    recording: Recording,
    /// The longest first.
    chosen: Vec<Span>,
    /// How many spans the query selects.
    count: usize,
    /// Set if they are of a kind.
    search: Option<(Request, Collected)>,
}

impl Recording {
    /// Explains the slowest spans of one kind, as `syncline why` does.
    ///
    /// With no `kind`, it explains the query's one thread over the query's time range.
    pub fn why(&self, kind: Option<&SpanKind>, query: &Query, options: &WhyOptions) -> Result<Why> {
        let Paths { chosen, count, search, .. } = self.paths(kind, query, options)?;
        let timeline = self.timeline()?;
        let _progress = self.observer().begin(Activity::Explaining);
        let explainer = Explainer::new(&timeline, self.execution()?)?;
        let mut spans = explainer.explain_all(&chosen)?;
        explainer.add_functions(&mut spans)?;
        let median = search.as_ref().and_then(|(_, found)| found.median());
        let contrast = match search.filter(|_| options.key.is_none()) {
            Some((request, found)) => explainer.contrast(&request, &found)?,
            None => None,
        };
        Ok(Why { unit: self.alignment().unit, count, median, spans, contrast })
    }

    /// Chooses spans as [`why`](Self::why) does, but explains none yet.
    pub fn paths(&self, kind: Option<&SpanKind>, query: &Query, options: &WhyOptions) -> Result<Paths> {
        self.paths_passing(kind, query.resolve(&self.timeline()?, self.observer())?, options)
    }

    pub(crate) fn paths_passing(
        &self,
        kind: Option<&SpanKind>,
        filter: Filter,
        options: &WhyOptions,
    ) -> Result<Paths> {
        let (timeline, execution) = (self.timeline()?, self.execution()?);
        let (mut chosen, count, search): (Vec<Span>, _, _) = match kind.cloned() {
            Some(kind) => {
                let keep = Keep {
                    key: options.key.clone(),
                    ..Keep::longest(options.worst.max(Contrast::SPANS_TO_KEEP))
                };
                let request = Request { kind, filter, by: Vec::new(), keep };
                let found = self.find_spans(&timeline, execution, &request)?;
                let chosen = found.spans.iter().take(options.worst).cloned().collect();
                (chosen, found.count() as usize, Some((request, found)))
            }
            None => {
                let spans = thread_spans(&timeline, execution, &filter)?;
                let has_key =
                    |span: &&Span| options.key.as_ref().is_none_or(|key| span.summary().key == *key);
                (spans.iter().filter(has_key).cloned().collect(), spans.len(), None)
            }
        };
        chosen.truncate(options.worst);
        if let Some(key) = &options.key {
            let all = counted(count as u64, "span");
            require!(!chosen.is_empty(), "none of the {all} has the key `{}`.", printable(key));
        }
        let periods = Period::united(chosen.iter().map(Span::period));
        let ranges: Vec<_> = periods.iter().map(|it| it.start..=it.end).collect();
        self.max_error().judge_ranges(&timeline, Some(&ranges))?;
        Ok(Paths { recording: self.clone(), chosen, count, search })
    }
}

impl Paths {
    /// Calls `visit` with each span's explanation, the longest span first. Its causes list no functions.
    pub fn visit<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Explanation) -> Result<(), E>,
    ) -> Result<(), E> {
        let timeline = self.recording.timeline()?;
        let explainer = Explainer::new(&timeline, self.recording.execution()?).map_err(Error::from)?;
        for spans in self.chosen.chunks(EXPLAINED_AT_ONCE) {
            explainer.explain_all(spans).map_err(Error::from)?.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }
}

impl Why {
    /// What `syncline why --json` prints.
    pub fn to_json(&self) -> Value {
        let Self { unit, count, median, spans, contrast } = self;
        json!({"unit": unit.name(), "count": count, "median": median, "spans": spans, "contrast": contrast})
    }
}
