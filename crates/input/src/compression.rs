//! Recognises and decompresses compressed files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use bzip2::bufread::BzDecoder;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use liblzma::bufread::XzDecoder;
use liblzma::stream::Stream;

use crate::allowance::Allowance;
use crate::limits::{ANY_RATIO_BYTES, COMPRESSION_RATIO, XZ_MEMORY_BYTES};
use crate::spool::{Spooled, copy};

const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
    /// The output of `atrace -z`: a title of this many bytes, and then zlib data.
    Atrace(u64),
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Self> {
        const TITLE: &[u8] = b"TRACE:\n";
        let is_atrace =
            |bytes: &[u8]| matches!(bytes.strip_prefix(TITLE), Some([0x78, 0x01 | 0x5e | 0x9c | 0xda]));
        Some(match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [_, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Self::Bzip2,
            // `capturing trace... done` can come first.
            _ => Self::Atrace(
                (head.windows(TITLE.len() + 2).take(256).position(is_atrace)? + TITLE.len()) as u64,
            ),
        })
    }

    pub fn reader(self, mut file: &File) -> io::Result<impl Read> {
        file.seek(SeekFrom::Start(if let Self::Atrace(title) = self { title } else { 0 }))?;
        let decoder = self.decoder(BufReader::with_capacity(BUFFER_BYTES, file))?;
        Ok(Streams { compression: self, decoder: Some(decoder) })
    }

    fn decoder(self, input: Input<'_>) -> io::Result<Decoder<'_>> {
        Ok(match self {
            Self::Gzip => Decoder::Gzip(GzDecoder::new(input)),
            Self::Zstd => Decoder::Zstd(zstd::Decoder::with_buffer(input)?.single_frame()),
            Self::Xz => {
                Decoder::Xz(XzDecoder::new_stream(input, Stream::new_stream_decoder(XZ_MEMORY_BYTES, 0)?))
            }
            Self::Bzip2 => Decoder::Bzip2(BzDecoder::new(input)),
            Self::Atrace(_) => Decoder::Zlib(ZlibDecoder::new(input)),
        })
    }

    /// A file in an archive also counts against that archive's `allowance`.
    pub fn decompress(self, file: &File, allowance: Option<&Allowance>) -> io::Result<Spooled> {
        let mut spent = 0;
        copy(self.reader(file)?, |given| {
            let mut compressed = file;
            if given > ANY_RATIO_BYTES && given / COMPRESSION_RATIO > compressed.stream_position()? {
                return Err(io::Error::other(format!(
                    "it expands more than {COMPRESSION_RATIO} times, which is too much for a normal recording. If it is a recording, unpack it first."
                )));
            }
            allowance.map_or(Ok(()), |allowance| {
                allowance.spend_bytes(given - std::mem::replace(&mut spent, given))
            })
        })
    }
}

type Input<'a> = BufReader<&'a File>;

/// Decodes one of the streams that a compressed file consists of.
enum Decoder<'a> {
    Gzip(GzDecoder<Input<'a>>),
    Zstd(zstd::Decoder<'static, Input<'a>>),
    Xz(XzDecoder<Input<'a>>),
    Bzip2(BzDecoder<Input<'a>>),
    Zlib(ZlibDecoder<Input<'a>>),
}

/// Decodes a file's streams one after another, and skips zeros between and after them. BSD's `tar` pads what it
/// writes to standard output with zeros, which a decoder would take for damage.
struct Streams<'a> {
    compression: Compression,
    /// `None` at the end.
    decoder: Option<Decoder<'a>>,
}

impl Read for Streams<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = match &mut self.decoder {
                Some(Decoder::Gzip(decoder)) => decoder.read(buffer)?,
                Some(Decoder::Zstd(decoder)) => decoder.read(buffer)?,
                Some(Decoder::Xz(decoder)) => decoder.read(buffer)?,
                Some(Decoder::Bzip2(decoder)) => decoder.read(buffer)?,
                Some(Decoder::Zlib(decoder)) => decoder.read(buffer)?,
                None => 0,
            };
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let mut input = match self.decoder.take() {
                Some(Decoder::Gzip(decoder)) => decoder.into_inner(),
                Some(Decoder::Zstd(decoder)) => decoder.finish(),
                Some(Decoder::Xz(decoder)) => decoder.into_inner(),
                Some(Decoder::Bzip2(decoder)) => decoder.into_inner(),
                // atrace writes only one stream.
                Some(Decoder::Zlib(_)) | None => return Ok(0),
            };
            while let zeros @ 1.. = input.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                input.consume(zeros);
            }
            if !input.buffer().is_empty() {
                self.decoder = Some(self.compression.decoder(input)?);
            }
        }
    }
}
