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
        ["20-100 guest", "100-150 behind cron", "150-800 guest"]
    );
    let outermost = ["10-100 guest", "150-200 guest", "200-600 behind backup", "600-800 guest"];
    assert_eq!(bars(&rows[2], &["guest", "waiting"]), outermost);
}

#[test]
fn a_delay_joins_events_whose_fields_are_equal() {
    let viewer = single(editor_and_make());
    let delay = drawing(viewer, "delay/trace.dat/sched_waking/pid/trace.dat/sched_switch/next_pid");
    assert_eq!(delay["series"]["points"], json!([[250, 150.0, 150.0]]));
    assert_eq!(
        drawing(viewer, "field/trace.dat/sched_waking/pid")["series"]["points"],
        json!([[250, 7.0, 7.0]])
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
    let next = |ordinal: u32, backward: bool| {
        let event = json!({"input": 0, "ordinal": ordinal});
        let question =
            json!({"question": "search", "text": "MAKE", "event": event, "time": 0, "backward": backward});
        ask(viewer, question)["event"]["ordinal"].as_u64().unwrap()
    };
    assert_eq!(
        [next(0, false), next(1, false), next(3, false), next(1, true), next(4, true)],
        [1, 2, 1, 3, 3]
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
