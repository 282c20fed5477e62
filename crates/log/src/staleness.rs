//! Detects stamps that are less precise than their decimals suggest. Either the clock advances only at the kernel's
//! tick, or the program cached the time.
//!
//! Both show in the gaps between stamps. A fixed number of gaps is sampled from all parts of the file, and from each
//! thread, because threads that share a log can read different clocks.

use rustc_hash::FxHashMap;
use syncline_event::Tid;

/// In nanoseconds, longest first: Windows' two, and Linux's at 100, 128, 200, 250, 300, 1000 and 1024 Hz.
const TICKS: [f64; 9] = [15_625e3, 15_600e3, 10e6, 1e9 / 128.0, 5e6, 4e6, 1e9 / 300.0, 1e6, 1e9 / 1024.0];
/// How far NTP moves the tick's length: 500 ppm, and a margin.
const MOST_DRIFT: f64 = 550e-6;
/// How much the drift changes within a series of gaps.
const WANDER: f64 = 1e-6;
/// The share of gaps that may be off the grid, as when the clock is set or its rate changes.
const OUTLIERS: f64 = 0.125;
/// A grid must explain the gaps this many times better than chance does.
const ODDS: f64 = 1e6;
/// In nanoseconds. No program wakes up this regularly for long, and few write two lines this close together.
const MICROSECOND: f64 = 1000.0;

const SERIES_GAPS: usize = 32;
/// How many series are kept of a whole file, and of one thread.
const SERIES: usize = 16;
const SERIES_OF_A_THREAD: usize = 4;
const MOST_THREADS: usize = 2048;
/// Finding a line's thread takes time. So it is done for the first so many lines, and then for one part in 16.
const LINES_BY_THREAD: u64 = 1 << 16;
const LINES_OF_A_PART: u64 = 1 << 10;

/// The gaps between all successive lines, and between those of each thread.
pub struct Samples {
    file: Gaps,
    /// `None` stands for the lines that name no thread.
    threads: FxHashMap<Option<Tid>, Gaps>,
    lines: u64,
}

impl Samples {
    pub fn new() -> Self {
        Self { file: Gaps::new(SERIES), threads: FxHashMap::default(), lines: 0 }
    }

    #[inline]
    pub fn add(&mut self, stamp: i64, thread: impl FnOnce() -> Option<Tid>) {
        self.file.add(stamp);
        if self.lines < LINES_BY_THREAD || (self.lines / LINES_OF_A_PART).is_multiple_of(16) {
            let thread = thread();
            if self.threads.len() < MOST_THREADS || self.threads.contains_key(&thread) {
                self.threads.entry(thread).or_insert_with(|| Gaps::new(SERIES_OF_A_THREAD)).add(stamp);
            }
        }
        self.lines += 1;
    }

    /// The file's, and each thread's if the threads took their `own_stamps`.
    pub fn gaps(&self, own_stamps: bool) -> impl Iterator<Item = &Gaps> {
        let threads = (own_stamps && self.threads.len() > 1).then(|| self.threads.values());
        [&self.file].into_iter().chain(threads.into_iter().flatten())
    }
}

/// From one stamp to the next that differs.
#[derive(Clone, Copy)]
struct Gap {
    length: u64,
    /// How many more lines had the first of the two stamps.
    repeats: u64,
}

#[derive(Default)]
pub struct Gaps {
    previous: Option<i64>,
    most_series: usize,
    /// Series of successive gaps. One series in `1 << thinned` is kept.
    kept: Vec<Gap>,
    thinned: u32,
    count: u64,
    /// Lines with the stamp of the line before: in all, and since the last gap.
    repeats: u64,
    latest_repeats: u64,
    /// Gaps of a microsecond or less.
    tiny: u64,
}

impl Gaps {
    fn new(most_series: usize) -> Self {
        Self { most_series, ..Self::default() }
    }

    #[inline]
    fn add(&mut self, stamp: i64) {
        let Some(length) = self.previous.replace(stamp).map(|previous| previous.abs_diff(stamp)) else {
            return;
        };
        if length == 0 {
            self.repeats += 1;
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
        self.count += 1;
        self.tiny += u64::from(length <= MICROSECOND as u64);
    }

    /// Whether lines share a stamp far more often than fresh readings, cut to `resolution` nanoseconds, could.
    ///
    /// Lines that come fast enough to share a microsecond also often fall in neighbouring ones.
    pub fn show_a_cached_time(&self, resolution: u64) -> bool {
        resolution <= MICROSECOND as u64 && self.repeats >= (self.count / 20).max(10 + 20 * self.tiny)
    }

    /// The step of the grid that the stamps lie on, if they do. It is in their unit, as is `resolution`.
    ///
    /// That unit is taken to last `scale` nanoseconds.
    pub fn grid(&self, resolution: u64, scale: f64) -> Option<u64> {
        let cut = resolution as f64 * scale;
        let step = TICKS.into_iter().find_map(|tick| self.step_on(Grid { tick, cut, scale }))?;
        Some((step * (1.0 + MOST_DRIFT) / scale).ceil() as u64)
    }

    /// The tick in nanoseconds, or the multiple of it that all gaps have.
    fn step_on(&self, grid: Grid) -> Option<f64> {
        let (mut odds, mut common) = (1.0, 0);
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
                // program has lines at every tick, so only their number varies.
                let sort = (ticks, if ticks == 1 { gap.repeats } else { 0 });
                series_odds *= match seen.insert((earlier.replace(sort).unwrap_or(sort), sort), gap.length) {
                    None => likelihood,
                    Some(_) if grid.cut > MICROSECOND || grid.scale != 1.0 => 1.0,
                    Some(length) if length.abs_diff(gap.length) <= MICROSECOND as u64 => 2.0,
                    Some(_) => OUTLIERS,
                };
                common = greatest_common_divisor(common, ticks);
            }
            odds *= f64::midpoint(1.0, series_odds);
        }
        let is_programs_period = seen.len() == 1 && self.repeats == 0;
        (odds > ODDS).then_some(grid.tick * if is_programs_period { 1.0 } else { common as f64 })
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
        self.tolerance(gap) * 2.5 < self.tick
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
        let spacing =
            series.iter().map(|&gap| self.tolerance(gap) / self.length(gap) / 2.0).reduce(f64::min)?;
        let most = (MOST_DRIFT / spacing) as i32;
        let likelihood = |drift| {
            let mut spare = (series.len() as f64 * OUTLIERS) as usize;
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
