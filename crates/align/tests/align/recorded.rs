//! The evidence that `syncline record` adds: round trips, KVM's offsets, and a folder for each machine.

use fastrand::Rng;
use syncline_align::{Basis, Options, align};
use syncline_clock::Stamp;
use syncline_event::{Clock, ClockKind, ClockStep, Domain, Format, Input, Reading, Vcpu};
use syncline_sim::{MS, SECOND, Script, US};

use crate::judge::{figures, judge, places};
use crate::workload::{about, monotonic};

/// The coordinator's log has this id, and its monotonic clock shows the true time plus `HUB_CLOCK`.
const HUB: u64 = u64::MAX;
const HUB_CLOCK: i64 = 500 * SECOND;

fn times() -> impl Iterator<Item = i64> {
    (-4..60).map(|step| step * 50 * MS)
}

/// Each way of its round trips takes from 100 to 400 µs, and now and then far longer.
fn log(machine: &str, id: u64, clock: impl Fn(i64) -> i64) -> Script {
    let mut about = about(Format::ClockLog, Domain::Other, monotonic(), "localhost", Some(&id.to_string()));
    about.declared.trace_id = Some(id);
    let (mut script, mut rng) =
        (Script::new(&format!("run/{machine}/clocks.log"), about), Rng::with_seed(id));
    for time in times() {
        let mut way = || rng.i64(100 * US..400 * US) + if rng.u8(..10) == 0 { 20 * MS } else { 0 };
        let (from, to) = (clock(time - way()), clock(time + way()));
        if id == HUB {
            script.event(clock(time), None, None, "reading");
        } else {
            let trip = script.event(to, None, None, "round_trip").unsigned("peer", HUB);
            trip.int("value", HUB_CLOCK + time).int("within", to - from);
        }
    }
    script
}

fn hub() -> Script {
    log("host", HUB, |time| HUB_CLOCK + time)
}

fn trace(machine: &str, id: u64, clock: Clock, stamp: impl Fn(i64) -> i64) -> Input {
    let mut about = about(Format::TraceDat, Domain::Kernel, clock, "localhost", None);
    about.declared.trace_id = Some(id);
    let mut script = Script::new(&format!("run/{machine}/trace.dat"), about);
    times().for_each(|time| _ = script.event(stamp(time + MS), Some(0), Some(1), "tick"));
    script.input()
}

fn truth() -> impl Iterator<Item = i64> {
    times().map(|time| HUB_CLOCK + time + MS)
}

fn from_first() -> Options {
    Options { reference: Some(0), ..Options::default() }
}

#[test]
fn machines_with_one_host_name_and_one_uptime_are_told_apart_and_aligned_by_round_trips() {
    let web = |time: i64| HUB_CLOCK + 70 * MS + time + time / 9_000;
    let inputs = [
        trace("host", HUB, monotonic(), |time| HUB_CLOCK + time),
        trace("web", 1, monotonic(), web),
        log("web", 1, web).input(),
        hub().input(),
    ];
    let alignment = align(&inputs, &from_first()).unwrap();
    let figures = judge(&places(&inputs, &alignment, 1), truth());
    assert!(figures.median_bound < 300_000, "{figures:?}");
    let names = alignment.inputs.iter().map(|input| &*alignment.machines[input.machine].name);
    assert_eq!(names.collect::<Vec<_>>(), ["host", "web", "web", "host"]);
}

#[test]
fn clones_with_one_boot_id_are_not_taken_for_one_machine() {
    let web = |time: i64| HUB_CLOCK + 70 * MS + time;
    let mut clone = log("web", 1, web);
    clone.about.machine = hub().about.machine;
    clone.about.machine.hostname = Some("web".into());
    let inputs = [hub().input(), clone.input()];
    let alignment = align(&inputs, &from_first()).unwrap();
    assert_eq!((alignment.machines.len(), alignment.inputs[1].finding.basis), (2, Basis::Found));
}

#[test]
fn round_trips_to_another_recording_link_nothing() {
    let mut other = hub();
    other.about.declared.trace_id = Some(9);
    assert!(align(&[other.input(), log("web", 1, |time| time + 9 * SECOND).input()], &from_first()).is_err());
}

