//! Readings of the monotonic clock that a kernel trace carries: `hrtimer_expire_entry` holds one, taken
//! before its own stamp.

use rustc_hash::FxHashMap;
use syncline_clock::{Evidence, Model, Point, Rates, Stamp, Ticks, fit};
use syncline_event::{Block, Survey, Tid};
use syncline_kernel::{KernelEvent, TaskState, Topic};

use crate::collect::{Facts, Reader};
use crate::drift::median_slope;
use crate::epochs::Epochs;
use crate::median::median;

/// More readings from one block add nothing that is worth their memory.
const READINGS_PER_BLOCK: usize = 64;
/// September 2001. No machine has been up for so long, so a later reading is of the wall clock.
const WALL_TIMES: i64 = 1_000_000_000_000_000_000;
const FEWEST_READINGS: usize = 8;
/// In nanoseconds: a reading further than this from its neighbours is from a timer on another clock.
const STRAY: f64 = 2e7;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    stamp: i64,
    now: i64,
    /// The stamp of an event that was certainly before the reading.
    after: Option<i64>,
}

#[derive(Debug, Default)]
pub(crate) struct Timers {
    /// Only those of the commonest clock, which is the monotonic one.
    readings: Vec<Reading>,
    /// Stamps (`x`) with a reading of the wall clock, from the timers that run on it.
    pub realtime: Vec<Point>,
    /// Nanoseconds per unit of a stamp, and the fraction by which that may be off.
    pub rate: Option<(f64, f64)>,
}

/// What is certainly before any reading that the code on one CPU has yet to report.
///
/// On PREEMPT_RT a thread runs soft timers, and can be interrupted or preempted between reading the clock and
/// the tracepoint. So an interrupt counts only until it returns, and a switch only for a thread that had slept.
#[derive(Default)]
struct Cpu {
    thread: Option<Tid>,
    in_thread: ThreadMark,
    in_interrupt: Option<i64>,
    previous_stamp: Option<i64>,
}

#[derive(Clone, Copy, Default)]
struct ThreadMark {
    stamp: Option<i64>,
    has_slept: bool,
}

impl Cpu {
    fn note(&mut self, event: KernelEvent, stamp: i64, threads: &mut FxHashMap<Tid, ThreadMark>) {
        match event {
            KernelEvent::Switch { prev, next, prev_state } => {
                let left = if self.thread == Some(prev) { self.in_thread } else { ThreadMark::default() };
                threads.insert(prev, ThreadMark { has_slept: prev_state == TaskState::Sleeping, ..left });
                let resumed = threads.remove(&next).unwrap_or_default();
                let mark = if resumed.has_slept || next == 0 { Some(stamp) } else { resumed.stamp };
                (self.thread, self.in_thread.stamp, self.in_interrupt) = (Some(next), mark, None);
            }
            KernelEvent::InterruptEnter { soft: false, .. } => self.in_interrupt = Some(stamp),
            KernelEvent::InterruptExit { soft: false } => self.in_interrupt = None,
            // One softirq cannot interrupt another.
            KernelEvent::InterruptEnter { soft: true, .. } => self.mark_thread(stamp),
            _ => {}
        }
    }

    fn mark_thread(&mut self, stamp: i64) {
        (self.in_thread.stamp, self.in_interrupt) = (Some(stamp), None);
    }
}

