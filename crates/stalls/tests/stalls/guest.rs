use syncline_execution::Model;
use syncline_sim::state::{PREEMPTED, RUNNABLE, SLEEPING};
use syncline_sim::{MS, Script, exit};
use syncline_stalls::{Account, Group, Query, Style};

use crate::support::*;

const WEB: i32 = 11;
const SIBLING: i32 = 12;
const QEMU: i32 = 10;
const DB: i32 = 21;
const BACKUP: i32 = 30;

/// One CPU, on which web's vCPU 0 meets every kind of loss between 0 and 2000.
pub fn host(wakings: bool) -> Script {
    let mut host = Script::kernel("host.dat");
    host.thread(WEB, "CPU 0/KVM").thread(SIBLING, "CPU 1/KVM").thread(DB, "CPU 0/KVM");
    host.thread(QEMU, "qemu-system-x86").thread(BACKUP, "backup");
    host.process(WEB, QEMU).process(SIBLING, QEMU).process(QEMU, QEMU).process(DB, 20);
    host.sched_switch(0, 0, 0, RUNNABLE, WEB).kvm_entry(0, 0, WEB, 0);
    host.kvm_exit(100, 0, WEB, 0, exit::MSR_WRITE).kvm_entry(107, 0, WEB, 0);
    host.kvm_exit(200, 0, WEB, 0, exit::EXTERNAL_INTERRUPT).sched_switch(205, 0, WEB, PREEMPTED, SIBLING);
    host.sched_switch(225, 0, SIBLING, SLEEPING, QEMU).sched_switch(255, 0, QEMU, SLEEPING, DB);
    host.sched_switch(355, 0, DB, SLEEPING, BACKUP).sched_switch(405, 0, BACKUP, PREEMPTED, WEB);
    host.kvm_entry(410, 0, WEB, 0).kvm_exit(600, 0, WEB, 0, exit::HLT);
    host.sched_switch(602, 0, WEB, SLEEPING, BACKUP);
    if wakings {
        host.sched_waking(700, 0, BACKUP, WEB, 0);
    }
    // A tick, after which it halts again.
    host.sched_switch(717, 0, BACKUP, PREEMPTED, WEB).kvm_entry(718, 0, WEB, 0);
    host.kvm_exit(730, 0, WEB, 0, exit::HLT).sched_switch(732, 0, WEB, SLEEPING, BACKUP);
    if wakings {
        host.sched_waking(1000, 0, BACKUP, WEB, 0);
    }
    host.sched_switch(1300, 0, BACKUP, SLEEPING, WEB).kvm_entry(1304, 0, WEB, 0);
    host.kvm_exit(2000, 0, WEB, 0, exit::HLT);
    host
}

fn web() -> Script {
    let mut web = Script::kernel("web.dat");
    web.thread(1, "nginx").thread(2, "php");
    mark(&mut web, 0, 0, 1);
    web.sched_switch(590, 0, 1, SLEEPING, 0);
    web.sched_waking(1310, 0, 0, 2, 0).sched_switch(1320, 0, 0, RUNNABLE, 2);
    mark(&mut web, 2000, 0, 2);
    web
}

fn db(end: i64) -> Script {
    let mut db = Script::kernel("db.dat");
    db.thread(5, "postgres").thread(6, "vacuum");
    mark(&mut db, 0, 0, 5);
    db.sched_switch(315, 0, 5, SLEEPING, 6);
    mark(&mut db, end, 0, 6);
    db
}

pub fn with_guests(host: Script, db_end: i64) -> Model {
    model([
        (host, machine("host", None, &[])),
        (web(), machine("web", Some(0), &[(0, WEB), (1, SIBLING)])),
        (db(db_end), machine("db", Some(0), &[(0, DB)])),
    ])
}