#[test]
fn a_suspend_between_two_round_trips_is_within_the_bounds() {
    let web = |time: i64| 9 * SECOND + time - (time - 1010 * MS).clamp(0, 15 * MS);
    let mut own = log("web", 1, web);
    let [after, before] = [1005 * MS, 1030 * MS].map(|time| Stamp::new(web(time)).unwrap());
    own.about.declared.steps.push(ClockStep { clock: ClockKind::Boot, after, before });
    let inputs = [hub().input(), trace("web", 1, monotonic(), web), own.input()];
    judge(&places(&inputs, &align(&inputs, &from_first()).unwrap(), 1), truth());
}

const HOST_TSC: i64 = 100 * SECOND;
const GUEST_TSC: i64 = 40 * SECOND;

/// The logs of a host and its guest. A second guest was started 3 ms later, so the stamps fit its offset too.
fn logs_with_counters(own_offsets: &[i64]) -> [Input; 2] {
    let with_counter = |mut script: Script, monotonic: i64, tsc: i64| {
        let reading = |time: i64| {
            let [before, after] = [-50, 50].map(|by| Stamp::new(monotonic + time + by).unwrap());
            Reading { clock: ClockKind::Cycles, cpu: Some(0), value: tsc + time, before, after }
        };
        script.about.declared.readings = times().map(reading).collect();
        script
    };
    let mut host = with_counter(hub(), HUB_CLOCK, HOST_TSC);
    let vcpu = |process, late: i64| Vcpu {
        at: Stamp::default(),
        process,
        index: 0,
        tid: None,
        tsc_offset: GUEST_TSC - HOST_TSC - late,
        scaling: 1,
        fraction_bits: 0,
    };
    host.about.declared.vcpus =
        own_offsets.iter().map(|&late| vcpu(8, late)).chain([vcpu(7, 3 * MS)]).collect();
    [host.input(), with_counter(log("guest", 1, |time| 7 * SECOND + time), 7 * SECOND, GUEST_TSC).input()]
}

#[test]
fn a_guest_with_no_vm_windows_has_its_offset_exactly_unless_that_changed() {
    let median_bound = |own_offsets: &[i64]| {
        let tsc = || Clock::nanoseconds("x86-tsc", ClockKind::Cycles);
        let traces = [
            trace("host", HUB, tsc(), |time| HOST_TSC + time),
            trace("guest", 1, tsc(), |time| GUEST_TSC + time),
        ];
        let inputs: Vec<Input> = traces.into_iter().chain(logs_with_counters(own_offsets)).collect();
        let places = places(&inputs, &align(&inputs, &from_first()).unwrap(), 1);
        figures(&places, times().map(|time| HOST_TSC + time + MS)).median_bound
    };
    assert_eq!(median_bound(&[0, 0]), 1000);
    for doubtful in [&[0, 50 * US][..], &[20 * MS]] {
        assert!((100_000..500_000).contains(&median_bound(doubtful)));
    }
}

#[test]
fn a_suspend_of_the_answering_machine_after_the_last_round_trip_ends_the_bound() {
    let web = |time: i64| HUB_CLOCK + 70 * MS + time;
    let unbounded = |is_suspended: bool| {
        let (mut hub, mut asker) = (hub(), log("web", 1, web));
        let [after, before] = [3_100 * MS, 3_200 * MS].map(|time| Stamp::new(HUB_CLOCK + time).unwrap());
        hub.about.declared.steps.extend(is_suspended.then_some(ClockStep {
            clock: ClockKind::Boot,
            after,
            before,
        }));
        (1..=5).for_each(|number| _ = asker.event(web(4 * SECOND + number * MS), None, None, "reading"));
        let inputs = [hub.input(), asker.input()];
        let alignment = align(&inputs, &from_first()).unwrap();
        alignment.inputs[1].finding.partly_bounded.as_ref().map_or(0, |(count, _)| *count)
    };
    assert_eq!([false, true].map(unbounded), [0, 5]);
}
