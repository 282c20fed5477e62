//! Logs through steps of their wall clock, beside a kernel trace.

use fastrand::Rng;
use syncline_align::{Options, align};
use syncline_clock::{Time, Wall};
use syncline_event::{Clock, ClockKind, Domain, Format, Tid, Zoning};
use syncline_sim::{MS, SECOND, Script, US};

use super::{BACK_AND_FORTH, HOUR, WALL, aligned, log, own_write, perf, wall};
use crate::dialogue::opened;
use crate::judge::{figures, places};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

#[test]
fn lines_and_times_of_day_are_right_through_steps_both_ways() {
    for seed in 0..6 {
        let requests = requests(seed);
        let in_new_york =
            log(&requests, |time| wall(&BACK_AND_FORTH, time) - 5 * HOUR, Some, Zoning::Missing);
        let (alignment, figures) =
            aligned(kernel(perf(), &requests, |time| time, own_write(&requests)), in_new_york, &requests);
        assert!(figures.median_bound < 10_000 && figures.unbounded == 0, "{seed}: {figures:?}");
        assert!(alignment.inputs[1].finding.notes.iter().any(|note| note.contains("UTC-05:00")));
        let sizes: Vec<i64> = alignment
            .wall
            .steps()
            .iter()
            .map(|step| (step.size.unwrap() as f64 / 1e6).round() as i64)
            .collect();
        assert_eq!(sizes, [-700, 30_000]);
        for time in (BOOT..BOOT + 3 * SECOND).step_by(MS as usize) {
            match alignment.wall.at(Time(time)) {
                Some(shown) => {
                    assert!(shown.0.abs_diff(wall(&BACK_AND_FORTH, time)) < 10_000, "{seed}: {time}")
                }
                None => assert!(
                    BACK_AND_FORTH.iter().any(|step| step.0.abs_diff(time) < 200 * MS as u64),
                    "{seed}: {time}"
                ),
            }
        }
        let occurrences = |time| alignment.wall.times_of(Wall(WALL + time)).len();
        assert_eq!([100 * MS, 700 * MS, 10 * SECOND].map(|time| occurrences(BOOT + time)), [1, 2, 0]);
    }
}

#[test]
fn writes_alone_find_the_steps_but_give_no_bound() {
    let requests = requests(9);
    let nameless = log(&requests, |time| wall(&BACK_AND_FORTH, time), |_| None, Zoning::Written);
    let (alignment, figures) =
        aligned(kernel(perf(), &requests, |time| time, own_write(&requests)), nameless, &requests);
    assert!(figures.median_off < 10_000 && figures.unbounded == requests.len(), "{figures:?}");
    assert_eq!(alignment.wall.steps().len(), 2);
}

#[test]
fn after_a_step_of_unknown_size_there_is_no_bound_and_no_time_of_day() {
    let requests = requests(10);
    let last = requests.len() - 3;
    let steps = [(requests[last].start + US, 9 * SECOND)];
    let set_clock = |script: &mut Script, index: usize| {
        if index == last {
            script.event(
                requests[last].start,
                Some(0),
                requests[last].tid,
                "syscalls:sys_enter_clock_settime",
            );
            script
                .event(steps[0].0, Some(0), requests[last].tid, "syscalls:sys_exit_clock_settime")
                .int("ret", 0);
        }
    };
    let (alignment, figures) = aligned(
        kernel(perf(), &requests, |time| time, set_clock),
        log(&requests, |time| wall(&steps, time), Some, Zoning::Written),
        &requests,
    );
    assert_eq!(figures.unbounded, 3);
    assert_eq!(alignment.wall.steps().iter().map(|step| step.size).collect::<Vec<_>>(), [None]);
    assert_eq!(alignment.wall.at(Time(requests[last].end)), None);
}

#[test]
fn a_line_from_after_a_step_back_of_two_periods_is_not_put_in_an_earlier_run() {
    // Irregular requests place the log. Then only a periodic thread runs, whose lines go back once.
    let (start, mut all) = (BOOT + 3 * SECOND + 100 * MS, requests(1));
    let periodic = |period: i64| {
        let start = start + period * 40 * MS;
        Request { tid: 100, start, stamp: start + 200 * US, end: start + 400 * US }
    };
    all.extend((0..10).map(periodic));
    let later = |it: Request| Request {
        start: it.start + 3_600 * MS,
        stamp: it.stamp + 3_600 * MS,
        end: it.end + 3_600 * MS,
        ..it
    };
    all.extend(requests(2).into_iter().map(later));
    let steps = [(start + 190 * MS, -80 * MS + 50 * US)];
    let trace =
        kernel(about(Format::Perf, Domain::Kernel, monotonic(), "box", None), &all, |time| time, |_, _| {});
    let (_, figures) = aligned(trace, log(&all, |time| wall(&steps, time), Some, Zoning::Written), &all);
    assert!(figures.unbounded == 0 && figures.median_bound < 100_000, "{figures:?}");
}

