//! Infers the resolution of a writer's clock from its stamps.

const LARGEST_POWER: usize = 9;
/// A 64-bit float holds today's Unix time in steps of about 250 ns. Arithmetic and printing add to that.
pub const FLOAT_RESOLUTION: u64 = 1000;

#[derive(Clone, Default)]
pub struct Grid {
    /// How many stamps are multiples of each power of ten.
    multiples: [u64; LARGEST_POWER + 1],
    /// How many of the stamps begin a request, and so are certainly readings of the clock.
    pub first_of_request: u64,
}

impl Grid {
    pub fn add(&mut self, mut nanoseconds: i64) {
        if nanoseconds == 0 {
            return;
        }
        for count in &mut self.multiples {
            *count += 1;
            if nanoseconds % 10 != 0 {
                break;
            }
            nanoseconds /= 10;
        }
    }

    pub fn count(&self) -> u64 {
        self.multiples[0]
    }

    /// The largest power of ten that divides every stamp. But if far more stamps are whole microseconds or
    /// milliseconds than chance explains, that is the resolution. This happens when only the first span of a
    /// request reads the clock.
    pub fn step(&self) -> u64 {
        let total = self.count();
        let mut power = self.multiples.iter().rposition(|&count| count == total && total > 0).unwrap_or(0);
        for coarser in [3, 6] {
            let (count, Some(places @ 1..)) = (self.multiples[coarser], coarser.checked_sub(power)) else {
                continue;
            };
            let by_chance = total as f64 / 10f64.powi(places as i32);
            let is_too_many = count as f64 > 2.0 * by_chance + 5.0 * by_chance.sqrt();
            if is_too_many && 2 * count >= self.first_of_request && (count > 2 || by_chance < 1e-3) {
                power = coarser;
            }
        }
        10u64.pow(power as u32)
    }

    /// The same for readings of a clock. If most of the round ones are whole seconds, they are from a coarser source. A
    /// length can be whole seconds because a program chose it.
    pub fn step_of_readings(&self) -> u64 {
        let [milliseconds, seconds] = [6, LARGEST_POWER].map(|power| self.multiples[power]);
        let has_seconds = seconds > 2 && 2 * seconds > milliseconds;
        if has_seconds { 10u64.pow(LARGEST_POWER as u32) } else { self.step() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(count: usize, unit: impl Fn(usize) -> i64) -> u64 {
        let (mut random, mut grid) = (fastrand::Rng::with_seed(count as u64), Grid::default());
        (0..count).for_each(|index| grid.add(random.i64(1..1 << 60) / unit(index) * unit(index)));
        grid.step()
    }

    #[test]
    fn one_round_stamp_among_many_requests_is_a_coincidence() {
        let mut grid = Grid { first_of_request: 100, ..Grid::default() };
        (0..100).for_each(|request| grid.add(1_000_000_000 + request * 1_234_567));
        assert_eq!(grid.step(), 1);
    }

    #[test]
    fn a_few_readings_in_whole_seconds_set_the_step() {
        let mut grid = Grid::default();
        (1..100).for_each(|index| grid.add(index * if index % 10 == 0 { 100_000_000 } else { 1_234_567 }));
        assert_eq!([grid.step(), grid.step_of_readings()], [1_000_000, 1_000_000_000]);
    }

    #[test]
    fn the_coarsest_clock_among_the_stamps_sets_the_step() {
        for count in [40, 1000, 100_000] {
            for unit in [1, 100, 1000, 1_000_000] {
                assert_eq!(step(count, |_| unit), unit as u64);
                assert_eq!(step(count, |index| if index % 10 == 0 { 1_000_000 } else { unit }), 1_000_000);
            }
        }
    }
}
