use syncline_event::{Format, Tid};
use syncline_sim::Script;
use syncline_timeline::Filter;

use crate::Recording;

/// As LTTng records it: no event names its own thread.
fn switch(kernel: &mut Script, stamp: i64, prev: Tid, next: Tid) {
    let event = kernel.event(stamp, 0, None, "sched_switch");
    let event =
        event.text("prev_comm", &format!("t{prev}")).int("prev_tid", prev.into()).int("prev_state", 1);
    event.text("next_comm", &format!("t{next}")).int("next_tid", next.into());
}

/// Thread 7 runs from 100 to 200, 8 to 300, none to 400, and 9 to 500. Then events are lost until 700.
fn kernel() -> Script {
    let mut kernel = Script::kernel("kernel");
    kernel.about.format = Format::Ctf;
    kernel.events_per_block = 2;
    kernel
        .event(50, 0, None, "lttng_statedump_process_state")
        .int("tid", 8)
        .int("pid", 7)
        .int("vtid", 2)
        .int("ns_level", 1)
        .text("name", "t8");
    switch(&mut kernel, 100, 0, 7);
    kernel.event(150, 0, None, "tick");
    switch(&mut kernel, 200, 7, 8);
    switch(&mut kernel, 300, 8, 0);
    switch(&mut kernel, 400, 0, 9);
    switch(&mut kernel, 500, 9, 7);
    kernel.lost(0, None);
    switch(&mut kernel, 700, 8, 0);
    kernel
}

/// The thread of a user-space event at `time` ± `error`, which may carry a `vtid`.
fn thread_at(time: i64, error: i64, vtid: Option<Tid>) -> (Option<Tid>, bool) {
    let mut user = Script::user("ust");
    user.event(time - 5_000, 0, vtid, "app:request");
    let recording = Recording::new([(kernel(), 0, 0), (user, 5_000, error)]);
    recording.collect(&Filter { inputs: vec![1], ..Filter::default() }, |entry| {
        (entry.thread().tid, entry.thread().uncertain)
    })[0]
}

#[test]
fn a_kernel_event_gets_its_thread_from_the_switches_of_its_stream() {
    let ticks = Filter { events: vec!["tick".into()], threads: vec!["t7".into()], ..Filter::default() };
    assert_eq!(Recording::new([(kernel(), 0, 0)]).collect(&ticks, |entry| entry.thread().tid), [Some(7)]);
}

#[test]
fn a_user_event_gets_the_thread_its_name_and_its_process() {
    let mut user = Script::user("ust");
    user.event(250, 0, None, "app:request");
    let recording = Recording::new([(kernel(), 1_000, 0), (user, 1_000, 10)]);
    let threads = recording.collect(&Filter { inputs: vec![1], ..Filter::default() }, |entry| {
        let thread = entry.thread();
        (thread.tid, thread.process, thread.comm.map(String::from), thread.uncertain)
    });
    assert_eq!(threads, [(Some(8), Some(7), Some("t8".into()), false)]);
}

#[test]
fn the_thread_is_uncertain_where_the_bound_spans_a_switch_or_lost_events() {
    assert_eq!(thread_at(190, 5, None), (Some(7), false));
    assert_eq!(thread_at(190, 20, None), (Some(7), true));
    assert_eq!(thread_at(310, 20, None), (Some(8), true), "the idle task runs no program");
    assert_eq!(thread_at(600, 5, None), (None, true));
    assert_eq!(thread_at(9_000, 5, None), (None, false), "nothing is inferred beyond the kernel trace");
}

#[test]
fn an_events_own_id_settles_a_doubt_and_is_translated_from_its_namespace() {
    assert_eq!(thread_at(190, 20, Some(8)), (Some(8), false));
    assert_eq!(thread_at(190, 20, Some(2)), (Some(8), false), "the state dump gives 8 the id 2");
    assert_eq!(thread_at(450, 20, Some(3)), (Some(9), false), "only 9 ran then");
    assert_eq!(thread_at(600, 5, Some(7)), (Some(7), false));
}

#[test]
fn a_log_line_keeps_the_thread_that_it_names() {
    let mut log = Script::log("app.log");
    log.line(250, 2, "from a container");
    let recording = Recording::new([(kernel(), 0, 0), (log, 0, 0)]);
    let threads = recording.collect(&Filter { inputs: vec![1], ..Filter::default() }, |entry| {
        (entry.thread().tid, entry.thread().comm.is_some())
    });
    assert_eq!(threads, [(Some(2), false)]);
}

/// Thread 7, which is 2 in its namespace, leaves CPU 0 to `next` at 1 ms, and runs on CPU 1 from 4 ms.
fn thread_after_a_move(state: i64, next: Tid, time: i64, vtid: Option<Tid>) -> (Option<Tid>, bool) {
    let mut kernel = Script::kernel("kernel");
    kernel.event(0, 0, None, "lttng_statedump_process_state").int("tid", 7).int("vtid", 2).int("ns_level", 1);
    kernel.sched_switch(10, 0, 0, 0, 7).sched_switch(1_000_000, 0, 7, state, next);
    kernel.sched_switch(4_000_000, 1, 0, 0, 7).sched_switch(9_000_000, 1, 7, 1, 0);
    kernel.sched_switch(9_000_000, 0, next, 1, 9);
    let mut user = Script::user("ust");
    user.event(time, 0, vtid, "app:request");
    Recording::new([(kernel, 0, 0), (user, 0, 100)])
        .collect(&Filter { inputs: vec![1], ..Filter::default() }, |entry| {
            (entry.thread().tid, entry.thread().uncertain)
        })[0]
}

#[test]
fn an_event_may_be_from_a_thread_that_was_preempted_on_its_cpu_and_has_just_resumed_on_another() {
    let (runnable, asleep, soon) = (0, 1, 4_020_000);
    assert_eq!(thread_after_a_move(runnable, 8, soon, None), (Some(8), true));
    assert_eq!(thread_after_a_move(runnable, 0, soon, None), (Some(7), true), "CPU 0 is idle");
    for (vtid, tid) in [(7, 7), (2, 7), (8, 8)] {
        assert_eq!(thread_after_a_move(runnable, 8, soon, Some(vtid)), (Some(tid), false));
    }
    assert_eq!(thread_after_a_move(runnable, 8, soon, Some(3)), (Some(8), true), "nothing tells who 3 is");
    for (state, time) in [(runnable, 3_900_000), (runnable, 6_000_000), (asleep, soon)] {
        assert_eq!(thread_after_a_move(state, 8, time, None), (Some(8), false));
    }
}
