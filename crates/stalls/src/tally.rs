//! Adding up the slices of a walk.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hint::select_unpredictable;
use std::num::NonZeroU64;

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_event::SortShort;
use syncline_execution::{Identity, Model, Period, Rival, State, TaskId};

use crate::{Cause, Culprit, Part, Parts, Row, Share, TaskName};

/// The length of each state, and in how many exits or stretches it came.
#[derive(Default)]
pub(crate) struct Tally {
    states: Vec<(State, Sum)>,
    /// Into `states`.
    indices: FxHashMap<State, usize>,
    /// Likewise for the most frequent states, which then need no hashing.
    frequent: [Option<usize>; 3],
    /// The start of the first slice and the end of the last, with the indices of their states.
    first: Option<(Time, usize)>,
    last: Option<(Time, usize)>,
    /// In handlers of the row's own kernel.
    pub interrupts: u64,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    length: u64,
    count: u64,
    first_exit: Option<ExitId>,
    last_exit: Option<ExitId>,
}

/// Tells one of a vCPU's exits from the next. It is never zero, so that optional ones compare with no branch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ExitId(NonZeroU64);

impl From<u32> for ExitId {
    #[inline(always)]
    fn from(exit: u32) -> Self {
        Self(NonZeroU64::MIN.saturating_add(exit.into()))
    }
}

impl Tally {
    /// `exit` is the first that has the state. The state's own is 0.
    #[inline]
    pub fn index_of(&mut self, state: &State, exit: Option<ExitId>) -> usize {
        let slot = match state {
            State::Running => 0,
            State::Asleep => 1,
            State::Idle => 2,
            _ => return self.look_up(state, exit),
        };
        self.frequent[slot].unwrap_or_else(|| {
            let index = self.look_up(state, exit);
            *self.frequent[slot].insert(index)
        })
    }

    fn look_up(&mut self, state: &State, exit: Option<ExitId>) -> usize {
        self.indices.get(state).copied().unwrap_or_else(|| {
            self.indices.insert(*state, self.states.len());
            self.states.push((*state, Sum { first_exit: exit, ..Sum::default() }));
            self.states.len() - 1
        })
    }

    #[inline]
    pub fn add(&mut self, span: Period, state: &State) {
        let (index, exit) = match state.without_exit() {
            Some((state, exit)) => (self.index_of(&state, Some(exit.into())), Some(exit.into())),
            None => (self.index_of(state, None), None),
        };
        self.add_after(self.index_until(span.start), index, span.length(), exit);
        self.set_ends(span, [index; 2]);
    }

    /// The index of the latest slice's state, if that ended at `time`.
    #[inline(always)]
    pub fn index_until(&self, time: Time) -> Option<usize> {
        self.last.filter(|&(end, _)| end == time).map(|(_, index)| index)
    }

    /// Adds a slice in the state with this `index`, just after one in the `previous`. A run of such calls ends with
    /// [`set_ends`](Self::set_ends).
    #[inline(always)]
    pub fn add_after(&mut self, previous: Option<usize>, index: usize, length: u64, exit: Option<ExitId>) {
        let sum = &mut self.states[index].1;
        // A sleep, a preemption or an interrupt cuts one exit into pieces.
        let goes_on = select_unpredictable(exit.is_some(), sum.last_exit == exit, previous == Some(index));
        (sum.length, sum.count, sum.last_exit) =
            (sum.length.saturating_add(length), sum.count + u64::from(!goes_on), exit);
    }

    /// The run of slices that was just added covers `span`, and has these states at its ends.
    #[inline(always)]
    pub fn set_ends(&mut self, span: Period, [first, last]: [usize; 2]) {
        self.first.get_or_insert((span.start, first));
        self.last = Some((span.end, last));
    }

    /// Adds the slices that follow its own. An exit or a stretch that both have counts once.
    pub fn append(&mut self, later: Self) {
        let indices: Vec<usize> =
            later.states.iter().map(|(state, more)| self.index_of(state, more.first_exit)).collect();
        let [first, last] =
            [later.first, later.last].map(|end| end.map(|(time, index)| (time, indices[index])));
        for (&index, (_, more)) in indices.iter().zip(later.states) {
            let sum = &mut self.states[index].1;
            let goes_on = match more.first_exit {
                Some(exit) => sum.last_exit == Some(exit),
                None => self.last == first && first.is_some_and(|(_, its)| its == index),
            };
            sum.length = sum.length.saturating_add(more.length);
            (sum.count, sum.last_exit) = (sum.count + more.count - u64::from(goes_on), more.last_exit);
        }
        (self.first, self.last) = (self.first.or(first), last.or(self.last));
        self.interrupts += later.interrupts;
    }

    /// Adds the time of another task or CPU.
    pub fn merge(&mut self, other: Self) {
        for (state, Sum { length, count, .. }) in other.states {
            let index = self.index_of(&state, None);
            let sum = &mut self.states[index].1;
            (sum.length, sum.count) = (sum.length.saturating_add(length), sum.count + count);
        }
        self.interrupts += other.interrupts;
    }

    /// By what the task's own kernel, `machine`, recorded.
    pub fn ran_or_waited(&self, machine: usize) -> bool {
        self.states
            .iter()
            .any(|&(state, _)| state != State::Asleep && state != State::NotRecorded { on: machine })
    }
}

/// Whose time is being added up.
#[derive(Clone, Copy)]
pub(crate) enum Viewpoint {
    /// A task or a physical CPU of this machine.
    Inside(usize),
    /// A vCPU that this machine hosts.
    VcpuOn(usize),
}

