//! OpenTelemetry spans, and the slices of Chrome and Perfetto traces.

use std::collections::BTreeSet;

use syncline_event::{OpenSpans, Side};
use syncline_timeline::pattern::{glob, suggestion};
use syncline_timeline::{Error, Selection};

use super::Collector;

impl Collector<'_> {
    pub(super) fn named(&mut self, pattern: &str) -> Result<(), Error> {
        let (timeline, glob, losses) = (self.timeline, glob(pattern)?, self.losses());
        let kinds = self.kinds(|input, _, _| timeline.inputs[input].about().has_spans);
        self.check_fields(self.fields_of(&kinds))?;
        let mut open: Vec<_> = timeline.inputs.iter().map(|_| OpenSpans::default()).collect();
        let (mut others, mut has_match) = (BTreeSet::new(), false);
        timeline.visit(&Selection::of_kinds(kinds), |entry| {
            let Some(edge) = entry.source().span_edge(entry.event) else { return Ok::<(), Error>(()) };
            let (open, tid) = (&mut open[entry.position.input], entry.event.record.tid);
            let is_named = glob.is_match(edge.name.as_bytes());
            if edge.side == Side::Begin {
                has_match |= is_named;
                if !has_match {
                    others.insert(self.intern(&edge.name));
                }
                let kept = is_named.then(|| Some((self.intern(&edge.name), self.edge(&entry)?))).flatten();
                open.begin(edge.id, tid, kept);
                return Ok(());
            }
            match open.end(edge.id, tid) {
                Some(Some((name, begin))) if let Some(end) = self.edge(&entry) => {
                    // An id means something to the user only where there are traces.
                    let key = edge.id.filter(|id| id.trace != 0).map(|id| format!("{:016x}", id.span));
                    self.add_pair(&name, key.as_deref(), (begin, end), &losses);
                }
                None if is_named => {
                    self.incomplete.no_begin += self.edge(&entry).map_or(0, |it| self.weight(&it))
                }
                _ => {}
            }
            Ok(())
        })?;
        if !has_match {
            let hint = suggestion(pattern, others.iter().map(|name| &**name));
            return Err(Error::usage(format!("no span or slice is called `{pattern}`. {hint}")));
        }
        let unfinished = open.into_iter().flat_map(OpenSpans::unfinished).flatten();
        self.incomplete.no_end += unfinished.map(|(_, edge)| self.weight(&edge)).sum::<u64>();
        Ok(())
    }
}
