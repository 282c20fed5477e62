//! Reading one source's events as [`KernelEvent`]s.

use syncline_event::{Block, Domain, Event, FixedInteger, KindId, Segment, Source, Survey, Tid, Value};

use crate::activity::ActivityFields;
use crate::event_fields::{EventFields, NameFields, entered_call};
use crate::exit_fields::ExitFields;
use crate::fields::{Field, Fields, bare_name};
use crate::syscall::{Call, Numbers};
use crate::task_state::StateBits;
use crate::{Activity, FixedActivity, KernelEvent, SyscallName, TaskState, Topic, architecture, segment};

/// What each kind of event in a source means. Use it only with the source that it was made from.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    /// Indexed by [`KindId`], as are the next four.
    topics: Vec<Option<Topic>>,
    fields_by_kind: Vec<Option<EventFields>>,
    names: Vec<NameFields>,
    activities: Vec<Option<ActivityFields>>,
    /// Empty for a kind that is not understood.
    fixed: Vec<Box<[Option<FixedInteger>]>>,
    state_bits: StateBits,
    syscalls: Numbers,
    architecture: Option<&'static str>,
}

impl Vocabulary {
    pub fn of(source: &dyn Source) -> Self {
        let about = source.about();
        let may_be_kernel = matches!(about.domain, Domain::Kernel | Domain::Other);
        let fields_by_kind: Vec<_> =
            about.kinds.iter().map(|kind| EventFields::of(kind).filter(|_| may_be_kernel)).collect();
        let names = fields_by_kind.iter().zip(&about.kinds);
        let mut vocabulary = Self {
            topics: fields_by_kind.iter().map(|known| known.map(EventFields::topic)).collect(),
            names: names.map(|(known, kind)| known.map_or([None; 2], |known| known.names(kind))).collect(),
            activities: (fields_by_kind.iter().zip(&about.kinds))
                .map(|(&known, kind)| ActivityFields::of(kind, known).filter(|_| may_be_kernel))
                .collect(),
            fields_by_kind,
            fixed: Vec::new(),
            state_bits: StateBits::Reported,
            syscalls: Call::numbers(about.machine.architecture.as_deref()),
            architecture: architecture::of(about),
        };
        let fixed = (0..).zip(&about.kinds).map(|(id, kind)| {
            let is_read = vocabulary.topic(id).is_some() || vocabulary.has_activity(id);
            let count = if is_read { kind.fields.len() } else { 0 };
            (0..count).map(|field| source.fixed_integer(id, field)).collect()
        });
        vocabulary.fixed = fixed.collect();
        vocabulary.state_bits =
            StateBits::of(about.machine.kernel_release.as_deref(), || vocabulary.idle_sleeps(source));
        vocabulary
    }

    /// Decides from the first switch away from the idle task, if the first few blocks have one.
    fn idle_sleeps(&self, source: &dyn Source) -> bool {
        const MOST_BLOCKS: usize = 4;
        let (count, mut block) = (source.block_count().min(MOST_BLOCKS), Block::default());
        let state = (0..count).filter(|_| self.knows(Topic::Switch)).find_map(|index| {
            // A damaged block is reported later, when it is read for its events.
            source.read_block(index, &mut block).ok()?;
            let mut switches =
                block.events().filter(|event| self.topic(event.record.kind) == Some(Topic::Switch));
            switches.find_map(|event| match self.read(source, event)? {
                KernelEvent::Switch { prev: 0, prev_state, .. } => Some(prev_state),
                _ => None,
            })
        });
        state == Some(TaskState::Sleeping)
    }

