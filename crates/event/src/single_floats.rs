//! Finds stamps that were kept in a 32-bit float, and so are coarser than their decimals.

const NO_CHANCE: f64 = 1e-6;

#[derive(Clone, Copy)]
pub struct SingleFloats {
    /// The largest step of a float among the stamps.
    step: f64,
    /// That finer stamps would all be so close to a float. `None` once one is not.
    chance: Option<f64>,
}

impl Default for SingleFloats {
    fn default() -> Self {
        Self { step: 0.0, chance: Some(1.0) }
    }
}

impl SingleFloats {
    /// `stamp` gives the number as it was printed, and the value of its last digit.
    #[inline]
    pub fn add(&mut self, stamp: impl FnOnce() -> (f64, f64)) {
        let Some(chance) = self.chance else { return };
        let (number, digit) = stamp();
        let float = number as f32;
        let step = f64::from(float.next_up() - float);
        self.step = self.step.max(step);
        self.chance =
            ((f64::from(float) - number).abs() <= digit).then(|| chance * (2.0 * digit / step).min(1.0));
    }

    /// In nanoseconds, of which the printed `unit` has so many. `None` unless they were kept so.
    pub fn step(self, unit: f64) -> Option<u64> {
        (self.chance? < NO_CHANCE).then(|| (self.step * unit).ceil() as u64)
    }
}
