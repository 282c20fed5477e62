//! The kernel events that Syncline understands, whichever tracer recorded them.

use syncline_event::{Segment, Tid};

use crate::{ExitReason, Syscall, TaskState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelEvent {
    Switch {
        prev: Tid,
        next: Tid,
        prev_state: TaskState,
    },
    Waking {
        tid: Tid,
        target_cpu: Option<u32>,
        stage: WakeStage,
    },
    Migrate {
        tid: Tid,
        to_cpu: u32,
    },
    /// `process` is the child's, and `vtid` its id in its own PID namespace. Only LTTng gives them.
    Fork {
        parent: Tid,
        child: Tid,
        process: Option<Tid>,
        vtid: Option<Tid>,
    },
    /// LTTng's list of the threads that exist. `vtid` is the id in a PID namespace.
    ProcessState {
        tid: Tid,
        process: Option<Tid>,
        vtid: Option<Tid>,
    },
    /// A thread takes a new name, which [`Vocabulary::names`](crate::Vocabulary::names) gives.
    Rename {
        tid: Tid,
    },
    /// The guest runs only between this and the next exit. It may not run for all of that time, because POWER's PR
    /// KVM also traces an entry before it returns to QEMU. `vcpu` is KVM's id, which can differ from the guest's
    /// CPU number.
    VmEntry {
        vcpu: Option<u32>,
    },
    VmExit {
        reason: ExitReason,
    },
    /// The last exit was a halt. MIPS and LoongArch report this in a separate event.
    VmHalt,
    /// KVM returns to the program that runs the guest, such as QEMU.
    UserspaceExit,
    /// A guest enters or leaves a guest of its own.
    NestedVmExit,
    /// A stage of a suspend, or of the resume.
    Suspend,
    VmInjection {
        vector: u32,
    },
    /// KVM emulates a guest's write to an MSR.
    HostMsrWrite {
        msr: u32,
        value: u64,
    },
    /// This kernel has written an MSR. It is stamped after the instruction.
    GuestMsrWrite {
        msr: u32,
        value: u64,
    },
    /// `now` was read from the timer's own clock, before the stamp.
    TimerExpired {
        now: i64,
    },
    /// A timer was started, was cancelled or has run: the hardware timer may be set next.
    TimerSet,
    Idle {
        entering: bool,
    },
    /// Only x86's own interrupts have a `vector`: a device's handler has a Linux number instead.
    InterruptEnter {
        vector: Option<u32>,
        soft: bool,
    },
    InterruptExit {
        soft: bool,
    },
    SyscallEnter {
        call: Syscall,
    },
    SyscallExit {
        call: Syscall,
        result: Option<i64>,
    },
    TcpSent(Segment),
    TcpReceived(Segment),
}

/// Which of the scheduler's three wake-up events it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WakeStage {
    /// `sched_waking`: in the waker's context. The CPU is the one that the thread last ran on.
    Begun,
    /// `sched_wakeup`: the thread is on the run queue of that CPU.
    Queued,
    /// `sched_wakeup_new`: a new thread is on the run queue of that CPU.
    New,
}

/// Which [`KernelEvent`] a kind of event can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    Switch,
    Waking,
    Migrate,
    Fork,
    ProcessState,
    Rename,
    VmEntry,
    /// MIPS repeats this event while it handles an exit, so only the first one after an entry ends the window.
    VmExit,
    VmHalt,
    UserspaceExit,
    NestedVmExit,
    Suspend,
    VmInjection,
    HostMsrWrite,
    GuestMsrWrite,
    TimerExpired,
    TimerSet,
    Idle,
    InterruptEnter,
    InterruptExit,
    SyscallEnter,
    SyscallExit,
    TcpSent,
    TcpReceived,
}

/// Whether a write to this MSR sets a timer, to a value that is nearly unique: the TSC deadline, and the
/// x2APIC's initial count.
pub fn is_timer_register(msr: u32) -> bool {
    matches!(msr, 0x6e0 | 0x838)
}
