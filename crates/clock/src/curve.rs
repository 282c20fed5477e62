//! A function from one clock's readings to another's, made of line segments. It never decreases, so
//! mapping through it never reorders a stream.

use std::ops::Range;
use std::sync::Arc;

use crate::{Interval, Point, Rate, Stamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Curve {
    /// Never empty. Two knots with one `x` make a jump.
    knots: Arc<Vec<Knot>>,
    rate_before: Rate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Knot {
    x: i64,
    y: i64,
    /// The slope from here to the next knot.
    rate: Rate,
}

impl Knot {
    #[inline]
    fn at(self, x: i64) -> i64 {
        in_range(self.y + self.rate.apply(x - self.x))
    }
}

/// Clamps a reading to the range in which differences cannot overflow.
#[inline]
pub(crate) fn in_range(value: i64) -> i64 {
    value.clamp(1 - Stamp::LIMIT, Stamp::LIMIT - 1)
}

impl Curve {
    /// The line through `(x, y)`.
    pub fn line(x: i64, y: i64, rate: Rate) -> Self {
        Self::through([Point::new(x, y)], rate, rate)
    }

    /// `y = x + offset`.
    pub fn offset(offset: i64) -> Self {
        Self::line(0, offset, Rate::ONE)
    }

    /// Joins `points`, and continues beyond them at the given rates. A coordinate that is below an earlier one is
    /// raised to it. An empty list is treated as the point (0, 0).
    pub fn through(points: impl IntoIterator<Item = Point>, rate_before: Rate, rate_after: Rate) -> Self {
        let points = points.into_iter();
        let mut knots: Vec<Knot> = Vec::with_capacity(points.size_hint().0);
        for Point { x, y } in points {
            let (mut x, mut y) = (in_range(x), in_range(y));
            if let Some(last) = knots.last_mut() {
                (x, y) = (x.max(last.x), y.max(last.y));
                if (x, y) == (last.x, last.y) {
                    continue;
                }
                last.rate = Rate::from_ratio((y - last.y) as u64, (x - last.x) as u64).unwrap_or(Rate::ZERO);
            }
            knots.push(Knot { x, y, rate: rate_after });
        }
        if knots.is_empty() {
            knots.push(Knot { x: 0, y: 0, rate: rate_after });
        }
        Self { knots: knots.into(), rate_before }
    }

    /// The highest non-decreasing curve that never rises above the lines between `points`. Use it for a lower
    /// bound.
    pub fn under(points: Vec<Point>, rate_before: Rate, rate_after: Rate) -> Self {
        Self::through(never_falling(points), rate_before, rate_after)
    }

    /// The lowest non-decreasing curve that never falls below the lines between `points`. Use it for an upper
    /// bound.
    pub fn over(points: Vec<Point>, rate_before: Rate, rate_after: Rate) -> Self {
        let mirrored = |points: Vec<Point>| {
            points.into_iter().rev().map(|point| Point::new(-point.x, -point.y)).collect()
        };
        let points: Vec<Point> = mirrored(never_falling(mirrored(points)));
        Self::through(points, rate_before, rate_after)
    }

    pub fn at(&self, x: i64) -> i64 {
        let x = in_range(x);
        self.piece(self.find(x, 0), x).1.at(x)
    }

    pub fn point_at(&self, x: i64) -> Point {
        Point::new(x, self.at(x))
    }

    /// Its corners within `range`, with one at each end that is not open.
    pub fn points_within(&self, range: Interval) -> impl Iterator<Item = Point> {
        let end = |x: i64| (x == in_range(x)).then(|| self.point_at(x));
        let first = self.knots.partition_point(|knot| knot.x <= range.start);
        let inside = self.points().skip(first).take_while(move |point| point.x < range.end);
        end(range.start).into_iter().chain(inside).chain(end(range.end))
    }

    /// A faster way to evaluate many readings that are mostly in increasing order.
    #[inline]
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { curve: self, index: 0, span: 0..0, from: self.knots[0], near: 0..0, fixed_rate: 0 }
    }

    /// The readings of the piece that holds `x`, and the knot that it counts from. `index` is what `find` gave.
    #[inline]
    fn piece(&self, index: usize, x: i64) -> (Range<i64>, Knot) {
        let (knot, next) = (self.knots[index], self.knots.get(index + 1));
        if x < knot.x {
            (1 - Stamp::LIMIT..knot.x, Knot { rate: self.rate_before, ..knot })
        } else {
            (knot.x..next.map_or(Stamp::LIMIT, |next| next.x), knot)
        }
    }

    /// The index of the last knot that is not after `x`, or 0. It is most often a little after `hint`.
    fn find(&self, x: i64, hint: usize) -> usize {
        const NEAR: usize = 8;
        let near = self.knots.get(hint..(hint + NEAR).min(self.knots.len())).unwrap_or_default();
        match near.iter().position(|knot| x < knot.x).filter(|&steps| steps > 0) {
            Some(steps) => hint + steps - 1,
            None => self.knots.partition_point(|knot| knot.x <= x).saturating_sub(1),
        }
    }

    /// The corners, in order.
    pub fn points(&self) -> impl DoubleEndedIterator<Item = Point> + ExactSizeIterator + '_ {
        self.knots.iter().map(|knot| Point::new(knot.x, knot.y))
    }

    /// The slopes before the first corner and after the last.
    pub fn end_rates(&self) -> (Rate, Rate) {
        (self.rate_before, self.knots[self.knots.len() - 1].rate)
    }

    /// The same curve, moved right by `dx` and up by `dy`.
    pub fn moved(&self, dx: i64, dy: i64) -> Self {
        let (before, after) = self.end_rates();
        let moved = |Point { x, y }| Point::new(x.saturating_add(dx), y.saturating_add(dy));
        Self::through(self.points().map(moved), before, after)
    }

    /// The function from `y` to `x`.
    pub fn inverse(&self) -> Self {
        let (before, after) = self.end_rates();
        let invert = |rate: Rate| Rate::from_f64(1.0 / rate.to_f64());
        Self::through(self.points().map(|Point { x, y }| Point::new(y, x)), invert(before), invert(after))
    }
}

