//! All machines together, read once.

use rayon::prelude::*;
use syncline_align::{Alignment, Unit};
use syncline_clock::Time;
use syncline_event::{Input, ReadError};

use crate::life::Status;
use crate::machine::{Cpu, IDLE, Machine, Task, TaskId};
use crate::track::Period;
use crate::vm::{Identity, Vm, find_guests};
use crate::walk::State;

/// What every machine did. It answers any question without the inputs.
#[derive(Debug)]
pub struct Model {
    pub unit: Unit,
    /// As in the alignment: a host comes before its guests.
    pub machines: Vec<Machine>,
    pub vms: Vec<Vm>,
}

impl Model {
    /// Reads each kernel trace that it needs once, or twice if a guest reveals a pause in its host's.
    pub fn build(inputs: &[Input], alignment: &Alignment) -> Result<Self, ReadError> {
        let model = Self::read(inputs, alignment, &vec![Vec::new(); alignment.machines.len()])?;
        let untraced = model.untraced_gaps();
        if untraced.iter().all(Vec::is_empty) {
            return Ok(model);
        }
        drop(model);
        Self::read(inputs, alignment, &untraced)
    }

    fn read(inputs: &[Input], alignment: &Alignment, untraced: &[Vec<Period>]) -> Result<Self, ReadError> {
        let mut model = Self { unit: alignment.unit, machines: Vec::new(), vms: Vec::new() };
        let read = untraced
            .par_iter()
            .enumerate()
            .map(|(index, untraced)| Machine::read(inputs, alignment, index, untraced));
        for (index, read) in read.collect::<Vec<_>>().into_iter().enumerate() {
            let (mut machine, wakeups) = read?;
            let own_vm = model.vms.iter().find(|vm| vm.identity == Identity::Traced(index));
            for &(cpu, thread) in own_vm.into_iter().flat_map(|vm| &vm.vcpus) {
                machine.cpus.entry(cpu).or_default().thread = Some(thread);
            }
            find_guests(inputs, alignment, index, &mut machine, &wakeups, &mut model.vms);
            model.machines.push(machine);
            if model.machines[index].parent.is_some() {
                model.charge_wakeups(index);
            }
        }
        Ok(model)
    }

    /// A machine, its host, and so on outwards.
    pub fn levels(&self, machine: usize) -> impl Iterator<Item = &Machine> {
        std::iter::successors(Some(machine), |&index| self.machines[index].parent)
            .map(|index| &self.machines[index])
    }

    /// The greatest bound on the events of a machine and its hosts. `None` if there is none.
    pub fn error(&self, machine: usize, spans: &[Period]) -> Option<u64> {
        let errors = self.levels(machine).flat_map(|level| spans.iter().map(|&span| level.error(span)));
        Some(errors.max().unwrap_or(0)).filter(|&error| error != u64::MAX)
    }

    /// The traced guest, and its CPU, that a host's thread runs.
    pub fn guest_cpu(&self, thread: &Task) -> Option<(usize, u32, &Cpu)> {
        let (vm, cpu) = thread.vcpu?;
        let Identity::Traced(guest) = self.vms[vm].identity else { return None };
        Some((guest, cpu, self.machines.get(guest)?.cpus.get(&cpu)?))
    }

    /// A guest looks idle while its vCPU waits to be run again. The end of each idle stretch therefore
    /// goes to the task that follows it.
    fn charge_wakeups(&mut self, guest: usize) {
        let (mut awaited, mut idle) = (Vec::new(), Vec::new());
        for (&number, cpu) in &self.machines[guest].cpus {
            for (span, _) in cpu.tasks.slices(Period::ALWAYS).filter(|&(_, task)| task == Some(IDLE)) {
                let next = cpu.tasks.at(span.end);
                let start = next.map_or(span.end, |task| self.start_of_wait(guest, number, span, task));
                idle.push((number, Period::new(span.start, start)));
                awaited.extend(next.map(|task| (Period::new(start, span.end), task, number)));
            }
        }
        awaited.sort_unstable();
        let machine = &mut self.machines[guest];
        for (span, task, cpu) in awaited {
            machine.tasks[task as usize].awaited_on.set_during(span, Some(cpu));
        }
        for (cpu, span) in idle {
            machine.cpus.entry(cpu).or_default().idle.set_during(span, true);
        }
    }

    /// From when an idle CPU was on its way to `task`: since its last halt, or else since the task was woken.
    fn start_of_wait(&self, guest: usize, cpu: u32, idle: Period, task: TaskId) -> Time {
        let (mut roused, mut halted) = (None, false);
        self.walk_cpu(guest, cpu, idle, &mut |span, state| match state {
            // A nested vCPU stays halted while the levels outside it wake, which is part of the same wait.
            State::Halted if !halted => (roused, halted) = (Some(span.end), true),
            State::NotRecorded { .. } => (roused, halted) = (Some(span.end), false),
            State::Running => halted = false,
            _ => {}
        });
        let statuses = &self.machines[guest].task(task).statuses;
        let since_last = |ends_it: fn(Status) -> bool| {
            statuses
                .slices(idle)
                .rfind(|&(_, status)| ends_it(status))
                .map_or(idle.start, |(span, _)| span.end)
        };
        let runnable = || since_last(|status| !matches!(status, Status::Woken(_) | Status::Preempted(_)));
        roused.unwrap_or_else(runnable).max(since_last(|status| matches!(status, Status::On(_))))
    }
}
