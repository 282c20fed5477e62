//! Fields as they are stored: for each, the index of its name, the length of its value, and that value as JSON.

use rustc_hash::FxHashMap;
use syncline_event::text::grouped;

use crate::json::compact;
use crate::limits::{FIELD_NAME_BYTES, FIELDS};

/// The index of the field `name`, which both formats have first.
pub const NAME: usize = 0;

/// The names of a file's fields. It writes one list of fields at a time.
pub struct FieldWriter {
    names: Vec<String>,
    indices: FxHashMap<String, u16>,
    /// The format's own fields come first.
    own_count: usize,
    /// What goes before an attribute that has the name of one of those.
    prefix: &'static str,
    /// For each name, the last list that had it.
    last_list: Vec<u64>,
    list: u64,
    bytes: Vec<u8>,
    has_overflowed: bool,
}

impl FieldWriter {
    pub fn new(own: &[&str], prefix: &'static str) -> Self {
        let names: Vec<String> = own.iter().map(|&name| name.into()).collect();
        Self {
            indices: names.iter().cloned().zip(0..).collect(),
            names,
            own_count: own.len(),
            prefix,
            last_list: vec![0; FIELDS],
            list: 0,
            bytes: Vec::new(),
            has_overflowed: false,
        }
    }

    pub fn start_list(&mut self) {
        self.list += 1;
        self.bytes.clear();
    }

    pub fn list(&self) -> &[u8] {
        &self.bytes
    }

    /// Adds one of the format's own fields.
    pub fn own(&mut self, name: &str, json: &str) {
        self.push(self.indices[name], json);
    }

    /// Adds a field that the traced program named. Of two with one name, the first counts.
    pub fn attribute(&mut self, name: &str, json: &str) {
        match self.indices.get(name) {
            Some(&index) if usize::from(index) < self.own_count => {
                self.attribute(&format!("{}{name}", self.prefix), json);
            }
            Some(&index) => self.push(index, json),
            None if self.names.len() == FIELDS || name.len() > FIELD_NAME_BYTES => self.has_overflowed = true,
            None => {
                let index = self.names.len() as u16;
                self.names.push(name.into());
                self.indices.insert(name.into(), index);
                self.push(index, json);
            }
        }
    }

    fn push(&mut self, index: u16, json: &str) {
        if json == "null"
            || std::mem::replace(&mut self.last_list[usize::from(index)], self.list) == self.list
        {
            return;
        }
        self.bytes.extend_from_slice(&index.to_le_bytes());
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&[0; 4]);
        compact(json, &mut self.bytes);
        let length = (self.bytes.len() - start - 4) as u32;
        self.bytes[start..][..4].copy_from_slice(&length.to_le_bytes());
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn notice(&self) -> Option<String> {
        self.has_overflowed.then(|| {
            format!(
                "Some attributes were left out. A file can have {} names of fields, each of up to {FIELD_NAME_BYTES} bytes.",
                grouped(FIELDS as u64)
            )
        })
    }
}

/// The index and the JSON of each field in a list.
pub fn read(mut list: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let (index, rest) = list.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let json;
        (json, list) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some((u16::from_le_bytes(*index).into(), json))
    })
}
