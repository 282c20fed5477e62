//! A sweep over small windows must say what the model of all time says.

use syncline_align::Alignment;
use syncline_clock::Time;
use syncline_event::{Block, Input, Tid};
use syncline_execution::{Execution, Granularity, Index, Period, Summaries};
use syncline_sim::{MS, Scenario, Script, Timing, exit, state};
use syncline_stalls::{Account, Group, Query, account};

use crate::simulated::{BOOT, LENGTH, machines_of, random_machine};
use crate::support::*;

/// Some inputs are observed, as when the aligner's pass is shared, and the others are read again.
fn fine_index(inputs: &[Input], alignment: &Alignment, random: &mut fastrand::Rng) -> Index {
    let granularity =
        Granularity { cell_events: 1 << random.u32(2..11), window_events: Some(random.u64(20..300)) };
    let (summaries, mut block) = (Summaries::new(inputs, granularity), Block::default());
    for (number, input) in inputs.iter().enumerate().filter(|_| random.bool()) {
        for index in 0..input.source.block_count() {
            input.source.read_block(index, &mut block).unwrap();
            summaries.observe(inputs, number, index, &block);
        }
    }
    Index::from_summaries(inputs, alignment, summaries).unwrap()
}

fn assert_windows_agree(inputs: &[Input], alignment: &Alignment, (first, last): (i64, i64), seed: u64) {
    let random = &mut fastrand::Rng::with_seed(seed);
    let (whole, index) = (model_of_all_time(inputs, alignment), fine_index(inputs, alignment, random));
    for ranges in 0..6 {
        let mut range = || {
            let start = random.i64(first..last);
            Time(start)..=Time(start + ((last - first) >> random.u32(1..12)))
        };
        let ranges = (ranges > 0).then(|| (0..ranges / 3 + 1).map(|_| range()).collect());
        let group = if random.u8(..4) == 0 { Group::Vcpu } else { Group::Thread };
        let query = Query { ranges, group, ..Query::default() };
        let reports =
            [whole.account(&query), account(Execution::new(inputs, alignment, &index), &query).unwrap()];
        let [expected, found] = reports.map(|report| serde_json::to_string_pretty(&report).unwrap());
        let same = expected.lines().zip(found.lines()).take_while(|(a, b)| a == b).count();
        let near =
            |json: &str| json.lines().skip(same.saturating_sub(12)).take(18).collect::<Vec<_>>().join("\n");
        assert!(
            expected == found,
            "seed {seed}, {:?}:\n{}\nbut found\n{}",
            query.ranges,
            near(&expected),
            near(&found)
        );
    }
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn simulated_nested_guests_with_holes_have_the_same_account_in_any_windows() {
    for seed in seeds(12) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mid = random_machine(random, "mid").hosting(random_machine(random, "leaf"));
        let host = random_machine(random, "host").hosting(mid).hosting(random_machine(random, "web"));
        let recording = Scenario { seed, length: LENGTH, timing: Timing::EMULATED, host }.run();
        let alignment = alignment_of(&recording.inputs, machines_of(&recording));
        assert_windows_agree(&recording.inputs, &alignment, (BOOT - MS, BOOT + LENGTH), seed);
    }
}

/// One kernel's scheduler, which neglects some of its threads for a long time.
struct Kernel {
    trace: Script,
    running: [Tid; 2],
    runnable: Vec<Tid>,
    asleep: Vec<Tid>,
}

impl Kernel {
    fn new(name: &str, threads: &[Tid]) -> Self {
        let mut trace = Script::kernel(name);
        trace.events_per_block = 8;
        threads.iter().for_each(|&tid| _ = trace.thread(tid, &format!("thread{tid}")));
        Self { trace, running: [0; 2], runnable: Vec::new(), asleep: threads.into() }
    }

    /// Nearly always the latest.
    fn take(threads: &mut Vec<Tid>, random: &mut fastrand::Rng) -> Option<Tid> {
        let last = threads.len().checked_sub(1)?;
        Some(threads.remove(if random.u8(..20) == 0 { random.usize(..=last) } else { last }))
    }

    fn switch(&mut self, time: i64, cpu: usize, prev_state: i64, random: &mut fastrand::Rng) {
        let (prev, next) = (self.running[cpu], Self::take(&mut self.runnable, random).unwrap_or(0));
        if prev == 0 && next == 0 {
            return;
        }
        self.trace.sched_switch(
            time,
            cpu as u32,
            prev,
            if prev == 0 { state::RUNNABLE } else { prev_state },
            next,
        );
        let queue = if prev_state == state::PREEMPTED { &mut self.runnable } else { &mut self.asleep };
        queue.extend((prev != 0).then_some(prev));
        self.running[cpu] = next;
    }

