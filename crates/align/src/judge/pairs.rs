//! Fits ordered pairs.

use syncline_clock::{Break, Curve, Evidence, Fit, Point, Rate};

use super::models::{Trial, fit_with, strictest};
use super::pool::Fitted;
use super::small_steps;
use crate::drift::{Drift, rates_seen};
use crate::edge::{Edge, Grounds};
use crate::remark::Note;
use crate::testimony::{Pairs, Settings, Testimony};

/// A jump costs a model as much as so many unexplained points.
const POINTS_PER_JUMP: usize = 12;
/// Pairs of which the best model leaves more than this share unexplained were matched by chance.
const MOST_UNEXPLAINED: f64 = 0.4;
/// Fewer points than this say little of the rate, so the declared one is tried whatever they say.
const POINTS_FOR_A_RATE: usize = 32;
const TWINS_PER_CORNER: usize = 512;

pub(super) fn judge(testimony: &Testimony, lanes: &[Pairs]) -> Option<Edge> {
    let fit_all =
        |pairs: &[Evidence]| fit_pairs(pairs, testimony.drift, &testimony.breaks, &testimony.settings);
    let mut is_squeezed = false;
    let fit = |Pairs { cpu, evidence, .. }: &Pairs| {
        let trial = fit_all(evidence)?;
        let breaks = trial.fit.breaks.len();
        let trial =
            if testimony.has_delays() { small_steps::allow_for(trial, evidence, fit_all) } else { trial };
        is_squeezed |= trial.fit.breaks.len() > breaks;
        Some((*cpu, trial))
    };
    let mut fitted = Fitted::pool(lanes.iter().filter_map(fit).collect(), testimony.is_per_cpu)?;
    let mut twins: Vec<Point> = lanes.iter().flat_map(|lane| &lane.twins).copied().collect();
    twins.sort_unstable();
    centre_on_twins(&mut fitted.common, &twins);

    let grounds = lanes.iter().map(|lane| fitted.grounds(lane.cpu, None, lane.evidence.clone()));
    let grounds: Vec<Grounds> = grounds.collect();
    let agrees = testimony.claim.as_ref().is_some_and(|claim| fitted.allows(claim));
    let mut edge = fitted.into_edge(testimony, grounds);
    edge.remarks.notes.extend(is_squeezed.then(|| Note::Squeezed.into()));
    testimony.claim.iter().for_each(|claim| edge.weigh(claim.clone(), agrees));
    Some(edge)
}

/// `None` if no model makes sense of them.
pub(super) fn fit_pairs(
    evidence: &[Evidence],
    drift: Drift,
    breaks: &[Break],
    settings: &Settings,
) -> Option<Trial> {
    let mut sorted = evidence.to_vec();
    sorted.sort();
    // The two sides lie apart by the delays, so the slope is taken from the commoner one.
    let side = sorted.iter().map(|point| point.side as usize).sum::<usize>() * 2 / (sorted.len() + 1);
    let points: Vec<Point> =
        sorted.iter().filter(|point| point.side as usize == side).map(|point| point.point()).collect();
    let models = match rates_seen(&points) {
        // A slew can start or end at any time, so a rate that it gave must not become the middle of the limit.
        Some(_) if drift.is_trusted => drift.models(),
        Some(seen) if points.len() >= POINTS_FOR_A_RATE || drift.nominal.is_none() => drift.models_near(seen),
        _ => drift.models(),
    };
    let attempt = |model| {
        let fit = fit_with(sorted.clone(), model, breaks, settings)?;
        let is_given = |each: &&Break| breaks.iter().any(|given| each.within.overlaps(given.within));
        let found = fit.breaks.iter().filter(|each| !each.is_recorded && !is_given(each));
        let index_of = |x: i64| sorted.partition_point(|point| point.x < x);
        let inside =
            found.map(|each| (index_of(each.within.end) - index_of(each.within.start)).max(POINTS_PER_JUMP));
        let unexplained = inside.sum::<usize>().max(fit.set_aside as usize) as f64 / sorted.len() as f64;
        Some(Trial { fit, model, unexplained })
    };
    strictest(&drift.loosened(&models), attempt).filter(|trial| trial.unexplained <= MOST_UNEXPLAINED)
}

/// The neighbours of an event are far nearer on one side than on the other, so the middle of the bounds
/// is a poor estimate. The twins themselves are a good one.
fn centre_on_twins(fit: &mut Fit, twins: &[Point]) {
    if twins.is_empty() || !fit.jumps.is_empty() {
        return;
    }
    let estimate = &fit.link.estimate;
    let corner = |chunk: &[Point]| {
        let mut misses: Vec<i64> = chunk.iter().map(|twin| twin.y - estimate.at(twin.x)).collect();
        let x = chunk[chunk.len() / 2].x;
        Point::new(x, estimate.at(x) + *misses.select_nth_unstable(chunk.len() / 2).1)
    };
    let size = twins.len().div_ceil((twins.len() / TWINS_PER_CORNER).max(2));
    let rate = Rate::from_f64(fit.rate);
    fit.link.estimate = Curve::through(twins.chunks(size).map(corner).collect::<Vec<_>>(), rate, rate);
    fit.steer(&[]);
}
