//! Files that are cut, corrupt or beyond the limits.

use std::fs;
use std::path::Path;

use syncline_ctf::Ctf;
use syncline_event::{Block, Place, ReadError, Source};
use tempfile::TempDir;

use crate::build::{HEAD_BYTES, Packet, lttng, open, read, read_blocks, sample, stream, trace, tsdl, write};

fn read_all(dir: &impl AsRef<Path>) -> Result<usize, ReadError> {
    let sources = Ctf::open(&[dir.as_ref().to_owned()])?;
    sources.iter().map(|source| Ok(read_blocks(source, 0..source.block_count())?.events.len())).sum()
}

fn assert_refused(declarations: &str, bytes: &[u8], cause: &str) {
    let error = read_all(&trace(tsdl(declarations), bytes)).unwrap_err();
    assert!(error.cause.contains(cause), "{error}");
}

fn event(members: &str) -> String {
    format!("event {{ name = e; fields := struct {{ {members} }}; }};")
}

#[test]
fn a_stream_cut_anywhere_gives_the_events_before_the_cut() {
    let bytes = stream((0..3).map(Packet::numbered));
    let (packet_bytes, content_bytes) = (bytes.len() / 3, HEAD_BYTES + 7);
    for length in 0..bytes.len() {
        let dir = trace(lttng(0, ""), &bytes[..length]);
        let source = open(&dir);
        let whole = (length + packet_bytes - content_bytes) / packet_bytes;
        assert_eq!(read(&source).stamps(), [50, 150, 250][..whole]);
        let noticed = source.about().notices.iter().any(|notice| notice.contains("cut short"));
        assert_eq!(noticed, length % packet_bytes != 0, "{length}");
    }
}

#[test]
fn a_damaged_packet_header_ends_its_file_with_a_notice_and_a_loss() {
    let dir = trace(lttng(0, ""), &[Packet::numbered(0).bytes(), vec![0; 100]].concat());
    fs::write(dir.path().join("notes.txt"), "Recorded on Tuesday.").unwrap();
    let source = open(&dir);
    let contents = read(&source);
    assert_eq!((contents.stamps(), contents.losses[0].position), (vec![50], 1));
    assert_eq!(
        source.about().notices,
        [
            "The file notes.txt is not a stream of this trace, and was left out.",
            "The file stream is damaged at byte 71: no packet starts there. Only the events before that were read."
        ]
    );
}

#[test]
fn a_stream_with_another_uuid_is_read_with_a_notice() {
    let header = format!("le; uuid = \"{:032}\"; packet.header := struct {{ u8 uuid[16]; }}; }}", 0);
    let metadata = tsdl(&event("u8 a;")).replace("le; }", &header);
    for (byte, notices) in [(0, 0), (1, 1)] {
        let dir = trace(&metadata, &[byte; 17]);
        assert_eq!((read_all(&dir), open(&dir).about().notices.len()), (Ok(1), notices));
    }
}

#[test]
fn errors_name_the_file_and_the_place() {
    let dir = trace(lttng(0, ""), &stream([Packet::numbered(0), Packet { id: 9, ..Packet::numbered(1) }]));
    let error = read_all(&dir).unwrap_err();
    assert_eq!((error.path, error.place), (dir.path().join("stream"), Place::Byte(71 + HEAD_BYTES as u64)));
    let dir = trace("/* CTF 1.8 */\r\ntypedef\r\n mystery x;", &[]);
    let error = read_all(&dir).unwrap_err().to_string();
    assert!(error.ends_with("metadata, line 3: expected a declared type, found `mystery`"), "{error}");
}

#[test]
fn a_file_that_shrinks_after_opening_is_an_error() {
    let dir = trace(lttng(0, ""), &Packet::numbered(0).bytes());
    let source = open(&dir);
    fs::write(dir.path().join("stream"), [0; 10]).unwrap();
    assert!(read_blocks(&source, [0]).is_err_and(|error| error.cause.contains("shrank")));
}

#[test]
fn what_would_never_end_is_refused() {
    assert_refused("event { name = e; };", &[0], "no bits");
    assert_refused(&event("unsigned long n; struct { } nothing[n];"), &[0xff; 8], "empty fields");
    assert_refused(&event("unsigned long n; u32 many[n];"), &[0xff; 12], "past the end");
    assert_refused(&"struct { ".repeat(10_000), &[], "nested");
    assert_refused(&"typedef u8 u8[1];".repeat(10_000), &[], "nested");
    let doubling: String =
        (0..30).map(|level| format!("struct s{} {{ struct s{level} a, b; }};", level + 1)).collect();
    assert_refused(&format!("struct s0 {{ }}; {doubling} {}", event("struct s30 s;")), &[], "fields");
}

