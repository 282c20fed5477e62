//! What was made of an event's thread, kept for as long as the thread stays the same.

use syncline_clock::Interval;
use syncline_event::Tid;

use crate::Entry;

const SLOTS: usize = 256;
const NEVER: Interval = Interval::new(0, -1);

/// Remembers a value for each input, CPU and [`Thread`](crate::Thread) that it has lately seen.
pub struct ThreadCache<T>(Box<[Slot<T>; SLOTS]>);

struct Slot<T> {
    input: usize,
    cpu: Option<u32>,
    /// As the event gives it.
    tid: Tid,
    /// The stamps for which the value holds.
    stamps: Interval,
    value: T,
}

impl<T: Default> Default for ThreadCache<T> {
    fn default() -> Self {
        let empty = |_| Slot { input: 0, cpu: None, tid: 0, stamps: NEVER, value: T::default() };
        Self(Box::new(std::array::from_fn(empty)))
    }
}

impl<T> ThreadCache<T> {
    /// What `make` gives, which must depend only on the event's input, CPU and [`thread`](Entry::thread).
    #[inline(always)]
    pub fn get(&mut self, entry: &Entry, make: impl FnOnce() -> T) -> &T {
        let (input, record) = (entry.position.input, entry.event.record);
        let (cpu, tid) = (record.cpu, record.tid.unwrap_or(0));
        let hash = (tid as usize).wrapping_add(37 * cpu.unwrap_or(0) as usize).wrapping_add(101 * input);
        let slot = &mut self.0[hash % SLOTS];
        let is_known = (slot.input, slot.cpu, Some(slot.tid)) == (input, cpu, record.tid)
            && record.stamp.is_some_and(|stamp| slot.stamps.contains(stamp.get()));
        if !is_known {
            let stamps = entry.timeline.threads.unchanged_span(&entry.placed_event()).unwrap_or(NEVER);
            *slot = Slot { input, cpu, tid, stamps, value: make() };
        }
        &slot.value
    }
}
