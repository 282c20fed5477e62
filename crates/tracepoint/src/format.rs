//! The kernel's description of one kind of event: the text of `events/SYSTEM/NAME/format`.

use std::sync::LazyLock;

use memchr::memchr_iter;
use memchr::memmem::Finder;
use syncline_event::EventKind;

use crate::field::{Extent, Shape};
use crate::{Abi, Field, limits};

static PRINT_FORMAT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("print fmt:"));

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventFormat {
    pub system: String,
    pub name: String,
    /// What an event's `common_type` holds, and perf's `config`.
    pub id: u16,
    /// The `common_` fields.
    pub common: Vec<Field>,
    pub fields: Vec<Field>,
    /// The C source after `print fmt:`.
    pub print_format: String,
    /// All of it, as the kernel wrote it.
    pub text: String,
}

impl EventFormat {
    /// `None` if the text has no name or no id.
    pub fn parse(system: &str, text: &str, abi: Abi) -> Option<Self> {
        let (head, print_format) = match PRINT_FORMAT.find(text.as_bytes()) {
            Some(start) => (&text[..start], &text[start + PRINT_FORMAT.needle().len()..]),
            None => (text, ""),
        };
        let mut start = 0;
        let mut lines = memchr_iter(b'\n', head.as_bytes())
            .chain([head.len()])
            .map(|end| &head[std::mem::replace(&mut start, end + 1)..end]);
        let name = lines.next()?.strip_prefix("name:")?.trim();
        let id = lines.next()?.strip_prefix("ID:")?.trim().parse().ok()?;
        let (common, mut fields): (Vec<_>, Vec<_>) = lines
            .filter_map(|line| Field::parse(line, abi))
            .take(limits::FIELDS)
            .partition(|field| field.name.starts_with("common_"));
        // These declare their last field as something that it is not.
        match (system, name, fields.last_mut()) {
            ("ftrace", "kernel_stack", Some(callers)) => {
                (callers.extent, callers.shape) = (Extent::Trailing, Shape::Array(abi.long_bytes));
            }
            ("ftrace", "raw_data", Some(data)) => data.shape = Shape::Bytes,
            _ => {}
        }
        let print_format = print_format.trim().to_owned();
        let (system, name, text) = (system.to_owned(), name.to_owned(), text.to_owned());
        Some(Self { system, name, id, common, fields, print_format, text })
    }

    /// A field by its name, `common_` ones included.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().chain(&self.common).find(|field| field.name == name)
    }

    pub fn kind(&self) -> EventKind {
        let fields = self.fields.iter().map(|field| field.name.clone()).collect();
        EventKind { system: self.system.clone(), name: self.name.clone(), fields }
    }
}
