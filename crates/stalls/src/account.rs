//! Answering a query.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use syncline_event::Tid;
use syncline_execution::{IDLE, Identity, Machine, Model, Period, State, TaskId};

use crate::longest::{Longest, Subject};
use crate::missing::missing;
use crate::tally::{Tally, Viewpoint, guest_of, part, row};
use crate::{FORMAT_VERSION, Group, MachineReport, Part, Query, Ran, Report, Row};

pub trait Account {
    /// Takes time in proportion to the events in the ranges, and reads no file.
    fn account(&self, query: &Query<'_>) -> Report;
}

struct Accounts<'a> {
    model: &'a Model,
    query: &'a Query<'a>,
    spans: &'a [Period],
}

impl Account for Model {
    fn account(&self, query: &Query<'_>) -> Report {
        let spans = query.spans(self);
        let account = Accounts { model: self, query, spans: &spans };
        let (mut machines, mut longest) = (Vec::new(), Longest::new(query.stalls));
        for index in (0..self.machines.len()).filter(|&index| query.wants_machine(index)) {
            let machine = &self.machines[index];
            if machine.span.is_some() || !machine.cpus.is_empty() {
                machines.push(account.machine(index, &mut longest));
            }
        }
        for (index, vm) in self.vms.iter().enumerate() {
            if !matches!(vm.identity, Identity::Traced(_)) && query.wants_machine(vm.host) {
                machines.push(MachineReport {
                    name: vm.name.clone(),
                    parent: Some(self.machines[vm.host].name.clone()),
                    depth: self.levels(vm.host).count(),
                    traced: false,
                    error: self.error(vm.host, &spans),
                    cpus: account.vcpus(index, &mut longest),
                    tasks: Vec::new(),
                });
            }
        }
        Report {
            syncline_stalls: FORMAT_VERSION,
            unit: self.unit.name().into(),
            ranges: spans.iter().map(|span| (span.start.0, span.end.0)).collect(),
            length: spans.iter().map(|span| span.length()).sum(),
            group: query.group,
            machines,
            stalls: longest.stalls(self),
            missing: missing(self, query),
        }
    }
}

