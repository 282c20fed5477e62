//! A guest's CPU that has no match of its own, and whose clock may not be that of the others.

use fastrand::Rng;
use syncline_align::{Options, align};
use syncline_event::{Clock, ClockKind, Domain, Format, Zoning};
use syncline_sim::{MS, SECOND, Script, US, exit, state};

use crate::judge::{Figures, figures, places};
use crate::logs::{WALL, log};
use crate::workload::{BOOT, Request, about, requests};

const LENGTH: i64 = 2 * SECOND;

/// A host and its guest, whose first CPU is easy to match.
struct Machines {
    host: Script,
    guest: Script,
    truth: Vec<i64>,
    rng: Rng,
}

impl Machines {
    fn new(seed: u64) -> Self {
        let script = |name, kind| {
            Script::new(
                name,
                about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("clock", kind), name, None),
            )
        };
        let (host, guest) = (script("host", ClockKind::Monotonic), script("guest", ClockKind::Local));
        let (mut machines, mut start) =
            (Self { host, guest, truth: Vec::new(), rng: Rng::with_seed(seed) }, BOOT);
        while start < BOOT + LENGTH {
            let end = start + machines.rng.i64(20 * US..100 * US);
            machines.window(0, start, end);
            [start + 2 * US, end - US].into_iter().for_each(|time| machines.event(0, time, 0));
            start = end + machines.rng.i64(20 * US..3 * MS);
        }
        machines
    }

    /// Thread `number` runs vCPU 1 of this guest or another, unless it is 0.
    fn window(&mut self, number: u32, start: i64, end: i64) {
        let (tid, vcpu) = (2_000 + number as i32, number.min(1));
        self.host.kvm_entry(start, number, tid, vcpu).kvm_exit(end, number, tid, vcpu, exit::HLT);
    }

    /// Gives the start of each window.
    fn busy_thread(&mut self, number: u32) -> Vec<i64> {
        let starts = Vec::from_iter((BOOT..BOOT + LENGTH).step_by(MS as usize));
        starts.iter().for_each(|&start| self.window(number, start, start + MS - 4 * US));
        starts
    }

    fn event(&mut self, cpu: u32, time: i64, skew: i64) {
        self.guest.sched_switch(time + 900 * SECOND + skew, cpu, 300, state::SLEEPING, 0);
        self.truth.push(time);
    }

    /// Of the second CPU, given that the first keeps its bound.
    fn judged(self, first: usize) -> Figures {
        let inputs = [self.host.input(), self.guest.input()];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
        assert_eq!(figures(&places[..first], self.truth[..first].iter().copied()).unbounded, 0);
        figures(&places[first..], self.truth[first..].iter().copied())
    }
}

#[test]
fn the_bound_of_a_busy_cpu_covers_a_small_offset_that_its_interrupts_or_the_gaps_show() {
    for (has_interrupts, others) in [(true, 0), (false, 4), (true, 4)] {
        for skew in [0, 8 * US, 25 * US, -20 * US] {
            let mut machines = Machines::new(1);
            let first = machines.truth.len();
            for start in machines.busy_thread(1) {
                let mut delays = Vec::from_iter((0..others).map(|_| machines.rng.i64(3 * US..MS - 5 * US)));
                delays.extend(has_interrupts.then_some(2 * US));
                delays.sort_unstable();
                delays.into_iter().for_each(|delay| machines.event(1, start + delay, skew));
            }
            let figures = machines.judged(first);
            assert!(skew != 0 || (figures.unbounded == 0 && figures.median_bound < 5_000), "{figures:?}");
        }
    }
}

#[test]
fn a_quiet_cpu_that_fits_a_thread_at_another_offset_gets_no_bound_from_a_busy_thread() {
    for skew in [0, 300 * US] {
        let mut machines = Machines::new(2);
        let first = machines.truth.len();
        machines.busy_thread(2);
        for start in [130, 410, 980, 1_700].map(|start| BOOT + start * MS + 100 * US) {
            machines.window(1, start, start + 50 * US);
            machines.event(1, start + 20 * US, skew);
        }
        assert_eq!(machines.judged(first).unbounded, if skew == 0 { 0 } else { 4 });
    }
}

#[test]
fn a_busy_cpu_whose_ticks_follow_entries_only_at_other_offsets_has_no_bound() {
    let mut machines = Machines::new(1);
    let (first, ticks) = (machines.truth.len(), machines.busy_thread(1));
    ticks.iter().for_each(|start| machines.event(1, start + 2 * US, 300 * US));
    assert_eq!(machines.judged(first).unbounded, ticks.len());
}

#[test]
fn a_pause_that_only_one_cpu_shows_applies_to_a_busy_one() {
    let (mut machines, paused) = (Machines::new(3), BOOT + 3 * LENGTH / 2);
    let (mut start, mut later) = (BOOT, Vec::new());
    // The second CPU serves requests throughout, and the first computes after its own have ended.
    while start < BOOT + 2 * LENGTH {
        let end = start + machines.rng.i64(20 * US..100 * US);
        machines.window(1, start, end);
        later.push(start + 5 * US);
        start = end + machines.rng.i64(20 * US..12 * MS);
        start += if (end..start).contains(&paused) { 40 * MS } else { 0 };
    }
    let skew = |time: i64| if time > paused { -40 * MS } else { 0 };
    for start in (BOOT + LENGTH + 5 * MS..BOOT + 2 * LENGTH).step_by(4 * MS as usize) {
        if !(paused - 4 * MS..paused + 40 * MS).contains(&start) {
            machines.window(0, start, start + 4 * MS - 4 * US);
        }
        if (start - BOOT) / (4 * MS) % 50 == 25 {
            machines.event(0, start + 900 * US, skew(start));
        }
    }
    later.into_iter().for_each(|time| machines.event(1, time, skew(time)));
    let inputs = [machines.host.input(), machines.guest.input()];
    let alignment = align(&inputs, &Options::default()).unwrap();
    figures(&places(&inputs, &alignment, 1), machines.truth);
    assert!(!alignment.inputs[1].finding.notes.concat().contains("no thread of the host matches"));
}

