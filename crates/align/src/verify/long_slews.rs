//! Allows for a slew that lasted through all of the evidence, and so passed for the clock's frequency.

use syncline_clock::{Bounds, Curve, Rate, Rates};

use crate::drift::Drift;
use crate::edge::Edge;

/// Before the evidence and after it, the clocks can have run at their usual rates.
pub(super) fn allow_for_usual_rates(drift: Drift, edge: &mut Edge) {
    let Some(Rates { least, most }) =
        edge.grounds.iter().find_map(|each| drift.usual_rates_if_slewed(each.rates))
    else {
        return;
    };
    let slower = |rate: Rate| if rate.to_f64() < least { rate } else { Rate::from_f64(least) };
    let faster = |rate: Rate| if rate.to_f64() > most { rate } else { Rate::from_f64(most) };
    for Bounds { lower, upper, .. } in edge.links_mut().filter_map(|link| link.bounds.as_mut()) {
        let (before, after) = lower.end_rates();
        *lower = Curve::through(lower.points(), faster(before), slower(after));
        let (before, after) = upper.end_rates();
        *upper = Curve::through(upper.points(), slower(before), faster(after));
    }
}
