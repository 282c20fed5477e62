//! From evidence to a link.
//!
//! The evidence is sifted into segments that do not contradict themselves, each segment gets envelopes
//! and an estimate, and the segments are joined across the jumps between them.

mod envelope;
mod estimate;
mod sift;

use envelope::{Point, Sides};
use sift::Sifted;

use crate::curve::in_range;
use crate::{Bounds, Curve, Evidence, Link, Model, Rate, Rates, merged};

/// How far clocks that should keep one ratio, and turn out not to, are then allowed to wander.
const BROKEN_RATIO_WANDER: f64 = 1e-3;

/// A stretch in which the clocks may have jumped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Break {
    pub after: i64,
    pub before: i64,
    /// The part of it in which the estimate changes sides.
    pub likely: (i64, i64),
}

/// A jump between the readings `after` and `before`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump {
    pub after: i64,
    pub before: i64,
    /// How much the other clock gained on this one.
    pub gain: i64,
}

#[derive(Clone, Debug)]
pub struct Fit {
    /// It has no bounds where the evidence is on one side only.
    pub link: Link,
    /// The model that the bounds rest on: the one given, unless the evidence narrowed or broke it.
    pub model: Model,
    /// The estimate's mean rate, jumps left out.
    pub rate: f64,
    pub jumps: Vec<Jump>,
    /// The points that shape the bounds, sorted.
    pub evidence: Vec<Evidence>,
    /// How many points contradicted the rest, or were contradicted by one that did.
    pub set_aside: u64,
    /// The stretches in which so much was contradicted that the bounds rest on order alone.
    pub doubted: Vec<(i64, i64)>,
}

struct Segment {
    sides: Sides,
    evidence: Vec<Evidence>,
}

/// Fits a link to `evidence`. `suspected` are breaks, in order, that the witness knows of; the evidence
/// decides whether the clocks really jumped there, and may show more. `None` if no evidence is left.
pub fn fit(mut evidence: Vec<Evidence>, model: Model, suspected: &[Break]) -> Option<Fit> {
    evidence.iter_mut().for_each(|point| (point.x, point.y) = (in_range(point.x), in_range(point.y)));
    evidence.sort();
    evidence.dedup();
    let Sifted { segments, breaks, set_aside, doubted } = segment(&evidence, model.rates, suspected);
    drop(evidence);
    let segments: Vec<_> =
        segments.into_iter().map(|points| Sides::of(&points).binding(model.rates)).collect();
    let model = narrowed(model, &segments);
    let segments: Vec<_> = segments
        .into_iter()
        .map(|sides| {
            // A constant ratio's range is exact, so that thinning by it would leave too little to estimate from.
            let sides = if model.wander > 0.0 { sides.binding(model.rates) } else { sides.hulls() };
            Segment { evidence: sides.evidence(), sides }
        })
        .collect();

    let links: Vec<Link> = segments.iter().map(|segment| segment.link(model)).collect();
    let (run, rise) = segments.iter().zip(&links).fold((0.0, 0.0), |(run, rise), (segment, link)| {
        let (first, last) = (segment.evidence[0].x, segment.evidence[segment.evidence.len() - 1].x);
        (run + (last - first) as f64, rise + (link.estimate.at(last) - link.estimate.at(first)) as f64)
    });
    let jumps = breaks.iter().zip(links.windows(2)).map(|(&Break { after, before, .. }, pair)| {
        let middle = after.midpoint(before);
        Jump { after, before, gain: pair[1].estimate.at(middle) - pair[0].estimate.at(middle) }
    });
    let first = links.first()?;
    let straight = links.len() == 1 && first.estimate.points().len() == 1;
    let mut fit = Fit {
        rate: if straight || run == 0.0 { first.estimate.end_rates().1.to_f64() } else { rise / run },
        jumps: jumps.collect(),
        link: joined(&links, &breaks),
        model,
        evidence: segments.into_iter().flat_map(|segment| segment.evidence).collect(),
        set_aside,
        doubted: Vec::new(),
    };
    fit.doubt(doubted);
    Some(fit)
}

