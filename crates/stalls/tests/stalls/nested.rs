use syncline_sim::state::{PREEMPTED, RUNNABLE, SLEEPING};
use syncline_sim::{Script, exit};
use syncline_stalls::{Account, Query, Report};

use crate::support::*;

const MID: i32 = 11;
const LEAF: i32 = 21;

fn report() -> Report {
    let mut host = Script::kernel("host.dat");
    host.thread(30, "backup").sched_switch(0, 0, 0, RUNNABLE, MID).kvm_entry(0, 0, MID, 0);
    // The leaf's write goes to the host, on to mid, and back through the host.
    host.kvm_exit(100, 0, MID, 0, exit::MSR_WRITE).kvm_entry(110, 0, MID, 0);
    host.kvm_exit(145, 0, MID, 0, exit::VMRESUME).kvm_entry(160, 0, MID, 0);
    host.kvm_exit(200, 0, MID, 0, exit::EXTERNAL_INTERRUPT).sched_switch(202, 0, MID, PREEMPTED, 30);
    host.sched_switch(262, 0, 30, PREEMPTED, MID).kvm_entry(264, 0, MID, 0);
    host.kvm_exit(520, 0, MID, 0, exit::HLT).sched_switch(521, 0, MID, SLEEPING, 30);
    host.sched_waking(700, 0, 30, MID, 0).sched_switch(800, 0, 30, SLEEPING, MID).kvm_entry(801, 0, MID, 0);
    mark(&mut host, 1000, 0, MID);

    let mut mid = Script::kernel("mid.dat");
    mid.thread(40, "cron").sched_switch(0, 0, 0, RUNNABLE, LEAF).kvm_entry(0, 0, LEAF, 0);
    mid.kvm_exit(115, 0, LEAF, 0, exit::MSR_WRITE).kvm_entry(140, 0, LEAF, 0);
    mid.kvm_exit(300, 0, LEAF, 0, exit::EXTERNAL_INTERRUPT).sched_switch(303, 0, LEAF, PREEMPTED, 40);
    mid.sched_switch(383, 0, 40, SLEEPING, LEAF).kvm_entry(386, 0, LEAF, 0);
    mid.kvm_exit(505, 0, LEAF, 0, exit::HLT).sched_switch(510, 0, LEAF, SLEEPING, 0);
    mid.sched_waking(810, 0, 0, LEAF, 0).sched_switch(818, 0, 0, RUNNABLE, LEAF).kvm_entry(820, 0, LEAF, 0);
    mark(&mut mid, 1000, 0, LEAF);

    let mut leaf = Script::kernel("leaf.dat");
    leaf.thread(1, "app");
    mark(&mut leaf, 0, 0, 1);
    leaf.sched_switch(500, 0, 1, SLEEPING, 0)
        .sched_waking(825, 0, 0, 1, 0)
        .sched_switch(830, 0, 0, RUNNABLE, 1);
    mark(&mut leaf, 1000, 0, 1);

    let machines = [
        machine("host", None, &[]),
        machine("mid", Some(0), &[(0, MID)]),
        machine("leaf", Some(1), &[(0, LEAF)]),
    ];
    model([host, mid, leaf].into_iter().zip(machines)).account(&Query::default())
}

#[test]
fn a_nested_task_loses_time_at_both_levels() {
    let report = report();
    let app = task(&report, "leaf", "app");
    assert_eq!(parts(app), "running 470, hypervisor 63, preempted 140, woken 108, queued 5, asleep 214");
    assert_eq!(
        causes(&report, "leaf", app),
        [
            "100 woken on host, behind host's backup-30",
            "80 preempted on mid by mid's cron-40",
            "60 preempted on host by host's backup-30",
            "25 hypervisor on mid: MSR_WRITE",
            "15 hypervisor on host: VMRESUME",
            "10 hypervisor on host: MSR_WRITE",
            "8 woken on mid, CPU still idle",
            "6 hypervisor on mid: EXTERNAL_INTERRUPT",
            "5 queued, CPU still idle",
            "4 hypervisor on host: EXTERNAL_INTERRUPT",
            "2 hypervisor on mid: HLT",
            "1 hypervisor on host: HLT",
        ]
    );
}

#[test]
fn a_nested_stall_is_listed_once_and_for_the_innermost_task() {
    let stalls = report().stalls;
    let at_700: Vec<_> = stalls.iter().filter(|stall| stall.time == 700).collect();
    assert_eq!(at_700.len(), 1);
    assert_eq!((at_700[0].machine.as_str(), at_700[0].length), ("leaf", 101));
}
