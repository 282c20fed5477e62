//! Logs beside a clock log.

use fastrand::Rng;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use syncline_align::{MachineName, Options, align};
use syncline_clock::Stamp;
use syncline_event::{About, Clock, ClockKind, ClockStep, Domain, Format, Input, Reading, Zoning};
use syncline_sim::{Call, CaptureStyle, MS, SECOND, Script, US, tcp_frames};

use super::{BACK_AND_FORTH, HOUR, WALL, log, perf, wall};
use crate::dialogue::opened;
use crate::judge::{figures, judge, places, refusal};
use crate::kernel_clocks::{clock_log_with, clock_times};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

/// A clock log that saw the steps `BACK_AND_FORTH`.
fn stepped_clock_log(zone: Option<TimeZone>) -> Input {
    clock_log(&BACK_AND_FORTH, zone)
}

/// It runs for three seconds from the boot.
pub fn clock_log(steps: &[(i64, i64)], zone: Option<TimeZone>) -> Input {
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
fn nor_does_such_a_capture() {
    let is_bounded = |name: &str| {
        let calls = Call::at(requests(1).iter().map(|it| WALL + it.stamp), 40 * US, &mut Rng::with_seed(1));
        let [frames, _] = tcp_frames(&calls, 77, true);
        let inputs = [clock_log(&[], None), opened("net.pcap", &CaptureStyle::TCPDUMP.write(&frames))];
        let names = vec![MachineName { input: 1, name: name.into() }];
        let alignment = align(&inputs, &Options { names, ..Options::default() }).unwrap();
        places(&inputs, &alignment, 1).iter().any(|place| place.error.is_some())
    };
    assert_eq!(["box", "db"].map(is_bounded), [true, false]);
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
fn sorted_lines_whose_prefixes_are_other_hosts_do_not_get_a_clock_logs_bound() {
    let is_bounded = |labels: &[&str]| {
        let line = |(request, label): (&Request, &&str)| {
            format!(
                "{label}: {:.6} served\n",
                Timestamp::from_nanosecond((WALL + request.stamp).into()).unwrap()
            )
        };
        let text = String::from_iter(requests(1).iter().zip(labels.iter().cycle()).map(line));
        let inputs = [clock_log(&[], None), opened("all.log", text.as_bytes())];
        places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1)
            .iter()
            .any(|place| place.error.is_some())
    };
    assert_eq!([&["box"][..], &["main", "pool"]].map(is_bounded), [true; 2]);
    assert_eq!([&["box2"][..], &["box", "db"]].map(is_bounded), [false; 2]);
}

#[test]
fn an_input_that_describes_another_system_needs_a_name_to_get_a_clock_logs_bound() {
    let is_bounded = |describe: fn(&mut About), is_named: bool| {
        let mut script = Script::log("shop.log");
        describe(&mut script.about);
        clock_times().skip(1).take(20).for_each(|time| _ = script.line(WALL + time, None, "served"));
        let inputs = [clock_log_with(|it| it.machine.kernel_release = Some("6.1.0".into())), script.input()];
        let names = Vec::from_iter(is_named.then(|| MachineName { input: 1, name: "box".into() }));
        let alignment = align(&inputs, &Options { names, ..Options::default() }).unwrap();
        alignment.inputs[1].finding.error.is_some()
    };
    assert!(is_bounded(|it| it.machine.kernel_release = Some("6.1.0".into()), false));
    for describe in [
        |it: &mut About| it.machine.kernel_release = Some("6.8.0".into()),
        |it: &mut About| (it.machine.hostname, it.declared.is_remote) = (Some("box".into()), true),
    ] {
        assert_eq!([false, true].map(|is_named| is_bounded(describe, is_named)), [false, true]);
    }
}

#[test]
fn a_log_in_reverse_order_can_have_lines_from_between_a_step_and_its_undoing() {
    let steps = [(BOOT + 1_500 * MS, -SECOND), (BOOT + 2 * SECOND, SECOND)];
    let times = Vec::from_iter((1..110).rev().map(|line| BOOT + line * 27 * MS));
    let mut script = Script::log("shop.log");
    times.iter().for_each(|&time| _ = script.line(wall(&steps, time), 412, "served"));
    let inputs = [clock_log(&steps, None), script.input()];
    let figures = figures(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1), times);
    assert!(figures.unbounded < 20, "{figures:?}");
}

#[test]
fn lines_from_between_two_steps_that_a_clock_log_saw_as_one_have_no_bound() {
    let mut text = String::from("syncline-clock-log 1\n");
    let period = [BOOT + 1_800 * MS, BOOT + 2_700 * MS];
    for time in
        (0..=50).map(|number| BOOT + number * 100 * MS).filter(|&it| it <= period[0] || it > period[1])
    {
        text += &format!("reading {} {time} realtime {}\n", time - 100, WALL + time - 50);
        text.extend((time == period[0]).then(|| format!("step {time} {} realtime 0\n", period[1])));
    }
    for size in [SECOND, -SECOND] {
        let steps = [(BOOT + 2 * SECOND, size), (BOOT + 2_500 * MS, -size)];
        let times = Vec::from_iter((1..180).map(|line| BOOT + line * 27 * MS));
        let mut script = Script::log("shop.log");
        times.iter().for_each(|&time| _ = script.line(wall(&steps, time), None, "served"));
        let inputs = [opened("clocks.log", text.as_bytes()), script.input()];
        let figures = figures(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1), times);
        assert!((18..40).contains(&figures.unbounded), "{figures:?}");
    }
}

#[test]
fn the_clock_log_of_a_machine_that_nothing_links_is_refused_for_that() {
    let machine = |host: &str| {
        let mut script = Script::log("shop.log");
        script.about.machine.hostname = Some(host.into());
        clock_times().for_each(|time| _ = script.line(WALL + time, None, "served"));
        [clock_log_with(|about| about.machine.hostname = Some(host.into())), script.input()]
    };
    let inputs = Vec::from_iter(["web", "db"].into_iter().flat_map(machine));
    assert!(refusal(&inputs, &Options::default()).reason.starts_with("No events align its machine"));
}

#[test]
fn a_buffered_log_that_goes_back_unusually_far_before_a_clock_log_has_no_bound_for_those_times() {
    let times = Vec::from_iter((-900..500).map(|line| BOOT + line * 10 * MS));
    for (step, before) in
        [(0, 0), (6 * SECOND, 2_850 * MS), (6 * SECOND, 2_950 * MS), (6 * SECOND, 3_050 * MS)]
    {
        let clock = |time: i64| WALL + time + if time < BOOT - before { step } else { 0 };
        // Two writers take turns, and flush at their own intervals.
        let flush =
            |time: &i64| [300 * MS, 400 * MS].map(|it| (time / it + 1) * it)[(time / (10 * MS) % 2) as usize];
        let mut times = times.clone();
        times.sort_by_key(|time| (flush(time), time / (10 * MS) % 2));
        let text = String::from_iter(times.iter().map(|&time| {
            format!(
                "{:.6} INFO app[{}]: served\n",
                Timestamp::from_nanosecond((clock(time) + time % 977 * US).into()).unwrap(),
                100 + time / (10 * MS) % 2
            )
        }));
        let inputs = [clock_log(&[], None), opened("shop.log", text.as_bytes())];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
        let figures = figures(&places, times.iter().map(|time| time + time % 977 * US));
        assert!(step > 0 || figures.unbounded < 1_110, "{figures:?}");
    }
}
