//! trace-cmd's trace.dat, versions 6 and 7.

mod buffer;
pub(crate) mod compression;
mod describe;
mod groups;
mod header;
mod index;
pub(crate) mod options;
pub(crate) mod page;
mod salvage;
mod section;
mod statistics;

use std::fs::File;
use std::io::{BufReader, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use syncline_clock::{Interval, Stamp};
use syncline_event::{
    About, Block, Event, EventKind, FixedInteger, IrqContext, KindId, Place, ReadError, Source, Tid, Value,
};
use syncline_tracepoint::{
    ByteOrder, MAGIC, Malformed, Scanner, ThreadNames, Tracepoints, parse_thread_names,
};

use crate::coarse_clock::CoarseClock;
use crate::limits;
use crate::tables::Tables;
use header::{Header, Table};
use index::{Index, Indexer};

/// The events of a trace.dat that share one clock. Each CPU of each buffer instance is a stream.
pub struct TraceDat {
    about: About,
    index: Index,
    path: PathBuf,
    file: Arc<File>,
    tracepoints: Tracepoints,
    symbol_tables: [Option<Table>; 2],
    thread_table: Option<Table>,
    thread_names: OnceLock<ThreadNames>,
}

/// Whether a file that starts with `head` is a trace.dat.
pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

impl TraceDat {
    /// Opens one source for each clock that the file's buffers use; nearly always, one.
    pub fn open(path: &Path, mut file: File) -> Result<Vec<Self>, ReadError> {
        let length = file.rewind().and_then(|()| file.metadata());
        let length = length.map_err(|error| ReadError::new(path, Place::File, error))?.len();
        Self::read(path, Arc::new(file), length).map_err(|error| {
            let advice = if error.cut_short { "; the file was cut short before its events" } else { "" };
            ReadError::new(path, Place::Byte(error.offset), format!("{error}{advice}"))
        })
    }

    /// The buffer instance that a [`Block::stream`] belongs to. `None` for the top instance.
    pub fn instance(&self, stream: u32) -> Option<&str> {
        Some(self.index.streams.get(stream as usize)?.instance.as_str()).filter(|name| !name.is_empty())
    }

    /// The kernel's formats, in the order of [`About::kinds`].
    pub fn tracepoints(&self) -> &Tracepoints {
        &self.tracepoints
    }

    /// The size of the ring buffer pages of a [`Block::stream`].
    pub fn page_bytes(&self, stream: u32) -> Option<usize> {
        Some(self.index.streams.get(stream as usize)?.page_bytes)
    }

    /// The kernel's tables as the file stores them, for a copy of it.
    pub fn tables(&self) -> Tables {
        let Self { file, symbol_tables: [symbols, strings], thread_table, .. } = self;
        let load = |table: &Option<Table>| table.map_or_else(Vec::new, |table| table.load(file));
        Tables { symbols: load(symbols), strings: load(strings), thread_names: load(thread_table) }
    }

    fn read(path: &Path, file: Arc<File>, length: u64) -> Result<Vec<Self>, Malformed> {
        let mut header =
            Header::read(&file, &mut Scanner::new(BufReader::new(&*file), length, ByteOrder::Little))?;
        let groups = groups::by_clock(&header.buffers, &header.options);
        if groups.len() > limits::CLOCKS {
            return Err(Malformed::new(
                0,
                format!("its buffers' clocks exceed the limit of {}", limits::CLOCKS),
            ));
        }
        header.data.check_size(groups.len()).map_err(|cause| Malformed::new(0, cause))?;
        let formats = std::mem::take(&mut header.data.formats);
        let loader = |table: Option<Table>| {
            let file = Arc::clone(&file);
            move || table.map_or_else(Vec::new, |table| table.load(&file))
        };
        let mut indexer = Indexer::new(&file, length, header.data.abi.order);
        let mut sources = Vec::new();
        for (group, formats) in groups.iter().zip(std::iter::repeat_n(formats, groups.len())) {
            let mut index = Index::default();
            for buffer in &group.buffers {
                // The CPUs of a file that was cut short may not have their right numbers.
                let statistics =
                    header.options.statistics_of(&buffer.name).filter(|_| header.notices.is_empty());
                indexer.add(buffer, statistics, &mut index)?;
            }
            // Another boot had other addresses and other threads.
            let of_this_boot = |table: Option<Table>| table.filter(|_| !group.earlier_boot);
            let symbol_tables = [header.symbols, header.strings].map(of_this_boot);
            let tracepoints = Tracepoints::new(header.data.abi, formats)
                .with_symbols(loader(symbol_tables[0]))
                .with_strings(loader(symbol_tables[1]));

            let mut about = describe::about(group, &header, sources.is_empty(), groups.len() == 1);
            about.notices.append(&mut index.notices);
            about.kinds = tracepoints.kinds();
            about.kinds.push(EventKind { name: "unknown".to_owned(), ..EventKind::default() });
            sources.push(Self {
                about,
                index,
                path: path.to_owned(),
                file: Arc::clone(&file),
                tracepoints,
                symbol_tables,
                thread_table: of_this_boot(header.thread_names),
                thread_names: OnceLock::new(),
            });
        }
        sources.iter_mut().for_each(Self::allow_for_coarse_clock);
        Ok(sources)
    }

    /// A damaged block is reported later, when it is read for its events.
    fn allow_for_coarse_clock(&mut self) {
        let (mut block, mut coarse) = (Block::default(), CoarseClock::default());
        if self.block_count() > 0 && self.read_block(0, &mut block).is_ok() {
            block.records.iter().filter_map(|record| record.stamp).for_each(|stamp| coarse.add(stamp.get()));
            coarse.allow_for(&mut self.about.clock);
        }
    }
}

impl Source for TraceDat {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.index.blocks.len()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        let place = &self.index.blocks[index];
        let stream = &self.index.streams[place.stream as usize];
        let extents = &self.index.extents[place.extents.clone()];
        let fault = |offset, cause: &dyn std::fmt::Display| {
            ReadError::new(&self.path, Place::Byte(offset), format!("on CPU {}, {cause}", stream.cpu))
        };
        block.reset(place.stream);
        for extent in extents {
            extent.append_to(&self.file, &mut block.bytes).map_err(|error| fault(extent.offset, &error))?;
        }
        let is_last = self.index.blocks.get(index + 1).is_none_or(|next| next.stream != place.stream);
        block.stream_total = stream.total.filter(|_| is_last);
        for start in (0..block.bytes.len()).step_by(stream.page_bytes) {
            if stream.total.is_some() && block.page_starts.last() != Some(&block.records.len()) {
                block.page_starts.push(block.records.len());
            }
            page::decode(&self.tracepoints, stream.cpu, start..start + stream.page_bytes, block)
                .map_err(|cause| fault(compression::offset_in_file(extents, start as u64), &cause))?;
        }
        Ok(())
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        self.tracepoints.field(event.record.kind, index, event.payload())
    }

    fn integer(&self, event: Event<'_>, index: usize) -> Option<i64> {
        self.tracepoints.integer(event.record.kind, index, event.payload())
    }

    fn fixed_integer(&self, kind: KindId, index: usize) -> Option<FixedInteger> {
        self.tracepoints.fixed_integer(kind, index)
    }

    fn field_bytes<'a>(&self, event: Event<'a>) -> Option<&'a [u8]> {
        Some(event.payload())
    }

    fn irq_context(&self, event: Event<'_>) -> Option<IrqContext> {
        self.tracepoints.irq_context(event.payload())
    }

    fn decoded(&self, event: Event<'_>, index: usize) -> Option<String> {
        self.tracepoints.decoded(event.record.kind, index, event.payload())
    }

    fn shows_bare_hex(&self, kind: KindId, index: usize) -> bool {
        self.tracepoints.shows_bare_hex(kind, index)
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        self.tracepoints.write_text(event.record.kind, event.payload(), out);
    }

    fn comm_span(&self, _: Tid, _: Stamp) -> Option<Interval> {
        Some(Interval::ALL)
    }

    fn thread_name(&self, tid: Tid) -> Option<&str> {
        if tid == 0 {
            return Some("<idle>");
        }
        let Self { file, thread_table, thread_names, .. } = self;
        let load = || thread_table.map(|table| parse_thread_names(&table.load(file))).unwrap_or_default();
        thread_names.get_or_init(load).get(&tid).map(String::as_str)
    }
}
