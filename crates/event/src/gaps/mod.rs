//! Detects stamps that are less precise than their decimals suggest. Either the clock advances only at the kernel's
//! tick, or the program cached the time.
//!
//! Both show in the gaps between stamps, of which a fixed number is sampled from all parts of the input.

mod mixed;

use std::ops::Range;

use rustc_hash::FxHashMap;

/// In nanoseconds, longest first: Windows' two, and Linux's at 100, 128, 200, 250, 300, 1000 and 1024 Hz. Some desktop
/// kernels add 500, 600 and 750 Hz. The last is the finest that Windows can be set to.
const TICKS: [f64; 13] = [
    15_625e3,
    15_600e3,
    10e6,
    1e9 / 128.0,
    5e6,
    4e6,
    1e9 / 300.0,
    2e6,
    1e9 / 600.0,
    1e9 / 750.0,
    1e6,
    1e9 / 1024.0,
    500e3,
];
/// How far NTP moves the tick's length: 500 ppm, and a margin.
pub(crate) const MOST_TICK_DRIFT: f64 = 550e-6;
/// What a slew of up to an eighth makes of those ticks, and how many of them the shortest gap is taken to hold at most.
const SLEWED_TICKS: Range<f64> = 850e3..17.6e6;
const MOST_TICKS_IN_SHORTEST: u32 = 8;
/// Such a tick is made to fit the gaps, so it must explain so many different pairs of them.
const FEWEST_SORTS: usize = 12;
/// How much the drift changes within a series of gaps.
const WANDER: f64 = 1e-6;
/// The share of gaps that may be off the grid, as when the clock is set or its rate changes.
const OUTLIERS: f64 = 0.125;
/// A grid must explain the gaps this many times better than chance does.
const ODDS: f64 = 1e6;
/// The longest tick counts that has at least one part in so many of the evidence for the likeliest.
const LONGER_TICK: f64 = 8.0;
/// In nanoseconds. No program wakes up this regularly for long, and few write two lines this close together.
const MICROSECOND: f64 = 1000.0;
/// In nanoseconds. If no two stamps are closer than this, none are equal by chance.
const SPARSE: u64 = 1_000_000;
const FEWEST_REPEATS: u64 = 3;

const SERIES_GAPS: usize = 32;
/// How many series are kept of a whole file, and of one of its many threads or programs.
const SERIES: usize = 16;
const SERIES_OF_A_PART: usize = 4;
/// So many gaps of a series may be off the grid. A short series can span as many steps of the clock as a long one.
const MOST_OUTLIERS: usize = (SERIES_GAPS as f64 * OUTLIERS) as usize;

/// From one stamp to the next that differs.
#[derive(Clone, Copy)]
struct Gap {
    length: u64,
    /// How many more events had the first of the two stamps.
    repeats: u64,
}

/// A sample of the gaps between successive stamps.
pub struct Gaps {
    previous: Option<i64>,
    most_series: usize,
    /// Series of successive gaps. One series in `1 << thinned` is kept.
    kept: Vec<Gap>,
    thinned: u32,
    count: u64,
    /// Events with the stamp of the one before: in all, and since the last gap.
    repeats: u64,
    latest_repeats: u64,
    /// How many stamps were repeated.
    repeated: u64,
    /// Gaps of a microsecond or less.
    tiny: u64,
    shortest: u64,
}

impl Gaps {
    pub fn of_a_file() -> Self {
        Self::new(SERIES)
    }

    /// A smaller sample, for each of a file's threads or programs.
    pub fn of_a_part() -> Self {
        Self::new(SERIES_OF_A_PART)
    }

    fn new(most_series: usize) -> Self {
        Self {
            previous: None,
            most_series,
            kept: Vec::new(),
            thinned: 0,
            count: 0,
            repeats: 0,
            latest_repeats: 0,
            repeated: 0,
            tiny: 0,
            shortest: u64::MAX,
        }
    }