#[test]
fn the_span_of_a_stepped_log_is_that_of_its_lines() {
    let requests = requests(17);
    let stepped = log(&requests, |time| wall(&BACK_AND_FORTH, time), Some, Zoning::Written);
    let (alignment, _) = aligned(kernel(perf(), &requests, |time| time, |_, _| {}), stepped, &requests);
    let (first, last) = alignment.inputs[1].span().unwrap();
    assert!(
        first.0.abs_diff(requests[0].stamp) < 50_000
            && last.0.abs_diff(requests[requests.len() - 1].stamp) < 50_000
    );
}

#[test]
fn one_late_line_is_no_step() {
    let mut requests = requests(18);
    let trace = kernel(perf(), &requests, |time| time, |_, _| {});
    let early = requests.remove(150);
    requests.insert(220, early);
    let (alignment, figures) =
        aligned(trace, log(&requests, |time| WALL + time, Some, Zoning::Written), &requests);
    assert_eq!((figures.unbounded, alignment.wall.steps().len()), (0, 0));
}

#[test]
fn a_thread_that_goes_back_shows_a_step_where_its_runs_cannot() {
    let mut requests = requests(19);
    let (calm, busy) = (requests.len() * 2 / 3, requests[requests.len() * 2 / 3].start);
    let mut runs = requests[..calm].to_vec();
    runs.push(Request { tid: 100, start: busy, stamp: busy, end: BOOT + 3 * SECOND });
    requests[calm..].iter_mut().for_each(|request| request.tid = 100);
    let lines = log(&requests, |time| wall(&[(busy + 400 * MS, -60 * MS)], time), Some, Zoning::Written);
    let (_, figures) = aligned(kernel(perf(), &runs, |time| time, |_, _| {}), lines, &requests);
    assert!(figures.median_bound < 100_000, "{figures:?}");
}

/// Each is stamped anywhere in a run of up to `longest`.
fn long_requests(random: &mut Rng, longest: i64) -> Vec<Request> {
    let mut now = BOOT;
    let next = |_| {
        let start = now + random.i64(200 * US..9 * MS);
        now = start + random.i64(20 * US..longest);
        Request {
            tid: random.i32(100..103),
            start,
            stamp: random.i64(start + 3 * US..now - 3 * US),
            end: now,
        }
    };
    (0..450).map(next).collect()
}

/// On a clock that NTP does not slew.
fn local_trace(requests: &[Request]) -> Script {
    let clock = Clock::nanoseconds("local", ClockKind::Local);
    kernel(about(Format::TraceDat, Domain::Kernel, clock, "box", None), requests, |time| time, |_, _| {})
}

#[test]
fn a_slew_a_little_over_the_limit_that_looks_like_a_step_leaves_no_wrong_bound() {
    for seed in 0..40 {
        let requests = long_requests(&mut Rng::with_seed(seed), 4 * MS);
        let slewed = |time: i64| {
            let elapsed = (time - BOOT - SECOND).max(0) as f64 / (500 * MS) as f64;
            WALL + time + ((1.0 - (-elapsed).exp()) * MS as f64) as i64
        };
        let (_, figures) =
            aligned(local_trace(&requests), log(&requests, slewed, Some, Zoning::Written), &requests);
        assert!(figures.median_bound < MS as u64, "{seed}: {figures:?}");
    }
}

#[test]
fn a_slew_that_looks_like_a_step_at_the_end_of_the_trace_may_go_on_beyond_it() {
    for seed in 0..60 {
        let requests = long_requests(&mut Rng::with_seed(seed), 600 * US);
        let slewed = |time: i64| WALL + time + (time - requests[385].start).max(0) / 200;
        let inputs = [local_trace(&requests[..400]).input(), log(&requests, slewed, Some, Zoning::Written)];
        let alignment = align(&inputs, &Options::default()).unwrap();
        let places = places(&inputs, &alignment, 1);
        if !alignment.inputs[1].finding.jumps.is_empty() || !alignment.wall.steps().is_empty() {
            figures(&places[400..], requests[400..].iter().map(|request| request.stamp));
        }
    }
}

