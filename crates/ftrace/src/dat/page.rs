//! The kernel's ring buffer page: a stamp, a length, and records that each add to the stamp.

use std::ops::Range;

use syncline_clock::Stamp;
use syncline_event::{Block, Loss, Record};
use syncline_tracepoint::{ByteOrder, Tracepoints};

pub(crate) const DELTA_BITS: u32 = 27;
/// The part of the word after a page's timestamp that holds the length of its data.
pub const LENGTH_MASK: u64 = (1 << 27) - 1;
/// Set in that word if events were lost before the page.
pub const LOST_EVENTS: u64 = 1 << 31;
pub(crate) const LOST_COUNT_STORED: u64 = 1 << 30;
/// An absolute stamp has this many bits.
pub(crate) const STAMP_BITS: u32 = 59;

pub(crate) const LONG_EVENT: u64 = 0;
pub(crate) const PADDING: u64 = 29;
pub(crate) const TIME_EXTEND: u64 = 30;
pub(crate) const TIME_STAMP: u64 = 31;

/// Adds the events of the page at `place` in the block's bytes, which may end inside it.
/// An event that no format describes gets the kind after the last.
pub(super) fn decode(
    tracepoints: &Tracepoints,
    cpu: u32,
    place: Range<usize>,
    block: &mut Block,
) -> Result<(), &'static str> {
    // Each byte order gets a loop of its own.
    match tracepoints.abi().order {
        ByteOrder::Little => decode_in(ByteOrder::Little, tracepoints, cpu, place, block),
        ByteOrder::Big => decode_in(ByteOrder::Big, tracepoints, cpu, place, block),
    }
}

#[inline(always)]
fn decode_in(
    order: ByteOrder,
    tracepoints: &Tracepoints,
    cpu: u32,
    place: Range<usize>,
    block: &mut Block,
) -> Result<(), &'static str> {
    let long_bytes = tracepoints.abi().long_bytes;
    let page = &block.bytes[place.start..place.end.min(block.bytes.len())];
    let (Some(mut time), Some(commit)) = (order.unsigned(page, 0, 8), order.unsigned(page, 8, long_bytes))
    else {
        return Ok(());
    };
    let mut offset = 8 + long_bytes;
    let end = offset + (commit & LENGTH_MASK) as usize;
    if end > place.len() {
        return Err("a page claims more data than fits in it");
    }
    if commit & LOST_EVENTS != 0 {
        let count = order.unsigned(page, end, long_bytes).filter(|_| commit & LOST_COUNT_STORED != 0);
        let position = block.records.len();
        block.losses.push(Loss { cpu: Some(cpu), after: None, before: None, position, count });
    }
    let overrun = if end > page.len() { Ok(()) } else { Err("an event runs past the end of its page") };
    let data = &page[..end.min(page.len())];
    let undescribed = (tracepoints.formats().len() as u32, None);

    while offset < end {
        let Some(word) = order.u32(data, offset).map(u64::from) else { return overrun };
        let (class, delta) = match order {
            ByteOrder::Little => (word & 31, word >> 5),
            ByteOrder::Big => (word >> DELTA_BITS, word & ((1 << DELTA_BITS) - 1)),
        };
        offset += 4;
        let size = if (1..PADDING).contains(&class) {
            4 * class as usize
        } else if class == PADDING && delta == 0 {
            break;
        } else {
            let Some(argument) = order.u32(data, offset).map(u64::from) else { return overrun };
            if class != LONG_EVENT {
                time = match class {
                    TIME_STAMP => absolute(time, argument << DELTA_BITS | delta),
                    TIME_EXTEND => time.wrapping_add(argument << DELTA_BITS | delta),
                    _ => time.wrapping_add(delta),
                };
                offset += if class == PADDING { argument as usize } else { 4 };
                continue;
            }
            offset += 4;
            // The length counts its own four bytes.
            argument.checked_sub(4).ok_or("an event has no length")?.next_multiple_of(4) as usize
        };
        time = time.wrapping_add(delta);
        let Some(event) = data.get(offset..offset + size) else { return overrun };
        let (kind, tid) = tracepoints.identify(event).unwrap_or(undescribed);
        let stamp = Stamp::new(time).ok_or("an event's timestamp is out of range")?;
        let start = (place.start + offset) as u32;
        block.records.push(Record {
            stamp: Some(stamp),
            kind,
            cpu: Some(cpu),
            tid,
            payload: start..start + size as u32,
        });
        offset += size;
    }
    Ok(())
}

