//! Seeds for perf.data.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../../crates/perf/tests/perf/writer.rs"]
mod writer;

use std::collections::BTreeMap;

use super::in_project;
use writer::Writer;

pub fn files() -> Vec<Vec<u8>> {
    let mut files = Vec::new();
    for big_endian in [false, true] {
        let mut plain = Writer { big_endian, ..Writer::new() };
        let (kernel, user_mark) = (0xffff_ffff_8100_0000, -512_i64 as u64);
        let counter = plain.words(&[31, 1 << 30, 500]);
        plain.comm(1, 7, "sh", true).fork(2, 7, 8).record(79, 0, &[&counter]);
        plain.mmap(1, 7, [0x1000, 0x1000, 0], "shop").build_id("shop", b"id");
        plain.mmap(0, u32::MAX.into(), [kernel, 0x1000, kernel], "[kernel.kallsyms]_text");
        plain.sample(3, 8, 0x1010).side_band(2, 0, 4, &[(0, 8), (30, 8)], "");
        plain.sample_with(5, 7, kernel, &[3, kernel, user_mark, 0x1020]);
        for writer in [&plain, plain.clone().compress(81, 90), plain.clone().compress(83, 90)] {
            files.extend([writer.file_form(), writer.pipe_form()]);
        }
    }
    let sample = |name| std::fs::read(in_project(&format!("samples/{name}/perf.data"))).unwrap();
    files.extend(["perf-tod", "perf-clock-step"].map(|name| cut_down(&sample(name))));
    files
}

/// Keeps the header, the features and two records of each type. No path names a file any more.
fn cut_down(file: &[u8]) -> Vec<u8> {
    let word = |at: usize| usize::from_le_bytes(file[at..at + 8].try_into().unwrap());
    let (start, end) = (word(40), word(40) + word(48));
    let (mut kept, mut counts, mut at) = (file[..start].to_vec(), BTreeMap::new(), start);
    while at < end {
        let size = word(at) >> 48;
        if *counts.entry(word(at) as u32).and_modify(|count| *count += 1).or_insert(1) <= 2 {
            kept.extend(&file[at..at + size]);
        }
        at += size;
    }
    let (dropped, features) = (end - kept.len(), file[72..104].iter().map(|byte| byte.count_ones() as usize));
    kept.extend(&file[end..]);
    for at in (0..features.sum()).map(|index| end + 16 * index) {
        kept[at - dropped..][..8].copy_from_slice(&word(at).saturating_sub(dropped).to_le_bytes());
    }
    kept[48..56].copy_from_slice(&(word(48) - dropped).to_le_bytes());
    regex::bytes::Regex::new("/(usr|bin|lib)").unwrap().replace_all(&kept, b"/nil").into_owned()
}
