//! Recognises a file's format from its first bytes.

use std::io::{self, Read};

use syncline_spans::Detected;
use syncline_spans::limits::PREAMBLE_BYTES;

use crate::archive::Archive;
use crate::compression::Compression;
use crate::foreign;

const HEAD_BYTES: u64 = 4096;

/// Fills `head` with enough of a file to tell what it is. Only a trace in JSON can need more than a page.
pub fn read_head(mut from: impl Read, head: &mut Vec<u8>) -> io::Result<()> {
    (&mut from).take(HEAD_BYTES).read_to_end(head)?;
    if syncline_spans::detect(head) == Detected::Undecided {
        from.take(PREAMBLE_BYTES - HEAD_BYTES).read_to_end(head)?;
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Compressed(Compression),
    Archive(Archive),
    TraceDat,
    FtraceText,
    /// A web page. It may be systrace's.
    Page,
    Perf,
    Capture,
    Perfetto,
    ClockLog,
    Otlp,
    ChromeJson,
    Log,
    /// Text with no stamp near its start. It may still be a log with a long title.
    OtherText,
    /// Nothing but zeros, as a log starts after logrotate's `copytruncate`.
    Zeros,
    /// A recording that cannot be read, which is an error wherever it is found.
    OldLtt,
    /// Not a recording, for this reason.
    Foreign(&'static str),
}

impl Content {
    /// Text that the user `named` is read as a log in any case, so it is not searched for timestamps here.
    pub fn of(head: &[u8], named: bool) -> Self {
        let json = syncline_spans::detect(head);
        let head = &head[..head.len().min(HEAD_BYTES as usize)];
        let after_first_line = || head.splitn(2, |&byte| byte == b'\n').nth(1).map(syncline_spans::detect);
        let is_text = !head.iter().skip_while(|&&byte| byte == 0).any(|&byte| byte == 0);
        let may_be_trace = || matches!(after_first_line(), Some(Detected::Otlp | Detected::Chrome));
        let starts = |magic: &[u8]| head.starts_with(magic);
        match () {
            () if head.is_empty() => Self::Foreign("it is empty"),
            () if head.iter().all(|&byte| byte == 0) => Self::Zeros,
            () if head.get(257..262) == Some(b"ustar") => Self::Archive(Archive::Tar),
            () if let Some(compression) = Compression::of(head) => Self::Compressed(compression),
            () if json == Detected::Otlp => Self::Otlp,
            () if json == Detected::Chrome => Self::ChromeJson,
            () if syncline_ftrace::recognises(head) => Self::TraceDat,
            () if syncline_perf::recognises(head) => Self::Perf,
            () if syncline_pcap::recognises(head) => Self::Capture,
            () if syncline_perfetto::recognises(head) => Self::Perfetto,
            () if syncline_ctf::is_old_ltt(head) => Self::OldLtt,
            () if let Some(what) = foreign::named(head) => Self::Foreign(what),
            () if starts(b"PK\x03\x04") || starts(b"PK\x05\x06") => Self::Archive(Archive::Zip),
            () if syncline_ftrace::is_page(head) => Self::Page,
            () if syncline_clocklog::recognises(head) => Self::ClockLog,
            () if syncline_ftrace::recognises_text(head) => Self::FtraceText,
            () if (named && is_text && !may_be_trace()) || syncline_log::recognises(head) => Self::Log,
            () if after_first_line() == Some(Detected::Otlp) => Self::Otlp,
            () if after_first_line() == Some(Detected::Chrome) => Self::Foreign(
                "it is a Chrome trace, but a line of other text comes before its JSON. Remove that line.",
            ),
            () if is_text || starts(b"\xff\xfe") || starts(b"\xfe\xff") => Self::OtherText,
            () => Self::Foreign(
                "it is not a trace.dat, a perf.data, a Perfetto trace, a CTF trace, a packet capture or text",
            ),
        }
    }
}
