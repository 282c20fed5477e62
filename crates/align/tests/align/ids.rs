//! Logs and spans, aligned by the ids of their calls.

use std::ops::Range;

use fastrand::Rng;
use syncline_align::{Finding, Options, align};
use syncline_sim::{Call, MS, SECOND, Script, US};

use crate::dialogue::{
    BOTH_WAYS, Side, log, log_in_order, opened, pairs, spans, spans_of_two_services, spans_on,
    spans_with_queue,
};
use crate::judge::{Figures, figures, places};
use crate::logs::WALL;

fn calls(count: i64) -> Vec<Call> {
    Call::at((0..count).map(|number| number * 10 * MS), 100 * US, &mut Rng::with_seed(1))
}

fn web(time: i64) -> i64 {
    WALL + time
}

fn db(time: i64) -> i64 {
    WALL + time + time / 20_000 - 60 * SECOND
}

/// The server's figures, and all that is said of the two.
fn aligned([(client, _), (server, times)]: [Side; 2], options: Options) -> (Figures, String) {
    let inputs = [client, server];
    let alignment = align(&inputs, &Options { reference: Some(0), ..options }).unwrap();
    let said = |Finding { notes, assumptions, .. }: &Finding| [&notes[..], assumptions].concat().join("\n");
    let figures = figures(&places(&inputs, &alignment, 1), times.into_iter().map(web));
    (figures, alignment.inputs.iter().map(|each| said(&each.finding)).collect())
}

fn logs(calls: &[Call]) -> [Side; 2] {
    [log(calls, false, web), log(calls, true, db)]
}

#[test]
fn logs_that_share_ids_are_told_the_options_that_align_them() {
    let (figures, said) = aligned(logs(&calls(300)), Options::default());
    let options =
        r"with --pair 'send query (\d+)' 'got query (\d+)' --pair 'send answer (\d+)' 'got answer (\d+)'";
    assert!(figures.unbounded == 600 && said.contains(options), "{said}");
    let (figures, said) = aligned(logs(&calls(300)), pairs(&BOTH_WAYS));
    assert!(
        figures.unbounded == 0 && figures.median_bound < 200_000 && !said.contains("it shares"),
        "{figures:?} {said}"
    );
}

#[test]
fn one_direction_gives_a_place_and_says_what_would_give_a_bound() {
    let (figures, said) = aligned(logs(&calls(300)), pairs(&BOTH_WAYS[..1]));
    assert!(figures.unbounded == 600 && figures.median_off < 200_000, "{figures:?}");
    assert!(
        said.contains("every message goes from web.log to db.log") && said.contains("'send answer"),
        "{said}"
    );
}

#[test]
fn a_pair_that_gives_nothing_says_why() {
    let said = |pair: [&str; 2]| aligned(logs(&calls(20)), pairs(&[pair])).1;
    assert!(said(["sent query", "got query"]).contains("no event matches the first pattern"));
    assert!(said(["send query", "got answer"]).contains("both events are in the same input"));
    assert!(said(["send .*", "got .*"]).contains("the ids that it captures repeat"));
}

#[test]
fn a_few_counted_calls_far_apart_by_their_own_clocks_may_be_of_two_runs() {
    let (figures, said) = aligned(logs(&calls(5)), pairs(&BOTH_WAYS));
    assert!(figures.unbounded == 10 && said.contains("both inputs are from the same run"), "{said}");
    let near = [log(&calls(5), false, web), log(&calls(5), true, |time| web(time) + 7 * MS)];
    assert_eq!(aligned(near, pairs(&BOTH_WAYS)).0.unbounded, 0);
}

