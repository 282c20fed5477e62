//! Keeps compressed CPU data in a temporary file until its place is known.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::{Header, Packer};

pub(super) struct Spool {
    file: File,
    length: u64,
    pub packer: Packer,
}

/// Where one CPU's data lies in the spool.
#[derive(Default)]
pub(super) struct Chunks(pub Vec<Range<u64>>);

impl Chunks {
    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|chunk| chunk.end - chunk.start).sum()
    }
}

impl Spool {
    pub fn new(file: File, header: &Header) -> io::Result<Self> {
        Ok(Self { file, length: 0, packer: Packer::new(header.abi.order, header.compression())? })
    }

    pub fn store(&mut self, pages: &[u8], chunks: &mut Chunks) -> io::Result<()> {
        let (start, packed) = (self.length, self.packer.pack(pages)?);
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
