//! Kernel events other than task switches: interrupts, timers, packets, disks and Xenomai's scheduler.
//!
//! They show why a thread was woken. Alignment does not need their details, so they are decoded separately from
//! [`KernelEvent`](crate::KernelEvent)s.

use std::borrow::Cow;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use syncline_event::{EventKind, Segment, Tid, Value};

use crate::event_fields::EventFields;
use crate::fields::{Field, Fields, bare_name, find};
use crate::{TaskState, segment};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity<'a> {
    /// `name` is a device's (`eth0`), one of x86's vectors (`local_timer`) or a softirq's (`NET_RX`).
    HandlerEntry {
        name: Cow<'a, str>,
        kind: HandlerKind,
    },
    HandlerExit {
        soft: bool,
    },
    SoftirqRaise {
        name: Cow<'a, str>,
    },
    /// It may expire from `due` on, and the hardware is set for `deadline`. Both are on the timer's own clock.
    TimerStart {
        timer: u64,
        due: i64,
        deadline: i64,
    },
    /// `now` was read from the timer's own clock, before the stamp.
    TimerExpiry {
        timer: u64,
        now: i64,
    },
    TimerExit,
    Packet(SocketBuffer),
    /// The driver has taken a packet to send.
    PacketHandedOver,
    /// The device and the first sector, if the event gives them.
    DiskIssue(Option<(u32, u64)>),
    DiskCompletion(Option<(u32, u64)>),
    /// Xenomai's scheduler runs above Linux's. Thread 0 stands for whichever task Linux is running.
    CobaltSwitch {
        prev: Tid,
        next: Tid,
        prev_state: TaskState,
        next_name: Cow<'a, str>,
    },
    CobaltResume {
        tid: Tid,
    },
    /// Xenomai sets the hardware timer to fire after this many nanoseconds.
    CobaltShot {
        delay: i64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HandlerKind {
    Device,
    Vector,
    Soft,
}

/// A packet that is queued for a device, or that came from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SocketBuffer {
    pub sent: bool,
    /// For a sent packet this includes the link-layer header. For a received one it does not.
    pub length: u32,
    pub address: Option<u64>,
    /// Identifies the device. It is equal for equal device names.
    pub device: Option<u64>,
    pub is_loopback: bool,
    /// Only LTTng records the headers.
    pub segment: Option<Segment>,
}

/// What every event of a kind means, whatever its fields hold.
#[derive(Clone, Copy, Debug)]
pub enum FixedActivity {
    /// The handler is that of [`vector_name`].
    VectorEntry,
    HandlerExit {
        soft: bool,
    },
    TimerExit,
}

/// The handler that a kind of event enters, for one of x86's vectors.
pub fn vector_name(kind: &EventKind) -> &str {
    bare_name(kind).trim_start_matches("x86_irq_vectors_").trim_end_matches("_entry")
}

/// A kind of event that gives an [`Activity`], with the places of its fields.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ActivityFields {
    Device { name: Option<Field>, number: Option<Field> },
    Vector,
    Softirq { number: Option<Field>, raised: bool },
    HandlerExit { soft: bool },
    TimerStart { timer: Field, due: Option<Field>, deadline: Field },
    TimerExpiry { timer: Field, now: Field },
    TimerExit,
    Packet { sent: bool, length: Field, address: Option<Field>, device: Option<Field>, header: Option<Field> },
    PacketHandedOver,
    Disk { completed: bool, device: Option<Field>, sector: Option<Field> },
    CobaltSwitch { prev: Field, next: Field, state: Field, name: Field },
    CobaltResume { tid: Field },
    CobaltShot { delta: Option<Field> },
}

/// The kernel's names, by number.
pub const SOFTIRQS: [&str; 10] =
    ["HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"];

impl ActivityFields {
    pub fn of(kind: &EventKind, known: Option<EventFields>) -> Option<Self> {
        let field = |name| kind.field_index(name);
        let name = bare_name(kind);
        Some(match (known, name.trim_start_matches("timer_")) {
            (Some(EventFields::InterruptEnter { soft: true, .. }), _) => {
                Self::Softirq { number: field("vec"), raised: false }
            }
            (Some(EventFields::InterruptEnter { vector: Some(_), .. }), _) => Self::Vector,
            (Some(EventFields::InterruptEnter { .. }), _) => {
                Self::Device { name: field("name"), number: field("irq") }
            }
            (Some(EventFields::InterruptExit { soft }), _) => Self::HandlerExit { soft },
            (_, "softirq_raise" | "irq_softirq_raise") => {
                Self::Softirq { number: field("vec"), raised: true }
            }
            (_, "hrtimer_start") => Self::TimerStart {
                timer: field("hrtimer")?,
                due: field("softexpires"),
                deadline: field("expires")?,
            },
            (_, "hrtimer_expire_entry") => Self::TimerExpiry { timer: field("hrtimer")?, now: field("now")? },
            (_, "hrtimer_expire_exit") => Self::TimerExit,
            (_, "net_dev_queue" | "net_if_receive_skb" | "netif_receive_skb") => Self::Packet {
                sent: name == "net_dev_queue",
                length: field("len")?,
                address: field("skbaddr"),
                device: find(kind, &["name", "dev"]),
                header: field("network_header"),
            },
            (_, "net_dev_xmit") => Self::PacketHandedOver,
            (_, "block_rq_issue" | "block_rq_complete") => Self::Disk {
                completed: name == "block_rq_complete",
                device: field("dev"),
                sector: field("sector"),
            },
            (_, "cobalt_switch_context") => Self::CobaltSwitch {
                prev: field("prev_pid")?,
                next: field("next_pid")?,
                state: field("prev_state")?,
                name: field("next_name")?,
            },
            (_, "cobalt_thread_resume") => Self::CobaltResume { tid: field("pid")? },
            (_, "cobalt_tick_shot") => Self::CobaltShot { delta: field("delta") },
            _ => return None,
        })
    }

