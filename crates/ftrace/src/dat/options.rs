//! The options of a trace.dat: what the recorder noted beside the events.

use std::io::{BufRead, Cursor, Seek};
use std::ops::Range;

use syncline_clock::Rate;
use syncline_event::{Declared, Guest, HostShift, Machine, ShiftSample, SortShort, Tid};
use syncline_tracepoint::{Malformed, Scanner};

use super::buffer::Buffer;
use super::compression::Compression;
use super::statistics::{self, Statistics};
use crate::limits;

pub(crate) const DATE: u16 = 1;
const CPUSTAT: u16 = 2;
pub(crate) const BUFFER: u16 = 3;
pub(crate) const TRACECLOCK: u16 = 4;
pub(crate) const UNAME: u16 = 5;
pub(crate) const OFFSET: u16 = 7;
pub(crate) const CPUCOUNT: u16 = 8;
pub(crate) const TRACEID: u16 = 11;
pub(crate) const TIME_SHIFT: u16 = 12;
pub(crate) const GUEST: u16 = 13;
pub(crate) const TSC2NSEC: u16 = 14;
pub(crate) const HEADER_INFO: u16 = 16;
pub(crate) const FTRACE_FORMATS: u16 = 17;
pub(crate) const EVENT_FORMATS: u16 = 18;
pub(crate) const SYMBOLS: u16 = 19;
pub(crate) const STRINGS: u16 = 20;
pub(crate) const THREAD_NAMES: u16 = 21;
const BUFFER_TEXT: u16 = 22;
const LAST_BOOT_INFO: u16 = 24;

/// All that is needed of an option that holds text lies well within this.
const USED_TEXT_BYTES: usize = 1024;

type Body<'a> = Scanner<Cursor<&'a [u8]>>;

#[derive(Default)]
pub(super) struct Options {
    pub declared: Declared,
    pub machine: Machine,
    pub cpu_count: Option<u32>,
    /// Nanoseconds from a stamp to the time of day.
    pub date: Option<i64>,
    /// The `trace_clock` of the first instance that was recorded.
    pub trace_clock: Option<String>,
    pub tsc_rate: Option<Rate>,
    pub statistics: Vec<Statistics>,
    /// The instances that hold events of an earlier boot.
    pub earlier_boots: Vec<String>,
    /// Version 6: each instance's place and name.
    pub flyrecords: Vec<(u64, String)>,
    /// Version 7: each instance, and the place of its section.
    pub buffers: Vec<(u64, Buffer)>,
    pub has_latency_text: bool,
    pub(super) sections: [Option<u64>; 6],
    pub(super) bytes_read: u64,
}

impl Options {
    /// Reads the size and the body of an option. Unknown options are passed over.
    pub fn read(
        &mut self,
        scanner: &mut Scanner<impl BufRead + Seek>,
        id: u16,
        version: u8,
    ) -> Result<(), Malformed> {
        let start = scanner.position();
        let bytes = scanner.sized(4, limits::SECTION_BYTES, "an option")?;
        // Even an empty option takes time and memory.
        self.spend(bytes.len() as u64 + 64).ok_or_else(|| scanner.error("the options are too large"))?;
        if let DATE | CPUSTAT | TRACECLOCK | UNAME | OFFSET | LAST_BOOT_INFO = id {
            let text = String::from_utf8_lossy(&bytes[..bytes.len().min(USED_TEXT_BYTES)]);
            self.read_text(id, text.trim_end_matches('\0'));
        } else {
            self.read_binary(id, version, &mut Scanner::of_bytes(&bytes, scanner.order))
                .map_err(|error| Malformed::new(start, format!("option {id} is damaged: {error}")))?;
        }
        let listed = self.flyrecords.len() + self.buffers.len();
        if listed.max(self.statistics.len()).max(self.earlier_boots.len()) > limits::BUFFERS {
            return Err(Malformed::new(start, format!("the file has more than {} buffers", limits::BUFFERS)));
        }
        Ok(())
    }

