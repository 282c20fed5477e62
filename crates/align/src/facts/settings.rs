//! The system calls that set the wall clock. They show when it was set, but not by how much.

use syncline_clock::merged;
use syncline_event::{Block, Source, Tid};
use syncline_kernel::{KernelEvent, Syscall, Vocabulary};

/// In nanoseconds: how long a call is taken to last if its return was not recorded.
const LONGEST_CALL: f64 = 1e7;

#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    stamp: i64,
    tid: Option<Tid>,
    /// `None` on entry; on return, whether it succeeded.
    outcome: Option<bool>,
}

pub(super) fn part(source: &dyn Source, vocabulary: &Vocabulary, block: &Block) -> Vec<Call> {
    let calls = block.events().filter(|&event| vocabulary.sets_clock(source, event));
    let settings = calls.filter_map(|event| {
        let outcome = match vocabulary.read(source, event)? {
            KernelEvent::SyscallEnter { call: Syscall::SetClock } => None,
            KernelEvent::SyscallExit { call: Syscall::SetClock, result } => {
                Some(result.is_none_or(|result| result >= 0))
            }
            _ => return None,
        };
        Some(Call { stamp: event.record.stamp?.get(), tid: event.record.tid, outcome })
    });
    settings.collect()
}

/// The times within which the clock was set, sorted. `rate` is the trace's units per nanosecond.
pub(super) fn spans(mut calls: Vec<Call>, rate: f64) -> Vec<(i64, i64)> {
    calls.sort_by_key(|call| call.stamp);
    let longest = (LONGEST_CALL * rate) as i64;
    let mut spans = Vec::new();
    let mut calls = calls.into_iter().peekable();
    while let Some(call) = calls.next() {
        let returned =
            calls.next_if(|next| call.outcome.is_none() && next.outcome.is_some() && next.tid == call.tid);
        match (call.outcome, returned) {
            (None, Some(returned)) => spans.extend(
                returned.outcome.filter(|&succeeded| succeeded).map(|_| (call.stamp, returned.stamp)),
            ),
            (None, None) => spans.push((call.stamp, call.stamp.saturating_add(longest))),
            (Some(succeeded), _) => {
                spans.extend(succeeded.then_some((call.stamp.saturating_sub(longest), call.stamp)))
            }
        }
    }
    merged(spans)
}
