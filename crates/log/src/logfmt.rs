//! The `key=value` pairs in a line of text.

use memchr::memchr2;

use crate::limits;

/// Each key, and its value as written. What is in quotes holds no pairs.
#[inline]
pub fn pairs(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut end = 0;
    keys(line).filter_map(move |(key, at)| {
        let value = (at > end).then(|| value_at(&line[at..]))?;
        end = at + value.len();
        Some((key, value))
    })
}

/// Where the value of `key` starts.
#[inline]
pub fn value_of(key: &[u8], line: &[u8]) -> Option<usize> {
    keys(line).find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, at)| at)
}

/// Each key, and where its value starts.
#[inline]
pub fn keys(line: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let at = from + memchr2(b'=', b'"', &line[from..])?;
            if line[at] == b'"' {
                from = at + quoted_length(&line[at..])?;
                continue;
            }
            from = at + 1;
            let key = key_before(&line[..at]);
            if !key.is_empty() {
                return Some((key, from));
            }
        }
    })
}

/// The key that `text` ends with; empty if its last word is none.
#[inline]
pub fn key_before(text: &[u8]) -> &[u8] {
    let is_in_key = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'@');
    let length = text.iter().rev().take(limits::KEY_BYTES).take_while(is_in_key).count();
    match text.split_at(text.len() - length) {
        (
            [] | [.., b' ' | b'\t' | b',' | b';' | b'|' | b'[' | b'(' | b'{'],
            key @ [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'@', ..],
        ) => key,
        _ => &[],
    }
}

#[inline]
fn value_at(text: &[u8]) -> &[u8] {
    if let Some(length) = quoted_length(text) {
        return &text[..length];
    }
    // `a=1,b=2` is two pairs, and `a=1,2` is one.
    let ends = |at: usize| match text[at] {
        b' ' | b'\t' => true,
        b',' | b';' | b'|' => {
            let next = &text[at + 1..text.len().min(at + 1 + limits::KEY_BYTES)];
            matches!(next, [] | [b' ', ..])
                || next
                    .iter()
                    .position(|&byte| byte == b'=')
                    .is_some_and(|end| end > 0 && key_before(&next[..end]).len() == end)
        }
        _ => false,
    };
    match &text[..(0..text.len()).find(|&at| ends(at)).unwrap_or(text.len())] {
        [value @ .., b']' | b')'] if !value.iter().any(|byte| b"[(".contains(byte)) => value,
        value => value,
    }
}

#[inline]
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut rest = text.strip_prefix(b"\"")?;
    loop {
        match &rest[memchr2(b'"', b'\\', rest)?..] {
            [b'"', after @ ..] => return Some(text.len() - after.len()),
            escape => rest = escape.get(2..)?,
        }
    }
}
