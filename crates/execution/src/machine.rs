//! One machine's CPUs and tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_event::Tid;

use crate::decode::Sample;
use crate::{
    DiskRequest, Exit, Handled, Handler, HandlerId, IDLE, Listed, Mode, Origin, Packet, Period, Slices,
    Status, TaskId, Timer, Track, VcpuStates,
};

/// One thread, from its birth to its death. An id that is used again gives another task.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub tid: Tid,
    pub process: Option<Tid>,
    /// The last that it had.
    pub name: String,
    /// Set if it was forked during the recording.
    pub born: Option<Time>,
    pub statuses: Track<Status>,
    /// In order. One that came while the thread was still on its CPU ends no sleep.
    pub wakeups: Vec<Origin>,
    /// Only a vCPU's thread has these, and `exits`.
    pub modes: Option<Track<Mode>>,
    pub exits: Vec<Exit>,
    /// The idle CPU that is on its way to run this task.
    pub awaited_on: Track<Option<u32>>,
    /// An index into the model's virtual machines, and which CPU of it this thread runs.
    pub vcpu: Option<(usize, u32)>,
    /// The virtual machine whose monitor (QEMU) this thread belongs to.
    pub monitor_of: Option<usize>,
    /// From when none of its stays and crossings is left out of the window.
    pub(crate) followed_from: Time,
    /// Worked out by the first walk of its vCPU.
    pub(crate) vcpu_states: OnceLock<VcpuStates>,
}

/// As ftrace writes a task: `worker-0-192`.
pub fn task_label(name: &str, tid: Option<Tid>) -> String {
    match tid {
        Some(tid) if tid != 0 => format!("{name}-{tid}"),
        _ => name.into(),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cpu {
    pub tasks: Track<Option<TaskId>>,
    /// When it is idle, and no task is waiting for it to wake.
    pub idle: Track<bool>,
    /// On a guest, the task of its host that runs it.
    pub thread: Option<TaskId>,
    /// The innermost handler that is running.
    pub interrupts: Track<Option<HandlerId>>,
    /// In order of their starts.
    pub handled: Vec<Handled>,
    /// When a timer was due and its interrupt had yet to come.
    pub overdue: Track<bool>,
}

impl Cpu {
    /// Those of one of `cpus`. They are empty if it is not among them.
    #[inline]
    pub(crate) fn interrupts_in(cpus: &BTreeMap<u32, Self>, number: u32) -> &Track<Option<HandlerId>> {
        static NONE: Track<Option<HandlerId>> = Track::new();
        cpus.get(&number).map_or(&NONE, |cpu| &cpu.interrupts)
    }
}

/// Which events a machine's traces hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Recorded {
    pub switches: bool,
    pub wakings: bool,
    pub crossings: bool,
    pub interrupts: bool,
    /// Whether a wake-up by an interrupt can always be told from one by the task that it interrupted.
    pub contexts: bool,
    pub packets: bool,
    pub disk_requests: bool,
    /// Whether Xenomai sets the hardware timer.
    pub cobalt_timers: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub name: String,
    pub parent: Option<usize>,
    /// `None` if none of its traces is of use.
    pub span: Option<Period>,
    pub recorded: Recorded,
    /// Events that its traces counted, and neither hold nor mark as lost.
    pub unmarked: u64,
    pub architecture: Option<&'static str>,
    pub cpus: BTreeMap<u32, Cpu>,
    /// CPUs that tasks were sent to, and of which nothing was recorded.
    pub unseen_cpus: BTreeSet<u32>,
    pub tasks: Vec<Task>,
    /// Each thread id's tasks, with the time after which each is dead.
    pub lives: FxHashMap<Tid, Vec<(Time, TaskId)>>,
    pub handlers: Vec<Handler>,
    /// In order of CPU and time, as are `packets` and `disk_requests`.
    pub timers: Vec<Timer>,
    pub packets: Vec<Packet>,
    pub disk_requests: Vec<DiskRequest>,
    /// The events of the model's period that [`Detail::listed`](crate::Detail::listed) asks for, in order of time. They
    /// come only from the traces that the model is read from.
    pub listed: Vec<Listed>,
    /// An event of a second scheduler whose switches are not understood.
    pub other_scheduler: Option<String>,
    pub(crate) samples: Vec<Sample>,
}

impl Machine {
    /// The innermost handler on a CPU, in slices that cover `span`.
    #[inline]
    pub fn interrupts(&self, cpu: u32, span: Period) -> Slices<'_, Option<HandlerId>> {
        self.interrupts_of(cpu).slices(span)
    }

    /// The innermost handler on a CPU at each time.
    #[inline]
    pub fn interrupts_of(&self, cpu: u32) -> &Track<Option<HandlerId>> {
        Cpu::interrupts_in(&self.cpus, cpu)
    }

    /// The task that had this id then, or else the last that had it.
    #[inline]
    pub fn task_of(&self, tid: Tid, time: Time) -> Option<TaskId> {
        self.task_until(tid, time).0
    }

    /// With the last time that gives the same answer.
    #[inline]
    pub(crate) fn task_until(&self, tid: Tid, time: Time) -> (Option<TaskId>, Time) {
        if tid == 0 {
            return (Some(IDLE), Period::ALWAYS.end);
        }
        let lives = self.lives.get(&tid).map_or(&[][..], Vec::as_slice);
        match lives.get(lives.partition_point(|&(dead_after, _)| dead_after < time)) {
            Some(&(dead_after, id)) => (Some(id), dead_after),
            None => (lives.last().map(|&(_, id)| id), Period::ALWAYS.end),
        }
    }

    #[inline]
    pub fn task(&self, id: TaskId) -> &Task {
        &self.tasks[id as usize]
    }

    /// The greatest error of its events in and next to `span`. `u64::MAX` is no bound.
    pub fn error(&self, span: Period) -> u64 {
        let first = self.samples.partition_point(|sample| sample.time < span.start).saturating_sub(1);
        let after = self.samples.partition_point(|sample| sample.time <= span.end) + self.cpus.len().max(1);
        self.samples.iter().take(after).skip(first).map(|sample| sample.error).max().unwrap_or(0)
    }
}
