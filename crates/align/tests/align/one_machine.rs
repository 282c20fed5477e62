use fastrand::Rng;
use serde_json::json;
use syncline_align::{Basis, Options, align};
use syncline_clock::{Rate, Time, Wall};
use syncline_event::{Clock, ClockKind, Domain, Format, Input};
use syncline_sim::{MS, SECOND, Script, TSC_DEADLINE, US, state};

use crate::dialogue::opened;
use crate::judge::{figures, judge, places, refusal};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

const BOOT_ID: Option<&str> = Some("0123456789abcdef0123456789abcdef");

fn kernel_trace(requests: &[Request]) -> Input {
    kernel(about(Format::Ctf, Domain::Kernel, monotonic(), "box", BOOT_ID), requests, |time| time, |_, _| {})
        .input()
}

fn application(
    requests: &[Request],
    clock: Clock,
    stamp: impl Fn(i64) -> i64,
    vtid: impl Fn(i32) -> Option<i32>,
) -> Input {
    let mut script = Script::new("ust", about(Format::Ctf, Domain::User, clock, "box", BOOT_ID));
    for request in requests {
        script.event(stamp(request.stamp), Some(0), vtid(request.tid), "shop:request");
    }
    script.input()
}

#[test]
fn one_boot_and_one_clock_is_exact() {
    let requests = requests(1);
    let inputs = [kernel_trace(&requests), application(&requests, monotonic(), |time| time, |_| None)];
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert_eq!(
        judge(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp)).median_bound,
        0
    );
    assert_eq!(alignment.machines.len(), 1);
}

#[test]
fn a_time_namespace_is_seen_through_whatever_the_thread_ids_are() {
    let vtids: [fn(i32) -> Option<i32>; 3] = [|_| None, Some, |tid| Some(201 - tid)];
    for (vtid, shift) in vtids.into_iter().flat_map(|vtid| [(vtid, 40 * MS), (vtid, 86_400 * SECOND)]) {
        let requests = requests(2);
        let inputs =
            [kernel_trace(&requests), application(&requests, monotonic(), |time| time + shift, vtid)];
        let alignment = align(&inputs, &Options::default()).unwrap();
        let figures = judge(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
        assert!(figures.median_bound < 80_000, "{figures:?}");
        assert!(alignment.inputs[1].finding.notes.iter().any(|note| note.contains("time namespace")));
    }
}

#[test]
fn a_declared_rate_that_is_wrong_by_a_third_is_found_and_named() {
    let clock =
        Clock { rate: Rate::from_hertz(2_000_000_000), ..Clock::nanoseconds("tsc", ClockKind::Cycles) };
    let requests = requests(3);
    let inputs = [kernel_trace(&requests), application(&requests, clock, |time| time * 27 / 10, |_| None)];
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert!(
        judge(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp)).median_bound
            < 80_000
    );
    assert!(
        alignment.inputs[1]
            .finding
            .notes
            .iter()
            .any(|note| note.contains("a clock of 2 GHz, but the clock runs at 2.7 GHz"))
    );
}

#[test]
fn a_cloned_machine_is_refused_though_it_has_the_boot_id() {
    let user = [kernel_trace(&requests(4)), application(&requests(5), monotonic(), |time| time, |_| None)];
    assert!(refusal(&user, &Options::default()).reason.contains("impossible"));
    let kernels = [kernel_trace(&requests(4)), kernel_trace(&requests(5))];
    assert!(refusal(&kernels, &Options::default()).reason.contains("impossible"));
}

#[test]
fn two_tracers_of_one_kernel_are_tied_by_the_switches_that_both_saw() {
    let requests = requests(6);
    let local = Clock::nanoseconds("perf", ClockKind::Perf);
    let stamp = |time: i64| time + time / 5_000 - 7 * SECOND;
    let perf = kernel(
        about(Format::Perf, Domain::Kernel, local, "box", None),
        &requests[100..],
        |time| stamp(time + 400),
        |_, _| {},
    );
    let inputs = [kernel_trace(&requests), perf.input()];
    let alignment = align(&inputs, &Options::default()).unwrap();
    let truth = requests[100..]
        .iter()
        .flat_map(|request| [request.start - 3_000, request.start, request.end].map(|time| time + 400));
    let figures = judge(&places(&inputs, &alignment, 1), truth);
    assert!(figures.median_off < 1_000 && figures.median_bound < 10_000, "{figures:?}");
    assert_eq!((alignment.machines.len(), alignment.inputs[1].finding.basis), (1, Basis::Found));
}

#[test]
fn a_brief_slew_between_two_tracers_stays_within_the_bound() {
    for seed in 0..20 {
        let (requests, slew) = (requests(seed), BOOT + SECOND);
        let stamp = |time: i64| time + (time - slew).clamp(0, 40 * MS) / 400 - 7 * SECOND;
        let trace = |clock, stamp: &dyn Fn(i64) -> i64| {
            let mut script = Script::new("kernel", about(Format::Perf, Domain::Kernel, clock, "box", None));
            for &Request { tid, start, end, .. } in &requests {
                script.sched_switch(stamp(start), 0, 0, 0, tid).sched_switch(stamp(end), 0, tid, 1, 0);
            }
            script.input()
        };
        let inputs =
            [trace(Clock::nanoseconds("perf", ClockKind::Perf), &|time| time), trace(monotonic(), &stamp)];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        judge(&places(&inputs, &alignment, 1), requests.iter().flat_map(|it| [it.start, it.end]));
    }
}

