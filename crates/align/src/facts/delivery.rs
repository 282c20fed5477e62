//! When a packet that a kernel received had surely reached any capture on that machine.
//!
//! The kernel stamps a packet before its `netif_receive_skb` event if some socket has asked for stamps. If none
//! has, the capture takes its own stamp just after that event. So only a later event is a safe limit.

use syncline_event::Block;
use syncline_kernel::Activity;

use crate::collect::Reader;
use crate::epochs::Position;

/// So many events are looked through. Beyond them the limit would be too loose to matter.
const REACH: usize = 64;

/// The stamp of the next event on its CPU that cannot come while the packet `at` is being delivered: another packet's,
/// or the end of the softirq.
pub(crate) fn delivered_by(reader: &Reader<'_>, block: &Block, at: Position) -> Option<i64> {
    let later = (at.index as usize + 1..block.records.len()).take(REACH).map(|index| block.event(index));
    later.filter(|event| event.record.cpu == at.cpu).find_map(|event| match reader.activity(event)? {
        Activity::Packet(_) | Activity::HandlerExit { soft: true } => Some(event.record.stamp?.get()),
        _ => None,
    })
}
