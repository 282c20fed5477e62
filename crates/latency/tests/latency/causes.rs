use syncline_latency::Explanation;
use syncline_sim::state::{RUNNABLE, SLEEPING};
use syncline_sim::{MS, Script, US};

use crate::{Recording, causes, mark, requests};

/// A request computes for 10 ms. A softirq interrupts it at each of these times, for so long, in microseconds.
fn interrupted(softirqs: impl IntoIterator<Item = (i64, i64)>) -> Explanation {
    let mut trace = Script::kernel("trace.dat");
    mark(trace.thread(1, "app").sched_switch(0, 0, 0, RUNNABLE, 1), 0, 0, 1, "start request 1");
    for (start, length) in softirqs {
        trace.event(start * US, 0, 1, "irq:softirq_entry").int("vec", 3);
        trace.event((start + length) * US, 0, 1, "irq:softirq_exit").int("vec", 3);
    }
    mark(&mut trace, 10 * MS, 0, 1, "finish request 1");
    trace.sched_switch(11 * MS, 0, 1, SLEEPING, 0);
    Recording::of(trace).explain(requests(), 1).remove(0)
}

#[test]
fn brief_interrupts_count_towards_the_task_that_had_the_cpu_and_are_named() {
    let explanation = interrupted((0..10).map(|tick| (500 + 1000 * tick, 200)));
    assert_eq!(causes(&explanation), ["10000 box app running"]);
    assert_eq!(explanation.causes[0].in_interrupts, 2 * MS as u64);
    assert_eq!(explanation.sentence, "100% of it: app-1 was running (with 2 ms in interrupts).");
    assert_eq!(explanation.outline(1)[0].what, "80% running, 20% in interrupts");
}

#[test]
fn a_long_softirq_or_a_storm_of_brief_ones_is_a_cause_of_its_own() {
    assert_eq!(causes(&interrupted([(1000, 2000)])), ["8000 box app running", "2000 box NET_RX interrupt"]);
    let storm = interrupted((0..100).map(|packet| (10 + 100 * packet, 60)));
    assert_eq!(causes(&storm), ["6000 box NET_RX interrupt", "4000 box app running"]);
    assert_eq!(storm.sentence, "60% of it: softirq NET_RX ran on CPU 0.");
}
