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
/// In nanoseconds: some SDKs round a begin by so much.
const ROUNDING: i64 = 1_000_000;

/// The begins of a span and of its earliest child, as far as they have been seen.
#[derive(Clone, Copy, Default)]
struct Begins {
    own: Option<i64>,
    child: Option<i64>,
}

/// The stamps from some children's begins to their parents', which one step back explains.
struct Step {
    /// Those that all of them have.
    common: Interval,
    all: Interval,
}

#[derive(Default)]
pub struct EarlyChildren {
    /// By a hash of the resource and the id: the latest spans, and those before them.
    recent: [FxHashMap<u64, Begins>; 2],
    /// By resource. A list stops growing once it is too long.
    found: FxHashMap<u32, Vec<Step>>,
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
        let early = known.child.zip(known.own).filter(|(child, own)| own - child > ROUNDING);
        let Some(stamps) = early.map(|(child, own)| Interval::new(child, own)) else { return };
        let steps = self.found.entry(header.context).or_default();
        if let Some(step) = steps.iter_mut().find(|step| step.common.overlaps(stamps)) {
            *step = Step { common: step.common.intersection(stamps), all: step.all.hull(stamps) };
        } else if steps.len() <= MOST_STEPS {
            steps.push(Step { common: stamps, all: stamps });
        }
    }

    /// Each step with its resource, in no order.
    pub fn steps(&self) -> Vec<(u32, ClockStep)> {
        let believed = self.found.iter().filter(|(_, steps)| steps.len() <= MOST_STEPS);
        let all = believed.flat_map(|(&resource, steps)| steps.iter().map(move |step| (resource, step.all)));
        let step = |(resource, stamps): (u32, Interval)| {
            let (after, before) = (Stamp::new(stamps.start)?, Stamp::new(stamps.end)?);
            Some((resource, ClockStep { clock: ClockKind::Realtime, after, before }))
        };
        all.filter_map(step).collect()
    }
}
