//! Finds the resolution of a file's stamps.

use syncline_event::{Rounding, SingleFloats};

use crate::fractions::{FAULTY_RESOLUTION, Fractions};
use crate::written::{Day, MILLISECOND, SECOND, Written};

/// A 64-bit float of today's Unix time has steps of 238 ns, and its shortest decimal is off by up to half that.
const FLOAT_RESOLUTION: u64 = 1000;
/// Fewer stamps than this can all be such floats by chance.
const FEWEST_FLOATS: u64 = 4;
/// Fewer stamps than this can be whole milliseconds by chance.
const FEWEST_PADDED: u64 = 6;
/// What a coarse writer may cut its stamps to.
const ROUND_UNITS: [i64; 4] = [MILLISECOND, 10 * MILLISECOND, 100 * MILLISECOND, SECOND];
/// Of fewer fractions, none may start with a zero by chance.
const FEWEST_FRACTIONS: u64 = 30;

pub struct Precision {
    /// How many stamps print each number of decimals.
    printed: [u64; 10],
    /// The largest power of ten that divides every stamp.
    step: i64,
    float: bool,
    /// Whether every stamp so far is a Unix time that a 64-bit float can hold, in seconds or in nanoseconds.
    fit_doubles: bool,
    /// The most decimals of a fraction that starts with a zero.
    padded: u8,
    /// The most decimals of a fraction that ends with a zero, while none that long is padded.
    untrimmed: u8,
    /// How many stamps are behind the one before, and how many of those are whole seconds.
    behind: [u64; 2],
    /// How many stamps are multiples of each of [`ROUND_UNITS`].
    round: [u64; ROUND_UNITS.len()],
    /// Whether some whole millisecond is printed with more than three decimals.
    has_padded_millisecond: bool,
    fractions: Fractions,
    single_floats: SingleFloats,
    /// For each number of decimals, whether a fraction is a one followed by zeros.
    has_power_of_ten: [bool; 10],
}

impl Precision {
    pub fn new() -> Self {
        Self {
            printed: [0; 10],
            step: SECOND,
            float: false,
            fit_doubles: true,
            padded: 0,
            untrimmed: 0,
            behind: [0; 2],
            round: [0; ROUND_UNITS.len()],
            has_padded_millisecond: false,
            fractions: Fractions::default(),
            single_floats: SingleFloats::default(),
            has_power_of_ten: [false; 10],
        }
    }

    #[inline]
    pub fn add(&mut self, written: &Written) {
        self.printed[usize::from(written.decimals)] += 1;
        self.float |= written.float;
        self.fit_doubles =
            self.fit_doubles && written.day == Day::Epoch && fits_a_double(written.nanoseconds);
        self.fractions.add(written);
        if written.day == Day::Origin {
            self.single_floats
                .add(|| (written.nanoseconds as f64 / 1e9, 0.1_f64.powi(written.decimals.into())));
        }
        if written.nanoseconds % MILLISECOND == 0 {
            for (count, unit) in self.round.iter_mut().zip(ROUND_UNITS) {
                *count += u64::from(written.nanoseconds % unit == 0);
            }
            self.has_padded_millisecond |= written.decimals > 3;
            self.has_power_of_ten[usize::from(written.decimals)] |=
                written.nanoseconds % SECOND == SECOND / 10;
        }
        if written.decimals > self.padded.max(1) {
            let fraction = written.nanoseconds % SECOND;
            self.padded = if fraction < SECOND / 10 { written.decimals } else { self.padded };
            if fraction % 10_i64.pow(10 - u32::from(written.decimals)) == 0 {
                self.untrimmed = self.untrimmed.max(written.decimals);
            }
        }
        while self.step > 1 && written.nanoseconds % self.step != 0 {
            self.step /= 10;
        }
    }

    /// Call it too for a stamp that is earlier than the one before, by so many nanoseconds.
    pub fn add_backward(&mut self, written: &Written, setback: i64) {
        self.fractions.add_backward(written, setback);
        self.behind = [self.behind[0] + 1, self.behind[1] + u64::from(written.nanoseconds % SECOND == 0)];
    }

