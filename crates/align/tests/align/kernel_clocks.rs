//! Which of the kernel's clocks a clock log or dmesg can be tied to, and in which boot.

use jiff::tz::TimeZone;
use syncline_align::{AlignError, Basis, LogCalendar, MachineName, Options, align};
use syncline_clock::Stamp;
use syncline_event::{
    About, Calendar, Clock, ClockKind, ClockStep, Completion, Dating, Domain, Format, Input, Reading,
    WallOffset, Zoning,
};
use syncline_sim::{MS, SECOND, Scenario, Script, US, Vm};

use crate::dialogue::opened;
use crate::judge::{figures, judge, places, refusal};
use crate::logs::{WALL, log};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

/// How far `local` is ahead of perf's clock, which here shows the monotonic time.
const AHEAD: i64 = 154 * MS;

fn trace(kind: ClockKind, requests: &[Request], with_timers: bool) -> Input {
    let about = about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("clock", kind), "box", None);
    let timer = |script: &mut Script, index: usize| {
        let Request { stamp, tid, .. } = requests[index];
        if with_timers {
            script.hrtimer_expire_entry(stamp + AHEAD, 0, tid, stamp - 500);
        }
    };
    kernel(about, requests, |time| time + AHEAD, timer).input()
}

pub fn clock_times() -> impl Iterator<Item = i64> {
    (0..24).map(|step| BOOT + step * 150 * MS)
}

pub fn clock_log() -> Input {
    clock_log_with(|_| {})
}

pub fn clock_log_with(change: impl FnOnce(&mut About)) -> Input {
    let mut about = about(Format::ClockLog, Domain::Other, monotonic(), "box", None);
    let [before, after] = [-50, 50].map(|by| move |time: i64| Stamp::new(time + by).unwrap());
    let both = |time: i64| {
        [(ClockKind::Perf, time), (ClockKind::Realtime, WALL + time)].map(|(clock, value)| Reading {
            clock,
            cpu: None,
            value,
            before: before(time),
            after: after(time),
        })
    };
    about.declared.readings = clock_times().flat_map(both).collect();
    change(&mut about);
    let mut script = Script::new("clocks.log", about);
    clock_times().for_each(|time| _ = script.event(time, None, None, "reading"));
    script.input()
}

fn dmesg(boot_line: &str) -> Input {
    let clock = Clock { resolution: 1_000, ..Clock::nanoseconds("printk", ClockKind::Perf) };
    let mut script = Script::new("dmesg", About::new(Format::Log, Domain::Log, clock));
    script.line(SECOND, None, boot_line).line(BOOT + SECOND, None, "nvme0: I/O timeout");
    script.input()
}

#[test]
fn readings_of_perfs_clock_do_not_place_a_trace_on_local() {
    let inputs = [trace(ClockKind::Local, &requests(1), false), clock_log()];
    assert!(refusal(&inputs, &Options::default()).remedy.contains("-C mono"));
}

#[test]
fn timers_tie_a_clock_log_to_a_trace_on_local() {
    let inputs = [trace(ClockKind::Local, &requests(2), true), clock_log()];
    let alignment = align(&inputs, &Options::default()).unwrap();
    let figures = judge(&places(&inputs, &alignment, 1), clock_times().map(|time| time + AHEAD));
    assert!(figures.unbounded == 0 && figures.median_bound < 100_000, "{figures:?}");
}

#[test]
fn a_clock_log_that_the_run_windows_contradict_gives_no_bound() {
    let requests = requests(3);
    let lines = || log(&requests, |time| WALL + time, Some, Zoning::Written);
    // The trace names perf's clock, and is not on it.
    let inputs = [trace(ClockKind::Perf, &requests, false), lines(), clock_log()];
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert!(places(&inputs, &alignment, 1).iter().all(|placed| placed.error.is_none()));
    assert!(alignment.inputs[2].finding.notes.iter().any(|note| note.contains("contradict")));
}

#[test]
fn dmesg_is_moved_by_what_the_kernel_said_at_boot() {
    let place = |boot_line: &str| {
        let inputs = [trace(ClockKind::Local, &requests(4), false), dmesg(boot_line)];
        let alignment = align(&inputs, &Options::default()).unwrap();
        assert_eq!(alignment.inputs[1].finding.basis, Basis::Assumed);
        (places(&inputs, &alignment, 1)[1].time.0, alignment.inputs[1].finding.assumptions.concat())
    };
    let (time, _) = place("sched_clock: Marking stable (998, 1200)->(1154000, -154000000)");
    assert!(time.abs_diff(BOOT + SECOND + AHEAD) < US as u64);
    let (time, assumption) = place("Booting Linux on physical CPU 0x0");
    assert!(time == BOOT + SECOND && assumption.contains("-C perf"));
}