/// Sifts each part between the suspected breaks, and joins those that agree. No segment is empty.
fn segment(sorted: &[Evidence], rates: Rates, suspected: &[Break]) -> Sifted {
    let Sifted { mut segments, mut breaks, mut set_aside, mut doubted } = Sifted::default();
    let mut pending: Option<Break> = None;
    let mut rest = sorted;
    for next in suspected.iter().map(Some).chain([None]) {
        let (part, later) = rest
            .split_at(next.map_or(rest.len(), |next| rest.partition_point(|point| point.x <= next.after)));
        rest = &later[next.map_or(0, |next| later.partition_point(|point| point.x < next.before))..];
        let sifted = sift::sift(part, rates);
        set_aside += sifted.set_aside;
        let ends =
            (pending.map_or(i64::MIN, |previous| previous.after), next.map_or(i64::MAX, |next| next.before));
        doubted.extend(sifted.doubted.into_iter().map(|(from, to)| (from.max(ends.0), to.min(ends.1))));
        let mut following = sifted.breaks.into_iter();
        for (index, points) in sifted.segments.into_iter().enumerate() {
            let suspected = index == 0;
            match (segments.last_mut(), pending) {
                // Evidence on one side agrees with too much to show that there was no jump.
                _ if points.is_empty() || (suspected && is_one_sided(&points) && !is_one_sided(sorted)) => {}
                (Some(last), _) if suspected && sift::consistent(last.iter().chain(&points), rates) => {
                    last.extend(points);
                    doubted.extend(pending.take().map(|each| (each.after, each.before)));
                }
                (last, _) => {
                    match (last, pending.take()) {
                        (None, Some(leading)) => doubted.push((i64::MIN, leading.before)),
                        (_, between) => breaks.extend(between),
                    }
                    segments.push(points);
                }
            }
            if let Some(next) = following.next().or(next.copied()) {
                pending = Some(pending.map_or(next, |open| Break { before: next.before, ..open }));
            }
        }
    }
    doubted.extend(pending.map(|trailing| (trailing.after, i64::MAX)));
    Sifted { segments, breaks, set_aside, doubted }
}

fn is_one_sided(points: &[Evidence]) -> bool {
    points.iter().all(|point| point.side == points[0].side)
}

fn narrowed(model: Model, segments: &[Sides]) -> Model {
    let Rates { least, most } = model.rates;
    let seen = segments.iter().map(Sides::rates_seen).fold(Rates { least, most }, |a, b| Rates {
        least: a.least.max(b.least).min(most),
        most: a.most.min(b.most).max(least),
    });
    let wander =
        if model.wander == 0.0 && seen.least > seen.most { BROKEN_RATIO_WANDER } else { model.wander };
    // Whatever the rate was seen to be, it certainly was.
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
        let Sides { lower, upper } =
            if wander > 0.0 { self.sides.cones(rates) } else { self.sides.binding(rates) };
        let (slow, fast) = (Rate::from_f64(rates.least), Rate::from_f64(rates.most));
        // Stamps are whole ticks, and so are the corners.
        let tick = 2 + rates.most as i64;
        (!lower.is_empty() && !upper.is_empty()).then(|| {
            let lower =
                Curve::through(never_falling(lower).into_iter().map(|(x, y)| (x, y - tick)), fast, slow);
            Bounds::new(lower, Curve::through(upper.into_iter().map(|(x, y)| (x, y + tick)), slow, fast))
        })
    }
}

/// Lowers points that are above a later one. [`Curve::through`] would raise the later, which a lower bound must not.
fn never_falling(mut points: Vec<Point>) -> Vec<Point> {
    for index in (1..points.len()).rev() {
        points[index - 1].1 = points[index - 1].1.min(points[index].1);
    }
    points
}

