//! Readings of the monotonic clock that a kernel trace carries: `hrtimer_expire_entry` holds one, taken
//! just before its own stamp.

use syncline_clock::{Evidence, Model, Rates, Stamp, fit};
use syncline_event::{Block, Source};
use syncline_kernel::{KernelEvent, Topic, Vocabulary};

use crate::drift::median_slope;

/// More readings from one block add nothing that is worth their memory.
const READINGS_PER_BLOCK: usize = 64;
/// September 2001. No machine has been up for so long, so a later reading is of the wall clock.
const WALL_TIMES: i64 = 1_000_000_000_000_000_000;
const FEWEST_READINGS: usize = 8;
/// In nanoseconds: a reading further than this from its neighbours is from a timer on another clock.
const STRAY: f64 = 2e7;
/// In nanoseconds: how much the delay from a reading to its stamp is taken to vary, at its least.
const JITTER: f64 = 2e4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    stamp: i64,
    now: i64,
    /// The stamp of an event on the same CPU that was certainly before the reading.
    after: Option<i64>,
}

#[derive(Debug, Default)]
pub(crate) struct Timers {
    /// Only those of the commonest clock, which is the monotonic one.
    readings: Vec<Reading>,
    /// Stamps with a reading of the wall clock, from the timers that run on it.
    pub realtime: Vec<(i64, i64)>,
    /// Nanoseconds per unit of a stamp, and the fraction by which that may be off.
    pub rate: Option<(f64, f64)>,
}

pub(super) fn part(source: &dyn Source, vocabulary: &Vocabulary, block: &Block) -> Vec<Reading> {
    let mut readings: Vec<Reading> = Vec::new();
    if !vocabulary.knows(Topic::TimerExpired) {
        return readings;
    }
    let (mut before, mut in_softirq) = (None, false);
    for event in block.events() {
        let (Some(topic), Some(stamp)) = (vocabulary.topic(event.record.kind), event.record.stamp) else {
            continue;
        };
        match topic {
            // A soft timer's clock is read once the softirq has begun, and interrupts can come after that.
            Topic::InterruptExit => {
                in_softirq &=
                    vocabulary.read(source, event) != Some(KernelEvent::InterruptExit { soft: true })
            }
            Topic::InterruptEnter if in_softirq => {}
            // None of these can come between the reading and the first timer that it expires.
            Topic::Switch
            | Topic::Idle
            | Topic::SyscallEnter
            | Topic::SyscallExit
            | Topic::InterruptEnter => {
                before = Some((event.record.cpu, stamp.get()));
                in_softirq = topic == Topic::InterruptEnter
                    && matches!(
                        vocabulary.read(source, event),
                        Some(KernelEvent::InterruptEnter { soft: true, .. })
                    );
            }
            Topic::TimerExpired => {
                if let Some(KernelEvent::TimerExpired { now }) = vocabulary.read(source, event)
                    && (1..Stamp::LIMIT).contains(&now)
                    && readings.last().is_none_or(|last| last.now < now || (last.now - now) as f64 > STRAY)
                {
                    let after = before.filter(|&(cpu, at)| cpu == event.record.cpu && at <= stamp.get());
                    readings.push(Reading { stamp: stamp.get(), now, after: after.map(|(_, at)| at) });
                }
            }
            _ => {}
        }
    }
    let stride = readings.len().div_ceil(READINGS_PER_BLOCK).max(1);
    let kept = readings
        .into_iter()
        .enumerate()
        .filter(|(index, reading)| index % stride == 0 || reading.now >= WALL_TIMES);
    kept.map(|(_, reading)| reading).collect()
}

impl Timers {
    pub(super) fn new(mut readings: Vec<Reading>) -> Self {
        readings.sort_unstable_by_key(|reading| reading.stamp);
        let realtime = readings
            .extract_if(.., |reading| reading.now >= WALL_TIMES)
            .map(|each| (each.stamp, each.now))
            .collect();
        let points: Vec<_> = readings.iter().map(|reading| (reading.stamp, reading.now)).collect();
        let Some(slope) = median_slope(&points).filter(|_| points.len() >= FEWEST_READINGS) else {
            return Self { realtime, ..Self::default() };
        };
        let residual = |reading: &Reading| reading.now as f64 - (reading.stamp - points[0].0) as f64 * slope;
        let mut residuals: Vec<f64> = readings.iter().map(residual).collect();
        let usual = *residuals.select_nth_unstable_by(points.len() / 2, f64::total_cmp).1;
        let length = (points[points.len() - 1].0 - points[0].0) as f64 * slope;
        readings.retain(|reading| (residual(reading) - usual).abs() < STRAY + length * 1e-3);

        let mut timers = Self { readings, realtime, rate: None };
        let one_sided = timers.readings.iter().map(|reading| Evidence::at_least(reading.stamp, reading.now));
        let line = fit(one_sided.collect(), Model::unknown_ratio(Rates::around(slope, 0.01), 0.0), &[]);
        // The line lies on the least delayed readings, unless the clock jumped. The median is blind to jumps.
        let doubt = 2.0 * JITTER / length;
        let rate = line.map(|line| line.rate).filter(|rate| (rate / slope - 1.0).abs() < 2e-4 + 8.0 * doubt);
        timers.rate = (doubt < 0.005).then_some((rate.unwrap_or(slope), doubt + 2e-4));
        timers
    }

    /// The monotonic clock (`x`) against the trace's own (`y`), whose stamps may be off by `slack`.
    pub fn evidence(&self, slack: i64) -> Vec<Evidence> {
        let both = |reading: &Reading| {
            let lower = reading.after.map(|after| Evidence::at_least(reading.now, after - slack));
            lower.into_iter().chain([Evidence::at_most(reading.now, reading.stamp + slack)])
        };
        self.readings.iter().flat_map(both).collect()
    }
}
