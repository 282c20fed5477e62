//! Turns one vCPU thread's VM entries and exits into windows, with holes where the host's trace cannot be relied on.

use syncline_clock::windows::{Span, Windows};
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

impl Coverage {
    /// `edges` are sorted stamps, doubled, plus one for an entry. `None` if no entry has its exit.
    pub fn windows(&self, mut edges: impl Iterator<Item = i64>) -> Option<Windows> {
        let (first, mut gaps, mut any) = (edges.next()?, LongestGaps::default(), false);
        let mut last = first;
        let spans = edges.filter_map(|to| {
            let from = std::mem::replace(&mut last, to);
            let times = Interval::new(from >> 1, to >> 1);
            if !is_entry(from) {
                gaps.note(times.length());
            }
            match (is_entry(from), is_entry(to)) {
                (true, false) => {
                    any = true;
                    Some(Span::window(times))
                }
                // A thread that is out of sight can be on any CPU, so a loss on any of them makes a hole.
                (false, true) if !times.overlaps_any(&self.lost) => None,
                _ => Some(Span::hole(times)),
            }
        });
        let windows = Windows::new(spans, self.slack);
        // The guest did not run before the first entry or after the last exit, unless those events were turned on later
        // than the others, or off sooner.
        let before = is_entry(first).then_some(Interval::new(self.times.start, first >> 1));
        let after = (!is_entry(last)).then_some(Interval::new(last >> 1, self.times.end));
        let ends = before.into_iter().chain(after).map(|times| times.widened(Ticks(-1 - self.slack.0)));
        let doubtful = ends.chain(gaps.pauses(&self.silences));
        let doubtful = doubtful.filter(|times| !times.is_empty() && !times.overlaps_any(&self.lost));
        any.then(|| windows.doubting(Interval::merged(doubtful)))
    }
}

fn is_entry(edge: i64) -> bool {
    edge & 1 == 1
}

/// The longest times that a thread stayed out of its guest, in rising order.
#[derive(Default)]
struct LongestGaps([i64; PAUSES + 1]);

impl LongestGaps {
    fn note(&mut self, Ticks(length): Ticks) {
        if length > self.0[0] {
            self.0[0] = length;
            self.0.sort_unstable();
        }
    }

    /// The `silences` of the host that are far longer than the thread otherwise stays out of its guest. Tracing can
    /// be switched off with no notice, though a guest can be paused too. This is settled before any guest is looked
    /// at, so it cannot excuse a wrong match.
    fn pauses(self, silences: &[Interval]) -> impl Iterator<Item = Interval> {
        let usual = self.0[0];
        let is_pause = move |silence: &&Interval| usual > 0 && silence.length().0 / PAUSE_FACTOR > usual;
        silences.iter().filter(is_pause).map(|silence| silence.widened(Ticks(-1)))
    }
}
