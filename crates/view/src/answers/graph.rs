//! What the tracks show in a grid of columns.

use std::sync::Mutex;
use std::thread;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};
use syncline_event::text::printable;
use syncline_timeline::Entry;

use super::events;
use crate::grid::{Grid, Offset};
use crate::index::piece::{Role, Sleep, Tag, Task};
use crate::index::spans::Spans;
use crate::index::states::States;
use crate::index::table::{Home, Style};
use crate::limits::MOST_TRACKS;
use crate::stage::Stage;
use crate::track::Track;
use crate::{Error, FilterValues};

/// With more marks than this there is no room for their names.
const MOST_NAMED_MARKS: usize = 40;
const MOST_THREADS: usize = 4;

#[derive(Serialize)]
pub struct Graph {
    drawings: Vec<Drawing>,
    wall: Vec<Value>,
}

#[derive(Default, Serialize)]
struct Drawing {
    rows: Vec<Row>,
    series: Option<Series>,
    problem: Option<String>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    detail: String,
    span: Option<(Offset, Offset)>,
    lanes: Vec<Lane>,
}

#[derive(Serialize)]
struct Lane {
    role: Role,
    labels: Vec<Label>,
    bars: Vec<(Offset, Offset, usize)>,
    /// A column, a label, and thousandths of the column, rounded up.
    shares: Vec<(u32, usize, u16)>,
}

#[derive(Serialize)]
struct Label {
    name: String,
    detail: String,
    /// That of the task that it names.
    track: Option<Vec<String>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Series {
    is_time: bool,
    points: Vec<(Offset, f64, f64)>,
}

#[derive(Serialize)]
pub struct Ticks {
    level: usize,
    style: Style,
    marks: Vec<(Offset, usize, u32)>,
    names: Vec<String>,
}

/// Works on a few threads of its own: rayon's may be busy with a search, and must not wait for a memo.
fn for_each_track<T: Send>(
    tracks: &[Vec<String>],
    work: impl Fn(&[String]) -> T + Sync,
) -> Result<Vec<T>, Error> {
    if tracks.len() > MOST_TRACKS {
        return Err(Error::Question("too many tracks at once".into()));
    }
    let mut results: Vec<Option<T>> = tracks.iter().map(|_| None).collect();
    let queue = Mutex::new(tracks.iter().zip(&mut results));
    let next = || queue.lock().ok()?.next();
    let drain = || std::iter::from_fn(next).for_each(|(track, result)| *result = Some(work(track)));
    thread::scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(MOST_THREADS) {
            scope.spawn(drain);
        }
        drain();
    });
    Ok(results.into_iter().flatten().collect())
}

pub fn graph(stage: &Stage, grid: Grid, tracks: &[Vec<String>]) -> Result<Graph, Error> {
    let states = States::of(stage)?;
    let drawing = |parts: &[String]| {
        draw(&states, grid, parts)
            .unwrap_or_else(|error| Drawing { problem: Some(error.to_string()), ..Drawing::default() })
    };
    Ok(Graph { drawings: for_each_track(tracks, drawing)?, wall: wall_pieces(stage, grid) })
}

fn draw(states: &States, grid: Grid, parts: &[String]) -> Result<Drawing, Error> {
    let track = Track::parse(states.stage, parts)?;
    let content = states.stage.contents.get(track.clone(), || track.content(states))?;
    let rows = content.rows.iter().map(|row| Row {
        name: printable(&row.name).into(),
        detail: printable(&row.detail).into(),
        span: row.span,
        lanes: row.lanes.iter().map(|(&role, spans)| lane(states, grid, role, spans)).collect(),
    });
    let is_time = matches!(track, Track::Delay(..));
    let series = content.series.as_ref().map(|series| Series { is_time, points: series.draw(grid) });
    Ok(Drawing { rows: rows.collect(), series, problem: None })
}

fn lane(states: &States, grid: Grid, role: Role, spans: &Spans) -> Lane {
    let mut drawn = spans.draw(grid);
    if role == Role::Sleeping {
        // Where the other lanes leave a column empty, the thread slept.
        drawn.shares.clear();
    }
    let (mut labels, mut indices) = (Vec::new(), FxHashMap::default());
    let mut index_of = |tag| {
        *indices.entry(tag).or_insert_with(|| {
            labels.push(label(states, tag));
            labels.len() - 1
        })
    };
    let bars = drawn.bars.into_iter().map(|(start, end, tag)| (start, end, index_of(tag))).collect();
    let thousandths = |time: u64| (time as f64 * 1000.0 / grid.step as f64).ceil() as u16;
    let shares = drawn
        .shares
        .into_iter()
        .map(|(column, tag, time)| (column, index_of(tag), thousandths(time)))
        .collect();
    Lane { role, labels, bars, shares }
}

