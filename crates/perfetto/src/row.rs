//! An event's fields as a block holds them: for each, its index in the kind and its type, and then its value.

use std::borrow::Cow;

use prost::encoding::encode_varint;
use syncline_event::Value;

use crate::wire::{take_bytes, take_number};

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Bool(bool),
    Text(&'a [u8]),
    /// Unsigned numbers, packed.
    List(&'a [u8]),
}

const TYPE_BITS: u32 = 3;
/// The index of ftrace's `common_flags`, which is no field of a kind.
pub const FLAGS: usize = crate::limits::FIELDS;

#[inline]
pub fn push(row: &mut Vec<u8>, index: usize, cell: Cell) {
    let (tag, number, bytes): (u64, u64, &[u8]) = match cell {
        Cell::Signed(number) => (0, number as u64, &[]),
        Cell::Unsigned(number) => (1, number, &[]),
        Cell::Float(number) => (2, number.to_bits(), &[]),
        Cell::Bool(truth) => (3, truth.into(), &[]),
        Cell::Text(bytes) => (4, bytes.len() as u64, bytes),
        Cell::List(bytes) => (5, bytes.len() as u64, bytes),
    };
    encode_varint((index as u64) << TYPE_BITS | tag, row);
    encode_varint(number, row);
    row.extend_from_slice(bytes);
}

/// All but [`FLAGS`].
#[inline]
pub fn fields(row: &[u8]) -> impl Iterator<Item = (usize, Cell<'_>)> {
    cells(row).filter(|(index, _)| *index != FLAGS)
}

#[inline]
fn cells(mut row: &[u8]) -> impl Iterator<Item = (usize, Cell<'_>)> {
    std::iter::from_fn(move || {
        (!row.is_empty()).then_some(())?;
        let key = take_number(&mut row)?;
        let cell = match key & ((1 << TYPE_BITS) - 1) {
            0 => Cell::Signed(take_number(&mut row)? as i64),
            1 => Cell::Unsigned(take_number(&mut row)?),
            2 => Cell::Float(f64::from_bits(take_number(&mut row)?)),
            3 => Cell::Bool(take_number(&mut row)? != 0),
            4 => Cell::Text(take_bytes(&mut row)?),
            _ => Cell::List(take_bytes(&mut row)?),
        };
        Some(((key >> TYPE_BITS) as usize, cell))
    })
}

#[inline]
pub fn cell(row: &[u8], index: usize) -> Option<Cell<'_>> {
    cells(row).find(|(found, _)| *found == index).map(|(_, cell)| cell)
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn value(self) -> Value<'a> {
        match self {
            Self::Signed(number) => Value::Signed(number),
            Self::Unsigned(number) => Value::Unsigned(number),
            Self::Float(number) => Value::Float(number),
            Self::Bool(truth) => Value::Bool(truth),
            Self::Text(bytes) => Value::Text(String::from_utf8_lossy(bytes)),
            Self::List(mut packed) => {
                Value::List(std::iter::from_fn(|| take_number(&mut packed)).map(Value::Unsigned).collect())
            }
        }
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        if let Self::Text(bytes) = self { Some(String::from_utf8_lossy(bytes)) } else { None }
    }
}
