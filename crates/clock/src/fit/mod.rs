//! Fits a link to evidence.
//!
//! The evidence is split into consistent segments. Each segment gets bounds and an estimate, and the segments are
//! then joined across the breaks between them.

mod envelope;
mod estimate;
mod segments;
mod sift;

use envelope::Sides;
pub use segments::Break;
use segments::{Segments, segments};
pub use sift::{Excursion, excursions};

use crate::curve::in_range;
use crate::{Bounds, Curve, Evidence, HEADROOM, Interval, Link, Model, Point, Rate, Rates, Ticks};

/// If clocks that should have a constant ratio turn out not to, their ratio may vary by this fraction.
const BROKEN_RATIO_WANDER: f64 = 1e-3;

/// A break whose change of offset is too large for any allowed rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump {
    pub within: Interval,
    /// How much the other clock gained on this one.
    pub gain: Ticks,
}

impl Jump {
    /// Whether one of `breaks` says that a clock was set here.
    pub fn is_recorded_among(&self, breaks: &[Break]) -> bool {
        breaks.iter().any(|each| each.is_recorded && each.within.overlaps(self.within))
    }
}

#[derive(Clone, Debug)]
pub struct Fit {
    /// It has no bounds where the evidence is on one side only.
    pub link: Link,
    /// The model that the bounds assume. It is the given one, unless the evidence narrowed or contradicted it.
    pub model: Model,
    /// The estimate's mean rate, jumps left out.
    pub rate: f64,
    /// In order. Inside a break only the order of events is known. An open-ended break has no bounds.
    pub breaks: Vec<Break>,
    pub jumps: Vec<Jump>,
    /// The points that shape the bounds, sorted.
    pub evidence: Vec<Evidence>,
    /// How many points were left out as outliers, including the points that those contradicted.
    pub set_aside: u64,
}

struct Segment {
    sides: Sides,
    evidence: Vec<Evidence>,
}

/// Fits a link to `evidence`. It is split at the known `breaks`, and at any others that the evidence reveals.
/// Returns `None` if no evidence is left.
pub fn fit(mut evidence: Vec<Evidence>, model: Model, breaks: &[Break]) -> Option<Fit> {
    evidence.iter_mut().for_each(|point| (point.x, point.y) = (in_range(point.x), in_range(point.y)));
    evidence.sort();
    evidence.dedup();
    let Segments { evidence: parts, between, ends, set_aside } = segments(&evidence, model.rates, breaks);
    drop(evidence);
    let parts: Vec<_> = parts.into_iter().map(|points| Sides::of(&points).binding(model.rates)).collect();
    let (tried, model) = (model, narrowed(model, &parts));
    let segments: Vec<_> = parts
        .into_iter()
        .map(|sides| {
            // With a constant ratio the range of rates is so narrow that thinning would leave too few points for
            // the estimate.
            let sides = if model.wander > 0.0 { sides.binding(model.rates) } else { sides.hulls() };
            Segment { evidence: sides.evidence(), sides }
        })
        .collect();

    let links: Vec<Link> = segments.iter().map(|segment| segment.link(model)).collect();
    let (run, rise) = segments.iter().zip(&links).fold((0.0, 0.0), |(run, rise), (segment, link)| {
        let span = Interval::new(segment.evidence[0].x, segment.evidence[segment.evidence.len() - 1].x);
        (run + span.length().0 as f64, rise + span.map(|x| link.estimate.at(x)).length().0 as f64)
    });
    let rates = if model.wander > 0.0 { tried.rates } else { model.rates.widened(1e-9) };
    let jumps = between.iter().enumerate().filter_map(|(index, &Break { within, .. })| {
        let both = segments[index].evidence.iter().chain(&segments[index + 1].evidence);
        let [early, late] = [index, index + 1].map(|side| links[side].estimate.at(within.middle()));
        let is_bridged = links[index].bounds.is_some() && sift::consistent(both, rates);
        (!is_bridged).then_some(Jump { within, gain: Ticks(late - early) })
    });
    let first = links.first()?;
    let straight = links.len() == 1 && first.estimate.points().len() == 1;
    let mut link = joined(&links, &between);
    link.bounds.iter_mut().for_each(|bounds| bounds.open(ends.iter().flatten().map(|end| end.within)));
    Some(Fit {
        rate: if straight || run == 0.0 { first.estimate.end_rates().1.to_f64() } else { rise / run },
        jumps: jumps.collect(),
        breaks: ends[0].into_iter().chain(between).chain(ends[1]).collect(),
        link,
        model,
        evidence: segments.into_iter().flat_map(|segment| segment.evidence).collect(),
        set_aside,
    })
}

