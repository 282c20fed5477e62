//! The header that trace.dat and perf's tracing data share.
//!
//! Version 6 of trace.dat and perf store the sections one after another; version 7 stores each apart.

use std::io::{BufRead, Seek};
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use syncline_event::text::lossy;

use crate::{Abi, ByteOrder, EventFormat, Malformed, Scanner, limits};

/// The first bytes of a trace.dat file and of perf's tracing data.
pub const MAGIC: &[u8] = b"\x17\x08\x44tracing";
const FORMATS_IN_A_TASK: usize = 64;

/// What follows the magic number in every version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preamble {
    /// `6` or `7` for trace.dat; `0.5` or `0.6` for perf.
    pub version: String,
    pub page_bytes: u64,
}

impl Preamble {
    /// Also sets the scanner's byte order.
    pub fn read(scanner: &mut Scanner<impl BufRead + Seek>) -> Result<Self, Malformed> {
        let start = scanner.position();
        if scanner.bytes(MAGIC.len() as u64, u64::MAX, "the magic number")? != MAGIC {
            return Err(Malformed::new(start, "this is not the kernel's tracing data"));
        }
        let version = scanner.name("the version")?;
        scanner.order = match scanner.number(1, "the byte order")? {
            0 => ByteOrder::Little,
            1 => ByteOrder::Big,
            other => return Err(scanner.error(format!("{other} is not a byte order"))),
        };
        // This is the recorder's `long`. The kernel's can differ, and shows in the page header.
        scanner.number(1, "the size of a long")?;
        Ok(Self { version, page_bytes: scanner.number(4, "the page size")? })
    }
}

/// The sections that describe events.
///
/// ```no_run
/// # use syncline_tracepoint::{Malformed, TracingData};
/// # fn main() -> Result<(), Malformed> {
/// let perfs_tracing_data: Vec<u8> = Vec::new();
/// let tracepoints = TracingData::parse(&perfs_tracing_data)?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct TracingData {
    pub abi: Abi,
    pub formats: Vec<EventFormat>,
    format_bytes: usize,
    field_count: usize,
}

impl TracingData {
    /// Reads a whole header that is in memory, from its magic number on, as perf stores it.
    pub fn parse(bytes: &[u8]) -> Result<crate::Tracepoints, Malformed> {
        let mut scanner = Scanner::of_bytes(bytes, ByteOrder::Little);
        Preamble::read(&mut scanner)?;
        let (data, [symbols, strings]) = Self::read_in_sequence(&mut scanner)?;
        let copy = |range: Range<u64>| bytes[range.start as usize..range.end as usize].to_vec();
        let (symbols, strings) = (copy(symbols), copy(strings));
        let tracepoints = crate::Tracepoints::new(data.abi, data.formats);
        Ok(tracepoints.with_symbols(move || symbols).with_strings(move || strings))
    }

    /// Reads the sections that follow the preamble, up to the saved thread names. Returns where the
    /// kernel's symbols and its `trace_printk` formats lie, without reading them.
    pub fn read_in_sequence(
        scanner: &mut Scanner<impl BufRead + Seek>,
    ) -> Result<(Self, [Range<u64>; 2]), Malformed> {
        let mut data = Self::read_ring_headers(scanner)?;
        data.read_ftrace_formats(scanner)?;
        data.read_event_formats(scanner)?;
        let mut table = |what| {
            let size = scanner.number(4, what)?;
            scanner.skip(size, what)
        };
        Ok((data, [table("the kernel's symbols")?, table("the trace_printk formats")?]))
    }

    /// Reads `header_page` and `header_event`, which reveal the size of the kernel's `long`.
    pub fn read_ring_headers(scanner: &mut Scanner<impl BufRead + Seek>) -> Result<Self, Malformed> {
        let page = labelled_text(scanner, "header_page")?;
        labelled_text(scanner, "header_event")?;
        let mut abi = Abi { order: scanner.order, long_bytes: 8 };
        let mut fields = page.lines().filter_map(|line| crate::Field::parse(line, abi));
        abi.long_bytes = match fields.find(|field| field.name == "commit") {
            Some(commit) if matches!(commit.size, 4 | 8) => commit.size,
            _ => {
                return Err(scanner.error(
                    "header_page does not describe a ring buffer page; it is damaged, or older than Linux 2.6.31",
                ));
            }
        };
        Ok(Self { abi, formats: Vec::new(), format_bytes: 0, field_count: 0 })
    }

