//! A capture as a [`Source`].

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use syncline_event::text::{counted, grouped};
use syncline_event::{
    About, Block, Clock, ClockKind, Declared, Direction, Domain, Event, Format, Machine, Packet, Place,
    ReadError, Record, Source, Value, read_at,
};

use crate::frames::{Frame, Framing, Interface};
use crate::headers::{Headers, Stored};
use crate::index::{Chunk, Ending, Index, LONGEST_RECORD, MOST_INTERFACES};
use crate::link::Layout;
use crate::{fields, identity, text};

/// The year 1990, in nanoseconds. Earlier stamps are from an adapter's own clock, or from a wall clock that was
/// never set.
const EARLIEST_DATE: i64 = 631_152_000_000_000_000;
/// Words in the names that dumpcap gives to other systems than Linux.
const OTHER_SYSTEMS: [&str; 6] = ["Windows", "Darwin", "macOS", "OS X", "BSD", "SunOS"];
const ONE_SYSTEM: &str =
    "one machine captured all of its packets, although its interfaces name different operating systems";
const ONE_HOST: &str = "one machine captured all of its packets, although one of its interfaces is remote. Give each interface's packets as a file";
/// A record's direction is stored as its index here.
const DIRECTIONS: [Option<Direction>; 3] = [None, Some(Direction::Sent), Some(Direction::Received)];

/// An opened pcap or pcapng file.
pub struct Capture {
    path: PathBuf,
    file: File,
    about: About,
    chunks: Vec<Chunk>,
    interfaces: Vec<Interface>,
}

impl Capture {
    pub fn open(path: &Path, file: File) -> Result<Self, ReadError> {
        let index = Index::of(&file).map_err(|cause| ReadError::new(path, Place::File, cause))?;
        if let Some((offset, ending)) = index.ending.filter(|_| index.packets == 0) {
            return Err(ReadError::new(path, Place::Byte(offset), cause(ending)));
        }
        let about = describe(&index);
        Ok(Self { path: path.into(), file, about, chunks: index.chunks, interfaces: index.interfaces })
    }

    fn headers<'a>(&self, stored: Stored<'a>) -> Headers<'a> {
        Headers::parse(Layout::of(self.interfaces[stored.interface as usize].link_type), stored)
    }

    /// `None` if the bytes are not those that were indexed.
    fn decode(&self, chunk: &Chunk, block: &mut Block) -> Option<()> {
        let (mut framing, mut rest, mut entries) = (chunk.framing, &block.bytes[..], Vec::new());
        while !rest.is_empty() {
            let Frame::Packet(packet) = framing.next(&mut rest).ok()? else { continue };
            let interface = chunk.first_interface + packet.interface as usize;
            let described = self.interfaces.get(interface)?;
            let (direction, length, data) = (packet.direction, packet.length, packet.data);
            let stored = Stored { interface: interface as u32, direction, length, data };
            let start = (block.bytes.len() + entries.len()) as u32;
            entries.extend(entry(stored, &block.bytes).as_flattened());
            block.records.push(Record {
                stamp: packet.ticks.and_then(|ticks| described.stamp(ticks)),
                kind: fields::kind_of(&self.headers(stored)),
                cpu: None,
                tid: None,
                payload: start..(block.bytes.len() + entries.len()) as u32,
            });
        }
        block.bytes.extend_from_slice(&entries);
        Some(())
    }
}

/// An event's payload, which is stored after the records in its block. It avoids parsing their framing again.
fn entry(packet: Stored<'_>, records: &[u8]) -> [[u8; 4]; 5] {
    let start = packet.data.first().and_then(|first| records.element_offset(first)).unwrap_or(0);
    let direction = DIRECTIONS.iter().position(|&each| each == packet.direction).unwrap_or(0);
    [packet.interface, direction as u32, packet.length, start as u32, packet.data.len() as u32]
        .map(u32::to_ne_bytes)
}

