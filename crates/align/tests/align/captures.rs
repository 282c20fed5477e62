//! Captures beside each other, and beside kernels' traces.

use fastrand::Rng;
use syncline_align::{Alignment, MachineName, Options, align};
use syncline_event::Input;
use syncline_sim::{Call, CaptureStyle, Frame, MS, Protocol, SECOND, Script, US, tcp_frames};

use crate::dialogue::opened;
use crate::judge::{Figures, figures, places};
use crate::logs::WALL;

pub const NANO: CaptureStyle = CaptureStyle { has_nanoseconds: true, ..CaptureStyle::TCPDUMP };

/// The client's and the server's, at their true times.
pub fn frames(seed: u64) -> [Vec<Frame>; 2] {
    let mut rng = Rng::with_seed(seed);
    let starts: Vec<i64> = (0..400).map(|number| SECOND + number * 5 * MS + rng.i64(0..4 * MS)).collect();
    tcp_frames(&Call::at(starts, 40 * US, &mut rng), 77, true)
}

pub fn capture(name: &str, frames: &[Frame], style: CaptureStyle, clock: impl Fn(i64) -> i64) -> Input {
    let stamped: Vec<Frame> =
        frames.iter().map(|each| Frame { stamp: clock(each.stamp), ..each.clone() }).collect();
    opened(name, &style.write(&stamped))
}

/// The events of the machine that captured `frames`. A received packet's comes `delay` after its stamp.
pub fn kernel(frames: &[Frame], delay: i64) -> Input {
    let mut script = Script::kernel("kernel.dat");
    for frame in frames {
        let (time, length) = (frame.stamp, frame.ip_packet().len() as i64);
        let events = match frame.is_sent {
            true => vec![
                (time - 9 * US, "net:net_dev_queue", length + 14),
                (time + 3 * US, "net:net_dev_xmit", length + 14),
            ],
            false => vec![
                (time - 5 * US, "irq:softirq_entry", 0),
                (time + delay, "net:netif_receive_skb", length),
                (time + 6 * US, "irq:softirq_exit", 0),
            ],
        };
        for (time, name, length) in events {
            script.event(time, 0, 0, name).text("name", "eth0").int("len", length);
        }
    }
    script.input()
}

/// Of the second input, whose packets are `frames`. The first one's clock is `ahead` of the true time.
pub fn judged(inputs: [Input; 2], frames: &[Frame], ahead: i64) -> (Figures, Alignment) {
    let alignment = align(&inputs, &Options { reference: Some(0), ..Options::default() }).unwrap();
    (figures(&places(&inputs, &alignment, 1), frames.iter().map(|each| each.stamp + ahead)), alignment)
}

pub fn two_captures([client, server]: &[Vec<Frame>; 2], style: CaptureStyle) -> (Figures, Alignment) {
    let web = capture("web.pcap", client, style, |time| WALL + time);
    judged([web, capture("db.pcap", server, NANO, |time| WALL + time + time / 30_000 + SECOND)], server, WALL)
}

#[test]
fn a_capture_is_tied_to_its_own_kernel_whichever_stamps_a_packet_first() {
    let [client, _] = frames(1);
    for (delay, step) in [(US, 0), (-US, 0), (US, 3 * SECOND), (US, -500 * MS)] {
        let clock = |time: i64| WALL + time + if time > 2 * SECOND { step } else { 0 };
        let (figures, alignment) =
            judged([kernel(&client, delay), capture("web.pcap", &client, NANO, clock)], &client, 0);
        assert!(figures.median_bound < 12_000 && figures.unbounded == 0, "{delay} {step} {figures:?}");
        assert_eq!(alignment.machines.len(), 1);
    }
}

#[test]
fn packets_before_an_early_step_get_no_bound_from_those_after_it() {
    let [client, _] = frames(1);
    for step in [20 * MS, 500 * MS] {
        let clock = |time: i64| WALL + time + if time > client[5].stamp { step } else { 0 };
        let inputs = [kernel(&client, US), capture("web.pcap", &client, NANO, clock)];
        let unbounded = judged(inputs, &client, 0).0.unbounded;
        assert!((6..12).contains(&unbounded), "{unbounded}");
    }
}