    #[inline]
    pub fn add(&mut self, stamp: i64) {
        let Some(length) = self.previous.replace(stamp).map(|previous| previous.abs_diff(stamp)) else {
            return;
        };
        if length == 0 {
            self.repeats += 1;
            self.repeated += u64::from(self.latest_repeats == 0);
            self.latest_repeats += 1;
            return;
        }
        let gap = Gap { length, repeats: std::mem::take(&mut self.latest_repeats) };
        if (self.count / SERIES_GAPS as u64).trailing_zeros() >= self.thinned {
            if self.kept.len() == self.most_series * SERIES_GAPS {
                self.kept = self.kept.chunks(SERIES_GAPS).step_by(2).flatten().copied().collect();
                self.thinned += 1;
            }
            self.kept.push(gap);
        }
        (self.count, self.shortest) = (self.count + 1, self.shortest.min(length));
        self.tiny += u64::from(length <= MICROSECOND as u64);
    }

    /// Whether events share a stamp far more often than fresh readings, cut to `resolution` nanoseconds, could.
    ///
    /// Events that come fast enough to share a microsecond also often fall in neighbouring ones.
    pub fn show_a_cached_time(&self, resolution: u64) -> bool {
        let is_sparse = self.shortest > SPARSE;
        let fewest = if is_sparse { FEWEST_REPEATS } else { 10 + 20 * self.tiny };
        // The lines of one long message can share a stamp.
        let are_many =
            self.repeats >= (self.count / 20).max(fewest) || (is_sparse && self.repeated >= FEWEST_REPEATS);
        resolution <= MICROSECOND as u64 && are_many
    }

    /// In nanoseconds, as are the stamps and their `resolution`: the tick that their clock advances by, if it does.
    pub fn tick(&self, resolution: u64) -> Option<u64> {
        self.scaled_tick(resolution, 1.0)
    }

    /// The same in the stamps' own unit, which is taken to last `scale` nanoseconds.
    pub fn scaled_tick(&self, resolution: u64, scale: f64) -> Option<u64> {
        let cut = resolution as f64 * scale;
        let on = |tick, fewest_sorts| self.step_on(Grid { tick, cut, scale }, fewest_sorts);
        let mut found = Vec::from_iter(TICKS.into_iter().filter_map(|tick| on(tick, 1)));
        if found.is_empty() && cut <= MICROSECOND && scale == 1.0 {
            found.extend(self.slewed_ticks().filter_map(|tick| on(tick, FEWEST_SORTS)));
        }
        // On a grid, a few gaps in a row can be multiples of a longer tick by chance.
        let best = found.iter().map(|&(_, evidence)| evidence).reduce(f64::max)?;
        let likely = found.into_iter().filter(|&(_, evidence)| evidence * LONGER_TICK >= best);
        let step = likely.map(|(step, _)| step).reduce(f64::max)?;
        Some((step * (1.0 + MOST_TICK_DRIFT) / scale).ceil() as u64)
    }

    /// Like [`tick`](Self::tick), where only some of the events are from a coarse clock. It needs microseconds.
    pub fn tick_of_some(&self) -> Option<u64> {
        let distances = mixed::distances(self.kept.chunks(SERIES_GAPS));
        let evidence =
            |tick| (tick, mixed::evidence(&distances, Grid { tick, cut: MICROSECOND, scale: 1.0 }));
        let (tick, evidence) = TICKS.into_iter().map(evidence).max_by(|a, b| a.1.total_cmp(&b.1))?;
        (evidence > ODDS.ln()).then(|| (tick * (1.0 + MOST_TICK_DRIFT)).ceil() as u64)
    }

    /// A fast slew stretches the tick to any length, of which the shortest gap is a multiple.
    fn slewed_ticks(&self) -> impl Iterator<Item = f64> {
        let gaps = self.kept.iter().map(|gap| gap.length as f64);
        let shortest = gaps.filter(|&gap| gap >= SLEWED_TICKS.start).reduce(f64::min).unwrap_or(0.0);
        (1..=MOST_TICKS_IN_SHORTEST)
            .map(move |ticks| shortest / f64::from(ticks))
            .filter(|tick| SLEWED_TICKS.contains(tick))
    }

