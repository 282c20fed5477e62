//! The system calls that set the wall clock. They show when it was set, but not by how much.

use syncline_clock::Interval;
use syncline_event::{Block, SortShort, Survey, Tid};
use syncline_kernel::{KernelEvent, Syscall};

use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// In nanoseconds: how long a call is taken to last if its return was not recorded.
const LONGEST_CALL: i64 = 10_000_000;

/// The times within which the clock was set, sorted.
pub(crate) struct ClockSettings(pub Vec<Interval>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    stamp: i64,
    tid: Option<Tid>,
    /// `None` on entry; on return, whether it succeeded.
    outcome: Option<bool>,
}

impl Facts for ClockSettings {
    type Item = Call;
    type Builder = Vec<Call>;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Call> {
        let calls = block.events().filter(|&event| reader.vocabulary.sets_clock(reader.source, event));
        let settings = calls.filter_map(|event| {
            let outcome = match reader.read(event)? {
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

    fn finish(mut calls: Vec<Call>, reader: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        calls.sort_short_by_key(|call| call.stamp);
        let longest = reader.ticks(LONGEST_CALL).0;
        let (mut spans, mut calls) = (Vec::new(), calls.into_iter().peekable());
        while let Some(Call { stamp, tid, outcome }) = calls.next() {
            let returned =
                calls.next_if(|next| outcome.is_none() && next.outcome.is_some() && next.tid == tid);
            let (span, outcome) = match (outcome, returned) {
                (None, Some(returned)) => (Interval::new(stamp, returned.stamp), returned.outcome),
                (None, None) => (Interval::new(stamp, stamp.saturating_add(longest)), None),
                (Some(_), _) => (Interval::new(stamp.saturating_sub(longest), stamp), outcome),
            };
            spans.extend((outcome != Some(false)).then_some(span));
        }
        Self(Interval::merged(spans))
    }
}
