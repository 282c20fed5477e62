//! Writes a timeline for Perfetto, trace-cmd, Jaeger and Parquet readers.
//!
//! Memory grows with the number of spans. Perfetto's vCPU tracks also need an index of the kernel traces.
//!
//! ```
//! use syncline_timeline::{Selection, Timeline};
//!
//! # let mut script = syncline_sim::Script::kernel("host.dat");
//! # script.sched_switch(1_000, 0, 0, 0, 42);
//! # let inputs = [script.input()];
//! let alignment = syncline_align::align(&inputs, &Default::default())?;
//! let timeline = Timeline::new(&inputs, &alignment)?;
//! let mut file = Vec::new();
//! let summary = syncline_export::write_perfetto(&timeline, &Selection::default(), &[], &mut file)?;
//! assert_eq!(summary.events, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod background_writer;
mod folded;
mod otlp;
#[cfg(feature = "parquet")]
mod parquet;
mod perfetto;
mod rows;
mod time_bias;
mod trace_dat;

#[cfg(feature = "parquet")]
pub use self::parquet::write_parquet;
pub use folded::write_folded;
pub use otlp::write_otlp;
pub use perfetto::write_perfetto;
pub use rows::{Column, Indexed, Rows, Times};
pub use trace_dat::TraceDatCopies;

/// What an export holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub events: u64,
    /// What the format could not express, as whole sentences.
    pub notices: Vec<String>,
}
