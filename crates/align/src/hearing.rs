//! Asks the witnesses about each pair of inputs: the cheap and sure ones first, and the dear or weak ones
//! only about inputs that are still apart.

use rayon::prelude::*;
use syncline_event::{Domain, ReadError};

use crate::Impossible;
use crate::case::Case;
use crate::edge::{Edge, Relation};
use crate::logs::is_on_wall_clock;
use crate::witness::twins::Switches;
use crate::witness::{Effort, Testimony, clock_log, declared, packets, runs, twins, vm};

/// Sets of inputs that grow together.
#[derive(Clone, Debug)]
pub(crate) struct Groups(Vec<usize>);

impl Groups {
    pub fn new(inputs: usize) -> Self {
        Self((0..inputs).collect())
    }

    pub fn together(&self, a: usize, b: usize) -> bool {
        self.0[a] == self.0[b]
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (old, new) = (self.0[a], self.0[b]);
        self.0.iter_mut().filter(|group| **group == old).for_each(|group| *group = new);
    }
}

pub(crate) struct Hearing {
    pub edges: Vec<Edge>,
    /// What was heard of pairs that got no edge by it.
    pub failures: Vec<(usize, usize, Testimony)>,
    /// Inputs that edges join, whether directly or not.
    pub linked: Groups,
    /// Inputs of one machine.
    pub machines: Groups,
}

impl Hearing {
    pub fn hold(case: &Case<'_>) -> Result<Self, ReadError> {
        let groups = Groups::new(case.traces.len());
        let mut hearing =
            Self { edges: Vec::new(), failures: Vec::new(), linked: groups.clone(), machines: groups };
        hearing.find_twins(case)?;
        for effort in [Effort::Clues, Effort::AnyOffset, Effort::AnyRate] {
            hearing.find_hosts(case, effort)?;
            hearing.find_kernels(case, effort)?;
            if effort == Effort::Clues {
                for (from, to) in case.pairs() {
                    if !hearing.machines.together(from, to) {
                        hearing.hear(from, to, packets::testify(case, from, to));
                    }
                }
            }
        }
        hearing.keep_nearest_hosts();
        hearing.take_on_trust(case);
        Ok(hearing)
    }

    fn hear(&mut self, from: usize, to: usize, testimony: Testimony) {
        match testimony {
            Testimony::Linked(edge) => self.add(*edge),
            Testimony::Silent => {}
            failure => self.failures.push((from, to, failure)),
        }
    }

    fn add(&mut self, edge: Edge) {
        self.linked.join(edge.from, edge.to);
        if edge.relation == Relation::SameMachine {
            self.machines.join(edge.from, edge.to);
        }
        self.edges.push(edge);
    }

