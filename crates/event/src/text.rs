//! Numbers and untrusted text as people should see them.

use std::borrow::Cow;

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 event`, `2,000 events`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `part` as a share of `whole`: `46%`.
pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", part as f64 * 100.0 / whole.max(1) as f64)
}

/// Nanoseconds to three figures at most: `310 ns`, `22.4 µs`, `1.5 s`.
pub fn duration(nanoseconds: f64) -> String {
    let (size, unit) = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")]
        .into_iter()
        .find(|(size, _)| nanoseconds.abs() >= size * 0.9995)
        .unwrap_or((1.0, "ns"));
    let value = nanoseconds / size;
    let scale = if value.abs() < 10.0 {
        100.0
    } else if value.abs() < 100.0 {
        10.0
    } else {
        1.0
    };
    format!("{} {unit}", (value * scale).round() / scale)
}

/// Text that cannot steer a terminal: control characters, other than tab, and the marks that change
/// the direction of writing are spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if steers(character) { safe.extend(character.escape_default()) } else { safe.push(character) }
    }
    Cow::Owned(safe)
}

/// `String::from_utf8_lossy`, which is several times slower on the short and valid texts that events hold.
#[inline]
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// A C string without the zero that ends it, if it has one.
#[inline]
pub fn until_nul(bytes: &[u8]) -> &[u8] {
    const ONES: u64 = u64::MAX / 255;
    // Most are thread names, for which this is faster than `memchr`.
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let zeros = word.wrapping_sub(ONES) & !word & (ONES << 7);
        if zeros != 0 {
            return &bytes[..8 * index + zeros.trailing_zeros() as usize / 8];
        }
    }
    &bytes[..8 * words.len() + rest.iter().take_while(|&&byte| byte != 0).count()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_at_a_glance() {
        assert_eq!(grouped(1_204_224), "1,204,224");
        assert_eq!(counted(1, "event"), "1 event");
        assert_eq!(
            [310.0, 22_440.0, 999_900.0, -1.5e9].map(duration),
            ["310 ns", "22.4 µs", "1 ms", "-1.5 s"]
        );
    }

    #[test]
    fn a_c_string_ends_at_its_first_zero() {
        for (length, filler) in (0..20).flat_map(|length| [1, 0x80, 0xff].map(|filler| (length, filler))) {
            let text = vec![filler; length];
            assert_eq!(until_nul(&text), text);
            assert_eq!(until_nul(&[&text[..], &[0, 1, 0, 1]].concat()), text);
        }
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}\n\té"), "a\\u{1b}[2J\\u{9b}\\n\té");
    }
}
