//! What the aligner needs of a log's records.

use rustc_hash::FxHashMap;
use syncline_event::{Block, ReadError, Tid, scan};

use crate::facts::Trace;

/// In nanoseconds: a line that is this much earlier than one before it may show the clock being set back.
const STEP: i64 = 100_000_000;
/// One thread's lines are never out of order by this much.
const OWN_DISORDER: i64 = 1_000_000;
/// So many lines after a step back are looked at to confirm it, and may still be from before it.
const AFTERMATH: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub raw: i64,
    /// The stamp in UTC, if its date and zone are known; else `raw`.
    pub wall: i64,
    /// The thread or process that it names.
    pub tid: Option<Tid>,
    pub bytes: Option<u32>,
    /// How often the clock had been set back by then, as far as the log itself shows.
    pub epoch: u32,
}

pub(super) struct Lines {
    /// In the order of the file.
    pub all: Vec<Line>,
}

impl Lines {
    pub fn read(log: &Trace<'_>) -> Result<Self, ReadError> {
        let source = &*log.input.source;
        let work = |_, block: &Block| {
            let lines = block.events().map(|event| {
                let raw = event.record.stamp.unwrap_or_default().get();
                Line { raw, wall: raw, tid: event.record.tid, bytes: source.stored_bytes(event), epoch: 0 }
            });
            lines.collect::<Vec<_>>()
        };
        let mut all = Vec::new();
        scan(source, work, |some| all.extend(some))?;
        Ok(Self { all })
    }

    /// Finds where the clock was set back. Lines are often out of order with no step at all, but not
    /// several in a row, and then not against their own thread's.
    pub fn number_epochs(&mut self) {
        let mut latest: FxHashMap<Tid, i64> = FxHashMap::default();
        let (mut epoch, mut level) = (0, i64::MIN);
        let mut last_step: Option<(usize, i64)> = None;
        for index in 0..self.all.len() {
            let Line { wall, tid, .. } = self.all[index];
            let is_straggler = |&(at, old_level): &(usize, i64)| {
                index < at + AFTERMATH && (wall - old_level).abs() < STEP / 2 && wall - level > STEP
            };
            if last_step.as_ref().is_some_and(is_straggler) {
                self.all[index].epoch = epoch - 1;
                continue;
            }
            if level.saturating_sub(wall) > STEP {
                let next = &self.all[index..(index + AFTERMATH).min(self.all.len())];
                let went_back = |line: &Line| {
                    line.tid
                        .and_then(|tid| latest.get(&tid))
                        .is_some_and(|own| own - line.wall > OWN_DISORDER)
                };
                let stays_back = next.iter().take(3).all(|line| line.wall < level);
                let is_new = |line: &Line| line.tid.is_none_or(|tid| !latest.contains_key(&tid));
                if stays_back && (next.iter().any(went_back) || next.iter().all(is_new)) {
                    (epoch, last_step, level) = (epoch + 1, Some((index, level)), wall);
                    latest.clear();
                }
            }
            level = level.max(wall);
            latest.extend(tid.map(|tid| (tid, wall)));
            self.all[index].epoch = epoch;
        }
    }

    pub fn epochs(&self) -> u32 {
        self.all.iter().map(|line| line.epoch + 1).max().unwrap_or(0)
    }
}
