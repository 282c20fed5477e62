//! Conversions between two clocks, either directly or through a chain of other clocks.

use std::sync::Arc;

use crate::curve::Cursor;
use crate::{Curve, Interval, Point, Ticks};

/// Maps a reading of one clock to the simultaneous reading of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub estimate: Curve,
    /// `None` if the estimate is an unchecked claim.
    pub bounds: Option<Bounds>,
}

/// The true reading is between these two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub lower: Curve,
    pub upper: Curve,
    /// The readings for which the bounds hold. Nothing is known about the clock outside them.
    pub valid: Interval,
}

impl Bounds {
    pub fn new(lower: Curve, upper: Curve) -> Self {
        Self { lower, upper, valid: Interval::ALL }
    }

    /// The range of the true reading at `x`, provided that `x` is [`valid`](Self::valid).
    pub fn at(&self, x: i64) -> Interval {
        Interval::new(self.lower.at(x), self.upper.at(x))
    }

    /// Widens the bounds over each of `stretches`, so that a reading inside is only known to be after its start and
    /// before its end. A stretch that is open at either end gets no bound.
    pub fn open(&mut self, stretches: impl IntoIterator<Item = Interval>) {
        let mut stretches = Interval::merged(stretches);
        if let Some(first) = stretches.first().copied().filter(|first| first.start == i64::MIN) {
            self.valid.start = self.valid.start.max(first.end);
        }
        if let Some(last) = stretches.last().copied().filter(|last| last.end == i64::MAX) {
            self.valid.end = self.valid.end.min(last.start);
        }
        stretches.retain(|each| each.start > i64::MIN && each.end < i64::MAX);
        if stretches.is_empty() {
            return;
        }
        let opened = |curve: &Curve, corner: fn(Point, Point) -> Point| {
            let bridges = stretches.iter().flat_map(|each| {
                let (start, end) = (curve.point_at(each.start), curve.point_at(each.end));
                [start, corner(start, end), end]
            });
            let outside = curve.points().filter(|point| !Interval::at(point.x).overlaps_any(&stretches));
            let mut points: Vec<Point> = outside.chain(bridges).collect();
            points.sort_unstable();
            let (before, after) = curve.end_rates();
            Curve::through(points, before, after)
        };
        self.lower = opened(&self.lower, |start, end| Point::new(end.x, start.y));
        self.upper = opened(&self.upper, |start, end| Point::new((start.x + 1).min(end.x), end.y));
    }

    /// Leaves no bound in `stretches`, which lie `among` the readings that matter. A bound has no gaps, so it is left to
    /// the longest part of those between two stretches, or beyond the outermost.
    pub fn keep_clear_of(&mut self, among: Interval, stretches: &[Interval]) {
        let ends = [i64::MIN, i64::MAX].map(Interval::at);
        let taken = Interval::merged(stretches.iter().copied().chain(ends));
        let free = taken.array_windows().map(|[a, b]| Interval::new(a.end + 1, b.start - 1));
        let longest =
            free.max_by_key(|each| each.intersection(among).length()).filter(|_| !stretches.is_empty());
        self.valid = longest.map_or(self.valid, |longest| self.valid.intersection(longest));
    }

    /// Moves the bounds apart inside each of `stretches`, by its margin on each side. They are in order, and do not
    /// overlap.
    pub fn widen_within(&mut self, stretches: &[(Interval, Ticks)]) {
        let moved = |curve: &Curve, direction: i64| {
            let (mut points, mut from) = (Vec::new(), i64::MIN);
            for &(stretch, Ticks(margin)) in stretches {
                points.extend(curve.points_within(Interval::new(from, stretch.start)));
                let inside = curve.points_within(stretch);
                points
                    .extend(inside.map(|Point { x, y }| Point::new(x, y.saturating_add(direction * margin))));
                from = stretch.end;
            }
            points.extend(curve.points_within(Interval::new(from, i64::MAX)));
            points
        };
        if !stretches.is_empty() {
            let [(lower_before, lower_after), (upper_before, upper_after)] =
                [&self.lower, &self.upper].map(Curve::end_rates);
            self.lower = Curve::under(moved(&self.lower, -1), lower_before, lower_after);
            self.upper = Curve::over(moved(&self.upper, 1), upper_before, upper_after);
        }
    }
}

impl Link {
    /// A link with no error at all.
    pub fn exact(curve: Curve) -> Self {
        Self::within(curve, Ticks(0), Ticks(0))
    }

    /// The truth is at most `below` under `estimate`, and at most `above` over it.
    pub fn within(estimate: Curve, below: Ticks, above: Ticks) -> Self {
        let bounds = Bounds::new(estimate.moved(0, -below.0), estimate.moved(0, above.0));
        Self { estimate, bounds: Some(bounds) }
    }

    /// A link of unknown error.
    pub fn assumed(estimate: Curve) -> Self {
        Self { estimate, bounds: None }
    }

    /// The same link, from readings that are `shift` greater.
    pub fn shifted(&self, shift: i64) -> Self {
        let bounds = self.bounds.as_ref().map(|Bounds { lower, upper, valid }| Bounds {
            lower: lower.moved(shift, 0),
            upper: upper.moved(shift, 0),
            valid: valid.map_closed(|x| x.saturating_add(shift)),
        });
        Self { estimate: self.estimate.moved(shift, 0), bounds }
    }

