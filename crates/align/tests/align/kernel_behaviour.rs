//! What kernels and tracers do that evidence of order must allow for.

use std::ops::Range;

use fastrand::Rng;
use syncline_align::{Options, align};
use syncline_clock::Stamp;
use syncline_event::{Clock, ClockKind, ClockOrigin, Domain, Format, Input, RateChange};
use syncline_sim::{MS, SECOND, Script, TSC_DEADLINE, US, exit, state};

use crate::judge::{Figures, figures, judge, places};
use crate::kernel_clocks::{clock_log, clock_log_with, clock_times};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

/// A host that carries out one write to the timer at each request's stamp, and a guest, one second behind, to
/// which `write` adds the events of that write. Gives the true times that `write` returns.
fn keyed(mut write: impl FnMut(&mut Script, i64, u64) -> Vec<i64>) -> ([Input; 2], Vec<i64>) {
    let (mut host, mut guest, mut truth) = (Script::kernel("host"), Script::kernel("guest"), Vec::new());
    for (value, request) in (0..).zip(requests(1)) {
        host.kvm_msr(request.stamp, 0, 100, TSC_DEADLINE, value);
        truth
            .extend(write(&mut guest, request.stamp - SECOND, value).into_iter().map(|stamp| stamp + SECOND));
    }
    ([host.input(), guest.input()], truth)
}

#[test]
fn a_write_with_the_stamp_of_the_event_that_it_interrupted_is_not_taken_to_be_so_early() {
    let (inputs, truth) = keyed(|guest, at, value| {
        let interrupted = at - 4 * US;
        let stamp = if value % 10 == 0 { interrupted } else { at + 9 * US };
        guest.sys_enter(interrupted, 0, 7, 0).write_msr(stamp, 0, 7, TSC_DEADLINE, value).sys_exit(
            at + 10 * US,
            0,
            7,
            0,
            0,
        );
        vec![interrupted, stamp, at + 10 * US]
    });
    assert!(
        judge(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1), truth).median_bound
            < 15_000
    );
}

#[test]
fn an_nmi_between_a_write_and_its_tracepoint_does_not_bracket_it() {
    const PERF_GLOBAL_CTRL: u32 = 0x38f;
    let (inputs, truth) = keyed(|guest, at, value| {
        let nmi = if value % 10 == 0 { at + 3 * US } else { at - 8 * US };
        guest.sys_enter(at - 9 * US, 0, 7, 0).write_msr(nmi, 0, 7, PERF_GLOBAL_CTRL, 0).write_msr(
            at + 5 * US,
            0,
            7,
            TSC_DEADLINE,
            value,
        );
        vec![at - 9 * US, nmi, at + 5 * US]
    });
    assert!(
        judge(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1), truth).median_bound
            < 15_000
    );
}

#[test]
fn a_timer_thread_can_be_preempted_after_it_has_read_the_clock() {
    const AHEAD: i64 = 154 * MS;
    let local = Clock::nanoseconds("local", ClockKind::Local);
    let mut trace = Script::new("trace", about(Format::TraceDat, Domain::Kernel, local, "box", None));
    for (index, request) in requests(2).into_iter().enumerate() {
        let (start, mut expiry) = (request.start + AHEAD, request.start + AHEAD + 21 * US);
        trace.sched_switch(start, 0, 0, state::RUNNABLE, 18);
        if index % 5 == 0 {
            trace.sched_switch(start + 21 * US, 0, 18, state::RUNNABLE, 9).sched_switch(
                start + 35 * US,
                0,
                9,
                state::SLEEPING,
                18,
            );
            expiry += 15 * US;
        }
        trace.hrtimer_expire_entry(expiry, 0, 18, request.start + 20 * US).sched_switch(
            expiry + US,
            0,
            18,
            state::SLEEPING,
            0,
        );
    }
    let inputs = [trace.input(), clock_log()];
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert!(
        judge(&places(&inputs, &alignment, 1), clock_times().map(|time| time + AHEAD)).median_bound < 100_000
    );
}

#[test]
fn a_slew_that_the_clock_log_saw_widens_the_bound_where_no_event_shows_it() {
    let (mut host, mut guest) = (
        Script::new("host", about(Format::TraceDat, Domain::Kernel, monotonic(), "box", None)),
        Script::kernel("guest"),
    );
    // The host's trace ends after two seconds, and then its clock runs 3,750 ppm fast.
    let turn = BOOT + 2 * SECOND;
    let truth = requests(3).into_iter().map(|request| {
        if request.end < turn {
            host.kvm_entry(request.start, 0, 100, 0).kvm_exit(request.end, 0, 100, 0, exit::HLT);
        }
        guest.sys_enter(request.stamp - SECOND, 0, 7, 0);
        request.stamp + (request.stamp - turn).max(0) * 3_750 / 1_000_000
    });
    let truth: Vec<i64> = truth.collect();
    let [after, before] = [turn, turn + 300 * MS].map(|time| Stamp::new(time).unwrap());
    let clocks = clock_log_with(|about| {
        about.declared.rate_changes.push(RateChange { after, before, ppb: 3_750_000 })
    });
    let inputs = [host.input(), guest.input(), clocks];
    let alignment = align(&inputs, &Options::default()).unwrap();
    judge(&places(&inputs, &alignment, 1), truth);
    assert!(alignment.inputs[2].finding.notes[0].starts_with("its clock's rate changes by +3750 ppm"));
}

