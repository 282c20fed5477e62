//! Decompression of sections and chunks, with one context for each thread.

use std::cell::RefCell;
use std::fs::File;
use std::io;

use flate2::{Decompress, FlushDecompress, Status};
use syncline_event::read_at;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Zlib,
    Zstd,
}

/// Bytes of the file, and their size once decompressed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub offset: u64,
    pub stored_bytes: u64,
    pub plain_bytes: u64,
    pub compression: Compression,
}

#[derive(Default)]
struct Scratch {
    stored: Vec<u8>,
    zstd: Option<zstd::bulk::Decompressor<'static>>,
    zlib: Option<Decompress>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Compression {
    pub fn named(name: &str) -> Option<Self> {
        [Self::None, Self::Zlib, Self::Zstd].into_iter().find(|method| method.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Zlib => "zlib",
            Self::Zstd => "zstd",
        }
    }
}

impl Extent {
    pub fn plain(offset: u64, bytes: u64) -> Self {
        Self { offset, stored_bytes: bytes, plain_bytes: bytes, compression: Compression::None }
    }

    /// Appends the plain bytes to `out`. The caller has checked both sizes against its limit.
    pub fn append_to(self, file: &File, out: &mut Vec<u8>) -> io::Result<()> {
        let (start, size) = (out.len(), self.plain_bytes as usize);
        if self.compression == Compression::None {
            out.resize(start + size, 0);
            return read_at(file, &mut out[start..], self.offset);
        }
        out.reserve(size);
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.stored.resize(self.stored_bytes as usize, 0);
            read_at(file, &mut scratch.stored, self.offset)?;
            let outcome = match self.compression {
                Compression::Zlib => scratch.inflate(out, size),
                _ => scratch.unzstd(out),
            };
            match outcome {
                Ok(()) if out.len() - start == size => Ok(()),
                Ok(()) => Err(io::Error::other("compressed data does not have the size that it claims")),
                Err(error) => Err(io::Error::other(format!("compressed data is damaged ({error})"))),
            }
        })
    }
}

impl Scratch {
    fn unzstd(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        let end = out.len() as u64;
        let mut spare = io::Cursor::new(out);
        spare.set_position(end);
        self.zstd.get_or_insert_default().decompress_to_buffer(&self.stored, &mut spare).map(drop)
    }

    fn inflate(&mut self, out: &mut Vec<u8>, size: usize) -> io::Result<()> {
        let start = out.len();
        out.resize(start + size, 0);
        let context = self.zlib.get_or_insert_with(|| Decompress::new(true));
        context.reset(true);
        let status = context.decompress(&self.stored, &mut out[start..], FlushDecompress::Finish)?;
        out.truncate(start + context.total_out() as usize);
        if status == Status::StreamEnd { Ok(()) } else { Err(io::Error::other("it has no end")) }
    }
}

/// Where byte `position` of the extents' plain data is stored, or where its chunk begins.
pub(super) fn offset_in_file(extents: &[Extent], mut position: u64) -> u64 {
    for extent in extents {
        if position < extent.plain_bytes {
            return extent.offset + if extent.compression == Compression::None { position } else { 0 };
        }
        position -= extent.plain_bytes;
    }
    0
}
