//! Recordings with a known answer, for tests and benchmarks.
//!
//! A [`Script`] is an input that a test spells out event by event. A [`Scenario`] is a KVM host with
//! guests, nested to any depth, which a seeded simulation turns into one recording per machine.
//! A [`Service`] is such machines at work on requests whose critical paths are known.
//!
//! ```
//! use syncline_sim::{ClockModel, MS, Scenario, Timing, Vm};
//!
//! let clock = ClockModel { offset: 7_000 * MS, drift_ppm: 40.0, ..ClockModel::default() };
//! let host = Vm::new("host", 2).hosting(Vm { clock, ..Vm::new("web", 2) });
//! let recording = Scenario { seed: 1, length: 50 * MS, timing: Timing::HARDWARE, host }.run();
//!
//! let web = recording.index_of("web");
//! assert_eq!(recording.inputs[web].name, "web.dat");
//! assert_eq!(recording.truths[web].vcpus.len(), 2);
//! ```

mod calls;
mod capture;
mod encoding;
mod kvm;
mod memory;
mod script;
mod service;
mod threads;
mod tracepoints;

pub use calls::{Call, tcp_frames};
pub use capture::{CaptureStyle, Frame, LinkType, Protocol};
pub use kvm::{Change, ClockModel, Counter, Events, Load, Recorded, Recording, Scenario, Timing, Truth, Vm};
pub use script::{Fields, Script};
pub use service::{Service, ServiceMachine, TrueStep};
pub use threads::{block_threads_of, threads_of};
pub use tracepoints::{exit, state};

/// A microsecond, in nanoseconds.
pub const US: i64 = 1_000;
/// A millisecond, in nanoseconds.
pub const MS: i64 = 1_000_000;
/// A second, in nanoseconds.
pub const SECOND: i64 = 1_000_000_000;
/// The MSR that arms the local APIC's timer.
pub const TSC_DEADLINE: u32 = 0x6e0;
