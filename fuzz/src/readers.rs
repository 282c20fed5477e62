//! Targets that open a file and ask it for everything. Any error is a fine answer.

use std::fs::{self, File};
use std::hint::black_box;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;

use jiff::tz::TimeZone;
use rustix::fs::{MemfdFlags, memfd_create};
use syncline_clock::{Placed, Stamp, Time};
use syncline_clocklog::ClockLog;
use syncline_ctf::Ctf;
use syncline_event::{Block, Completion, Dater, Event, ReadError, Source, Survey, Tally};
use syncline_ftrace::{FtraceText, TraceDat};
use syncline_log::Log;
use syncline_pcap::Capture;
use syncline_perf::Perf;
use syncline_perfetto::Perfetto;
use syncline_tracepoint::{Abi, ByteOrder, EventFormat, Tracepoints};

use crate::{parts, seeds};

static NEW_YORK: LazyLock<TimeZone> = LazyLock::new(|| TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap());

pub fn trace_dat(input: &[u8]) {
    black_box(syncline_ftrace::recognises(input));
    for source in accepted(TraceDat::open(Path::new("trace.dat"), in_memory(input))).unwrap_or_default() {
        read_all(&source);
        black_box(source.tables());
    }
}

/// The subsystem, the format, an event, `printk_formats` and `kallsyms`.
pub fn print_format(input: &[u8]) {
    let [system, text, event, strings, symbols] = parts(input);
    let (system, text) = (String::from_utf8_lossy(system), String::from_utf8_lossy(text));
    for (order, long_bytes) in [(ByteOrder::Little, 8), (ByteOrder::Big, 4)] {
        let abi = Abi { order, long_bytes };
        let Some(format) = EventFormat::parse(&system, &text, abi) else { return };
        let (fields, strings, symbols) = (format.fields.len(), strings.to_vec(), symbols.to_vec());
        let tracepoints =
            Tracepoints::new(abi, vec![format]).with_strings(|| strings).with_symbols(|| symbols);
        black_box(tracepoints.identify(event));
        for index in 0..fields {
            black_box((tracepoints.field(0, index, event), tracepoints.integer(0, index, event)));
            black_box(tracepoints.decoded(0, index, event));
        }
        tracepoints.write_text(0, event, black_box(&mut Vec::new()));
    }
}

/// The metadata, in either language, and two streams.
pub fn ctf(input: &[u8]) {
    read_ctf(parts(input));
}

/// A byte that picks sound metadata, and two streams.
pub fn ctf_stream(input: &[u8]) {
    static METADATA: LazyLock<Vec<Vec<u8>>> =
        LazyLock::new(|| seeds::ctf::traces().into_iter().map(|[metadata, _]| metadata).collect());
    let Some((&choice, streams)) = input.split_first() else { return };
    let [first, second] = parts(streams);
    read_ctf([&METADATA[usize::from(choice) % METADATA.len()], first, second]);
}

