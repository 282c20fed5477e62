//! Packets, stamps, losses, and traces in several parts.

use syncline_clock::Stamp;
use syncline_ctf::Ctf;
use syncline_event::{Block, ClockKind, Source};
use tempfile::TempDir;

use crate::build::{Packet, lttng, open, read, read_blocks, stream, trace, tsdl, write};

type Lost = (usize, Option<i64>, Option<i64>, Option<u64>);

fn losses(packets: impl IntoIterator<Item = Packet>) -> Vec<Lost> {
    let losses = read(&open(&trace(lttng(0, ""), &stream(packets)))).losses;
    assert!(losses.iter().all(|loss| loss.cpu == Some(3)));
    let raw = |stamp: Option<Stamp>| stamp.map(Stamp::get);
    losses.iter().map(|loss| (loss.position, raw(loss.after), raw(loss.before), loss.count)).collect()
}

fn discarding(number: u64, discarded: u32) -> Packet {
    Packet { discarded, ..Packet::numbered(number) }
}

#[test]
fn a_large_packet_gives_small_blocks_that_can_be_read_in_any_order() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut clock = 1 << 40;
    let events: Vec<_> = (0..20_000)
        .map(|index| {
            // Short stamps wrap, and now and then cannot span the gap.
            clock += random.u64(..140_000_000);
            (clock, "x".repeat(if index == 9000 { 200_000 } else { random.usize(..60) }))
        })
        .collect();
    let dir = trace(
        lttng(0, ""),
        &Packet { begin: 1 << 40, end: clock, events: events.clone(), ..Packet::default() }.bytes(),
    );
    let source = open(&dir);
    let mut order: Vec<_> = (0..source.block_count()).collect();
    random.shuffle(&mut order);
    let mut seen = read_blocks(&source, order).unwrap().events;
    seen.sort_by_key(|event| event.stamp);
    let expected = events.iter().map(|(stamp, text)| (*stamp as i64, format!("text=\"{text}\"")));
    assert!(seen.into_iter().map(|event| (event.stamp.unwrap(), event.text)).eq(expected));
    let mut block = Block::default();
    source.read_block(1, &mut block).unwrap();
    assert!(block.bytes.len() < Block::TYPICAL_BYTES * 9 / 8);
}

#[test]
fn fields_stay_aligned_in_every_block_of_a_packet() {
    let metadata = tsdl(
        "stream { event.header := struct { u8 id; }; };
        event { name = e; fields := struct { string s; integer { size = 8; align = 128; } n; }; };",
    );
    let mut bytes = Vec::new();
    for index in 0..5000 {
        bytes.push(0);
        bytes.resize(bytes.len().next_multiple_of(16), 0xff);
        bytes.extend(b"a".repeat(index % 37).into_iter().chain([0]));
        bytes.resize(bytes.len().next_multiple_of(16), 0xff);
        bytes.push(index as u8);
    }
    let expected: Vec<_> =
        (0..5000).map(|index| format!("s=\"{}\" n={}", "a".repeat(index % 37), index as u8)).collect();
    assert_eq!(read(&open(&trace(metadata, &bytes))).texts(), expected);
}

#[test]
fn small_packets_share_blocks() {
    let dir = trace(lttng(0, ""), &stream((0..2000).map(Packet::numbered)));
    let source = open(&dir);
    assert_eq!(source.block_count(), 2);
    assert!(read(&source).stamps().into_iter().eq((0..2000).map(|number| number * 100 + 50)));
}

#[test]
fn short_stamps_carry_over_packets_that_have_no_stamp() {
    let metadata = tsdl(
        "stream { packet.context := struct { u16 packet_size; }; event.header := struct { u8 timestamp; }; };
        event { name = e; };",
    );
    let packet = |number: u64| {
        [&[0, 8][..], &Vec::from_iter((0..254).map(|index| ((number * 254 + index) * 100) as u8))].concat()
    };
    let dir = trace(metadata, &Vec::from_iter((0..600).flat_map(packet)));
    let source = open(&dir);
    assert_eq!(source.block_count(), 3);
    assert_eq!(read_blocks(&source, [2]).unwrap().stamps().last(), Some(&((600 * 254 - 1) * 100)));
}

#[test]
fn discarded_events_lie_between_the_ends_of_two_packets() {
    let packets = [discarding(0, 0), discarding(1, 7), discarding(2, 7), discarding(3, 9)];
    assert_eq!(losses(packets), [(1, Some(99), Some(199), Some(7)), (3, Some(299), Some(399), Some(2))]);
}

