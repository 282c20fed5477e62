//! Unpacks compressed records into a temporary file, where blocks can be read in any order.
//!
//! All the compressed records of one file are a single zstd stream, and a record inside it can straddle two.

use std::fs::File;
use std::io::{self, Write};

use zstd::stream::raw::{Decoder, Operation};

use crate::limits;

pub enum Failure {
    Damaged,
    Bomb,
    Disk(io::Error),
}

pub struct Spool {
    decoder: Decoder<'static>,
    buffer: Vec<u8>,
    pub file: File,
    /// How many more bytes the input so far may unpack to.
    allowance: u64,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        let (decoder, file) = (Decoder::new()?, tempfile::tempfile()?);
        Ok(Self { decoder, buffer: vec![0; 256 << 10], file, allowance: limits::EXPANSION_ALLOWANCE })
    }

    pub fn unpack(&mut self, mut packed: &[u8]) -> Result<(), Failure> {
        loop {
            let status =
                self.decoder.run_on_buffers(packed, &mut self.buffer).map_err(|_| Failure::Damaged)?;
            packed = &packed[status.bytes_read..];
            let earned = self.allowance.saturating_add(status.bytes_read as u64 * limits::EXPANSION);
            self.allowance = earned.checked_sub(status.bytes_written as u64).ok_or(Failure::Bomb)?;
            self.file.write_all(&self.buffer[..status.bytes_written]).map_err(Failure::Disk)?;
            if packed.is_empty() && status.bytes_written < self.buffer.len() {
                return Ok(());
            }
        }
    }
}
