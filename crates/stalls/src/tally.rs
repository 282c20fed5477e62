//! Adding up the slices of a walk.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use syncline_clock::Time;

use crate::machine::TaskId;
use crate::track::Span;
use crate::vm::Identity;
use crate::walk::{Rival, State};
use crate::{Cause, Culprit, Model, Part, Parts, Row, Share, TaskName};

/// The length of each state, and in how many stretches it came.
#[derive(Default)]
pub(crate) struct Tally {
    states: FxHashMap<State, (u64, u64)>,
    last: Option<(Time, State)>,
}

impl Tally {
    pub fn add(&mut self, span: Span, state: State) {
        let (length, count) = self.states.entry(state).or_default();
        *length = length.saturating_add(span.length());
        *count += u64::from(self.last != Some((span.start, state)));
        self.last = Some((span.end, state));
    }

    pub fn merge(&mut self, other: Self) {
        for (state, (length, count)) in other.states {
            let sum = self.states.entry(state).or_default();
            *sum = (sum.0.saturating_add(length), sum.1 + count);
        }
    }

    pub fn ran_or_waited(&self) -> bool {
        self.states.keys().any(|state| !matches!(state, State::Asleep | State::NotRecorded))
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

impl Model {
    pub(crate) fn part(&self, viewpoint: Viewpoint, state: State) -> Option<Part> {
        match (state, viewpoint) {
            (State::Hypervisor { .. }, _) => Some(Part::Hypervisor),
            (State::Waiting { on, .. }, Viewpoint::Inside(own))
                if on == own && self.machines[own].parent.is_some() =>
            {
                Some(Part::Queued)
            }
            (State::Waiting { woken, .. }, _) => Some(if woken { Part::Woken } else { Part::Preempted }),
            _ => None,
        }
    }

    /// The parts that the recorded events can tell are zero, and the rest `None`.
    fn no_parts(&self, viewpoint: Viewpoint) -> Parts {
        let (host, is_guest) = match viewpoint {
            Viewpoint::Inside(own) => self.machines[own].parent.map_or((own, false), |host| (host, true)),
            Viewpoint::VcpuOn(host) => (host, true),
        };
        let recorded = || self.levels(host).map(|machine| machine.recorded);
        Parts {
            hypervisor: (!is_guest || recorded().any(|it| it.crossings)).then_some(0),
            preempted: recorded().any(|it| it.switches).then_some(0),
            woken: recorded().any(|it| it.wakings).then_some(0),
            ..Parts::default()
        }
    }

    /// A row with no name yet.
    pub(crate) fn row(&self, viewpoint: Viewpoint, tally: &Tally) -> Row {
        let mut row = Row { members: 1, parts: self.no_parts(viewpoint), ..Row::default() };
        for (&state, &(length, _)) in &tally.states {
            let (parts, part) = (&mut row.parts, self.part(viewpoint, state));
            let sum = match (part, state) {
                (Some(Part::Hypervisor), _) => parts.hypervisor.get_or_insert(0),
                (Some(Part::Preempted), _) => parts.preempted.get_or_insert(0),
                (Some(Part::Woken), _) => parts.woken.get_or_insert(0),
                (Some(Part::Queued), _) => &mut parts.queued,
                (None, State::Running) => &mut parts.running,
                (None, State::Halted) => &mut parts.halted,
                (None, State::Blocked) => &mut parts.blocked,
                (None, State::Asleep) => &mut parts.asleep,
                (None, State::Idle) => &mut parts.idle,
                (None, _) => &mut parts.not_recorded,
            };
            *sum = sum.saturating_add(length);
            row.total = row.total.saturating_add(length);
            row.lost =
                row.lost.saturating_add(if part.is_some_and(|it| it != Part::Queued) { length } else { 0 });
        }
        row.causes = self.causes(viewpoint, tally);
        row
    }

    pub(crate) fn causes(&self, viewpoint: Viewpoint, tally: &Tally) -> Vec<Share> {
        let mut causes = BTreeMap::<Cause, (u64, u64)>::new();
        for (&state, &(length, count)) in &tally.states {
            let Some(part) = self.part(viewpoint, state) else { continue };
            let (on, reason, by) = match state {
                State::Hypervisor { on, reason, asleep: false } => (on, Some(reason.to_string()), None),
                State::Hypervisor { on, reason, asleep: true } => {
                    (on, Some(format!("{reason}, asleep")), None)
                }
                State::Waiting { on, behind, .. } => (on, None, behind.map(|rival| self.culprit(on, rival))),
                _ => continue,
            };
            let sum =
                causes.entry(Cause { part, on: self.machines[on].name.clone(), reason, by }).or_default();
            *sum = (sum.0.saturating_add(length), sum.1 + count);
        }
        let mut shares: Vec<_> =
            causes.into_iter().map(|(cause, (length, count))| Share { cause, length, count }).collect();
        shares.sort_by_key(|share| Reverse(share.length));
        shares
    }

    fn culprit(&self, on: usize, rival: Rival) -> Culprit {
        Culprit {
            relation: rival.relation,
            thread: self.task_name(on, rival.task),
            guest: self.guest_of(on, rival.task),
            task: rival.inside.map(|(machine, task)| self.task_name(machine, task)),
        }
    }

    pub(crate) fn guest_of(&self, machine: usize, task: TaskId) -> Option<String> {
        let vm = &self.vms[self.machines[machine].task(task).vcpu?.0];
        (vm.identity != Identity::Remainder).then(|| vm.name.clone())
    }

    pub(crate) fn task_name(&self, machine: usize, task: TaskId) -> TaskName {
        let (machine, task) = (&self.machines[machine], self.machines[machine].task(task));
        TaskName { machine: machine.name.clone(), tid: task.tid, name: task.name.clone() }
    }
}
