use syncline_latency::{Explanation, Kind, Link};
use syncline_sim::state::{PREEMPTED, RUNNABLE, SLEEPING};
use syncline_sim::{MS, Script, US, exit};

use crate::{Recording, causes, machine, mark, requests};

/// Thread 1 begins a request, and sleeps from 100 to 900 µs while thread 2 has the CPU.
fn sleeper(meanwhile: impl FnOnce(&mut Script)) -> Explanation {
    let mut trace = Script::kernel("trace.dat");
    mark(trace.thread(1, "app").thread(2, "make"), 0, 0, 1, "start request 1");
    meanwhile(trace.sched_switch(100 * US, 0, 1, SLEEPING, 2));
    mark(trace.sched_switch(900 * US, 0, 2, PREEMPTED, 1), MS, 0, 1, "finish request 1");
    Recording::of(trace).explain(requests(), 1).remove(0)
}

#[test]
fn without_wakeups_a_sleep_is_unknown_and_the_event_is_named() {
    let explanation = sleeper(|_| {});
    assert_eq!(causes(&explanation), ["800 box app unknown", "200 box app running"]);
    assert!(explanation.notes[0].contains("Record sched:sched_waking"), "{:?}", explanation.notes);
}

#[test]
fn a_wakeup_from_an_interrupt_is_not_the_interrupted_tasks_doing() {
    let explanation = sleeper(|trace| {
        trace.event(800 * US, 0, 2, "irq:irq_handler_entry").text("name", "i8042");
        trace.sched_waking(810 * US, 0, 2, 1, 0).event(820 * US, 0, 2, "irq:irq_handler_exit");
    });
    assert_eq!(
        causes(&explanation),
        ["700 box app device", "200 box app running", "80 box make preempting", "20 box i8042 interrupt"]
    );
}

#[test]
fn a_waker_is_in_doubt_if_interrupts_were_not_recorded() {
    let explanation = sleeper(|trace| _ = trace.sched_waking(890 * US, 0, 2, 1, 0));
    assert_eq!(causes(&explanation)[0], "790 box make running");
    assert!(explanation.notes[0].contains("may have been an interrupt"), "{:?}", explanation.notes);
    assert!(explanation.sentence.ends_with("though that is in doubt."), "{}", explanation.sentence);
}

#[test]
fn a_softirq_that_a_task_raised_over_loopback_is_its_doing() {
    let explanation = sleeper(|trace| {
        trace.event(880 * US, 0, 2, "irq:softirq_raise").int("vec", 3);
        trace.event(881 * US, 0, 2, "irq:softirq_entry").int("vec", 3);
        trace.sched_waking(890 * US, 0, 2, 1, 0).event(891 * US, 0, 2, "irq:softirq_exit").int("vec", 3);
    });
    assert_eq!(causes(&explanation)[0], "781 box make running");
}

#[test]
fn lost_events_are_unknown_time() {
    let mut trace = Script::kernel("trace.dat");
    trace.thread(1, "app").sched_switch(0, 0, 0, RUNNABLE, 1).sched_switch(100 * US, 0, 1, SLEEPING, 2);
    trace.lost(0, None).sched_switch(900 * US, 0, 2, PREEMPTED, 1).sched_switch(2 * MS, 0, 1, SLEEPING, 0);
    let mut log = Script::log("app.log");
    log.line(0, 1, "start request 1").line(MS, 1, "finish request 1");
    let recording = Recording::new(vec![trace.input(), log.input()], vec![machine("box", None, &[])]);
    assert_eq!(causes(&recording.explain(requests(), 1)[0]), ["800 box  unknown", "200 box app running"]);
}

