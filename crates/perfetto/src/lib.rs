//! Reads Perfetto traces, and defines the messages that an export writes.
//!
//! A packet cannot be decoded without the earlier ones: names are interned, timestamps are deltas, and a compact
//! context switch does not say which thread left the CPU. So a trace is decoded once, into a temporary file of
//! independent blocks.
//!
//! ```
//! use syncline_event::{Source, Survey};
//!
//! let path = std::path::Path::new("tests/fixtures/web.pftrace");
//! let sources = syncline_perfetto::Perfetto::open(path, std::fs::File::open(path)?)?;
//! assert_eq!(sources[0].about().clock.name, "boot");
//! assert_eq!(Survey::of(&sources[0])?.events, 2426);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod bundle;
mod clocks;
mod context;
mod describe;
mod detect;
mod fault;
mod ftrace;
mod import;
mod kinds;
pub mod limits;
pub mod manifest;
mod open;
mod packet;
mod parts;
pub mod proto;
mod row;
mod sequence;
mod snapshots;
mod source;
mod streams;
mod text;
mod threads;
mod track;
mod track_event;
mod wire;

pub use detect::recognises;
pub use source::Perfetto;
