//! What was loaded, and how each input was placed.

use serde::Serialize;
use syncline_align::evidence;
use syncline_event::text::printable;
use syncline_event::{Domain, LostSpan, SortShort};

use super::catalogue::usual_tracks;
use crate::axis::zone_name;
use crate::grid::{Offset, Span};
use crate::index::table::Style;
use crate::view_cache::ViewCache;
use crate::{Error, FilterOption};

/// So many of an input's losses can be stepped through.
const MOST_LOSSES: usize = 1000;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    #[cfg_attr(test, ts(type = r#""ns" | "ticks""#))]
    unit: &'static str,
    origin: String,
    span: Span,
    /// As far as any placing puts an event.
    reach: Span,
    first_view: Span,
    /// The input whose clock is the timeline.
    reference: usize,
    has_wall: bool,
    /// The machine whose time of day is shown, if that is not the reference's.
    wall_lender: Option<usize>,
    /// The zone that the logs are written in.
    log_zone: Option<String>,
    wall_steps: Vec<Jump>,
    has_samples: bool,
    machines: Vec<Machine>,
    inputs: Vec<Input>,
    /// Those shown at first.
    tracks: Vec<Vec<String>>,
    /// The options that make up a filter.
    filters: Vec<FilterOption>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Machine {
    name: String,
    parent: Option<usize>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Jump {
    after: Offset,
    before: Offset,
    size: Option<i64>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct Input {
    /// Short, and no other input has it.
    name: String,
    path: String,
    machine: usize,
    format: &'static str,
    clock: String,
    events: u64,
    span: Option<Span>,
    basis: &'static str,
    via: Option<usize>,
    /// For each kind, how much there is and why it is evidence.
    evidence: Vec<String>,
    assumptions: Vec<String>,
    notes: Vec<String>,
    notices: Vec<String>,
    error: Option<Errors>,
    /// If only some events have a bound: how many have none, and the others' median.
    partly_bounded: Option<(u64, u64)>,
    recorded: Option<Recorded>,
    impossible: Impossible,
    set_aside: u64,
    jumps: Vec<Jump>,
    losses: Losses,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Errors {
    median: u64,
    max: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct Recorded {
    method: String,
    worst_off: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct Impossible {
    checked: u64,
    as_recorded: Option<u64>,
    aligned: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Losses {
    places: usize,
    /// Null unless the tracer counted them at every place.
    events: Option<u64>,
    /// The first places, in order.
    spans: Vec<Span>,
}

/// The page can move to wherever `recorded` puts an input too.
pub fn overview(cache: &ViewCache, recorded: &ViewCache) -> Result<Overview, Error> {
    let (alignment, wall) = (cache.alignment, &cache.alignment.wall);
    let all = 0..cache.inputs.len();
    let (first, last) = cache.span_of(all.clone()).unwrap_or_default();
    let (recorded_first, recorded_last) = recorded.span_of(all.clone()).unwrap_or_default();
    // A log can cover days, of which the traces show seconds.
    let traces = all.clone().filter(|&input| cache.inputs[input].about().domain != Domain::Log);
    let machine =
        |machine: &syncline_align::Machine| Machine { name: machine.name.clone(), parent: machine.parent };
    Ok(Overview {
        unit: alignment.unit.name(),
        origin: cache.origin.0.to_string(),
        span: (first, last),
        reach: (first.min(recorded_first), last.max(recorded_last)),
        first_view: cache.span_of(traces).unwrap_or((first, last)),
        reference: alignment.reference,
        has_wall: [first, last].iter().any(|&end| wall.at(cache.time(end)).is_some()),
        wall_lender: wall.is_borrowed().then(|| alignment.inputs[wall.input()].machine),
        log_zone: wall.log_zone().and_then(zone_name),
        wall_steps: jumps(cache, wall.steps()),
        has_samples: all.clone().any(|input| cache.styles_of(input).any(|style| style == Style::Sample)),
        machines: alignment.machines.iter().map(machine).collect(),
        inputs: all.map(|input| describe(cache, input)).collect(),
        tracks: usual_tracks(cache)?.iter().map(|track| track.parts(cache)).collect(),
        filters: cache.filters.options(),
    })
}

fn jumps(cache: &ViewCache, jumps: &[syncline_align::Jump]) -> Vec<Jump> {
    let jump = |jump: &syncline_align::Jump| Jump {
        after: cache.offset(jump.after),
        before: cache.offset(jump.before),
        size: jump.size,
    };
    jumps.iter().map(jump).collect()
}

fn losses(cache: &ViewCache, input: usize) -> Losses {
    let aligned = &cache.alignment.inputs[input];
    let all = &aligned.survey.losses;
    let spans = all.iter().filter_map(|loss| aligned.lost_span(loss));
    let mut spans: Vec<Span> = spans.map(|(from, to)| (cache.offset(from), cache.offset(to))).collect();
    spans.sort_short();
    spans.truncate(MOST_LOSSES);
    let add = |sum: u64, loss: &LostSpan| sum.checked_add(loss.count?);
    Losses { places: all.len(), events: all.iter().try_fold(0, add), spans }
}

fn describe_evidence(&(name, count): &(&str, u64)) -> String {
    let amount = evidence::amount(name, count);
    evidence::reason(name).map_or_else(|| format!("{amount}."), |reason| format!("{amount}. {reason}"))
}

fn describe(cache: &ViewCache, index: usize) -> Input {
    let (input, aligned) = (&cache.inputs[index], &cache.alignment.inputs[index]);
    let (about, finding) = (input.about(), &aligned.finding);
    let syncline_align::Impossible { checked, as_recorded, aligned: still } = finding.impossible;
    Input {
        name: cache.names[index].clone(),
        path: input.name.clone(),
        machine: aligned.machine,
        format: about.format.name(),
        clock: printable(&about.clock.name).into(),
        events: aligned.survey.events,
        span: cache.span_of([index]),
        basis: finding.basis.name(),
        via: finding.via,
        evidence: finding.witnesses.iter().filter(|(_, count)| *count > 0).map(describe_evidence).collect(),
        assumptions: finding.assumptions.clone(),
        notes: finding.notes.clone(),
        notices: about.notices.clone(),
        error: finding.error.map(|errors| Errors { median: errors.median, max: errors.max }),
        partly_bounded: finding.partly_bounded.map(|(count, errors)| (count, errors.median)),
        recorded: finding
            .recorded
            .as_ref()
            .map(|claim| Recorded { method: claim.method.clone(), worst_off: claim.worst_off }),
        impossible: Impossible { checked, as_recorded, aligned: still },
        set_aside: finding.set_aside,
        jumps: jumps(cache, &finding.jumps),
        losses: losses(cache, index),
    }
}
