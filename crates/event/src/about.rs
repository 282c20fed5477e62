//! What an input says about itself: its format, machine, clock and kinds of event.

use crate::{Clock, Declared};

/// The description of one [`Source`](crate::Source).
#[derive(Clone, Debug)]
pub struct About {
    pub format: Format,
    /// For people: "version 7, zstd".
    pub format_detail: String,
    /// Set when one file holds several clocks, and so opens as several sources: a buffer instance's name.
    pub part: Option<String>,
    pub domain: Domain,
    pub machine: Machine,
    pub clock: Clock,
    /// Indexed by [`KindId`](crate::KindId). May hold kinds of which no event was recorded.
    pub kinds: Vec<EventKind>,
    /// Whether some events have a [`span_edge`](crate::Source::span_edge).
    pub has_spans: bool,
    pub declared: Declared,
    /// What the user should know though the input is readable, such as that it was cut short.
    /// Whole sentences, without the file's name.
    pub notices: Vec<String>,
}

impl About {
    /// A description that claims nothing beyond its arguments.
    pub fn new(format: Format, domain: Domain, clock: Clock) -> Self {
        Self {
            format,
            format_detail: String::new(),
            part: None,
            domain,
            machine: Machine::default(),
            clock,
            kinds: Vec::new(),
            has_spans: false,
            declared: Declared::default(),
            notices: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    TraceDat,
    FtraceText,
    Ctf,
    Perf,
    Log,
    ClockLog,
    Pcap,
    Otlp,
    ChromeJson,
    Perfetto,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::TraceDat => "trace.dat",
            Self::FtraceText => "ftrace text",
            Self::Ctf => "CTF",
            Self::Perf => "perf.data",
            Self::Log => "log",
            Self::ClockLog => "clock log",
            Self::Pcap => "packet capture",
            Self::Otlp => "OpenTelemetry spans",
            Self::ChromeJson => "Chrome trace",
            Self::Perfetto => "Perfetto trace",
        }
    }
}

/// Who took the stamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// A Linux kernel: ftrace, perf, LTTng's kernel tracer.
    Kernel,
    /// A tracer inside a Linux process, such as LTTng-UST or an OpenTelemetry SDK.
    User,
    Log,
    /// A kernel or an adapter, for a packet capture.
    Capture,
    /// Anything else, such as a bare-metal CTF producer.
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Machine {
    pub hostname: Option<String>,
    /// 32 lower-case hexadecimal digits, with no dashes.
    pub boot_id: Option<String>,
    pub kernel_release: Option<String>,
    /// As `uname -m` prints it.
    pub architecture: Option<String>,
    pub cpus: Option<u32>,
}

/// A kind of event, with the names of its fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventKind {
    /// ftrace's subsystem (`sched`); empty where the format has none.
    pub system: String,
    /// Without the subsystem: `sched_switch`, `shop:request_begin`, `cpu-clock`, `log`.
    pub name: String,
    /// Every field that an event of this kind may have, without ftrace's `common_` ones.
    pub fields: Vec<String>,
}

impl EventKind {
    /// The index that [`Source::field`](crate::Source::field) takes.
    pub fn field_index(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field == name)
    }
}
