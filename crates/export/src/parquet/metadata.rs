//! Page headers and the footer. The numbers are the field ids and enum values of `parquet.thrift` in the
//! Parquet format.

use super::thrift::{Fields, push_struct};

/// A file starts and ends with this.
pub const MAGIC: &[u8] = b"PAR1";
const OPTIONAL: i32 = 1;
const ZSTD: i32 = 6;

/// Every column can have nulls.
pub struct ColumnSchema {
    pub name: &'static str,
    pub value_type: ValueType,
}

#[derive(Clone, Copy)]
pub enum ValueType {
    Boolean,
    Int64,
    /// Microseconds since the Unix epoch.
    Timestamp,
    String,
    Json,
}

#[derive(Clone, Copy)]
pub enum Encoding {
    Plain = 0,
    Rle = 3,
    DeltaBinaryPacked = 5,
    RleDictionary = 8,
}

#[derive(Clone, Copy)]
pub enum Page {
    Dictionary { values: usize },
    Data { rows: usize, encoding: Encoding },
}

/// What the footer says of one column of a row group, which has one data page and may have a dictionary.
pub struct ChunkMetadata {
    pub encoding: Encoding,
    /// These three include the page headers. The first is 0 if there is no dictionary page.
    pub dictionary_bytes: u64,
    pub stored_bytes: u64,
    pub plain_bytes: u64,
    pub statistics: Option<Statistics>,
}

pub struct Statistics {
    pub nulls: usize,
    /// The least and the greatest value, if there is any.
    pub extremes: Option<(i64, i64)>,
}

pub struct RowGroup {
    pub rows: usize,
    /// For each column, where its chunk starts in the file.
    pub chunks: Vec<(u64, ChunkMetadata)>,
}

/// The sizes are those of the page's content, before and after it was compressed.
pub fn push_page_header(page: Page, plain_bytes: i32, stored_bytes: i32, out: &mut Vec<u8>) {
    push_struct(out, |header| {
        header.i32(1, if let Page::Data { .. } = page { 0 } else { 2 }); // type
        header.i32(2, plain_bytes);
        header.i32(3, stored_bytes);
        match page {
            Page::Data { rows, encoding } => header.nested(5, |data| {
                data.i32(1, rows as i32);
                data.i32(2, encoding as i32);
                data.i32(3, Encoding::Rle as i32); // definition_level_encoding
                data.i32(4, Encoding::Rle as i32); // repetition_level_encoding
            }),
            Page::Dictionary { values } => header.nested(7, |dictionary| {
                dictionary.i32(1, values as i32);
                dictionary.i32(2, Encoding::Plain as i32);
            }),
        }
    });
}

/// Everything that follows the last row group. `properties` are keys and their values.
pub fn footer(columns: &[ColumnSchema], groups: &[RowGroup], properties: &[(&str, &str)]) -> Vec<u8> {
    let mut out = Vec::new();
    push_struct(&mut out, |file| {
        file.i32(1, 1); // version
        let schema: Vec<_> = [None].into_iter().chain(columns.iter().map(Some)).collect();
        file.structs(2, &schema, |element, column| match column {
            Some(column) => column.describe(element),
            None => {
                element.binary(4, b"event");
                element.i32(5, columns.len() as i32); // num_children
            }
        });
        file.i64(3, groups.iter().map(|group| group.rows as i64).sum());
        file.structs(4, groups, |fields, group| group.describe(columns, fields));
        file.structs(5, properties, |pair, (key, value)| {
            pair.binary(1, key.as_bytes());
            pair.binary(2, value.as_bytes());
        });
        file.binary(6, concat!("syncline version ", env!("CARGO_PKG_VERSION")).as_bytes()); // created_by
        // Without `column_orders`, a reader must not trust the statistics.
        file.structs(7, columns, |order, _| order.nested(1, |_| {}));
    });
    out.extend((out.len() as u32).to_le_bytes());
    out.extend_from_slice(MAGIC);
    out
}

impl ColumnSchema {
    fn physical_type(&self) -> i32 {
        match self.value_type {
            ValueType::Boolean => 0,
            ValueType::Int64 | ValueType::Timestamp => 2,
            ValueType::String | ValueType::Json => 6,
        }
    }

    fn describe(&self, element: &mut Fields) {
        element.i32(1, self.physical_type());
        element.i32(3, OPTIONAL);
        element.binary(4, self.name.as_bytes());
        // Old readers know only `converted_type`, and new ones prefer `logicalType`.
        let (converted_type, logical_type) = match self.value_type {
            ValueType::Boolean | ValueType::Int64 => return,
            ValueType::String => (0, 1),
            ValueType::Timestamp => (10, 8),
            ValueType::Json => (19, 12),
        };
        element.i32(6, converted_type);
        element.nested(10, |union| {
            union.nested(logical_type, |details| {
                if let ValueType::Timestamp = self.value_type {
                    details.flag(1); // isAdjustedToUTC
                    details.nested(2, |unit| unit.nested(2, |_| {})); // MICROS
                }
            });
        });
    }
}

impl RowGroup {
    fn describe(&self, columns: &[ColumnSchema], group: &mut Fields) {
        let chunks: Vec<_> = self.chunks.iter().zip(columns).collect();
        group.structs(1, &chunks, |fields, ((offset, chunk), column)| {
            fields.i64(2, 0); // file_offset, which is required but no longer used
            fields.nested(3, |fields| chunk.describe(column, self.rows, *offset, fields));
        });
        group.i64(2, self.chunks.iter().map(|(_, chunk)| chunk.plain_bytes as i64).sum());
        group.i64(3, self.rows as i64);
        group.i64(5, self.chunks[0].0 as i64); // file_offset
        group.i64(6, self.chunks.iter().map(|(_, chunk)| chunk.stored_bytes as i64).sum());
    }
}

impl ChunkMetadata {
    fn describe(&self, column: &ColumnSchema, rows: usize, offset: u64, chunk: &mut Fields) {
        let has_dictionary = self.dictionary_bytes > 0;
        let encodings = [Encoding::Plain as i32, Encoding::Rle as i32, self.encoding as i32];
        chunk.i32(1, column.physical_type());
        chunk.i32s(2, if has_dictionary { &encodings } else { &encodings[1..] });
        chunk.strings(3, &[column.name]);
        chunk.i32(4, ZSTD);
        chunk.i64(5, rows as i64);
        chunk.i64(6, self.plain_bytes as i64);
        chunk.i64(7, self.stored_bytes as i64);
        chunk.i64(9, (offset + self.dictionary_bytes) as i64); // data_page_offset
        if has_dictionary {
            chunk.i64(11, offset as i64); // dictionary_page_offset
        }
        if let Some(statistics) = &self.statistics {
            chunk.nested(12, |fields| statistics.describe(fields));
        }
    }
}

impl Statistics {
    fn describe(&self, statistics: &mut Fields) {
        let push_extremes = |fields: &mut Fields, greatest_id, least_id| {
            if let Some((least, greatest)) = self.extremes {
                fields.binary(greatest_id, &greatest.to_le_bytes());
                fields.binary(least_id, &least.to_le_bytes());
            }
        };
        push_extremes(statistics, 1, 2); // `max` and `min`, for old readers
        statistics.i64(3, self.nulls as i64);
        push_extremes(statistics, 5, 6); // `max_value` and `min_value`
    }
}
