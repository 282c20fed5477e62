use jiff::tz::TimeZone;
use syncline_align::Machine;
use syncline_clock::Time;
use syncline_sim::{SECOND, Script, state};
use syncline_timeline::{Filter, Resolved};

use crate::Recording;

fn recording() -> Recording {
    let mut host = Script::kernel("host.dat");
    host.thread(7, "worker-1")
        .sched_switch(10, 0, 0, state::RUNNABLE, 7)
        .sched_waking(20, 0, 7, 8, 1)
        .kvm_entry(30, 1, 8, 0);
    let mut log = Script::log("web.log");
    log.line(15, None, "request 1 served").line(25, None, "request 2 timed out");
    let mut recording = Recording::new([(host, 0, 0), (log, 0, 0)]);
    recording.alignment.machines.push(Machine { name: "web".into(), parent: Some(0), vcpus: Vec::new() });
    recording.alignment.inputs[1].machine = 1;
    recording
}

fn list(text: &str) -> Vec<String> {
    text.split(',').map(String::from).collect()
}

#[test]
fn each_filter_keeps_what_it_names() {
    let none = Filter::default;
    for (filter, times) in [
        (Filter { machines: list("w*"), ..none() }, &[15, 25][..]),
        (Filter { cpus: vec![1..=3], ..none() }, &[30]),
        (Filter { threads: list("worker-?,8"), ..none() }, &[20, 30]),
        (Filter { threads: list("worker-1-7,8"), ..none() }, &[20, 30]),
        (Filter { events: list("sched"), ..none() }, &[10, 20]),
        (Filter { events: list("kvm:*,log"), skipped_events: list("log"), ..none() }, &[30]),
        (Filter { expression: Some("next_pid == 7 || message ~ '*out'".into()), ..none() }, &[10, 25]),
        (Filter { text: Some("request \\d served".into()), ..none() }, &[15]),
    ] {
        assert_eq!(recording().times(&filter), times, "{filter:?}");
    }
}

#[test]
fn a_name_that_nothing_has_is_an_error_with_a_suggestion() {
    let recording = recording();
    let error = |filter| recording.timeline().select(&filter).err().unwrap().to_string();
    assert!(
        error(Filter { expression: Some("nxt_pid == 1".into()), ..Filter::default() })
            .ends_with("Did you mean `next_pid`?")
    );
    assert!(
        error(Filter { events: list("sched_swich"), ..Filter::default() })
            .ends_with("Did you mean `sched_switch`?")
    );
    assert!(error(Filter { machines: list("db"), ..Filter::default() }).ends_with("There are: host, web."));
}

#[test]
fn the_time_around_lines_is_joined_where_it_overlaps() {
    let recording = recording();
    let timeline = recording.timeline();
    assert_eq!(timeline.around("timed out", 5, 0).unwrap(), [Time(20)..=Time(25)]);
    assert_eq!(timeline.around("request", 6, 6).unwrap(), [Time(9)..=Time(31)]);
    assert_eq!(timeline.around("next_pid", 1, 1).unwrap_err().to_string(), "no log line matches `next_pid`");
}

/// Where `moment` lies in a log that runs between two instants, in seconds from the first.
fn resolve(span: [&str; 2], moment: &str, zone: &TimeZone) -> Result<f64, String> {
    let [first, last] = span.map(|text| text.parse::<jiff::Timestamp>().unwrap().as_nanosecond() as i64);
    let mut log = Script::log("app.log");
    log.line(first, None, "first").line(last, None, "last");
    match Recording::new([(log, 0, 0)])
        .timeline()
        .resolve(&moment.parse()?, zone)
        .map_err(|error| error.to_string())?
    {
        Resolved::Within(time) => Ok((time.0 - first) as f64 / SECOND as f64),
        Resolved::Before(message) => Err(format!("before: {message}")),
        Resolved::After(message) => Err(format!("after: {message}")),
    }
}

#[test]
fn a_moment_has_many_spellings() {
    let span = ["2024-05-01T23:59:50Z", "2024-05-02T00:00:10Z"];
    for moment in [
        "+12.5s",
        "-7500ms",
        "1714608002.5",
        "00:00:02.5",
        "0:00:02,5",
        "9:00:02.5+09:00",
        "2024-05-02 00:00:02.5",
        "2024-05-01T20:00:02.5-04:00",
    ] {
        assert_eq!(resolve(span, moment, &TimeZone::UTC), Ok(12.5), "{moment}");
    }
}

#[test]
fn a_time_of_day_that_is_not_one_instant_gets_a_message() {
    let new_york = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
    let error = |span, moment| resolve(span, moment, &new_york).unwrap_err();
    let autumn = ["2024-11-03T04:00:00Z", "2024-11-03T08:00:00Z"];
    assert!(error(autumn, "01:30:00").contains("occurred twice"));
    assert!(
        error(autumn, "11:00")
            .starts_with("after: 11:00 lies outside the recording, which runs from 2024-11-03 00:00:00")
    );
    assert!(error(autumn, "2024-11-02 23:00").starts_with("before"));
    let over_midnight = ["2024-11-03T02:00:00Z", "2024-11-03T08:00:00Z"];
    assert!(error(over_midnight, "01:30:00").contains("because the clock was set back"));
    assert!(error(["2024-03-10T05:00:00Z", "2024-03-10T09:00:00Z"], "02:30").contains("never occurred"));
    assert!(error(["2024-06-01T00:00:00Z", "2024-06-04T00:00:00Z"], "12:00").contains("on several days"));
}