fn narrowed(model: Model, segments: &[Sides]) -> Model {
    let Rates { least, most } = model.rates;
    let seen = segments.iter().map(Sides::rates_seen).fold(Rates { least, most }, |a, b| Rates {
        least: a.least.max(b.least).min(most),
        most: a.most.min(b.most).max(least),
    });
    let wander =
        if model.wander == 0.0 && seen.least > seen.most { BROKEN_RATIO_WANDER } else { model.wander };
    // A rate that was seen to change by nearly all that it may has probably changed by more.
    if seen.least - seen.most > HEADROOM * wander * seen.most {
        return Model { wander: wander.max(2.0 * model.rates.spread()), ..model };
    }
    // The rate was certainly in the range that was seen at some time, so it stays within `wander` of that range.
    let possible = seen.widened(wander);
    let rates = Rates {
        least: possible.least.min(seen.most).max(least),
        most: possible.most.max(seen.least).min(most),
    };
    Model { rates, wander, ..model }
}

impl Segment {
    fn link(&self, model: Model) -> Link {
        let Model { rates, wander, nominal } = model;
        let (bounds, estimate) = rayon::join(
            || self.bounds(model),
            || estimate::estimate(&self.evidence, rates, nominal, wander == 0.0),
        );
        let estimate = if wander > 0.0 {
            estimate::bend_to_satisfy(estimate, &self.evidence, bounds.as_ref())
        } else {
            estimate
        };
        Link { estimate, bounds }
    }

    fn bounds(&self, Model { rates, wander, .. }: Model) -> Option<Bounds> {
        let Sides { mut lower, mut upper } =
            if wander > 0.0 { self.sides.cones(rates) } else { self.sides.binding(rates) };
        let (slow, fast) = (Rate::from_f64(rates.least), Rate::from_f64(rates.most));
        // Stamps are whole ticks, and so are the corners.
        let tick = 2 + rates.most as i64;
        lower.iter_mut().for_each(|point| point.y -= tick);
        upper.iter_mut().for_each(|point| point.y += tick);
        (!lower.is_empty() && !upper.is_empty())
            .then(|| Bounds::new(Curve::under(lower, fast, slow), Curve::through(upper, slow, fast)))
    }
}

/// Within a break only order is known: the time is after the break's start and before its end.
fn joined(links: &[Link], breaks: &[Break]) -> Link {
    if let [only] = links {
        return only.clone();
    }
    let join = |curves: Vec<&Curve>, gap: fn(&Break) -> Interval, corner: fn(Point, Point) -> Point| {
        let mut points: Vec<Point> = Vec::new();
        for (index, curve) in curves.iter().enumerate() {
            let start = index.checked_sub(1).map_or(i64::MIN, |previous| gap(&breaks[previous]).end);
            let end = breaks.get(index).map_or(i64::MAX, |next| gap(next).start);
            points.extend(points.last().map(|&last| corner(last, curve.point_at(start))));
            points.extend(curve.points_within(Interval::new(start, end)));
        }
        (points, curves[0].end_rates().0, curves[curves.len() - 1].end_rates().1)
    };
    let bounds = links.iter().map(|link| link.bounds.as_ref()).collect::<Option<Vec<_>>>().map(|bounds| {
        let (lowers, uppers) = bounds.iter().map(|each| (&each.lower, &each.upper)).unzip();
        let (lower, fast, slow) = join(lowers, |each| each.within, |end, start| Point::new(start.x, end.y));
        let lower = Curve::under(lower, fast, slow);
        let (upper, slow, fast) =
            join(uppers, |each| each.within, |end, start| Point::new(end.x + 1, start.y));
        Bounds::new(lower, Curve::through(upper, slow, fast))
    });
    let estimates = links.iter().map(|link| &link.estimate).collect();
    let (points, before, after) = join(estimates, |each| each.likely, |end, _| end);
    Link { estimate: Curve::through(points, before, after), bounds }
}

impl Fit {
    /// From the first piece of evidence to the last.
    pub fn extent(&self) -> Interval {
        Interval::new(self.evidence[0].x, self.evidence[self.evidence.len() - 1].x)
    }

    /// Whether `curve` satisfies every point of the evidence.
    pub fn allows(&self, curve: &Curve) -> bool {
        let mut curve = curve.cursor();
        self.evidence.iter().all(|&point| estimate::excess(point, curve.at(point.x)) <= 1)
    }

    /// Bends the estimate so that it also satisfies `wishes`. Those are preferences and not evidence, so the bounds
    /// do not change.
    pub fn steer(&mut self, wishes: &[Evidence]) {
        let mut points: Vec<_> = self.evidence.iter().chain(wishes).copied().collect();
        points.sort();
        self.link.estimate =
            estimate::bend_to_satisfy(self.link.estimate.clone(), &points, self.link.bounds.as_ref());
    }
}
