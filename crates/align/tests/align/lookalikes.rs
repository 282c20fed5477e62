//! Recordings in which a wrong alignment fits as well as the right one.

use fastrand::Rng;
use syncline_align::{Options, align};
use syncline_event::{Clock, ClockKind, Domain, Format, Input, Zoning};
use syncline_sim::{MS, SECOND, Script, US, exit, state};

use crate::dialogue::opened;
use crate::judge::{figures, judge, places, refusal};
use crate::logs::{WALL, log};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

const GUEST_AHEAD: i64 = 7 * SECOND;

/// The moments of a job that takes a second.
fn job(seed: u64, start: i64) -> Vec<i64> {
    let mut rng = Rng::with_seed(seed);
    let moments =
        std::iter::successors(Some(BOOT + start), |moment| Some(moment + rng.i64(200 * US..6 * MS)));
    moments.take_while(|&moment| moment < BOOT + start + SECOND - MS).collect()
}

fn halting_thread(host: &mut Script, tid: i32, wakes: &[i64]) {
    for &wake in wakes {
        host.kvm_entry(wake, 0, tid, 0).kvm_exit(wake + 20 * US, 0, tid, 0, exit::HLT);
    }
}

/// A guest with an event after each of `wakes`, in the thread `tid`.
fn guest(wakes: &[i64], tid: i32) -> Input {
    let mut guest = Script::kernel("guest");
    wakes.iter().for_each(|wake| _ = guest.sched_waking(wake + GUEST_AHEAD + 10 * US, 0, tid, 77, 0));
    guest.input()
}

fn host_and_guest(hosts: &[i64], guests: &[i64]) -> [Input; 2] {
    let mut host = Script::kernel("host");
    halting_thread(&mut host, 900, hosts);
    [host.input(), guest(guests, 0)]
}

#[test]
fn a_guest_that_repeats_a_job_is_not_placed_on_the_one_repetition_that_the_host_saw() {
    for (seeds, repeats) in [([1, 1, 1], true), ([2, 1, 3], false)] {
        let all: Vec<i64> = (0..3).flat_map(|run| job(seeds[run], run as i64 * SECOND)).collect();
        let inputs = host_and_guest(&job(1, SECOND), &all);
        if repeats {
            assert!(refusal(&inputs, &Options::default()).reason.contains("several offsets"));
        } else {
            let alignment = align(&inputs, &Options::default()).unwrap();
            judge(&places(&inputs, &alignment, 1), all.iter().map(|wake| wake + 10 * US));
        }
    }
}

#[test]
fn a_job_that_the_host_saw_in_part_is_not_placed_on_its_whole_repetition() {
    let (first, again) = (job(1, 0), job(1, 2 * SECOND));
    let inputs = host_and_guest(&[&first[first.len() * 3 / 4..], &again].concat(), &first);
    assert!(refusal(&inputs, &Options::default()).reason.contains("several offsets"));
}

#[test]
fn a_busy_guest_is_not_placed_on_the_thread_of_a_guest_that_it_wakes() {
    let (sends, mut host) = (job(1, 0), Script::kernel("host"));
    halting_thread(&mut host, 1900, &sends.iter().map(|send| send + 80 * US).collect::<Vec<_>>());
    host.kvm_entry(BOOT - MS, 1, 900, 0);
    for send in &sends {
        host.kvm_exit(send + 12 * US, 1, 900, 0, exit::MSR_WRITE).kvm_entry(send + 14 * US, 1, 900, 0);
    }
    let inputs = [host.input(), guest(&sends, 300)];
    assert!(refusal(&inputs, &Options::default()).reason.contains("never idle"));
}

#[test]
fn a_guest_that_polls_when_idle_is_not_placed_on_the_thread_of_a_guest_that_it_wakes() {
    let (sends, mut rng) = (job(1, 0), Rng::with_seed(1));
    let woken: Vec<i64> = sends.iter().map(|send| send + rng.i64(75 * US..85 * US)).collect();
    let host = || {
        let mut host = Script::kernel("host");
        halting_thread(&mut host, 1900, &woken);
        host.kvm_entry(BOOT - MS, 1, 900, 0);
        for send in &sends {
            host.kvm_exit(send + 6 * US, 1, 900, 0, exit::MSR_WRITE).kvm_entry(send + 8 * US, 1, 900, 0);
        }
        host.input()
    };
    let reason = refusal(&[host(), guest(&sends, 0)], &Options::default()).reason;
    assert!(reason.contains("closer step with the VM entries of thread 900"), "{reason}");

    let inputs = [host(), guest(&woken, 0)];
    let alignment = align(&inputs, &Options::default()).unwrap();
    judge(&places(&inputs, &alignment, 1), woken.iter().map(|wake| wake + 10 * US));
}

