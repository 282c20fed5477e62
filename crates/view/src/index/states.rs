//! What CPUs and threads did, and what the threads that host them did meanwhile.
//!
//! It comes from the model that `stalls` accounts with, so the picture and the tables always agree.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use syncline_event::Tid;
use syncline_execution::{Doing, History, Model, OnCpu};

use super::piece::{Piece, Pieces, Sleep, Tag, Task};
use crate::Error;
use crate::grid::Offset;
use crate::stage::Stage;

pub struct States<'s, 'a> {
    pub stage: &'s Stage<'a>,
    model: Arc<Model>,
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

    pub fn of_thread(&self, machine: usize, tid: Tid) -> Pieces {
        let (history, mut states) = (self.history(machine), Pieces::default());
        history.walk(tid, |start, end, doing| {
            let (tag, cpu) = match doing {
                Doing::Running { cpu } => (Tag::Running(cpu), Some(cpu)),
                Doing::InGuest { cpu } => (Tag::Guest, Some(cpu)),
                Doing::InHypervisor { cpu, reason } => (Tag::Exit(reason), Some(cpu)),
                Doing::Waiting { woken, behind: OnCpu::Task(life) } => {
                    (Tag::Behind { woken, task: Task { machine: machine as u32, life } }, None)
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
