use std::ops::Range;

use fastrand::Rng;
use rayon::prelude::*;
use syncline_align::{Options, align};
use syncline_event::{Clock, ClockKind, Domain, Format, Input};
use syncline_sim::{MS, SECOND, Script, TSC_DEADLINE, US, exit, state};

use super::{LENGTHS, START, WORKLOADS, Workload, assert_no_faults, fault, traced};
use crate::judge::places;
use crate::workload::about;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    None,
    Leap,
    SetBack,
    SmallStep,
    Slew,
    /// The host loses events, and says so.
    Loss,
    /// The host's tracing is switched off for a while, with no notice.
    Pause,
}

const TROUBLES: [Trouble; 7] = [
    Trouble::None,
    Trouble::Leap,
    Trouble::SetBack,
    Trouble::SmallStep,
    Trouble::Slew,
    Trouble::Loss,
    Trouble::Pause,
];

#[derive(Clone, Copy)]
enum What {
    Entry,
    Exit,
    HostKey(u64),
    Switch,
    GuestKey(u64),
}

/// The events of both sides, in order. At each wake-up the guest works, sets its timer and, unless it is busy, halts.
fn run(rng: &mut Rng, wakes: &[i64], is_busy: bool) -> Vec<(i64, What)> {
    let (mut events, mut now, counter) = (Vec::new(), 0, rng.u64(1 << 40..1 << 44));
    for &wake in wakes {
        now = now.max(wake);
        let key = counter + now as u64 * 13 / 5;
        let mut later = |delay: Range<i64>, what| {
            now += rng.i64(delay);
            events.push((now, what));
        };
        if is_busy {
            later(500..900, What::Exit);
        }
        later(if is_busy { 600..1_500 } else { 3_000..8_000 }, What::Entry);
        later(1_500..2_500, What::Switch);
        later(8_000..12_000, What::Exit);
        later(300..500, What::HostKey(key));
        later(600..900, What::Entry);
        later(300..500, What::GuestKey(key));
        later(500..800, What::Switch);
        if !is_busy {
            later(800..1_200, What::Exit);
        }
    }
    events
}

fn host(
    events: &[(i64, What)],
    has_keys: bool,
    traced: &Range<i64>,
    missing: &Range<i64>,
    is_announced: bool,
) -> Input {
    let clock = Clock::nanoseconds("mono", ClockKind::Monotonic);
    let (mut script, mut is_lost) =
        (Script::new("host", about(Format::TraceDat, Domain::Kernel, clock, "host", None)), false);
    for &(time, what) in events.iter().filter(|(time, _)| traced.contains(time)) {
        match what {
            _ if missing.contains(&time) && is_announced && !std::mem::replace(&mut is_lost, true) => {
                script.lost(0, None)
            }
            _ if missing.contains(&time) => continue,
            What::Entry => script.kvm_entry(time, 0, 2_001, 0),
            What::Exit => script.kvm_exit(time, 0, 2_001, 0, exit::HLT),
            What::HostKey(key) if has_keys => script.kvm_msr(time, 0, 2_001, TSC_DEADLINE, key),
            _ => continue,
        };
    }
    script.input()
}

/// Also the true time of each event. `gained` is what the clock has gained by each time, beyond its drift.
fn guest(
    rng: &mut Rng,
    events: &[(i64, What)],
    has_keys: bool,
    gained: impl Fn(i64) -> i64,
) -> (Input, Vec<i64>) {
    let kind = [ClockKind::Monotonic, ClockKind::Local][rng.usize(..2)];
    let (offset, drift) = (rng.i64(1_000 * SECOND..100_000 * SECOND), (rng.f64() - 0.5) * 4e-4);
    let mut script = Script::new(
        "guest",
        about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("clock", kind), "guest", None),
    );
    let mut truth = Vec::new();
    for &(time, what) in events {
        let stamp = time + offset + ((time - START) as f64 * drift) as i64 + gained(time);
        match what {
            What::Switch => script.sched_switch(stamp, 0, 300, state::SLEEPING, 301),
            What::GuestKey(key) if has_keys => script.write_msr(stamp, 0, 300, TSC_DEADLINE, key),
            _ => continue,
        };
        truth.push(time);
    }
    (script.input(), truth)
}

fn cases(seeds: u64) -> impl ParallelIterator<Item = (Workload, i64, Rng)> {
    let kinds = WORKLOADS.into_iter().flat_map(|workload| LENGTHS.map(|length| (workload, length)));
    let all: Vec<_> = kinds.flat_map(|kind| (0..seeds).map(move |_| kind)).zip(0..).collect();
    all.into_par_iter().map(|((workload, length), seed)| (workload, length, Rng::with_seed(seed)))
}

