//! Turns one vCPU thread's VM entries and exits into windows, with holes where the host's trace cannot be relied on.

use syncline_clock::windows::{Span, Spot, Windows};
use syncline_clock::{Interval, Ticks};

/// A thread's gaps are compared with its longest but so many, since tracing may have paused more than once.
const PAUSES: usize = 8;
/// A silence of the whole host that is so many times as long as that gap may be a pause in tracing.
const PAUSE_FACTOR: i64 = 4;

/// How complete a host's trace is.
pub(super) struct Coverage {
    /// When all of its CPUs were recorded.
    pub times: Interval,
    /// Where it lost events, sorted.
    pub lost: Vec<Interval>,
    /// Where it has no events at all, sorted.
    pub silences: Vec<Interval>,
    pub slack: Ticks,
}

pub(super) struct ThreadWindows {
    pub windows: Windows,
    /// The entries whose windows are joined to the one before.
    pub hidden_entries: Vec<i64>,
    /// The silences of the whole host between its windows that may be pauses of the guest.
    pub silences: Vec<Interval>,
}

impl Coverage {
    /// `edges` are sorted stamps, doubled, plus one for an entry. `own_losses` are those of the CPUs that the thread was
    /// seen on. `None` if no entry has its exit.
    pub fn windows(
        &self,
        mut edges: impl Iterator<Item = i64>,
        own_losses: &[Interval],
    ) -> Option<ThreadWindows> {
        let (first, mut gaps, mut longest_window) = (edges.next()?, LongestGaps::default(), None);
        let (mut last, mut with_losses, mut hidden_entries) = (first, Vec::new(), Vec::new());
        let spans = edges.filter_map(|to| {
            let from = std::mem::replace(&mut last, to);
            let times = Interval::new(from >> 1, to >> 1);
            if !is_entry(from) {
                gaps.note(times.length());
                hidden_entries.extend((times.length() <= self.slack + self.slack).then_some(times.end));
            }
            match (is_entry(from), is_entry(to)) {
                (true, false) => {
                    longest_window = longest_window.max(Some(times.length()));
                    Some(Span::window(times))
                }
                // A thread that is out of sight can be on any CPU, so a loss on any of them makes a hole.
                (false, true) if !times.overlaps_any(&self.lost) => None,
                (false, true) => {
                    with_losses.push(times);
                    Some(Span::hole(times))
                }
                _ => Some(Span::hole(times)),
            }
        });
        let windows = Windows::new(spans, self.slack);
        let (with_losses, elsewhere): (Vec<_>, Vec<_>) =
            with_losses.into_iter().partition(|gap| gap.overlaps_any(own_losses));
        let absences = self.absences([first, last], with_losses, gaps.usual());
        // A thread seldom visits a CPU only while that is losing events.
        let elsewhere = elsewhere.into_iter().map(|gap| gap.widened(Ticks(-1 - self.slack.0)));
        let doubtful = absences.chain(elsewhere).chain(self.open_windows([first, last], longest_window?));
        let mut silences = Vec::from_iter(self.pauses(&windows, gaps.usual()));
        let doubtful = Interval::merged(doubtful.chain(silences.clone()).filter(|times| !times.is_empty()));
        silences.retain(|&silence| Interval::new(first >> 1, last >> 1).covers(silence));
        Some(ThreadWindows { windows: windows.doubting(doubtful), hidden_entries, silences })
    }

    /// The times by which a window that is open before the `first` edge or after the `last` outlasts the `longest` by far.
    /// KVM's events were probably off then.
    fn open_windows(&self, [first, last]: [i64; 2], longest: Ticks) -> impl Iterator<Item = Interval> {
        let usual = Interval::new(first >> 1, last >> 1).widened(longest.scaled(PAUSE_FACTOR as f64));
        let before = (!is_entry(first)).then_some(Interval::new(self.times.start, usual.start));
        before.into_iter().chain(is_entry(last).then_some(Interval::new(usual.end, self.times.end)))
    }

