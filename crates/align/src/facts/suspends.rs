//! When a kernel was suspended.

use syncline_event::{Block, ClockKind, Survey};
use syncline_kernel::Topic;

use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// The stamps of the stages of each suspend and resume, unless the trace's clock goes on during one.
pub(crate) struct Suspends(pub Vec<i64>);

impl Facts for Suspends {
    type Item = i64;
    type Builder = Vec<i64>;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<i64> {
        let stages = block.events().filter(|&event| reader.topic(event) == Some(Topic::Suspend));
        stages.filter_map(|event| Some(event.record.stamp?.get())).collect()
    }

    fn finish(stamps: Vec<i64>, reader: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        let goes_on =
            matches!(reader.about().clock.kind, ClockKind::Boot | ClockKind::Tai | ClockKind::Realtime);
        Self(if goes_on { Vec::new() } else { stamps })
    }
}
