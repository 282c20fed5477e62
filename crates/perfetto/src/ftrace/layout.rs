//! Converts a tracepoint's message to a row, with the kernel's own field names.

use prost::encoding::encode_varint;
use rustc_hash::FxHashMap;
use syncline_event::KindId;

use super::addresses::Addresses;
use super::schema;
use crate::budget::Budget;
use crate::fault::{Fault, Result};
use crate::kinds::Kinds;
use crate::proto::{FieldDescriptorProto, GenericEventDescriptor};
use crate::row::{self, Cell};
use crate::sequence::{State, Table};
use crate::wire::{self, Wire};

/// The field of `FtraceEvent` for an event that spells out its names.
const GENERIC: u32 = 327;
/// Pointers to code, whose symbols Perfetto may intern.
const SYMBOLS: [&[u8]; 5] = [b"function", b"func", b"caller", b"call_site", b"location"];
/// Pointers that tell one object of the kernel from another.
const OBJECTS: [&[u8]; 5] = [b"hrtimer", b"timer", b"work", b"skbaddr", b"skaddr"];

/// By the field of `FtraceEvent`.
#[derive(Default)]
pub struct Layouts(FxHashMap<u32, Layout>);

struct Layout {
    kind: KindId,
    /// By number.
    fields: FxHashMap<u32, Field>,
    /// As the trace gave it, if it did.
    descriptor: Vec<u8>,
}

struct Field {
    name: Vec<u8>,
    meaning: Meaning,
    /// Its index in the kind, once some event has had this field.
    index: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Unsigned,
    Signed,
    List,
    Symbol,
    Object,
    /// Perfetto has turned it into user space's `dev_t`.
    Device,
}

impl Meaning {
    fn of(name: &[u8], is_signed: bool) -> Self {
        match name {
            _ if is_signed => Self::Signed,
            _ if SYMBOLS.contains(&name) => Self::Symbol,
            _ if OBJECTS.contains(&name) => Self::Object,
            _ => Self::Unsigned,
        }
    }
}

impl Field {
    fn new(name: &[u8], is_signed: bool) -> Self {
        Self { name: name.into(), meaning: Meaning::of(name, is_signed), index: None }
    }

    /// From a word of [`schema::Entry`].
    fn of_schema(word: &str) -> Self {
        let field = Self::new(word.trim_start_matches(['-', '*']).as_bytes(), word.starts_with('-'));
        match word {
            "dev" | "old_dev" | "s_dev" => Self { meaning: Meaning::Device, ..field },
            _ if word.starts_with('*') => Self { meaning: Meaning::List, ..field },
            _ => field,
        }
    }
}

/// What a row is made with.
pub struct Rows<'a> {
    pub layouts: &'a mut Layouts,
    pub kinds: &'a mut Kinds,
    pub addresses: &'a mut Addresses,
    pub state: &'a State,
    pub budget: &'a mut Budget,
}

