//! Who ran where, and what stays unknown.

use syncline_clock::Stamp;
use syncline_event::{Block, Format, Tid};
use syncline_kernel::Schedule;
use syncline_sim::state::SLEEPING;
use syncline_sim::{Script, block_threads_of, threads_of};

fn stamp(value: i64) -> Stamp {
    Stamp::new(value).unwrap()
}

fn running<const N: usize>(trace: Script, cpu: u32, stamps: [i64; N]) -> [Option<Tid>; N] {
    let schedule = Schedule::of(&*trace.input().source).unwrap();
    stamps.map(|value| schedule.running(cpu, stamp(value)))
}

#[test]
fn a_cpu_is_known_from_its_first_event_to_its_last_in_any_order() {
    let mut trace = Script::kernel("perf.data");
    trace.about.format = Format::Perf;
    trace.sched_switch(200, 0, 2, SLEEPING, 3).sched_switch(100, 0, 1, SLEEPING, 2);
    trace.sys_enter(10, 0, 1, 0).sys_enter(300, 0, 3, 0);
    assert_eq!(
        running(trace, 0, [9, 10, 100, 101, 300, 301]),
        [None, Some(1), Some(1), Some(2), Some(3), None]
    );
}

#[test]
fn losses_and_switches_that_disagree_leave_holes() {
    let mut trace = Script::kernel("trace.dat");
    trace.sched_switch(100, 0, 1, SLEEPING, 2).sys_enter(150, 0, 2, 0).lost(0, None).sys_enter(250, 0, 2, 0);
    trace.sched_switch(300, 0, 2, SLEEPING, 3).sched_switch(400, 0, 4, SLEEPING, 5);
    assert_eq!(running(trace, 0, [140, 200, 260, 350]), [Some(2), None, Some(2), None]);
}

#[test]
fn a_cpu_that_agrees_by_chance_across_a_pause_in_tracing_has_a_hole_too() {
    let mut trace = Script::kernel("trace.dat");
    for start in [0, 1_000_000] {
        for turn in 0..200 {
            trace.sched_switch(start + turn * 10, 0, 1, SLEEPING, 2).sched_switch(
                start + turn * 10 + 5,
                0,
                2,
                SLEEPING,
                1,
            );
        }
    }
    let unbroken = trace.clone();
    trace.sched_switch(1_000, 1, 5, SLEEPING, 6).sched_switch(1_000_100, 1, 7, SLEEPING, 8);
    assert_eq!([running(unbroken, 0, [500_000]), running(trace, 0, [500_000])], [[Some(1)], [None]]);
}

#[test]
fn a_thread_has_the_name_that_it_had_then() {
    let mut trace = Script::kernel("trace.dat");
    trace.events_per_block = 1;
    trace.thread(1, "sh").sched_switch(100, 1, 0, SLEEPING, 1);
    trace.thread(1, "make").sched_switch(200, 0, 1, SLEEPING, 0).sched_switch(300, 0, 0, SLEEPING, 1);
    trace.thread(1, "sh").sched_switch(400, 1, 1, SLEEPING, 0);
    trace.event(50, 2, None, "lttng_statedump_process_state").int("tid", 1).int("pid", 9).int("vtid", 77);
    let threads = threads_of(&*trace.input().source);
    assert_eq!([0, 150, 350, 450].map(|at| threads.name(1, stamp(at)).unwrap()), ["sh", "sh", "make", "sh"]);
    assert_eq!((threads.process(1, stamp(0)), threads.vtids(1)), (Some(9), &[77][..]));
}

#[test]
fn events_with_no_thread_get_the_same_ones_however_the_blocks_are_cut() {
    for events_per_block in 1..=12 {
        let mut trace = Script::kernel("kernel");
        trace.events_per_block = events_per_block;
        let script = ["", "", "1>2", "", "", "lost", "", "3>4", "", "5>6", "", ""];
        for (stamp, step) in (0i64..).zip(script) {
            match step.split_once('>') {
                Some((prev, next)) => {
                    let event = trace.event(stamp, 0, None, "sched_switch");
                    event.int("prev_tid", prev.parse().unwrap()).int("next_tid", next.parse().unwrap());
                }
                None if step == "lost" => _ = trace.lost(0, None),
                None => _ = trace.event(stamp, 0, None, "syscall_entry_read"),
            }
        }
        let (source, mut block, mut tids) = (trace.input().source, Block::default(), Vec::new());
        let threads = block_threads_of(&*source);
        for index in 0..source.block_count() {
            source.read_block(index, &mut block).unwrap();
            threads.fill(&*source, index, &mut block);
            tids.extend(block.records.iter().map(|record| record.tid.unwrap_or(-1)));
        }
        assert_eq!(tids, [1, 1, 1, 2, 2, 3, 3, -1, 5, 6, 6], "{events_per_block} in a block");
    }
}
