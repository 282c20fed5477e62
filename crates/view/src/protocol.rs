//! The page's questions, and their answers. `page/types.d.ts` is written from these types.

use serde::{Deserialize, Serialize};

use crate::FilterValues;
use crate::answers::{
    catalogue, clocks, events, flame, graph, latency, moment, overview, path, search, spot, stalls, subject,
    ticks, wall,
};
use crate::axis::Axis;
use crate::grid::{Grid, Offset, Span};
use crate::index::table::EventId;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Request {
    #[serde(default)]
    pub placing: Placing,
    #[serde(default)]
    pub filter: FilterValues,
    #[serde(flatten)]
    pub question: Question,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Placing {
    #[default]
    Aligned,
    Recorded,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "question", rename_all = "lowercase")]
pub enum Question {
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
    /// What lies at `time` in one row of a track.
    Spot {
        track: Vec<String>,
        level: usize,
        time: Offset,
    },
    Rows {
        first: usize,
        count: usize,
    },
    Event {
        input: u32,
        ordinal: u32,
    },
    /// The row of `event`, or without one of `time`.
    Locate {
        event: Option<EventId>,
        time: Offset,
    },
    /// The match that is `steps` after `event`, or without one after `time`.
    Search {
        event: Option<EventId>,
        time: Offset,
        text: String,
        steps: i32,
    },
    /// The first event of an input's CPU from `time` on.
    Nearest {
        input: usize,
        cpu: u32,
        time: Offset,
    },
    /// Checks the filter, and gives the times that it keeps.
    Filter,
    /// Where a time or a log line that the user typed lies.
    Moment {
        text: String,
        axis: Axis,
    },
    /// The time of day at an instant.
    Wall {
        time: Offset,
    },
    Offenders,
    Clock {
        input: usize,
    },
    /// With `whole`, no row is left out.
    Stalls {
        span: Option<Span>,
        axis: Axis,
        whole: bool,
    },
    /// The kinds of span that the inputs have.
    Offers,
    Latency {
        spans: latency::Spans,
    },
    /// `spans` is the kind that the latency panel shows.
    Why {
        subject: subject::Subject,
        spans: Option<latency::Spans>,
    },
    Flame {
        span: Option<Span>,
    },
}

/// Only the content is sent. The names tell the page's types which question it belongs to.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), serde(rename_all = "lowercase"))]
#[cfg_attr(not(test), serde(untagged))]
pub enum Answer {
    Overview(overview::Overview),
    Catalogue(Vec<catalogue::Listed>),
    Kinds(Vec<Vec<catalogue::Kind>>),
    Graph(graph::Graph),
    Ticks(Vec<Vec<ticks::Ticks>>),
    Spot(spot::Finds),
    Rows(events::Rows),
    Event(events::Details),
    Locate(usize),
    Search(search::Match),
    Nearest(Option<EventId>),
    Filter(Option<Span>),
    Moment(moment::Moment),
    Wall(Option<wall::TimeOfDay>),
    Offenders(Vec<clocks::Offender>),
    Clock(clocks::ClockPlot),
    Stalls(stalls::Stalls),
    Offers(Vec<latency::Offer>),
    Latency(latency::Latency),
    Why(path::CriticalPath),
    Flame(Vec<flame::Frame>),
}
