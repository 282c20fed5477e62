//! Values that change over time.

use std::sync::atomic::{AtomicUsize, Ordering};

use syncline_clock::{Interval, Time, partition_point_near};

/// From `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Period {
    pub start: Time,
    pub end: Time,
}

impl Period {
    pub const ALWAYS: Self = Self { start: Time(i64::MIN), end: Time(i64::MAX) };

    #[inline]
    pub fn new(start: Time, end: Time) -> Self {
        Self { start, end }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    #[inline]
    pub fn length(self) -> u64 {
        if self.is_empty() { 0 } else { self.end.0.abs_diff(self.start.0) }
    }

    #[inline]
    pub fn contains(self, time: Time) -> bool {
        self.start <= time && time < self.end
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        !self.overlap(other).is_empty()
    }

    #[inline]
    pub fn overlap(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// All time before it, and all time after.
    pub fn outside(self) -> [Self; 2] {
        [Self::new(Self::ALWAYS.start, self.start), Self::new(self.end, Self::ALWAYS.end)]
    }

    /// The same instants, in order and apart from each other.
    pub fn united(spans: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let ends =
            spans.into_iter().filter(|span| !span.is_empty()).map(|span| Interval::new(span.start, span.end));
        Interval::merged(ends).into_iter().map(|span| Self::new(span.start, span.end)).collect()
    }
}

/// A value for every instant. It is the default until it is first set.
#[derive(Debug, Default)]
pub struct Track<T> {
    changes: Vec<(Time, T)>,
    /// Where the last search ended. Walks go forward in small steps, so the next one starts there.
    hint: AtomicUsize,
}

impl<T: Clone> Clone for Track<T> {
    fn clone(&self) -> Self {
        Self { changes: self.changes.clone(), hint: AtomicUsize::new(0) }
    }
}

impl<T: Copy + Default + PartialEq> Track<T> {
    pub const fn new() -> Self {
        Self { changes: Vec::new(), hint: AtomicUsize::new(0) }
    }

    /// How many changes are at `time` or before it.
    #[inline(always)]
    fn count_until(&self, time: Time) -> usize {
        let hint = self.hint.load(Ordering::Relaxed).min(self.changes.len());
        let count = match self.changes[..hint].last() {
            Some(&(since, _)) if since > time => self.count_until_before(time, hint),
            _ => hint + leading(&self.changes[hint..], |it| it.0 <= time),
        };
        if count != hint {
            self.hint.store(count, Ordering::Relaxed);
        }
        count
    }

    /// A search that goes back seldom goes far.
    #[inline(never)]
    fn count_until_before(&self, time: Time, hint: usize) -> usize {
        partition_point_near(hint, hint, |index| self.changes[index].0 <= time)
    }

    /// Sets the value from `time` on, replacing whatever was set for then or later.
    #[inline]
    pub fn set(&mut self, time: Time, value: T) {
        while self.changes.pop_if(|(since, _)| *since >= time).is_some() {}
        if self.changes.last().map_or_else(T::default, |&(_, last)| last) != value {
            self.changes.push((time, value));
        }
    }

    /// Sets the value for `span`, and the default after it.
    #[inline]
    pub fn set_during(&mut self, span: Period, value: T) {
        if !span.is_empty() {
            self.set(span.start, value);
            self.set(span.end, T::default());
        }
    }

    #[inline]
    pub fn at(&self, time: Time) -> T {
        self.around(time).1
    }

    /// The value at `time`, and how long it holds.
    #[inline]
    pub fn around(&self, time: Time) -> (Period, T) {
        let index = self.count_until(time);
        let start = index.checked_sub(1).map_or(Period::ALWAYS.start, |index| self.changes[index].0);
        let end = self.changes.get(index).map_or(Period::ALWAYS.end, |&(since, _)| since);
        (Period::new(start, end), self.before(index))
    }

    #[inline]
    fn before(&self, index: usize) -> T {
        index.checked_sub(1).map_or_else(T::default, |index| self.changes[index].1)
    }

    /// The values during `span`, in slices that cover it exactly. None is empty.
    #[inline]
    pub fn slices(&self, span: Period) -> Slices<'_, T> {
        Slices { cursor: self.cursor(span.start), rest: span }
    }

    /// For many look-ups in order of time, from `start` on.
    #[inline]
    pub fn cursor(&self, start: Time) -> Cursor<'_, T> {
        let count = self.count_until(start);
        Cursor::new(self.before(count), &self.changes[count..])
    }
}

impl<T> Track<T> {
    pub(crate) fn with_capacity(changes: usize) -> Self {
        Self { changes: Vec::with_capacity(changes), hint: AtomicUsize::new(0) }
    }

    pub(crate) fn len(&self) -> usize {
        self.changes.len()
    }

    /// Starts a new slice, even if its value is the same. `time` is after that of every change so far.
    #[inline(always)]
    pub(crate) fn push(&mut self, time: Time, value: T) {
        self.changes.push((time, value));
    }
}

/// Moves forward through a [`Track`].
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'t, T> {
    value: T,
    /// When `value` ends.
    end: Time,
    later: &'t [(Time, T)],
}

impl<'t, T: Copy> Cursor<'t, T> {
    #[inline(always)]
    fn new(value: T, later: &'t [(Time, T)]) -> Self {
        Self { value, end: later.first().map_or(Period::ALWAYS.end, |&(since, _)| since), later }
    }

