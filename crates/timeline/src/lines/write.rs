//! Writing a timeline as lines.

use std::io::Write;
use std::sync::Mutex;

use super::{LineFormat, Lines};
use crate::{Batch, BatchSize, Error, Selection, Timeline};

impl Timeline<'_> {
    /// Writes the first `wanted` of the selected events, and returns how many it wrote.
    pub fn write_first(
        &self,
        wanted: u64,
        selection: &Selection,
        format: &dyn LineFormat,
        out: &mut dyn Write,
    ) -> Result<u64, Error> {
        let written_buffers = Mutex::new(Vec::new());
        let written_buffers = || written_buffers.lock().expect("nothing panics with the lock");
        let new_converter = || {
            let (mut formatter, mut scratch) = (format.formatter(), Lines::default());
            move |batch: &Batch| {
                let mut text: Vec<u8> = written_buffers().pop().unwrap_or_default();
                scratch.format(batch, &mut *formatter, &mut text);
                text
            }
        };
        self.map_batches(selection, wanted, BatchSize::Small, new_converter, |mut text| {
            out.write_all(&text).map_err(Error::Write)?;
            text.clear();
            written_buffers().push(text);
            Ok(())
        })
    }
}
