//! Copies pipes and compressed files to temporary files, which can seek and are deleted when they are closed.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};

use syncline_event::text::grouped;
use syncline_event::{Interrupt, no_temporary_space, temporary_file};

use crate::limits::SPOOLED_BYTES;

/// The copy, and a notice if the data was truncated.
pub type Spooled = (File, Option<String>);

/// `check` is told how many bytes there are so far, and may refuse them.
pub fn copy(mut from: impl Read, mut check: impl FnMut(u64) -> io::Result<()>) -> io::Result<Spooled> {
    let mut copy = temporary_file()?;
    let mut buffer = vec![0; 256 << 10];
    let mut length = 0;
    let notice = loop {
        Interrupt::check_current()?;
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
                "it has more than {most} GiB of data. Save it as a plain file first."
            )));
        }
        check(length)?;
        copy.write_all(&buffer[..count]).map_err(no_temporary_space)?;
    };
    copy.rewind()?;
    Ok((copy, notice))
}
