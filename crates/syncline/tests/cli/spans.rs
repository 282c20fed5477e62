use std::fs;

use serde_json::{Value, json};

use crate::{events, fail, run};

const EPOCH: i64 = 1_800_000_000_000_000_001;

/// Two hosts with nothing in common. Each span's name is its host's and its number.
fn unrelated_hosts() -> String {
    let request = |(host, trace): (&str, i64)| {
        let span = |number: i64| {
            let start = EPOCH + trace * 10_000 + number * 1000;
            json!({
                "traceId": format!("{trace:032x}"),
                "spanId": format!("{number:016x}"),
                "name": format!("{host}{number}"),
                "startTimeUnixNano": start.to_string(),
                "endTimeUnixNano": (start + 500).to_string(),
                "attributes": [{"key": "cart.items", "value": {"intValue": number.to_string()}}],
            })
        };
        let resource = json!({"attributes": [{"key": "host.name", "value": {"stringValue": host}}]});
        format!(
            "{}\n",
            json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span(1), span(2)]}]}]})
        )
    };
    [("web", 1), ("db", 2)].map(request).concat()
}

#[test]
fn exported_spans_have_the_times_and_the_bounds_of_the_report() {
    let folder = tempfile::tempdir().unwrap();
    let [input, out] =
        ["spans.jsonl", "fixed.jsonl"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&input, unrelated_hosts()).unwrap();
    let (reference, offset) = (format!("{input}:web"), format!("{input}:db=-3us"));
    let arguments = ["--reference", &reference, "--offset", &offset, "--filter", "cart.items == 2", &input];

    let exported = run(&[&["export", "-o", &out], &arguments[..]].concat());
    assert_eq!(exported.status, 0, "{}", exported.err);
    assert!(exported.err.contains("There is no bound for 1 of its spans"), "{}", exported.err);

    let read_back = events(&[&out]).into_iter().map(|event| {
        let fields = &event["fields"];
        json!([
            fields["name"],
            event["raw"],
            fields["syncline.error_ns"],
            fields["syncline.unbounded"] == true
        ])
    });
    let reported = events(&arguments).into_iter().map(|event| {
        json!([event["fields"]["name"], event["time"], event["error"], event["error"].is_null()])
    });
    let reported: Vec<Value> = reported.collect();
    assert_eq!(read_back.collect::<Vec<_>>(), reported);
    assert_eq!(reported[2], json!(["db2", EPOCH + 19_000, null, true]));
}

#[test]
fn only_spans_can_be_exported_as_otlp() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("fixed.jsonl");
    let message = fail(2, &["export", "-o", out.to_str().unwrap(), "ptp-slew/host.dat"]);
    assert!(message.contains("no input holds OpenTelemetry spans") && !out.exists(), "{message}");
}

#[test]
fn a_kernels_clock_is_brought_to_unix_time_by_one_constant() {
    let folder = tempfile::tempdir().unwrap();
    let [input, out] =
        ["spans.jsonl", "fixed.jsonl"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&input, unrelated_hosts()).unwrap();
    let [web, db] =
        [("web", 0), ("db", 3000)].map(|(host, ahead)| format!("{input}:{host}=-{}ns", EPOCH + ahead));
    let exported =
        run(&["export", "-o", &out, "--offset", &web, "--offset", &db, "ptp-slew/host.dat", &input]);
    assert!(exported.err.contains("plus one constant"), "{}", exported.err);
    let begins = events(&["--event", "span_begin", &out])
        .into_iter()
        .map(|event| event["raw"].as_i64().unwrap() - EPOCH);
    assert_eq!(begins.collect::<Vec<_>>(), [11_000, 12_000, 18_000, 19_000]);
}

#[test]
fn a_span_that_is_in_two_files_counts_once_and_keeps_its_id() {
    let folder = tempfile::tempdir().unwrap();
    let [otlp, chrome] =
        ["spans.jsonl", "trace.json"].map(|name| folder.path().join(name).display().to_string());
    let span = |number: i64| {
        json!({
            "traceId": format!("{number:032x}"),
            "spanId": format!("{number:016x}"),
            "name": "request",
            "startTimeUnixNano": (EPOCH - 1 + number * 1_000_000).to_string(),
            "endTimeUnixNano": (EPOCH - 1 + number * 1_100_000).to_string(),
            "attributes": [{"key": "thread.id", "value": {"intValue": "7"}}],
        })
    };
    let request = json!({"resourceSpans": [{"scopeSpans": [{"spans": [span(1), span(2)]}]}]});
    fs::write(&otlp, format!("{request}\n")).unwrap();
    let slice = |(number, tid): (i64, i64)| json!({"ph": "X", "name": "request", "pid": 7, "tid": tid, "ts": EPOCH / 1000 + number * 1000, "dur": number * 100});
    fs::write(&chrome, json!({"traceEvents": ([(1, 7), (2, 8), (3, 7)].map(slice))}).to_string()).unwrap();

    let found = run(&[
        "latency",
        "--json",
        "--spans",
        "request",
        "--same-clock",
        &format!("{otlp},{chrome}"),
        &otlp,
        &chrome,
    ]);
    assert_eq!(found.status, 0, "{}", found.err);
    let group = &serde_json::from_str::<Value>(&found.out).unwrap()["groups"][0];
    assert_eq!((&group["count"], &group["worst"][3]["key"]), (&json!(4), &json!("0000000000000001")));
}

#[test]
fn two_machines_with_one_name_do_not_both_get_a_clock_logs_bound() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("spans.jsonl");
    let bounded = |addresses: [&str; 2]| {
        let request = |(number, address): (u64, &str)| {
            let attribute = |key, value| serde_json::json!({"key": key, "value": {"stringValue": value}});
            let start = 1_798_719_847_123_456_789 + number * 7_777_777;
            let span = serde_json::json!({"traceId": "1".repeat(32), "spanId": format!("{number:016}"), "name": "work", "startTimeUnixNano": start.to_string(), "endTimeUnixNano": (start + 54_321).to_string()});
            let resource = serde_json::json!({"attributes": [attribute("host.name", "host"), attribute("host.ip", address)]});
            serde_json::json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]})
                .to_string()
                + "\n"
        };
        std::fs::write(&path, String::from_iter((1..).zip(addresses).map(request))).unwrap();
        let lines = crate::succeed(&[
            "report",
            "--format=jsonl",
            "-e",
            "span_begin",
            "clock-log/clocks.log",
            path.to_str().unwrap(),
        ]);
        lines.lines().filter(|line| !line.contains(r#""error":null"#)).count()
    };
    assert_eq!([["192.0.2.1"; 2], ["192.0.2.1", "192.0.2.2"]].map(bounded), [2, 0]);
}
