//! Fields as text.

use std::io::Write;

use syncline_event::digits::{push_hex, push_signed, push_unsigned};

use crate::cursor::{Cursor, Fault};
use crate::layout::node::low_bits;
use crate::layout::node::{NodeId, Scalar, Shape};
use crate::metadata::class::{Encoding, Meaning};
use crate::value;

const DIGITS: &[u8; 16] = b"0123456789abcdef";

impl<'a> Cursor<'a, '_> {
    #[inline(always)]
    pub fn print(&mut self, node: NodeId, out: &mut Vec<u8>) -> Result<(), Fault> {
        let node = &self.layout.nodes[node];
        self.align(node.align);
        match &node.shape {
            Shape::Number(scalar) => number(scalar, self.number(scalar)?, out),
            shape => self.print_shape(shape, out)?,
        }
        Ok(())
    }

    fn print_shape(&mut self, shape: &'a Shape, out: &mut Vec<u8>) -> Result<(), Fault> {
        match shape {
            Shape::Number(scalar) => number(scalar, self.number(scalar)?, out),
            Shape::String(encoding) => quoted(self.string(*encoding)?, *encoding, out),
            Shape::Text(count, encoding) => quoted(self.text(*count, *encoding)?, *encoding, out),
            Shape::Blob(count) => {
                for byte in self.take(self.count(*count))? {
                    out.extend([DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
                }
            }
            Shape::Array(count, element) => {
                out.push(b'[');
                self.elements(*count, |cursor, index| {
                    out.extend((index > 0).then_some(b','));
                    cursor.print(*element, out)
                })?;
                out.push(b']');
            }
            Shape::Struct(members) => {
                self.print_members(members.iter().map(|(name, node)| (&**name, *node)), out)?;
            }
            Shape::Variant(variant) => match self.choose(variant)? {
                None => out.extend_from_slice(b"none"),
                Some(option) if variant.optional => self.print(option.node, out)?,
                Some(option) => self.print_members([(&*option.name, option.node)], out)?,
            },
        }
        Ok(())
    }

    fn print_members(
        &mut self,
        members: impl IntoIterator<Item = (&'a str, NodeId)>,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        out.push(b'{');
        for (index, (name, node)) in members.into_iter().enumerate() {
            out.extend((index > 0).then_some(b' '));
            out.extend_from_slice(name.as_bytes());
            out.push(b'=');
            self.print(node, out)?;
        }
        out.push(b'}');
        Ok(())
    }
}

fn quoted(bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) {
    out.push(b'"');
    match encoding.unit {
        1 => out.extend_from_slice(bytes),
        _ => out.extend_from_slice(value::decode(bytes, encoding).as_bytes()),
    }
    out.push(b'"');
}

#[inline(always)]
fn number(scalar: &Scalar, raw: u64, out: &mut Vec<u8>) {
    match scalar.meaning {
        Meaning::Decimal => decimal(scalar, raw, out),
        Meaning::Digits(bits) => digits(raw & low_bits(scalar.storage.bits.unwrap_or(64)), bits, out),
        Meaning::Bool => out.extend_from_slice(if raw == 0 { b"false" } else { b"true" }),
        Meaning::Float => float(scalar, raw, out),
        Meaning::Enum(_) | Meaning::Flags(_) => labelled(scalar, raw, out),
    }
}

#[inline]
fn decimal(scalar: &Scalar, raw: u64, out: &mut Vec<u8>) {
    if scalar.storage.signed { push_signed(out, raw as i64) } else { push_unsigned(out, raw) }
}

/// In the base with `bits` bits to a digit.
fn digits(raw: u64, bits: u32, out: &mut Vec<u8>) {
    out.extend_from_slice(match bits {
        1 => b"0b",
        3 => b"0o",
        _ => b"0x",
    });
    if bits == 4 {
        return push_hex(out, raw, 1);
    }
    let places = (0..=raw.checked_ilog2().unwrap_or(0) / bits).rev();
    out.extend(places.map(|place| DIGITS[(raw >> (place * bits) & low_bits(bits)) as usize & 15]));
}

fn float(scalar: &Scalar, raw: u64, out: &mut Vec<u8>) {
    let value = value::float(scalar, raw);
    // Writing to a vector cannot fail. A narrow number is shown with only the digits that it has.
    let _ = match scalar.storage.bits {
        Some(64) => write!(out, "{value:?}"),
        _ => write!(out, "{:?}", value as f32),
    };
}

fn labelled(scalar: &Scalar, raw: u64, out: &mut Vec<u8>) {
    let mut any = false;
    for label in value::labels(scalar, raw) {
        out.extend(any.then_some(b'|'));
        out.extend_from_slice(label.as_bytes());
        any = true;
    }
    // One label can stand for many numbers.
    out.extend(any.then_some(b'('));
    decimal(scalar, raw, out);
    out.extend(any.then_some(b')'));
}
