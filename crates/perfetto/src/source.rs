//! One machine's kernel events or track events, on one clock.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use syncline_event::{
    About, Block, Domain, Event, IrqContext, Loss, Place, ReadError, SortShort, Source, SpanEdge, Spool, Tid,
    Value,
};
use syncline_kernel::{SOFTIRQS, Vocabulary};

use crate::ftrace::marker;
use crate::row::{self, Cell};
use crate::streams::{self, Extent};
use crate::threads::Threads;
use crate::track::slice_kinds::SliceKinds;

/// A part of a Perfetto trace.
pub struct Perfetto {
    pub(crate) path: PathBuf,
    pub(crate) about: About,
    /// The decoded events of all parts.
    pub(crate) spool: Arc<Spool>,
    pub(crate) blocks: Vec<Located>,
    pub(crate) threads: Arc<Threads>,
    pub(crate) slice_kinds: SliceKinds,
    /// Perfetto keeps none of the kernel's print formats, so this names task states and exit reasons.
    pub(crate) vocabulary: OnceLock<Vocabulary>,
}

pub(crate) struct Located {
    pub stream: u32,
    pub cpu: Option<u32>,
    pub producer: Option<Tid>,
    pub extent: Extent,
}

impl Source for Perfetto {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        let Located { stream, cpu, producer, extent } = &self.blocks[index];
        block.reset(*stream);
        let error = |cause: &dyn std::fmt::Display| ReadError::new(&self.path, Place::File, cause);
        self.spool.read(extent.offset, extent.length, &mut block.bytes).map_err(|cause| error(&cause))?;
        streams::parse(block, *cpu).ok_or_else(|| error(&"its temporary file has changed"))?;
        if let Some(producer) = *producer {
            for tid in block.records.iter_mut().filter_map(|record| record.tid.as_mut()) {
                *tid = self.threads.kernel_id(producer, *tid);
            }
        }
        for loss in &extent.dated_losses {
            let position = block.records.partition_point(|record| record.stamp < loss.before);
            block.losses.push(Loss { position, ..loss.clone() });
        }
        block.losses.sort_short_by_key(|loss| loss.position);
        Ok(())
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        row::cell(event.payload(), index).map_or(Value::Null, Cell::value)
    }

    fn visit_fields<'a>(&'a self, event: Event<'a>, visit: &mut dyn FnMut(&'a str, Value<'a>)) {
        let names = &self.kind(event).fields;
        row::fields(event.payload()).for_each(|(index, cell)| visit(&names[index], cell.value()));
    }

    fn decoded(&self, event: Event<'_>, index: usize) -> Option<String> {
        let kind = Some(self.kind(event)).filter(|_| self.about.domain == Domain::Kernel)?;
        match &*kind.fields[index] {
            "vec" if kind.name.contains("softirq_") => {
                SOFTIRQS.get(usize::try_from(self.integer(event, index)?).ok()?).map(|&name| name.into())
            }
            _ => self.vocabulary.get_or_init(|| Vocabulary::of(self)).decoded(self, event, index),
        }
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        crate::text::write(self, event, out).expect("a vector takes any write");
    }

    fn thread_name(&self, tid: Tid) -> Option<&str> {
        self.threads.name(tid, self.about.domain == Domain::Kernel)
    }

    fn process_of(&self, tid: Tid) -> Option<Tid> {
        self.threads.process(tid)
    }

    /// Perfetto keeps the flags only of compact wake-ups.
    fn irq_context(&self, event: Event<'_>) -> Option<IrqContext> {
        let Cell::Unsigned(flags) = row::cell(event.payload(), row::FLAGS)? else { return None };
        Some(IrqContext::of_flags(flags as u8))
    }

    fn span_edge<'a>(&'a self, event: Event<'a>) -> Option<SpanEdge<'a>> {
        match self.about.domain {
            Domain::Kernel => marker::edge(self.kind(event), event.payload()),
            _ => self.slice_kinds.edge(event.record.kind, event.payload()),
        }
    }
}
