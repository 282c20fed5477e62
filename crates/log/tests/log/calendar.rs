use jiff::Timestamp;
use jiff::tz::TimeZone;
use syncline_clock::Stamp;
use syncline_event::{Calendar, Completion, Dater, Dating, Source, Zoning};
use syncline_log::{DateOrder, Options};

use crate::{lines_of, open, read, times};

fn calendar(log: &str) -> Option<(Zoning, Dating)> {
    read(log).0.declared.calendar.map(|Calendar { zone, date }| (zone, date))
}

fn in_berlin(log: &str, year: i16) -> Vec<String> {
    let (about, lines) = read(log);
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").ok();
    let mut dater =
        Dater::new(about.declared.calendar.unwrap(), Completion { zone, year: Some(year), date: None });
    let records = || (0..).zip(lines.iter().map(|line| Stamp::new(line.raw).unwrap()));
    records().for_each(|(ordinal, stamp)| dater.observe(ordinal, stamp));
    let instants = records().map(|(ordinal, stamp)| dater.utc(ordinal, stamp).unwrap());
    instants.map(|instant| Timestamp::from_nanosecond(instant.into()).unwrap().to_string()).collect()
}

#[test]
fn what_the_stamps_lack_is_declared() {
    assert_eq!(calendar("2023-06-07T08:09:10Z a\n"), None);
    assert_eq!(calendar("1686125350 a\n"), None);
    assert_eq!(calendar("[    1.000007] a\n"), None);
    assert_eq!(calendar("2023-06-07 08:09:10 a\n"), Some((Zoning::Missing, Dating::Written)));
    assert_eq!(calendar("2023-06-07 08:09:10 IST a\n"), Some((Zoning::Missing, Dating::Written)));
    assert_eq!(calendar("Jun  7 08:09:10 a\n"), Some((Zoning::Missing, Dating::NoYear { first_year: 1970 })));
    assert_eq!(calendar("08:09:10 a\n"), Some((Zoning::Missing, Dating::NoDate)));
    assert_eq!(
        calendar("2023-06-07T08:09:10Z a\n2023-06-07T08:09:11 b\n"),
        Some((Zoning::Mixed, Dating::Written))
    );
}

#[test]
fn a_written_zone_may_change_inside_a_file() {
    let (_, lines) = read("2023-10-29 02:59:59 CEST a\n2023-10-29 02:00:00 CET b\n");
    assert_eq!(times(&lines), ["2023-10-29T00:59:59", "2023-10-29T01:00:00"]);
}

#[test]
fn one_shared_abbreviation_leaves_the_whole_file_as_written() {
    let log = "2023-11-05 01:59:59 PDT a\n2023-11-05 01:00:00 PST b\n";
    assert_eq!(times(&read(log).1), ["2023-11-05T01:59:59", "2023-11-05T01:00:00"]);
    assert_eq!(calendar(log), Some((Zoning::Missing, Dating::Written)));
}

#[test]
fn syslog_is_dated_through_both_changes_of_daylight_saving() {
    let log =
        "Mar 26 01:59:59 a\nMar 26 03:00:00 b\nJul  1 12:00:00 c\nOct 29 02:40:00 d\nOct 29 02:10:00 e\n";
    let right = ["03-26T00:59:59", "03-26T01:00:00", "07-01T10:00:00", "10-29T00:40:00", "10-29T01:10:00"];
    assert_eq!(in_berlin(log, 2023), right.map(|time| format!("2023-{time}Z")));
}

#[test]
fn the_end_of_a_year_is_unwound_with_its_late_lines_and_a_leap_day() {
    let log =
        "Dec 31 23:59:58 a\nJan  1 00:00:00 b\nDec 31 23:59:59 c\nJan  1 00:00:01 d\nFeb 29 12:00:00 e\n";
    let right = [
        "2023-12-31T22:59:58",
        "2023-12-31T23:00:00",
        "2023-12-31T22:59:59",
        "2023-12-31T23:00:01",
        "2024-02-29T11:00:00",
    ];
    assert_eq!(in_berlin(log, 2023), right.map(|time| format!("{time}Z")));
}

#[test]
fn february_has_no_leap_day_unless_the_log_has_one() {
    let (_, lines) = read("Feb 28 23:59:59 a\nMar  1 00:00:00 b\n");
    assert_eq!(lines[1].raw - lines[0].raw, 1_000_000_000);
}

