//! The events that the model is made of, apart for each CPU.

use syncline_clock::Time;
use syncline_event::{IrqContext, KindId, Record, Tid};
use syncline_kernel::{ExitReason, SocketBuffer, TaskState, WakeStage};

use crate::{HandlerId, Origin};

/// An event whose meaning depends on what its CPU did before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CpuEvent {
    pub time: Time,
    /// LTTng's events do not name their thread.
    pub tid: Option<Tid>,
    /// Its index in its block.
    pub record: u32,
    pub context: Option<IrqContext>,
    pub what: What,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum What {
    Switch {
        prev: Tid,
        next: Tid,
        prev_state: TaskState,
    },
    CobaltSwitch {
        prev: Tid,
        next: Tid,
        prev_state: TaskState,
    },
    /// With no `stage`, the thread moves to another CPU's run queue.
    Wake {
        tid: Tid,
        stage: Option<WakeStage>,
        target_cpu: Option<u32>,
    },
    HandlerEntry {
        handler: HandlerId,
        soft: bool,
    },
    HandlerExit {
        soft: bool,
    },
    ReceiveSoftirqRaised,
    TimerStart {
        timer: u64,
        due: i64,
        deadline: i64,
    },
    /// `age` is how long before the timestamp `now` was read, if the trace's own clock tells.
    TimerExpiry {
        timer: u64,
        now: i64,
        age: Option<u32>,
    },
    TimerExit,
    CobaltShot {
        delay: i64,
    },
    /// An index into [`CpuEvents::packets`].
    Packet(usize),
    DiskIssue(Option<(u32, u64)>),
    DiskCompletion(Option<(u32, u64)>),
}

impl What {
    /// Whether a tracer may say where its CPU was: in a task, a softirq or a handler.
    #[inline(always)]
    pub fn may_have_context(&self) -> bool {
        !matches!(self, Self::Switch { .. } | Self::HandlerExit { .. } | Self::TimerExit)
    }

    /// Whether that context helps to find the cause of a wake-up.
    #[inline(always)]
    pub fn needs_context(&self) -> bool {
        self.may_have_context() && !matches!(self, Self::HandlerEntry { .. } | Self::TimerStart { .. })
    }
}

/// A VM exit, or with no reason a VM entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Crossing {
    pub time: Time,
    pub exit: Option<ExitReason>,
    pub cpu: u32,
    pub tid: Option<Tid>,
    /// Its block, and its index in that.
    pub position: (u32, u32),
}

impl Crossing {
    /// Differs between neighbouring crossings, and is the same in every window.
    pub fn id(&self) -> u32 {
        (self.position.0 << 16).wrapping_add(self.position.1)
    }
}

/// An event that the model does not use, but that a caller asked for.
#[derive(Clone, Copy, Debug)]
pub struct Listed {
    pub time: Time,
    pub input: usize,
    pub kind: KindId,
    pub tid: Option<Tid>,
}

/// A thread was woken, or with no `stage` was moved to another CPU's run queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WakeOrMigrate {
    pub tid: Tid,
    pub stage: Option<WakeStage>,
    pub target_cpu: Option<u32>,
    pub origin: Origin,
}

impl WakeOrMigrate {
    pub fn time(&self) -> Time {
        self.origin.time
    }
}

/// Which events to decode, besides the scheduler's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wanted<'a> {
    pub crossings: bool,
    pub handlers: bool,
    pub timers: bool,
    /// Packets, disk requests, the ends of timers, and the contexts of events.
    pub causes: bool,
    /// The samples of the events' errors.
    pub errors: bool,
    /// By kind, the events to list. It may be empty.
    pub listed: &'a [bool],
}

impl Wanted<'_> {
    pub const LEAST: Self =
        Self { crossings: false, handlers: false, timers: false, causes: false, errors: false, listed: &[] };
    pub const ALL: Self =
        Self { crossings: true, handlers: true, timers: true, causes: true, errors: true, listed: &[] };

    #[inline(always)]
    pub fn includes(self, what: &What) -> bool {
        match what {
            What::Switch { .. } | What::CobaltSwitch { .. } | What::Wake { .. } => true,
            What::HandlerEntry { .. } | What::HandlerExit { .. } => self.handlers,
            What::TimerStart { .. } | What::TimerExpiry { .. } | What::CobaltShot { .. } => self.timers,
            _ => self.causes,
        }
    }
}

/// Which events a CPU has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Has {
    /// Of hard handlers, of softirqs and of timers.
    pub exits: [bool; 3],
    /// Of hard handlers and of softirqs.
    pub entries: [bool; 2],
    pub irq_flags: bool,
    pub cobalt_switches: bool,
    pub cobalt_timers: bool,
    pub packets: bool,
    pub disk_requests: bool,
}

impl Has {
    #[inline(always)]
    pub fn note(&mut self, what: &What) {
        match *what {
            What::HandlerEntry { soft, .. } => self.entries[usize::from(soft)] = true,
            What::HandlerExit { soft } => self.exits[usize::from(soft)] = true,
            What::TimerExit => self.exits[2] = true,
            What::CobaltSwitch { .. } => self.cobalt_switches = true,
            What::CobaltShot { .. } => self.cobalt_timers = true,
            What::Packet(_) => self.packets = true,
            What::DiskCompletion(_) => self.disk_requests = true,
            _ => {}
        }
    }

