//! Interrupt handlers, and when they ran.

use std::cmp::Reverse;
use std::fmt::{self, Display};

use rustc_hash::FxHashMap;
use syncline_kernel::HandlerKind;

use crate::{Period, Track};

/// An index into [`Machine::handlers`](crate::Machine::handlers).
pub type HandlerId = u32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handler {
    pub name: String,
    pub kind: HandlerKind,
}

impl Handler {
    #[inline]
    pub fn is_soft(&self) -> bool {
        self.kind == HandlerKind::Soft
    }

    /// `local_timer`, `arch_timer`, the softirqs `TIMER` and `HRTIMER`, and their like.
    pub fn is_timer(&self) -> bool {
        self.name.contains("timer") || self.is_soft() && self.name.ends_with("TIMER")
    }

    pub fn receives_packets(&self) -> bool {
        self.is_soft() && self.name == "NET_RX"
    }

    pub fn completes_disk_requests(&self) -> bool {
        self.is_soft() && self.name == "BLOCK"
    }
}

impl Display for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.is_soft() { "softirq" } else { "interrupt" }, self.name)
    }
}

/// Gives each handler one id.
#[derive(Debug, Default)]
pub(crate) struct Handlers {
    pub all: Vec<Handler>,
    by_name: FxHashMap<String, Vec<HandlerId>>,
}

impl Handlers {
    pub fn id(&mut self, name: &str, kind: HandlerKind) -> HandlerId {
        let mut known = self.by_name.get(name).into_iter().flatten().copied();
        known.find(|&id| self.all[id as usize].kind == kind).unwrap_or_else(|| {
            let id = self.all.len() as HandlerId;
            self.all.push(Handler { name: name.into(), kind });
            self.by_name.entry(name.into()).or_default().push(id);
            id
        })
    }
}

/// One run of a handler, with those that interrupted it.
#[derive(Clone, Copy, Debug)]
pub struct Handled {
    /// Empty if it has no end.
    pub span: Period,
    pub handler: HandlerId,
    pub has_end: bool,
}

/// Sorts one CPU's runs by their starts, the outer one first.
pub(crate) fn sort(runs: &mut [Handled]) {
    runs.sort_by_key(|run| (run.span.start, Reverse(run.span.end)));
}

/// The innermost of the sorted runs at each time.
pub(crate) fn innermost(runs: &[Handled]) -> Track<Option<HandlerId>> {
    let (mut track, mut open) = (Track::with_capacity(2 * runs.len()), Vec::<&Handled>::new());
    for next in runs.iter().filter(|run| run.has_end).map(Some).chain([None]) {
        while let Some(ended) = open.pop_if(|run| next.is_none_or(|next| run.span.end <= next.span.start)) {
            track.set(ended.span.end, open.last().map(|run| run.handler));
        }
        if let Some(next) = next {
            track.set(next.span.start, Some(next.handler));
            open.push(next);
        }
    }
    track
}
