//! How Perfetto encodes the kernel's events.

pub mod addresses;
pub mod compact;
pub mod layout;
pub mod marker;
mod schema;
