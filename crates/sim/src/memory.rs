//! A source whose blocks are in memory.
//!
//! A payload is a run of fields: a byte for the index, a [`Tag`], eight bytes for the value, and after
//! those of a text, which are its length, the text.

use std::collections::BTreeMap;
use std::io::Write;

use syncline_event::{About, Block, Domain, Event, ReadError, Source, Tid, Value};

pub(crate) struct Memory {
    pub about: About,
    pub blocks: Vec<Block>,
    pub names: BTreeMap<Tid, String>,
    pub processes: BTreeMap<Tid, Tid>,
}

#[derive(Clone, Copy)]
pub(crate) enum Tag {
    Signed,
    Unsigned,
    Text,
}

pub(crate) fn encode(out: &mut Vec<u8>, index: usize, tag: Tag, number: i64, text: &str) {
    out.extend_from_slice(&[u8::try_from(index).expect("at most 256 fields"), tag as u8]);
    out.extend_from_slice(&number.to_le_bytes());
    out.extend_from_slice(text.as_bytes());
}

impl Source for Memory {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        let stored = &self.blocks[index];
        block.reset(stored.stream);
        block.records.extend_from_slice(&stored.records);
        block.losses.extend_from_slice(&stored.losses);
        block.bytes.extend_from_slice(&stored.bytes);
        Ok(())
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        let mut payload = event.payload();
        while let Some((&[found, tag, ref number @ ..], rest)) = payload.split_first_chunk::<10>() {
            let number = i64::from_le_bytes(*number);
            let text;
            (text, payload) = rest.split_at(if tag == Tag::Text as u8 { number as usize } else { 0 });
            match tag {
                _ if usize::from(found) != index => {}
                _ if tag == Tag::Signed as u8 => return Value::Signed(number),
                _ if tag == Tag::Unsigned as u8 => return Value::Unsigned(number as u64),
                _ => return Value::Text(String::from_utf8_lossy(text)),
            }
        }
        Value::Null
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        let mut separator = "";
        self.visit_fields(event, &mut |name, value| {
            let written = match value {
                Value::Text(text) if self.about.domain == Domain::Log => write!(out, "{separator}{text}"),
                Value::Text(text) => write!(out, "{separator}{name}={text}"),
                Value::Unsigned(number) => write!(out, "{separator}{name}={number}"),
                other => write!(out, "{separator}{name}={}", other.as_integer().unwrap_or_default()),
            };
            written.expect("a vector takes any write");
            separator = " ";
        });
    }

    fn stored_bytes(&self, event: Event<'_>) -> Option<u32> {
        let message = self.field(event, self.kind(event).field_index("message")?);
        Some(message.as_text()?.len() as u32 + 1)
    }

    fn thread_name(&self, tid: Tid) -> Option<&str> {
        self.names.get(&tid).map(String::as_str)
    }

    fn process_of(&self, tid: Tid) -> Option<Tid> {
        self.processes.get(&tid).copied()
    }
}
