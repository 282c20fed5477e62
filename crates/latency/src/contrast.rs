//! What the slow spans have that the typical ones lack.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Explainer, Holder, Kind, Span};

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

impl Explainer<'_> {
    /// `spans` are the longest first. `None` if they are too few.
    pub fn contrast(&self, spans: &[Span]) -> Option<Contrast> {
        let count = (spans.len() >= FEWEST_SPANS).then_some((spans.len() / 10).min(MOST_EXPLAINED))?;
        let (slow, typical) = (&spans[..count], &spans[(spans.len() - count) / 2..][..count]);
        let mut causes = BTreeMap::new();
        for (is_slow, span) in slow.iter().map(|it| (true, it)).chain(typical.iter().map(|it| (false, it))) {
            let explanation = self.explain(span);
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
        causes.sort_by_key(|it| Reverse(i128::from(it.slow) - i128::from(it.typical)));
        Some(Contrast {
            slow: count,
            slow_from: slow[count - 1].length(),
            median: spans[spans.len() / 2].length(),
            causes,
        })
    }
}
