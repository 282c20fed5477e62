use syncline_event::{ClockKind, Domain};

use crate::*;

const BEGIN: u64 = 1;
const END: u64 = 2;
const INSTANT: u64 = 3;

fn interned(table: u64, id: u64, text: &str) -> Message {
    bytes(table, number(1, id).bytes(2, text))
}

/// What Perfetto's SDK starts a sequence with: a thread's track, and stamps as differences in microseconds.
fn start(boot: u64) -> [Message; 2] {
    let incremental = number(1, 64).number(2, boot / 1000).number(3, 1).number(4, 1000);
    let defaults = number(58, 64).bytes(11, number(11, 50));
    let track = number(1, 50).bytes(4, number(1, 4).number(2, 5).bytes(5, "worker"));
    [
        number(10, 3)
            .number(13, 1)
            .bytes(59, defaults)
            .bytes(6, clocks(&[(BOOT, boot)]).bytes(1, incremental).number(2, BOOT)),
        number(10, 3).number(8, 1).bytes(60, track),
    ]
}

fn track_event(delta: u64, event: Message) -> Message {
    number(10, 3).number(13, 2).number(8, delta).bytes(11, event)
}

#[test]
fn the_sdks_encoding_gives_named_slices_on_their_thread() {
    let names =
        joined([interned(1, 1, "db"), interned(2, 1, "query"), interned(3, 1, "rows"), interned(29, 1, "x")]);
    let nested =
        bytes(10, "plan").bytes(11, bytes(10, "keys").bytes(12, number(17, 1)).bytes(12, number(2, 1)));
    let begin =
        number(9, BEGIN).number(10, 1).number(3, 1).bytes(4, number(1, 1).number(4, 3)).bytes(4, nested);
    let sources = open(start(7_000_400).into_iter().chain([
        track_event(2, begin).bytes(12, names),
        track_event(1, number(9, INSTANT).bytes(23, "hit").bytes(4, bytes(10, "name").bytes(6, "index"))),
        bytes(60, number(1, 60).bytes(2, "requests")).number(10, 3),
        bytes(60, number(1, 61).bytes(2, "depth").bytes(8, "")).number(10, 3),
        track_event(
            1,
            number(9, BEGIN).number(11, 60).bytes(23, "get").bytes(4, bytes(10, "name").bytes(6, "a")),
        ),
        track_event(1, number(9, 4).number(11, 61).number(30, 9)),
        track_event(7_100_000, number(9, END).number(11, 60)).number(58, BOOT),
        track_event(4, number(9, END)),
    ]));
    let [source] = &sources[..] else { panic!("not one source") };
    let expected = [
        r#"7003000 5 begin query category=db rows=3 plan={"keys":["x",true]}"#,
        "7004000 5 hit name=index",
        "7005000 ? begin get track=requests args.name=a",
        "7006000 ? depth value=9",
        "7100000 ? end track=requests",
        "7010000 5 end query",
    ];
    assert_eq!(lines(source), expected);
    assert_eq!(edges(source), ["Begin query", "Begin get#", "End #", "End query"]);
    let about = source.about();
    assert_eq!(
        (about.domain, about.clock.kind, about.clock.resolution),
        (Domain::User, ClockKind::Boot, 1000)
    );
    assert_eq!((source.thread_name(5), source.process_of(5)), (Some("worker"), Some(4)));
}

#[test]
fn differences_after_a_gap_are_left_out_until_the_writer_starts_again() {
    let mark = |name| track_event(1, number(9, INSTANT).bytes(23, name));
    let careless = number(10, 3).number(8, 1).number(58, 64).bytes(11, number(9, INSTANT));
    let packets = [
        &start(1_000_000)[..],
        &[mark("a"), mark("b").number(42, 1), careless],
        &start(2_000_000),
        &[mark("c")],
    ];
    let sources = open(packets.concat());
    assert_eq!(lines(&sources[0]), ["1002000 5 a", "lost", "2002000 5 c"]);
    assert_eq!(sources[0].about().notices.len(), 2);
}

#[test]
fn a_programs_own_clock_is_a_source_with_no_bound() {
    let mark = |stamp, clock| {
        number(10, 3).number(8, stamp).number(58, clock).bytes(11, number(9, INSTANT).bytes(23, "a"))
    };
    let sources = open([
        bytes(6, clocks(&[(BOOT, 1000), (200, 50)]).number(2, BOOT)).number(10, 3),
        mark(60, 200),
        mark(1020, BOOT),
        mark(30, 3),
    ]);
    let seen = |source: &Perfetto| {
        (source.about().part.clone(), source.about().declared.doubt.is_some(), lines(source).concat())
    };
    let expected = [
        (None, false, "30 ? a"),
        (Some("tracks-boot"), false, "1020 ? a"),
        (Some("tracks-custom-boot"), true, "1010 ? a"),
    ];
    assert!(sources.iter().map(seen).eq(expected.map(|it| (it.0.map(Into::into), it.1, it.2.into()))));
}

#[test]
fn a_trace_with_no_snapshot_is_on_no_known_clock() {
    let sources = open([number(10, 3).number(8, 5).bytes(11, number(9, INSTANT))]);
    assert_eq!(sources[0].about().clock.kind, ClockKind::Unknown);
}

#[test]
fn chromes_older_events_have_their_own_stamps_and_phases() {
    let legacy =
        |delta, name, legacy| number(10, 3).bytes(11, number(1, delta).bytes(23, name).bytes(6, legacy));
    let sources = open([
        number(10, 3).number(41, 1).bytes(44, number(1, 4).number(2, 5).number(6, 100)),
        legacy(1, "a", number(2, b'B'.into())),
        legacy(1, "b", number(2, b'X'.into()).number(3, 7)),
        legacy(9, "a", number(2, b'E'.into())),
    ]);
    assert_eq!(edges(&sources[0]), ["Begin a", "Begin b#", "End b#", "End a"]);
    let stamps: Vec<_> = lines(&sources[0]).iter().map(|line| line[..8].to_owned()).collect();
    assert_eq!(stamps, ["101000 5", "102000 5", "109000 5", "111000 5"]);
    assert_eq!(sources[0].about().clock.kind, ClockKind::Monotonic);
}

#[test]
fn threads_in_containers_get_the_kernels_ids() {
    let program = |sequence, pid, name| {
        let packet = number(10, sequence).number(79, pid);
        let track = number(1, sequence).bytes(4, number(1, 1).number(2, 2).bytes(5, name));
        [
            packet.clone().bytes(60, track),
            packet.number(8, 5).bytes(11, number(9, INSTANT).number(11, sequence)),
        ]
    };
    let list = |pid| {
        let thread = number(1, pid + 1).number(3, pid).number(4, 2);
        bytes(2, bytes(1, number(1, pid).number(6, 1)).bytes(2, thread))
    };
    let sources = open([program(3, 700, "web"), program(4, 800, "db"), [list(700), list(800)]].concat());
    assert_eq!(lines(&sources[0]), ["5 701 instant", "5 801 instant"]);
    let threads = [701, 801, 2].map(|tid| sources[0].thread_name(tid).zip(sources[0].process_of(tid)));
    assert_eq!(threads, [Some(("web", 700)), Some(("db", 800)), None]);
}

#[test]
fn a_counter_is_scaled_to_its_unit() {
    let track = bytes(60, number(1, 61).bytes(2, "bytes").bytes(8, number(4, 1024))).number(10, 3);
    let value = number(10, 3).number(8, 5).bytes(11, number(9, 4).number(11, 61).number(30, 2));
    assert_eq!(lines(&open([track, value])[0]), ["5 ? bytes value=2048"]);
}
