//! Finds spans that begin before their parent in the same process. Their clock was set back in between.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use syncline_clock::{Interval, Stamp};
use syncline_event::{ClockKind, ClockStep};

use crate::payload::Header;
use crate::sorter::Timing;

/// A span is remembered for at least so many others. An exporter writes a parent soon after its children.
const REMEMBERED: usize = 1 << 15;
/// A program that shows more steps than this dates its spans back on purpose.
const MOST_STEPS: usize = 8;

/// The begins of a span and of its earliest child, as far as they have been seen.
#[derive(Clone, Copy, Default)]
struct Begins {
    own: Option<i64>,
    child: Option<i64>,
}

#[derive(Default)]
pub struct EarlyChildren {
    /// By a hash of the resource and the id: the latest spans, and those before them.
    recent: [FxHashMap<u64, Begins>; 2],
    /// By resource, from each such child's begin to its parent's.
    found: FxHashMap<u32, Vec<Interval>>,
}

impl EarlyChildren {
    pub fn add(&mut self, header: &Header, timing: Timing) {
        let Timing::Span { begin, .. } = timing else { return };
        self.note(header, header.span, Begins { own: Some(begin), child: None });
        self.note(header, header.parent, Begins { own: None, child: Some(begin) });
    }

    fn note(&mut self, header: &Header, id: u64, new: Begins) {
        if id == 0 || header.trace == 0 {
            return;
        }
        let [latest, earlier] = &mut self.recent;
        if latest.len() >= REMEMBERED {
            std::mem::swap(latest, earlier);
            latest.clear();
        }
        let key = FxBuildHasher.hash_one((header.context, header.trace, id));
        let known = latest.entry(key).or_insert_with(|| earlier.get(&key).copied().unwrap_or_default());
        *known = Begins { own: new.own.or(known.own), child: new.child.into_iter().chain(known.child).min() };
        if let Some((child, own)) = known.child.zip(known.own).filter(|(child, own)| child < own) {
            self.found.entry(header.context).or_default().push(Interval::new(child, own));
        }
    }

    /// Each step with its resource. `resolution` gives that of a resource's host.
    pub fn steps(&self, resolution: impl Fn(u32) -> u64) -> Vec<(u32, ClockStep)> {
        let mut steps = Vec::new();
        for (&resource, found) in &self.found {
            let is_evident = |stamps: &Interval| stamps.length().0.unsigned_abs() > resolution(resource);
            let own = Interval::merged(found.iter().copied().filter(is_evident));
            let step = |stamps: &Interval| {
                let (after, before) = (Stamp::new(stamps.start)?, Stamp::new(stamps.end)?);
                Some((resource, ClockStep { clock: ClockKind::Realtime, after, before }))
            };
            steps.extend(own.iter().filter(|_| own.len() <= MOST_STEPS).filter_map(step));
        }
        steps
    }
}
