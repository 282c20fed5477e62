//! Small sound inputs to start from, and dictionaries. They come from the tests, the writers and `samples`.

pub mod ctf;
pub mod ftrace;
pub mod perf;
pub mod perfetto;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use syncline_sim::{CaptureStyle, Frame, Protocol, SECOND};

use crate::{DIVIDER, Target};

/// Makes `seeds` and `dictionary` in `folder`.
pub fn write(target: &Target, folder: &Path) {
    fs::create_dir_all(folder.join("seeds")).unwrap();
    for (index, seed) in (target.seeds)().into_iter().enumerate() {
        fs::write(folder.join(format!("seeds/{index}")), seed).unwrap();
    }
    let literals = literals(target.sources);
    let words = literals.iter().map(|word| word.as_bytes()).chain([DIVIDER]);
    // Paths are left out so that perf's mappings do not lead to this machine's files.
    let words =
        words.filter(|word| (1..=40).contains(&word.len()) && !matches!(word, [b'/', b'a'..=b'z', ..]));
    let escaped = |word: &[u8]| String::from_iter(word.iter().map(|byte| format!("\\x{byte:02x}")));
    let lines = words.map(|word| format!("\"{}\"\n", escaped(word)));
    fs::write(folder.join("dictionary"), String::from_iter(lines)).unwrap();
}

pub fn logs() -> Vec<Vec<u8>> {
    let lines = literals("log/tests").into_iter().map(|line| format!("{line}\n{line}\n").into_bytes());
    lines.chain(written("log")).collect()
}

pub fn filters() -> Vec<Vec<u8>> {
    let texts = literals("timeline").into_iter().filter(|text| text.len() < 60);
    texts.flat_map(|text| ["c", "e", "p", "t"].map(|choice| format!("{choice}{text}").into_bytes())).collect()
}

pub fn captures() -> Vec<Vec<u8>> {
    let tcp = Protocol::Tcp { seq: 1, ack: 2, flags: 0x18, tsval: Some(3) };
    let frame = |(address, protocol): (&str, Protocol)| Frame {
        ip_id: 0,
        stamp: 1_700_000_000 * SECOND,
        is_sent: true,
        source: address.parse().unwrap(),
        destination: address.parse().unwrap(),
        protocol,
        payload: vec![0; 8],
    };
    let ping = Protocol::Ping { is_reply: false, seq: 1 };
    let frames =
        [("192.0.2.1:80", tcp), ("[2001:db8::1]:53", Protocol::Udp), ("192.0.2.1:1", ping)].map(frame);
    let styles = CaptureStyle::LINKS.into_iter().flat_map(|link| {
        [(false, false), (true, false), (true, true)].map(|(is_pcapng, is_big_endian)| CaptureStyle {
            link,
            is_pcapng,
            is_big_endian,
            ..CaptureStyle::TCPDUMP
        })
    });
    styles.map(|style| style.write(&frames)).collect()
}

pub fn clock_logs() -> Vec<Vec<u8>> {
    literals("clocklog/tests").into_iter().map(String::into_bytes).collect()
}

pub fn ftrace_texts() -> Vec<Vec<u8>> {
    let as_each_part =
        |text| [format!("{text}\n"), format!("{text}e: x=1\n"), format!("a-1 [000] 1.5: {text}\n")];
    let lines = literals("ftrace/tests/text.rs").into_iter().flat_map(as_each_part).map(String::into_bytes);
    lines.chain(written("ftrace-text")).collect()
}

pub fn otlp_files() -> Vec<Vec<u8>> {
    written("otlp")
}

pub fn chrome_traces() -> Vec<Vec<u8>> {
    literals("spans/tests/spans/chrome.rs")
        .into_iter()
        .map(String::into_bytes)
        .chain(written("chrome"))
        .collect()
}

pub fn archives() -> Vec<Vec<u8>> {
    let pack = |name: &str, content: &[u8]| {
        let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, content).unwrap();
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, content).unwrap();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        std::io::Write::write_all(&mut gzip, content).unwrap();
        let padded = [gzip.finish().unwrap(), vec![0; 4]].concat().repeat(2);
        let zstd = zstd::encode_all(content, 1).unwrap();
        [tar.into_inner().unwrap(), zip.finish().unwrap().into_inner(), zstd, padded]
    };
    let plain = pack("a/trace.txt", b"a-1 [000] 1.5: e: x=1\n");
    plain.iter().flat_map(|inner| pack(&"long".repeat(30), inner)).chain(plain.clone()).collect()
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The inputs in `seeds/NAME.txt`. A line of `%%` divides them, and pictures such as ␀ stand for controls.
fn written(name: &str) -> Vec<Vec<u8>> {
    let text = fs::read_to_string(in_project(&format!("fuzz/seeds/{name}.txt"))).unwrap();
    let control = |c: char| if ('␀'..='␟').contains(&c) { char::from(c as u8) } else { c };
    text.split("\n%%\n").map(|seed| String::from_iter(seed.chars().map(control)).into_bytes()).collect()
}

/// The string literals of a Rust file below `crates`, or of all those in a folder.
fn literals(path: &str) -> BTreeSet<String> {
    let token = Regex::new(r##"(?s)//[^\n]*|'\\?.'|r#"(.*?)"#|"((?:\\.|[^"\\])*)""##).unwrap();
    let escape = Regex::new(r#"\\(\n\s*|x[0-7].|[nrt0"\\])"#).unwrap();
    let unescaped = |found: &Captures| match found[1].split_at(1) {
        ("\n", _) => String::new(),
        ("x", digits) => char::from(u8::from_str_radix(digits, 16).unwrap()).into(),
        (letter, _) => letter.replace('n', "\n").replace('r', "\r").replace('t', "\t").replace('0', "\0"),
    };
    let (mut paths, mut literals) = (vec![in_project("crates").join(path)], BTreeSet::new());
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            for found in token.captures_iter(&fs::read_to_string(path).unwrap()) {
                literals.extend(found.get(1).map(|raw| raw.as_str().to_owned()));
                literals.extend(
                    found.get(2).map(|text| escape.replace_all(text.as_str(), unescaped).into_owned()),
                );
            }
        }
    }
    literals
}
