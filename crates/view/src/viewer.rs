//! Answers the page's questions.

use syncline_align::Alignment;
use syncline_event::Input;

use crate::answers::{
    catalogue, clocks, events, flame, graph, latency, moment, overview, path, search, spot, stalls, subject,
    ticks, wall,
};
use crate::index::table::EventId;
use crate::protocol::{Answer, Placing, Question, Request};
use crate::stage::Stage;
use crate::{Error, Filters};

pub struct Viewer<'a> {
    aligned: Stage<'a>,
    recorded: Stage<'a>,
}

impl<'a> Viewer<'a> {
    /// `recorded` is `aligned.as_recorded()`. No index is built until a question needs it.
    pub fn new(
        inputs: &'a [Input],
        aligned: &'a Alignment,
        recorded: &'a Alignment,
        filters: &'a dyn Filters,
    ) -> Self {
        let (aligned, mut recorded) =
            (Stage::new(inputs, aligned, filters), Stage::new(inputs, recorded, filters));
        recorded.origin = aligned.origin;
        Self { aligned, recorded }
    }

    /// Builds what the first picture needs, which can be done while the browser starts.
    pub fn prepare(&self) -> Result<(), Error> {
        self.aligned.model().map(drop)
    }

    /// Both the question and the answer are JSON.
    pub fn answer(&self, question: &[u8]) -> Result<Vec<u8>, Error> {
        let Request { placing, filter, question } = serde_json::from_slice(question)?;
        let stage = match placing {
            Placing::Aligned => &self.aligned,
            Placing::Recorded => &self.recorded,
        };
        let answer = match question {
            Question::Overview => Answer::Overview(overview::overview(stage, &self.recorded)?),
            Question::Catalogue => Answer::Catalogue(catalogue::catalogue(stage)?),
            Question::Kinds => Answer::Kinds(catalogue::kinds(stage)?),
            Question::Graph { grid, tracks } => Answer::Graph(graph::graph(stage, grid, &tracks)?),
            Question::Ticks { grid, tracks } => Answer::Ticks(ticks::ticks(stage, &filter, grid, &tracks)?),
            Question::Spot { track, level, time } => Answer::Spot(spot::finds(stage, &track, level, time)?),
            Question::Rows { first, count } => Answer::Rows(events::rows(stage, &filter, first, count)?),
            Question::Event { input, ordinal } => {
                Answer::Event(events::details(stage, EventId { input, ordinal })?)
            }
            Question::Locate { event, time } => {
                Answer::Locate(events::locate(stage, &filter, event, time)?.unwrap_or_else(|row| row))
            }
            Question::Search { event, time, text, steps } => {
                let from = events::locate(stage, &filter, event, time)?;
                Answer::Search(search::search(stage, &filter, text, from, steps)?)
            }
            Question::Nearest { input, cpu, time } => {
                Answer::Nearest(events::nearest(stage, input, cpu, time)?)
            }
            Question::Filter => Answer::Filter(events::kept_times(stage, &filter)?),
            Question::Moment { text, axis } => Answer::Moment(moment::find(stage, &text, &axis)?),
            Question::Wall { time } => Answer::Wall(wall::at(stage, time)),
            Question::Offenders => Answer::Offenders(clocks::offenders(stage)),
            Question::Clock { input } => Answer::Clock(clocks::plot(stage, input)?),
            Question::Stalls { span, axis, whole } => {
                Answer::Stalls(stalls::tables(stage, &filter, span, &axis, whole)?)
            }
            Question::Offers => Answer::Offers(latency::offers(stage)?),
            Question::Latency { spans } => Answer::Latency(latency::latency(stage, &filter, spans)?),
            Question::Why { subject, spans } => {
                let found = subject::find(stage, &filter, spans.map(|spans| spans.0), subject)?;
                Answer::Why(path::explain(stage, found)?)
            }
            Question::Flame { span } => Answer::Flame(flame::frames(stage, &filter, span)?),
        };
        Ok(serde_json::to_vec(&answer)?)
    }
}
