//! What the writer writes, the reader reads: in the forms that no real recording here has.

use std::io::ErrorKind;
use std::path::Path;

use syncline_clock::Rate;
use syncline_event::{
    Block, ClockKind, Declared, Guest, HostShift, ShiftSample, Source, Survey, Value, WallOffset,
};
use syncline_ftrace::TraceDat;
use syncline_ftrace::write::{Buffer, Compression, Header, Tables, Version, Writer};
use syncline_tracepoint::{Abi, ByteOrder, EventFormat};

const VERSIONS: [Version; 4] = [
    Version::Six,
    Version::Seven(Compression::None),
    Version::Seven(Compression::Zlib),
    Version::Seven(Compression::Zstd),
];

/// Every version in both byte orders, with 32 and 64 bits.
fn headers() -> impl Iterator<Item = Header> {
    let abis =
        [ByteOrder::Little, ByteOrder::Big].map(|order| [4, 8].map(|long_bytes| Abi { order, long_bytes }));
    abis.into_iter().flatten().flat_map(|abi| {
        VERSIONS.map(|version| Header { version, abi, formats: vec![arm64_exit(abi)], ..Header::default() })
    })
}

fn arm64_exit(abi: Abi) -> EventFormat {
    let text = format!(
        "name: kvm_exit\nID: 300\nformat:\n\
         \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
         \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\
         \tfield:int ret;\toffset:8;\tsize:4;\tsigned:1;\n\
         \tfield:unsigned int esr_ec;\toffset:12;\tsize:4;\tsigned:0;\n\
         \tfield:unsigned long vcpu_pc;\toffset:16;\tsize:{};\tsigned:0;\n\n\
         print fmt: \"ret=%d class=0x%04x pc=%ps\", REC->ret, REC->esr_ec, (void *)REC->vcpu_pc\n",
        abi.long_bytes
    );
    EventFormat::parse("kvm", &text, abi).unwrap()
}

fn exit_payload(abi: Abi, tid: i32, ret: i32, class: u32, pc: u64) -> Vec<u8> {
    let fields =
        [(2, 300), (2, 0), (4, tid as u64), (4, ret as u64), (4, class.into()), (abi.long_bytes, pc)];
    let bytes = |(size, value): (usize, u64)| match abi.order {
        ByteOrder::Little => value.to_le_bytes()[..size].to_vec(),
        ByteOrder::Big => value.to_be_bytes()[8 - size..].to_vec(),
    };
    fields.into_iter().flat_map(bytes).collect()
}

fn writer(header: &Header) -> Writer {
    Writer::new(header.clone(), &std::env::temp_dir()).unwrap()
}

fn reopen(writer: Writer) -> Vec<TraceDat> {
    let mut file = tempfile::tempfile().unwrap();
    writer.finish(&mut file).unwrap();
    let sources = TraceDat::open(Path::new("written.dat"), file).unwrap();
    assert!(sources.iter().all(|source| source.about().notices.is_empty()));
    sources
}

fn blocks(source: &TraceDat) -> impl Iterator<Item = Block> {
    (0..source.block_count()).map(|index| {
        let mut block = Block::default();
        source.read_block(index, &mut block).unwrap();
        block
    })
}

/// Each event's instance, CPU, stamp and bytes.
fn events(source: &TraceDat) -> Vec<(String, u32, u64, Vec<u8>)> {
    let mut events = Vec::new();
    for block in blocks(source) {
        let instance = source.instance(block.stream).unwrap_or_default();
        events.extend(block.events().map(|event| {
            let (cpu, stamp) = (event.record.cpu.unwrap(), event.record.stamp.unwrap().get() as u64);
            (instance.to_owned(), cpu, stamp, event.payload().to_vec())
        }));
    }
    events
}

