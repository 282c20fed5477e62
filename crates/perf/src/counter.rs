//! The kernel's formula from the CPU's counter to perf's default clock, which perf saves where it exists.

use syncline_clock::Stamp;
use syncline_event::{ClockKind, Reading};

use crate::cursor::Cursor;

/// The clock is `zero + (counter * multiplier >> shift)`.
#[derive(Clone, Copy)]
pub struct CounterFormula {
    shift: u64,
    multiplier: u64,
    zero: i64,
}

impl CounterFormula {
    /// `None` also for a counter of fewer than 64 bits, whose wraps the formula does not count.
    pub fn read(mut body: Cursor) -> Option<Self> {
        let formula = Self { shift: body.u64()?, multiplier: body.u64()?, zero: body.u64()? as i64 };
        // Since Linux 5.10 a base, a mask and two flags follow.
        let is_short = body.rest.get(17).is_some_and(|&flag| flag != 0);
        (formula.shift <= 32 && formula.multiplier != 0 && !is_short).then_some(formula)
    }

    /// What the counter showed at `stamp`.
    pub fn reading(self, stamp: Stamp) -> Option<Reading> {
        let multiplier = i128::from(self.multiplier);
        let ticks = ((i128::from(stamp.get()) - i128::from(self.zero)) << self.shift) / multiplier;
        // The division above drops up to a tick, and the clock itself up to a nanosecond.
        let before = Stamp::new(i128::from(stamp.get()) - (multiplier >> self.shift) - 1)?;
        let (value, after) = (Stamp::new(ticks)?.get(), Stamp::new(stamp.get() + 1)?);
        Some(Reading { clock: ClockKind::Cycles, cpu: None, value, before, after })
    }
}
