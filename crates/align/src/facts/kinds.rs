//! Which events can serve as evidence of order, and which keys can match.

use syncline_event::KindId;
use syncline_kernel::Topic;

use crate::collect::Reader;

/// Whether events of this kind are sure to be recorded in the order of the code around them. An NMI can record
/// events, MSR writes among them, between an instruction and its tracepoint, and so can the function tracer.
pub(crate) fn is_outside_nmi(reader: &Reader<'_>, kind: KindId) -> bool {
    match reader.vocabulary.topic(kind) {
        Some(topic) => topic != Topic::GuestMsrWrite,
        None => {
            let name = &reader.about().kinds[kind as usize].name;
            ["sched_", "timer_", "hrtimer_", "tick_"].iter().any(|prefix| name.starts_with(prefix))
        }
    }
}

/// The kind that marks the start of x86's timer interrupt. LTTng puts a prefix before its name.
pub(super) fn timer_interrupt(reader: &Reader<'_>) -> Option<KindId> {
    Some(reader.about().kinds.iter().position(|kind| kind.name.ends_with("local_timer_entry"))? as KindId)
}

/// Keeps the items whose key no other has, sorted by it.
pub(crate) fn keep_unique<T: Copy, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    items.sort_unstable_by_key(&key);
    let mut kept = 0;
    for index in 0..items.len() {
        let repeats = |other: Option<usize>| {
            other.and_then(|other| items.get(other)).is_some_and(|other| key(other) == key(&items[index]))
        };
        // The item before is still in its place, or was moved down and left a copy there.
        if !repeats(index.checked_sub(1)) && !repeats(Some(index + 1)) {
            items[kept] = items[index];
            kept += 1;
        }
    }
    items.truncate(kept);
}
