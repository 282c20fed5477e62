//! The answers to the page's questions.

pub mod catalogue;
pub mod clocks;
pub mod events;
pub mod flame;
pub mod graph;
mod label;
pub mod latency;
pub mod moment;
pub mod overview;
mod parallel;
pub mod path;
pub mod search;
pub mod spot;
pub mod stalls;
pub mod subject;
pub mod ticks;
pub mod wall;
