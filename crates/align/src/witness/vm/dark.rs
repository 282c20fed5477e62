//! Holes in a host's record that nothing but its silence shows.

use syncline_clock::Curve;
use syncline_event::{Block, ReadError};

use crate::facts::Trace;
use crate::witness::windowed::Sequence;

/// Whether the host recorded nothing at all while the guest's events fell in `gap`, as when tracing is
/// switched off, which leaves no notice.
pub(super) fn was_dark(
    host: &Trace<'_>,
    sequence: &Sequence<'_>,
    estimate: &Curve,
    gap: (i64, i64),
) -> Result<bool, ReadError> {
    let index_of = |time: i64| sequence.stamps.partition_point(|&stamp| estimate.at(stamp) < time);
    let inside = &sequence.stamps[index_of(gap.0 + 1)..index_of(gap.1).max(index_of(gap.0 + 1))];
    if inside.len() < 2 {
        return Ok(false);
    }
    // The first and the last of them may have come before and after the dark.
    let (from, to) =
        (estimate.at(inside[inside.len() / 8]), estimate.at(inside[inside.len() - 1 - inside.len() / 8]));
    let mut block = Block::default();
    for (index, survey) in host.survey.blocks.iter().enumerate() {
        if survey.span.is_some_and(|(first, last)| first.get() <= to && from <= last.get()) {
            host.input.source.read_block(index, &mut block)?;
            if block
                .records
                .iter()
                .filter_map(|record| record.stamp)
                .any(|stamp| (from..=to).contains(&stamp.get()))
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
