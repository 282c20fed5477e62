//! The decoder: a bit position in a packet, and the state collected from the fields before it.

use std::fmt;

use crate::layout::node::{
    Choice, Count, Move, NodeId, Plan, Register, Scalar, Shape, Storage, Variant, array_bits, low_bits,
};
use crate::layout::{Layout, StreamLayout};
use crate::limits;
use crate::metadata::class::{Encoding, Role};

/// Spare bytes that must follow the data, so that any number is read with one load.
pub const PADDING: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Overrun,
    NoOption,
    LongInteger,
    EmptyFields,
    UnknownStream,
    UnknownEvent,
    EmptyEvent,
    HugeEvent,
    HugeStamp,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overrun => write!(f, "a field runs past the end of its packet"),
            Self::NoOption => write!(f, "a variant's selector matches none of its options"),
            Self::LongInteger => write!(f, "a variable-length integer has more than 64 bits"),
            Self::EmptyFields => {
                let (all, each) = (limits::EMPTY_FIELDS, limits::EMPTY_FIELDS_PER_BIT);
                write!(f, "an event has more than {all} empty fields, or {each} for each of its bits")
            }
            Self::UnknownStream => write!(f, "the metadata does not declare this packet's stream id"),
            Self::UnknownEvent => write!(f, "the metadata does not declare this event's id"),
            Self::EmptyEvent => write!(f, "an event has no bits, so its packet would never end"),
            Self::HugeEvent => write!(f, "an event is larger than {} MiB", limits::EVENT_BYTES >> 20),
            Self::HugeStamp => write!(f, "a timestamp is out of range"),
        }
    }
}

/// The state collected from the fields so far. It outlives a cursor, because the cursor's buffer may have to grow.
#[derive(Default)]
pub struct Notes {
    pub clock: u64,
    roles: [u64; Role::COUNT],
    /// A bit for each role that was seen.
    seen: u16,
    empty_fields: u32,
    registers: [u64; 16],
    /// Only an event with many sequences allocates.
    more_registers: Vec<u64>,
}

impl Notes {
    #[inline]
    pub fn role(&self, role: Role) -> Option<u64> {
        (self.seen & 1 << role as u16 != 0).then_some(self.roles[role as usize])
    }

    #[inline]
    pub fn begin_event(&mut self) {
        self.seen = 0;
        self.empty_fields = 0;
    }

    #[inline]
    fn register(&self, register: Register) -> u64 {
        *self.registers.get(register).or_else(|| self.more_registers.get(register)).unwrap_or(&0)
    }

    #[cold]
    fn set_high_register(&mut self, register: Register, value: u64) {
        self.more_registers.resize(self.more_registers.len().max(register + 1), 0);
        self.more_registers[register] = value;
    }

    #[inline(always)]
    fn note(&mut self, scalar: &Scalar, value: u64, bits: u32) {
        for &register in &scalar.registers {
            match self.registers.get_mut(register) {
                Some(slot) => *slot = value,
                None => self.set_high_register(register, value),
            }
        }
        for &role in &scalar.roles {
            self.roles[role as usize] = value;
            self.seen |= 1 << role as u16;
            if role == Role::Stamp {
                // A short stamp replaces the clock's low bits, and has wrapped if they went down.
                let ahead = value.wrapping_sub(self.clock) & low_bits(bits);
                self.clock = self.clock.wrapping_add(ahead);
            }
        }
    }
}

/// The 64 bits, with the sign extended, of the number of `bits` bits at bit `at`.
#[inline]
pub fn load(bytes: &[u8], at: u64, bits: u32, storage: Storage) -> Option<u64> {
    let window: &[u8; PADDING] = bytes.get((at / 8) as usize..)?.first_chunk()?;
    let (skipped, spare) = ((at % 8) as u32, 64 - bits);
    let mut high = match (storage.big_endian, skipped <= spare) {
        (false, true) => u64::from_le_bytes(*window.first_chunk()?) << (spare - skipped),
        (true, true) => u64::from_be_bytes(*window.first_chunk()?) << skipped,
        (false, false) => ((u128::from_le_bytes(*window) >> skipped) as u64) << spare,
        (true, false) => (u128::from_be_bytes(*window) >> (64 - skipped)) as u64,
    };
    if storage.reversed {
        high = (high >> spare).reverse_bits();
    }
    Some(if storage.signed { (high as i64 >> spare) as u64 } else { high >> spare })
}

