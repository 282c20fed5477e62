//! Recognising a kind of event by its name, and finding its fields.

use syncline_event::EventKind;

use crate::exit_fields::ExitFields;
use crate::fields::{Field, bare_name, find};
use crate::syscall::Call;
use crate::{Topic, WakeStage};

/// The fields that hold a thread's id and its name.
pub(crate) type NameFields = [Option<(Field, Field)>; 2];

/// A kind of event that we understand, with the indices of the fields that we need.
#[derive(Clone, Copy, Debug)]
pub(crate) enum EventFields {
    Switch { prev: Field, next: Field, state: Option<Field> },
    Waking { tid: Field, cpu: Option<Field>, stage: WakeStage },
    Migrate { tid: Field, cpu: Field },
    Fork { parent: Field, child: Field, process: Option<Field>, vtids: Option<Field> },
    ProcessState { tid: Field, process: Option<Field>, vtid: Option<Field> },
    Rename { tid: Field },
    VmEntry { vcpu: Option<Field> },
    VmExit(ExitFields),
    VmHalt,
    UserspaceExit,
    NestedVmExit,
    Suspend,
    VmInjection { vector: Field },
    HostMsr { write: Field, msr: Field, value: Field },
    GuestMsrWrite { msr: Field, value: Field },
    TimerExpired { now: Field },
    TimerSet,
    Idle { state: Field },
    InterruptEnter { vector: Option<Field>, soft: bool },
    InterruptExit { soft: bool },
    SyscallEnter { call: Call, fd: Option<Field>, count: Option<Field> },
    SyscallExit { call: Call, result: Option<Field> },
    RawSyscallEnter { number: Field, arguments: Option<Field> },
    RawSyscallExit { number: Field, result: Option<Field> },
    Packet { sent: bool, header: Field },
    SocketPacket { sent: bool, seq: Field, ack: Field, flags: Field },
}

/// The system call in the name of an event that enters one. LTTng before 2.6 calls that `sys_write`.
pub(crate) fn entered_call(event: &str) -> Option<&str> {
    let event = event.trim_start_matches("compat_");
    ["sys_enter_", "syscall_entry_", "sys_"].iter().find_map(|prefix| event.strip_prefix(prefix))
}

impl EventFields {
    /// `None` for a kind that is not understood, or that lacks a field that it needs.
    pub fn of(kind: &EventKind) -> Option<Self> {
        let field = |name| kind.field_index(name);
        let any = |names| find(kind, names);
        let tid = || any(&["tid", "pid"]);
        let waking = |stage| Some(Self::Waking { tid: tid()?, cpu: any(&["target_cpu", "cpu"]), stage });
        let name = bare_name(kind);
        Some(match name {
            "sched_switch" => Self::Switch {
                prev: any(&["prev_tid", "prev_pid"])?,
                next: any(&["next_tid", "next_pid"])?,
                state: field("prev_state"),
            },
            "sched_waking" => waking(WakeStage::Begun)?,
            "sched_wakeup" => waking(WakeStage::Queued)?,
            "sched_wakeup_new" => waking(WakeStage::New)?,
            "sched_migrate_task" => Self::Migrate { tid: tid()?, cpu: field("dest_cpu")? },
            "sched_process_fork" => Self::Fork {
                parent: any(&["parent_tid", "parent_pid", "pid"])?,
                child: any(&["child_tid", "child_pid"])?,
                process: field("child_tid").and(field("child_pid")),
                vtids: field("vtids"),
            },
            "lttng_statedump_process_state" | "lttng_statedump_process_pid_ns" => {
                Self::ProcessState { tid: field("tid")?, process: field("pid"), vtid: field("vtid") }
            }
            // Some kernels omit the thread id. We cannot assume the current thread, since one thread can rename
            // another.
            "task_rename" => Self::Rename { tid: tid()? },
            "kvm_entry" | "kvm_x86_entry" | "kvm_enter" | "kvm_reenter" | "kvm_guest_enter"
            | "kvm_book3s_reenter" => Self::VmEntry { vcpu: any(&["vcpu_id", "vcpu"]) },
            "kvm_s390_sie_enter" => Self::VmEntry { vcpu: field("id") },
            "kvm_exit" | "kvm_x86_exit" => Self::VmExit(ExitFields::of_kvm_exit(kind)),
            "kvm_s390_sie_exit" => Self::VmExit(ExitFields::S390 { code: field("icptcode") }),
            "kvm_guest_exit" => {
                Self::VmExit(ExitFields::Power { trap: field("trap"), ceded: field("ceded") })
            }
            "kvm_exit_idle" => Self::VmHalt,
            "kvm_userspace_exit" => Self::UserspaceExit,
            "kvm_nested_vmexit"
            | "kvm_nested_vmrun"
            | "kvm_nested_vmenter"
            | "kvm_x86_nested_vmexit"
            | "kvm_x86_nested_vmrun" => Self::NestedVmExit,
            "kvm_inj_virq" | "kvm_x86_inj_virq" => Self::VmInjection { vector: any(&["vector", "irq"])? },
            "kvm_msr" | "kvm_x86_msr" => {
                Self::HostMsr { write: field("write")?, msr: field("ecx")?, value: field("data")? }
            }
            "write_msr" | "msr_write_msr" => Self::GuestMsrWrite { msr: field("msr")?, value: field("val")? },
            "cpu_idle" | "power_cpu_idle" => Self::Idle { state: field("state")? },
            "suspend_resume" | "power_suspend_resume" | "machine_suspend" | "power_machine_suspend" => {
                Self::Suspend
            }
            "irq_handler_entry" => Self::InterruptEnter { vector: None, soft: false },
            "irq_handler_exit" => Self::InterruptExit { soft: false },
            "softirq_entry" | "irq_softirq_entry" => Self::InterruptEnter { vector: None, soft: true },
            "softirq_exit" | "irq_softirq_exit" => Self::InterruptExit { soft: true },
            "sys_enter" => Self::RawSyscallEnter { number: any(&["id", "NR"])?, arguments: field("args") },
            "sys_exit" => Self::RawSyscallExit { number: any(&["id", "NR"])?, result: field("ret") },
            "exit_syscall" => Self::SyscallExit { call: Call::Other, result: field("ret") },
            "net_dev_queue" | "net_if_receive_skb" | "netif_receive_skb" => {
                Self::Packet { sent: name == "net_dev_queue", header: field("network_header")? }
            }
            "inet_sock_local_out" | "inet_sock_local_in" => Self::SocketPacket {
                sent: name == "inet_sock_local_out",
                seq: field("seq")?,
                ack: field("ack_seq")?,
                flags: field("flags")?,
            },
            _ => Self::timer(kind).or_else(|| Self::syscall(kind)).or_else(|| Self::vector(kind))?,
        })
    }

