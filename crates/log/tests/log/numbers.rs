use syncline_event::{ClockKind, Source};
use syncline_log::{Options, TimeUnit};

use crate::{lines_of, open, read};

fn log(numbers: impl IntoIterator<Item = impl ToString>) -> String {
    numbers.into_iter().map(|number| number.to_string() + " tid=7 up\n").collect()
}

#[test]
fn whole_numbers_are_nanoseconds_of_an_unknown_clock_with_a_notice() {
    for first in [100_000, 100_000_000, 100_000_000_000, 999_999_000, 4_102_444_000, 9_999_999_000] {
        let numbers: Vec<i64> = (0..30).map(|index| first + index * index * 17).collect();
        let (about, lines) = read(format!("Attaching 1 probe...\n{}", log(&numbers)));
        assert_eq!(lines.iter().map(|line| line.raw).collect::<Vec<_>>(), numbers);
        assert_eq!((about.clock.kind, about.declared.unit_is_guessed), (ClockKind::Unknown, true));
        assert!(about.notices[0].contains("--log-unit"));
    }
}

#[test]
fn only_bare_numbers_have_a_guessed_unit() {
    let is_guessed = |stamp: &str| read(log([stamp; 2])).0.declared.unit_is_guessed;
    assert_eq!(["1686125350", "1686125350.25", "61.000007"].map(is_guessed), [true; 3]);
    assert_eq!(
        ["[   61.000007]", "2023-06-07 08:09:10", "msg=audit(1686125350.134:4):"].map(is_guessed),
        [false; 3]
    );
    assert!(!read(&crate::structured::journals()[0]).0.declared.unit_is_guessed);
}

#[test]
fn line_numbers_and_ids_are_no_stamps() {
    let lists = [
        log(1..50),
        log(500_000..500_050),
        log([3, 57, 300, 412]),
        log([31_337; 9]),
        log([90_000, 20_000, 70_000, 10_000]),
    ];
    for list in lists {
        assert!(open(&list, &Options::default()).is_err(), "{list}");
    }
}

#[test]
fn a_stated_unit_and_clock_are_used() {
    let options =
        Options { unit: Some(TimeUnit::Microseconds), clock: Some(ClockKind::Boot), ..Options::default() };
    for (stamps, raw) in
        [(["1600000001", "1600000002"], 1_600_000_001_000), (["7", "8"], 7000), (["1.250", "2.5"], 1250)]
    {
        let log = open(log(stamps), &options).unwrap();
        let about = log.about();
        assert_eq!(
            (lines_of(&log)[0].raw, about.clock.kind, about.declared.unit_is_guessed),
            (raw, ClockKind::Boot, false)
        );
    }
}

#[test]
fn a_default_clock_leaves_dates_and_dmesg_alone() {
    let options = Options { default_clock: Some(ClockKind::Boot), ..Options::default() };
    let kind = |stamp: &str| open(log([stamp; 2]), &options).unwrap().about().clock.kind;
    assert_eq!(
        ["1686125350", "[   61.000007]", "2023-06-07 08:09:10"].map(kind),
        [ClockKind::Boot, ClockKind::Perf, ClockKind::Realtime]
    );
}