    /// The architecture that the file names, or else the one that its events imply. The name is what `uname -m`
    /// usually prints in that family, so `i686` gives `x86_64`.
    pub fn architecture(&self) -> Option<&'static str> {
        self.architecture
    }

    /// What [`read`](Self::read) gives for events of this kind, if anything. It decodes nothing.
    #[inline]
    pub fn topic(&self, kind: KindId) -> Option<Topic> {
        *self.topics.get(kind as usize)?
    }

    /// Whether the source has a format for such events, even if none was recorded.
    pub fn knows(&self, topic: Topic) -> bool {
        self.topics.contains(&Some(topic))
    }

    /// Whether the source holds at least one such event.
    pub fn recorded(&self, survey: &Survey, topic: Topic) -> bool {
        self.count(survey, topic) > 0
    }

    pub fn count(&self, survey: &Survey, topic: Topic) -> u64 {
        let kinds = self.topics.iter().zip(&survey.events_by_kind);
        kinds.filter(|(its, _)| **its == Some(topic)).map(|(_, count)| count).sum()
    }

    /// Calls `visit` with each thread that the event names and that `is_wanted`, and that name.
    pub fn names(
        &self,
        source: &dyn Source,
        event: Event<'_>,
        is_wanted: impl Fn(Tid) -> bool,
        mut visit: impl FnMut(Tid, &str),
    ) {
        for &(tid, name) in self.names.get(event.record.kind as usize).into_iter().flatten().flatten() {
            if let Some(tid) = self.fields(source, event).tid(tid).filter(|&tid| is_wanted(tid))
                && let Some(name) = source.field(event, name).as_text()
            {
                visit(tid, name);
            }
        }
    }

    /// The name of a task's state or an exit's reason, if the field at `index` holds one as a plain number.
    pub fn decoded(&self, source: &dyn Source, event: Event<'_>, index: usize) -> Option<String> {
        let plain = |field| match (field == index).then(|| source.field(event, index))? {
            Value::Labelled { .. } => None,
            value => value.as_integer(),
        };
        match (*self.fields_by_kind.get(event.record.kind as usize)?)? {
            EventFields::Switch { state, .. } => self.state_bits.letters(plain(state?)?).map(String::from),
            EventFields::VmExit(ExitFields::X86 { reason, .. }) => {
                match plain(reason?).and_then(|_| self.read(source, event))? {
                    KernelEvent::VmExit { reason } => Some(reason.to_string()),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The threads that leave and enter the CPU, if the event is a switch. It is faster than `read`, because it
    /// skips the task state.
    #[inline]
    pub(crate) fn switched(&self, source: &dyn Source, event: Event<'_>) -> Option<(Tid, Tid)> {
        let EventFields::Switch { prev, next, .. } =
            *self.fields_by_kind.get(event.record.kind as usize)?.as_ref()?
        else {
            return None;
        };
        let fields = self.fields(source, event);
        Some((fields.tid(prev)?, fields.tid(next)?))
    }

    #[inline(always)]
    fn fields<'a>(&self, source: &'a dyn Source, event: Event<'a>) -> Fields<'a, '_> {
        Fields { source, event, fixed: self.fixed.get(event.record.kind as usize).map_or(&[], |it| it) }
    }

    #[inline(always)]
    pub fn activity<'a>(&self, source: &'a dyn Source, event: Event<'a>) -> Option<Activity<'a>> {
        self.activities.get(event.record.kind as usize)?.as_ref()?.read(self.fields(source, event))
    }

    /// Whether [`activity`](Self::activity) can give anything for events of this kind.
    pub fn has_activity(&self, kind: KindId) -> bool {
        matches!(self.activities.get(kind as usize), Some(Some(_)))
    }

    /// Set if [`activity`](Self::activity) gives the same for all events of this kind.
    pub fn fixed_activity(&self, kind: KindId) -> Option<FixedActivity> {
        match (*self.activities.get(kind as usize)?)? {
            ActivityFields::Vector => Some(FixedActivity::VectorEntry),
            ActivityFields::HandlerExit { soft } => Some(FixedActivity::HandlerExit { soft }),
            ActivityFields::TimerExit => Some(FixedActivity::TimerExit),
            _ => None,
        }
    }

    /// Set if the event enters a system call.
    pub fn syscall_name<'a>(&self, source: &'a dyn Source, event: Event<'a>) -> Option<SyscallName<'a>> {
        match (*self.fields_by_kind.get(event.record.kind as usize)?)? {
            EventFields::RawSyscallEnter { number, .. } => {
                source.integer(event, number).map(SyscallName::Numbered)
            }
            EventFields::SyscallEnter { .. } => {
                entered_call(bare_name(source.kind(event))).map(SyscallName::Named)
            }
            _ => None,
        }
    }

    /// Set if the event enters or leaves a system call that it gives by number.
    #[inline]
    pub fn syscall_number(&self, source: &dyn Source, event: Event<'_>) -> Option<i64> {
        match *self.fields_by_kind.get(event.record.kind as usize)?.as_ref()? {
            EventFields::RawSyscallEnter { number, .. } | EventFields::RawSyscallExit { number, .. } => {
                self.fields(source, event).number(number)
            }
            _ => None,
        }
    }

    /// Whether the event enters or leaves a call that sets the wall clock.
    #[inline]
    pub fn sets_clock(&self, source: &dyn Source, event: Event<'_>) -> bool {
        self.call(source, event) == Some(Call::SetClock)
    }

    /// Likewise a call that may read a clock, as a program makes where the vDSO cannot.
    #[inline]
    pub fn reads_clock(&self, source: &dyn Source, event: Event<'_>) -> bool {
        self.call(source, event) == Some(Call::ReadClock)
    }

    #[inline]
    fn call(&self, source: &dyn Source, event: Event<'_>) -> Option<Call> {
        match *self.fields_by_kind.get(event.record.kind as usize)?.as_ref()? {
            EventFields::SyscallEnter { call, .. } | EventFields::SyscallExit { call, .. } => Some(call),
            EventFields::RawSyscallEnter { number, arguments } => {
                self.entered(self.fields(source, event), number, arguments)
            }
            EventFields::RawSyscallExit { number, .. } => {
                Some(Call::numbered(self.syscalls, source.integer(event, number)?))
            }
            _ => None,
        }
    }

    #[inline]
    fn entered(&self, fields: Fields<'_, '_>, number: Field, arguments: Option<Field>) -> Option<Call> {
        let first_two = |all: &[Value<'_>]| Some([all.first()?.as_integer()?, all.get(1)?.as_integer()?]);
        Some(Call::entered(self.syscalls, fields.number(number)?, || fields.list(arguments, first_two)))
    }

    /// [`read`](Self::read) for switches, wake-ups and migrations only. It is inlined, for a loop over all events.
    #[inline(always)]
    pub fn read_scheduling(&self, source: &dyn Source, event: Event<'_>) -> Option<KernelEvent> {
        let fields = self.fields(source, event);
        Some(match *self.fields_by_kind.get(event.record.kind as usize)?.as_ref()? {
            EventFields::Switch { prev, next, state } => KernelEvent::Switch {
                prev: fields.tid(prev)?,
                next: fields.tid(next)?,
                prev_state: match fields.optional(state) {
                    Some(bits) => self.state_bits.state(bits),
                    None => state
                        .and_then(|it| fields.text(it, |letters| self.state_bits.state_of_letters(letters)))
                        .unwrap_or(TaskState::Unknown),
                },
            },
            EventFields::Waking { tid, cpu, stage } => {
                KernelEvent::Waking { tid: fields.tid(tid)?, target_cpu: fields.index(cpu), stage }
            }
            EventFields::Migrate { tid, cpu } => {
                KernelEvent::Migrate { tid: fields.tid(tid)?, to_cpu: fields.index(Some(cpu))? }
            }
            _ => return None,
        })
    }

    /// Likewise for VM exits and halts.
    #[inline(always)]
    pub fn read_exit(&self, source: &dyn Source, event: Event<'_>) -> Option<KernelEvent> {
        match self.fields_by_kind.get(event.record.kind as usize)?.as_ref()? {
            EventFields::VmExit(exit) => exit.read(self.fields(source, event), self.architecture),
            EventFields::VmHalt => Some(KernelEvent::VmHalt),
            _ => None,
        }
    }

    /// Also returns `None` if the event turns out not to match its topic, such as an MSR read or a packet that is
    /// not TCP.
    ///
    /// It allocates only where the reader must build a list or a structure: for a packet's headers, a raw `write`'s
    /// arguments and LTTng's fork.
    pub fn read(&self, source: &dyn Source, event: Event<'_>) -> Option<KernelEvent> {
        let fields = self.fields(source, event);
        let number = |field| fields.number(field);
        let maybe = |field| fields.optional(field);
        let index = |field| fields.index(field);
        let maybe_tid = |field: Option<Field>| fields.tid(field?);
        Some(match (*self.fields_by_kind.get(event.record.kind as usize)?)? {
            EventFields::Switch { .. } | EventFields::Waking { .. } | EventFields::Migrate { .. } => {
                self.read_scheduling(source, event)?
            }
            EventFields::Fork { parent, child, process, vtids } => KernelEvent::Fork {
                parent: fields.tid(parent)?,
                child: fields.tid(child)?,
                process: maybe_tid(process),
                vtid: fields.list(vtids, |ids| Tid::try_from(ids.last()?.as_integer()?).ok()),
            },
            EventFields::ProcessState { tid, process, vtid } => KernelEvent::ProcessState {
                tid: fields.tid(tid)?,
                process: maybe_tid(process),
                vtid: maybe_tid(vtid),
            },
            EventFields::Rename { tid } => KernelEvent::Rename { tid: fields.tid(tid)? },
            EventFields::VmEntry { vcpu } => KernelEvent::VmEntry { vcpu: index(vcpu) },
            EventFields::VmExit(_) | EventFields::VmHalt => self.read_exit(source, event)?,
            EventFields::UserspaceExit => KernelEvent::UserspaceExit,
            EventFields::NestedVmExit => KernelEvent::NestedVmExit,
            EventFields::Suspend => KernelEvent::Suspend,
            EventFields::VmInjection { vector } => KernelEvent::VmInjection { vector: index(Some(vector))? },
            EventFields::HostMsr { write, msr, value } => {
                number(write).filter(|&write| write != 0)?;
                KernelEvent::HostMsrWrite { msr: number(msr)? as u32, value: number(value)? as u64 }
            }
            EventFields::GuestMsrWrite { msr, value } => {
                KernelEvent::GuestMsrWrite { msr: number(msr)? as u32, value: number(value)? as u64 }
            }
            EventFields::TimerExpired { now } => KernelEvent::TimerExpired { now: number(now)? },
            EventFields::TimerSet => KernelEvent::TimerSet,
            EventFields::Idle { state } => KernelEvent::Idle { entering: number(state)? as u32 != u32::MAX },
            EventFields::InterruptEnter { vector, soft } => {
                KernelEvent::InterruptEnter { vector: index(vector), soft }
            }
            EventFields::InterruptExit { soft } => KernelEvent::InterruptExit { soft },
            EventFields::SyscallEnter { call, fd, count } => {
                KernelEvent::SyscallEnter { call: call.with(|| (maybe(fd), maybe(count))) }
            }
            EventFields::SyscallExit { call, result } => {
                KernelEvent::SyscallExit { call: call.with(Default::default), result: maybe(result) }
            }
            EventFields::RawSyscallEnter { number: id, arguments } => {
                let first_and_third =
                    |all: &[Value<'_>]| Some((all.first()?.as_integer(), all.get(2)?.as_integer()));
                let call = self.entered(fields, id, arguments)?;
                KernelEvent::SyscallEnter {
                    call: call.with(|| fields.list(arguments, first_and_third).unwrap_or_default()),
                }
            }
            EventFields::RawSyscallExit { number: id, result } => KernelEvent::SyscallExit {
                call: Call::numbered(self.syscalls, number(id)?).with(Default::default),
                result: maybe(result),
            },
            EventFields::Packet { sent, header } => {
                tcp(sent, segment::from_headers(&source.field(event, header))?)
            }
            EventFields::SocketPacket { sent, seq, ack, flags } => {
                tcp(sent, segment::from_socket(number(seq)?, number(ack)?, number(flags)?))
            }
        })
    }
}

fn tcp(sent: bool, segment: Segment) -> KernelEvent {
    if sent { KernelEvent::TcpSent(segment) } else { KernelEvent::TcpReceived(segment) }
}
