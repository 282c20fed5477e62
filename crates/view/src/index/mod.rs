//! What is kept in memory, so that no zoom or pan reads a file.

pub mod colours;
pub mod content;
pub mod piece;
pub mod series;
pub mod slices;
pub mod spans;
pub mod table;

/// There is one for each thread, so few of its values may stay unpacked.
pub type Packed = syncline_clock::Packed<128>;
