//! The clock readings in one machine's snapshots.
//!
//! A snapshot is not one instant. The tracing service reads its clocks one after another, in the order in which it
//! lists them. So a reading of one clock lies between the previous and the next reading of another.

use syncline_clock::Stamp;
use syncline_event::{ClockKind, ClockStep, Declared, Reading, RoundTrip, SortShort, WallOffset};

use crate::budget::Budget;
use crate::clocks::{ClockKey, builtin_readings};
use crate::fault::Result;
use crate::proto::clock_id::{BOOTTIME, MONOTONIC, MONOTONIC_RAW, REALTIME, TSC};
use crate::proto::{ClockSnapshot, RemoteClockSync};

/// In nanoseconds, as are the others. Two offsets that differ by more have a step or a suspend between them.
const LEAST_STEP: i64 = 1_000_000;
/// ftrace prints its own clock in microseconds.
const FTRACE_UNIT: i64 = 1000;

#[derive(Default)]
pub struct Snapshots {
    all: Vec<Snapshot>,
    /// The boot clock, and then ftrace's where that is another.
    ftrace: Vec<(Stamp, Stamp)>,
    /// Those of `all` that were sent to the host, each with the host's boot clock on arrival.
    sent: Vec<(usize, Stamp)>,
}

struct Snapshot {
    readings: Vec<(u32, Stamp)>,
    /// It comes from the tracing service, which reads the clocks in order, and not from a program.
    is_in_order: bool,
}

impl Snapshot {
    fn get(&self, id: u32) -> Option<Stamp> {
        self.readings.iter().find(|reading| reading.0 == id).map(|reading| reading.1)
    }

    /// How far the second clock is ahead of the first.
    fn offset(&self, first: u32, second: u32) -> Option<i64> {
        Some(self.get(second)?.get() - self.get(first)?.get())
    }
}

impl Snapshots {
    pub fn add(&mut self, snapshot: &ClockSnapshot, is_in_order: bool, budget: &mut Budget) -> Result {
        let readings: Vec<_> = builtin_readings(snapshot).collect();
        if readings.len() > 1 {
            budget.keep(size_of_val(&readings[..]))?;
            self.all.push(Snapshot { readings, is_in_order });
        }
        Ok(())
    }

    /// Bundles repeat a pair until the next is taken.
    pub fn add_ftrace_pair(&mut self, boot: Stamp, ftrace: Stamp, budget: &mut Budget) -> Result {
        if ftrace.get() > 0 && self.ftrace.last().is_none_or(|last| last.0 < boot) {
            budget.keep(0)?;
            self.ftrace.push((boot, ftrace));
        }
        Ok(())
    }

