use flate2::{Compression, write::ZlibEncoder};
use syncline_event::{Domain, IrqContext, Survey};
use syncline_kernel::{Schedule, Topic, Vocabulary};

use crate::*;

/// Each is a difference of stamps, a state and the next thread, which is called `a` if its id is even.
pub fn switches(all: &[[u64; 3]]) -> Message {
    let column = |value: fn(&[u64; 3]) -> u64| all.iter().map(value).collect::<Vec<_>>();
    let columns = bytes(5, "a").bytes(5, "b").packed(1, &column(|it| it[0])).packed(2, &column(|it| it[1]));
    columns.packed(3, &column(|it| it[2])).packed(4, &column(|_| 120)).packed(6, &column(|it| it[2] % 2))
}

#[test]
fn a_real_trace_has_its_events_threads_and_machine() {
    assert!(syncline_perfetto::recognises(&WEB[..4096]));
    let [source] = &try_open(WEB).unwrap()[..] else { panic!("not one source") };
    let (about, survey, vocabulary) = (source.about(), Survey::of(source).unwrap(), Vocabulary::of(source));
    let counts = [Topic::Switch, Topic::Waking, Topic::TimerExpired].map(|it| vocabulary.count(&survey, it));
    assert_eq!((counts, survey.losses.len(), &about.notices[..]), ([913, 465, 1048], 0, &[][..]));
    assert_eq!((about.domain, about.machine.cpus), (Domain::Kernel, Some(2)));
    assert_eq!(about.machine.kernel_release.as_deref(), Some("7.2.12+deb14-amd64"));
    assert_eq!((source.thread_name(1), source.process_of(1)), (Some("bash"), Some(1)));
    let [wall] = &about.declared.wall_offsets[..] else { panic!("the wall clock was not set") };
    // The two coarse clocks of a snapshot give this offset exactly.
    assert!(wall.nanoseconds.abs_diff(1_798_744_557_404_315_183 - 20_435_196_978) < 2000);

    // The timer events name their threads, so they check those that were worked out from the switches.
    let (schedule, mut block, mut checked) = (Schedule::of(source).unwrap(), Block::default(), 0);
    for index in (0..source.block_count()).rev() {
        source.read_block(index, &mut block).unwrap();
        for record in block.records.iter().filter(|it| vocabulary.topic(it.kind) == Some(Topic::TimerExpired))
        {
            let running = schedule.running(record.cpu.unwrap(), record.stamp.unwrap());
            assert!(running.is_none() || running == record.tid);
            checked += usize::from(running.is_some());
        }
    }
    assert!(checked > 1000);
    let contexts: Vec<_> = block.events().filter_map(|event| source.irq_context(event)).collect();
    assert!(contexts.contains(&IrqContext::Task) && contexts.contains(&IrqContext::Hardirq));
}

#[test]
fn compact_events_get_the_running_thread_until_events_are_lost() {
    let waking = Message::default()
        .packed(7, &[20])
        .packed(8, &[5])
        .packed(9, &[1])
        .packed(10, &[99])
        .packed(11, &[1]);
    let sources = open([
        bundle(0, bytes(4, joined([switches(&[[10, 0, 4], [10, 1, 5]]), waking]))),
        bundle(0, bytes(4, switches(&[[30, 2, 6]])).number(10, 20)),
        bundle(0, bytes(4, switches(&[[50, 1, 7]])).number(3, 1)),
        bundle(0, joined([event(70, 9, 24, number(1, 3)), bytes(4, switches(&[[80, 1, 8]])).number(10, 60)])),
    ]);
    let expected = [
        "10 ? sched_switch prev_state=R ==> next_comm=a next_pid=4 next_prio=120",
        "20 4 sched_waking comm=b pid=5 prio=99 target_cpu=1",
        "20 4 sched_switch prev_comm=a prev_pid=4 prev_prio=120 prev_state=S ==> next_comm=b next_pid=5 next_prio=120",
        "30 5 sched_switch prev_comm=b prev_pid=5 prev_prio=120 prev_state=D ==> next_comm=a next_pid=6 next_prio=120",
        "lost",
        "50 ? sched_switch prev_state=S ==> next_comm=b next_pid=7 next_prio=120",
        "lost",
        "70 9 softirq_entry vec=3 [action=NET_RX]",
        "80 9 sched_switch prev_pid=9 prev_state=S ==> next_comm=a next_pid=8 next_prio=120",
    ];
    assert_eq!(lines(&sources[0]), expected);
}

#[test]
fn an_older_trace_has_a_hole_on_every_cpu_where_packets_were_dropped() {
    let idle = |cpu, stamp| bundle(cpu, event(stamp, 0, 13, Message::default()));
    let sources =
        open([idle(0, 1).number(42, 1), idle(1, 2), idle(0, 3).number(42, 1), idle(1, 4), idle(1, 5)]);
    let kept: Vec<_> = lines(&sources[0]).iter().map(|line| line.replace(" 0 cpu_idle", "")).collect();
    assert_eq!(kept, ["1", "lost", "3", "2", "lost", "4", "5"]);
}

