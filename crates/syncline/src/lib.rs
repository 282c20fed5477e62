//! Puts Linux traces and logs on one timeline, and says how far off each time can be.
//!
//! This crate is the `syncline` command, and the front door to the crates that it is made of.
//!
//! # Read a trace
//!
//! ```
//! use syncline::{event::Block, input};
//!
//! let inputs = syncline::open(&["../../samples/ptp-slew/host.dat"], &input::Options::default())?;
//! let trace = &inputs[0].source;
//! let (mut block, mut exits) = (Block::default(), 0);
//! for index in 0..trace.block_count() {
//!     trace.read_block(index, &mut block)?;
//!     exits += block.events().filter(|&event| trace.kind(event).name == "kvm_exit").count();
//! }
//! assert!(exits > 18_000);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Align several, and visit their events in order
//!
//! ```
//! use syncline::{Filter, ReadError, Timeline};
//!
//! let inputs = syncline::open(&["../../samples/ptp-slew"], &Default::default())?;
//! let alignment = syncline::align(&inputs, &Default::default())?;
//! let timeline = Timeline::new(&inputs, &alignment)?;
//! let switches = timeline.select(&Filter { events: vec!["sched_switch".into()], ..Filter::default() })?;
//! timeline.visit(&switches, |entry| {
//!     let machine = &alignment.machines[entry.machine()].name;
//!     println!("{:?} on {machine}: {:?} leaves its CPU", entry.placed, entry.thread().comm);
//!     Ok::<(), ReadError>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Convert a time
//!
//! ```
//! use syncline::Stamp;
//!
//! let paths = ["../../samples/ptp-slew/host.dat", "../../samples/ptp-slew/host-web.dat"];
//! let alignment = syncline::align(&syncline::open(&paths, &Default::default())?, &Default::default())?;
//!
//! // The guest's CPU 0 read 18 s. The first argument, an event's place in its file, matters only for
//! // a clock that was set back.
//! let placed = alignment.inputs[1].placement.place(0, Some(0), Stamp::new(18_000_000_000i64).unwrap());
//! println!("the host's clock showed {} ns, give or take {:?}", placed.time.0, placed.error);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use syncline_align::{self as alignment, AlignError, Alignment, align};
pub use syncline_clock::{self as clock, Placed, Stamp, Time, Wall};
pub use syncline_event::{self as event, Input, ReadError, Source};
pub use syncline_execution as execution;
pub use syncline_input::{self as input, open};
pub use syncline_kernel as kernel;
pub use syncline_latency as latency;
pub use syncline_stalls as stalls;
pub use syncline_timeline::{self as timeline, Entry, Filter, Timeline};
