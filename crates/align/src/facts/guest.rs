//! What a guest saw: each CPU's stamps, and the timers that it set.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use syncline_clock::{Interval, Readings};
use syncline_event::{Block, Event, Survey, Tid};
use syncline_kernel::{KernelEvent, Topic, is_timer_register};

use super::key_sample::{Halvings, KeySample};
use super::kinds::{is_outside_nmi, keep_unique, timer_interrupt};
use super::sorter::Sorter;
use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// So many events before a key are searched for one that brackets it.
const LOOK_BACK: usize = 512;
/// The x2APIC's end-of-interrupt register, which an NMI does not write.
const END_OF_INTERRUPT: u32 = 0x80b;
/// Of a CPU's timer interrupts, at most so many are kept, evenly spread.
const MOST_INTERRUPTS: usize = 4096;

/// By epoch, and then by CPU.
pub(crate) struct GuestEvents(pub BTreeMap<u32, BTreeMap<u32, GuestCpu>>);

pub(crate) struct GuestCpu {
    /// Sorted.
    pub stamps: Arc<Readings>,
    /// In order, and with no value twice.
    pub keys: Vec<GuestKey>,
    pub halvings: Halvings,
    /// Whether all of its events name a thread, and none the idle one.
    pub is_never_idle: bool,
    /// Whether it has context switches, and no thread leaves the CPU twice in a row, as it would if some were missing.
    pub has_every_switch: bool,
    /// The sorted stamps of some of its timer interrupts. Empty if the clock was set back.
    pub interrupts: Vec<i64>,
}

/// A write to a timer register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GuestKey {
    pub value: u64,
    pub within: Interval,
}

/// Consecutive events of one CPU.
#[derive(Default)]
pub(crate) struct CpuRun {
    cpu: u32,
    stamps: Vec<i64>,
    may_be_idle: bool,
    switches: Switches,
    /// Each with its index in `stamps`.
    keys: Vec<(usize, GuestKey)>,
    interrupts: Vec<i64>,
}

#[derive(Clone, Copy, Default)]
struct Switches {
    /// The thread that last left the CPU.
    last: Option<Tid>,
    some_are_missing: bool,
}

impl Switches {
    fn then(self, later: Self) -> Self {
        Self {
            last: later.last.or(self.last),
            some_are_missing: self.some_are_missing || later.some_are_missing,
        }
    }
}

#[derive(Default)]
pub(crate) struct Builder(BTreeMap<u32, InFileOrder>);

/// All events of one CPU.
#[derive(Default)]
struct InFileOrder {
    stamps: Readings,
    goes_back: bool,
    may_be_idle: bool,
    switches: Switches,
    /// Each with its index in `stamps`.
    keys: KeySample<(usize, Interval)>,
    interrupts: EvenSample,
}

/// One stamp in each 2^`halvings`.
#[derive(Default)]
struct EvenSample {
    stamps: Vec<i64>,
    seen: u64,
    halvings: u32,
}

impl EvenSample {
    fn add(&mut self, stamp: i64) {
        self.stamps.extend((self.seen.trailing_zeros() >= self.halvings).then_some(stamp));
        self.seen += 1;
        if self.stamps.len() > MOST_INTERRUPTS {
            (self.stamps, self.halvings) =
                (self.stamps.iter().step_by(2).copied().collect(), self.halvings + 1);
        }
    }
}

impl Extend<CpuRun> for Builder {
    fn extend<I: IntoIterator<Item = CpuRun>>(&mut self, runs: I) {
        for run in runs {
            let all = self.0.entry(run.cpu).or_default();
            for (index, key) in run.keys {
                all.keys.add(key.value, (all.stamps.len() + index, key.within));
            }
            run.interrupts.into_iter().for_each(|stamp| all.interrupts.add(stamp));
            all.goes_back |= !all.stamps.last().iter().chain(&run.stamps).is_sorted();
            all.may_be_idle |= run.may_be_idle;
            all.switches = all.switches.then(run.switches);
            all.stamps.extend(run.stamps);
        }
    }
}

impl Facts for GuestEvents {
    type Item = CpuRun;
    type Builder = Builder;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<CpuRun> {
        let (mut runs, mut current) = (Vec::<CpuRun>::new(), 0);
        let timer_interrupt = timer_interrupt(reader);
        for (index, event) in block.events().enumerate() {
            let (Some(cpu), Some(stamp)) = (event.record.cpu, event.record.stamp) else { continue };
            if runs.get(current).is_none_or(|run| run.cpu != cpu) {
                current = runs.iter().position(|run| run.cpu == cpu).unwrap_or(runs.len());
                runs.extend((current == runs.len()).then(|| CpuRun { cpu, ..CpuRun::default() }));
            }
            let run = &mut runs[current];
            if let Some((msr, value)) = msr_write(reader, event)
                && is_timer_register(msr)
                && let Some(previous) = surely_before(reader, block, index).filter(|&at| at <= stamp.get())
            {
                run.keys.push((
                    run.stamps.len(),
                    GuestKey { value, within: Interval::new(previous, stamp.get()) },
                ));
            }
            if Some(event.record.kind) == timer_interrupt {
                run.interrupts.push(stamp.get());
            }
            if reader.topic(event) == Some(Topic::Switch) {
                let last = std::mem::replace(&mut run.switches.last, event.record.tid);
                run.switches.some_are_missing |= last == event.record.tid;
            }
            run.stamps.push(stamp.get());
            run.may_be_idle |= event.record.tid.is_none_or(|tid| tid == 0);
        }
        runs
    }