fn label(states: &States, tag: Tag) -> Label {
    let plain = |name: &str, detail: &str| Label { name: name.into(), detail: detail.into(), track: None };
    let task = |Task { machine, life }| {
        let (stage, machine) = (states.stage, machine as usize);
        let (tid, name) = states.history(machine).thread(life);
        // Every guest's threads have the same names.
        let mut guests = stage.alignment.machines.iter().filter(|guest| guest.parent == Some(machine));
        let guest = guests.find(|guest| guest.vcpus.iter().any(|&(_, thread)| thread == tid));
        let name = guest.map_or_else(|| name.into(), |guest| format!("{}: {name}", guest.name));
        let track = Some(Track::Thread { machine, tid }.parts(stage));
        Label { name: printable(&name).into(), detail: tid.to_string(), track }
    };
    let how = |woken| if woken { "woken, waiting for a CPU" } else { "preempted" };
    let off_host = "running in the guest's eyes, but off the host's CPU";
    match tag {
        Tag::Task(id) => task(id),
        Tag::Running(cpu) => plain(&format!("CPU {cpu}"), "running"),
        Tag::Guest => plain("guest", "in the guest"),
        Tag::Exit(reason) => plain(&reason.to_string(), "in the hypervisor"),
        Tag::Waiting { woken } => plain("waiting", how(woken)),
        Tag::Behind { woken, task: id } => {
            let other = task(id);
            Label { name: format!("behind {}", other.name), detail: how(woken).into(), ..other }
        }
        Tag::HostWaiting => plain("host thread waiting", off_host),
        Tag::StolenBy(id) => {
            let other = task(id);
            Label { name: format!("{} ran instead", other.name), detail: off_host.into(), ..other }
        }
        Tag::HostAsleep => plain("host thread asleep", off_host),
        Tag::Asleep(Sleep::Plain) => plain("sleeping", ""),
        Tag::Asleep(Sleep::Uninterruptible) => plain("sleeping", "uninterruptibly"),
        Tag::Asleep(Sleep::OrWaiting) => plain("sleeping or waiting", "record sched_waking to tell which"),
        Tag::Unrecorded => plain("not recorded", ""),
        Tag::Lost => plain("events lost", ""),
    }
}

/// The wall clock at both ends of each stretch of the grid in which it was not set.
fn wall_pieces(stage: &Stage, grid: Grid) -> Vec<Value> {
    let wall = &stage.alignment.wall;
    let starts = [grid.from].into_iter().chain(wall.steps().iter().map(|step| stage.offset(step.before) + 1));
    let ends = wall.steps().iter().map(|step| stage.offset(step.after) - 1).chain([grid.end()]);
    let stretches = starts.zip(ends).map(|(from, to)| (from.max(grid.from), to.min(grid.end())));
    let piece = |(from, to): (Offset, Offset)| {
        let [first, last] = [from, to].map(|time| wall.at(stage.time(time)).map(|wall| wall.0.to_string()));
        Some(json!({"from": from, "to": to, "wallFrom": first?, "wallTo": last?}))
    };
    stretches.filter(|(from, to)| from < to).filter_map(piece).collect()
}

/// For each track, its single events.
pub fn ticks(
    stage: &Stage,
    filter: &FilterValues,
    grid: Grid,
    tracks: &[Vec<String>],
) -> Result<Vec<Vec<Ticks>>, Error> {
    let table = stage.table(filter)?;
    let rows_of_columns = table.rows_of_columns(grid);
    let of_track = |parts: &[String]| {
        let homes = Track::parse(stage, parts).map(|track| track.homes(stage)).unwrap_or_default();
        let mut all = Vec::new();
        for (level, home) in homes.into_iter().enumerate() {
            for style in Style::ALL {
                let marks = table.marks(home, style, &rows_of_columns);
                let is_named = matches!(home, Home::Input(_)) && marks.len() <= MOST_NAMED_MARKS;
                let named: Vec<_> =
                    marks.iter().filter(|_| is_named).map(|&(.., row)| table.events[row as usize]).collect();
                let names = events::read(stage, &named, |entry| mark_name(entry, style))?;
                all.extend((!marks.is_empty()).then_some(Ticks { level, style, marks, names }));
            }
        }
        Ok(all)
    };
    for_each_track(tracks, of_track)?.into_iter().collect()
}

fn mark_name(entry: &Entry, style: Style) -> String {
    if style == Style::Log {
        return events::summary(entry);
    }
    let function = entry.source().stack(entry.event).first().and_then(|frame| frame.function);
    printable(function.unwrap_or(&entry.kind().name)).into()
}
