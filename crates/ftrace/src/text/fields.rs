//! Finds the fields in an event's text, under the names that the binary formats give them.

use std::ops::ControlFlow;

use syncline_event::Value;

use super::columns::{Columns, unsigned};
use super::{graph_line, spellings};

/// The most that a `{field:s}` takes. It bounds the search for where one ends.
const SHORT_TEXT_BYTES: usize = 64;
const MOST_HOLES: usize = 9;

/// How one kind's text is laid out.
pub(super) struct Grammar {
    spellings: Vec<Vec<Part>>,
    /// A system call's arguments read `fd: 3, count: 1f`, unless they are printed raw.
    has_arguments: bool,
    /// The `function_graph` tracer's: a duration and a call.
    is_call: bool,
}

enum Part {
    Literal(&'static [u8]),
    Spaces,
    Hole(&'static str, Form),
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Number,
    Hex,
    HexList,
    /// Seconds with a fraction, for a field in nanoseconds.
    Seconds,
    /// The column of a call's duration.
    Duration,
    Short,
    Rest,
    Implied(u8),
}

/// A field's text, not yet converted.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub name: &'a [u8],
    text: &'a [u8],
    form: Form,
}

impl Grammar {
    pub fn of(event: &str) -> Self {
        let spellings = spellings::of(event).iter().map(|spelling| compile(spelling)).collect();
        Self {
            spellings,
            has_arguments: event.starts_with("sys_enter_"),
            is_call: event.starts_with("funcgraph_"),
        }
    }

    /// Whether the field can be printed in hexadecimal with no `0x`.
    pub fn has_bare_hex(&self, field: &str) -> bool {
        let is_it =
            |part: &Part| matches!(part, Part::Hole(name, Form::Hex | Form::HexList) if *name == field);
        self.has_arguments || self.spellings.iter().flatten().any(is_it)
    }

    /// Calls `visit` with each field in the first line of `text`, until it breaks.
    pub fn scan<'a, T>(
        &self,
        text: &'a [u8],
        mut visit: impl FnMut(Found<'a>) -> ControlFlow<T>,
    ) -> Option<T> {
        let text = text[..memchr::memchr(b'\n', text).unwrap_or(text.len())].trim_ascii_end();
        // trace-cmd's plugin for KVM knows only x86, and says so before the kernel's own text.
        let text = text.strip_prefix(b"<CANT FIND FIELD exit_reason>").unwrap_or(text);
        let mut found = [Found { name: b"", text: b"", form: Form::Short }; MOST_HOLES];
        let is_raw = || text.iter().find(|byte| !is_name_byte(byte)) == Some(&b'=');
        let flow = if self.has_arguments && !is_raw() {
            arguments(text).try_for_each(visit)
        } else if self.is_call {
            call(text).try_for_each(visit)
        } else if let Some(count) = self.spellings.iter().find_map(|parts| fit(parts, text, &mut found, 0)) {
            found[..count].iter().filter(|field| !field.name.is_empty()).try_for_each(|field| visit(*field))
        } else {
            assignments(text).try_for_each(visit)
        };
        flow.break_value()
    }
}

fn compile(spelling: &'static str) -> Vec<Part> {
    let part = |(index, piece): (usize, &'static str)| {
        if index % 2 == 0 {
            return Part::Literal(piece.as_bytes());
        }
        if piece == " " {
            return Part::Spaces;
        }
        let (name, form) = piece.split_at(piece.find([':', '=']).unwrap_or(piece.len()));
        let form = match form.as_bytes() {
            b":x" => Form::Hex,
            b":l" => Form::HexList,
            b":t" => Form::Seconds,
            b":s" => Form::Short,
            b":r" => Form::Rest,
            [b'=', digit] => Form::Implied(digit - b'0'),
            _ => Form::Number,
        };
        Part::Hole(name, form)
    };
    spelling.split(['{', '}']).enumerate().map(part).collect()
}

/// Matches the start of `text`, filling `found` from `count` on. Returns how much of it is filled.
fn fit<'a>(parts: &[Part], mut text: &'a [u8], found: &mut [Found<'a>], mut count: usize) -> Option<usize> {
    for (index, part) in parts.iter().enumerate() {
        let (name, form) = match part {
            Part::Literal(literal) => {
                text = text.strip_prefix(*literal)?;
                continue;
            }
            Part::Spaces => {
                text = text.trim_ascii_start();
                continue;
            }
            Part::Hole(name, form) => (name.as_bytes(), *form),
        };
        let run = |from: usize, wanted: fn(&u8) -> bool| {
            text[from..].iter().take_while(|byte| wanted(byte)).count()
        };
        let length = match form {
            // A thread's name can hold anything, so it ends where the rest of the spelling fits.
            Form::Short => {
                return (0..=text.len().min(SHORT_TEXT_BYTES)).find_map(|length| {
                    let filled = fit(&parts[index + 1..], &text[length..], found, count + 1)?;
                    found[count] = Found { name, text: &text[..length], form };
                    Some(filled)
                });
            }
            Form::Number | Form::Hex => {
                let sign = usize::from(text.starts_with(b"-"));
                let length = sign + run(sign, |byte| byte.is_ascii_hexdigit() || *byte == b'x');
                number(&text[..length], if form == Form::Hex { 16 } else { 10 }).map(|_| length)?
            }
            Form::HexList => run(0, |byte| *byte != b')'),
            Form::Seconds => run(0, |byte| byte.is_ascii_digit() || *byte == b'.'),
            Form::Rest | Form::Duration => text.len(),
            Form::Implied(_) => 0,
        };
        found[count] = Found { name, text: &text[..length], form };
        (text, count) = (&text[length..], count + 1);
    }
    Some(count)
}

fn call(text: &[u8]) -> impl Iterator<Item = Found<'_>> {
    let (duration, call) = graph_line::duration_and_call(text);
    let function = graph_line::function(call).map(|text| Found { name: b"func", text, form: Form::Rest });
    function.into_iter().chain(duration.map(|_| Found { name: b"duration", text, form: Form::Duration }))
}