#[test]
fn a_busy_cpu_whose_timer_interrupts_follow_no_entries_as_anothers_do_has_no_bound() {
    for skew in [0, 2 * SECOND] {
        let mut machines = Machines::new(1);
        let interrupt = |machines: &mut Machines, cpu, time: i64| {
            machines
                .guest
                .event(time + 900 * SECOND, cpu, 300, "irq_vectors:local_timer_entry")
                .int("vector", 236);
        };
        let (mut start, mut ticks) = (BOOT + LENGTH + 5 * MS, Vec::new());
        for _ in 0..100 {
            machines.window(0, start, start + 9 * US);
            interrupt(&mut machines, 0, start + 3 * US);
            machines.truth.push(start + 3 * US);
            start += machines.rng.i64(100 * US..MS);
        }
        let first = machines.truth.len();
        // The offset is too many windows long for the interrupts to be found at it.
        let mut start = BOOT;
        while start < BOOT + 3 * LENGTH {
            let end = start + machines.rng.i64(500 * US..MS);
            machines.window(1, start, end - 100);
            ticks.extend((start < BOOT + LENGTH / 20).then_some(start + 3 * US));
            start = end;
        }
        ticks.iter().for_each(|&time| interrupt(&mut machines, 1, time + skew));
        machines.truth.extend(&ticks);
        assert_eq!(machines.judged(first).unbounded, if skew == 0 { 0 } else { ticks.len() });
    }
}

#[test]
fn a_busy_cpu_whose_offset_is_nearly_a_whole_number_of_ticks_has_no_bound() {
    for others in [0, 4] {
        let mut machines = Machines::new(1);
        let first = machines.truth.len();
        for start in machines.busy_thread(1) {
            let mut delays = Vec::from_iter((0..others).map(|_| machines.rng.i64(3 * US..MS - 5 * US)));
            delays.extend((others == 0).then_some(2 * US));
            delays.sort_unstable();
            delays.into_iter().for_each(|delay| machines.event(1, start + delay, 8 * MS + 25 * US));
        }
        let count = machines.truth.len() - first;
        assert_eq!(machines.judged(first).unbounded, count);
    }
}

#[test]
fn a_busy_cpu_that_runs_a_thread_while_another_does_has_no_bound() {
    for skew in [0, -60 * US] {
        let mut machines = Machines::new(1);
        let (mut start, mut hops) = (BOOT + LENGTH + 5 * MS, Vec::new());
        machines.window(1, BOOT, BOOT + MS);
        machines.window(1, BOOT + 2 * MS, BOOT + 2 * LENGTH);
        for _ in 0..20 {
            machines.window(0, start, start + 100 * US);
            machines.guest.sched_switch(start + 900 * SECOND + 5 * US, 0, 0, state::RUNNABLE, 400);
            machines.guest.sched_switch(start + 900 * SECOND + 95 * US, 0, 400, state::RUNNABLE, 0);
            machines.truth.extend([start + 5 * US, start + 95 * US]);
            hops.push(start + 110 * US);
            start += machines.rng.i64(MS..9 * MS);
        }
        let first = machines.truth.len();
        for time in hops {
            machines.guest.sched_switch(time + 900 * SECOND + skew, 1, 600, state::RUNNABLE, 400);
            machines.guest.sched_switch(time + 900 * SECOND + skew + 200 * US, 1, 400, state::SLEEPING, 600);
            machines.truth.extend([time, time + 200 * US]);
        }
        assert_eq!(machines.judged(first).unbounded, if skew == 0 { 0 } else { 40 });
    }
}

#[test]
fn a_log_that_is_aligned_through_cpus_with_different_clocks_has_a_bound_that_covers_both() {
    let (skew, requests) = (25 * US, requests(1));
    let [mut host, mut guest] = ["host", "guest"].map(Script::kernel);
    for &Request { tid, start, end, .. } in &requests {
        let cpu = u32::from(tid == 100);
        let (thread, own) = (2_000 + cpu as i32, 900 * SECOND + i64::from(cpu) * skew);
        host.kvm_entry(start - US, cpu, thread, cpu).kvm_exit(end + US, cpu, thread, cpu, exit::HLT);
        guest.sched_switch(start + own, cpu, 0, state::RUNNABLE, tid);
        guest.sched_switch(end + own, cpu, tid, state::SLEEPING, 0);
    }
    let inputs = [host.input(), guest.input(), log(&requests, |time| WALL + time, Some, Zoning::Written)];
    let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 2);
    let figures = figures(&places, requests.iter().map(|it| it.stamp));
    assert!(figures.unbounded < 10 && figures.median_bound < 4 * skew as u64, "{figures:?}");
}
