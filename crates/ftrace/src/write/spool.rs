//! Compresses CPU data, and keeps it in a temporary file until its place is known.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use flate2::write::ZlibEncoder;
use syncline_tracepoint::ByteOrder;

use super::bytes::Bytes;
use super::{Compression, Header};

pub(super) struct Spool {
    file: File,
    length: u64,
    order: ByteOrder,
    compression: Compression,
    zstd: zstd::bulk::Compressor<'static>,
}

/// Where one CPU's data lies in the spool.
#[derive(Default)]
pub(super) struct Chunks(Vec<Range<u64>>);

impl Chunks {
    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|chunk| chunk.end - chunk.start).sum()
    }
}

impl Spool {
    pub fn new(folder: &Path, header: &Header) -> io::Result<Self> {
        let (file, zstd) = (tempfile::tempfile_in(folder)?, zstd::bulk::Compressor::new(1)?);
        Ok(Self { file, length: 0, order: header.abi.order, compression: header.compression(), zstd })
    }

    /// `plain` as the file stores a chunk or a section: as it is, or compressed behind its two sizes.
    pub fn pack(&mut self, plain: &[u8]) -> io::Result<Vec<u8>> {
        let stored = match self.compression {
            Compression::None => return Ok(plain.to_vec()),
            Compression::Zstd => self.zstd.compress(plain)?,
            Compression::Zlib => {
                let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(plain)?;
                encoder.finish()?
            }
        };
        Ok(Bytes::of(self.order, |out| {
            out.number(4, stored.len() as u64).number(4, plain.len() as u64).raw(&stored)
        }))
    }

    pub fn store(&mut self, pages: &[u8], chunks: &mut Chunks) -> io::Result<()> {
        let (start, packed) = (self.length, self.pack(pages)?);
        self.file.write_all(&packed)?;
        self.length += packed.len() as u64;
        chunks.0.push(start..self.length);
        Ok(())
    }

    pub fn copy(&self, chunks: &Chunks, out: &mut dyn Write) -> io::Result<()> {
        let mut bytes = Vec::new();
        for chunk in &chunks.0 {
            bytes.resize((chunk.end - chunk.start) as usize, 0);
            self.file.read_exact_at(&mut bytes, chunk.start)?;
            out.write_all(&bytes)?;
        }
        Ok(())
    }
}