#[test]
fn an_event_that_was_stamped_after_its_thread_moved_to_another_cpu_contradicts_nothing() {
    for has_threads in [false, true] {
        let requests = requests(4);
        let mut trace = Script::new("kernel", about(Format::Ctf, Domain::Kernel, monotonic(), "box", None));
        let mut user = Script::new("ust", about(Format::Ctf, Domain::User, monotonic(), "box", None));
        let truth = requests.iter().enumerate().map(|(index, request)| {
            let moves = index % 40 == 20;
            trace.sched_switch(request.start, 0, 0, state::RUNNABLE, request.tid);
            trace.sched_switch(
                request.end,
                0,
                request.tid,
                if moves { state::RUNNABLE } else { state::SLEEPING },
                0,
            );
            let time = if moves { request.end + 60 * US } else { request.stamp };
            if moves {
                trace.sched_switch(time - 9 * US, 1, 0, state::RUNNABLE, request.tid).sched_switch(
                    time + 9 * US,
                    1,
                    request.tid,
                    state::SLEEPING,
                    0,
                );
            }
            user.event(time + 7 * SECOND, Some(0), has_threads.then_some(request.tid), "shop:request");
            time
        });
        let truth: Vec<i64> = truth.collect();
        let inputs = [trace.input(), user.input()];
        let alignment = align(&inputs, &Options::default()).unwrap();
        assert_eq!(judge(&places(&inputs, &alignment, 1), truth).unbounded, 0);
        assert_eq!(alignment.inputs[1].finding.impossible.aligned, 0);
    }
}

#[test]
fn one_impossible_event_opens_the_bound_around_it_and_nowhere_else() {
    let (mut requests, mut rng) = (requests(5), Rng::with_seed(5));
    let trace = kernel(
        about(Format::Ctf, Domain::Kernel, monotonic(), "box", None),
        &requests,
        |time| time,
        |_, _| {},
    );
    requests[250].stamp = requests[250].end + rng.i64(100 * US..150 * US);
    let mut user = Script::new("ust", about(Format::Ctf, Domain::User, monotonic(), "box", None));
    requests
        .iter()
        .for_each(|request| _ = user.event(request.stamp + 7 * SECOND, Some(0), request.tid, "shop:request"));
    let inputs = [trace.input(), user.input()];
    let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
    assert!(judge(&places, requests.iter().map(|request| request.stamp)).median_bound < 80_000);
    assert!(places[248..253].iter().all(|placed| placed.error > Some(MS as u64)));
}

#[test]
fn clocks_with_one_origin_are_as_near_as_they_declare() {
    let trace = |clock: &str, offset: i64, accuracy: Option<u64>| {
        let mut script = Script::user(clock);
        (script.about.domain, script.about.clock.kind) = (Domain::Other, ClockKind::Unknown);
        script.about.declared.origin =
            Some(ClockOrigin { id: "power-on".into(), clock: Some(clock.into()), offset, accuracy });
        script.event(5 * SECOND - offset, None, None, "tick");
        script.input()
    };
    let bound = |inputs: [Input; 2]| {
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        let figures = figures(&places(&inputs, &alignment, 1), [5 * SECOND]);
        assert_eq!(figures.median_off, 0);
        figures.median_bound
    };
    assert_eq!(bound([trace("soc", 0, None), trace("soc", 0, None)]), 0);
    assert!((300..310).contains(&bound([trace("soc", 0, Some(100)), trace("dsp", SECOND, Some(200))])));
    assert_eq!(bound([trace("soc", 0, Some(100)), trace("dsp", SECOND, None)]), u64::MAX);
}

