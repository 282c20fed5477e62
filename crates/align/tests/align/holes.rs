//! What a kernel's trace still shows where a part of it is missing.

use syncline_align::{Options, align};
use syncline_event::Zoning;
use syncline_sim::{MS, SECOND, Script, US, exit, state};

use crate::judge::{Figures, figures, places};
use crate::logs::{WALL, log};
use crate::workload::{BOOT, Request, requests};

const LATE: i64 = BOOT + 2 * SECOND;
const END: i64 = BOOT + 3 * SECOND;

/// Of a guest, and of a log, whose clocks jump by `jump` in the last second. `host` is given the requests of one thread.
fn judged(jump: i64, host: impl Fn(&[Request]) -> Script) -> [Figures; 2] {
    let requests = Vec::from_iter(requests(1).into_iter().map(|it| Request { tid: 100, ..it }));
    let clock = |time: i64| time + if time > LATE + 500 * MS { jump } else { 0 };
    let mut guest = Script::kernel("guest");
    requests.iter().for_each(|it| _ = guest.sys_enter(clock(it.stamp) - 7 * SECOND, 0, 7, 0));
    [guest.input(), log(&requests, |time| WALL + clock(time), Some, Zoning::Written)].map(|other| {
        let inputs = [host(&requests).input(), other];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        figures(&places(&inputs, &alignment, 1), requests.iter().map(|it| it.stamp))
    })
}

fn begin(host: &mut Script, &Request { start, tid, .. }: &Request) {
    host.sched_switch(start - US, 0, 0, state::RUNNABLE, tid).kvm_entry(start, 0, tid, 0);
}

fn run(host: &mut Script, request @ &Request { end, tid, .. }: &Request) {
    begin(host, request);
    host.kvm_exit(end, 0, tid, 0, exit::HLT).sched_switch(end + US, 0, tid, state::SLEEPING, 0);
}

#[test]
fn a_loss_on_a_cpu_that_the_thread_never_uses_hides_no_jump() {
    let host = |requests: &[Request]| {
        let mut host = Script::kernel("host");
        requests.iter().for_each(|request| run(&mut host, request));
        host.sched_switch(BOOT, 2, 0, state::RUNNABLE, 55).sched_switch(LATE, 2, 55, state::SLEEPING, 0);
        host.lost(2, None);
        host.sched_switch(END, 2, 0, state::RUNNABLE, 55);
        host
    };
    assert_eq!(judged(0, host).map(|it| it.unbounded), [0, 0]);
    assert!(judged(9 * MS, host)[0].unbounded < 250);
}

#[test]
fn a_window_that_is_left_open_when_its_events_are_turned_off_hides_no_jump() {
    let host = |requests: &[Request]| {
        let mut host = Script::kernel("host");
        let (traced, later) = requests.split_at(requests.partition_point(|it| it.start < LATE));
        traced.iter().for_each(|request| run(&mut host, request));
        begin(&mut host, &later[0]);
        later[1..].iter().for_each(|it| _ = host.sched_waking(it.start - 3 * US, 0, 0, it.tid, 0));
        host
    };
    assert!(judged(9 * MS, host)[0].unbounded < 250);
}

#[test]
fn the_entry_of_one_system_call_is_not_paired_with_the_return_of_another() {
    let requests = Vec::from_iter(requests(1).into_iter().map(|it| Request {
        tid: 100,
        stamp: it.start + 20 * US,
        end: it.start + 30 * US,
        ..it
    }));
    let mut kernel = Script::kernel("kernel");
    for &Request { tid, start, end, .. } in &requests {
        kernel.sched_switch(start, 0, 0, state::RUNNABLE, tid).sys_exit(start + 2 * US, 0, tid, 0, 1);
        kernel.sys_enter(start + 12 * US, 0, tid, 1).sched_switch(end, 0, tid, state::SLEEPING, 0);
    }
    let inputs = [kernel.input(), log(&requests, |time| WALL + time, Some, Zoning::Written)];
    let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
    assert_eq!(figures(&places, requests.iter().map(|it| it.stamp)).unbounded, 0);
}
