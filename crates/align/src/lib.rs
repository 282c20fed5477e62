//! Aligns recordings from their events, and bounds the error.

mod alignment;
mod error;
mod errors;
mod finding;
mod options;
mod placement;
mod plot;
mod policy;
mod wall;

pub use alignment::{Aligned, Alignment, Machine, Unit};
pub use error::{AlignError, Refusal};
pub use errors::Errors;
pub use finding::{Basis, Finding, Impossible, Jump, Offender, Recorded};
pub use options::Options;
pub use placement::Placement;
pub use plot::{Plot, PlotEvidence, PlotSample};
pub use policy::align;
pub use wall::WallClock;