#[test]
fn a_busy_cpu_whose_events_follow_its_entries_only_at_another_offset_has_no_bound() {
    let unbounded = |skew: i64, exits: Range<i64>| {
        let local = Clock::nanoseconds("local", ClockKind::Local);
        let mut guest = Script::new("guest", about(Format::TraceDat, Domain::Kernel, local, "guest", None));
        let (mut host, mut random, mut truth) = (Script::kernel("host"), Rng::with_seed(1), Vec::new());
        for (cpu, outside, inside) in [(0, 20 * US..4 * MS, 10 * US..300 * US), (1, exits, 500 * US..4 * MS)]
        {
            let (tid, mut now) = (500 + cpu as i32, BOOT);
            while now < BOOT + 2 * SECOND {
                let entry = now + random.i64(outside.clone());
                now = entry + random.i64(inside.clone());
                host.kvm_entry(entry, cpu, tid, cpu).kvm_exit(now, cpu, tid, cpu, exit::HLT);
                for time in [entry + random.i64(2 * US..5 * US), random.i64(entry + 5 * US..now)] {
                    guest.sys_enter(time - SECOND + i64::from(cpu) * skew, cpu, 7, 0);
                    truth.push(time);
                }
            }
        }
        let inputs = [host.input(), guest.input()];
        figures(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1), truth).unbounded
    };
    // With the briefer exits, hardly an event is impossible at any offset.
    for exits in [3 * US..10 * US, 100..200] {
        assert_eq!(unbounded(0, exits.clone()), 0);
        assert!((1_700..1_900).contains(&unbounded(300 * US, exits.clone())));
        assert!((1_700..1_900).contains(&unbounded(90 * MS, exits)));
    }
}

/// A host whose vCPU runs its guest during each request.
fn host_of(requests: &[Request]) -> Input {
    let mut host = Script::kernel("host");
    for request in requests {
        host.sched_switch(request.start - 5 * US, 0, 0, state::RUNNABLE, 100);
        host.kvm_entry(request.start, 0, 100, 0).kvm_exit(request.end, 0, 100, 0, exit::HLT);
        host.sched_switch(request.end + 5 * US, 0, 100, state::SLEEPING, 0);
    }
    host.input()
}

fn judged_guest(host: Input, guest: Script, requests: &[Request]) -> Figures {
    let inputs = [host, guest.input()];
    let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
    judge(&places, requests.iter().map(|request| request.stamp))
}

#[test]
fn events_that_an_undone_step_moves_into_a_silence_of_the_host_keep_only_their_order() {
    let is_in_silence = |time: i64| (BOOT + 1_200 * MS..BOOT + 1_600 * MS).contains(&time);
    let is_stepped = |time: i64| (BOOT + 1_600 * MS..BOOT + 1_650 * MS).contains(&time);
    let (mut requests, mut guest) = (requests(3), Script::kernel("guest"));
    requests.retain(|request| !is_in_silence(request.stamp));
    for request in &requests {
        let behind = SECOND + if is_stepped(request.stamp) { 300 * MS } else { 0 };
        guest.sys_enter(request.stamp - behind, 0, 7, 0);
    }
    let figures = judged_guest(host_of(&requests), guest, &requests);
    assert!(figures.median_bound < 100_000, "{figures:?}");
}

#[test]
fn a_guests_bound_ends_at_a_suspend_after_its_hosts_trace() {
    let (requests, mut guest) = (requests(4), Script::kernel("guest"));
    let suspend = requests.len() - 50;
    for (index, request) in requests.iter().enumerate() {
        let stamp = request.stamp - SECOND - if index > suspend { 3 * MS } else { 0 };
        guest.event(
            stamp,
            0,
            7,
            if index == suspend { "power:suspend_resume" } else { "sched:sched_process_wait" },
        );
    }
    assert_eq!(judged_guest(host_of(&requests[..suspend - 20]), guest, &requests).unbounded, 49);
}

#[test]
fn a_guests_deadlines_show_a_slew_after_its_hosts_trace() {
    let requests = requests(4);
    let (traced, slew) = (requests.len() * 2 / 3, BOOT + 2_300 * MS);
    for (gain, sleep, unbounded) in [(1, 0, true), (-1, 0, true), (0, 0, false), (0, SECOND, false)] {
        let mut guest = Script::kernel("guest");
        for (index, [request, next]) in requests.array_windows().enumerate() {
            let stamp = request.stamp - SECOND + gain * (request.stamp - slew).clamp(0, 400 * MS) / 12;
            // In its other workload, every second timer is set far ahead and is then cancelled.
            let deadline = next.start + if index > traced && index % 2 == 0 { sleep } else { 0 };
            guest.sys_enter(stamp - US, 0, 7, 0).write_msr(stamp, 0, 7, TSC_DEADLINE, deadline as u64 * 3);
        }
        let inputs = [host_of(&requests[..traced]), guest.input()];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
        let figures = judge(&places, requests.iter().flat_map(|it| [it.stamp - US, it.stamp]));
        assert_eq!(figures.unbounded > 0, unbounded, "{gain} {sleep}: {figures:?}");
    }
}

