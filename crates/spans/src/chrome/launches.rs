//! Finds work on a device that starts before its launch. A GPU has its own clock, and its driver converts the
//! timestamps to the CPU's. That conversion is sometimes off.

use rustc_hash::FxHashMap;

use super::event::{TraceEvent, text_of};
use crate::json::{Members, integer};

#[derive(Default)]
pub struct Launches {
    /// For the CPU and for the devices: the latest `correlation` with these low bits, and when its slice began.
    latest: [FxHashMap<u16, (i64, i64)>; 2],
    greatest_lead: i64,
    launching_pid: Option<String>,
    /// Each process numbers its launches by itself, and nothing tells whose a device's work is.
    has_several_processes: bool,
}

impl Launches {
    /// PyTorch gives a launch and its work the same `correlation`.
    pub fn add(&mut self, event: &TraceEvent, args: &Members, begin: i64, is_on_device: bool) -> Option<()> {
        let (correlation, pid) = (integer(args.get("correlation")?.get())?, text_of(event.pid));
        if !is_on_device {
            self.has_several_processes |= *self.launching_pid.get_or_insert_with(|| pid.to_string()) != pid;
        }
        let (slot, side) = (correlation as u16, usize::from(is_on_device));
        self.latest[side].insert(slot, (correlation, begin));
        let &(_, other) = self.latest[1 - side].get(&slot).filter(|&&(its, _)| its == correlation)?;
        let lead = if is_on_device { other - begin } else { begin - other };
        self.greatest_lead = self.greatest_lead.max(lead);
        Some(())
    }

    /// Whether some work began before its launch, by more than the timestamps' `resolution`.
    pub fn have_early_work(&self, resolution: u64) -> bool {
        !self.has_several_processes && self.greatest_lead.unsigned_abs() > resolution
    }
}
