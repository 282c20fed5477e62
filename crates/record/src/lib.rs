//! Logs a machine's clocks beside a recording. It sets no clock and needs no privilege.
//!
//! ```no_run
//! use std::process::Command;
//! use syncline_record::{DEFAULT_INTERVAL, Recorder};
//!
//! # fn main() -> Result<(), syncline_record::RecordError> {
//! let recorder = Recorder::create("clocks.log".as_ref(), DEFAULT_INTERVAL)?;
//! let outcome = recorder.run(Some(Command::new("perf").args(["record", "-a", "sleep", "5"])))?;
//! println!("perf ended with {:?}", outcome.status);
//! # Ok(()) }
//! ```

mod clocks;
mod error;
mod kvm;
mod logger;
mod machine;
mod rate;
mod recorder;
mod steps;
#[allow(unsafe_code)]
mod sys;
mod wait;

pub use error::RecordError;
pub use recorder::{DEFAULT_INTERVAL, Outcome, Recorder};
