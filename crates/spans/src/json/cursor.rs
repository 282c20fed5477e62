//! A position in a JSON file. It steps through the outer arrays and objects, and has `serde_json` parse each
//! value in them from a window that always holds the next [`VALUE_BYTES`].

use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::fs::FileExt;

use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;
use serde::de::IgnoredAny;
use syncline_event::read_at;

use crate::limits::VALUE_BYTES;

const WINDOW_BYTES: usize = VALUE_BYTES + (8 << 20);
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Lookahead and recovery from damage read some bytes twice. The limit is this many bytes, plus a multiple of the
/// bytes read once.
const REREAD_BYTES: u64 = 64 << 20;
const REREAD_FACTOR: u64 = 8;

#[derive(Debug)]
pub enum Fault {
    /// The file ends inside a value.
    Cut,
    /// The byte at this offset cannot come there.
    Syntax(u64),
    /// The value at this offset has more than [`VALUE_BYTES`].
    TooLarge(u64),
    /// Reading cannot go on.
    Fatal(io::Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Fatal(error)
    }
}

/// The file, or a copy of it in UTF-8 if it is in UTF-16.
pub fn as_utf8(mut file: File) -> io::Result<File> {
    let mut mark = [0; 2];
    file.read_at(&mut mark, 0)?;
    if !matches!(mark, [0xff, 0xfe] | [0xfe, 0xff]) {
        return Ok(file);
    }
    file.rewind()?;
    let mut copy = syncline_event::temporary_file()?;
    io::copy(&mut DecodeReaderBytes::new(file), &mut copy)?;
    Ok(copy)
}

pub struct Cursor<'f> {
    /// `None` if the window is all there is.
    file: Option<&'f File>,
    length: u64,
    window: Vec<u8>,
    /// The window's offset in the file.
    start: u64,
    at: usize,
    furthest: u64,
    reread: u64,
}

impl<'f> Cursor<'f> {
    /// Reads the first `length` bytes of the file.
    pub fn new(file: &'f File, length: u64) -> Self {
        Self { file: Some(file), length, ..Self::of_bytes(Vec::new()) }
    }

    pub fn of_bytes(window: Vec<u8>) -> Self {
        Self { file: None, length: window.len() as u64, window, start: 0, at: 0, furthest: 0, reread: 0 }
    }

    pub fn offset(&self) -> u64 {
        self.start + self.at as u64
    }

    fn holds_the_end(&self) -> bool {
        self.start + self.window.len() as u64 >= self.length
    }

    /// What lies ahead, which is empty only at the end of the file.
    #[inline]
    fn ahead(&mut self) -> io::Result<&[u8]> {
        if self.window.len() - self.at < VALUE_BYTES && !self.holds_the_end() {
            self.slide()?;
        }
        Ok(&self.window[self.at..])
    }

    fn slide(&mut self) -> io::Result<()> {
        let Some(file) = self.file else { return Ok(()) };
        self.window.drain(..self.at);
        (self.start, self.at) = (self.offset(), 0);
        let kept = self.window.len();
        self.window.resize((self.length - self.start).min(WINDOW_BYTES as u64) as usize, 0);
        read_at(file, &mut self.window[kept..], self.start + kept as u64)
    }

    pub fn seek(&mut self, offset: u64) -> io::Result<()> {
        let offset = offset.min(self.length);
        self.count_reread(self.offset().saturating_sub(offset))?;
        match offset.checked_sub(self.start).filter(|&at| at <= self.window.len() as u64) {
            Some(at) => self.at = at as usize,
            None => {
                self.window.clear();
                (self.start, self.at) = (offset, 0);
            }
        }
        Ok(())
    }