#[test]
fn events_of_any_size_and_spacing_survive_in_every_layout() {
    for (seed, mut header) in (0..).zip(headers()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        header.buffers[0].page_bytes = [1024, 4096, 16384][seed as usize % 3];
        let page_bytes = if header.version == Version::Six { header.buffers[0].page_bytes } else { 8192 };
        header.buffers.push(Buffer { page_bytes, ..Buffer::new("extra", "local") });
        let (mut writer, mut written, mut stamp) = (writer(&header), Vec::new(), 1u64 << 40);
        for _ in 0..3000 {
            stamp = match rng.u8(..50) {
                0 => stamp + rng.u64((1 << 27) - 2..1 << 34),
                1 => stamp - rng.u64(1..1 << 30),
                // Beyond the 59 bits of an absolute stamp, and back.
                2 => stamp ^ (1 << 60),
                _ => stamp + rng.u64(..5000),
            };
            let (buffer, cpu) = (rng.usize(..2), [1, 2, 7][rng.usize(..3)]);
            let words = if rng.u8(..10) == 0 { rng.usize(27..250) } else { rng.usize(..30) };
            let payload: Vec<u8> = (0..4 * words).map(|_| rng.u8(..)).collect();
            writer.event(buffer, cpu, stamp, &payload).unwrap();
            written.push((header.buffers[buffer].name.clone(), cpu, stamp, payload));
        }
        written.sort_by_key(|(instance, cpu, ..)| (instance.clone(), *cpu));
        assert!(events(&reopen(writer)[0]) == written, "{:?} {:?}", header.version, header.abi);
    }
}

#[test]
fn an_arm64_exit_has_its_fields_names_and_symbols_in_every_layout() {
    for mut header in headers() {
        let symbols = b"80001000 T cpu_do_idle\n80002000 T next\n".to_vec();
        header.tables = Tables { symbols, strings: Vec::new(), thread_names: b"70000 CPU 0/KVM\n".to_vec() };
        let mut writer = writer(&header);
        writer.event(0, 0, 5, &exit_payload(header.abi, 70_000, -2, 1, 0x8000_1010)).unwrap();
        let source = reopen(writer).remove(0);
        let block = blocks(&source).next().unwrap();
        let (event, mut text) = (block.event(0), Vec::new());
        source.write_text(event, &mut text);
        assert_eq!(String::from_utf8(text).unwrap(), "ret=-2 class=0x0001 pc=cpu_do_idle");
        assert_eq!(
            [0, 2].map(|index| source.field(event, index)),
            [Value::Signed(-2), Value::Unsigned(0x8000_1010)]
        );
        assert_eq!(source.comm(event).as_deref(), Some("CPU 0/KVM"));
        assert_eq!(source.tables(), header.tables);
    }
}

#[test]
fn losses_keep_their_place_and_count() {
    for header in headers() {
        let (mut writer, payload) = (writer(&header), exit_payload(header.abi, 1, 0, 0, 0));
        for stamp in 1..=1000 {
            match stamp {
                1 => writer.lost(0, 2, None).unwrap(),
                400 => [30, 12].into_iter().try_for_each(|count| writer.lost(0, 2, Some(count))).unwrap(),
                _ => {}
            }
            writer.event(0, 2, stamp, &payload).unwrap();
        }
        writer.lost(0, 2, Some(7)).unwrap();
        let survey = Survey::of(&reopen(writer)[0]).unwrap();
        let losses: Vec<_> = survey.losses.iter().map(|loss| (loss.cpu, loss.ordinal, loss.count)).collect();
        assert_eq!(losses, [(Some(2), 0, None), (Some(2), 399, Some(42)), (Some(2), 1000, Some(7))]);
        assert_eq!(survey.events, 1000);
    }
}

#[test]
fn a_scaled_tsc_and_offsets_that_differ_by_cpu_are_declared() {
    let sample = |stamp, offset| ShiftSample { stamp, offset, scaling: 5 << 46, fraction_bits: 48 };
    let cpus = vec![vec![sample(10, -1 << 50), sample(1 << 55, 3)], vec![], vec![sample(12, 77)]];
    let declared = Declared {
        trace_id: Some(u64::MAX - 1),
        host_shift: Some(HostShift { host_trace_id: 9, interpolate: false, cpus }),
        guests: vec![Guest { name: "leaf".into(), trace_id: 4, vcpus: vec![(0, 501), (1, 499)] }],
        offset: -1500,
        ..Declared::default()
    };
    for mut header in headers() {
        (header.declared, header.tsc_rate) = (declared.clone(), Rate::from_mult_shift(715_827_883, 31));
        header.buffers[0].clock = "x86-tsc".into();
        header.machine.hostname = Some("web".into());
        header.machine.kernel_release = Some("6.1.0".into());
        header.machine.architecture = Some("x86_64".into());
        header.machine.cpus = Some(3);
        let source = reopen(writer(&header)).remove(0);
        assert_eq!(source.about().declared, declared);
        assert_eq!(source.about().machine, header.machine);
        assert_eq!(
            (source.about().clock.kind, source.about().clock.rate),
            (ClockKind::Cycles, header.tsc_rate)
        );
    }
}

