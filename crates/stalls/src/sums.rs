//! Adding up the time of every CPU and task, one window after another.

use std::collections::BTreeMap;

use syncline_execution::{IDLE, Identity, Model, Period, Step, TaskId};

use crate::counter::{Counter, time_in_handlers};
use crate::longest::{Longest, Stretches, Subject};
use crate::tally::{Tally, Viewpoint};
use crate::{Group, Query};

/// Whose time a tally has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    /// An index into the model's virtual machines, and a thread of its host.
    Vcpu(usize, TaskId),
    /// A physical CPU of a machine, or a vCPU whose thread is not known.
    Cpu(usize, u32),
    /// The time for which a guest's CPU had no task.
    Idle(usize, u32),
    Task(usize, TaskId),
}

/// What some consecutive windows come to.
pub(crate) struct Sums {
    pub tallies: BTreeMap<Owner, Tally>,
    /// By physical machine and CPU, how long each task ran.
    pub ran: BTreeMap<(usize, u32), BTreeMap<TaskId, u64>>,
    /// By machine, the greatest bound on its events and its hosts'.
    pub errors: Vec<Option<u64>>,
    pub longest: Longest,
}

impl Sums {
    pub fn empty(model: &Model, query: &Query<'_>) -> Self {
        Self {
            tallies: BTreeMap::new(),
            ran: BTreeMap::new(),
            errors: vec![Some(0); model.machines.len()],
            longest: Longest::new(query.stalls),
        }
    }

    /// `spans` lie in the model's period.
    pub fn of(model: &Model, query: &Query<'_>, spans: &[Period]) -> Self {
        let stretches = Stretches::new(query.stalls, model.period);
        let mut walker = Walker {
            model,
            query,
            spans,
            stretches,
            counter: Counter::new(model),
            sums: Self::empty(model, query),
        };
        for (index, machine) in model.machines.iter().enumerate().filter(|&(it, _)| query.wants_machine(it)) {
            let unhosted =
                machine.cpus.iter().filter(|(_, cpu)| cpu.thread.is_none()).map(|(&number, _)| number);
            unhosted.filter(|&cpu| query.wants_cpu(Some(cpu))).for_each(|cpu| walker.cpu(index, cpu));
            if machine.recorded.switches
                && query.group != Group::Vcpu
                && (query.host_tasks || !walker.is_in_background(index))
            {
                let tasks =
                    (0..).zip(&machine.tasks).filter(|(_, task)| query.wants_thread(task.tid, &task.name));
                tasks
                    .for_each(|(id, _)| if id == IDLE { walker.idle(index) } else { walker.task(index, id) });
            }
        }
        for (index, vm) in model.vms.iter().enumerate() {
            let shown_with = if let Identity::Traced(guest) = vm.identity { guest } else { vm.host };
            if query.wants_machine(shown_with) {
                walker.vcpus(index);
            }
        }
        let errors = (0..model.machines.len()).map(|machine| model.error(machine, spans)).collect();
        Self { errors, longest: walker.stretches.measure(model), ..walker.sums }
    }

    pub fn append(&mut self, later: Self) {
        later
            .tallies
            .into_iter()
            .for_each(|(owner, tally)| self.tallies.entry(owner).or_default().append(tally));
        for (cpu, ran) in later.ran {
            let sums = self.ran.entry(cpu).or_default();
            ran.into_iter().for_each(|(task, length)| *sums.entry(task).or_default() += length);
        }
        for (error, later) in self.errors.iter_mut().zip(later.errors) {
            *error = error.zip(later).map(|(a, b)| a.max(b));
        }
        self.longest.append(later.longest);
    }
}

struct Walker<'a> {
    model: &'a Model,
    query: &'a Query<'a>,
    spans: &'a [Period],
    stretches: Stretches,
    counter: Counter<'a>,
    sums: Sums,
}

