//! The longest unbroken stretches of lost time.

use std::cmp::Reverse;

use syncline_execution::{Identity, Model, Period, TaskId};

use crate::Stall;
use crate::tally::{Tally, Viewpoint, causes, task_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Task { machine: usize, task: TaskId },
    Vcpu { vm: usize, thread: TaskId },
}

#[derive(Clone, Copy, Debug)]
struct Stretch {
    span: Period,
    subject: Subject,
    cpu: Option<u32>,
}

/// Keeps the longest `most` of the stretches that it is shown.
pub(crate) struct Longest {
    most: usize,
    kept: Vec<Stretch>,
}

impl Longest {
    pub fn new(most: usize) -> Self {
        Self { most, kept: Vec::new() }
    }

    /// Each subject's lost slices come together and in order.
    pub fn add(&mut self, subject: Subject, span: Period, cpu: Option<u32>) {
        match self.kept.last_mut() {
            Some(last) if last.subject == subject && last.span.end == span.start => last.span.end = span.end,
            _ => {
                if self.kept.len() > self.most.saturating_mul(2).max(64) {
                    self.prune();
                }
                self.kept.push(Stretch { span, subject, cpu });
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.kept.extend(other.kept);
    }

    fn prune(&mut self) {
        self.kept
            .sort_by_key(|stretch| (Reverse(stretch.span.length()), stretch.span.start, stretch.subject));
        self.kept.truncate(self.most);
    }

    pub fn stalls(mut self, model: &Model) -> Vec<Stall> {
        self.prune();
        self.kept.into_iter().map(|stretch| stall(model, stretch)).collect()
    }
}

fn stall(model: &Model, Stretch { span, subject, cpu }: Stretch) -> Stall {
    let mut tally = Tally::default();
    let (machine, task, viewpoint, innermost) = match subject {
        Subject::Task { machine, task } => {
            model.walk_task(machine, task, span, &mut |span, state, _| tally.add(span, state));
            (
                &model.machines[machine].name,
                Some(task_name(model, machine, task)),
                Viewpoint::Inside(machine),
                machine,
            )
        }
        Subject::Vcpu { vm, thread } => {
            let vm = &model.vms[vm];
            model.walk_vcpu(vm.host, thread, span, &mut |span, state| tally.add(span, state));
            let task = (vm.identity == Identity::Remainder).then(|| task_name(model, vm.host, thread));
            (&vm.name, task, Viewpoint::VcpuOn(vm.host), vm.host)
        }
    };
    Stall {
        time: span.start.0,
        length: span.length(),
        error: model.error(innermost, &[span]),
        machine: machine.clone(),
        cpu,
        task,
        causes: causes(model, viewpoint, &tally),
    }
}
