//! What the slow spans have that the typical ones lack.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use syncline_event::SortShort;
use syncline_timeline::Error;

use crate::{Collected, Explainer, Holder, Keep, Kind, Request, Span, collect};

/// With fewer spans than this, none is typical.
const FEWEST_SPANS: usize = 20;
/// How many of each sort are explained.
const MOST_EXPLAINED: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contrast {
    /// How many spans were taken as slow: the longest tenth, or the 100 longest.
    pub slow: usize,
    /// The length of the shortest of them.
    pub slow_from: u64,
    /// As many around the median were taken as typical.
    pub median: u64,
    /// The one that adds most to the slow spans first.
    pub causes: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub holder: Holder,
    pub kind: Kind,
    /// Its mean length in a slow span, and in a typical one.
    pub slow: u64,
    pub typical: u64,
    /// In how many of the slow spans it is the greatest cause, and the key of the longest of those.
    pub main_in: usize,
    pub example: Option<String>,
}

impl Contrast {
    /// A request that keeps this many of the longest spans has the slow ones, and the typical ones too unless
    /// there are very many.
    pub const SPANS_TO_KEEP: usize = 20_000;
}

impl Explainer<'_> {
    /// `found` is the answer to `request`, which has no groups. The spans that it did not keep are searched for
    /// again. `None` if there are too few.
    pub fn contrast(&self, request: &Request, found: &Collected) -> Result<Option<Contrast>, Error> {
        let (all, Some(lengths), Some(median)) =
            (found.count() as usize, found.lengths.get(""), found.median())
        else {
            return Ok(None);
        };
        if all < FEWEST_SPANS {
            return Ok(None);
        }
        let count = (all / 10).min(MOST_EXPLAINED);
        let ranked = |first: usize| -> Result<Cow<'_, [Span]>, Error> {
            if let Some(kept) = found.spans.get(first..first + count).filter(|_| request.keep.is_by_rank()) {
                return Ok(kept.into());
            }
            let [most, least] =
                [first, first + count - 1].map(|rank| lengths.nth_longest(rank as u64).unwrap_or(0));
            let skipped = first - lengths.longer_than(most) as usize;
            let keep = Keep { lengths: least..=most, ..Keep::longest(skipped + count) };
            let again = collect(self.timeline, self.execution, &Request { keep, ..request.clone() })?;
            Ok(again.spans.into_iter().skip(skipped).collect())
        };
        let (slow, typical) = (ranked(0)?, ranked((all - count) / 2)?);
        let mut causes = BTreeMap::new();
        for (number, explanation) in self.explain_all(slow.iter().chain(&*typical))?.into_iter().enumerate() {
            let is_slow = number < count;
            for (rank, cause) in explanation.causes.into_iter().enumerate() {
                let (holder, kind) = (cause.holder, cause.kind);
                let key = (kind, holder.machine.clone(), holder.comm.clone());
                let new = || Difference {
                    holder: holder.clone(),
                    kind,
                    slow: 0,
                    typical: 0,
                    main_in: 0,
                    example: None,
                };
                let sum = causes.entry(key).or_insert_with(new);
                sum.holder.tid = sum.holder.tid.filter(|&tid| holder.tid == Some(tid));
                let length = if is_slow { &mut sum.slow } else { &mut sum.typical };
                *length = length.saturating_add(cause.length);
                if is_slow && rank == 0 {
                    sum.main_in += 1;
                    sum.example.get_or_insert_with(|| explanation.span.key.clone());
                }
            }
        }
        let mean = |it: Difference| Difference {
            slow: it.slow / count as u64,
            typical: it.typical / count as u64,
            ..it
        };
        let mut causes: Vec<Difference> = causes.into_values().map(mean).collect();
        causes.sort_short_by_key(|it| Reverse(i128::from(it.slow) - i128::from(it.typical)));
        Ok(Some(Contrast { slow: count, slow_from: slow.last().map_or(0, Span::length), median, causes }))
    }
}
