//! What a task or a CPU was really doing, through every level of nesting.
//!
//! Each walk covers its span exactly, in order. A task that its own kernel shows as running is in the
//! state of its CPU; a guest's CPU is in the state of its thread on the host; and so on outwards.

use syncline_kernel::ExitReason;

use crate::life::{Mode, Status};
use crate::machine::Task;
use crate::task_id::{IDLE, TaskId};
use crate::track::{CpuCursor, Period, Track};
use crate::vcpu_states::Builder;
use crate::vm::Identity;
use crate::{Model, Relation, Rival, State, VcpuStates};

/// Part of a walk, for a caller that goes through a vCPU's states by itself.
#[derive(Clone, Copy, Debug)]
pub enum Step<'m> {
    In(State),
    /// It is in whichever states this vCPU is in.
    OnVcpu(&'m VcpuStates),
}

impl Step<'_> {
    #[inline]
    pub fn visit(&self, span: Period, mut visit: impl FnMut(Period, &State)) {
        match self {
            Self::In(state) => visit(span, state),
            Self::OnVcpu(states) => states.slices(span).for_each(|(span, state)| visit(span, &state)),
        }
    }

    /// Divides `span` where `holds` changes.
    #[inline]
    fn split(&self, span: Period, holds: impl Fn(&State) -> bool, mut visit: impl FnMut(Period, bool)) {
        let states = match self {
            Self::In(state) => return visit(span, holds(state)),
            Self::OnVcpu(states) => states,
        };
        let mut run = None;
        for (slice, (number, _)) in states.numbered(span) {
            let value = holds(&states.distinct()[number as usize]);
            if let Some((start, previous)) = run.take_if(|&mut (_, previous)| previous != value) {
                visit(Period::new(start, slice.start), previous);
            }
            run.get_or_insert((slice.start, value));
        }
        run.into_iter().for_each(|(start, value)| visit(Period::new(start, span.end), value));
    }
}

pub type Visit<'a> = &'a mut dyn FnMut(Period, State);
/// It is also told which of its machine's CPUs the task is on or is waiting for.
type Steps<'a, 'm> = &'a mut dyn FnMut(Period, &Step<'m>, Option<u32>);

impl Model {
    /// `visit` is also told which of its machine's CPUs the task is on or is waiting for.
    pub fn walk_task(
        &self,
        machine: usize,
        id: TaskId,
        span: Period,
        visit: &mut dyn FnMut(Period, State, Option<u32>),
    ) {
        self.task_steps(machine, id, span, &mut |span, step, cpu| {
            step.visit(span, |span, &state| visit(span, state, cpu));
        });
    }

