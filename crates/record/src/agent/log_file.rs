//! Follows what is appended to a log file, through rotation and truncation.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use super::Result;
use super::connection::Output;
use super::lines::Lines;
use super::worker::Worker;

const PAUSE: Duration = Duration::from_millis(100);
const READ_BYTES: u64 = 256 << 10;

struct LogFile {
    path: PathBuf,
    /// `None` until the file exists.
    file: Option<File>,
    /// A line that was half written at the start is skipped, because its timestamp is missing.
    skips_line: bool,
}

/// A file that does not exist yet is followed from its start once it does.
pub fn follow(path: &str, mut lines: Lines, output: &Output) -> Result<Worker> {
    let (name, output) = (path.to_owned(), output.clone());
    let unreadable = move |cause| format!("cannot read {name}: {cause}");
    let mut log = LogFile::open_at_end(path.into()).map_err(&unreadable)?;
    if log.file.is_none() {
        output.notice(format!("{path} does not exist, and is collected if it appears"));
    }
    Ok(Worker::spawn(move |end| {
        let mut is_last = false;
        while !is_last {
            is_last = end.recv_timeout(PAUSE) != Err(RecvTimeoutError::Timeout);
            if let Err(cause) = log.catch_up(&mut lines) {
                return output.notice(unreadable(cause));
            }
        }
    }))
}

impl LogFile {
    fn open_at_end(path: PathBuf) -> io::Result<Self> {
        let mut log = Self { path, file: None, skips_line: false };
        log.file = log.open()?;
        if let Some(file) = &mut log.file {
            let (end, mut last) = (file.seek(SeekFrom::End(0))?, [b'\n']);
            file.read_at(&mut last, end.saturating_sub(1))?;
            log.skips_line = last != [b'\n'];
        }
        Ok(log)
    }

    /// Reading a pipe or a device would take its data from the real reader, and even opening one has effects.
    fn open(&self) -> io::Result<Option<File>> {
        let opened = fs::metadata(&self.path).and_then(|found| match found.is_file() {
            true => File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path),
            false => Err(io::Error::other("it is not a regular file")),
        });
        match opened {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    fn catch_up(&mut self, lines: &mut Lines) -> io::Result<()> {
        let identity = |found: fs::Metadata| (found.dev(), found.ino());
        let own = self.file.as_ref().map(File::metadata).transpose()?.map(identity);
        // After a rotation, a program keeps writing to its old file until it is told to reopen it.
        let is_replaced =
            fs::metadata(&self.path).is_ok_and(|named| named.len() > 0 && Some(identity(named)) != own);
        self.read(lines)?;
        if is_replaced {
            lines.end_line();
            (self.file, self.skips_line) = (self.open()?, false);
            self.read(lines)?;
        }
        Ok(())
    }

    /// Reads only up to the file's current size, so that this ends however fast the file grows.
    fn read(&mut self, lines: &mut Lines) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let (length, mut bytes) = (file.metadata()?.len(), Vec::new());
        if length < file.stream_position()? {
            lines.end_line();
            self.skips_line = false;
            file.rewind()?;
        }
        // A writer that keeps its offset after a truncation leaves a hole, which reads as zeros.
        let position = file.stream_position()?;
        _ = rustix::fs::seek(&*file, rustix::fs::SeekFrom::Data(position));
        while file.stream_position()? < length && file.take(READ_BYTES).read_to_end(&mut bytes)? > 0 {
            let mut start = bytes.iter().take_while(|&&byte| byte == 0).count();
            if self.skips_line {
                let end = bytes.iter().position(|&byte| byte == b'\n');
                (start, self.skips_line) = (end.map_or(bytes.len(), |end| end + 1), end.is_none());
            }
            lines.add(&bytes[start..]);
            bytes.clear();
        }
        Ok(())
    }
}
