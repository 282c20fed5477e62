//! perf's samples, whose call chains are written once each and then named by number.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_event::Frame;
use syncline_perfetto::proto::{
    self, Callstack, Data, InternedData, InternedString, Mapping, PerfSample, PerfSampleDefaults, Timebase,
    TracePacket, TracePacketDefaults,
};
use syncline_timeline::{Entry, Thread};

use super::packets::Packets;
use super::roles::is_tracepoint;

/// When about so much is remembered, all is forgotten and written again as it is needed.
const MOST_BYTES: usize = 4 << 20;
const ENTRY_BYTES: usize = 96;

/// The samples of one kind in one input.
#[derive(Default)]
pub(super) struct Samples {
    /// 0 until the first sample.
    sequence: u32,
    modules: FxHashMap<String, u64>,
    functions: FxHashMap<String, u64>,
    /// By module, function and offset.
    frames: FxHashMap<(u64, u64, u64), u64>,
    stacks: FxHashMap<Vec<u64>, u64>,
    remembered_bytes: usize,
    /// What this sample is the first to need.
    news: Option<InternedData>,
    /// By CPU.
    counts: FxHashMap<u32, u64>,
}

impl Samples {
    pub fn add(&mut self, packets: &mut Packets, entry: &Entry, time: Time, thread: &Thread) {
        let field = |name| super::field(entry, name);
        let mut frames = entry.source().stack(entry.event);
        let (module, function);
        if frames.is_empty() {
            if is_tracepoint(entry.kind()) {
                return;
            }
            // Without `perf record -g`, only the interrupted place is known.
            (module, function) = (field("module"), field("function"));
            let [address, module_offset] =
                ["ip", "module_offset"].map(|name| field(name).as_integer().map(|it| it as u64));
            frames.push(Frame {
                address: address.unwrap_or(0),
                module: module.as_text(),
                module_offset,
                function: function.as_text(),
            });
        }
        if self.sequence == 0 || self.remembered_bytes > MOST_BYTES {
            self.start(packets, entry, time);
        }
        let ids: Vec<u64> = frames.iter().rev().map(|frame| self.frame_id(frame)).collect();
        let (stack, is_new) = intern(&mut self.stacks, &ids[..]);
        if is_new {
            self.remembered_bytes += ENTRY_BYTES + 8 * ids.len();
            self.news.get_or_insert_default().callstacks.push(Callstack { iid: Some(stack), frame_ids: ids });
        }
        let (cpu, tid) = (entry.event.record.cpu.unwrap_or(0), thread.tid.unwrap_or(0).max(0));
        let count = self.counts.entry(cpu).or_default();
        *count += 1;
        let in_kernel = frames.first().is_some_and(|frame| frame.address >> 63 == 1);
        let sample = PerfSample {
            cpu: Some(cpu),
            pid: Some(thread.process.unwrap_or(tid).max(0) as u32),
            tid: Some(tid as u32),
            callstack_iid: Some(stack),
            cpu_mode: Some(if in_kernel { PerfSample::MODE_KERNEL } else { PerfSample::MODE_USER }),
            timebase_count: Some(*count),
        };
        let packet = TracePacket {
            interned_data: self.news.take(),
            sequence_flags: Some(TracePacket::NEEDS_STATE),
            data: Some(Data::PerfSample(sample)),
            ..Default::default()
        };
        packets.add_to(self.sequence, entry.machine(), Some(time), packet);
    }

    fn start(&mut self, packets: &mut Packets, entry: &Entry, time: Time) {
        let sequence = if self.sequence == 0 { packets.new_id() } else { self.sequence };
        *self = Self { sequence, counts: std::mem::take(&mut self.counts), ..Self::default() };
        let timebase = Some(Timebase { name: Some(format!("{} samples", entry.kind().name).into()) });
        let perf_sample_defaults = Some(PerfSampleDefaults { timebase });
        let packet = TracePacket {
            sequence_flags: Some(TracePacket::STATE_CLEARED),
            trace_packet_defaults: Some(TracePacketDefaults { perf_sample_defaults, ..Default::default() }),
            ..Default::default()
        };
        packets.add_to(sequence, entry.machine(), Some(time), packet);
    }

    fn frame_id(&mut self, frame: &Frame) -> u64 {
        let path = frame.module.unwrap_or("[unknown]").trim_start_matches('/');
        let (module, is_new) = intern(&mut self.modules, path);
        if is_new {
            let (path, news) = (self.remember(module, path), self.news.get_or_insert_default());
            news.mapping_paths.push(path);
            news.mappings.push(Mapping { iid: Some(module), path_string_ids: vec![module] });
        }
        let offset = frame.module_offset.unwrap_or(frame.address);
        // Perfetto shows every frame without a name as the same `unknown`.
        let unnamed;
        let name = match frame.function {
            Some(name) => name,
            None => {
                unnamed = format!("{}+{offset:#x}", path.rsplit('/').next().unwrap_or(path));
                &unnamed
            }
        };
        let (function, is_new) = intern(&mut self.functions, name);
        if is_new {
            let name = self.remember(function, name);
            self.news.get_or_insert_default().function_names.push(name);
        }
        let (id, is_new) = intern(&mut self.frames, &(module, function, offset));
        if is_new {
            self.remembered_bytes += ENTRY_BYTES;
            self.news.get_or_insert_default().frames.push(proto::Frame {
                iid: Some(id),
                function_name_id: Some(function),
                mapping_id: Some(module),
                rel_pc: Some(offset),
            });
        }
        id
    }

    fn remember(&mut self, id: u64, text: &str) -> InternedString {
        self.remembered_bytes += ENTRY_BYTES + text.len();
        InternedString { iid: Some(id), text: Some(text.into()) }
    }
}

/// The key's number, counted from 1, and whether it has just been given.
fn intern<K>(table: &mut FxHashMap<K::Owned, u64>, key: &K) -> (u64, bool)
where
    K: ToOwned<Owned: Hash + Eq> + Hash + Eq + ?Sized,
{
    if let Some(&id) = table.get(key) {
        return (id, false);
    }
    let id = table.len() as u64 + 1;
    table.insert(key.to_owned(), id);
    (id, true)
}