fn arguments(text: &[u8]) -> impl Iterator<Item = Found<'_>> {
    text.split(|&byte| byte == b',').filter_map(|argument| {
        let (name, value) = argument.split_at(argument.iter().position(|&byte| byte == b':')?);
        let (name, text) = (name.trim_ascii(), value[1..].trim_ascii().split(|&byte| byte == b' ').next()?);
        (!name.is_empty() && name.iter().all(is_name_byte)).then_some(Found { name, text, form: Form::Hex })
    })
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Each `name=value`, where a value runs up to the next name.
fn assignments(text: &[u8]) -> impl Iterator<Item = Found<'_>> {
    let name_before = |equals: usize| {
        let start = equals - text[..equals].iter().rev().take_while(|byte| is_name_byte(byte)).count();
        let apart = start == 0 || matches!(text[start - 1], b' ' | b'\t' | b'[' | b',');
        (apart && start < equals && !text[start].is_ascii_digit()).then_some(start..equals)
    };
    let mut names = memchr::memchr_iter(b'=', text).filter_map(name_before).peekable();
    std::iter::from_fn(move || {
        let name = names.next()?;
        let end = names.peek().map_or(text.len(), |next| next.start - 1);
        let mut value = text[name.end + 1..end].trim_ascii_end();
        let closer: &[u8] = if text[..name.start].ends_with(b"[") { b"]" } else { b"," };
        value = value.strip_suffix(closer).or(value.strip_suffix(b" ==>")).unwrap_or(value);
        Some(Found { name: &text[name], text: value, form: Form::Short })
    })
}

impl<'a> Found<'a> {
    pub fn value(self) -> Value<'a> {
        let number = match self.form {
            Form::Implied(value) => Some(Value::Unsigned(value.into())),
            // A system call's result is printed as if it had no sign.
            Form::Number if self.name == b"ret" => {
                number(self.text, 10).and_then(|ret| ret.as_integer()).map(Value::Signed)
            }
            Form::Number => number(self.text, 10),
            Form::Hex => number(self.text, 16),
            Form::Seconds => Columns(self.text).seconds().map(|it| Value::Unsigned(it.value)),
            Form::Duration => graph_line::duration_and_call(self.text).0.map(Value::Unsigned),
            Form::HexList => {
                let items = self.text.split(|&byte| byte == b',').map(|item| number(item.trim_ascii(), 16));
                items.collect::<Option<_>>().map(Value::List)
            }
            Form::Short if !self.name.ends_with(b"comm") && !self.name.ends_with(b"name") => {
                guess_number(self.text)
            }
            Form::Short | Form::Rest => None,
        };
        number.unwrap_or_else(|| Value::Text(String::from_utf8_lossy(self.text)))
    }
}

/// A number, which a unit such as `[ns]` may follow, or a pointer as the kernel prints one.
fn guess_number(text: &[u8]) -> Option<Value<'static>> {
    let (word, rest) = text.split_at(text.iter().position(|&byte| byte == b' ').unwrap_or(text.len()));
    let is_pointer = word.len() == 16 && (word.starts_with(b"ff") || word.starts_with(b"00"));
    number(word, if is_pointer { 16 } else { 10 }).filter(|_| matches!(rest, [] | [b' ', b'[' | b'(', ..]))
}

fn number(text: &[u8], radix: u32) -> Option<Value<'static>> {
    match text {
        [b'0', b'x', digits @ ..] => unsigned(digits, 16).map(Value::Unsigned),
        [b'-', digits @ ..] => 0i64.checked_sub_unsigned(unsigned(digits, radix)?).map(Value::Signed),
        _ => unsigned(text, radix).map(Value::Unsigned),
    }
}