#[test]
fn realtime_timers_give_the_time_of_day_and_those_on_tai_do_not() {
    const WALL: i64 = 1_772_366_400 * SECOND;
    let requests = requests(7);
    let timers = |script: &mut Script, index: usize| {
        let (stamp, ahead) = (requests[index].stamp, [0, 37 * SECOND][index % 2]);
        script.hrtimer_expire_entry(stamp, 0, requests[index].tid, WALL + stamp + ahead - 900);
    };
    let inputs = [kernel(
        about(Format::TraceDat, Domain::Kernel, monotonic(), "box", None),
        &requests,
        |time| time,
        timers,
    )
    .input()];
    let wall = align(&inputs, &Options::default()).unwrap().wall;
    assert_eq!(
        (wall.at(Time(requests[9].end)), wall.steps().len()),
        (Some(Wall(WALL + requests[9].end - 900)), 0)
    );
}

#[test]
fn keys_alone_align_a_guest_under_the_function_tracer() {
    let (requests, mut host, mut guest) = (requests(8), Script::kernel("host"), Script::kernel("guest"));
    for (value, request) in (0..).zip(&requests) {
        host.kvm_msr(request.stamp, 0, 100, TSC_DEADLINE, value);
        guest.sched_switch(request.start - SECOND, 0, 0, 0, request.tid);
        guest.event(request.end - SECOND - 1, Some(0), request.tid, "ftrace:function");
        guest.write_msr(request.end - SECOND, 0, request.tid, TSC_DEADLINE, value);
    }
    let inputs = [host.input(), guest.input()];
    let truth = requests.iter().flat_map(|request| [request.start, request.end - 1, request.end]);
    assert!(
        judge(&places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1), truth).median_bound
            < 80_000
    );
}

#[test]
fn a_stretch_of_switches_that_recurs_at_another_pace_is_no_twin() {
    let requests = requests(9);
    let trace = |stamp: fn(i64) -> i64| {
        kernel(
            about(Format::TraceDat, Domain::Kernel, monotonic(), "box", None),
            &requests[..60],
            stamp,
            |_, _| {},
        )
        .input()
    };
    refusal(&[trace(|time| time), trace(|time| time * 3 / 2)], &Options::default());
}

#[test]
fn twins_that_the_rest_of_the_overlap_belies_are_a_coincidence() {
    let (own, other) = (requests(9), requests(10));
    let trace = |rest: &[Request], shift: i64| {
        let mut script = kernel(
            about(Format::TraceDat, Domain::Kernel, monotonic(), "box", None),
            &own[..20],
            |time| time + shift,
            |_, _| {},
        );
        for request in &rest[40..] {
            script.sched_switch(request.start + shift, 0, 7, 0, request.tid);
        }
        script.input()
    };
    assert!(align(&[trace(&own, 0), trace(&own, 9 * SECOND)], &Options::default()).is_ok());
    refusal(&[trace(&own, 0), trace(&other, 9 * SECOND)], &Options::default());
}

#[test]
fn twins_are_found_though_each_tracer_lost_what_the_other_kept() {
    let requests = requests(11);
    let trace = |lost: usize, clock, stamp: fn(i64) -> i64| {
        let mut script = Script::new("kernel", about(Format::TraceDat, Domain::Kernel, clock, "box", None));
        for (index, chunk) in requests.chunks(40).enumerate() {
            if index % 5 / 2 == lost {
                script.lost(0, None);
                continue;
            }
            for request in chunk {
                script.sched_switch(stamp(request.start), 0, 0, 0, request.tid);
                script.sched_switch(stamp(request.end), 0, request.tid, 1, 0);
            }
        }
        script.input()
    };
    let slow = Clock { rate: None, ..Clock::nanoseconds("counter", ClockKind::Cycles) };
    let inputs = [trace(0, monotonic(), |time| time), trace(1, slow, |time| time / 40)];
    assert_eq!(align(&inputs, &Options::default()).unwrap().machines.len(), 1);
}

