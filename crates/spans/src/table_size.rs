//! The limit on the memory for a file's resources, tracks and threads.

use std::io;

use crate::limits::TABLE_BYTES;

/// How much memory a file's tables have taken.
#[derive(Default)]
pub struct TableSize(usize);

impl TableSize {
    /// Counts one entry that holds so many bytes of text.
    pub fn add(&mut self, bytes: usize) -> io::Result<()> {
        const ENTRY_BYTES: usize = 256;
        self.0 += ENTRY_BYTES + bytes;
        if self.0 > TABLE_BYTES {
            let most = TABLE_BYTES >> 20;
            return Err(io::Error::other(format!(
                "its resources, tracks and threads take more than {most} MiB. Split the file."
            )));
        }
        Ok(())
    }
}
