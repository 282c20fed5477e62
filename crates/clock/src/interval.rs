//! A range of one clock's readings.

use crate::Ticks;

/// Both ends are included. An end of `i64::MIN` or `i64::MAX` is open. It is empty if `end` is before `start`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Interval<T = i64> {
    pub start: T,
    pub end: T,
}

impl<T: Copy + Ord> Interval<T> {
    #[inline]
    pub const fn new(start: T, end: T) -> Self {
        Self { start, end }
    }

    #[inline]
    pub const fn at(reading: T) -> Self {
        Self::new(reading, reading)
    }

    /// The shortest interval that contains all of `readings`.
    pub fn around(readings: impl IntoIterator<Item = T>) -> Option<Self> {
        readings.into_iter().map(Self::at).reduce(Self::hull)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.end < self.start
    }

    #[inline]
    pub fn contains(self, reading: T) -> bool {
        self.start <= reading && reading <= self.end
    }

    #[inline]
    pub fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        !self.intersection(other).is_empty()
    }

    #[inline]
    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    /// The shortest interval that contains both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    #[inline]
    pub fn map<U>(self, mut each: impl FnMut(T) -> U) -> Interval<U> {
        Interval { start: each(self.start), end: each(self.end) }
    }

    /// Sorted, disjoint intervals that cover the same as `intervals`.
    pub fn merged(intervals: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut intervals = Vec::from_iter(intervals);
        intervals.sort_unstable();
        intervals.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        intervals
    }

    /// Whether it overlaps any of `merged`, which are sorted and disjoint.
    pub fn overlaps_any(self, merged: &[Self]) -> bool {
        merged
            .get(merged.partition_point(|each| each.end < self.start))
            .is_some_and(|each| each.start <= self.end)
    }
}

impl Interval {
    pub const ALL: Self = Self::new(i64::MIN, i64::MAX);

    #[inline]
    pub fn length(self) -> Ticks {
        Ticks(self.end.saturating_sub(self.start))
    }

    /// Its parts that are in none of the `merged` intervals. They share their ends with those.
    pub fn without(self, merged: &[Self]) -> impl Iterator<Item = Self> {
        let mut from = self.start;
        let later = merged[merged.partition_point(|each| each.end < self.start)..].iter().copied();
        let inside = later.take_while(move |each| each.start <= self.end).chain([Self::at(self.end)]);
        let parts = inside.map(move |each| Self::new(std::mem::replace(&mut from, each.end), each.start));
        parts.filter(|part| part.start < part.end)
    }

    pub fn middle(self) -> i64 {
        self.start.midpoint(self.end)
    }

    /// Longer by `slack` at each end.
    #[inline]
    pub fn widened(self, slack: Ticks) -> Self {
        Self::new(self.start.saturating_sub(slack.0), self.end.saturating_add(slack.0))
    }

    /// Maps the ends that are not open.
    pub fn map_closed(self, mut each: impl FnMut(i64) -> i64) -> Self {
        self.map(|end| if [i64::MIN, i64::MAX].contains(&end) { end } else { each(end) })
    }

    /// `count` readings, evenly spaced from one end to the other.
    pub fn samples(self, count: usize) -> impl Iterator<Item = i64> {
        let (start, steps) = (i128::from(self.start), count.max(2) as i128 - 1);
        (0..=steps).map(move |step| (start + (i128::from(self.end) - start) * step / steps) as i64)
    }
}
