//! Answers the page's questions.

use syncline_align::Alignment;
use syncline_event::Input;
use syncline_execution::Execution;

use crate::aligned_inputs::AlignedInputs;
use crate::answers::{
    catalogue, clocks, events, flame, graph, latency, moment, overview, path, search, spot, stalls, subject,
    ticks, wall,
};
use crate::index::table::EventId;
use crate::protocol::{Answer, Placing, Question, Request};
use crate::view_cache::ViewCache;
use crate::{Error, Filters};

pub struct Viewer<'a> {
    aligned: ViewCache<'a>,
    recorded: ViewCache<'a>,
}

impl<'a> Viewer<'a> {
    /// `recorded` is `aligned.as_recorded()`. No index is built until a question needs it.
    pub fn new(
        inputs: &'a [Input],
        aligned: &'a Alignment,
        recorded: &'a Alignment,
        filters: &'a dyn Filters,
    ) -> Self {
        let [aligned, mut recorded] = [aligned, recorded].map(|it| AlignedInputs::new(inputs, it));
        recorded.origin = aligned.origin;
        Self { aligned: ViewCache::new(aligned, filters), recorded: ViewCache::new(recorded, filters) }
    }

    /// Spares it a pass over the kernel traces. `execution` is of the same inputs, and of `aligned`.
    pub fn with_execution(mut self, execution: Execution<'a>) -> Self {
        self.aligned.shown.given_execution = Some(execution);
        self
    }

    /// Builds what the first picture needs, which can be done while the browser starts.
    pub fn prepare(&self) -> Result<(), Error> {
        self.aligned.colours().map(drop)
    }

    /// Both the question and the answer are JSON.
    pub fn answer(&self, question: &[u8]) -> Result<Vec<u8>, Error> {
        let Request { placing, filter, question } = serde_json::from_slice(question)?;
        let cache = match placing {
            Placing::Aligned => &self.aligned,
            Placing::Recorded => &self.recorded,
        };
        let answer = match question {
            Question::Overview => Answer::Overview(overview::overview(cache, &self.recorded)?),
            Question::Catalogue => Answer::Catalogue(catalogue::catalogue(cache)?),
            Question::Kinds => Answer::Kinds(catalogue::kinds(cache)?),
            Question::Graph { grid, tracks } => Answer::Graph(graph::graph(cache, grid, &tracks)?),
            Question::Ticks { grid, tracks } => Answer::Ticks(ticks::ticks(cache, &filter, grid, &tracks)?),
            Question::Spot { track, level, time } => Answer::Spot(spot::finds(cache, &track, level, time)?),
            Question::Rows { first, count } => Answer::Rows(events::rows(cache, &filter, first, count)?),
            Question::Event { input, ordinal } => {
                Answer::Event(events::details(cache, EventId { input, ordinal })?)
            }
            Question::Locate { event, time } => {
                Answer::Locate(events::locate(cache, &filter, event, time)?.unwrap_or_else(|row| row))
            }
            Question::Search { event, time, text, steps } => {
                let from = events::locate(cache, &filter, event, time)?;
                Answer::Search(search::search(cache, &filter, text, from, steps)?)
            }
            Question::Nearest { input, cpu, time } => {
                Answer::Nearest(events::nearest(cache, input, cpu, time)?)
            }
            Question::Filter => Answer::Filter(events::kept_times(cache, &filter)?),
            Question::Moment { text, axis } => Answer::Moment(moment::find(cache, &text, &axis)?),
            Question::Wall { time } => Answer::Wall(wall::at(cache, time)),
            Question::Offenders => Answer::Offenders(clocks::offenders(cache)),
            Question::Clock { input } => Answer::Clock(clocks::plot(cache, input)?),
            Question::Stalls { span, axis, whole } => {
                Answer::Stalls(stalls::tables(cache, &filter, span, &axis, whole)?)
            }
            Question::Offers => Answer::Offers(latency::offers(cache)?),
            Question::Latency { spans } => Answer::Latency(latency::latency(cache, &filter, spans)?),
            Question::Why { subject, spans } => {
                let found = subject::find(cache, &filter, spans.map(|spans| spans.0), subject)?;
                Answer::Why(path::explain(cache, found)?)
            }
            Question::Flame { span } => Answer::Flame(flame::frames(cache, &filter, span)?),
        };
        Ok(serde_json::to_vec(&answer)?)
    }
}