    /// Moves the bounds apart by `margin` on each side.
    pub fn widen(&mut self, margin: Ticks) {
        if let Some(Bounds { lower, upper, .. }) = self.bounds.as_mut().filter(|_| margin > Ticks(0)) {
            (*lower, *upper) = (lower.moved(0, -margin.0), upper.moved(0, margin.0));
        }
    }

    /// Removes the bound from the readings outside `valid`.
    pub fn limit_to(&mut self, valid: Interval) {
        self.bounds.iter_mut().for_each(|bounds| bounds.valid = bounds.valid.intersection(valid));
    }

    /// The link in the other direction.
    pub fn inverse(&self) -> Self {
        let bounds = self.bounds.as_ref().map(|Bounds { lower, upper, valid }| {
            // Curves round down and may jump, so the bounds are widened by one tick on each axis, unless the link
            // is exact.
            let give = i64::from(lower != upper);
            Bounds {
                lower: upper.inverse().moved(give, -give),
                upper: lower.inverse().moved(-give, give),
                valid: Interval::new(
                    valid.map_closed(|x| upper.at(x)).start,
                    valid.map_closed(|x| lower.at(x)).end,
                ),
            }
        });
        Self { estimate: self.estimate.inverse(), bounds }
    }
}

/// A reading that has been converted by a [`Chain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapped {
    pub estimate: i64,
    /// The least and the greatest that the true reading can be.
    pub bounds: Option<Interval>,
}

impl Mapped {
    /// A reading that has not been converted yet.
    #[inline]
    pub fn exact(reading: i64) -> Self {
        Self { estimate: reading, bounds: Some(Interval::at(reading)) }
    }

    /// The distance from the estimate to the farther bound.
    #[inline]
    pub fn error(self) -> Option<u64> {
        self.bounds.map(|bounds| self.estimate.abs_diff(bounds.start).max(self.estimate.abs_diff(bounds.end)))
    }
}

/// Links applied one after another. Their errors add up. With no links it is the identity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chain(Vec<Arc<Link>>);

impl From<Link> for Chain {
    fn from(link: Link) -> Self {
        Self(vec![Arc::new(link)])
    }
}

impl Chain {
    /// This chain, and then `onward`.
    pub fn then(&self, onward: &Self) -> Self {
        Self(self.0.iter().chain(&onward.0).cloned().collect())
    }

    pub fn inverse(&self) -> Self {
        Self(self.0.iter().rev().map(|link| Arc::new(link.inverse())).collect())
    }

    /// The same estimate, with no bound.
    pub fn unbounded(&self) -> Self {
        self.then(&Link::assumed(Curve::offset(0)).into())
    }

    pub fn map(&self, reading: i64) -> Mapped {
        self.0.iter().fold(Mapped::exact(reading), |mapped, link| LinkCursor::new(link).map(mapped))
    }

    /// The estimate of [`map`](Self::map) alone.
    pub fn estimate(&self, reading: i64) -> i64 {
        self.0.iter().fold(reading, |reading, link| link.estimate.at(reading))
    }

    /// Whether the two differ in their bounds at most.
    pub fn estimates_like(&self, other: &Self) -> bool {
        self.0.iter().map(|link| &link.estimate).eq(other.0.iter().map(|link| &link.estimate))
    }

    /// A faster way to convert many readings that are mostly in increasing order.
    pub fn cursor(&self) -> ChainCursor<'_> {
        ChainCursor(self.0.iter().map(|link| LinkCursor::new(link)).collect())
    }
}

/// What [`Chain::cursor`] gives.
pub struct ChainCursor<'a>(Vec<LinkCursor<'a>>);

impl ChainCursor<'_> {
    #[inline(always)]
    pub fn map(&mut self, reading: i64) -> Mapped {
        let mut mapped = Mapped::exact(reading);
        for link in &mut self.0 {
            mapped = link.map(mapped);
        }
        mapped
    }

    #[inline(always)]
    pub fn estimate(&mut self, reading: i64) -> i64 {
        self.0.iter_mut().fold(reading, |reading, link| link.estimate.at(reading))
    }
}

struct LinkCursor<'a> {
    estimate: Cursor<'a>,
    /// The lower and the upper one, and where they are valid.
    bounds: Option<(Cursor<'a>, Cursor<'a>, Interval)>,
}

impl<'a> LinkCursor<'a> {
    fn new(link: &'a Link) -> Self {
        let bounds = link.bounds.as_ref().map(|it| (it.lower.cursor(), it.upper.cursor(), it.valid));
        Self { estimate: link.estimate.cursor(), bounds }
    }

    #[inline(always)]
    fn map(&mut self, Mapped { estimate, bounds }: Mapped) -> Mapped {
        let bounds = match (bounds, &mut self.bounds) {
            (Some(bounds), Some((lower, upper, valid))) if valid.covers(bounds) => {
                Some(Interval::new(lower.at(bounds.start), upper.at(bounds.end)))
            }
            _ => None,
        };
        Mapped { estimate: self.estimate.at(estimate), bounds }
    }
}