pub fn on_perfs_clock(change: impl FnOnce(&mut About)) -> Input {
    let mut about =
        about(Format::Perf, Domain::Kernel, Clock::nanoseconds("perf", ClockKind::Perf), "box", None);
    change(&mut about);
    kernel(about, &requests(5), |time| time, |_, _| {}).input()
}

#[test]
fn dmesg_is_bounded_only_while_the_clock_log_of_the_only_machine_ran() {
    let inputs = [on_perfs_clock(|_| {}), dmesg("up"), clock_log()];
    let lines = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
    assert!(lines[0].error.is_none() && lines[1].error.is_some_and(|error| error < 200_000), "{lines:?}");
}

#[test]
fn dmesg_that_names_another_machine_is_refused_for_that() {
    let clock = Clock::nanoseconds("printk", ClockKind::Perf);
    let mut script = Script::new("dmesg", about(Format::Log, Domain::Log, clock, "other", None));
    script.line(BOOT + SECOND, None, "nvme0: I/O timeout");
    let reason = refusal(&[on_perfs_clock(|_| {}), script.input(), clock_log()], &Options::default()).reason;
    assert!(reason.contains("names a machine that no other input is from"), "{reason}");
}

#[test]
fn dmesg_among_several_machines_needs_a_name_and_does_not_join_them() {
    let other = clock_log_with(|about| about.machine.hostname = Some("other".into()));
    let inputs = [on_perfs_clock(|_| {}), dmesg("up"), clock_log(), other];
    let refused = |options: &Options| match align(&inputs, options) {
        Err(AlignError::Unplaced { refusals, .. }) => refusals.iter().map(|refusal| refusal.input).collect(),
        _ => Vec::new(),
    };
    assert_eq!(refused(&Options::default()), [1, 3]);
    assert!(refusal(&inputs, &Options::default()).remedy.contains("--name"));
    assert_eq!(
        refused(&Options { names: vec![MachineName { input: 1, name: "box".into() }], ..Options::default() }),
        [3]
    );
}

#[test]
fn a_clock_log_of_another_kernel_is_refused() {
    let release =
        |name: &'static str| move |about: &mut About| about.machine.kernel_release = Some(name.into());
    let inputs = |logged| [on_perfs_clock(release("6.1.0")), clock_log_with(release(logged))];
    assert!(align(&inputs("6.1.0"), &Options::default()).is_ok());
    assert_eq!(refusal(&inputs("7.2.0"), &Options::default()).input, 1);
}

#[test]
fn timers_do_not_tie_a_clock_log_of_another_day() {
    let requests = requests(6);
    let mut about =
        about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("local", ClockKind::Local), "box", None);
    about.declared.wall_offsets.push(WallOffset {
        nanoseconds: WALL / 2,
        measured_at: None,
        origin: "--date",
    });
    let timer = |script: &mut Script, index: usize| {
        script.hrtimer_expire_entry(
            requests[index].stamp,
            0,
            requests[index].tid,
            requests[index].stamp - 500,
        );
    };
    let inputs = [kernel(about, &requests, |time| time, timer).input(), clock_log()];
    assert_eq!(refusal(&inputs, &Options::default()).input, 1);
}

#[test]
fn a_trace_on_tai_follows_each_logged_step() {
    for size in [300 * US, 5 * MS, -300 * US] {
        let steps = [0, 1, 2, 3].map(|step| BOOT + 400 * MS + step * 300 * MS);
        let tai = |time: i64| time + size * steps.partition_point(|&at| at <= time) as i64;
        let stamp = |time: i64| Stamp::new(time).unwrap();
        let clocks = clock_log_with(|about| {
            let reading = |time| Reading {
                clock: ClockKind::Tai,
                cpu: None,
                value: tai(time),
                before: stamp(time - 50),
                after: stamp(time + 50),
            };
            about.declared.readings = clock_times().step_by(2).map(reading).collect();
            let step = |at| ClockStep {
                clock: ClockKind::Tai,
                after: stamp(at - 20 * US),
                before: stamp(at + 20 * US),
            };
            about.declared.steps = steps.map(step).to_vec();
        });
        let requests = requests(7);
        let about =
            about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("tai", ClockKind::Tai), "box", None);
        let inputs = [kernel(about, &requests, tai, |_, _| {}).input(), clocks];
        let alignment = align(&inputs, &Options { reference: Some(1), ..Options::default() }).unwrap();
        let truth = requests.iter().flat_map(|request| [request.start - 3 * US, request.start, request.end]);
        let figures = figures(&places(&inputs, &alignment, 0), truth);
        assert!(
            if size > 0 { figures.median_bound < 200 } else { figures.median_bound == u64::MAX },
            "{size}: {figures:?}"
        );
    }
}

