//! The kinds of evidence, in words for someone who has not read the manual.

use syncline_event::text::grouped;

const PACKETS: &str = "A packet is sent before it is received.";

/// For each name in [`Finding::witnesses`](crate::Finding::witnesses): what to call one piece and several,
/// and why it is evidence.
#[rustfmt::skip]
const KINDS: &[(&str, [&str; 2], &str)] = &[
    ("VM window", ["VM entry and exit", "VM entries and exits"],
        "A guest's events can only happen while its vCPU runs."),
    ("MSR key", ["timer write", "timer writes"],
        "The guest and its host both record each value that the guest writes to its timer."),
    ("run window", ["period when a thread ran", "periods when its threads ran"],
        "A thread can only record an event while it is on a CPU."),
    ("write", ["write call", "write calls"],
        "A log line gets its timestamp before the call that writes it."),
    ("TCP segment", ["TCP segment", "TCP segments"], PACKETS),
    ("packet", ["packet", "packets"], PACKETS),
    ("net event", ["net event", "net events"],
        "The kernel traced the same packets that were captured."),
    ("span edge", ["span start or end", "span starts and ends"],
        "A server's span starts after its client's, and ends first if the client waited."),
    ("pair", ["pair of events", "pairs of events"],
        "The event that --pair names first happened before the other."),
    ("round trip", ["round trip", "round trips"],
        "One machine's clock was read between another machine's request and the reply."),
    ("shared context switch", ["shared context switch", "shared context switches"],
        "Both tracers recorded the same context switches."),
    ("clock reading", ["clock reading", "clock readings"],
        "The clock log read both clocks at almost the same moment."),
    ("clock snapshot", ["clock snapshot", "clock snapshots"],
        "Perfetto read both clocks at almost the same moment."),
    ("timer reading", ["timer event", "timer events"],
        "The kernel's timer events contain a reading of the monotonic clock."),
    ("KVM TSC offset", ["TSC offset", "TSC offsets"],
        "KVM reports the offset between a guest's TSC and its host's."),
    ("exported bound", ["exported bound", "exported bounds"],
        "Syncline wrote this file, and stored the bounds in it."),
];

/// `19,700 VM entries and exits`.
pub fn amount(name: &str, count: u64) -> String {
    let noun = KINDS.iter().find(|kind| kind.0 == name).map_or(name, |kind| kind.1[usize::from(count != 1)]);
    format!("{} {noun}", grouped(count))
}

/// A sentence on why this kind of evidence says something about the offset.
pub fn reason(name: &str) -> Option<&'static str> {
    KINDS.iter().find(|kind| kind.0 == name).map(|kind| kind.2)
}
