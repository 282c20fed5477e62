//! Seeds in the Common Trace Format.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../../crates/ctf/tests/ctf/build.rs"]
mod build;

use std::fs;

use super::{in_project, written};
use crate::{DIVIDER, parts};
use build::Packet;

/// Metadata, and a stream that it describes.
pub fn traces() -> Vec<[Vec<u8>; 2]> {
    let late = Packet { discarded: 3, events: vec![(1 << 30, "late".into())], ..Packet::numbered(5) };
    let packets = build::stream([Packet::numbered(0), Packet::numbered(1), late]);
    let samples = ["lttng-two-clocks", "lttng-ctf2"].map(|sample| {
        let read = |name| fs::read(in_project(&format!("samples/{sample}/ust/uid/0/64-bit/{name}"))).unwrap();
        [read("metadata"), read("channel0_1")[..400].to_vec()]
    });
    let written = written("ctf").into_iter().map(|seed| parts(&seed).map(<[u8]>::to_vec));
    written.chain([[build::lttng(7, "").into_bytes(), packets]]).chain(samples).collect()
}

pub fn tsdl() -> Vec<Vec<u8>> {
    traces().into_iter().filter(|trace| !is_json(trace)).map(|trace| trace.join(DIVIDER)).collect()
}

pub fn json() -> Vec<Vec<u8>> {
    traces().into_iter().filter(is_json).map(|trace| trace.join(DIVIDER)).collect()
}

pub fn streams() -> Vec<Vec<u8>> {
    (0..)
        .zip(traces())
        .map(|(choice, [_, stream])| [&[choice][..], &stream, DIVIDER, &stream].concat())
        .collect()
}

fn is_json([metadata, _]: &[Vec<u8>; 2]) -> bool {
    String::from_utf8_lossy(metadata).contains("\"preamble\"")
}
