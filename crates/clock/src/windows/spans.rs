//! The times at which an event can have happened.

use crate::curve::in_range;
use crate::readings::partition_point_near;
use crate::{Interval, Readings, Stamp, Ticks};

/// So many spans are tried one by one before a search takes strides.
const WALKED: usize = 4;

/// Windows and holes. A hole is a period that was not recorded. Between them are gaps, where no event can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Windows {
    /// The start and the end of each span. They are sorted and disjoint, and the first and the last are open-ended.
    edges: Readings,
    /// A bit for each span, which is set if it was recorded as a window, and is not a hole in the record.
    recorded: Vec<u64>,
    /// The holes that are only suspected, and may really be gaps. Sorted.
    doubtful: Vec<Interval>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub times: Interval,
    /// If not, it is a hole in the record.
    pub is_window: bool,
}

impl Span {
    pub fn window(times: Interval) -> Self {
        Self { times, is_window: true }
    }

    pub fn hole(times: Interval) -> Self {
        Self { times, is_window: false }
    }
}

/// Where a time lies among [`Windows`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    Window,
    /// In a hole, or beyond the record's ends.
    Unknown,
    /// Between the end of one span and the start of the next, which are this interval's ends.
    Gap(Interval),
}

/// The first and the last of a run of spans, by their indices.
pub(super) type Touched = Interval<usize>;

impl Windows {
    /// `spans` are sorted by their start. Nothing is known before the first or after the last. Every span
    /// is widened by `slack`.
    pub fn new(spans: impl IntoIterator<Item = Span>, slack: Ticks) -> Self {
        let mut windows = Self { edges: Readings::default(), recorded: Vec::new(), doubtful: Vec::new() };
        for Span { times, is_window } in spans {
            let times = times.widened(slack).map(in_range);
            if windows.edges.is_empty() {
                windows.push(Interval::new(-Stamp::LIMIT, times.start - 1), false);
            }
            windows.push(times, is_window);
        }
        let end = windows.edges.last().map_or(-Stamp::LIMIT, |end| end + 1);
        windows.push(Interval::new(end, Stamp::LIMIT), false);
        windows.edges.shrink();
        windows
    }

    /// Marks `silences`, which are sorted, as holes that are only suspected. An alignment has to be found on both
    /// sides of such a hole before it is believed within it.
    pub fn doubting(self, silences: Vec<Interval>) -> Self {
        let inner = self.extent().unwrap_or_default();
        let with_hole = |(span, index): (Span, usize)| {
            let gap = Interval::new(self.end(index - 1) + 1, span.times.start - 1);
            let hole = (!gap.is_empty() && gap.overlaps_any(&silences)).then(|| Span::hole(gap));
            hole.into_iter().chain([span])
        };
        // Beyond the first and the last window there is a hole already.
        let windows = match inner.overlaps_any(&silences) {
            true => Self::new(self.spans().zip(1..).flat_map(with_hole), Ticks(0)),
            false => self,
        };
        Self { doubtful: silences, ..windows }
    }

