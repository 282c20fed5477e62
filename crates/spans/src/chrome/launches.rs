//! Finds work on a device that starts before its launch. A GPU has its own clock, and its driver converts the
//! timestamps to the CPU's. That conversion is sometimes off.

use rustc_hash::FxHashMap;

use crate::json::{Members, integer};

#[derive(Default)]
pub struct Launches {
    /// For the CPU and for the devices: the latest `correlation` with these low bits, and when its slice began.
    latest: [FxHashMap<u16, (i64, i64)>; 2],
    /// The most by which work on a device began before its launch.
    pub greatest_lead: i64,
}

impl Launches {
    /// PyTorch gives a launch and its work the same `correlation`.
    pub fn add(&mut self, args: &Members, begin: i64, is_on_device: bool) -> Option<()> {
        let correlation = integer(args.get("correlation")?.get())?;
        let (slot, side) = (correlation as u16, usize::from(is_on_device));
        self.latest[side].insert(slot, (correlation, begin));
        let &(_, other) = self.latest[1 - side].get(&slot).filter(|&&(its, _)| its == correlation)?;
        let lead = if is_on_device { other - begin } else { begin - other };
        self.greatest_lead = self.greatest_lead.max(lead);
        Some(())
    }
}
