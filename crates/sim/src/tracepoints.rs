//! The x86 kernel's tracepoints that simulations use, with their real names and fields.

use std::borrow::Cow;
use std::collections::BTreeMap;

use syncline_event::Tid;

/// Intel's exit reasons.
pub mod exit {
    pub const EXTERNAL_INTERRUPT: u32 = 1;
    pub const HLT: u32 = 12;
    pub const VMRESUME: u32 = 24;
    pub const IO_INSTRUCTION: u32 = 30;
    pub const MSR_WRITE: u32 = 32;
}

/// Values of `sched_switch.prev_state`, as Linux has had them since 4.14.
pub mod state {
    pub const RUNNABLE: i64 = 0;
    pub const SLEEPING: i64 = 1;
    pub const UNINTERRUPTIBLE: i64 = 2;
    pub const PREEMPTED: i64 = 0x100;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CType {
    Int,
    U32,
    Long,
    U64,
    /// `char[16]`. Its value in a [`Hit`] is the thread's id.
    Comm,
}

pub(crate) struct Format {
    pub system: &'static str,
    pub name: &'static str,
    pub fields: &'static [(&'static str, CType)],
}

/// One firing of a tracepoint.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub tracepoint: Tracepoint,
    pub values: [i64; 8],
}

macro_rules! tracepoints {
    ($($variant:ident $system:literal $name:literal { $($field:ident: $type:ident),* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Tracepoint { $($variant),* }

        pub(crate) const FORMATS: &[Format] = &[$(
            Format { system: $system, name: $name, fields: &[$((stringify!($field), CType::$type)),*] }
        ),*];
    };
}

tracepoints! {
    SchedSwitch "sched" "sched_switch" {
        prev_comm: Comm, prev_pid: Int, prev_prio: Int, prev_state: Long,
        next_comm: Comm, next_pid: Int, next_prio: Int
    }
    SchedWaking "sched" "sched_waking" { comm: Comm, pid: Int, prio: Int, target_cpu: Int }
    SchedMigrateTask "sched" "sched_migrate_task" {
        comm: Comm, pid: Int, prio: Int, orig_cpu: Int, dest_cpu: Int
    }
    KvmEntry "kvm" "kvm_entry" { vcpu_id: U32, rip: U64 }
    KvmExit "kvm" "kvm_exit" {
        exit_reason: U32, guest_rip: U64, isa: U32, info1: U64, info2: U64,
        intr_info: U32, error_code: U32, vcpu_id: U32
    }
    KvmMsr "kvm" "kvm_msr" { write: U32, ecx: U32, data: U64, exception: U32 }
    KvmInjVirq "kvm" "kvm_inj_virq" { vector: U32, soft: U32, reinjected: U32 }
    WriteMsr "msr" "write_msr" { msr: U32, val: U64, failed: Int }
    HrtimerStart "timer" "hrtimer_start" {
        hrtimer: U64, function: U64, expires: Long, softexpires: Long, mode: U32
    }
    HrtimerExpireEntry "timer" "hrtimer_expire_entry" { hrtimer: U64, now: Long, function: U64 }
    HrtimerExpireExit "timer" "hrtimer_expire_exit" { hrtimer: U64 }
    LocalTimerEntry "irq_vectors" "local_timer_entry" { vector: Int }
    LocalTimerExit "irq_vectors" "local_timer_exit" { vector: Int }
    RescheduleEntry "irq_vectors" "reschedule_entry" { vector: Int }
    RescheduleExit "irq_vectors" "reschedule_exit" { vector: Int }
    CpuIdle "power" "cpu_idle" { state: U32, cpu_id: U32 }
    SysEnter "raw_syscalls" "sys_enter" { id: Long }
    SysExit "raw_syscalls" "sys_exit" { id: Long, ret: Long }
}

impl Tracepoint {
    pub fn format(self) -> &'static Format {
        &FORMATS[self as usize]
    }

    /// Fields beyond `leading` are zero.
    pub fn hit<const N: usize>(self, leading: [i64; N]) -> Hit {
        let mut values = [0; 8];
        values[..N].copy_from_slice(&leading);
        Hit { tracepoint: self, values }
    }
}

const PRIORITY: i64 = 120;
const KERNEL_TEXT: i64 = 0xffff_ffff_8100_0000_u64 as i64;
const HRTIMER: i64 = 0xffff_8880_0001_f000_u64 as i64;

impl Hit {
    pub fn sched_switch(prev: Tid, prev_state: i64, next: Tid) -> Self {
        let (prev, next) = (prev.into(), next.into());
        Tracepoint::SchedSwitch.hit([prev, prev, PRIORITY, prev_state, next, next, PRIORITY])
    }

    pub fn sched_waking(woken: Tid, target_cpu: u32) -> Self {
        Tracepoint::SchedWaking.hit([woken.into(), woken.into(), PRIORITY, target_cpu.into()])
    }

    pub fn sched_migrate_task(moved: Tid, from: u32, to: u32) -> Self {
        Tracepoint::SchedMigrateTask.hit([moved.into(), moved.into(), PRIORITY, from.into(), to.into()])
    }

    pub fn kvm_entry(vcpu: u32) -> Self {
        Tracepoint::KvmEntry.hit([vcpu.into(), KERNEL_TEXT])
    }

    pub fn kvm_exit(vcpu: u32, reason: u32) -> Self {
        const VMX: i64 = 1;
        Tracepoint::KvmExit.hit([reason.into(), KERNEL_TEXT, VMX, 0, 0, 0, 0, vcpu.into()])
    }

    pub fn kvm_msr(msr: u32, value: u64) -> Self {
        Tracepoint::KvmMsr.hit([1, msr.into(), value as i64])
    }

    pub fn write_msr(msr: u32, value: u64) -> Self {
        Tracepoint::WriteMsr.hit([msr.into(), value as i64])
    }

    pub fn hrtimer_start(expires: i64) -> Self {
        Tracepoint::HrtimerStart.hit([HRTIMER, KERNEL_TEXT, expires, expires])
    }

    pub fn hrtimer_expire_entry(now: i64) -> Self {
        Tracepoint::HrtimerExpireEntry.hit([HRTIMER, now, KERNEL_TEXT])
    }

    pub fn hrtimer_expire_exit() -> Self {
        Tracepoint::HrtimerExpireExit.hit([HRTIMER])
    }
}

/// What a `comm` field holds for a thread.
pub(crate) fn comm(names: &BTreeMap<Tid, String>, tid: Tid, cpu: u32) -> Cow<'_, str> {
    match names.get(&tid) {
        Some(name) => name.into(),
        None if tid == 0 => format!("swapper/{cpu}").into(),
        None => format!("task{tid}").into(),
    }
}
