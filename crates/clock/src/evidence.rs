//! The one form of all that is known about two clocks.

/// Which way a piece of [`Evidence`] points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    /// The other clock had already shown `y`.
    Lower,
    /// The other clock had not yet passed `y`.
    Upper,
}

/// When one clock showed `x`, the other showed at least, or at most, `y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Evidence {
    pub x: i64,
    pub y: i64,
    pub side: Side,
}

impl Evidence {
    /// Stamp `x` was not taken before stamp `y`.
    pub fn at_least(x: i64, y: i64) -> Self {
        Self { x, y, side: Side::Lower }
    }

    /// Stamp `x` was not taken after stamp `y`.
    pub fn at_most(x: i64, y: i64) -> Self {
        Self { x, y, side: Side::Upper }
    }
}