#[test]
fn midnight_is_unwound_but_an_hour_back_is_not_a_new_day() {
    let (_, lines) = read("23:59:58 a\n00:00:00 b\n23:59:59 c\n01:59:00 d\n01:00:30 e\n");
    let right = ["01T23:59:58", "02T00:00:00", "01T23:59:59", "02T01:59:00", "02T01:00:30"];
    assert_eq!(times(&lines), right.map(|time| format!("1970-01-{time}")));
}

#[test]
fn days_carry_over_from_block_to_block() {
    let log: String =
        (0..20_000).map(|hour| format!("{:02}:00:00 tick {hour}\n  more\n", hour % 24)).collect();
    let log = open(log, &Options::default()).unwrap();
    assert!(log.block_count() > 4);
    let lines = lines_of(&log);
    assert_eq!(lines.len(), 20_000);
    for (hour, line) in (0..).zip(lines) {
        assert_eq!((line.raw, line.text), (hour * 3_600_000_000_000, format!("tick {hour}\n  more")));
    }
}

#[test]
fn a_later_date_settles_which_number_is_the_day() {
    let log = "12/06/2023 08:00:00 a\n13/06/2023 08:00:00 b\n";
    assert_eq!(times(&read(log).1), ["2023-06-12T08:00:00", "2023-06-13T08:00:00"]);
    assert_eq!(calendar(log), Some((Zoning::Missing, Dating::Written)));
    assert_eq!(calendar("06/06/2023 08:00:00 a\n"), Some((Zoning::Missing, Dating::Written)));
}

#[test]
fn an_ambiguous_order_reads_alone_and_names_the_option() {
    let log = "01/02/2023 08:00:00 a\n";
    assert_eq!(calendar(log), Some((Zoning::Missing, Dating::AmbiguousOrder)));
    assert!(read(log).0.notices[0].contains("--date-order"));

    let day_first = Options { date_order: Some(DateOrder::DayMonthYear), ..Options::default() };
    let settled = open(log, &day_first).unwrap();
    assert_eq!(times(&lines_of(&settled)), ["2023-02-01T08:00:00"]);
    assert_eq!(settled.about().declared.calendar.unwrap().date, Dating::Written);

    let error = open("01/02/2023 08:00:00 a\n01/13/2023 08:00:00 b\n", &day_first).err().unwrap().to_string();
    assert!(error.starts_with("app.log, line 2: ") && error.contains("--date-order"), "{error}");
}

#[test]
fn a_midnight_settles_which_number_is_the_day() {
    for log in ["17/06/09 23:59:58 a\n17/06/10 00:00:01 b\n", "090617 235958 a\n100617 000001 b\n"] {
        assert_eq!(times(&read(log).1), ["2017-06-09T23:59:58", "2017-06-10T00:00:01"]);
        assert_eq!(calendar(log), Some((Zoning::Missing, Dating::Written)));
    }
    assert_eq!(calendar("170609 8:00:00 a\n"), Some((Zoning::Missing, Dating::AmbiguousOrder)));
}

#[test]
fn a_region_is_followed_through_its_repeated_hour_or_the_guess_is_declared() {
    let first = "2023-10-29 02:40:00 Europe/Berlin a\n";
    let (about, lines) = read(format!("{first}2023-10-29 02:10:00 Europe/Berlin b\n"));
    assert_eq!(times(&lines), ["2023-10-29T00:40:00", "2023-10-29T01:10:00"]);
    assert_eq!((about.declared.doubt, about.declared.calendar), (None, None));
    assert!(read(first).0.declared.doubt.is_some());
}

#[test]
fn a_zone_is_applied_with_no_year_unless_the_year_matters() {
    assert_eq!(in_berlin("Jan  1 01:00:00 +0900 a\n", 2024), ["2023-12-31T16:00:00Z"]);
    assert_eq!(calendar("Feb 28 23:00:00 -0800 a\n").unwrap().0, Zoning::Missing);
    assert_eq!(calendar("Jun  7 08:09:10 msk cron[5]: a\n").unwrap().0, Zoning::Missing);
}

#[test]
fn writers_with_different_zones_in_one_log_are_doubted() {
    let is_doubted = |other_hour: u32| {
        let lines = (10..20).map(|minute| {
            format!("2023-06-07 09:{minute}:01 app\n2023-06-07 0{other_hour}:{minute}:31 worker\n")
        });
        read(String::from_iter(lines)).0.declared.doubt.is_some()
    };
    assert_eq!([9, 8].map(is_doubted), [false, true]);
}