    /// Reads the formats of ftrace's own events, such as `function` and `print`.
    pub fn read_ftrace_formats(
        &mut self,
        scanner: &mut Scanner<impl BufRead + Seek>,
    ) -> Result<(), Malformed> {
        let mut texts = Vec::new();
        self.read_system("ftrace".into(), scanner, &mut texts)?;
        self.parse_formats(texts)
    }

    /// Reads the formats of every subsystem's events.
    pub fn read_event_formats(
        &mut self,
        scanner: &mut Scanner<impl BufRead + Seek>,
    ) -> Result<(), Malformed> {
        let mut texts = Vec::new();
        for _ in 0..count(scanner, 0, "the number of subsystems")? {
            self.read_system(scanner.name("a subsystem's name")?.into(), scanner, &mut texts)?;
        }
        self.parse_formats(texts)
    }

    /// Whether so many copies of the formats stay within the limits on all formats together.
    pub fn check_size(&self, copies: usize) -> Result<(), String> {
        if self.format_bytes * copies > limits::ALL_FORMAT_BYTES {
            return Err(format!(
                "the formats' text exceeds the limit of {} MiB",
                limits::ALL_FORMAT_BYTES >> 20
            ));
        }
        if self.field_count * copies > limits::ALL_FIELDS {
            return Err(format!("the events' fields exceed the limit of {}", limits::ALL_FIELDS));
        }
        Ok(())
    }

    fn read_system(
        &mut self,
        system: Arc<str>,
        scanner: &mut Scanner<impl BufRead + Seek>,
        texts: &mut Vec<FormatText>,
    ) -> Result<(), Malformed> {
        for _ in 0..count(scanner, self.formats.len() + texts.len(), "the number of event formats")? {
            let start = scanner.position();
            let text = scanner.sized(8, limits::FORMAT_BYTES, "an event's format")?;
            // An event that was removed during the recording leaves an empty text.
            if !text.is_empty() {
                self.format_bytes += system.len() + text.len();
                self.check_size(1).map_err(|cause| Malformed::new(start, cause))?;
                texts.push(FormatText { start, system: system.clone(), text });
            }
        }
        Ok(())
    }

    /// A kernel has thousands, and `trace-cmd extract` stores them all.
    fn parse_formats(&mut self, texts: Vec<FormatText>) -> Result<(), Malformed> {
        let parse = |FormatText { start, system, text }| {
            let nameless = || Malformed::new(start, format!("a format in {system} has no name or no id"));
            Ok((start, EventFormat::parse(&system, &lossy(&text), self.abi).ok_or_else(nameless)?))
        };
        for parsed in texts.into_par_iter().with_min_len(FORMATS_IN_A_TASK).map(parse).collect::<Vec<_>>() {
            let (start, format) = parsed?;
            self.field_count += format.common.len() + format.fields.len();
            self.formats.push(format);
            self.check_size(1).map_err(|cause| Malformed::new(start, cause))?;
        }
        Ok(())
    }
}

struct FormatText {
    /// Its position in the file.
    start: u64,
    system: Arc<str>,
    text: Vec<u8>,
}

fn count(scanner: &mut Scanner<impl BufRead + Seek>, so_far: usize, what: &str) -> Result<u64, Malformed> {
    let count = scanner.number(4, what)?;
    if count + so_far as u64 > limits::FORMATS as u64 {
        return Err(scanner.error(format!("{what} exceeds the limit of {}", limits::FORMATS)));
    }
    Ok(count)
}

fn labelled_text(scanner: &mut Scanner<impl BufRead + Seek>, label: &str) -> Result<String, Malformed> {
    let start = scanner.position();
    if scanner.name(label)? != label {
        return Err(Malformed::new(start, format!("{label} is missing")));
    }
    Ok(String::from_utf8_lossy(&scanner.sized(8, limits::FORMAT_BYTES, label)?).into_owned())
}
