//! Numbers that stand for kernel addresses.
//!
//! Perfetto replaces each pointer by an index, and starts again from 1 whenever it has drained the kernel's buffers.
//! The trace does not show when that was, so equal indices are certainly the same address only within one bundle.
//! Each bundle's indices are therefore moved past those of all earlier bundles. Otherwise, the expiry of a timer
//! would be paired with the start of another.

use std::ops::Range;

/// Any other value is a real address, or null.
const INDICES: Range<u64> = 1..1 << 24;

#[derive(Default)]
pub struct Addresses {
    /// What is added to the indices of the current bundle.
    base: u64,
    highest: u64,
}

impl Addresses {
    pub fn start_bundle(&mut self) {
        self.base = self.highest;
    }

    pub fn number(&mut self, stored: u64) -> u64 {
        if !INDICES.contains(&stored) {
            return stored;
        }
        self.highest = self.highest.max(self.base + stored);
        self.base + stored
    }
}