#[test]
fn the_hottest_functions_are_those_of_the_culprit_while_it_had_the_cpu() {
    let explanation = sleeper(|trace| {
        trace.sched_waking(110 * US, 0, 2, 1, 0);
        for (at, tid, function) in [(200, 2, "parse"), (300, 2, "link"), (400, 2, "link"), (500, 3, "other")]
        {
            trace
                .event(at * US, 0, tid, "cpu-clock")
                .int("ip", 1)
                .text("function", function)
                .text("module", "/bin/make");
        }
    });
    let functions = explanation.causes[0].functions.iter().map(|it| (it.name.as_str(), it.samples));
    assert_eq!(functions.collect::<Vec<_>>(), [("link", 2), ("parse", 1)]);
}

/// web sends to db through the host's vhost thread, which waits 5 ms for its CPU.
fn through_vhost(has_packets: bool) -> Explanation {
    const WEB: i32 = 11;
    const DB: i32 = 21;
    const VHOST: i32 = 31;
    let [mut host, mut web, mut db] = ["host.dat", "web.dat", "db.dat"].map(Script::kernel);
    host.thread(VHOST, "vhost-10").thread(40, "backup");
    host.sched_switch(0, 0, 0, RUNNABLE, WEB).kvm_entry(0, 0, WEB, 0).kvm_exit(
        110 * US,
        0,
        WEB,
        0,
        exit::IO_INSTRUCTION,
    );
    host.sched_waking(120 * US, 0, WEB, VHOST, 2).kvm_entry(130 * US, 0, WEB, 0).kvm_exit(
        9 * MS,
        0,
        WEB,
        0,
        exit::HLT,
    );
    host.sched_switch(0, 2, VHOST, SLEEPING, 40).sched_switch(5_120 * US, 2, 40, SLEEPING, VHOST);
    host.sched_waking(5_150 * US, 2, VHOST, DB, 1).sched_switch(5_160 * US, 2, VHOST, SLEEPING, 0);
    host.kvm_exit(0, 1, DB, 0, exit::HLT).sched_switch(US, 1, DB, SLEEPING, 0);
    host.sched_switch(5_170 * US, 1, 0, RUNNABLE, DB).kvm_entry(5_180 * US, 1, DB, 0).kvm_exit(
        9 * MS,
        1,
        DB,
        0,
        exit::HLT,
    );
    web.thread(1, "front").sched_switch(0, 0, 0, RUNNABLE, 1);
    mark(&mut web, 10 * US, 0, 1, "start request 1");
    db.thread(2, "handler")
        .sched_switch(0, 0, 2, SLEEPING, 0)
        .event(5_180 * US, 0, 0, "irq:softirq_entry")
        .int("vec", 3);
    if has_packets {
        web.event(100 * US, 0, 1, "net:net_dev_queue").int("len", 114);
        db.event(5_185 * US, 0, 0, "net:netif_receive_skb").int("len", 100);
    }
    web.sched_switch(9 * MS, 0, 1, SLEEPING, 0);
    db.sched_waking(5_190 * US, 0, 0, 2, 0).event(5_200 * US, 0, 0, "irq:softirq_exit").int("vec", 3);
    mark(db.sched_switch(5_200 * US, 0, 0, RUNNABLE, 2), 5_300 * US, 0, 2, "finish request 1");
    let machines = vec![
        machine("host", None, &[]),
        machine("web", Some(0), &[(0, WEB)]),
        machine("db", Some(0), &[(0, DB)]),
    ];
    Recording::new([host, web, db].map(Script::input).into(), machines).explain(requests(), 1).remove(0)
}

#[test]
fn a_packet_is_followed_through_the_hosts_threads_with_or_without_its_events() {
    for has_packets in [true, false] {
        let explanation = through_vhost(has_packets);
        assert_eq!(causes(&explanation)[0], "5000 host backup preempting");
        assert_eq!((explanation.path[0].comm.as_str(), explanation.path[0].kind), ("front", Kind::Running));
        let sends = explanation
            .path
            .iter()
            .any(|step| step.link == Some(Link::Packet { bytes: 114, to: "db".into() }));
        assert_eq!(sends, has_packets);
    }
}

