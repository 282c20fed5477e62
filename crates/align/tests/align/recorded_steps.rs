//! Steps and suspends that a clock log records, on a machine that is aligned by its calls.

use fastrand::Rng;
use syncline_align::{MachineName, Options, align};
use syncline_event::Input;
use syncline_sim::{Call, MS, SECOND, US};

use crate::dialogue::{BOTH_WAYS, log, opened, pairs, spans};
use crate::ids::{calls, db, web};
use crate::judge::{Figures, figures, places};

/// The wall clock of `host` is set by `size` at the time `at`, or its monotonic clock stands still for so long.
fn clock_log(host: &str, clocks: [&dyn Fn(i64) -> i64; 2], at: i64, size: i64) -> Input {
    let [mono, wall] = clocks;
    let reading =
        |time| format!("reading {} {} realtime {}\n", mono(time), mono(time + 300), wall(time + 150));
    let after = at + if mono(at + size) == mono(at) { size } else { 0 };
    let lines = [
        format!("syncline-clock-log 1\nhostname {host}\n"),
        [-SECOND, at - 2 * US].map(reading).concat(),
        format!("step {} {} realtime {size}\n", mono(at - US), mono(after + US)),
        [after + 2 * US, after + 4 * SECOND].map(reading).concat(),
    ];
    opened("clocks.log", lines.concat().as_bytes())
}

fn mono(time: i64) -> i64 {
    50 * SECOND + time
}

/// The `inputs` are the client's log, the server's log with these true `times`, and the server's clock log.
fn of_servers_log(inputs: &[Input], times: Vec<i64>) -> Figures {
    let names = vec![MachineName { input: 1, name: "db".into() }];
    let alignment = align(inputs, &Options { reference: Some(0), names, ..pairs(&BOTH_WAYS) }).unwrap();
    figures(&places(inputs, &alignment, 1), times.into_iter().map(web))
}

#[test]
fn a_step_that_the_servers_clock_log_records_counts_for_its_bound_from_messages() {
    let calls = calls(300);
    // Both come after the last call that the client recorded.
    for (at, size) in [(2_855 * MS, 235 * MS), (2_805 * MS, -150 * US)] {
        let server = |time: i64| web(time) + 7 * SECOND + if time > at { size } else { 0 };
        let ((client, _), (served, times)) =
            (spans(&calls[..281], false, web, |_| false), spans(&calls, true, server, |_| false));
        let inputs = [client, served, clock_log("db", [&mono, &server], at, size)];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        let figures = figures(&places(&inputs, &alignment, 1), times.into_iter().map(web));
        assert!(figures.unbounded < 60 && figures.median_bound < 500_000, "{figures:?}");
    }
}

#[test]
fn a_small_step_after_the_first_call_counts_for_the_bound_beyond_it() {
    for (seed, size) in (0..25).flat_map(|seed| [-400, -300, 300, 400].map(|size| (seed, size * US))) {
        let rng = &mut Rng::with_seed(seed);
        let calls = Call::at((0..12).map(|number| number * 300 * MS), 100 * US, rng);
        // The server also logs while no message flows.
        let idle = Call::at((1..300).map(|number| number * 10 * MS + 3 * MS), 100 * US, rng);
        let at = 107 * MS;
        let server = |time: i64| web(time) + 20 * MS + if time > at { size } else { 0 };
        let (served, times) = log(&[&calls[..], &idle].concat(), true, server);
        let inputs = [log(&calls, false, web).0, served, clock_log("db", [&mono, &server], at, size)];
        let figures = of_servers_log(&inputs, times);
        assert!(figures.median_bound < 1_500_000, "{seed} {size}: {figures:?}");
    }
}