    /// The full number of decimals, if the short fractions have lost zeros at their start, as `%d.%d` prints them.
    ///
    /// A format that drops the zeros at their end would have dropped them from the long ones too.
    pub fn unpadded(&self) -> Option<u8> {
        let longest = self.printed.iter().rposition(|&count| count > 0)?;
        let (long, short) = (self.printed[longest], self.printed[..longest].iter().sum::<u64>());
        // Java's `SS` pads to two digits. About one fraction in ten is then short.
        let is_padded_too_little =
            usize::from(self.padded) < longest && long >= FEWEST_FRACTIONS.max(3 * short);
        let is_unpadded = matches!(longest, 3 | 6 | 9)
            && (self.padded == 0 || is_padded_too_little)
            && usize::from(self.untrimmed) == longest;
        (is_unpadded && self.printed[longest - 1] > 0).then_some(self.untrimmed)
    }

    /// In nanoseconds.
    ///
    /// A format that drops trailing zeros prints one decimal fewer on a tenth of its lines. If there are more short
    /// stamps than that, some writer has a coarser resolution. So has one whose stamps are padded with zeros.
    pub fn resolution(&self) -> u64 {
        if self.has_faulty_fractions() {
            return FAULTY_RESOLUTION;
        }
        let (total, step) = (self.printed.iter().sum::<u64>(), self.step as u64);
        let are_too_many = |count: u64, unit: u64| exceeds_chance(count, unit, total, step);
        // A program can also wake at whole seconds, but then its lines are in order.
        let [behind, whole] = self.behind;
        if whole as f64 > 1.0 + 10.0 * behind as f64 * step as f64 / SECOND as f64 {
            return SECOND as u64;
        }
        // A format that drops zeros would have dropped them from every whole millisecond.
        let is_mixed = self.has_padded_millisecond && self.printed[3] > 0;
        let padded = self.padded_unit(total).or(is_mixed.then_some(MILLISECOND as u64));
        let (least, mut short) = (self.least().max(padded.unwrap_or(1)), 0);
        for (decimals, count) in (0..).zip(self.printed) {
            let unit = 10_u64.pow(9 - decimals);
            short += count;
            if are_too_many(short, unit) {
                return unit.max(least);
            }
        }
        step.max(least)
    }

    /// The longest unit to which some of the `total` stamps in microseconds seem to be cut.
    fn padded_unit(&self, total: u64) -> Option<u64> {
        let (mut finer, mut longest) = ((total, self.step as u64), None);
        for (count, unit) in self.round.into_iter().zip(ROUND_UNITS.map(i64::unsigned_abs)) {
            if self.step <= 1000 && count >= FEWEST_PADDED && exceeds_chance(count, unit, finer.0, finer.1) {
                (finer, longest) = ((count, unit), Some(unit));
            }
        }
        longest
    }

    /// Nine decimals on every line come from an integer, unless their values show a float.
    fn least(&self) -> u64 {
        let is_double = self.float && self.printed[..9].iter().any(|&count| count > 0);
        let is_double = is_double || self.are_doubles();
        self.single_float_step().unwrap_or(1).max(if is_double { FLOAT_RESOLUTION } else { 1 })
    }

    fn are_doubles(&self) -> bool {
        self.fit_doubles
            && self.step < FLOAT_RESOLUTION as i64
            && self.printed.iter().sum::<u64>() >= FEWEST_FLOATS
    }

    fn single_float_step(&self) -> Option<u64> {
        self.single_floats.step(1e9)
    }

    pub fn has_faulty_fractions(&self) -> bool {
        // `%03d` prints a fraction that was rounded up to a whole second as `.1000`.
        let overflows =
            |usual: usize| self.has_power_of_ten[usual + 1] && self.printed[usual] > self.printed[usual + 1];
        self.fractions.are_faulty() || overflows(3) || overflows(6)
    }

    pub fn rounding(&self) -> Rounding {
        if self.has_faulty_fractions()
            || self.float
            || self.are_doubles()
            || self.single_float_step().is_some()
        {
            Rounding::Either
        } else {
            Rounding::Down
        }
    }
}

/// Whether `count` multiples of `unit` are far more than are expected among so many multiples of `step` in `total`.
fn exceeds_chance(count: u64, unit: u64, total: u64, step: u64) -> bool {
    let expected = total as f64 * step as f64 / unit as f64;
    unit > step && count as f64 > 2.0 * expected + 5.0 * expected.sqrt()
}

fn fits_a_double(nanoseconds: i64) -> bool {
    let (seconds, fraction) = ((nanoseconds / SECOND) as f64, (nanoseconds % SECOND) as f64);
    nanoseconds as f64 as i64 == nanoseconds
        || ((seconds + fraction / 1e9 - seconds) * 1e9 - fraction).abs() <= 1.0
}