#[inline]
pub(crate) fn part(model: &Model, viewpoint: Viewpoint, state: &State) -> Option<Part> {
    match (*state, viewpoint) {
        (State::Hypervisor { .. } | State::Interrupt { .. }, _) => Some(Part::Hypervisor),
        (State::Overdue { .. }, _) => Some(Part::Late),
        (State::Waiting { on, .. }, Viewpoint::Inside(own))
            if on == own && model.machines[own].parent.is_some() =>
        {
            Some(Part::Queued)
        }
        (State::Waiting { woken, .. }, _) => Some(if woken { Part::Woken } else { Part::Preempted }),
        _ => None,
    }
}

/// The parts that the recorded events can tell are zero, and the rest `None`.
fn no_parts(model: &Model, viewpoint: Viewpoint) -> Parts {
    let (host, is_guest) = match viewpoint {
        Viewpoint::Inside(own) => model.machines[own].parent.map_or((own, false), |host| (host, true)),
        Viewpoint::VcpuOn(host) => (host, true),
    };
    let recorded = || model.levels(host).map(|machine| machine.recorded);
    Parts {
        hypervisor: (!is_guest || recorded().any(|it| it.crossings)).then_some(0),
        preempted: recorded().any(|it| it.switches).then_some(0),
        woken: recorded().any(|it| it.wakings).then_some(0),
        ..Parts::default()
    }
}

/// A row with no name yet.
pub(crate) fn row(model: &Model, viewpoint: Viewpoint, tally: &Tally) -> Row {
    let mut row = Row { members: 1, parts: no_parts(model, viewpoint), ..Row::default() };
    for &(state, Sum { length, .. }) in &tally.states {
        let (parts, part) = (&mut row.parts, part(model, viewpoint, &state));
        let sum = match (part, state) {
            (Some(Part::Hypervisor), _) => parts.hypervisor.get_or_insert(0),
            (Some(Part::Preempted), _) => parts.preempted.get_or_insert(0),
            (Some(Part::Woken), _) => parts.woken.get_or_insert(0),
            (Some(Part::Late), _) => &mut parts.late,
            (Some(Part::Queued), _) => &mut parts.queued,
            (None, State::Running) => &mut parts.running,
            (None, State::Halted) => &mut parts.halted,
            (None, State::Blocked) => &mut parts.blocked,
            (None, State::Asleep) => &mut parts.asleep,
            (None, State::Idle) => &mut parts.idle,
            (None, _) => &mut parts.not_recorded,
        };
        *sum = sum.saturating_add(length);
        if let (State::NotRecorded { on }, Viewpoint::Inside(own)) = (state, viewpoint)
            && on != own
        {
            row.unhosted = row.unhosted.saturating_add(length);
        }
        row.total = row.total.saturating_add(length);
        row.lost =
            row.lost.saturating_add(if part.is_some_and(|it| it != Part::Queued) { length } else { 0 });
    }
    if let Viewpoint::Inside(own) = viewpoint {
        row.interrupts = model.machines[own].recorded.interrupts.then_some(tally.interrupts);
    }
    row.causes = causes(model, viewpoint, tally);
    row
}

pub(crate) fn causes(model: &Model, viewpoint: Viewpoint, tally: &Tally) -> Vec<Share> {
    let mut causes = BTreeMap::<Cause, (u64, u64)>::new();
    for &(state, Sum { length, count, .. }) in &tally.states {
        let Some(part) = part(model, viewpoint, &state) else { continue };
        let (on, reason, by) = match state {
            State::Hypervisor { on, reason, asleep: false, .. } => (on, Some(reason.to_string()), None),
            State::Hypervisor { on, reason, asleep: true, .. } => {
                (on, Some(format!("{reason}, asleep")), None)
            }
            State::Waiting { on, behind, .. } => (on, None, behind.map(|rival| culprit(model, on, rival))),
            State::Interrupt { on, .. } | State::Overdue { on, .. } => (on, None, None),
            _ => continue,
        };
        let interrupt = match state {
            State::Interrupt { handler, .. } => {
                Some(model.machines[on].handlers[handler as usize].to_string())
            }
            _ => None,
        };
        let sum = causes
            .entry(Cause { part, on: model.machines[on].name.clone(), reason, interrupt, by })
            .or_default();
        *sum = (sum.0.saturating_add(length), sum.1 + count);
    }
    let mut shares: Vec<_> =
        causes.into_iter().map(|(cause, (length, count))| Share { cause, length, count }).collect();
    shares.sort_short_by_key(|share| Reverse(share.length));
    shares
}

fn culprit(model: &Model, on: usize, rival: Rival) -> Culprit {
    Culprit {
        relation: rival.relation,
        thread: task_name(model, on, rival.task),
        guest: guest_of(model, on, rival.task),
        task: rival.inside.map(|(machine, task)| task_name(model, machine, task)),
    }
}

pub(crate) fn guest_of(model: &Model, machine: usize, task: TaskId) -> Option<String> {
    let vm = &model.vms[model.machines[machine].task(task).vcpu?.0];
    (vm.identity != Identity::Remainder).then(|| vm.name.clone())
}

pub(crate) fn task_name(model: &Model, machine: usize, task: TaskId) -> TaskName {
    let (machine, task) = (&model.machines[machine], model.machines[machine].task(task));
    TaskName { machine: machine.name.clone(), tid: task.tid, name: task.name.clone() }
}
