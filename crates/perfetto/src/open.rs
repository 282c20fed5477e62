//! The file as a series of packets, some of which hold others compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::ZlibDecoder;
use syncline_event::text::{counted, grouped};
use syncline_event::{Interrupt, Place, ReadError};

use crate::fault::{Fault, Result, too_large};
use crate::import::Importer;
use crate::packet::{PACKET_KEY, Packet, data};
use crate::wire::{self, Wire, take_number};
use crate::{Perfetto, describe, limits};

const BUFFER_BYTES: usize = 256 << 10;

impl Perfetto {
    /// One source for each machine and clock, for the kernel and for programs. The host's kernel comes first.
    pub fn open(path: &Path, file: File) -> std::result::Result<Vec<Self>, ReadError> {
        let error = |place, fault| match fault {
            Fault::Refused(cause) => ReadError::new(path, place, cause),
            Fault::Damaged => ReadError::new(path, place, "it is damaged"),
        };
        let mut reader = Reader::new(file).map_err(|fault| error(Place::File, fault))?;
        let ending = reader.read_all().map_err(|fault| error(Place::Byte(reader.offset), fault))?;
        reader.importer.omitted.is_cut_short = ending.is_some();
        let damaged = reader.first_damaged.map(|offset| {
            let count = counted(reader.damaged, "damaged packet");
            format!("Skipped {count}, from byte {} on.", grouped(offset))
        });
        describe::sources(path, reader.importer, damaged.into_iter().chain(ending).collect())
            .map_err(|fault| error(Place::File, fault))
    }
}

struct Reader {
    file: BufReader<File>,
    length: u64,
    /// Of the current packet.
    offset: u64,
    importer: Importer,
    damaged: u64,
    first_damaged: Option<u64>,
}

impl Reader {
    fn new(file: File) -> Result<Self> {
        let length = file.metadata().map_err(unreadable)?.len();
        let file = BufReader::with_capacity(BUFFER_BYTES, file);
        Ok(Self { file, length, offset: 0, importer: Importer::new()?, damaged: 0, first_damaged: None })
    }

    /// Returns a notice if the packets end before the file does.
    fn read_all(&mut self) -> Result<Option<String>> {
        let mut packet = Vec::new();
        while self.offset < self.length {
            Interrupt::check_current().map_err(|stop| unreadable(stop.into()))?;
            let at = self.offset;
            let cut_short = || {
                format!(
                    "It ends inside the packet at byte {}; the file was cut short. The packets before it were read.",
                    grouped(at)
                )
            };
            let (header, length) = match self.read_header().map_err(unreadable)? {
                Header::Whole { bytes, length } if length <= (self.length - at).saturating_sub(bytes) => {
                    (bytes, length)
                }
                Header::Whole { .. } | Header::Cut => return Ok(Some(cut_short())),
                Header::Damaged => {
                    return Ok(Some(format!(
                        "No packet starts at byte {}; the file is damaged there. The packets before it were read.",
                        grouped(at)
                    )));
                }
            };
            if length > limits::PACKET_BYTES as u64 {
                return too_large("a packet", limits::PACKET_BYTES);
            }
            packet.resize(length as usize, 0);
            self.file.read_exact(&mut packet).map_err(unreadable)?;
            self.importer.budget.file_bytes_read = at + header + length;
            let outcome = self.add(&packet, false);
            self.skip_if_damaged(outcome)?;
            self.offset += header + length;
        }
        Ok(None)
    }

    fn read_header(&mut self) -> io::Result<Header> {
        const LONGEST: usize = 11;
        let (mut header, mut used) = ([0; LONGEST], 0);
        while used < 2 || used < LONGEST && header[used - 1] >= 0x80 {
            let Some(&byte) = self.file.fill_buf()?.first() else { break };
            self.file.consume(1);
            (header[used], used) = (byte, used + 1);
        }
        Ok(match (header[0], take_number(&mut &header[used.min(1)..used])) {
            (PACKET_KEY, Some(length)) => Header::Whole { bytes: used as u64, length },
            (PACKET_KEY, None) if used < LONGEST => Header::Cut,
            _ => Header::Damaged,
        })
    }

    fn add(&mut self, bytes: &[u8], was_compressed: bool) -> Result {
        let packet = Packet::parse(bytes)?;
        match packet.data {
            Some((data::DEFLATED_PACKETS | data::ZSTD_PACKETS, _)) if was_compressed => Err(Fault::Damaged),
            Some((data::DEFLATED_PACKETS, packed)) => self.add_compressed(ZlibDecoder::new(packed)),
            Some((data::ZSTD_PACKETS, packed)) => {
                self.add_compressed(zstd::Decoder::with_buffer(packed).map_err(unreadable)?)
            }
            _ => {
                let outcome = self.importer.add(&packet);
                self.count_damage(outcome).map(drop)
            }
        }
    }

    /// Damage is detected only at the checksum, so no part of a damaged packet is used.
    fn add_compressed(&mut self, decoder: impl Read) -> Result {
        let mut bytes = Vec::new();
        let outcome = decoder.take(limits::PACKET_BYTES as u64 + 1).read_to_end(&mut bytes);
        self.importer.budget.expand(bytes.len())?;
        if bytes.len() > limits::PACKET_BYTES {
            return too_large("what a compressed packet unpacks to", limits::PACKET_BYTES);
        }
        outcome.map_err(|_| Fault::Damaged)?;
        for field in wire::fields(&bytes) {
            let (1, Wire::Bytes(packet)) = field? else { return Err(Fault::Damaged) };
            let outcome = self.add(packet, true);
            self.skip_if_damaged(outcome)?;
        }
        Ok(())
    }

    /// Lets reading continue after a damaged packet whose sequence is unknown.
    fn skip_if_damaged(&mut self, outcome: Result) -> Result {
        self.importer.unattributed += u64::from(self.count_damage(outcome)?);
        Ok(())
    }

    /// Whether the packet was damaged.
    fn count_damage(&mut self, outcome: Result) -> Result<bool> {
        let Err(Fault::Damaged) = outcome else { return outcome.map(|()| false) };
        self.damaged += 1;
        self.first_damaged.get_or_insert(self.offset);
        Ok(true)
    }
}

enum Header {
    Whole { bytes: u64, length: u64 },
    Cut,
    Damaged,
}

fn unreadable(error: io::Error) -> Fault {
    Fault::Refused(error.to_string())
}
