//! Clocks, evidence about them, and links with error bounds.

mod rate;
mod stamp;

pub use rate::Rate;
pub use stamp::{Placed, Stamp, Time, Wall};