    /// Timers are by far the most frequent of the events whose fields matter, so they are read inline.
    #[inline(always)]
    pub fn read<'a>(&self, fields: Fields<'a, '_>) -> Option<Activity<'a>> {
        match *self {
            Self::TimerStart { timer, due, deadline } => {
                let (timer, deadline) = (pointer(fields, timer)?, fields.number(deadline)?);
                Some(Activity::TimerStart { timer, due: fields.optional(due).unwrap_or(deadline), deadline })
            }
            Self::TimerExpiry { timer, now } => {
                Some(Activity::TimerExpiry { timer: pointer(fields, timer)?, now: fields.number(now)? })
            }
            _ => self.read_other(fields.copied()),
        }
    }

    fn read_other<'a>(&self, fields: Fields<'a, '_>) -> Option<Activity<'a>> {
        let Fields { source, event, .. } = fields;
        let number = |field| fields.number(field);
        let maybe = |field| fields.optional(field);
        let tid = |field| fields.tid(field);
        let text = |field| match source.field(event, field) {
            Value::Text(text) => Some(text),
            _ => None,
        };
        Some(match *self {
            Self::Device { name, number } => Activity::HandlerEntry {
                name: (name.and_then(text))
                    .unwrap_or_else(|| format!("irq {}", maybe(number).unwrap_or(-1)).into()),
                kind: HandlerKind::Device,
            },
            Self::Vector => Activity::HandlerEntry {
                name: vector_name(source.kind(event)).into(),
                kind: HandlerKind::Vector,
            },
            Self::Softirq { number, raised } => {
                let known = maybe(number).and_then(|number| SOFTIRQS.get(usize::try_from(number).ok()?));
                let name = known.copied().unwrap_or("softirq").into();
                if raised {
                    Activity::SoftirqRaise { name }
                } else {
                    Activity::HandlerEntry { name, kind: HandlerKind::Soft }
                }
            }
            Self::HandlerExit { soft } => Activity::HandlerExit { soft },
            Self::TimerStart { .. } | Self::TimerExpiry { .. } => return None,
            Self::TimerExit => Activity::TimerExit,
            Self::PacketHandedOver => Activity::PacketHandedOver,
            Self::Packet { sent, length, address, device, header } => {
                let device = device.and_then(text);
                Activity::Packet(SocketBuffer {
                    sent,
                    length: u32::try_from(number(length)?).ok()?,
                    address: address.and_then(|address| pointer(fields, address)),
                    device: device.as_ref().map(|name| FxBuildHasher.hash_one(name)),
                    is_loopback: device.as_deref() == Some("lo"),
                    segment: header.and_then(|header| segment::from_headers(&source.field(event, header))),
                })
            }
            Self::Disk { completed, device, sector } => {
                let place = maybe(device).zip(maybe(sector)).map(|(device, at)| (device as u32, at as u64));
                if completed { Activity::DiskCompletion(place) } else { Activity::DiskIssue(place) }
            }
            Self::CobaltSwitch { prev, next, state, name } => {
                const XNREADY: i64 = 0x8;
                let is_ready = number(state)? & XNREADY != 0;
                Activity::CobaltSwitch {
                    prev: tid(prev)?,
                    next: tid(next)?,
                    prev_state: if is_ready { TaskState::Runnable } else { TaskState::Sleeping },
                    next_name: text(name)?,
                }
            }
            Self::CobaltResume { tid: field } => Activity::CobaltResume { tid: tid(field)? },
            Self::CobaltShot { delta } => {
                // The field changed from nanoseconds to microseconds in 2025. The text always has the latter.
                let mut text = Vec::new();
                source.write_text(event, &mut text);
                let shown = str::from_utf8(&text).ok()?.split_once("delay: ")?.1.split(' ').next()?;
                let microseconds: i64 = shown.parse().ok()?;
                let exact = maybe(delta).filter(|delta| delta / 1000 == microseconds);
                Activity::CobaltShot { delay: exact.or(microseconds.checked_mul(1000))? }
            }
        })
    }
}

/// Text shows a pointer in hexadecimal with no `0x`, and may hash it.
#[inline(always)]
fn pointer(fields: Fields<'_, '_>, field: Field) -> Option<u64> {
    match fields.number(field) {
        Some(number) => Some(number as u64),
        None => fields.text(field, |text| FxBuildHasher.hash_one(text)),
    }
}
