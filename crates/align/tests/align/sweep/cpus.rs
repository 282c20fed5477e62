//! Guests of several CPUs with one clock, of which all but one spend whole stretches on nothing but their tick.

use fastrand::Rng;
use rayon::prelude::*;
use syncline_align::{Options, align};
use syncline_event::{Clock, ClockKind, Domain, Format};
use syncline_sim::{MS, SECOND, Script, TSC_DEADLINE, US, exit, state};

use super::{START, assert_no_faults, fault};
use crate::judge::places;
use crate::workload::about;

const LENGTH: i64 = 3 * SECOND;
const TICK: i64 = 4 * MS;

#[derive(Clone, Copy, Debug)]
enum Trouble {
    /// The host's trace is short, and holds a second guest.
    Glimpse,
    Leap,
    /// The guest stands still, with its clock.
    Pause,
}

/// The VM windows of a CPU that, in each second, wakes at random, only ticks, or is busy.
fn windows(rng: &mut Rng, is_irregular: bool) -> Vec<(i64, i64)> {
    let mut all = Vec::new();
    for start in (START..START + LENGTH).step_by(SECOND as usize) {
        let (mut now, phase) = (start + rng.i64(0..TICK), if is_irregular { 0 } else { rng.u8(..3) });
        while now < start + SECOND - 2 * TICK {
            let (length, period) = match phase {
                0 => (rng.i64(30 * US..200 * US), rng.i64(250 * US..6 * MS)),
                1 => (rng.i64(40 * US..60 * US), TICK),
                _ => (TICK - 10 * US, TICK),
            };
            all.push((now, now + length));
            now += period;
        }
    }
    all
}

fn script(name: &str, kind: ClockKind) -> Script {
    Script::new(name, about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("clock", kind), name, None))
}

/// The fault, and whether the irregular CPU has a bound.
fn try_guest(trouble: Trouble, rng: &mut Rng) -> (Option<String>, bool) {
    let (at, gain) = (START + rng.i64(LENGTH / 8..LENGTH * 7 / 8), rng.i64(20 * MS..300 * MS));
    let (glimpse, is_glimpse) = (START + rng.i64(0..2 * SECOND), matches!(trouble, Trouble::Glimpse));
    let traced = if is_glimpse { glimpse..glimpse + rng.i64(300 * MS..SECOND) } else { 0..i64::MAX };
    let (mut host, mut guest) = (script("host", ClockKind::Monotonic), script("guest", ClockKind::Local));
    let (cpus, mut edges, mut events) = (rng.u32(2..5), Vec::new(), Vec::new());
    for cpu in 0..cpus + if is_glimpse { 2 } else { 0 } {
        for (start, end) in windows(rng, cpu == 0).into_iter().filter(|&(start, end)| end < at || at < start)
        {
            let (delay, leap) = match trouble {
                Trouble::Pause if start > at => (gain, 0),
                Trouble::Leap if start > at => (0, gain),
                _ => (0, 0),
            };
            if traced.contains(&start) {
                edges.extend([(start + delay, cpu, true), (end + delay, cpu, false)]);
            }
            let time = rng.i64(start + 2 * US..end - 2 * US);
            events.extend((cpu < cpus).then_some((time + delay, cpu, time + 900 * SECOND + leap)));
        }
    }
    edges.sort_unstable();
    // A file holds one CPU's events after another's.
    events.sort_unstable_by_key(|&(time, cpu, _)| (cpu, time));
    for (time, cpu, is_entry) in edges {
        match is_entry {
            true => host.kvm_entry(time, cpu, 2_000 + cpu as i32, cpu),
            false => host.kvm_exit(time, cpu, 2_000 + cpu as i32, cpu, exit::HLT),
        };
    }
    for &(_, cpu, stamp) in &events {
        guest.sched_switch(stamp, cpu, 300, state::SLEEPING, 301);
    }
    let inputs = [host.input(), guest.input()];
    let Ok(alignment) = align(&inputs, &Options::default()) else { return (None, false) };
    let (places, truth) =
        (places(&inputs, &alignment, 1), events.iter().map(|event| event.0).collect::<Vec<_>>());
    let bounded = places.iter().filter(|placed| placed.error.is_some()).count();
    (fault(&places, &truth, None), 2 * cpus as usize * bounded > places.len())
}