#[test]
fn the_date_is_kept_to_the_microsecond() {
    let mut header = Header::default();
    let wall = WallOffset { nanoseconds: 1_700_000_000_123_456_789, measured_at: None, origin: "" };
    header.declared.wall_offsets.push(wall);
    assert_eq!(
        reopen(writer(&header))[0].about().declared.wall_offsets[0].nanoseconds,
        1_700_000_000_123_456_000
    );
}

#[test]
fn instances_on_two_clocks_open_as_two_sources() {
    for mut header in headers() {
        header.buffers.push(Buffer::new("timers", "mono"));
        let mut writer = writer(&header);
        (0..2).try_for_each(|buffer| writer.event(buffer, 0, 5, &[0; 8])).unwrap();
        let clocks: Vec<_> = reopen(writer).iter().map(|source| source.about().clock.kind).collect();
        assert_eq!(clocks, [ClockKind::Local, ClockKind::Monotonic]);
    }
}

#[test]
fn the_largest_event_fills_a_page_and_a_larger_one_is_refused() {
    let mut writer = writer(&Header::default());
    assert_eq!(writer.event(0, 0, 1, &[1; 4073]).unwrap_err().kind(), ErrorKind::InvalidInput);
    writer.lost(0, 0, Some(3)).unwrap();
    writer.event(0, 0, 1, &[1; 4072]).unwrap();
    let source = reopen(writer).remove(0);
    assert_eq!(events(&source), [(String::new(), 0, 1, vec![1; 4072])]);
    assert_eq!(Survey::of(&source).unwrap().losses[0].count, None);
}

fn refusal(writer: Writer) -> String {
    let mut file = tempfile::tempfile().unwrap();
    writer.finish(&mut file).unwrap();
    TraceDat::open(Path::new("written.dat"), file).err().unwrap().cause
}

#[test]
fn formats_that_would_fill_memory_are_refused() {
    let abi = Header::default().abi;
    let format = |system: &str, fields| {
        let text = format!("name: a\nID: 1\n{}", "field:int a;offset:0;size:4\n".repeat(fields));
        EventFormat::parse(system, &text, abi).unwrap()
    };
    let long_names = Header { formats: vec![format(&"s".repeat(4000), 0); 9000], ..Header::default() };
    assert!(refusal(writer(&long_names)).contains("limit of 32 MiB"));

    // Each clock needs a copy of them.
    let mut many_fields = Header { formats: vec![format("s", 500); 300], ..Header::default() };
    many_fields.buffers.push(Buffer::new("timers", "mono"));
    let on_clocks = |clocks| {
        let mut writer = writer(&many_fields);
        (0..clocks).try_for_each(|buffer| writer.event(buffer, 0, 5, &[0; 8])).unwrap();
        writer
    };
    assert_eq!(reopen(on_clocks(1)).len(), 1);
    assert!(refusal(on_clocks(2)).contains("fields exceed the limit"));
}

#[test]
fn nearly_empty_pages_may_expand_to_a_thousand_times_the_file() {
    let with_padding = |bytes| {
        let mut random = fastrand::Rng::with_seed(1);
        let mut header = Header::default();
        header.buffers[0].page_bytes = 1 << 20;
        header.tables.symbols = (0..bytes).map(|_| random.u8(..)).collect();
        let mut writer = writer(&header);
        (0..32).try_for_each(|cpu| writer.event(0, cpu, 5, &[0; 8])).unwrap();
        writer
    };
    assert_eq!(reopen(with_padding(20_000))[0].block_count(), 32);
    assert!(refusal(with_padding(0)).contains("expand over 1000 times"));
}

#[test]
fn a_clock_from_a_counter_of_32_khz_has_that_resolution() {
    let resolution = |hertz: u64| {
        let (header, mut rng) = (headers().next().unwrap(), fastrand::Rng::with_seed(1));
        let (mut writer, mut ticks) = (writer(&header), hertz);
        for _ in 0..100 {
            ticks += rng.u64(..hertz / 500);
            writer.event(0, 0, ticks * 1_000_000_000 / hertz, &exit_payload(header.abi, 7, 0, 0, 0)).unwrap();
        }
        reopen(writer)[0].about().clock.resolution
    };
    assert_eq!([32_768, 24_000_000].map(resolution), [30_536, 1]);
}
