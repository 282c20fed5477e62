//! Reads and writes trace-cmd's trace.dat, and reads the text of ftrace and of `perf script`.
//!
//! Stamps are given as the file stores them. What it says about correcting them is in
//! [`About::declared`](syncline_event::About::declared).
//!
//! ```
//! use std::{fs::File, path::Path};
//! use syncline_event::{Block, Source};
//! use syncline_ftrace::TraceDat;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let path = Path::new("../../samples/ptp-slew/host.dat");
//! let trace = TraceDat::open(path, File::open(path)?)?.remove(0);
//! let (mut block, mut exits) = (Block::default(), 0);
//! for index in 0..trace.block_count() {
//!     trace.read_block(index, &mut block)?;
//!     exits += block.events().filter(|&event| trace.kind(event).name == "kvm_exit").count();
//! }
//! assert!(exits > 18_000);
//! # Ok(()) }
//! ```

mod clock;
mod coarse_clock;
mod dat;
pub mod limits;
mod tables;
mod text;
pub mod write;

pub use dat::page::{LENGTH_MASK, LOST_EVENTS};
pub use dat::{TraceDat, recognises};
pub use text::{FtraceText, is_page, recognises_text};
