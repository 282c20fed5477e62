use syncline_sim::state::{PREEMPTED, RUNNABLE, SLEEPING};
use syncline_sim::{Script, exit};
use syncline_stalls::{Account, Query, Report, Scope, Style};

use crate::support::*;

const VCPU: i32 = 11;

fn handler(trace: &mut Script, (start, end): (i64, i64), tid: i32, name: &str) {
    trace.event(start, 0, tid, "irq:irq_handler_entry").int("irq", 11).text("name", name);
    trace.event(end, 0, tid, "irq:irq_handler_exit").int("irq", 11);
}

fn host_in_guest() -> Script {
    let mut host = Script::kernel("host.dat");
    host.sched_switch(0, 0, 0, RUNNABLE, VCPU).kvm_entry(0, 0, VCPU, 0);
    host
}

fn with_guest(host: Script, web: Script, query: &Query<'_>) -> Report {
    model([(host, machine("host", None, &[])), (web, machine("web", Some(0), &[(0, VCPU)]))]).account(query)
}

fn alone(host: Script) -> Report {
    model([(host, machine("host", None, &[]))]).account(&Query::default())
}

#[test]
fn an_interrupt_that_the_host_handles_before_it_traces_the_exit_is_not_the_guests_time() {
    let mut host = host_in_guest();
    handler(&mut host, (100, 140), VCPU, "arch_timer");
    host.kvm_exit(150, 0, VCPU, 0, exit::MSR_WRITE).kvm_entry(160, 0, VCPU, 0).kvm_exit(
        200,
        0,
        VCPU,
        0,
        exit::HLT,
    );
    let report = alone(host);
    let guest = &report.machines[1];
    assert_eq!(parts(&guest.cpus[0]), "running 140, hypervisor 60, woken ?");
    assert_eq!(
        causes(&report, &guest.name, &guest.cpus[0]),
        ["40 hypervisor, in interrupt arch_timer", "20 hypervisor: MSR_WRITE"]
    );
    assert_eq!((guest.cpus[0].causes[1].count, report.machines[0].cpus[0].interrupts), (1, Some(40)));
}

#[test]
fn an_exit_that_sleeps_or_is_preempted_counts_once() {
    let mut host = host_in_guest();
    host.kvm_exit(10, 0, VCPU, 0, exit::HLT).sched_switch(12, 0, VCPU, SLEEPING, 0);
    host.sched_switch(50, 0, 0, RUNNABLE, VCPU).sched_switch(52, 0, VCPU, PREEMPTED, 9);
    host.sched_switch(60, 0, 9, SLEEPING, VCPU).kvm_entry(62, 0, VCPU, 0);
    host.kvm_exit(70, 0, VCPU, 0, exit::HLT).kvm_entry(75, 0, VCPU, 0);
    let report = alone(host);
    let halts = report.machines[1].cpus[0].causes.iter().find(|it| it.cause.reason.is_some()).unwrap();
    assert_eq!((halts.count, halts.length), (2, 11));
}

#[test]
fn a_vcpu_that_stays_halted_past_its_timer_is_late_and_xenomais_thread_runs() {
    let mut host = Script::kernel("host.dat");
    host.kvm_entry(0, 0, VCPU, 0).kvm_exit(2_000, 0, VCPU, 0, exit::HLT);
    host.kvm_entry(400_000, 0, VCPU, 0).kvm_exit(500_000, 0, VCPU, 0, exit::HLT);
    let mut web = Script::kernel("web.dat");
    web.sched_switch(0, 0, 5, SLEEPING, 0);
    web.event(1_000, 0, 0, "cobalt_core:cobalt_tick_shot").int("delta", 9_000).text("text", "(delay: 9 us)");
    web.event(401_000, 0, 0, "irq_vectors:local_timer_entry").int("vector", 236);
    web.event(402_000, 0, 0, "cobalt_core:cobalt_thread_resume").int("pid", 7);
    web.event(403_000, 0, 0, "irq_vectors:local_timer_exit").int("vector", 236);
    for (stamp, prev, state, next, name) in [(404_000, 0, 0x8, 7, "control"), (450_000, 7, 0x4, 0, "ROOT/0")]
    {
        let switch = web.event(stamp, 0, prev, "cobalt_core:cobalt_switch_context").text("next_name", name);
        switch.int("prev_pid", prev.into()).int("prev_state", state).int("next_pid", next);
    }
    web.sched_waking(499_000, 0, 0, 5, 0).sched_switch(500_000, 0, 0, RUNNABLE, 5);
    let report = with_guest(host, web, &Query::default());
    let control = task(&report, "web", "control").parts;
    assert_eq!((control.running, control.late, control.queued), (46_000, 390_000, 2_000));
    assert_eq!((report.stalls[0].time, report.stalls[0].length), (10_000, 390_000));
}

#[test]
fn a_task_that_ran_while_its_host_was_not_traced_says_so() {
    let mut host = host_in_guest();
    host.kvm_exit(100, 0, VCPU, 0, exit::HLT);
    let mut web = Script::kernel("web.dat");
    web.thread(1, "nginx").sched_switch(0, 0, 0, RUNNABLE, 2).sched_switch(1_000, 0, 2, SLEEPING, 1);
    web.sched_switch(3_000, 0, 1, SLEEPING, 0);
    let report = with_guest(host, web, &between(1_000, 3_000));
    assert_eq!(task(&report, "web", "nginx").unhosted, 2_000);
    let text = report.to_text(&Style { top: 5, time: &|time| time.0.to_string(), host_tasks: false });
    let row = text.lines().find(|line| line.contains("nginx")).unwrap();
    assert_eq!(row.split_whitespace().collect::<Vec<_>>(), ["nginx-1", "?", "?", "?", "?", "2.00"], "{text}");
}

fn with_untraced_vcpu(tid: i32) -> Script {
    let mut host = host_in_guest();
    host.sched_switch(0, 1, 0, RUNNABLE, tid).kvm_entry(0, 1, tid, 0);
    host.kvm_exit(10, 1, tid, 0, exit::IO_INSTRUCTION).kvm_entry(90, 1, tid, 0);
    host.kvm_exit(100, 0, VCPU, 0, exit::HLT);
    host
}

#[test]
fn an_untraced_guests_stall_is_listed_beside_a_traced_ones() {
    let mut web = Script::kernel("web.dat");
    web.sched_switch(0, 0, 0, RUNNABLE, 1).sched_switch(100, 0, 1, SLEEPING, 0);
    let report = with_guest(with_untraced_vcpu(21), web, &Query::default());
    assert_eq!((report.stalls[0].machine.as_str(), report.stalls[0].length), ("host's untraced guests", 80));
}

#[test]
fn untraced_guests_are_compared_only_if_their_threads_are_the_same() {
    let compared = |before, after| {
        let changes =
            alone(with_untraced_vcpu(after)).changes_since(&alone(with_untraced_vcpu(before))).unwrap();
        changes.iter().any(|it| it.machine != "host" && it.scope == Scope::Cpu && it.difference().is_some())
    };
    assert!(compared(21, 21) && !compared(21, 31));
}
