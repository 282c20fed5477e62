//! What CPUs and threads did, and what the threads that host them did meanwhile.
//!
//! It comes from the model that `stalls` accounts with, so the picture and the tables always agree.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use syncline_event::Tid;
use syncline_execution::{Doing, History, IDLE, Life, Model, OnCpu, Period, State};

use super::colours::Colours;
use super::piece::{Piece, Pieces, Place, Sleep, Tag, Task};
use crate::Error;
use crate::grid::Offset;
use crate::stage::Stage;

pub struct States<'s, 'a> {
    pub stage: &'s Stage<'a>,
    pub model: Arc<Model>,
}

impl<'s, 'a> States<'s, 'a> {
    pub fn of(stage: &'s Stage<'a>) -> Result<Self, Error> {
        Ok(Self { stage, model: stage.model()? })
    }

    pub fn history(&self, machine: usize) -> History<'_> {
        self.model.history(machine)
    }

    /// When the machine's scheduler was recorded; without that, when anything of it was.
    pub fn span(&self, machine: usize) -> Option<(Offset, Offset)> {
        let scheduled = self.history(machine).span();
        let scheduled = scheduled.map(|(first, last)| (self.stage.offset(first), self.stage.offset(last)));
        scheduled.or_else(|| self.stage.span_of(self.stage.inputs_of(machine)))
    }

    pub fn colours(&self, machine: usize) -> Result<Arc<Colours>, Error> {
        let turn = |(start, end, who)| match who {
            OnCpu::Task(life) => Some((life, Period::new(start, end).length())),
            OnCpu::Idle | OnCpu::NotRecorded => None,
        };
        let tasks = |cpu| self.history(machine).cpu(cpu).filter_map(turn);
        self.stage
            .colours
            .get(machine, || Ok(Colours::new(self.stage.cpus_of(machine).into_iter().map(tasks))))
    }

    /// Who ran on a CPU, without the idle task.
    pub fn of_cpu(&self, machine: usize, cpu: u32) -> Pieces {
        let piece = |(start, end, who)| {
            let (start, end) = (self.stage.offset(start), self.stage.offset(end));
            match who {
                OnCpu::Task(life) => Some(Piece {
                    start,
                    end,
                    tag: Tag::Task(Task { machine: machine as u32, life }),
                    cpu: Some(cpu),
                }),
                OnCpu::Idle => None,
                OnCpu::NotRecorded => Some(Piece::off_cpu(start, end, Tag::Unrecorded)),
            }
        };
        self.history(machine).cpu(cpu).filter_map(piece).collect()
    }

    pub fn interrupts(&self, machine: usize, cpu: u32) -> Pieces {
        let handlers = self.model.machines[machine].interrupts(cpu, Period::ALWAYS);
        handlers
            .filter_map(|(period, handler)| Some(self.off_cpu(period, Tag::Interrupt(handler?))))
            .collect()
    }

    fn off_cpu(&self, period: Period, tag: Tag) -> Piece {
        Piece::off_cpu(self.stage.offset(period.start), self.stage.offset(period.end), tag)
    }

    /// Who really had the time for which `task` had `cpu`: itself, or whoever a host ran in place of that vCPU.
    fn rivals(&self, task: Task, cpu: u32, period: Period, visit: &mut dyn FnMut(Period, Task)) {
        let machine = task.machine as usize;
        if self.model.machines[machine].parent.is_none() {
            return visit(period, task);
        }
        self.model.walk_cpu(machine, cpu, period, &mut |period, state| match state {
            State::Waiting { on, cpu, behind: Some(rival), .. } if rival.task != IDLE => {
                self.rivals(Task { machine: on as u32, life: Life(rival.task) }, cpu, period, visit);
            }
            _ => visit(period, task),
        });
    }

    pub fn of_thread(&self, machine: usize, tid: Tid) -> Pieces {
        let (history, mut states) = (self.history(machine), Pieces::default());
        let on = |cpu| Some(Place { cpu, physical: None });
        history.walk(tid, |start, end, doing| {
            let (tag, cpu) = match doing {
                Doing::Running { cpu } => (Tag::Running(on(cpu)), Some(cpu)),
                Doing::InGuest { cpu } => (Tag::Guest(on(cpu)), Some(cpu)),
                Doing::InHypervisor { cpu, reason } => (Tag::Exit(reason, on(cpu)), Some(cpu)),
                Doing::Waiting { cpu, woken, behind: OnCpu::Task(life) } => {
                    let rival = Task { machine: machine as u32, life };
                    return self.rivals(rival, cpu, Period::new(start, end), &mut |period, task| {
                        states.push(self.off_cpu(period, Tag::Behind { woken, task }));
                    });
                }
                Doing::Waiting { woken, .. } => (Tag::Waiting { woken }, None),
                Doing::Blocked => (Tag::Asleep(Sleep::Uninterruptible), None),
                Doing::Asleep if history.has_wakings() => (Tag::Asleep(Sleep::Plain), None),
                Doing::Asleep => (Tag::Asleep(Sleep::OrWaiting), None),
                Doing::NotRecorded => (Tag::Unrecorded, None),
            };
            states.push(Piece { start: self.stage.offset(start), end: self.stage.offset(end), tag, cpu });
        });
        states
    }

    /// For the host of `machine` and then for each host further out: that host, and what its thread did
    /// while the level before was on a CPU. Which thread that is changes as the inner one moves between CPUs.
    pub fn of_hosts(&self, machine: usize, inner: &Pieces) -> Vec<(usize, Pieces)> {
        let Some(host) = self.stage.alignment.machines[machine].parent else { return Vec::new() };
        let (mut threads, mut states) = (FxHashMap::default(), Pieces::default());
        for (piece, cpu) in inner.iter().filter_map(|piece| Some((piece, piece.cpu?))) {
            let find = || self.stage.host_thread(machine, cpu).map(|(_, tid)| self.of_thread(host, tid));
            match threads.entry(cpu).or_insert_with(find) {
                Some(thread) => states.extend(thread.within(piece.start, piece.end)),
                None => states.push(Piece::off_cpu(piece.start, piece.end, Tag::Unrecorded)),
            }
        }
        drop(threads);
        let mut levels = self.of_hosts(host, &states);
        levels.insert(0, (host, states));
        levels
    }
}

