//! The longest unbroken stretches of lost time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use syncline_clock::Time;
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

impl Stretch {
    fn rank(&self) -> (Reverse<u64>, Time, Subject) {
        (Reverse(self.span.length()), self.span.start, self.subject)
    }
}

/// Keeps the longest stretches of one window, and those that may go on beyond it.
pub(crate) struct Stretches {
    most: usize,
    window: Period,
    /// The one that is being added to.
    latest: Option<Stretch>,
    inside: Vec<Stretch>,
    /// No shorter one can be among the longest.
    shortest: u64,
    at_edges: Vec<Stretch>,
}

impl Stretches {
    pub fn new(most: usize, window: Period) -> Self {
        Self { most, window, latest: None, inside: Vec::new(), shortest: 0, at_edges: Vec::new() }
    }

    /// Each subject's lost slices come together and in order.
    #[inline(always)]
    pub fn add(&mut self, subject: Subject, span: Period, cpu: Option<u32>) {
        match &mut self.latest {
            Some(latest) if latest.subject == subject && latest.span.end == span.start => {
                latest.span.end = span.end
            }
            _ => {
                self.end_latest();
                self.latest = Some(Stretch { span, subject, cpu });
            }
        }
    }

    #[inline(always)]
    fn end_latest(&mut self) {
        let Some(Stretch { span, .. }) = &self.latest else { return };
        if span.start == self.window.start || span.end == self.window.end {
            self.at_edges.extend(self.latest.take());
        } else if span.length() >= self.shortest {
            self.keep_latest_inside();
        }
    }

    #[cold]
    fn keep_latest_inside(&mut self) {
        self.inside.extend(self.latest.take());
        if self.inside.len() > self.most.saturating_mul(2).max(64) {
            self.prune();
            self.shortest = self.inside.last().map_or(u64::MAX, |stretch| stretch.span.length());
        }
    }

    fn prune(&mut self) {
        self.inside.sort_by_key(Stretch::rank);
        self.inside.truncate(self.most);
    }

    /// Finds their causes, while the window's model is at hand.
    pub fn measure(mut self, model: &Model) -> Longest {
        self.end_latest();
        self.prune();
        let (open, ended): (Vec<_>, Vec<_>) = (self.at_edges.into_iter().chain(self.inside))
            .map(|stretch| Measured::of(model, stretch))
            .partition(|it| it.stretch.span.end == self.window.end);
        Longest {
            most: self.most,
            ended,
            open: open.into_iter().map(|it| (it.stretch.subject, it)).collect(),
        }
    }
}

struct Measured {
    stretch: Stretch,
    tally: Tally,
    error: Option<u64>,
}

impl Measured {
    fn of(model: &Model, stretch: Stretch) -> Self {
        let mut tally = Tally::default();
        let innermost = match stretch.subject {
            Subject::Task { machine, task } => {
                model.walk_task(machine, task, stretch.span, &mut |span, state, _| tally.add(span, &state));
                machine
            }
            Subject::Vcpu { vm, thread } => {
                let host = model.vms[vm].host;
                model.walk_vcpu(host, thread, stretch.span, &mut |span, state| tally.add(span, &state));
                host
            }
        };
        Self { stretch, tally, error: model.error(innermost, &[stretch.span]) }
    }

    fn stall(self, model: &Model) -> Stall {
        let Stretch { span, subject, cpu } = self.stretch;
        let (machine, task, viewpoint) = match subject {
            Subject::Task { machine, task } => (
                &model.machines[machine].name,
                Some(task_name(model, machine, task)),
                Viewpoint::Inside(machine),
            ),
            Subject::Vcpu { vm, thread } => {
                let vm = &model.vms[vm];
                let task = (vm.identity == Identity::Remainder).then(|| task_name(model, vm.host, thread));
                (&vm.name, task, Viewpoint::VcpuOn(vm.host))
            }
        };
        Stall {
            time: span.start.0,
            length: span.length(),
            error: self.error,
            machine: machine.clone(),
            cpu,
            task,
            causes: causes(model, viewpoint, &self.tally),
        }
    }
}

/// The longest `most` stretches of consecutive windows.
pub(crate) struct Longest {
    most: usize,
    ended: Vec<Measured>,
    /// Those that last until the end of the latest window.
    open: BTreeMap<Subject, Measured>,
}

impl Longest {
    pub fn new(most: usize) -> Self {
        Self { most, ended: Vec::new(), open: BTreeMap::new() }
    }

    /// `later` is of one window.
    pub fn append(&mut self, mut later: Self) {
        for next in later.ended.iter_mut().chain(later.open.values_mut()) {
            let Stretch { subject, span, .. } = next.stretch;
            if self.open.get(&subject).is_some_and(|open| open.stretch.span.end == span.start)
                && let Some(mut joined) = self.open.remove(&subject)
            {
                joined.stretch.span.end = span.end;
                joined.tally.append(std::mem::take(&mut next.tally));
                *next = Measured { error: joined.error.zip(next.error).map(|(a, b)| a.max(b)), ..joined };
            }
        }
        self.end_open();
        self.ended.extend(later.ended);
        self.open = later.open;
        if self.ended.len() > self.most.saturating_mul(2) {
            self.prune();
        }
    }

    fn end_open(&mut self) {
        self.ended.extend(std::mem::take(&mut self.open).into_values());
    }

    fn prune(&mut self) {
        self.ended.sort_by_key(|it| it.stretch.rank());
        self.ended.truncate(self.most);
    }

    pub fn stalls(mut self, model: &Model) -> Vec<Stall> {
        self.end_open();
        self.prune();
        self.ended.into_iter().map(|it| it.stall(model)).collect()
    }
}
