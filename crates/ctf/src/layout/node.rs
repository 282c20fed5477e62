//! Types in the form that the decoder uses: references become registers, and runs of fixed-size fields become one
//! step.

use std::sync::Arc;

use crate::metadata::class::{Encoding, Meaning, Ranges, Role};

/// An index into a trace's nodes. A node comes after those that it holds.
pub type NodeId = usize;

/// Where the decoder keeps a number that a later length or selector needs.
pub type Register = usize;

pub struct Node {
    /// In bits.
    pub align: u64,
    pub shape: Shape,
}

pub enum Shape {
    Number(Scalar),
    String(Encoding),
    Text(Count, Encoding),
    Blob(Count),
    Array(Count, NodeId),
    Struct(Vec<(Arc<str>, NodeId)>),
    Variant(Variant),
}

#[derive(Clone, Copy)]
pub enum Count {
    Fixed(u64),
    Register(Register),
}

pub struct Scalar {
    pub storage: Storage,
    pub meaning: Meaning,
    pub roles: Vec<Role>,
    pub registers: Vec<Register>,
}

#[derive(Clone, Copy)]
pub struct Storage {
    /// `None` for LEB128.
    pub bits: Option<u32>,
    pub signed: bool,
    pub big_endian: bool,
    pub reversed: bool,
}

impl Storage {
    /// The number whose 64 bits are `raw`.
    #[inline]
    pub fn widen(self, raw: u64) -> i128 {
        if self.signed { i128::from(raw as i64) } else { i128::from(raw) }
    }
}

pub struct Variant {
    pub selector: Register,
    pub storage: Storage,
    pub options: Vec<Choice>,
    /// The field is its one option, or absent.
    pub optional: bool,
}

pub struct Choice {
    pub name: Arc<str>,
    pub ranges: Ranges,
    pub node: NodeId,
}

/// The fastest way to skip some fields while still recording their roles and registers.
#[derive(Default)]
pub struct Plan(pub Vec<Move>);

#[derive(Clone, Copy)]
pub enum Move {
    /// Align, then advance.
    Over { align: u64, bits: u64 },
    /// Align, then decode something that has no members.
    Through { align: u64, node: NodeId },
}

impl Plan {
    pub fn push(&mut self, next: Move) {
        if let (Some(Move::Over { align, bits }), Move::Over { align: next_align, bits: next_bits }) =
            (self.0.last_mut(), next)
        {
            if *bits == 0 {
                (*align, *bits) = (next_align.max(*align), next_bits);
                return;
            }
            let start = bits.checked_next_multiple_of(next_align).filter(|_| next_align <= *align);
            if let Some(end) = start.and_then(|start| start.checked_add(next_bits)) {
                *bits = end;
                return;
            }
        }
        match (self.0.last(), next) {
            (Some(&Move::Over { align: earlier, bits: 0 }), Move::Through { align, node }) => {
                self.0.pop();
                self.0.push(Move::Through { align: align.max(earlier), node });
            }
            _ => self.0.push(next),
        }
    }

    pub fn append(&mut self, other: &Self) {
        other.0.iter().for_each(|next| self.push(*next));
    }

    /// The bits that it covers once aligned, if that never varies and nothing needs noting.
    pub fn fixed_bits(&self) -> Option<u64> {
        match self.0[..] {
            [Move::Over { bits, .. }] => Some(bits),
            _ => None,
        }
    }

    /// The plan of each node.
    pub fn of_all(nodes: &[Node]) -> Vec<Self> {
        let mut plans: Vec<Self> = Vec::with_capacity(nodes.len());
        for (node, Node { align, shape }) in nodes.iter().enumerate() {
            let align = *align;
            let fixed = match shape {
                Shape::Number(scalar) if scalar.roles.is_empty() && scalar.registers.is_empty() => {
                    scalar.storage.bits.map(u64::from)
                }
                Shape::Text(Count::Fixed(count), _) | Shape::Blob(Count::Fixed(count)) => {
                    count.checked_mul(8)
                }
                Shape::Array(Count::Fixed(count), element) => {
                    array_bits(*count, &nodes[*element], &plans[*element])
                }
                _ => None,
            };
            // Fields of size zero are still decoded, because the decoder must count them against the limit.
            let fixed = match shape {
                Shape::Struct(members) if !members.is_empty() => Some(0),
                _ => fixed.filter(|&bits| bits > 0),
            };
            let first = fixed.map_or(Move::Through { align, node }, |bits| Move::Over { align, bits });
            let mut plan = Self(vec![first]);
            if let Shape::Struct(members) = shape {
                members.iter().for_each(|(_, member)| plan.append(&plans[*member]));
            }
            plans.push(plan);
        }
        plans
    }
}

/// The size of an array whose elements all have one size.
#[inline]
pub fn array_bits(count: u64, element: &Node, plan: &Plan) -> Option<u64> {
    let bits = plan.fixed_bits()?;
    let Some(before_last) = count.checked_sub(1) else { return Some(0) };
    bits.checked_next_multiple_of(element.align)?.checked_mul(before_last)?.checked_add(bits)
}

/// A mask of 1 to 64 bits.
#[inline]
pub fn low_bits(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}