#[test]
fn lines_between_a_suspend_and_the_calls_around_it_keep_their_times() {
    let (at, length) = (1_450 * MS, 60 * SECOND);
    let awake = |time: i64| time + if time > at { length } else { 0 };
    let stopped = |time: i64| mono(time - (time - at).clamp(0, length));
    let rng = &mut Rng::with_seed(1);
    let calls = Call::at((0..30).map(|number| awake(number * 100 * MS)), 100 * US, rng);
    let idle = Call::at((0..280).map(|number| awake(number * 10 * MS + 3 * MS)), 100 * US, rng);
    let (served, times) = log(&[&calls[..], &idle].concat(), true, db);
    let inputs = [log(&calls, false, web).0, served, clock_log("web", [&stopped, &web], at, length)];
    let options = Options {
        reference: Some(2),
        names: vec![MachineName { input: 0, name: "web".into() }],
        ..pairs(&BOTH_WAYS)
    };
    let figures =
        figures(&places(&inputs, &align(&inputs, &options).unwrap(), 1), times.into_iter().map(stopped));
    assert!(figures.unbounded == 0 && figures.median_bound < 300_000, "{figures:?}");
}

#[test]
fn a_recorded_step_among_a_few_calls_leaves_them_aligned() {
    for (seed, size) in (0..10).flat_map(|seed| [10 * MS, -10 * MS, 300 * MS].map(|size| (seed, size))) {
        let calls = Call::at((0..14).map(|number| number * 300 * MS), 200 * US, &mut Rng::with_seed(seed));
        let at = 1_950 * MS;
        let server = |time: i64| web(time) + 20 * MS + if time > at { size } else { 0 };
        let (served, times) = log(&calls, true, server);
        let inputs = [log(&calls, false, web).0, served, clock_log("db", [&mono, &server], at, size)];
        let figures = of_servers_log(&inputs, times);
        assert!(figures.unbounded == 0 && figures.median_bound < 500_000, "{seed} {size}: {figures:?}");
    }
}

#[test]
fn a_slew_that_fills_only_a_part_of_a_clock_logs_interval_is_faster_than_it_seems() {
    // It begins in the last interval, or it is over within a long one.
    for (interval, end, per_mille) in [(150 * MS, 3_150 * MS, 83), (2_500 * MS, 7_500 * MS, 20)] {
        let slewed = |time: i64| time + (time - 3_140 * MS).clamp(0, SECOND) * per_mille / 1_000;
        let reading = |time: i64| {
            let around = format!("reading {} {}", mono(slewed(time - 100)), mono(slewed(time + 100)));
            format!("{around} raw {}\n{around} realtime {}\n", mono(time), db(slewed(time)))
        };
        let readings = String::from_iter((-interval..=end).step_by(interval as usize).map(reading));
        let clocks =
            opened("clocks.log", format!("syncline-clock-log 1\nhostname db\n{readings}").as_bytes());
        let calls = calls(400);
        let (served, times) = spans(&calls, true, |time| db(slewed(time)), |_| false);
        let inputs = [spans(&calls[..300], false, web, |_| false).0, served, clocks];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        let figures = figures(&places(&inputs, &alignment, 1), times.into_iter().map(web));
        assert!(figures.unbounded <= 210, "{interval}: {figures:?}");
    }
}

#[test]
fn a_step_back_does_not_hide_a_recorded_step_forward_among_the_times_that_it_repeats() {
    let steps = [(3_150 * MS, 100 * MS), (3_600 * MS, -900 * MS)];
    let server = |time: i64| db(time) + steps.iter().filter(|it| it.0 < time).map(|it| it.1).sum::<i64>();
    let reading =
        |time| format!("reading {} {} realtime {}\n", mono(time), mono(time + 300), server(time + 150));
    let step = |(at, size)| {
        format!(
            "{}step {} {} realtime {size}\n{}",
            reading(at - 2 * US),
            mono(at - US),
            mono(at + US),
            reading(at + 2 * US)
        )
    };
    let lines = [reading(-SECOND), steps.map(step).concat(), reading(6 * SECOND)].concat();
    let clocks = opened("clocks.log", format!("syncline-clock-log 1\nhostname db\n{lines}").as_bytes());
    let calls = calls(450);
    let (served, times) = log(&calls, true, server);
    let inputs = [log(&calls[..300], false, web).0, served, clocks];
    assert!(of_servers_log(&inputs, times).unbounded <= 302);
}