#[test]
fn the_other_ends_kernel_gives_a_bound_but_is_another_machine() {
    let [client, server] = frames(2);
    let (figures, alignment) =
        judged([kernel(&server, US), capture("web.pcap", &client, NANO, |time| WALL + time)], &client, 0);
    assert!(figures.median_bound < 100_000 && alignment.machines.len() == 2, "{figures:?}");
}

#[test]
fn a_capture_is_aligned_with_the_segments_that_lttng_recorded_at_the_other_end() {
    let [client, server] = frames(8);
    let mut script = Script::kernel("db-kernel");
    for frame in &server {
        let Protocol::Tcp { seq, ack, flags, .. } = frame.protocol else { unreachable!() };
        let name = if frame.is_sent { "inet_sock_local_out" } else { "inet_sock_local_in" };
        let flags = i64::from(flags.reverse_bits()) << 8;
        script
            .event(frame.stamp, 0, None, name)
            .int("seq", seq.into())
            .int("ack_seq", ack.into())
            .int("flags", flags);
        script.event(frame.stamp + 5 * US, 0, None, "irq_softirq_exit");
    }
    let (figures, _) =
        judged([script.input(), capture("web.pcap", &client, NANO, |time| WALL + time)], &client, 0);
    assert!(figures.unbounded == 0 && figures.median_bound < 80_000, "{figures:?}");
}

#[test]
fn a_kernel_of_another_run_with_the_same_lengths_is_refused() {
    let inputs = [kernel(&frames(3)[0], US), capture("web.pcap", &frames(4)[0], NANO, |time| WALL + time)];
    assert!(align(&inputs, &Options::default()).is_err());
}

#[test]
fn with_no_way_to_tell_the_ends_there_is_no_bound() {
    let [mut client, mut server] = frames(7);
    let at_one_place = [client.clone(), client.clone()];
    client.retain(|frame| frame.is_sent);
    server.retain(|frame| !frame.is_sent);
    for seen in [at_one_place, [client, server]] {
        let (figures, alignment) = two_captures(&seen, CaptureStyle::TCPDUMP);
        assert_eq!(figures.unbounded, seen[1].len());
        assert!(alignment.inputs[1].finding.warnings[0].contains("does not show which side sent them"));
    }
}

#[test]
fn the_bound_ends_with_the_last_packet_of_either_direction() {
    let mut rng = Rng::with_seed(1);
    let calls = Call::at((0..400).map(|number| number * 20 * MS), 40 * US, &mut rng);
    let [mut client, mut server] = tcp_frames(&calls, 77, true);
    client.retain(|each| each.is_sent || each.stamp < 2 * SECOND);
    server.retain(|each| !each.is_sent || each.stamp < 2 * SECOND);
    let stepped = |time: i64| WALL + time + if time > 5 * SECOND { 500 * MS } else { 0 };
    let inputs =
        [capture("web.pcap", &client, NANO, |time| WALL + time), capture("db.pcap", &server, NANO, stepped)];
    assert!((295..305).contains(&judged(inputs, &server, WALL).0.unbounded));
}

#[test]
fn mirrored_traffic_is_not_taken_for_a_clock_that_drifts_fast() {
    let mut unbounded = 0;
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut conversation = |first_seq: u32| {
            let starts: Vec<i64> = (0..20).map(|_| rng.i64(0..10 * SECOND)).collect();
            tcp_frames(&Call::at(starts, 40 * US, &mut rng), first_seq, true)
        };
        let ([mut client, mut server], mut other) = (conversation(77), conversation(1 << 30));
        // The client also talks to a third host. A switch mirrors that to the server, late in both directions.
        for frame in other.iter_mut().flatten() {
            let third = if frame.source.port() == 5432 { &mut frame.source } else { &mut frame.destination };
            third.set_ip([192, 0, 2, 9].into());
        }
        client.extend(other[0].clone());
        server.extend(other[1].iter().map(|each| Frame { stamp: each.stamp + 300 * US, ..each.clone() }));
        [&mut client, &mut server].into_iter().for_each(|frames| frames.sort_by_key(|each| each.stamp));
        let inputs = [("web.pcap", &client), ("db.pcap", &server)]
            .map(|(name, frames)| capture(name, frames, NANO, |time| WALL + time));
        let Ok(alignment) = align(&inputs, &Options { reference: Some(0), ..Options::default() }) else {
            continue;
        };
        let finding = &alignment.inputs[1].finding;
        let mut limits = finding.assumptions.iter().filter(|each| each.contains("drift by at most"));
        assert!(limits.all(|each| each.contains("±1000 ppm")), "{seed}: {:?}", finding.assumptions);
        unbounded += usize::from(finding.notes.iter().any(|note| note.contains("mirrored traffic")));
    }
    assert!(unbounded > 0);
}

