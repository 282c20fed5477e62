//! Logs whose lines name a thread or a process, rightly or not.

use fastrand::Rng;
use syncline_align::{AlignError, Options, align};
use syncline_event::{About, Clock, ClockKind, Domain, Format, Input, Zoning};
use syncline_sim::{MS, SECOND, Script, US};

use super::{WALL, aligned, log, perf};
use crate::dialogue::opened;
use crate::judge::{figures, judge, places};
use crate::workload::{BOOT, Request, about, kernel, monotonic, requests};

/// The main thread 700 runs just before the `worker` 701. `write` is given the start of each of the main thread's runs, and
/// returns the time of the line that it adds.
fn handed_over(
    worker: &str,
    busy_percent: i64,
    mut write: impl FnMut(&mut Script, i64, &mut Rng) -> i64,
) -> ([Input; 2], Vec<i64>) {
    let (mut random, mut now) = (Rng::with_seed(1), BOOT);
    let (mut trace, mut lines, mut truth) =
        (Script::kernel("kernel.dat"), Script::log("shop.log"), Vec::new());
    trace.thread(700, "shop").thread(701, worker);
    for _ in 0..400 {
        let period = random.i64(MS..9 * MS);
        let work = (period * busy_percent / 100).max(30 * US);
        for (tid, name, start, length) in [(700, "shop", now, 30 * US), (701, worker, now + 70 * US, work)] {
            for (time, prev, next) in [(start, 0, tid), (start + length, tid, 0)] {
                let name = |tid| if tid == 0 { "swapper" } else { name };
                let switch = trace.event(time, 0, prev, "sched:sched_switch");
                let switch = switch
                    .text("prev_comm", name(prev))
                    .int("prev_pid", prev.into())
                    .int("prev_state", (prev != 0).into());
                switch.text("next_comm", name(next)).int("next_pid", next.into());
            }
        }
        truth.push(write(&mut lines, now, &mut random));
        now += period;
    }
    ([trace.input(), lines.input()], truth)
}

/// The worker writes lines that have 700 in the field `key`.
fn logged_by_worker(worker: &str, key: &str) -> ([Input; 2], Vec<i64>) {
    handed_over(worker, 0, |lines, now, random| {
        let time = now + random.i64(72 * US..98 * US);
        lines.event(WALL + time, None, 700, "log").text("message", "served").int(key, 700);
        time
    })
}

#[test]
fn the_bound_covers_a_main_thread_that_writes_about_its_worker() {
    let (inputs, truth) = handed_over("pool-1", 0, |lines, now, random| {
        let time = now + random.i64(2 * US..28 * US);
        lines.event(WALL + time, None, 701, "log").text("message", "handed to tid=701").int("pid", 700);
        time
    });
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert!(judge(&places(&inputs, &alignment, 1), truth).median_bound < 100_000);
    assert!(alignment.inputs[1].finding.notes.concat().contains("when shop-700 ran"));
}

#[test]
fn a_log_that_names_only_its_process_may_be_written_by_a_worker() {
    let (inputs, truth) = logged_by_worker("shop", "pid");
    // Either thread fits, so a refusal is right too.
    if let Ok(alignment) = align(&inputs, &Options::default()) {
        figures(&places(&inputs, &alignment, 1), truth);
    }
}

#[test]
fn the_bound_of_such_a_log_covers_a_worker_with_a_name_of_its_own() {
    let (inputs, truth) = logged_by_worker("pool-1", "pid");
    let alignment = align(&inputs, &Options::default()).unwrap();
    assert!(judge(&places(&inputs, &alignment, 1), truth).median_bound < 100_000);
    assert!(alignment.inputs[1].finding.notes.concat().contains("when pool-1 ran"));
}

#[test]
fn a_log_that_names_its_thread_is_taken_at_its_word() {
    let (inputs, truth) = logged_by_worker("pool-1", "tid");
    let alignment = align(&inputs, &Options::default()).unwrap();
    let on_the_main_thread = truth.into_iter().map(|time| time - 70 * US);
    assert!(judge(&places(&inputs, &alignment, 1), on_the_main_thread).median_bound < 10_000);
}

