//! Several writers in one file, whose clocks may differ.

use fastrand::Rng;
use jiff::Timestamp;
use syncline_event::{Rounding, Source};
use syncline_log::Options;

use crate::open;

const MS: i64 = 1_000_000;

/// Each line's writer and time, in the order in which they were printed.
fn lines() -> Vec<(usize, i64)> {
    let (mut random, mut now) = (Rng::with_seed(1), 1_686_125_350_000 * MS);
    let line = |_| {
        now += random.i64(0..40 * MS);
        (random.usize(..3), now)
    };
    (0..400).map(line).collect()
}

fn is_doubted(layout: &str, lines: &[(usize, i64)], options: &Options) -> bool {
    let line = |&(writer, time): &(usize, i64)| {
        let stamp = format!("{:.6}", Timestamp::from_nanosecond(time.into()).unwrap());
        layout.replace('#', &writer.to_string()).replace('@', &stamp) + " step\n"
    };
    open(String::from_iter(lines.iter().map(line)), options).unwrap().about().declared.doubt.is_some()
}

#[test]
fn writers_that_stay_behind_another_have_other_clocks_unless_their_machine_is_named() {
    let skewed =
        Vec::from_iter(lines().into_iter().map(|(writer, time)| (writer, time - writer as i64 * 70 * MS)));
    let named = Options { machine_is_named: true, ..Options::default() };
    for layout in ["#: @ INFO", "[rank#]:@ INFO", "[1,#]<stdout>:@ INFO", "[@] node#:20#:21# [0] NCCL INFO"] {
        assert!(is_doubted(layout, &skewed, &Options::default()), "{layout}");
        assert!(!is_doubted(layout, &skewed, &named), "{layout}");
        assert!(!is_doubted(layout, &lines(), &Options::default()), "{layout}");
    }
}

#[test]
fn a_writer_that_fills_a_buffer_has_the_others_clock() {
    let (mut held, mut written) = (Vec::new(), Vec::new());
    for line in lines() {
        if line.0 == 0 { &mut held } else { &mut written }.push(line);
        if held.len() == 5 {
            written.append(&mut held);
        }
    }
    assert!(!is_doubted("[rank#]:@ INFO", &written, &Options::default()));
}

#[test]
fn a_writer_that_is_named_anywhere_in_its_lines_shows_its_clock() {
    let late_by = |lag: &mut dyn FnMut() -> i64| {
        let late = |(writer, time): (usize, i64)| (writer, time - if writer == 1 { lag() } else { 0 });
        Vec::from_iter(lines().into_iter().map(late))
    };
    let mut random = Rng::with_seed(2);
    for layout in ["@ INFO [main] [host#]", "@ web#.example.com INFO", "{\"time\":\"@\",\"app\":\"web-#\"}"] {
        for lag in [30 * MS, -30 * MS, 8 * MS] {
            assert!(is_doubted(layout, &late_by(&mut || lag), &Options::default()), "{layout} {lag}");
        }
    }
    let with_their_starts = late_by(&mut || random.i64(2 * MS..60 * MS));
    assert!(!is_doubted("@ INFO [main] [kind#]", &with_their_starts, &Options::default()));
}

#[test]
fn a_few_lines_from_a_coarse_writer_set_the_resolution() {
    for unit in [MS, 10 * MS, 100 * MS, 1_000 * MS] {
        let line = |(number, (_, time)): (usize, (usize, i64))| {
            // They are far apart, so that none is out of order.
            let time = time + number as i64 * 2_000 * MS;
            let time = if number % 20 == 0 { time - time % unit } else { time };
            format!("{:.6} step\n", Timestamp::from_nanosecond(time.into()).unwrap())
        };
        let log = open(String::from_iter(lines().into_iter().enumerate().map(line)), &Options::default());
        assert_eq!(log.unwrap().about().clock.resolution, unit as u64);
    }
}

#[test]
fn syslog_names_its_host_after_a_priority_or_a_length_and_by_any_address() {
    for (line, host) in [
        ("2026-12-31T12:23:42.381383Z <daemon.info> db app[12]: up", "db"),
        ("Dec 31 12:23:42 <3.6> db app: up", "db"),
        ("69 <14>1 2026-12-31T12:23:42.381383Z db app 12 - - up", "db"),
        ("37 <14>Dec 31 12:23:42 db app[12]: up", "db"),
        ("2026-12-31T12:23:42.381383+00:00 fd00::2 app[12]: up", "fd00::2"),
    ] {
        let log = open(format!("{line}\n").repeat(3), &Options::default()).unwrap();
        assert_eq!(log.about().machine.hostname.as_deref(), Some(host), "{line}");
    }
}

/// The resolution of a log whose lines are made from their writer and their time.
fn resolution(line: impl Fn(usize, i64) -> String) -> u64 {
    let text = String::from_iter(lines().into_iter().map(|(writer, time)| line(writer, time) + "\n"));
    open(text, &Options::default()).unwrap().about().clock.resolution
}

