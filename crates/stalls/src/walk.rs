//! What a task or a CPU was really doing, through every level of nesting.
//!
//! Each walk covers its span exactly, in order. A task that its own kernel shows as running is in the
//! state of its CPU; a guest's CPU is in the state of its thread on the host; and so on outwards.

use syncline_kernel::ExitReason;

use crate::life::{Mode, Status};
use crate::machine::{IDLE, Task, TaskId};
use crate::track::Span;
use crate::vm::Identity;
use crate::{Model, Relation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum State {
    Running,
    /// Machine `on` is handling an exit, or has put the thread to sleep over it.
    Hypervisor {
        on: usize,
        reason: ExitReason,
        asleep: bool,
    },
    /// On a run queue of machine `on`.
    Waiting {
        on: usize,
        woken: bool,
        behind: Option<Rival>,
    },
    Halted,
    Blocked,
    Asleep,
    /// A physical CPU has nothing to run.
    Idle,
    NotRecorded,
}

/// Who had the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rival {
    pub relation: Relation,
    pub task: TaskId,
    /// If it is a traced vCPU: the machine and the task that it was running, at the innermost level.
    pub inside: Option<(usize, TaskId)>,
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(Span, State);

impl Model {
    /// `visit` is also told which of its machine's CPUs the task is on or is waiting for.
    pub(crate) fn walk_task(
        &self,
        machine: usize,
        id: TaskId,
        span: Span,
        visit: &mut dyn FnMut(Span, State, Option<u32>),
    ) {
        let task = self.machines[machine].task(id);
        for (span, awaited) in task.awaited_on.slices(span) {
            let Some(cpu) = awaited else {
                self.walk_statuses(machine, task, span, visit);
                continue;
            };
            self.walk_cpu(machine, cpu, span, &mut |span, state| match state {
                State::Hypervisor { .. } | State::Waiting { .. } => visit(span, state, Some(cpu)),
                _ => self.walk_statuses(machine, task, span, visit),
            });
        }
    }

    fn walk_statuses(
        &self,
        on: usize,
        task: &Task,
        span: Span,
        visit: &mut dyn FnMut(Span, State, Option<u32>),
    ) {
        for (span, status) in task.statuses.slices(span) {
            match status {
                Status::On(cpu) if self.machines[on].parent.is_none() => {
                    visit(span, State::Running, Some(cpu))
                }
                Status::On(cpu) => {
                    self.walk_cpu(on, cpu, span, &mut |span, state| visit(span, state, Some(cpu)))
                }
                Status::Preempted(cpu) | Status::Woken(cpu) => {
                    let woken = matches!(status, Status::Woken(_));
                    self.walk_rivals(on, task, cpu, span, &mut |span, behind| {
                        visit(span, State::Waiting { on, woken, behind }, Some(cpu));
                    });
                }
                Status::Blocked => visit(span, State::Blocked, None),
                Status::Asleep => visit(span, State::Asleep, None),
                Status::Unknown => visit(span, State::NotRecorded, None),
            }
        }
    }

    pub(crate) fn walk_cpu(&self, index: usize, cpu: u32, span: Span, visit: Visit<'_>) {
        let machine = &self.machines[index];
        match (machine.parent, machine.cpus.get(&cpu)) {
            (Some(host), Some(cpu)) if let Some(thread) = cpu.thread => {
                self.walk_vcpu(host, thread, span, visit)
            }
            (None, Some(cpu)) => cpu.tasks.slices(span).for_each(|(span, task)| match task {
                Some(IDLE) => visit(span, State::Idle),
                Some(_) => visit(span, State::Running),
                None => visit(span, State::NotRecorded),
            }),
            _ => visit(span, State::NotRecorded),
        }
    }

    /// The vCPU that `thread` of machine `on` runs.
    pub(crate) fn walk_vcpu(&self, on: usize, thread: TaskId, span: Span, visit: Visit<'_>) {
        let host = &self.machines[on];
        self.walk_task(on, thread, span, &mut |span, state, _| {
            let asleep = match state {
                State::Running => false,
                State::Asleep | State::Blocked => true,
                _ => return visit(span, state),
            };
            let Some(modes) = &host.task(thread).modes else {
                return visit(span, if asleep { State::Halted } else { State::Running });
            };
            for (span, mode) in modes.slices(span) {
                let state = match mode {
                    Mode::Exited(reason) if reason.is_halt() && (asleep || !host.recorded.switches) => {
                        State::Halted
                    }
                    Mode::Exited(ExitReason::UNKNOWN) | Mode::Unknown if state == State::Asleep => {
                        State::Halted
                    }
                    Mode::Exited(ExitReason::UNKNOWN) if !host.recorded.switches => State::NotRecorded,
                    Mode::Exited(reason) => State::Hypervisor { on, reason, asleep },
                    Mode::Guest => State::Running,
                    Mode::Unknown => State::NotRecorded,
                };
                visit(span, state);
            }
        });
    }

    fn walk_rivals(
        &self,
        on: usize,
        waiter: &Task,
        cpu: u32,
        span: Span,
        visit: &mut dyn FnMut(Span, Option<Rival>),
    ) {
        let machine = &self.machines[on];
        let Some(cpu) = machine.cpus.get(&cpu) else { return visit(span, None) };
        for (span, task) in cpu.tasks.slices(span) {
            let Some(task) = task else {
                visit(span, None);
                continue;
            };
            let relation = self.relation(waiter, task, machine.task(task));
            self.walk_inside(machine.task(task), None, span, &mut |span, inside| {
                visit(span, Some(Rival { relation, task, inside }));
            });
        }
    }

    /// What a vCPU's thread was running. Where that is not known it is `outer`.
    fn walk_inside(
        &self,
        thread: &Task,
        outer: Option<(usize, TaskId)>,
        span: Span,
        visit: &mut dyn FnMut(Span, Option<(usize, TaskId)>),
    ) {
        let guest_cpu = thread.vcpu.and_then(|(vm, cpu)| match self.vms[vm].identity {
            Identity::Traced(guest) => Some((guest, self.machines.get(guest)?.cpus.get(&cpu)?)),
            _ => None,
        });
        let Some((guest, cpu)) = guest_cpu else { return visit(span, outer) };
        for (span, task) in cpu.tasks.slices(span) {
            match task {
                Some(task) => {
                    self.walk_inside(self.machines[guest].task(task), Some((guest, task)), span, visit)
                }
                None => visit(span, outer),
            }
        }
    }

    fn relation(&self, waiter: &Task, id: TaskId, rival: &Task) -> Relation {
        let own = waiter.vcpu.map(|(vm, _)| vm);
        let is_one_guest = own.is_some_and(|vm| self.vms[vm].identity != Identity::Remainder);
        match rival.vcpu.map(|(vm, _)| vm) {
            _ if id == IDLE => Relation::Idle,
            Some(vm) if Some(vm) != own => Relation::OtherGuest,
            Some(_) if is_one_guest => Relation::SiblingVcpu,
            Some(_) => Relation::Vcpu,
            None if is_one_guest && rival.monitor_of == own => Relation::OwnMonitor,
            None => Relation::Task,
        }
    }
}