#[test]
fn a_busy_cpu_is_not_given_the_thread_of_the_one_that_it_wakes() {
    for seed in 0..8 {
        let (mut rng, mut now) = (Rng::with_seed(seed), START);
        let (mut host, mut guest) = (script("host", ClockKind::Monotonic), script("guest", ClockKind::Local));
        let (mut truth, mut woken) = (Vec::new(), Vec::new());
        host.kvm_entry(now, 0, 2_000, 0);
        for _ in 0..400 {
            now += rng.i64(MS..9 * MS);
            truth.extend([now - US, now + 4 * US]);
            host.kvm_exit(now, 0, 2_000, 0, exit::HLT).kvm_entry(now + 2 * US, 0, 2_000, 0);
            let start = now + rng.i64(50 * US..60 * US);
            host.kvm_entry(start, 1, 2_001, 1).kvm_exit(
                start + rng.i64(40 * US..70 * US),
                1,
                2_001,
                1,
                exit::HLT,
            );
            woken.push(start + rng.i64(2 * US..38 * US));
        }
        host.kvm_exit(now + MS, 0, 2_000, 0, exit::HLT);
        for (cpu, times) in (0..).zip([&truth, &woken]) {
            times
                .iter()
                .for_each(|time| _ = guest.sched_switch(time + 900 * SECOND, cpu, 300, state::SLEEPING, 301));
        }
        truth.extend(woken);
        let inputs = [host.input(), guest.input()];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
        assert_eq!(fault(&places, &truth, Some((START..now, 50 * US as u64))), None, "{seed}");
    }
}

#[test]
fn a_nearly_idle_cpu_borrows_the_others_bound_only_if_nothing_shows_another_clock() {
    // The idle CPU's thread runs so many times for so long. A busy thread of another guest fits any of its events.
    for (wakes, length, has_keys, has_busy_thread) in
        [(1, 50 * US, false, false), (3, 50 * US, false, true), (3, 9 * MS, true, false)]
    {
        for skew in [0, 2 * MS] {
            let mut rng = Rng::with_seed(1);
            let (mut host, mut guest) =
                (script("host", ClockKind::Monotonic), script("guest", ClockKind::Local));
            let mut truth = Vec::new();
            for (start, end) in windows(&mut rng, true) {
                host.kvm_entry(start, 0, 2_000, 0).kvm_exit(end, 0, 2_000, 0, exit::HLT);
                let time = rng.i64(start + 2 * US..end - 2 * US);
                guest.sched_switch(time + 900 * SECOND, 0, 300, state::SLEEPING, 301);
                truth.push(time);
            }
            let (first_idle, ahead) = (truth.len(), 900 * SECOND + skew);
            for start in (1..=wakes).map(|wake| START + wake * 700 * MS) {
                host.kvm_entry(start, 1, 2_001, 1);
                guest.sched_switch(start + 10 * US + ahead, 1, 300, state::SLEEPING, 301);
                truth.push(start + 10 * US);
                if has_keys {
                    host.kvm_msr(start + 20 * US, 1, 2_001, TSC_DEADLINE, start as u64);
                    guest.write_msr(start + 30 * US + ahead, 1, 300, TSC_DEADLINE, start as u64);
                    truth.push(start + 30 * US);
                }
                host.kvm_exit(start + length, 1, 2_001, 1, exit::HLT);
            }
            if has_busy_thread {
                host.kvm_entry(START, 2, 3_000, 0).kvm_exit(START + LENGTH, 2, 3_000, 0, exit::HLT);
            }
            let inputs = [host.input(), guest.input()];
            let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
            let unbounded = places.iter().filter(|placed| placed.error.is_none()).count();
            let expected = if skew == 0 { 0 } else { truth.len() - first_idle };
            assert_eq!(
                (fault(&places, &truth, None), unbounded),
                (None, expected),
                "{wakes} {length} {skew}"
            );
        }
    }
}

