//! Finds the fields of a kind of event by name, and reads their values.

use syncline_event::{Event, EventKind, FixedInteger, Record, Source, Tid, Value};

/// An index into a kind's fields.
pub(crate) type Field = usize;

#[derive(Clone, Copy)]
pub(crate) struct Fields<'a, 'v> {
    pub source: &'a dyn Source,
    pub event: Event<'a>,
    /// By field, for the event's kind.
    pub fixed: &'v [Option<FixedInteger>],
}

impl Fields<'_, '_> {
    /// For a call that a loop seldom makes. Given `self`, the loop could not keep that in registers.
    #[inline(always)]
    pub fn copied(&self) -> Self {
        #[inline(never)]
        fn of<'a, 'v>(
            source: &'a dyn Source,
            record: &'a Record,
            bytes: &'a [u8],
            fixed: &'v [Option<FixedInteger>],
        ) -> Fields<'a, 'v> {
            Fields { source, event: Event { record, bytes }, fixed }
        }
        of(self.source, self.event.record, self.event.bytes, self.fixed)
    }

    #[inline(always)]
    pub fn number(self, field: Field) -> Option<i64> {
        match self.fixed.get(field) {
            Some(Some(fixed)) => fixed.read(self.event.payload()),
            _ => self.source.integer(self.copied().event, field),
        }
    }

    #[inline(always)]
    pub fn optional(self, field: Option<Field>) -> Option<i64> {
        self.number(field?)
    }

    #[inline(always)]
    pub fn tid(self, field: Field) -> Option<Tid> {
        self.number(field)?.try_into().ok()
    }

    /// The number of a CPU, a vector or the like.
    #[inline(always)]
    pub fn index(self, field: Option<Field>) -> Option<u32> {
        self.optional(field)?.try_into().ok()
    }

    #[inline(always)]
    pub fn text<T>(self, field: Field, read: impl FnOnce(&str) -> T) -> Option<T> {
        self.source.field(self.copied().event, field).as_text().map(read)
    }

    pub fn list<T>(self, field: Option<Field>, read: impl FnOnce(&[Value<'_>]) -> Option<T>) -> Option<T> {
        let Value::List(items) = self.source.field(self.event, field?) else { return None };
        read(&items)
    }
}

/// Without the subsystem, which a perf file converted to CTF keeps in the name.
pub(crate) fn bare_name(kind: &EventKind) -> &str {
    kind.name.rsplit(':').next().unwrap_or_default()
}

/// The first of these fields that the kind has. List LTTng's names first, because its `pid` is a process id and not
/// a thread id.
pub(crate) fn find(kind: &EventKind, names: &[&str]) -> Option<Field> {
    names.iter().find_map(|name| kind.field_index(name))
}
