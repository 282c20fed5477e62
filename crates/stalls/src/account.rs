//! Answering a query.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use syncline_event::{ReadError, SortShort, Tid};
use syncline_execution::{Detail, Execution, IDLE, Identity, Machine, Model, Period, TaskId};

use crate::missing::missing;
use crate::sums::{Owner, Sums};
use crate::tally::{Tally, Viewpoint, guest_of, row};
use crate::{FORMAT_VERSION, Group, MachineReport, Query, Ran, Report, Row};

/// Reads the events in the query's ranges, and holds only a few windows of them at a time.
pub fn account(execution: Execution<'_>, query: &Query<'_>) -> Result<Report, ReadError> {
    let outline = execution.outline();
    let (spans, mut sums) = (query.spans(outline), Sums::empty(outline, query));
    execution.with_detail(Detail::WALKS).sweep(
        &spans,
        |model, spans| Ok::<_, ReadError>(Sums::of(model, query, spans)),
        |later| {
            sums.append(later);
            Ok(())
        },
    )?;
    Ok(report(outline, query, &spans, sums))
}

/// [`account`], for a model that is in memory already.
pub trait Account {
    /// Leaves out what the ranges have outside the model's period, and reads no file.
    fn account(&self, query: &Query<'_>) -> Report;
}

impl Account for Model {
    fn account(&self, query: &Query<'_>) -> Report {
        let spans = Period::united(query.spans(self).into_iter().map(|span| span.overlap(self.period)));
        report(self, query, &spans, Sums::of(self, query, &spans))
    }
}

fn report(model: &Model, query: &Query<'_>, spans: &[Period], sums: Sums) -> Report {
    let Sums { tallies, ran, errors, longest } = sums;
    let (mut rows, mut machines) = (Rows { model, query, tallies, ran }, Vec::new());
    for (index, machine) in model.machines.iter().enumerate().filter(|&(index, _)| query.wants_machine(index))
    {
        if machine.span.is_some() || !machine.cpus.is_empty() {
            machines.push(MachineReport {
                name: machine.name.clone(),
                parent: machine.parent.map(|host| model.machines[host].name.clone()),
                depth: model.levels(index).count() - 1,
                traced: true,
                error: errors[index],
                cpus: rows.cpus(index),
                tasks: rows.tasks(index),
            });
        }
    }
    for (index, vm) in model.vms.iter().enumerate() {
        if !matches!(vm.identity, Identity::Traced(_)) && query.wants_machine(vm.host) {
            machines.push(MachineReport {
                name: vm.name.clone(),
                parent: Some(model.machines[vm.host].name.clone()),
                depth: model.levels(vm.host).count(),
                traced: false,
                error: errors[vm.host],
                cpus: rows.vcpus(index),
                tasks: Vec::new(),
            });
        }
    }
    Report {
        syncline_stalls: FORMAT_VERSION,
        unit: model.unit.name().into(),
        ranges: spans.iter().map(|span| (span.start.0, span.end.0)).collect(),
        length: spans.iter().map(|span| span.length()).sum(),
        group: query.group,
        machines,
        stalls: longest.stalls(model),
        missing: missing(model, query),
    }
}

/// Turns the tallies into rows.
struct Rows<'a> {
    model: &'a Model,
    query: &'a Query<'a>,
    tallies: BTreeMap<Owner, Tally>,
    ran: BTreeMap<(usize, u32), BTreeMap<TaskId, u64>>,
}

impl Rows<'_> {
    fn take(&mut self, owner: Owner) -> Tally {
        self.tallies.remove(&owner).unwrap_or_default()
    }

    fn cpus(&mut self, index: usize) -> Vec<Row> {
        let Self { model, query, .. } = *self;
        let vm = model.vms.iter().position(|vm| vm.identity == Identity::Traced(index));
        let mut rows = vm.map_or_else(Vec::new, |vm| self.vcpus(vm));
        let unhosted = model.machines[index].cpus.iter().filter(|(_, cpu)| cpu.thread.is_none());
        rows.extend(
            unhosted.filter(|&(&cpu, _)| query.wants_cpu(Some(cpu))).map(|(&cpu, _)| self.cpu(index, cpu)),
        );
        rows.sort_short_by_key(|row| row.cpu);
        rows
    }

    fn vcpus(&mut self, index: usize) -> Vec<Row> {
        let Self { model, query, .. } = *self;
        let vm = &model.vms[index];
        let rows = vm.vcpus.iter().filter(|&&(cpu, _)| query.wants_cpu(Some(cpu))).map(|&(cpu, thread)| {
            let (task, tally) = (model.machines[vm.host].task(thread), self.take(Owner::Vcpu(index, thread)));
            let row = row(model, Viewpoint::VcpuOn(vm.host), &tally);
            Row { name: task.name.clone(), tid: Some(task.tid), cpu: Some(cpu), ..row }
        });
        rows.collect()
    }

    /// A physical CPU, or a vCPU whose thread is not known.
    fn cpu(&mut self, index: usize, number: u32) -> Row {
        let machine = &self.model.machines[index];
        let mut groups = BTreeMap::<Key, Ran>::new();
        for (task, length) in self.ran.remove(&(index, number)).unwrap_or_default() {
            let key = self.key(machine, task);
            let (name, tid) = key.label(machine, task);
            let guest = guest_of(self.model, index, task).filter(|_| tid.is_some());
            groups.entry(key).or_insert(Ran { name, tid, guest, length: 0 }).length += length;
        }
        let mut ran: Vec<Ran> = groups.into_values().collect();
        ran.sort_short_by_key(|ran| Reverse(ran.length));
        let row = row(self.model, Viewpoint::Inside(index), &self.take(Owner::Cpu(index, number)));
        Row { name: format!("CPU {number}"), cpu: Some(number), ran, ..row }
    }

    fn tasks(&mut self, index: usize) -> Vec<Row> {
        let machine = &self.model.machines[index];
        let mut groups = BTreeMap::<Key, (TaskId, u32, Tally)>::new();
        for id in 0..machine.tasks.len() as TaskId {
            let mut tally = self.take(Owner::Task(index, id));
            if id == IDLE {
                machine.cpus.keys().for_each(|&cpu| tally.merge(self.take(Owner::Idle(index, cpu))));
            }
            if tally.ran_or_waited(index) {
                let (_, members, sum) =
                    groups.entry(self.key(machine, id)).or_insert((id, 0, Tally::default()));
                *members += 1;
                sum.merge(tally);
            }
        }
        let rows = groups.into_iter().map(|(key, (first, members, tally))| {
            let (name, tid) = key.label(machine, first);
            Row { name, tid, members, ..row(self.model, Viewpoint::Inside(index), &tally) }
        });
        let mut rows: Vec<Row> = rows.collect();
        rows.sort_short_by_key(|row| (row.tid == Some(0), Reverse((row.lost, row.parts.running))));
        rows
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
