//! What a file claims about its clock and its peers. Any of it can be wrong, so the aligner checks it.

use jiff::tz::TimeZone;
use syncline_clock::{Interval, Stamp};

use crate::{Calendar, ClockStep, RateChange, Reading, RoundTrip, SteadyRun, Tid, Vcpu};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    /// trace-cmd's id of this file.
    pub trace_id: Option<u64>,
    pub host_shift: Option<HostShift>,
    pub guests: Vec<Guest>,
    /// Nanoseconds that the user asked the recorder to add to every time: trace-cmd's OFFSET.
    pub offset: i64,
    /// A log's stamps were taken by a daemon or a tracer, and not by the threads that its lines name.
    pub relayed: bool,
    /// In nanoseconds: how long after their own stamps nearly all messages of a `relayed` log were received. 0 if unknown.
    pub relay_delay: i64,
    /// Set if a log's stamps may not all be readings of its clock. It completes "assumes that …".
    pub doubt: Option<&'static str>,
    /// Set if its writer is known to work out wall-clock stamps from a steadier clock.
    pub computed: Option<Computed>,
    /// Its file gives one host name to several machines, and it is from one of those.
    pub has_namesake: bool,
    /// The first few prefixes of a log's lines that can name hosts, as pdsh's do, but loggers as well. Also the value
    /// of a key such as `node`. Empty if it names its host.
    pub labels: Vec<String>,
    /// It says that it is from another system than Linux, from a phone or from a function service.
    pub is_remote: bool,
    /// A log's stamps are bare numbers, whose unit and origin were only guessed from their size.
    pub unit_is_guessed: bool,
    /// The messages of a kernel's log say that the wall clock showed about this at stamp 0.
    pub boot_time: Option<i64>,
    /// A tracer in the kernel may have taken a log's stamps, while the threads that its lines name were in the kernel.
    pub has_kernel_stamps: bool,
    pub wall_offsets: Vec<WallOffset>,
    pub origin: Option<ClockOrigin>,
    /// In the order of their stamps, as are `steps`, `rate_changes` and `vcpus`.
    pub readings: Vec<Reading>,
    pub steps: Vec<ClockStep>,
    pub rate_changes: Vec<RateChange>,
    pub vcpus: Vec<Vcpu>,
    /// Where the order of its file [suggests a step back](crate::Disorder::steps).
    pub reversals: Vec<Interval>,
    /// A journal's, in the order of its file. Unlike `readings`, they can be of several boots.
    pub steady_runs: Vec<SteadyRun>,
    /// The zone that the machine was set to.
    pub zone: Option<TimeZone>,
    /// That `zone` is only the offset at the start, so it does not follow daylight saving.
    pub lacks_zone_rules: bool,
    /// The zone that a log's first stamp names.
    pub written_zone: Option<TimeZone>,
    /// Set for a log whose times of day lack a zone, a year or a date.
    pub calendar: Option<Calendar>,
    /// Which of its file's machines it is of, where the file tells them apart. 0 is the one that made the file.
    pub machine_in_file: Option<u32>,
    /// To that machine 0, in order.
    pub round_trips: Vec<RoundTrip>,
    pub exported: Option<Exported>,
}

/// How a writer gets a wall-clock stamp without reading the wall clock for it. The later ones read it less often.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Computed {
    /// It reads the clock when a span starts, and adds monotonic time for its end.
    FromSpanStart,
    /// It reads the clock when a request enters the process, and adds monotonic time for all of that request's spans.
    FromRequestStart,
    /// It reads the clock when the process starts, and may add monotonic time from then on.
    FromProcessStart,
    /// It reads the clock before its first event and after its last, and maps the CPU's counter linearly between those.
    Interpolated,
}

/// What was known of an input when Syncline exported it. Its stamps are now times on that export's timeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exported {
    /// The largest bound of its events. `None` if any had none.
    pub error: Option<u64>,
    /// The [`machine_in_file`](Declared::machine_in_file) that hosts its own.
    pub host: Option<u32>,
    /// Each CPU, and its thread on that host.
    pub vcpus: Vec<(u32, Tid)>,
}

/// The offsets from this guest's clock to its host's, as trace-cmd's agent measured them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostShift {
    pub host_trace_id: u64,
    /// Whether offsets between samples lie on a line (the ptp protocol) or hold until the next (kvm).
    pub interpolate: bool,
    /// Each guest CPU's samples, in order of their stamps. A CPU may have none.
    pub cpus: Vec<Vec<ShiftSample>>,
}

/// At the guest's `stamp`, the host's clock was `offset` ahead, in raw units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShiftSample {
    pub stamp: i64,
    pub offset: i64,
    /// KVM's ratio of the guest's TSC to the host's is `scaling / 2^fraction_bits`.
    pub scaling: u64,
    pub fraction_bits: u32,
}

/// A guest that was recorded together with this host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guest {
    /// May be empty.
    pub name: String,
    pub trace_id: u64,
    /// Each guest CPU's number and its host thread, where the file knows one.
    pub vcpus: Vec<(u32, Tid)>,
}

/// The instant that a clock counts from, where other inputs can name it too. The Unix epoch is a
/// [`WallOffset`] instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClockOrigin {
    /// Equal for two inputs exactly when their clocks name one origin, or name none and are one clock.
    pub id: String,
    /// Equal for two inputs exactly when they have one clock.
    pub clock: Option<String>,
    /// Nanoseconds from the origin to stamp 0, rounded down.
    pub offset: i64,
    /// How many nanoseconds the clock may be off, either way, as a count from the origin.
    pub accuracy: Option<u64>,
}

/// One measurement of the wall clock against the input's clock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WallOffset {
    /// The time of day is the stamp, in nanoseconds by the declared rate, plus this.
    pub nanoseconds: i64,
    /// When it was measured, if the file says.
    pub measured_at: Option<Stamp>,
    /// For people: "perf's clock data".
    pub origin: &'static str,
}
