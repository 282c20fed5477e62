//! The ratio of two clocks' speeds, applied in 128-bit integers.

use crate::Stamp;
use crate::curve::in_range;

/// A non-negative factor, `mult / 2^shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    mult: u64,
    shift: u32,
}

impl Rate {
    pub const ONE: Self = Self { mult: 1, shift: 0 };
    pub const ZERO: Self = Self { mult: 0, shift: 0 };
    const MAX_SHIFT: u32 = 120;
    pub(crate) const FRACTION_BITS: u32 = 62;

    /// The kernel's form of a rate. `None` if it is zero or out of range.
    pub fn from_mult_shift(mult: u64, shift: u32) -> Option<Self> {
        if mult == 0 || mult > i64::MAX as u64 || shift > Self::MAX_SHIFT {
            return None;
        }
        let common = mult.trailing_zeros().min(shift);
        Some(Self { mult: mult >> common, shift: shift - common })
    }

    /// `numerator / denominator`, rounded up to 62 significant bits so that whole results stay whole.
    pub fn from_ratio(numerator: u64, denominator: u64) -> Option<Self> {
        let shift = (62 + denominator.checked_ilog2()?).checked_sub(numerator.checked_ilog2()? + 1)?;
        let mult = (u128::from(numerator) << shift).div_ceil(u128::from(denominator));
        Self::from_mult_shift(u64::try_from(mult).ok()?, shift)
    }

    /// Nanoseconds per tick of a clock with this frequency.
    pub fn from_hertz(hertz: u64) -> Option<Self> {
        Self::from_ratio(1_000_000_000, hertz)
    }

    /// The nearest rate. A negative `factor` or NaN gives zero.
    pub fn from_f64(factor: f64) -> Self {
        let factor = factor.min(2f64.powi(60));
        let shift = (60.0 - factor.log2().ceil()).clamp(0.0, f64::from(Self::MAX_SHIFT)) as u32;
        Self::from_mult_shift((factor * 2f64.powi(shift as i32)) as u64, shift).unwrap_or(Self::ZERO)
    }

    pub fn to_f64(self) -> f64 {
        self.mult as f64 / 2f64.powi(self.shift as i32)
    }

    /// The multiplier and the shift, in lowest terms.
    pub fn mult_shift(self) -> (u64, u32) {
        (self.mult, self.shift)
    }

    /// The rate with [`FRACTION_BITS`](Self::FRACTION_BITS), if that is exact. A constant shift is quicker to apply.
    #[inline]
    pub(crate) fn fixed_point(self) -> Option<i64> {
        i64::try_from(u128::from(self.mult) << Self::FRACTION_BITS.checked_sub(self.shift)?).ok()
    }

    /// `ticks` times this rate, rounded down and clamped to the range of stamps.
    #[inline]
    pub fn apply(self, ticks: i64) -> i64 {
        if self == Self::ONE {
            return in_range(ticks);
        }
        let limit = i128::from(Stamp::LIMIT - 1);
        ((i128::from(ticks) * i128::from(self.mult)) >> self.shift).clamp(-limit, limit) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaling_with_48_fraction_bits_does_not_overflow() {
        let five_quarters = Rate::from_mult_shift(5 << 46, 48).unwrap();
        assert_eq!(five_quarters.apply(1_212_173_092_638), 1_515_216_365_797);
    }

    #[test]
    fn whole_seconds_stay_whole() {
        assert_eq!(Rate::from_hertz(1_000_000_000), Some(Rate::ONE));
        assert_eq!(Rate::from_hertz(3_000_000_000).unwrap().apply(9_000_000_000), 3_000_000_000);
        assert_eq!(Rate::from_hertz(1000).unwrap().apply(7), 7_000_000);
        assert_eq!(Rate::from_hertz(0), None);
    }

    #[test]
    fn floats_survive_the_trip() {
        for factor in [1.0, 0.385_189_592_6, 4e6, 1e-9] {
            assert_eq!(Rate::from_f64(factor).to_f64(), factor);
        }
        assert_eq!(Rate::from_f64(-1.0), Rate::ZERO);
    }
}
