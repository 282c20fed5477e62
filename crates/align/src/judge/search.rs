//! How hard to search for a match among windows, and at which rates.

use syncline_clock::windows::{Allowed, Excerpt, Found, NoMatch, Origins, Search};
use syncline_clock::{Curve, Interval, Model, Rates, Readings, Ticks};

use crate::drift::Drift;
use crate::edge::Failure;

/// The excerpts that are tried before giving up, if the events last no longer than the windows.
const EXCERPTS: usize = 12;
/// The most tries that one search of a pair makes, which takes some ten seconds of one core.
const MOST_TRIES: usize = 200_000_000;
/// Setting up an excerpt costs about as much as so many tries.
const OVERHEAD: usize = 10_000;
/// At every rate, a long silence of the events is first tried against so many of the longest gaps.
const LONGEST_GAPS: usize = 1024;

/// One sequence of events that may match.
#[derive(Clone, Copy)]
pub(super) struct Suspect<'a> {
    pub stamps: &'a Readings,
    pub candidates: &'a [Allowed<'a>],
}

impl<'a> Suspect<'a> {
    fn search(self, rates: &'a [Rates]) -> Search<'a> {
        Search { stamps: self.stamps, candidates: self.candidates, rates, limits: Interval::ALL }
    }

    fn extent(self) -> Option<Interval> {
        self.candidates.iter().filter_map(|allowed| allowed.extent()).reduce(Interval::hull)
    }

    /// The indices of the events that `expected` puts between the first window and the last.
    fn events_within(self, expected: &Curve) -> Option<Interval<usize>> {
        Some(self.extent()?.map(|time| self.stamps.partition_point(|stamp| expected.at(stamp) < time)))
    }

    /// However little of a long trace the other covers, one of so many excerpts must fall within it.
    fn excerpts(self, rate: f64, usual: usize) -> usize {
        let length = self.stamps.last().zip(self.stamps.first()).map_or(0, |(last, first)| last - first);
        let coverage =
            length as f64 * rate / self.extent().map_or(1, |extent| extent.length().0.max(1)) as f64;
        usual.max(3).max((4.0 * coverage) as usize).min(self.stamps.len().div_ceil(16))
    }
}

/// Searches every offset for each suspect in turn, until one matches, and gives its index. It tries the rates
/// that `drift` suggests, or with `any_rate` all that are plausible.
pub(super) fn search_anywhere(
    suspects: &[Suspect<'_>],
    drift: Drift,
    any_rate: bool,
) -> Result<(usize, Found, Model), Failure> {
    let attempts: Vec<(Option<Model>, Vec<Rates>)> = match any_rate {
        true => vec![(None, drift.grid())],
        false => drift.models().into_iter().map(|model| (Some(model), vec![model.rates])).collect(),
    };
    let usual = if any_rate { EXCERPTS / 4 } else { EXCERPTS } / suspects.len().max(1);
    let windows: usize =
        suspects.iter().take(1).flat_map(|each| each.candidates).map(|allowed| allowed.count()).sum();
    let (mut closest, mut tries_left, mut is_cut_short) =
        (NoMatch::default(), MOST_TRIES.max(8 * windows), false);
    let shortcut = any_rate && windows > 8 * LONGEST_GAPS;

    for is_shortcut in [true, false].into_iter().filter(|&is_shortcut| shortcut || !is_shortcut) {
        for number in 0.. {
            let before = tries_left;
            for (index, &suspect) in suspects.iter().enumerate() {
                for (model, rates) in attempts.iter().filter(|(_, rates)| !rates.is_empty()) {
                    if number
                        >= suspect.excerpts(
                            rates[rates.len() / 2].middle(),
                            if is_shortcut { EXCERPTS } else { usual },
                        )
                    {
                        continue;
                    }
                    let origins = if is_shortcut { LONGEST_GAPS * suspect.candidates.len() } else { windows };
                    let Some(left) = tries_left.checked_sub(origins * rates.len() + OVERHEAD) else {
                        is_cut_short |= number == 0 && !is_shortcut;
                        continue;
                    };
                    tries_left = left;
                    let (all, search) = (0..suspect.stamps.len(), suspect.search(rates));
                    let found = match is_shortcut {
                        true => search
                            .attempt(&Excerpt::after_longest_silence(suspect.stamps, all, number), |_| {
                                Origins::AfterLongestGaps(LONGEST_GAPS)
                            }),
                        false => attempt(&search, all, number, |_| Origins::All),
                    };
                    match found {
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
    }
    Err(if is_cut_short && !closest.ambiguous { Failure::SearchTooLarge } else { Failure::NoMatch(closest) })
}

/// Searches only the `origins` that each stamp's place by `expected` gives.
pub(super) fn search_near(
    suspect: Suspect<'_>,
    model: Model,
    expected: &Curve,
    origins: impl Fn(Interval) -> Origins,
) -> Option<Found> {
    let Interval { start, end } = suspect.events_within(expected)?;
    let rates = [model.rates];
    (0..EXCERPTS.min(end.saturating_sub(start) / 16 + 1)).find_map(|number| {
        attempt(&suspect.search(&rates), start..end, number, |stamp| {
            origins(Interval::at(expected.at(stamp)))
        })
        .ok()
    })
}

/// The best score within `reach` of `expected`, even if it is too little for a match.
pub(super) fn best_score_near(suspect: Suspect<'_>, model: Model, expected: &Curve, reach: Ticks) -> f32 {
    let Some(Interval { start, end }) = suspect.events_within(expected) else { return 0.0 };
    let origins = |stamp| Origins::Within(Interval::at(expected.at(stamp)).widened(reach));
    let outcome = suspect.search(&[model.rates]).attempt(&Excerpt::forwards(start..end), origins);
    outcome.map_or_else(|failure| failure.margin, |found| found.margin).best
}

/// Tries one excerpt and, if several alignments fit that, the least regular events near it.
fn attempt(
    search: &Search<'_>,
    events: std::ops::Range<usize>,
    number: usize,
    origins: impl Fn(i64) -> Origins,
) -> Result<Found, NoMatch> {
    search.attempt(&Excerpt::numbered(search.stamps, events.clone(), number), &origins).or_else(|failure| {
        if !failure.ambiguous {
            return Err(failure);
        }
        let irregular = Excerpt::least_regular(search.stamps, events, number);
        search.attempt(&irregular, &origins).map_err(|other| failure.or(other))
    })
}