    /// Counts `bytes` against the limit on all options together.
    pub fn spend(&mut self, bytes: u64) -> Option<()> {
        self.bytes_read += bytes;
        (self.bytes_read <= limits::SECTION_BYTES).then_some(())
    }

    /// Where the section with this id is.
    pub fn section(&self, id: u16) -> Option<u64> {
        self.sections[usize::from(id - HEADER_INFO)]
    }

    pub fn statistics_of(&self, buffer: &str) -> Option<&Statistics> {
        self.statistics.iter().find(|statistics| statistics.buffer == buffer)
    }

    fn read_text(&mut self, id: u16, text: &str) {
        match id {
            // A negative difference, as `tai` gives, was divided as an unsigned number.
            DATE => self.date = Some(c_integer(text).wrapping_mul(1000).wrapping_add(self.date.unwrap_or(0))),
            OFFSET => self.declared.offset = self.declared.offset.saturating_add(c_integer(text)),
            TRACECLOCK => self.trace_clock = Some(text.to_owned()),
            CPUSTAT => statistics::read(text, &mut self.statistics),
            LAST_BOOT_INFO => {
                self.earlier_boots.extend(text.split_once(':').map(|(name, _)| name.to_owned()))
            }
            _ => {
                if let [_, hostname, release, .., architecture] = text.split(' ').collect::<Vec<_>>()[..] {
                    self.machine.hostname = (!matches!(hostname, "" | "(none)")).then(|| hostname.to_owned());
                    self.machine.kernel_release = Some(release.to_owned());
                    self.machine.architecture = Some(architecture.to_owned());
                }
            }
        }
    }

