//! Finds flows from one process to another that end before they start. The two processes then have different clocks.

use rustc_hash::FxHashMap;

use super::event::{TraceEvent, text_of};

/// Only the first so many are kept.
const MOST_FLOWS: usize = 1 << 16;
/// Fewer can be from a step of one clock.
const FEWEST_EARLY: u32 = 4;

/// A process, and a stamp.
type End = (String, i64);

#[derive(Default)]
struct Flow {
    ends: [Option<End>; 2],
    /// Nothing then says which of its starts an end belongs to.
    is_reused: bool,
}

/// By their ids.
#[derive(Default)]
pub struct Flows(FxHashMap<u64, Flow>);

impl Flows {
    pub fn add(&mut self, event: &TraceEvent, stamp: i64) -> Option<()> {
        let side = b"sf".iter().position(|&phase| Some(phase) == event.phase())?;
        let id = Some(event.id_digest()).filter(|id| self.0.len() < MOST_FLOWS || self.0.contains_key(id))?;
        let flow = self.0.entry(id).or_default();
        flow.is_reused |= flow.ends[side].replace((text_of(event.pid).into(), stamp)).is_some();
        Some(())
    }

    /// Whether most flows from some process to another end early, by more than the stamps' `resolution`.
    pub fn show_two_clocks(&self, resolution: u64) -> bool {
        let mut counts = FxHashMap::<_, [u32; 2]>::default();
        for flow in self.0.values().filter(|flow| !flow.is_reused) {
            if let [Some((from, start)), Some((to, end))] = &flow.ends
                && from != to
            {
                counts.entry((from, to)).or_default()[usize::from(start - end > resolution.cast_signed())] +=
                    1;
            }
        }
        counts.values().any(|&[in_order, early]| early >= FEWEST_EARLY && early > in_order)
    }
}
