//! Wall-clock stamps that their writers worked out from a steadier clock, beside a clock log.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::json;
use syncline_align::{Options, align};
use syncline_event::Input;
use syncline_sim::{MS, SECOND, Script, US};

use crate::dialogue::opened;
use crate::judge::{Figures, figures, places};
use crate::logs::WALL;
use crate::workload::BOOT;

const LENGTH: i64 = 10 * SECOND;
const MIDDLE: i64 = BOOT + 5_070 * MS;

fn wall(time: i64, step: i64) -> i64 {
    WALL + time + if time > MIDDLE { step } else { 0 }
}

/// In the middle, the wall clock is set by `step` and its rate changes by `ppm`.
fn clock_log(step: i64, ppm: i64) -> Input {
    clock_log_checked_at(MIDDLE - 10 * US, step, ppm)
}

/// Its step can be at any time since its last reading.
fn slowly_checked_clock_log(step: i64) -> Input {
    clock_log_checked_at(MIDDLE - 69 * MS, step, 0)
}

fn clock_log_checked_at(checked: i64, step: i64, ppm: i64) -> Input {
    let mut text = String::from("syncline-clock-log 1\nhostname web\narchitecture x86_64\n");
    for time in (BOOT - SECOND..BOOT + LENGTH + SECOND).step_by(150 * MS as usize) {
        for (clock, value) in [("raw", raw(time, ppm)), ("realtime", wall(time, step))] {
            writeln!(text, "reading {} {} {clock} {value}", time - 100, time + 100).unwrap();
        }
        if step != 0 && (time..time + 150 * MS).contains(&MIDDLE) {
            writeln!(text, "step {checked} {} realtime {step}", MIDDLE + 10 * US).unwrap();
        }
    }
    opened("clocks.log", text.as_bytes())
}

fn raw(time: i64, ppm: i64) -> i64 {
    time - (time - MIDDLE).max(0) * ppm / 1_000_000
}

/// About 20 ms apart.
fn times() -> Vec<i64> {
    let mut random = Rng::with_seed(1);
    (0..LENGTH / (20 * MS)).map(|number| BOOT + number * 20 * MS + random.i64(0..9 * MS)).collect()
}

fn judged(clocks: Input, other: Input, truth: Vec<i64>) -> Figures {
    let inputs = [clocks, other];
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    figures(&places(&inputs, &alignment, 1), truth)
}

fn pytorch(stamp: impl Fn(i64) -> i64) -> Input {
    let instant = |time| json!({ "ph": "i", "pid": 7, "tid": 7, "ts": (stamp(time) - WALL) as f64 / 1e3 });
    let events = Vec::from_iter(times().into_iter().map(instant));
    let trace = json!({ "host_name": "web", "baseTimeNanoseconds": WALL, "traceEvents": events });
    opened("trace.json", trace.to_string().as_bytes())
}

#[test]
fn pytorchs_straight_line_is_bounded_by_how_far_the_wall_clock_left_it() {
    for (ppm, widest) in [(0, 2 * US), (5, 40 * US), (500, 4 * MS)] {
        let ticks = |time| i128::from(raw(time, ppm) - BOOT);
        let stamp = |time| WALL + BOOT + (ticks(time) * i128::from(LENGTH) / ticks(BOOT + LENGTH)) as i64;
        let figures = judged(clock_log(0, ppm), pytorch(stamp), times());
        assert!(figures.unbounded == 0 && figures.median_bound < widest as u64, "{ppm}: {figures:?}");
    }
}

#[test]
fn pytorchs_straight_line_has_no_bound_across_a_step() {
    let smeared = |time| WALL + time - (time - BOOT) / 1000;
    assert_eq!(judged(clock_log(-LENGTH / 1000, 0), pytorch(smeared), times()).unbounded, times().len());
}

#[test]
fn a_log_that_runs_straight_through_a_step_has_no_bound() {
    for step in [30 * MS, 500 * MS, -500 * MS, -200 * MS] {
        let unbounded = |seen: i64| {
            let mut script = Script::log("shop.log");
            times().into_iter().for_each(|time| _ = script.line(wall(time, seen), None, "served"));
            judged(clock_log(step, 0), script.input(), times()).unbounded
        };
        assert_eq!([step, 0].map(unbounded), [0, times().len()], "{step}");
    }
}

/// A span's trace, its number in that trace, and its true begin and end. The first is the parent of any other.
type Span = (usize, u64, [i64; 2]);

