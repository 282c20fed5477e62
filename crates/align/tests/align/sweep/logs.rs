use fastrand::Rng;
use rayon::prelude::*;
use syncline_align::{Options, align};
use syncline_event::{Clock, ClockKind, Domain, Format};
use syncline_sim::{MS, SECOND, Script, US};

use super::{LENGTHS, START, WORKLOADS, Workload, assert_no_faults, fault, traced};
use crate::judge::places;
use crate::logs::WALL;
use crate::workload::{Request, about, kernel};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stamps {
    Sound,
    SetForward,
    SetBack,
    /// In microseconds since the boot.
    Uptime,
    /// A wrapper stamps each line some time after it was logged.
    Late,
    /// The program reads the clock some time before it logs.
    Cached,
}

const STAMPS: [Stamps; 6] =
    [Stamps::Sound, Stamps::SetForward, Stamps::SetBack, Stamps::Uptime, Stamps::Late, Stamps::Cached];

fn try_log(workload: Workload, length: i64, stamps: Stamps, rng: &mut Rng) -> Option<String> {
    let (traced, mut now) = (traced(rng, length), 0);
    let request = |wake: i64| {
        let start = now.max(wake) + rng.i64(50 * US..60 * US);
        let stamp = start + rng.i64(20 * US..120 * US);
        now = stamp + rng.i64(8 * US..15 * US);
        Request { tid: 300, start, stamp, end: now }
    };
    let requests: Vec<Request> =
        workload.wakes(&mut Rng::with_seed(length as u64), length).into_iter().map(request).collect();
    let (at, step) = (START + rng.i64(length * 2 / 5..length * 3 / 5), rng.i64(200 * MS..60 * SECOND));
    let kind = [ClockKind::Monotonic, ClockKind::Local][rng.usize(..2)];
    let drift = if kind == ClockKind::Local { (rng.f64() - 0.5) * 4e-4 } else { 0.0 };

    let (origin, log_kind, resolution) = if stamps == Stamps::Uptime {
        (0, ClockKind::Unknown, 1)
    } else {
        (WALL, ClockKind::Realtime, 1_000)
    };
    let mut log = Script::log("app.log");
    log.about.clock = Clock { resolution, ..Clock::nanoseconds("log", log_kind) };
    log.about.declared.unit_is_guessed = stamps == Stamps::Uptime;
    for &Request { stamp: time, tid, .. } in &requests {
        let off = match stamps {
            Stamps::SetForward if time > at => step,
            Stamps::SetBack if time > at => -step,
            Stamps::Late => rng.i64(200 * US..400 * US),
            Stamps::Cached => -rng.i64(50 * US..150 * US),
            _ => 0,
        };
        let reading = origin + time + ((time - START) as f64 * drift) as i64 + off;
        log.line(reading / US * resolution as i64, tid, "served");
    }
    let seen: Vec<Request> = requests.iter().copied().filter(|each| traced.contains(&each.start)).collect();
    let about = about(Format::TraceDat, Domain::Kernel, Clock::nanoseconds("clock", kind), "box", None);
    let inputs = [kernel(about, &seen, |time| time, |_, _| {}).input(), log.input()];

    let truth: Vec<i64> = requests.iter().map(|request| request.stamp).collect();
    let is_due = workload != Workload::Periodic && !matches!(stamps, Stamps::Late | Stamps::Cached);
    let fault = match align(&inputs, &Options::default()) {
        Ok(alignment) => {
            fault(&places(&inputs, &alignment, 1), &truth, is_due.then_some((traced, 200 * US as u64)))
        }
        Err(error) => is_due.then(|| error.to_string()),
    };
    fault.map(|fault| format!("{workload:?}, {} s, {stamps:?}, {kind:?}: {fault}", length / SECOND))
}

#[test]
fn a_logs_bounds_hold_and_exist_unless_its_stamps_are_not_fresh() {
    let kinds = WORKLOADS.into_iter().flat_map(|workload| LENGTHS.map(|length| (workload, length)));
    let cases: Vec<_> = kinds
        .flat_map(|kind| STAMPS.repeat(2).into_iter().map(move |stamps| (kind, stamps)))
        .zip(0..)
        .collect();
    let faults = cases.into_par_iter().filter_map(|(((workload, length), stamps), seed)| {
        try_log(workload, length, stamps, &mut Rng::with_seed(seed))
    });
    assert_no_faults(faults.collect());
}
