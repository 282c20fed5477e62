//! What a guest saw: each CPU's stamps, and the timers that it set.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use syncline_clock::Interval;
use syncline_event::{Block, Event, Survey};
use syncline_kernel::{KernelEvent, Topic, is_timer_register};

use super::kinds::{is_outside_nmi, keep_unique};
use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// So many events before a key are searched for one that brackets it.
const LOOK_BACK: usize = 512;
/// The x2APIC's end-of-interrupt register, which an NMI does not write.
const END_OF_INTERRUPT: u32 = 0x80b;

/// By epoch, and then by CPU.
pub(crate) struct GuestEvents(pub BTreeMap<u32, BTreeMap<u32, GuestCpu>>);

pub(crate) struct GuestCpu {
    /// Sorted.
    pub stamps: Arc<Vec<i64>>,
    /// In order, and with no value twice.
    pub keys: Vec<GuestKey>,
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
    /// Each with its index in `stamps`.
    keys: Vec<(usize, GuestKey)>,
}

#[derive(Default)]
pub(crate) struct Builder(BTreeMap<u32, CpuRun>);

impl Extend<CpuRun> for Builder {
    fn extend<I: IntoIterator<Item = CpuRun>>(&mut self, runs: I) {
        for run in runs {
            let all = self.0.entry(run.cpu).or_default();
            all.keys.extend(run.keys.into_iter().map(|(index, key)| (all.stamps.len() + index, key)));
            all.stamps.extend(run.stamps);
        }
    }
}

impl Facts for GuestEvents {
    type Item = CpuRun;
    type Builder = Builder;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<CpuRun> {
        let (mut runs, mut current) = (Vec::<CpuRun>::new(), 0);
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
            run.stamps.push(stamp.get());
        }
        runs
    }

    fn finish(builder: Builder, _: &Reader<'_>, _: &Survey, epochs: &Epochs) -> Self {
        let mut split = Vec::new();
        for (cpu, CpuRun { stamps, keys, .. }) in builder.0 {
            let mut keys_by_epoch: BTreeMap<u32, Vec<GuestKey>> = BTreeMap::new();
            for (index, key) in keys {
                let within = thawed(&stamps, index).map(|end| Interval { end, ..key.within });
                let own = keys_by_epoch.entry(epochs.at(Some(cpu), index)).or_default();
                own.extend(within.map(|within| GuestKey { within, ..key }));
            }
            for (epoch, stamps) in epochs.split(Some(cpu), stamps) {
                split.push((epoch, cpu, stamps, keys_by_epoch.remove(&epoch).unwrap_or_default()));
            }
        }
        split.par_iter_mut().for_each(|(_, _, stamps, keys)| {
            stamps.sort_unstable();
            stamps.shrink_to_fit();
            keep_unique(keys, |key| key.value);
            keys.sort_unstable_by_key(|key| key.within.end);
        });
        let mut all: BTreeMap<u32, BTreeMap<u32, GuestCpu>> = BTreeMap::new();
        for (epoch, cpu, stamps, keys) in split {
            all.entry(epoch).or_default().insert(cpu, GuestCpu { stamps: Arc::new(stamps), keys });
        }
        Self(all)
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
fn thawed(stamps: &[i64], index: usize) -> Option<i64> {
    let stamp = stamps[index];
    if index == 0 || stamps[index - 1] != stamp {
        return Some(stamp);
    }
    stamps[index..]
        .iter()
        .take(LOOK_BACK)
        .copied()
        .find(|&later| later != stamp)
        .filter(|&later| later > stamp)
}
