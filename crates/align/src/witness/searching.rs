//! How hard to search for a match among windows, and at which rates.

use syncline_clock::windows::{Allowed, Found, Margin, NoMatch, Search};
use syncline_clock::{Curve, Model};

use crate::drift::Drift;

/// The excerpts that are tried before giving up, if the guest's trace is no longer than the host's.
const EXCERPTS: usize = 12;
/// The most tries that one search of a pair makes, which takes some ten seconds of one core.
const MOST_TRIES: usize = 200_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// Only what needs no search through the whole recording.
    Clues,
    /// Every offset, at the rates that the files declare.
    AnyOffset,
    /// Every offset at every plausible rate.
    AnyRate,
}

/// One sequence of events that may match.
pub(crate) struct Suspect<'a> {
    pub stamps: &'a [i64],
    pub candidates: &'a [Allowed<'a>],
}

/// Searches every offset for each suspect in turn, until one matches. Gives its index.
pub(crate) fn search_anywhere(
    suspects: &[Suspect<'_>],
    drift: Drift,
    effort: Effort,
) -> Result<(usize, Found, Model), NoMatch> {
    let sets =
        || suspects.iter().take(1).flat_map(|suspect| suspect.candidates).flat_map(|allowed| allowed.sets());
    let windows: usize = sets().map(|windows| windows.count()).sum();
    let extent =
        sets().filter_map(|windows| windows.extent()).map(|(first, last)| last.abs_diff(first)).max();
    let attempts: Vec<_> = match effort {
        Effort::Clues => Vec::new(),
        Effort::AnyOffset => {
            drift.models().into_iter().map(|model| (Some(model), vec![model.rates])).collect()
        }
        Effort::AnyRate => vec![(None, drift.grid())],
    };

    let mut closest = NoMatch::default();
    let mut tries_left = MOST_TRIES.max(4 * windows);
    for number in 0.. {
        let before = tries_left;
        for (index, suspect) in suspects.iter().enumerate() {
            let length =
                suspect.stamps.last().zip(suspect.stamps.first()).map_or(0, |(last, first)| last - first);
            for (model, rates) in attempts.iter().filter(|(_, rates)| !rates.is_empty()) {
                // However little of a long trace the other covers, some excerpt must fall within it.
                let coverage =
                    length as f64 * rates[rates.len() / 2].middle() / extent.unwrap_or(0).max(1) as f64;
                let usual = if effort == Effort::AnyRate { EXCERPTS / 4 } else { EXCERPTS };
                let excerpts = (usual / suspects.len())
                    .max(3)
                    .max((4.0 * coverage) as usize)
                    .min(suspect.stamps.len().div_ceil(16));
                let Some(left) =
                    tries_left.checked_sub(windows * rates.len() + 10_000).filter(|_| number < excerpts)
                else {
                    continue;
                };
                tries_left = left;
                let Suspect { stamps, candidates } = *suspect;
                match (Search { stamps, candidates, rates, limits: &|_| (i64::MIN, i64::MAX) })
                    .attempt(0..stamps.len(), number)
                {
                    Ok(found) => {
                        return Ok((index, found, model.unwrap_or_else(|| drift.model_in(found.rates))));
                    }
                    Err(failure) => closest = closest.or(failure),
                }
            }
        }
        if tries_left == before {
            break;
        }
    }
    Err(closest)
}

/// Searches only within `reach` of where `expected` puts each stamp.
pub(crate) fn search_near(
    suspect: &Suspect<'_>,
    model: Model,
    expected: &Curve,
    reach: i64,
) -> Result<Found, NoMatch> {
    let Suspect { stamps, candidates } = *suspect;
    let extents = candidates.iter().flat_map(|allowed| allowed.sets()).filter_map(|windows| windows.extent());
    let (first, last) = extents.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).ok_or(NoMatch::default())?;
    let index_of = |time: i64| stamps.partition_point(|&stamp| expected.at(stamp) < time);
    let limits = |stamp| (expected.at(stamp).saturating_sub(reach), expected.at(stamp).saturating_add(reach));
    Search { stamps, candidates, rates: &[model.rates], limits: &limits }
        .run(index_of(first)..index_of(last), EXCERPTS)
}

/// A match's margin, for people.
pub(crate) fn describe(Margin { best, runner_up }: Margin) -> String {
    format!("the match scores {best:.0}, and the best other alignment {runner_up:.0}")
}