#[test]
fn a_step_back_of_the_reference_that_falls_between_its_lines_is_allowed_for() {
    let starts = (0..200).map(|number| number * 10 * MS + if number >= 100 { 100 * MS } else { 0 });
    let calls = Call::at(starts, 100 * US, &mut Rng::with_seed(1));
    let reference = |time: i64| web(time) - if time > 1_000 * MS { 90 * MS } else { 0 };
    let (client, _) = log(&calls, false, reference);
    // The server also logs while no message flows.
    let idle = Call::at((0..10).map(|number| 995 * MS + number * 10 * MS), 100 * US, &mut Rng::with_seed(2));
    let (server, times) = log(&[calls, idle].concat(), true, db);
    let inputs = [client, server];
    let alignment = align(&inputs, &Options { reference: Some(0), ..pairs(&BOTH_WAYS) }).unwrap();
    let figures = figures(&places(&inputs, &alignment, 1), times.into_iter().map(reference));
    assert!(figures.unbounded == 0 && figures.median_bound < 200_000, "{figures:?}");
}

#[test]
fn a_client_that_did_not_wait_does_not_limit_its_servers_end() {
    let with = |change: fn(usize, &mut Call), failed: fn(usize) -> bool| {
        let mut calls = calls(600);
        calls.iter_mut().enumerate().for_each(|(number, call)| change(number, call));
        aligned([spans(&calls, false, web, failed), spans(&calls, true, db, failed)], Options::default()).0
    };
    let time_out = |number: usize, call: &mut Call| {
        if number.is_multiple_of(10) {
            let deadline = call.sent + 2 * MS + 137;
            (call.returned, call.answered) = (deadline, deadline + number as i64 * US);
        }
    };
    assert_eq!(with(time_out, |number| number.is_multiple_of(10)).unbounded, 0, "marked as failed");
    assert_eq!(with(time_out, |_| false).unbounded, 0, "known by their deadline");
    let goes_on =
        |number: usize, call: &mut Call| call.answered += if number.is_multiple_of(100) { SECOND } else { 0 };
    assert_eq!(with(goes_on, |_| false).unbounded, 0, "a few servers go on for long");
    let ends_late = |number: usize, call: &mut Call| call.answered += number as i64 % 7 * 60 * US;
    assert_eq!(with(ends_late, |_| false).unbounded, 1200, "the server goes on after its answer");
}

#[test]
fn servers_that_end_late_are_not_taken_for_a_timeout() {
    // By how much the server outlasts each of the slow calls, which take this long.
    let cases: [&[(i64, i64)]; 3] =
        [&[(4 * MS, MS), (6 * MS, -400 * US)], &[(4 * MS, MS), (7 * MS, MS)], &[(7 * MS, 9 * US)]];
    for slow in cases {
        let mut calls = calls(30);
        for (call, &(length, excess)) in calls[10..].iter_mut().zip(slow) {
            (call.returned, call.answered) = (call.sent + length, call.received + length + excess);
        }
        let sides = [spans(&calls, false, web, |_| false), spans(&calls, true, db, |_| false)];
        assert_eq!(aligned(sides, Options::default()).0.unbounded, 60, "{slow:?}");
    }
}

#[test]
fn a_server_whose_clock_advances_by_ticks_has_no_wrong_bound() {
    let mut random = Rng::with_seed(1);
    let starts: Vec<i64> = (0..400).map(|number| number * 50 * MS + random.i64(0..25 * MS)).collect();
    let calls = Call::at(starts, 2 * MS, &mut random);
    let coarse = |time: i64| web(time - time % (4 * MS)) + 1_234_567;
    let sides = [spans(&calls, false, web, |_| false), spans(&calls, true, coarse, |_| false)];
    let (figures, said) = aligned(sides, Options::default());
    assert!(figures.unbounded == 0 && figures.median_bound > 4_000_000, "{figures:?} {said}");
}

