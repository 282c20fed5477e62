//! Clocks, evidence about them, and conversions with error bounds. This crate knows nothing about files or formats.
//!
//! Everything that is known about two clocks is [`Evidence`]: when one showed `x`, the other showed at least, or at
//! most, `y`. A [`Model`] says how their rates may differ. From both, [`fit`] makes a [`Link`]: an estimate, with a
//! lower and an upper bound that contain the true reading.
//!
//! ```
//! use syncline_clock::{Chain, Evidence, Model, fit};
//!
//! // A request left at 1,000 on our clock and arrived at 51,040 on theirs.
//! // The reply left at 51,100 on theirs and arrived at 1,180 on ours.
//! let evidence = vec![Evidence::at_most(1_000, 51_040), Evidence::at_least(1_180, 51_100)];
//! let link = fit(evidence, Model::wandering(1.0, 1e-3), &[]).unwrap().link;
//!
//! let mapped = Chain::from(link).map(1_090);
//! assert_eq!(mapped.estimate, 51_070);
//! assert!(mapped.error().is_some_and(|error| (60..65).contains(&error)));
//! ```

mod curve;
mod evidence;
mod fit;
mod interval;
mod link;
mod model;
mod rate;
mod readings;
mod stamp;
pub mod windows;

pub use curve::{Cursor, Curve};
pub use evidence::{Evidence, Point, Side};
pub use fit::{Break, Excursion, Fit, Jump, excursions, fit};
pub use interval::Interval;
pub use link::{Bounds, Chain, ChainCursor, Link, Mapped};
pub use model::{HEADROOM, Model, Rates};
pub use rate::Rate;
pub use readings::{Packed, Readings, partition_point_near};
pub use stamp::{Placed, Stamp, Ticks, Time, Wall};
