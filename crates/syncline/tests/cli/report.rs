use std::fs::{self, File};

use crate::{command, events, fail, outcome, run, samples, succeed};

#[test]
fn every_event_has_the_keys_of_the_interface() {
    let keys = ["time", "error", "wall", "input", "raw", "machine", "cpu", "tid", "comm", "event", "fields"];
    for input in [
        "lttng-ctf2/kernel",
        "lttng-ctf2/ust",
        "perf-tod/perf.data",
        "perf-tod/shop.log",
        "nested-agent/mid-leaf.dat",
    ] {
        assert!(
            events(&[input]).iter().all(|event| keys.iter().all(|key| event.get(key).is_some())),
            "{input}"
        );
    }
}

#[test]
fn text_shows_fields_as_the_kernel_prints_them() {
    let text = succeed(&[
        "report",
        "ptp-slew/host.dat",
        "-t",
        "CPU 0/KVM",
        "-c",
        "0",
        "-e",
        "sched_switch",
        "--to",
        "27.4538",
    ]);
    assert!(text.starts_with("27.453750090 ±0 ") && text.lines().count() == 1, "{text}");
    assert!(
        text.contains(" 0  CPU 0/KVM-128 ") && text.contains("prev_state=S ==> next_comm=swapper/0"),
        "{text}"
    );
}

#[test]
fn standard_input_is_an_input() {
    let read =
        outcome(command(&["report", "-"]).stdin(File::open(samples().join("perf-tod/shop.log")).unwrap()));
    assert_eq!((read.status, read.out.lines().count()), (0, 495));
}

#[test]
fn a_file_cut_short_gives_its_first_events_and_a_notice() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let whole = fs::read(samples().join("perf-clock-step/perf.data")).unwrap();
    fs::write(&file, &whole[..whole.len() / 2]).unwrap();
    let read = run(&["report", file.path().to_str().unwrap()]);
    assert!(
        read.status == 0 && read.out.lines().count() > 1_000 && read.err.contains("cut short"),
        "{}",
        read.err
    );
}

#[test]
fn times_of_day_are_in_utc_unless_a_zone_is_asked_for() {
    let first = |options: &[&str]| {
        succeed(&[&["report", "perf-tod/perf.data"], options].concat()).split(' ').next().unwrap().to_owned()
    };
    let [utc, tokyo, local] =
        [&["--time", "tod"], &["--tz", "+09:00"], &["--tz", "local"]].map(|options| first(options));
    assert!(utc.starts_with("2026-12-31T09:56:09.7") && utc.ends_with('Z'), "{utc}");
    assert!(tokyo.starts_with("2026-12-31T18:56:09.7") && tokyo.ends_with("+09:00"), "{tokyo}");
    assert!(local.ends_with("+05:45"), "{local}");
}

#[test]
fn a_log_alone_is_shown_and_cut_in_the_time_as_written() {
    let text = succeed(&["report", "perf-tod/shop.log", "--from", "18:56:12.8"]);
    assert!(
        text.lines().all(|line| line.starts_with("2026-12-31T18:56:12.8") && line.as_bytes()[29] == b' '),
        "{text}"
    );
    assert!(text.ends_with("served request 494\n"));
}

#[test]
fn around_gives_the_time_before_a_line() {
    let merged = events(&["perf-clock-step", "--around", "served request 800$", "--before", "5ms"]);
    let (first, last) = (&merged[0], &merged[merged.len() - 1]);
    assert!(last["fields"]["message"].as_str().unwrap().ends_with("served request 800"));
    assert!(
        merged.len() > 3 && last["time"].as_i64().unwrap() - first["time"].as_i64().unwrap() <= 5_000_000
    );
}

#[test]
fn a_time_that_was_repeated_or_skipped_by_a_step_gets_a_message() {
    // The clock was set back by 1.1 s at 10:01:31.7, and forward by 31 s a second later.
    assert!(fail(2, &["report", "perf-clock-step", "--from", "10:01:31.2"]).contains("occurred twice"));
    assert!(fail(2, &["report", "perf-clock-step", "--to", "10:01:50"]).contains("never occurred"));
}

#[test]
fn a_range_outside_the_recording_gets_a_message() {
    assert!(
        fail(2, &["report", "ptp-slew/host.dat", "--from", "99"])
            .contains("runs from 27.453633436 to 36.520910819")
    );
    assert!(fail(2, &["report", "ptp-slew/host.dat", "--from", "+2s", "--to", "+1s"]).contains("later than"));
    let clipped = run(&["report", "ptp-slew/host.dat", "--from", "1", "--to", "+1ms"]);
    assert!(
        clipped.status == 0
            && clipped.out.lines().count() == 2
            && clipped.err.contains("its start is used instead")
    );
}
