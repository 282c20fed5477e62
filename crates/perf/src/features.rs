//! What perf notes about the machine and the recording, in either form of the file.

use rustc_hash::FxHashMap;
use syncline_clock::Stamp;
use syncline_event::{Machine, WallOffset};
use syncline_tracepoint::{Tracepoints, TracingData};

use crate::counter::CounterFormula;
use crate::cursor::Cursor;
use crate::limits;
use crate::record::{Mode, RawRecord};
use crate::symbols::BuildId;

#[derive(Default)]
pub struct Features {
    pub machine: Machine,
    pub perf_version: Option<String>,
    /// The events as the user spelled them, by the index of their attribute.
    pub event_names: FxHashMap<usize, String>,
    pub tracepoints: Option<Tracepoints>,
    /// By path. `None` where one path had several, as in containers.
    pub build_ids: FxHashMap<String, Option<BuildId>>,
    /// With the id of the clock that it was measured against.
    pub wall_offset: Option<(u32, WallOffset)>,
    pub counter: Option<CounterFormula>,
    /// It holds a hardware trace, such as Intel PT.
    pub has_aux_trace: bool,
    /// The samples are in other files of the same folder.
    pub in_folder: bool,
    pub notices: Vec<String>,
}

impl Features {
    pub const TRACING_DATA: u64 = 1;
    const BUILD_ID: u64 = 2;
    pub const HOSTNAME: u64 = 3;
    const OSRELEASE: u64 = 4;
    const VERSION: u64 = 5;
    const ARCH: u64 = 6;
    const NRCPUS: u64 = 7;
    const EVENT_DESC: u64 = 12;
    const DIR_FORMAT: u64 = 24;
    const CLOCK_DATA: u64 = 29;
    pub const USED: &[u64] = &[
        Self::TRACING_DATA,
        Self::BUILD_ID,
        Self::HOSTNAME,
        Self::OSRELEASE,
        Self::VERSION,
        Self::ARCH,
        Self::NRCPUS,
        Self::EVENT_DESC,
        Self::DIR_FORMAT,
        Self::CLOCK_DATA,
    ];

    pub fn add(&mut self, feature: u64, mut content: Cursor) {
        let mut text = || content.counted_text().filter(|text| !text.is_empty());
        match feature {
            Self::HOSTNAME => self.machine.hostname = text(),
            Self::OSRELEASE => self.machine.kernel_release = text(),
            Self::VERSION => self.perf_version = text(),
            Self::ARCH => self.machine.architecture = text(),
            Self::NRCPUS => {
                self.machine.cpus = content.u32().filter(|cpus| (1..=limits::CPUS).contains(cpus))
            }
            Self::TRACING_DATA => match TracingData::parse(content.rest) {
                Ok(tracepoints) => self.tracepoints = Some(tracepoints),
                Err(error) => {
                    self.notices = vec![format!("The tracepoints' formats are damaged: {}.", error.cause)]
                }
            },
            Self::BUILD_ID => {
                for (_, record) in RawRecord::all(content.rest, content.order) {
                    self.add_build_id(record);
                }
            }
            Self::EVENT_DESC => {
                self.event_names.extend(event_names(content).into_iter().flatten().enumerate())
            }
            // An empty feature ends a pipe's list, and older versions of perf gave it this number.
            Self::DIR_FORMAT if !content.rest.is_empty() => self.in_folder = true,
            Self::CLOCK_DATA => self.wall_offset = wall_offset(content),
            _ => {}
        }
    }

    pub fn add_build_id(&mut self, mut record: RawRecord) -> Option<()> {
        const HAS_SIZE: u16 = 1 << 15;
        let (_pid, stored) = (record.body.u32()?, record.body.take(24)?);
        let size = if record.misc & HAS_SIZE == 0 { 20 } else { stored[20].into() };
        let id = BuildId::new(stored.get(..size)?).filter(|_| record.mode() != Mode::Foreign)?;
        let known = self.build_ids.entry(record.body.text()).or_insert(Some(id));
        *known = known.filter(|known| *known == id);
        Some(())
    }
}

fn event_names(mut content: Cursor) -> Option<Vec<String>> {
    let (count, attr_bytes) = (content.u32()?, content.u32()?);
    let name = |_| {
        content.take(attr_bytes.into())?;
        let (ids, name) = (content.u32()?, content.counted_text()?);
        content.take(u64::from(ids) * 8)?;
        Some(name)
    };
    (0..count.min(limits::ATTRIBUTES as u32)).map(name).collect()
}

fn wall_offset(mut content: Cursor) -> Option<(u32, WallOffset)> {
    content.u32().filter(|&version| version == 1)?;
    let (clock_id, wall, stamp) = (content.u32()?, Stamp::new(content.u64()?)?, Stamp::new(content.u64()?)?);
    let nanoseconds = wall.get() - stamp.get();
    Some((clock_id, WallOffset { nanoseconds, measured_at: Some(stamp), origin: "perf's clock data" }))
}
