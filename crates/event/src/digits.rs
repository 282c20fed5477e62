//! Decimal digits for the lines of a report, which holds several numbers for each event.
//!
//! Digits are made in a register and appended eight at a time. Writing them to a buffer in pairs and
//! copying that, as `itoa` does, makes the copy wait for the writes.

const EIGHT_PLACES: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The last eight decimal places, one to a byte, the highest in the lowest byte.
#[inline]
fn places(number: u64) -> u64 {
    let number = number % EIGHT_PLACES;
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    // The multiplications divide each lane at once: by 100, and then by 10.
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = hundreds | ((fours - hundreds * 100) << 16);
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((twos - tens * 10) << 8)
}

/// Appends the last eight digits, with leading zeros.
#[inline]
pub fn push_eight(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(&(places(number) | ZEROS).to_le_bytes());
}

#[inline]
pub fn push_unsigned(out: &mut Vec<u8>, number: u64) {
    match number {
        0..10 => out.push(b'0' + number as u8),
        10..EIGHT_PLACES => {
            let places = places(number);
            let zeros = places.trailing_zeros() as usize / 8;
            let end = out.len() + 8 - zeros;
            out.extend_from_slice(&((places | ZEROS) >> (8 * zeros)).to_le_bytes());
            out.truncate(end);
        }
        _ => push_long(out, number),
    }
}

fn push_long(out: &mut Vec<u8>, number: u64) {
    push_unsigned(out, number / EIGHT_PLACES);
    push_eight(out, number);
}

#[inline]
pub fn push_signed(out: &mut Vec<u8>, number: i64) {
    if number < 0 {
        out.push(b'-');
    }
    push_unsigned(out, number.unsigned_abs());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_the_standard_library_writes_them() {
        let edges = (0..20).map(|power| 10_u64.pow(power)).flat_map(|ten| [ten - 1, ten, ten + 1]);
        let every_lane = (0..10_000).flat_map(|four| [four, four * 10_001]);
        for number in edges.chain(every_lane).chain([1 << 63, u64::MAX]) {
            let mut out = Vec::new();
            push_unsigned(&mut out, number);
            push_signed(&mut out, number as i64);
            push_eight(&mut out, number);
            let expected = format!("{number}{}{:08}", number as i64, number % EIGHT_PLACES);
            assert_eq!(String::from_utf8(out).unwrap(), expected);
        }
    }
}