#[test]
fn a_step_that_is_undone_after_a_call_or_two_leaves_no_wrong_bound() {
    let calls = calls(300);
    for (size, length) in [(147 * MS, 10 * MS), (-147 * MS, 10 * MS), (355 * MS, 20 * MS), (4 * MS, 10 * MS)]
    {
        let server = |time: i64| db(time) + if (0..length).contains(&(time - 1_505 * MS)) { size } else { 0 };
        let sides = [spans(&calls, false, web, |_| false), spans(&calls, true, server, |_| false)];
        let (figures, _) = aligned(sides, Options::default());
        assert!(figures.unbounded == 0 && figures.median_bound < 200_000, "{size}: {figures:?}");
    }
}

#[test]
fn a_step_forward_that_is_undone_between_two_calls_leaves_no_wrong_bound() {
    let starts = (0..200).map(|number| number * 10 * MS + if number >= 100 { 300 * MS } else { 0 });
    let calls = Call::at(starts, 100 * US, &mut Rng::with_seed(1));
    // The server also logs while no message flows. The smaller step is too small to start an epoch.
    let idle = Call::at((0..28).map(|number| SECOND + number * 10 * MS), 100 * US, &mut Rng::with_seed(2));
    for size in [500 * MS, 50 * MS] {
        let server = |time: i64| db(time) + if (1_045 * MS..1_145 * MS).contains(&time) { size } else { 0 };
        let sides = [log(&calls, false, web), log(&[&calls[..], &idle].concat(), true, server)];
        let (figures, _) = aligned(sides, pairs(&BOTH_WAYS));
        assert!(figures.unbounded <= 60 && figures.median_bound < 200_000, "{size}: {figures:?}");
    }
}

#[test]
fn a_client_that_calls_two_servers_at_once_waits_only_for_the_quicker() {
    let calls = calls(300);
    // The slower server ends just after the client, too soon for its length to show it.
    let late =
        |call: &Call| Call { received: call.received + 150 * US, answered: call.returned + 90 * US, ..*call };
    let slower: Vec<Call> = calls
        .iter()
        .enumerate()
        .map(|(number, call)| if number % 3 == 0 { late(call) } else { *call })
        .collect();
    let quicker = spans_on("cache", calls.iter().enumerate().step_by(3), true, db, |_| false);
    let [(client, _), (server, times)] =
        [spans(&calls, false, web, |_| false), spans(&slower, true, db, |_| false)];
    let inputs = [client, server, quicker];
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    let figures = figures(&places(&inputs, &alignment, 1), times.into_iter().map(web));
    assert!(figures.unbounded == 0 && figures.median_bound < 200_000, "{figures:?}");
}

#[test]
fn answers_that_are_stamped_a_little_late_now_and_then_leave_no_wrong_bound() {
    let mut bounded = 0;
    for seed in 0..6 {
        let (mut random, mut calls) = (Rng::with_seed(seed), calls(400));
        for call in calls.iter_mut().step_by(5) {
            call.answered += (-65e3 * (1.0 - random.f64()).ln()) as i64;
        }
        let (figures, said) = aligned(logs(&calls), pairs(&BOTH_WAYS));
        bounded += usize::from(figures.unbounded == 0);
        assert!(figures.unbounded > 0 || said.contains("after they were sent"), "{seed}: {figures:?} {said}");
    }
    assert!(bounded > 0);
}

#[test]
fn the_flushes_of_buffered_writers_are_no_steps_and_hide_none() {
    let calls = calls(500);
    for (size, jumps) in [(0, 0), (21 * MS, 1), (-21 * MS, 1)] {
        let clock = |time: i64| db(time) + if time > 1_965 * MS { size } else { 0 };
        let (server, times) = log_in_order(&calls, true, clock, |time, id| (time / (500 * MS), id % 3));
        let inputs = [log(&calls, false, web).0, server];
        let alignment = align(&inputs, &Options { reference: Some(0), ..pairs(&BOTH_WAYS) }).unwrap();
        let figures = figures(&places(&inputs, &alignment, 1), times.into_iter().map(web));
        assert!(figures.unbounded == 0 && figures.median_bound < 200_000, "{figures:?}");
        assert_eq!(alignment.inputs[1].finding.jumps.len(), jumps);
    }
}