#[test]
fn a_clock_that_is_stepped_again_and_again_leaves_no_wrong_bound_at_the_ends_of_the_trace() {
    let mut bounded = 0;
    for seed in 0..150 {
        let (requests, mut random) = (requests(seed), Rng::with_seed(seed));
        let (size, period) = (random.i64(-300 * MS..300 * MS), random.i64(400 * MS..900 * MS));
        let (phase, share) = (random.i64(0..period), random.i64(period / 20..period / 2));
        // Two daemons disagree about the time.
        let stepped = |time: i64| WALL + time + if (time + phase) % period < share { size } else { 0 };
        let machine = about(Format::Perf, Domain::Kernel, monotonic(), "box", None);
        let trace = kernel(machine, &requests, |time| time, |_, _| {});
        let inputs = [trace.input(), log(&requests, stepped, Some, Zoning::Written)];
        if let Ok(alignment) = align(&inputs, &Options::default()) {
            println!("seed {seed}");
            let figures = figures(&places(&inputs, &alignment, 1), requests.iter().map(|it| it.stamp));
            bounded += usize::from(2 * figures.unbounded < requests.len());
        }
    }
    assert!(bounded > 75, "{bounded}");
}

#[test]
fn a_slew_that_begins_just_before_the_trace_ends_seldom_leaves_a_wrong_bound() {
    let is_wrong = |&seed: &u64| {
        let requests = long_requests(&mut Rng::with_seed(seed), 300 * US);
        let slewed = |time: i64| WALL + time + (time - requests[425].start).max(0) / 600;
        let inputs = [local_trace(&requests).input(), log(&requests, slewed, Some, Zoning::Written)];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
        assert!(places[10..300].iter().all(|place| place.error.is_some()), "{seed}");
        places
            .iter()
            .zip(&requests)
            .any(|(place, it)| place.error.is_some_and(|error| place.time.0.abs_diff(it.stamp) > error))
    };
    // In a few, the windows end before they have shown that the rate changed.
    let wrong = (0..200).filter(is_wrong).count();
    assert!(wrong <= 2, "{wrong}");
}

#[test]
fn the_first_line_after_a_step_back_of_two_periods_is_not_put_before_it() {
    let start = BOOT + 3_100 * MS;
    // Thread 100 goes back by just under a millisecond at the step, and thread 101 by just over one.
    let periodic = |run: i64| {
        let (period, thread) = (run / 2, run % 2);
        let start = start + period * MS + thread * 130 * US;
        let delay = if (period >= 10) == (thread == 0) { 30 * US } else { 20 * US };
        Request { tid: 100 + thread as i32, start, stamp: start + delay, end: start + 50 * US }
    };
    let later = |it: Request| {
        let [start, stamp, end] = [it.start, it.stamp, it.end].map(|time| time + 3_200 * MS);
        Request { start, stamp, end, ..it }
    };
    let all = Vec::from_iter(
        requests(1).into_iter().chain((0..40).map(periodic)).chain(requests(2).into_iter().map(later)),
    );
    let steps = [(start + 9_500 * US, -2 * MS)];
    let trace =
        kernel(about(Format::Perf, Domain::Kernel, monotonic(), "box", None), &all, |time| time, |_, _| {});
    let (_, figures) = aligned(trace, log(&all, |time| wall(&steps, time), Some, Zoning::Written), &all);
    assert!(figures.unbounded == 0 && figures.median_bound < 100_000, "{figures:?}");
}

#[test]
fn a_log_that_seems_buffered_has_no_bound_if_its_clock_also_jumps_twice() {
    let requests = requests(4);
    let unbounded = |steps: &[(i64, i64)]| {
        // Every fortieth line is written 200 ms late.
        let mut written = Vec::from_iter(requests.iter().copied().enumerate());
        written.sort_by_key(|(index, it)| it.stamp + if index % 40 == 0 { 200 * MS } else { 0 });
        let written = Vec::from_iter(written.into_iter().map(|(_, it)| it));
        let trace = local_trace(&requests).input();
        let inputs = [trace, log(&written, |time| wall(steps, time), Some, Zoning::Written)];
        let alignment = align(&inputs, &Options::default()).unwrap();
        figures(&places(&inputs, &alignment, 1), written.iter().map(|it| it.stamp)).unbounded
    };
    assert!(unbounded(&[]) < 10);
    assert_eq!(unbounded(&[(BOOT + SECOND, 30 * MS), (BOOT + 2 * SECOND, 50 * MS)]), requests.len());
}