#[test]
fn lines_that_now_and_then_name_the_wrong_thread_leave_no_wrong_bound() {
    let requests = requests(1);
    let mut misnamed = requests.clone();
    misnamed
        .iter_mut()
        .step_by(40)
        .for_each(|line| line.tid = requests.iter().find(|it| it.tid != line.tid).unwrap().tid);
    let inputs = [
        kernel(perf(), &requests, |time| time, |_, _| {}).input(),
        log(&misnamed, |time| WALL + time, Some, Zoning::Written),
    ];
    let alignment = align(&inputs, &Options::default()).unwrap();
    figures(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
}

#[test]
fn a_few_events_of_a_process_with_another_origin_take_the_bound_of_an_unknown_clock() {
    let has_bound = |origin: i64| {
        let mut requests = requests(1);
        // Two requests far apart are served by a process of their own.
        let count = requests.len();
        [count / 3, count / 2].into_iter().for_each(|index| requests[index].tid = 999);
        let clock = Clock::nanoseconds("seconds", ClockKind::Unknown);
        let mut script = Script::new("shop.log", About::new(Format::Log, Domain::Log, clock));
        let stamp = |request: &Request| request.stamp - if request.tid == 999 { origin } else { 0 };
        let mut lines = Vec::from_iter(requests.iter().map(|request| (stamp(request), request.tid)));
        lines.sort_unstable();
        lines.into_iter().for_each(|(stamp, tid)| _ = script.line(stamp, Some(tid), "served"));
        let inputs = [kernel(perf(), &requests, |time| time, |_, _| {}).input(), script.input()];
        let alignment = align(&inputs, &Options::default()).unwrap();
        places(&inputs, &alignment, 1).iter().any(|place| place.error.is_some())
    };
    assert_eq!([0, 250 * MS].map(has_bound), [true, false]);
}

#[test]
fn the_bound_of_a_scripts_log_covers_the_command_that_reads_the_clock() {
    let (mut random, mut now, mut truth) = (Rng::with_seed(1), BOOT, Vec::new());
    let (mut trace, mut lines) = (Script::kernel("kernel.dat"), Script::log("job.log"));
    trace.thread(700, "job.sh").process(700, 700);
    for child in 1000..1100 {
        now += random.i64(MS..9 * MS);
        trace.thread(child, "date").process(child, child);
        trace.sched_switch(now, 0, 0, 0, child).sched_switch(now + 200 * US, 0, child, 1, 700);
        trace.sched_switch(now + 260 * US, 0, 700, 1, 0);
        truth.push(now + random.i64(100 * US..150 * US));
        lines.event(WALL + truth[truth.len() - 1], None, 700, "log").text("message", "done").int("pid", 700);
    }
    let inputs = [trace.input(), lines.input()];
    let alignment = align(&inputs, &Options::default()).unwrap();
    judge(&places(&inputs, &alignment, 1), truth);
    assert!(alignment.inputs[1].finding.notes.concat().contains("when date ran"));
}

#[test]
fn a_timestamp_can_come_from_inside_a_call_that_reads_the_clock() {
    const CLOCK_GETTIME: i64 = 228;
    let requests = Vec::from_iter(requests(1).into_iter().map(|it| Request {
        start: it.stamp - 14 * US,
        end: it.stamp + 10 * US,
        ..it
    }));
    let read_clock = |script: &mut Script, index: usize| {
        let Request { stamp, tid, .. } = requests[index];
        script.sys_exit(stamp - 13 * US, 0, tid, 0, 0).sys_enter(stamp - 6 * US, 0, tid, CLOCK_GETTIME);
        script.sys_exit(stamp + 7 * US, 0, tid, CLOCK_GETTIME, 0).sys_enter(stamp + 8 * US, 0, tid, 0);
    };
    let trace = about(Format::TraceDat, Domain::Kernel, monotonic(), "box", None);
    let inputs = [
        kernel(trace, &requests, |time| time, read_clock).input(),
        log(&requests, |time| WALL + time, Some, Zoning::Written),
    ];
    let alignment = align(&inputs, &Options::default()).unwrap();
    judge(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
}

#[test]
fn the_bound_covers_a_worker_that_is_busy_for_most_of_the_time() {
    for (busy_percent, widest) in [(66, MS), (92, 40 * MS)] {
        let (inputs, truth) = handed_over("pool-1", busy_percent, |lines, now, random| {
            let time = now + random.i64(72 * US..98 * US);
            lines.event(WALL + time, None, 700, "log").text("message", "served").int("pid", 700);
            time
        });
        let alignment = align(&inputs, &Options::default()).unwrap();
        assert!(judge(&places(&inputs, &alignment, 1), truth).median_bound < widest as u64);
    }
}

#[test]
fn a_log_that_names_one_traced_machine_is_not_matched_with_the_threads_of_another() {
    let is_matched = |host: &str| {
        let (requests, clock) = (requests(1), Clock::nanoseconds("realtime", ClockKind::Realtime));
        let mut lines = Script::new("shop.log", about(Format::Log, Domain::Log, clock, host, None));
        requests.iter().for_each(|request| _ = lines.line(WALL + request.stamp, request.tid, "served"));
        let trace = |host, requests| {
            kernel(
                about(Format::TraceDat, Domain::Kernel, monotonic(), host, None),
                requests,
                |time| time,
                |_, _| {},
            )
        };
        let inputs = [trace("db", &requests).input(), trace("web", &requests[..1]).input(), lines.input()];
        let alignment = match align(&inputs, &Options::default()) {
            Ok(alignment) => alignment,
            Err(AlignError::Unplaced { partial, .. }) => *partial,
            Err(error) => panic!("{error}"),
        };
        alignment.inputs[2].machine == alignment.inputs[0].machine
    };
    assert_eq!(["db", "container", "web"].map(is_matched), [true, true, false]);
}

#[test]
fn an_id_that_is_a_kworkers_on_the_host_is_not_matched_with_it() {
    let requests: Vec<_> = requests(1).into_iter().map(|each| Request { tid: 8, ..each }).collect();
    for (name, unbounded) in [("shop", 0), ("kworker/u8:0", requests.len())] {
        let mut trace = kernel(perf(), &requests, |time| time, |_, _| {});
        trace.thread(8, name);
        let (_, figures) =
            aligned(trace, log(&requests, |time| WALL + time, Some, Zoning::Written), &requests);
        assert_eq!(figures.unbounded, unbounded, "{name}");
    }
}

#[test]
fn any_of_several_processes_of_one_name_can_own_the_worker_that_wrote_a_line() {
    let (mut trace, mut lines, mut truth) =
        (Script::kernel("kernel.dat"), Script::log("shop.log"), Vec::new());
    for (request, process) in requests(1).iter().zip([700, 800].into_iter().cycle()) {
        let (start, stamp) = (request.start, request.start + 72 * US + request.stamp % (26 * US));
        for (time, prev, next) in
            [(0, 0, process), (30, process, 0), (70, 0, process + 1), (100, process + 1, 0)]
        {
            let name = |tid| if tid == 0 { "swapper" } else { "shop" };
            let switch = trace.event(start + time * US, 0, prev, "sched:sched_switch");
            let switch = switch
                .text("prev_comm", name(prev))
                .int("prev_pid", prev.into())
                .int("prev_state", (prev != 0).into());
            switch.text("next_comm", name(next)).int("next_pid", next.into());
        }
        lines.event(WALL + stamp, None, process, "log").text("message", "served").int("pid", process.into());
        truth.push(stamp);
    }
    let inputs = [trace.input(), lines.input()];
    // Either thread fits, so a refusal is right too.
    match align(&inputs, &Options::default()) {
        Ok(alignment) => _ = figures(&places(&inputs, &alignment, 1), truth),
        Err(error) => assert!(matches!(error, AlignError::Unplaced { .. }), "{error}"),
    }
}

#[test]
fn a_tracers_lines_can_be_stamped_inside_system_calls() {
    let requests = Vec::from_iter(requests(1).into_iter().map(|it| Request {
        start: it.stamp - 20 * US,
        end: it.stamp - 2 * US,
        ..it
    }));
    let wait = |script: &mut Script, index: usize| {
        let Request { stamp, tid, .. } = requests[index];
        script.sys_exit(stamp - 17 * US, 0, tid, 0, 0).sys_enter(stamp - 10 * US, 0, tid, 0);
    };
    let of_timehist = |Request { stamp, tid, .. }: &Request| {
        format!("{}.{:06} [0000]  shop[{tid}]   0.012   0.003   0.018\n", stamp / SECOND, stamp % SECOND / US)
    };
    let of_bpftrace = |Request { stamp, tid, .. }: &Request| format!("{stamp} switch tid={tid}\n");
    for line in [of_timehist, of_bpftrace] {
        let trace = about(Format::TraceDat, Domain::Kernel, monotonic(), "box", None);
        let inputs = [
            kernel(trace, &requests, |time| time, wait).input(),
            opened("lines.txt", String::from_iter(requests.iter().map(line)).as_bytes()),
        ];
        let alignment = align(&inputs, &Options::default()).unwrap();
        judge(&places(&inputs, &alignment, 1), requests.iter().map(|request| request.stamp));
    }
}
