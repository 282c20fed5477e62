//! Logs beside kernel traces and each other.

mod clock_logs;
mod journal;
mod neighbours;
mod steps;
mod threads;

use jiff::tz::TimeZone;
use syncline_align::{Alignment, Basis, LogCalendar, Options, align};
use syncline_clock::{Stamp, Time, Wall};
use syncline_event::{
    About, Calendar, Clock, ClockKind, Completion, Dating, Domain, Format, Input, Tid, WallOffset, Zoning,
};
use syncline_sim::{MS, SECOND, Script, US};

use crate::judge::{Figures, figures, judge, places, refusal};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

/// 2026-03-01T12:00:00Z, at the boot.
pub const WALL: i64 = 1_772_366_400 * SECOND;
const HOUR: i64 = 3_600 * SECOND;
const BACK_AND_FORTH: [(i64, i64); 2] = [(BOOT + SECOND, -700 * MS), (BOOT + 2 * SECOND, 30 * SECOND)];

fn wall(steps: &[(i64, i64)], time: i64) -> i64 {
    WALL + time + steps.iter().filter(|step| step.0 <= time).map(|step| step.1).sum::<i64>()
}

fn message(index: usize) -> String {
    format!("served request {index} of {}", "x".repeat(index * 7 % 5))
}

pub fn log(
    requests: &[Request],
    stamp: impl Fn(i64) -> i64,
    tid: impl Fn(Tid) -> Option<Tid>,
    zone: Zoning,
) -> Input {
    let clock = Clock { resolution: 1_000, ..Clock::nanoseconds("realtime", ClockKind::Realtime) };
    let mut about = About::new(Format::Log, Domain::Log, clock);
    about.declared.calendar = Some(Calendar { zone, date: Dating::Written });
    let mut script = Script::new("shop.log", about);
    for (index, request) in requests.iter().enumerate() {
        script.line(stamp(request.stamp) / US * US, tid(request.tid), &message(index));
    }
    script.input()
}

fn perf() -> About {
    let mut about = about(Format::Perf, Domain::Kernel, monotonic(), "box", None);
    about.declared.wall_offsets.push(WallOffset {
        nanoseconds: WALL,
        measured_at: Stamp::new(BOOT),
        origin: "perf's clock data",
    });
    about
}

fn write(script: &mut Script, time: i64, tid: Tid, bytes: usize) {
    script.event(time, Some(0), tid, "syscalls:sys_enter_write").int("fd", 3).int("count", bytes as i64);
}

fn own_write(requests: &[Request]) -> impl FnMut(&mut Script, usize) {
    |script, index| {
        write(script, requests[index].stamp + 4 * US, requests[index].tid, message(index).len() + 1)
    }
}