/// Cuts off whatever part of the lines between `points` lies above a later point.
fn never_falling(points: Vec<Point>) -> Vec<Point> {
    if points.is_sorted_by_key(|point| point.y) {
        return points;
    }
    let mut kept: Vec<Point> = points.last().copied().into_iter().collect();
    for &[point, next] in points.array_windows().rev() {
        let level = kept[kept.len() - 1].y;
        if point.y < level && level < next.y {
            let run =
                (i128::from(level - point.y) * i128::from(next.x - point.x)) / i128::from(next.y - point.y);
            kept.push(Point::new((point.x + run as i64 + 1).min(next.x), level));
        }
        kept.push(Point::new(point.x, point.y.min(level)));
    }
    kept.reverse();
    kept
}

/// A curve, and the piece of it that the last reading fell on.
#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    curve: &'a Curve,
    index: usize,
    span: Range<i64>,
    from: Knot,
    /// The part of `span` in which `fixed_rate` gives the same as the knot's own rate, and nothing can overflow.
    near: Range<i64>,
    fixed_rate: i64,
}

impl Cursor<'_> {
    #[inline(always)]
    pub fn at(&mut self, x: i64) -> i64 {
        if self.near.contains(&x) {
            // The high half of a product needs no shift.
            let scaled = (x - self.from.x) << (i64::BITS - Rate::FRACTION_BITS);
            return self.from.y + ((i128::from(scaled) * i128::from(self.fixed_rate)) >> i64::BITS) as i64;
        }
        self.at_any(x)
    }

    #[inline(never)]
    fn at_any(&mut self, mut x: i64) -> i64 {
        if !self.span.contains(&x) {
            x = in_range(x);
            self.seek(x);
        }
        self.from.at(x)
    }

    #[inline]
    fn seek(&mut self, x: i64) {
        self.index = self.curve.find(x, self.index);
        (self.span, self.from) = self.curve.piece(self.index, x);
        let Knot { x, y, rate } = self.from;
        // A fixed rate is under 2.
        let reach = (Stamp::LIMIT - 1 - y.abs()) / 2;
        (self.near, self.fixed_rate) = match rate.fixed_point() {
            Some(fixed) => (self.span.start.max(x - reach)..self.span.end.min(x + reach), fixed),
            None => (0..0, 0),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through(points: impl IntoIterator<Item = (i64, i64)>, rate_after: f64) -> Curve {
        Curve::through(
            points.into_iter().map(|(x, y)| Point::new(x, y)),
            Rate::ONE,
            Rate::from_f64(rate_after),
        )
    }

    #[test]
    fn follows_its_points_and_continues_beyond_them() {
        let curve = through([(10, 100), (20, 130), (20, 500)], 2.0);
        assert_eq!([0, 10, 15, 19, 20, 25].map(|x| curve.at(x)), [90, 100, 115, 127, 500, 510]);
        assert_eq!([90, 115, 300, 510].map(|y| curve.inverse().at(y)), [0, 15, 20, 25]);
    }

    #[test]
    fn a_cursor_gives_the_same_in_any_order() {
        let points = (0..40).map(|step| (step / 2 * 10, step * 7));
        let curve = through(points, 2.0);
        let mut cursor = curve.cursor();
        for x in (-20..220).chain((0..500).map(|step| step * 37 % 240 - 20)).chain([i64::MAX, i64::MIN]) {
            assert_eq!(cursor.at(x), curve.at(x), "{x}");
        }
    }

    #[test]
    fn a_cursor_gives_the_same_at_any_rate_and_near_the_ends_of_the_range() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut reading =
                || random.i64(1 - Stamp::LIMIT..Stamp::LIMIT) >> random.choice([0, 0, 2, 30]).unwrap();
            let (x, y, readings) = (reading(), reading(), [(); 8].map(|()| reading()));
            let curve = Curve::line(x, y, Rate::from_f64(random.f64() * 3.0));
            let mut cursor = curve.cursor();
            assert_eq!(readings.map(|x| cursor.at(x)), readings.map(|x| curve.at(x)), "{curve:?}");
        }
    }

    #[test]
    fn a_bound_gives_way_only_where_its_points_fall() {
        let points = || [(0, 0), (100, 100), (110, 90), (210, 190)].map(|(x, y)| Point::new(x, y)).to_vec();
        let [under, over] = [Curve::under, Curve::over].map(|make| make(points(), Rate::ONE, Rate::ONE));
        assert_eq!([0, 50, 100, 160].map(|x| under.at(x)), [0, 49, 90, 140]);
        assert_eq!([0, 50, 110, 210].map(|x| over.at(x)), [0, 50, 100, 190]);
    }

    #[test]
    fn a_point_that_would_reorder_is_raised() {
        let curve = through([(0, 50), (10, 40), (20, 60)], 1.0);
        assert_eq!([0, 10, 15].map(|x| curve.at(x)), [50, 50, 55]);
    }
}