#[test]
fn a_discard_counter_may_wrap_and_may_have_run_before_a_snapshot() {
    let packets = [discarding(5, u32::MAX), discarding(6, 2)];
    assert_eq!(losses(packets)[1..], [(0, Some(500), Some(599), None), (1, Some(599), Some(699), Some(3))]);
}

#[test]
fn a_gap_in_packet_numbers_is_a_loss() {
    assert_eq!(losses([0, 1, 8].map(Packet::numbered)), [(2, Some(199), Some(800), None)]);
}

#[test]
fn a_stream_that_lacks_its_first_packets_starts_with_a_loss() {
    assert_eq!(losses([4, 5].map(Packet::numbered)), [(0, None, Some(400), None)]);
}

#[test]
fn a_packet_left_open_by_a_crash_puts_no_end_to_its_loss() {
    assert_eq!(
        losses([discarding(0, 0), Packet { end: 0, ..discarding(1, 4) }]),
        [(2, Some(99), None, Some(4))]
    );
}

#[test]
fn the_files_of_a_stream_are_joined_by_time_and_not_by_name() {
    let dir = TempDir::new().unwrap();
    let [early, late] = [[0, 1], [2, 3]].map(|numbers| stream(numbers.map(Packet::numbered)));
    let contents = read(&open(&write(dir.path(), lttng(0, ""), &[("a", &late), ("b", &early)])));
    assert_eq!((contents.stamps(), contents.losses.len()), (vec![50, 150, 250, 350], 0));
}

#[test]
fn overlapping_snapshots_are_one_trace_with_each_offset() {
    let root = TempDir::new().unwrap();
    let later = Packet { id: 1, ..Packet::numbered(2) };
    let more = "event { name = later; id = 1; fields := struct { string s; }; };";
    let dirs = [
        write(&root.path().join("2/ust"), lttng(-50, more), &[("a", &stream([Packet::numbered(1), later]))]),
        write(&root.path().join("1/ust"), lttng(100, ""), &[("a", &stream([0, 1].map(Packet::numbered)))]),
    ];
    let [source] = &Ctf::open(&dirs).unwrap()[..] else { panic!("not joined") };
    assert_eq!((source.path(), &source.about().part), (root.path(), &None));
    let contents = read(source);
    assert_eq!((contents.stamps(), &*contents.events[2].name), (vec![50, 150, 250], "later"));
    let offsets =
        source.about().declared.wall_offsets.iter().map(|offset| (offset.nanoseconds, offset.measured_at));
    assert_eq!(Vec::from_iter(offsets), [(100, Stamp::new(0)), (-50, Stamp::new(100))]);
}

#[test]
fn rotated_traces_under_one_folder_are_told_apart() {
    let root = TempDir::new().unwrap();
    let dirs = ["1/kernel", "1/ust/pid", "2/kernel", "2/ust/pid"].map(|name| {
        let uuid = if name.ends_with("kernel") { "0001\"" } else { "0002\"" };
        write(&root.path().join(name), lttng(0, "").replace("0001\"", uuid), &[])
    });
    let parts: Vec<_> =
        Ctf::open(&dirs).unwrap().iter().map(|source| source.about().part.clone().unwrap()).collect();
    assert_eq!(parts, ["kernel", "ust/pid"]);
}

#[test]
fn runs_of_a_tracer_with_a_fixed_uuid_stay_apart() {
    let root = TempDir::new().unwrap();
    let dirs = ["1", "2"]
        .map(|name| write(&root.path().join(name), lttng(7, "").replace("lttng-ust", "barectf"), &[]));
    let sources = Ctf::open(&dirs).unwrap();
    assert_eq!(Vec::from_iter(sources.iter().map(Ctf::path)), dirs);
    assert_eq!(sources[0].about().declared.wall_offsets, [], "its clock does not count from the epoch");
}

#[test]
fn each_clock_is_a_source() {
    let stream = |id, clock| {
        format!(
            "clock {{ name = {clock}; freq = 1000; offset_s = {id}; offset = -1; absolute = TRUE; }};
            stream {{ id = {id}; event.header := struct {{ integer {{ size = 8; map = clock.{clock}.value; }} t; }}; }};
            event {{ name = e; stream_id = {id}; }};"
        )
    };
    let metadata = tsdl(&(stream(1, "left") + &stream(2, "right")));
    let metadata = metadata.replace("le; }", "le; packet.header := struct { u8 stream_id; }; }");
    let dir = TempDir::new().unwrap();
    let sources = Ctf::open(&[write(dir.path(), metadata, &[("a", &[2, 20]), ("b", &[1, 10])])]).unwrap();
    let seen = sources.iter().map(|source| {
        let about = source.about();
        (about.part.as_deref().unwrap(), read(source).stamps(), about.declared.wall_offsets[0].nanoseconds)
    });
    assert_eq!(Vec::from_iter(seen), [("left", vec![10], 999_000_000), ("right", vec![20], 1_999_000_000)]);
}

