//! Captures in every layout, and damaged ones.

use std::io::Write;
use std::path::Path;

use fastrand::Rng;
use syncline_event::{Block, ClockKind, Direction, Event, ReadError, Rounding, Source, Transport, Value};
use syncline_pcap::{Capture, recognises};
use syncline_sim::{CaptureStyle, Frame, LinkType, MS, Protocol, SECOND};

const NOON: i64 = 1_700_000_000 * SECOND;
const TCPDUMP: CaptureStyle = CaptureStyle::TCPDUMP;
const PCAPNG: CaptureStyle = CaptureStyle { is_pcapng: true, ..TCPDUMP };

fn frames() -> Vec<Frame> {
    let tcp = Protocol::Tcp { seq: 4_000_000_000, ack: 7, flags: 0x18, tsval: Some(99) };
    let frame = |(number, (source, destination, protocol)): (i64, (&str, &str, Protocol))| Frame {
        ip_id: 0,
        stamp: NOON + number * 1_234_567,
        is_sent: number % 2 == 0,
        source: source.parse().unwrap(),
        destination: destination.parse().unwrap(),
        protocol,
        payload: vec![7; 300],
    };
    let all = [
        ("192.0.2.1:40000", "192.0.2.2:5432", tcp),
        ("[2001:db8::1]:53", "[2001:db8::2]:999", Protocol::Udp),
        ("192.0.2.1:5", "192.0.2.2:0", Protocol::Ping { is_reply: false, seq: 3 }),
        ("[2001:db8::1]:1", "[2001:db8::2]:2", tcp),
    ];
    (0..).zip(all).map(frame).collect()
}

fn open(bytes: &[u8]) -> Result<Capture, ReadError> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Capture::open(Path::new("net.pcap"), file)
}