#[test]
fn packets_that_go_back_a_little_between_sparse_exchanges_show_a_step() {
    let mut rng = Rng::with_seed(1);
    let [client, mut server] =
        tcp_frames(&Call::at((0..30).map(|it| it * SECOND), 40 * US, &mut rng), 77, true);
    let elsewhere = Call::at((0..2_000).map(|it| 10 * SECOND + MS + it * 100 * US), 20 * US, &mut rng);
    let [_, mut unshared] = tcp_frames(&elsewhere, 900_000_000, true);
    for frame in &mut unshared {
        if frame.is_sent { &mut frame.destination } else { &mut frame.source }.set_port(9);
    }
    server.append(&mut unshared);
    server.sort_by_key(|each| each.stamp);
    let stepped = |time: i64| WALL + time - if time > 10_020 * MS { 220 * US } else { 0 };
    let inputs =
        [capture("web.pcap", &client, NANO, |time| WALL + time), capture("db.pcap", &server, NANO, stepped)];
    assert_eq!(judged(inputs, &server, WALL).0.unbounded, 0);
}

/// Exchanges for ten seconds. The server has another connection, which goes on for a second longer.
fn with_a_second_connection() -> [Vec<Frame>; 2] {
    let mut rng = Rng::with_seed(1);
    let starts = (0..500).map(|it| it * 20 * MS);
    let [client, mut server] = tcp_frames(&Call::at(starts, 40 * US, &mut rng), 77, true);
    let elsewhere = Call::at((0..1_500).map(|it| it * 7_100 * US), 20 * US, &mut rng);
    let [_, mut unshared] = tcp_frames(&elsewhere, 900_000_000, true);
    for frame in &mut unshared {
        if frame.is_sent { &mut frame.destination } else { &mut frame.source }.set_port(9);
    }
    server.append(&mut unshared);
    server.sort_by_key(|each| each.stamp);
    [client, server]
}

#[test]
fn a_step_after_the_last_shared_packet_shows_against_tcp_timestamps() {
    let [client, server] = with_a_second_connection();
    let later = server.iter().filter(|each| each.stamp > 10_200 * MS).count();
    for step in [3 * MS, 50 * MS, -3 * MS] {
        let stepped = |time: i64| WALL + time + if time > 10_200 * MS { step } else { 0 };
        let inputs = [
            capture("web.pcap", &client, NANO, |time| WALL + time),
            capture("db.pcap", &server, NANO, stepped),
        ];
        let unbounded = judged(inputs, &server, WALL).0.unbounded;
        assert!((later..later + 4).contains(&unbounded), "{step}: {unbounded} of {later}");
    }
}

#[test]
fn a_flow_whose_delay_grows_while_another_keeps_step_costs_no_bound() {
    let [client, mut server] = with_a_second_connection();
    let delayed = server.iter_mut().filter(|each| each.source.port() == 9 && each.stamp > 10_200 * MS);
    delayed.for_each(|frame| frame.stamp += 20 * MS);
    server.sort_by_key(|each| each.stamp);
    assert_eq!(two_captures(&[client, server], NANO).0.unbounded, 0);
}

