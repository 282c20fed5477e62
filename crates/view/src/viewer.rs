//! The questions that the page asks. `page/types.js` describes the answers.

use serde::{Deserialize, Serialize};
use syncline_align::Alignment;
use syncline_event::Input;

use crate::answers::{catalogue, clocks, events, graph, overview, stalls};
use crate::grid::{Grid, Offset};
use crate::index::table::EventId;
use crate::stage::Stage;
use crate::{Error, FilterValues, Filters};

pub struct Viewer<'a> {
    aligned: Stage<'a>,
    recorded: Stage<'a>,
}

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    placing: Placing,
    #[serde(default)]
    filter: FilterValues,
    #[serde(flatten)]
    question: Question,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Placing {
    #[default]
    Aligned,
    Recorded,
}

#[derive(Deserialize)]
#[serde(tag = "question", rename_all = "lowercase")]
enum Question {
    Overview,
    Catalogue,
    Kinds,
    Graph {
        grid: Grid,
        tracks: Vec<Vec<String>>,
    },
    Ticks {
        grid: Grid,
        tracks: Vec<Vec<String>>,
    },
    Rows {
        first: usize,
        count: usize,
    },
    Event(EventId),
    /// The row of `event`, or without one of `time`.
    Locate {
        event: Option<EventId>,
        time: Offset,
    },
    /// The match after `event`, or without one after `time`.
    Search {
        event: Option<EventId>,
        time: Offset,
        text: String,
        backward: bool,
    },
    /// The first event of an input's CPU from `time` on.
    Nearest {
        input: usize,
        cpu: u32,
        time: Offset,
    },
    Offenders,
    Clock {
        input: usize,
    },
    Stalls {
        span: Option<(Offset, Offset)>,
        relative: bool,
    },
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
        match question {
            Question::Overview => json(overview::overview(stage, &self.recorded)?),
            Question::Catalogue => json(catalogue::catalogue(stage)?),
            Question::Kinds => json(catalogue::kinds(stage)?),
            Question::Graph { grid, tracks } => json(graph::graph(stage, grid, &tracks)?),
            Question::Ticks { grid, tracks } => json(graph::ticks(stage, &filter, grid, &tracks)?),
            Question::Rows { first, count } => json(events::rows(stage, &filter, first, count)?),
            Question::Event(event) => json(events::details(stage, event)?),
            Question::Locate { event, time } => {
                json(events::locate(stage, &filter, event, time)?.unwrap_or_else(|row| row))
            }
            Question::Search { event, time, text, backward } => {
                let from = events::locate(stage, &filter, event, time)?;
                json(events::search(stage, &filter, text, from, backward)?)
            }
            Question::Nearest { input, cpu, time } => json(events::nearest(stage, input, cpu, time)?),
            Question::Offenders => json(clocks::offenders(stage)),
            Question::Clock { input } => json(clocks::plot(stage, input)?),
            Question::Stalls { span, relative } => json(stalls::tables(stage, &filter, span, relative)?),
        }
    }
}

fn json(answer: impl Serialize) -> Result<Vec<u8>, Error> {
    Ok(serde_json::to_vec(&answer)?)
}
