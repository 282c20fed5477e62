//! Which thread was on a CPU between two of its context switches.
//!
//! [`Coverage`] has the rules. Here they are applied on the timeline.

use syncline_clock::Time;
use syncline_event::Tid;
use syncline_kernel::{Coverage, Run, TaskState};

use crate::Period;
use crate::cpu_event::{CpuEvent, What};

/// A thread was on a CPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stay {
    pub tid: Tid,
    pub span: Period,
    pub cpu: u32,
    /// If not, it starts at the edge of a hole and the thread may have run before.
    pub switched_in: bool,
    /// `None` if it ends at the edge of a hole.
    pub switched_out: Option<TaskState>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Switch {
    pub time: Time,
    pub record: u32,
    pub prev: Tid,
    pub next: Tid,
    pub prev_state: TaskState,
}

impl Switch {
    /// They stand before a CPU's first switch and after its last.
    pub const BEFORE_ALL: Self =
        Self { time: Period::ALWAYS.start, record: 0, prev: 0, next: 0, prev_state: TaskState::Unknown };
    pub const AFTER_ALL: Self = Self { time: Period::ALWAYS.end, ..Self::BEFORE_ALL };

    pub fn of(event: &CpuEvent) -> Option<Self> {
        let What::Switch { prev, next, prev_state } = event.what else { return None };
        Some(Self { time: event.time, record: event.record, prev, next, prev_state })
    }
}

/// Two consecutive switches of a CPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SwitchPair {
    pub cpu: u32,
    pub span: Period,
    /// That of the second switch.
    pub record: u32,
    /// The thread that the first switch runs.
    pub entered: Tid,
    /// The thread that the second takes off the CPU, and its state.
    pub left: Tid,
    pub state: TaskState,
}

impl SwitchPair {
    pub fn new(cpu: u32, first: Switch, second: Switch) -> Self {
        Self {
            cpu,
            span: Period::new(first.time, second.time),
            record: second.record,
            entered: first.next,
            left: second.prev,
            state: second.prev_state,
        }
    }

    /// Whether one of its switches is only the start or the end of the trace.
    pub fn is_at_an_end(&self) -> bool {
        self.span.start == Switch::BEFORE_ALL.time || self.span.end == Switch::AFTER_ALL.time
    }

    /// The start of the trace comes before any period.
    pub fn starts_before(&self, period: Period) -> bool {
        self.span.start < period.start || self.span.start == Switch::BEFORE_ALL.time
    }

    /// Whether a switch must be missing between the two.
    pub fn disagrees(&self) -> bool {
        self.entered != self.left && !self.is_at_an_end()
    }
}

/// Events of `cpu`, or of every CPU, were lost. An end that is `None` is that of the trace.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loss {
    pub cpu: Option<u32>,
    pub after: Option<Time>,
    pub before: Option<Time>,
}

/// When one CPU was recorded.
#[derive(Debug, Default)]
pub(crate) struct CpuCoverage {
    pub recorded: Coverage<Time>,
    /// The time of the whole trace, if the CPU's first and last thread may be taken to have run for the rest of it.
    whole: Option<Period>,
}

impl CpuCoverage {
    /// `own` is the time of the CPU's events.
    pub fn new(own: Period, whole: Option<Period>, losses: &[Loss], pauses: &[Period]) -> Self {
        let losses: Vec<_> = losses.iter().map(|loss| (loss.after, loss.before)).collect();
        let pauses: Vec<_> = pauses.iter().map(|pause| (pause.start, pause.end)).collect();
        Self { recorded: Coverage::new((own.start, own.end), &losses, &pauses), whole }
    }

    /// One stay if the switches agree and nothing is missing between them, and otherwise up to two.
    #[inline]
    pub fn stays(&self, pair: &SwitchPair) -> impl Iterator<Item = Stay> + use<> {
        let SwitchPair { cpu, span, entered, left, state, .. } = *pair;
        // Nothing was recorded at the time of the switches that stand for the trace's ends.
        let mut runs = self.recorded.runs(Some((span.start, entered)), Some((span.end, left, state)));
        if let Some(whole) = self.whole.filter(|_| pair.is_at_an_end()) {
            runs.iter_mut().flatten().for_each(|run| self.recorded.extend(run, (whole.start, whole.end)));
        }
        let stay = move |Run { start, end, tid, switched_in, switched_out }| Stay {
            tid,
            span: Period::new(start, end),
            cpu,
            switched_in,
            switched_out,
        };
        let [earlier, later] = runs;
        earlier.into_iter().chain(later).map(stay)
    }

    /// The part of the pair's time that no stay covers.
    pub fn hole(&self, pair: &SwitchPair) -> Period {
        self.stays(pair).fold(pair.span, |hole, stay| match stay.switched_in {
            true => Period::new(stay.span.end, hole.end),
            false => Period::new(hole.start, stay.span.start),
        })
    }
}
