//! Steps and slews of the clocks of logs and spans that are aligned by their calls.

use std::ops::Range;

use fastrand::Rng;
use syncline_align::{Options, align};
use syncline_clock::Stamp;
use syncline_sim::{Call, MS, SECOND, US};

use crate::dialogue::{BOTH_WAYS, log, log_in_order, pairs, spans, spans_on};
use crate::ids::{aligned, calls, db, web, with_a_queue};
use crate::judge::{Figures, figures, places};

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
fn the_last_line_before_a_step_back_ahead_of_the_first_message_has_no_bound() {
    let calls = Call::at((0..300).map(|number| SECOND + number * 10 * MS), 100 * US, &mut Rng::with_seed(1));
    let idle = Call::at((0..40).map(|number| 500 * MS + number * 10 * MS), 100 * US, &mut Rng::with_seed(2));
    let set_back = |time: i64| db(time) - if time > 705 * MS { 40 * MS } else { 0 };
    let sides = [log(&calls, false, web), log(&[calls.clone(), idle].concat(), true, set_back)];
    assert!(aligned(sides, pairs(&BOTH_WAYS)).0.unbounded < 80);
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

#[test]
fn a_step_between_two_of_a_few_messages_is_not_taken_for_drift() {
    let calls = Call::at((0..20).map(|number| number * 60 * SECOND), 100 * US, &mut Rng::with_seed(1));
    let clock = |time: i64| web(time) + time / 40_000 + if time > 601 * SECOND { 12 * MS } else { 0 };
    let inputs = [log(&calls, false, web).0, log(&calls, true, clock).0];
    let alignment = align(&inputs, &Options { reference: Some(0), ..pairs(&BOTH_WAYS) }).unwrap();
    let place = |time: i64| alignment.inputs[1].placement.place(0, None, Stamp::new(clock(time)).unwrap());
    assert!(place(602 * SECOND).time.0.abs_diff(web(602 * SECOND)) <= place(602 * SECOND).error.unwrap());
    assert!(place(302 * SECOND).error.unwrap() < 3_000_000);
    assert!(!alignment.inputs[1].finding.notes.concat().contains("rate changes"));
}

#[test]
fn a_slew_that_starts_just_before_the_last_call_ends_the_bound() {
    // The last two move the clock by about as much as a message takes.
    let slews = [
        (500 * US, 5, 400 * MS),
        (500 * US, -20, 125 * MS),
        (5 * MS, -20, 750 * MS),
        (500 * US, -20, 50 * MS),
        (5 * MS, 83, 100 * MS),
    ];
    for (latency, per_mille, length) in slews {
        for seed in 0..6 {
            let rng = &mut Rng::with_seed(seed);
            let calls = Call::at((0..900).map(|number| number * 10 * MS), latency, rng);
            // The server goes on logging.
            let idle = Call::at((0..40).map(|number| 9_020 * MS + number * 20 * MS), latency, rng);
            let server = |time: i64| web(time) + (time - (9 * SECOND - length)).max(0) * per_mille / 1_000;
            let sides = [log(&calls, false, web), log(&[&calls[..], &idle].concat(), true, server)];
            let (figures, _) = aligned(sides, pairs(&BOTH_WAYS));
            assert!(figures.median_bound < 3 * latency as u64, "{latency} {per_mille} {seed}: {figures:?}");
        }
    }
}

#[test]
fn a_silence_in_steady_work_beyond_the_calls_may_be_a_step_forward() {
    // An earlier step does not make such a silence usual.
    for steps in [&[3_200 * MS][..], &[1_003 * MS, 3_200 * MS]] {
        let clock = |time: i64| db(time) + 400 * MS * steps.partition_point(|&at| at < time) as i64;
        assert!(with_other_work(&calls(300), clock).iter().all(|it| it.median_bound < 2_000_000));
    }
    let late = Call::at((70..300).map(|number| number * 10 * MS), 100 * US, &mut Rng::with_seed(1));
    let clock = |time: i64| db(time) + if time > 500 * MS { 100 * MS } else { 0 };
    assert!(with_other_work(&late, clock).iter().all(|it| it.median_bound < 500_000));
}

#[test]
fn a_file_of_spans_that_goes_back_to_near_its_start_shows_a_step() {
    let clock = |time: i64| db(time) - if time > 3_300 * MS { 3_000 * MS } else { 0 };
    assert!(with_other_work(&calls(300), clock).iter().all(|it| it.unbounded > 0));
}

#[test]
fn requests_whose_ends_are_not_used_stay_on_their_side_of_a_step_back() {
    let calls = calls(800);
    let clock = |time: i64| db(time) - if time > 6_005 * MS { 2 * SECOND } else { 0 };
    let has_failed = |number: usize| (590..601).contains(&number);
    let sides = [spans(&calls, false, web, has_failed), spans(&calls, true, clock, |_| false)];
    assert_eq!(aligned(sides, Options::default()).0.unbounded, 0);
}

#[test]
fn a_slew_that_dies_away_between_sparse_calls_is_not_taken_for_two_steps() {
    let clock =
        |time: i64| db(time) + (64e6 * (1.0 - (-(time - 56 * SECOND).max(0) as f64 / 77e7).exp())) as i64;
    let is_mostly_bounded = |&seed: &u64| {
        let rng = &mut Rng::with_seed(seed);
        let starts = Vec::from_iter((0..200).map(|_| rng.i64(0..60 * SECOND)));
        let calls = Call::at(starts, 2 * MS, rng);
        aligned([log(&calls, false, web), log(&calls, true, clock)], pairs(&BOTH_WAYS)).0.unbounded < 80
    };
    assert!((300..340).filter(is_mostly_bounded).count() >= 36);
}
