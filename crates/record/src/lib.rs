//! Makes recordings.
//!
//! [`record`] traces several machines at once. It coordinates an agent on each, which is this same program in
//! [`serve`]. A [`Recorder`] only logs this machine's clocks beside another tracer, and needs no privilege.
//! Neither sets a clock.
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

mod agent;
mod clocks;
mod coordinator;
mod error;
mod kvm;
mod logger;
mod machine;
mod protocol;
mod rate;
mod recorder;
mod steps;
#[allow(unsafe_code)]
mod sys;
mod wait;

pub use agent::serve;
pub use coordinator::{Ending, On, Request, Summary, record, recover};
pub use error::RecordError;
pub use protocol::TraceClock;
pub use recorder::{DEFAULT_INTERVAL, Outcome, Recorder};

/// Clean-up must go on even if another thread has panicked.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// "8 MiB".
fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        _ if bytes.is_multiple_of(1 << 30) => format!("{} GiB", bytes >> 30),
        _ => format!("{} MiB", (bytes + (1 << 19)) >> 20),
    }
}
