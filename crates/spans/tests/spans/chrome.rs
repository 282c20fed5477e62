use serde_json::json;
use syncline_event::{ClockKind, OpenSpans, Rounding, Side, Source};
use syncline_spans::limits::{FIELDS, VALUE_BYTES};
use syncline_spans::open_chrome;

use crate::{chrome, events, file, notices, saved_forms, stamps};

fn slice(name: &str, ts: impl std::fmt::Display, dur: impl std::fmt::Display) -> String {
    format!(r#"{{"ph":"X","name":"{name}","pid":7,"tid":8,"ts":{ts},"dur":{dur}}}"#)
}

fn array(events: &[String]) -> String {
    format!("[{}]", events.join(",\n"))
}

#[test]
fn both_outer_forms_read_the_same_however_they_were_saved() {
    let list = [slice("pay", "100.001", "2.5"), slice("café", "\"2.00003e2\"", 1)].join(",\n");
    let expected = events(&chrome(format!("[{list}]")));
    assert_eq!(Vec::from_iter(expected.iter().map(|it| it.stamp)), [100_001, 102_501, 200_003, 201_003]);
    assert_eq!(expected[1].text, "end pay duration=2500");
    for text in [
        format!("[{list}"),
        format!("[{list},\n"),
        format!("[{list},{{}}]"),
        format!(
            "{{\"otherData\": {{\"a\": [\"]\"]}},\n\"traceEvents\": [{list},\n], \"displayTimeUnit\": \"ns\"}}"
        ),
    ] {
        for bytes in saved_forms(&text) {
            let trace = chrome(bytes);
            assert_eq!((events(&trace), notices(&trace)), (expected.clone(), String::new()));
        }
    }
}

#[test]
fn the_clock_is_the_wall_clock_only_where_that_is_plain() {
    let read = |ts: &str, dur: &str, tail: &str| {
        let trace = chrome(format!(r#"{{"traceEvents":[{}]{tail}}}"#, slice("a", ts, dur)));
        let about = trace.about();
        let offset = about.declared.wall_offsets.first().map(|offset| offset.nanoseconds);
        (stamps(&trace)[0], about.clock.kind == ClockKind::Realtime, about.clock.resolution, offset)
    };
    let base = r#","baseTimeNanoseconds":1700000000000000000"#;
    assert_eq!(read("123.457", "1.001", ""), (123_457, false, 1, None));
    assert_eq!(read("123", "7", ""), (123_000, false, 2000, None));
    assert_eq!(read("123.457", "1.001", base), (1_700_000_000_000_123_457, true, 1, None));
    assert_eq!(read("1712195497123456.123", "1.001", base), (1_712_195_497_123_456_123, true, 1, None));
    assert_eq!(read("1712195497123456.8", "1.001", ""), (1_712_195_497_123_456_800, true, 1000, None));
    assert_eq!(read("1712195497123", "0", ""), (1_712_195_497_123_000, false, 1000, None));
    let clang = r#","beginningOfTime":1700000000000001"#;
    assert_eq!(read("123", "0", clang), (123_000, false, 1000, Some(1_700_000_000_000_001_000)));
}

#[test]
fn a_clock_that_advances_by_ticks_lags_by_two_of_them() {
    let slices = Vec::from_iter((0..20).map(|number| slice("a", 123 + number * number * 15_625, 0)));
    let clock = chrome(array(&slices)).about().clock.clone();
    assert_eq!((clock.resolution / 1_000_000, clock.rounding), (31, Rounding::Stale));
}

#[test]
fn one_thread_with_such_a_clock_is_found_among_others() {
    let instant = |number: i64| {
        let (tid, time) =
            if number % 3 == 0 { (8, number * number * 4_000) } else { (7, number * number * 3_989 + 17) };
        json!({ "ph": "i", "pid": 7, "tid": tid, "ts": 123 + time }).to_string()
    };
    let clock = chrome(array(&Vec::from_iter((0..90).map(instant)))).about().clock.clone();
    assert_eq!(clock.rounding, Rounding::Stale);
}

#[test]
fn slices_that_touch_stay_nested() {
    let list = [slice("inner", 1, 1), slice("empty", 2, 0), slice("next", 2, 1), slice("outer", 1, 2)];
    let seen = events(&chrome(array(&list)));
    let texts = Vec::from_iter(seen.iter().map(|event| event.text.split(" dur").next().unwrap()));
    assert_eq!(
        texts.join(", "),
        "begin outer, begin inner, end inner, begin next, begin empty, end empty, end next, end outer"
    );
}

#[test]
fn each_end_finds_its_begin() {
    let trace = chrome(
        r#"[{"ph":"B","name":"thread","pid":7,"tid":8,"ts":1},
            {"ph":"B","name":"first","pid":"gpu","tid":"a","ts":2},
            {"ph":"B","name":"second","pid":"gpu","tid":"b","ts":3},
            {"ph":"b","name":"fetch","cat":"net","id":"0x1","pid":7,"tid":8,"ts":4},
            {"ph":"b","name":"fetch","cat":"net","id2":{"local":"0x1"},"pid":7,"tid":8,"ts":5},
            {"ph":"E","pid":"gpu","tid":"a","ts":12},
            {"ph":"E","pid":7,"tid":8,"ts":11},
            {"ph":"E","pid":"gpu","tid":"b","ts":13},
            {"ph":"e","name":"fetch","cat":"net","id":"0x1","pid":9,"tid":9,"ts":14},
            {"ph":"e","name":"fetch","cat":"net","id2":{"local":"0x1"},"pid":7,"tid":10,"ts":15}]"#,
    );
    let (mut open, mut lengths) = (OpenSpans::default(), Vec::new());
    for event in events(&trace) {
        let edge = event.edge.unwrap();
        match edge.side {
            Side::Begin => open.begin(edge.id, event.tid, event.stamp),
            Side::End => lengths.push(event.stamp - open.end(edge.id, event.tid).unwrap()),
        }
    }
    assert_eq!(lengths, [10_000; 5]);
}

#[test]
fn every_phase_but_metadata_is_an_event_with_typed_fields() {
    let args =
        r#"{"name": "x", "n": -3, "big": 18446744073709551615, "list": [1.5, {"a": true}], "none": null}"#;
    let list =
        "iICnstfOM".chars().map(|phase| format!(r#"{{"ph":"{phase}","name":"a","ts":1,"args":{args}}}"#));
    let seen = events(&chrome(array(&Vec::from_iter(list))));
    let kinds = Vec::from_iter(seen.iter().map(|event| &*event.kind)).join(" ");
    assert_eq!(kinds, "instant instant counter async_instant flow_start flow_step flow_end other");
    assert_eq!(
        seen[7].fields,
        json!({"name": "a", "phase": "O", "args.name": "x", "n": -3, "big": u64::MAX, "list": [1.5, {"a": true}]})
    );
    assert_eq!(seen[0].text, r#"a args.name=x n=-3 big=18446744073709551615 list=[1.5,{"a":true}]"#);
}

#[test]
fn made_up_tracks_are_no_threads() {
    let trace = chrome(
        r#"[{"ph":"i","pid":"100","tid":"101","ts":1}, {"ph":"i","pid":100.0,"tid":100.0,"ts":2},
            {"ph":"i","pid":1,"tid":7,"ts":3}, {"ph":"i","pid":2,"tid":20,"ts":4,"cat":"kernel"},
            {"ph":"i","pid":0,"tid":3,"ts":5}, {"ph":"i","pid":"Spans","tid":"Profiler","ts":6},
            {"ph":"i","pid":100,"tid":140737353971520,"ts":7},
            {"ph":"i","pid":200,"tid":1,"ts":8}, {"ph":"i","pid":300,"tid":1,"ts":9},
            {"ph":"i","pid":100,"tid":102,"ts":10,"name":"Total Frontend","args":{"avg ms":3}},
            {"ph":"M","name":"process_name","pid":100,"args":{"name":"python"}},
            {"ph":"M","name":"process_labels","pid":1,"args":{"labels":"GPU 1"}},
            {"ph":"M","name":"thread_name","pid":100,"tid":101,"args":{"name":"thread 101 (loader)"}}]"#,
    );
    let seen = events(&trace);
    assert_eq!(Vec::from_iter(seen.iter().filter_map(|event| event.tid)), [101, 100]);
    let names = Vec::from_iter(seen.iter().map(|event| event.comm.as_deref().unwrap()));
    assert_eq!(names[..6], ["loader", "python", "GPU 1/7", "2/20", "0/3", "Spans/Profiler"]);
    assert_eq!((trace.process_of(101), trace.process_of(7)), (Some(100), None));
    assert_eq!(seen[2].fields, json!({"track": "GPU 1/7", "track_pid": "1", "track_tid": "7"}));
}

#[test]
fn gpu_work_that_starts_before_its_launch_becomes_a_part_with_a_doubted_clock() {
    let parts = |kernel: i64, base: Option<i64>, other_pid: i64| {
        let events = json!([
            {"ph": "f", "cat": "ac2g", "pid": 0, "tid": 7, "ts": kernel, "id": 3},
            {"ph": "X", "cat": "kernel", "pid": 0, "tid": 7, "ts": kernel, "dur": 51, "args": {"correlation": 3}},
            {"ph": "X", "cat": "cuda_runtime", "pid": 9, "tid": 9, "ts": 901, "dur": 7, "args": {"correlation": 3}},
            {"ph": "X", "cat": "cuda_runtime", "pid": other_pid, "tid": 8, "ts": 3, "dur": 7, "args": {"correlation": 2}},
        ]);
        let trace = json!({ "baseTimeNanoseconds": base, "traceEvents": events }).to_string();
        let parts = open_chrome("trace.json".as_ref(), file(trace)).unwrap();
        Vec::from_iter(parts.iter().map(|part| (stamps(part).len(), part.about().declared.doubt.is_some())))
    };
    let base = Some(1_700_000_000_000_000_000);
    assert_eq!(parts(913, base, 9), [(7, false)]);
    assert_eq!(parts(413, base, 9), [(4, false), (3, true)]);
    assert_eq!(parts(413, None, 9), [(7, true)]);
    assert_eq!(parts(413, base, 8), [(7, false)]);
}

#[test]
fn a_file_that_is_cut_anywhere_gives_the_events_before_the_cut() {
    let list = [slice("a", 100, 11), slice("b", 200, 11), slice("c", 300, 11)];
    let text = format!(r#"{{"traceEvents":{},"beginningOfTime":1700000000000001}}"#, array(&list));
    for length in 0..text.len() {
        let whole = list.iter().filter(|event| text[..length].contains(*event)).count();
        match open_chrome("trace.json".as_ref(), file(&text[..length])).map(|mut parts| parts.remove(0)) {
            Ok(trace) => {
                assert_eq!(
                    stamps(&trace),
                    [100_000, 111_000, 200_000, 211_000, 300_000, 311_000][..2 * whole]
                );
                assert_eq!(notices(&trace), "The file was cut short. The events before the cut were read.");
            }
            Err(error) => assert!(whole == 0 && error.cause.contains("cut short"), "{error}"),
        }
    }
}

#[test]
fn a_damaged_event_costs_only_itself() {
    let huge = format!(r#"{{"ph":"i","ts":5,"name":"{}"}}"#, "]".repeat(VALUE_BYTES));
    for (damaged, notice) in [
        (r#"{"ph":"i","ts":5,"args":{"loss":NaN,"list":[{}]}}"#, "damaged in 1 place, at line 2, column 33"),
        (r#"{"ph":"i","ts":5,"name":"say "hi"}"#, "damaged in 1 place, at line 2"),
        (r#"{"ph":"i","ts":5,"na"#, "damaged in 1 place"),
        (r#"{"ph":"i","ts":1e30}"#, "1 event whose time is missing or out of range, at line 2, column 1"),
        (&huge, "1 value of more than 16 MiB"),
    ] {
        let trace = chrome(array(&[slice("a", 1, 1), damaged.into(), slice("b", 8, 1)]));
        assert_eq!(stamps(&trace), [1000, 2000, 8000, 9000]);
        assert!(notices(&trace).contains(notice), "{}", notices(&trace));
    }
    let unfinished = chrome(array(&[slice("a", 5, -1)]));
    assert_eq!(stamps(&unfinished), [5000]);
    assert!(notices(&unfinished).starts_with("Read only the begin of 1 event"));
}

#[test]
fn nesting_that_never_closes_is_refused() {
    let error = open_chrome("trace.json".as_ref(), file(format!("[{}!", r#"{"a":"#.repeat(100_000))));
    assert!(error.err().unwrap().cause.contains("too damaged"));
}

#[test]
fn names_of_fields_are_limited() {
    let list = (0..FIELDS).map(|number| format!(r#"{{"ph":"C","ts":1,"args":{{"k{number}":1}}}}"#));
    let trace = chrome(array(&Vec::from_iter(list)));
    assert_eq!((trace.about().kinds[0].fields.len(), events(&trace).len()), (FIELDS, FIELDS));
    assert!(notices(&trace).starts_with("Some attributes were left out"));
}

#[test]
fn a_large_file_in_no_order_gives_a_few_streams_in_time_order() {
    let (mut random, name) = (fastrand::Rng::with_seed(1), "n".repeat(10_000));
    let spans =
        Vec::from_iter((0..3000).map(|_| (random.i64(..1 << 40).rem_euclid(500), random.i64(0..500))));
    let list = Vec::from_iter(spans.iter().map(|&(ts, dur)| slice(&name, ts, dur)));
    let (seen, mut open, mut found) = (events(&chrome(array(&list))), OpenSpans::default(), Vec::new());
    assert_eq!(seen.last().unwrap().stream, 1);
    assert!(seen.is_sorted_by_key(|event| (event.stream, event.stamp)));
    for event in seen {
        let (edge, time) = (event.edge.unwrap(), event.stamp / 1000);
        match edge.side {
            Side::Begin => open.begin(edge.id, event.tid, time),
            Side::End => {
                found.extend(open.end(edge.id, event.tid).map(|begin| (edge.id, begin, time - begin)))
            }
        }
    }
    found.sort();
    assert_eq!(Vec::from_iter(found.iter().map(|&(_, ts, dur)| (ts, dur))), spans);
}

#[test]
fn flows_that_end_before_they_start_show_two_clocks_unless_their_ids_recur() {
    let is_doubted = |delay: i64, ids: i64| {
        let flow = |number: i64| {
            let end = |ph, pid, ts: i64| {
                json!({"ph": ph, "id": number % ids, "pid": pid, "tid": pid, "ts": ts}).to_string()
            };
            [end("s", 1, number * 9_001), end("f", 2, number * 9_001 + delay)]
        };
        chrome(array(&Vec::from_iter((1..=20).flat_map(flow)))).about().declared.doubt.is_some()
    };
    assert_eq!([is_doubted(200, 99), is_doubted(-4_800, 99), is_doubted(-4_800, 5)], [false, true, false]);
}

#[test]
fn processes_that_are_several_addresses_have_several_clocks() {
    let is_doubted = |pids: [&str; 2]| {
        let instant = |pid| json!({"ph": "i", "pid": pid, "tid": "worker", "ts": 5}).to_string();
        chrome(array(&pids.map(instant))).about().declared.doubt.is_some()
    };
    assert_eq!([["10.0.0.1"; 2], ["10.0.0.1", "10.0.0.2"], ["a", "b"]].map(is_doubted), [false, true, false]);
}

#[test]
fn stamps_that_were_kept_in_a_single_float_have_its_step() {
    let resolution = |kept: fn(f64) -> f64| {
        let instant = |number: i32| {
            json!({"ph": "i", "tid": 1, "ts": kept(5e8 + f64::from(number * number * 7_919 + number * 1_013))}).to_string()
        };
        chrome(array(&Vec::from_iter((1..=40).map(instant)))).about().clock.resolution
    };
    assert_eq!([resolution(|ts| ts), resolution(|ts| f64::from(ts as f32))], [1_000, 32_000]);
}