    /// [`walk_task`](Self::walk_task) in longer steps.
    pub fn task_steps<'m>(&'m self, machine: usize, id: TaskId, span: Period, visit: Steps<'_, 'm>) {
        let task = self.machines[machine].task(id);
        let mut statuses = task.statuses.cursor(span.start);
        let mut by_status = |span, visit: Steps<'_, 'm>| {
            statuses.visit(span, |span, status| self.status_steps(machine, id, span, status, visit));
        };
        for (span, awaited) in task.awaited_on.slices(span) {
            let Some(cpu) = awaited else {
                by_status(span, visit);
                continue;
            };
            self.cpu_steps(machine, cpu, span, |span, step| {
                step.split(span, State::is_held_up, |span, is_held_up| match is_held_up {
                    true => visit(span, step, Some(cpu)),
                    false => by_status(span, visit),
                });
            });
        }
    }

    #[inline]
    fn status_steps<'m>(
        &'m self,
        on: usize,
        thread: TaskId,
        span: Period,
        status: Status,
        visit: Steps<'_, 'm>,
    ) {
        match status {
            Status::On(cpu) if self.machines[on].parent.is_none() => {
                visit(span, &Step::In(State::Running), Some(cpu))
            }
            Status::On(cpu) => self.cpu_steps(on, cpu, span, |span, step| visit(span, step, Some(cpu))),
            Status::Preempted(cpu) | Status::Woken(cpu) => {
                let woken = matches!(status, Status::Woken(_));
                self.walk_rivals(on, self.machines[on].task(thread), cpu, span, |span, behind| {
                    visit(span, &Step::In(State::Waiting { on, thread, cpu, woken, behind }), Some(cpu));
                });
            }
            Status::Blocked => visit(span, &Step::In(State::Blocked), None),
            Status::Asleep => visit(span, &Step::In(State::Asleep), None),
            Status::Unknown => visit(span, &Step::In(State::NotRecorded { on }), None),
        }
    }

    pub fn walk_cpu(&self, index: usize, cpu: u32, span: Period, visit: Visit<'_>) {
        self.cpu_steps(index, cpu, span, |span, step| step.visit(span, |span, &state| visit(span, state)));
    }

    /// [`walk_cpu`](Self::walk_cpu) in longer steps.
    #[inline]
    pub fn cpu_steps<'m>(
        &'m self,
        index: usize,
        cpu: u32,
        span: Period,
        mut visit: impl FnMut(Period, &Step<'m>),
    ) {
        let machine = &self.machines[index];
        match (machine.parent, machine.cpus.get(&cpu)) {
            (Some(host), Some(cpu)) if let Some(thread) = cpu.thread => {
                visit(span, &Step::OnVcpu(self.vcpu_states(host, thread)))
            }
            (None, Some(cpu)) => cpu.tasks.slices(span).for_each(|(span, task)| match task {
                Some(IDLE) => visit(span, &Step::In(State::Idle)),
                Some(_) => visit(span, &Step::In(State::Running)),
                None => visit(span, &Step::In(State::NotRecorded { on: index })),
            }),
            _ => visit(span, &Step::In(State::NotRecorded { on: machine.parent.unwrap_or(index) })),
        }
    }

    /// The vCPU that `thread` of machine `on` runs.
    pub fn walk_vcpu(&self, on: usize, thread: TaskId, span: Period, visit: Visit<'_>) {
        Step::OnVcpu(self.vcpu_states(on, thread)).visit(span, |span, &state| visit(span, state));
    }

    /// What [`walk_vcpu`](Self::walk_vcpu) goes through.
    #[inline]
    pub fn vcpu_states(&self, on: usize, thread: TaskId) -> &VcpuStates {
        self.machines[on].task(thread).vcpu_states.get_or_init(|| self.list_vcpu_states(on, thread))
    }

    fn list_vcpu_states(&self, on: usize, thread: TaskId) -> VcpuStates {
        let (host, start, never) = (&self.machines[on], Period::ALWAYS.start, Track::new());
        let task = host.task(thread);
        let changes = task.statuses.len() + task.modes.as_ref().map_or(0, Track::len);
        let mut states = Builder::new(on, thread, changes * 3 / 2);
        let mut overdue = self.guest_cpu(task).map_or(&never, |(.., cpu)| &cpu.overdue).cursor(start);
        let mut modes = task.modes.as_ref().map(|modes| modes.cursor(start));
        let mut interrupts = CpuCursor::new(|cpu| host.interrupts_of(cpu));
        let mut halt = |states: &mut Builder, span| {
            overdue.visit(span, |span, is_overdue| states.push_halt(span.start, is_overdue));
        };
        let has_switches = host.recorded.switches;
        let mut add = |span: Period, state: &State, cpu: Option<u32>| {
            let asleep = match state {
                State::Running => false,
                State::Asleep | State::Blocked => true,
                State::Halted => return halt(&mut states, span),
                _ => return states.push(span.start, state),
            };
            let Some(modes) = &mut modes else {
                return if asleep { halt(&mut states, span) } else { states.push_running(span.start) };
            };
            let (is_sleeping, cpu) = (matches!(state, State::Asleep), cpu.filter(|_| !asleep));
            modes.visit(span, |span, mode| match (mode, cpu) {
                (Mode::Guest, _) => states.push_running(span.start),
                (Mode::Exited(reason, _), _) if (asleep || !has_switches) && reason.is_halt() => {
                    halt(&mut states, span);
                }
                (Mode::Exited(ExitReason::UNKNOWN, _) | Mode::Unknown, _) if is_sleeping => {
                    halt(&mut states, span)
                }
                (Mode::Exited(ExitReason::UNKNOWN, _), _) if !has_switches => {
                    states.push(span.start, &State::NotRecorded { on });
                }
                (Mode::Unknown, _) => states.push(span.start, &State::NotRecorded { on }),
                (Mode::Exited(reason, exit), None) => states.push_exit(span.start, reason, exit, asleep),
                (Mode::Exited(reason, exit), Some(cpu)) => {
                    interrupts.on(cpu, span.start).visit(span, |span, handler| match handler {
                        Some(handler) => states.push(span.start, &State::Interrupt { on, handler }),
                        None => states.push_exit(span.start, reason, exit, asleep),
                    });
                }
            });
        };
        self.task_steps(on, thread, Period::ALWAYS, &mut |span, step, cpu| {
            step.visit(span, |span, state| add(span, state, cpu));
        });
        states.finish()
    }

    /// Who had a CPU of machine `on`, and what that is to `waiter`. `None` where it was not recorded.
    #[inline]
    pub fn walk_rivals(
        &self,
        on: usize,
        waiter: &Task,
        cpu: u32,
        mut span: Period,
        mut visit: impl FnMut(Period, Option<Rival>),
    ) {
        let (machine, unrecorded) = (&self.machines[on], Track::new());
        let mut tasks = machine.cpus.get(&cpu).map_or(&unrecorded, |cpu| &cpu.tasks).cursor(span.start);
        while !span.is_empty() {
            let (task, end) = tasks.at(span.start);
            let mut slice = Period::new(span.start, end.min(span.end));
            let rival = task.map(|task| Rival {
                relation: self.relation(waiter, task, machine.task(task)),
                task,
                inside: self.innermost_task(machine.task(task), &mut slice),
            });
            visit(slice, rival);
            span.start = slice.end;
        }
    }

    /// What a vCPU's thread was running at the start of `span`, which is cut to the time for which it did.
    #[inline(always)]
    fn innermost_task<'m>(&'m self, mut thread: &'m Task, span: &mut Period) -> Option<(usize, TaskId)> {
        let mut innermost = None;
        while let Some((guest, _, cpu)) = self.guest_cpu(thread) {
            let (during, task) = cpu.tasks.around(span.start);
            span.end = span.end.min(during.end);
            let Some(task) = task else { break };
            (innermost, thread) = (Some((guest, task)), self.machines[guest].task(task));
        }
        innermost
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