    /// The value at `time`, and when it ends. `time` must not be earlier than in the previous call.
    #[inline(always)]
    pub fn at(&mut self, time: Time) -> (T, Time) {
        if self.end <= time
            && let [(_, value), later @ ..] = self.later
        {
            *self = Self::new(*value, later);
            if self.end <= time {
                *self = self.far_ahead(time);
            }
        }
        (self.value, self.end)
    }

    #[inline(never)]
    fn far_ahead(self, time: Time) -> Self {
        let (passed, later) = self.later.split_at(leading(self.later, |&(since, _)| since <= time));
        passed.last().map_or(self, |&(_, value)| Self::new(value, later))
    }

    /// Visits what [`Track::slices`] gives. `span` must not start before the previous one ends.
    #[inline(always)]
    pub fn visit(&mut self, mut span: Period, mut visit: impl FnMut(Period, T)) {
        while !span.is_empty() {
            let (value, end) = self.at(span.start);
            visit(Period::new(span.start, end.min(span.end)), value);
            span.start = end;
        }
    }
}

/// Moves forward through the track of whichever CPU a thread is on.
pub(crate) struct CpuCursor<'t, T, F> {
    track_of: F,
    cpu: Option<u32>,
    cursor: Cursor<'t, T>,
}

impl<'t, T: Copy + Default + PartialEq, F: Fn(u32) -> &'t Track<T>> CpuCursor<'t, T, F> {
    pub fn new(track_of: F) -> Self {
        Self { track_of, cpu: None, cursor: Cursor::new(T::default(), &[]) }
    }

    /// For look-ups from `start` on.
    #[inline(always)]
    pub fn on(&mut self, cpu: u32, start: Time) -> &mut Cursor<'t, T> {
        if self.cpu != Some(cpu) {
            (self.cpu, self.cursor) = (Some(cpu), (self.track_of)(cpu).cursor(start));
        }
        &mut self.cursor
    }
}

/// What [`Track::slices`] gives.
#[derive(Clone, Debug)]
pub struct Slices<'t, T> {
    cursor: Cursor<'t, T>,
    rest: Period,
}

impl<T: Copy> Iterator for Slices<'_, T> {
    type Item = (Period, T);

    #[inline(always)]
    fn next(&mut self) -> Option<(Period, T)> {
        if self.rest.is_empty() {
            return None;
        }
        let (value, end) = self.cursor.at(self.rest.start);
        let start = std::mem::replace(&mut self.rest.start, end);
        Some((Period::new(start, end.min(self.rest.end)), value))
    }
}

impl<T: Copy> DoubleEndedIterator for Slices<'_, T> {
    fn next_back(&mut self) -> Option<(Period, T)> {
        if self.rest.is_empty() {
            return None;
        }
        let (first, _) = self.cursor.at(self.rest.start);
        let later = self.cursor.later;
        let inside = &later[..leading(later, |&(since, _)| since < self.rest.end)];
        let (start, value) = inside.last().copied().unwrap_or((self.rest.start, first));
        Some((Period::new(start, std::mem::replace(&mut self.rest.end, start)), value))
    }
}

/// `partition_point`, for a point that is usually near the start.
#[inline(always)]
pub(crate) fn leading<T>(items: &[T], holds: impl Fn(&T) -> bool) -> usize {
    // Counting the first few needs no branch, which would be mispredicted.
    let Some(first) = items.first_chunk::<4>() else {
        return items.iter().filter(|item| holds(item)).count();
    };
    let mut count = first.iter().filter(|item| holds(item)).count();
    if count < first.len() {
        return count;
    }
    while items.get(2 * count).is_some_and(&holds) {
        count *= 2;
    }
    count + items[count..items.len().min(2 * count)].partition_point(holds)
}

/// Times of which nothing is known.
#[derive(Clone, Debug, Default)]
pub(crate) struct Holes(Vec<Period>);

impl Holes {
    pub fn new(spans: impl IntoIterator<Item = Period>) -> Self {
        Self(Period::united(spans))
    }

    /// Until when no hole follows `time`. It is not after `time` if that is in a hole.
    pub fn clear_until(&self, time: Time) -> Time {
        self.0.get(self.0.partition_point(|hole| hole.end <= time)).map_or(Period::ALWAYS.end, |it| it.start)
    }

    /// From where the first hole in `span` starts to where the last ends.
    #[inline]
    pub fn within(&self, span: Period) -> Option<Period> {
        let holes = &self.0[self.0.partition_point(|hole| hole.end <= span.start)..];
        let holes = &holes[..holes.partition_point(|hole| hole.start < span.end)];
        Some(holes.first()?.hull(*holes.last()?).overlap(span))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_from_either_end_and_a_cursor_agree_with_single_look_ups() {
        let mut track = Track::default();
        (1..20).for_each(|step| track.set(Time(step * step / 4), step));
        for (start, end) in (-2..95).flat_map(|start| (start - 1..95).map(move |end| (start, end))) {
            let span = Period::new(Time(start), Time(end));
            let mut expected: Vec<_> = (start..end).map(|time| track.around(Time(time))).collect();
            expected.dedup();
            expected.iter_mut().for_each(|(slice, _)| *slice = slice.overlap(span));
            assert_eq!(Vec::from_iter(track.slices(span)), expected);
            assert!(track.slices(span).rev().eq(expected.iter().copied().rev()));
            let mut visited = Vec::new();
            track.cursor(Time(-9)).visit(span, |slice, value| visited.push((slice, value)));
            assert_eq!(visited, expected);
        }
    }
}
