//! perf's samples, whose call chains are written once each and then named by number.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_event::Frame;
use syncline_timeline::{Entry, Thread};

use super::packets::Packets;
use super::proto::Message;
use super::roles::is_tracepoint;
use super::schema::{
    callstack, cpu_mode, defaults, frame, interned, interned_string, mapping, packet, sample,
    sample_defaults, sequence_flag, timebase,
};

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
    news: Message,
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
        self.news.0.clear();
        let ids: Vec<u64> = frames.iter().rev().map(|frame| self.frame_id(frame)).collect();
        let (stack, is_new) = intern(&mut self.stacks, &ids[..]);
        if is_new {
            self.remembered_bytes += ENTRY_BYTES + 8 * ids.len();
            self.news.nested(interned::CALLSTACKS, |out| {
                out.unsigned(callstack::IID, stack)
                    .each(ids, |out, id| out.unsigned(callstack::FRAME_IDS, id))
            });
        }
        let (cpu, tid) = (entry.event.record.cpu.unwrap_or(0), thread.tid.unwrap_or(0).max(0));
        let count = self.counts.entry(cpu).or_default();
        *count += 1;
        let in_kernel = frames.first().is_some_and(|frame| frame.address >> 63 == 1);
        packets.add_to(self.sequence, entry.machine(), Some(time), |out| {
            if !self.news.0.is_empty() {
                out.nested(packet::INTERNED_DATA, |out| out.raw(&self.news.0));
            }
            out.signed(packet::SEQUENCE_FLAGS, sequence_flag::NEEDS_STATE).nested(
                packet::PERF_SAMPLE,
                |out| {
                    out.signed(sample::CPU, cpu).signed(sample::TID, tid);
                    out.signed(sample::PID, thread.process.unwrap_or(tid).max(0));
                    out.signed(sample::CPU_MODE, if in_kernel { cpu_mode::KERNEL } else { cpu_mode::USER });
                    out.unsigned(sample::CALLSTACK, stack).unsigned(sample::TIMEBASE_COUNT, *count)
                },
            )
        });
    }

    fn start(&mut self, packets: &mut Packets, entry: &Entry, time: Time) {
        let sequence = if self.sequence == 0 { packets.new_id() } else { self.sequence };
        *self = Self { sequence, counts: std::mem::take(&mut self.counts), ..Self::default() };
        packets.add_to(sequence, entry.machine(), Some(time), |out| {
            out.signed(packet::SEQUENCE_FLAGS, sequence_flag::STATE_CLEARED).nested(packet::DEFAULTS, |out| {
                out.nested(defaults::PERF_SAMPLE, |out| {
                    out.nested(sample_defaults::TIMEBASE, |out| {
                        out.text(timebase::NAME, &format!("{} samples", entry.kind().name))
                    })
                })
            })
        });
    }

    fn frame_id(&mut self, frame: &Frame) -> u64 {
        let path = frame.module.unwrap_or("[unknown]").trim_start_matches('/');
        let (module, is_new) = intern(&mut self.modules, path);
        if is_new {
            self.add_string(interned::MAPPING_PATHS, module, path);
            self.news.nested(interned::MAPPINGS, |out| {
                out.unsigned(mapping::IID, module).unsigned(mapping::PATH_IDS, module)
            });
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
            self.add_string(interned::FUNCTION_NAMES, function, name);
        }
        let (id, is_new) = intern(&mut self.frames, &(module, function, offset));
        if is_new {
            self.remembered_bytes += ENTRY_BYTES;
            self.news.nested(interned::FRAMES, |out| {
                out.unsigned(frame::IID, id).unsigned(frame::FUNCTION, function);
                out.unsigned(frame::MAPPING, module).unsigned(frame::OFFSET, offset)
            });
        }
        id
    }

    fn add_string(&mut self, table: u32, id: u64, text: &str) {
        self.remembered_bytes += ENTRY_BYTES + text.len();
        self.news
            .nested(table, |out| out.unsigned(interned_string::IID, id).text(interned_string::TEXT, text));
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
