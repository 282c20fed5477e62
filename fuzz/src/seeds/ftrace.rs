//! Seeds for trace.dat and the kernel's event formats.

use std::collections::BTreeMap;
use std::fs::File;

use syncline_clock::Rate;
use syncline_event::{Block, Guest, HostShift, ShiftSample, Source, WallOffset};
use syncline_ftrace::TraceDat;
use syncline_ftrace::write::{Buffer, Compression, Header, Tables, Version, Writer};
use syncline_tracepoint::{Abi, ByteOrder, EventFormat};

use super::{in_project, literals};
use crate::DIVIDER;

/// The fields that the tests of print formats use, and one of each other kind.
const FIELDS: &str = "name: e\nID: 257\nformat:\n\
    field:int common_pid;offset:4;size:4;signed:1;\n\
    field:int minus;offset:8;size:4;signed:1;\n\
    field:unsigned int big;offset:12;size:4;signed:0;\n\
    field:u64 address;offset:16;size:8;signed:0;\n\
    field:u8 bytes[16];offset:24;size:16;signed:0;\n\
    field:char name[4];offset:40;size:4;signed:1;\n\
    field:__data_loc cpumask_t cpus;offset:44;size:4;signed:0;\n";
const EVENT: &[u8] = b"\x01\x01\0\0\x07\0\0\0\x10\x10\0\0\0\0\0\0\x20\0\0\0\0\0\0\0\
    \x02\0\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0\x01abc\0\x18\0\x08\0";
const STRINGS: &[u8] = b"0x20 : \"%c %lld %s %*hd %pI4 %ps\\n\"\n";
const SYMBOLS: &[u8] = b"2000 T last\n1000 t first\t[module]\n";

pub fn files() -> Vec<Vec<u8>> {
    let sevens = [Compression::None, Compression::Zlib, Compression::Zstd].map(Version::Seven);
    let abis =
        [(ByteOrder::Little, 8), (ByteOrder::Big, 4)].map(|(order, long_bytes)| Abi { order, long_bytes });
    sevens.into_iter().chain([Version::Six]).flat_map(|version| abis.map(|abi| file(version, abi))).collect()
}

fn file(version: Version, abi: Abi) -> Vec<u8> {
    let format = format!("{FIELDS}print fmt: \"%ps %s\", REC->minus, REC->address\n");
    let buffer = |(name, clock)| Buffer { page_bytes: 128, ..Buffer::new(name, clock) };
    let mut header = Header {
        version,
        abi,
        formats: vec![EventFormat::parse("test", &format, abi).unwrap()],
        tables: Tables { symbols: SYMBOLS.into(), strings: STRINGS.into(), thread_names: b"7 sh\n".into() },
        tsc_rate: Rate::from_mult_shift(715_827_883, 31),
        buffers: [("", "x86-tsc"), ("timers", "mono")].map(buffer).into(),
        ..Header::default()
    };
    header.machine.hostname = Some("web".into());
    header.machine.cpus = Some(2);
    let sample = ShiftSample { stamp: 10, offset: -3, scaling: 5 << 46, fraction_bits: 48 };
    let declared = &mut header.declared;
    (declared.trace_id, declared.offset) = (Some(1), -1500);
    declared.host_shift = Some(HostShift { host_trace_id: 9, interpolate: true, cpus: vec![vec![sample]] });
    declared.guests.push(Guest { name: "leaf".into(), trace_id: 4, vcpus: vec![(0, 501)] });
    declared.wall_offsets.push(WallOffset { nanoseconds: 1 << 60, measured_at: None, origin: "" });

    let mut writer = Writer::new(header, &std::env::temp_dir()).unwrap();
    writer.lost(0, 1, Some(3)).unwrap();
    for (buffer, cpu, stamp) in [(0, 0, 5), (0, 0, 1 << 30), (0, 0, 9), (0, 1, 6), (1, 0, 7)] {
        writer.event(buffer, cpu, stamp, &EVENT[..if buffer == 0 { 28 } else { 48 }]).unwrap();
    }
    let mut bytes = Vec::new();
    writer.finish(&mut bytes).unwrap();
    bytes
}

/// The print formats of the tests, and a kernel's short formats, with a real event where there is one.
pub fn formats() -> Vec<Vec<u8>> {
    let seed = |system: &str, text: &str, event: &[u8]| {
        [system.as_bytes(), text.as_bytes(), event, STRINGS, SYMBOLS].join(DIVIDER)
    };
    let path = in_project("samples/ptp-slew/host.dat");
    let trace = TraceDat::open(&path, File::open(&path).unwrap()).unwrap().remove(0);
    let mut block = Block::default();
    trace.read_block(0, &mut block).unwrap();
    let events = BTreeMap::from_iter(block.events().map(|event| (event.record.kind, event.payload())));

    let formats = (0..).zip(trace.tracepoints().formats()).filter(|(_, format)| format.text.len() < 1500);
    let real =
        formats.map(|(kind, format)| seed(&format.system, &format.text, events.get(&kind).unwrap_or(&EVENT)));
    let tested = literals("tracepoint/tests/print.rs").into_iter().filter(|text| text.starts_with('"'));
    tested.map(|source| seed("test", &format!("{FIELDS}print fmt: {source}"), EVENT)).chain(real).collect()
}
