//! The options that several commands share.

mod align;
pub mod baseline;
mod filter;
mod gate;
mod inputs;
mod naming;
mod range;
mod spans;
mod values;

pub use align::AlignArgs;
pub use filter::{FilterArgs, ScopeArgs};
pub use gate::{Gate, OverLimit, fail_for};
pub use inputs::InputArgs;
pub use range::RangeArgs;
pub use spans::{SpanArgs, build_model, find_spans};
