//! Splitting a leg by who had the CPU. The outer level wins, and on each level a handler wins over a task.

use syncline_execution::{HandlerId, IDLE, Model, Period, Rival, State, Status, TaskId};
use syncline_kernel::ExitReason;

use super::leg::{Doubt, Leg, Place, Role, Thread, Wait};

#[derive(Clone, Copy, Debug)]
pub(super) struct Slice {
    pub span: Period,
    /// Where the path is.
    pub machine: usize,
    pub task: Option<TaskId>,
    pub cpu: Option<u32>,
    pub activity: Activity,
    pub doubt: Option<Doubt>,
    pub waiter: Option<Thread>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Activity {
    Running(TaskId),
    /// `queued` waits for `cpu` of machine `on`. With none, an interrupt does.
    Behind {
        on: usize,
        cpu: u32,
        queued: Option<Queued>,
        rival: Rival,
    },
    IdleCpu {
        on: usize,
        cpu: u32,
        queued: Option<Queued>,
    },
    Interrupt {
        on: usize,
        handler: HandlerId,
    },
    Exit {
        vcpu: Thread,
        reason: ExitReason,
        asleep: bool,
    },
    /// The vCPU is halted, though its guest has work for it.
    Halted {
        vcpu: Thread,
        is_timer_due: bool,
    },
    Wait(Wait),
    NotRecorded {
        on: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Queued {
    pub task: TaskId,
    pub woken: bool,
}

type Visit<'v> = &'v mut dyn FnMut(Period, Activity);

/// Adds slices that cover the leg.
pub(super) fn split(model: &Model, leg: &Leg, slices: &mut Vec<Slice>) {
    let first = slices.len();
    let mut add = |machine, task, cpu, span: Period, activity| match slices[first..].last_mut() {
        Some(last) if (last.task, last.cpu, last.activity) == (task, cpu, activity) => {
            last.span.end = span.end
        }
        _ => {
            let doubt =
                leg.doubt.or_else(|| has_moved_unseen(model, span, activity).then_some(Doubt::Migration));
            slices.push(Slice { span, machine, task, cpu, activity, doubt, waiter: leg.waiter })
        }
    };
    let levels = Levels(model);
    match leg.place {
        Place::Waiting { machine, task, wait } => add(machine, task, None, leg.span, Activity::Wait(wait)),
        Place::Cpu { machine, cpu, role } => {
            levels.cpu(machine, cpu, role, leg.span, &mut |span, activity| {
                let task = if let Activity::Running(task) = activity { Some(task) } else { None };
                add(machine, task, Some(cpu), span, activity)
            })
        }
        Place::Awake(Thread { machine, task }) => {
            for (span, status) in model.machines[machine].task(task).statuses.slices(leg.span) {
                let cpu = match status {
                    Status::On(cpu) | Status::Woken(cpu) | Status::Preempted(cpu) => Some(cpu),
                    _ => None,
                };
                let visit: Visit = &mut |span, activity| add(machine, Some(task), cpu, span, activity);
                match status {
                    Status::On(cpu) => levels.running(Thread { machine, task }, cpu, span, visit),
                    Status::Woken(cpu) => {
                        levels.queued(machine, cpu, Some(Queued { task, woken: true }), span, visit)
                    }
                    Status::Preempted(cpu) => {
                        levels.queued(machine, cpu, Some(Queued { task, woken: false }), span, visit)
                    }
                    _ => visit(span, Activity::NotRecorded { on: machine }),
                }
            }
        }
    }
}

/// Whether a thread that seems to wait for one CPU runs next on another.
fn has_moved_unseen(model: &Model, span: Period, activity: Activity) -> bool {
    let (Activity::Behind { on, cpu, queued: Some(queued), .. }
    | Activity::IdleCpu { on, cpu, queued: Some(queued) }) = activity
    else {
        return false;
    };
    let statuses = &model.machines[on].task(queued.task).statuses;
    matches!(statuses.at(statuses.around(span.start).0.end), Status::On(next) if next != cpu)
}

struct Levels<'m>(&'m Model);

impl Levels<'_> {
    /// Gives `own` the time that no host and no handler took from a CPU.
    fn on_cpu(&self, on: usize, cpu: u32, span: Period, visit: Visit<'_>, own: &dyn Fn(Period, Visit<'_>)) {
        let machine = &self.0.machines[on];
        self.0.walk_cpu(on, cpu, span, &mut |span, state| match state {
            State::Running | State::Idle => {
                machine.interrupts(cpu, span).for_each(|(span, handler)| match handler {
                    Some(handler) => visit(span, Activity::Interrupt { on, handler }),
                    None => own(span, visit),
                })
            }
            _ => {
                let vcpu = machine.parent.zip(machine.cpus.get(&cpu).and_then(|cpu| cpu.thread));
                self.lost(state, vcpu.map(|(machine, task)| Thread { machine, task }), on, span, visit)
            }
        });
    }