#[test]
fn several_steps_keep_the_bound_between_them() {
    let calls = calls(300);
    let two = |time: i64| db(time) + (time / SECOND) * 170 * MS;
    let (figures, _) = aligned([log(&calls, false, web), log(&calls, true, two)], pairs(&BOTH_WAYS));
    assert!(figures.unbounded == 0 && figures.median_bound < 200_000, "{figures:?}");
}

#[test]
fn a_step_back_beside_the_first_or_the_last_call_leaves_no_wrong_bound() {
    let calls = calls(300);
    for step in [5 * MS, 2_975 * MS, 2_985 * MS] {
        let server = |time: i64| db(time) - if time > step { 500 * MS } else { 0 };
        let sides = [spans(&calls, false, web, |_| false), spans(&calls, true, server, |_| false)];
        let (figures, _) = aligned(sides, Options::default());
        assert!(figures.unbounded < 150, "{figures:?}");
    }
}

#[test]
fn a_slew_through_most_of_the_calls_does_not_squeeze_the_bound() {
    let slews: [fn(f64) -> f64; 2] =
        [|time| 1e8 * (1.0 - (-time / 8e9).exp()), |time| (time - 2e9).max(0.0) * 0.005];
    let mut unbounded = Vec::new();
    for (seed, slew) in (0..8).zip(slews.into_iter().cycle()) {
        let calls = Call::at((0..40).map(|number| number * 250 * MS), 500 * US, &mut Rng::with_seed(seed));
        let server = |time: i64| web(time) + slew(time as f64) as i64;
        let sides = [spans(&calls, false, web, |_| false), spans(&calls, true, server, |_| false)];
        unbounded.push(aligned(sides, Options::default()).0.unbounded);
    }
    assert!(unbounded.iter().sum::<usize>() < 8 * 40, "{unbounded:?}");
}

#[test]
fn a_step_that_contradicts_no_message_but_squeezes_the_bound_opens_it() {
    let calls = calls(300);
    for size in [170 * US, -190 * US] {
        let server = |time: i64| db(time) + if time > 1_505 * MS { size } else { 0 };
        let sides = [spans(&calls, false, web, |_| false), spans(&calls, true, server, |_| false)];
        let (figures, said) = aligned(sides, Options::default());
        assert!(figures.median_bound < 200_000 && said.contains("small step"), "{figures:?} {said}");
    }
}

#[test]
fn a_step_or_slew_that_squeezes_the_bound_of_a_whole_short_recording_is_found() {
    let changes: [fn(i64) -> i64; 2] =
        [|time| if time > 1_900 * MS { 5 * MS } else { 0 }, |time| (time - SECOND).clamp(0, 250 * MS) / -50];
    for change in changes {
        let calls = Call::at((0..500).map(|number| number * 4 * MS), 3 * MS, &mut Rng::with_seed(1));
        let server = |time: i64| web(time) + change(time);
        let sides = [spans(&calls, false, web, |_| false), spans(&calls, true, server, |_| false)];
        let (figures, _) = aligned(sides, Options::default());
        assert!(figures.unbounded < 500, "{figures:?}");
    }
}

#[test]
fn a_step_beside_the_first_or_last_message_that_only_makes_it_seem_slow_leaves_it_no_bound() {
    let calls = calls(100);
    for (step, size) in [(calls[0].received, -88 * MS), (calls[99].received, -30 * MS)] {
        let server = |time: i64| db(time) + if time > step { size } else { 0 };
        let (figures, _) = aligned([log(&calls, false, web), log(&calls, true, server)], pairs(&BOTH_WAYS));
        assert!((1..50).contains(&figures.unbounded), "{figures:?}");
    }
}

