//! Aligns recordings from their events, and bounds the error.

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
