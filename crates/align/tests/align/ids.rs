//! Logs and spans, aligned by the ids of their calls.

use std::ops::Range;

use fastrand::Rng;
use syncline_align::{Finding, Options, align};
use syncline_sim::{Call, MS, SECOND, Script, US};

use crate::dialogue::{
    BOTH_WAYS, Side, consumers, log, opened, pairs, spans, spans_of_two_services, spans_on, spans_with_queue,
    spans_with_rare_operations,
};
use crate::judge::{Figures, figures, places};
use crate::logs::WALL;

pub fn calls(count: i64) -> Vec<Call> {
    Call::at((0..count).map(|number| number * 10 * MS), 100 * US, &mut Rng::with_seed(1))
}

pub fn web(time: i64) -> i64 {
    WALL + time
}

pub fn db(time: i64) -> i64 {
    WALL + time + time / 20_000 - 60 * SECOND
}

/// The server's figures, and all that is said of the two.
pub fn aligned([(client, _), (server, times)]: [Side; 2], options: Options) -> (Figures, String) {
    let inputs = [client, server];
    let alignment = align(&inputs, &Options { reference: Some(0), ..options }).unwrap();
    let said = |Finding { notes, assumptions, .. }: &Finding| [&notes[..], assumptions].concat().join("\n");
    let figures = figures(&places(&inputs, &alignment, 1), times.into_iter().map(web));
    (figures, alignment.inputs.iter().map(|each| said(&each.finding)).collect())
}

pub fn logs(calls: &[Call]) -> [Side; 2] {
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

/// The figures of a server that gets messages from a queue in place of the `queued` calls.
pub fn with_a_queue(queued: Range<usize>, clock: impl Fn(i64) -> i64, wait: i64, by_link: bool) -> Figures {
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

/// Requests from a timer, which `id` numbers. The client's log has the `sent` ones, and the server's the `served`.
fn polled(id: fn(usize) -> usize, sent: Range<usize>, served: Range<usize>) -> Figures {
    let calls = Call::at((0..600).map(|number| number * 100 * MS), 100 * US, &mut Rng::with_seed(2));
    let side = |name, numbers: Range<usize>, lines: fn(&Call) -> [(i64, &str); 2]| {
        let (mut script, mut times) = (Script::log(name), Vec::new());
        for (number, (time, words)) in numbers.flat_map(|it| lines(&calls[it]).map(|line| (it, line))) {
            script.line(web(time), None, &format!("{words} {}", id(number)));
            times.push(time);
        }
        (script.input(), times)
    };
    let client = side("web.log", sent, |it| [(it.sent, "send query"), (it.returned, "got answer")]);
    let server = side("db.log", served, |it| [(it.received, "got query"), (it.answered, "send answer")]);
    aligned([client, server], pairs(&BOTH_WAYS)).0
}

#[test]
fn ids_that_are_reused_give_no_bound_from_another_use() {
    assert_eq!(polled(|number| number, 30..60, 0..45).unbounded, 2 * 21);
    assert_eq!(polled(|number| number % 30, 30..60, 0..45).unbounded, 2 * 45, "the client restarted");
    assert_eq!(polled(|number| number % 32, 0..25, 24..49).unbounded, 2 * 25, "a short counter wraps");
}

#[test]
fn a_consumer_that_processes_a_message_begins_after_its_producer() {
    let has_bound = |operation: &str| {
        let calls = calls(300);
        let is_queued = |number: usize| number.is_multiple_of(3);
        let early = |(number, &call): (usize, &Call)| match is_queued(number) {
            true => Call { received: call.received - 3 * MS, ..call },
            false => call,
        };
        let (client, _) = spans_with_queue(&calls, false, web, is_queued, false);
        let server =
            consumers(&Vec::from_iter(calls.iter().enumerate().map(early)), db, is_queued, operation);
        let inputs = [client, server];
        align(&inputs, &Options { reference: Some(0), ..Options::default() }).is_ok_and(|alignment| {
            places(&inputs, &alignment, 1).iter().any(|it| it.error.is_some_and(|error| error < 200_000))
        })
    };
    assert_eq!(["receive", "process"].map(has_bound), [true, false]);
}

#[test]
fn a_rare_operation_is_not_trusted_where_its_service_ends_its_spans_late() {
    for latest in [1, 600 * US] {
        let mut random = Rng::with_seed(1);
        let mut calls = Call::at((0..300).map(|number| number * 10 * MS), 150 * US, &mut random);
        calls.iter_mut().for_each(|call| call.answered += random.i64(0..latest));
        let sides = [spans(&calls, false, web, |_| false), spans_with_rare_operations(&calls, db)];
        assert_eq!(aligned(sides, Options::default()).0.unbounded, if latest == 1 { 0 } else { 600 });
    }
}
