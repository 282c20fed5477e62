//! The rules for what a CPU's context switches prove. `T` is a timestamp, or a time on the timeline.
//!
//! A run is listed only where the trace proves it. Everything else is a hole: before a CPU's first event, after its
//! last, where events were lost, where tracing was paused, and between two switches that disagree.

use syncline_clock::{Interval, Stamp};
use syncline_event::{SortShort, Tid};

use crate::TaskState;

/// A thread was on a CPU from `start` to `end`. The idle task, 0, has runs too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run<T = Stamp> {
    pub start: T,
    pub end: T,
    pub tid: Tid,
    /// Whether `start` is a context switch. If not, it is the end of a hole, and the thread may have run before.
    pub switched_in: bool,
    /// The state that it left in. `None` if `end` is the edge of a hole.
    pub switched_out: Option<TaskState>,
}

/// When one CPU was recorded.
#[derive(Clone, Debug, Default)]
pub struct Coverage<T> {
    /// The times between its holes, in order. Each includes its end.
    recorded: Vec<(T, T)>,
    /// The times of its first and its last event, unless events were lost beyond them.
    intact_ends: (Option<T>, Option<T>),
}

impl<T: Copy + Ord> Coverage<T> {
    /// `first` and `last` are the times of the CPU's events. An open end of a loss is the CPU's own.
    pub fn new((first, last): (T, T), losses: &[(Option<T>, Option<T>)], pauses: &[(T, T)]) -> Self {
        let lost = losses.iter().map(|(after, before)| (after.unwrap_or(first), before.unwrap_or(last)));
        let mut holes: Vec<_> = lost.chain(pauses.iter().copied()).collect();
        holes.sort_short();
        let (mut recorded, mut start) = (Vec::new(), first);
        for (end, resume) in holes.into_iter().chain([(last, last)]) {
            recorded.extend((start <= end).then_some((start, end)));
            start = start.max(end).max(resume);
        }
        let has_start = losses.iter().all(|(after, _)| after.is_some_and(|after| after >= first));
        let has_end = losses.iter().all(|(_, before)| before.is_some_and(|before| before <= last));
        Self { recorded, intact_ends: (has_start.then_some(first), has_end.then_some(last)) }
    }

    /// The times at which recording starts, or starts again.
    pub fn starts(&self) -> impl Iterator<Item = T> {
        self.recorded.iter().map(|&(start, _)| start)
    }

    #[inline]
    fn around(&self, time: T) -> Option<(T, T)> {
        let next = self.recorded.get(self.recorded.partition_point(|&(_, end)| end < time));
        next.copied().filter(|&(start, _)| start <= time)
    }

    /// The runs between a switch that puts a thread on the CPU and the next switch, which takes one off. Either is
    /// `None` at an end of the trace. There is one run if they agree and no hole lies between, and otherwise up to two.
    #[inline]
    pub fn runs(&self, entered: Option<(T, Tid)>, left: Option<(T, Tid, TaskState)>) -> [Option<Run<T>>; 2] {
        let mut earlier = entered.and_then(|(start, tid)| {
            Some(Run { start, end: self.around(start)?.1, tid, switched_in: true, switched_out: None })
        });
        let mut later = left.and_then(|(end, tid, state)| {
            Some(Run { start: self.around(end)?.0, end, tid, switched_in: false, switched_out: Some(state) })
        });
        if let (Some(earlier), Some(later)) = (&mut earlier, &mut later)
            && later.end <= earlier.end
        {
            if earlier.tid == later.tid {
                return [Some(Run { start: earlier.start, switched_in: true, ..*later }), None];
            }
            (earlier.end, later.start) = (earlier.start, later.end);
        }
        [earlier, later]
    }

    /// Takes the CPU's first thread to have run from `start`, and its last until `end`, unless events were lost there.
    /// `run` comes before the CPU's first switch or after its last.
    ///
    /// That is right if all CPUs were recorded for the same time. It must not be used as evidence for a bound.
    pub fn extend(&self, run: &mut Run<T>, (start, end): (T, T)) {
        if !run.switched_in && self.intact_ends.0 == Some(run.start) {
            run.start = start;
        }
        if run.switched_out.is_none() && self.intact_ends.1 == Some(run.end) {
            run.end = end;
        }
    }
}

/// Finds where tracing was switched off, which leaves no mark. No CPU switched for far longer than usual, and at least
/// one resumed with a different thread. The other CPUs may have the same thread by chance.
pub struct PauseSearch {
    /// The mean time from a switch to the next, on any CPU.
    usual: u64,
    /// The long times between two switches of one CPU that disagree, in order.
    suspects: Vec<Interval>,
}

impl PauseSearch {
    /// The trace has so many `switches`, from the start of `all` to its end.
    pub fn new(switches: u64, all: Interval, disagreeing: impl Iterator<Item = Interval>) -> Self {
        let mut search = Self { usual: all.end.abs_diff(all.start) / switches.max(1), suspects: Vec::new() };
        search.suspects = disagreeing.filter(|&it| search.is_long(it)).collect();
        search.suspects.sort_short();
        search
    }

    fn is_long(&self, Interval { start, end }: Interval) -> bool {
        const TIMES_THE_USUAL: u64 = 100;
        start < end && end.abs_diff(start) / TIMES_THE_USUAL > self.usual
    }

    /// Every pause lies within one of these.
    pub fn suspects(&self) -> &[Interval] {
        &self.suspects
    }

    /// `switches` are the times of all CPUs' switches during the suspects, in order. Others do no harm.
    pub fn pauses(&self, switches: impl Iterator<Item = i64>) -> Vec<Interval> {
        let (mut suspects, mut previous, mut reach) = (self.suspects.iter().peekable(), None, None);
        let silences = switches.filter_map(|time| Some(Interval::new(previous.replace(time)?, time)));
        let is_inside_suspect = |silence: &Interval| {
            while let Some(suspect) = suspects.next_if(|it| it.start <= silence.start) {
                reach = reach.max(Some(suspect.end));
            }
            reach >= Some(silence.end)
        };
        silences.filter(|&it| self.is_long(it)).filter(is_inside_suspect).collect()
    }
}