fn stamp(time: i64) -> String {
    format!("{:.6}", Timestamp::from_nanosecond(time.into()).unwrap())
}

#[test]
fn a_writer_with_a_coarse_clock_is_found_by_any_of_its_words() {
    for layout in [
        "ts=@ level=info msg=\"served\" service=#",
        "@ [main] INFO com.shop.# - served",
        "@ INFO 1 --- [main] # : served",
    ] {
        let with_tick = |tick: i64| {
            resolution(|writer, time| {
                let (name, time) =
                    if writer == 0 { ("proxy", time - time % tick + 123_000) } else { ("app", time) };
                layout.replace('#', name).replace('@', &stamp(time))
            })
        };
        assert!(with_tick(1) == 1000 && with_tick(4 * MS) > 8 * MS as u64, "{layout}");
    }
}

#[test]
fn short_ticks_and_floats_are_coarser_than_their_digits() {
    let on_grid = |hertz: i128| {
        resolution(|_, time| {
            stamp((i128::from(time) * hertz / 1_000_000_000 * 1_000_000_000 / hertz) as i64 + 7_000) + " up"
        })
    };
    assert!((31_000..33_000).contains(&on_grid(32_768)) && on_grid(2_000) > 1_000_000);
    assert_eq!(resolution(|_, time| format!("{time} up")), 1);
    assert_eq!(resolution(|_, time| format!("{} up", time as f64 as i64)), 1000);
    assert_eq!(resolution(|_, time| format!("{:.9} up", time as f64 / 1e9)), 1000);
}

#[test]
fn sql_servers_rounded_times_can_be_later_than_their_events() {
    let line = |(_, time): (usize, i64)| {
        let rounded = (time % (1_000 * MS) * 3 + 5 * MS) / (10 * MS) * 10 * MS / 3 + MS / 2;
        format!(
            "{:.3} up\n",
            Timestamp::from_nanosecond((time - time % (1_000 * MS) + rounded).into()).unwrap()
        )
    };
    let log = open(String::from_iter(lines().into_iter().map(line)), &Options::default()).unwrap();
    assert!(log.about().clock.resolution > 3 * MS as u64 && log.about().clock.rounding == Rounding::Either);
}

#[test]
fn a_host_that_only_some_records_name_still_counts() {
    for key in ["hostname", "host_name"] {
        let about = |is_named: fn(usize) -> bool, ahead: i64| {
            let line = |(number, (_, time)): (usize, (usize, i64))| match is_named(number) {
                true => format!("{{\"time\":\"{}\",\"{key}\":\"db\"}}\n", stamp(time + ahead)),
                false => format!("{{\"time\":\"{}\"}}\n", stamp(time)),
            };
            let log = open(String::from_iter(lines().into_iter().enumerate().map(line)), &Options::default())
                .unwrap();
            (log.about().machine.hostname.clone(), log.about().declared.doubt.is_some())
        };
        assert_eq!(about(|number| number > 0, 0), (Some("db".into()), false), "{key}");
        assert_eq!(about(|number| number % 5 > 0, 0), (Some("db".into()), false), "{key}");
        assert_eq!(about(|number| number == 7, 0), (None, false), "{key}");
        assert_eq!(about(|number| number % 4 == 0, 300 * MS), (None, true), "{key}");
        assert_eq!(about(|number| number % 4 > 0, 300 * MS), (None, true), "{key}");
    }
}

#[test]
fn a_coarse_writer_shows_in_milliseconds_by_any_key() {
    let with_tick = |tick: i64| {
        resolution(|writer, time| {
            let (name, time) = if writer == 0 { ("proxy", time - time % tick) } else { ("orders", time) };
            format!(
                "{{\"ts\":\"{:.3}\",\"module\":\"{name}\"}}",
                Timestamp::from_nanosecond(time.into()).unwrap()
            )
        })
    };
    assert!(with_tick(1) == MS as u64 && with_tick(4 * MS) > 8 * MS as u64);
}

#[test]
fn coarse_lines_with_no_label_show_among_precise_ones_unlike_those_of_a_timer() {
    let with_jitter = |jitter: i64| {
        resolution(|writer, time| {
            let woken = time - time % (4 * MS) + 123_000 + Rng::with_seed(time as u64).i64(0..jitter);
            stamp(if writer == 0 { woken } else { time }) + " up"
        })
    };
    assert!(with_jitter(1) > 8 * MS as u64);
    assert_eq!([4_000, 10_000, 100_000].map(with_jitter), [1000; 3]);
}

#[test]
fn a_few_repeated_stamps_in_a_sparse_log_show_a_cached_time() {
    let is_doubted = |repeated: &[usize]| {
        let mut sparse = Vec::from_iter(
            lines().into_iter().zip(0..).map(|((_, time), number)| (0, time + number * 99 * MS)),
        );
        repeated.iter().for_each(|&number| sparse[number] = sparse[number - 1]);
        is_doubted("@ INFO", &sparse, &Options::default())
    };
    assert!(is_doubted(&[10, 100, 300]) && !is_doubted(&[10, 11, 12, 13]));
}
