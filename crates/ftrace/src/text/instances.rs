//! Tells whether the buffer instances in one text have different clocks, which the text does not say.

use rustc_hash::FxHashMap;
use syncline_event::Tid;

/// In nanoseconds: a thread records a few events after the switch that takes it off its CPU, but not for so long.
const SWITCHING: u64 = 100_000;
/// The clocks differ if one event in so many is of a thread that is not running.
const TELLING: u64 = 16;

/// Holds each instance's events against the context switches of the others.
#[derive(Default)]
pub(super) struct Instances {
    first: Option<Vec<u8>>,
    are_several: bool,
    threads: FxHashMap<Tid, Thread>,
    checked: u64,
    impossible: u64,
}

/// What a thread's last switch says of it.
#[derive(Default)]
struct Thread {
    instance: Vec<u8>,
    /// `None` while it runs.
    left_at: Option<u64>,
    /// Its events in other instances since then. They count once its next switch shows that none is missing.
    events: u64,
}

impl Instances {
    /// `next` gives the thread that takes over the CPU, if the event is a switch.
    pub fn add(&mut self, instance: &[u8], tid: Tid, stamp: u64, next: impl FnOnce() -> Option<Tid>) {
        self.are_several |= self.first.get_or_insert_with(|| instance.to_vec()) != instance;
        if !self.are_several {
            return;
        }
        if let Some(next) = next() {
            self.switch(instance, tid, Some(stamp));
            self.switch(instance, next, None);
        } else if let Some(thread) = self.threads.get_mut(&tid).filter(|it| it.instance != instance) {
            self.checked += 1;
            thread.events +=
                u64::from(thread.left_at.is_some_and(|left| stamp.saturating_sub(left) > SWITCHING));
        }
    }

    fn switch(&mut self, instance: &[u8], tid: Tid, left_at: Option<u64>) {
        // Every CPU has an idle thread with this id.
        if tid == 0 {
            return;
        }
        let thread = self.threads.entry(tid).or_default();
        self.impossible += if left_at.is_none() && thread.instance == instance { thread.events } else { 0 };
        (thread.left_at, thread.events) = (left_at, 0);
        instance.clone_into(&mut thread.instance);
    }

    pub fn note_loss(&mut self) {
        self.threads.clear();
    }

    pub fn have_different_clocks(&self) -> bool {
        self.impossible >= 2 && self.impossible * TELLING > self.checked
    }
}