fn each<T>(capture: &Capture, read: impl Fn(Event<'_>) -> T) -> Vec<T> {
    let mut block = Block::default();
    let in_block = |index| {
        capture.read_block(index, &mut block).unwrap();
        block.events().map(&read).collect::<Vec<_>>()
    };
    (0..capture.block_count()).flat_map(in_block).collect()
}

fn stamps(capture: &Capture) -> Vec<i64> {
    each(capture, |event| event.record.stamp.unwrap().get())
}

fn texts(capture: &Capture) -> Vec<String> {
    each(capture, |event| {
        let mut text = Vec::new();
        capture.write_text(event, &mut text);
        String::from_utf8(text).unwrap()
    })
}

#[test]
fn every_layout_gives_the_same_packets() {
    let plain = open(&TCPDUMP.write(&frames())).unwrap();
    let identities = |capture: &Capture| {
        each(capture, |event| {
            capture.packet(event).map(|each| (each.source, each.length, each.transport)).unwrap()
        })
    };
    for (link, bits) in CaptureStyle::LINKS.into_iter().flat_map(|link| (0..8).map(move |bits| (link, bits)))
    {
        let [has_nanoseconds, is_big_endian, is_pcapng] = [1, 2, 4].map(|bit| bits & bit != 0);
        let style = CaptureStyle { link, has_nanoseconds, is_big_endian, is_pcapng, ..TCPDUMP };
        let bytes = style.write(&frames());
        let (capture, step) = (open(&bytes).unwrap(), if has_nanoseconds { 1 } else { 1000 });
        assert!(recognises(&bytes) && capture.about().notices.is_empty(), "{style:?}");
        assert_eq!(capture.about().clock.resolution, step as u64, "{style:?}");
        assert_eq!(
            stamps(&capture),
            frames().iter().map(|each| each.stamp / step * step).collect::<Vec<_>>()
        );
        assert_eq!(identities(&capture), identities(&plain), "{style:?}");
        let is_cooked = matches!(link, LinkType::Cooked | LinkType::CookedV2);
        let directions = each(&capture, |event| capture.packet(event).unwrap().direction);
        assert_eq!(
            directions[..2],
            [Direction::Sent, Direction::Received].map(|each| is_cooked.then_some(each))
        );
    }
}

#[test]
fn a_packet_has_a_summary_and_typed_fields() {
    let capture = open(&CaptureStyle { link: LinkType::Vlan, ..TCPDUMP }.write(&frames())).unwrap();
    assert_eq!(
        texts(&capture)[..3],
        [
            "vlan 42 192.0.2.1:40000 > 192.0.2.2:5432 [P.] seq=4000000000 ack=7 win=502 len=300",
            "vlan 42 [2001:db8::1]:53 > [2001:db8::2]:999 len=300",
            "vlan 42 192.0.2.1 > 192.0.2.2 echo request id=5 seq=3 len=300",
        ]
    );
    let numbers = each(&capture, |event| {
        ["dport", "seq", "tsval", "wire_len", "captured_len"].map(|name| {
            capture.kind(event).field_index(name).and_then(|index| match capture.field(event, index) {
                Value::Unsigned(number) => Some(number),
                _ => None,
            })
        })
    });
    assert_eq!(numbers[0], [5432, 4_000_000_000, 99, 370, 96].map(Some));
    assert_eq!(each(&capture, |event| capture.kind(event).name.clone()), ["tcp", "udp", "icmp", "tcp"]);
}

#[test]
fn a_snap_length_that_ends_in_the_options_still_gives_the_segment() {
    let capture = open(&CaptureStyle { snap_length: 54, ..TCPDUMP }.write(&frames()[..1])).unwrap();
    let packet = each(&capture, |event| capture.packet(event))[0].unwrap();
    let Transport::Tcp(segment) = packet.transport else { panic!() };
    assert_eq!((segment.seq, segment.length, packet.detail), (4_000_000_000, Some(300), None));
}

#[test]
fn each_section_has_its_own_interfaces_and_byte_order() {
    let other = CaptureStyle { link: LinkType::RawIp, is_big_endian: true, has_nanoseconds: true, ..PCAPNG };
    let capture = open(&[PCAPNG.write(&frames()), other.write(&frames())].concat()).unwrap();
    assert_eq!(texts(&capture)[..4], texts(&capture)[4..]);
    assert_eq!(each(&capture, |event| capture.integer(event, 0).unwrap()), [0, 0, 0, 0, 1, 1, 1, 1]);
    assert_eq!(capture.about().format_detail, "pcapng, Ethernet, raw IP, 2 interfaces");
}

#[test]
fn a_converted_file_keeps_its_grid_and_an_adapters_clock_is_no_time_of_day() {
    let coarse: Vec<Frame> =
        frames().into_iter().map(|each| Frame { stamp: (each.stamp - NOON) * 1000, ..each }).collect();
    let capture = open(&CaptureStyle { has_nanoseconds: true, ..TCPDUMP }.write(&coarse)).unwrap();
    assert_eq!((capture.about().clock.resolution, capture.about().clock.kind), (1000, ClockKind::Unknown));
}

#[test]
fn a_clock_that_advances_by_ticks_lags_by_two_of_them() {
    let clock = |tick: i64| {
        let mut random = Rng::with_seed(1);
        let frame = |(number, each): (i64, Frame)| {
            let moment = number * 20 * MS + random.i64(0..20 * MS);
            Frame { stamp: NOON + 123_456 + moment - moment % tick, ..each }
        };
        let all: Vec<Frame> = (0..100).zip(frames().into_iter().cycle()).map(frame).collect();
        let clock = open(&TCPDUMP.write(&all)).unwrap().about().clock.clone();
        (clock.resolution / MS as u64, clock.rounding)
    };
    assert_eq!([clock(1), clock(4 * MS)], [(0, Rounding::Down), (8, Rounding::Stale)]);
}

#[test]
fn a_file_that_is_cut_short_or_zeroed_gives_what_is_whole() {
    let many: Vec<Frame> = frames().into_iter().cycle().take(12_000).collect();
    for style in [TCPDUMP, PCAPNG] {
        let bytes = style.write(&many);
        assert_eq!(stamps(&open(&bytes).unwrap()).len(), 12_000);
        let cut = open(&bytes[..bytes.len() - 5]).unwrap();
        assert_eq!(stamps(&cut).len(), 11_999);
        assert!(
            cut.about().notices[0].contains("cut short. The 11,999 packets"),
            "{:?}",
            cut.about().notices
        );
        let zeroed = open(&[bytes, vec![0; 4096]].concat()).unwrap();
        assert_eq!((stamps(&zeroed).len(), zeroed.about().notices.len()), (12_000, 1));
    }
    let error = open(&TCPDUMP.write(&frames())[..30]).err().unwrap().to_string();
    assert_eq!(error, "net.pcap, byte 24: the file ends inside a record, so it was cut short");
}

#[test]
fn a_block_that_is_shorter_than_its_own_header_is_damage() {
    let apples_process_block = [0x8000_0001_u32, 10, 0, 0].map(u32::to_le_bytes).concat();
    let capture = open(&[PCAPNG.write(&frames()), apples_process_block].concat()).unwrap();
    assert_eq!(stamps(&capture).len(), 4);
    assert!(capture.about().notices[0].contains("damaged"), "{:?}", capture.about().notices);
}

#[test]
fn a_record_past_the_limit_is_refused() {
    let mut bytes = TCPDUMP.write(&frames());
    bytes[32..36].copy_from_slice(&(17u32 << 20).to_le_bytes());
    bytes.resize(18 << 20, 1);
    assert!(open(&bytes).err().unwrap().to_string().ends_with("longer than the limit of 16 MiB"));
}

#[test]
fn damage_anywhere_never_adds_up_to_a_panic() {
    let (mut rng, mut opened) = (Rng::with_seed(1), 0);
    for style in [TCPDUMP, PCAPNG].repeat(1000) {
        let mut bytes = style.write(&frames());
        for _ in 0..3 {
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
        }
        let Ok(capture) = open(&bytes) else { continue };
        each(&capture, |event| (capture.packet(event), capture.visit_fields(event, &mut |_, _| {})));
        opened += usize::from(texts(&capture).len() == 4);
    }
    assert!(opened > 1000, "only {opened} were read whole");
}

/// A little-endian pcapng block with one option, whose length is a multiple of four.
fn block(kind: u32, body: &[u8], (code, value): (u16, &[u8])) -> Vec<u8> {
    let (length, size) = (((body.len() + value.len()) as u32 + 20).to_le_bytes(), [value.len() as u8, 0]);
    [&kind.to_le_bytes()[..], &length, body, &code.to_le_bytes(), &size, value, &[0; 4], &length].concat()
}

#[test]
fn captures_of_different_machines_in_one_file_are_not_trusted_as_one_clock() {
    let section = |system| {
        block(0x0a0d_0d0a, b"\x4d\x3c\x2b\x1a\x01\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff", (3, system))
    };
    let interface = |option| block(1, &[1, 0, 0, 0, 0, 0, 0, 0], option);
    let is_doubted = |blocks: &[Vec<u8>]| open(&blocks.concat()).unwrap().about().declared.doubt.is_some();
    let (old, new, unnamed) = (b"Linux 61", b"Linux 72", interface((2, b"enp0s1f0")));
    assert!(is_doubted(&[section(old), unnamed.clone(), section(new), unnamed]));
    assert!(is_doubted(&[section(old), interface((12, old)), interface((12, new))]));
    // The section names the machine on which the files were merged.
    assert!(!is_doubted(&[section(old), interface((12, new)), interface((12, new))]));
}

#[test]
fn drops_that_packets_count_are_reported() {
    let packet = block(6, &[0; 20], (4, &3u64.to_le_bytes()));
    let capture = open(&[PCAPNG.write(&frames()), packet.clone(), packet].concat()).unwrap();
    assert_eq!(capture.about().notices, ["The capture dropped 6 packets."]);
}

#[test]
fn a_capture_says_which_system_made_it() {
    let described = |system| {
        let section = block(
            0x0a0d_0d0a,
            b"\x4d\x3c\x2b\x1a\x01\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff",
            (4, b"dumpcap "),
        );
        let interface = block(1, &[1, 0, 0, 0, 0, 0, 0, 0], (12, system));
        let about = open(&[section, interface].concat()).unwrap().about().clone();
        (about.declared.is_remote, about.machine.kernel_release)
    };
    assert_eq!(described(b"Linux 6.1.0-50-amd64"), (false, Some("6.1.0-50-amd64".into())));
    assert_eq!(described(b"64-bit Windows 11, 2"), (true, None));
}

#[test]
fn a_remote_interface_beside_another_has_a_clock_of_its_own() {
    let is_doubted = |names: &[&[u8]]| {
        let header = b"\x4d\x3c\x2b\x1a\x01\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff";
        let interfaces = names.iter().flat_map(|name| block(1, &[1, 0, 0, 0, 0, 0, 0, 0], (2, name)));
        let file = Vec::from_iter(block(0x0a0d_0d0a, header, (4, b"dumpcap ")).into_iter().chain(interfaces));
        open(&file).unwrap().about().declared.doubt.is_some()
    };
    assert!(is_doubted(&[b"eth0", b"rpcap://10.0.2.2/en0"]) && is_doubted(&[b"eth0", b"sshdump0"]));
    assert!(
        !is_doubted(&[b"eth0", b"eth1"]) && !is_doubted(&[b"rpcap://10.0.2.2/en0", b"rpcap://10.0.2.2/en1"])
    );
}