/// Positions count bits from the start of `bytes`, and are aligned as they are in the packet.
pub struct Cursor<'a, 'n> {
    pub layout: &'a Layout,
    pub bytes: &'a [u8],
    pub at: u64,
    pub end: u64,
    pub notes: &'n mut Notes,
}

impl<'a, 'n> Cursor<'a, 'n> {
    #[inline]
    pub fn new(layout: &'a Layout, bytes: &'a [u8], at: u64, end: u64, notes: &'n mut Notes) -> Self {
        Self { layout, bytes, at, end: end.min(bytes.len().saturating_sub(PADDING) as u64 * 8), notes }
    }

    #[inline]
    pub fn align(&mut self, align: u64) {
        self.at = (self.at + align - 1) & !(align - 1);
    }

    /// Moves on, and returns where it was.
    #[inline]
    fn advance(&mut self, bits: u64) -> Result<u64, Fault> {
        let next = self.at.checked_add(bits).filter(|&next| next <= self.end).ok_or(Fault::Overrun)?;
        Ok(std::mem::replace(&mut self.at, next))
    }

    #[inline(always)]
    pub fn number(&mut self, scalar: &Scalar) -> Result<u64, Fault> {
        let (value, bits) = match scalar.storage.bits {
            Some(bits) => {
                let at = self.advance(bits.into())?;
                (load(self.bytes, at, bits, scalar.storage).ok_or(Fault::Overrun)?, bits)
            }
            None => self.leb128(scalar.storage.signed)?,
        };
        self.notes.note(scalar, value, bits);
        Ok(value)
    }

    #[cold]
    fn leb128(&mut self, signed: bool) -> Result<(u64, u32), Fault> {
        let mut value = 0_i128;
        for bits in (7..=126).step_by(7) {
            let byte = self.take(1)?[0];
            value |= i128::from(byte & 0x7f) << (bits - 7);
            if byte < 0x80 {
                let narrow = match signed {
                    true => i64::try_from(value << (128 - bits) >> (128 - bits)).map(|value| value as u64),
                    false => u64::try_from(value),
                };
                return narrow.map(|value| (value, u32::min(bits, 64))).map_err(|_| Fault::LongInteger);
            }
        }
        Err(Fault::LongInteger)
    }

    #[inline]
    pub fn count(&self, count: Count) -> u64 {
        match count {
            Count::Fixed(count) => count,
            Count::Register(register) => self.notes.register(register),
        }
    }