/// The file, and the true times of its events. `stamp` is given the start of a span's request, and a true time.
fn file_of(resource: &[(&str, &str)], spans: &[Span], stamp: impl Fn(i64, i64) -> i64) -> (Input, Vec<i64>) {
    let (mut edges, mut start) = (Vec::new(), 0);
    let span = |&(trace, number, times): &Span| {
        start = if number == 1 { times[0] } else { start };
        let [begin, end] = times.map(|time| (stamp(start, time), time));
        edges.extend([begin, end]);
        json!({
            "traceId": format!("{:032x}", trace + 1),
            "spanId": format!("{number:016x}"),
            "parentSpanId": if number == 1 { "" } else { "0000000000000001" },
            "startTimeUnixNano": begin.0.to_string(),
            "endTimeUnixNano": end.0.to_string(),
        })
    };
    let attributes =
        resource.iter().map(|(key, text)| json!({ "key": key, "value": { "stringValue": text } }));
    let resource = json!({
        "resource": { "attributes": Vec::from_iter(attributes) },
        "scopeSpans": [{ "spans": Vec::from_iter(spans.iter().map(span)) }],
    });
    edges.sort_unstable();
    let file = opened("spans.jsonl", json!({ "resourceSpans": [resource] }).to_string().as_bytes());
    (file, edges.into_iter().map(|(_, time)| time).collect())
}

/// One brief span at each of the [`times`].
fn spans(resource: &[(&str, &str)], stamp: impl Fn(i64) -> i64) -> (Input, Vec<i64>) {
    let spans = times().into_iter().enumerate().map(|(trace, time)| (trace, 1, [time, time + 77]));
    file_of(resource, &Vec::from_iter(spans), |start, time| stamp(start) + time - start)
}

/// Requests of these `spans` each, from an SDK for `language` that reads the clock once for a request.
fn computed(language: &str, step: i64, spans: impl Fn(usize, i64) -> Vec<Span>) -> Figures {
    let arrivals = times().into_iter().filter(|&time| time < BOOT + 8 * SECOND);
    let spans = Vec::from_iter(arrivals.enumerate().flat_map(|(trace, arrival)| spans(trace, arrival)));
    let resource = [("host.name", "web"), ("telemetry.sdk.language", language)];
    let (file, truth) = file_of(&resource, &spans, |start, time| wall(start, step) + time - start);
    judged(clock_log(step, 0), file, truth)
}

#[test]
fn a_span_that_begins_after_a_step_can_keep_the_offset_of_its_request() {
    for (step, queued) in [(500 * MS, 1_500 * MS), (-500 * MS, 1_500 * MS), (500 * MS, 300 * MS)] {
        // The second is queued, and runs long after its request was answered.
        let spans = |trace, arrival: i64| {
            let begins = [(1, arrival), (2, arrival + queued + 77)];
            begins.map(|(number, begin)| (trace, number, [begin, begin + 3 * MS + 13])).to_vec()
        };
        for figures in ["java", "ruby"].map(|language| computed(language, step, spans)) {
            assert!(figures.unbounded == 0 && figures.median_bound < 2_000, "{step}: {figures:?}");
        }
    }
}

#[test]
fn an_end_at_a_time_that_the_clock_skipped_is_no_fresh_reading() {
    for language in ["go", "swift"] {
        let figures = computed(language, SECOND, |trace, arrival| {
            vec![(trace, 1, [arrival, arrival + 400 * MS + arrival % 7_777])]
        });
        assert!(figures.unbounded == 0 && figures.median_bound < 2_000, "{language}: {figures:?}");
    }
}

#[test]
fn spans_that_begin_at_times_which_the_clock_skipped_have_no_bound() {
    let unbounded = |seen: i64| {
        let (file, truth) = spans(&[("host.name", "web")], |time| wall(time, seen));
        judged(clock_log(500 * MS, 0), file, truth).unbounded
    };
    assert_eq!([500 * MS, 0].map(unbounded), [0, 2 * times().len()]);
}

#[test]
fn spans_of_another_kind_of_machine_do_not_get_a_clock_logs_bound() {
    for (key, value, is_local) in [
        ("host.arch", "amd64", true),
        ("host.arch", "arm64", false),
        ("os.type", "linux", true),
        ("os.type", "windows", false),
        ("os.name", "Android", false),
        ("faas.name", "resize", false),
    ] {
        let (file, truth) = spans(&[(key, value)], |time| wall(time, 0));
        assert_eq!(judged(clock_log(0, 0), file, truth).unbounded == 0, is_local, "{value}");
    }
}

#[test]
fn whole_seconds_can_be_from_the_coarse_clock() {
    let mut script = Script::log("shop.log");
    script.about.clock.resolution = SECOND as u64;
    let stamp = |time| wall(time - 8 * MS, 0) / SECOND * SECOND;
    times().into_iter().for_each(|time| _ = script.line(stamp(time), None, "served"));
    assert!(judged(clock_log(0, 0), script.input(), times()).median_bound < 1_030 * MS as u64);
}

