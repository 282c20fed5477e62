//! A pause of a guest or a slew of its host, which its own events do not show.

use fastrand::Rng;
use serde_json::json;
use syncline_align::{Options, align};
use syncline_event::{About, Domain, Format, Input, Tid};
use syncline_sim::{MS, SECOND, Script, US, exit, state};

use crate::dialogue::opened;
use crate::judge::{figures, places};
use crate::logs::WALL;
use crate::workload::{BOOT, monotonic, requests};

const TRACED: i64 = BOOT + 2 * SECOND;
const PAUSED: i64 = BOOT + 3 * SECOND;
const CLIENT: Tid = 400;
const SERVER: Tid = 70;

/// A thread of the host calls one in the guest. Gives the true time of each call, and that on the guest's clock.
fn calls(pause: i64) -> Vec<[i64; 2]> {
    let (mut random, mut now) = (Rng::with_seed(1), BOOT);
    let call = |_| {
        now += random.i64(MS..9 * MS);
        [now + if now > PAUSED { pause } else { 0 }, now - 20 * SECOND]
    };
    (0..800).map(call).collect()
}

/// Each is recorded until its end.
fn kernels(calls: &[[i64; 2]], [host_end, guest_end]: [i64; 2]) -> [Input; 2] {
    let (mut host, mut guest) = (Script::kernel("host"), Script::kernel("guest"));
    for &[time, own] in calls {
        if time < host_end {
            host.sched_switch(time - 10 * US, 1, 0, state::RUNNABLE, CLIENT);
            host.sched_switch(time + 10 * US, 1, CLIENT, state::SLEEPING, 0);
            host.kvm_entry(time + 20 * US, 0, 500, 0).kvm_exit(time + 120 * US, 0, 500, 0, exit::HLT);
        }
        if time < guest_end {
            guest.sched_switch(own + 30 * US, 0, 0, state::RUNNABLE, SERVER);
            guest.sched_switch(own + 110 * US, 0, SERVER, state::SLEEPING, 0);
        }
    }
    [host.input(), guest.input()]
}

#[test]
fn a_guests_program_shows_it_against_the_vm_windows() {
    let unbounded = |pause: i64| {
        let calls = calls(pause);
        let mut log = Script::new("guest.log", About::new(Format::Log, Domain::Log, monotonic()));
        calls.iter().for_each(|&[_, own]| _ = log.line(own + 50 * US, Some(SERVER), "served"));
        let [host, guest] = kernels(&calls, [i64::MAX, TRACED]);
        let inputs = [host, guest, log.input()];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 2);
        figures(&places, calls.iter().map(|[time, _]| time + 50 * US)).unbounded
    };
    assert_eq!(unbounded(0), 0);
    assert!((380..420).contains(&unbounded(100 * MS)));
}

/// `times` are those of each call's start and end.
fn spans(host: &str, tid: Tid, times: impl Iterator<Item = [i64; 2]>) -> Input {
    let span = |(number, [start, end]): (u128, [i64; 2])| {
        let (kind, id, parent) =
            if tid == CLIENT { (3, 1, String::new()) } else { (2, 2, format!("{:016x}", 1)) };
        json!({
            "traceId": format!("{:032x}", number.wrapping_mul(u128::MAX / 7_919)),
            "spanId": format!("{id:016x}"),
            "parentSpanId": parent,
            "kind": kind,
            "startTimeUnixNano": (WALL + start).to_string(),
            "endTimeUnixNano": (WALL + end).to_string(),
            "attributes": [{ "key": "thread.id", "value": { "intValue": tid } }],
        })
    };
    let resource = json!({
        "resource": { "attributes": [{ "key": "host.name", "value": { "stringValue": host } }] },
        "scopeSpans": [{ "spans": Vec::from_iter((1..).zip(times).map(span)) }],
    });
    opened(&format!("{host}.jsonl"), json!({ "resourceSpans": [resource] }).to_string().as_bytes())
}

#[test]
fn calls_between_the_two_show_it() {
    let unbounded = |pause: i64| {
        let calls = calls(pause);
        let [host, guest] = kernels(&calls, [TRACED, i64::MAX]);
        let client =
            spans("host", CLIENT, calls.iter().map(|&[time, _]| [time, time + 200 * US + time % 9_999]));
        let server = spans("guest", SERVER, calls.iter().map(|&[_, own]| [own + 50 * US, own + 90 * US]));
        let inputs = [host, guest, client, server];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
        figures(&places, calls.iter().flat_map(|[time, _]| [time + 30 * US, time + 110 * US])).unbounded
    };
    assert_eq!(unbounded(0), 0);
    assert!((760..840).contains(&unbounded(100 * MS)));
}