impl Facts for Timers {
    type Item = Reading;
    type Builder = Vec<Reading>;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Reading> {
        let is_expiry = |event| reader.topic(event) == Some(Topic::TimerExpired);
        let expiries = block.events().filter(|&event| is_expiry(event)).count();
        let (mut readings, mut last_now, mut seen) = (Vec::new(), None, 0);
        let (mut cpus, mut threads) = (FxHashMap::<Option<u32>, Cpu>::default(), FxHashMap::default());
        let runs = block.records.chunk_by(|a, b| a.cpu == b.cpu).filter(|_| expiries > 0);
        for run in runs {
            let cpu = cpus.entry(run[0].cpu).or_default();
            for record in run {
                let Some(stamp) = record.stamp.map(Stamp::get) else { continue };
                // Before Linux 5.9, an interrupt's events take the stamp of the event that it interrupted.
                let may_be_early =
                    cpu.previous_stamp.replace(stamp) == Some(stamp) && reader.slack() == Ticks(0);
                let event = syncline_event::Event { record, bytes: &block.bytes };
                match reader.topic(event) {
                    Some(Topic::TimerExpired) => {
                        let Some(KernelEvent::TimerExpired { now }) = reader.read(event) else { continue };
                        let is_new = last_now
                            .is_none_or(|last: i64| last < now || last.saturating_sub(now) as f64 > STRAY);
                        let is_due =
                            readings.len() * expiries <= seen * READINGS_PER_BLOCK || now >= WALL_TIMES;
                        if (1..Stamp::LIMIT).contains(&now) && is_new && is_due && !may_be_early {
                            let after = cpu.in_interrupt.or(cpu.in_thread.stamp).filter(|&at| at <= stamp);
                            readings.push(Reading { stamp, now, after });
                        }
                        (last_now, seen) = (if is_new { Some(now) } else { last_now }, seen + 1);
                    }
                    Some(Topic::SyscallEnter | Topic::SyscallExit | Topic::Idle) => cpu.mark_thread(stamp),
                    Some(Topic::Switch | Topic::InterruptEnter | Topic::InterruptExit) => {
                        reader.read(event).into_iter().for_each(|event| cpu.note(event, stamp, &mut threads));
                    }
                    _ => {}
                }
            }
        }
        readings
    }

    fn finish(mut readings: Vec<Reading>, _: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        readings.sort_unstable_by_key(|reading| reading.stamp);
        let point = |reading: &Reading| Point::new(reading.stamp, reading.now);
        let realtime =
            readings.extract_if(.., |each| each.now >= WALL_TIMES).map(|each| point(&each)).collect();
        let points: Vec<_> = readings.iter().map(point).collect();
        let Some(slope) = median_slope(&points).filter(|_| points.len() >= FEWEST_READINGS) else {
            return Self { realtime, ..Self::default() };
        };
        let residual = |reading: &Reading| reading.now as f64 - (reading.stamp - points[0].x) as f64 * slope;
        let residuals: Vec<f64> = readings.iter().map(residual).collect();
        let usual = median(residuals.clone()).unwrap_or(0.0);
        let length = (points[points.len() - 1].x - points[0].x) as f64 * slope;
        readings.retain(|reading| (residual(reading) - usual).abs() < STRAY + length * 1e-3);

        // The delay from a reading to its stamp varies as much as it does between neighbours, at each end.
        let jitter = median(residuals.array_windows().map(|[a, b]| (a - b).abs()).collect()).unwrap_or(0.0);
        let doubt = 4.0 * jitter / length;
        let one_sided = readings.iter().map(|reading| Evidence::at_least(reading.stamp, reading.now));
        let line = fit(one_sided.collect(), Model::unknown_ratio(Rates::around(slope, 0.01), 0.0), &[]);
        // The line lies on the least delayed readings, unless the clock jumped. The median is blind to jumps.
        let rate = line.map(|line| line.rate).filter(|rate| (rate / slope - 1.0).abs() < 2e-4 + 8.0 * doubt);
        Self { readings, realtime, rate: (doubt < 0.005).then_some((rate.unwrap_or(slope), doubt + 2e-4)) }
    }
}

impl Timers {
    /// The monotonic clock (`x`) against the trace's own (`y`), whose stamps may be off by `slack`.
    pub fn evidence(&self, slack: Ticks) -> Vec<Evidence> {
        let both = |reading: &Reading| {
            let lower = reading.after.map(|after| Evidence::at_least(reading.now, after));
            lower.into_iter().chain([Evidence::at_most(reading.now, reading.stamp)])
        };
        self.readings.iter().flat_map(both).map(|point| point.loosened(slack)).collect()
    }
}