#[test]
fn a_small_step_early_in_a_long_silence_widens_the_bound_there() {
    let mut rng = Rng::with_seed(1);
    let starts = (0..400).map(|it| it * 50 * MS).filter(|start| !(6 * SECOND..14 * SECOND).contains(start));
    let [client, mut server] = tcp_frames(&Call::at(starts, 200 * US, &mut rng), 77, true);
    let unshared = |it: i64| Frame {
        stamp: 6 * SECOND + it * 20 * MS + rng.i64(0..9 * MS),
        protocol: Protocol::Udp,
        ..server[1].clone()
    };
    server.extend(Vec::from_iter((0..400).map(unshared)));
    server.sort_by_key(|each| each.stamp);
    for step in [0, 1_500 * US, -1_500 * US] {
        let stepped = |time: i64| WALL + time + if time > 6_100 * MS { step } else { 0 };
        let inputs = [
            capture("web.pcap", &client, NANO, |time| WALL + time),
            capture("db.pcap", &server, NANO, stepped),
        ];
        let (figures, alignment) = judged(inputs, &server, WALL);
        assert!(figures.unbounded == 0 && figures.median_bound < MS as u64, "{step}: {figures:?}");
        assert_eq!(alignment.inputs[1].finding.notes.concat().contains("no messages flow"), step != 0);
    }
}

#[test]
fn segments_that_are_late_now_and_then_cost_no_bound() {
    let [client, mut server] = with_a_second_connection();
    server.retain(|each| each.source.port() == 9 || each.destination.port() != 9);
    let unshared = server.iter_mut().filter(|each| each.source.port() == 9);
    unshared.enumerate().filter(|(number, _)| number % 50 < 3).for_each(|(_, frame)| frame.stamp += 3 * MS);
    server.sort_by_key(|each| each.stamp);
    assert_eq!(two_captures(&[client, server], NANO).0.unbounded, 0);
}

#[test]
fn a_slew_after_the_last_shared_packet_shows_against_tcp_timestamps() {
    let [client, server] = with_a_second_connection();
    for gain in [1, -1] {
        let slewed = |time: i64| WALL + time + gain * (time - 10_200 * MS).clamp(0, 200 * MS) / 12;
        let inputs = [
            capture("web.pcap", &client, NANO, |time| WALL + time),
            capture("db.pcap", &server, NANO, slewed),
        ];
        assert!(judged(inputs, &server, WALL).0.unbounded < server.len() / 10);
    }
}

#[test]
fn a_capture_whose_directions_have_different_clocks_gets_no_bound() {
    let mut rng = Rng::with_seed(4);
    let starts: Vec<i64> = (0..400).map(|number| SECOND + number * 8 * MS + rng.i64(0..7 * MS)).collect();
    let [client, server] = tcp_frames(&Call::at(starts, 2 * MS, &mut rng), 77, false);
    for behind in [0, 3 * MS] {
        let stamp =
            |it: &Frame| Frame { stamp: it.stamp - if it.is_sent { 0 } else { behind }, ..it.clone() };
        let inputs = [("web.pcap", client.clone()), ("db.pcap", server.iter().map(stamp).collect())]
            .map(|(name, frames)| capture(name, &frames, NANO, |time| WALL + time));
        let (figures, alignment) = judged(inputs, &server, WALL);
        assert_eq!(figures.unbounded, if behind == 0 { 0 } else { server.len() });
        assert_eq!(alignment.inputs[1].finding.notes.concat().contains("adapter"), behind > 0);
    }
}

#[test]
fn a_step_that_only_the_capturing_machines_own_timestamps_show_parts_the_evidence() {
    for (seed, step) in (0..12).zip([10 * MS, -10 * MS].into_iter().cycle()) {
        let mut rng = Rng::with_seed(seed);
        let starts: Vec<i64> =
            (0..40).map(|number| SECOND + number * 500 * MS + rng.i64(0..300 * MS)).collect();
        let [client, server] = tcp_frames(&Call::at(starts, 6 * MS, &mut rng), 77, true);
        let stepped = |time: i64| WALL + time + if time > 13 * SECOND { step } else { 0 };
        let inputs = [
            capture("web.pcap", &client, NANO, |time| WALL + time),
            capture("db.pcap", &server, NANO, stepped),
        ];
        assert!(judged(inputs, &server, WALL).0.unbounded < 10, "{seed}");
    }
}