    /// The tick in nanoseconds, or the multiple of it that all gaps have, and the logarithm of the odds for it.
    fn step_on(&self, grid: Grid, fewest_sorts: usize) -> Option<(f64, f64)> {
        let (mut evidence, mut common) = (0.0, 0);
        // The latest length after each pair of sorts of gap.
        let mut seen = FxHashMap::default();
        for series in self.kept.chunks(SERIES_GAPS) {
            let series: Vec<Gap> = series.iter().copied().filter(|&gap| grid.can_judge(gap)).collect();
            let Some((drift, trials)) = grid.best_drift(&series) else { continue };
            let (mut series_odds, mut earlier) = (1.0 / trials, None);
            for gap in series {
                let Some((ticks, likelihood)) = grid.fit(gap, drift) else {
                    series_odds *= OUTLIERS;
                    continue;
                };
                // A periodic program repeats its gaps, so only a new pair of gaps is independent evidence. A busy
                // program has events at every tick, so only their number varies.
                let sort = (ticks, gap.repeats);
                series_odds *= match seen.insert((earlier.replace(sort).unwrap_or(sort), sort), gap.length) {
                    None => likelihood,
                    Some(_) if grid.cut > MICROSECOND || grid.scale != 1.0 => 1.0,
                    Some(length) if length.abs_diff(gap.length) <= MICROSECOND as u64 => 2.0,
                    Some(_) => OUTLIERS,
                };
                common = greatest_common_divisor(common, ticks);
            }
            evidence += f64::midpoint(1.0, series_odds).ln();
        }
        let is_programs_period = seen.len() == 1 && self.repeats == 0;
        (evidence > ODDS.ln() && seen.len() >= fewest_sorts)
            .then_some((grid.tick * if is_programs_period { 1.0 } else { common as f64 }, evidence))
    }
}

/// All in nanoseconds.
#[derive(Clone, Copy)]
struct Grid {
    tick: f64,
    /// The printed resolution: printing removes less than this from a stamp.
    cut: f64,
    /// One unit of a stamp.
    scale: f64,
}

impl Grid {
    fn length(self, gap: Gap) -> f64 {
        gap.length as f64 * self.scale
    }

    fn tolerance(self, gap: Gap) -> f64 {
        self.cut + self.length(gap) * WANDER
    }

    fn can_judge(self, gap: Gap) -> bool {
        self.tolerance(gap) * 1.9 < self.tick
    }

    /// Whether any drift puts it on the grid.
    fn can_fit(self, gap: Gap) -> bool {
        let off = self.length(gap) - (self.length(gap) / self.tick + 0.5) as u64 as f64 * self.tick;
        off.abs() <= self.tolerance(gap) + (self.length(gap) + self.tick) * MOST_TICK_DRIFT
    }

    /// The gap in ticks if it is a whole number of them, and how much likelier that is on the grid than off it.
    fn fit(self, gap: Gap, drift: f64) -> Option<(u64, f64)> {
        let tick = self.tick * (1.0 + drift);
        let ticks = (self.length(gap) / tick + 0.5) as u64;
        let closeness = 1.0 - (self.length(gap) - ticks as f64 * tick).abs() / self.tolerance(gap);
        let likelihood = OUTLIERS + (1.0 - OUTLIERS) * closeness * tick / self.tolerance(gap);
        (ticks > 0 && closeness > 0.0).then_some((ticks, likelihood))
    }

    /// The drift that best puts nearly all of `series` on the grid, and how many were tried.
    fn best_drift(self, series: &[Gap]) -> Option<(f64, f64)> {
        let outliers = MOST_OUTLIERS.min(series.len() / 2);
        if series.iter().filter(|&&gap| !self.can_fit(gap)).count() > outliers {
            return None;
        }
        let spacing =
            series.iter().map(|&gap| self.tolerance(gap) / self.length(gap) / 2.0).reduce(f64::min)?;
        let most = (MOST_TICK_DRIFT / spacing) as i32;
        let likelihood = |drift| {
            let mut spare = outliers;
            series.iter().try_fold(1.0, |product, &gap| match self.fit(gap, drift) {
                Some((_, likelihood)) => Some(product * likelihood),
                None => {
                    spare = spare.checked_sub(1)?;
                    Some(product * OUTLIERS)
                }
            })
        };
        let drifts = (-most..=most).map(|index| f64::from(index) * spacing);
        let fitting = drifts.filter_map(|drift| Some((drift, likelihood(drift)?)));
        let (drift, _) = fitting.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((drift, f64::from(2 * most + 1)))
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
