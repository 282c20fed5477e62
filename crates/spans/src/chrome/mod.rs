//! Chrome's trace event format: an array of events, alone or under the key `traceEvents`.

mod clock;
mod event;
mod flows;
mod launches;
mod tracks;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde_json::value::RawValue;
use syncline_event::{About, ClockKind, Computed, Domain, Format, Place, ReadError};

use self::clock::Stamps;
use self::event::{KINDS, OWN_FIELDS, TraceEvent};
use self::flows::Flows;
use self::launches::Launches;
use self::tracks::Tracks;
use crate::damage::{Damage, Flaw, nothing_in};
use crate::fields::FieldWriter;
use crate::json::{Cursor, Fault, Items, Members, as_utf8, scaled, text};
use crate::payload::Header;
use crate::sorter::{Sorter, Timing};
use crate::source::{Spans, Store, event_kinds};

const DEVICE_DOUBT: &str =
    "the times of its GPU work are right, although some of that starts before it is launched";
const ONE_CLOCK: &str = "its processes have one clock, although flows between them end before they start. Give each machine's events as a file";
const HOSTS_AGREE: &str =
    "the clocks of all the hosts that its tracks name agree. Give each machine's events as a file";

/// Reads the whole file. What is appended after that is ignored. It gives a second source for the work on devices, if
/// that has a clock which disagrees with the CPU's.
pub fn open_chrome(path: &Path, file: File) -> Result<Vec<Spans>, ReadError> {
    let parts = read(path, file).map_err(|error| ReadError::new(path, Place::File, error))?;
    match &parts[..] {
        [only] if only.blocks.is_empty() && !only.about.notices.is_empty() => {
            Err(nothing_in(path, "event", &only.about.notices))
        }
        _ => Ok(parts),
    }
}

fn read(path: &Path, file: File) -> io::Result<Vec<Spans>> {
    let file = as_utf8(file)?;
    let length = file.metadata()?.len();
    let mut reader = Reader::parse(&file, length, None)?;
    let clock = reader.stamps.clock();
    let has_early_work = reader.launches.have_early_work(clock.resolution);
    // Only the wall clock can place the devices' part.
    let is_split = has_early_work && clock.kind == ClockKind::Realtime;
    if is_split {
        reader = Reader::parse(&file, length, Some(reader.tracks))?;
    }
    let several_clocks = (reader.flows.show_two_clocks(clock.resolution).then_some(ONE_CLOCK))
        .or(reader.tracks.are_of_several_hosts().then_some(HOSTS_AGREE));
    let Reader {
        sorter, mut fields, tracks, stamps, damage, hostname, has_kernel_text, is_from_pytorch, ..
    } = reader;
    let (spool, blocks) = sorter.finish()?;
    let mut about = About::new(Format::ChromeJson, Domain::User, clock);
    about.declared.reversals = tracks.reversals();
    let (contexts, threads) = tracks.finish(&mut fields);
    about.machine.hostname = hostname;
    about.kinds = event_kinds("chrome", &KINDS, fields.names());
    about.has_spans = true;
    about.declared.wall_offsets.extend(stamps.wall_offset());
    about.declared.computed = is_from_pytorch.then_some(Computed::Interpolated);
    about.declared.doubt = (has_early_work && !is_split).then_some(DEVICE_DOUBT).or(several_clocks);

    let store = Arc::new(Store { path: path.into(), spool, kinds: &KINDS, contexts, base: stamps.base() });
    let mut blocks = blocks.into_iter();
    let mut part = |about, threads| Spans {
        about,
        store: Arc::clone(&store),
        blocks: blocks.next().unwrap_or_default(),
        threads,
        otlp: None,
    };
    let mut parts = vec![part(about.clone(), threads)];
    let notices = &mut parts[0].about.notices;
    notices.extend(damage.notices(&file, "event")?.into_iter().chain(fields.notice()));
    notices.extend(has_kernel_text.then(|| "Skipped the kernel's events in `systemTraceEvents`.".into()));
    if is_split {
        notices.push("Some GPU work starts before it is launched, so its clock is off. It is read as the part `gpu`, which has no bound.".into());
        (about.part, about.declared.doubt) = (Some("gpu".into()), Some(DEVICE_DOUBT));
        parts.push(part(about, Default::default()));
    }
    Ok(parts)
}

struct Reader {
    sorter: Sorter,
    fields: FieldWriter,
    tracks: Tracks,
    /// Set in a second pass, which puts the devices' events in their own part. These are the first pass's tracks.
    split_tracks: Option<Tracks>,
    launches: Launches,
    flows: Flows,
    stamps: Stamps,
    damage: Damage,
    events: u64,
    hostname: Option<String>,
    has_kernel_text: bool,
    is_from_pytorch: bool,
}