#[test]
fn a_slew_that_one_guest_shows_can_be_of_the_host_and_so_affect_a_busy_guest() {
    let clock = |time: i64| time + (time - BOOT - 2 * SECOND).clamp(0, 200 * MS) / 12;
    let [mut host, mut idle, mut busy] = ["host", "idle", "busy"].map(Script::kernel);
    for request in requests(1) {
        host.kvm_entry(clock(request.start), 0, 100, 0).kvm_exit(clock(request.end), 0, 100, 0, exit::HLT);
        idle.sys_enter(request.stamp - 7 * SECOND, 0, 7, 0);
    }
    let mut own = requests(2);
    let last = own.partition_point(|it| it.start < BOOT + SECOND);
    own[last].end = BOOT + 4 * SECOND;
    for request in &own[..=last] {
        host.kvm_entry(clock(request.start), 1, 200, 0).kvm_exit(clock(request.end), 1, 200, 0, exit::HLT);
    }
    own.iter().for_each(|request| _ = busy.sys_enter(request.stamp - 9 * SECOND, 0, 7, 0));
    let inputs = [host.input(), idle.input(), busy.input()];
    let alignment = align(&inputs, &Options::default()).unwrap();
    let figures = figures(&places(&inputs, &alignment, 2), own.iter().map(|it| clock(it.stamp)));
    assert!(figures.unbounded < own.len() - last / 2, "{figures:?}");
}

/// A guest serves requests and then computes, with an event each 150 ms. In the middle of that its thread is out of the
/// guest for 100 ms, which `mark` explains, and its clock loses `lost`. Gives how many events have no bound.
fn unbounded_after_absence(lost: i64, mark: impl Fn(&mut Script, i64)) -> usize {
    let [mut host, mut guest] = ["host", "guest"].map(Script::kernel);
    let (mut truth, busy, absent) = (Vec::new(), BOOT + 3 * SECOND, BOOT + 4 * SECOND);
    for request in requests(1) {
        host.kvm_entry(request.start, 0, 500, 0).kvm_exit(request.end, 0, 500, 0, exit::HLT);
        host.sched_switch(request.end + US, 0, 500, state::SLEEPING, 0);
        truth.push(request.stamp);
    }
    for start in (busy..busy + 2 * SECOND).step_by(4 * MS as usize) {
        host.sched_waking(start, 1, 0, 9, 1);
        if !(absent..absent + 100 * MS).contains(&start) {
            host.kvm_entry(start, 0, 500, 0).kvm_exit(
                start + 3_990 * US,
                0,
                500,
                0,
                exit::EXTERNAL_INTERRUPT,
            );
        } else if start == absent {
            mark(&mut host, start - 5 * US);
        }
    }
    let after = (0..5).map(|number| absent + 221 * MS + number * 148 * MS);
    truth.extend((0..6).map(|number| busy + 2 * MS + number * 152 * MS).chain(after));
    truth.iter().for_each(|&time| _ = guest.sys_enter(time - if time > absent { lost } else { 0 }, 0, 7, 0));
    let inputs = [host.input(), guest.input()];
    figures(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1), truth).unbounded
}

#[test]
fn a_busy_guests_bound_ends_where_its_host_stops_it_but_not_where_it_is_preempted() {
    let leaves = |state| move |host: &mut Script, time| _ = host.sched_switch(time, 0, 500, state, 0);
    assert_eq!(unbounded_after_absence(0, leaves(state::PREEMPTED)), 0);
    assert_eq!(unbounded_after_absence(100 * MS, leaves(state::SLEEPING)), 5);
    let returns = |host: &mut Script, time| _ = host.event(time, 0, 500, "kvm:kvm_userspace_exit");
    assert_eq!(unbounded_after_absence(100 * MS, returns), 5);
}

#[test]
fn a_lone_event_before_a_silence_of_the_whole_host_can_be_from_before_a_pause() {
    let [mut host, mut guest] = ["host", "guest"].map(Script::kernel);
    let (requests, pause) = (requests(1), 500 * MS);
    let paused = requests[100].end;
    let truth = |time: i64| time + if time > paused { pause } else { 0 };
    for it in &requests {
        host.kvm_entry(truth(it.start), 0, 500, 0).kvm_exit(truth(it.end), 0, 500, 0, exit::HLT);
    }
    let stamps = Vec::from_iter([100].into_iter().chain(300..requests.len()).map(|it| requests[it].stamp));
    // It slept for a moment before the pause, and its clock counted little more than that.
    let stamp = |time: i64| if time < paused { requests[101].start - 300 * US } else { time };
    stamps.iter().for_each(|&time| _ = guest.sys_enter(stamp(time), 0, 7, 0));
    let inputs = [host.input(), guest.input()];
    let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
    assert_eq!(figures(&places, stamps.into_iter().map(truth)).unbounded, 1);
}
