//! The start of the file, and the sections that the file form points to from there.

use std::ops::Range;

use syncline_event::ReadError;
use syncline_event::text::grouped;
use syncline_tracepoint::ByteOrder;

use crate::attr::Attr;
use crate::attrs::Attrs;
use crate::cursor::Cursor;
use crate::data_file::DataFile;
use crate::features::Features;

const PIPE_HEADER_BYTES: u64 = 16;
const FILE_HEADER_BYTES: u64 = 104;
/// An offset and a size.
const SECTION_BYTES: u64 = 16;

/// Whether a file that starts with `head` is perf.data.
pub fn recognises(head: &[u8]) -> bool {
    byte_order(head).is_some()
}

fn byte_order(head: &[u8]) -> Option<ByteOrder> {
    match head.first_chunk()? {
        b"PERFILE2" => Some(ByteOrder::Little),
        b"2ELIFREP" => Some(ByteOrder::Big),
        _ => None,
    }
}

pub struct Header {
    pub order: ByteOrder,
    /// In the pipe form, attributes and features arrive as records.
    pub piped: bool,
    pub records: Range<u64>,
    pub attrs: Attrs,
    pub features: Features,
    pub notices: Vec<String>,
}

impl Header {
    pub fn read(data: &DataFile) -> Result<Self, ReadError> {
        let start = data.section(0..PIPE_HEADER_BYTES, "the header")?;
        let order = byte_order(&start).ok_or_else(|| data.error(0, "this is not perf.data"))?;
        let mut header = Self {
            order,
            piped: order.unsigned(&start, 8, 8) == Some(PIPE_HEADER_BYTES),
            records: PIPE_HEADER_BYTES..data.length,
            attrs: Attrs::default(),
            features: Features::default(),
            notices: Vec::new(),
        };
        if !header.piped {
            header.read_file_form(data)?;
        }
        Ok(header)
    }

    fn read_file_form(&mut self, data: &DataFile) -> Result<(), ReadError> {
        let bytes = data.section(PIPE_HEADER_BYTES..FILE_HEADER_BYTES, "the header")?;
        let mut cursor = Cursor::new(&bytes, self.order);
        let mut fields = || {
            let start = (cursor.u64()?, section(&mut cursor)?, section(&mut cursor)?);
            cursor.take(SECTION_BYTES)?;
            Some((start, [cursor.u64()?, cursor.u64()?, cursor.u64()?, cursor.u64()?]))
        };
        let ((entry_bytes, attrs, records), feature_bits) =
            fields().ok_or_else(|| data.error(PIPE_HEADER_BYTES, "the header is damaged"))?;
        self.read_attrs(data, attrs, entry_bytes)?;

        // perf writes the size of the data, and the features after it, only when it ends.
        let lacking = "so tracepoints' formats, build ids and the clock data are missing.";
        self.records = records.start..records.end.min(data.length);
        if records.is_empty() && feature_table_is_absent(data, records.start, self.order) {
            self.records.end = data.length;
            self.notices.push(format!("perf was killed or is still recording, {lacking}"));
        } else if records.end > data.length {
            self.notices.push(format!("The file was cut short at byte {}, {lacking}", grouped(data.length)));
        } else if let Err(error) = self.read_features(data, records.end, feature_bits) {
            self.notices
                .push(format!("The description that follows the events is incomplete: {}.", error.cause));
        }
        Ok(())
    }

    fn read_attrs(&mut self, data: &DataFile, range: Range<u64>, entry_bytes: u64) -> Result<(), ReadError> {
        let damaged = || data.error(range.start, "the list of events is damaged");
        let bytes = data.section(range.clone(), "the list of events")?;
        let mut entries = Cursor::new(&bytes, self.order);
        let mut id_bytes = 0;
        while !entries.rest.is_empty() {
            let mut attr = entries.part(entry_bytes.saturating_sub(SECTION_BYTES)).ok_or_else(damaged)?;
            let (attr, ids) = Attr::read(&mut attr).zip(section(&mut entries)).ok_or_else(damaged)?;
            let ids = data.section(ids, "an event's ids")?;
            // Without this limit, entries that all point to one large section would make us read it repeatedly.
            id_bytes += ids.len() as u64;
            if id_bytes > data.length {
                return Err(damaged());
            }
            self.attrs
                .add(attr, Cursor::new(&ids, self.order))
                .map_err(|cause| data.error(range.start, cause))?;
        }
        Ok(())
    }

    fn read_features(&mut self, data: &DataFile, table: u64, mut bits: [u64; 4]) -> Result<(), ReadError> {
        // The bitmap is an array of the recording machine's `long`. Every file has the host name bit, which reveals
        // the word size.
        if self.order == ByteOrder::Big && bits[0] >> Features::HOSTNAME & 1 == 0 {
            bits = bits.map(|word| word.rotate_left(32));
        }
        let present: Vec<u64> =
            (0..256).filter(|bit| bits[*bit as usize / 64] >> (bit % 64) & 1 == 1).collect();
        let bytes =
            data.section(table..table + present.len() as u64 * SECTION_BYTES, "the table of features")?;
        let mut entries = Cursor::new(&bytes, self.order);
        for feature in present {
            let range =
                section(&mut entries).ok_or_else(|| data.error(table, "a feature's place is damaged"))?;
            if Features::USED.contains(&feature) {
                let bytes = data.section(range, &format!("feature {feature}"))?;
                self.features.add(feature, Cursor::new(&bytes, self.order));
            }
        }
        Ok(())
    }
}

/// Distinguishes an unfinished recording from a finished one with no records, where the feature table comes first.
/// The table starts with a small offset, while a record has its size in the top bits (or its type, if big-endian).
fn feature_table_is_absent(data: &DataFile, start: u64, order: ByteOrder) -> bool {
    let first = data.section(start..start.saturating_add(8), "the first record").ok();
    first.and_then(|bytes| order.unsigned(&bytes, 0, 8)).is_none_or(|offset| offset >> 32 != 0)
}

fn section(cursor: &mut Cursor) -> Option<Range<u64>> {
    let (offset, size) = (cursor.u64()?, cursor.u64()?);
    Some(offset..offset.checked_add(size)?)
}