fn try_guest(workload: Workload, length: i64, trouble: Trouble, rng: &mut Rng) -> Option<String> {
    let (has_keys, traced, wakes) = (rng.bool(), traced(rng, length), workload.wakes(rng, length));
    let events = run(rng, &wakes, workload == Workload::Busy);
    let at = START + rng.i64(length * 2 / 5..length * 3 / 5);
    // A step must be more than drift can make of the longest silence, or nothing could show it.
    let silence = wakes.array_windows().map(|[a, b]| b - a).max().unwrap();
    let (leap, step) = (rng.i64(length / 100..length), silence / 200 + rng.i64(30 * US..300 * US));
    let slew = (0.002 + 0.018 * rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
    let gained = |time: i64| match trouble {
        Trouble::Leap if time > at => leap,
        Trouble::SetBack if time > at => -leap,
        Trouble::SmallStep if time > at => step,
        Trouble::Slew => ((time - at).clamp(0, length / 10) as f64 * slew) as i64,
        _ => 0,
    };
    let missing = if matches!(trouble, Trouble::Loss | Trouble::Pause) { at..at + length / 20 } else { 0..0 };
    let (guest, truth) = guest(rng, &events, has_keys, gained);
    let inputs = [host(&events, has_keys, &traced, &missing, trouble == Trouble::Loss), guest];

    let is_irregular = matches!(workload, Workload::Bursty | Workload::Idle | Workload::MostlyPeriodic);
    let is_due = has_keys || is_irregular;
    // A slew widens the limit on drift for the whole recording, which costs most where events are far apart.
    let bound = if trouble == Trouble::Slew { silence / 20 } else { 20 * US };
    let fault = match align(&inputs, &Options::default()) {
        Ok(alignment) => {
            fault(&places(&inputs, &alignment, 1), &truth, is_due.then_some((traced, bound as u64)))
        }
        Err(error) => is_due.then(|| error.to_string()),
    };
    fault.map(|fault| format!("{workload:?}, {} s, {trouble:?}, keys {has_keys}: {fault}", length / SECOND))
}

#[test]
fn a_guests_bounds_hold_and_exist_under_every_trouble() {
    let faults = cases(3).flat_map_iter(|(workload, length, mut rng)| {
        TROUBLES.map(|trouble| try_guest(workload, length, trouble, &mut rng))
    });
    assert_no_faults(faults.flatten().collect());
}

#[test]
fn a_leap_that_lands_on_the_last_window_of_the_host_is_not_taken_for_a_silence() {
    let mut rng = Rng::with_seed(1);
    let wakes = Workload::Idle.wakes(&mut rng, 2 * SECOND);
    let (events, next) = (run(&mut rng, &wakes, false), wakes.len() * 2 / 3);
    let (at, leap) = (wakes[next], wakes[wakes.len() - 1] - wakes[next]);
    let (guest, truth) = guest(&mut rng, &events, false, |time| if time > at { leap } else { 0 });
    let inputs = [host(&events, false, &(0..i64::MAX), &(0..0), false), guest];
    let places = places(&inputs, &align(&inputs, &Options::default()).unwrap(), 1);
    assert_eq!(fault(&places, &truth, Some((0..i64::MAX, 20 * US as u64))), None);
}

#[test]
fn a_guest_of_another_run_of_the_same_work_gets_no_bound() {
    let faults = cases(4).filter_map(|(workload, length, mut rng)| {
        let (rng, is_busy) = (&mut rng, workload == Workload::Busy);
        let (has_keys, traced, wakes) = (rng.bool(), traced(rng, length), workload.wakes(rng, length));
        let lag = rng.i64(0..MS);
        let (own, twin) = (
            run(rng, &wakes, is_busy),
            run(rng, &wakes.iter().map(|wake| wake + lag).collect::<Vec<_>>(), is_busy),
        );
        let inputs = [host(&own, has_keys, &traced, &(0..0), false), guest(rng, &twin, has_keys, |_| 0).0];
        let bounded = places(&inputs, &align(&inputs, &Options::default()).ok()?, 1)
            .iter()
            .filter(|each| each.error.is_some())
            .count();
        (bounded > 0).then(|| {
            format!("{workload:?}, {} s, keys {has_keys}: {bounded} events have a bound", length / SECOND)
        })
    });
    assert_no_faults(faults.collect());
}
