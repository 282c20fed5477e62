//! One field of an event: where it lies, and how its bytes become a value.

use std::borrow::Cow;

use syncline_event::Value;
use syncline_event::text::{lossy, until_nul};

use crate::abi::{is_signed_type, sign_extend, size_of_type};
use crate::{Abi, ByteOrder};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub offset: usize,
    pub size: usize,
    pub signed: bool,
    pub(crate) extent: Extent,
    pub(crate) shape: Shape,
    order: ByteOrder,
}

/// Where a field's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    Fixed,
    /// From the offset to the event's end.
    Trailing,
    /// `__data_loc`: the field holds a length, and an offset from the event's start.
    Located,
    /// `__rel_loc`: the same, with an offset from the field's end.
    Relative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Integer,
    Text,
    Bytes,
    /// Of integers of this size.
    Array(usize),
    /// In `long`s of this size.
    CpuMask(usize),
}

impl Field {
    /// Parses a line such as `field:char comm[16]; offset:8; size:16; signed:0;`.
    pub(crate) fn parse(line: &str, abi: Abi) -> Option<Self> {
        let (declaration, mut rest) = split_at(line.trim_ascii_start().strip_prefix("field")?, b';')?;
        let declaration = split_at(declaration, b':')?.1.trim_ascii();
        let mut number = |key| {
            let text = rest.trim_ascii_start().strip_prefix(key)?;
            let (digits, after) = split_at(text, b';').unwrap_or((text, ""));
            rest = after;
            digits.parse::<u16>().ok()
        };
        let (offset, size) = (usize::from(number("offset:")?), usize::from(number("size:")?));
        let signed = number("signed:");

        let (declaration, dimension) = match declaration.strip_suffix(']') {
            Some(open) => split_at(open, b'[').map(|(before, inside)| (before.trim_end(), Some(inside)))?,
            None => (declaration, None),
        };
        let (c_type, name) = declaration.split_at(declaration.rfind([' ', '*', ']'])? + 1);
        let (extent, c_type) = match split_at(c_type, b' ') {
            Some(("__data_loc", element)) => (Extent::Located, element),
            Some(("__rel_loc", element)) => (Extent::Relative, element),
            _ if size == 0 => (Extent::Trailing, c_type),
            _ => (Extent::Fixed, c_type),
        };
        let c_type = c_type.trim_end_matches([' ', '[', ']']);
        let shape = if extent == Extent::Fixed && dimension.is_none() {
            if matches!(size, 1 | 2 | 4 | 8) { Shape::Integer } else { Shape::Bytes }
        } else {
            let counted = dimension.and_then(|count| size.checked_div(count.parse().ok()?));
            array_shape(c_type, counted.filter(|&size| size > 0), abi)
        };
        let signed = signed.map_or_else(|| is_signed_type(c_type), |signed| signed != 0);
        Some(Self { name: name.to_owned(), offset, size, signed, extent, shape, order: abi.order })
    }

    /// The value of an integer field, as 64 bits. `None` for other fields, and if the event is too short.
    #[inline]
    pub fn integer(&self, event: &[u8]) -> Option<i64> {
        if self.shape == Shape::Integer { self.number_at(event, self.offset, self.size) } else { None }
    }

    /// The field's bytes. An array is cut to what the event holds.
    #[inline]
    pub fn bytes<'a>(&self, event: &'a [u8]) -> Option<&'a [u8]> {
        let (start, length) = match self.extent {
            Extent::Fixed => (self.offset, self.size),
            Extent::Trailing => (self.offset, usize::MAX),
            Extent::Located | Extent::Relative => {
                let word = self.order.unsigned(event, self.offset, self.size)? as usize;
                let base = if self.extent == Extent::Relative { self.offset + self.size } else { 0 };
                // The oldest kernels store no length.
                (base + (word & 0xffff), if self.size == 2 { usize::MAX } else { word >> 16 })
            }
        };
        let rest = event.get(start..)?;
        Some(&rest[..length.min(rest.len())])
    }

    /// Null if the event is too short to hold the field.
    pub fn value<'a>(&self, event: &'a [u8]) -> Value<'a> {
        let Some(bytes) = self.bytes(event) else { return Value::Null };
        let typed =
            |number: i64| if self.signed { Value::Signed(number) } else { Value::Unsigned(number as u64) };
        match self.shape {
            Shape::Integer => self.number_at(bytes, 0, self.size).map_or(Value::Null, typed),
            Shape::Text => Value::Text(lossy(until_nul(bytes))),
            Shape::Bytes => Value::Bytes(Cow::Borrowed(bytes)),
            Shape::Array(size) => Value::List(
                bytes
                    .chunks_exact(size)
                    .filter_map(|item| self.number_at(item, 0, size))
                    .map(typed)
                    .collect(),
            ),
            Shape::CpuMask(size) => {
                Value::List(set_bits(bytes, size, self.order).map(Value::Unsigned).collect())
            }
        }
    }

    #[inline]
    fn number_at(&self, bytes: &[u8], offset: usize, size: usize) -> Option<i64> {
        let bits = self.order.unsigned(bytes, offset, size)?;
        Some(if self.signed { sign_extend(bits, size) } else { bits as i64 })
    }
}

/// `str::split_once` is several times slower on texts this short, and a file describes tens of thousands of fields.
#[inline]
fn split_at(text: &str, separator: u8) -> Option<(&str, &str)> {
    let index = text.bytes().position(|byte| byte == separator)?;
    Some((&text[..index], &text[index + 1..]))
}

fn array_shape(element: &str, counted_size: Option<usize>, abi: Abi) -> Shape {
    match element {
        "char" | "const char" => Shape::Text,
        "cpumask_t" => Shape::CpuMask(abi.long_bytes),
        _ => match size_of_type(element, abi.long_bytes).or(counted_size) {
            Some(size @ (2 | 4 | 8)) => Shape::Array(size),
            _ => Shape::Bytes,
        },
    }
}

/// The numbers of the bits that are set in a kernel bitmap, in rising order.
pub(crate) fn set_bits(bytes: &[u8], long_bytes: usize, order: ByteOrder) -> impl Iterator<Item = u64> {
    let width = 8 * long_bytes as u64;
    bytes.chunks_exact(long_bytes).zip(0..).flat_map(move |(word, index)| {
        let word = order.unsigned(word, 0, long_bytes).unwrap_or(0);
        (0..width).filter(move |bit| word >> bit & 1 == 1).map(move |bit| index * width + bit)
    })
}
