//! Opens the bounds where the evidence ends while the clock runs close to the limit on its rate.
//!
//! A slew beyond the limit takes a while to contradict the windows. Until then the estimate follows it as fast as it may,
//! and the bounds lag behind the truth.

use syncline_clock::{Interval, Link, Point, Rates, Ticks};

use crate::drift::Drift;
use crate::edge::{Edge, Grounds};

/// NTP's steering of one clock's frequency stays within this share of the limit.
const CLOSE: f64 = 0.5;

pub(super) fn open_where_the_evidence_ends(drift: Drift, edge: &mut Edge) {
    // A limit that was raised has room to spare above the fastest slew that was seen.
    if edge.was_slewed(drift) {
        return;
    }
    let found = edge.grounds.iter().filter_map(|each| Some((each.cpu, stretches(edge, each)?)));
    for (cpu, stretches) in Vec::from_iter(found) {
        edge.open(cpu, &stretches);
    }
}

fn stretches(edge: &Edge, grounds: &Grounds) -> Option<Vec<Interval>> {
    let evidence = edge.evidence_span().filter(|_| grounds.is_steered() && grounds.events.is_some())?;
    let (link, mean) = (edge.link(grounds.cpu), edge.rate?);
    let breaks = grounds.breaks.iter().map(|each| each.within);
    let gaps = Interval::merged(
        breaks.chain([Interval::new(i64::MIN, evidence.start), Interval::new(evidence.end, i64::MAX)]),
    );
    let mut found = Vec::new();
    for &[before, after] in gaps.array_windows() {
        let points = Vec::from_iter(link.estimate.points_within(Interval::new(before.end, after.start)));
        let reach =
            |inwards: &mut dyn Iterator<Item = Point>| fast_length(link, grounds.rates, mean, inwards);
        found.extend(reach(&mut points.iter().copied()).map(|length| before.widened(length)));
        found.extend(reach(&mut points.iter().copied().rev()).map(|length| after.widened(length)));
    }
    Some(found)
}

/// Twice the time for which the estimate stays close to the limit, counted from the first of its points. The slew began
/// before the estimate shows it. `None` unless it takes the clock further from its `mean` rate than the bounds are wide.
fn fast_length(
    link: &Link,
    rates: Rates,
    mean: f64,
    inwards: &mut dyn Iterator<Item = Point>,
) -> Option<Ticks> {
    let (bounds, end) = (link.bounds.as_ref()?, inwards.next()?);
    let gain = |point: Point, rate: f64| ((point.y - end.y) as f64 - (point.x - end.x) as f64 * rate).abs();
    let close = (rates.most - rates.middle()) * CLOSE;
    let excess = |&point: &Point| {
        gain(point, rates.middle()).min(gain(point, mean)) - close * point.x.abs_diff(end.x) as f64
    };
    let too_fast = inwards.map(|point| (point, excess(&point))).filter(|&(_, excess)| excess > 0.0);
    let (start, _) = too_fast.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let width = (bounds.at(start.x).length() + bounds.at(end.x).length()).0 as f64 / 2.0;
    (gain(start, mean) > width).then(|| Ticks(2 * (start.x - end.x).abs()))
}
