//! What CPUs and threads did, and what the threads that host them did meanwhile.
//!
//! It comes from the model that `stalls` accounts with, so the picture and the tables always agree.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_event::Tid;
use syncline_execution::{Doing, History, IDLE, Life, Model, OnCpu, Period, State};

use crate::aligned_inputs::AlignedInputs;
use crate::grid::Offset;
use crate::index::piece::{Piece, Pieces, Place, Sleep, Tag, Task};
use crate::track::Track;

/// Those of one window of the model.
pub struct States<'s, 'a> {
    shown: &'s AlignedInputs<'a>,
    model: &'s Model,
    /// By machine and thread. Many tracks show a vCPU's thread.
    threads: RefCell<FxHashMap<(usize, Tid), Rc<Pieces>>>,
}

impl<'s, 'a> States<'s, 'a> {
    pub fn new(shown: &'s AlignedInputs<'a>, model: &'s Model) -> Self {
        Self { shown, model, threads: RefCell::default() }
    }

    fn history(&self, machine: usize) -> History<'_> {
        self.model.history(machine)
    }

    /// For each row of the track, what is painted on it.
    pub fn layers(&self, track: &Track) -> Vec<Vec<Pieces>> {
        match *track {
            Track::Cpu { machine, cpu } | Track::Vcpu { machine, cpu } => {
                let always =
                    Piece { start: Offset::MIN, end: Offset::MAX, tag: Tag::Running(None), cpu: Some(cpu) };
                let (tasks, hosts) =
                    (self.of_cpu(machine, cpu), self.of_hosts(machine, &[always].into_iter().collect()));
                let mut rows = vec![vec![self.interrupts(machine, cpu), stolen(&tasks, &hosts), tasks]];
                if let Track::Vcpu { .. } = track {
                    rows.extend(
                        (1..).zip(&hosts).map(|(outer, own)| self.thread_layers(own, &hosts[outer..])),
                    );
                }
                rows
            }
            Track::Thread { machine, tid } => {
                let own = self.of_thread(machine, tid);
                vec![self.thread_layers(&own, &self.of_hosts(machine, &own))]
            }
            _ => Vec::new(),
        }
    }

    fn thread_layers(&self, own: &Pieces, hosts: &[Pieces]) -> Vec<Pieces> {
        vec![on_physical_cpus(own, hosts, self.shown.offset(self.model.period.start)), stolen(own, hosts)]
    }

    /// Who ran on a CPU, without the idle task.
    fn of_cpu(&self, machine: usize, cpu: u32) -> Pieces {
        let piece = |(start, end, who)| {
            let (start, end) = (self.shown.offset(start), self.shown.offset(end));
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

    fn interrupts(&self, machine: usize, cpu: u32) -> Pieces {
        let handlers = self.model.machines[machine].interrupts(cpu, self.model.period);
        handlers
            .filter_map(|(period, handler)| Some(self.off_cpu(period, Tag::Interrupt(handler?))))
            .collect()
    }

    fn off_cpu(&self, period: Period, tag: Tag) -> Piece {
        Piece::off_cpu(self.shown.offset(period.start), self.shown.offset(period.end), tag)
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

    fn of_thread(&self, machine: usize, tid: Tid) -> Rc<Pieces> {
        let mut threads = self.threads.borrow_mut();
        Rc::clone(threads.entry((machine, tid)).or_insert_with(|| Rc::new(self.walk_thread(machine, tid))))
    }

    fn walk_thread(&self, machine: usize, tid: Tid) -> Pieces {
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
            states.push(Piece { start: self.shown.offset(start), end: self.shown.offset(end), tag, cpu });
        });
        states
    }

    /// For the host of `machine` and then for each host further out: what its thread did
    /// while the level before was on a CPU. Which thread that is changes as the inner one moves between CPUs.
    fn of_hosts(&self, machine: usize, inner: &Pieces) -> Vec<Pieces> {
        let Some(host) = self.shown.alignment.machines[machine].parent else { return Vec::new() };
        let cpus = FxHashSet::from_iter(inner.iter().filter_map(|piece| piece.cpu));
        let thread = |cpu| Some((cpu, self.of_thread(host, self.shown.host_thread(machine, cpu)?.1)));
        let threads: Vec<_> = cpus.into_iter().filter_map(thread).collect();
        let mut cursors = FxHashMap::from_iter(threads.iter().map(|(cpu, pieces)| (*cpu, pieces.cursor())));
        let [start, end] =
            [self.model.period.start, self.model.period.end].map(|time| self.shown.offset(time));
        let mut states = Pieces::default();
        for (piece, cpu) in inner.iter().filter_map(|piece| Some((piece, piece.cpu?))) {
            match cursors.get_mut(&cpu) {
                Some(thread) => states.extend(thread.within(piece.start, piece.end)),
                None => {
                    states.push(Piece::off_cpu(piece.start.max(start), piece.end.min(end), Tag::Unrecorded))
                }
            }
        }
        let mut levels = self.of_hosts(host, &states);
        levels.insert(0, states);
        levels
    }
}

/// When `inner` was on a CPU in its own machine's eyes, though one of its `hosts` was not.
fn stolen(inner: &Pieces, hosts: &[Pieces]) -> Pieces {
    let mut stolen = Vec::new();
    for states in hosts {
        let mut inner = inner.cursor();
        for piece in states.iter() {
            let tag = match piece.tag {
                Tag::Behind { task, .. } => Tag::StolenBy(task),
                Tag::Waiting { .. } => Tag::HostWaiting,
                Tag::Asleep(_) => Tag::HostAsleep,
                _ => continue,
            };
            let believed = inner.within(piece.start, piece.end).filter(|inner| inner.cpu.is_some());
            stolen.extend(believed.map(|inner| Piece::off_cpu(inner.start, inner.end, tag)));
        }
    }
    Pieces::sorted(stolen)
}

/// `inner`, cut wherever the last of its `hosts` moves to another CPU, and with that CPU in each place.
/// A piece that goes on from before `window_start` has no such CPU until that host runs it again.
fn on_physical_cpus(inner: &Pieces, hosts: &[Pieces], window_start: Offset) -> Pieces {
    let Some(mut outermost) = hosts.last().map(Pieces::cursor) else { return inner.clone() };
    let mut placed = Pieces::default();
    for mut piece in inner.iter() {
        let (Some(cpu), mut physical) = (piece.cpu, None::<u32>) else {
            placed.push(piece);
            continue;
        };
        let on = |piece: Piece, physical| Piece { tag: piece.tag.at(Some(Place { cpu, physical })), ..piece };
        for outer in outermost.within(piece.start, piece.end).filter(|outer| outer.cpu.is_some()) {
            if physical != outer.cpu && (physical.is_some() || piece.start == window_start) {
                placed.push(on(Piece { end: outer.start, ..piece }, physical));
                piece.start = outer.start;
            }
            physical = outer.cpu;
        }
        placed.push(on(piece, physical));
    }
    placed
}
