//! Compresses chunks and sections.

use std::io::{self, Write};

use flate2::write::ZlibEncoder;
use syncline_tracepoint::ByteOrder;

use super::Compression;
use super::bytes::Bytes;

/// Puts data into the form that a file with this byte order and compression stores.
pub struct Packer {
    order: ByteOrder,
    compression: Compression,
    zstd: zstd::bulk::Compressor<'static>,
}

impl Packer {
    pub fn new(order: ByteOrder, compression: Compression) -> io::Result<Self> {
        Ok(Self { order, compression, zstd: zstd::bulk::Compressor::new(1)? })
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
}