    pub fn add_round_trips(&mut self, sync: &RemoteClockSync, budget: &mut Budget) -> Result {
        for (client, host) in
            sync.synced_clocks.iter().filter_map(|it| it.client_clocks.as_ref().zip(it.host_clocks.as_ref()))
        {
            let index = self.all.len();
            self.add(client, true, budget)?;
            let arrived = builtin_readings(host).find(|reading| reading.0 == BOOTTIME);
            self.sent.extend(arrived.filter(|_| self.all.len() > index).map(|(_, arrived)| (index, arrived)));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// What they say to a source on `clock`.
    pub fn declare(&self, clock: ClockKey, declared: &mut Declared) {
        declared.wall_offsets = self.wall_offsets(clock);
        let Some(own) = clock.builtin() else {
            declared.readings = self.ftrace.array_windows().filter_map(boot_reading).collect();
            return;
        };
        let trip =
            |&(index, arrived): &(usize, Stamp)| Some(RoundTrip { sent: self.all[index].get(own)?, arrived });
        declared.round_trips = self.sent.iter().filter_map(trip).collect();
        let mut ordered: Vec<_> = self.all.iter().filter(|snapshot| snapshot.is_in_order).collect();
        ordered.sort_short_by_key(|snapshot| snapshot.get(BOOTTIME));
        // The boot clock is read first, so it can be behind the monotonic clock only if the machine was never
        // suspended.
        let never_slept =
            ordered.last().and_then(|last| last.offset(BOOTTIME, MONOTONIC)).is_some_and(|ahead| ahead >= 0);
        let is_own =
            |id| id == own || never_slept && [id, own].iter().all(|id| [BOOTTIME, MONOTONIC].contains(id));
        for other in [BOOTTIME, MONOTONIC, MONOTONIC_RAW, REALTIME, TSC]
            .into_iter()
            .filter(|&id| id != own && own != REALTIME)
        {
            // Snapshots cannot rule out a step of the wall clock that was undone in between, so it gets no bound.
            if other != REALTIME {
                declared.readings.extend(between(&ordered, is_own, other));
            }
            if !is_own(other) && ![own, other].contains(&TSC) {
                declared.steps.extend(steps(&ordered, own, other));
            }
        }
        declared.readings.sort_short_by_key(|reading| reading.before);
        declared.steps.sort_short_by_key(|step| step.after);
    }

    /// One offset for each period between two steps of the wall clock, from the snapshot whose two readings were
    /// closest in time.
    fn wall_offsets(&self, clock: ClockKey) -> Vec<WallOffset> {
        let own = clock.builtin().unwrap_or(BOOTTIME);
        let mut seen: Vec<_> = self
            .all
            .iter()
            .filter(|it| ![REALTIME, TSC].contains(&own) && it.offset(own, REALTIME).is_some())
            .collect();
        seen.sort_short_by_key(|snapshot| snapshot.get(own));
        let nearest = |same: &[&Snapshot]| {
            let sign = if own == BOOTTIME { 1 } else { -1 };
            let best = same
                .iter()
                .min_by_key(|snapshot| snapshot.offset(own, REALTIME).map(|offset| sign * offset))?;
            let (mut stamp, mut offset) = (best.get(own)?, best.offset(own, REALTIME)?);
            if clock.builtin().is_none() {
                const CANDIDATES: usize = 8;
                let next = self.ftrace.partition_point(|pair| pair.0 < stamp);
                let near = self.ftrace[next.min(self.ftrace.len().saturating_sub(CANDIDATES))..]
                    .iter()
                    .take(CANDIDATES);
                let (boot, ftrace) = near.min_by_key(|(boot, ftrace)| ftrace.get() - boot.get())?;
                (stamp, offset) = (*ftrace, offset.checked_add(boot.get() - ftrace.get())?);
            }
            Some(WallOffset {
                nanoseconds: offset,
                measured_at: Some(stamp),
                origin: "Perfetto's clock snapshots",
            })
        };
        seen.chunk_by(|old, new| !has_step(old, new, own, REALTIME)).filter_map(nearest).collect()
    }
}

/// Each reading of `other` that has readings of the source's own clock on both sides.
fn between(ordered: &[&Snapshot], is_own: impl Fn(u32) -> bool, other: u32) -> Vec<Reading> {
    let clock = ClockKey::Builtin(other).clock().kind;
    let (mut readings, mut before, mut waiting) = (Vec::new(), None, Vec::new());
    for &(id, stamp) in ordered.iter().flat_map(|snapshot| &snapshot.readings) {
        if id == other {
            waiting.extend(if is_own(id) { Some(stamp) } else { before }.map(|before| (before, stamp.get())));
        }
        if is_own(id) {
            let placed = waiting.drain(..).filter(|&(before, _)| before <= stamp);
            readings.extend(placed.map(|(before, value)| Reading {
                clock,
                cpu: None,
                value,
                before,
                after: stamp,
            }));
            before = Some(stamp);
        }
    }
    readings
}

fn steps(ordered: &[&Snapshot], own: u32, other: u32) -> Vec<ClockStep> {
    let clock = ClockKey::Builtin(other).clock().kind;
    let stepped = ordered.array_windows().filter(|[old, new]| has_step(old, new, own, other));
    let step =
        |[old, new]: &[&Snapshot; 2]| Some(ClockStep { clock, after: old.get(own)?, before: new.get(own)? });
    stepped.filter_map(step).filter(|step| step.after < step.before).collect()
}

fn has_step(old: &Snapshot, new: &Snapshot, own: u32, other: u32) -> bool {
    let (Some(before), Some(after)) = (old.offset(own, other), new.offset(own, other)) else { return false };
    let passed = old.get(own).zip(new.get(own)).map_or(0, |(old, new)| new.get().abs_diff(old.get()));
    // All but the raw clock are steered together.
    let drift = if [own, other].contains(&MONOTONIC_RAW) { passed / 1000 } else { 0 };
    before.abs_diff(after) > LEAST_STEP as u64 + drift
}

fn boot_reading([(_, earlier), (boot, later)]: &[(Stamp, Stamp); 2]) -> Option<Reading> {
    let (before, after) = (Stamp::new(earlier.get() - FTRACE_UNIT)?, Stamp::new(later.get() + FTRACE_UNIT)?);
    (before <= after).then_some(Reading {
        clock: ClockKind::Boot,
        cpu: Some(0),
        value: boot.get(),
        before,
        after,
    })
}