#[test]
fn each_of_two_machines_can_bring_its_clock_log() {
    let clock_log = |host: &str, ahead: i64| {
        let reading =
            |time| format!("reading {} {} realtime {}\n", time - 100, time + 100, WALL + time + ahead);
        let readings = String::from_iter((1..40).map(|number| reading(number * 100 * MS)));
        opened(
            &format!("{host}.clocks"),
            format!("syncline-clock-log 1\nhostname {host}\n{readings}").as_bytes(),
        )
    };
    let [client, server] = frames(2);
    let inputs = [
        clock_log("web", 0),
        clock_log("db", SECOND),
        capture("web.pcap", &client, NANO, |time| WALL + time),
        capture("db.pcap", &server, NANO, |time| WALL + time + SECOND),
    ];
    let names =
        [(2, "web"), (3, "db")].map(|(input, name)| MachineName { input, name: name.into() }).to_vec();
    let alignment = align(&inputs, &Options { reference: Some(0), names, ..Options::default() }).unwrap();
    let figures = figures(&places(&inputs, &alignment, 1), (1..40).map(|number| number * 100 * MS + 100));
    assert!(alignment.machines.len() == 2 && figures.unbounded < 10, "{figures:?}");
}

#[test]
fn a_slew_and_its_undoing_between_shared_packets_show_against_tcp_timestamps() {
    let [mut client, server] = with_a_second_connection();
    client.retain(|it| !(3 * SECOND..8 * SECOND).contains(&it.stamp));
    let ramp = |time: i64, start: i64| (time - start).clamp(0, 360 * MS) / 12;
    let slewed = |time: i64| WALL + time + ramp(time, 4 * SECOND) - ramp(time, 6 * SECOND);
    let inputs =
        [capture("web.pcap", &client, NANO, |time| WALL + time), capture("db.pcap", &server, NANO, slewed)];
    assert!(judged(inputs, &server, WALL).0.unbounded < server.len() / 2);
}

#[test]
fn so_does_a_slow_slew_after_the_last_one() {
    let [client, mut server] = with_a_second_connection();
    let (template, end) =
        (server.iter().rfind(|it| it.source.port() == 9).unwrap().clone(), server[server.len() - 1].stamp);
    let Protocol::Tcp { seq, ack, flags, tsval } = template.protocol else { unreachable!() };
    let later = (1..900).map(|number: u32| Frame {
        stamp: template.stamp + i64::from(number) * 10 * MS,
        protocol: Protocol::Tcp { seq, ack, flags, tsval: tsval.map(|it| it + number * 10) },
        ..template.clone()
    });
    server.extend(later.filter(|it| it.stamp > end));
    let slewed = |time: i64| WALL + time + (time - 10_100 * MS).max(0) * 3 / 1_000;
    let inputs =
        [capture("web.pcap", &client, NANO, |time| WALL + time), capture("db.pcap", &server, NANO, slewed)];
    assert!(judged(inputs, &server, WALL).0.unbounded < server.len() / 2);
}

#[test]
fn a_capture_on_a_bond_sees_a_packet_before_it_is_queued_for_the_device_below() {
    let ([client, _], mut script) = (frames(1), Script::kernel("kernel.dat"));
    for frame in &client {
        let (time, length) = (frame.stamp, frame.ip_packet().len() as i64);
        let events = match frame.is_sent {
            true => [(-US, "net:net_dev_queue", "bond0"), (4 * US, "net:net_dev_queue", "eth0")],
            false => [(5 * US, "net:netif_receive_skb", "eth0"), (6 * US, "irq:softirq_exit", "")],
        };
        for (delay, name, device) in events {
            let length = length + if frame.is_sent { 14 } else { 0 };
            script
                .event(time + delay, 0, 0, name)
                .text("name", device)
                .int("skbaddr", time)
                .int("len", length);
        }
    }
    let (figures, _) =
        judged([script.input(), capture("web.pcap", &client, NANO, |time| WALL + time)], &client, 0);
    assert!(figures.unbounded == 0 && figures.median_bound < 12_000, "{figures:?}");
}

#[test]
fn a_few_packets_that_a_program_stamped_late_do_not_set_the_bound() {
    let mut random = Rng::with_seed(1);
    let calls = Call::at((0..600).map(|number| number * 20 * MS), 500 * US, &mut random);
    let [client, mut server] = tcp_frames(&calls, 77, true);
    let quickest = calls.iter().map(|it| it.received - it.sent + it.returned - it.answered).min().unwrap();
    let web = capture("web.pcap", &client, NANO, |time| WALL + time);
    for frame in server.iter_mut().filter(|frame| frame.is_sent).step_by(20) {
        frame.stamp += random.i64(quickest / 2..quickest);
    }
    let inputs = [web, capture("db.pcap", &server, NANO, |time| WALL + time + SECOND)];
    assert_eq!(judged(inputs, &server, WALL).0.unbounded, 0);
}

