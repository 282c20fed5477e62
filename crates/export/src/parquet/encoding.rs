//! The encodings of values in a page, as `Encodings.md` of the Parquet format defines them.

use prost::encoding::encode_varint;

const DELTAS_PER_BLOCK: usize = 128;
const DELTAS_PER_MINIBLOCK: usize = 32;

/// Appends the values with `width` bits each, the first in the lowest bits, and pads them to `length` bytes.
/// The width is at most 56, or else 64.
#[inline]
pub fn pack_bits(values: impl Iterator<Item = u64>, width: u32, length: usize, out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + length + 8, 0);
    let (bytes, mut place, mut word, mut filled) = (&mut out[start..], 0, 0_u64, 0);
    // Storing the word each time is faster than a branch on whether it is full.
    for value in values {
        word |= value << filled;
        bytes[place..place + 8].copy_from_slice(&word.to_le_bytes());
        filled += width;
        place += filled as usize / 8;
        (word, filled) = (word.unbounded_shr(filled & !7), filled % 8);
    }
    out.truncate(start + length);
}

/// `RLE`, the hybrid of repeated and bit-packed runs. One run holds all values, since zstd finds what repeats.
pub fn push_runs(values: &[u32], width: u32, out: &mut Vec<u8>) {
    let Some(first) = values.first() else { return };
    if values.iter().all(|value| value == first) {
        return push_repeated(*first, values.len(), width, out);
    }
    let groups = values.len().div_ceil(8);
    encode_varint((groups as u64) << 1 | 1, out);
    match width {
        8 => out.extend(values.iter().map(|&value| value as u8)),
        16 => out.extend(values.iter().flat_map(|&value| (value as u16).to_le_bytes())),
        _ => return pack_bits(values.iter().map(|&value| value.into()), width, groups * width as usize, out),
    }
    out.resize(out.len() + (groups * 8 - values.len()) * width as usize / 8, 0);
}

/// `RLE` for values that are all the same.
pub fn push_repeated(value: u32, count: usize, width: u32, out: &mut Vec<u8>) {
    encode_varint((count as u64) << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// `DELTA_BINARY_PACKED`.
pub fn push_deltas(values: &[i64], out: &mut Vec<u8>) {
    for number in [DELTAS_PER_BLOCK, DELTAS_PER_BLOCK / DELTAS_PER_MINIBLOCK, values.len()] {
        encode_varint(number as u64, out);
    }
    push_zigzag(values.first().copied().unwrap_or(0), out);
    let mut block = Vec::new();
    for first in (1..values.len()).step_by(DELTAS_PER_BLOCK) {
        let values = &values[first - 1..values.len().min(first + DELTAS_PER_BLOCK)];
        block.clear();
        block.extend(values.iter().zip(&values[1..]).map(|(a, b)| b.wrapping_sub(*a)));
        let least = block.iter().copied().min().unwrap_or(0);
        push_zigzag(least, out);
        let widths = out.len();
        out.extend([0; DELTAS_PER_BLOCK / DELTAS_PER_MINIBLOCK]);
        for (index, miniblock) in block.chunks(DELTAS_PER_MINIBLOCK).enumerate() {
            let excesses = miniblock.iter().map(|delta| delta.wrapping_sub(least) as u64);
            let width = u64::BITS - excesses.clone().fold(0, |all, excess| all | excess).leading_zeros();
            let width = if width > 56 { 64 } else { width };
            out[widths + index] = width as u8;
            pack_bits(excesses, width, DELTAS_PER_MINIBLOCK / 8 * width as usize, out);
        }
    }
}

pub fn push_zigzag(number: i64, out: &mut Vec<u8>) {
    encode_varint((number << 1 ^ number >> 63) as u64, out);
}

/// A type that has the `PLAIN` encoding.
pub trait Plain: Copy {
    fn push_plain(self, out: &mut Vec<u8>);
}

impl Plain for i64 {
    fn push_plain(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_le_bytes());
    }
}

impl Plain for &str {
    fn push_plain(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&(self.len() as u32).to_le_bytes());
        out.extend_from_slice(self.as_bytes());
    }
}
