//! Reads perf.data: the file and pipe forms, zstd, and the folders of `perf record --threads`.
//!
//! Samples are the events. Side-band records give them their thread's name and their functions.
//!
//! ```
//! use std::{fs::File, path::Path};
//! use syncline_event::{Block, Source};
//! use syncline_perf::{Options, Perf};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let path = Path::new("../../samples/perf-tod/perf.data");
//! let perf = Perf::open(path, File::open(path)?, &Options::default())?;
//! let mut block = Block::default();
//! for index in 0..perf.block_count() {
//!     perf.read_block(index, &mut block)?;
//!     for event in block.events() {
//!         println!("{:?} {:?} {}", event.record.stamp, perf.comm(event), perf.kind(event).name);
//!     }
//! }
//! # Ok(()) }
//! ```

mod attr;
mod attrs;
mod counter;
mod cursor;
mod data_file;
mod features;
mod header;
mod index;
mod kinds;
mod limits;
mod loss;
mod open;
mod options;
mod record;
mod sample;
mod side_band;
mod source;
mod stretch;
mod symbols;
mod threads;
mod unpack;
mod usual;

pub use header::recognises;
pub use open::recognises_folder;
pub use options::Options;
pub use source::Perf;
