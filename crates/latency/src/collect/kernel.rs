//! The spans that the model of execution holds.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_execution::{Identity, Machine, Period, Status, Task, Trigger};
use syncline_kernel::Topic;
use syncline_timeline::{Error, Filter, Selection};

use super::Collector;
use crate::Span;
use crate::span::{Subject, TIMER};

pub(super) struct Found<'m> {
    name: &'m str,
    period: Result<Period, Lack>,
    subject: Subject,
    cpu: Option<u32>,
    task: Option<&'m Task>,
    /// The CPU and time of the event that has its fields.
    event: (u32, Time),
    is_exit: bool,
}

#[derive(Clone, Copy)]
enum Lack {
    Begin,
    End,
    Hole,
}

type Visit<'v> = &'v mut dyn FnMut(Found<'_>);

impl Collector<'_> {
    /// The events of `topic` have the fields of the spans that `find` gives.
    pub(super) fn of_model(&mut self, topic: Topic, find: fn(&Machine, Visit<'_>)) -> Result<(), Error> {
        let (timeline, model, filter) = (self.timeline, self.model, self.filter);
        let Filter { events, skipped_events, expression, text, .. } = filter.clone();
        let by_event =
            timeline.select(&Filter { events, skipped_events, expression, text, ..Filter::default() })?;
        let mut values = None;
        if !by_event.wants_everything() || self.fields().next().is_some() {
            let (values, vocabularies) = (values.insert(FxHashMap::default()), self.vocabularies());
            let kinds = self.kinds(|input, kind, _| vocabularies[input].topic(kind) == Some(topic));
            self.check_fields(self.fields_of(&kinds))?;
            timeline.visit(&Selection::of_kinds(kinds), |entry| {
                if let Some(cpu) = entry.event.record.cpu.filter(|_| by_event.wants(&entry, &mut self.text)) {
                    values.insert((entry.machine(), (cpu, entry.position.time)), self.values(&entry));
                }
                Ok::<(), Error>(())
            })?;
        }
        let wanted = timeline.matching_machines(&filter.machines)?;
        for (index, machine) in model.machines.iter().enumerate() {
            find(machine, &mut |found| {
                let vcpu = found.task.and_then(|task| task.vcpu).filter(|_| found.is_exit);
                let (vm, cpu) = vcpu.map_or((None, found.cpu), |(vm, cpu)| (Some(&model.vms[vm]), Some(cpu)));
                // An exit is its guest's. A physical machine stands for all of its guests.
                let is_on_machine = match vm.map(|vm| vm.identity) {
                    Some(Identity::Traced(guest)) => {
                        wanted[guest] || wanted[index] && machine.parent.is_none()
                    }
                    _ => wanted[index],
                };
                let (tid, comm) = found.task.map(|task| (task.tid, task.name.as_str())).unzip();
                let values = values
                    .as_ref()
                    .map_or(Some(&[][..]), |all| all.get(&(index, found.event)).map(Vec::as_slice));
                let is_wanted = is_on_machine
                    && self.narrow.wants_cpu(cpu)
                    && (filter.threads.is_empty() || self.narrow.wants_named_thread(tid, comm))
                    && (values.is_some() || by_event.wants_everything());
                match found.period {
                    _ if !is_wanted => {}
                    Ok(period) => {
                        let span = Span {
                            name: self.intern(found.name),
                            key: None,
                            begin: period.start,
                            end: period.end,
                            error: model.error(index, &[period]),
                            length_error: Some(0),
                            machine: self.intern(vm.map_or(&machine.name, |vm| &vm.name)),
                            cpu,
                            tid,
                            comm: comm.map(|comm| self.intern(comm)),
                            group: Arc::default(),
                            subject: (index, found.subject),
                            begun_by: None,
                        };
                        self.add(span, values.unwrap_or_default());
                    }
                    Err(_) if !self.is_in_range(found.event.1, found.event.1) => {}
                    Err(Lack::Begin) => self.incomplete.no_begin += 1,
                    Err(Lack::End) => self.incomplete.no_end += 1,
                    Err(Lack::Hole) => self.incomplete.across_hole += 1,
                }
            });
        }
        Ok(())
    }
}

/// When, and on which CPU, a task that was woken at `time` runs.
fn runs_after(machine: &Machine, task: &Task, time: Time) -> Result<(Time, u32), Lack> {
    let (mut span, mut status) = task.statuses.around(time);
    loop {
        match status {
            // A wake-up can be stamped while the thread is still on its way off the CPU.
            Status::On(_)
                if span.start < time
                    && matches!(task.statuses.at(span.end), Status::Woken(_))
                    && task.wakeups.partition_point(|it| it.time <= time)
                        == task.wakeups.partition_point(|it| it.time <= span.end) => {}
            Status::On(cpu) => return Ok((span.start.max(time), cpu)),
            Status::Woken(_) | Status::Preempted(_) => {}
            _ if machine.span.is_some_and(|all| span.start < all.end) => return Err(Lack::Hole),
            _ => return Err(Lack::End),
        }
        (span, status) = task.statuses.around(span.end);
    }
}

fn of_thread<'m>(
    name: &'m str,
    task: &'m Task,
    begin: Result<Time, Lack>,
    end: Result<(Time, u32), Lack>,
    event: (u32, Time),
) -> Found<'m> {
    let period = begin.and_then(|begin| Ok(Period::new(begin, end?.0.max(begin))));
    let cpu = end.ok().map(|(_, cpu)| cpu);
    Found { name, period, subject: Subject::Thread(task.tid), cpu, task: Some(task), event, is_exit: false }
}

