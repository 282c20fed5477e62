//! The spans that the model of execution holds.

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_execution::{Detail, Machine, Period, Status, Task, Trigger};
use syncline_kernel::Topic;

use crate::SpanKind;
use crate::span::{Subject, TIMER};

/// A kind of span that the model holds.
pub(crate) struct Kind {
    pub kind: SpanKind,
    /// That of the events which have its fields.
    pub topic: Topic,
    /// The parts of the model that `find` reads.
    pub detail: Detail<'static>,
    pub find: Find,
}

const CAUSES: Detail<'_> = Detail { causes: true, ..Detail::LEAST };
const EXITS: Detail<'_> = Detail { exits: true, ..Detail::LEAST };
const HANDLERS: Detail<'_> = Detail { handlers: true, ..Detail::LEAST };

pub(crate) const KINDS: [Kind; 5] = [
    Kind { kind: SpanKind::Timers, topic: Topic::TimerExpired, detail: CAUSES, find: timers },
    Kind {
        kind: SpanKind::TimerInterrupts,
        topic: Topic::TimerExpired,
        detail: CAUSES,
        find: timer_interrupts,
    },
    Kind { kind: SpanKind::Wakeups, topic: Topic::Waking, detail: Detail::LEAST, find: wakeups },
    Kind { kind: SpanKind::Exits, topic: Topic::VmExit, detail: EXITS, find: exits },
    Kind { kind: SpanKind::Interrupts, topic: Topic::InterruptEnter, detail: HANDLERS, find: interrupts },
];

pub(crate) struct Found<'m> {
    pub name: &'m str,
    pub period: Result<Period, Lack>,
    pub subject: Subject,
    pub cpu: Option<u32>,
    pub task: Option<&'m Task>,
    /// The CPU and time of the event that has its fields.
    pub event: (u32, Time),
    /// It belongs to the window whose period has this time.
    pub at: Time,
    pub is_exit: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Lack {
    Begin,
    End,
    Hole,
}

type Visit<'v> = &'v mut dyn FnMut(Found<'_>);

/// Gives a machine's spans of one kind. Only those that are found in the model's period can be trusted.
pub(crate) type Find = fn(&Machine, Visit<'_>);

/// `periods` are in order and apart from each other.
pub(crate) fn find_during(
    machine: &Machine,
    periods: &[Period],
    find: Find,
    mut visit: impl FnMut(Found<'_>),
) {
    find(machine, &mut |found| {
        if periods
            .get(periods.partition_point(|it| it.end <= found.at))
            .is_some_and(|it| it.start <= found.at)
        {
            visit(found);
        }
    });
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
    Found {
        name,
        period,
        subject: Subject::Thread(task.tid),
        cpu,
        task: Some(task),
        event,
        at: event.1,
        is_exit: false,
    }
}

fn of_cpu(name: &str, period: Result<Period, Lack>, subject: Subject, event: (u32, Time)) -> Found<'_> {
    Found { name, period, subject, cpu: Some(event.0), task: None, event, at: event.1, is_exit: false }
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

fn timers(machine: &Machine, visit: Visit<'_>) {
    for task in &machine.tasks {
        for origin in &task.wakeups {
            let Some(Trigger::Timer(timer)) = origin.trigger else { continue };
            let timer = &machine.timers[timer as usize];
            let due = timer.due.filter(|&due| machine.span.is_some_and(|all| all.start <= due));
            let end = runs_after(machine, task, origin.time);
            let found = of_thread(TIMER, task, due.ok_or(Lack::Begin), end, (timer.cpu, timer.expired));
            visit(Found { at: origin.time, ..found });
        }
    }
}

fn timer_interrupts(machine: &Machine, visit: Visit<'_>) {
    // Under Xenomai, Linux's timers do not set the hardware.
    let is_cobalt = machine.recorded.cobalt_timers;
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

fn exits(machine: &Machine, visit: Visit<'_>) {
    let mut names = FxHashMap::default();
    for task in &machine.tasks {
        for exit in &task.exits {
            let lack = if exit.is_last_crossing { Lack::End } else { Lack::Hole };
            let name = names.entry(exit.reason).or_insert_with(|| exit.reason.to_string());
            let end = exit.end.map(|end| (end, exit.cpu)).ok_or(lack);
            visit(Found {
                is_exit: true,
                ..of_thread(name, task, Ok(exit.start), end, (exit.cpu, exit.start))
            });
        }
    }
}

fn interrupts(machine: &Machine, visit: Visit<'_>) {
    let names: Vec<String> = machine.handlers.iter().map(ToString::to_string).collect();
    for (&cpu, run) in
        machine.cpus.iter().flat_map(|(number, cpu)| cpu.handled.iter().map(move |run| (number, run)))
    {
        let period = run.has_end.then_some(run.span).ok_or(Lack::End);
        visit(of_cpu(&names[run.handler as usize], period, Subject::Cpu(cpu), (cpu, run.span.start)));
    }
}
