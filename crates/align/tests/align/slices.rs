//! Chrome traces, whose events are sorted by their stamps, beside a kernel's trace.

use fastrand::Rng;
use syncline_align::{Options, align};
use syncline_event::Tid;
use syncline_sim::{MS, SECOND, Script, US, state};

use crate::dialogue::opened;
use crate::judge::{Figures, figures, places};
use crate::logs::WALL;
use crate::workload::BOOT;

/// A thread, when it starts, and the longest that it runs and sleeps.
type Thread = (Tid, i64, i64, i64);
const SLEEPER: Thread = (4_000, -200 * MS, 400 * US, 6 * MS);

/// Each of the `threads` marks instants in the three seconds from the boot, which `clock` stamps.
fn judged(threads: &[Thread], clock: impl Fn(Tid, i64) -> i64) -> (Figures, usize) {
    let (mut kernel, mut random, mut marks) = (Script::kernel("kernel"), Rng::with_seed(1), Vec::new());
    for (cpu, &(tid, start, run, sleep)) in (0..).zip(threads) {
        kernel.sched_switch(BOOT - SECOND, cpu, 99, state::SLEEPING, 0);
        let mut now = BOOT + start;
        while now < BOOT + 3_200 * MS {
            let end = now + random.i64(run / 10..run);
            kernel.sched_switch(now, cpu, 0, state::RUNNABLE, tid).sched_switch(
                end,
                cpu,
                tid,
                state::SLEEPING,
                0,
            );
            let times = (0..2 + (end - now) / MS).map(|_| random.i64(now + 3 * US..end - 3 * US));
            let times = times.filter(|time| (BOOT..BOOT + 3 * SECOND).contains(time));
            marks.extend(times.map(|time| (clock(tid, time), tid, time)));
            now = end + random.i64(5 * US..sleep);
        }
    }
    marks.sort_unstable();
    let event = |&(stamp, tid, _): &(i64, Tid, i64)| {
        format!(r#"{{"ph":"i","name":"mark","pid":{tid},"tid":{tid},"ts":{}.{:03}}}"#, stamp / US, stamp % US)
    };
    let text = format!("[{}]", Vec::from_iter(marks.iter().map(event)).join(",\n"));
    let inputs = [kernel.input(), opened("trace.json", text.as_bytes())];
    let alignment = align(&inputs, &Options::default()).unwrap();
    (figures(&places(&inputs, &alignment, 1), marks.iter().map(|mark| mark.2)), marks.len())
}

#[test]
fn events_that_a_step_back_sorts_in_among_others_get_no_wrong_bound() {
    for (at, step) in [100, 150, 1_500, 2_850, 2_900].into_iter().flat_map(|at| [(at, 358), (at, 700)]) {
        let (figures, count) =
            judged(&[SLEEPER], |_, time| WALL + time - if time > BOOT + at * MS { step * MS } else { 0 });
        assert!(figures.unbounded < count / 2, "{at} {figures:?}");
    }
}

#[test]
fn a_busy_process_with_an_origin_of_its_own_gives_itself_away_by_its_first_events() {
    for delay in [20 * MS, 300 * MS] {
        let threads = [SLEEPER, (4_001, delay, 200 * MS, 50 * US)];
        assert_eq!(judged(&threads, |_, time| time - BOOT).0.unbounded, 0);
        let (figures, count) =
            judged(&threads, |tid, time| time - BOOT - if tid == 4_001 { delay } else { 0 });
        assert_eq!(figures.unbounded, count);
    }
}
