//! An input that a test spells out event by event.

use std::collections::BTreeMap;

use syncline_clock::Stamp;
use syncline_event::{
    About, Block, Clock, ClockKind, Domain, EventKind, Format, Input, KindId, Loss, Record, Tid,
};

use crate::memory::{Memory, Tag, encode};
use crate::tracepoints::{CType, FORMATS, Hit, Tracepoint, comm};

/// Builds an [`Input`] in memory. Each CPU is a stream, which keeps the order that its events were added
/// in; ftrace text, perf data and logs are one stream.
///
/// ```
/// use syncline_sim::{Script, exit, state};
///
/// let mut host = Script::kernel("host.dat");
/// host.thread(101, "CPU 0/KVM").sched_switch(1_000, 0, 0, state::RUNNABLE, 101);
/// host.kvm_entry(2_000, 0, 101, 0).kvm_exit(9_000, 0, 101, 0, exit::HLT);
/// host.event(9_500, 0, 101, "irq:irq_handler_entry").int("irq", 24).text("name", "eth0");
/// assert_eq!(host.input().about().kinds.len(), 4);
/// ```
#[derive(Clone, Debug)]
pub struct Script {
    /// Change anything but `kinds`, which the events fill in.
    pub about: About,
    /// Lower it to try many blocks on few events.
    pub events_per_block: usize,
    name: String,
    streams: Vec<Vec<Block>>,
    names: BTreeMap<Tid, String>,
    processes: BTreeMap<Tid, Tid>,
    kind_of_tracepoint: [Option<KindId>; FORMATS.len()],
}

/// Adds fields to the event that was just added.
pub struct Fields<'a> {
    kind: &'a mut EventKind,
    block: &'a mut Block,
}

impl Script {
    pub fn new(name: &str, about: About) -> Self {
        Self {
            about,
            events_per_block: 1024,
            name: name.into(),
            streams: Vec::new(),
            names: BTreeMap::new(),
            processes: BTreeMap::new(),
            kind_of_tracepoint: [None; FORMATS.len()],
        }
    }

    /// A trace.dat on the monotonic clock.
    pub fn kernel(name: &str) -> Self {
        let clock = Clock::nanoseconds("mono", ClockKind::Monotonic);
        Self::new(name, About::new(Format::TraceDat, Domain::Kernel, clock))
    }

    /// A CTF trace of user space on the monotonic clock.
    pub fn user(name: &str) -> Self {
        let clock = Clock::nanoseconds("monotonic", ClockKind::Monotonic);
        Self::new(name, About::new(Format::Ctf, Domain::User, clock))
    }

    /// A log on the wall clock.
    pub fn log(name: &str) -> Self {
        let clock = Clock::nanoseconds("realtime", ClockKind::Realtime);
        Self::new(name, About::new(Format::Log, Domain::Log, clock))
    }

    /// Names a thread, in the file's table and in later scheduler events. Those call any other `taskN`.
    pub fn thread(&mut self, tid: Tid, name: &str) -> &mut Self {
        self.names.insert(tid, name.into());
        self
    }

    /// Puts a thread in a process, in the file's table.
    pub fn process(&mut self, tid: Tid, process: Tid) -> &mut Self {
        self.processes.insert(tid, process);
        self
    }