    pub fn add(&mut self, other: Self) {
        self.exits = std::array::from_fn(|index| self.exits[index] | other.exits[index]);
        self.entries = std::array::from_fn(|index| self.entries[index] | other.entries[index]);
        self.irq_flags |= other.irq_flags;
        self.cobalt_switches |= other.cobalt_switches;
        self.cobalt_timers |= other.cobalt_timers;
        self.packets |= other.packets;
        self.disk_requests |= other.disk_requests;
    }
}

/// How many events of some sorts there are, so that the lists made from them need not grow.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub switches: usize,
    pub wakes: usize,
    pub timer_starts: usize,
    pub timer_expiries: usize,
}

impl Counts {
    #[inline(always)]
    pub fn note(&mut self, what: &What) {
        match what {
            What::Switch { .. } => self.switches += 1,
            What::Wake { .. } => self.wakes += 1,
            What::TimerStart { .. } => self.timer_starts += 1,
            What::TimerExpiry { .. } => self.timer_expiries += 1,
            _ => {}
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            switches: self.switches + other.switches,
            wakes: self.wakes + other.wakes,
            timer_starts: self.timer_starts + other.timer_starts,
            timer_expiries: self.timer_expiries + other.timer_expiries,
        }
    }
}

/// Takes one CPU's events, in the order of the file.
pub(crate) trait Sink: Default {
    /// If not, every VM exit has an unknown reason.
    const READS_EXIT_REASONS: bool;

    /// At most so many more VM crossings and other events will come.
    fn reserve(&mut self, crossings: usize, others: usize);
    fn wants_context(&self, wanted: Wanted<'_>, what: &What) -> bool;
    fn add(&mut self, wanted: Wanted<'_>, event: CpuEvent);
    fn add_crossing(&mut self, crossing: Crossing);
    /// Returns what a [`What::Packet`] holds to refer to it.
    fn add_packet(&mut self, packet: SocketBuffer) -> usize;
    fn add_listed(&mut self, time: Time, record: &Record);
}

/// Some of one CPU's events.
#[derive(Debug, Default)]
pub(crate) struct CpuEvents {
    pub events: Vec<CpuEvent>,
    pub crossings: Vec<Crossing>,
    pub counts: Counts,
    pub packets: Vec<SocketBuffer>,
    /// In the order of the file.
    pub listed: Vec<(Time, KindId, Option<Tid>)>,
    /// Whether some event or crossing is earlier than the one before it.
    pub is_disordered: bool,
}

impl Sink for CpuEvents {
    const READS_EXIT_REASONS: bool = true;

    /// A window has made room for the others already, and many of those may only be listed.
    fn reserve(&mut self, crossings: usize, _: usize) {
        self.crossings.reserve(crossings);
    }

    #[inline(always)]
    fn wants_context(&self, wanted: Wanted<'_>, what: &What) -> bool {
        wanted.causes && what.needs_context()
    }

    #[inline(always)]
    fn add(&mut self, wanted: Wanted<'_>, event: CpuEvent) {
        if wanted.causes || wanted.includes(&event.what) {
            self.is_disordered |= self.events.last().is_some_and(|last| event.time < last.time);
            self.counts.note(&event.what);
            self.events.push(event);
        }
    }

    #[inline(always)]
    fn add_crossing(&mut self, crossing: Crossing) {
        self.is_disordered |= self.crossings.last().is_some_and(|last| crossing.time < last.time);
        self.crossings.push(crossing);
    }

    fn add_packet(&mut self, packet: SocketBuffer) -> usize {
        self.packets.push(packet);
        self.packets.len() - 1
    }

    #[inline(always)]
    fn add_listed(&mut self, time: Time, record: &Record) {
        self.listed.push((time, record.kind, record.tid));
    }
}

impl CpuEvents {
    pub fn append(&mut self, mut later: Self) {
        if self.events.is_empty() && self.crossings.is_empty() && self.listed.is_empty() {
            return *self = later;
        }
        for event in &mut later.events {
            if let What::Packet(index) = &mut event.what {
                *index += self.packets.len();
            }
        }
        self.is_disordered |= later.is_disordered
            || self.events.last().zip(later.events.first()).is_some_and(|(a, b)| b.time < a.time)
            || self.crossings.last().zip(later.crossings.first()).is_some_and(|(a, b)| b.time < a.time);
        self.counts = self.counts.plus(later.counts);
        self.listed.append(&mut later.listed);
        self.packets.append(&mut later.packets);
        self.events.append(&mut later.events);
        self.crossings.append(&mut later.crossings);
    }

    /// Events with the same time keep the order of the file.
    pub fn sort(&mut self) {
        if std::mem::take(&mut self.is_disordered) {
            self.events.sort_by_key(|event| event.time);
            self.crossings.sort_by_key(|crossing| crossing.time);
        }
    }
}

/// Splits sorted `events` after each of the sorted times at which events were lost.
pub(crate) fn between_losses<'e>(
    mut events: &'e mut [CpuEvent],
    losses: &[Time],
) -> impl Iterator<Item = &'e mut [CpuEvent]> {
    std::iter::from_fn(move || {
        let first = events.first()?.time;
        let loss = losses.get(losses.partition_point(|&loss| loss < first));
        let count = loss.map_or(events.len(), |&loss| events.partition_point(|event| event.time <= loss));
        events.split_off_mut(..count)
    })
}
