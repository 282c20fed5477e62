//! What a task or a CPU can be doing.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use syncline_kernel::ExitReason;

use crate::{HandlerId, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Running,
    /// Machine `on` is handling an exit of its `thread`, or has put it to sleep over that. `exit` tells one
    /// of the thread's exits from the next.
    Hypervisor {
        on: usize,
        thread: TaskId,
        reason: ExitReason,
        exit: u32,
        asleep: bool,
    },
    /// Machine `on` is handling an interrupt of its own, on the CPU that runs the vCPU.
    Interrupt {
        on: usize,
        handler: HandlerId,
    },
    /// `thread` of machine `on` is on the run queue of `cpu`.
    Waiting {
        on: usize,
        thread: TaskId,
        cpu: u32,
        woken: bool,
        behind: Option<Rival>,
    },
    /// The vCPU is still halted, though a timer of its guest is due.
    Overdue {
        on: usize,
        thread: TaskId,
    },
    Halted,
    Blocked,
    Asleep,
    /// A physical CPU has nothing to run.
    Idle,
    NotRecorded {
        on: usize,
    },
}

impl State {
    /// Whether a vCPU in this state has work to do, and its host keeps it from that.
    #[inline(always)]
    pub(crate) fn is_held_up(&self) -> bool {
        matches!(
            self,
            Self::Hypervisor { .. } | Self::Interrupt { .. } | Self::Waiting { .. } | Self::Overdue { .. }
        )
    }

    /// If it is in the hypervisor: the state that all such exits share, which has 0 for the `exit`, and that number.
    #[inline(always)]
    pub fn without_exit(&self) -> Option<(Self, u32)> {
        let &Self::Hypervisor { on, thread, reason, exit, asleep } = self else { return None };
        Some((Self::Hypervisor { on, thread, reason, exit: 0, asleep }, exit))
    }
}

/// Tallies look up a state for each slice, so this mixes only the fields in which the states of one walk differ.
impl Hash for State {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match *self {
            Self::Hypervisor { thread, reason, exit, .. } => (thread ^ exit, reason).hash(hasher),
            Self::Interrupt { handler, .. } => handler.hash(hasher),
            Self::Waiting { thread, cpu, woken, behind, .. } => {
                let (task, inside) =
                    behind.map_or((0, 0), |it| (it.task, it.inside.map_or(0, |(_, task)| task)));
                hasher.write_u64(u64::from(task) << 32 | u64::from(inside));
                hasher.write_u64(u64::from(thread) << 32 | u64::from(cpu) << 1 | u64::from(woken));
            }
            _ => std::mem::discriminant(self).hash(hasher),
        }
    }
}

/// Who had the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rival {
    pub relation: Relation,
    pub task: TaskId,
    /// If it is a traced vCPU: the machine and the task that it was running, at the innermost level.
    pub inside: Option<(usize, TaskId)>,
}

/// What the thread that had the CPU is to the one that waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    SiblingVcpu,
    /// Another thread of the guest's own QEMU.
    OwnMonitor,
    OtherGuest,
    /// A vCPU, where nothing tells whether it is a sibling.
    Vcpu,
    Task,
    /// The CPU was idle and had yet to switch.
    Idle,
}
