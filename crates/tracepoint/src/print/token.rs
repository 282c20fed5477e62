//! The C tokens of a print format.

use super::integer::IntegerType;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Number(i64, IntegerType),
    /// Adjacent literals are one token.
    Text(Vec<u8>),
    Name(&'a str),
    Mark(&'a str),
}

const PAIRS: [&str; 9] = ["->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

pub(super) fn tokenize(source: &str, long_bytes: usize) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' | '\'' => {
                let length = quoted_length(rest.as_bytes())?;
                let text = unescape(&rest.as_bytes()[1..length - 1]);
                match (first, tokens.last_mut()) {
                    ('"', Some(Token::Text(before))) => before.extend(text),
                    ('"', _) => tokens.push(Token::Text(text)),
                    _ => tokens.push(Token::Number(i64::from(*text.first()?), IntegerType::INT)),
                }
                length
            }
            'a'..='z' | 'A'..='Z' | '_' | '0'..='9' => {
                let length =
                    rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
                tokens.push(number(&rest[..length], long_bytes).unwrap_or(Token::Name(&rest[..length])));
                length
            }
            _ => {
                let length =
                    if PAIRS.iter().any(|pair| rest.starts_with(pair)) { 2 } else { first.len_utf8() };
                tokens.push(Token::Mark(&rest[..length]));
                length
            }
        };
        rest = rest[length..].trim_start();
    }
    Some(tokens)
}

/// The length of the literal that `text` starts with, both quotes included.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut index = 1;
    while *text.get(index)? != text[0] {
        index += if text[index] == b'\\' { 2 } else { 1 };
    }
    Some(index + 1)
}

pub(super) fn unescape(text: &[u8]) -> Vec<u8> {
    let mut bytes = text.iter().copied();
    let mut plain = Vec::with_capacity(text.len());
    while let Some(byte) = bytes.next() {
        plain.push(match if byte == b'\\' { bytes.next() } else { None } {
            Some(b'n') => b'\n',
            Some(b't') => b'\t',
            Some(b'r') => b'\r',
            Some(b'0') => 0,
            Some(other) => other,
            None => byte,
        });
    }
    plain
}

/// An integer literal has the first type that its suffix allows and that holds it.
fn number(word: &str, long_bytes: usize) -> Option<Token<'static>> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let (value, decimal) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (u64::from_str_radix(&digits[2..], 16), false),
        [b'0', b'b' | b'B', ..] => (u64::from_str_radix(&digits[2..], 2), false),
        [b'0', ..] => (u64::from_str_radix(digits, 8), false),
        _ => (digits.parse(), true),
    };
    let (value, suffix) = (value.ok()?, &word[digits.len()..]);
    let unsigned = suffix.contains(['u', 'U']);
    let least = [4, long_bytes, 8][suffix.matches(['l', 'L']).count().min(2)];
    let candidates = [(least, true), (least, false), (8, true)].into_iter();
    let mut allowed = candidates.filter(|&(_, signed)| if signed { !unsigned } else { unsigned || !decimal });
    let holds = |&(size, signed): &(usize, bool)| u128::from(value) >> (8 * size - usize::from(signed)) == 0;
    let (size, signed) = allowed.find(holds).unwrap_or((8, false));
    Some(Token::Number(value as i64, IntegerType { size, signed }))
}

/// Splits at the commas that no bracket encloses.
pub(super) fn split_arguments<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = &'a [Token<'a>]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += nesting_step(token);
        depth == 0 && *token == Token::Mark(",")
    })
}

pub(super) fn nesting_step(token: &Token) -> i32 {
    match token {
        Token::Mark("(" | "[" | "{") => 1,
        Token::Mark(")" | "]" | "}") => -1,
        _ => 0,
    }
}
