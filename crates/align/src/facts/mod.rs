//! Facts that several witnesses need. Those that only one needs are in its own file.

mod activity;
mod delivery;
mod guest;
mod host;
mod key_sample;
mod kinds;
mod runs;
mod settings;
mod sorter;
mod span_stamps;
mod suspends;
mod tcp_jumps;
mod timers;
mod user;
mod vcpu_stops;
mod vm_windows;

pub(crate) use activity::Activity;
pub(crate) use delivery::delivered_by;
pub(crate) use guest::{GuestCpu, GuestEvents};
pub(crate) use host::{Host, HostKey, HostThread};
pub(crate) use kinds::{is_outside_nmi, keep_unique};
pub(crate) use runs::{Pool, RunWindows, WholeRuns};
pub(crate) use settings::ClockSettings;
pub(crate) use span_stamps::SpanStamps;
pub(crate) use suspends::Suspends;
pub(crate) use tcp_jumps::TcpJumps;
pub(crate) use timers::Timers;
pub(crate) use user::{Place, UserEvents};

/// The evidence of a recording is thinned to the tightest of so many slots of time. In ten minutes that adds up
/// to 9 µs to the bound between steered clocks, and nothing between unsteered ones.
pub(crate) const SLOTS: usize = 1 << 16;
