//! Which parts of an event's text stand for one of its fields.

use std::ops::Range;

use super::expression::Expression;
use crate::Field;
use crate::field::Shape;

/// How a print format shows a field.
#[derive(Clone, Default)]
pub(super) struct Shown {
    /// The conversions that print a name in its place.
    pub name: Range<usize>,
    /// It is printed in hexadecimal, with no `0x`.
    pub as_bare_hex: bool,
}

impl Expression {
    /// The field that the value stands for: `reason` in `isa == 1 ? name(reason) : ""`, and `write` in
    /// `write ? "write" : "read"`.
    pub fn subject(&self) -> Option<&Field> {
        match self {
            Self::Choice(parts) if let [Self::Field(flag), Self::Text(_), Self::Text(_)] = &**parts => {
                Some(flag)
            }
            _ => self.looked_up(),
        }
    }

    fn looked_up(&self) -> Option<&Field> {
        match self {
            Self::Field(field) => Some(field),
            Self::Choice(parts) => parts[1..].iter().find_map(Self::looked_up),
            _ => self.operands().iter().find_map(Self::looked_up),
        }
    }

    pub fn uses(&self, field: &Field) -> bool {
        matches!(self, Self::Field(own) if own == field) || self.operands().iter().any(|it| it.uses(field))
    }

    /// Whether the value is a name, or a choice among names, and not a text that the event holds.
    pub fn is_name(&self) -> bool {
        match self {
            Self::Field(field) => field.shape == Shape::Integer,
            Self::Choice(parts) => parts[1].is_name() && parts[2].is_name(),
            Self::Cast(_, value) => value.is_name(),
            Self::Text(_) | Self::Symbolic(..) | Self::Flags { .. } => true,
            _ => false,
        }
    }

    fn operands(&self) -> &[Self] {
        match self {
            Self::Cast(_, value)
            | Self::Recast(_, value)
            | Self::ByteSwap(_, value)
            | Self::Symbolic(value, _)
            | Self::Flags { value, .. } => std::slice::from_ref(value),
            Self::Binary(_, _, operands) => &operands[..],
            Self::Choice(parts) => &parts[..],
            _ => &[],
        }
    }
}
