//! Detects a trace whose clock is coarser than its stamps, which nothing declares. On some ARM boards it comes from a counter
//! of 32,768 Hz, and a kernel with no counter at all advances it at each timer tick.

use syncline_event::{Clock, Gaps, SlowCounter};

/// Is given a trace's stamps in nanoseconds.
pub(crate) struct CoarseClock {
    counter: SlowCounter,
    gaps: Gaps,
}

impl Default for CoarseClock {
    fn default() -> Self {
        Self { counter: SlowCounter::default(), gaps: Gaps::of_a_file() }
    }
}

impl CoarseClock {
    #[inline]
    pub fn add(&mut self, stamp: i64) {
        self.counter.add(stamp);
        self.gaps.add(stamp);
    }

    /// Adds a tick to the resolution of `clock`, if the stamps have shown one.
    pub fn allow_for(&self, clock: &mut Clock) {
        if clock.rate.is_none() {
            return;
        }
        // On a coarse clock many events share a stamp. Without that, gaps of whole ticks are just periodic work.
        let tick = self.gaps.show_a_cached_time(clock.resolution).then(|| self.gaps.tick(clock.resolution));
        if let Some(tick) = tick.flatten() {
            clock.allow_for_tick(tick);
        } else {
            self.counter.allow_for(clock);
        }
    }
}
