use serde_json::json;
use syncline_sim::state::{PREEMPTED, RUNNABLE, SLEEPING};
use syncline_sim::{Script, exit};

use crate::{ask, bars, drawing, nested, single};

fn editor_and_make() -> Script {
    let mut trace = Script::kernel("trace.dat");
    trace.events_per_block = 2;
    trace.thread(7, "editor").thread(8, "make");
    trace.sched_switch(0, 0, 0, RUNNABLE, 7).sched_switch(100, 0, 7, SLEEPING, 8);
    trace.sched_waking(250, 0, 8, 7, 0).sched_switch(400, 0, 8, SLEEPING, 7);
    trace.sched_switch(500, 0, 7, SLEEPING, 0);
    trace
}

#[test]
fn a_thread_runs_sleeps_and_waits_behind_whoever_has_its_cpu() {
    let viewer = single(editor_and_make());
    let states = bars(&drawing(viewer, "thread/m0/7")["rows"][0], &["running", "sleeping", "waiting"]);
    assert_eq!(states, ["0-100 CPU 0", "100-250 sleeping", "250-400 behind make", "400-500 CPU 0"]);
    assert_eq!(
        bars(&drawing(viewer, "cpu/m0/0")["rows"][0], &["task"]),
        ["0-100 editor", "100-400 make", "400-500 editor"]
    );
}

#[test]
fn lost_events_are_marked_and_no_task_is_drawn_over_them() {
    let mut trace = editor_and_make();
    trace.sched_switch(600, 0, 0, RUNNABLE, 8).lost(0, Some(5));
    trace.sched_switch(800, 0, 8, SLEEPING, 7).sched_switch(900, 0, 7, SLEEPING, 0);
    let row = &drawing(single(trace), "cpu/m0/0")["rows"][0];
    assert_eq!(bars(row, &["task", "lost"])[3..], ["600-800 events lost", "800-900 editor"]);
}

#[test]
fn a_nested_cpu_follows_its_thread_from_one_outer_vcpu_to_another() {
    let mut host = Script::kernel("host.dat");
    host.thread(9, "backup");
    host.sched_switch(0, 0, 0, RUNNABLE, 10).kvm_entry(1, 0, 10, 0).kvm_exit(900, 0, 10, 0, exit::HLT);
    host.sched_switch(0, 1, 0, RUNNABLE, 11).kvm_entry(1, 1, 11, 1).kvm_exit(200, 1, 11, 1, exit::HLT);
    host.sched_switch(200, 1, 11, PREEMPTED, 9).sched_switch(600, 1, 9, SLEEPING, 11);
    host.kvm_entry(600, 1, 11, 1).kvm_exit(900, 1, 11, 1, exit::HLT);
    let mut mid = Script::kernel("mid.dat");
    mid.thread(5, "cron");
    mid.sched_switch(10, 0, 0, RUNNABLE, 20).kvm_entry(20, 0, 20, 0).kvm_exit(100, 0, 20, 0, exit::HLT);
    mid.sched_switch(100, 0, 20, PREEMPTED, 5).sched_switch(800, 0, 5, SLEEPING, 0);
    mid.sched_switch(150, 1, 0, RUNNABLE, 20).kvm_entry(150, 1, 20, 0).kvm_exit(800, 1, 20, 0, exit::HLT);
    let mut leaf = Script::kernel("leaf.dat");
    leaf.thread(3, "shop").sched_switch(30, 0, 0, RUNNABLE, 3).sched_switch(700, 0, 3, SLEEPING, 0);

    let viewer = nested(vec![(host, vec![]), (mid, vec![(0, 10), (1, 11)]), (leaf, vec![(0, 20)])]);
    let rows = &drawing(viewer, "vcpu/m2/0")["rows"];
    assert_eq!(
        bars(&rows[0], &["task", "stolen"]),
        ["30-700 shop", "100-150 cron ran instead", "200-600 backup ran instead"]
    );
    assert_eq!(
        bars(&rows[1], &["guest", "waiting"]),
        ["20-100 m0 CPU 0 as m1 CPU 0", "100-150 behind cron", "150-800 m0 CPU 1 as m1 CPU 1"]
    );
    let outermost = ["10-100 m0 CPU 0", "150-200 m0 CPU 1", "200-600 behind backup", "600-800 m0 CPU 1"];
    assert_eq!(bars(&rows[2], &["guest", "waiting"]), outermost);
}

#[test]
fn time_that_an_outer_host_took_is_not_given_to_the_inner_hosts_task() {
    let mut host = Script::kernel("host.dat");
    host.thread(9, "backup");
    host.sched_switch(0, 0, 0, RUNNABLE, 10).kvm_entry(1, 0, 10, 0).kvm_exit(300, 0, 10, 0, exit::HLT);
    host.sched_switch(300, 0, 10, PREEMPTED, 9).sched_switch(400, 0, 9, SLEEPING, 10);
    host.kvm_entry(400, 0, 10, 0).kvm_exit(900, 0, 10, 0, exit::HLT);
    let mut mid = Script::kernel("mid.dat");
    mid.thread(5, "cron");
    mid.sched_switch(10, 0, 0, RUNNABLE, 20).kvm_entry(20, 0, 20, 0).kvm_exit(200, 0, 20, 0, exit::HLT);
    mid.sched_switch(200, 0, 20, PREEMPTED, 5).sched_switch(500, 0, 5, SLEEPING, 20);
    mid.kvm_entry(500, 0, 20, 0).kvm_exit(800, 0, 20, 0, exit::HLT);
    let mut leaf = Script::kernel("leaf.dat");
    leaf.sched_switch(30, 0, 0, RUNNABLE, 3).sched_switch(700, 0, 3, SLEEPING, 0);

    let viewer = nested(vec![(host, vec![]), (mid, vec![(0, 10)]), (leaf, vec![(0, 20)])]);
    let rows = &drawing(viewer, "vcpu/m2/0")["rows"];
    let stolen = ["200-300 cron ran instead", "300-400 backup ran instead", "400-500 cron ran instead"];
    assert_eq!(bars(&rows[0], &["stolen"]), stolen);
    assert_eq!(bars(&rows[1], &["waiting"])[1], "300-400 behind m0's backup");
}

