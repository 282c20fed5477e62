//! Inputs that are placed by the wall clock which another log of their machine shows.

use syncline_align::{MachineName, Options, align};
use syncline_event::{About, Clock, ClockKind, Domain, Format, Input, Zoning};
use syncline_sim::{MS, SECOND, Script};

use super::journal::journal;
use super::{WALL, log, wall};
use crate::judge::{figures, places};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

/// The number of events of `other` that have no bound. The kernel's trace has the requests `traced`, and a log that
/// names its threads has those that were `logged`.
fn unbounded(
    traced: &[Request],
    logged: &[Request],
    steps: &[(i64, i64)],
    other: Input,
    truth: &[i64],
) -> usize {
    let trace =
        kernel(about(Format::Perf, Domain::Kernel, monotonic(), "box", None), traced, |time| time, |_, _| {});
    let inputs = [trace.input(), log(logged, |time| wall(steps, time), Some, Zoning::Written), other];
    let names = vec![MachineName { input: 2, name: "box".into() }];
    let alignment = align(&inputs, &Options { names, ..Options::default() }).unwrap();
    figures(&places(&inputs, &alignment, 2), truth.iter().copied()).unbounded
}

#[test]
fn a_step_after_the_matched_log_has_ended_ends_the_bound_of_the_others() {
    let all = requests(3);
    let (times, at) = (Vec::from_iter(all.iter().map(|it| it.stamp / 1_000 * 1_000)), BOOT + 2 * SECOND);
    let (early, later) = (&all[..all.len() / 3], times.iter().filter(|&&time| time >= at).count());
    for step in [0, 500 * MS, -50 * MS] {
        let entries = Vec::from_iter(times.iter().map(|&time| ('a', time, if time < at { 0 } else { step })));
        let unbounded = unbounded(&all, early, &[], journal(&entries), &times);
        assert!(
            if step == 0 { unbounded == 0 } else { (later..later + 30).contains(&unbounded) },
            "{step} {unbounded}"
        );
    }
}

#[test]
fn a_step_back_after_the_trace_takes_the_bound_from_the_times_that_were_shown_twice() {
    let all = requests(3);
    let (traced, steps) = (&all[..all.len() * 2 / 3], [(all[all.len() * 5 / 6].start, -SECOND)]);
    let mut sorted = all.clone();
    sorted.sort_by_key(|it| wall(&steps, it.stamp));
    let other = log(&sorted, |time| wall(&steps, time), |_| None, Zoning::Written);
    let unbounded = unbounded(traced, &all, &steps, other, &Vec::from_iter(sorted.iter().map(|it| it.stamp)));
    assert!(unbounded < all.len() * 2 / 3, "{unbounded}");
}

#[test]
fn lines_from_before_a_step_back_that_the_matched_log_missed_have_no_bound() {
    let all = requests(3);
    let (step, times) = (all.len() / 3, Vec::from_iter(all.iter().map(|it| it.stamp)));
    let steps = [(all[step].start, -400 * MS)];
    let other = log(&all, |time| wall(&steps, time), |_| None, Zoning::Written);
    let unbounded = unbounded(&all, &all[all.len() / 2..], &steps, other, &times);
    assert!((step..all.len() / 2).contains(&unbounded), "{unbounded}");
}

#[test]
fn a_slew_that_a_log_shows_ends_the_bound_of_an_input_on_the_monotonic_clock() {
    let all = requests(3);
    let raw = about(
        Format::TraceDat,
        Domain::Kernel,
        Clock::nanoseconds("mono_raw", ClockKind::MonotonicRaw),
        "box",
        None,
    );
    let unbounded = |parts: i64| {
        let slewed = |time: i64| time + (time - all[250].start).clamp(0, 200 * MS) * parts / 1000;
        // Only its first lines name a thread, so nothing checks the rest.
        let mut steady = Script::new("steady.log", About::new(Format::Log, Domain::Log, monotonic()));
        for (index, request) in all.iter().enumerate() {
            steady.line(slewed(request.stamp), (index < 200).then_some(request.tid), "up");
        }
        let trace = kernel(raw.clone(), &all, |time| time, |_, _| {});
        let inputs =
            [trace.input(), log(&all, |time| WALL + slewed(time), Some, Zoning::Written), steady.input()];
        let alignment = align(&inputs, &Options::default()).unwrap();
        figures(&places(&inputs, &alignment, 2), all.iter().map(|it| it.stamp)).unbounded
    };
    assert_eq!(unbounded(0), 0);
    assert!((all.len() - 200..all.len() - 190).contains(&unbounded(20)));
}
