//! What there is to say of a clock's rate.

use syncline_clock::{Bounds, Point, Time};
use syncline_event::{Domain, text::counted};

use super::timeline::Report;
use crate::drift::{FASTEST_SLEW, RATE_TOLERANCE, logged_rates};
use crate::edge::Edge;
use crate::ids::InputId;
use crate::unit::Unit;

/// More changes of rate than this are only counted.
const MOST_LISTED: usize = 5;
/// An estimate that needs more straight pieces than this has no changes of rate that are worth naming.
const MOST_BENDS: usize = 16;

/// The rate, if the input's file does not give it or gives it wrongly, and the changes that it lists.
pub(super) fn notes(report: &Report<'_>, input: InputId) -> Vec<String> {
    let declared = &report.inputs[input].about().declared;
    let mut rate = logged_rates(declared).first().map_or(0.0, |&(_, rate)| rate);
    let changes = declared.rate_changes.iter().map(|change| {
        let old = std::mem::replace(&mut rate, change.ppb as f64 * 1e-9);
        (
            report.time(input.clock(), None, change.after.get().midpoint(change.before.get())),
            (rate - old) * 1e6,
        )
    });
    listed(report, changes.collect()).chain(true_rate(report, input)).collect()
}

fn true_rate(report: &Report<'_>, input: InputId) -> Option<String> {
    let about = report.inputs[input].about();
    let real = report.routes.get(input.clock())?.rate.filter(|_| report.scale.unit == Unit::Nanoseconds)?
        * report.scale.rate.to_f64();
    let Some(declared) = about.clock.rate.map(|rate| rate.to_f64()) else {
        return Some(format!(
            "its file does not give the clock's frequency. It was measured as {}",
            frequency(real)
        ));
    };
    let advice = match about.domain {
        Domain::User if !about.has_spans => {
            ". Record with the default clock (no LTTNG_UST_CLOCK_PLUGIN), or make the plugin declare the true frequency"
        }
        _ => "",
    };
    let powers = (real / declared).log10().round() as i32;
    ((declared / real - 1.0).abs() > RATE_TOLERANCE).then(|| match powers {
        ..=-3 | 3.. if about.declared.unit_is_guessed => format!(
            "the events show that the unit of its timestamps is {} times {} than first guessed. You can give the unit with --log-unit",
            syncline_event::text::grouped(10u64.saturating_pow(powers.unsigned_abs())),
            if powers > 0 { "longer" } else { "shorter" },
        ),
        _ => format!("its file declares a clock of {}, but the clock runs at {}{advice}", frequency(declared), frequency(real)),
    })
}

/// A rate as a frequency: "2.596 GHz".
fn frequency(nanoseconds_per_tick: f64) -> String {
    let hertz = 1e9 / nanoseconds_per_tick;
    let (size, unit) = [(1e9, "GHz"), (1e6, "MHz"), (1e3, "kHz")]
        .into_iter()
        .find(|(size, _)| hertz >= size * 0.9995)
        .unwrap_or((1.0, "Hz"));
    format!("{} {unit}", (hertz / size * 1e3).round() / 1e3)
}

/// The changes of rate that an edge's evidence shows well beyond its bound, unless the input lists its own.
pub(super) fn changes(report: &Report<'_>, edge: &Edge) -> Vec<String> {
    let is_telling = edge.breaks.is_empty()
        && edge.small_steps.is_empty()
        && !edge.grounds.is_empty()
        && report.inputs[edge.pair.from.input].about().declared.rate_changes.is_empty();
    let Some(bounds) = edge.common.bounds.as_ref().filter(|_| is_telling) else { return Vec::new() };
    let corners = corners(&edge.common.estimate.points().collect::<Vec<_>>(), bounds);
    let change = |&[a, b, c]: &[Point; 3]| {
        (report.time(edge.pair.from, None, b.x), (a.slope_to(b) / b.slope_to(c) - 1.0) * 1e6)
    };
    // A greater change is a jump that the estimate bridges.
    let changes = corners.array_windows().map(change).filter(|(_, ppm)| ppm.abs() < 2e6 * FASTEST_SLEW);
    listed(report, changes.collect()).collect()
}

/// The fewest of `points` between which straight lines keep near the bounds. Empty if that takes very many.
fn corners(points: &[Point], bounds: &Bounds) -> Vec<Point> {
    let mut kept = vec![0, points.len() - 1];
    let width = |point: Point| bounds.at(point.x).length().0 as f64;
    let bend = |&[first, last]: &[usize; 2]| {
        let (a, b) = (points[first], points[last]);
        let slope = a.slope_to(b);
        let off =
            |index: usize| ((points[index].y - a.y) as f64 - (points[index].x - a.x) as f64 * slope).abs();
        let (worst, off) =
            (first + 1..last).map(|it| (it, off(it))).max_by(|one, other| one.1.total_cmp(&other.1))?;
        (off > (width(a) + width(points[worst]) + width(b)) / 2.0).then_some(worst)
    };
    while let Some(index) = kept.array_windows().find_map(bend) {
        if kept.len() > MOST_BENDS {
            return Vec::new();
        }
        kept.insert(kept.partition_point(|&other| other < index), index);
    }
    kept.into_iter().map(|index| points[index]).collect()
}

/// Each change has its time and its size in parts per million.
fn listed(report: &Report<'_>, changes: Vec<(Time, f64)>) -> impl Iterator<Item = String> {
    let start = report.scale.time(report.inputs[report.reference].span().unwrap_or_default().start);
    let rest = changes.len().checked_sub(MOST_LISTED).filter(|&rest| rest > 0);
    let sentence = move |(time, ppm): (Time, f64)| {
        let when = report.scale.unit.length(time.0.abs_diff(start.0) as f64);
        format!(
            "its clock's rate changes by {ppm:+.0} ppm, about {when} {}",
            if time < start { "before the start" } else { "after the start" }
        )
    };
    changes
        .into_iter()
        .take(MOST_LISTED)
        .map(sentence)
        .chain(rest.map(|rest| format!("its clock's rate has {}", counted(rest as u64, "later change"))))
}
