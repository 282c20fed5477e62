//! One event of a Chrome trace.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde_json::value::RawValue;
use syncline_clock::Stamp;
use syncline_event::Side;

use crate::fields::FieldWriter;
use crate::json::{Members, scaled, text};
use crate::sorter::Timing;
use crate::source::Kind;

pub const OWN_FIELDS: [&str; 8] =
    ["name", "category", "phase", "event_id", "duration", "track", "track_pid", "track_tid"];

pub const KINDS: [Kind; 11] = [
    ("slice_begin", Some(Side::Begin)),
    ("slice_end", Some(Side::End)),
    ("async_begin", Some(Side::Begin)),
    ("async_end", Some(Side::End)),
    ("async_instant", None),
    ("instant", None),
    ("counter", None),
    ("flow_start", None),
    ("flow_step", None),
    ("flow_end", None),
    ("other", None),
];
/// The phases of each of the [`KINDS`] but the last.
const PHASES: [&[u8]; 10] = [b"BX", b"E", b"bS", b"eF", b"nTp", b"iIR", b"C", b"s", b"t", b"f"];

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct TraceEvent<'a> {
    ph: Option<&'a RawValue>,
    pub name: Option<&'a RawValue>,
    pub cat: Option<&'a RawValue>,
    pub pid: Option<&'a RawValue>,
    pub tid: Option<&'a RawValue>,
    pub ts: Option<&'a RawValue>,
    dur: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    id2: Option<&'a RawValue>,
    scope: Option<&'a RawValue>,
    pub args: Option<&'a RawValue>,
}

/// The text of a member, which is empty if it is missing.
pub fn text_of(member: Option<&RawValue>) -> Cow<'_, str> {
    member.map_or("".into(), |value| text(value.get()))
}

impl<'a> TraceEvent<'a> {
    pub fn phase(&self) -> Option<u8> {
        if let &[b'"', phase, b'"'] = self.ph?.get().as_bytes() { Some(phase) } else { None }
    }

    fn kind(&self) -> usize {
        let is_among = |phases: &&[u8]| self.phase().is_some_and(|phase| phases.contains(&phase));
        PHASES.iter().position(is_among).unwrap_or(PHASES.len())
    }

    /// `None` if it has no usable stamp. A complete slice with no usable length is only its begin.
    pub fn timing(&self) -> Option<Timing> {
        let (begin, kind) = (Stamp::new(scaled(self.ts?.get(), 3)?)?.get(), self.kind() as u8);
        let length = self.dur.filter(|_| self.phase() == Some(b'X')).and_then(|dur| scaled(dur.get(), 3));
        Some(
            match length
                .filter(|&length| length >= 0)
                .and_then(|length| Stamp::new(begin.checked_add(length)?))
            {
                Some(end) => Timing::Span { begin, end: end.get(), kind },
                None => Timing::Point { stamp: begin, kind },
            },
        )
    }

    /// Its id, and whether that holds only within its process.
    fn id(&self) -> Option<(&'a RawValue, bool)> {
        let Some(scoped) = self.id2.and_then(Members::of) else { return self.id.zip(Some(false)) };
        scoped.get("local").zip(Some(true)).or(scoped.get("global").zip(Some(false)))
    }

    /// The id that pairs a begin with its end, or 0 if they are paired by order.
    pub fn span_id(&self, serial: u64) -> u64 {
        match self.phase() {
            Some(b'X') => serial + 1,
            // The top bits keep it apart from the ids of complete slices and of tracks.
            Some(b'b' | b'e' | b'S' | b'F') => self.id_digest() >> 2 | 1 << 62,
            _ => 0,
        }
    }

    /// Of its id, and of all that the id holds within.
    pub fn id_digest(&self) -> u64 {
        let (id, is_local) = self.id().unzip();
        let process = self.pid.filter(|_| is_local != Some(false));
        let mut hasher = DefaultHasher::new();
        [self.cat, self.scope, self.name, id, process].map(text_of).hash(&mut hasher);
        hasher.finish()
    }

    pub fn write_fields(&self, timing: Timing, args: &Members, fields: &mut FieldWriter) {
        fields.start_list();
        let phase = self.ph.filter(|_| self.kind() == PHASES.len());
        let id = self.id().map(|(id, _)| id);
        for (name, value) in [("name", self.name), ("category", self.cat), ("phase", phase), ("event_id", id)]
        {
            if let Some(value) = value.filter(|value| value.get() != "\"\"") {
                fields.own(name, value.get());
            }
        }
        args.0.iter().for_each(|(name, value)| fields.attribute(name, value.get()));
        if let Timing::Span { begin, end, .. } = timing {
            fields.own("duration", &(end - begin).to_string());
        }
    }
}