#[test]
fn a_vcpus_time_is_split_exactly() {
    let report = with_guests(host(true), 2000).account(&Query::default());
    let vcpu = &section(&report, "web").cpus[0];
    assert_eq!(parts(vcpu), "running 1091, hypervisor 26, preempted 200, woken 317, halted 366");
    assert_eq!(
        causes(&report, "web", vcpu),
        [
            "317 woken, behind host's backup-30",
            "60 preempted by guest db (postgres-5)",
            "50 preempted by host's backup-30",
            "40 preempted by guest db (vacuum-6)",
            "30 preempted by its own QEMU (qemu-system-x86-10)",
            "20 preempted by a sibling vCPU (CPU 1/KVM-12)",
            "10 hypervisor: EXTERNAL_INTERRUPT",
            "9 hypervisor: HLT",
            "7 hypervisor: MSR_WRITE",
        ]
    );
}

#[test]
fn a_wakeup_wait_goes_to_the_task_that_runs_next_and_a_ticks_to_none() {
    let report = with_guests(host(true), 2000).account(&Query::default());
    assert_eq!(
        parts(task(&report, "web", "php")),
        "running 680, hypervisor 4, woken 300, queued 10, asleep 1006"
    );
    assert_eq!(
        parts(task(&report, "web", "nginx")),
        "running 373, hypervisor 17, preempted 200, asleep 1410"
    );
    assert_eq!(task(&report, "web", "<idle>").parts.woken, Some(17));
}

#[test]
fn the_longest_stalls_have_time_length_bound_and_cause() {
    let query = Query { machines: vec![1], stalls: 2, ..Query::default() };
    let report = with_guests(host(true), 2000).account(&query);
    let stalls = report.stalls.iter().map(|stall| {
        let cause = report.describe("web", &stall.causes[0].cause);
        format!("{} {} {:?} {} {cause}", stall.time, stall.length, stall.error, stall.task.as_ref().unwrap())
    });
    assert_eq!(
        stalls.collect::<Vec<_>>(),
        [
            "1000 304 Some(3) php-2 woken, behind host's backup-30",
            "200 210 Some(3) nginx-1 preempted by guest db (postgres-5)"
        ]
    );
}

#[test]
fn without_wakings_the_wait_is_unknown_and_the_event_is_named() {
    let report = with_guests(host(false), 2000).account(&Query::default());
    let vcpu = &section(&report, "web").cpus[0];
    assert_eq!(parts(vcpu), "running 1091, hypervisor 26, preempted 200, woken ?, halted 683");
    assert!(report.missing.iter().any(|it| it.machine == "host" && it.enable == ["sched:sched_waking"]));
}

#[test]
fn the_default_range_is_the_overlap_of_the_machines_asked_for() {
    let model = with_guests(host(true), 500);
    assert_eq!(model.account(&Query::default()).ranges, [(0, 500)]);
    assert_eq!(model.account(&Query { machines: vec![1], ..Query::default() }).ranges, [(0, 2000)]);
}

#[test]
fn time_after_a_guests_trace_ends_is_charged_to_nobody() {
    let report = with_guests(host(true), 320).account(&between(0, 2000));
    let row = task(&report, "db", "vacuum");
    assert_eq!((row.parts.running, row.lost, row.parts.not_recorded), (5, 0, 1995));
    let rivals = causes(&report, "web", &section(&report, "web").cpus[0]);
    assert!(rivals.contains(&"35 preempted by guest db (CPU 0/KVM-21)".into()), "{rivals:?}");
}

#[test]
fn lost_events_are_not_a_long_exit() {
    let mut host = Script::kernel("host.dat");
    host.sched_switch(0, 0, 0, RUNNABLE, WEB).kvm_entry(0, 0, WEB, 0).kvm_exit(
        100,
        0,
        WEB,
        0,
        exit::MSR_WRITE,
    );
    host.lost(0, Some(50)).kvm_entry(1500, 0, WEB, 0).kvm_exit(1900, 0, WEB, 0, exit::HLT);
    host.sched_switch(2000, 0, WEB, SLEEPING, 0);
    let report = with_guests(host, 2000).account(&Query::default());
    assert_eq!(
        parts(&section(&report, "web").cpus[0]),
        "running 500, hypervisor 100, woken ?, not_recorded 1400"
    );
}