#[test]
fn the_empty_packet_that_ends_a_snapshot_is_no_loss() {
    let empty = |number, at| Packet { begin: at, end: at, number, ..Packet::default() };
    assert_eq!(losses([Packet::numbered(8), empty(3, 900), empty(3, 900), Packet::numbered(9)])[1..], []);
    assert_eq!(losses([discarding(0, 7), empty(1, 100), discarding(1, 7)]), losses([discarding(0, 7)]));
    assert_eq!(losses([Packet::numbered(0), empty(1, 100), Packet::numbered(2)]), [], "a real one");
}

#[test]
fn any_clock_field_whose_name_ends_in_begin_starts_the_packet() {
    let metadata = tsdl(
        "clock { name = c; }; typealias integer { size = 64; map = clock.c.value; } := cycles;
        stream { packet.context := struct { cycles c_begin, c_end; }; event.header := struct { u8 timestamp; }; };
        event { name = e; };",
    );
    let bytes = [&0x1280_u64.to_le_bytes()[..], &0x1400_u64.to_le_bytes(), &[0x90, 0x10]].concat();
    assert_eq!(read(&open(&trace(metadata, &bytes))).stamps(), [0x1290, 0x1310]);
}

#[test]
fn perfs_converter_gives_the_clock_and_the_time_of_day_only_with_tod() {
    let described = |description: &str| {
        let metadata = tsdl(&format!(
            r#"env {{ tracer_name = "perf"; }};
            clock {{ name = perf_clock; description = "{description}"; uuid = "{:032}"; offset = 7; }};"#,
            1
        ));
        let about = open(&trace(metadata, &[])).about().clone();
        let offset = about.declared.wall_offsets.first().map(|offset| offset.nanoseconds);
        (about.clock.kind, offset, about.machine.boot_id)
    };
    assert_eq!(described("monotonic"), (ClockKind::Monotonic, Some(7), None));
    assert_eq!(described("perf clock"), (ClockKind::Unknown, None, None));
}

/// A CTF 2 trace with no events, whose clock counts milliseconds.
fn described_clock(properties: &str) -> syncline_event::About {
    let metadata = format!(
        "\u{1e}{{\"type\": \"preamble\", \"version\": 2}}\n\
         \u{1e}{{\"type\": \"clock-class\", \"id\": \"c\", \"frequency\": 1000, {properties}}}\n"
    );
    open(&trace(metadata, &[])).about().clone()
}

#[test]
fn a_clocks_precision_widens_its_stamps_both_ways() {
    let old = open(&trace(tsdl("clock { name = c; precision = 40; };"), &[])).about().clone();
    for about in [old, described_clock(r#""precision": 40"#)] {
        assert_eq!((about.clock.resolution, about.clock.rounding), (41, syncline_event::Rounding::Either));
    }
}

#[test]
fn clocks_share_an_origin_only_if_it_or_they_are_identified_alike() {
    let origin = |properties: &str| described_clock(properties).declared.origin;
    let power_on = r#""origin": {"name": "power-on", "uid": "7"}"#;
    let offset = r#""offset-from-origin": {"seconds": -2, "cycles": 5}, "accuracy": 3"#;
    let a = origin(&format!(r#""name": "a", "uid": "1", {power_on}, {offset}"#)).unwrap();
    let b = origin(power_on).unwrap();
    assert_eq!((&a.id, a.offset, a.accuracy), (&b.id, -1_995_000_000, Some(3_000_000)));
    assert!(a.clock.is_some() && b.clock.is_none() && b.accuracy.is_none());

    let alone = origin(r#""name": "power-on", "uid": "7""#).unwrap();
    assert_ne!(alone.id, b.id, "a clock is not an origin of the same name");
    assert_ne!(alone.id, origin(r#""namespace": "x", "name": "power-on", "uid": "7""#).unwrap().id);
    assert_eq!(origin(r#""uid": "7""#), None);
    assert_eq!(origin(r#""name": "a", "uid": "7", "origin": "unix-epoch""#), None);
}