/// Gives an absolute stamp the top bits of the running time, as the kernel's own reader does.
fn absolute(running: u64, low_bits: u64) -> u64 {
    let top = running >> STAMP_BITS << STAMP_BITS;
    let wrapped =
        top != 0 && (top | low_bits) < running && running - (top | low_bits) > 1 << (STAMP_BITS - 1);
    (top | low_bits).wrapping_add(u64::from(wrapped) << STAMP_BITS)
}

#[cfg(test)]
mod tests {
    use syncline_tracepoint::Abi;

    use super::*;

    /// Decodes a page whose records are given as a class, a delta and the words that follow.
    fn decode_page(start: u64, flags: u64, records: &[(u64, u32, &[u32])]) -> Result<Block, &'static str> {
        let words =
            records.iter().flat_map(|&(class, delta, rest)| [&[delta << 5 | class as u32], rest].concat());
        let data: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        let bytes =
            [&start.to_le_bytes()[..], &(data.len() as u64 | flags).to_le_bytes(), &data, &[0; 8]].concat();
        let tracepoints = Tracepoints::new(Abi { order: ByteOrder::Little, long_bytes: 8 }, Vec::new());
        let mut block = Block { bytes, ..Block::default() };
        decode(&tracepoints, 0, 0..block.bytes.len(), &mut block).map(|()| block)
    }

    fn stamps(start: u64, records: &[(u64, u32, &[u32])]) -> Vec<i64> {
        decode_page(start, 0, records)
            .unwrap()
            .records
            .iter()
            .map(|record| record.stamp.unwrap().get())
            .collect()
    }

    #[test]
    fn a_discarded_event_still_takes_its_time() {
        assert_eq!(stamps(100, &[(1, 1, &[0]), (PADDING, 10, &[8, 0]), (1, 2, &[0])]), [101, 113]);
    }

    #[test]
    fn padding_with_no_delta_ends_the_page() {
        assert_eq!(stamps(100, &[(1, 1, &[0]), (PADDING, 0, &[]), (1, 2, &[0])]), [101]);
    }

    #[test]
    fn an_absolute_stamp_keeps_the_top_bits_and_carries_into_them() {
        let records: [(u64, u32, &[u32]); 2] = [(TIME_STAMP, 5, &[1]), (1, 0, &[0])];
        assert_eq!(stamps(3 << 59, &records), [(3 << 59) + (1 << 27) + 5]);
        assert_eq!(stamps((4 << 59) - 1, &records), [(4 << 59) + (1 << 27) + 5]);
    }

    #[test]
    fn a_loss_is_seen_when_the_page_starts_with_an_extend() {
        let block = decode_page(0, LOST_EVENTS, &[(TIME_EXTEND, 1, &[2]), (1, 0, &[0])]).unwrap();
        assert_eq!(
            block.losses,
            [Loss { cpu: Some(0), after: None, before: None, position: 0, count: None }]
        );
        assert_eq!(block.records[0].stamp, Stamp::new((2 << 27) + 1));
    }

    #[test]
    fn an_event_longer_than_its_page_is_damage() {
        assert_eq!(
            decode_page(0, 0, &[(LONG_EVENT, 0, &[400])]).err(),
            Some("an event runs past the end of its page")
        );
    }
}
