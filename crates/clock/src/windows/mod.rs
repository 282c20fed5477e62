//! Alignment from events that are known only to lie in *some* window of another clock.
//!
//! A guest's event lies between a VM entry and the next exit, but which? Picking the window that the
//! estimate points to is circular, and gives a tight, wrong bound. Instead the earliest and the latest
//! possible time are carried from event to event. Each is moved only when it falls in a gap between
//! windows, where no event can be, so a window is chosen only once its neighbours are ruled out.
//!
//! [`search`] tries that from every window, to find the one alignment that survives. [`follow`] then
//! carries it through the whole recording, and gives the moves as [`Evidence`](crate::Evidence).

mod anchors;
mod follow;
mod search;
mod track;

pub use follow::{Followed, follow};
pub use search::{Found, Margin, NoMatch, Search};
pub use track::{Lapse, Seed, Tracker};

use crate::Stamp;
use crate::curve::in_range;

/// The times at which an event can have happened: windows, and the stretches where nothing is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Windows {
    /// Sorted and disjoint, with both ends included. The first and the last are open-ended.
    spans: Vec<(i64, i64)>,
    /// Whether each span was recorded as a window, and is not a hole in the record.
    recorded: Vec<bool>,
}

/// Where a time lies among [`Windows`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    Window,
    /// In a hole, or beyond the record's ends.
    Unknown,
    /// Where no event can be: between the end of one window and the start of the next.
    Gap {
        after: i64,
        before: i64,
    },
}

impl Windows {
    /// `spans` are sorted by their start, and each says whether it is a window (or else a hole). Nothing
    /// is known before the first or after the last. Every span is widened by `slack`.
    pub fn new(spans: impl IntoIterator<Item = ((i64, i64), bool)>, slack: i64) -> Self {
        let spans = spans.into_iter();
        let room = spans.size_hint().0 + 2;
        let mut windows = Self { spans: Vec::with_capacity(room), recorded: Vec::with_capacity(room) };
        for ((start, end), recorded) in spans {
            let [start, end] = [start.saturating_sub(slack), end.saturating_add(slack)].map(in_range);
            if windows.spans.is_empty() {
                windows.push((-Stamp::LIMIT, start - 1), false);
            }
            windows.push((start, end), recorded);
        }
        let end = windows.spans.last().map_or(-Stamp::LIMIT, |last| last.1 + 1);
        windows.push((end, Stamp::LIMIT), false);
        windows
    }

    fn push(&mut self, (start, end): (i64, i64), recorded: bool) {
        match (self.spans.last_mut(), self.recorded.last()) {
            (Some(last), _) if end <= last.1 => {}
            (Some(last), Some(&same)) if start <= last.1 && same == recorded => last.1 = end,
            (last, _) => {
                let start = last.map_or(start, |last| start.max(last.1 + 1));
                self.spans.push((start, end));
                self.recorded.push(recorded);
            }
        }
    }

    /// Every span but the two open ends, as [`new`](Self::new) takes them.
    pub fn spans(&self) -> impl Iterator<Item = ((i64, i64), bool)> + '_ {
        let all = self.spans.iter().copied().zip(self.recorded.iter().copied());
        all.filter(|&((start, end), _)| start > -Stamp::LIMIT && end < Stamp::LIMIT)
    }

    /// About how many windows there are.
    pub fn count(&self) -> usize {
        self.spans.len().saturating_sub(2)
    }

    /// From the start of the first window to the end of the last.
    pub fn extent(&self) -> Option<(i64, i64)> {
        (self.count() > 0).then(|| (self.spans[0].1 + 1, self.spans[self.spans.len() - 1].0 - 1))
    }

    /// Takes constant time when `time` is near the one last given with this `hint`.
    #[inline]
    pub fn spot(&self, time: i64, hint: &mut usize) -> Spot {
        *hint = self.first_ending_from(time, *hint);
        match self.spans[*hint].0 {
            start if time < start => Spot::Gap { after: self.spans[*hint - 1].1, before: start },
            _ if self.recorded[*hint] => Spot::Window,
            _ => Spot::Unknown,
        }
    }

    /// The index of the first span that ends at or after `time`, by a galloping search from `hint`.
    #[inline]
    fn first_ending_from(&self, time: i64, hint: usize) -> usize {
        let last = self.spans.len() - 1;
        let (mut low, mut high, mut stride) = (hint.min(last), hint.min(last), 1);
        while high < last && self.spans[high].1 < time {
            (low, high, stride) = (high + 1, (high + stride).min(last), stride * 2);
        }
        while low > 0 && self.spans[low - 1].1 >= time {
            (low, high, stride) = (low.saturating_sub(stride), low - 1, stride * 2);
        }
        low + self.spans[low..high].partition_point(|span| span.1 < time)
    }

    /// The spans that the times from `least` to `most` touch. `Err` has the span after the gap they are in.
    #[inline]
    fn touched(&self, least: i64, most: i64, hint: usize) -> Result<(usize, usize), usize> {
        let first = self.first_ending_from(least, hint);
        if self.spans[first].0 > most {
            return Err(first);
        }
        if most <= self.spans[first].1 {
            return Ok((first, first));
        }
        let reach = self.first_ending_from(most, first);
        Ok((first, reach - usize::from(self.spans[reach].0 > most)))
    }

    /// How surprising it is, in nats, that a range `width` wide met these spans, if it was dropped among
    /// them at random after a step of length `step`.
    #[inline]
    fn surprise(&self, (first, last): (usize, usize), width: i64, step: i64) -> f32 {
        if last - first > 2 || !self.recorded[first] || !self.recorded[last] {
            return 0.0;
        }
        let (start, end) = (self.spans[first].0, self.spans[last].1);
        let gaps = [start - self.spans[first - 1].1, self.spans[last + 1].0 - end];
        let around: f32 = gaps.map(|gap| (gap / 2).min(step) as f32).iter().sum();
        let length = (end - start) as f32 + 1.0;
        let odds = (length + around) / (length + width as f32);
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
}
