//! A clock log: other clocks, read between two readings of the monotonic one.

use syncline_clock::{Break, Curve, Evidence, Link, Model, Stamp, fit};
use syncline_event::{ClockKind, Domain, Reading};

use super::declared::{may_share_boot, overlap};
use crate::case::Case;
use crate::drift::median_slope;
use crate::edge::{Edge, Relation};
use crate::fitting::fit_loosening;

/// In nanoseconds: a trace whose own reading of the wall clock is further from the log's is of another boot.
const WALL_AGREES: u64 = 1_000_000_000;

pub(crate) fn link(case: &Case<'_>, log: usize, to: usize) -> Option<Edge> {
    if !case.is_clock_log(log) || !may_share_boot(case, log, to) {
        return None;
    }
    let (edge, covered) = match case.paces[to].kind {
        ClockKind::Monotonic => (Edge::same_clock(log, to), case.traces[log].span()),
        ClockKind::Global => by_readings(case, log, to, ClockKind::Perf)?,
        kind => by_readings(case, log, to, kind)?,
    };
    let is_plausible = case.same_boot(log, to).is_some() || overlap(covered, case.traces[to].span());
    vouched(case, edge).filter(|_| is_plausible)
}

/// The edge, and the first and the last reading.
fn by_readings(
    case: &Case<'_>,
    log: usize,
    to: usize,
    kind: ClockKind,
) -> Option<(Edge, Option<(i64, i64)>)> {
    let declared = &case.traces[log].about().declared;
    let steps = declared.steps.iter().filter(|step| step.clock == kind);
    let steps = steps.map(|step| (step.after.get(), step.before.get()));
    let breaks: Vec<_> =
        steps.map(|(after, before)| Break { after, before, likely: (after, before) }).collect();
    let readings: Vec<_> = readings(case, log, kind).collect();
    let evidence = readings.iter().flat_map(|each| {
        [Evidence::at_most(each.before.get(), each.value), Evidence::at_least(each.after.get(), each.value)]
    });
    let points: Vec<_> = readings.iter().map(|each| (each.before.get(), each.value)).collect();
    let drift = case.drift(log, to);
    let model = match kind {
        ClockKind::Boot | ClockKind::Tai | ClockKind::Realtime => Model::locked(1.0),
        _ => drift.models().pop().or_else(|| Some(drift.model_near(median_slope(&points)?, 1e-4)))?,
    };
    let fit = if breaks.is_empty() {
        fit_loosening(&evidence.collect::<Vec<_>>(), model, drift)?
    } else {
        fit(evidence.collect(), model, &breaks)?
    };
    let went_back = fit.jumps.iter().any(|jump| jump.gain < 0);
    let mut edge = Edge::found(log, to, Relation::SameMachine, fit);
    edge.witnesses.push(("clock reading", points.len() as u64));
    if went_back {
        edge.take_on_trust(format!("{} was not recording when its clock was set back", case.name(to)));
    }
    let values = || points.iter().map(|point| point.1);
    Some((edge, values().min().zip(values().max())))
}

fn readings<'a>(case: &Case<'a>, log: usize, kind: ClockKind) -> impl Iterator<Item = &'a Reading> {
    let all = case.traces[log].about().declared.readings.iter();
    all.filter(move |reading| reading.clock == kind && Stamp::new(reading.value).is_some())
}

/// An edge from a clock log holds only for the boot that it logged. This says what suggests that, if anything.
pub(super) fn vouched(case: &Case<'_>, mut edge: Edge) -> Option<Edge> {
    let (log, to) = (edge.from, edge.to);
    if let Some((bounds, (first, last))) = edge.common.bounds.as_mut().zip(case.traces[log].span())
        && case.traces[to].about().domain == Domain::Log
    {
        // Unlike a trace, a log reaches back to the boot, through suspends that nothing watched.
        bounds.valid = first.max(*bounds.valid.start())..=last.min(*bounds.valid.end());
    }
    if case.same_boot(log, to).is_some() {
        return Some(edge);
    }
    let why = match case.same_hostname(log, to) {
        Some(_) => "their host name and their times agree",
        None => "their times agree, and it names no other machine",
    };
    edge.assumptions.push(format!(
        "{} is from the boot that {} logged: {why}",
        case.name(to),
        case.name(log)
    ));
    walls_agree(case, &edge.common, log, to).then_some(edge)
}

/// Whether `log` is a clock log, and that of another boot fits `trace` just as well.
pub(crate) fn has_rival(case: &Case<'_>, log: usize, trace: usize) -> bool {
    let is_rival = |&other: &usize| {
        case.is_clock_log(other)
            && case.same_boot(log, other) == Some(false)
            && case.same_hostname(log, other) == Some(true)
            && may_share_boot(case, other, trace)
            && overlap(case.traces[log].span(), case.traces[other].span())
    };
    let can_tell =
        case.same_boot(log, trace).is_some() || !case.traces[trace].about().declared.wall_offsets.is_empty();
    case.is_clock_log(log) && !can_tell && case.order.iter().any(is_rival)
}

/// Whether the time of day that `to` declares, if any, is one that the log saw at about that time.
fn walls_agree(case: &Case<'_>, link: &Link, log: usize, to: usize) -> bool {
    let about = case.traces[to].about();
    let Some((offset, rate)) = about.declared.wall_offsets.first().zip(about.clock.rate) else { return true };
    let declared = Curve::line(0, offset.nanoseconds, rate);
    readings(case, log, ClockKind::Realtime).any(|reading| {
        declared.at(link.estimate.at(reading.before.get())).abs_diff(reading.value) < WALL_AGREES
    })
}
