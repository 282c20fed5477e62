//! What a task or a CPU was really doing, through every level of nesting.
//!
//! Each walk covers its span exactly, in order. A task that its own kernel shows as running is in the
//! state of its CPU; a guest's CPU is in the state of its thread on the host; and so on outwards.

use serde::{Deserialize, Serialize};
use syncline_kernel::ExitReason;

use crate::life::{Mode, Status};
use crate::machine::{IDLE, Task, TaskId};
use crate::track::Period;
use crate::vm::Identity;
use crate::{HandlerId, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    Running,
    /// Machine `on` is handling an exit of its `thread`, or has put it to sleep over that. `exit` tells one
    /// of the thread's exits from the next.
    Hypervisor {
        on: usize,
        thread: TaskId,
        reason: ExitReason,
        exit: u32,
        asleep: bool,
    },
    /// Machine `on` is handling an interrupt of its own, on the CPU that runs the vCPU.
    Interrupt {
        on: usize,
        handler: HandlerId,
    },
    /// `thread` of machine `on` is on the run queue of `cpu`.
    Waiting {
        on: usize,
        thread: TaskId,
        cpu: u32,
        woken: bool,
        behind: Option<Rival>,
    },
    /// The vCPU is still halted, though a timer of its guest is due.
    Overdue {
        on: usize,
        thread: TaskId,
    },
    Halted,
    Blocked,
    Asleep,
    /// A physical CPU has nothing to run.
    Idle,
    NotRecorded {
        on: usize,
    },
}

/// Who had the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rival {
    pub relation: Relation,
    pub task: TaskId,
    /// If it is a traced vCPU: the machine and the task that it was running, at the innermost level.
    pub inside: Option<(usize, TaskId)>,
}

/// What the thread that had the CPU is to the one that waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    SiblingVcpu,
    /// Another thread of the guest's own QEMU.
    OwnMonitor,
    OtherGuest,
    /// A vCPU, where nothing tells whether it is a sibling.
    Vcpu,
    Task,
    /// The CPU was idle and had yet to switch.
    Idle,
}

pub type Visit<'a> = &'a mut dyn FnMut(Period, State);

impl Model {
    /// `visit` is also told which of its machine's CPUs the task is on or is waiting for.
    pub fn walk_task(
        &self,
        machine: usize,
        id: TaskId,
        span: Period,
        visit: &mut dyn FnMut(Period, State, Option<u32>),
    ) {
        let task = self.machines[machine].task(id);
        for (span, awaited) in task.awaited_on.slices(span) {
            let Some(cpu) = awaited else {
                self.walk_statuses(machine, id, span, visit);
                continue;
            };
            self.walk_cpu(machine, cpu, span, &mut |span, state| match state {
                State::Hypervisor { .. }
                | State::Interrupt { .. }
                | State::Waiting { .. }
                | State::Overdue { .. } => visit(span, state, Some(cpu)),
                _ => self.walk_statuses(machine, id, span, visit),
            });
        }
    }

    fn walk_statuses(
        &self,
        on: usize,
        thread: TaskId,
        span: Period,
        visit: &mut dyn FnMut(Period, State, Option<u32>),
    ) {
        let task = self.machines[on].task(thread);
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
                        visit(span, State::Waiting { on, thread, cpu, woken, behind }, Some(cpu));
                    });
                }
                Status::Blocked => visit(span, State::Blocked, None),
                Status::Asleep => visit(span, State::Asleep, None),
                Status::Unknown => visit(span, State::NotRecorded { on }, None),
            }
        }
    }

    pub fn walk_cpu(&self, index: usize, cpu: u32, span: Period, visit: Visit<'_>) {
        let machine = &self.machines[index];
        match (machine.parent, machine.cpus.get(&cpu)) {
            (Some(host), Some(cpu)) if let Some(thread) = cpu.thread => {
                self.walk_vcpu(host, thread, span, visit)
            }
            (None, Some(cpu)) => cpu.tasks.slices(span).for_each(|(span, task)| match task {
                Some(IDLE) => visit(span, State::Idle),
                Some(_) => visit(span, State::Running),
                None => visit(span, State::NotRecorded { on: index }),
            }),
            _ => visit(span, State::NotRecorded { on: machine.parent.unwrap_or(index) }),
        }
    }

    /// The vCPU that `thread` of machine `on` runs.
    pub fn walk_vcpu(&self, on: usize, thread: TaskId, span: Period, visit: Visit<'_>) {
        let host = &self.machines[on];
        let overdue = self.guest_cpu(host.task(thread)).map(|(.., cpu)| &cpu.overdue);
        let mut split = |span, state, cpu: Option<u32>| match (state, overdue, cpu) {
            (State::Halted, Some(overdue), _) => overdue.slices(span).for_each(|(span, is_overdue)| {
                visit(span, if is_overdue { State::Overdue { on, thread } } else { State::Halted })
            }),
            (State::Hypervisor { asleep: false, .. }, _, Some(cpu)) => {
                for (span, handler) in host.interrupts(cpu, span) {
                    visit(span, handler.map_or(state, |handler| State::Interrupt { on, handler }));
                }
            }
            _ => visit(span, state),
        };
        self.walk_task(on, thread, span, &mut |span, state, cpu| {
            let asleep = match state {
                State::Running => false,
                State::Asleep | State::Blocked => true,
                _ => return split(span, state, None),
            };
            let Some(modes) = &host.task(thread).modes else {
                return split(span, if asleep { State::Halted } else { State::Running }, cpu);
            };
            for (span, mode) in modes.slices(span) {
                let state = match mode {
                    Mode::Exited(reason, _) if reason.is_halt() && (asleep || !host.recorded.switches) => {
                        State::Halted
                    }
                    Mode::Exited(ExitReason::UNKNOWN, _) | Mode::Unknown if state == State::Asleep => {
                        State::Halted
                    }
                    Mode::Exited(ExitReason::UNKNOWN, _) if !host.recorded.switches => {
                        State::NotRecorded { on }
                    }
                    Mode::Exited(reason, exit) => State::Hypervisor { on, thread, reason, exit, asleep },
                    Mode::Guest => State::Running,
                    Mode::Unknown => State::NotRecorded { on },
                };
                split(span, state, cpu);
            }
        });
    }

    /// Who had a CPU of machine `on`, and what that is to `waiter`. `None` where it was not recorded.
    pub fn walk_rivals(
        &self,
        on: usize,
        waiter: &Task,
        cpu: u32,
        span: Period,
        visit: &mut dyn FnMut(Period, Option<Rival>),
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
        span: Period,
        visit: &mut dyn FnMut(Period, Option<(usize, TaskId)>),
    ) {
        let Some((guest, _, cpu)) = self.guest_cpu(thread) else { return visit(span, outer) };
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
