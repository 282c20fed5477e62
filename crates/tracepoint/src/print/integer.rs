//! C's integer types and arithmetic, on 64 bits.

use crate::Abi;
use crate::abi::sign_extend;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct IntegerType {
    /// 1, 2, 4 or 8.
    pub size: usize,
    pub signed: bool,
}

impl IntegerType {
    pub const INT: Self = Self { size: 4, signed: true };
    pub const WIDEST: Self = Self { size: 8, signed: false };

    /// Converts a value to this type.
    #[inline]
    pub fn fit(self, value: i64) -> i64 {
        if self.signed {
            sign_extend(value as u64, self.size)
        } else {
            value & (u64::MAX >> (64 - 8 * self.size)) as i64
        }
    }

    /// The value at `offset`, or 0 if `bytes` is too short.
    #[inline]
    pub fn read(self, bytes: &[u8], offset: usize, abi: Abi) -> i64 {
        self.fit(abi.order.unsigned(bytes, offset, self.size).unwrap_or(0) as i64)
    }

    pub fn promoted(self) -> Self {
        if self.size < 4 { Self::INT } else { self }
    }

    /// The type that C brings two operands to.
    pub fn shared_with(self, other: Self) -> Self {
        std::cmp::max_by_key(self.promoted(), other.promoted(), |operand| (operand.size, !operand.signed))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    Unequal,
    Less,
    Greater,
    AtMost,
    AtLeast,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    /// The operator, and how tightly it binds.
    pub fn spelled(mark: &str) -> Option<(Self, u8)> {
        Some(match mark {
            "||" => (Self::Or, 1),
            "&&" => (Self::And, 2),
            "|" => (Self::BitOr, 3),
            "^" => (Self::BitXor, 4),
            "&" => (Self::BitAnd, 5),
            "==" => (Self::Equal, 6),
            "!=" => (Self::Unequal, 6),
            "<" => (Self::Less, 7),
            ">" => (Self::Greater, 7),
            "<=" => (Self::AtMost, 7),
            ">=" => (Self::AtLeast, 7),
            "<<" => (Self::ShiftLeft, 8),
            ">>" => (Self::ShiftRight, 8),
            "+" => (Self::Add, 9),
            "-" => (Self::Subtract, 9),
            "*" => (Self::Multiply, 10),
            "/" => (Self::Divide, 10),
            "%" => (Self::Remainder, 10),
            _ => return None,
        })
    }

    pub fn gives_truth(self) -> bool {
        use Operator::*;
        matches!(self, Or | And | Equal | Unequal | Less | Greater | AtMost | AtLeast)
    }

    /// The type to compute in.
    pub fn working_type(self, left: IntegerType, right: IntegerType) -> IntegerType {
        if matches!(self, Self::ShiftLeft | Self::ShiftRight) {
            left.promoted()
        } else {
            left.shared_with(right)
        }
    }

    /// What C leaves undefined, such as division by zero, gives 0.
    #[inline]
    pub fn apply(self, working: IntegerType, left: i64, right: i64) -> i64 {
        let (left, right) = (working.fit(left), working.fit(right));
        let wide = |value: i64| if working.signed { i128::from(value) } else { i128::from(value as u64) };
        working.fit(match self {
            Self::Or => i64::from(left != 0 || right != 0),
            Self::And => i64::from(left != 0 && right != 0),
            Self::BitOr => left | right,
            Self::BitXor => left ^ right,
            Self::BitAnd => left & right,
            Self::Equal => i64::from(left == right),
            Self::Unequal => i64::from(left != right),
            Self::Less => i64::from(wide(left) < wide(right)),
            Self::Greater => i64::from(wide(left) > wide(right)),
            Self::AtMost => i64::from(wide(left) <= wide(right)),
            Self::AtLeast => i64::from(wide(left) >= wide(right)),
            Self::ShiftLeft => left.unbounded_shl(right as u32),
            Self::ShiftRight => wide(left).unbounded_shr(right as u32) as i64,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => wide(left).checked_div(wide(right)).unwrap_or(0) as i64,
            Self::Remainder => wide(left).checked_rem(wide(right)).unwrap_or(0) as i64,
        })
    }
}