    fn finish(builder: Builder, _: &Reader<'_>, _: &Survey, epochs: &Epochs) -> Self {
        let cpus: Vec<_> =
            builder.0.into_par_iter().map(|(cpu, events)| (cpu, events.by_epoch(cpu, epochs))).collect();
        let mut all: BTreeMap<u32, BTreeMap<u32, GuestCpu>> = BTreeMap::new();
        for (cpu, by_epoch) in cpus {
            by_epoch
                .into_iter()
                .for_each(|(epoch, events)| _ = all.entry(epoch).or_default().insert(cpu, events));
        }
        Self(all)
    }
}

impl InFileOrder {
    fn by_epoch(self, cpu: u32, epochs: &Epochs) -> Vec<(u32, GuestCpu)> {
        let Self {
            mut stamps,
            goes_back,
            may_be_idle,
            switches,
            keys: KeySample { keys, halvings },
            interrupts,
        } = self;
        let mut interrupts = if epochs.was_set_back() { Vec::new() } else { interrupts.stamps };
        interrupts.sort_unstable();
        let mut keys_by_epoch: BTreeMap<u32, Vec<GuestKey>> = BTreeMap::new();
        for (value, (index, within)) in keys {
            let key =
                thawed(&stamps, index).map(|end| GuestKey { value, within: Interval { end, ..within } });
            keys_by_epoch.entry(epochs.at(Some(cpu), index)).or_default().extend(key);
        }
        let sorted: Vec<(u32, Readings)> = if goes_back || epochs.was_set_back() {
            let mut sorters: BTreeMap<u32, Sorter<0>> = BTreeMap::new();
            for (index, stamp) in std::mem::take(&mut stamps).iter().enumerate() {
                sorters.entry(epochs.at(Some(cpu), index)).or_default().push(stamp);
            }
            sorters.into_iter().map(|(epoch, sorter)| (epoch, sorter.sorted().collect())).collect()
        } else {
            vec![(0, stamps)]
        };
        let with_keys = |(epoch, mut stamps): (u32, Readings)| {
            let mut keys = keys_by_epoch.remove(&epoch).unwrap_or_default();
            keep_unique(&mut keys, |key| key.value);
            keys.sort_unstable_by_key(|key| key.within.end);
            stamps.shrink();
            (
                epoch,
                GuestCpu {
                    stamps: Arc::new(stamps),
                    keys,
                    halvings,
                    is_never_idle: !may_be_idle,
                    has_every_switch: switches.last.is_some() && !switches.some_are_missing,
                    interrupts: std::mem::take(&mut interrupts),
                },
            )
        };
        sorted.into_iter().map(with_keys).collect()
    }
}

fn msr_write(reader: &Reader<'_>, event: Event<'_>) -> Option<(u32, u64)> {
    match reader
        .topic(event)
        .filter(|&topic| topic == Topic::GuestMsrWrite)
        .and_then(|_| reader.read(event))?
    {
        KernelEvent::GuestMsrWrite { msr, value } => Some((msr, value)),
        _ => None,
    }
}

/// The stamp of the last event on the CPU of event `index` that cannot have come between its WRMSR and its
/// tracepoint.
fn surely_before(reader: &Reader<'_>, block: &Block, index: usize) -> Option<i64> {
    let is_sure = |event: &Event<'_>| {
        event.record.cpu == block.records[index].cpu
            && (is_outside_nmi(reader, event.record.kind)
                || msr_write(reader, *event)
                    .is_some_and(|(msr, _)| is_timer_register(msr) || msr == END_OF_INTERRUPT))
    };
    let earlier = (0..index).rev().take(LOOK_BACK).map(|earlier| block.event(earlier)).find(is_sure)?;
    Some(earlier.record.stamp?.get())
}

/// A stamp that is not earlier than event `index`. Before Linux 5.9, the events of an interrupt take the stamp
/// of the event that it interrupted, so a repeated stamp may be too early.
fn thawed(stamps: &Readings, index: usize) -> Option<i64> {
    let stamp = stamps.at(index);
    if index == 0 || stamps.at(index - 1) != stamp {
        return Some(stamp);
    }
    stamps
        .range(index..stamps.len())
        .take(LOOK_BACK)
        .find(|&later| later != stamp)
        .filter(|&later| later > stamp)
}