#[test]
fn one_line_that_goes_back_in_a_busy_thread_leaves_the_later_ones_no_wrong_bound() {
    // Short requests place the log. Then one thread runs for a second, and logs every 6 ms.
    let mut requests = requests(1);
    let (start, count) = (BOOT + 3 * SECOND + MS, requests.len());
    let busy = |line: i64| Request { tid: 100, start, stamp: start + line * 6 * MS, end: start + SECOND };
    requests.extend((1..150).map(busy));
    let about = about(Format::Perf, Domain::Kernel, monotonic(), "box", None);
    let trace = kernel(about, &requests[..=count], |time| time, |_, _| {});
    let stamp = |time| WALL + time - if time > start + 400 * MS { 10 * MS } else { 0 };
    let inputs = [trace.input(), log(&requests, stamp, Some, Zoning::Written)];
    let alignment = align(&inputs, &Options::default()).unwrap();
    let figures = figures(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
    assert!((80..90).contains(&figures.unbounded), "{figures:?}");
}

#[test]
fn a_guest_that_is_paused_when_the_hosts_trace_ends_has_no_wrong_bound_after_the_pause() {
    let (wakes, pause) = ([job(1, 0), job(2, SECOND)].concat(), 10 * SECOND);
    let (before, after) = wakes.split_at(job(1, 0).len());
    let mut host = Script::kernel("host");
    halting_thread(&mut host, 900, before);
    job(3, SECOND).into_iter().take(20).for_each(|time| _ = host.sched_waking(time, 0, 55, 56, 0));
    let inputs = [host.input(), guest(&wakes, 0)];
    let alignment = align(&inputs, &Options::default()).unwrap();
    let truth = before.iter().copied().chain(after.iter().map(|wake| wake + pause));
    let figures = figures(&places(&inputs, &alignment, 1), truth.map(|wake| wake + 10 * US));
    assert!(figures.unbounded < after.len() + 20, "{figures:?}");
}

#[test]
fn events_between_two_pauses_are_not_put_into_the_first_while_the_host_is_silent() {
    let wakes = [job(1, 0), job(2, SECOND)].concat();
    let pauses = [(BOOT + SECOND, 300 * MS), (BOOT + SECOND + 15 * MS, 200 * MS)];
    let paused_for =
        |wake: i64| pauses.iter().filter(|pause| pause.0 <= wake).map(|pause| pause.1).sum::<i64>();
    let on_host: Vec<i64> = wakes.iter().map(|&wake| wake + paused_for(wake)).collect();
    let inputs = host_and_guest(&on_host, &wakes);
    let alignment = align(&inputs, &Options::default()).unwrap();
    let figures = judge(&places(&inputs, &alignment, 1), on_host.iter().map(|wake| wake + 10 * US));
    assert!(figures.unbounded == 0 && figures.median_bound < 50_000, "{figures:?}");
}

#[test]
fn a_step_that_moves_the_first_or_last_events_out_of_the_hosts_trace_leaves_them_no_wrong_bound() {
    let wakes = job(1, 0);
    for (at, size) in [(1, 300 * MS), (2, 20 * MS), (wakes.len() - 1, 300 * MS), (wakes.len() - 3, 20 * MS)] {
        let stepped: Vec<i64> =
            (0..).zip(&wakes).map(|(n, wake)| wake + if n < at { 0 } else { size }).collect();
        let inputs = host_and_guest(&wakes, &stepped);
        let alignment = align(&inputs, &Options::default()).unwrap();
        let figures = judge(&places(&inputs, &alignment, 1), wakes.iter().map(|wake| wake + 10 * US));
        assert!(figures.unbounded < 20, "{figures:?}");
    }
}

#[test]
fn a_few_events_that_fit_one_irregular_window_and_then_the_period_are_no_match() {
    let tick = |turn: i64| BOOT + turn * 10 * MS;
    let mut wakes: Vec<i64> = (0..40).map(tick).chain([tick(20) - 3 * MS]).collect();
    wakes.sort_unstable();
    let lucky: Vec<i64> = [tick(20) - 3 * MS].into_iter().chain((20..30).map(tick)).collect();
    refusal(&host_and_guest(&wakes, &lucky), &Options::default());
}

#[test]
fn a_step_where_one_cpu_is_no_longer_recorded_leaves_no_wrong_bound() {
    let (requests, step) = (requests(1), BOOT + 2_500 * MS);
    let about = about(Format::Perf, Domain::Kernel, monotonic(), "box", None);
    let mut trace = kernel(about, &requests, |time| time, |_, _| {});
    trace.sched_switch(BOOT, 1, 0, state::RUNNABLE, 7).sched_switch(
        step - 200 * MS,
        1,
        7,
        state::SLEEPING,
        0,
    );
    let stamp = |time| WALL + time + if time > step { 4 * MS } else { 0 };
    let inputs = [trace.input(), log(&requests, stamp, Some, Zoning::Written)];
    let alignment = align(&inputs, &Options::default()).unwrap();
    judge(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
}

#[test]
fn a_twin_that_fits_for_a_few_events_and_leaves_the_rest_impossible_is_refused() {
    let (wakes, others) = (job(1, 0), job(2, 0));
    let middle = others.iter().filter(|&&wake| wake > wakes[30] + MS && wake < wakes[wakes.len() - 30] - MS);
    let twin: Vec<i64> =
        wakes[..30].iter().chain(middle).chain(&wakes[wakes.len() - 30..]).copied().collect();
    assert!(refusal(&host_and_guest(&wakes, &twin), &Options::default()).reason.contains("impossible"));
}

#[test]
fn a_step_near_the_end_of_a_log_is_not_taken_for_a_wide_drift() {
    for (seed, lines_after) in (0..6).zip([3, 9, 14].into_iter().cycle()) {
        let requests: Vec<_> = requests(seed).into_iter().map(|each| Request { tid: 100, ..each }).collect();
        let step = requests[requests.len() - lines_after].start;
        let about =
            about(Format::Perf, Domain::Kernel, Clock::nanoseconds("local", ClockKind::Local), "box", None);
        let stamp = |time| WALL + time + if time > step { 500 * MS } else { 0 };
        let trace = kernel(about, &requests, |time| time, |_, _| {});
        let inputs = [trace.input(), log(&requests, stamp, Some, Zoning::Written)];
        let alignment = align(&inputs, &Options::default()).unwrap();
        judge(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
    }
}

#[test]
fn whole_seconds_after_a_step_back_are_not_taken_for_the_earlier_ones() {
    let (step, size) = (BOOT + 19 * SECOND + 77 * MS, -5 * SECOND);
    let wall = |time: i64| WALL + time + if time > step { size } else { 0 };
    let reading = |time: i64| format!("reading {time} {} realtime {}\n", time + 300, wall(time + 150));
    let times = || (0..134).map(|number| BOOT + number * 150 * MS);
    let clocks = [
        "syncline-clock-log 1\n".into(),
        times().filter(|&time| time < step).map(reading).collect(),
        format!("step {} {} realtime {size}\n", step - MS, step + 50 * US),
        [step + 60 * US].into_iter().chain(times().filter(|&time| time > step)).map(reading).collect(),
    ];
    let times = || (100..199).map(|number| BOOT + number * 100 * MS);
    let line = |time| format!("{} INFO work\n", jiff::Timestamp::from_second(wall(time) / SECOND).unwrap());
    let lines: String = times().map(line).collect();
    let inputs = [opened("clocks.log", clocks.concat().as_bytes()), opened("app.log", lines.as_bytes())];
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    judge(&places(&inputs, &alignment, 1), times());
}

#[test]
fn a_line_that_can_be_from_either_side_of_a_step_forward_has_a_bound_that_covers_both() {
    let (window, size) = ([BOOT + SECOND, BOOT + SECOND + 140 * MS], 40 * MS);
    for step in [window[0] + MS, window[1] - MS] {
        let wall = |time: i64| WALL + time + if time > step { size } else { 0 };
        let reading = |time: i64| format!("reading {time} {} realtime {}\n", time + 300, wall(time + 150));
        let clocks = [
            "syncline-clock-log 1\n".into(),
            [BOOT, window[0] - US].map(reading).concat(),
            format!("step {} {} realtime {size}\n", window[0], window[1]),
            [window[1] + US, BOOT + 2 * SECOND].map(reading).concat(),
        ];
        let times = || (1..140).map(|number| BOOT + number * 13_579 * US + number * number * US);
        let line =
            |time| format!("{:.6} INFO work\n", jiff::Timestamp::from_nanosecond(wall(time).into()).unwrap());
        let lines: String = times().map(line).collect();
        let inputs = [opened("clocks.log", clocks.concat().as_bytes()), opened("app.log", lines.as_bytes())];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        assert!(judge(&places(&inputs, &alignment, 1), times()).median_bound < 10_000);
    }
}

/// A trace in which `tid` runs just after each of `wakes`.
fn scheduler(name: &str, wakes: &[i64], tid: i32, delay: i64) -> Script {
    let mut script = Script::kernel(name);
    for start in wakes.iter().map(|wake| wake + GUEST_AHEAD + delay) {
        script.sched_switch(start, 0, 0, state::RUNNABLE, tid).sched_switch(
            start + 9 * US,
            0,
            tid,
            state::SLEEPING,
            0,
        );
    }
    script
}

#[test]
fn a_second_trace_of_the_host_is_not_taken_for_its_guest() {
    let wakes = job(1, 0);
    let (mut host, mut second) = (Script::kernel("host"), scheduler("perf", &wakes, 910, 30 * US));
    halting_thread(&mut host, 900, &wakes);
    host.thread(900, "CPU 0/KVM");
    second.thread(900, "CPU 0/KVM").thread(910, "vhost-900");
    let cause = refusal(&[host.input(), second.input()], &Options::default()).to_string();
    assert!(cause.contains("a second trace of the host"), "{cause}");
}

#[test]
fn two_unnamed_guests_that_fit_one_thread_and_share_no_switch_have_no_bound() {
    let (wakes, mut host) = (job(1, 0), Script::kernel("host"));
    halting_thread(&mut host, 900, &wakes);
    let inputs =
        [host, scheduler("web", &wakes, 70, 5 * US), scheduler("db", &wakes, 80, 60 * US)].map(Script::input);
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert!(places(&inputs, &alignment, 2).iter().all(|place| place.error.is_none()));
}

/// An idle guest on thread 1900, which is woken after each of `sends` by a busy one that makes no exit for it.
fn host_of_a_waker(sends: &[i64], busy_vcpu: u32) -> Input {
    let mut host = Script::kernel("host");
    halting_thread(&mut host, 1900, &Vec::from_iter(sends.iter().map(|send| send + 80 * US)));
    for start in (BOOT - MS..BOOT + SECOND).step_by(100 * MS as usize) {
        host.kvm_entry(start, 1, 900, busy_vcpu).kvm_exit(
            start + 100 * MS - US,
            1,
            900,
            busy_vcpu,
            exit::MSR_WRITE,
        );
    }
    host.input()
}

#[test]
fn a_guest_that_wakes_another_through_memory_is_known_by_its_switches_or_its_number() {
    let sends = job(1, 0);
    let (mut switching, mut second_cpu) = (Script::kernel("guest"), Script::kernel("guest"));
    for (turn, send) in (0..).zip(sends.iter().map(|send| send + GUEST_AHEAD)) {
        switching.sched_switch(send, 0, 300 + turn % 2, state::SLEEPING, 301 - turn % 2);
        second_cpu.sched_waking(send, 1, 0, 77, 0);
    }
    for (guest, vcpu, cause) in [(switching, 0, "never idle"), (second_cpu, 1, "another number")] {
        let reason = refusal(&[host_of_a_waker(&sends, vcpu), guest.input()], &Options::default()).reason;
        assert!(reason.contains(cause), "{reason}");
    }
}

#[test]
fn two_files_with_one_kind_of_event_on_one_thread_have_a_bound_only_if_they_have_one_clock() {
    let (sends, woken) = (job(1, 0), Vec::from_iter(job(1, 0).iter().map(|send| send + 80 * US)));
    for (wakes, has_bound) in [(&sends, false), (&woken, true)] {
        let inputs = [host_of_a_waker(&sends, 0), guest(&woken, 0), guest(wakes, 300)];
        let alignment = align(&inputs, &Options::default()).unwrap();
        assert!(places(&inputs, &alignment, 2).iter().all(|place| place.error.is_some() == has_bound));
    }
}

#[test]
fn events_that_fit_a_short_window_better_can_be_in_the_long_one_after_it() {
    let (mut host, mut rng) = (Script::kernel("host"), Rng::with_seed(1));
    let wakes = job(1, 0);
    let times = Vec::from_iter(wakes.iter().map(|wake| wake + rng.i64(31 * US..36 * US)));
    for &wake in &wakes {
        host.kvm_entry(wake, 0, 900, 0).kvm_exit(wake + 8 * US, 0, 900, 0, exit::HLT);
        host.kvm_entry(wake + 20 * US, 0, 900, 0).kvm_exit(wake + 190 * US, 0, 900, 0, exit::HLT);
    }
    let inputs = [host.input(), guest(&Vec::from_iter(times.iter().map(|time| time - 10 * US)), 0)];
    // Either window fits, so a refusal is right too.
    if let Ok(alignment) = align(&inputs, &Options::default()) {
        judge(&places(&inputs, &alignment, 1), times);
    }
}
