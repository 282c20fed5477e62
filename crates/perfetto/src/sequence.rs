//! What the packets of one writer share.

use rustc_hash::FxHashMap;
use syncline_event::Tid;

use crate::budget::Budget;
use crate::clocks::Definitions;
use crate::fault::Result;
use crate::proto::{InternedData, TracePacketDefaults};

#[derive(Default)]
pub struct Sequence {
    pub clocks: Definitions,
    /// How often its packets are known to have gone missing.
    dropped: u64,
    /// How many packets of unknown sequence were damaged before its latest packet. Any of them could have been its
    /// own.
    damaged: u64,
    pub state: State,
}

/// The incremental state. The writer can clear it at any time, and must do so after a gap.
#[derive(Default)]
pub struct State {
    /// It was cleared, and nothing has gone missing since.
    pub is_whole: bool,
    pub defaults: TracePacketDefaults,
    /// The thread of a writer of the older kind, and its latest stamp in microseconds.
    pub thread: Option<Tid>,
    pub latest_microseconds: Option<i64>,
    texts: FxHashMap<(Table, u64), Vec<u8>>,
    kept: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Table {
    Category,
    EventName,
    AnnotationName,
    AnnotationValue,
    LogBody,
    KernelSymbol,
}

impl Sequence {
    pub fn gaps(&self) -> u64 {
        self.dropped + self.damaged
    }

    /// Records the missing packets that are reported with one of its own packets.
    pub fn note_gaps(&mut self, follows_a_drop: bool, damaged: u64, budget: &mut Budget) {
        if follows_a_drop || damaged != self.damaged {
            (self.dropped, self.damaged) = (self.dropped + u64::from(follows_a_drop), damaged);
            self.clocks.forget_incremental();
            self.clear(budget);
            self.state.is_whole = false;
        }
    }

    pub fn clear(&mut self, budget: &mut Budget) {
        budget.release(self.state.kept);
        self.state = State { is_whole: true, ..State::default() };
    }
}

impl State {
    pub fn intern(&mut self, data: InternedData, budget: &mut Budget) -> Result {
        let tables = [
            (Table::Category, data.event_categories),
            (Table::EventName, data.event_names),
            (Table::AnnotationName, data.debug_annotation_names),
            (Table::AnnotationValue, data.debug_annotation_string_values),
            (Table::LogBody, data.log_message_body),
            (Table::KernelSymbol, data.kernel_symbols),
        ];
        for (table, entries) in tables {
            for entry in entries {
                let (key, text) = ((table, entry.iid()), entry.text.unwrap_or_default());
                if self.texts.get(&key) != Some(&text) {
                    self.kept += budget.keep(text.len())?;
                    self.texts.insert(key, text);
                }
            }
        }
        Ok(())
    }

    pub fn text(&self, table: Table, id: u64) -> Option<&[u8]> {
        self.texts.get(&(table, id)).map(Vec::as_slice)
    }
}
