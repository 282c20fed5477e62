//! Settles which lane a candidate belongs to, when two of them match it.
//!
//! A busy CPU that wakes an idle one has events in step with the idle one's windows, only a little earlier. Its
//! own windows say next to nothing, so the search can give it the wrong thread.

use syncline_clock::Interval;
use syncline_clock::windows::Origins;

use super::pairing::{LANES_TRIED, Paired, Pairing};
use crate::edge::Failure;
use crate::testimony::Lane;
use crate::verify::explained_by;

/// Tries each lane that has no match on the candidates that a search gave to others.
pub(super) fn settle(pairing: &mut Pairing<'_>) -> Result<(), Failure> {
    let lanes = &pairing.windowed.lanes;
    let holders = lanes.iter().filter(|lane| lane.named.is_none());
    for (lane, holder) in pairing
        .unpaired()
        .into_iter()
        .take(LANES_TRIED)
        .flat_map(|lane| holders.clone().map(move |holder| (lane, holder)))
    {
        let Some(held) = pairing.paired.get(&holder.cpu).filter(|held| held.margin.is_some()) else {
            continue;
        };
        if lane.named.is_some() || pairing.paired.contains_key(&lane.cpu) {
            continue;
        }
        let Some(rival) = rival(pairing, lane, held).filter(|rival| explains(pairing, rival, holder)) else {
            continue;
        };
        let number = pairing.windowed.numbers.get(&held.candidate).copied();
        if !explains(pairing, held, lane) || number == Some(lane.cpu) {
            pairing.paired.remove(&holder.cpu);
            pairing.paired.insert(lane.cpu, rival);
        } else if number != Some(holder.cpu) {
            return Err(Failure::CpusDisagree);
        }
    }
    Ok(())
}

/// A match of `lane` with the candidate that is `held`, at about the same offset.
fn rival(pairing: &Pairing<'_>, lane: &Lane, held: &Paired) -> Option<Paired> {
    let (expected, reach) = (&held.trial.fit.link.estimate, pairing.sibling_reach());
    let origins = |at: Interval| Origins::Within(at.widened(reach));
    let events = pairing.events(lane, held.candidate)?;
    pairing.near(
        lane,
        expected,
        &[held.trial.model],
        origins,
        (vec![held.candidate], vec![events.windows.allowed()]),
    )
}

/// Whether the clock that `paired` gives puts all of `lane`'s events in some free candidate's windows.
fn explains(pairing: &Pairing<'_>, paired: &Paired, lane: &Lane) -> bool {
    let mut free = pairing.candidates(lane, false).0.into_iter().filter_map(|id| pairing.events(lane, id));
    free.any(|events| explained_by(&paired.trial.fit, &events).is_some())
}