impl Rows<'_> {
    /// Takes a `GenericEventDescriptor`. Every bundle repeats those of its events.
    pub fn describe(&mut self, bytes: &[u8]) -> Result {
        let described: GenericEventDescriptor = wire::decode(bytes)?;
        if self.layouts.0.get(&described.field_id()).is_some_and(|known| known.descriptor == bytes) {
            return Ok(());
        }
        let message = described.event_descriptor.as_ref().ok_or(Fault::Damaged)?;
        self.budget.keep(2 * bytes.len() + size_of::<Field>() * message.field.len())?;
        let kind = self.kinds.named(
            &String::from_utf8_lossy(described.group_name()),
            message.name(),
            self.budget,
        )?;
        let signed = [FieldDescriptorProto::TYPE_INT32, FieldDescriptorProto::TYPE_INT64];
        let fields = message
            .field
            .iter()
            .map(|it| (it.number(), Field::new(it.name(), signed.contains(&it.r#type()))));
        self.layouts.0.insert(
            described.field_id(),
            Layout { kind, fields: fields.collect(), descriptor: bytes.into() },
        );
        Ok(())
    }

    /// Fills `row` from the message in field `number` of an `FtraceEvent`.
    pub fn fill(&mut self, row: &mut Vec<u8>, number: u32, message: &[u8]) -> Result<KindId> {
        if number == GENERIC {
            return self.fill_generic(row, message);
        }
        if !self.layouts.0.contains_key(&number) {
            let layout = self.built_in(number)?;
            self.layouts.0.insert(number, layout);
        }
        let layout = self.layouts.0.get_mut(&number).ok_or(Fault::Damaged)?;
        let mut list = (0, Vec::new());
        for field in wire::fields(message) {
            let (number, value) = field?;
            let unnamed = || Field::new(format!("field_{number}").as_bytes(), false);
            let field = layout.fields.entry(number).or_insert_with(unnamed);
            let index = match field.index {
                Some(index) => index,
                None => {
                    *field.index.insert(self.kinds.kernel_field(layout.kind, &field.name, self.budget)?)
                }
            };
            match (field.meaning, value) {
                (Meaning::List, Wire::Number(item)) => encode_varint(item, &mut list.1),
                (Meaning::List, Wire::Bytes(packed)) => list.1.extend_from_slice(packed),
                (meaning, value) => push(row, index, cell(meaning, value, self.state, self.addresses))?,
            }
            list.0 = if field.meaning == Meaning::List { index } else { list.0 };
        }
        if !list.1.is_empty() {
            row::push(row, list.0, Cell::List(&list.1));
        }
        Ok(layout.kind)
    }

    fn built_in(&mut self, number: u32) -> Result<Layout> {
        let unnamed = format!("perfetto_event_{number}");
        let (system, name, words) =
            schema::by_number(number).map_or(("", &*unnamed, ""), |(system, it)| (system, it.1, it.2));
        let fields = (1..).zip(words.split_whitespace()).filter(|(_, word)| *word != "_");
        Ok(Layout {
            kind: self.kinds.named(system, name.as_bytes(), self.budget)?,
            fields: fields.map(|(number, word)| (number, Field::of_schema(word))).collect(),
            descriptor: Vec::new(),
        })
    }

    /// Takes a `GenericFtraceEvent`.
    fn fill_generic(&mut self, row: &mut Vec<u8>, message: &[u8]) -> Result<KindId> {
        let name = wire::fields(message).find_map(|field| match field {
            Ok((1, Wire::Bytes(name))) => Some(name),
            _ => None,
        });
        let name = name.ok_or(Fault::Damaged)?;
        let kind = match self.kinds.find(name) {
            Some(kind) => kind,
            None => self.kinds.named(schema::system_of(name).unwrap_or_default(), name, self.budget)?,
        };
        for field in wire::fields(message) {
            let (2, Wire::Bytes(field)) = field? else { continue };
            let (mut name, mut found) = (&[][..], None);
            for part in wire::fields(field) {
                match part? {
                    (1, Wire::Bytes(text)) => name = text,
                    (4, value) => found = Some((true, value)),
                    (3 | 5, value) => found = Some((false, value)),
                    _ => {}
                }
            }
            let Some((is_signed, value)) = found else { continue };
            let index = self.kinds.kernel_field(kind, name, self.budget)?;
            push(row, index, cell(Meaning::of(name, is_signed), value, self.state, self.addresses))?;
        }
        Ok(kind)
    }
}

/// One event can name a long symbol many times, so a row is checked as it grows.
fn push(row: &mut Vec<u8>, index: usize, cell: Cell) -> Result {
    row::push(row, index, cell);
    Budget::check_event_size(row.len())
}

fn cell<'a>(meaning: Meaning, value: Wire<'a>, state: &'a State, addresses: &mut Addresses) -> Cell<'a> {
    match (value, meaning) {
        (Wire::Bytes(text), _) => Cell::Text(text.strip_suffix(b"\n").unwrap_or(text)),
        (Wire::Number(number), Meaning::Signed) => Cell::Signed(number as i64),
        (Wire::Number(id), Meaning::Symbol) if let Some(name) = state.text(Table::KernelSymbol, id) => {
            Cell::Text(name)
        }
        (Wire::Number(id), Meaning::Symbol | Meaning::Object) => Cell::Unsigned(addresses.number(id)),
        (Wire::Number(device), Meaning::Device) => {
            let (major, minor) = (device >> 8 & 0xfff, device & 0xff | device >> 12 & 0xfff00);
            Cell::Unsigned(major << 20 | minor)
        }
        (Wire::Number(number), _) => Cell::Unsigned(number),
    }
}
