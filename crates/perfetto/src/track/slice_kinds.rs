//! The two kinds of event that begin and end a slice.

use syncline_event::{KindId, Side, SpanEdge, SpanId};

use crate::budget::Budget;
use crate::fault::Result;
use crate::kinds::Kinds;
use crate::row::{self, Cell};

/// The first fields of a begin and of an end.
pub const NAME: usize = 0;
pub const SLICE_ID: usize = 1;
/// An argument that has one of these names gets a prefix, if the event has that field too.
pub const OWN_FIELDS: [&str; 7] = ["name", "slice_id", "category", "track", "value", "delta", "message"];

#[derive(Clone, Copy, Default)]
pub struct SliceKinds {
    begin: Option<KindId>,
    end: Option<KindId>,
}

impl SliceKinds {
    pub fn of(&mut self, side: Side, kinds: &mut Kinds, budget: &mut Budget) -> Result<KindId> {
        let (slot, name) =
            if side == Side::Begin { (&mut self.begin, "begin") } else { (&mut self.end, "end") };
        if let Some(kind) = *slot {
            return Ok(kind);
        }
        let kind = kinds.add("", name.as_bytes(), budget)?;
        OWN_FIELDS[..=SLICE_ID]
            .iter()
            .try_for_each(|field| kinds.field(kind, field.as_bytes(), budget).map(drop))?;
        Ok(*slot.insert(kind))
    }

    pub fn edge(self, kind: KindId, row: &[u8]) -> Option<SpanEdge<'_>> {
        let (_, side) =
            [(self.begin, Side::Begin), (self.end, Side::End)].into_iter().find(|it| it.0 == Some(kind))?;
        let id = match row::cell(row, SLICE_ID) {
            Some(Cell::Unsigned(span)) => Some(SpanId { trace: 0, span }),
            _ => None,
        };
        let name = row::cell(row, NAME).and_then(Cell::text).unwrap_or_default();
        Some(SpanEdge::of_slice(side, name, id))
    }
}
