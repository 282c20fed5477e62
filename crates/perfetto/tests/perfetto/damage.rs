use syncline_event::Survey;
use syncline_perfetto::{limits, recognises};

use crate::ftrace::switches;
use crate::*;

#[track_caller]
fn refusal(packets: impl IntoIterator<Item = Message>) -> String {
    try_open(&trace(packets)).err().expect("a refusal").to_string()
}

#[test]
fn a_file_that_was_cut_short_gives_its_whole_packets() {
    let whole = lines(&try_open(WEB).unwrap()[0]);
    for (end, tail, said) in
        [(30_000, &[][..], "cut short"), (WEB.len(), b"\n", "cut short"), (WEB.len(), &[0; 99], "damaged")]
    {
        let sources = try_open(&[&WEB[..end], tail].concat()).unwrap();
        let read = lines(&sources[0]);
        assert!(read.len() > 1000 && read.iter().all(|line| whole.contains(line) || line == "lost"));
        assert!(sources[0].about().notices[0].contains(said));
    }
}

#[test]
fn a_damaged_packet_is_a_hole_and_the_rest_is_read() {
    let good = |stamp| bundle(0, bytes(4, switches(&[[stamp, 1, 4]])));
    let uneven = bundle(0, bytes(4, switches(&[[20, 1, 5]]).packed(1, &[1])));
    for damaged in
        [uneven, Message(vec![0x0a, 0x7f]), bytes(50, "not deflated"), bundle(1 << 40, Message::default())]
    {
        let sources = open([good(10), damaged, good(30)]);
        let starts: Vec<_> = lines(&sources[0]).iter().map(|line| line[..4].to_owned()).collect();
        assert_eq!(starts, ["10 ?", "lost", "30 ?"]);
        assert!(sources[0].about().notices[0].starts_with("Skipped 1 damaged packet, from byte"));
    }
}

#[test]
fn changed_bytes_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut trace = WEB[..12_000].to_vec();
        for _ in 0..4 {
            trace[random.usize(..12_000)] = random.u8(..);
        }
        for source in try_open(&trace).unwrap_or_default() {
            let events = lines(&source).iter().filter(|line| *line != "lost").count();
            assert_eq!(Survey::of(&source).unwrap().events, events as u64);
        }
    }
}

#[test]
fn what_would_take_too_much_is_refused() {
    let zeros = |length| bytes(133, zstd::encode_all(&trace([bytes(900, vec![0; length])])[..], 1).unwrap());
    assert!(refusal([zeros(limits::PACKET_BYTES)]).contains("larger than the limit of 32 MiB"));
    assert!(refusal(vec![zeros(30 << 20); 3]).contains("1000 times its size"));
    let name = number(10, 3).bytes(12, bytes(2, number(1, 1).bytes(2, vec![b'a'; 500_000])));
    let end = number(10, 3).number(8, 1).bytes(11, number(9, 2).number(10, 1));
    assert!(refusal([vec![name], vec![end; 2000]].concat()).contains("1000 times its size"));
    let machines = (0..300).map(|machine| bundle(0, Message::default()).number(98, machine));
    assert!(refusal(machines).contains("more than 256 machines and clocks"));
}

#[test]
fn what_has_no_events_or_two_recordings_is_refused_with_the_reason() {
    assert!(
        refusal([bytes(66, number(1, 0))])
            .ends_with("no track events. Not read: profile samples (1 packet).")
    );
    assert!(refusal([bytes(33, number(27, 1)), bytes(33, number(27, 2))]).contains("several recordings"));
    let manifest = |key, value| bytes(126, bytes(1, bytes(1, key).bytes(3, value)));
    assert!(refusal([manifest("syncline.manifest.2", "{}")]).contains("later version"));
    assert!(refusal([manifest("syncline.manifest.1", "{")]).contains("damaged"));
}

#[test]
fn text_and_other_protocol_buffers_are_not_taken_for_a_trace() {
    let pprof = bytes(1, number(1, 1).number(2, 2)).bytes(1, number(1, 3).number(2, 4)).bytes(2, "");
    let log = "\n2024-01-01 10:00:00 started\n".repeat(9);
    assert!(
        ![pprof.as_ref(), log.as_bytes(), b"\n\n\n", b"\n", b"\n\r\r\n\x1c\0\0\0\x4d\x3c\x2b\x1a"]
            .into_iter()
            .any(recognises)
    );
}
