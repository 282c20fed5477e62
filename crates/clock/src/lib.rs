//! Clocks, evidence about them, and links with error bounds.

mod curve;
mod evidence;
mod link;
mod rate;
mod stamp;

pub use curve::Curve;
pub use evidence::{Evidence, Side};
pub use link::{Bounds, Chain, Hints, Link, Mapped};
pub use rate::Rate;
pub use stamp::{Placed, Stamp, Time, Wall};
