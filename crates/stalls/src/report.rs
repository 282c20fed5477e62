//! The answer to a query. Its JSON is a stored format: later releases read it as a baseline.
//!
//! Times are instants on the timeline, and lengths are in its unit.

use serde::{Deserialize, Serialize};
use syncline_event::Tid;
use syncline_execution::Relation;

/// The version of the JSON. Version 1 had no `late`, and counted a host's interrupts under exits.
pub const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// [`FORMAT_VERSION`].
    pub syncline_stalls: u32,
    /// `ns` or `ticks`.
    pub unit: String,
    /// The start and end of each range that was accounted for.
    pub ranges: Vec<(i64, i64)>,
    /// Their total length.
    pub length: u64,
    pub group: Group,
    /// A host comes before its guests.
    pub machines: Vec<MachineReport>,
    /// The longest first.
    pub stalls: Vec<Stall>,
    /// What the traces lack.
    pub missing: Vec<Missing>,
}

/// What one row of [`MachineReport::tasks`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    #[default]
    Thread,
    Process,
    Name,
    /// There are no rows for tasks, and stalls are those of vCPUs.
    Vcpu,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MachineReport {
    pub name: String,
    /// The machine that hosts it.
    pub parent: Option<String>,
    /// How many hosts it has: 2 for a nested guest.
    pub depth: usize,
    /// False for a guest that is known only from its host's trace.
    pub traced: bool,
    /// The greatest bound on its events in the ranges, and on its hosts'. `None` if there is none.
    pub error: Option<u64>,
    /// In order of their numbers.
    pub cpus: Vec<Row>,
    /// Those that ran or waited, the one that lost most first.
    pub tasks: Vec<Row>,
}

/// The time of a CPU, a task or a group of tasks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// For a vCPU, `name` and `tid` are those of its thread on the host. For a process, of its leader.
    pub name: String,
    pub tid: Option<Tid>,
    pub cpu: Option<u32>,
    /// How many threads or CPUs were added up.
    pub members: u32,
    /// The sum of the parts.
    pub total: u64,
    /// `hypervisor`, `preempted`, `woken` and `late` together.
    pub lost: u64,
    pub parts: Parts,
    /// How much of a task's running, or of a physical CPU's time, its own kernel spent in interrupt handlers.
    #[serde(default)]
    pub interrupts: Option<u64>,
    /// How much of `not_recorded` a guest's task was on a CPU while its host was not traced.
    #[serde(default)]
    pub unhosted: u64,
    /// What the lost and the queued time went to, the greatest first.
    pub causes: Vec<Share>,
    /// For a physical CPU, who ran on it, the greatest first.
    pub ran: Vec<Ran>,
}

/// A part is `None` where the events that tell it were not recorded. Its time is then in another part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parts {
    pub running: u64,
    pub hypervisor: Option<u64>,
    pub preempted: Option<u64>,
    pub woken: Option<u64>,
    /// A vCPU was still halted, though a timer of its guest was due.
    #[serde(default)]
    pub late: u64,
    pub halted: u64,
    /// A guest's task was on the guest's own run queue.
    pub queued: u64,
    pub blocked: u64,
    pub asleep: u64,
    pub idle: u64,
    pub not_recorded: u64,
}

/// The parts that have causes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Hypervisor,
    Preempted,
    Woken,
    Late,
    Queued,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cause {
    pub part: Part,
    /// The machine whose hypervisor or run queue it is.
    pub on: String,
    /// The exit's, for `hypervisor`.
    pub reason: Option<String>,
    /// In place of that, the host's own interrupt or softirq.
    #[serde(default)]
    pub interrupt: Option<String>,
    /// Who had the CPU, for the others, if that was recorded.
    pub by: Option<Culprit>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Culprit {
    pub relation: Relation,
    /// On the machine of the [`Cause`].
    pub thread: TaskName,
    /// If the thread is a vCPU of a guest that can be named.
    pub guest: Option<String>,
    /// What that vCPU was running, at the innermost level that was traced.
    pub task: Option<TaskName>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskName {
    pub machine: String,
    pub tid: Tid,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    #[serde(flatten)]
    pub cause: Cause,
    pub length: u64,
    /// How many exits, or else how many separate stretches.
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub name: String,
    /// `None` for a name that several threads share.
    pub tid: Option<Tid>,
    /// If the thread is a vCPU of a guest that can be named.
    pub guest: Option<String>,
    pub length: u64,
}

/// An unbroken stretch of lost time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stall {
    pub time: i64,
    pub length: u64,
    /// Each of its ends is within this of the truth. `None` if nothing limits it.
    pub error: Option<u64>,
    pub machine: String,
    pub cpu: Option<u32>,
    /// `None` for a stall of a vCPU, unless only its thread on the host tells which it is.
    pub task: Option<TaskName>,
    /// The greatest first.
    pub causes: Vec<Share>,
}

/// Events that would tell more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Missing {
    pub machine: String,
    /// Empty if recording more would not help.
    pub enable: Vec<String>,
    /// A whole sentence.
    pub effect: String,
}