    #[inline]
    pub fn take(&mut self, count: u64) -> Result<&'a [u8], Fault> {
        let start = self.advance(count.saturating_mul(8))? / 8;
        Ok(&self.bytes[start as usize..][..count as usize])
    }

    /// A string without the zero that ends it.
    #[inline]
    pub fn string(&mut self, encoding: Encoding) -> Result<&'a [u8], Fault> {
        let rest = self.bytes.get((self.at / 8) as usize..(self.end / 8) as usize).unwrap_or_default();
        let length = find_zero(rest, encoding).ok_or(Fault::Overrun)?;
        self.at += (length + encoding.unit) as u64 * 8;
        Ok(&rest[..length])
    }

    /// The text in `count` bytes, up to any zero.
    #[inline]
    pub fn text(&mut self, count: Count, encoding: Encoding) -> Result<&'a [u8], Fault> {
        let bytes = self.take(self.count(count))?;
        Ok(&bytes[..find_zero(bytes, encoding).unwrap_or(bytes.len())])
    }

    /// `None` for an optional field that is absent.
    #[inline]
    pub fn choose(&self, variant: &'a Variant) -> Result<Option<&'a Choice>, Fault> {
        let selector = variant.storage.widen(self.notes.register(variant.selector));
        let chosen = |option: &&Choice| option.ranges.iter().any(|range| range.contains(&selector));
        match variant.options.iter().find(chosen) {
            None if !variant.optional => Err(Fault::NoOption),
            option => Ok(option),
        }
    }

    /// Calls `element` with the index of each element of an array.
    pub fn elements(
        &mut self,
        count: Count,
        mut element: impl FnMut(&mut Self, u64) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        (0..self.count(count)).try_for_each(|index| {
            let before = self.at;
            element(self, index)?;
            self.count_if_empty(before)
        })
    }

    /// Checks the event or packet head that began at `start`.
    #[inline]
    pub fn check_empty_fields(&self, start: u64) -> Result<(), Fault> {
        let allowed = (self.at - start).max(1) * limits::EMPTY_FIELDS_PER_BIT;
        if u64::from(self.notes.empty_fields) > allowed { Err(Fault::EmptyFields) } else { Ok(()) }
    }

    #[inline]
    fn count_if_empty(&mut self, start: u64) -> Result<(), Fault> {
        self.notes.empty_fields += u32::from(self.at == start);
        if self.notes.empty_fields > limits::EMPTY_FIELDS { Err(Fault::EmptyFields) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn skip(&mut self, node: NodeId) -> Result<(), Fault> {
        self.follow(&self.layout.plans[node])
    }

    #[inline(always)]
    pub fn follow(&mut self, plan: &Plan) -> Result<(), Fault> {
        for step in &plan.0 {
            match *step {
                Move::Over { align, bits } => {
                    self.align(align);
                    self.advance(bits)?;
                }
                Move::Through { align, node } => {
                    self.align(align);
                    match &self.layout.nodes[node].shape {
                        Shape::Number(scalar) => self.number(scalar).map(drop)?,
                        Shape::Variant(variant) => self.pass_variant(variant)?,
                        shape => self.pass(shape)?,
                    }
                }
            }
        }
        Ok(())
    }

    /// This is separate from [`pass`](Self::pass) because every LTTng event header has a variant.
    fn pass_variant(&mut self, variant: &'a Variant) -> Result<(), Fault> {
        let before = self.at;
        if let Some(option) = self.choose(variant)? {
            self.skip(option.node)?;
        }
        self.count_if_empty(before)
    }

    fn pass(&mut self, shape: &'a Shape) -> Result<(), Fault> {
        let before = self.at;
        match shape {
            Shape::Number(scalar) => self.number(scalar).map(drop),
            Shape::String(encoding) => self.string(*encoding).map(drop),
            Shape::Text(count, _) | Shape::Blob(count) => self.take(self.count(*count)).map(drop),
            Shape::Array(count, element) => {
                let Layout { nodes, plans, .. } = self.layout;
                match array_bits(self.count(*count), &nodes[*element], &plans[*element]) {
                    Some(bits) => self.advance(bits).map(drop),
                    None => self.elements(*count, |cursor, _| cursor.skip(*element)),
                }
            }
            // A plan already lists the members of every structure, so only an empty one gets here.
            Shape::Struct(_) => self.advance(0).map(drop),
            Shape::Variant(variant) => return self.pass_variant(variant),
        }?;
        self.count_if_empty(before)
    }

    /// Moves past a packet's header and context, and returns the class of its stream.
    pub fn packet_head(&mut self) -> Result<(u64, &'a StreamLayout), Fault> {
        let start = self.at;
        self.notes.begin_event();
        self.layout.packet_header.map_or(Ok(()), |header| self.skip(header))?;
        let (id, stream) =
            self.layout.stream(self.notes.role(Role::StreamClass)).ok_or(Fault::UnknownStream)?;
        stream.packet_context.map_or(Ok(()), |context| self.skip(context))?;
        self.check_empty_fields(start)?;
        Ok((id, stream))
    }
}

#[inline]
fn find_zero(bytes: &[u8], Encoding { unit, .. }: Encoding) -> Option<usize> {
    if unit == 1 {
        return memchr::memchr(0, bytes);
    }
    bytes.chunks_exact(unit).position(|code| code.iter().all(|&byte| byte == 0)).map(|index| index * unit)
}
