//! Opening a log: one pass checks every line, and collects its readings and steps.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::ops::Range;
use std::path::Path;

use jiff::Timestamp;
use syncline_clock::Stamp;
use syncline_event::{
    About, Block, Clock, ClockKind, ClockStep, Declared, Domain, Format, Interrupt, Place, RateChange,
    ReadError, Reading, Vcpu,
};

use crate::entry::{Entry, Fact, VcpuState};
use crate::{ClockLog, Zone, header, limits, source};

impl ClockLog {
    /// `path` only names the file in messages.
    pub fn open(path: &Path, mut file: File) -> Result<Self, ReadError> {
        let unreadable = |error| ReadError::new(path, Place::File, error);
        if file.metadata().map_err(unreadable)?.len() > limits::FILE_BYTES {
            let cause = format!("it exceeds the limit of {} MiB for a clock log", limits::FILE_BYTES >> 20);
            return Err(ReadError::new(path, Place::File, cause));
        }
        file.rewind().map_err(unreadable)?;
        let mut lines = BufReader::new(&file);
        let mut scan = Scan::new();
        let (mut line, mut offset) = (Vec::new(), 0);
        for number in 1.. {
            Interrupt::check_current().map_err(|stop| unreadable(stop.into()))?;
            line.clear();
            let length =
                (&mut lines).take(limits::LINE_BYTES).read_until(b'\n', &mut line).map_err(unreadable)?;
            // A crash can leave zeros where the last writes should be.
            let is_cut = line.contains(&0) || (!line.ends_with(b"\n") && length as u64 != limits::LINE_BYTES);
            if is_cut {
                let notice =
                    format!("The log was cut short in line {number}. The lines before it were read.");
                scan.about.notices.extend((!line.trim_ascii().is_empty()).then_some(notice));
                break;
            }
            let place = offset..offset + length as u64;
            offset = place.end;
            scan.add(&line, place).map_err(|cause| ReadError::new(path, Place::Line(number), cause))?;
        }
        if !scan.has_version {
            return Err(ReadError::new(path, Place::File, "it lacks the first line of a clock log"));
        }
        let first = scan.about.declared.readings.iter().find(|reading| reading.clock == ClockKind::Realtime);
        let start = first.and_then(|reading| Timestamp::from_nanosecond(reading.value.into()).ok());
        if let Some(zone) = scan.zone {
            let (rules, declared) = (zone.rules(start), &mut scan.about.declared);
            declared.lacks_zone_rules = rules.is_none();
            declared.zone = Some(rules.unwrap_or_else(|| zone.fixed()));
        }
        Ok(Self { about: scan.about, path: path.to_owned(), file, blocks: scan.blocks })
    }
}

struct Scan {
    about: About,
    blocks: Vec<Range<u64>>,
    has_version: bool,
    zone: Option<Zone>,
    latest: Option<Stamp>,
}

impl Scan {
    fn new() -> Self {
        let clock = Clock::nanoseconds("monotonic", ClockKind::Monotonic);
        let about = About { kinds: source::kinds(), ..About::new(Format::ClockLog, Domain::Other, clock) };
        Self { about, blocks: Vec::new(), has_version: false, zone: None, latest: None }
    }

    fn add(&mut self, line: &[u8], place: Range<u64>) -> Result<(), String> {
        if !line.ends_with(b"\n") {
            return Err(format!("the line exceeds the limit of {} bytes", limits::LINE_BYTES));
        }
        let line = String::from_utf8_lossy(line.trim_ascii());
        if let Some(version) = header::version(&line) {
            return self.start(version);
        }
        if !self.has_version || line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        // Skipping a damaged line could hide a step of the clock.
        let Some(entry) = Entry::parse(&line) else {
            if let Some(zone) = Zone::parse(&line) {
                self.zone = Some(zone);
                return Ok(());
            }
            if let Some(id) = line.strip_prefix("id ").and_then(|id| id.parse().ok()) {
                self.about.declared.trace_id = Some(id);
                return Ok(());
            }
            return header::describe(&mut self.about.machine, &line)
                .ok_or_else(|| "the line is damaged; to use the lines before it, cut the log there".into());
        };
        if self.latest.replace(entry.to) > Some(entry.to) {
            return Err("the line is earlier than the one before it; the log is damaged".into());
        }
        declare(&mut self.about.declared, entry);
        match self.blocks.last_mut() {
            Some(block) if place.end - block.start <= Block::TYPICAL_BYTES as u64 => block.end = place.end,
            _ => self.blocks.push(place),
        }
        Ok(())
    }

    fn start(&mut self, version: u32) -> Result<(), String> {
        if self.has_version {
            return Err("a second clock log starts here; put each in its own file".into());
        }
        if !(1..=header::VERSION).contains(&version) {
            return Err(format!("version {version} of the clock log needs a newer release of Syncline"));
        }
        self.has_version = true;
        self.about.format_detail = format!("version {version}");
        Ok(())
    }
}

fn declare(declared: &mut Declared, Entry { from, to, fact }: Entry) {
    let step = |clock| ClockStep { clock, after: from, before: to };
    match fact {
        Fact::Reading { clock, value, cpu } => {
            declared.readings.push(Reading { clock, cpu, value, before: from, after: to });
        }
        Fact::Step { clock, .. } => declared.steps.push(step(clock)),
        // During a suspend the counter may keep running, stop or restart, and perf's clock follows it.
        Fact::Suspend { .. } => {
            declared.steps.extend([ClockKind::Boot, ClockKind::Perf, ClockKind::Cycles].map(step));
        }
        Fact::Rate { ppb } => declared.rate_changes.push(RateChange { after: from, before: to, ppb }),
        Fact::Vcpu(VcpuState { process, index, tsc_offset, scaling, fraction_bits, tid }) => {
            declared.vcpus.push(Vcpu { at: to, process, index, tid, tsc_offset, scaling, fraction_bits });
        }
        Fact::RoundTrip { .. } => {}
    }
}