#[test]
fn a_step_that_the_drift_limit_covers_between_sparse_calls_is_not_taken_for_drift() {
    for (seed, size) in (0..6).zip([2 * MS, -2 * MS].into_iter().cycle()) {
        let starts = (0..30).map(|number| number * 300 * MS + if number < 15 { 0 } else { 800 * MS });
        let calls = Call::at(starts, 500 * US, &mut Rng::with_seed(seed));
        let server = |time: i64| web(time) + if time > 4_700 * MS { size } else { 0 };
        let sides = [spans(&calls, false, web, |_| false), spans(&calls, true, server, |_| false)];
        let (figures, _) = aligned(sides, Options::default());
        assert!(figures.median_bound < 1_500_000, "{seed}: {figures:?}");
    }
}

#[test]
fn a_span_whose_end_was_computed_across_a_step_has_a_bound_that_allows_for_it() {
    let mut calls = calls(700);
    let long = &mut calls[100];
    (long.answered, long.returned) = (long.answered + SECOND + 5 * MS, long.returned + SECOND + 5 * MS);
    let computed = long.answered;
    for size in [300 * MS, 20 * MS, SECOND + 4 * MS] {
        let server = |time: i64| db(time) + if time > 1_505 * MS && time != computed { size } else { 0 };
        let sides =
            [spans(&calls, false, web, |number| number == 100), spans(&calls, true, server, |_| false)];
        let (figures, _) = aligned(sides, Options::default());
        assert!(figures.unbounded == 0 && figures.median_bound < 1_000_000, "{figures:?}");
    }
}

#[test]
fn so_has_one_that_began_between_a_step_and_its_undoing() {
    let mut calls = calls(700);
    let long = &mut calls[100];
    (long.answered, long.returned) = (long.answered + SECOND + 5 * MS, long.returned + SECOND + 5 * MS);
    let stepped = [long.received, long.answered];
    let server = |time: i64| db(time) - if stepped.contains(&time) { 43 * MS } else { 0 };
    let sides = [spans(&calls, false, web, |number| number == 100), spans(&calls, true, server, |_| false)];
    let (figures, _) = aligned(sides, Options::default());
    assert!(figures.unbounded == 0 && figures.median_bound < 1_000_000, "{figures:?}");
}

#[test]
fn lines_that_go_back_after_the_last_message_have_no_bound() {
    let idle = Call::at((300..340).map(|number| number * 10 * MS), 100 * US, &mut Rng::with_seed(2));
    let clock = |time: i64| db(time) - if time > 3_205 * MS { 60 * MS } else { 0 };
    let (_, times) = log(&[calls(300), idle].concat(), true, db);
    let mut server = Script::log("db.log");
    for (line, &time) in times.iter().enumerate() {
        server.line(clock(time), 100, &format!("{} {}", ["got query", "send answer"][line % 2], line / 2));
    }
    let (figures, _) = aligned([log(&calls(300), false, web), (server.input(), times)], pairs(&BOTH_WAYS));
    assert!((40..60).contains(&figures.unbounded), "{figures:?}");
}

#[test]
fn a_step_that_the_servers_clock_log_records_counts_for_its_bound_from_messages() {
    let calls = calls(300);
    // Both come after the last call that the client recorded.
    for (at, size) in [(2_855 * MS, 235 * MS), (2_805 * MS, -150 * US)] {
        let server = |time: i64| web(time) + 7 * SECOND + if time > at { size } else { 0 };
        let mono = |time: i64| 50 * SECOND + time;
        let reading =
            |time| format!("reading {} {} realtime {}\n", mono(time), mono(time + 300), server(time + 150));
        let clocks = [
            "syncline-clock-log 1\nhostname db\n".into(),
            [-SECOND, at - 2 * US].map(reading).concat(),
            format!("step {} {} realtime {size}\n", mono(at - US), mono(at + US)),
            [at + 2 * US, 4 * SECOND].map(reading).concat(),
        ];
        let ((client, _), (served, times)) =
            (spans(&calls[..281], false, web, |_| false), spans(&calls, true, server, |_| false));
        let inputs = [client, served, opened("clocks.log", clocks.concat().as_bytes())];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        let figures = figures(&places(&inputs, &alignment, 1), times.into_iter().map(web));
        assert!(figures.unbounded < 60 && figures.median_bound < 500_000, "{figures:?}");
    }
}

