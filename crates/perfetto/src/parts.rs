//! The sources of a trace while it is read: one for each machine and clock, for the kernel and for programs.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::budget::Budget;
use crate::clocks::ClockKey;
use crate::fault::{Fault, Result};
use crate::ftrace::addresses::Addresses;
use crate::ftrace::compact::Running;
use crate::ftrace::layout::Layouts;
use crate::kinds::Kinds;
use crate::limits;
use crate::streams::Stream;
use crate::track::slice_kinds::SliceKinds;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PartKey {
    /// In an export, the input that the events came from.
    pub input: Option<usize>,
    /// The machines are numbered as they appear, so the one that ran the tracing service is 0.
    pub machine: usize,
    pub is_track_events: bool,
    pub clock: ClockKey,
}

#[derive(Default)]
pub struct Part {
    pub kinds: Kinds,
    pub layouts: Layouts,
    pub addresses: Addresses,
    pub slice_kinds: SliceKinds,
    /// By CPU and sequence.
    pub writers: FxHashMap<(Option<u32>, u32), Writer>,
    /// The coarsest unit of its stamps, or 0.
    pub resolution: u64,
    pub has_spans: bool,
}

pub struct Writer {
    pub stream: Stream,
    /// Its sequence's count of [`gaps`](crate::sequence::Sequence::gaps) when it last wrote.
    gaps_seen: u64,
    pub running: Running,
    /// Its bundles show whether earlier ones are missing, as they do since Perfetto 47.
    pub shows_missing_start: bool,
}

#[derive(Default)]
pub struct Parts(pub BTreeMap<PartKey, Part>);

impl Parts {
    pub fn get(&mut self, key: PartKey) -> Result<&mut Part> {
        if self.0.len() == limits::SOURCES && !self.0.contains_key(&key) {
            return Err(Fault::Refused(format!("it has more than {} machines and clocks", limits::SOURCES)));
        }
        Ok(self.0.entry(key).or_default())
    }
}

impl Writer {
    /// The writer, and whether packets of its sequence have gone missing since it last wrote.
    pub fn of<'a>(
        writers: &'a mut FxHashMap<(Option<u32>, u32), Self>,
        key: (Option<u32>, u32),
        gaps: u64,
        budget: &mut Budget,
    ) -> Result<(&'a mut Self, bool)> {
        if !writers.contains_key(&key) {
            budget.keep(size_of::<Self>())?;
        }
        let new = || Self {
            stream: Stream::on(key.0),
            gaps_seen: gaps,
            running: Running::default(),
            shows_missing_start: false,
        };
        let writer = writers.entry(key).or_insert_with(new);
        let has_gap = std::mem::replace(&mut writer.gaps_seen, gaps) != gaps;
        Ok((writer, has_gap))
    }
}