#[test]
fn a_few_lines_from_between_a_step_back_and_its_undoing_are_not_placed_where_they_happen_to_fit() {
    let mut requests = requests(3);
    // Six requests recur 400 ms later, and the clock is behind by as much just then.
    let again = Vec::from_iter(requests[200..206].iter().map(|&Request { tid, start, stamp, end }| {
        Request { tid, start: start + 400 * MS, stamp: stamp + 400 * MS, end: end + 400 * MS }
    }));
    let (from, to) = (again[0].start - MS, again[5].end + MS);
    requests.retain(|request| !(from..to).contains(&request.start));
    requests.extend(again);
    requests.sort_by_key(|request| request.start);
    let lines =
        log(&requests, |time| wall(&[(from, -400 * MS), (to, 400 * MS)], time), Some, Zoning::Written);
    let (_, figures) = aligned(kernel(perf(), &requests, |time| time, |_, _| {}), lines, &requests);
    assert!(figures.unbounded < requests.len() / 2, "{figures:?}");
}

#[test]
fn a_line_that_goes_back_within_its_thread_and_fits_by_chance_keeps_only_its_order() {
    let requests = Vec::from_iter(requests(3).into_iter().map(|it| Request { tid: 100, ..it }));
    let behind = requests[206].stamp - requests[200].stamp;
    let steps = [(requests[206].start, -behind), (requests[207].start, behind)];
    let lines = log(&requests, |time| wall(&steps, time), Some, Zoning::Written);
    let (_, figures) = aligned(kernel(perf(), &requests, |time| time, |_, _| {}), lines, &requests);
    assert!(figures.unbounded == 0 && figures.median_bound < 100_000, "{figures:?}");
}

#[test]
fn a_raw_call_that_sets_the_clock_is_known_by_its_arguments_in_text() {
    let unbounded = |call: &str| {
        let (requests, set) = (requests(1), BOOT + 4 * SECOND);
        let mut events = Vec::new();
        let switch = |from: Tid, to: Tid| (from, format!("sched_switch: t:{from} [120] S ==> t:{to} [120]"));
        requests.iter().for_each(|it| events.extend([(it.start, switch(0, 7)), (it.end, switch(7, 0))]));
        events.extend([(set - MS * 900, switch(0, 7)), (set, (7, format!("sys_enter: NR {call}")))]);
        events.push((set + SECOND, switch(7, 0)));
        let line = |(time, (tid, body)): (i64, (Tid, String))| {
            format!("t-{tid} [000] {}.{:09}: {body}\n", time / SECOND, time % SECOND)
        };
        let trace = opened("trace.txt", String::from_iter(events.into_iter().map(line)).as_bytes());
        let mut log = Script::log("app.log");
        let stamps = requests.iter().map(|it| it.stamp).chain([set - 100 * MS, set + 100 * MS]);
        stamps.for_each(|time| _ = log.line(WALL + time, 7, "served"));
        let inputs = [trace, log.input()];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
        places.iter().filter(|it| it.error.is_none()).count()
    };
    assert_eq!(unbounded("227 (0, 7ffc1000, 0, 0, 0, 0)"), 1);
    assert_eq!(unbounded("227 (7f001000, 20000, 4, 0, 0, 0)"), 0, "msync on arm64");
}

#[test]
fn a_step_that_realtime_timers_show_ends_the_bound_of_a_thread_that_stays_on_its_cpu() {
    let mut requests = Vec::from_iter(requests(3).into_iter().map(|it| Request { tid: 100, ..it }));
    let (busy, at) = (requests.partition_point(|it| it.start < BOOT + SECOND), BOOT + 2 * SECOND);
    let (lines, end) = (requests.clone(), requests[requests.len() - 1].end + SECOND);
    requests.truncate(busy + 1);
    requests[busy].end = end;
    let clock = |time| wall(&[(at, 200 * MS)], time);
    let mut trace = kernel(
        about(Format::TraceDat, Domain::Kernel, monotonic(), "box", None),
        &requests,
        |time| time,
        |_, _| {},
    );
    for time in (BOOT..end).step_by(10 * MS as usize) {
        trace.hrtimer_expire_entry(time, 1, 0, clock(time));
    }
    let (_, figures) = aligned(trace, log(&lines, clock, Some, Zoning::Written), &lines);
    assert!(figures.unbounded < lines.len() - busy, "{figures:?}");
}
