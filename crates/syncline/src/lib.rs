//! Puts Linux traces and logs on one timeline, and says how far off each time can be.
//!
//! Start with [`Recording::open`]. The `syncline` command and the Python module are built on the same calls.
//!
//! # Visit events in time order
//!
//! ```
//! use syncline::{Options, Query, Recording};
//!
//! let recording = Recording::open(&["../../samples/ptp-slew"], &Options::new())?;
//! let query = Query { event: vec!["sched_switch".into()], since: Some("+1.5s".parse()?), ..Query::default() };
//! recording.events(&query)?.visit(|entry| {
//!     let machine = &recording.alignment().machines[entry.machine()].name;
//!     println!("{:?} on {machine}: {:?} leaves its CPU", entry.placed, entry.thread().comm);
//!     Ok::<(), syncline::Error>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Convert a time
//!
//! ```
//! use syncline::{Options, Recording, Stamp};
//!
//! let recording = Recording::open(&["../../samples/ptp-slew"], &Options::new())?;
//! let guest = recording.converter("host-web.dat", None)?;
//! let placed = guest.convert(Stamp::new(18_000_000_000i64).unwrap()).unwrap();
//! println!("when the guest's clock showed 18 s, the host's showed {} ns", placed.time.0);
//! assert!(placed.error.is_some_and(|nanoseconds| nanoseconds < 100_000));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Explain the slowest request
//!
//! ```
//! use syncline::{Options, Query, Recording, SpanKind, WhyOptions};
//!
//! let recording = Recording::open(&["../../samples/tiers"], &Options::new())?;
//! let requests = SpanKind::Between { begin: r"start request (\d+)".into(), end: r"finish request (\d+)".into() };
//! let why = recording.why(Some(&requests), &Query::default(), &WhyOptions::default())?;
//! assert_eq!(why.spans[0].causes[0].holder.comm, "backup");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! All are on by default. A program that only needs the library can set `default-features = false`.
//!
//! | Feature | What it adds |
//! |---|---|
//! | `cli` | the `syncline` command, with the recorder |
//! | `view` | the viewer: `Recording::serve` and the module `view` |
//! | `parquet` | `ExportFormat::Parquet` |
//!
//! # The crates below
//!
//! Results are types of the crates that this one is made of, which it exports as modules. [`open()`], [`align()`] and
//! [`Timeline`] are the steps that a [`Recording`] takes. Call them yourself to align a [`Source`] of your own.

#![deny(missing_docs)]

mod atomic_file;
mod check;
mod convert;
mod error;
mod events;
mod export;
mod low_level;
mod max_error;
mod message;
mod naming;
mod observer;
mod options;
pub mod parse;
mod query;
mod recording;
mod span_report;
mod stages;
mod stall_report;
mod thread_spans;
#[cfg(feature = "view")]
mod viewer;
mod why;
mod words;

pub use check::Check;
pub use convert::Converter;
pub use error::{Error, Result};
pub use events::{Events, LineOptions};
pub use export::{Export, ExportFormat, Exported};
/// The crate whose `TimeZone` and `Date` the options take.
pub use jiff;
pub use low_level::{align, open};
pub use message::Message;
pub use observer::{Activity, Observer, Progress};
pub use options::{Hertz, Options, Ppm, Vcpu};
pub use query::Query;
pub use recording::Recording;
pub use span_report::{Latency, LatencyOptions};
pub use stall_report::StallOptions;
pub use syncline_align::{self as alignment, AlignError, Alignment};
pub use syncline_clock::{self as clock, Placed, Stamp, Time, Wall};
pub use syncline_event::{self as event, Input, Interrupt, Interrupted, ReadError, Source};
pub use syncline_execution as execution;
pub use syncline_export::{Column, Indexed, Rows, Times};
pub use syncline_input as input;
pub use syncline_kernel as kernel;
pub use syncline_latency::{self as latency, SpanKind};
pub use syncline_stalls as stalls;
pub use syncline_timeline::{self as timeline, Entry, Filter, Length, Moment, Timeline};
#[cfg(feature = "view")]
pub use syncline_view as view;
pub use why::{Paths, Why, WhyOptions};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
