//! The options that several commands share.

mod align;
mod filter;
mod gate;
mod inputs;
mod naming;
mod range;
mod values;

pub use align::AlignArgs;
pub use filter::{FilterArgs, ScopeArgs};
pub use gate::{Gate, TooUncertain};
pub use inputs::InputArgs;
pub use range::RangeArgs;
