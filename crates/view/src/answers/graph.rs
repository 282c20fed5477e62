//! What the tracks show in a grid of columns.

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use syncline_event::text::printable;

use super::catalogue;
use super::label::Label;
use super::parallel::for_each_track;
use super::wall::{self, WallPiece};
use crate::Error;
use crate::fill;
use crate::grid::{Grid, Offset, Span};
use crate::index::content;
use crate::index::piece::Role;
use crate::index::spans::Spans;
use crate::limits::MOST_TRACKS;
use crate::track::Track;
use crate::view_cache::ViewCache;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Graph {
    #[cfg_attr(test, ts(as = "Vec<Drawing>"))]
    drawings: Vec<Box<RawValue>>,
    wall: Vec<WallPiece>,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Drawing {
    rows: Vec<Row>,
    series: Option<Series>,
    /// From when the track has yet to be read. Each question reads some more.
    unread: Option<Offset>,
    problem: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Row {
    name: String,
    detail: String,
    span: Option<Span>,
    lanes: Vec<Lane>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Lane {
    role: Role,
    labels: Vec<Label>,
    /// The spans of a column or more, each with its label.
    bars: Vec<(Offset, Offset, usize)>,
    /// What the shorter ones add up to: a column, a label, and thousandths of the column, rounded up.
    shares: Vec<(u32, usize, u16)>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct Series {
    is_time: bool,
    /// For each column: the time of its greatest value, the least value, and the greatest.
    points: Vec<(Offset, String, String)>,
}

pub fn graph(cache: &ViewCache, grid: Grid, tracks: &[Vec<String>]) -> Result<Graph, Error> {
    let mut wanted: Vec<Track> =
        tracks.iter().take(MOST_TRACKS).filter_map(|it| Track::parse(cache, it).ok()).collect();
    // Filling one more track takes far less time than reading the model again when the user scrolls to it.
    let cpus =
        catalogue::all_cpus(cache).take(MOST_TRACKS.saturating_sub(tracks.len()) / 2).collect::<Vec<_>>();
    if wanted.iter().any(|track| cpus.contains(track)) {
        wanted.extend(cpus);
    }
    fill::advance(cache, &wanted)?;
    // Writing the JSON takes as long as drawing, so the threads share that too.
    let drawing = |parts: &[String]| {
        let failed = |error: Error| Drawing { problem: Some(error.to_string()), ..Drawing::default() };
        to_raw_value(&draw(cache, grid, parts).unwrap_or_else(failed))
    };
    let drawings = for_each_track(tracks, drawing)?.into_iter().collect::<Result<_, _>>()?;
    Ok(Graph { drawings, wall: wall::pieces(cache, grid) })
}

fn draw(cache: &ViewCache, grid: Grid, parts: &[String]) -> Result<Drawing, Error> {
    let track = Track::parse(cache, parts)?;
    let shared = fill::content_of(cache, &track)?;
    let content = shared.read();
    let row = |row: &content::Row| {
        let lanes = row.lanes.iter().map(|(&role, spans)| lane(cache, grid, row.machine, role, spans));
        Ok(Row {
            name: printable(&row.name).into(),
            detail: printable(&row.detail).into(),
            span: row.span,
            lanes: lanes.collect::<Result<_, Error>>()?,
        })
    };
    let series = content.series.as_ref().map(|series| {
        let columns = series
            .draw(grid)
            .map(|(least, most)| (most.time, least.value.to_string(), most.value.to_string()));
        Series { is_time: matches!(track, Track::Delay(..)), points: columns.collect() }
    });
    let unread = content.unread.map(|time| cache.offset(time).max(0));
    Ok(Drawing {
        rows: content.rows.iter().map(row).collect::<Result<_, Error>>()?,
        series,
        unread,
        problem: None,
    })
}

fn lane(cache: &ViewCache, grid: Grid, machine: usize, role: Role, spans: &Spans) -> Result<Lane, Error> {
    let mut drawn = spans.draw(grid);
    if role == Role::Sleeping {
        // Where the other lanes leave a column empty, the thread slept.
        drawn.shares.clear();
    }
    let (mut tags, mut indices) = (Vec::new(), FxHashMap::default());
    let mut index_of = |tag| {
        *indices.entry(tag).or_insert_with(|| {
            tags.push(tag);
            tags.len() - 1
        })
    };
    let bars = drawn.bars.into_iter().map(|(start, end, tag)| (start, end, index_of(tag))).collect();
    let thousandths = |time: u64| (time as f64 * 1000.0 / grid.step as f64).ceil() as u16;
    let shares = drawn
        .shares
        .into_iter()
        .map(|(column, tag, time)| (column, index_of(tag), thousandths(time)))
        .collect();
    let labels = tags.into_iter().map(|tag| Label::of(cache, machine, tag)).collect::<Result<_, _>>()?;
    Ok(Lane { role, labels, bars, shares })
}
