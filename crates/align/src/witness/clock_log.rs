//! A clock log: other clocks, read between two readings of the monotonic one.

use syncline_clock::{Curve, Evidence, Link, Model, Stamp};
use syncline_event::{ClockKind, Format};

use super::declared::{may_share_boot, overlap};
use crate::case::Case;
use crate::drift::median_slope;
use crate::edge::{Edge, Relation};
use crate::fitting::fit_loosening;

/// In nanoseconds: a trace whose own reading of the wall clock is further from the log's is of another boot.
const WALL_AGREES: u64 = 1_000_000_000;

pub(crate) fn link(case: &Case<'_>, log: usize, to: usize) -> Option<Edge> {
    let (own, other) = (&case.traces[log], &case.traces[to]);
    if own.about().format != Format::ClockLog || !may_share_boot(case, log, to) {
        return None;
    }
    let kind = match case.paces[to].kind {
        ClockKind::Global => ClockKind::Perf,
        kind => kind,
    };
    let readings = || {
        own.about()
            .declared
            .readings
            .iter()
            .filter(move |reading| reading.clock == kind && Stamp::new(reading.value).is_some())
    };
    let (mut edge, covered) = if kind == ClockKind::Monotonic {
        (Edge::same_clock(log, to), own.span())
    } else {
        let evidence = readings().flat_map(|each| {
            [
                Evidence::at_most(each.before.get(), each.value),
                Evidence::at_least(each.after.get(), each.value),
            ]
        });
        let points: Vec<_> = readings().map(|each| (each.before.get(), each.value)).collect();
        let drift = case.drift(log, to);
        let model = match kind {
            ClockKind::Boot | ClockKind::Tai | ClockKind::Realtime => Model::locked(1.0),
            _ => drift.models().pop().or_else(|| Some(drift.model_near(median_slope(&points)?, 1e-4)))?,
        };
        let mut edge = Edge::found(
            log,
            to,
            Relation::SameMachine,
            fit_loosening(&evidence.collect::<Vec<_>>(), model, drift)?,
        );
        edge.witnesses.push(("clock reading", points.len() as u64));
        (edge, Some((points.first()?.1, points.last()?.1)))
    };
    if case.same_boot(log, to).is_none() {
        edge.assumptions.push(same_boot_assumption(case, to));
        (overlap(covered, other.span()) && walls_agree(case, &edge.common, log, to)).then_some(())?;
    }
    Some(edge)
}

pub(super) fn same_boot_assumption(case: &Case<'_>, trace: usize) -> String {
    format!("{} is from the boot that it logged: their host name and their times agree", case.name(trace))
}

/// Whether the time of day that `to` declares, if any, is one that the log saw at about that time.
fn walls_agree(case: &Case<'_>, link: &Link, log: usize, to: usize) -> bool {
    let about = case.traces[to].about();
    let Some((offset, rate)) = about.declared.wall_offsets.first().zip(about.clock.rate) else { return true };
    let declared = Curve::line(0, offset.nanoseconds, rate);
    let mut walls = case.traces[log]
        .about()
        .declared
        .readings
        .iter()
        .filter(|reading| reading.clock == ClockKind::Realtime);
    walls.any(|reading| {
        declared.at(link.estimate.at(reading.before.get())).abs_diff(reading.value) < WALL_AGREES
    })
}
