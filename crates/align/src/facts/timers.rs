//! Readings of the monotonic clock that a kernel trace carries: `hrtimer_expire_entry` holds one, taken
//! before its own stamp.

use syncline_clock::{Evidence, Model, Point, Rates, Stamp, Ticks, fit};
use syncline_event::{Block, Event, Survey, Tid};
use syncline_kernel::{KernelEvent, TaskState, Topic};

use crate::collect::{Facts, Reader};
use crate::drift::median_slope;
use crate::epochs::Epochs;
use crate::median::median;

/// More readings from one block add nothing that is worth their memory.
const READINGS_PER_BLOCK: usize = 64;
/// A long trace gives fewer from each block, so that it has about this many in all.
const MOST_READINGS: usize = super::SLOTS;
/// So many events before a reading are searched for one that brackets it.
const LOOK_BACK: usize = 256;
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

/// The stamp of an event that was certainly before the reading that event `index` reports.
///
/// On PREEMPT_RT a thread runs soft timers, and can be interrupted or preempted between reading the clock and
/// the tracepoint. So an interrupt counts only until it returns, and a switch only for a thread that had slept.
fn surely_before(reader: &Reader<'_>, block: &Block, index: usize) -> Option<i64> {
    let earlier = (0..index).rev().take(LOOK_BACK).map(|earlier| block.event(earlier));
    let mut earlier = earlier.filter(|event| event.record.cpu == block.records[index].cpu);
    let mut may_be_in_interrupt = true;
    while let Some(event) = earlier.next() {
        let is_sure = match reader.topic(event) {
            Some(Topic::SyscallEnter | Topic::SyscallExit | Topic::Idle) => true,
            Some(Topic::Switch | Topic::InterruptEnter | Topic::InterruptExit) => match reader.read(event)? {
                // One softirq cannot interrupt another.
                KernelEvent::InterruptEnter { soft, .. } => soft || may_be_in_interrupt,
                KernelEvent::InterruptExit { soft } => {
                    may_be_in_interrupt &= soft;
                    false
                }
                KernelEvent::Switch { next, .. } => {
                    may_be_in_interrupt = false;
                    next == 0 || state_left_in(reader, next, &mut earlier)? == TaskState::Sleeping
                }
                _ => false,
            },
            _ => false,
        };
        if is_sure {
            return Some(event.record.stamp?.get());
        }
    }
    None
}

/// Goes back through the `earlier` events to where `thread` left the CPU.
fn state_left_in<'a>(
    reader: &Reader<'_>,
    thread: Tid,
    earlier: impl Iterator<Item = Event<'a>>,
) -> Option<TaskState> {
    earlier.filter(|&event| reader.topic(event) == Some(Topic::Switch)).find_map(|event| {
        match reader.read(event)? {
            KernelEvent::Switch { prev, prev_state, .. } if prev == thread => Some(prev_state),
            _ => None,
        }
    })
}

/// Before Linux 5.9, an interrupt's events take the stamp of the event that it interrupted.
fn may_be_early(reader: &Reader<'_>, block: &Block, index: usize) -> bool {
    let own = &block.records[index];
    let previous = block.records[..index].iter().rev().take(LOOK_BACK).find(|each| each.cpu == own.cpu);
    reader.slack() == Ticks(0) && previous.is_some_and(|previous| previous.stamp == own.stamp)
}

impl Facts for Timers {
    type Item = Reading;
    type Builder = Vec<Reading>;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Reading> {
        let expiries: Vec<usize> = (0..block.records.len())
            .filter(|&index| reader.topic(block.event(index)) == Some(Topic::TimerExpired))
            .collect();
        let wanted = (MOST_READINGS / reader.source.block_count()).clamp(1, READINGS_PER_BLOCK);
        let (mut readings, mut last_now) = (Vec::new(), None);
        for (seen, &index) in expiries.iter().enumerate() {
            let event = block.event(index);
            let (Some(stamp), Some(KernelEvent::TimerExpired { now })) =
                (event.record.stamp, reader.read(event))
            else {
                continue;
            };
            let is_new =
                last_now.is_none_or(|last: i64| last < now || last.saturating_sub(now) as f64 > STRAY);
            let is_due = readings.len() * expiries.len() <= seen * wanted || now >= WALL_TIMES;
            if (1..Stamp::LIMIT).contains(&now) && is_new && is_due && !may_be_early(reader, block, index) {
                let after = surely_before(reader, block, index).filter(|&at| at <= stamp.get());
                readings.push(Reading { stamp: stamp.get(), now, after });
            }
            last_now = if is_new { Some(now) } else { last_now };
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
