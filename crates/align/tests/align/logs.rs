use jiff::tz::TimeZone;
use syncline_align::{Alignment, Basis, LogCalendar, MachineName, Options, align};
use syncline_clock::{Stamp, Time, Wall};
use syncline_event::{
    About, Calendar, Clock, ClockKind, ClockStep, Completion, Dating, Domain, Format, Input, Reading, Tid,
    WallOffset, Zoning,
};
use syncline_sim::{MS, SECOND, Script, US};

use crate::judge::{Figures, figures, judge, places, refusal};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

/// 2026-03-01T12:00:00Z, at the boot.
pub const WALL: i64 = 1_772_366_400 * SECOND;
const HOUR: i64 = 3_600 * SECOND;
const BACK_AND_FORTH: [(i64, i64); 2] = [(BOOT + SECOND, -700 * MS), (BOOT + 2 * SECOND, 30 * SECOND)];

fn wall(steps: &[(i64, i64)], time: i64) -> i64 {
    WALL + time + steps.iter().filter(|step| step.0 <= time).map(|step| step.1).sum::<i64>()
}

fn message(index: usize) -> String {
    format!("served request {index} of {}", "x".repeat(index * 7 % 5))
}

pub fn log(
    requests: &[Request],
    stamp: impl Fn(i64) -> i64,
    tid: impl Fn(Tid) -> Option<Tid>,
    zone: Zoning,
) -> Input {
    let clock = Clock { resolution: 1_000, ..Clock::nanoseconds("realtime", ClockKind::Realtime) };
    let mut about = About::new(Format::Log, Domain::Log, clock);
    about.declared.calendar = Some(Calendar { zone, date: Dating::Written });
    let mut script = Script::new("shop.log", about);
    for (index, request) in requests.iter().enumerate() {
        script.line(stamp(request.stamp) / US * US, tid(request.tid), &message(index));
    }
    script.input()
}

fn perf() -> About {
    let mut about = about(Format::Perf, Domain::Kernel, monotonic(), "box", None);
    about.declared.wall_offsets.push(WallOffset {
        nanoseconds: WALL,
        measured_at: Stamp::new(BOOT),
        origin: "perf's clock data",
    });
    about
}

fn write(script: &mut Script, time: i64, tid: Tid, bytes: usize) {
    script.event(time, Some(0), tid, "syscalls:sys_enter_write").int("fd", 3).int("count", bytes as i64);
}

fn own_write(requests: &[Request]) -> impl FnMut(&mut Script, usize) {
    |script, index| {
        write(script, requests[index].stamp + 4 * US, requests[index].tid, message(index).len() + 1)
    }
}