#[test]
fn a_span_that_ends_before_it_begins_shows_a_step_that_no_call_does() {
    let early = Call::at([-30 * MS, -20 * MS], 100 * US, &mut Rng::with_seed(1));
    let (all, at) = ([early.clone(), calls(300)].concat(), early[1].received);
    let server = |time: i64| db(time) - if time > at { 232 * MS } else { 0 };
    // The client did not record the early calls. A call's place in the list gives its id.
    let mut seen = all.clone();
    seen[..2].iter_mut().for_each(|call| call.sent = -web(0));
    let sides = [spans(&seen, false, web, |_| false), spans(&all, true, server, |_| false)];
    let (figures, said) = aligned(sides, Options::default());
    assert!((3..100).contains(&figures.unbounded), "{figures:?} {said}");
}

#[test]
fn a_step_that_one_link_shows_ends_the_bound_of_the_same_clocks_other_link() {
    let calls = calls(500);
    for size in [5 * MS, -50 * MS] {
        let clock = |time: i64| db(time) + if time > 3_305 * MS { size } else { 0 };
        // The server goes on talking to a second client, after the first has stopped.
        let (served, times) = spans(&calls, true, clock, |_| false);
        let [first, second] = [0, 1].map(|client| {
            let is_own = |number: usize| number % 2 == client && (client == 1 || number < 300);
            let own = calls.iter().enumerate().filter(|&(number, _)| is_own(number));
            spans_on(["web", "batch"][client], own, false, web, |_| false)
        });
        let inputs = [first, served, second];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        let figures = figures(&places(&inputs, &alignment, 1), times.into_iter().map(web));
        assert!(figures.median_bound < 500_000, "{figures:?}");
    }
}

#[test]
fn a_fast_slew_with_one_call_in_it_is_not_taken_for_a_finished_step() {
    let calls = Call::at((0..100).map(|number| number * 400 * MS), 100 * US, &mut Rng::with_seed(1));
    let idle = Call::at((0..800).map(|number| 25 * MS + number * 50 * MS), 100 * US, &mut Rng::with_seed(2));
    for start in (0..8).map(|tenths| 20 * SECOND - 10 * MS - tenths * 20 * MS) {
        let slewed = |time: i64| web(time) + ((time - start) / 12).clamp(0, 40 * MS);
        let sides = [log(&calls, false, web), log(&[&calls[..], &idle].concat(), true, slewed)];
        assert!(aligned(sides, pairs(&BOTH_WAYS)).0.median_bound < 1_000_000);
    }
}

/// The figures of a server that gets messages from a queue in place of the `queued` calls.
fn with_a_queue(queued: Range<usize>, clock: impl Fn(i64) -> i64, wait: i64, by_link: bool) -> Figures {
    let mut calls = calls(600);
    calls[queued.clone()].iter_mut().for_each(|call| call.received -= wait);
    let is_queued = |number| queued.contains(&number);
    let sides = [
        spans_with_queue(&calls, false, web, is_queued, by_link),
        spans_with_queue(&calls, true, clock, is_queued, by_link),
    ];
    aligned(sides, Options::default()).0
}

#[test]
fn consumers_that_end_before_their_producers_begin_show_a_step() {
    let set_back =
        |during: Range<i64>| move |time| db(time) - if during.contains(&time) { 25 * MS } else { 0 };
    for by_link in [false, true] {
        with_a_queue(500..600, set_back(5_303 * MS..i64::MAX), 0, by_link);
        with_a_queue(200..400, set_back(2_503 * MS..3_503 * MS), 0, by_link);
    }
}