    fn step(&mut self, time: i64, cpu: usize, random: &mut fastrand::Rng) {
        let (number, tid, timer) = (cpu as u32, self.running[cpu], random.i64(1..4) + 10 * cpu as i64);
        match random.u8(..12) {
            0..3 if let Some(woken) = Self::take(&mut self.asleep, random) => {
                self.trace.sched_waking(time, number, tid, woken, random.u32(..2));
                self.runnable.push(woken);
            }
            3 => self.switch(time, cpu, state::PREEMPTED, random),
            4..7 => self.switch(time, cpu, state::SLEEPING, random),
            7 => {
                _ = self
                    .trace
                    .event(time, number, tid, "irq:irq_handler_entry")
                    .int("irq", 1)
                    .text("name", "eth0")
            }
            8 => _ = self.trace.event(time, number, tid, "irq:irq_handler_exit"),
            9 => {
                _ = self
                    .trace
                    .event(time, number, tid, "timer:hrtimer_start")
                    .int("hrtimer", timer)
                    .int("expires", time + random.i64(0..20_000))
            }
            10 => {
                _ = self
                    .trace
                    .event(time, number, tid, "timer:hrtimer_expire_entry")
                    .int("hrtimer", timer)
                    .int("now", time)
            }
            _ if random.u8(..100) == 0 => _ = self.trace.lost(number, None),
            _ => {}
        }
    }
}

/// A host whose threads 101 and 102 run a guest.
fn neglectful_host(seed: u64, steps: i64) -> [Input; 2] {
    let random = &mut fastrand::Rng::with_seed(seed);
    let (mut host, mut guest) =
        (Kernel::new("host.dat", &[1, 2, 3, 101, 4, 102]), Kernel::new("web.dat", &[1, 2, 3]));
    let mut in_guest = [false; 2];
    for time in (0..steps).map(|step| step * 1000) {
        let cpu = random.usize(..2);
        let (tid, number) = (host.running[cpu], cpu as u32);
        let Some(vcpu) = [101, 102].iter().position(|&it| it == tid) else {
            host.step(time, cpu, random);
            continue;
        };
        match (in_guest[vcpu], random.u8(..4)) {
            (true, 0) => {
                let reason = if guest.running[vcpu] == 0 && random.bool() {
                    exit::HLT
                } else {
                    exit::EXTERNAL_INTERRUPT
                };
                host.trace.kvm_exit(time, number, tid, vcpu as u32, reason);
                in_guest[vcpu] = false;
            }
            (true, _) => guest.step(time, vcpu, random),
            (false, 0 | 1) => host.step(time, cpu, random),
            (false, _) => {
                host.trace.kvm_entry(time, number, tid, vcpu as u32);
                in_guest[vcpu] = true;
            }
        }
    }
    [host.trace.input(), guest.trace.input()]
}

#[test]
fn threads_that_sleep_or_wait_for_many_windows_have_the_same_account_in_any_windows() {
    for seed in seeds(20) {
        let (inputs, machines) = (
            neglectful_host(seed, 3000),
            vec![machine("host", None, &[]), machine("web", Some(0), &[(0, 101), (1, 102)])],
        );
        assert_windows_agree(&inputs, &alignment_of(&inputs, machines), (0, 3 * MS), seed);
    }
}

#[test]
fn a_window_knows_what_began_long_before_it_without_holding_what_came_between() {
    let mut trace = Script::kernel("host.dat");
    trace.events_per_block = 64;
    trace.thread(1, "sleeper").thread(2, "starved").thread(3, "ping").thread(4, "pong");
    trace.sched_switch(0, 0, 1, state::UNINTERRUPTIBLE, 2).sched_switch(10, 0, 2, state::PREEMPTED, 3);
    for turn in 1..20_000 {
        trace.sched_switch(turn * 100, 0, 4 - turn as Tid % 2, state::PREEMPTED, 3 + turn as Tid % 2);
    }
    let inputs = [trace.input()];
    let alignment = alignment_of(&inputs, vec![machine("host", None, &[])]);
    let summaries = Summaries::new(&inputs, Granularity { cell_events: 1024, window_events: Some(256) });
    let index = Index::from_summaries(&inputs, &alignment, summaries).unwrap();
    let window =
        Execution::new(&inputs, &alignment, &index).window(Period::new(Time(MS), Time(MS + 1000))).unwrap();
    assert!(window.machines[0].cpus[&0].tasks.slices(Period::ALWAYS).count() < 500);
    let report = window.account(&between(MS, MS + 1000));
    assert_eq!(parts(task(&report, "host", "sleeper")), "woken ?, blocked 1000");
    assert_eq!(parts(task(&report, "host", "starved")), "preempted 1000, woken ?");
}
