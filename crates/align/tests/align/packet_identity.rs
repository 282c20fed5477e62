//! Which packets of two captures are one and the same.

use fastrand::Rng;
use syncline_sim::{Call, CaptureStyle, Frame, LinkType, MS, Protocol, SECOND, US, tcp_frames};

use crate::captures::{NANO, capture, frames, judged, two_captures};
use crate::logs::WALL;

#[test]
fn segments_that_were_split_on_the_way_and_sent_again_do_not_mislead() {
    let [mut client, server] = frames(5);
    let second_half = |frame: &Frame, delay: i64| {
        let Protocol::Tcp { seq, ack, flags, .. } = frame.protocol else { unreachable!() };
        let protocol = Protocol::Tcp { seq: seq + 10, ack, flags, tsval: None };
        Frame { stamp: frame.stamp + delay, protocol, payload: frame.payload[10..].to_vec(), ..frame.clone() }
    };
    let split = |frame: Frame| match frame.protocol {
        Protocol::Tcp { seq, ack, tsval, .. } if !frame.is_sent => {
            let protocol = Protocol::Tcp { seq, ack, flags: 0x10, tsval };
            vec![Frame { protocol, payload: vec![0; 10], ..frame.clone() }, second_half(&frame, US)]
        }
        _ => vec![frame],
    };
    // Each is sent again for no reason, and that copy is lost.
    client
        .extend(client.clone().iter().filter(|frame| frame.is_sent).map(|frame| second_half(frame, 60 * US)));
    client.sort_by_key(|frame| frame.stamp);
    let (figures, _) = two_captures(&[client, server.into_iter().flat_map(split).collect()], NANO);
    assert!(figures.unbounded == 0 && figures.median_bound < 80_000, "{figures:?}");
}

#[test]
fn a_packet_that_any_saw_twice_under_two_addresses_counts_once() {
    let [client, server] = frames(6);
    let through_a_bridge = |frame: Frame| {
        let container = ([172, 17, 0, 2], 40_000).into();
        match frame.is_sent {
            true => [
                Frame { stamp: frame.stamp - 8 * US, is_sent: false, source: container, ..frame.clone() },
                frame,
            ],
            false => [
                frame.clone(),
                Frame { stamp: frame.stamp + 8 * US, is_sent: true, destination: container, ..frame },
            ],
        }
    };
    let seen = [client.into_iter().flat_map(through_a_bridge).collect(), server];
    let (figures, _) = two_captures(&seen, CaptureStyle { link: LinkType::CookedV2, ..NANO });
    assert!(figures.unbounded == 0 && figures.median_bound < 80_000, "{figures:?}");
}

#[test]
fn captures_whose_sequence_numbers_all_repeat_say_why_they_have_no_bound() {
    for keeps_timestamps in [true, false] {
        let mut seen = frames(9);
        for frame in seen.iter_mut().flatten() {
            let Protocol::Tcp { flags, tsval, .. } = frame.protocol else { unreachable!() };
            frame.protocol =
                Protocol::Tcp { seq: 1, ack: 1, flags, tsval: tsval.filter(|_| keeps_timestamps) };
        }
        let (figures, alignment) = two_captures(&seen, NANO);
        let warnings = &alignment.inputs[1].finding.warnings;
        assert_eq!(figures.unbounded, seen[1].len());
        assert!(warnings[0].contains("the packets that they share repeat"), "{warnings:?}");
    }
}

/// How many segments two captures share if every tenth answer is followed by acknowledgements with equal numbers.
/// `kept` says whether the server's capture, or else the client's, has a copy of the one after an answer.
fn shared_with_acknowledgements(kept: fn(bool, usize, u16) -> bool) -> u64 {
    let [mut client, mut server] = frames(6);
    for (frames, is_server) in [(&mut client, false), (&mut server, true)] {
        let answers = Vec::from_iter(frames.iter().filter(|it| it.is_sent == is_server).step_by(10).cloned());
        for (number, answer) in answers.into_iter().enumerate() {
            let Protocol::Tcp { seq, ack, tsval, .. } = answer.protocol else { unreachable!() };
            let protocol =
                Protocol::Tcp { seq: seq.wrapping_add(answer.payload.len() as u32), ack, flags: 0x10, tsval };
            let copy = |ip_id: u16| {
                let stamp = answer.stamp + i64::from(ip_id) * 60 * US;
                Frame { stamp, ip_id, protocol, payload: Vec::new(), ..answer.clone() }
            };
            frames.extend((1..4).filter(|&ip_id| kept(is_server, number, ip_id)).map(copy));
        }
        frames.sort_by_key(|frame| frame.stamp);
    }
    let (figures, alignment) = two_captures(&[client, server], NANO);
    assert!(figures.unbounded == 0 && figures.median_bound < 80_000, "{figures:?}");
    alignment.inputs[1].finding.witnesses[0].1
}

#[test]
fn duplicate_acknowledgements_are_not_paired_with_another_copy() {
    let without = shared_with_acknowledgements(|_, _, _| false);
    assert_eq!(shared_with_acknowledgements(|is_server, _, copy| !is_server || copy > 1), without);
    // After four of the forty answers, each capture has only a copy that the other lacks.
    let one_each = |is_server, number: usize, copy| copy == 1 + u16::from(is_server && number % 10 == 5);
    assert_eq!(shared_with_acknowledgements(one_each), without + 36);
}