#[test]
fn a_slew_through_the_whole_overlap_is_not_carried_beyond_it() {
    let requests = requests(4);
    let (traced, slewing) = (&requests[100..400], requests[99].start..requests[400].end);
    let stamp = |time: i64| time + (time.clamp(slewing.start, slewing.end) - slewing.start) / 50;
    let clock = Clock::nanoseconds("plugin", ClockKind::Unknown);
    let inputs = [kernel_trace(traced), application(&requests, clock, stamp, |_| None)];
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    let figures = figures(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
    assert!(figures.unbounded == 0 && figures.median_bound < 1_000_000, "{figures:?}");
}

#[test]
fn slices_that_uftrace_makes_of_context_switches_are_not_put_inside_their_threads_runs() {
    let requests: Vec<_> = requests(2).into_iter().map(|each| Request { tid: 100, ..each }).collect();
    let edges = requests.iter().flat_map(|each| {
        let own = [(each.start + 6 * US, "B", "handle"), (each.end - 4 * US, "E", "handle")];
        [(each.start + 2 * US, "E", "linux:schedule")].into_iter().chain(own).chain([(
            each.end + US,
            "B",
            "linux:schedule",
        )])
    });
    let edges = Vec::from_iter(edges.skip(1));
    let events = edges.iter().map(|&(time, phase, name)| {
        json!({"ts": time as f64 / 1e3, "ph": phase, "pid": 100, "tid": 100, "name": name})
    });
    let file = json!({"traceEvents": Vec::from_iter(events)}).to_string();
    let inputs = [kernel_trace(&requests), opened("uftrace.json", file.as_bytes())];
    let alignment = align(&inputs, &Options::default()).unwrap();
    judge(&places(&inputs, &alignment, 1), edges.iter().map(|edge| edge.0));
}

#[test]
fn two_runs_of_a_rare_task_among_periodic_switches_are_no_twins() {
    let mut random = Rng::with_seed(1);
    let mut all = Vec::new();
    for period in 0..3_000 {
        for (tid, phase) in
            [(100, 0), (101, 500 * US)].into_iter().take(1 + usize::from(period % 1_000 == 500))
        {
            let start = BOOT + period * MS + phase + random.i64(0..40 * US);
            all.push(Request { tid, start, stamp: start, end: start + random.i64(100 * US..140 * US) });
        }
    }
    let trace = |kind, requests: &[Request]| {
        let clock = Clock::nanoseconds("clock", kind);
        let mut script = Script::new("trace", about(Format::Perf, Domain::Kernel, clock, "box", None));
        for &Request { tid, start, end, .. } in requests {
            script.sched_switch(start, 0, 0, state::RUNNABLE, tid).sched_switch(
                end,
                0,
                tid,
                state::SLEEPING,
                0,
            );
        }
        script.input()
    };
    let with = |second: &[Request]| [trace(ClockKind::Local, &all[..1_400]), trace(ClockKind::Perf, second)];
    assert!(align(&with(&all[300..1_300]), &Options::default()).is_ok());
    refusal(&with(&all[800..2_200]), &Options::default());
}

#[test]
fn a_few_switches_of_two_threads_that_agree_by_chance_are_no_twins() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let runs = Vec::from_iter((0..400).map(|period| {
            let start = BOOT + period * 8 * MS + rng.i64(0..20 * US);
            (u32::from(period % 4 == 0), rng.i32(100..102), [start, start + rng.i64(180 * US..220 * US)])
        }));
        let trace = |kind, is_kept: &dyn Fn(usize) -> bool| {
            let about =
                about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("clock", kind), "box", None);
            let (mut script, mut times) = (Script::new("trace", about), Vec::new());
            for cpu in 0..2 {
                for (_, &(_, tid, [start, end])) in
                    runs.iter().enumerate().filter(|(at, run)| run.0 == cpu && is_kept(*at))
                {
                    script.sched_switch(start, cpu, 0, state::RUNNABLE, tid);
                    script.sched_switch(end, cpu, tid, state::SLEEPING, 0);
                    times.extend([start, end]);
                }
            }
            (script.input(), times)
        };
        // On the second CPU, the two traces have nothing in common.
        let (first, _) = trace(ClockKind::Local, &|at| at % 4 != 0 || at < 200);
        let (second, times) = trace(ClockKind::Perf, &|at| at % 4 != 0 || at >= 200);
        let inputs = [first, second];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        judge(&places(&inputs, &alignment, 1), times);
    }
}

#[test]
fn switches_that_a_jump_leaves_without_twins_have_no_bound() {
    // In the last second one thread runs alone, so that no phrase of its switches is unique.
    let mut requests = requests(1);
    let (first, late) = (requests[0].start, BOOT + 2 * SECOND);
    requests.iter_mut().filter(|it| it.start > late).for_each(|it| it.tid = 100);
    let trace = |kind, jump: i64| {
        let mut script = Script::new(
            "trace",
            about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("clock", kind), "box", None),
        );
        for &Request { tid, start, end, .. } in &requests {
            let cpu = u32::from(start > late || start == first);
            let later = if start > late { jump } else { 0 };
            script.sched_switch(start + later, cpu, 0, state::RUNNABLE, tid);
            script.sched_switch(end + later, cpu, tid, state::SLEEPING, 0);
        }
        script.input()
    };
    for jump in [0, 40 * MS, 2 * SECOND] {
        let inputs = [trace(ClockKind::Monotonic, 0), trace(ClockKind::Boot, jump)];
        let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
        let by_cpu =
            |is_second| requests.iter().filter(move |it| is_second == (it.start > late || it.start == first));
        let times = [false, true].into_iter().flat_map(by_cpu).flat_map(|it| [it.start, it.end]);
        let figures = figures(&places(&inputs, &alignment, 1), times);
        assert_eq!(figures.unbounded == 0, jump == 0, "{figures:?}");
    }
}
