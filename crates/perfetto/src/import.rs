//! Goes through the packets of a trace in order, and passes each to the code that reads it.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use syncline_event::Tid;

use crate::budget::Budget;
use crate::clocks::Clocks;
use crate::context::{Context, Machine, Omitted};
use crate::fault::{Fault, Result};
use crate::manifest::{Hole, Manifest};
use crate::packet::{Packet, data};
use crate::parts::Parts;
use crate::proto::{
    ClockSnapshot, FtraceStats, ThreadDescriptor, TracePacket, TraceStats, TrackEvent, clock_id,
};
use crate::sequence::Sequence;
use crate::streams::BlockWriter;
use crate::wire::decode;
use crate::{bundle, track_event};

/// The tracing service writes on this sequence.
const SERVICE: u32 = 1;
/// We give a notice only if one of these tracepoints is unavailable. Android asks for many that a phone lacks.
const NEEDED: [&str; 7] = [
    "sched/sched_switch",
    "sched/sched_waking",
    "kvm/kvm_entry",
    "kvm/kvm_exit",
    "kvm/kvm_msr",
    "msr/write_msr",
    "timer/hrtimer_expire_entry",
];

pub struct Importer {
    pub machines: Vec<Machine>,
    machine_indices: FxHashMap<u32, usize>,
    /// By machine and id.
    sequences: FxHashMap<(usize, u32), Sequence>,
    /// The clock of a timestamp that does not name one.
    default_clock: Option<u32>,
    /// A hash of the trace's configuration. A different one shows that recordings were joined.
    config: Option<u64>,
    pub export: Option<Export>,
    pub parts: Parts,
    pub blocks: BlockWriter,
    pub budget: Budget,
    pub omitted: Omitted,
    /// The number of damaged packets whose sequence is unknown.
    pub unattributed: u64,
    row: Vec<u8>,
}

/// What a trace that Syncline wrote says of itself.
pub struct Export {
    pub manifest: Manifest,
    pub holes: Vec<Hole>,
}

impl Importer {
    pub fn new() -> Result<Self> {
        Ok(Self {
            machines: Vec::new(),
            machine_indices: FxHashMap::default(),
            sequences: FxHashMap::default(),
            default_clock: None,
            config: None,
            export: None,
            parts: Parts::default(),
            blocks: BlockWriter::new()?,
            budget: Budget::default(),
            omitted: Omitted::default(),
            unattributed: 0,
            row: Vec::new(),
        })
    }

    /// Whether any snapshot has said which clock the stamps are of.
    pub fn names_its_clock(&self) -> bool {
        self.default_clock.is_some() || self.machines.iter().any(|machine| !machine.snapshots.is_empty())
    }

    /// If a packet's content is damaged, only its own sequence has a gap.
    pub fn add(&mut self, packet: &Packet) -> Result {
        let outcome = self.take(packet);
        let key = |machine: &usize| (*machine, packet.sequence);
        if let Err(Fault::Damaged) = outcome
            && let Some(sequence) =
                self.machine_indices.get(&packet.machine).and_then(|it| self.sequences.get_mut(&key(it)))
        {
            sequence.note_gaps(true, self.unattributed, &mut self.budget);
        }
        outcome
    }

