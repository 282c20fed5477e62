//! Tracks, and the parts of the events that programs write to them.

pub mod arguments;
pub mod slice_kinds;
pub mod tracks;