#[test]
fn a_consumer_may_begin_to_wait_before_its_producer_begins() {
    let figures = with_a_queue(200..400, db, 5 * MS, false);
    assert!(figures.unbounded == 0 && figures.median_bound < 200_000, "{figures:?}");
}

#[test]
fn a_service_whose_only_call_contradicts_the_others_takes_its_hosts_bound() {
    let has_bound = |ahead: i64| {
        let calls = calls(300);
        let server = spans_of_two_services(&calls, db, 150, |time| db(time) + ahead);
        let inputs = [spans(&calls, false, web, |_| false).0, server];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        places(&inputs, &alignment, 1).iter().any(|place| place.error.is_some())
    };
    assert_eq!([0, 3 * MS, -3 * MS].map(has_bound), [true, false, false]);
}

#[test]
fn the_last_line_before_a_step_back_ahead_of_the_first_message_has_no_bound() {
    let calls = Call::at((0..300).map(|number| SECOND + number * 10 * MS), 100 * US, &mut Rng::with_seed(1));
    let idle = Call::at((0..40).map(|number| 500 * MS + number * 10 * MS), 100 * US, &mut Rng::with_seed(2));
    let set_back = |time: i64| db(time) - if time > 705 * MS { 40 * MS } else { 0 };
    let sides = [log(&calls, false, web), log(&[calls.clone(), idle].concat(), true, set_back)];
    assert!(aligned(sides, pairs(&BOTH_WAYS)).0.unbounded < 80);
}

#[test]
fn a_few_answers_that_are_all_about_as_late_leave_no_wrong_bound() {
    for seed in 0..4 {
        let (mut random, mut calls) = (Rng::with_seed(seed), calls(400));
        for (number, call) in calls.iter_mut().enumerate() {
            call.sent += random.i64(0..7 * MS);
            let mut delay = || 200 * US + random.i64(0..20 * US);
            (call.received, call.answered) = (call.sent + delay(), call.sent + MS + number as i64 * US);
            call.returned = call.answered + delay();
            call.answered += if number % 60 == 30 { random.i64(260 * US..290 * US) } else { 0 };
        }
        let (figures, said) = aligned(logs(&calls), pairs(&BOTH_WAYS));
        assert!(
            figures.unbounded == 0 && said.contains("after they were sent"),
            "{seed}: {figures:?} {said}"
        );
    }
}

#[test]
fn a_collector_can_stamp_a_line_after_its_message_has_left() {
    for (delay, own_stamp) in [(3 * MS, false), (40 * MS, true)] {
        let calls = calls(300);
        let stamp = |time: i64| jiff::Timestamp::from_nanosecond(web(time).into()).unwrap();
        let line = |time: i64, words: String| {
            let own = if own_stamp { format!("{:.6} ", stamp(time)) } else { String::new() };
            format!("{:.9} stdout F {own}{words}\n", stamp(time + delay))
        };
        let lines = calls.iter().enumerate().flat_map(|(id, call)| {
            [line(call.sent, format!("send query {id}")), line(call.returned, format!("got answer {id}"))]
        });
        let client = (opened("web.log", String::from_iter(lines).as_bytes()), Vec::new());
        let (figures, said) = aligned([client, log(&calls, true, db)], pairs(&BOTH_WAYS));
        assert!(figures.unbounded == 0 && said.contains("a collector stamped"), "{figures:?} {said}");
    }
}

#[test]
fn a_log_whose_own_answers_arrive_before_they_are_sent_is_not_from_one_clock() {
    for ahead in [0, 5 * MS] {
        let mut script = Script::log("both.log");
        for (id, call) in calls(50).iter().enumerate() {
            script.line(web(call.answered) + ahead, None, &format!("send answer {id}"));
            script.line(web(call.returned), None, &format!("got answer {id}"));
        }
        let inputs = [log(&calls(1), false, web).0, script.input()];
        let options = Options { reference: Some(0), ..pairs(&BOTH_WAYS) };
        let said = align(&inputs, &options).unwrap().inputs[1].finding.assumptions.concat();
        assert_eq!(said.contains("come in the wrong order"), ahead > 0, "{said}");
    }
}

