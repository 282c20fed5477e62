//! Finds the range of a file that is text, and converts it to UTF-8 if needed.

use std::fs::File;
use std::io::{self, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use encoding_rs_io::DecodeReaderBytes;
use rustix::fs::{SeekFrom, seek};

use crate::limits;

/// Blocks are found again by their offsets, so UTF-16 is converted once, into a temporary file.
pub fn open(mut file: File) -> io::Result<(File, Range<u64>)> {
    let mut mark = [0; 2];
    file.read_at(&mut mark, 0)?;
    if let [0xff, 0xfe] | [0xfe, 0xff] = mark {
        file.rewind()?;
        let mut converted = syncline_event::temporary_file()?;
        io::copy(&mut DecodeReaderBytes::new(file), &mut converted)?;
        file = converted;
    }
    let (start, end) = (after_zeros(&file)?, file.metadata()?.len());
    Ok((file, start.min(end)..end))
}

/// After logrotate's `copytruncate`, a program keeps writing at its old offset, which leaves a hole or zeros before
/// it.
fn after_zeros(file: &File) -> io::Result<u64> {
    let data = match seek(file, SeekFrom::Data(0)) {
        Err(rustix::io::Errno::NXIO) => return Ok(u64::MAX),
        offset => offset?,
    };
    let (mut offset, mut bytes) = (data, vec![0; 64 << 10]);
    while offset - data < limits::ZERO_BYTES {
        let length = file.read_at(&mut bytes, offset)?;
        let zeros = bytes[..length].iter().take_while(|&&byte| byte == 0).count();
        offset += zeros as u64;
        if zeros < length || length == 0 {
            return Ok(offset);
        }
    }
    Err(io::Error::other(format!("it starts with more than {} MiB of zeros", limits::ZERO_BYTES >> 20)))
}
