//! Guests of several CPUs with one clock, of which all but one spend whole stretches on nothing but their tick.

use fastrand::Rng;
use rayon::prelude::*;
use syncline_align::{Options, align};
use syncline_event::{Clock, ClockKind, Domain, Format};
use syncline_sim::{MS, SECOND, Script, US, exit, state};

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

/// The fault, and whether the irregular CPU has a bound.
fn try_guest(trouble: Trouble, rng: &mut Rng) -> (Option<String>, bool) {
    let (at, gain) = (START + rng.i64(LENGTH / 8..LENGTH * 7 / 8), rng.i64(20 * MS..300 * MS));
    let (glimpse, is_glimpse) = (START + rng.i64(0..2 * SECOND), matches!(trouble, Trouble::Glimpse));
    let traced = if is_glimpse { glimpse..glimpse + rng.i64(300 * MS..SECOND) } else { 0..i64::MAX };
    let script = |name, kind| {
        Script::new(
            name,
            about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("clock", kind), name, None),
        )
    };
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
