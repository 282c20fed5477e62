//! The `metadata` file: its packets, if it has any, and which language is inside.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use memchr::memmem;
use syncline_event::{Place, ReadError};

use super::{Metadata, json, tsdl};
use crate::limits;

pub const NAME: &str = "metadata";

const PACKET_MAGIC: u32 = 0x75d1_1d57;
const PACKET_HEADER_BYTES: usize = 37;
/// CTF 2 adds three spare bytes and the header's own size.
const PACKET_HEADER_BYTES_2: usize = 44;

pub fn path(dir: &Path) -> PathBuf {
    dir.join(NAME)
}

/// Whether `dir` is a CTF trace, going by the content of its `metadata` file.
pub fn is_trace(dir: &Path) -> bool {
    let path = path(dir);
    // Opening a pipe of that name would block.
    let Some(head) = path.is_file().then(|| read_up_to(&path, 4096).ok()).flatten() else { return false };
    let has = |word: &str| memmem::find(&head, word.as_bytes()).is_some();
    packet_order(&head).is_some()
        || trimmed(&head).starts_with(b"/* CTF 1")
        || (is_json(&head) && has("\"preamble\""))
        || (has("byte_order") && has("trace {"))
}

pub fn read(dir: &Path) -> Result<Metadata, ReadError> {
    let path = path(dir);
    let error = |(place, cause): (Place, String)| ReadError::new(&path, place, cause);
    let unreadable = |cause: io::Error| error((Place::File, cause.to_string()));
    if path.metadata().map_err(unreadable)?.len() > limits::METADATA_BYTES {
        let limit = limits::METADATA_BYTES >> 20;
        return Err(error((Place::File, format!("it is larger than the limit of {limit} MiB"))));
    }
    let mut bytes = read_up_to(&path, limits::METADATA_BYTES).map_err(unreadable)?;
    if let Some(big_endian) = packet_order(&bytes) {
        bytes = unwrap_packets(&bytes, big_endian).map_err(error)?;
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
    let parsed = if is_json(&bytes) { json::parse(text) } else { tsdl::parse(text) };
    parsed.map_err(|(offset, cause)| {
        let line = memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1;
        error((Place::Line(line as u64), cause))
    })
}

fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn trimmed(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start()
}

fn is_json(bytes: &[u8]) -> bool {
    trimmed(bytes).starts_with(&[json::SEPARATOR as u8])
}

/// Whether the packets are big-endian; `None` for plain text.
fn packet_order(bytes: &[u8]) -> Option<bool> {
    let magic = u32::from_be_bytes(*bytes.first_chunk()?);
    (magic == PACKET_MAGIC || magic.swap_bytes() == PACKET_MAGIC).then_some(magic == PACKET_MAGIC)
}

fn unwrap_packets(bytes: &[u8], big_endian: bool) -> Result<Vec<u8>, (Place, String)> {
    let mut text = Vec::new();
    let mut offset = 0;
    while let Some(header) = bytes.get(offset..).and_then(|rest| rest.first_chunk::<PACKET_HEADER_BYTES>()) {
        let damage = |cause: &str| Err((Place::Byte(offset as u64), cause.to_owned()));
        let word = |at: usize| {
            let word = [header[at], header[at + 1], header[at + 2], header[at + 3]];
            if big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) }
        };
        let (content, size) = (word(24) as usize / 8, word(28) as usize / 8);
        let start = if header[35] >= 2 { PACKET_HEADER_BYTES_2 } else { PACKET_HEADER_BYTES };
        if word(0) != PACKET_MAGIC || content < start || size < content {
            return damage("the header of a metadata packet is damaged");
        }
        if header[32] != 0 || header[33] != 0 {
            return damage("the metadata is compressed or encrypted, which is not supported");
        }
        let rest = &bytes[offset..];
        text.extend_from_slice(rest.get(start..content.min(rest.len())).unwrap_or_default());
        offset += size;
    }
    Ok(text)
}
