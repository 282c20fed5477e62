//! What an export says of its origin, so that it claims no more when it is read again.
//!
//! An export labels every time as the boot clock's, though each was only estimated. So each input's events
//! have a sequence of their own, and the manifest at the start of the file gives each input's bound.

use serde::{Deserialize, Serialize};

use crate::proto::{Attribute, TraceAttributes};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// The times are ticks at an unknown rate.
    pub counts_ticks: bool,
    /// The wall clock in the snapshot is not made up.
    pub has_wall_clock: bool,
    pub inputs: Vec<ExportedInput>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExportedInput {
    pub name: String,
    pub machine: String,
    pub kernel_release: Option<String>,
    pub architecture: Option<String>,
    /// The largest bound of its events. `None` if any had none.
    pub error: Option<u64>,
    /// Filters left out some of its events within the exported times.
    pub is_thinned: bool,
}

impl Manifest {
    /// A changed manifest gets a new number.
    pub const KEY: &str = "syncline.manifest.1";
    /// The annotations of a slice that marks missing events. One that is absent means all, or unknown.
    pub const MISSING_INPUT: &str = "input";
    pub const MISSING_CPU: &str = "cpu";
    pub const MISSING_COUNT: &str = "count";
    /// The sequence of those slices.
    pub const MISSING_SEQUENCE: u32 = 1 << 31;

    /// The sequence that holds an input's events. Any other holds what was worked out from them.
    pub fn sequence_of(input: usize) -> u32 {
        input as u32 + 1
    }

    pub fn to_attributes(&self) -> TraceAttributes {
        let string_value = serde_json::to_vec(self).ok();
        TraceAttributes { attribute: vec![Attribute { key: Some(Self::KEY.into()), string_value }] }
    }
}