    /// Adds an event. In a kernel's trace `name` is `system:name`; elsewhere all of it is the name.
    pub fn event(
        &mut self,
        stamp: impl Into<Option<i64>>,
        cpu: impl Into<Option<u32>>,
        tid: impl Into<Option<Tid>>,
        name: &str,
    ) -> Fields<'_> {
        let in_system = name.split_once(':').filter(|_| self.about.domain == Domain::Kernel);
        let (system, name) = in_system.unwrap_or(("", name));
        let kind = kind_id(&mut self.about.kinds, system, name);
        let record = Record {
            stamp: stamp.into().map(checked),
            kind,
            cpu: cpu.into(),
            tid: tid.into(),
            payload: 0..0,
        };
        let stream = self.stream_of(record.cpu);
        let block = open_block(&mut self.streams, stream, self.events_per_block);
        let end = block.bytes.len() as u32;
        block.records.push(Record { payload: end..end, ..record });
        Fields { kind: &mut self.about.kinds[kind as usize], block }
    }

    /// Says that events of `cpu` were lost between its last one so far and its next.
    pub fn lost(&mut self, cpu: u32, count: Option<u64>) -> &mut Self {
        let stream = self.stream_of(Some(cpu));
        let block = open_block(&mut self.streams, stream, self.events_per_block);
        block.losses.push(Loss {
            cpu: Some(cpu),
            after: None,
            before: None,
            position: block.records.len(),
            count,
        });
        self
    }

    /// `prev_state` is one of [`state`](crate::state).
    pub fn sched_switch(&mut self, stamp: i64, cpu: u32, prev: Tid, prev_state: i64, next: Tid) -> &mut Self {
        self.hit(stamp, cpu, prev, &Hit::sched_switch(prev, prev_state, next))
    }

    pub fn sched_waking(&mut self, stamp: i64, cpu: u32, tid: Tid, woken: Tid, target_cpu: u32) -> &mut Self {
        self.hit(stamp, cpu, tid, &Hit::sched_waking(woken, target_cpu))
    }

    pub fn kvm_entry(&mut self, stamp: i64, cpu: u32, tid: Tid, vcpu: u32) -> &mut Self {
        self.hit(stamp, cpu, tid, &Hit::kvm_entry(vcpu))
    }

    /// An Intel host's; `reason` is one of [`exit`](crate::exit).
    pub fn kvm_exit(&mut self, stamp: i64, cpu: u32, tid: Tid, vcpu: u32, reason: u32) -> &mut Self {
        self.hit(stamp, cpu, tid, &Hit::kvm_exit(vcpu, reason))
    }

    /// The host's view of a guest's write to an MSR.
    pub fn kvm_msr(&mut self, stamp: i64, cpu: u32, tid: Tid, msr: u32, value: u64) -> &mut Self {
        self.hit(stamp, cpu, tid, &Hit::kvm_msr(msr, value))
    }

    pub fn write_msr(&mut self, stamp: i64, cpu: u32, tid: Tid, msr: u32, value: u64) -> &mut Self {
        self.hit(stamp, cpu, tid, &Hit::write_msr(msr, value))
    }

    pub fn hrtimer_expire_entry(&mut self, stamp: i64, cpu: u32, tid: Tid, now: i64) -> &mut Self {
        self.hit(stamp, cpu, tid, &Hit::hrtimer_expire_entry(now))
    }

    pub fn sys_enter(&mut self, stamp: i64, cpu: u32, tid: Tid, id: i64) -> &mut Self {
        self.hit(stamp, cpu, tid, &Tracepoint::SysEnter.hit([id]))
    }

    pub fn sys_exit(&mut self, stamp: i64, cpu: u32, tid: Tid, id: i64, ret: i64) -> &mut Self {
        self.hit(stamp, cpu, tid, &Tracepoint::SysExit.hit([id, ret]))
    }

    /// A log's record.
    pub fn line(&mut self, stamp: i64, tid: impl Into<Option<Tid>>, message: &str) -> &mut Self {
        self.event(stamp, None, tid, "log").text("message", message);
        self
    }

    pub fn input(self) -> Input {
        let Self { about, name, streams, names, processes, .. } = self;
        let blocks = streams.into_iter().flatten().collect();
        Input {
            path: name.clone().into(),
            name,
            source: Box::new(Memory { about, blocks, names, processes }),
        }
    }

    pub(crate) fn hit(&mut self, stamp: i64, cpu: u32, tid: Tid, hit: &Hit) -> &mut Self {
        let format = hit.tracepoint.format();
        let kind = *self.kind_of_tracepoint[hit.tracepoint as usize].get_or_insert_with(|| {
            let kind = kind_id(&mut self.about.kinds, format.system, format.name);
            for (name, _) in format.fields {
                field_index(&mut self.about.kinds[kind as usize], name);
            }
            kind
        });
        let stream = self.stream_of(Some(cpu));
        let block = open_block(&mut self.streams, stream, self.events_per_block);
        let start = block.bytes.len() as u32;
        for (&(name, c_type), &value) in format.fields.iter().zip(&hit.values) {
            let index = field_index(&mut self.about.kinds[kind as usize], name);
            match c_type {
                CType::Int | CType::Long => encode(&mut block.bytes, index, Tag::Signed, value, ""),
                CType::U32 | CType::U64 => encode(&mut block.bytes, index, Tag::Unsigned, value, ""),
                CType::Comm => {
                    let comm = comm(&self.names, value as Tid, cpu);
                    encode(&mut block.bytes, index, Tag::Text, comm.len() as i64, &comm);
                }
            }
        }
        let payload = start..block.bytes.len() as u32;
        block.records.push(Record {
            stamp: Some(checked(stamp)),
            kind,
            cpu: Some(cpu),
            tid: Some(tid),
            payload,
        });
        self
    }

    fn stream_of(&self, cpu: Option<u32>) -> u32 {
        cpu.filter(|_| matches!(self.about.format, Format::TraceDat | Format::Ctf)).unwrap_or(0)
    }
}

impl Fields<'_> {
    pub fn int(self, name: &str, value: i64) -> Self {
        self.add(name, Tag::Signed, value, "")
    }

    pub fn unsigned(self, name: &str, value: u64) -> Self {
        self.add(name, Tag::Unsigned, value as i64, "")
    }

    pub fn text(self, name: &str, value: &str) -> Self {
        self.add(name, Tag::Text, value.len() as i64, value)
    }

    fn add(self, name: &str, tag: Tag, number: i64, text: &str) -> Self {
        encode(&mut self.block.bytes, field_index(self.kind, name), tag, number, text);
        let record = self.block.records.last_mut().expect("the event was just added");
        record.payload.end = self.block.bytes.len() as u32;
        self
    }
}

fn checked(stamp: i64) -> Stamp {
    Stamp::new(stamp).expect("a stamp that a clock can show")
}

fn kind_id(kinds: &mut Vec<EventKind>, system: &str, name: &str) -> KindId {
    let known = kinds.iter().position(|kind| kind.name == name && kind.system == system);
    known.unwrap_or_else(|| {
        kinds.push(EventKind { system: system.into(), name: name.into(), fields: Vec::new() });
        kinds.len() - 1
    }) as KindId
}

fn field_index(kind: &mut EventKind, name: &str) -> usize {
    kind.field_index(name).unwrap_or_else(|| {
        kind.fields.push(name.into());
        kind.fields.len() - 1
    })
}

/// The last block of a stream, with room for an event.
fn open_block(streams: &mut Vec<Vec<Block>>, stream: u32, capacity: usize) -> &mut Block {
    streams.resize_with(streams.len().max(stream as usize + 1), Vec::new);
    let blocks = &mut streams[stream as usize];
    if blocks.last().is_none_or(|block| block.records.len() >= capacity) {
        blocks.push(Block { stream, ..Block::default() });
    }
    blocks.last_mut().expect("one was just added")
}
