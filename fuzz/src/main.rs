//! One libFuzzer program for every parser. `FUZZ_TARGET` says which; see `README.md`.

#![no_main]

mod filters;
mod readers;
mod seeds;
mod watchdog;

use std::env;
use std::sync::LazyLock;
use std::time::Duration;

/// Divides an input that stands for several files or arguments.
const DIVIDER: &[u8] = b"\n@@\n";

struct Target {
    name: &'static str,
    run: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
    /// The folder, below `crates`, whose string literals make the dictionary.
    sources: &'static str,
}

const fn target(
    name: &'static str,
    run: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
    sources: &'static str,
) -> Target {
    Target { name, run, seeds, sources }
}

static TARGETS: [Target; 15] = [
    target("trace-dat", readers::trace_dat, seeds::ftrace::files, "ftrace/src/dat"),
    target("print-format", readers::print_format, seeds::ftrace::formats, "tracepoint/src"),
    target("tsdl", readers::ctf, seeds::ctf::tsdl, "ctf/src"),
    target("ctf2", readers::ctf, seeds::ctf::json, "ctf/src/metadata"),
    target("ctf-stream", readers::ctf_stream, seeds::ctf::streams, "ctf/src/layout"),
    target("log", readers::log, seeds::logs, "log/src"),
    target("filter", filters::filter, seeds::filters, "timeline/src"),
    target("pcap", readers::capture, seeds::captures, "pcap/src"),
    target("clock-log", readers::clock_log, seeds::clock_logs, "clocklog/src"),
    target("perf", readers::perf, seeds::perf::files, "perf/src"),
    target("perfetto", readers::perfetto, seeds::perfetto::files, "perfetto/src"),
    target("ftrace-text", readers::ftrace_text, seeds::ftrace_texts, "ftrace/src/text"),
    target("otlp", readers::otlp, seeds::otlp_files, "spans/src/otlp"),
    target("chrome", readers::chrome, seeds::chrome_traces, "spans/src/chrome"),
    target("archive", readers::any_file, seeds::archives, "input/src"),
];

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        eprintln!("The targets are: {}.", TARGETS.each_ref().map(|target| target.name).join(", "));
        std::process::exit(2)
    })
});

/// The parts of an input. Missing ones are empty, and the last takes all that is left.
fn parts<const N: usize>(mut input: &[u8]) -> [&[u8]; N] {
    std::array::from_fn(|index| {
        let end = input.windows(DIVIDER.len()).position(|word| word == DIVIDER).filter(|_| index + 1 < N);
        let (part, rest) = input.split_at(end.unwrap_or(input.len()));
        input = rest.get(DIVIDER.len()..).unwrap_or_default();
        part
    })
}

fn start() {
    if let Some(folder) = env::var_os("FUZZ_WRITE_SEEDS") {
        seeds::write(&TARGET, folder.as_ref());
        std::process::exit(0);
    }
    let seconds = env::var("FUZZ_SECONDS").map(|text| text.parse().expect("a whole number of seconds"));
    watchdog::start(seconds.map_or(Duration::MAX, Duration::from_secs));
}

libfuzzer_sys::fuzz_target!(init: start(), |input: &[u8]| watchdog::watch(|| (TARGET.run)(input)));