#[test]
fn long_spans_that_were_open_at_a_small_step_can_keep_the_old_offset() {
    let (calls, at) = (calls(600), 3 * SECOND + 5 * MS);
    let clock = |time: i64| db(time) + if time > at { 250 * US } else { 0 };
    // A job of the server's begins before the step, and ends at its start plus monotonic time.
    let job = Call { received: SECOND + 7 * MS, answered: 5 * SECOND + 7 * MS, ..calls[0] };
    let stamp = |time: i64| if time == job.answered { db(time) } else { clock(time) };
    let all = [&calls[..], &[job]].concat();
    let (figures, _) = aligned(
        [spans(&calls, false, web, |_| false), spans(&all, true, stamp, |_| false)],
        Options::default(),
    );
    assert_eq!(figures.unbounded, 0);
}

/// The server's log has a line every 5 ms beside those of the `calls`, and so do its spans.
fn with_other_work(calls: &[Call], clock: impl Fn(i64) -> i64 + Copy) -> [Figures; 2] {
    let mut all = calls.to_vec();
    all.extend(Call::at((0..900).map(|number| number * 5 * MS + 2 * MS), 100 * US, &mut Rng::with_seed(2)));
    let mut numbered = Vec::from_iter(all.iter().enumerate());
    numbered.sort_by_key(|(_, call)| call.answered);
    let in_order =
        (spans_on("db", numbered.into_iter(), true, clock, |_| false), spans(&all, true, clock, |_| false).1);
    [
        aligned([log(calls, false, web), log(&all, true, clock)], pairs(&BOTH_WAYS)).0,
        aligned([spans(calls, false, web, |_| false), in_order], Options::default()).0,
    ]
}

#[test]
fn a_file_that_goes_back_by_many_of_its_events_after_the_last_call_shows_a_step() {
    let clock = |time: i64| db(time) - if time > 3_300 * MS { 80 * MS } else { 0 };
    assert!(with_other_work(&calls(300), clock).iter().all(|it| it.unbounded < 600));
}

#[test]
fn a_step_among_a_few_round_trips_does_not_make_their_bound_narrower_than_they_are() {
    let slow = |number: i64| {
        let sent = number * SECOND + number * number * 7 * MS;
        Call { sent, received: sent + 20 * MS, answered: sent + 21 * MS, returned: sent + 41 * MS }
    };
    let calls = Vec::from_iter((0..8).map(slow));
    let clock = |time: i64| web(time) + if time > 3_500 * MS { 35 * MS } else { 0 };
    let (figures, _) = aligned([log(&calls, false, web), log(&calls, true, clock)], pairs(&BOTH_WAYS));
    assert_eq!(figures.unbounded, 0);
}

#[test]
fn servers_that_a_slew_makes_outlast_their_clients_still_show_it_to_another_link() {
    let long = |number: i64| {
        let sent = number * 9 * MS + number * number % 4_001 * US;
        Call { sent, received: sent + 30 * US, answered: sent + 2 * MS, returned: sent + 2_030 * US }
    };
    let (own, third) = (calls(300), Vec::from_iter((0..600).map(long)));
    let clock = |time: i64| db(time) + (time - 3_100 * MS).clamp(0, 2 * SECOND) / 12;
    let (server, times) = spans(&[&own[..], &third].concat(), true, clock, |_| false);
    let other = spans_on("cache", (own.len()..).zip(&third), false, web, |_| false);
    let inputs = [spans(&own, false, web, |_| false).0, server, other];
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    assert!(figures(&places(&inputs, &alignment, 1), times.into_iter().map(web)).unbounded < 700);
}