/// When `inner` was on a CPU in its own machine's eyes, though one of its `hosts` was not.
pub fn stolen(inner: &Pieces, hosts: &[(usize, Pieces)]) -> Pieces {
    let mut stolen = Vec::new();
    for piece in hosts.iter().flat_map(|(_, states)| states.iter()) {
        let tag = match piece.tag {
            Tag::Behind { task, .. } => Tag::StolenBy(task),
            Tag::Waiting { .. } => Tag::HostWaiting,
            Tag::Asleep(_) => Tag::HostAsleep,
            _ => continue,
        };
        let believed = inner.within(piece.start, piece.end).filter(|inner| inner.cpu.is_some());
        stolen.extend(believed.map(|inner| Piece::off_cpu(inner.start, inner.end, tag)));
    }
    Pieces::sorted(stolen)
}

/// `inner`, cut wherever the last of its `hosts` moves to another CPU, and with that CPU in each place.
pub fn on_physical_cpus(inner: &Pieces, hosts: &[(usize, Pieces)]) -> Pieces {
    let Some((_, outermost)) = hosts.last() else { return inner.clone() };
    let mut placed = Pieces::default();
    for mut piece in inner.iter() {
        let (Some(cpu), mut physical) = (piece.cpu, None::<u32>) else {
            placed.push(piece);
            continue;
        };
        let on = |piece: Piece, physical| Piece { tag: piece.tag.at(Some(Place { cpu, physical })), ..piece };
        for outer in outermost.within(piece.start, piece.end).filter(|outer| outer.cpu.is_some()) {
            if physical.is_some() && physical != outer.cpu {
                placed.push(on(Piece { end: outer.start, ..piece }, physical));
                piece.start = outer.start;
            }
            physical = outer.cpu;
        }
        placed.push(on(piece, physical));
    }
    placed
}
