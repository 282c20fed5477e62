//! A record as a block holds it, and its fields.

use std::borrow::Cow;
use std::io::Write;

use syncline_event::text::lossy;
use syncline_event::{Event, Value};

use crate::entry::{Entry, Role};
use crate::header::Header;
use crate::layout::{Anchor, Layout};
use crate::logfmt;
use crate::members::{Member, Structure};

/// The fields of every log, ahead of a structured one's own keys.
pub const COMMON_FIELDS: [&str; 4] = ["message", "level", "host", "pid"];

/// A payload holds the length of the first unit's text and of the record in the file, that text, and any further lines.
pub const PREFIX_BYTES: usize = 2 * size_of::<u32>();

/// Where in a payload the record's length in the file is.
pub fn stored_length(payload: &[u8]) -> Option<u32> {
    payload.get(size_of::<u32>()..)?.first_chunk().copied().map(u32::from_le_bytes)
}

pub fn add_to_stored_length(payload: &mut [u8], bytes: usize) {
    let length = stored_length(payload).unwrap_or(0).saturating_add(bytes as u32);
    payload[size_of::<u32>()..PREFIX_BYTES].copy_from_slice(&length.to_le_bytes());
}

#[expect(clippy::large_enum_variant, reason = "a box would be allocated for every event")]
pub enum Fields<'a> {
    Text {
        header: Header,
        has_pairs: bool,
        first_line: &'a [u8],
        message: &'a [u8],
    },
    Structured {
        structure: &'a Structure,
        hidden: Option<&'a [u8]>,
        entry: Entry<'a>,
        text: &'a [u8],
        further_lines: &'a [u8],
    },
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn of(layout: &'a Layout, event: Event<'a>) -> Option<Self> {
        let (&[length @ .., _, _, _, _], all) = event.payload().split_first_chunk::<PREFIX_BYTES>()?;
        let (text, further_lines) = all.split_at_checked(u32::from_le_bytes(length) as usize)?;
        Some(match &layout.anchor {
            Anchor::Member(structure, locator) => {
                let entry = Entry::read(structure, &locator.key, text, |_| ())?;
                Self::Structured { structure, hidden: layout.stamp_key(), entry, text, further_lines }
            }
            _ => Self::Text {
                header: layout.header,
                has_pairs: layout.has_pairs,
                first_line: text,
                message: all,
            },
        })
    }

    /// The field at `index` of [`COMMON_FIELDS`].
    pub fn common(&self, index: usize) -> Value<'a> {
        let text = |bytes: Option<&'a [u8]>| {
            bytes.map_or(Value::Null, |bytes| Value::Text(String::from_utf8_lossy(bytes)))
        };
        let number = |pid: Option<i32>| pid.map_or(Value::Null, |pid| Value::Signed(pid.into()));
        let name = COMMON_FIELDS[index];
        let value = match (name, self) {
            ("message", _) => Value::Text(self.message()),
            ("level", Self::Text { header, first_line, .. }) => text(header.level(first_line)),
            ("level", Self::Structured { entry, .. }) => entry.level(),
            ("host", Self::Text { header, first_line, .. }) => text(header.host(first_line)),
            ("host", Self::Structured { entry, .. }) => {
                entry.get(Role::Host).map_or(Value::Null, Member::value)
            }
            (_, Self::Text { header, first_line, .. }) => number(header.origin(first_line).pid),
            (_, Self::Structured { entry, .. }) => number(entry.pid()),
        };
        if value == Value::Null { self.member(name) } else { value }
    }

    fn message(&self) -> Cow<'a, str> {
        match self {
            Self::Text { message, .. } => lossy(message),
            Self::Structured { structure, entry, text, further_lines, .. } => {
                let whole = || if **structure == Structure::Export { Cow::Borrowed("") } else { lossy(text) };
                let mut message = entry.message().unwrap_or_else(whole);
                if !further_lines.is_empty() {
                    message.to_mut().push_str(&lossy(further_lines));
                }
                message
            }
        }
    }

    /// Visits the members or pairs that neither the stamp nor a common field shows.
    pub fn others(&self, mut visit: impl FnMut(&'a [u8], Member<'a>)) {
        match self {
            Self::Structured { structure, hidden, entry, text, .. } => {
                structure.members(text, |key, member| {
                    if !entry.is_shown(key) && !hidden.is_some_and(|hidden| hidden.eq_ignore_ascii_case(key))
                    {
                        visit(key, member);
                    }
                });
            }
            Self::Text { has_pairs: true, first_line, .. } => {
                logfmt::pairs(first_line).for_each(|(key, value)| visit(key, Member::of_pair(value)));
            }
            Self::Text { .. } => {}
        }
    }

    pub fn member(&self, name: &str) -> Value<'a> {
        let mut found = None;
        self.others(|key, member| found = found.or((key == name.as_bytes()).then_some(member)));
        found.map_or(Value::Null, Member::value)
    }

    pub fn comm(&self) -> Option<Cow<'a, str>> {
        match self {
            Self::Text { header, first_line, .. } => header.origin(first_line).comm.map(lossy),
            Self::Structured { entry, .. } => entry.comm(),
        }
    }

    /// A journal entry as `journalctl` prints it; other JSON and rows as its level, its message and `key=value`.
    pub fn write_text(&self, out: &mut Vec<u8>) {
        let entry = match self {
            Self::Text { message, .. } => return out.extend_from_slice(message),
            Self::Structured { entry, .. } => entry,
        };
        let has_message = entry.message().is_some();
        if entry.is_journal {
            if let Some(name) = entry.get(Role::Identifier).or(entry.get(Role::Comm)) {
                out.extend_from_slice(name.bare());
                // Writing to a vector cannot fail.
                let _ = entry.pid().map(|pid| write!(out, "[{pid}]"));
                out.extend_from_slice(b": ");
            }
        } else if let Some(level) = entry.get(Role::Level).filter(|_| has_message) {
            out.extend_from_slice(level.bare());
            out.push(b' ');
        }
        out.extend_from_slice(self.message().as_bytes());
        if has_message && !entry.is_journal {
            self.others(|key, member| {
                [b" ", key, b"=", member.as_written()].iter().for_each(|piece| out.extend_from_slice(piece));
            });
        }
    }
}