#[test]
fn two_servers_that_get_the_same_requests_are_not_on_one_path() {
    let [_, near] = frames(3);
    let at_the_other = |frame: &Frame| {
        let mut frame =
            Frame { stamp: frame.stamp + if frame.is_sent { 500 * US } else { 510 * US }, ..frame.clone() };
        if frame.is_sent { &mut frame.source } else { &mut frame.destination }.set_ip([192, 0, 2, 9].into());
        frame
    };
    let far = Vec::from_iter(near.iter().map(at_the_other));
    let style = CaptureStyle { link: LinkType::CookedV2, ..NANO };
    let inputs = [("near.pcap", &near), ("far.pcap", &far)]
        .map(|(name, it)| capture(name, it, style, |time| WALL + time));
    assert_eq!(judged(inputs, &far, WALL).0.unbounded, far.len());
}

/// The `frames` in datagrams to `port`, whose IP ids recur after 398 in each direction.
fn tunnelled(frames: &[Frame], port: u16) -> Vec<Frame> {
    let mut counts = [0, 0];
    let wrapped = |frame: &Frame| {
        let way = u16::from(frame.source < frame.destination);
        let count = &mut counts[usize::from(way)];
        *count += 1;
        let inner = Frame { payload: vec![0; 100], ..frame.clone() }.ip_packet();
        let payload = [&[0; 20][..], &[8, 0], &inner].concat();
        let mut outer =
            Frame { ip_id: 1_000 * way + *count % 398, protocol: Protocol::Udp, payload, ..frame.clone() };
        outer.destination.set_port(port);
        outer
    };
    frames.iter().map(wrapped).collect()
}

#[test]
fn tunnelled_segments_are_told_apart_when_the_outer_headers_recur() {
    let style = CaptureStyle { snap_length: 128, ..NANO };
    for port in [4789, 8472, 6081] {
        let [client, server] = frames(5).map(|frames| tunnelled(&frames, port));
        let (client, server) = (&client[..796], &server[4..]);
        let inputs = [("web.pcap", client), ("db.pcap", server)]
            .map(|(name, frames)| capture(name, frames, style, |time| WALL + time));
        let (figures, alignment) = judged(inputs, server, WALL);
        assert!(figures.median_bound < 80_000, "{figures:?}");
        assert_eq!(alignment.inputs[1].finding.witnesses[0].1, 792);
    }
}

#[test]
fn packets_that_only_look_alike_are_named_as_the_reason_for_no_bound() {
    // With this snap length, the segments inside the tunnel are cut off.
    let style = CaptureStyle { snap_length: 80, ..NANO };
    let [client, server] = frames(5).map(|frames| tunnelled(&frames, 4789));
    let (client, server) = (&client[..796], &server[4..]);
    let inputs = [("web.pcap", client), ("db.pcap", server)]
        .map(|(name, frames)| capture(name, frames, style, |time| WALL + time));
    let (figures, alignment) = judged(inputs, server, WALL);
    let notes = alignment.inputs[1].finding.notes.concat();
    assert!(figures.unbounded == server.len() && notes.contains("no bound"), "{figures:?} {notes}");
}

#[test]
fn a_firewalls_own_reset_is_not_paired_with_the_servers() {
    let [mut client, mut server] = frames(7);
    for (frames, ip_id, early) in [(&mut client, 1, 70 * US), (&mut server, 2, 0)] {
        let answers = frames.iter_mut().filter(|it| it.is_sent == (early == 0)).step_by(8);
        for answer in answers {
            let Protocol::Tcp { seq, ack, .. } = answer.protocol else { unreachable!() };
            let protocol = Protocol::Tcp { seq, ack, flags: 0x14, tsval: None };
            *answer =
                Frame { stamp: answer.stamp - early, ip_id, protocol, payload: Vec::new(), ..answer.clone() };
        }
    }
    let (figures, alignment) = two_captures(&[client, server], NANO);
    assert_eq!((figures.unbounded, alignment.inputs[1].finding.witnesses[0].1), (0, 750));
}

#[test]
fn a_retry_that_one_capture_has_in_place_of_the_first_datagram_leaves_no_wrong_bound() {
    let mut rng = Rng::with_seed(3);
    let starts = Vec::from_iter((0..300).map(|number| SECOND + number * 100 * MS + rng.i64(0..40 * MS)));
    let datagrams = |frames: Vec<Frame>| {
        let datagram = |frame: Frame| {
            let Protocol::Tcp { seq, ack, .. } = frame.protocol else { unreachable!() };
            let payload = [seq, ack].map(u32::to_be_bytes).concat();
            Frame { ip_id: 0, protocol: Protocol::Udp, payload, ..frame }
        };
        Vec::from_iter(frames.into_iter().map(datagram))
    };
    let [mut client, server] = tcp_frames(&Call::at(starts, 5 * MS, &mut rng), 77, true).map(datagrams);
    client.iter_mut().filter(|frame| frame.is_sent).step_by(40).for_each(|frame| frame.stamp += 9 * MS);
    let (figures, _) = two_captures(&[client, server], NANO);
    assert_eq!(figures.unbounded, 0);
}

#[test]
fn packets_that_return_through_a_router_to_the_machine_that_sent_them_give_no_bound() {
    let [guests, _] = frames(4);
    let mut rng = Rng::with_seed(4);
    let (mut host, mut router) = (Vec::new(), Vec::new());
    for frame in &guests {
        // The longer packets of one direction take longer.
        let way = if frame.is_sent { 60 * US } else { 80 * US } + rng.i64(0..4 * US);
        let at = |later: i64, is_sent| Frame { stamp: frame.stamp + later, is_sent, ..frame.clone() };
        host.extend([at(0, true), at(2 * way + 10 * US, false)]);
        router.extend([at(way, false), at(way + 10 * US, true)]);
    }
    let seen = [host, router].map(|mut frames| {
        frames.sort_by_key(|frame| frame.stamp);
        frames
    });
    let (figures, alignment) = two_captures(&seen, NANO);
    assert_eq!(figures.unbounded, seen[1].len());
    assert!(alignment.inputs[1].finding.warnings[0].contains("return to the machine"));
}