impl Walker<'_> {
    fn vcpus(&mut self, index: usize) {
        let Self { model, query, spans, .. } = *self;
        let vm = &model.vms[index];
        // Where a guest's tasks are known the stalls are theirs.
        let lists_stalls = match vm.identity {
            _ if query.group == Group::Vcpu => true,
            Identity::Traced(guest) => !model.machines[guest].recorded.switches,
            _ => true,
        };
        for &(cpu, thread) in vm.vcpus.iter().filter(|&&(cpu, _)| query.wants_cpu(Some(cpu))) {
            let (task, states) = (model.machines[vm.host].task(thread), model.vcpu_states(vm.host, thread));
            let lists_stalls = lists_stalls && query.wants_thread(task.tid, &task.name);
            let tally = self.counter.count(Viewpoint::VcpuOn(vm.host), |counter| {
                let (step, subject) = (Step::OnVcpu(states), Subject::Vcpu { vm: index, thread });
                for &span in spans {
                    // With nothing to do for lost time, the loop has no branch that cannot be predicted.
                    match lists_stalls {
                        true => counter
                            .add(span, &step, None, |span| self.stretches.add(subject, span, Some(cpu))),
                        false => counter.add(span, &step, None, |_| {}),
                    }
                }
            });
            self.sums.tallies.insert(Owner::Vcpu(index, thread), tally);
        }
    }

    fn cpu(&mut self, index: usize, number: u32) {
        let machine = &self.model.machines[index];
        let (mut tally, mut by_task) = (Tally::default(), vec![0; machine.tasks.len()]);
        for &span in self.spans {
            self.model.cpu_steps(index, number, span, |span, step| {
                step.visit(span, |span, state| tally.add(span, state))
            });
            tally.interrupts += time_in_handlers(&mut machine.interrupts_of(number).cursor(span.start), span);
            for (span, task) in machine.cpus[&number].tasks.slices(span).filter(|_| machine.parent.is_none())
            {
                by_task[task.unwrap_or(IDLE) as usize] += span.length();
            }
        }
        self.sums.tallies.insert(Owner::Cpu(index, number), tally);
        let ran = (0..).zip(by_task).filter(|&(task, length)| task != IDLE && length > 0);
        self.sums.ran.insert((index, number), ran.collect());
    }

    fn idle(&mut self, index: usize) {
        let machine = &self.model.machines[index];
        for (&number, cpu) in machine.cpus.iter().filter(|&(&number, _)| self.query.wants_cpu(Some(number))) {
            let idle = self.spans.iter().flat_map(|&span| cpu.idle.slices(span)).filter(|&(_, idle)| idle);
            let tally = self.counter.count(Viewpoint::Inside(index), |counter| {
                for (span, _) in idle {
                    self.model.cpu_steps(index, number, span, |span, step| {
                        counter.add(span, step, Some((machine, number)), |_| {});
                    });
                }
            });
            self.sums.tallies.insert(Owner::Idle(index, number), tally);
        }
    }

    fn task(&mut self, index: usize, id: TaskId) {
        let Self { model, query, spans, .. } = *self;
        let machine = &model.machines[index];
        // A vCPU's stalls are listed as its guest's. A host's own waits would crowd out its guests'.
        let lists_stalls = !self.is_in_background(index)
            && machine.task(id).vcpu.is_none_or(|(vm, _)| match model.vms[vm].identity {
                Identity::Traced(guest) => !query.wants_machine(guest) || query.threads.is_some(),
                _ => false,
            });
        let subject = Subject::Task { machine: index, task: id };
        let tally = self.counter.count(Viewpoint::Inside(index), |counter| {
            for &span in spans {
                model.task_steps(index, id, span, &mut |span, step, cpu| {
                    if query.wants_cpu(cpu) {
                        counter.add(span, step, cpu.map(|cpu| (machine, cpu)), |span| {
                            if lists_stalls {
                                self.stretches.add(subject, span, cpu);
                            }
                        });
                    }
                });
            }
        });
        self.sums.tallies.insert(Owner::Task(index, id), tally);
    }

    /// Whether it is a physical host whose guests are shown, and whose own threads were not asked for.
    fn is_in_background(&self, host: usize) -> bool {
        let mut machines = self.model.machines.iter().enumerate();
        self.model.machines[host].parent.is_none()
            && self.query.threads.is_none()
            && machines
                .any(|(index, machine)| machine.parent == Some(host) && self.query.wants_machine(index))
    }
}