#[test]
fn a_thread_has_no_state_before_its_fork() {
    let mut trace = editor_and_make();
    trace.event(550, Some(0), 0, "sched:sched_wakeup_new").int("pid", 9).int("target_cpu", 0);
    trace.sched_switch(600, 0, 0, RUNNABLE, 9).sched_switch(700, 0, 9, SLEEPING, 0);
    let states = bars(&drawing(single(trace), "thread/m0/9")["rows"][0], &["running", "sleeping", "waiting"]);
    assert_eq!(states, ["550-600 waiting", "600-700 CPU 0"]);
}

#[test]
fn interrupts_are_drawn_on_their_cpu() {
    let mut trace = editor_and_make();
    trace.event(520, Some(0), 0, "irq:irq_handler_entry").int("irq", 5).text("name", "eth0");
    trace.event(540, Some(0), 0, "irq:irq_handler_exit").int("irq", 5).int("ret", 1);
    trace.sched_switch(600, 0, 0, RUNNABLE, 7);
    assert_eq!(bars(&drawing(single(trace), "cpu/m0/0")["rows"][0], &["interrupt"]), ["520-540 eth0"]);
}

#[test]
fn tasks_that_run_side_by_side_get_different_colours() {
    let mut trace = Script::kernel("trace.dat");
    let pairs = (1..12).flat_map(|one| (1..one).map(move |other| [one * 110, other * 110])).take(30);
    let mut previous = 0;
    for (turn, tid) in (0..).zip(pairs.flatten()) {
        trace.sched_switch(turn * 10, 0, previous, SLEEPING, tid);
        previous = tid;
    }
    let lane = drawing(single(trace), "cpu/m0/0")["rows"][0]["lanes"][0].take();
    let labels: Vec<_> = lane["bars"]
        .as_array()
        .unwrap()
        .iter()
        .map(|bar| &lane["labels"][bar[2].as_u64().unwrap() as usize])
        .collect();
    assert!(labels.len() > 50);
    assert!(labels.array_windows().all(|[one, other]| one == other || one["colour"] != other["colour"]));
}

#[test]
fn a_delay_joins_events_whose_fields_are_equal() {
    let viewer = single(editor_and_make());
    let delay = drawing(viewer, "delay/trace.dat/sched_waking/pid/trace.dat/sched_switch/next_pid");
    assert_eq!(delay["series"]["points"], json!([[250, "150", "150"]]));
    assert_eq!(
        drawing(viewer, "field/trace.dat/sched_waking/pid")["series"]["points"],
        json!([[250, "7", "7"]])
    );
}

#[test]
fn rows_and_ticks_follow_the_filter() {
    let (viewer, filter) = (single(editor_and_make()), json!({"event": "sched_switch"}));
    let rows = ask(viewer, json!({"question": "rows", "filter": filter, "first": 2, "count": 9}));
    assert_eq!(
        json!([rows["total"], rows["events"][0]["time"], rows["events"][0]["ordinal"]]),
        json!([4, 400, 3])
    );
    let grid = json!({"from": 0, "step": 300, "columns": 2});
    let ticks = ask(
        viewer,
        json!({"question": "ticks", "filter": filter, "grid": grid, "tracks": [["cpu", "m0", "0"]]}),
    );
    assert_eq!(ticks[0][0]["marks"], json!([[0, 2, 0], [400, 2, 2]]));
}

#[test]
fn a_search_ignores_case_and_goes_round_at_both_ends() {
    let viewer = single(editor_and_make());
    let next = |ordinal: u32, steps: i32| {
        let event = json!({"input": 0, "ordinal": ordinal});
        let question =
            json!({"question": "search", "text": "MAKE", "event": event, "time": 0, "steps": steps});
        ask(viewer, question)["event"]["ordinal"].as_u64().unwrap()
    };
    assert_eq!(
        [next(0, 1), next(1, 1), next(3, 1), next(1, -1), next(4, -1), next(0, 2), next(3, -2)],
        [1, 2, 1, 3, 3, 2, 1]
    );
}

#[test]
fn questions_that_fit_no_input_get_an_error() {
    let viewer = single(editor_and_make());
    for question in [
        json!({"question": "event", "input": 0, "ordinal": 5}),
        json!({"question": "event", "input": 1, "ordinal": 0}),
        json!({"question": "clock", "input": 1}),
        json!({"question": "graph", "tracks": [], "grid": {"from": 0, "step": 0, "columns": 1}}),
        json!({"question": "graph", "tracks": [], "grid": {"from": 1, "step": i64::MAX, "columns": 1}}),
        json!({"question": "graph", "tracks": [], "grid": {"from": 0, "step": 1, "columns": u32::MAX}}),
        json!({"question": "rows", "filter": {"event": "nothing"}, "first": 0, "count": 1}),
        json!({"question": "anything"}),
    ] {
        assert!(viewer.answer(question.to_string().as_bytes()).is_err(), "{question}");
    }
    assert_eq!(drawing(viewer, "cpu/elsewhere/0")["problem"], "These inputs have no such track.");
}