    fn take(&mut self, packet: &Packet) -> Result {
        let index = *self.machine_indices.entry(packet.machine).or_insert(self.machines.len());
        if index == self.machines.len() {
            self.budget.keep(size_of::<Machine>())?;
            self.machines.push(Machine { index, id: packet.machine, ..Machine::default() });
        }
        if !self.sequences.contains_key(&(index, packet.sequence)) {
            self.budget.keep(size_of::<Sequence>())?;
        }
        let (machine, budget, omitted) = (&mut self.machines[index], &mut self.budget, &mut self.omitted);
        let sequence = self.sequences.entry((index, packet.sequence)).or_default();
        sequence.note_gaps(packet.follows_a_drop, self.unattributed, budget);
        if packet.flags & TracePacket::STATE_CLEARED != 0 {
            sequence.clear(budget);
        }
        if let Some(defaults) = packet.defaults {
            sequence.state.defaults = decode(defaults)?;
            sequence.state.defaults.perf_sample_defaults = None;
        }
        packet.interned.iter().try_for_each(|interned| sequence.state.intern(decode(interned)?, budget))?;
        let (number, bytes) = packet.data.unwrap_or_default();
        let mut clocks = Clocks { of_machine: &mut machine.clocks, of_sequence: &mut sequence.clocks };
        if number == data::CLOCK_SNAPSHOT {
            let snapshot: ClockSnapshot = decode(bytes)?;
            self.default_clock = snapshot.primary_trace_clock.filter(|&id| id > 0).or(self.default_clock);
            clocks.define(&snapshot, budget)?;
            let is_in_order = packet.sequence == SERVICE && self.export.is_none();
            return machine.snapshots.add(&snapshot, is_in_order, budget);
        }
        // ftrace's events need the state only for the names of symbols.
        if packet.flags & TracePacket::NEEDS_STATE != 0
            && !sequence.state.is_whole
            && number != data::FTRACE_EVENTS
        {
            omitted.with_no_state += u64::from(number == data::TRACK_EVENT);
            return Ok(());
        }
        // Every timestamp advances an incremental clock, whatever its packet contains.
        let clock = packet
            .clock
            .or(sequence.state.defaults.timestamp_clock_id.filter(|&id| id > 0))
            .or(self.default_clock);
        let stamped =
            packet.timestamp.and_then(|value| clocks.read(clock.unwrap_or(clock_id::BOOTTIME), value));

        match number {
            data::FTRACE_EVENTS | data::TRACK_EVENT => {}
            data::PROCESS_TREE => return machine.threads.list_all(&decode(bytes)?, budget),
            data::TRACK_DESCRIPTOR => {
                return machine.tracks.describe(
                    decode(bytes)?,
                    packet.producer,
                    &mut machine.threads,
                    budget,
                );
            }
            data::THREAD_DESCRIPTOR => {
                let thread: ThreadDescriptor = decode(bytes)?;
                let tid = Tid::try_from(thread.tid()).map_err(|_| Fault::Damaged)?;
                (sequence.state.thread, sequence.state.latest_microseconds) =
                    (Some(tid), thread.reference_timestamp_us);
                return machine.threads.describe(tid, &thread, packet.producer, budget);
            }
            data::REMOTE_CLOCK_SYNC => return machine.snapshots.add_round_trips(&decode(bytes)?, budget),
            _ => return self.add_description(index, number, bytes),
        }
        let event: Option<TrackEvent> = (number == data::TRACK_EVENT)
            .then(|| Budget::check_event_size(bytes.len()).and_then(|()| decode(bytes)))
            .transpose()?;
        let (mut input, mut exported_kind) = (None, None);
        if let Some(Export { manifest, holes }) = &mut self.export {
            input = manifest.input_of(packet.sequence);
            let Some(input) = input else {
                if let (Manifest::MISSING_SEQUENCE, Some(event), Some(stamped)) =
                    (packet.sequence, &event, stamped)
                {
                    budget.keep(0)?;
                    Hole::note(holes, event, stamped.stamp);
                }
                return Ok(());
            };
            exported_kind = manifest.inputs[input].kind.as_deref();
        }
        let (parts, blocks, row, sequence_id) =
            (&mut self.parts, &mut self.blocks, &mut self.row, packet.sequence);
        let context = Context {
            machine,
            sequence,
            sequence_id,
            producer: packet.producer,
            input,
            exported_kind,
            parts,
            blocks,
            budget,
            omitted,
            row,
        };
        match event {
            Some(event) => track_event::add(context, &event, stamped),
            None => bundle::add(context, bytes),
        }
    }

    /// Takes what a packet says of a machine, or of the recording as a whole.
    fn add_description(&mut self, machine: usize, number: u32, bytes: &[u8]) -> Result {
        const JOINED: &str = "it is several recordings joined into one file, whose clocks cannot be told apart. Give them as separate files";
        let (machine, omitted) = (&mut self.machines[machine], &mut self.omitted);
        match number {
            data::SYSTEM_INFO => {
                self.budget.keep(bytes.len())?;
                machine.info = decode(bytes)?;
            }
            data::TRACE_CONFIG => {
                let digest = FxBuildHasher.hash_one(bytes);
                if *self.config.get_or_insert(digest) != digest || self.export.is_some() {
                    return Err(Fault::Refused(JOINED.into()));
                }
            }
            data::TRACE_ATTRIBUTES => {
                if let Some(manifest) = Manifest::find(&decode(bytes)?).map_err(Fault::Refused)? {
                    if self.export.is_some() || !self.parts.0.is_empty() {
                        return Err(Fault::Refused(JOINED.into()));
                    }
                    self.export = Some(Export { manifest, holes: Vec::new() });
                }
            }
            data::FTRACE_STATS => {
                let stats: FtraceStats = decode(bytes)?;
                let counts =
                    stats.cpu_stats.iter().flat_map(|cpu| [cpu.commit_overrun(), cpu.dropped_events()]);
                let refused = counts.fold(0, u64::saturating_add);
                let since_start = refused.saturating_sub(*machine.refused_at_start.get_or_insert(refused));
                omitted.refused_by_kernel = omitted.refused_by_kernel.max(since_start);
                let missed = stats.unknown_ftrace_events.iter().chain(&stats.failed_ftrace_events);
                omitted
                    .unavailable
                    .extend(missed.filter_map(|name| NEEDED.iter().find(|it| it.as_bytes() == name)));
            }
            data::TRACE_STATS => {
                for buffer in decode::<TraceStats>(bytes)?.buffer_stats {
                    omitted.overwrote_start |= buffer.chunks_overwritten() > 0;
                    omitted.discarded_end |= buffer.chunks_discarded() > 0;
                }
            }
            // An export has each record as a track event too.
            data::ANDROID_LOG if self.export.is_some() => {}
            _ => data::unread(number)
                .into_iter()
                .for_each(|what| *omitted.unread.entry(what).or_default() += 1),
        }
        Ok(())
    }
}