impl Accounts<'_> {
    fn machine(&self, index: usize, longest: &mut Longest) -> MachineReport {
        let (model, machine) = (self.model, &self.model.machines[index]);
        let vm = model.vms.iter().position(|vm| vm.identity == Identity::Traced(index));
        let mut cpus = vm.map_or_else(Vec::new, |vm| self.vcpus(vm, longest));
        let unhosted = machine
            .cpus
            .iter()
            .filter(|&(&number, cpu)| cpu.thread.is_none() && self.query.wants_cpu(Some(number)));
        cpus.extend(unhosted.map(|(&number, _)| self.cpu(index, number)));
        cpus.sort_by_key(|row| row.cpu);
        let has_tasks = machine.recorded.switches && self.query.group != Group::Vcpu;
        MachineReport {
            name: machine.name.clone(),
            parent: machine.parent.map(|host| model.machines[host].name.clone()),
            depth: model.levels(index).count() - 1,
            traced: true,
            error: model.error(index, self.spans),
            cpus,
            tasks: if has_tasks { self.tasks(index, longest) } else { Vec::new() },
        }
    }

    fn is_lost(&self, viewpoint: Viewpoint, state: State) -> bool {
        part(self.model, viewpoint, state).is_some_and(|part| part != Part::Queued)
    }

    fn vcpus(&self, index: usize, longest: &mut Longest) -> Vec<Row> {
        let (model, vm) = (self.model, &self.model.vms[index]);
        let viewpoint = Viewpoint::VcpuOn(vm.host);
        // Where a guest's tasks are known the stalls are theirs.
        let lists_stalls = match vm.identity {
            _ if self.query.group == Group::Vcpu => true,
            Identity::Traced(guest) => !model.machines[guest].recorded.switches,
            _ => true,
        };
        let wanted = vm.vcpus.par_iter().filter(|&&(cpu, _)| self.query.wants_cpu(Some(cpu)));
        let rows = wanted.map(|&(cpu, thread)| {
            let task = model.machines[vm.host].task(thread);
            let lists_stalls = lists_stalls && self.query.wants_thread(task.tid, &task.name);
            let (mut tally, mut longest) = (Tally::default(), Longest::new(self.query.stalls));
            for &span in self.spans {
                model.walk_vcpu(vm.host, thread, span, &mut |span, state| {
                    tally.add(span, state);
                    if lists_stalls && self.is_lost(viewpoint, state) {
                        longest.add(Subject::Vcpu { vm: index, thread }, span, Some(cpu));
                    }
                });
            }
            (
                Row {
                    name: task.name.clone(),
                    tid: Some(task.tid),
                    cpu: Some(cpu),
                    ..row(model, viewpoint, &tally)
                },
                longest,
            )
        });
        let (rows, found): (Vec<_>, Vec<_>) = rows.unzip();
        found.into_iter().for_each(|found| longest.merge(found));
        rows
    }

    fn shows_guests_of(&self, host: usize) -> bool {
        let mut machines = self.model.machines.iter().enumerate();
        machines.any(|(index, machine)| machine.parent == Some(host) && self.query.wants_machine(index))
    }

    /// A physical CPU, or a vCPU whose thread is not known.
    fn cpu(&self, index: usize, number: u32) -> Row {
        let machine = &self.model.machines[index];
        let (mut tally, mut by_task) = (Tally::default(), BTreeMap::<TaskId, u64>::new());
        for &span in self.spans {
            self.model.walk_cpu(index, number, span, &mut |span, state| tally.add(span, state));
            tally.interrupts += time_in_handlers(machine, number, span);
            for (span, task) in machine.cpus[&number].tasks.slices(span).filter(|_| machine.parent.is_none())
            {
                *by_task.entry(task.unwrap_or(IDLE)).or_default() += span.length();
            }
        }
        let mut groups = BTreeMap::<Key, Ran>::new();
        for (task, length) in by_task.into_iter().filter(|&(task, _)| task != IDLE) {
            let key = self.key(machine, task);
            let (name, tid) = key.label(machine, task);
            let guest = guest_of(self.model, index, task).filter(|_| tid.is_some());
            groups.entry(key).or_insert(Ran { name, tid, guest, length: 0 }).length += length;
        }
        let mut ran: Vec<Ran> = groups.into_values().collect();
        ran.sort_by_key(|ran| Reverse(ran.length));
        Row {
            name: format!("CPU {number}"),
            cpu: Some(number),
            ran,
            ..row(self.model, Viewpoint::Inside(index), &tally)
        }
    }

    fn tasks(&self, index: usize, longest: &mut Longest) -> Vec<Row> {
        let machine = &self.model.machines[index];
        let wanted = (0..machine.tasks.len() as TaskId)
            .into_par_iter()
            .filter(|&id| self.query.wants_thread(machine.task(id).tid, &machine.task(id).name));
        let tallies: Vec<_> = wanted
            .map(|id| (id, self.task(index, id)))
            .filter(|(_, (tally, _))| tally.ran_or_waited(index))
            .collect();
        let mut groups = BTreeMap::<Key, (TaskId, u32, Tally)>::new();
        for (id, (tally, found)) in tallies {
            let (_, members, sum) = groups.entry(self.key(machine, id)).or_insert((id, 0, Tally::default()));
            *members += 1;
            sum.merge(tally);
            longest.merge(found);
        }
        let rows = groups.into_iter().map(|(key, (first, members, tally))| {
            let (name, tid) = key.label(machine, first);
            Row { name, tid, members, ..row(self.model, Viewpoint::Inside(index), &tally) }
        });
        let mut rows: Vec<Row> = rows.collect();
        rows.sort_by_key(|row| (row.tid == Some(0), Reverse((row.lost, row.parts.running))));
        rows
    }

    fn task(&self, index: usize, id: TaskId) -> (Tally, Longest) {
        let (model, machine) = (self.model, &self.model.machines[index]);
        let (mut tally, mut longest) = (Tally::default(), Longest::new(self.query.stalls));
        let add = |tally: &mut Tally, span, state, cpu: Option<u32>| {
            tally.add(span, state);
            let running_on = cpu.filter(|_| state == State::Running);
            tally.interrupts += running_on.map_or(0, |cpu| time_in_handlers(machine, cpu, span));
        };
        if id == IDLE {
            for (&number, cpu) in
                machine.cpus.iter().filter(|&(&number, _)| self.query.wants_cpu(Some(number)))
            {
                for (span, _) in
                    self.spans.iter().flat_map(|&span| cpu.idle.slices(span)).filter(|&(_, idle)| idle)
                {
                    model.walk_cpu(index, number, span, &mut |span, state| {
                        add(&mut tally, span, state, Some(number))
                    });
                }
            }
            return (tally, longest);
        }
        // A vCPU's stalls are listed as its guest's. A host's own waits would crowd out its guests'.
        let is_crowding =
            machine.parent.is_none() && self.shows_guests_of(index) && self.query.threads.is_none();
        let lists_stalls = !is_crowding
            && machine.task(id).vcpu.is_none_or(|(vm, _)| match model.vms[vm].identity {
                Identity::Traced(guest) => !self.query.wants_machine(guest) || self.query.threads.is_some(),
                _ => false,
            });
        for &span in self.spans {
            model.walk_task(index, id, span, &mut |span, state, cpu| {
                if self.query.wants_cpu(cpu) {
                    add(&mut tally, span, state, cpu);
                    if lists_stalls && self.is_lost(Viewpoint::Inside(index), state) {
                        longest.add(Subject::Task { machine: index, task: id }, span, cpu);
                    }
                }
            });
        }
        (tally, longest)
    }

    fn key<'m>(&self, machine: &'m Machine, id: TaskId) -> Key<'m> {
        let task = machine.task(id);
        match (self.query.group, task.process) {
            (Group::Name, _) => Key::Name(&task.name),
            (Group::Process, Some(process)) => Key::Process(process),
            _ => Key::Task(id),
        }
    }
}

fn time_in_handlers(machine: &Machine, cpu: u32, span: Period) -> u64 {
    machine
        .interrupts(cpu, span)
        .filter(|(_, handler)| handler.is_some())
        .map(|(span, _)| span.length())
        .sum()
}

/// What the tasks of one row share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Task(TaskId),
    Process(Tid),
    Name(&'a str),
}

impl Key<'_> {
    fn label(self, machine: &Machine, member: TaskId) -> (String, Option<Tid>) {
        let (named_after, tid) = match self {
            Self::Task(id) => (id, Some(machine.task(id).tid)),
            Self::Process(process) => {
                (machine.task_of(process, Period::ALWAYS.end).unwrap_or(member), Some(process))
            }
            Self::Name(_) => (member, (member == IDLE).then_some(0)),
        };
        (machine.task(named_after).name.clone(), tid)
    }
}