    /// The times before the `first` edge, after the `last` and in gaps `with_losses`, in which the guest may have been paused.
    fn absences(
        &self,
        [first, last]: [i64; 2],
        with_losses: Vec<Interval>,
        usual_gap: i64,
    ) -> impl Iterator<Item = Interval> {
        let is_long =
            move |gap: &Interval| self.longest_without_losses(*gap) / PAUSE_FACTOR > usual_gap.max(1);
        // The guest did not run before the first entry or after the last exit, unless those events were turned on later
        // than the others, or off sooner.
        let before = Interval::new(self.times.start, first >> 1);
        let after = Interval::new(last >> 1, self.times.end);
        // Beyond a loss it may have run, unless it was absent for long.
        let ends = [
            is_entry(first)
                .then(|| if is_long(&before) { Some(before) } else { self.without_losses(before).last() }),
            (!is_entry(last))
                .then(|| if is_long(&after) { Some(after) } else { self.without_losses(after).next() }),
        ];
        let all = ends.into_iter().flatten().flatten().chain(with_losses.into_iter().filter(is_long));
        all.map(|times| times.widened(Ticks(-1 - self.slack.0)))
    }

    /// The silences that are far longer than a thread usually stays out of its guest. Tracing can be switched off with no
    /// notice, though a guest can be paused too. This is settled before any guest is looked at, so it cannot excuse a wrong
    /// match.
    fn pauses(&self, windows: &Windows, usual_gap: i64) -> impl Iterator<Item = Interval> {
        // A thread that sleeps only a few times has no usual gap, but the host has a usual silence in those times.
        let (mut hint, mut silent) = (0, LongestGaps::default());
        let is_in_gap =
            |silence: &&Interval| matches!(windows.spot(silence.middle(), &mut hint), Spot::Gap(_));
        self.silences.iter().filter(is_in_gap).for_each(|silence| silent.note(silence.length()));
        let usual = usual_gap.max(silent.usual());
        let long = self
            .silences
            .iter()
            .filter(move |silence| usual > 0 && silence.length().0 / PAUSE_FACTOR > usual);
        long.map(|silence| silence.widened(Ticks(-1))).filter(|times| !times.overlaps_any(&self.lost))
    }

    fn longest_without_losses(&self, gap: Interval) -> i64 {
        self.without_losses(gap).map(|part| part.length().0).max().unwrap_or(0)
    }

    /// The parts of `gap` before, between and after its losses. The first and the last can be empty.
    fn without_losses(&self, gap: Interval) -> impl Iterator<Item = Interval> {
        let later = &self.lost[self.lost.partition_point(|loss| loss.end < gap.start)..];
        let inside = &later[..later.partition_point(|loss| loss.start <= gap.end)];
        let starts = [gap.start].into_iter().chain(inside.iter().map(move |loss| loss.end.min(gap.end)));
        let ends = inside.iter().map(move |loss| loss.start.max(gap.start)).chain([gap.end]);
        starts.zip(ends).map(|(start, end)| Interval::new(start, end))
    }
}

fn is_entry(edge: i64) -> bool {
    edge & 1 == 1
}

/// The longest of some lengths, in rising order.
#[derive(Default)]
struct LongestGaps([i64; PAUSES + 1]);

impl LongestGaps {
    fn note(&mut self, Ticks(length): Ticks) {
        if length > self.0[0] {
            self.0[0] = length;
            self.0.sort_unstable();
        }
    }

    fn usual(&self) -> i64 {
        self.0[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silences_in_a_threads_one_long_sleep_are_pauses_only_if_they_are_few() {
        let pauses = |silences: i64| {
            let silence = |number| Interval::new(10_000 + number * 1_000, 10_900 + number * 1_000);
            let (times, silences) = (Interval::new(0, 50_090), (0..silences).map(silence).collect());
            let coverage = Coverage { times, lost: Vec::new(), silences, slack: Ticks(0) };
            let entries = (0..20).map(|number| number * 100).chain([50_000]);
            let edges = entries.flat_map(|entry| [2 * entry + 1, 2 * (entry + 90)]);
            coverage.windows(edges, &[]).unwrap().windows.doubtful().count()
        };
        assert_eq!([2, 30].map(pauses), [2, 0]);
    }
}