    fn timer(kind: &EventKind) -> Option<Self> {
        match bare_name(kind).trim_start_matches("timer_") {
            "hrtimer_expire_entry" => Some(Self::TimerExpired { now: kind.field_index("now")? }),
            "hrtimer_start" | "hrtimer_cancel" | "hrtimer_expire_exit" => Some(Self::TimerSet),
            _ => None,
        }
    }

    fn syscall(kind: &EventKind) -> Option<Self> {
        let name = bare_name(kind).trim_start_matches("compat_");
        let after = |prefixes: &[&str]| prefixes.iter().find_map(|prefix| name.strip_prefix(prefix));
        let result = kind.field_index("ret");
        if let Some(call) = after(&["sys_exit_", "syscall_exit_"]) {
            return Some(Self::SyscallExit { call: Call::named(call), result });
        }
        let call = Call::named(entered_call(name)?);
        Some(Self::SyscallEnter { call, fd: kind.field_index("fd"), count: kind.field_index("count") })
    }

    /// x86's `irq_vectors`, whose text form does not name its subsystem.
    fn vector(kind: &EventKind) -> Option<Self> {
        let vector = kind.field_index("vector").filter(|_| !kind.name.contains("kvm"))?;
        match kind.name.rsplit('_').next()? {
            "entry" => Some(Self::InterruptEnter { vector: Some(vector), soft: false }),
            "exit" => Some(Self::InterruptExit { soft: false }),
            _ => None,
        }
    }

    pub fn topic(self) -> Topic {
        match self {
            Self::Switch { .. } => Topic::Switch,
            Self::Waking { .. } => Topic::Waking,
            Self::Migrate { .. } => Topic::Migrate,
            Self::Fork { .. } => Topic::Fork,
            Self::ProcessState { .. } => Topic::ProcessState,
            Self::Rename { .. } => Topic::Rename,
            Self::VmEntry { .. } => Topic::VmEntry,
            Self::VmExit(_) => Topic::VmExit,
            Self::VmHalt => Topic::VmHalt,
            Self::UserspaceExit => Topic::UserspaceExit,
            Self::NestedVmExit => Topic::NestedVmExit,
            Self::Suspend => Topic::Suspend,
            Self::VmInjection { .. } => Topic::VmInjection,
            Self::HostMsr { .. } => Topic::HostMsrWrite,
            Self::GuestMsrWrite { .. } => Topic::GuestMsrWrite,
            Self::TimerExpired { .. } => Topic::TimerExpired,
            Self::TimerSet => Topic::TimerSet,
            Self::Idle { .. } => Topic::Idle,
            Self::InterruptEnter { .. } => Topic::InterruptEnter,
            Self::InterruptExit { .. } => Topic::InterruptExit,
            Self::SyscallEnter { .. } | Self::RawSyscallEnter { .. } => Topic::SyscallEnter,
            Self::SyscallExit { .. } | Self::RawSyscallExit { .. } => Topic::SyscallExit,
            Self::Packet { sent: true, .. } | Self::SocketPacket { sent: true, .. } => Topic::TcpSent,
            Self::Packet { .. } | Self::SocketPacket { .. } => Topic::TcpReceived,
        }
    }

    pub fn names(self, kind: &EventKind) -> NameFields {
        let pair = |tid, name| Some((tid, kind.field_index(name)?));
        match self {
            Self::Switch { prev, next, .. } => [pair(prev, "prev_comm"), pair(next, "next_comm")],
            Self::Waking { tid, .. } | Self::Migrate { tid, .. } => [pair(tid, "comm"), None],
            Self::Fork { child, .. } => [pair(child, "child_comm"), None],
            Self::ProcessState { tid, .. } => [pair(tid, "name"), None],
            Self::Rename { tid } => [pair(tid, "newcomm"), None],
            _ => [None, None],
        }
    }
}
