//! When a log's missing zone or date is known well enough for a bound.

use jiff::tz::{Offset, TimeZone};
use syncline_align::{Finding, MachineName, Options, align};
use syncline_event::{ClockKind, Dating, Domain, Format, Input, Zoning};
use syncline_sim::{MS, SECOND, US};

use crate::judge::{judge, places};
use crate::kernel_clocks::{clock_log_with, clock_times, incomplete, on_perfs_clock};
use crate::logs::{WALL, log};
use crate::workload::{BOOT, about, kernel, monotonic, requests};

const HOUR: i64 = 3_600 * SECOND;

/// The finding for `log`, beside a clock log of a machine `hours` east of UTC.
fn beside_clock_log(hours: Option<i8>, log: Input) -> Finding {
    let clocks = clock_log_with(|about| {
        about.declared.zone = hours.map(|hours| TimeZone::fixed(Offset::constant(hours)))
    });
    align(&[on_perfs_clock(|_| {}), clocks, log], &Options::default()).unwrap().inputs.remove(2).finding
}

fn lines(ahead: i64) -> impl Iterator<Item = i64> {
    clock_times().skip(1).take(20).map(move |time| WALL + time + ahead)
}

#[test]
fn a_zone_from_the_overlap_alone_gives_a_place_and_no_bound() {
    let finding = beside_clock_log(None, incomplete("log", Dating::Written, lines(9 * HOUR)));
    assert!(
        finding.error.is_none() && finding.notes.iter().any(|note| note.contains("--log-tz")),
        "{finding:?}"
    );
}

#[test]
fn the_zone_that_the_clock_log_recorded_keeps_the_bound() {
    assert!(beside_clock_log(Some(9), incomplete("log", Dating::Written, lines(9 * HOUR))).error.is_some());
    let old = beside_clock_log(Some(9), incomplete("log", Dating::Written, lines(6 * HOUR)));
    assert!(old.error.is_none() && old.warnings[0].contains("before"), "{old:?}");
}

#[test]
fn a_log_that_could_be_in_utc_too_has_no_bound_in_the_machines_zone() {
    let all_day = incomplete("log", Dating::Written, lines(0).chain(lines(9 * HOUR)));
    assert!(beside_clock_log(Some(9), all_day).notes.iter().any(|note| note.contains("--log-tz")));
}

#[test]
fn a_date_from_the_overlap_gives_no_bound() {
    let finding = beside_clock_log(
        Some(0),
        incomplete("log", Dating::NoDate, lines(0).map(|stamp| stamp % (24 * HOUR))),
    );
    assert!(
        finding.error.is_none() && finding.notes.iter().any(|note| note.contains("--log-date")),
        "{finding:?}"
    );
}

#[test]
fn lines_that_keep_missing_their_threads_runs_get_no_bound_from_a_clock_log() {
    let (requests, mut rng) = (requests(21), fastrand::Rng::with_seed(21));
    let delays: Vec<i64> = requests.iter().map(|_| rng.i64(100 * US..MS)).collect();
    let bounded = |is_late: bool| {
        let delay =
            |time: i64| delays[requests.partition_point(|request| request.stamp < time)] * i64::from(is_late);
        let about = about(Format::Perf, Domain::Kernel, monotonic(), "box", None);
        let lines = log(&requests, |time| WALL + time + delay(time), Some, Zoning::Written);
        let inputs =
            [kernel(about, &requests, |time| time, |_, _| {}).input(), clock_log_with(|_| {}), lines];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 2);
        if !is_late {
            assert!(judge(&places, requests.iter().map(|request| request.stamp)).median_bound < 2_000);
        }
        places.iter().filter(|placed| placed.error.is_some()).count()
    };
    assert_eq!([false, true].map(bounded), [requests.len(), 0]);
}

#[test]
fn logs_that_are_given_two_names_are_of_two_machines() {
    let inputs = ["a", "b", "c"].map(|name| incomplete(name, Dating::Written, lines(0)));
    let names = [(0, "front"), (1, "back"), (2, "back")]
        .map(|(input, name)| MachineName { input, name: name.into() })
        .to_vec();
    let alignment = align(&inputs, &Options { names, ..Options::default() }).unwrap();
    let machines: Vec<&str> =
        alignment.inputs.iter().map(|input| &*alignment.machines[input.machine].name).collect();
    assert_eq!(machines, ["front", "back", "back"]);
}

#[test]
fn an_offset_with_no_rules_gives_no_bound_when_some_zone_with_it_changes() {
    // Central Europe goes back from UTC+2 a second after the clock log begins. Nowhere does a week earlier.
    let change = "2026-10-25T01:00:00Z".parse::<jiff::Timestamp>().unwrap().as_second() * SECOND;
    let has_bound = |days_earlier: i64| {
        let later = change - SECOND - days_earlier * 24 * HOUR - (WALL + BOOT);
        let clocks = clock_log_with(|about| {
            about.declared.zone = Some(TimeZone::fixed(Offset::constant(2)));
            about.declared.lacks_zone_rules = true;
            let of_wall = about.declared.readings.iter_mut().filter(|it| it.clock == ClockKind::Realtime);
            of_wall.for_each(|reading| reading.value += later);
        });
        let inputs = [clocks, incomplete("log", Dating::Written, lines(later + 2 * HOUR))];
        align(&inputs, &Options::default()).unwrap().inputs[1].finding.error.is_some()
    };
    assert_eq!([7, 0].map(has_bound), [true, false]);
}
