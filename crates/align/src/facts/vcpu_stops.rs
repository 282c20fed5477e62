//! When a host kept a vCPU thread out of its guest, as it does when the guest is paused.

use syncline_clock::windows::{Spot, Windows};
use syncline_clock::{Interval, Ticks};
use syncline_event::Block;
use syncline_kernel::{ExitReason, KernelEvent, TaskState, Topic};

use crate::collect::Reader;

/// In nanoseconds. To pause a guest and resume it takes QEMU two commands, and longer than it takes to emulate a device.
pub(super) const SHORTEST_PAUSE: i64 = 200_000;
/// So many events before a switch are searched for its thread's VM exit.
const LOOK_BACK: usize = 256;

/// Whether the switch at `index` puts a vCPU thread to sleep though its guest has not halted.
pub(super) fn sleeps_without_halt(reader: &Reader<'_>, block: &Block, index: usize) -> bool {
    let switch = block.event(index);
    let earlier = (0..index).rev().take(LOOK_BACK).map(|earlier| block.event(earlier));
    let last = earlier.filter(|event| event.record.cpu == switch.record.cpu).find(|&event| {
        matches!(reader.topic(event), Some(Topic::Switch | Topic::VmEntry | Topic::VmExit | Topic::VmHalt))
    });
    let exit = last.and_then(|event| reader.vocabulary.read_exit(reader.source, event));
    matches!(exit, Some(KernelEvent::VmExit { reason }) if !reason.is_halt() && reason != ExitReason::UNKNOWN)
        && matches!(
            reader.read(switch),
            Some(KernelEvent::Switch { prev_state: TaskState::Sleeping | TaskState::Stopped, .. })
        )
}

/// The times from each of `signs` to the thread's next window, in order, if they last for the `shortest` pause.
pub(super) fn stops(mut signs: Vec<i64>, windows: &Windows, shortest: Ticks) -> Vec<Interval> {
    signs.sort_unstable();
    let mut hint = 0;
    let stop = |start: i64| {
        let end = match windows.spot(start.saturating_add(shortest.0 / 2), &mut hint) {
            Spot::Gap(gap) => gap.end,
            Spot::Unknown => windows.span(hint).end.min(windows.extent()?.end),
            Spot::Window => return None,
        };
        Some(Interval::new(start, end)).filter(|stop| stop.length() >= shortest)
    };
    Interval::merged(signs.into_iter().filter_map(stop))
}
