//! Checked reads of numbers and strings, front to back.

use syncline_event::text::until_nul;
use syncline_tracepoint::ByteOrder;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub rest: &'a [u8],
    pub order: ByteOrder,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(rest: &'a [u8], order: ByteOrder) -> Self {
        Self { rest, order }
    }

    #[inline]
    pub fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(length).ok()?)
    }

    /// The next `length` bytes, as a cursor of their own.
    #[inline]
    pub fn part(&mut self, length: u64) -> Option<Self> {
        Some(Self::new(self.take(length)?, self.order))
    }

    #[inline]
    fn number(&mut self, size: usize) -> Option<u64> {
        self.order.unsigned(self.take(size as u64)?, 0, size)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.number(2).map(|number| number as u16)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.number(4).map(|number| number as u32)
    }

    #[inline]
    pub fn i32(&mut self) -> Option<i32> {
        self.number(4).map(|number| number as i32)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.number(8)
    }

    /// What is left, up to the first NUL.
    pub fn text(self) -> String {
        String::from_utf8_lossy(until_nul(self.rest)).into_owned()
    }

    /// A string that follows its padded length, as the header's sections store it.
    pub fn counted_text(&mut self) -> Option<String> {
        let length = self.u32()?;
        Some(self.part(length.into())?.text())
    }
}
