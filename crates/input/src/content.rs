//! What the start of a file says that it is.

pub const HEAD_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Gzip,
    Zstd,
    TraceDat,
    FtraceText,
    Perf,
    ClockLog,
    Log,
    /// Text with no stamp near its start. It may still be a log with a long title.
    OtherText,
    /// Nothing but zeros, as a log starts after logrotate's `copytruncate`.
    Zeros,
    /// A recording that cannot be read, which is an error wherever it is found.
    OldLtt,
    /// Why it is no recording.
    Foreign(&'static str),
}

impl Content {
    pub fn of(head: &[u8]) -> Self {
        let starts = |magic: &[u8]| head.starts_with(magic);
        match () {
            () if head.is_empty() => Self::Foreign("it is empty"),
            () if head.iter().all(|&byte| byte == 0) => Self::Zeros,
            () if starts(b"\x1f\x8b") => Self::Gzip,
            () if starts(b"\x28\xb5\x2f\xfd") || head.get(1..4) == Some(b"\x2a\x4d\x18") => Self::Zstd,
            () if syncline_ftrace::recognises(head) => Self::TraceDat,
            () if syncline_perf::recognises(head) => Self::Perf,
            () if syncline_ctf::is_old_ltt(head) => Self::OldLtt,
            () if starts(b"\xc1\x1f\xfc\xc1") || starts(b"\xc1\xfc\x1f\xc1") => Self::Foreign(
                "it is one stream of a CTF trace. Give the trace's folder, with its metadata file.",
            ),
            () if starts(b"\xfd7zXZ\0")
                || starts(b"BZh")
                || starts(b"PK\x03\x04")
                || head.get(257..262) == Some(b"ustar") =>
            {
                Self::Foreign("it is an archive, or compressed with neither gzip nor zstd. Unpack it first.")
            }
            () if starts(b"LPKSHHRH") => {
                Self::Foreign("it is a binary journal. Convert it with `journalctl --file FILE -o export`.")
            }
            () if syncline_clocklog::recognises(head) => Self::ClockLog,
            () if syncline_ftrace::recognises_text(head) => Self::FtraceText,
            () if syncline_log::recognises(head) => Self::Log,
            () if !head.iter().skip_while(|&&byte| byte == 0).any(|&byte| byte == 0) => Self::OtherText,
            () if starts(b"\xff\xfe") || starts(b"\xfe\xff") => Self::OtherText,
            () => Self::Foreign("it is not a trace.dat, a perf.data, a CTF trace, ftrace text or a log"),
        }
    }
}
