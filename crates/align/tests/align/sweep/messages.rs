use fastrand::Rng;
use rayon::prelude::*;
use syncline_align::{Options, align};
use syncline_sim::{Call, CaptureStyle, Frame, MS, Protocol, SECOND, US, tcp_frames};

use super::{LENGTHS, START, WORKLOADS, Workload, assert_no_faults, fault, traced};
use crate::dialogue::{BOTH_WAYS, Side, log, opened, pairs, spans};
use crate::judge::places;
use crate::logs::WALL;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Medium {
    Tcp,
    Udp,
    Logs,
    Spans,
}

/// What happens to the server.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    None,
    SetForward,
    SetBack,
    /// By less than the order of a file can show.
    SetBackALittle,
    /// The same job at the same times, with the same addresses and ids.
    AnotherRun,
    /// The same, at times of its own.
    AnotherSchedule,
}

const MEDIA: [Medium; 4] = [Medium::Tcp, Medium::Udp, Medium::Logs, Medium::Spans];
const TROUBLES: [Trouble; 6] = [
    Trouble::None,
    Trouble::SetForward,
    Trouble::SetBack,
    Trouble::SetBackALittle,
    Trouble::AnotherRun,
    Trouble::AnotherSchedule,
];

/// It is behind address translation, loses and repeats packets, and its sequence numbers wrap.
fn capture(
    calls: &[Call],
    medium: Medium,
    is_server: bool,
    clock: impl Fn(i64) -> i64,
    rng: &mut Rng,
) -> Side {
    let mut frames = tcp_frames(calls, u32::MAX - 5_000, false)[usize::from(is_server)].clone();
    for frame in &mut frames {
        if let (Medium::Udp, Protocol::Tcp { seq, .. }) = (medium, frame.protocol) {
            frame.payload[..4].copy_from_slice(&seq.to_be_bytes());
            frame.protocol = Protocol::Udp;
        }
        let client = if frame.is_sent == is_server { &mut frame.destination } else { &mut frame.source };
        *client = if is_server { ([203, 0, 113, 9], 61_000).into() } else { *client };
    }
    let again = frames.iter().filter(|_| rng.u8(..20) == 0);
    let again: Vec<Frame> =
        again.map(|frame| Frame { stamp: frame.stamp + 200 * MS, ..frame.clone() }).collect();
    frames.retain(|_| rng.u8(..50) != 0);
    frames.extend(again.into_iter().filter(|frame| !frame.is_sent));
    frames.sort_by_key(|frame| frame.stamp);

    let times = frames.iter().map(|frame| frame.stamp).collect();
    frames.iter_mut().for_each(|frame| frame.stamp = clock(frame.stamp));
    let link = CaptureStyle::LINKS[rng.usize(..CaptureStyle::LINKS.len())];
    let style =
        CaptureStyle { link, has_nanoseconds: rng.bool(), is_pcapng: rng.bool(), ..CaptureStyle::TCPDUMP };
    (opened(if is_server { "db.pcap" } else { "web.pcap" }, &style.write(&frames)), times)
}

fn try_calls(
    workload: Workload,
    length: i64,
    medium: Medium,
    trouble: Trouble,
    rng: &mut Rng,
) -> Option<String> {
    let latency = [30 * US, 400 * US][rng.usize(..2)];
    let mut starts = workload.wakes(rng, length);
    let calls = Call::at(starts.iter().copied(), latency, rng);
    if trouble == Trouble::AnotherSchedule {
        starts = workload.wakes(rng, length);
    }
    let is_another_run = matches!(trouble, Trouble::AnotherRun | Trouble::AnotherSchedule);
    let mut served = if is_another_run { Call::at(starts, latency, rng) } else { calls.clone() };
    let traced = traced(rng, length);
    served.retain(|call| call.sent < traced.end);

    let (offset, drift) = (WALL + rng.i64(-3600 * SECOND..3600 * SECOND), (rng.f64() - 0.5) * 2e-4);
    let at = START + rng.i64(length * 2 / 5..length * 3 / 5);
    let step = match trouble {
        // A step of a few silences may as well be the other clock's step back, and costs its length on each side.
        Trouble::SetForward if rng.bool() => rng.i64(20 * MS..length / 40),
        Trouble::SetForward => rng.i64(60 * SECOND..3600 * SECOND),
        Trouble::SetBack if medium == Medium::Spans => -rng.i64(length / 100..length / 40),
        Trouble::SetBack => -rng.i64(200 * MS..60 * SECOND),
        Trouble::SetBackALittle => -rng.i64(10 * MS..40 * MS),
        _ => 0,
    };
    let clock = |is_server: bool| {
        move |time: i64| match is_server {
            true => offset + time + ((time - START) as f64 * drift) as i64 + if time > at { step } else { 0 },
            false => WALL + time,
        }
    };
    let [(client, _), (server, times)] =
        [(false, &calls), (true, &served)].map(|(is_server, calls)| match medium {
            Medium::Tcp | Medium::Udp => capture(calls, medium, is_server, clock(is_server), rng),
            Medium::Logs => log(calls, is_server, clock(is_server)),
            Medium::Spans => spans(calls, is_server, clock(is_server), |_| false),
        });
    let options = if medium == Medium::Logs { pairs(&BOTH_WAYS) } else { Options::default() };
    let (inputs, truth): (_, Vec<i64>) = ([client, server], times.iter().map(|time| WALL + time).collect());
    let fault = match align(&inputs, &Options { reference: Some(0), ..options }) {
        Ok(alignment) if is_another_run => places(&inputs, &alignment, 1)
            .iter()
            .find_map(|placed| Some(format!("a bound of {} ns", placed.error?))),
        Ok(alignment) => {
            let wanted = (WALL + START..WALL + traced.end, (2 * latency + 300 * US) as u64);
            fault(&places(&inputs, &alignment, 1), &truth, Some(wanted))
        }
        Err(error) => (!is_another_run).then(|| error.to_string()),
    };
    fault.map(|fault| {
        format!("{workload:?}, {} s, {medium:?}, {trouble:?}, {latency} ns: {fault}", length / SECOND)
    })
}

#[test]
fn bounds_from_messages_hold_and_exist_unless_the_runs_differ() {
    let ways = WORKLOADS.into_iter().flat_map(|workload| MEDIA.map(|medium| (workload, medium)));
    let cases: Vec<_> = ways.flat_map(|way| TROUBLES.map(|trouble| (way, trouble))).collect();
    let cases: Vec<_> = cases.repeat(2).into_iter().zip(0..).collect();
    let faults = cases.into_par_iter().filter_map(|(((workload, medium), trouble), seed)| {
        let length = LENGTHS[usize::from(seed % 7 == 0)];
        try_calls(workload, length, medium, trouble, &mut Rng::with_seed(seed))
    });
    assert_no_faults(faults.collect());
}