fn aligned(trace: Script, log: Input, requests: &[Request]) -> (Alignment, Figures) {
    let inputs = [trace.input(), log];
    let alignment = align(&inputs, &Options::default()).unwrap_or_else(|error| panic!("{error}"));
    let figures = figures(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
    (alignment, figures)
}

fn writes_used(alignment: &Alignment) -> u64 {
    alignment.inputs[1]
        .finding
        .witnesses
        .iter()
        .find(|witness| witness.0 == "write")
        .map_or(0, |witness| witness.1)
}

#[test]
fn the_bound_holds_for_a_logger_that_buffers_its_lines() {
    let requests = requests(7);
    let mut buffered = 0;
    let flush = |script: &mut Script, index: usize| {
        buffered += message(index).len() + 1;
        if index % 9 == 8 {
            write(script, requests[index].stamp + 4 * US, requests[index].tid, std::mem::take(&mut buffered));
        }
    };
    let (alignment, figures) = aligned(
        kernel(perf(), &requests, |time| time, flush),
        log(&requests, |time| WALL + time, Some, Zoning::Written),
        &requests,
    );
    assert!(figures.median_bound < 50_000 && figures.unbounded == 0, "{figures:?}");
    assert_eq!(writes_used(&alignment), 0);
}

#[test]
fn the_bound_holds_for_a_logger_that_hands_its_lines_to_another_thread() {
    let requests = requests(8);
    let mut script = Script::new("kernel", perf());
    for (index, request) in requests.iter().enumerate() {
        script.sched_switch(request.start, 0, 0, 0, request.tid).sched_switch(
            request.end,
            0,
            request.tid,
            1,
            200,
        );
        write(&mut script, request.end + 60 * US, 200, message(index).len() + 1);
        script.sched_switch(request.end + 90 * US, 0, 200, 1, 0);
    }
    let (_, figures) =
        aligned(script, log(&requests, |time| wall(&BACK_AND_FORTH, time), Some, Zoning::Written), &requests);
    assert!(figures.median_bound < 50_000 && figures.unbounded == 0, "{figures:?}");
}

#[test]
fn a_log_that_nothing_checks_is_placed_by_the_declared_time_of_day_with_no_bound() {
    let requests = requests(11);
    let in_india = log(&requests, |time| WALL + time + 11 * HOUR / 2, |_| None, Zoning::Missing);
    let (alignment, figures) =
        aligned(kernel(perf(), &requests, |time| time, |_, _| {}), in_india, &requests);
    assert!(figures.median_off < 1_000 && figures.unbounded == requests.len());
    let finding = &alignment.inputs[1].finding;
    assert!(finding.basis == Basis::Assumed && finding.notes[0].contains("UTC+05:30"), "{finding:?}");
}

#[test]
fn a_zone_that_the_overlap_cannot_settle_is_asked_for() {
    let requests = requests(12);
    let all_day = log(&requests, |time| WALL + (time - BOOT - SECOND) * 20_000, |_| None, Zoning::Missing);
    let inputs = [kernel(perf(), &requests, |time| time, |_, _| {}).input(), all_day];
    assert_eq!(refusal(&inputs, &Options::default()).remedy, "Give --log-tz.");
    let zone = Completion { zone: Some(TimeZone::UTC), ..Completion::default() };
    assert!(
        align(
            &inputs,
            &Options {
                log_calendars: vec![LogCalendar { input: 1, completion: zone }],
                ..Options::default()
            }
        )
        .is_ok()
    );
}

#[test]
fn with_no_reading_of_the_wall_clock_threads_place_a_log_and_nothing_else_does() {
    let requests = requests(13);
    let local =
        || about(Format::Perf, Domain::Kernel, Clock::nanoseconds("perf", ClockKind::Perf), "box", None);
    let trace = || kernel(local(), &requests, |time| time, |_, _| {});
    let slewed = |time: i64| WALL + time + time / 3_000;
    let (alignment, figures) = aligned(trace(), log(&requests, slewed, Some, Zoning::Missing), &requests);
    assert!(figures.median_bound < 80_000 && alignment.wall.at(Time(BOOT + SECOND)).is_none());
    let inputs = [trace().input(), log(&requests, slewed, |_| None, Zoning::Written)];
    assert!(refusal(&inputs, &Options::default()).remedy.contains("syncline clocks"));
}

#[test]
fn a_log_can_be_the_reference_unless_its_clock_was_set() {
    let requests = requests(15);
    let options = Options { reference: Some(1), ..Options::default() };
    let inputs = |steps: &[(i64, i64)]| {
        [
            kernel(perf(), &requests, |time| time, |_, _| {}).input(),
            log(&requests, |time| wall(steps, time), Some, Zoning::Written),
        ]
    };
    let steady = inputs(&[]);
    let truth = requests
        .iter()
        .flat_map(|request| [request.start - 3 * US, request.start, request.end].map(|time| WALL + time));
    assert!(judge(&places(&steady, &align(&steady, &options).unwrap(), 0), truth).median_bound < 50_000);
    assert!(
        align(&inputs(&BACK_AND_FORTH), &options)
            .unwrap_err()
            .to_string()
            .contains("cannot be the reference")
    );
}

#[test]
fn logs_alone_merge_by_their_zones() {
    let requests = requests(16);
    let inputs = [
        log(&requests, |time| WALL + time + 2 * HOUR, Some, Zoning::Missing),
        log(&requests[9..], |time| WALL + time, Some, Zoning::Written),
    ];
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert_eq!(places(&inputs, &alignment, 0)[9].time, places(&inputs, &alignment, 1)[0].time);
    assert_eq!(alignment.wall.at(Time(WALL)), Some(Wall(WALL)));
    let alone = align(&inputs[..1], &Options::default()).unwrap();
    assert_eq!((places(&inputs, &alone, 0)[0].error, alone.wall.at(Time(WALL))), (Some(0), None));
}

#[test]
fn a_log_does_not_silently_overrule_the_tracers_time_of_day() {
    let requests = requests(19);
    let with_log_ahead_by = |ahead: i64| {
        let log = log(&requests, |time| WALL + time + ahead, Some, Zoning::Written);
        aligned(kernel(perf(), &requests, |time| time, |_, _| {}), log, &requests).0
    };
    let false_zone = with_log_ahead_by(9 * HOUR);
    assert_eq!(false_zone.wall.at(Time(BOOT + SECOND)), Some(Wall(WALL + BOOT + SECOND)));
    assert!(false_zone.inputs[1].finding.notes.iter().any(|note| note.contains("9 h ahead of")));
    let late = with_log_ahead_by(700 * MS);
    assert_eq!(late.wall.at(Time(BOOT + SECOND)), Some(Wall(WALL + BOOT + SECOND)));
    let finding = &late.inputs[1].finding;
    assert!(finding.error.is_none() && finding.notes.iter().any(|note| note.contains("700.0 ms from")));
}
