//! Steps and slews that are too small to contradict any event, but that move a steady delay.

use std::ops::Range;

use fastrand::Rng;
use syncline_align::{Options, align};
use syncline_event::Zoning;
use syncline_sim::{Call, MS, SECOND, Script, US, exit, state};

use crate::dialogue::{BOTH_WAYS, log as calls_log, pairs};
use crate::ids::{aligned, web};
use crate::judge::{figures, places};
use crate::logs::{WALL, log};
use crate::workload::{BOOT, Request};

/// How far a clock is corrected by `time`, at once or as fast as chrony slews.
fn corrected(time: i64, size: i64, is_slewed: bool) -> i64 {
    let elapsed = (time - BOOT - 2 * SECOND).max(0);
    size.signum() * size.abs().min(if is_slewed { elapsed / 12 } else { elapsed.saturating_mul(MS) })
}

/// Runs of one thread, each after a `pause` and of some `length`, with a stamp that `delay` after its start.
fn runs(count: usize, pause: Range<i64>, length: Range<i64>, delay: Range<i64>) -> Vec<Request> {
    let (mut random, mut now) = (Rng::with_seed(1), BOOT);
    let request = |_| {
        let start = now + random.i64(pause.clone());
        now = start + random.i64(length.clone());
        Request { tid: 100, start, stamp: start + random.i64(delay.clone()), end: now }
    };
    (0..count).map(request).collect()
}

#[test]
fn a_correction_that_is_shorter_than_the_windows_widens_the_bound() {
    let requests = runs(400, MS..9 * MS, 4 * MS..6 * MS, 20 * US..45 * US);
    for (size, is_slewed) in [(0, false), (300 * US, false), (3 * MS, false), (-3 * MS, true), (2 * MS, true)]
    {
        let clock = |time: i64| time + corrected(time, size, is_slewed);
        let mut guest = Script::kernel("guest");
        requests.iter().for_each(|it| _ = guest.sys_enter(clock(it.stamp) - 7 * SECOND, 0, 7, 0));
        for other in [guest.input(), log(&requests, |time| WALL + clock(time), Some, Zoning::Written)] {
            let mut host = Script::kernel("host");
            for &Request { tid, start, end, .. } in &requests {
                host.sched_switch(start, 0, 0, state::RUNNABLE, tid).kvm_entry(start + US, 0, tid, 0);
                host.kvm_exit(end - US, 0, tid, 0, exit::HLT).sched_switch(end, 0, tid, state::SLEEPING, 0);
            }
            let inputs = [host.input(), other];
            let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
            let figures = figures(&places(&inputs, &alignment, 1), requests.iter().map(|it| it.stamp));
            let widest = if size == 0 { 2_200 * US } else { 6 * MS };
            assert!(figures.unbounded == 0 && figures.median_bound < widest as u64, "{size} {figures:?}");
        }
    }
}

/// Each request takes 10 ms longer than its answer, and `longer` still from some time on.
fn uneven_calls(longer: i64) -> Vec<Call> {
    let mut calls =
        Call::at((0..200).map(|number| BOOT + number * 20 * MS), 200 * US, &mut Rng::with_seed(1));
    calls.iter_mut().for_each(|call| call.sent -= 10 * MS + corrected(call.sent, longer, false));
    calls
}

#[test]
fn a_step_that_is_longer_than_the_shorter_delay_widens_the_bound() {
    let median_bound = |calls: &[Call], size: i64| {
        let server = calls_log(calls, true, |time| web(time) + corrected(time, size, false));
        let figures = aligned([calls_log(calls, false, web), server], pairs(&BOTH_WAYS)).0;
        assert_eq!(figures.unbounded, 0);
        figures.median_bound as i64
    };
    assert!([2 * MS, -2 * MS].iter().all(|&size| median_bound(&uneven_calls(0), size) < 9 * MS));
    assert!(median_bound(&uneven_calls(0), 0) < 5_500 * US);
    assert!(median_bound(&uneven_calls(2 * MS), 0) < 6_500 * US, "a longer route is no step");
}

#[test]
fn a_small_step_among_the_outermost_lines_widens_the_bound_near_them() {
    let requests = runs(1_000, MS..7 * MS, 500 * US..1_500 * US, 5 * US..12 * US);
    for (line, size) in
        [4, 8, 16, 980, 996].into_iter().flat_map(|line| [(line, 400 * US), (line, -400 * US)])
    {
        let mut host = Script::kernel("host");
        for &Request { tid, start, end, .. } in &requests {
            host.sched_switch(start, 0, 0, state::RUNNABLE, tid).sched_switch(
                end,
                0,
                tid,
                state::SLEEPING,
                0,
            );
        }
        let clock = |time: i64| WALL + time + if time > requests[line].start { size } else { 0 };
        let inputs = [host.input(), log(&requests, clock, Some, Zoning::Written)];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        let figures = figures(&places(&inputs, &alignment, 1), requests.iter().map(|it| it.stamp));
        assert!(figures.unbounded < 40 && figures.median_bound < 500_000, "{line} {size}: {figures:?}");
    }
}

#[test]
fn small_steps_between_sparse_calls_with_slow_answers_widen_the_bound() {
    let mut random = Rng::with_seed(1);
    let call = |number: i64| {
        let sent = BOOT + number * 200 * MS;
        let (received, work) = (sent + 600 * US + random.i64(0..12 * US), random.i64(20 * MS..100 * MS));
        Call {
            sent,
            received,
            answered: received + work,
            returned: received + work + 200 * US + random.i64(0..12 * US),
        }
    };
    let calls = Vec::from_iter((0..600).map(call));
    let server = calls_log(&calls, true, |time| web(time) + (time - BOOT) / (20_130 * MS) * 600 * US);
    let figures = aligned([calls_log(&calls, false, web), server], pairs(&BOTH_WAYS)).0;
    assert!(figures.unbounded < 4 && figures.median_bound < 1_000_000, "{figures:?}");
}