impl Reader {
    fn parse(file: &File, length: u64, split_tracks: Option<Tracks>) -> io::Result<Self> {
        let mut reader = Self {
            sorter: Sorter::new()?,
            fields: FieldWriter::new(&OWN_FIELDS, "args."),
            tracks: Tracks::default(),
            split_tracks,
            launches: Launches::default(),
            flows: Flows::default(),
            stamps: Stamps::default(),
            damage: Damage::default(),
            events: 0,
            hostname: None,
            has_kernel_text: false,
            is_from_pytorch: false,
        };
        if let Err(fault) = reader.document(&mut Cursor::new(file, length)) {
            reader.damage.note_fault(fault)?;
        }
        Ok(reader)
    }

    fn document(&mut self, cursor: &mut Cursor) -> Result<(), Fault> {
        if cursor.eat(b'[')? {
            // The format lets this array stay open.
            self.events(cursor)?;
        } else {
            cursor.expect(b'{')?;
            let mut members = Items::default();
            while let Some(key) = members.next_key(cursor)? {
                self.member(&key, cursor)?;
            }
        }
        if !cursor.is_at_end()? {
            self.damage.note(Flaw::Trailer, cursor.offset());
        }
        Ok(())
    }

    fn member(&mut self, key: &str, cursor: &mut Cursor) -> Result<(), Fault> {
        self.is_from_pytorch |= matches!(key, "baseTimeNanoseconds" | "deviceProperties");
        match key {
            "traceEvents" if cursor.eat(b'[')? => self.events(cursor)?,
            "baseTimeNanoseconds" => self.stamps.stated_base = scaled(cursor.parse::<&RawValue>()?.get(), 0),
            "beginningOfTime" => {
                let offset = scaled(cursor.parse::<&RawValue>()?.get(), 3);
                self.stamps.wall_reading = offset.zip(Some("clang's start time"));
            }
            "viztracer_metadata" => {
                let metadata = Members::of(cursor.parse()?).unwrap_or_default();
                let offset = metadata.get("baseTimeNanoseconds").and_then(|base| scaled(base.get(), 0));
                self.stamps.wall_reading = offset.zip(Some("VizTracer's base time"));
            }
            "host_name" if cursor.peek()? == b'"' => {
                self.hostname = Some(text(cursor.parse::<&RawValue>()?.get()).into_owned());
            }
            _ => {
                cursor.peek()?;
                let start = cursor.offset();
                cursor.skip()?;
                self.has_kernel_text |=
                    key == "systemTraceEvents" && cursor.offset() - start > "null".len() as u64;
            }
        }
        Ok(())
    }

    /// Reads to the end of the array, or of the file.
    fn events(&mut self, cursor: &mut Cursor) -> Result<(), Fault> {
        while !cursor.is_at_end()? && !cursor.eat(b']')? {
            if cursor.eat(b',')? {
                continue;
            }
            let offset = cursor.offset();
            let fault = match cursor.parse::<TraceEvent>() {
                Ok(event) => {
                    self.add(&event, offset)?;
                    continue;
                }
                Err(fault) => fault,
            };
            if let Fault::Cut = fault {
                return Err(fault);
            }
            self.damage.note_fault(fault)?;
            match cursor.skip() {
                Err(Fault::Syntax(_) | Fault::Cut) => find_event(cursor, offset)?,
                skipped => skipped?,
            }
        }
        Ok(())
    }

    fn add(&mut self, event: &TraceEvent, offset: u64) -> io::Result<()> {
        let args = event.args.and_then(Members::of).unwrap_or_default();
        let timing = match event.phase() {
            Some(b'M') => return self.tracks.describe(event, &args),
            // Writers end the array with `{}`, so that each event can be followed by a comma.
            None if event.ts.is_none() => return Ok(()),
            _ => event.timing(),
        };
        let Some(timing) = timing else {
            self.damage.note(Flaw::NoTime, offset);
            return Ok(());
        };
        if event.phase() == Some(b'X') && matches!(timing, Timing::Point { .. }) {
            self.damage.note(Flaw::EndsEarly, offset);
        }
        event.write_fields(timing, &args, &mut self.fields);
        let (context, serial) = (self.tracks.of(event, &args, timing.stamps())?, self.events);
        self.stamps.add(timing, context);
        self.events += 1;
        let header = Header { context, serial, span: event.span_id(serial), ..Header::default() };
        if let Timing::Span { begin, .. } = timing {
            self.launches.add(event, &args, begin, self.tracks.is_device(context));
        }
        if !self.tracks.is_device(context) {
            self.flows.add(event, timing.stamps().start);
        }
        let part = self.split_tracks.as_ref().is_some_and(|tracks| tracks.is_device(context));
        self.sorter.add(part.into(), timing, &header, self.fields.list())
    }
}

/// Moves to the first whole event after the damaged one at `offset`, or else to the end of the file.
fn find_event(cursor: &mut Cursor, mut offset: u64) -> io::Result<()> {
    loop {
        cursor.seek(offset + 1)?;
        if !cursor.find(b"{")? {
            return Ok(());
        }
        offset = cursor.offset();
        match cursor.parse::<TraceEvent>().map(|event| event.phase()) {
            Ok(Some(_)) => return cursor.seek(offset),
            Err(Fault::Fatal(error)) => return Err(error),
            _ => {}
        }
    }
}
