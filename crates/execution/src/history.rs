//! One machine as its own kernel saw it, for those who draw it.

use syncline_clock::Time;
use syncline_event::Tid;
use syncline_kernel::ExitReason;

use crate::Model;
use crate::life::{Mode, Status};
use crate::machine::{Machine, Task};
use crate::task_id::{IDLE, TaskId};
use crate::track::Period;

/// One machine's CPUs and threads during a model's period, as its own kernel saw them.
#[derive(Clone, Copy)]
pub struct History<'a>(&'a Machine, Period);

/// One thread of a machine, from its birth to its death.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Life(pub TaskId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnCpu {
    Task(Life),
    Idle,
    NotRecorded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doing {
    Running { cpu: u32 },
    InGuest { cpu: u32 },
    InHypervisor { cpu: u32, reason: ExitReason },
    Waiting { cpu: u32, woken: bool, behind: OnCpu },
    Blocked,
    Asleep,
    NotRecorded,
}

fn on_cpu(task: Option<u32>) -> OnCpu {
    task.map_or(OnCpu::NotRecorded, |task| if task == IDLE { OnCpu::Idle } else { OnCpu::Task(Life(task)) })
}

impl Model {
    /// `machine` is an index into the alignment's.
    pub fn history(&self, machine: usize) -> History<'_> {
        History(&self.machines[machine], self.period)
    }
}

impl<'a> History<'a> {
    /// Without them, a thread that was woken seems to sleep until it runs.
    pub fn has_wakings(self) -> bool {
        self.0.recorded.wakings
    }

    /// The last thread that had this id.
    pub fn last_life(self, tid: Tid) -> Option<Life> {
        self.0.task_of(tid, Period::ALWAYS.end).map(Life)
    }

    /// Its id and its last name.
    pub fn thread(self, life: Life) -> (Tid, &'a str) {
        let task = self.0.task(life.0);
        (task.tid, &task.name)
    }

    /// Who had a CPU from when to when, in order. Nothing if the machine's switches were not recorded.
    pub fn cpu(self, cpu: u32) -> impl Iterator<Item = (Time, Time, OnCpu)> {
        let known = self.0.cpus.get(&cpu).zip(self.0.span).filter(|_| self.0.recorded.switches);
        let slices = known.into_iter().flat_map(move |(cpu, span)| cpu.tasks.slices(span.overlap(self.1)));
        slices.map(|(span, task)| (span.start, span.end, on_cpu(task)))
    }

    /// Calls `visit` with what the threads that had this id did from when to when, in order.
    pub fn walk(self, tid: Tid, mut visit: impl FnMut(Time, Time, Doing)) {
        let Some(mut rest) = self.0.span else { return };
        for &(dead_after, id) in self.0.lives.get(&tid).into_iter().flatten() {
            let born = self.0.task(id).born.map_or(rest.start, |born| born.max(rest.start));
            let alive = Period::new(born, rest.end.min(dead_after));
            self.walk_life(self.0.task(id), alive.overlap(self.1), &mut |span, doing| {
                visit(span.start, span.end, doing)
            });
            rest.start = alive.end;
        }
    }

    fn walk_life(self, task: &Task, span: Period, visit: &mut impl FnMut(Period, Doing)) {
        for (span, status) in task.statuses.slices(span) {
            match (status, &task.modes) {
                (Status::On(cpu), None) => visit(span, Doing::Running { cpu }),
                (Status::On(cpu), Some(modes)) => modes.slices(span).for_each(|(span, mode)| match mode {
                    Mode::Guest => visit(span, Doing::InGuest { cpu }),
                    Mode::Exited(reason, _) => visit(span, Doing::InHypervisor { cpu, reason }),
                    Mode::Unknown => visit(span, Doing::Running { cpu }),
                }),
                (Status::Preempted(cpu) | Status::Woken(cpu), _) => {
                    let waiting = |task| Doing::Waiting {
                        cpu,
                        woken: status == Status::Woken(cpu),
                        behind: on_cpu(task),
                    };
                    match self.0.cpus.get(&cpu) {
                        Some(cpu) => {
                            cpu.tasks.slices(span).for_each(|(span, task)| visit(span, waiting(task)))
                        }
                        None => visit(span, waiting(None)),
                    }
                }
                (Status::Blocked, _) => visit(span, Doing::Blocked),
                (Status::Asleep, _) => visit(span, Doing::Asleep),
                (Status::Unknown, _) => visit(span, Doing::NotRecorded),
            }
        }
    }
}