fn stored(event: Event<'_>) -> Stored<'_> {
    let (words, _) = event.payload().as_chunks();
    let [interface, direction, length, start, captured] =
        std::array::from_fn(|at| u32::from_ne_bytes(words[at]));
    let data = &event.bytes[start as usize..][..captured as usize];
    Stored { interface, direction: DIRECTIONS[direction as usize], length, data }
}

impl Source for Capture {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.chunks.len()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        let chunk = &self.chunks[index];
        let error = |cause: String| ReadError::new(&self.path, Place::Byte(chunk.bytes.start), cause);
        block.reset(0);
        block.bytes.resize((chunk.bytes.end - chunk.bytes.start) as usize, 0);
        read_at(&self.file, &mut block.bytes, chunk.bytes.start).map_err(|cause| error(cause.to_string()))?;
        self.decode(chunk, block).ok_or_else(|| error("the file changed while it was being read".into()))
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        match index {
            fields::INTERFACE => Value::Unsigned(stored(event).interface.into()),
            _ => fields::field(&self.headers(stored(event)), index),
        }
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        let packet = stored(event);
        let name = self.interfaces[packet.interface as usize].name.as_deref();
        text::write(&self.headers(packet), name, out).expect("a vector takes any write");
    }

    fn packet(&self, event: Event<'_>) -> Option<Packet> {
        identity::packet(&self.headers(stored(event)))
    }
}

fn describe(index: &Index) -> About {
    let clock = match index.first_stamp {
        Some(stamp) if stamp.get() < EARLIEST_DATE => Clock::nanoseconds("unknown", ClockKind::Unknown),
        _ => Clock::nanoseconds("realtime", ClockKind::Realtime),
    };
    let link_types: BTreeSet<u16> = index.interfaces.iter().map(|each| each.link_type).collect();
    let layouts: BTreeSet<&str> =
        link_types.iter().filter_map(|&each| Some(Layout::of(each)?.name())).collect();
    let format = if matches!(index.framing, Framing::Pcapng { .. }) { "pcapng" } else { "pcap" };
    let several = (index.interfaces.len() > 1).then(|| counted(index.interfaces.len() as u64, "interface"));
    let detail: Vec<&str> = [format].into_iter().chain(layouts).chain(several.as_deref()).collect();

    let ending = index.ending.map(|(offset, ending)| {
        let before = counted(index.packets, "packet");
        format!("At byte {}, {}. The {before} before that could be read.", grouped(offset), cause(ending))
    });
    let undecoded = link_types.iter().filter(|&&each| Layout::of(each).is_none());
    let undecoded = undecoded.map(|each| {
        format!("Packets of link type {each} are not decoded. They have only a time and a length.")
    });
    let dropped = Some(index.dropped()).filter(|&count| count > 0);
    let dropped = dropped.map(|count| format!("The capture dropped {}.", counted(count, "packet")));
    let obsolete = (index.obsolete_packets > 0).then(|| {
        let count = counted(index.obsolete_packets, "packet");
        format!("It has {count} in pcapng's obsolete form, which is not read. `editcap` converts that.")
    });
    let doubt = (index.has_several_systems().then_some(ONE_SYSTEM))
        .or(index.has_a_remote_interface().then_some(ONE_HOST));
    let system = index.systems().next().map(|system| String::from_utf8_lossy(system));
    let is_remote = system.as_ref().is_some_and(|it| OTHER_SYSTEMS.iter().any(|name| it.contains(name)));
    About {
        machine: Machine { kernel_release: system.as_deref().and_then(linux_release), ..Machine::default() },
        declared: Declared { doubt, is_remote, ..Declared::default() },
        format_detail: detail.join(", "),
        kinds: fields::kinds(),
        notices: ending.into_iter().chain(undecoded).chain(dropped).chain(obsolete).collect(),
        ..About::new(Format::Pcap, Domain::Capture, index.with_resolution(clock))
    }
}

/// From `Linux 6.1.0-18-amd64`, as dumpcap writes it.
fn linux_release(system: &str) -> Option<String> {
    let release = system.strip_prefix("Linux ")?.split([' ', '\0']).next()?;
    (release.split('.').count() >= 3).then(|| release.into())
}

fn cause(ending: Ending) -> String {
    match ending {
        Ending::CutShort => "the file ends inside a record, so it was cut short".into(),
        Ending::Damaged => "a record is damaged".into(),
        Ending::TooLong => {
            format!("a record is damaged, or longer than the limit of {} MiB", LONGEST_RECORD >> 20)
        }
        Ending::TooManyInterfaces => {
            format!("it exceeds the limit of {} interfaces", grouped(MOST_INTERFACES as u64))
        }
    }
}