fn of_cpu(name: &str, period: Result<Period, Lack>, subject: Subject, event: (u32, Time)) -> Found<'_> {
    Found { name, period, subject, cpu: Some(event.0), task: None, event, is_exit: false }
}

pub(super) fn wakeups(machine: &Machine, visit: Visit<'_>) {
    for task in &machine.tasks {
        for origin in &task.wakeups {
            let end = runs_after(machine, task, origin.time);
            let never_slept =
                end.is_ok_and(|(end, _)| end == origin.time && task.statuses.around(end).0.start < end);
            if !never_slept {
                visit(of_thread("wake-up", task, Ok(origin.time), end, (origin.cpu, origin.time)));
            }
        }
    }
}

pub(super) fn timers(machine: &Machine, visit: Visit<'_>) {
    for task in &machine.tasks {
        for origin in &task.wakeups {
            let Some(Trigger::Timer(timer)) = origin.trigger else { continue };
            let timer = &machine.timers[timer as usize];
            let due = timer.due.filter(|&due| machine.span.is_some_and(|all| all.start <= due));
            let end = runs_after(machine, task, origin.time);
            visit(of_thread(TIMER, task, due.ok_or(Lack::Begin), end, (timer.cpu, timer.expired)));
        }
    }
}

pub(super) fn timer_interrupts(machine: &Machine, visit: Visit<'_>) {
    // Under Xenomai, Linux's timers do not set the hardware.
    let is_cobalt = machine.timers.iter().any(|timer| timer.is_cobalt);
    let timers: Vec<_> = machine.timers.iter().filter(|timer| timer.is_cobalt == is_cobalt).collect();
    for together in timers.chunk_by(|a, b| (a.cpu, a.interrupt) == (b.cpu, b.interrupt)) {
        let first = together[0];
        let period = match together.iter().filter_map(|timer| timer.deadline).min() {
            // They ran within their slack, in an interrupt that was not for them.
            Some(deadline) if deadline > first.interrupt => continue,
            deadline => deadline.map(|deadline| Period::new(deadline, first.interrupt)).ok_or(Lack::Begin),
        };
        visit(of_cpu("timer interrupt", period, Subject::Owed(first.cpu), (first.cpu, first.expired)));
    }
}

pub(super) fn exits(machine: &Machine, visit: Visit<'_>) {
    let mut names = FxHashMap::default();
    for task in &machine.tasks {
        for (index, exit) in task.exits.iter().enumerate() {
            let lack = if index + 1 == task.exits.len() { Lack::End } else { Lack::Hole };
            let name = names.entry(exit.reason).or_insert_with(|| exit.reason.to_string());
            let end = exit.end.map(|end| (end, exit.cpu)).ok_or(lack);
            visit(Found {
                is_exit: true,
                ..of_thread(name, task, Ok(exit.start), end, (exit.cpu, exit.start))
            });
        }
    }
}

pub(super) fn interrupts(machine: &Machine, visit: Visit<'_>) {
    let names: Vec<String> = machine.handlers.iter().map(ToString::to_string).collect();
    for (&cpu, run) in
        machine.cpus.iter().flat_map(|(number, cpu)| cpu.handled.iter().map(move |run| (number, run)))
    {
        let period = run.has_end.then_some(run.span).ok_or(Lack::End);
        visit(of_cpu(&names[run.handler as usize], period, Subject::Cpu(cpu), (cpu, run.span.start)));
    }
}
