use std::fs;

use serde_json::json;

use crate::{fail, json, succeed};

#[test]
fn each_log_can_be_given_its_own_unit_and_clock() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.log", "b.log"] {
        fs::write(folder.path().join(name), "7 up\n8 down\n").unwrap();
    }
    let folder = folder.path().to_str().unwrap();
    let info =
        json(&["info", "--json", folder, "--log-unit=ms", "--log-unit=b.log=us", "--log-clock=a.log=boot"]);
    let read =
        |index: usize| json!([info["inputs"][index]["first_raw"], info["inputs"][index]["clock"]["name"]]);
    assert_eq!([read(0), read(1)], [json!([7_000_000, "boot"]), json!([7000, "unknown"])]);
    assert!(
        fail(2, &["info", folder, "--log-unit=s", "--log-clock=c.log=raw"])
            .contains("does not name an input")
    );
}

#[test]
fn info_shows_a_stamp_and_what_it_was_read_as_even_after_zeros() {
    let folder = tempfile::tempdir().unwrap();
    let log = "\0".repeat(10_000) + "Started\nINFO 2025-04-03 09:30:01.25 p.m. UTC+8 paid\n";
    fs::write(folder.path().join("a.log"), log).unwrap();
    let info = succeed(&["info", folder.path().to_str().unwrap()]);
    assert!(info.contains("line 2: INFO «2025-04-03 09:30:01.25 p.m. UTC+8» paid\n"), "{info}");
    assert!(info.contains("3 April 2025, 13:30:01.25 UTC\n"), "{info}");
}

#[test]
fn naming_a_logs_machine_says_that_its_host_key_means_other_hosts() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("queries.log");
    let original =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/clock-log/shop.log"));
    let line = |(index, line): (usize, &str)| format!("{line} host=db{}\n", index % 2);
    fs::write(&path, String::from_iter(original.unwrap().lines().enumerate().map(line))).unwrap();
    let has_bound = |names: &[&str]| {
        let inputs = ["clock-log/perf.data", "clock-log/clocks.log", path.to_str().unwrap()];
        let checked = json(&[&["check", "--json"], &inputs[..], names].concat());
        !checked["inputs"][2]["error"].is_null()
    };
    assert!(!has_bound(&[]));
    assert!(has_bound(&["--name=queries.log=box", "--name=clocks.log=box", "--name=perf.data=box"]));
}

#[test]
fn stale_stamps_that_fit_their_runs_only_here_and_there_get_no_bound() {
    // Simulated logs whose timestamps are each off by a different 0.1 ms or more.
    for (name, count) in [("in-pieces", 467), ("spread", 508), ("as-drift", 455)] {
        let folder = format!("{}/tests/fixtures/late-stamps/{name}", env!("CARGO_MANIFEST_DIR"));
        let lines = succeed(&["report", "--format=jsonl", "-e", "log", &folder]);
        assert_eq!(lines.lines().filter(|line| line.contains(r#""error":null"#)).count(), count);
    }
}
