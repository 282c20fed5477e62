//! Checked reads of a header's numbers, names and sized texts.

use std::io::{self, BufRead, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use syncline_event::text::grouped;

use crate::{ByteOrder, limits};

/// Why a header cannot be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Malformed {
    /// From the start of what the [`Scanner`] reads.
    pub offset: u64,
    pub cause: String,
    /// The data ended too soon, as opposed to being wrong.
    pub cut_short: bool,
}

impl Malformed {
    pub fn new(offset: u64, cause: impl Into<String>) -> Self {
        Self { offset, cause: cause.into(), cut_short: false }
    }
}

/// Reads forward through a file or a slice, and allocates nothing for a size that is merely claimed.
///
/// Each read takes `what`, a noun phrase for error messages.
pub struct Scanner<R> {
    input: R,
    position: u64,
    length: u64,
    pub order: ByteOrder,
}

impl<'a> Scanner<Cursor<&'a [u8]>> {
    pub fn of_bytes(bytes: &'a [u8], order: ByteOrder) -> Self {
        Self::new(Cursor::new(bytes), bytes.len() as u64, order)
    }
}

impl<R: BufRead + Seek> Scanner<R> {
    /// `input` must be at its start.
    pub fn new(input: R, length: u64, order: ByteOrder) -> Self {
        Self { input, position: 0, length, order }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn remaining(&self) -> u64 {
        self.length - self.position
    }

    pub fn error(&self, cause: impl Into<String>) -> Malformed {
        Malformed::new(self.position, cause)
    }

    pub fn seek(&mut self, position: u64, what: &str) -> Result<(), Malformed> {
        if position > self.length {
            return Err(self.ends("before", what));
        }
        self.input.seek(SeekFrom::Start(position)).map_err(|error| self.failed(&error))?;
        self.position = position;
        Ok(())
    }

    /// Passes over `size` bytes, and returns where they lie.
    pub fn skip(&mut self, size: u64, what: &str) -> Result<Range<u64>, Malformed> {
        self.require(size, what)?;
        let start = self.position;
        self.seek(start + size, what)?;
        Ok(start..self.position)
    }

    /// An unsigned number of `size` bytes: 1, 2, 4 or 8.
    pub fn number(&mut self, size: usize, what: &str) -> Result<u64, Malformed> {
        let mut bytes = [0; 8];
        self.fill(&mut bytes[..size], what)?;
        Ok(self.order.unsigned(&bytes, 0, size).unwrap_or_default())
    }

    pub fn bytes(&mut self, size: u64, limit: u64, what: &str) -> Result<Vec<u8>, Malformed> {
        if size > limit {
            let (size, limit) = (grouped(size), grouped(limit));
            return Err(self.error(format!("{what} claims {size} bytes, and the limit is {limit}")));
        }
        self.require(size, what)?;
        let mut bytes = vec![0; size as usize];
        self.fill(&mut bytes, what)?;
        Ok(bytes)
    }

    /// A length of `length_bytes` bytes, and then that many bytes.
    pub fn sized(&mut self, length_bytes: usize, limit: u64, what: &str) -> Result<Vec<u8>, Malformed> {
        let size = self.number(length_bytes, what)?;
        self.bytes(size, limit, what)
    }

    /// Text that ends with a NUL.
    pub fn name(&mut self, what: &str) -> Result<String, Malformed> {
        let mut bytes = Vec::new();
        let most = limits::NAME_BYTES.min(self.remaining());
        (&mut self.input).take(most).read_until(0, &mut bytes).map_err(|error| self.failed(&error))?;
        self.position += bytes.len() as u64;
        match bytes.split_last() {
            Some((0, name)) => Ok(String::from_utf8_lossy(name).into_owned()),
            _ if self.remaining() == 0 => Err(self.ends("inside", what)),
            _ => Err(self.error(format!("{what} has no end"))),
        }
    }

    fn fill(&mut self, bytes: &mut [u8], what: &str) -> Result<(), Malformed> {
        self.require(bytes.len() as u64, what)?;
        self.input.read_exact(bytes).map_err(|error| self.failed(&error))?;
        self.position += bytes.len() as u64;
        Ok(())
    }

    fn require(&self, size: u64, what: &str) -> Result<(), Malformed> {
        if size > self.remaining() { Err(self.ends("inside", what)) } else { Ok(()) }
    }

    fn ends(&self, place: &str, what: &str) -> Malformed {
        Malformed { cut_short: true, ..self.error(format!("the data ends {place} {what}")) }
    }

    fn failed(&self, error: &io::Error) -> Malformed {
        self.error(error.to_string())
    }
}
