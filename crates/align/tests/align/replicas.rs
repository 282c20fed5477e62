//! Two machines from one image that get the same requests, and so work in step.

use fastrand::Rng;
use syncline_align::{AlignError, MachineName, Options, align};
use syncline_event::{Input, Tid, Zoning};
use syncline_sim::{Frame, MS, Protocol, SECOND, Script, US, exit, state};

use crate::captures::{NANO, capture, frames, kernel as net_events};
use crate::judge::{figures, places, refusal};
use crate::logs::{WALL, log};
use crate::workload::{Request, requests};

/// Each request as a replica serves it, `lag` later than the first and in nearly the same time.
fn served(lag: i64) -> Vec<Request> {
    let mut random = Rng::with_seed(lag as u64);
    let serve = |Request { tid, start, stamp, end }| {
        let lag = lag + random.i64(0..US);
        Request { tid, start: start + lag, stamp: stamp + lag, end: end + lag }
    };
    requests(1).into_iter().map(serve).collect()
}

/// After one request in 200, the thread `own` runs too.
fn kernel(name: &str, requests: &[Request], offset: i64, own: Option<Tid>) -> Input {
    let mut script = Script::kernel(name);
    for (number, request) in requests.iter().enumerate() {
        let other = own
            .filter(|&tid| number % 200 == tid as usize)
            .map(|tid| (tid, request.end + 20 * US, request.end + 30 * US));
        for (tid, start, end) in [(request.tid, request.start, request.end)].into_iter().chain(other) {
            script.sched_switch(start + offset, 0, 0, state::RUNNABLE, tid);
            script.sched_switch(end + offset, 0, tid, state::SLEEPING, 0);
        }
    }
    script.input()
}

fn first_is_reference() -> Options {
    Options { reference: Some(0), ..Options::default() }
}

#[test]
fn a_log_that_fits_two_machines_is_refused_until_it_is_named() {
    let [first, second] = [0, 300 * US].map(served);
    let lines = log(&second, |time| WALL + time, Some, Zoning::Written);
    let inputs = [kernel("db1", &first, 0, Some(31)), kernel("db2", &second, 9 * SECOND, Some(40)), lines];
    let reasons = |options: Options| match align(&inputs, &options) {
        Err(AlignError::Unplaced { refusals, .. }) => {
            String::from_iter(refusals.into_iter().filter(|it| it.input == 2).map(|it| it.reason))
        }
        other => panic!("{:?}", other.err()),
    };
    assert!(reasons(first_is_reference()).contains("fit both db"));
    let names = vec![MachineName { input: 2, name: "db2".into() }];
    assert!(reasons(Options { names, ..first_is_reference() }).contains("from the machine of db2"));
}

#[test]
fn two_logs_that_fit_one_machine_with_different_times_of_day_have_no_bound() {
    let unbounded = |lag: i64, skew: i64| {
        let [first, second] = [0, lag].map(served);
        let lines =
            |requests, skew: i64| log(requests, move |time| WALL + time + skew, Some, Zoning::Written);
        let inputs = [kernel("db1", &first, 0, None), lines(&first, 0), lines(&second, skew)];
        let alignment = align(&inputs, &first_is_reference()).unwrap();
        figures(&places(&inputs, &alignment, 2), second.iter().map(|it| it.stamp)).unbounded
    };
    assert_eq!([unbounded(0, 0), unbounded(0, 3_600 * SECOND)], [0, 0]);
    assert_eq!([unbounded(300 * US, 0), unbounded(300 * US, 152 * MS)], [requests(1).len(); 2]);
}

#[test]
fn a_guest_that_fits_two_hosts_has_no_bound() {
    let host = |name, requests: &[Request], tid| {
        let mut script = Script::kernel(name);
        requests
            .iter()
            .for_each(|it| _ = script.kvm_entry(it.start, 0, tid, 0).kvm_exit(it.end, 0, tid, 0, exit::HLT));
        script.input()
    };
    // The ticks of each host's guest keep either host from fitting the other.
    let with_ticks = |lag: i64| {
        let mut all = served(lag);
        let ticks =
            all.windows(2).filter(|it| it[1].start - it[0].end > 5 * MS).map(|it| it[0].end + MS + 7 * lag);
        all.extend(Vec::from_iter(ticks.map(|start| Request {
            tid: 0,
            start,
            stamp: start,
            end: start + 9 * US,
        })));
        all.sort_by_key(|it| it.start);
        all
    };
    let (mut guest, own) = (Script::kernel("guest"), served(300 * US));
    own.iter().for_each(|it| _ = guest.sys_enter(it.stamp - 7 * SECOND, 0, 7, 0));
    let inputs =
        [host("db1", &with_ticks(0), 3_000), host("db2", &with_ticks(300 * US), 3_712), guest.input()];
    let alignment = align(&inputs, &first_is_reference()).unwrap();
    assert_eq!(figures(&places(&inputs, &alignment, 2), own.iter().map(|it| it.stamp)).unbounded, own.len());
}

#[test]
fn two_traces_that_each_have_switches_of_their_own_are_not_of_one_machine() {
    let traces = |own: [Option<Tid>; 2]| {
        let rare = |requests: Vec<Request>| {
            Vec::from_iter(
                requests
                    .into_iter()
                    .zip(0..)
                    .map(|(it, number)| Request { tid: 100 + (it.stamp / MS + number) as Tid % 8, ..it }),
            )
        };
        let first = rare(served(0));
        let second = Vec::from_iter(
            first.iter().zip(served(300 * US)).map(|(own, other)| Request { tid: own.tid, ..other }),
        );
        [kernel("db1", &first, 0, own[0]), kernel("db2", &second, 9 * SECOND, own[1])]
    };
    assert!(align(&traces([Some(31), None]), &first_is_reference()).is_ok());
    assert!(
        refusal(&traces([Some(31), Some(40)]), &first_is_reference())
            .reason
            .contains("two machines that work in step")
    );
}

#[test]
fn a_capture_is_not_aligned_with_the_net_events_of_a_replica() {
    let [_, first] = frames(1);
    // The second gets each request later and is slower to answer, on a connection of its own.
    let second = Vec::from_iter(first.iter().cloned().map(|mut frame| {
        frame.stamp += if frame.is_sent { 330 * US } else { 300 * US };
        if let Protocol::Tcp { seq, ack, .. } = &mut frame.protocol {
            (*seq, *ack) = (!*seq, !*ack);
        }
        frame
    }));
    let capture = |name, frames: &[Frame]| capture(name, frames, NANO, |time| WALL + time);
    for third in [capture("db1.pcap", &first), net_events(&second, US)] {
        let inputs = [net_events(&first, US), capture("db2.pcap", &second), third];
        let alignment = match align(&inputs, &first_is_reference()) {
            Err(AlignError::Unplaced { partial, .. }) => *partial,
            other => other.unwrap(),
        };
        assert!(places(&inputs, &alignment, 1).iter().all(|placed| placed.error.is_none()));
    }
}