/// Within a break only order is known: the time is after the break's start and before its end.
fn joined(links: &[Link], breaks: &[Break]) -> Link {
    if let [only] = links {
        return only.clone();
    }
    let join = |curves: Vec<&Curve>, edges: &[(i64, i64)], bridge: fn(Point, Point) -> Point| {
        let mut points: Vec<Point> = Vec::new();
        for (index, curve) in curves.iter().enumerate() {
            let from = index.checked_sub(1).map(|previous| edges[previous].1);
            let to = edges.get(index).map(|edge| edge.0);
            if let (Some(x), Some(&end)) = (from, points.last()) {
                points.extend([bridge(end, (x, curve.at(x))), (x, curve.at(x))]);
            }
            points.extend(
                curve
                    .points()
                    .filter(|&(x, _)| from.is_none_or(|from| from < x) && to.is_none_or(|to| x < to)),
            );
            points.extend(to.map(|x| (x, curve.at(x))));
        }
        (points, curves[0].end_rates().0, curves[curves.len() - 1].end_rates().1)
    };
    // A segment with evidence on one side only is bridged like a break, or at either end has no bound.
    let bounded: Vec<(usize, &Bounds)> =
        links.iter().enumerate().filter_map(|(index, link)| Some((index, link.bounds.as_ref()?))).collect();
    let bounds = bounded.first().zip(bounded.last()).map(|(first, last)| {
        let edges: Vec<_> = bounded
            .array_windows()
            .map(|[early, late]| (breaks[early.0].after, breaks[late.0 - 1].before))
            .collect();
        let (lower, fast, slow) =
            join(bounded.iter().map(|each| &each.1.lower).collect(), &edges, |end, start| (start.0, end.1));
        let lower = Curve::through(never_falling(lower), fast, slow);
        let (upper, slow, fast) =
            join(bounded.iter().map(|each| &each.1.upper).collect(), &edges, |end, start| {
                (end.0 + 1, start.1)
            });
        let from = first.0.checked_sub(1).map_or(i64::MIN, |index| breaks[index].before);
        let valid = from..=breaks.get(last.0).map_or(i64::MAX, |next| next.after);
        Bounds { lower, upper: Curve::through(upper, slow, fast), valid }
    });
    let likely: Vec<_> = breaks.iter().map(|each| each.likely).collect();
    let (points, before, after) =
        join(links.iter().map(|link| &link.estimate).collect(), &likely, |end, _| end);
    Link { estimate: Curve::through(points, before, after), bounds }
}

impl Fit {
    /// Whether `curve` satisfies every point of the evidence.
    pub fn allows(&self, curve: &Curve) -> bool {
        let mut curve = curve.cursor();
        self.evidence.iter().all(|&point| estimate::excess(point, curve.at(point.x)) <= 1)
    }

    /// Opens the bounds over `stretches`, so that all they say there is: after its start, and before its end.
    /// A stretch that has no start or no end has no bound.
    pub fn doubt(&mut self, stretches: Vec<(i64, i64)>) {
        let mut stretches = merged(stretches);
        self.doubted.extend(&stretches);
        let Some(Bounds { lower, upper, valid }) =
            self.link.bounds.as_mut().filter(|_| !stretches.is_empty())
        else {
            return;
        };
        for (from, to) in stretches.extract_if(.., |&mut (from, to)| from == i64::MIN || to == i64::MAX) {
            let start = if from == i64::MIN { to.max(*valid.start()) } else { *valid.start() };
            *valid = start..=if to == i64::MAX { from.min(*valid.end()) } else { *valid.end() };
        }
        let is_outside = |&(x, _): &Point| {
            stretches.get(stretches.partition_point(|each| each.1 < x)).is_none_or(|each| x < each.0)
        };
        for (curve, is_lower) in [(lower, true), (upper, false)] {
            let bridges = stretches.iter().flat_map(|&(from, to)| {
                let (start, end) = ((from, curve.at(from)), (to, curve.at(to)));
                [start, if is_lower { (to, start.1) } else { (from, end.1) }, end]
            });
            let mut points: Vec<Point> = curve.points().filter(is_outside).chain(bridges).collect();
            points.sort_unstable();
            let (before, after) = curve.end_rates();
            *curve = Curve::through(points, before, after);
        }
    }

    /// Bends the estimate to satisfy `wishes` too. They are not evidence, so the bounds stay as they are.
    pub fn steer(&mut self, wishes: &[Evidence]) {
        let mut points: Vec<_> = self.evidence.iter().chain(wishes).copied().collect();
        points.sort();
        self.link.estimate =
            estimate::bend_to_satisfy(self.link.estimate.clone(), &points, self.link.bounds.as_ref());
    }
}