    fn count_reread(&mut self, bytes: u64) -> io::Result<()> {
        self.furthest = self.furthest.max(self.offset());
        self.reread += bytes;
        if self.reread > REREAD_BYTES + REREAD_FACTOR * self.furthest {
            return Err(io::Error::other("its JSON is too damaged to recover anything from it"));
        }
        Ok(())
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Result<u8, Fault> {
        loop {
            match self.ahead()? {
                [] => return Err(Fault::Cut),
                [b' ' | b'\t' | b'\r' | b'\n', ..] => self.at += 1,
                ahead if ahead.starts_with(BYTE_ORDER_MARK) => self.at += BYTE_ORDER_MARK.len(),
                &[byte, ..] => return Ok(byte),
            }
        }
    }

    pub fn is_at_end(&mut self) -> io::Result<bool> {
        match self.peek() {
            Err(Fault::Fatal(error)) => Err(error),
            next => Ok(next.is_err()),
        }
    }

    /// Steps over `byte` if it comes next.
    pub fn eat(&mut self, byte: u8) -> Result<bool, Fault> {
        let found = self.peek()? == byte;
        self.at += usize::from(found);
        Ok(found)
    }

    pub fn expect(&mut self, byte: u8) -> Result<(), Fault> {
        if self.eat(byte)? { Ok(()) } else { Err(Fault::Syntax(self.offset())) }
    }

    /// Parses the next value. After a fault, the cursor is still at its start.
    pub fn parse<'a, T: Deserialize<'a>>(&'a mut self) -> Result<T, Fault> {
        self.peek()?;
        self.count_reread(0)?;
        let (offset, rest) = (self.offset(), &self.window[self.at..]);
        let is_last = self.holds_the_end() && rest.len() <= VALUE_BYTES;
        let rest = &rest[..rest.len().min(VALUE_BYTES)];
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
        let unfinished = if is_last { Fault::Cut } else { Fault::TooLarge(offset) };
        let (fault, read) = match values.next() {
            // A number at the very end of the file may be truncated.
            Some(Ok(value))
                if values.byte_offset() < rest.len() || !rest[rest.len() - 1].is_ascii_digit() =>
            {
                self.at += values.byte_offset();
                return Ok(value);
            }
            Some(Err(error)) if !error.is_eof() => {
                let line = memchr::memchr_iter(b'\n', rest).take(error.line().saturating_sub(1)).last();
                let read = (line.map_or(0, |end| end + 1) + error.column()).saturating_sub(1);
                (Fault::Syntax(offset + read as u64), read)
            }
            _ => (unfinished, rest.len()),
        };
        self.reread += read as u64;
        Err(fault)
    }

    /// Steps over the next value, whatever its size.
    pub fn skip(&mut self) -> Result<(), Fault> {
        match self.parse::<IgnoredAny>() {
            Err(Fault::TooLarge(_)) => self.skip_by_brackets(),
            result => result.map(drop),
        }
    }

    fn skip_by_brackets(&mut self) -> Result<(), Fault> {
        let (mut depth, mut strings) = (0u64, super::value::Strings::default());
        loop {
            let ahead = self.ahead()?;
            let end = ahead.iter().position(|&byte| {
                match byte {
                    _ if strings.holds(byte) => return false,
                    b'[' | b'{' => depth += 1,
                    b']' | b'}' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                depth == 0
            });
            match (end, ahead.len()) {
                (Some(end), _) => {
                    self.at += end + 1;
                    return Ok(());
                }
                (None, 0) => return Err(Fault::Cut),
                (None, length) => self.at += length,
            }
        }
    }

    /// Moves to the next `mark`, or else to the end of the file.
    pub fn find(&mut self, mark: &[u8]) -> io::Result<bool> {
        loop {
            if let Some(index) = memchr::memmem::find(self.ahead()?, mark) {
                self.at += index;
                return Ok(true);
            } else if self.holds_the_end() {
                self.at = self.window.len();
                return Ok(false);
            }
            self.at = self.window.len() - mark.len();
        }
    }
}

/// The items of an array, or the members of an object, whose opening bracket has been read.
#[derive(Default)]
pub struct Items {
    has_begun: bool,
}

impl Items {
    /// Moves to the next item, or past the closing `bracket` if there is none.
    pub fn next(&mut self, cursor: &mut Cursor, bracket: u8) -> Result<bool, Fault> {
        if cursor.eat(bracket)? {
            return Ok(false);
        }
        if std::mem::replace(&mut self.has_begun, true) {
            cursor.expect(b',')?;
        }
        // Programs that write as they go leave a comma after the last item.
        Ok(!cursor.eat(bracket)?)
    }

    /// Moves to the value of the next member.
    pub fn next_key(&mut self, cursor: &mut Cursor) -> Result<Option<String>, Fault> {
        if !self.next(cursor, b'}')? {
            return Ok(None);
        }
        let key = cursor.parse()?;
        cursor.expect(b':')?;
        Ok(Some(key))
    }
}