#[test]
fn stamps_that_only_resemble_the_wall_clock_get_no_bound() {
    let mut about = About::new(Format::Log, Domain::Log, Clock::nanoseconds("realtime", ClockKind::Realtime));
    about.declared.doubt = Some("its dates are right");
    let mut script = Script::new("dmesg", about);
    script.line(WALL + BOOT + SECOND, None, "up");
    let inputs = [on_perfs_clock(|_| {}), script.input(), clock_log()];
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert_eq!(places(&inputs, &alignment, 1)[0].error, None);
    assert!(alignment.inputs[1].finding.assumptions.contains(&"its dates are right".into()));
}

#[test]
fn dmesg_beside_a_guest_that_names_no_host_needs_a_name() {
    let mut inputs = Scenario::pair(1, SECOND, Vm::new("guest", 1)).run().inputs;
    inputs.push(dmesg("up"));
    assert!(refusal(&inputs, &Options::default()).remedy.contains("--name"));
}

#[test]
fn of_two_boots_clock_logs_that_fit_alike_neither_is_used() {
    let of_boot = |id: &'static str| clock_log_with(move |about| about.machine.boot_id = Some(id.into()));
    let inputs = [trace(ClockKind::Monotonic, &requests(5), false), of_boot("1"), of_boot("2")];
    let Err(AlignError::Unplaced { refusals, .. }) = align(&inputs, &Options::default()) else {
        panic!("placed")
    };
    assert_eq!(refusals.len(), 2);
}

pub fn incomplete(name: &str, date: Dating, stamps: impl IntoIterator<Item = i64>) -> Input {
    let mut about = About::new(Format::Log, Domain::Log, Clock::nanoseconds("realtime", ClockKind::Realtime));
    about.declared.calendar = Some(Calendar { zone: Zoning::Missing, date });
    let mut script = Script::new(name, about);
    stamps.into_iter().for_each(|stamp| _ = script.line(stamp, None, "up"));
    script.input()
}

#[test]
fn an_older_log_is_given_no_zone_that_does_not_exist_or_that_its_successor_lacks() {
    let log = |name, minutes_ago: i64, lines| {
        incomplete(
            name,
            Dating::Written,
            clock_times().take(lines).map(|time| WALL + time - minutes_ago * 60 * SECOND),
        )
    };
    let alone = [on_perfs_clock(|_| {}), clock_log(), log("old", 15, 9)];
    assert_eq!(refusal(&alone, &Options::default()).remedy, "Give --log-tz.");
    let both = [on_perfs_clock(|_| {}), clock_log(), log("new", 0, 20), log("old", 180, 9)];
    assert!(refusal(&both, &Options::default()).reason.contains("rotated"));
}

#[test]
fn a_log_with_no_dates_that_goes_back_has_no_bound() {
    let day = || clock_times().skip(1).take(20).map(|time| (WALL + time) % (86_400 * SECOND));
    let options = Options {
        log_calendars: vec![LogCalendar {
            input: 2,
            completion: Completion {
                zone: Some(TimeZone::UTC),
                date: Some(jiff::civil::date(2026, 3, 1)),
                year: None,
            },
        }],
        ..Options::default()
    };
    let bounded = |log: Input| {
        let inputs = [on_perfs_clock(|_| {}), clock_log(), log];
        places(&inputs, &align(&inputs, &options).unwrap(), 2)
            .iter()
            .filter(|line| line.error.is_some())
            .count()
    };
    assert_eq!(bounded(incomplete("today", Dating::NoDate, day())), 20);
    assert_eq!(bounded(incomplete("two days", Dating::NoDate, day().chain(day()))), 0);
}

#[test]
fn dmesg_whose_messages_have_another_boots_time_of_day_has_no_bound() {
    let has_bound = |line: &str, earlier: i64| {
        let line = line.replace('#', &((WALL - earlier) / SECOND + 1).to_string());
        let text = format!("[    1.000312] {line}\n[{:5}.104711] nvme0: I/O timeout\n", BOOT / SECOND + 1);
        let inputs = [on_perfs_clock(|_| {}), opened("dmesg", text.as_bytes()), clock_log()];
        places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1)[1].error.is_some()
    };
    for line in [
        "audit: type=2000 audit(#.212:1): state=initialized",
        "rtc_cmos 00:01: setting system clock to 2026-03-01T12:00:01 UTC (#)",
    ] {
        assert_eq!(
            [0, BOOT / 2, 2 * BOOT, WALL].map(|earlier| has_bound(line, earlier)),
            [true, true, false, true]
        );
    }
}
