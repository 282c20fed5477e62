//! Reading an integer field without asking its source, for the fields that an analysis reads of most events.

/// A little-endian integer that has the same place in the payload of every event of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedInteger {
    /// Where the 8 bytes start that end with the field. Loading all of them spares a branch on its size.
    word: u32,
    unused_bits: u8,
    signed: bool,
}

impl FixedInteger {
    /// `None` unless it has 1 to 8 bytes, and ends at byte 8 or later.
    pub fn new(offset: usize, size: usize, signed: bool) -> Option<Self> {
        let word = u32::try_from(offset.checked_add(size)?.checked_sub(8)?).ok()?;
        (1..=8).contains(&size).then(|| Self { word, unused_bits: 8 * (8 - size as u8), signed })
    }

    /// `None` if the payload is too short. An unsigned value of 64 bits wraps.
    #[inline(always)]
    pub fn read(self, payload: &[u8]) -> Option<i64> {
        let word = u64::from_le_bytes(*payload.get(self.word as usize..)?.first_chunk()?);
        Some(if self.signed { word as i64 >> self.unused_bits } else { (word >> self.unused_bits) as i64 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_its_own_bytes_only_and_extends_the_sign() {
        let payload = [9, 9, 9, 9, 9, 9, 9, 9, 0xfe, 0xff, 7, 0];
        let read = |offset, size, signed| FixedInteger::new(offset, size, signed)?.read(&payload);
        assert_eq!([read(8, 2, true), read(8, 2, false), read(10, 1, true)], [-2, 0xfffe, 7].map(Some));
        assert_eq!(read(4, 8, false), Some(0x0007_fffe_0909_0909));
        assert_eq!([read(10, 4, false), read(2, 4, false), read(8, 0, false)], [None; 3]);
    }
}
