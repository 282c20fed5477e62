//! Which of a line's times is its stamp, and what is refused.

use syncline_event::Source;
use syncline_log::Options;

use crate::{lines_of, open, read, times};

/// Four lines, in which `#` is 1 to 4 and `%` jumps about.
fn log(line: &str) -> String {
    [("1", "7"), ("2", "4"), ("3", "2"), ("4", "1")]
        .map(|(turn, other)| line.replace('#', turn).replace('%', other) + "\n")
        .concat()
}

#[test]
fn the_stamp_is_the_time_that_is_complete_and_moves_forward() {
    let lines = [
        "app.log.1.2023-06-0%_01:02:03 2023-06-07 08:09:0#.25 a",
        "logs/2023-06-01_01-02-03.log:1#:2023-06-07 08:09:0#.25 a",
        "2023-06-0% 01:02:03 2023-06-07 08:09:0#.25 a",
        "2023-06-01 01:02:03 2023-06-07 08:09:0#.25 a",
        "08:09:0# 2023-06-07 08:09:0#.25 a",
        "168612534# 2023-06-07 08:09:0#.25 a",
        "150000000# 2023-06-07 08:09:0#.25 a",
        "123#456 2023-06-07 08:09:0#.25 a",
        "2023-06-07 08:09:0#.25 2030-01-0# 00:00:00.123456Z a",
        "168612534#.25 job runs at 2030-01-0# 00:00:00",
        "expires=2030-01-0#T00:00:00Z ts=2023-06-07T08:09:0#.25Z",
        "received_at=2023-06-07T08:10:0#Z logged_at=2023-06-07T08:09:0#.25Z",
        r#"{"ingestTime":"2023-06-07T08:10:0#Z","meta":{"time":"2023-06-07T08:09:0#.25Z"}}"#,
        r#"{"time":0.01#,"id":150000000#,"at":"2023-06-07T08:09:0#.25Z"}"#,
        "1.20# 2023-06-07 08:09:0#.25 a",
        r#"{"@timestamp":"2023-06-07T08:10:0#.125Z","timestamp":"2023-06-07T08:09:0#.250Z"}"#,
        r#"{"created":"2020-01-01T00:00:00Z","occurred_at":"2023-06-07T08:09:0#.25Z"}"#,
        r#"{"record":{"elapsed":{"seconds":0.00#},"time":{"timestamp":168612534#.25}}}"#,
        r#"{"time":"2023-06-01T00:00:00Z","ts":168612534#.25}"#,
    ];
    for line in lines {
        assert_eq!(
            times(&read(log(line)).1),
            ["1", "2", "3", "4"].map(|turn| format!("2023-06-07T08:09:0{turn}.25")),
            "{line}"
        );
    }
}

#[test]
fn other_numbers_do_not_win_over_a_time_since_the_start() {
    let cases = [
        ("   #   0.#00250  10.0.0.1 TCP TSval=150000000#", 100_250_000),
        ("vmm: #.250000s: ready in %ms", 1_250_000_000),
        ("[00:00:0#.250,750] <inf> up", 1_250_750_000),
        ("#.250 ms: up", 1_250_000),
        ("100#00 worker 310 1500000000", 100_100),
        (r#"{"took_ms":#,"time_us":#50}"#, 150_000),
    ];
    for (line, raw) in cases {
        assert_eq!(read(log(line)).1[0].raw, raw, "{line}");
    }
    assert_eq!(read(format!("TIME(ms) COMM\n{}", log("#.250 cat"))).1[0].raw, 1_250_000);
}

#[test]
fn a_time_format_does_not_fit_the_process_id() {
    let options = Options { time_format: Some("%s".into()), ..Options::default() };
    for line in ["86#0500000000 worker 310 open", "86#0500000000 worker 31# open"] {
        let log = open(log(line), &options).unwrap();
        assert_eq!(lines_of(&log)[0].raw, 8_610_500_000_000);
        assert!(log.about().notices.iter().any(|notice| notice.contains("No line fits")));
    }
    for line in ["31# 168612534# open", r#"{"pid":310,"x":168612534#}"#] {
        assert_eq!(times(&lines_of(&open(log(line), &options).unwrap()))[0], "2023-06-07T08:09:01");
    }
}

#[test]
fn what_is_not_understood_is_named_in_a_refusal() {
    let cases = [
        ("2023-06-07T08:09:0#.25FOO a", "`FOO`"),
        ("2023-06-07 08:09:0# Europe/Atlantis a", "`Europe/Atlantis`"),
        ("2023-06-07 08:09:0# UTC+25 a", "`UTC+25`"),
        ("2023-06-07 08:09:0#+5 a", "`+5`"),
        ("2023-06-07 08:09:0# Pacific Standard Time a", "`Pacific Standard Time`"),
        ("2023-06-07 08:09:0#:25 a", "`:25`"),
        ("2023-06-07 08:09:0# UTC +8 a", "`+8`"),
        ("[2023-06-07 08:09:0#] PM a", "`PM`"),
        ("0607 08:09:0# a", "`0607`"),
        ("paź 07 08:09:0# a", "`paź 07`"),
        ("7 kesäkuuta 2023 08:09:0# a", "`7 kesäkuuta 2023`"),
        ("2023-17-06 08:09:0# a", "`2023-`"),
        ("2023-06-07 web 08:09:0# a", "`2023-06-07 web`"),
        ("202306070# a", "`2023060701`"),
        ("2306070809#0 a", "`230607080910`"),
        ("08090#.250 a", "`080901.250`"),
        (r#"{"receivedAt":"2023-06-07T08:10:0#Z","timestamp":"Wednesday"}"#, "`timestamp`"),
    ];
    for (line, named) in cases {
        let error = open(log(line), &Options::default()).err().expect(line).to_string();
        assert!(error.starts_with("app.log, line 1: ") && error.contains(named), "{error}");
    }
}

#[test]
fn digits_after_a_comma_are_a_column_unless_they_behave_like_a_fraction() {
    let (about, lines) = read(log("2023-06-07 08:09:0#,%00,served"));
    assert_eq!((&*times(&lines)[0], &*lines[0].text), ("2023-06-07T08:09:01", "700,served"));
    assert!(about.notices[0].contains("next column"));
    let (about, lines) = read(log("2023-06-07 08:09:0#,0%5,200,served"));
    assert_eq!((&*times(&lines)[0], about.notices.len()), ("2023-06-07T08:09:01.075", 0));
    assert_eq!(times(&read(log("2023-06-07 08:09:0#.250,%00,served")).1)[0], "2023-06-07T08:09:01.25");
}
