//! The answers to the page's questions.

pub mod catalogue;
pub mod clocks;
pub mod events;
pub mod graph;
pub mod overview;
pub mod stalls;