fn aligned(trace: Script, log: Input, requests: &[Request]) -> (Alignment, Figures) {
    let inputs = [trace.input(), log];
    let alignment = align(&inputs, &Options::default()).unwrap_or_else(|error| panic!("{error}"));
    let figures = figures(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
    (alignment, figures)
}

fn writes_used(alignment: &Alignment) -> u64 {
    alignment.inputs[1]
        .finding
        .witnesses
        .iter()
        .find(|witness| witness.0 == "write")
        .map_or(0, |witness| witness.1)
}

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
fn the_bound_holds_for_a_logger_that_buffers_its_lines() {
    let requests = requests(7);
    let mut buffered = 0;
    let flush = |script: &mut Script, index: usize| {
        buffered += message(index).len() + 1;
        if index % 9 == 8 {
            write(script, requests[index].stamp + 4 * US, requests[index].tid, std::mem::take(&mut buffered));
        }
    };
    let (alignment, figures) = aligned(
        kernel(perf(), &requests, |time| time, flush),
        log(&requests, |time| WALL + time, Some, Zoning::Written),
        &requests,
    );
    assert!(figures.median_bound < 50_000 && figures.unbounded == 0, "{figures:?}");
    assert_eq!(writes_used(&alignment), 0);
}

#[test]
fn the_bound_holds_for_a_logger_that_hands_its_lines_to_another_thread() {
    let requests = requests(8);
    let mut script = Script::new("kernel", perf());
    for (index, request) in requests.iter().enumerate() {
        script.sched_switch(request.start, 0, 0, 0, request.tid).sched_switch(
            request.end,
            0,
            request.tid,
            1,
            200,
        );
        write(&mut script, request.end + 60 * US, 200, message(index).len() + 1);
        script.sched_switch(request.end + 90 * US, 0, 200, 1, 0);
    }
    let (_, figures) =
        aligned(script, log(&requests, |time| wall(&BACK_AND_FORTH, time), Some, Zoning::Written), &requests);
    assert!(figures.median_bound < 50_000 && figures.unbounded == 0, "{figures:?}");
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
fn a_log_that_nothing_checks_is_placed_by_the_declared_time_of_day_with_no_bound() {
    let requests = requests(11);
    let in_india = log(&requests, |time| WALL + time + 11 * HOUR / 2, |_| None, Zoning::Missing);
    let (alignment, figures) =
        aligned(kernel(perf(), &requests, |time| time, |_, _| {}), in_india, &requests);
    assert!(figures.median_off < 1_000 && figures.unbounded == requests.len());
    let finding = &alignment.inputs[1].finding;
    assert!(finding.basis == Basis::Assumed && finding.notes[0].contains("UTC+05:30"), "{finding:?}");
}

#[test]
fn a_zone_that_the_overlap_cannot_settle_is_asked_for() {
    let requests = requests(12);
    let all_day = log(&requests, |time| WALL + (time - BOOT - SECOND) * 20_000, |_| None, Zoning::Missing);
    let inputs = [kernel(perf(), &requests, |time| time, |_, _| {}).input(), all_day];
    assert_eq!(refusal(&inputs, &Options::default()).remedy, "Give --log-tz.");
    let zone = Completion { zone: Some(TimeZone::UTC), ..Completion::default() };
    assert!(
        align(
            &inputs,
            &Options {
                log_calendars: vec![LogCalendar { input: 1, completion: zone }],
                ..Options::default()
            }
        )
        .is_ok()
    );
}

#[test]
fn with_no_reading_of_the_wall_clock_threads_place_a_log_and_nothing_else_does() {
    let requests = requests(13);
    let local =
        || about(Format::Perf, Domain::Kernel, Clock::nanoseconds("perf", ClockKind::Perf), "box", None);
    let trace = || kernel(local(), &requests, |time| time, |_, _| {});
    let slewed = |time: i64| WALL + time + time / 3_000;
    let (alignment, figures) = aligned(trace(), log(&requests, slewed, Some, Zoning::Missing), &requests);
    assert!(figures.median_bound < 80_000 && alignment.wall.at(Time(BOOT + SECOND)).is_none());
    let inputs = [trace().input(), log(&requests, slewed, |_| None, Zoning::Written)];
    assert!(refusal(&inputs, &Options::default()).remedy.contains("syncline clocks"));
}

/// A clock log that saw the steps `BACK_AND_FORTH`.
fn stepped_clock_log(zone: Option<TimeZone>) -> Input {
    clock_log(&BACK_AND_FORTH, zone)
}

/// It runs for three seconds from the boot.
fn clock_log(steps: &[(i64, i64)], zone: Option<TimeZone>) -> Input {
    let mut about = about(Format::ClockLog, Domain::Other, monotonic(), "box", None);
    let stamp = |time: i64| Stamp::new(time).unwrap();
    let mut times: Vec<i64> = (0..=6)
        .map(|half| BOOT - MS + half * 501 * MS)
        .chain(steps.iter().map(|step| step.0 + 200 * US))
        .collect();
    times.sort_unstable();
    let reading = |&time: &i64| Reading {
        clock: ClockKind::Realtime,
        cpu: None,
        value: wall(steps, time),
        before: stamp(time - 50),
        after: stamp(time + 50),
    };
    about.declared.readings = times.iter().map(reading).collect();
    let step = |(at, _): (i64, i64)| ClockStep {
        clock: ClockKind::Realtime,
        after: stamp(at - 100 * US),
        before: stamp(at + 100 * US),
    };
    about.declared.steps = steps.iter().copied().map(step).collect();
    about.declared.zone = zone;
    let mut clocks = Script::new("clocks.log", about);
    times.iter().for_each(|&time| _ = clocks.event(time, None, None, "reading"));

    clocks.input()
}

#[test]
fn lines_from_beyond_a_step_just_outside_a_clock_log_do_not_get_its_bound() {
    // A quiet log has no line between the step and the clock log. With the smaller step only one line goes back.
    let times: Vec<i64> = (-25..50).map(|line| BOOT + 50 * MS + line * 120 * MS).collect();
    for size in [SECOND, 230 * MS] {
        let before = |time: i64| WALL + time + if time < BOOT - 20 * MS { size } else { 0 };
        let after = |time: i64| WALL + time - if time > BOOT + 3_020 * MS { size } else { 0 };
        for clock in [&before as &dyn Fn(i64) -> i64, &after] {
            let mut script = Script::log("shop.log");
            times.iter().for_each(|&time| _ = script.line(clock(time), None, "served"));
            // Another log has only the lines from beyond the step, and so does not go back itself.
            let (mut other, beyond) =
                (Script::log("other.log"), times.iter().filter(|&&time| clock(time) != WALL + time));
            beyond.clone().for_each(|&time| _ = other.line(clock(time), None, "other"));
            let inputs = [clock_log(&[], None), script.input(), other.input()];
            let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
            if size == SECOND {
                figures(&places(&inputs, &alignment, 2), beyond.copied());
            }
            let figures = figures(&places(&inputs, &alignment, 1), times.iter().copied());
            assert!(figures.unbounded < 55, "{size}: {figures:?}");
        }
    }
}

#[test]
fn a_buffered_log_that_outlasts_its_clock_log_has_no_wrong_bound_around_a_step() {
    let steps = [(BOOT + 700 * MS, -2 * SECOND)];
    let mut times: Vec<i64> = (-100..400).map(|line| BOOT + line * 10 * MS).collect();
    // Three writers flush twice a second.
    times.sort_by_key(|&time| ((time - BOOT).div_euclid(500 * MS), (time / (10 * MS)) % 3));
    let mut script = Script::log("shop.log");
    times.iter().for_each(|&time| _ = script.line(wall(&steps, time), None, "served"));
    let inputs = [clock_log(&steps, None), script.input()];
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    figures(&places(&inputs, &alignment, 1), times);
}

#[test]
fn a_log_that_is_named_as_another_machines_does_not_get_a_clock_logs_bound() {
    let is_bounded = |name: &str| {
        let inputs = [clock_log(&[], None), log(&requests(1), |time| WALL + time, |_| None, Zoning::Written)];
        let names = vec![MachineName { input: 1, name: name.into() }];
        let alignment = align(&inputs, &Options { reference: Some(0), names, ..Options::default() }).unwrap();
        places(&inputs, &alignment, 1).iter().any(|place| place.error.is_some())
    };
    assert_eq!(["box", "db"].map(is_bounded), [true, false]);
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
fn a_clock_log_bounds_lines_that_name_no_thread() {
    let requests = requests(14);
    let nameless = log(&requests, |time| wall(&BACK_AND_FORTH, time) + 9 * HOUR, |_| None, Zoning::Missing);
    let inputs =
        [kernel(perf(), &requests, |time| time, |_, _| {}).input(), nameless, stepped_clock_log(None)];
    let alignment = align(&inputs, &Options::default()).unwrap();
    let figures = judge(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
    assert!(figures.median_bound < 2_000 && figures.unbounded == 0, "{figures:?}");
}

#[test]
fn a_log_can_be_the_reference_unless_its_clock_was_set() {
    let requests = requests(15);
    let options = Options { reference: Some(1), ..Options::default() };
    let inputs = |steps: &[(i64, i64)]| {
        [
            kernel(perf(), &requests, |time| time, |_, _| {}).input(),
            log(&requests, |time| wall(steps, time), Some, Zoning::Written),
        ]
    };
    let steady = inputs(&[]);
    let truth = requests
        .iter()
        .flat_map(|request| [request.start - 3 * US, request.start, request.end].map(|time| WALL + time));
    assert!(judge(&places(&steady, &align(&steady, &options).unwrap(), 0), truth).median_bound < 50_000);
    assert!(
        align(&inputs(&BACK_AND_FORTH), &options)
            .unwrap_err()
            .to_string()
            .contains("cannot be the reference")
    );
}

#[test]
fn logs_alone_merge_by_their_zones() {
    let requests = requests(16);
    let inputs = [
        log(&requests, |time| WALL + time + 2 * HOUR, Some, Zoning::Missing),
        log(&requests[9..], |time| WALL + time, Some, Zoning::Written),
    ];
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert_eq!(places(&inputs, &alignment, 0)[9].time, places(&inputs, &alignment, 1)[0].time);
    assert_eq!(alignment.wall.at(Time(WALL)), Some(Wall(WALL)));
    let alone = align(&inputs[..1], &Options::default()).unwrap();
    assert_eq!((places(&inputs, &alone, 0)[0].error, alone.wall.at(Time(WALL))), (Some(0), None));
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

/// The main thread 700 runs just before a worker, which writes a line that has 700 in the field `key`.
fn logged_by_worker(worker: &str, key: &str) -> ([Input; 2], Vec<i64>) {
    let (mut random, mut now) = (fastrand::Rng::with_seed(1), BOOT);
    let (mut trace, mut lines, mut truth) =
        (Script::kernel("kernel.dat"), Script::log("shop.log"), Vec::new());
    trace.thread(700, "shop").thread(701, worker);
    for _ in 0..400 {
        now += random.i64(MS..9 * MS);
        for (tid, name, start) in [(700, "shop", now), (701, worker, now + 70 * US)] {
            for (time, prev, next) in [(start, 0, tid), (start + 30 * US, tid, 0)] {
                let name = |tid| if tid == 0 { "swapper" } else { name };
                let switch = trace.event(time, 0, prev, "sched:sched_switch");
                let switch =
                    switch.text("prev_comm", name(prev)).int("prev_pid", prev.into()).int("prev_state", 1);
                switch.text("next_comm", name(next)).int("next_pid", next.into());
            }
        }
        truth.push(now + random.i64(72 * US..98 * US));
        lines.event(WALL + truth[truth.len() - 1], None, 700, "log").text("message", "served").int(key, 700);
    }
    ([trace.input(), lines.input()], truth)
}

#[test]
fn a_log_that_names_only_its_process_may_be_written_by_a_worker() {
    let (inputs, truth) = logged_by_worker("shop", "pid");
    // Either thread fits, so a refusal is right too.
    if let Ok(alignment) = align(&inputs, &Options::default()) {
        figures(&places(&inputs, &alignment, 1), truth);
    }
}

#[test]
fn the_bound_of_such_a_log_covers_a_worker_with_a_name_of_its_own() {
    let (inputs, truth) = logged_by_worker("pool-1", "pid");
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert!(judge(&places(&inputs, &alignment, 1), truth).median_bound < 100_000);
    assert!(alignment.inputs[1].finding.notes.concat().contains("when pool-1 ran"));
}

#[test]
fn a_log_that_names_its_thread_is_taken_at_its_word() {
    let (inputs, truth) = logged_by_worker("pool-1", "tid");
    let alignment = align(&inputs, &Options::default()).unwrap();
    let on_the_main_thread = truth.into_iter().map(|time| time - 70 * US);
    assert!(judge(&places(&inputs, &alignment, 1), on_the_main_thread).median_bound < 10_000);
}

#[test]
fn lines_that_now_and_then_name_the_wrong_thread_leave_no_wrong_bound() {
    let requests = requests(1);
    let mut misnamed = requests.clone();
    misnamed
        .iter_mut()
        .step_by(40)
        .for_each(|line| line.tid = requests.iter().find(|it| it.tid != line.tid).unwrap().tid);
    let inputs = [
        kernel(perf(), &requests, |time| time, |_, _| {}).input(),
        log(&misnamed, |time| WALL + time, Some, Zoning::Written),
    ];
    let alignment = align(&inputs, &Options::default()).unwrap();
    figures(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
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
fn a_log_does_not_silently_overrule_the_tracers_time_of_day() {
    let requests = requests(19);
    let with_log_ahead_by = |ahead: i64| {
        let log = log(&requests, |time| WALL + time + ahead, Some, Zoning::Written);
        aligned(kernel(perf(), &requests, |time| time, |_, _| {}), log, &requests).0
    };
    let false_zone = with_log_ahead_by(9 * HOUR);
    assert_eq!(false_zone.wall.at(Time(BOOT + SECOND)), Some(Wall(WALL + BOOT + SECOND)));
    assert!(false_zone.inputs[1].finding.notes.iter().any(|note| note.contains("9 h ahead of")));
    let late = with_log_ahead_by(700 * MS);
    assert_eq!(late.wall.at(Time(BOOT + SECOND)), Some(Wall(WALL + BOOT + SECOND)));
    let finding = &late.inputs[1].finding;
    assert!(finding.error.is_none() && finding.notes.iter().any(|note| note.contains("700.0 ms from")));
}

#[test]
fn a_log_that_goes_back_in_another_zone_is_not_in_the_machines() {
    let mut requests = requests(14);
    let earlier = requests[..50].iter().map(|request| Request { stamp: request.stamp - HOUR, ..*request });
    requests.splice(..0, earlier.collect::<Vec<_>>());
    let lines = log(&requests, |time| wall(&BACK_AND_FORTH, time) + HOUR, |_| None, Zoning::Missing);
    let inputs = [
        kernel(perf(), &requests[50..], |time| time, |_, _| {}).input(),
        lines,
        stepped_clock_log(Some(TimeZone::UTC)),
    ];
    assert!(refusal(&inputs, &Options::default()).remedy.contains("--log-tz"));
}

#[test]
fn the_order_of_buffered_lines_does_not_tell_their_side_of_a_step() {
    for phase in 0..8 {
        let mut requests = requests(14);
        let trace = kernel(perf(), &requests[..1], |time| time, |_, _| {}).input();
        // Each thread flushes its lines twice a second, at its own times.
        let flush = |request: &Request| {
            let lag = (i64::from(request.tid) * 170 + phase * 60) * MS;
            ((request.stamp + lag) / (500 * MS) + 1) * 500 * MS - lag
        };
        requests.sort_by_key(flush);
        let lines = log(&requests, |time| wall(&BACK_AND_FORTH, time), Some, Zoning::Written);
        let inputs = [trace, lines, stepped_clock_log(None)];
        let alignment = align(&inputs, &Options::default()).unwrap();
        judge(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
    }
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

#[test]
fn a_logs_host_is_the_clock_logs_with_or_without_its_domain() {
    let is_bounded = |host: &str| {
        let clock = Clock::nanoseconds("realtime", ClockKind::Realtime);
        let mut script = Script::new("shop.log", About::new(Format::Log, Domain::Log, clock));
        script.about.machine.hostname = Some(host.into());
        requests(1).iter().for_each(|request| _ = script.line(WALL + request.stamp, None, "served"));
        let inputs = [clock_log(&[], None), script.input()];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        places(&inputs, &alignment, 1).iter().any(|place| place.error.is_some())
    };
    assert_eq!(["BOX", "box.example.org", "boxes"].map(is_bounded), [true, true, false]);
}

#[test]
fn a_few_events_of_a_process_with_another_origin_take_the_bound_of_an_unknown_clock() {
    let has_bound = |origin: i64| {
        let mut requests = requests(1);
        // Two requests far apart are served by a process of their own.
        let count = requests.len();
        [count / 3, count / 2].into_iter().for_each(|index| requests[index].tid = 999);
        let clock = Clock::nanoseconds("seconds", ClockKind::Unknown);
        let mut script = Script::new("shop.log", About::new(Format::Log, Domain::Log, clock));
        let stamp = |request: &Request| request.stamp - if request.tid == 999 { origin } else { 0 };
        let mut lines = Vec::from_iter(requests.iter().map(|request| (stamp(request), request.tid)));
        lines.sort_unstable();
        lines.into_iter().for_each(|(stamp, tid)| _ = script.line(stamp, Some(tid), "served"));
        let inputs = [kernel(perf(), &requests, |time| time, |_, _| {}).input(), script.input()];
        let alignment = align(&inputs, &Options::default()).unwrap();
        places(&inputs, &alignment, 1).iter().any(|place| place.error.is_some())
    };
    assert_eq!([0, 250 * MS].map(has_bound), [true, false]);
}