#[test]
fn every_encoding_gives_the_kernels_names() {
    let field = |name, number, kind| bytes(2, bytes(1, name).number(3, number).number(5, kind));
    let descriptor = joined([bytes(1, "kvm_msr"), field("ecx", 2, 4), field("error", 4, 3)]);
    let generic = bytes(1, "write_msr")
        .bytes(2, bytes(1, "msr").number(5, 0x6e0))
        .bytes(2, bytes(1, "failed").number(4, -1i64 as u64));
    let events = joined([
        event(1, 7, 65536, number(2, 0x838).number(4, -2i64 as u64)),
        event(2, 7, 327, generic),
        event(3, 7, 329, number(1, 1).number(2, 3).number(2, 16)),
        event(4, 7, 553, number(2, 99).number(3, 1)),
        event(5, 7, 45, number(1, 259 << 8 | 1).bytes(5, "W")),
        event(6, 7, 377, Message::default()),
        event(7, 7, 9999, number(1, 5).bytes(2, b"caf\xc3")),
        bytes(11, number(1, 65536).bytes(2, descriptor).bytes(3, "kvm")),
    ]);
    let sources = open([bundle(3, events).bytes(12, bytes(26, number(1, 1).bytes(2, "hrtimer_wakeup")))]);
    let expected = [
        "1 7 kvm_msr ecx=0x838 error=-2",
        "2 7 write_msr msr=0x6e0 failed=-1",
        "3 7 sys_enter id=1 args=[0x3, 0x10]",
        "4 7 hrtimer_expire_entry now=99 function=hrtimer_wakeup",
        &format!("5 7 block_rq_issue dev={} rwbs=W", 259 << 20 | 1),
        "6 7 kvm_exit",
        "7 7 perfetto_event_9999 field_1=5 field_2=caf\u{fffd}",
    ];
    assert_eq!(lines(&sources[0]), expected);
    let vocabulary = Vocabulary::of(&sources[0]);
    assert!(vocabulary.knows(Topic::VmExit) && vocabulary.architecture() == Some("x86_64"));
}

#[test]
fn atrace_markers_are_slices() {
    let texts =
        ["B|12|draw|frame\n", "C|12|queue|3\n", "S|12|load|7\n", "Error\n", "E|12\n", "F|12|load|7\n", "E\n"];
    let sources = open([bundle(0, joined(texts.map(|text| event(1, 7, 3, bytes(2, text)))))]);
    assert!(sources[0].about().has_spans);
    assert_eq!(edges(&sources[0]), ["Begin draw|frame", "Begin load#", "End ", "End load#", "End "]);
    assert_eq!(lines(&sources[0])[3], "1 7 print Error");
}

#[test]
fn compressed_packets_read_as_plain_ones() {
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflated.write_all(WEB).unwrap();
    let plain = lines(&try_open(WEB).unwrap()[0]);
    for packet in [bytes(50, deflated.finish().unwrap()), bytes(133, zstd::encode_all(WEB, 1).unwrap())] {
        let trace = trace([packet]);
        assert!(syncline_perfetto::recognises(&trace[..4096]));
        assert!(lines(&try_open(&trace).unwrap()[0]) == plain);
    }
}

#[test]
fn the_numbers_for_addresses_are_equal_only_within_a_bundle() {
    let start = |stamp, timer| event(stamp, 7, 551, number(1, timer));
    let expiry = |stamp, timer| event(stamp, 7, 553, number(1, timer));
    let sources = open([
        bundle(0, joined([start(1, 1), expiry(2, 1), start(3, 2)])),
        bundle(0, joined([expiry(4, 1), expiry(5, 2), start(6, 0xffff_8880_0000_1000)])),
    ]);
    let timers: Vec<_> =
        lines(&sources[0]).iter().map(|line| line.split_once('=').unwrap().1.to_owned()).collect();
    assert_eq!(timers, ["1", "1", "2", "3", "4", "0xffff888000001000"]);
}

#[test]
fn no_cpu_is_taken_to_cover_a_start_or_an_end_that_the_recording_lost() {
    let switch = |stamp, prev, next| event(stamp, prev, 4, number(2, prev).number(4, 1).number(6, next));
    let on = |cpu, [first, last]: [u64; 2]| bundle(cpu, joined([switch(first, 3, 4), switch(last, 4, 5)]));
    let cpus = [on(0, [10, 90]), on(1, [40, 50])];
    let with_statistic = |field| trace(cpus.iter().cloned().chain([bytes(35, bytes(1, number(field, 1)))]));
    let cut_short = [&trace(cpus.clone())[..], b"\n"].concat();
    // Whether CPU 1 is known to run something before its first event, and after its last.
    let known = |trace: Vec<u8>| {
        let source = &try_open(&trace).unwrap()[0];
        let mut schedule = Schedule::of(source).unwrap();
        schedule.extend_to_whole_span(&Survey::of(source).unwrap());
        [20, 80].map(|stamp| schedule.running(1, syncline_clock::Stamp::new(stamp).unwrap()).is_some())
    };
    assert_eq!(known(trace(cpus.clone())), [true, true]);
    assert_eq!(known(with_statistic(3)), [false, true], "overwritten");
    assert_eq!(known(with_statistic(18)), [true, false], "discarded");
    assert_eq!(known(cut_short), [true, false]);
}