    fn read_binary(&mut self, id: u16, version: u8, body: &mut Body) -> Result<(), Malformed> {
        match id {
            BUFFER if version == 6 => self.flyrecords.push((body.number(8, "a place")?, buffer_name(body)?)),
            BUFFER => self.buffers.push((body.number(8, "a place")?, buffer(body)?)),
            BUFFER_TEXT => self.has_latency_text = true,
            CPUCOUNT => self.cpu_count = Some(cpu_count(body)?),
            TRACEID => self.declared.trace_id = Some(body.number(8, "the id")?),
            TIME_SHIFT => self.declared.host_shift = Some(host_shift(body)?),
            GUEST => self.declared.guests.push(guest(body)?),
            // The offset that follows is left alone: trace-cmd writes 0, and never applied it.
            TSC2NSEC => {
                self.tsc_rate =
                    Rate::from_mult_shift(body.number(4, "the rate")?, body.number(4, "the rate")? as u32);
            }
            HEADER_INFO..=THREAD_NAMES => {
                self.sections[usize::from(id - HEADER_INFO)] = Some(body.number(8, "a place")?);
            }
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn cpu_count(scanner: &mut Scanner<impl BufRead + Seek>) -> Result<u32, Malformed> {
    match scanner.number(4, "the number of CPUs")? {
        count @ ..=limits::CPUS => Ok(count as u32),
        count => Err(scanner.error(format!("it claims {count} CPUs, and the limit is {}", limits::CPUS))),
    }
}

/// An offset and a size.
pub(super) fn place(scanner: &mut Scanner<impl BufRead + Seek>) -> Result<Range<u64>, Malformed> {
    let offset = scanner.number(8, "the table of CPUs")?;
    Ok(offset..offset.saturating_add(scanner.number(8, "the table of CPUs")?))
}

fn buffer_name(body: &mut Body) -> Result<String, Malformed> {
    let name = Some(body.name("a name")?).filter(|name| name.len() <= limits::BUFFER_NAME_BYTES);
    name.ok_or_else(|| body.error(format!("a name exceeds the limit of {} bytes", limits::BUFFER_NAME_BYTES)))
}

fn buffer(body: &mut Body) -> Result<Buffer, Malformed> {
    let (name, clock) = (buffer_name(body)?, body.name("a clock")?);
    let page_bytes = body.number(4, "the page size")?;
    let cpus =
        (0..cpu_count(body)?).map(|_| Ok((cpu_count(body)?, place(body)?))).collect::<Result<_, _>>()?;
    let clock = (!clock.is_empty()).then_some(clock);
    Ok(Buffer { name, clock, page_bytes, compression: Compression::None, cpus })
}

fn guest(body: &mut Body) -> Result<Guest, Malformed> {
    let (name, trace_id) = (body.name("a name")?, body.number(8, "an id")?);
    let mut vcpus = Vec::new();
    for _ in 0..cpu_count(body)? {
        let (cpu, thread) = (body.number(4, "a vCPU")? as u32, body.number(4, "a vCPU")? as Tid);
        // A guest that was reached over the network has -1.
        if thread > 0 {
            vcpus.push((cpu, thread));
        }
    }
    Ok(Guest { name, trace_id, vcpus })
}

fn host_shift(body: &mut Body) -> Result<HostShift, Malformed> {
    let host_trace_id = body.number(8, "the host's id")?;
    let interpolate = body.number(4, "the flags")? & 1 == 1;
    let mut cpus = Vec::new();
    for _ in 0..cpu_count(body)? {
        let count = body.number(4, "the samples")?;
        let mut column = || (0..count).map(|_| body.number(8, "the samples")).collect::<Result<Vec<_>, _>>();
        let (stamps, offsets, scalings) = (column()?, column()?, column()?);
        let sample = |index: usize| ShiftSample {
            stamp: stamps[index] as i64,
            offset: offsets[index] as i64,
            scaling: scalings[index],
            fraction_bits: 0,
        };
        cpus.push((0..stamps.len()).map(sample).collect::<Vec<_>>());
    }
    // Files from before 2022 end here.
    if body.remaining() > 0 {
        for sample in cpus.iter_mut().flatten() {
            sample.fraction_bits = body.number(8, "the fraction bits")? as u32;
        }
    }
    for samples in &mut cpus {
        samples.sort_short_by_key(|sample| sample.stamp);
        samples.dedup_by_key(|sample| sample.stamp);
    }
    Ok(HostShift { host_trace_id, interpolate, cpus })
}

/// The number that `text` starts with, as C's `strtoll` reads it: decimal, hexadecimal or octal, else 0.
fn c_integer(text: &str) -> i64 {
    let text = text.trim_start();
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, text) = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => (16, digits),
        None => (if text.starts_with('0') { 8 } else { 10 }, text),
    };
    let digits = text.chars().map_while(|digit| digit.to_digit(radix));
    digits.fold(0, |number: i64, digit| {
        number.saturating_mul(radix.into()).saturating_add(sign * i64::from(digit))
    })
}

#[cfg(test)]
mod tests {
    use syncline_tracepoint::ByteOrder;

    use super::*;

    fn read(id: u16, bodies: &[&[u8]]) -> Result<Options, Malformed> {
        let mut options = Options::default();
        for body in bodies {
            let bytes = [&(body.len() as u32).to_le_bytes(), *body].concat();
            options.read(&mut Scanner::of_bytes(&bytes, ByteOrder::Little), id, 7)?;
        }
        Ok(options)
    }

    #[test]
    fn a_date_behind_the_clock_is_negative() {
        let text = format!("{:#x}\0", -37_000_000_000_i64 as u64 / 1000);
        assert_eq!(read(DATE, &[text.as_bytes()]).unwrap().date, Some(-37_000_000_616));
    }

    #[test]
    fn an_offset_is_read_as_far_as_trace_cmd_reads_it() {
        for (text, offset) in [("-0x10", -16), ("+010", 8), (" 1500ns", 1500), ("2.5", 2), ("none", 0)] {
            assert_eq!(read(OFFSET, &[text.as_bytes()]).unwrap().declared.offset, offset, "{text}");
        }
    }

    #[test]
    fn buffers_count_against_the_limit_whichever_option_names_them() {
        for (id, body) in [(CPUSTAT, &b"Buffer: a"[..]), (LAST_BOOT_INFO, b"a:")] {
            assert!(read(id, &[body; limits::BUFFERS]).is_ok());
            assert!(read(id, &[body; limits::BUFFERS + 1]).err().unwrap().cause.contains("more than 256"));
        }
    }
}
