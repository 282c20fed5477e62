//! The timeline's unit, and the step to it from the reference's raw stamps.

use syncline_clock::{Rate, Time};
use syncline_event::text::{duration, grouped};

/// What a [`Time`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Nanoseconds,
    Ticks,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nanoseconds => "ns",
            Self::Ticks => "ticks",
        }
    }

    /// A length of time, for people.
    pub fn length(self, length: f64) -> String {
        match self {
            Self::Nanoseconds => duration(length),
            Self::Ticks => format!(
                "{}{} ticks",
                if length <= -0.5 { "-" } else { "" },
                grouped(length.abs().round() as u64)
            ),
        }
    }

    /// An error for people, rounded up to the three figures that are shown, so that it still holds.
    pub fn bound(self, error: u64) -> String {
        let step = if self == Self::Ticks { 1 } else { 10u64.pow(error.max(1).ilog10().saturating_sub(2)) };
        self.length(error.div_ceil(step).saturating_mul(step) as f64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scale {
    pub unit: Unit,
    pub rate: Rate,
    pub offset: i64,
}

impl Scale {
    pub const IDENTITY: Self = Self { unit: Unit::Nanoseconds, rate: Rate::ONE, offset: 0 };

    #[inline]
    pub fn time(self, raw: i64) -> Time {
        Time(self.rate.apply(raw).saturating_add(self.offset))
    }
}
