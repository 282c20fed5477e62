//! Numbers as text, without the formatting machinery.

pub(super) use syncline_event::digits::{push_signed, push_unsigned};

const HEX: &[u8; 16] = b"0123456789abcdef";

/// At least `least` hexadecimal digits, and at most 16.
#[inline(always)]
pub(super) fn hex(number: u64, least: usize, out: &mut Vec<u8>) {
    let count = (16 - number.leading_zeros() as usize / 4).max(least).clamp(1, 16);
    // Appending eight at a time and dropping the surplus is faster than a copy of varying length.
    let (aligned, end) = (number << (64 - 4 * count), out.len() + count);
    out.extend_from_slice(&eight_digits((aligned >> 32) as u32));
    if count > 8 {
        out.extend_from_slice(&eight_digits(aligned as u32));
    }
    out.truncate(end);
}

/// Spreads the nibbles over eight bytes, and turns them all into digits at once.
#[inline]
fn eight_digits(number: u32) -> [u8; 8] {
    const ONES: u64 = u64::MAX / 255;
    let halves = (u64::from(number) << 16 | u64::from(number)) & 0x0000_ffff_0000_ffff;
    let bytes = (halves << 8 | halves) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (bytes << 4 | bytes) & (15 * ONES);
    let letters = (nibbles + 6 * ONES) >> 4 & ONES;
    (nibbles + u64::from(b'0') * ONES + letters * u64::from(b'a' - b'0' - 10)).to_be_bytes()
}

#[inline]
pub(super) fn prefixed_hex(number: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(b"0x");
    hex(number, 1, out);
}

pub(super) fn hex_bytes<'a>(bytes: impl Iterator<Item = &'a u8>, separator: &[u8], out: &mut Vec<u8>) {
    separated(bytes, separator, out, |byte, out| {
        out.extend([byte >> 4, byte & 15].map(|digit| HEX[usize::from(digit)]))
    });
}

pub(super) fn separated<T>(
    items: impl Iterator<Item = T>,
    separator: &[u8],
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>),
) {
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.extend_from_slice(separator);
        }
        write(item, out);
    }
}
