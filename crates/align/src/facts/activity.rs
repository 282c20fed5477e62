//! When an input has events, in whatever order its file holds them.

use syncline_clock::Interval;
use syncline_event::{Block, Survey};

use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// So many of the longest silences of each block are kept.
const SILENCES: usize = 16;

/// Sorted intervals that hold all of its stamps. Its longer silences lie between them.
pub(crate) struct Activity(pub Vec<Interval>);

impl Facts for Activity {
    type Item = Interval;
    type Builder = Vec<Interval>;

    fn items(_: &Reader<'_>, _: usize, block: &Block) -> Vec<Interval> {
        let mut stamps = Vec::from_iter(block.records.iter().filter_map(|record| Some(record.stamp?.get())));
        stamps.sort_unstable();
        let mut gaps = Vec::from_iter(stamps.array_windows().map(|[a, b]| b - a));
        let longest_inside =
            gaps.len().checked_sub(SILENCES + 1).map_or(0, |rank| *gaps.select_nth_unstable(rank).1);
        stamps
            .chunk_by(|a, b| b - a <= longest_inside)
            .map(|run| Interval::new(run[0], run[run.len() - 1]))
            .collect()
    }

    fn finish(all: Vec<Interval>, _: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        Self(Interval::merged(all))
    }
}