#[test]
fn spans_of_an_sdk_that_reads_the_clock_once_have_no_bound_beside_a_step() {
    let unbounded = |step: i64| {
        let (file, truth) =
            spans(&[("host.name", "web"), ("telemetry.sdk.language", "php")], |time| wall(time, 0));
        judged(clock_log(step, 0), file, truth).unbounded
    };
    assert_eq!([0, -500 * MS].map(unbounded), [0, 2 * times().len()]);
}

#[test]
fn a_slice_that_was_timed_with_a_monotonic_clock_keeps_the_offset_of_its_start() {
    let (length, step) = (230 * MS + 17 * US, -300 * MS);
    let starts = Vec::from_iter(times().into_iter().step_by(5).map(|time| time / US * US));
    let slice = |&start: &i64| json!({ "ph": "X", "name": "work", "pid": 7, "tid": start % 9_973, "ts": wall(start, step) / US, "dur": length / US });
    let file = opened("trace.json", json!(Vec::from_iter(starts.iter().map(slice))).to_string().as_bytes());
    let edges =
        starts.iter().flat_map(|&start| [0, length].map(|after| (wall(start, step) + after, start + after)));
    let mut edges = Vec::from_iter(edges);
    edges.sort_unstable();
    let figures = judged(clock_log(step, 0), file, edges.into_iter().map(|(_, time)| time).collect());
    assert!(figures.unbounded == 0 && figures.median_bound < 10_000, "{figures:?}");
}

#[test]
fn spans_whose_request_began_in_another_file_can_be_from_before_a_step() {
    let late = times().into_iter().filter(|&time| time > MIDDLE + SECOND);
    let spans = Vec::from_iter((2..).zip(late).map(|(number, time)| (0, number, [time, time + MS])));
    for (step, widest) in [(0, US), (500 * MS, 501 * MS)] {
        let (input, truth) = file_of(&[("telemetry.sdk.language", "java")], &spans, |_, time| WALL + time);
        let figures = judged(clock_log(step, 0), input, truth);
        assert!(figures.unbounded == 0 && figures.median_bound < widest as u64, "{figures:?}");
    }
}

#[test]
fn spans_whose_file_goes_back_before_a_clock_log_have_no_bound_for_the_times_that_it_shows_twice() {
    let starts = (-1_000..500).map(|number| BOOT + number * 20 * MS + number.pow(2) % 7_919 * 1_013);
    let spans = Vec::from_iter(starts.enumerate().map(|(trace, time)| (trace, 1, [time, time + 77])));
    let stamp = |start, time| WALL + time + if start < BOOT - 5 * SECOND { 8 * SECOND } else { 0 };
    let (input, truth) = file_of(&[("host.name", "web")], &spans, stamp);
    assert!(judged(clock_log(0, 0), input, truth).unbounded < 2_500);
}

#[test]
fn a_dense_log_shows_that_it_ignores_a_small_step_whatever_silences_it_has_elsewhere() {
    let mut rng = Rng::with_seed(1);
    let times = Vec::from_iter((2_000..9_000).map(|line| BOOT + line * MS + rng.i64(0..900 * US)));
    for (step, first) in [(50 * MS, times[0] - MS), (-50 * MS, times[0] - MS), (-500 * MS, BOOT)] {
        let all = [&[first][..], &times].concat();
        let unbounded = |seen: i64| {
            let (mut script, clocks) = (Script::log("shop.log"), slowly_checked_clock_log(step));
            all.iter().for_each(|&time| _ = script.line(wall(time, seen), None, "served"));
            judged(clocks, script.input(), all.clone()).unbounded
        };
        assert_eq!([step, 0].map(unbounded), [0, all.len()], "{step}");
    }
}

#[test]
fn an_sdk_that_reads_the_clock_once_has_no_bound_beside_a_step_that_skips_no_certain_reading() {
    for (language, version) in [("php", "1.1.0"), ("nodejs", "1.8.0")] {
        let resource = [("telemetry.sdk.language", language), ("telemetry.sdk.version", version)];
        let (input, truth) = spans(&resource, |time| WALL + time);
        assert_eq!(judged(slowly_checked_clock_log(50 * MS), input, truth.clone()).unbounded, truth.len());
    }
}

#[test]
fn a_chrome_trace_that_runs_straight_through_a_step_back_has_no_bound() {
    let unbounded = |seen: i64| {
        let mut times = Vec::from_iter(times().into_iter().map(|time| time / US * US));
        let instant = |&time: &i64| json!({ "ph": "i", "pid": 7, "tid": 7, "ts": wall(time, seen) / US });
        let file =
            opened("trace.json", json!(Vec::from_iter(times.iter().map(instant))).to_string().as_bytes());
        times.sort_by_key(|&time| wall(time, seen));
        judged(clock_log(-500 * MS, 0), file, times).unbounded
    };
    assert_eq!([-500 * MS, 0].map(unbounded), [0, times().len()]);
}
