//! A growing run of bytes, with numbers in a file's byte order.

use syncline_tracepoint::ByteOrder;

pub(super) struct Bytes {
    pub data: Vec<u8>,
    pub order: ByteOrder,
}

impl Bytes {
    pub fn new(order: ByteOrder) -> Self {
        Self { data: Vec::new(), order }
    }

    /// The bytes that `fill` adds to none.
    pub fn of(order: ByteOrder, fill: impl FnOnce(&mut Self) -> &mut Self) -> Vec<u8> {
        let mut bytes = Self::new(order);
        fill(&mut bytes);
        bytes.data
    }

    /// The low `size` bytes of `value`.
    #[inline]
    pub fn number(&mut self, size: usize, value: u64) -> &mut Self {
        match self.order {
            ByteOrder::Little => self.raw(&value.to_le_bytes()[..size]),
            ByteOrder::Big => self.raw(&value.to_be_bytes()[8 - size..]),
        }
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.data.extend_from_slice(bytes);
        self
    }

    /// Text that ends with a NUL.
    pub fn name(&mut self, text: &str) -> &mut Self {
        self.data.extend(text.bytes().filter(|&byte| byte != 0).chain([0]));
        self
    }

    /// A length of `length_bytes` bytes, and then `bytes`.
    pub fn sized(&mut self, length_bytes: usize, bytes: &[u8]) -> &mut Self {
        self.number(length_bytes, bytes.len() as u64).raw(bytes)
    }

    pub fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        add: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        items.into_iter().fold(self, add)
    }
}
