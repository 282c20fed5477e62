//! The options that several commands share.

mod align;
mod filter;
mod inputs;
mod naming;
mod range;

pub use align::AlignArgs;
pub use filter::{FilterArgs, ScopeArgs};
pub use inputs::InputArgs;
pub use range::RangeArgs;
