//! The critical path of a span, with the tracks that it runs on.

use std::cmp::Reverse;

use serde::Serialize;
use syncline_clock::Time;
use syncline_event::SortShort;
use syncline_event::text::{counted, printable};
use syncline_latency::{Cause, Explainer, Holder, Kind, Link, Step, Style};

use super::subject::Found;
use crate::Error;
use crate::grid::Span;
use crate::track::Track;
use crate::view_cache::ViewCache;

/// A path with more is drawn in outline.
const MOST_STEPS: usize = 4000;
const MOST_TRACKS: usize = 10;
const MOST_CAUSES: usize = 6;
const MOST_FUNCTIONS: usize = 3;
/// A task that kept the path from a CPU gets a track if it has one part in so many of the span.
const LEAST_SHARE_SHOWN: u64 = 20;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CriticalPath {
    span: Span,
    headline: String,
    sentence: String,
    /// Each with its length, the longest first.
    causes: Vec<(u64, String)>,
    notes: Vec<String>,
    steps: Vec<PathStep>,
    /// Those that have most of its time, by machine.
    tracks: Vec<Vec<String>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct PathStep {
    span: Span,
    /// As in the JSON of `syncline why`.
    kind: &'static str,
    /// Whose step it is: a thread or a CPU.
    who: String,
    what: String,
    /// None while the path is on no thread or CPU.
    track: Option<Vec<String>>,
    /// That of the task that had the CPU in its place.
    holder: Option<Vec<String>>,
    /// How it leads to the next step.
    link: Option<PathLink>,
    doubt: Option<&'static str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct PathLink {
    is_packet: bool,
    text: Option<String>,
}

pub fn explain(cache: &ViewCache, (span, median): Found) -> Result<CriticalPath, Error> {
    let timeline = cache.timeline()?;
    let explainer = Explainer::new(&timeline, cache.execution()?)?;
    let mut explanation = explainer.explain(&span)?;
    explainer.add_functions(std::slice::from_mut(&mut explanation))?;
    let steps = if explanation.path.len() > MOST_STEPS {
        explanation.outline(MOST_STEPS)
    } else {
        explanation.path.clone()
    };
    let style = Style { unit: cache.alignment.unit, top: MOST_CAUSES, time: &|_| String::new() };
    let text = |text: &str| printable(text).into_owned();
    let describe = |step: &Step| PathStep {
        span: (cache.offset(Time(step.from)), cache.offset(Time(step.to))),
        kind: step.kind.name(),
        who: text(format!("{} {}", step.machine, step.comm).trim_end()),
        what: text(&step.what),
        track: track_of(cache, step).map(|(_, track)| track.parts(cache)),
        holder: holder_of(cache, step).map(|(_, track)| track.parts(cache)),
        link: step.link.as_ref().map(|link| PathLink {
            is_packet: matches!(link, Link::Packet { .. }),
            text: link.text().as_deref().map(text),
        }),
        doubt: step.doubt,
    };
    Ok(CriticalPath {
        span: (cache.offset(span.begin), cache.offset(span.end)),
        headline: text(&explanation.headline(median, &style)),
        sentence: text(&explanation.sentence),
        causes: explanation
            .causes
            .iter()
            .take(MOST_CAUSES)
            .map(|cause| (cause.length, text(&cause_text(cause))))
            .collect(),
        notes: explanation.notes.iter().map(|note| text(note)).collect(),
        steps: steps.iter().map(describe).collect(),
        tracks: main_tracks(cache, &steps, span.length()).iter().map(|track| track.parts(cache)).collect(),
    })
}

fn cause_text(cause: &Cause) -> String {
    let hottest = cause.functions.iter().take(MOST_FUNCTIONS);
    let hottest: Vec<_> =
        hottest.map(|it| format!("{} in {}", counted(it.samples, "sample"), it.name)).collect();
    if hottest.is_empty() { cause.text.clone() } else { format!("{} ({})", cause.text, hottest.join(", ")) }
}

/// With its machine, as is the next.
fn track_of(cache: &ViewCache, step: &Step) -> Option<(usize, Track)> {
    let machine = cache.machine_named(&step.machine)?;
    let thread = step.tid.filter(|&tid| tid != 0).map(|tid| Track::Thread { machine, tid });
    Some((machine, thread.or(step.cpu.map(|cpu| Track::Cpu { machine, cpu }))?))
}

fn holder_of(cache: &ViewCache, step: &Step) -> Option<(usize, Track)> {
    let Holder { machine, tid, .. } = &step.holder;
    let (machine, tid) = (cache.machine_named(machine)?, tid.filter(|_| step.kind == Kind::Preempting)?);
    Some((machine, Track::Thread { machine, tid }))
}

/// Within a machine, they are in the order that the path reaches them.
fn main_tracks(cache: &ViewCache, steps: &[Step], length: u64) -> Vec<Track> {
    let mut times = Vec::<((usize, Track), u64, bool)>::new();
    for step in steps {
        for (track, is_on_path) in [(track_of(cache, step), true), (holder_of(cache, step), false)] {
            let Some(track) = track else { continue };
            match times.iter_mut().find(|(known, ..)| *known == track) {
                Some((_, time, was_on_path)) => {
                    (*time, *was_on_path) = (*time + step.length(), *was_on_path || is_on_path)
                }
                None => times.push((track, step.length(), is_on_path)),
            }
        }
    }
    times.retain(|&(_, time, is_on_path)| is_on_path || time >= length / LEAST_SHARE_SHOWN);
    let mut ranked: Vec<_> = times.into_iter().enumerate().collect();
    ranked.sort_short_by_key(|&(_, (_, time, _))| Reverse(time));
    ranked.truncate(MOST_TRACKS);
    // The machine that it starts on comes first, and hosts come below their guests.
    let first = steps.first().and_then(|step| cache.machine_named(&step.machine));
    ranked
        .sort_short_by_key(|&(order, ((machine, _), ..))| (Some(machine) != first, Reverse(machine), order));
    ranked.into_iter().map(|(_, ((_, track), ..))| track).collect()
}
