//! Fills the tracks of a machine for one period.
//!
//! All events are read for the cells around the period, and beyond those only the kept ones. That nearly always
//! settles what happened in the period. Where it may not, [`Unsettled`] asks for more cells.

use std::ops::BitOrAssign;

use syncline_clock::Time;
use syncline_event::ReadError;
use syncline_kernel::WakeStage;

use crate::by_task::{Events, by_task};
use crate::cpu_event::{WakeOrMigrate, Wanted};
use crate::kept::KEPT_AT_EACH_END;
use crate::life::{Record, Unknown, exits, modes, statuses_from_crossings};
use crate::machine_index::MachineIndex;
use crate::replay::Replayed;
use crate::trace::{Crossings, Part};
use crate::track::Holes;
use crate::{Cpu, Detail, Execution, IDLE, Machine, Period, Task, interrupts, timers};

/// On which sides more events must be read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Unsettled {
    pub earlier: bool,
    pub later: bool,
}

impl BitOrAssign for Unsettled {
    fn bitor_assign(&mut self, other: Self) {
        *self = Self { earlier: self.earlier || other.earlier, later: self.later || other.later };
    }
}

/// The times of a window.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    /// What it is asked about.
    pub period: Period,
    /// When all events of all its traces were read.
    pub detailed: Period,
}

impl Events<'_> {
    /// From the first to the last of the stays between which none is left out. Others come with those of the CPUs.
    fn unbroken(&self, Extent { detailed, .. }: Extent) -> Option<Period> {
        let [before, until] =
            [detailed.start, detailed.end].map(|it| self.stays.partition_point(|stay| stay.span.end < it));
        let last = self.stays.get(until + KEPT_AT_EACH_END - 1).or(self.stays.last())?;
        Some(Period::new(self.stays[before.saturating_sub(KEPT_AT_EACH_END)].span.start, last.span.end))
    }
}

impl MachineIndex {
    /// When all events are read, if those of `wanted` must be.
    pub fn detailed(&self, wanted: Period) -> Period {
        self.traces
            .values()
            .map(|trace| trace.checkpoints.cells_around(wanted))
            .fold(Period::ALWAYS, Period::overlap)
    }

    /// `machine` is a copy of the outline.
    pub fn fill(
        &self,
        machine: &mut Machine,
        execution: Execution<'_>,
        wanted: Period,
        extent: Extent,
    ) -> Result<Unsettled, ReadError> {
        let Some(span) = machine.span else { return Ok(Unsettled::default()) };
        let Execution { detail, cores, .. } = execution;
        let parts = cores.map(self.traces.iter(), |(&input, trace)| {
            let (cells, events) =
                (trace.checkpoints.cells_around(wanted), events_for(detail, machine, input));
            (input, trace.read(execution.reader(input), cells, machine, events, cores))
        });
        let (mut all, mut listed) = (Part::default(), Vec::new());
        for (input, part) in parts {
            let part = part?;
            if Some(input) == self.main() {
                (all.stays, all.holes) = (part.stays, part.holes);
            }
            if Some(input) == self.detailing() {
                all.replayed = part.replayed;
            }
            if Some(input) == self.crossing {
                all.crossings = part.crossings;
            }
            machine.samples.extend(part.samples);
            listed.push(part.listed);
        }
        machine.listed = listed.into_iter().reduce(|a, b| [a, b].concat()).unwrap_or_default();
        machine.listed.retain(|event| extent.period.contains(event.time));
        machine.listed.sort_by_key(|event| event.time);
        machine.samples.sort_by_key(|sample| sample.time);

        // A trace with no wake-ups can still have migrations.
        let wakes = if self.switching.is_some() { &all.replayed.wakes[..] } else { &[] };
        let events = by_task(machine, &all.stays, wakes, all.crossings.iter().map(Crossings::as_slice));
        drop(all.stays);
        self.add_activity(machine, all.replayed, detail);
        let Machine { tasks, cpus, lives, unseen_cpus, recorded, .. } = &mut *machine;
        let nearby = Holes::new(all.holes);
        let record =
            Record { span, holes: [&self.holes, &nearby], has_migrations: self.has_migrations, unseen_cpus };
        let mut unsettled = Unsettled::default();
        for ((id, task), events) in (0..).zip(tasks).zip(events) {
            add_wakeups(task, &events.wakes);
            if id == IDLE {
                continue;
            }
            let life = &lives[&task.tid];
            let dead_after = life[life.partition_point(|&(_, other)| other < id)].0;
            let alive = events.wakes.partition_point(|wake| wake.time() <= dead_after);
            task.statuses = record.statuses(&events.stays, &events.wakes[..alive]);
            task.followed_from = events.unbroken(extent).map_or(span.start, |stays| stays.start);

            let Some(first) = events.crossings.iter().next() else { continue };
            // The mode after a crossing is in doubt while some of the stays since then are left out.
            let trusted =
                events.crossings.first_from(task.followed_from).filter(|&it| it < extent.period.start);
            task.followed_from = trusted.unwrap_or(task.followed_from.max(first.time));
            if !recorded.switches {
                task.statuses = statuses_from_crossings(&events.crossings, span);
            }
            let (trusted, doubts) = trusted_statuses(&events, &record, extent);
            let unknown = Unknown::new(&task.statuses, &trusted, &self.crossing_holes);
            if detail.walks {
                task.modes = Some(modes(&events.crossings, &task.statuses, &unknown, |cpu| {
                    Cpu::interrupts_in(cpus, cpu)
                }));
            }
            if detail.exits {
                task.exits = exits(&events.crossings, &unknown);
            }
            unsettled |= doubts;
        }
        unsettled |= doubts_about_errors(machine, extent);
        // When a timer's interrupt began is known only from the events around its expiry.
        let is_owed = |deadline: Time| deadline < extent.period.end;
        unsettled.later |= (machine.timers.iter())
            .any(|timer| timer.expired >= extent.detailed.end && timer.deadline.is_some_and(is_owed));
        Ok(unsettled)
    }

