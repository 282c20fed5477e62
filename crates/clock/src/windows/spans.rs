//! The times at which an event can have happened.

use crate::curve::in_range;
use crate::{Interval, Stamp, Ticks};

/// Windows, and the stretches where nothing is known. Between them are gaps, where no event can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Windows {
    /// Sorted and disjoint. The first and the last are open-ended.
    pub(super) spans: Vec<Interval>,
    /// Whether each span was recorded as a window, and is not a hole in the record.
    pub(super) recorded: Vec<bool>,
    /// The holes that may be gaps after all. Sorted.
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
        let spans = spans.into_iter();
        let room = spans.size_hint().0 + 2;
        let mut windows = Self {
            spans: Vec::with_capacity(room),
            recorded: Vec::with_capacity(room),
            doubtful: Vec::new(),
        };
        for Span { times, is_window } in spans {
            let times = times.widened(slack).map(in_range);
            if windows.spans.is_empty() {
                windows.push(Interval::new(-Stamp::LIMIT, times.start - 1), false);
            }
            windows.push(times, is_window);
        }
        let end = windows.spans.last().map_or(-Stamp::LIMIT, |last| last.end + 1);
        windows.push(Interval::new(end, Stamp::LIMIT), false);
        windows
    }

    /// Marks the holes that overlap `silences`, which are sorted, as only suspected. An alignment has to be found
    /// on both sides of such a hole before it is believed within it.
    pub fn doubting(self, silences: Vec<Interval>) -> Self {
        Self { doubtful: silences, ..self }
    }

    /// The holes that are only suspected.
    pub fn doubtful(&self) -> impl Iterator<Item = Interval> + '_ {
        self.doubtful.iter().copied().filter(|silence| self.spot(silence.middle(), &mut 0) == Spot::Unknown)
    }

    #[inline]
    pub(super) fn is_doubtful(&self, touched: Touched) -> bool {
        !self.recorded[touched.start]
            && touched.start == touched.end
            && self.spans[touched.start].overlaps_any(&self.doubtful)
    }

    fn push(&mut self, Interval { start, end }: Interval, recorded: bool) {
        match (self.spans.last_mut(), self.recorded.last()) {
            (Some(last), _) if end <= last.end => {}
            (Some(last), Some(&same)) if start <= last.end && same == recorded => last.end = end,
            (last, _) => {
                let start = last.map_or(start, |last| start.max(last.end + 1));
                self.spans.push(Interval::new(start, end));
                self.recorded.push(recorded);
            }
        }
    }

    /// Every span but the two open ends, as [`new`](Self::new) takes them.
    pub fn spans(&self) -> impl Iterator<Item = Span> + '_ {
        (1..=self.count()).map(|index| Span { times: self.spans[index], is_window: self.recorded[index] })
    }

    /// About how many windows there are.
    pub fn count(&self) -> usize {
        self.spans.len().saturating_sub(2)
    }

    /// From the start of the first window to the end of the last.
    pub fn extent(&self) -> Option<Interval> {
        (self.count() > 0).then(|| self.spans[1].hull(self.spans[self.count()]))
    }

    /// Up to `count` windows on each side of `time`.
    pub fn near(&self, time: i64, count: usize) -> impl Iterator<Item = Interval> + '_ {
        let middle = self.first_ending_from(time, 0);
        let around = middle.saturating_sub(count)..(middle + count + 1).min(self.spans.len());
        around.filter(|&index| self.recorded[index]).map(|index| self.spans[index])
    }

    /// Takes constant time when `time` is near the one last given with this `hint`.
    #[inline]
    pub fn spot(&self, time: i64, hint: &mut usize) -> Spot {
        *hint = self.first_ending_from(time, *hint);
        match self.spans[*hint].start {
            start if time < start => Spot::Gap(Interval::new(self.spans[hint.saturating_sub(1)].end, start)),
            _ if self.recorded[*hint] => Spot::Window,
            _ => Spot::Unknown,
        }
    }

    /// `times`, less the gaps at its two ends, and whether both ends are then in windows. `None` if all of
    /// it is in one gap.
    #[inline]
    pub fn trim(&self, times: Interval, hint: &mut usize) -> Option<Span> {
        let touched = self.touched(times, *hint);
        *hint = touched.map_or_else(|next| next, |touched| touched.start);
        let touched = touched.ok()?;
        let is_window = self.recorded[touched.start] && self.recorded[touched.end];
        Some(Span { times: self.hull(touched).intersection(times), is_window })
    }

    #[inline]
    pub(super) fn hull(&self, touched: Touched) -> Interval {
        Interval::new(self.spans[touched.start].start, self.spans[touched.end].end)
    }

    /// The index of the first span that ends at or after `time`. It is most often `hint` or the next.
    #[inline(always)]
    pub(super) fn first_ending_from(&self, time: i64, hint: usize) -> usize {
        match self.spans.get(hint.wrapping_sub(1)..hint + 2) {
            Some([before, at, after]) if before.end < time && time <= after.end => {
                hint + usize::from(at.end < time)
            }
            _ => self.gallop(time, hint),
        }
    }

    fn gallop(&self, time: i64, hint: usize) -> usize {
        let last = self.spans.len() - 1;
        let (mut low, mut high, mut stride) = (hint.min(last), hint.min(last), 1);
        while high < last && self.spans[high].end < time {
            (low, high, stride) = (high + 1, (high + stride).min(last), stride * 2);
        }
        while low > 0 && self.spans[low - 1].end >= time {
            (low, high, stride) = (low.saturating_sub(stride), low - 1, stride * 2);
        }
        low + self.spans[low..high].partition_point(|span| span.end < time)
    }

    /// The spans that `times` touches. `Err` has the span after the gap that it is in.
    #[inline]
    pub(super) fn touched(&self, times: Interval, hint: usize) -> Result<Touched, usize> {
        let first = self.first_ending_from(times.start, hint);
        if self.spans[first].start > times.end {
            return Err(first);
        }
        if times.end <= self.spans[first].end {
            return Ok(Touched::at(first));
        }
        let reach = self.first_ending_from(times.end, first);
        Ok(Touched::new(first, reach - usize::from(self.spans[reach].start > times.end)))
    }

    /// How surprising it is, in nats, that a range `width` wide met these spans, if it was dropped among
    /// them at random after a step of length `step`.
    #[inline]
    pub(super) fn surprise(&self, touched: Touched, width: Ticks, step: Ticks) -> f32 {
        let Touched { start: first, end: last } = touched;
        if last - first > 2 || !self.recorded[first] || !self.recorded[last] {
            return 0.0;
        }
        let Interval { start, end } = self.hull(touched);
        let gaps = [start - self.spans[first - 1].end, self.spans[last + 1].start - end];
        let around: f32 = gaps.map(|gap| (gap / 2).min(step.0) as f32).iter().sum();
        let length = (end - start) as f32 + 1.0;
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
    /// The windows of an event, and a number that tells them from the others.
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
