//! Infers the clock of a Chrome trace, since the format does not name it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use syncline_clock::Stamp;
use syncline_event::{Clock, ClockKind, Gaps, Rounding, SingleFloats, WallOffset};

use crate::grid::{FLOAT_RESOLUTION, Grid};
use crate::sorter::Timing;

/// The years 2001 to 2096 in nanoseconds. No machine has been up for as long.
const UNIX_TIMES: Range<i64> = 1_000_000_000_000_000_000..4_000_000_000_000_000_000;
const MOST_TRACKS: usize = 256;

pub struct Stamps {
    /// PyTorch's `baseTimeNanoseconds`: the Unix time that the stamps count from.
    pub stated_base: Option<i64>,
    /// The Unix time of stamp 0 as the tracer measured it once, and a name for that.
    pub wall_reading: Option<(i64, &'static str)>,
    begins: Grid,
    lengths: Grid,
    single_floats: SingleFloats,
    gaps: Gaps,
    /// Threads can read different clocks.
    gaps_by_track: FxHashMap<u32, Gaps>,
    /// The smallest and largest stamp, ignoring 0, which some tracers use for events with no time.
    extremes: Option<(i64, i64)>,
    /// Whether some stamp is too precise to have been a float, which has steps of a quarter microsecond.
    is_finer_than_float: bool,
}

impl Default for Stamps {
    fn default() -> Self {
        Self {
            stated_base: None,
            wall_reading: None,
            begins: Grid::default(),
            lengths: Grid::default(),
            single_floats: SingleFloats::default(),
            gaps: Gaps::of_a_file(),
            gaps_by_track: FxHashMap::default(),
            extremes: None,
            is_finer_than_float: false,
        }
    }
}

impl Stamps {
    pub fn add(&mut self, timing: Timing, track: u32) {
        let (begin, end) = match timing {
            Timing::Point { stamp, .. } => (stamp, stamp),
            Timing::Span { begin, end, .. } => (begin, end),
        };
        self.begins.add(begin);
        self.single_floats.add(|| (begin as f64 / 1e3, if begin % 1000 == 0 { 0.5 } else { 1e-3 }));
        self.gaps.add(begin);
        if self.gaps_by_track.len() < MOST_TRACKS || self.gaps_by_track.contains_key(&track) {
            self.gaps_by_track.entry(track).or_insert_with(Gaps::of_a_part).add(begin);
        }
        self.lengths.add(end - begin);
        self.is_finer_than_float |= (51..200).contains(&begin.rem_euclid(250));
        if end != 0 || begin != 0 {
            self.extremes =
                Some(self.extremes.map_or((begin, end), |(min, max)| (min.min(begin), max.max(end))));
        }
    }

    /// Whether the stamps are Unix times once `base` is added.
    fn are_unix_times(&self, base: i64) -> bool {
        let is_unix_time = |stamp: i64| UNIX_TIMES.contains(&stamp.saturating_add(base));
        self.extremes.is_some_and(|(min, max)| is_unix_time(min) && is_unix_time(max))
    }

    /// What must be added to every stamp.
    pub fn base(&self) -> i64 {
        let is_needed = |&base: &i64| !self.are_unix_times(0) && self.are_unix_times(base);
        self.stated_base.and_then(Stamp::new).map(Stamp::get).filter(is_needed).unwrap_or(0)
    }

    pub fn clock(&self) -> Clock {
        let mut step = self.begins.step_of_readings().max(self.single_floats.step(1e3).unwrap_or(0));
        if self.are_unix_times(0) && !self.is_finer_than_float {
            step = step.max(FLOAT_RESOLUTION);
        }
        // A slice's end is the sum of two numbers, each of which may have been cut to its step.
        let length_step = self.lengths.step();
        let resolution = if length_step > 1 { step + length_step } else { step };
        let clock = match self.are_unix_times(self.base()) {
            true => Clock::nanoseconds("realtime", ClockKind::Realtime),
            false => Clock::nanoseconds("unknown", ClockKind::Unknown),
        };
        let mut clock = Clock { resolution, rounding: Rounding::Either, ..clock };
        let of_a_track = || self.gaps_by_track.values().filter_map(|gaps| gaps.tick(step)).max();
        self.gaps.tick(step).or_else(of_a_track).into_iter().for_each(|tick| clock.allow_for_tick(tick));
        clock
    }

    pub fn wall_offset(&self) -> Option<WallOffset> {
        let (nanoseconds, origin) = self.wall_reading.filter(|_| !self.are_unix_times(self.base()))?;
        self.are_unix_times(nanoseconds).then_some(WallOffset { nanoseconds, measured_at: None, origin })
    }
}