    fn add_activity(&self, machine: &mut Machine, replayed: Replayed, detail: Detail<'_>) {
        let is_seen = |cpu: &u32| self.seen_cpus.contains(cpu);
        for (number, mut handled) in replayed.handled.into_iter().filter(|(cpu, _)| is_seen(cpu)) {
            let cpu = machine.cpus.entry(number).or_default();
            interrupts::sort(&mut handled);
            if detail.walks {
                cpu.interrupts = interrupts::innermost(&handled);
            }
            if detail.handlers {
                cpu.handled = handled;
            }
        }
        let timers = replayed.timers.chunk_by(|a, b| a.cpu == b.cpu);
        for own in timers.filter(|own| detail.walks && is_seen(&own[0].cpu)) {
            machine.cpus.entry(own[0].cpu).or_default().overdue = timers::overdue(own.iter());
        }
        (machine.timers, machine.packets, machine.disk_requests) =
            (replayed.timers, replayed.packets, replayed.disk_requests);
    }
}

/// Which events of one of the machine's traces the `detail` is made from.
fn events_for<'a>(detail: Detail<'a>, machine: &Machine, input: usize) -> Wanted<'a> {
    let Detail { causes, handlers, exits, walks, errors, listed } = detail;
    Wanted {
        // With no switches, only the crossings show where a thread ran.
        crossings: exits || walks || !machine.recorded.switches,
        handlers: causes || handlers || walks,
        // A walk shows when a guest's timer was overdue.
        timers: causes || walks && machine.parent.is_some(),
        causes,
        errors,
        listed: listed.get(input).map_or(&[], Vec::as_slice),
    }
}

/// A `sched_wakeup` after a `sched_waking` is the same wake-up.
fn add_wakeups(task: &mut Task, wakes: &[WakeOrMigrate]) {
    let mut previous = None;
    task.wakeups.reserve(wakes.len());
    for wake in wakes.iter().filter(|wake| wake.stage.is_some()) {
        if (previous, wake.stage) != (Some(WakeStage::Begun), Some(WakeStage::Queued)) {
            task.wakeups.push(wake.origin);
        }
        previous = wake.stage;
    }
}

/// When a vCPU's statuses tell whether crossings can be missing. A thread can be switched many times during one
/// exit, and only a few of those stays are kept. The rest hide nothing, unless the trace has a hole among them.
fn trusted_statuses(events: &Events<'_>, record: &Record<'_>, extent: Extent) -> (Vec<Period>, Unsettled) {
    let (crossings, Some(stays)) = (&events.crossings, events.unbroken(extent)) else {
        return (vec![Period::ALWAYS], Unsettled::default());
    };
    let (before, after) =
        (crossings.last_before(extent.period.start), crossings.first_from(extent.period.end));
    let left_out = [
        before.map(|time| Period::new(time, stays.start.min(extent.detailed.start))),
        after.map(|time| Period::new(stays.end.max(extent.detailed.end), time)),
    ]
    .map(|span| span.filter(|span| !span.is_empty()));
    let hides = |span: Period| record.hole_within(span).is_some() || !record.unseen_cpus.is_empty();
    let [earlier, later] = left_out.map(|span| span.is_some_and(hides));
    let mut trusted = vec![Period::ALWAYS];
    for span in left_out.into_iter().flatten().filter(|&span| !hides(span)) {
        let rest = trusted.pop().unwrap_or(Period::ALWAYS);
        trusted.extend([Period::new(rest.start, span.start), Period::new(span.end, rest.end)]);
    }
    (trusted, Unsettled { earlier, later })
}

/// [`Machine::error`] looks at a few samples on each side of a span.
fn doubts_about_errors(machine: &Machine, Extent { period, detailed }: Extent) -> Unsettled {
    let count = |from: Time, to: Time| {
        let at = |time| machine.samples.partition_point(|sample| sample.time < time);
        at(to).saturating_sub(at(from))
    };
    let span = machine.span.unwrap_or(Period::ALWAYS);
    let has_errors = machine.samples.iter().any(|sample| sample.error > 0);
    Unsettled {
        earlier: has_errors && detailed.start > span.start && count(detailed.start, period.start) == 0,
        later: has_errors
            && detailed.end <= span.end
            && count(Time(period.end.0.saturating_add(1)), detailed.end) < machine.cpus.len().max(1),
    }
}
