//! Thrift's compact protocol, in which Parquet writes its page headers and its footer.

use prost::encoding::encode_varint;

use super::encoding::push_zigzag;

const TRUE: u8 = 1;
const I32: u8 = 5;
const I64: u8 = 6;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// Appends the fields of one struct. Each id must be 1 to 15 more than the one before it.
pub struct Fields<'a> {
    out: &'a mut Vec<u8>,
    last_id: u8,
}

/// Appends a struct with the fields that `fill` adds.
pub fn push_struct(out: &mut Vec<u8>, fill: impl FnOnce(&mut Fields)) {
    fill(&mut Fields { out, last_id: 0 });
    out.push(0);
}

impl Fields<'_> {
    /// A `bool` that is true.
    pub fn flag(&mut self, id: u8) {
        self.start(id, TRUE);
    }

    /// Also for an enum.
    pub fn i32(&mut self, id: u8, value: i32) {
        self.start(id, I32);
        push_zigzag(value.into(), self.out);
    }

    pub fn i64(&mut self, id: u8, value: i64) {
        self.start(id, I64);
        push_zigzag(value, self.out);
    }

    /// Also for a string.
    pub fn binary(&mut self, id: u8, value: &[u8]) {
        self.start(id, BINARY);
        self.push_binary(value);
    }

    /// Also for a union, which is a struct with one field.
    pub fn nested(&mut self, id: u8, fill: impl FnOnce(&mut Fields)) {
        self.start(id, STRUCT);
        push_struct(self.out, fill);
    }

    pub fn i32s(&mut self, id: u8, values: &[i32]) {
        self.start_list(id, I32, values.len());
        values.iter().for_each(|&value| push_zigzag(value.into(), self.out));
    }

    pub fn strings(&mut self, id: u8, values: &[&str]) {
        self.start_list(id, BINARY, values.len());
        values.iter().for_each(|value| self.push_binary(value.as_bytes()));
    }

    /// A list with a struct for each item.
    pub fn structs<T>(&mut self, id: u8, items: &[T], fill: impl Fn(&mut Fields, &T)) {
        self.start_list(id, STRUCT, items.len());
        items.iter().for_each(|item| push_struct(self.out, |fields| fill(fields, item)));
    }

    fn start(&mut self, id: u8, field_type: u8) {
        debug_assert!((1..=15).contains(&(id - self.last_id)));
        self.out.push((id - self.last_id) << 4 | field_type);
        self.last_id = id;
    }

    fn start_list(&mut self, id: u8, item_type: u8, length: usize) {
        self.start(id, LIST);
        self.out.push((length.min(15) as u8) << 4 | item_type);
        if length >= 15 {
            encode_varint(length as u64, self.out);
        }
    }

    fn push_binary(&mut self, value: &[u8]) {
        encode_varint(value.len() as u64, self.out);
        self.out.extend_from_slice(value);
    }
}