#[test]
fn a_guest_whose_clock_advances_by_ticks_has_no_wrong_bound() {
    const TICK: i64 = 4 * MS;
    let mut requests = requests(5);
    for request in &mut requests {
        // Each tick wakes the guest, and its events have the time of that tick.
        let tick = request.start / TICK * TICK;
        let entry = tick + 10 * US + request.start % (60 * US);
        (request.start, request.stamp, request.end) = (entry, entry + 2 * US, tick + 200 * US);
    }
    requests.dedup_by_key(|request| request.end);
    let mut guest = Script::kernel("guest");
    guest.about.clock.allow_for_tick(TICK as u64);
    requests.iter().for_each(|request| _ = guest.sys_enter(request.stamp / TICK * TICK - SECOND, 0, 7, 0));
    assert_eq!(judged_guest(host_of(&requests), guest, &requests).unbounded, 0);
}

#[test]
fn a_loss_that_covers_only_a_part_of_a_pause_does_not_excuse_the_last_events() {
    let (mut requests, mut guest, mut host) = (requests(6), Script::kernel("guest"), Script::kernel("host"));
    let (paused, pause) = (requests.len() - 8, 200 * MS);
    requests.iter().for_each(|request| _ = guest.sys_enter(request.stamp - SECOND, 0, 7, 0));
    let lost = requests[paused].start + 5 * MS;
    (BOOT..lost).step_by(MS as usize).for_each(|time| _ = host.sys_enter(time, 1, 9, 0));
    host.lost(1, None);
    (lost + 40 * MS..BOOT + 4 * SECOND)
        .step_by(MS as usize)
        .for_each(|time| _ = host.sys_enter(time, 1, 9, 0));
    for (index, request) in requests.iter_mut().enumerate() {
        let shift = if index >= paused { pause } else { 0 };
        request.stamp += shift;
        host.kvm_entry(request.start + shift, 0, 100, 0).kvm_exit(request.end + shift, 0, 100, 0, exit::HLT);
    }
    assert!(judged_guest(host.input(), guest, &requests).median_bound < 100_000);
}

#[test]
fn a_busy_guests_timer_interrupts_show_a_slew_that_its_windows_hide() {
    let unbounded = |seed: u64, slew: i64, one_in: usize| {
        let (mut host, mut guest) = (Script::kernel("host"), Script::kernel("guest"));
        let (mut random, mut truth, mut now) = (Rng::with_seed(seed), Vec::new(), BOOT);
        while now < BOOT + SECOND {
            let is_idle = now < BOOT + SECOND / 2;
            let entry = now + if is_idle { random.i64(20 * US..4 * MS) } else { 3 * US };
            now = entry + if is_idle { random.i64(10 * US..300 * US) } else { random.i64(3 * MS..5 * MS) };
            host.kvm_entry(entry, 0, 500, 0).kvm_exit(now, 0, 500, 0, exit::HLT);
            let time = entry + random.i64(2 * US..5 * US);
            let stamp = time - SECOND + (time - BOOT - 800 * MS).max(0) * slew / 1000;
            if is_idle && truth.len() % one_in != 0 {
                guest.sys_enter(stamp, 0, 7, 0);
            } else {
                guest.event(stamp, 0, 7, "irq_vectors:local_timer_entry").int("vector", 236);
            }
            truth.push(time);
        }
        let inputs = [host.input(), guest.input()];
        figures(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1), truth).unbounded
    };
    // While it is idle, all of its events are timer interrupts, or only a few.
    for (seed, one_in) in (0..8).zip([1, 24].into_iter().cycle()) {
        assert_eq!(unbounded(seed, 0, one_in), 0);
        let count = unbounded(seed, 10, one_in);
        assert!((40..220).contains(&count), "{seed}: {count}");
    }
}

#[test]
fn a_loss_does_not_excuse_the_time_before_a_guest_moved_to_its_thread() {
    let (mut host, mut guest) = (Script::kernel("host"), Script::kernel("guest"));
    let (mut random, mut truth, mut now, moved) = (Rng::with_seed(1), Vec::new(), BOOT, BOOT + SECOND);
    for tick in 0..3_300 {
        host.sys_enter(BOOT + tick * MS, 1, 9, 0);
        if tick == 500 {
            host.lost(1, None);
        }
    }
    while now < BOOT + 3 * SECOND {
        let entry = now + random.i64(20 * US..4 * MS);
        now = entry + random.i64(10 * US..200 * US);
        let (tid, pause) = if entry < moved { (500, 0) } else { (600, 300 * MS) };
        host.kvm_entry(entry + pause, 0, tid, 0).kvm_exit(now + pause, 0, tid, 0, exit::HLT);
        guest.sys_enter(entry + 3 * US - SECOND, 0, 7, 0);
        truth.push(entry + 3 * US + pause);
    }
    let (inputs, before) = ([host.input(), guest.input()], truth.partition_point(|&time| time < moved));
    let unbounded =
        figures(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1), truth).unbounded;
    assert!((before..before + 20).contains(&unbounded), "{unbounded} {before}");
}
