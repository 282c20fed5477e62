//! The state that reading one packet's events uses and adds to.

use std::collections::{BTreeMap, BTreeSet};

use syncline_event::Tid;

use crate::budget::Budget;
use crate::clocks::Definitions;
use crate::parts::Parts;
use crate::proto::SystemInfo;
use crate::sequence::Sequence;
use crate::snapshots::Snapshots;
use crate::streams::BlockWriter;
use crate::threads::Threads;
use crate::track::tracks::Tracks;

/// What is known so far of one of the trace's machines.
#[derive(Default)]
pub struct Machine {
    pub index: usize,
    pub id: u32,
    pub info: SystemInfo,
    pub snapshots: Snapshots,
    pub threads: Threads,
    pub tracks: Tracks,
    pub clocks: Definitions,
    /// How many events the kernel's buffers had already dropped at the first statistics.
    pub refused_at_start: Option<u64>,
}

/// What the trace lacks or Syncline does not read, for the notices.
#[derive(Default)]
pub struct Omitted {
    pub with_no_state: u64,
    pub with_no_clock: u64,
    pub arguments: u64,
    pub refused_by_kernel: u64,
    pub overwrote_start: bool,
    pub discarded_end: bool,
    /// The file ends inside a packet, or its rest is damaged.
    pub is_cut_short: bool,
    /// Tracepoints that were asked for and not recorded.
    pub unavailable: BTreeSet<&'static str>,
    /// The number of packets of each.
    pub unread: BTreeMap<&'static str, u64>,
}

/// All that the reader of one packet's events needs.
pub struct Context<'a> {
    pub machine: &'a mut Machine,
    pub sequence: &'a mut Sequence,
    pub sequence_id: u32,
    /// The process that wrote the packet, as the tracing service saw it.
    pub producer: Option<Tid>,
    /// In an export, the input that the events are of, and the kind of all its instants if they have one.
    pub input: Option<usize>,
    pub exported_kind: Option<&'a str>,
    pub parts: &'a mut Parts,
    pub blocks: &'a mut BlockWriter,
    pub budget: &'a mut Budget,
    pub omitted: &'a mut Omitted,
    /// Scratch space.
    pub row: &'a mut Vec<u8>,
}
