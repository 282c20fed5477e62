//! Reads OpenTelemetry spans (OTLP JSON) and traces in Chrome's JSON format.
//!
//! Both store a span when it ends, so their files are far from time order. Opening one parses it once, and sorts
//! its events into a temporary file.
//!
//! ```
//! use std::io::Write;
//! use syncline_event::{Block, Side, Source};
//!
//! let mut file = tempfile::tempfile()?;
//! write!(file, r#"[{{"ph": "X", "name": "pay", "pid": 7, "tid": 8, "ts": 100.5, "dur": 50}}]"#)?;
//! let trace = syncline_spans::open_chrome("trace.json".as_ref(), file)?.remove(0);
//!
//! let mut block = Block::default();
//! trace.read_block(0, &mut block)?;
//! let end = block.event(1);
//! assert_eq!(end.record.stamp.unwrap().get(), 150_500);
//! assert_eq!(trace.span_edge(end).unwrap().side, Side::End);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chrome;
mod damage;
mod detect;
mod fields;
mod grid;
mod json;
pub mod limits;
mod otlp;
mod otlp_file;
mod payload;
mod sorter;
mod source;
mod table_size;

pub use chrome::open_chrome;
pub use detect::{Detected, detect};
pub use otlp::{Correction, RewriteError, Rewritten, open_otlp};
pub use otlp_file::{OtlpFile, OtlpHost};
pub use source::Spans;
