//! ftrace's `local` and perf's default clock tick together, but x86 sets them a constant apart.

use syncline_align::{Basis, Options, align};
use syncline_clock::Stamp;
use syncline_event::{Clock, ClockKind, Domain, Format, Input, Reading};
use syncline_sim::{MS, SECOND, Script, US};

use crate::judge::{judge, places, refusal};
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

fn clock_times() -> impl Iterator<Item = i64> {
    (0..24).map(|step| BOOT + step * 150 * MS)
}

fn clock_log() -> Input {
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
    let mut script = Script::new("clocks.log", about);
    clock_times().for_each(|time| _ = script.event(time, None, None, "reading"));
    script.input()
}

fn dmesg(boot_line: &str) -> Input {
    let clock = Clock { resolution: 1_000, ..Clock::nanoseconds("printk", ClockKind::Perf) };
    let mut script = Script::new("dmesg", syncline_event::About::new(Format::Log, Domain::Log, clock));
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
    let lines = || log(&requests, |time| WALL + time, Some, syncline_event::Zoning::Written);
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
