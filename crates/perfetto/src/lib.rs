//! Perfetto's trace format.

pub mod manifest;
pub mod proto;