#[test]
fn a_host_with_only_kvm_events_gives_what_they_can() {
    let mut host = Script::kernel("host.dat");
    mark(&mut host, 0, 1, BACKUP);
    host.kvm_entry(100, 0, WEB, 0).kvm_exit(100, 0, WEB, 0, exit::IO_INSTRUCTION).kvm_entry(150, 0, WEB, 0);
    host.kvm_exit(600, 0, WEB, 0, exit::HLT).kvm_entry(1300, 0, WEB, 0).kvm_exit(2000, 0, WEB, 0, exit::HLT);
    let report = with_guests(host, 2000).account(&Query::default());
    let vcpu = &section(&report, "web").cpus[0];
    assert_eq!(
        parts(vcpu),
        "running 1150, hypervisor 50, preempted ?, woken ?, halted 700, not_recorded 100"
    );
}

#[test]
fn a_vcpu_alone_on_an_isolated_cpu_needs_no_switch() {
    let mut host = Script::kernel("host.dat");
    host.sched_switch(0, 0, 0, RUNNABLE, BACKUP).sched_switch(2000, 0, BACKUP, SLEEPING, 0);
    host.kvm_exit(500, 1, WEB, 0, exit::MSR_WRITE).kvm_entry(520, 1, WEB, 0);
    let report = with_guests(host, 2000).account(&Query::default());
    assert_eq!(parts(&section(&report, "web").cpus[0]), "running 1980, hypervisor 20, woken ?");
}

#[test]
fn a_hosts_trace_alone_accounts_for_its_vcpus() {
    let query = Query { group: Group::Vcpu, ..Query::default() };
    let report = model([(host(true), machine("host", None, &[]))]).account(&query);
    let vcpu = &section(&report, "host/pid10").cpus[0];
    assert_eq!(parts(vcpu), "running 1091, hypervisor 26, preempted 200, woken 317, halted 366");
    assert_eq!((report.stalls[0].length, &report.stalls[0].task), (304, &None));
}

#[test]
fn names_from_a_trace_cannot_steer_the_terminal() {
    let mut host = Script::kernel("host.dat");
    host.thread(1, "a\u{1b}[2J\nb").sched_switch(0, 0, 0, RUNNABLE, 1).sched_switch(5, 0, 1, PREEMPTED, 2);
    host.sched_switch(9, 0, 2, PREEMPTED, 1).sched_switch(20, 0, 1, SLEEPING, 2);
    let report = model([(host, machine("h\u{1b}", None, &[]))]).account(&Query::default());
    let text = report.to_text(&Style { top: 5, time: &|time| time.0.to_string(), host_tasks: false });
    assert!(text.contains("a\\u{1b}[2J\\nb-1") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn a_guest_that_runs_on_shows_that_its_hosts_tracing_was_paused() {
    let mut host = Script::kernel("host.dat");
    host.sched_switch(0, 0, 0, RUNNABLE, WEB).kvm_entry(0, 0, WEB, 0).kvm_exit(
        MS,
        0,
        WEB,
        0,
        exit::MSR_WRITE,
    );
    host.kvm_entry(9 * MS, 0, WEB, 0).kvm_exit(10 * MS, 0, WEB, 0, exit::HLT);
    host.sched_switch(10 * MS, 0, WEB, SLEEPING, 0);
    let hypervisor_and_unrecorded = |switch| {
        let mut web = Script::kernel("web.dat");
        mark(&mut web, 0, 0, 1);
        mark(web.sched_switch(switch, 0, 1, SLEEPING, 2), 10 * MS, 0, 2);
        let traces =
            [(host.clone(), machine("host", None, &[])), (web, machine("web", Some(0), &[(0, WEB)]))];
        let parts = section(&model(traces).account(&Query::default()), "web").cpus[0].parts;
        (parts.hypervisor, parts.not_recorded)
    };
    assert_eq!(hypervisor_and_unrecorded(MS / 2), (Some(8_000_000), 0));
    assert_eq!(hypervisor_and_unrecorded(5 * MS), (Some(0), 8_000_000));
}
