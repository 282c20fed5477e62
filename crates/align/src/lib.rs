//! Aligns recordings from their events, and bounds the error.
//!
//! [`align`] reads each input's facts, asks the witnesses about pairs of inputs, which gives *edges*,
//! routes every input to the reference along the tightest of them, and last places the logs, whose wall
//! clock can be set. The result is an [`Alignment`]: a [`Placement`] and a [`Finding`] for each input.

mod alignment;
mod case;
mod claim;
mod drift;
mod edge;
mod error;
mod facts;
mod finding;
mod fitting;
mod hearing;
mod logs;
mod machines;
mod options;
mod placement;
mod plot;
mod policy;
mod refusal;
mod routes;
mod scale;
mod spread;
mod summary;
mod wall;
mod witness;

pub use alignment::{Aligned, Alignment, Machine, Unit};
pub use error::{AlignError, Refusal};
pub use finding::{Basis, ErrorSpread, Finding, Impossible, Jump, Offender, Recorded};
pub use options::Options;
pub use placement::Placement;
pub use plot::{Plot, PlotEvidence, PlotSample};
pub use policy::align;
pub use wall::WallClock;
