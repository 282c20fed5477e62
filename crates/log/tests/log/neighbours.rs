//! Zones and halves of the day beside a stamp are read or refused, and words that resemble them are left alone.

use syncline_event::Source;
use syncline_log::Options;

use crate::{lines_of, open, read, times};

/// Four lines, in which `#` is 1 to 4, under any names of columns.
fn log(line: &str) -> String {
    let (names, line) = line.split_once('\n').unwrap_or(("", line));
    format!("{names}\n{}", ["1", "2", "3", "4"].map(|turn| line.replace('#', turn) + "\n").concat())
}

fn assert_refused(cases: &[(&str, &str)]) {
    for (line, named) in cases {
        let error = open(log(line), &Options::default()).err().expect(line).to_string();
        assert!(error.contains(&format!("`{named}` seems")), "{error}");
    }
}

#[test]
fn halves_of_the_day_are_read_in_many_languages() {
    let pairs = [
        ["de.", "du."],
        ["पूर्वाह्न", "अपराह्न"],
        ["凌晨", "晚上"],
        ["дп", "пп"],
        ["صبح", "شام"],
        ["vm.", "nm."],
    ];
    for [morning, afternoon] in pairs {
        let after = format!("2023-06-07 12:09:10 {morning} up\n2023-06-07 08:09:10 {afternoon} up\n");
        let before = format!("2023-06-07 {morning} 12:09:10 up\n2023-06-07 {afternoon} 8:09:10 up\n");
        for text in [after, before] {
            assert_eq!(times(&read(&text).1), ["2023-06-07T00:09:10", "2023-06-07T20:09:10"], "{text}");
        }
    }
}

#[test]
fn a_half_of_the_day_that_is_not_read_is_refused() {
    assert_refused(&[
        ("2023-06-07 08:09:0# CH up", "CH"),
        ("17/06/2023 12:09:0# PG up", "PG"),
        ("[2023-06-07 08:09:0#.250 em] up", "em"),
        ("CH 08:09:0# up", "CH"),
        ("PM 2023-06-07 08:09:0# up", "PM"),
        ("2023-06-07,08:09:0#,PM,up", "PM"),
        ("date,time,half,msg\n2023-06-07,08:09:0#,PM,up", "PM"),
        (r#"{"time":"2023-06-07 08:09:0#","ampm":"pm"}"#, "pm"),
        ("time,msg\n2023-06-07 08:09:0# in the evening,up", "in the evening"),
        (r#"time="2023-06-07 08:09:0# abends" msg=up"#, "abends"),
    ]);
}

#[test]
fn an_unknown_word_that_could_be_a_half_of_the_day_gets_a_notice() {
    for word in ["XM", "x.m.", "ཕྱི་དྲོ་"] {
        let (about, _) = read(log(&format!("2023-06-07 08:09:0# {word} up")));
        assert!(about.notices[0].contains(&format!("`{word}`")), "{word}");
    }
}

#[test]
fn hours_that_start_again_within_a_day_are_doubted() {
    for date in ["2023-06-07 ", "Jun  7 ", ""] {
        let text = format!("{date}11:59:58 up\n{date}12:59:59 on\n{date}01:00:02 down\n");
        let about = read(&text).0;
        assert!(about.declared.doubt.is_some() && about.notices[0].contains("line 3"), "{text}");
        assert_eq!(read(format!("{text}{date}13:00:00 late\n")).0.declared.doubt, None);
    }
    assert_eq!(read("2023-06-07 12:59:59 up\n2023-06-08 01:00:02 down\n").0.declared.doubt, None);
}

#[test]
fn a_zone_that_is_not_read_is_refused() {
    assert_refused(&[
        ("2023-06-07 20:09:0# ART up", "ART"),
        ("2023-06-07 20:09:0#.250 (AZOST) up", "AZOST"),
        ("Jun  7 20:09:0# UYT: up", "UYT"),
        ("Wed Jun  7 20:09:0# GET 2023 up", "GET"),
        ("Wed Jun  7 20:09:0# 2023 CLT up", "CLT"),
        ("2023-06-07 20:09:0# МСК up", "МСК"),
        ("2023-06-07 20:09:0# EST5EDT up", "EST5EDT"),
        ("2023-06-07 20:09:0# Uhr MESZ up", "MESZ"),
        ("2023-06-07 20:09:0# Eastern Time up", "Eastern Time"),
        ("2023-06-07 20:09:0# 中国标准时间 up", "中国标准时间"),
        ("2023-06-07 20:09:0# +530 up", "+530"),
        ("2023-06-07-20.09.0#.250123-180 up", "-180"),
        ("2023-06-07 20:09:0# UTC 02:00 up", "02:00"),
        ("2023-06-07 20:09:0#,CEST,up", "CEST"),
        ("2023-06-07_20:09:0#_CEST up", "CEST"),
        ("[2023-06-07 20:09:0#] [+0200] up", "+0200"),
        ("[UTC+8] 2023-06-07 20:09:0# up", "UTC+8"),
        ("time,msg\n2023-06-07 20:09:0# Berlin,up", "Berlin"),
    ]);
    let options = Options { time_format: Some("%F %T ART".into()), ..Options::default() };
    let lines = lines_of(&open(log("2023-06-07 20:09:0# ART up"), &options).unwrap());
    assert_eq!((&*times(&lines)[0], &*lines[0].text), ("2023-06-07T20:09:01", "up"));
}

#[test]
fn a_zone_in_brackets_or_utc_in_the_next_column_is_read() {
    for line in ["2023-06-07 22:09:0# (+02:00) up", "2023-06-07 20:09:0#|UTC|up"] {
        let (about, lines) = read(log(line));
        assert_eq!((&*times(&lines)[0], &*lines[0].text), ("2023-06-07T20:09:01", "up"));
        assert_eq!(about.declared.calendar, None);
    }
}

#[test]
fn words_that_start_messages_are_left_alone() {
    let messages = [
        "GET /",
        "[DHT] up",
        "PLT_ERROR up",
        "EPT violation",
        "POST /",
        "INFO up",
        "CRIT up",
        "MQTT up",
        "START job",
        "AUDIT up",
        "VM started",
        "worker up",
        "-1 failed",
        "+#ms up",
        "EXAT app[7]: up",
    ];
    for message in messages {
        let log = open(log(&format!("2023-06-07 20:09:0# {message}")), &Options::default());
        let log = log.unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(lines_of(&log)[0].text, message.replace('#', "1"));
        assert!(log.about().notices.is_empty(), "{message}");
    }
    for line in
        ["2023-06-07 08:09:0# VM up", "[2023-06-07 08:09:0# INFO] up", "time,land\n2023-06-07 08:09:0#,CH"]
    {
        let (about, lines) = read(log(line));
        assert_eq!((&*times(&lines)[0], about.notices.len()), ("2023-06-07T08:09:01", 0), "{line}");
    }
    assert_eq!(read("2023-06-07 08:09:01 ART up\n2023-06-07 08:09:02 down\n").1[0].text, "ART up");
}