    /// The holes that are only suspected.
    pub fn doubtful(&self) -> impl Iterator<Item = Interval> + '_ {
        self.doubtful.iter().copied().filter(|silence| self.spot(silence.middle(), &mut 0) == Spot::Unknown)
    }

    /// Whether `times`, which touch these spans, lie in a hole that is only suspected.
    #[inline]
    pub(super) fn is_doubtful(&self, touched: Touched, times: Interval) -> bool {
        if self.is_window(touched.start) || touched.start != touched.end {
            return false;
        }
        match (1..=self.count()).contains(&touched.start) {
            true => self.span(touched.start).overlaps_any(&self.doubtful),
            // Only the near part of an open end can be in doubt.
            false => {
                [self.doubtful.first(), self.doubtful.last()].iter().flatten().any(|each| each.covers(times))
            }
        }
    }

    fn push(&mut self, Interval { start, end }: Interval, recorded: bool) {
        let index = self.len();
        let is_alike = index > 0 && self.is_window(index - 1) == recorded;
        match self.edges.last_mut() {
            Some(last) if end <= *last => {}
            Some(last) if start <= *last && is_alike => *last = end,
            last => {
                let start = last.map_or(start, |last| start.max(*last + 1));
                self.edges.extend([start, end]);
                self.recorded.resize(index / 64 + 1, 0);
                self.recorded[index / 64] |= u64::from(recorded) << (index % 64);
            }
        }
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.edges.len() / 2
    }

    #[inline(always)]
    pub(super) fn is_window(&self, index: usize) -> bool {
        self.recorded[index / 64] >> (index % 64) & 1 == 1
    }

    /// The span with this index, such as a `hint` that [`spot`](Self::spot) has set.
    #[inline(always)]
    pub fn span(&self, index: usize) -> Interval {
        Interval::new(self.start(index), self.end(index))
    }

    #[inline(always)]
    pub(super) fn start(&self, index: usize) -> i64 {
        self.edges.at(2 * index)
    }

    #[inline(always)]
    pub(super) fn end(&self, index: usize) -> i64 {
        self.edges.at(2 * index + 1)
    }

    /// Every span but the two open ends, as [`new`](Self::new) takes them.
    pub fn spans(&self) -> impl Iterator<Item = Span> + '_ {
        (1..=self.count()).map(|index| Span { times: self.span(index), is_window: self.is_window(index) })
    }

    /// About how many windows there are.
    pub fn count(&self) -> usize {
        self.len().saturating_sub(2)
    }

    /// From the start of the first window to the end of the last.
    pub fn extent(&self) -> Option<Interval> {
        (self.count() > 0).then(|| Interval::new(self.start(1), self.end(self.count())))
    }

    /// Up to `count` windows on each side of `time`.
    pub fn near(&self, time: i64, count: usize) -> impl Iterator<Item = Interval> + '_ {
        let middle = self.first_ending_from(time, 0);
        let around = middle.saturating_sub(count)..(middle + count + 1).min(self.len());
        around.filter(|&index| self.is_window(index)).map(|index| self.span(index))
    }

    /// From the first gap to the last. Outside that, no time is ruled out.
    pub fn gapped(&self) -> Option<Interval> {
        let mut gaps = (1..self.len()).filter(|&index| self.end(index - 1) + 1 < self.start(index));
        let first = gaps.next()?;
        Some(Interval::new(self.end(first - 1), self.start(gaps.next_back().unwrap_or(first))))
    }

    /// The windows that lie wholly between the ends of `times`.
    pub fn between(&self, times: Interval) -> impl Iterator<Item = Interval> + '_ {
        let first = self.first_ending_from(times.start, 0);
        let indices = (first..self.len()).take_while(move |&index| self.end(index) < times.end);
        let windows = indices.filter(|&index| self.is_window(index)).map(|index| self.span(index));
        windows.filter(move |window| window.start > times.start)
    }

    /// Takes constant time when `time` is near the one last given with this `hint`.
    #[inline]
    pub fn spot(&self, time: i64, hint: &mut usize) -> Spot {
        *hint = self.first_ending_from(time, *hint);
        match self.start(*hint) {
            start if time < start => Spot::Gap(Interval::new(self.end(hint.saturating_sub(1)), start)),
            _ if self.is_window(*hint) => Spot::Window,
            _ => Spot::Unknown,
        }
    }

    /// Removes any gap from the two ends of `times`. Also returns whether both ends are then in windows. Returns
    /// `None` if all of `times` is in one gap.
    #[inline]
    pub fn trim(&self, times: Interval, hint: &mut usize) -> Option<Span> {
        let touched = self.touched(times, *hint);
        *hint = touched.map_or_else(|next| next, |(touched, _)| touched.start);
        let (touched, hull) = touched.ok()?;
        let is_window = self.is_window(touched.start) && self.is_window(touched.end);
        Some(Span { times: hull.intersection(times), is_window })
    }

    /// The index of the first span that ends at or after `time`. It is most often `hint` or one of the next few.
    #[inline(always)]
    pub(super) fn first_ending_from(&self, time: i64, hint: usize) -> usize {
        self.first_end_from(time, hint).0
    }

    /// The same, with that end.
    #[inline(always)]
    fn first_end_from(&self, time: i64, hint: usize) -> (usize, i64) {
        match (1..self.len()).contains(&hint) && self.end(hint - 1) < time {
            true => self.walk(time, hint),
            false => self.gallop(time, hint),
        }
    }

    /// The same, if no span before `first` ends so late.
    #[inline(always)]
    fn walk(&self, time: i64, first: usize) -> (usize, i64) {
        for index in first..(first + WALKED).min(self.len()) {
            let end = self.end(index);
            if time <= end {
                return (index, end);
            }
        }
        self.gallop(time, first + WALKED)
    }

    fn gallop(&self, time: i64, hint: usize) -> (usize, i64) {
        let index = partition_point_near(self.len() - 1, hint, |index| self.end(index) < time);
        (index, self.end(index))
    }

    /// The spans that `times` touches, and their hull. `Err` has the span after the gap that it is in.
    #[inline(always)]
    pub(super) fn touched(&self, times: Interval, hint: usize) -> Result<(Touched, Interval), usize> {
        let (first, end) = self.first_end_from(times.start, hint);
        let start = self.start(first);
        if start > times.end {
            return Err(first);
        }
        if times.end <= end {
            return Ok((Touched::at(first), Interval::new(start, end)));
        }
        let (reach, end) = self.walk(times.end, first + 1);
        Ok(match self.start(reach) > times.end {
            true => (Touched::new(first, reach - 1), Interval::new(start, self.end(reach - 1))),
            false => (Touched::new(first, reach), Interval::new(start, end)),
        })
    }

    /// The score, in nats, for hitting these spans. It is the negative log of the probability that a range `width`
    /// wide would hit them by chance, after a step of length `step`.
    #[inline]
    pub(super) fn surprise(&self, touched: Touched, hull: Interval, width: Ticks, step: Ticks) -> f32 {
        let Touched { start: first, end: last } = touched;
        // The gaps on both sides count for a step each at most, so a wider range was sure to hit something.
        if last - first > 2 || width.0 / 2 >= step.0 || !self.is_window(first) || !self.is_window(last) {
            return 0.0;
        }
        let gaps = [hull.start - self.end(first - 1), self.start(last + 1) - hull.end];
        let around: f32 = gaps.map(|gap| (gap / 2).min(step.0) as f32).iter().sum();
        let length = hull.length().0 as f32 + 1.0;
        let odds = (length + around) / (length + width.0 as f32);
        if odds > 1.0 { odds.ln() } else { 0.0 }
    }
}

/// Which windows each of a sequence of events must lie in.
#[derive(Clone, Copy, Debug)]
pub enum Allowed<'a> {
    /// The same for all: one guest CPU and its host thread.
    Same(&'a Windows),
    /// Event `n` has `sets[set_of[n]]`: an application's events, on several CPUs or threads.
    Each { sets: &'a [Windows], set_of: &'a [u32] },
}

impl<'a> Allowed<'a> {
    /// The index of an event's set of windows, and that set.
    #[inline]
    pub fn of(self, event: usize) -> (usize, &'a Windows) {
        match self {
            Self::Same(windows) => (0, windows),
            Self::Each { sets, set_of } => (set_of[event] as usize, &sets[set_of[event] as usize]),
        }
    }

    pub fn sets(self) -> &'a [Windows] {
        match self {
            Self::Same(windows) => std::slice::from_ref(windows),
            Self::Each { sets, .. } => sets,
        }
    }

    /// About how many windows there are.
    pub fn count(self) -> usize {
        self.sets().iter().map(Windows::count).sum()
    }

    /// From the start of the first window to the end of the last.
    pub fn extent(self) -> Option<Interval> {
        self.sets().iter().filter_map(Windows::extent).reduce(Interval::hull)
    }
}