#[test]
fn small_metadata_that_would_take_much_memory_or_time_is_refused() {
    let doubling: String =
        (0..14).map(|level| format!("struct s{} {{ struct s{level} a, b; }};", level + 1)).collect();
    let deep = format!("struct s0 {{ string a, b, c, d, e; }}; {doubling} {}", event("struct s14 s;"));
    assert_refused(&deep, &[], "more than 1000000 fields");
    let searching: String = (0..12_000).map(|index| format!("u8 s{index}[n];")).collect();
    assert_refused(&event(&format!("u8 n; {searching}")), &[], "more than 1000000 fields");
}

#[test]
fn a_compressed_packet_is_refused() {
    let declarations = event("u8 x;") + "stream { packet.context := struct { u8 compression_scheme; }; };";
    assert_eq!(read(&open(&trace(tsdl(&declarations), &[0, 7]))).texts(), ["x=7"]);
    assert_refused(&declarations, &[2, 7], "compressed");
}

#[test]
fn empty_fields_are_counted_wherever_they_lie() {
    for empty in ["struct { } e", "u8 e[0]", "u8 e[n]", "integer { size = 8; encoding = UTF8; } e[0]"] {
        let doubling: String =
            (0..8).map(|level| format!("struct s{} {{ struct s{level} a, b; }};", level + 1)).collect();
        let declarations = |count| {
            let members = format!("u8 n; struct {{ u8 x; struct s8 s; }} items[{count}];");
            format!("struct s0 {{ {empty}; }}; {doubling} {}", event(&members))
        };
        assert_eq!(read_all(&trace(tsdl(&declarations(64)), &[0; 65])), Ok(1));
        assert_refused(&declarations(65), &[0; 66], "more than 16384 empty fields");
    }
}

#[test]
fn a_small_event_or_packet_may_have_only_few_empty_fields() {
    assert_eq!(read_all(&trace(tsdl(&event("u8 n; struct { } e[n];")), &[255; 3])), Ok(3));
    assert_refused(&event("u8 x; struct { } e[1000];"), &[0], "64 for each of its bits");
    let packets = "stream { packet.context := struct { u8 packet_size; struct { } e[1000]; }; };";
    let dir = trace(tsdl(&(event("u8 x;") + packets)), &[8; 3]);
    assert!(open(&dir).about().notices[0].contains("64 for each of its bits"));
}

#[test]
fn tiny_packets_with_a_wide_alignment_give_blocks_of_the_usual_size() {
    let packets = "stream { packet.context := struct { u8 packet_size; }; };";
    let dir = trace(tsdl(&(event("integer { size = 8; align = 32768; } x;") + packets)), &[8; 500]);
    let (source, mut block) = (open(&dir), Block::default());
    source.read_block(0, &mut block).unwrap();
    assert!(block.bytes.len() <= 2 * Block::TYPICAL_BYTES, "{}", block.bytes.len());
}

#[test]
fn cut_and_corrupt_samples_never_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let dir = TempDir::new().unwrap();
    let (mut read, mut refused) = (0, 0);
    for (name, file) in [
        ("lttng-ctf2/kernel", "kernel_0"),
        ("lttng-ctf2/ust/uid/0/64-bit", "channel0_0"),
        ("lttng-two-clocks/kernel", "kernel_0"),
        ("lttng-two-clocks/ust/uid/0/64-bit", "channel0_0"),
    ] {
        let mut files = ["metadata", file].map(|file| fs::read(sample(name).join(file)).unwrap());
        files[1].truncate(3000);
        for _ in 0..400 {
            let mut files = files.clone();
            let bytes = &mut files[random.usize(..2)];
            let reach = if random.u8(..4) == 0 { 90 } else { bytes.len() };
            let at = random.usize(..reach);
            match random.u8(..4) {
                0 => bytes.truncate(at),
                1 => bytes[at] = random.u8(..),
                2 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
                // Another digit leaves metadata well-formed, and so reaches the decoder.
                _ => {
                    let digits = bytes[at..].iter_mut().filter(|byte| byte.is_ascii_digit());
                    digits.take(1).for_each(|digit| *digit = random.u8(b'0'..=b'9'));
                }
            }
            match read_all(&write(dir.path(), &files[0], &[("stream", &files[1])])) {
                Ok(_) => read += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(read > 100 && refused > 100, "{read} read, {refused} refused");
}