#[test]
fn packets_that_would_gain_hops_in_one_direction_are_not_used() {
    let [client, server] = frames(1);
    let style = CaptureStyle { link: syncline_sim::LinkType::RawIp, ..NANO };
    let unbounded = |ttl: fn(&Frame) -> u8| {
        let record = |frame: &Frame| {
            let mut record =
                style.write(&[Frame { stamp: WALL + frame.stamp, ..frame.clone() }]).split_off(24);
            record[16 + 8] = ttl(frame);
            record
        };
        let file = Vec::from_iter(style.write(&[]).into_iter().chain(server.iter().flat_map(record)));
        let inputs = [capture("web.pcap", &client, style, |time| WALL + time), opened("db.pcap", &file)];
        judged(inputs, &server, WALL).0.unbounded
    };
    assert_eq!(unbounded(|frame| if frame.is_sent { 65 } else { 63 }), 0);
    assert_eq!(unbounded(|_| 63), server.len());
}

#[test]
fn a_step_among_the_shared_packets_does_not_hide_a_smaller_one_after_them() {
    let [client, server] = with_a_second_connection();
    let steps = [(4 * SECOND, 50 * MS), (10_200 * MS, 5 * MS)];
    let stepped = |time: i64| WALL + time + steps.iter().filter(|it| it.0 < time).map(|it| it.1).sum::<i64>();
    let inputs =
        [capture("web.pcap", &client, NANO, |time| WALL + time), capture("db.pcap", &server, NANO, stepped)];
    assert!(judged(inputs, &server, WALL).0.unbounded < server.len() / 10);
}

#[test]
fn a_sparse_flow_shows_what_the_clock_does_while_the_shared_one_is_idle() {
    let mut rng = Rng::with_seed(1);
    let starts = (0..400).map(|it| it * 50 * MS).filter(|start| !(5 * SECOND..15 * SECOND).contains(start));
    let [client, mut server] = tcp_frames(&Call::at(starts, 100 * US, &mut rng), 77, true);
    let [_, other] = tcp_frames(&Call::at((0..100).map(|it| it * 200 * MS), 100 * US, &mut rng), 9_000, true);
    let elsewhere = |mut frame: Frame| {
        if frame.is_sent { &mut frame.destination } else { &mut frame.source }.set_port(9);
        frame
    };
    server.extend(other.into_iter().map(elsewhere));
    server.sort_by_key(|each| each.stamp);
    let undone: [fn(i64) -> i64; 3] = [
        |_| 0,
        |time| if (8_100 * MS..12_100 * MS).contains(&time) { 50 * MS } else { 0 },
        |time| (2 * SECOND - (time - 10 * SECOND).abs()).max(0) / 20,
    ];
    for change in undone {
        let inputs = [
            capture("web.pcap", &client, NANO, |time| WALL + time),
            capture("db.pcap", &server, NANO, |time| WALL + time + change(time)),
        ];
        let figures = judged(inputs, &server, WALL).0;
        assert!(figures.unbounded == 0 && figures.median_bound < MS as u64, "{figures:?}");
    }
}

#[test]
fn a_later_step_does_not_hide_one_just_after_the_last_shared_packet() {
    let [client, server] = with_a_second_connection();
    for steps in
        [[(10_100 * MS, 10 * MS), (10_400 * MS, -600 * MS)], [(10_100 * MS, 5 * MS), (10_160 * MS, 500 * MS)]]
    {
        let stepped =
            |time: i64| WALL + time + steps.iter().filter(|it| it.0 < time).map(|it| it.1).sum::<i64>();
        let inputs = [
            capture("web.pcap", &client, NANO, |time| WALL + time),
            capture("db.pcap", &server, NANO, stepped),
        ];
        assert!(judged(inputs, &server, WALL).0.unbounded < server.len() / 10, "{steps:?}");
    }
}