#[test]
fn an_event_loop_that_relays_the_answer_does_not_hide_the_worker() {
    let mut trace = Script::kernel("trace.dat");
    mark(trace.thread(1, "client").thread(2, "worker").thread(3, "loop"), 0, 0, 1, "start request 1");
    trace.sched_waking(100 * US, 0, 1, 2, 1).sched_switch(110 * US, 0, 1, SLEEPING, 0);
    trace.sched_switch(0, 1, 2, SLEEPING, 0).sched_switch(100 * US, 1, 0, RUNNABLE, 2);
    // The loop has other work until just before the answer, with a pause.
    trace.sched_switch(0, 2, 0, RUNNABLE, 3).sched_switch(7 * MS, 2, 3, SLEEPING, 0);
    trace.sched_waking(8 * MS, 2, 0, 3, 2).sched_switch(8 * MS, 2, 0, RUNNABLE, 3);
    trace.sched_switch(8_500 * US, 2, 3, SLEEPING, 0).sched_switch(9 * MS, 2, 0, RUNNABLE, 3);
    trace.sched_waking(9 * MS, 1, 2, 3, 2).sched_waking(9_100 * US, 2, 3, 1, 0);
    mark(trace.sched_switch(9_100 * US, 0, 0, RUNNABLE, 1), 9_200 * US, 0, 1, "finish request 1");
    let explanation = Recording::of(trace).explain(requests(), 1).remove(0);
    assert_eq!(
        causes(&explanation),
        ["8900 box worker running", "200 box client running", "100 box loop running"]
    );
}

#[test]
fn a_sleep_that_an_unrecorded_interrupt_ended_wakes_nobody() {
    let explanation = sleeper(|trace| _ = trace.sched_waking(890 * US, 1, 0, 1, 0));
    let links: Vec<_> = explanation.path.iter().map(|step| (step.kind, step.link.clone())).collect();
    assert_eq!(links[..2], [(Kind::Running, Some(Link::Sleep)), (Kind::Unknown, None)]);
}

/// app is preempted by make on CPU 0, and runs next on CPU 1 after cc.
fn moved(migrated_at: Option<i64>) -> Explanation {
    let mut trace = Script::kernel("trace.dat");
    mark(trace.thread(1, "app").thread(2, "make").thread(3, "cc"), 0, 0, 1, "start request 1");
    trace.sched_switch(100 * US, 0, 1, PREEMPTED, 2).sched_switch(0, 1, 0, RUNNABLE, 3);
    if let Some(at) = migrated_at {
        trace.event(at, 1, 3, "sched:sched_migrate_task").int("pid", 1).int("orig_cpu", 0).int("dest_cpu", 1);
    }
    mark(trace.sched_switch(900 * US, 1, 3, SLEEPING, 1), MS, 1, 1, "finish request 1");
    Recording::of(trace).explain(requests(), 1).remove(0)
}

#[test]
fn a_migration_moves_the_wait_and_without_its_event_the_culprit_is_in_doubt() {
    let seen = moved(Some(200 * US));
    assert_eq!(causes(&seen), ["700 box cc preempting", "200 box app running", "100 box make preempting"]);
    assert!(seen.notes.is_empty(), "{:?}", seen.notes);
    let unseen = moved(None);
    assert!(unseen.notes[0].starts_with("800 µs") && unseen.notes[0].contains("sched_migrate_task"));
}

#[test]
fn a_path_that_misses_the_thread_that_began_the_span_says_so() {
    let mut trace = Script::kernel("trace.dat");
    trace.thread(1, "client").thread(2, "server").sched_switch(0, 1, 0, RUNNABLE, 2);
    mark(&mut trace, 0, 0, 1, "start request 1");
    mark(trace.sched_switch(100 * US, 0, 1, SLEEPING, 0), MS, 1, 2, "finish request 1");
    let notes = Recording::of(trace).explain(requests(), 1).remove(0).notes;
    assert!(notes[0].starts_with("The path does not lead back to client-1,"), "{notes:?}");
}
