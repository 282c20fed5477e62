//! The samples of a profile.

use syncline_event::EventKind;

use crate::{Entry, Timeline};

impl Timeline<'_> {
    /// For each input, which of its kinds of event are samples of a counter or a timer.
    pub fn sample_kinds(&self) -> Vec<Vec<bool>> {
        let is_sample =
            |kind: &EventKind| ["ip", "module"].iter().all(|name| kind.field_index(name).is_some());
        self.inputs.iter().map(|input| input.about().kinds.iter().map(is_sample).collect()).collect()
    }
}

impl Entry<'_> {
    /// The functions of a sample, the innermost first. One with no symbol goes by its module.
    pub fn call_chain(&self) -> Vec<String> {
        let name = |function: Option<&str>, module: Option<&str>| match (function, module) {
            (Some(function), _) => function.to_owned(),
            (None, module) => {
                let file = module.and_then(|path| path.rsplit('/').next()).unwrap_or("unknown");
                format!("[{}]", file.trim_matches(['[', ']']))
            }
        };
        let frames = self.source().stack(self.event);
        if !frames.is_empty() {
            return frames.iter().map(|frame| name(frame.function, frame.module)).collect();
        }
        // Without `perf record -g`, only the interrupted place is known.
        let [function, module] = ["function", "module"]
            .map(|it| self.kind().field_index(it).map(|index| self.source().field(self.event, index)));
        vec![name(function.as_ref().and_then(|it| it.as_text()), module.as_ref().and_then(|it| it.as_text()))]
    }
}