#[test]
fn a_step_back_after_the_hosts_trace_ends_the_bound_of_a_cpu_that_was_idle_then() {
    let (mut rng, at) = (Rng::with_seed(1), START + 5 * SECOND / 2);
    let (mut host, mut guest) = (script("host", ClockKind::Monotonic), script("guest", ClockKind::Tai));
    let mut truth = Vec::new();
    for cpu in 0..2 {
        let is_awake = |&(start, _): &(i64, i64)| cpu == 0 || start.abs_diff(at) > 50 * MS as u64;
        for (start, end) in windows(&mut rng, true).into_iter().filter(is_awake) {
            if end < START + 2 * SECOND {
                let tid = 2_000 + cpu as i32;
                host.kvm_entry(start, cpu, tid, cpu).kvm_exit(end, cpu, tid, cpu, exit::HLT);
            }
            let time = rng.i64(start + 2 * US..end - 2 * US);
            let stamp = time + 900 * SECOND - if time > at { 40 * MS } else { 0 };
            guest.sched_switch(stamp, cpu, 300, state::SLEEPING, 301);
            truth.push(time);
        }
    }
    let inputs = [host.input(), guest.input()];
    let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
    assert_eq!(fault(&places, &truth, Some((START + SECOND / 2..START + SECOND, 100 * US as u64))), None);
}

#[test]
fn a_pause_of_whole_ticks_is_not_taken_for_a_hole_in_the_hosts_trace() {
    for seed in 0..8 {
        let (mut rng, at) = (Rng::with_seed(seed), START + 3 * SECOND / 2);
        let (mut host, mut guest) = (script("host", ClockKind::Monotonic), script("guest", ClockKind::Local));
        let irregular = windows(&mut rng, true).into_iter().filter(|&(_, end)| end < START + SECOND);
        let ticks =
            (START + SECOND..START + LENGTH).step_by(TICK as usize).map(|start| (start, start + 50 * US));
        let mut truth = Vec::new();
        for (start, end) in irregular.chain(ticks) {
            let (delay, time) =
                (if start > at { 25 * TICK } else { 0 }, rng.i64(start + 2 * US..end - 2 * US));
            host.kvm_entry(start + delay, 0, 2_000, 0).kvm_exit(end + delay, 0, 2_000, 0, exit::HLT);
            guest.sched_switch(time + 900 * SECOND, 0, 300, state::SLEEPING, 301);
            truth.push(time + delay);
        }
        let inputs = [host.input(), guest.input()];
        let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
        assert_eq!(
            fault(&places, &truth, Some((START..START + SECOND / 2, 100 * US as u64))),
            None,
            "{seed}"
        );
    }
}

#[test]
fn a_cpu_that_only_ticks_is_not_placed_apart_from_its_siblings() {
    for trouble in [Trouble::Glimpse, Trouble::Leap, Trouble::Pause] {
        let outcome = |seed| {
            let (fault, is_bounded) = try_guest(trouble, &mut Rng::with_seed(seed));
            (fault.map(|fault| format!("{trouble:?}, seed {seed}: {fault}")), is_bounded)
        };
        let (faults, bounded): (Vec<_>, Vec<bool>) = (0..60).into_par_iter().map(outcome).unzip();
        assert_no_faults(faults.into_iter().flatten().collect());
        let bounded = bounded.into_iter().filter(|&each| each).count();
        assert!(bounded >= 48, "{trouble:?}: only {bounded} of 60 guests have bounds");
    }
}
