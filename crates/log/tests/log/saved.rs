use std::os::unix::fs::FileExt;

use syncline_log::{Log, Options};

use crate::spellings::SPELLINGS;
use crate::{lines_of, read, times};

#[test]
fn a_log_saved_differently_gives_the_same_events() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    for (line, ..) in SPELLINGS {
        let clean = format!("{line}\n  détail\n{line}\n{line}\n");
        let coloured: String = clean.lines().map(|line| format!("\x1b[1;32m{line}\x1b[0m\n")).collect();
        let variants: [(&str, Vec<u8>); 11] = [
            ("CRLF", clean.replace('\n', "\r\n").into()),
            ("CR", clean.replace('\n', "\r").into()),
            ("byte-order mark", format!("\u{feff}{clean}").into()),
            ("UTF-16LE", utf16(&clean, u16::to_le_bytes)),
            ("UTF-16BE", utf16(&clean, u16::to_be_bytes)),
            ("blank lines", format!("\n{}", clean.replace('\n', "\n \n\n")).into()),
            ("trailing spaces", clean.replace('\n', "  \n").into()),
            ("title", format!("Log exported on 2020-01-01 00:00:00\n{clean}").into()),
            ("no last newline", clean.trim_end().into()),
            ("colour", coloured.into()),
            ("no-break spaces", clean.replace(' ', "\u{a0}").into()),
        ];
        let right = read(&clean).1;
        assert_eq!(right.len(), 3, "{line}");
        for (name, bytes) in variants {
            assert_eq!(read(bytes).1, right, "{name}: {line}");
        }
    }
}

#[test]
fn letter_case_changes_no_time() {
    for (line, time, _) in
        SPELLINGS.iter().filter(|(line, ..)| !line.contains("west") && !line.contains('\\'))
    {
        for line in [line.to_uppercase(), line.to_lowercase()] {
            assert_eq!(times(&read(format!("{line}\n{line}\n")).1), [*time; 2], "{line}");
        }
    }
}

#[test]
fn colour_inside_a_stamp_and_stray_bytes_lose_no_record() {
    let (_, lines) = read(
        b"\x1b[2m2023-06-07\x1b[0m \x1b[1m08:09:10\x1b(B\x1b[m a\n\xff2023-06-07 08:09:11 b\n\0\0\x002023-06-07 08:09:12 caf\xe9\n",
    );
    assert_eq!(times(&lines), ["2023-06-07T08:09:10", "2023-06-07T08:09:11", "2023-06-07T08:09:12"]);
    assert_eq!((&*lines[0].text, &*lines[2].text), ("a", "caf\u{fffd}"));
    assert_eq!(read(b"{\"time\":1686125350123,\"msg\":\"caf\xe9\"}\n").1[0].text, "caf\u{fffd}");
}

#[test]
fn the_zeros_that_copytruncate_leaves_are_skipped() {
    let log = "2023-06-07 08:09:10 a\n2023-06-07 08:09:11 b\n";
    assert_eq!(read("\0".repeat(20 << 20) + log).1, read(log).1);
    let sparse = tempfile::tempfile().unwrap();
    sparse.write_all_at(log.as_bytes(), 8 << 30).unwrap();
    assert_eq!(lines_of(&Log::open("app.log".as_ref(), sparse, &Options::default()).unwrap()), read(log).1);
}