fn read_ctf(files: [&[u8]; 3]) {
    let folder = std::env::temp_dir().join(format!("ctf-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    for (name, bytes) in ["metadata", "channel_0", "channel_1"].into_iter().zip(files) {
        fs::write(folder.join(name), bytes).unwrap();
    }
    black_box(syncline_ctf::is_trace(&folder));
    accepted(Ctf::open(&[folder])).iter().flatten().for_each(|source| read_all(source));
}

/// The log, `--time-format`, and `--date-order` or `--log-unit`.
pub fn log(input: &[u8]) {
    let [text, format, word] = parts(input);
    let options = syncline_log::Options {
        time_format: (!format.is_empty()).then(|| String::from_utf8_lossy(format).into_owned()),
        date_order: String::from_utf8_lossy(word).parse().ok(),
        unit: String::from_utf8_lossy(word).parse().ok(),
        ..Default::default()
    };
    black_box(syncline_log::recognises(text));
    accepted(Log::open(Path::new("app.log"), in_memory(text), &options)).inspect(|log| read_all(log));
}

pub fn capture(input: &[u8]) {
    black_box(syncline_pcap::recognises(input));
    accepted(Capture::open(Path::new("net.pcap"), in_memory(input))).inspect(|capture| read_all(capture));
}

pub fn clock_log(input: &[u8]) {
    black_box(syncline_clocklog::recognises(input));
    accepted(ClockLog::open(Path::new("clocks.log"), in_memory(input))).inspect(|log| read_all(log));
}

pub fn perf(input: &[u8]) {
    black_box(syncline_perf::recognises(input));
    accepted(Perf::open(Path::new("perf.data"), in_memory(input), &Default::default()))
        .inspect(|perf| read_all(perf));
}

pub fn perfetto(input: &[u8]) {
    black_box(syncline_perfetto::recognises(input));
    let sources = accepted(Perfetto::open(Path::new("trace.pftrace"), in_memory(input)));
    sources.iter().flatten().for_each(|source| read_all(source));
}

pub fn ftrace_text(input: &[u8]) {
    black_box(syncline_ftrace::recognises_text(input));
    accepted(FtraceText::open(Path::new("trace"), in_memory(input))).inspect(|trace| read_all(trace));
}

/// The file is also written back, which must give sound JSON.
pub fn otlp(input: &[u8]) {
    black_box(syncline_spans::detect(input));
    let hosts =
        accepted(syncline_spans::open_otlp(Path::new("spans.jsonl"), in_memory(input))).unwrap_or_default();
    hosts.iter().for_each(|host| read_all(host));
    let Some(host) = hosts.first().and_then(|host| host.otlp()) else { return };
    let place = |_, stamp: Stamp| Placed { time: Time(stamp.get() + 1), error: Some(1) };
    for keeps in [None, Some(&(|serial: u64| serial % 2 == 1) as &dyn Fn(u64) -> bool)] {
        let mut out = Vec::new();
        host.file
            .rewrite(&syncline_spans::Correction { place: &place, keeps, reference: "web" }, &mut out)
            .unwrap();
        for line in out.split_inclusive(|&byte| byte == b'\n') {
            serde_json::from_slice::<&serde_json::value::RawValue>(line).unwrap();
        }
    }
}

pub fn chrome(input: &[u8]) {
    black_box(syncline_spans::detect(input));
    accepted(syncline_spans::open_chrome(Path::new("trace.json"), in_memory(input)))
        .iter()
        .flatten()
        .for_each(|part| read_all(part));
}

/// An archive, a compressed file, or whatever else its first bytes say.
pub fn any_file(input: &[u8]) {
    let path = std::env::temp_dir().join(format!("file-{}", std::process::id()));
    fs::write(&path, input).unwrap();
    accepted(syncline_input::open(&[path], &Default::default()))
        .iter()
        .flatten()
        .for_each(|input| read_all(&*input.source));
}

pub fn in_memory(bytes: &[u8]) -> File {
    let file = File::from(memfd_create("input", MemfdFlags::empty()).unwrap());
    file.write_all_at(bytes, 0).unwrap();
    file
}

/// Most allocations past the limit abort, but those of `read_to_end` come back as errors.
fn accepted<T>(result: Result<T, ReadError>) -> Option<T> {
    result.inspect_err(|error| assert!(!error.to_string().ends_with("out of memory"), "{error}")).ok()
}

fn read_all(source: &dyn Source) {
    let completion = Completion {
        zone: Some(NEW_YORK.clone()),
        year: Some(2024),
        date: Some(jiff::civil::date(2024, 11, 3)),
    };
    let mut dater = source.about().declared.calendar.map(|calendar| Dater::new(calendar, completion));
    let (mut survey, mut block, mut text) = (Survey::empty(source), Block::default(), Vec::new());
    for index in 0..source.block_count() {
        if accepted(source.read_block(index, &mut block)).is_none() {
            continue;
        }
        for (ordinal, event) in (survey.events..).zip(block.events()) {
            read_event(source, event, &mut text);
            if let Some((dater, stamp)) = dater.as_mut().zip(event.record.stamp) {
                dater.observe(ordinal, stamp);
                black_box(dater.utc(ordinal, stamp).ok());
            }
        }
        survey.add(Tally::of(source, &block));
    }
}

fn read_event(source: &dyn Source, event: Event, text: &mut Vec<u8>) {
    for index in 0..source.kind(event).fields.len() {
        black_box((source.field(event, index), source.integer(event, index)));
        black_box((source.decoded(event, index), source.shows_bare_hex(event.record.kind, index)));
    }
    source.visit_fields(event, &mut |name, value| drop(black_box((name, value))));
    text.clear();
    source.write_text(event, text);
    black_box((source.comm(event), source.stack(event), source.stored_bytes(event)));
    black_box((source.span_edge(event), source.packet(event)));
    black_box(event.record.tid.map(|tid| (source.thread_name(tid), source.process_of(tid))));
}
