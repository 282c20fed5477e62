//! Protocol buffers, written field by field into one reused buffer.

#[derive(Default)]
pub(super) struct Message(pub Vec<u8>);

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;

impl Message {
    pub fn unsigned(&mut self, field: u32, value: u64) -> &mut Self {
        self.tag(field, VARINT).varint(value)
    }

    /// For `int32` and `int64` alike.
    pub fn signed(&mut self, field: u32, value: impl Into<i64>) -> &mut Self {
        self.unsigned(field, value.into() as u64)
    }

    pub fn double(&mut self, field: u32, value: f64) -> &mut Self {
        self.tag(field, FIXED_64).0.extend_from_slice(&value.to_le_bytes());
        self
    }

    pub fn text(&mut self, field: u32, text: &str) -> &mut Self {
        self.tag(field, DELIMITED).varint(text.len() as u64).raw(text.as_bytes())
    }

    /// Fields that are already encoded.
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        // Most lengths take one byte.
        let start = self.tag(field, DELIMITED).varint(0).0.len();
        let end = fill(self).0.len();
        let length_bytes = self.varint((end - start) as u64).0.len() - end;
        self.0[start - 1] = self.0[end];
        if length_bytes == 1 {
            self.0.pop();
        } else {
            self.0.remove(end);
            self.0[start..].rotate_right(length_bytes - 1);
        }
        self
    }

    pub fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        add: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        items.into_iter().fold(self, add)
    }

    fn tag(&mut self, field: u32, wire_type: u64) -> &mut Self {
        self.varint(u64::from(field) << 3 | wire_type)
    }

    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }
}
