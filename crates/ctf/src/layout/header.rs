//! The event header that LTTng writes for nearly every event: a short id, and the low bits of the clock.
//!
//! The general decoder takes several times as long over it as over all the rest of an event.

use super::node::low_bits;
use super::node::{Move, Node, NodeId, Plan, Scalar, Shape};
use crate::metadata::class::Role;

/// A header that is an id and then a variant, whose first option holds nothing but a stamp.
#[derive(Clone, Copy)]
pub struct CompactHeader {
    id: BitField,
    /// Greater ids choose another option.
    last_id: u64,
    stamp: BitField,
}

/// An unsigned little-endian number that one load of eight bytes holds, wherever it starts.
#[derive(Clone, Copy)]
struct BitField {
    align: u64,
    bits: u64,
    mask: u64,
}

/// What a compact header says, and the bit after it.
pub struct Compact {
    pub id: u64,
    pub clock: u64,
    pub end: u64,
}

impl CompactHeader {
    pub fn of(header: NodeId, nodes: &[Node], plans: &[Plan]) -> Option<Self> {
        let scalar =
            |node: NodeId| if let Shape::Number(scalar) = &nodes[node].shape { Some(scalar) } else { None };
        let [
            Move::Through { align: id_align, node: id },
            Move::Through { align: variant_align, node: variant },
        ] = plans[header].0[..]
        else {
            return None;
        };
        let Shape::Variant(variant) = &nodes[variant].shape else { return None };
        let (id, option) = (scalar(id)?, variant.options.first()?);
        let ([Move::Through { align, node }], [ids]) = (&plans[option.node].0[..], &option.ranges[..]) else {
            return None;
        };
        if !id.registers.contains(&variant.selector) || *ids.start() != 0 {
            return None;
        }
        Some(Self {
            id: BitField::of(id, Role::EventClass, id_align)?,
            last_id: (*ids.end()).try_into().ok()?,
            stamp: BitField::of(scalar(*node)?, Role::Stamp, variant_align.max(*align))?,
        })
    }

    /// Reads the header at bit `at`, after an event with this `clock`. `None` if it has another form.
    #[inline(always)]
    pub fn read(&self, bytes: &[u8], at: u64, clock: u64) -> Option<Compact> {
        let (id, at) = self.id.read(bytes, at).filter(|&(id, _)| id <= self.last_id)?;
        let (stamp, end) = self.stamp.read(bytes, at)?;
        Some(Compact { id, clock: clock.wrapping_add(stamp.wrapping_sub(clock) & self.stamp.mask), end })
    }
}

impl BitField {
    fn of(Scalar { storage, roles, .. }: &Scalar, role: Role, align: u64) -> Option<Self> {
        let is_simple = roles[..] == [role] && !(storage.signed || storage.big_endian || storage.reversed);
        let bits = storage.bits.filter(|&bits| is_simple && bits <= 56)?;
        Some(Self { align, bits: bits.into(), mask: low_bits(bits) })
    }

    /// The value, and the bit after it.
    #[inline(always)]
    fn read(&self, bytes: &[u8], at: u64) -> Option<(u64, u64)> {
        let at = (at + self.align - 1) & !(self.align - 1);
        let word = u64::from_le_bytes(*bytes.get((at / 8) as usize..)?.first_chunk()?);
        Some((word >> (at % 8) & self.mask, at + self.bits))
    }
}