    /// The edges that make any input of `input`'s machine a guest.
    pub fn hostings(&self, input: usize) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(move |edge| {
            matches!(edge.relation, Relation::Guest(_)) && self.machines.together(edge.from, input)
        })
    }

    /// Whether `guest`'s machine runs inside `host`'s, at any depth.
    pub fn runs_inside(&self, guest: usize, host: usize) -> bool {
        let (mut pending, mut seen) = (vec![guest], Vec::new());
        while let Some(next) = pending.pop() {
            let fresh: Vec<usize> =
                self.hostings(next).map(|edge| edge.to).filter(|to| !seen.contains(to)).collect();
            seen.extend(&fresh);
            pending.extend(fresh);
        }
        seen.iter().any(|&outer| self.machines.together(outer, host))
    }

    fn find_twins(&mut self, case: &Case<'_>) -> Result<(), ReadError> {
        let is_guest = |a, b| vm::is_declared(case, a, b) || vm::is_declared(case, b, a);
        let mut pairs = case.pairs();
        pairs.retain(|&(a, b)| twins::applies(case, a, b) && !is_guest(a, b));
        let needed = |input: usize| pairs.iter().any(|&(a, b)| a == input || b == input);
        let switches = case
            .traces
            .iter()
            .enumerate()
            .map(|(input, trace)| needed(input).then(|| Switches::read(trace)).transpose());
        let switches: Vec<Option<Switches>> = switches.collect::<Result<_, _>>()?;
        for (from, to) in pairs.iter().copied() {
            if let (Some(own), Some(other)) = (&switches[from], &switches[to]) {
                self.hear(from, to, twins::testify(case, (from, own), (to, other))?);
            }
        }
        Ok(())
    }

    fn find_hosts(&mut self, case: &Case<'_>, effort: Effort) -> Result<(), ReadError> {
        // The innermost first, so that a host is never searched for within its own guest.
        let mut guests: Vec<usize> =
            case.order.iter().copied().filter(|&input| vm::can_be_guest(case, input)).collect();
        guests.sort_by_key(|&input| case.traces[input].host.window_count());
        // A host that was found without a search is the nearest one.
        guests.retain(|&guest| !self.hostings(guest).any(|edge| edge.from == guest));
        for level in
            guests.chunk_by(|&a, &b| case.traces[a].host.is_empty() && case.traces[b].host.is_empty())
        {
            let mut pairs: Vec<(usize, usize)> =
                level.iter().flat_map(|&guest| case.order.iter().map(move |&host| (guest, host))).collect();
            pairs.retain(|&(guest, host)| {
                let declared_host =
                    case.order.iter().any(|&other| other != guest && vm::is_declared(case, guest, other));
                let possible = if declared_host {
                    vm::is_declared(case, guest, host)
                } else {
                    !case.traces[host].host.is_empty()
                };
                let worthwhile = effort < Effort::AnyRate || !self.linked.together(guest, host);
                possible
                    && worthwhile
                    && !self.machines.together(guest, host)
                    && !self.runs_inside(host, guest)
            });
            let heard: Vec<_> =
                pairs.par_iter().map(|&(guest, host)| vm::testify(case, guest, host, effort)).collect();
            for ((guest, host), testimony) in pairs.into_iter().zip(heard) {
                self.hear(guest, host, testimony?);
            }
        }
        Ok(())
    }

    /// Finds the kernel that ran each user-space trace.
    fn find_kernels(&mut self, case: &Case<'_>, effort: Effort) -> Result<(), ReadError> {
        for (user, kernel) in case.pairs() {
            let is_placed = self.edges.iter().any(|edge| {
                edge.from == user
                    && (effort == Effort::AnyRate
                        || edge.to == kernel
                        || !self.machines.together(edge.to, kernel))
            });
            if case.traces[user].about().domain == Domain::User
                && case.traces[kernel].is_kernel()
                && !is_placed
            {
                self.hear(user, kernel, runs::testify(case, user, kernel, effort)?);
            }
        }
        Ok(())
    }

    /// An outer host's windows hold a nested guest's events too, but not on any fixed thread.
    fn keep_nearest_hosts(&mut self) {
        let is_outer = |edge: &Edge| {
            matches!(edge.relation, Relation::Guest(_))
                && self.hostings(edge.from).any(|other| self.runs_inside(other.to, edge.to))
        };
        let mut outer = self.edges.iter().map(is_outer).collect::<Vec<_>>().into_iter();
        self.edges.retain(|_| outer.next() == Some(false));

        // Files whose CPUs ran on the same threads of one host are of one machine.
        for (index, edge) in self.edges.iter().enumerate() {
            for other in self.edges[..index].iter().filter(|other| other.to == edge.to) {
                if let (Relation::Guest(own), Relation::Guest(theirs)) = (&edge.relation, &other.relation)
                    && own.iter().any(|(cpu, tid)| theirs.get(cpu) == Some(tid))
                {
                    self.machines.join(edge.from, other.from);
                }
            }
        }
    }

    fn take_on_trust(&mut self, case: &Case<'_>) {
        for (a, b) in case.pairs() {
            let heard = self.edges.iter().any(|edge| [(a, b), (b, a)].contains(&(edge.from, edge.to)));
            let moved = case.options.offsets.iter().any(|&(input, _)| input == b);
            let (from, to) = if moved { (b, a) } else { (a, b) };
            if !heard {
                let Some(mut edge) = declared::given(case, from, to) else { continue };
                for (x, y, failure) in &self.failures {
                    if let Testimony::Contradicts { checked, impossible, .. } = *failure
                        && [(a, b), (b, a)].contains(&(*x, *y))
                    {
                        edge.impossible =
                            Impossible { checked, as_recorded: Some(impossible), aligned: impossible };
                    }
                }
                self.add(edge);
            }
        }
        let several = self.has_several_machines(case);
        let is_guess = |log, other| {
            (several && case.is_nameless_log(log) && !case.is_named_after(log, other))
                || clock_log::has_rival(case, log, other)
        };
        for witness in declared::STRONGEST_FIRST {
            for (a, b) in case.pairs() {
                let denied = self.failures.iter().any(|(from, to, failure)| {
                    let across = |x, y| self.linked.together(*from, x) && self.linked.together(*to, y);
                    matches!(failure, Testimony::Contradicts { .. }) && (across(a, b) || across(b, a))
                });
                let is_log = [a, b].iter().any(|&input| is_on_wall_clock(case, input));
                if !self.linked.together(a, b) && !denied && !is_log && !is_guess(a, b) && !is_guess(b, a) {
                    let edge = witness(case, a, b).or_else(|| witness(case, b, a));
                    edge.filter(|edge| !self.joins_two_boots(case, edge))
                        .into_iter()
                        .for_each(|edge| self.add(edge));
                }
            }
        }
    }

    /// Whether the events, or what the inputs say of themselves, show more than one.
    pub fn has_several_machines(&self, case: &Case<'_>) -> bool {
        let are_named = |a, b| !case.is_nameless_log(a) && !case.is_nameless_log(b);
        self.edges.iter().any(|edge| edge.relation != Relation::SameMachine && are_named(edge.from, edge.to))
            || case.pairs().into_iter().any(|(a, b)| are_named(a, b) && case.are_two_boots(a, b))
    }

    /// An input that names no machine fits any, and must not tie two of them together.
    fn joins_two_boots(&self, case: &Case<'_>, edge: &Edge) -> bool {
        let beside =
            |end: usize| case.order.iter().copied().filter(move |&each| self.machines.together(each, end));
        edge.relation == Relation::SameMachine
            && beside(edge.from).any(|a| beside(edge.to).any(|b| case.are_two_boots(a, b)))
    }
}
