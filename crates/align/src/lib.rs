//! Aligns recordings from their events, and bounds the error.
//!
//! [`align`] reads each input once, and asks the witnesses about pairs of clocks. One driver fits each
//! testimony, and a verifier that does not trust it checks the result, which gives the *edges* of a graph.
//! Every clock is then routed to the reference along the tightest edges. The result is an [`Alignment`]: a
//! [`Placement`] and a [`Finding`] for each input.

mod align;
mod alignment;
mod claim;
mod collect;
mod delays;
mod discover;
mod drift;
mod edge;
mod epochs;
mod error;
mod events;
pub mod evidence;
mod facts;
mod finding;
mod graph;
mod ids;
mod inputs;
mod judge;
mod median;
mod options;
mod placement;
mod plot;
mod reference;
mod remark;
mod report;
mod routes;
mod slews;
mod testimony;
mod time_of_day;
mod unit;
mod verify;
mod wall;
mod witness;

pub use align::{align, align_observing};
pub use alignment::{Aligned, Alignment, Machine};
pub use error::{AlignError, Refusal};
pub use finding::{Basis, ErrorSpread, Finding, Impossible, Jump, Offender, Recorded};
pub use options::{EventPair, LogCalendar, MachineName, Offset, Options, SameClock, TickRate, VcpuThread};
pub use placement::Placement;
pub use plot::{Plot, PlotEvidence, PlotSample};
pub use time_of_day::WallClock;
pub use unit::Unit;
