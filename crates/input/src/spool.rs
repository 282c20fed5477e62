//! Copies of what cannot seek, in temporary files that vanish when they are closed.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};

use syncline_event::text::grouped;

use crate::content::Content;
use crate::limits::{ANY_RATIO_BYTES, COMPRESSION_RATIO, SPOOLED_BYTES};

/// The copy, and a notice if the data broke off.
pub type Spooled = (File, Option<String>);

pub fn decompressor(content: Content, file: &File) -> io::Result<Box<dyn Read + '_>> {
    let mut start = file;
    start.rewind()?;
    Ok(match content {
        Content::Gzip => Box::new(flate2::read::MultiGzDecoder::new(file)),
        _ => Box::new(zstd::Decoder::new(file)?),
    })
}

pub fn decompress(content: Content, file: &File) -> io::Result<Spooled> {
    copy(decompressor(content, file)?, |given| {
        let mut compressed = file;
        if given > ANY_RATIO_BYTES && given / COMPRESSION_RATIO > compressed.stream_position()? {
            return Err(io::Error::other(format!(
                "it expands more than {COMPRESSION_RATIO} times, which no recording does. If it is one, unpack it first."
            )));
        }
        Ok(())
    })
}

/// `check` is told how many bytes there are so far, and may refuse them.
pub fn copy(mut from: impl Read, check: impl Fn(u64) -> io::Result<()>) -> io::Result<Spooled> {
    let no_room = |error: io::Error| {
        let folder = std::env::temp_dir();
        io::Error::other(format!(
            "cannot keep a copy in {}: {error}. TMPDIR names another folder.",
            folder.display()
        ))
    };
    let mut copy = tempfile::tempfile().map_err(no_room)?;
    let mut buffer = vec![0; 256 << 10];
    let mut length = 0;
    let notice = loop {
        let count = match from.read(&mut buffer) {
            Ok(0) => break None,
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof && length > 0 => {
                break Some(format!(
                    "The compressed data was cut short. The {} bytes before the cut were read.",
                    grouped(length)
                ));
            }
            Err(error) => return Err(error),
        };
        length += count as u64;
        if length > SPOOLED_BYTES {
            let most = SPOOLED_BYTES >> 30;
            return Err(io::Error::other(format!(
                "it gives more than {most} GiB. Save it as a plain file first."
            )));
        }
        check(length)?;
        copy.write_all(&buffer[..count]).map_err(no_room)?;
    };
    copy.rewind()?;
    Ok((copy, notice))
}