    /// Time in which `vcpu` was not in its guest.
    fn lost(&self, state: State, vcpu: Option<Thread>, own: usize, span: Period, visit: Visit<'_>) {
        let activity = match (state, vcpu) {
            (State::Waiting { on, thread, cpu, woken, .. }, _) => {
                return self.queued(on, cpu, Some(Queued { task: thread, woken }), span, visit);
            }
            (State::Hypervisor { on, thread, reason, asleep, .. }, _) => {
                Activity::Exit { vcpu: Thread { machine: on, task: thread }, reason, asleep }
            }
            (State::Interrupt { on, handler }, _) => Activity::Interrupt { on, handler },
            (State::Overdue { on, thread }, _) => {
                Activity::Halted { vcpu: Thread { machine: on, task: thread }, is_timer_due: true }
            }
            (State::Halted, Some(vcpu)) => Activity::Halted { vcpu, is_timer_due: false },
            (State::NotRecorded { on }, _) => Activity::NotRecorded { on },
            _ => Activity::NotRecorded { on: own },
        };
        visit(span, activity)
    }

    fn running(&self, thread: Thread, cpu: u32, span: Period, visit: Visit<'_>) {
        let Thread { machine, task } = thread;
        if self.0.machines[machine].task(task).modes.is_none() {
            return self
                .on_cpu(machine, cpu, span, visit, &|span, visit| visit(span, Activity::Running(task)));
        }
        self.0.walk_vcpu(machine, task, span, &mut |span, state| match state {
            State::Running => visit(span, Activity::Running(task)),
            _ => self.lost(state, Some(thread), machine, span, visit),
        });
    }

    fn queued(&self, on: usize, cpu: u32, queued: Option<Queued>, span: Period, visit: Visit<'_>) {
        let waiter = self.0.machines[on].task(queued.map_or(IDLE, |queued| queued.task));
        self.on_cpu(on, cpu, span, visit, &|span, visit| {
            self.0.walk_rivals(on, waiter, cpu, span, |span, rival| match rival {
                Some(Rival { task: IDLE, .. }) => visit(span, Activity::IdleCpu { on, cpu, queued }),
                Some(rival) => visit(span, Activity::Behind { on, cpu, queued, rival }),
                None => visit(span, Activity::NotRecorded { on }),
            })
        });
    }

    fn cpu(&self, on: usize, cpu: u32, role: Role, span: Period, visit: Visit<'_>) {
        self.queued(on, cpu, None, span, &mut |span, activity| match (activity, role) {
            (Activity::Behind { queued: None, rival, .. }, Role::Works) => {
                visit(span, Activity::Running(rival.task))
            }
            (Activity::Behind { queued: None, .. }, Role::Bystander(wait)) => {
                visit(span, Activity::Wait(wait))
            }
            _ => visit(span, activity),
        });
    }
}
