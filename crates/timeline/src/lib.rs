//! Merges aligned recordings into one filtered stream of events.
//!
//! A [`Timeline`] joins inputs with their alignment. It compiles a [`Filter`] into a [`Selection`], whose
//! events can be visited in order or written as lines. Only the blocks that overlap the current instant
//! are in memory.

mod around;
mod bounds;
mod delays;
mod entry;
mod error;
mod expression;
mod field_cache;
mod filter;
mod lines;
mod load;
mod merge;
mod moment;
pub mod pattern;
mod pick;
mod pipeline;
mod quantity;
mod runs;
mod samples;
mod selection;
mod thread_cache;
mod thread_choice;
mod threads;
mod time_of_day;
mod timeline;

pub use delays::{Cause, Delays};
pub use entry::{Entry, Position};
pub use error::Error;
pub use field_cache::FieldCache;
pub use filter::Filter;
pub use lines::{
    JsonLines, LineFormat, TextLines, TimeStyle, escape_json_controls, push_fields_and_decoded, push_stack,
};
pub use merge::{Batch, Merge};
pub use moment::{Moment, Resolved, on_timeline, seconds};
pub use pipeline::BatchSize;
pub use quantity::{Length, parse_hertz};
pub use selection::Selection;
pub use thread_cache::ThreadCache;
pub use threads::{Thread, Threads};
pub use time_of_day::TimeOfDay;
pub use timeline::Timeline;
