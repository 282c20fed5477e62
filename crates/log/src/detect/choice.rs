//! Chooses which of several candidates is the record's own time.
//!
//! If two are on the same lines, the first in the line or the one with the better key wins, unless the evidence is
//! against it. If they are on different lines, the one on more lines wins.

use syncline_event::{QUARTER_HOUR, SortShort};

use super::candidate::{Candidate, YEAR};
use super::seen::backward_steps;
use crate::header::Header;
use crate::keys::{self, Likelihood};
use crate::layout::Anchor;
use crate::notation::Notation;
use crate::spelling::Spelling;
use crate::written::{DAY, Day, SECOND};

/// Two stamps of one event are within this of each other.
const SAME_EVENT: i64 = 2 * SECOND;

pub fn among(mut candidates: Vec<Candidate>) -> Option<Candidate> {
    candidates.sort_short_by_key(place);
    let mut beaten = vec![false; candidates.len()];
    for (index, first) in candidates.iter().enumerate() {
        for (later_index, later) in candidates.iter().enumerate().skip(index + 1) {
            if beaten[index] || beaten[later_index] {
                continue;
            } else if covers(later, first) && outweighs(later, first) {
                beaten[index] = true;
            } else if covers(first, later) {
                beaten[later_index] = true;
            }
        }
    }
    let unbeaten = candidates.into_iter().zip(beaten).filter(|(_, beaten)| !beaten);
    unbeaten.map(|(candidate, _)| candidate).rev().max_by_key(weight)
}

/// A leading number that is not a Unix time ranks last, because many logs start with a line number or a process id.
fn place(candidate: &Candidate) -> impl Ord + use<> {
    let is_whole_number = candidate.day() == Day::Origin && candidate.is_whole_number();
    let start = candidate.seen[candidate.seen.len() / 2].range.start;
    let place = match &candidate.layout.anchor {
        Anchor::Member(_, locator) => {
            (Some((candidate.likelihood, keys::rank(&locator.key), locator.inner.len())), start)
        }
        Anchor::Column { .. } | Anchor::Key(_) => (None, start),
    };
    (is_whole_number, place, candidate.layout.notation.clone())
}

fn weight(candidate: &Candidate) -> usize {
    let for_place = match candidate.likelihood {
        _ if candidate.leads() => 16,
        Likelihood::Unlikely => 1,
        _ if candidate.layout.indented && matches!(candidate.layout.anchor, Anchor::Column { .. }) => 2,
        _ => 4,
    };
    candidate.seen.len() * for_place * if candidate.is_weak() { 1 } else { 2 }
}

/// The stamps of both, on each line that has both.
fn side_by_side<'a>(one: &'a Candidate, other: &'a Candidate) -> impl Iterator<Item = (i64, i64)> + 'a {
    one.seen.iter().filter_map(|seen| Some((seen.nanoseconds, other.on_line(seen.index)?.nanoseconds)))
}

/// Whether `one` is on nearly all the lines that `other` is on.
fn covers(one: &Candidate, other: &Candidate) -> bool {
    side_by_side(one, other).count() * 10 >= other.seen.len() * 9
}

/// Whether the evidence is against `first`, and for `later`.
fn outweighs(later: &Candidate, first: &Candidate) -> bool {
    // What looked like a date may be a number that is a valid date on some lines by chance.
    let is_on_more = later.seen.len() > first.seen.len();
    if first.layout.notation.is(Spelling::has_weak_date)
        && later.layout.notation == Notation::Known(Spelling::TimeOfDay)
    {
        return is_on_more;
    }
    // A word before the first stamp may be a level or a host, so only a key or a file name counts against that
    // stamp.
    let is_keyed = !matches!(first.layout.anchor, Anchor::Column { .. });
    let is_better_placed =
        later.likelihood < first.likelihood && (is_keyed || first.likelihood == Likelihood::Unlikely);
    match (first.day(), later.day()) {
        (Day::Origin, Day::Origin) => is_better_placed,
        // `%s` fits a process id too.
        (Day::Epoch, Day::Epoch) if first.seen[0].nanoseconds < YEAR => later.seen[0].nanoseconds > YEAR,
        (Day::Epoch, Day::Origin) if first.is_whole_number() && !first.leads() => later.leads() || !is_keyed,
        (_, Day::Origin) => {
            first.likelihood == Likelihood::Unlikely
                || (is_on_more && first.is_whole_number() && !first.is_weak())
        }
        // Under `time`, a small number is often how long something took.
        (Day::Origin, _) if is_keyed => later.likelihood < Likelihood::Unlikely && later.moves(),
        _ if is_better_placed => true,
        _ if is_keyed && first.likelihood == Likelihood::Own => {
            (later.likelihood <= Likelihood::Possible && stands_still(first, later))
                || (later.likelihood == Likelihood::Own
                    && (is_collectors(first, later) || is_fuller(later, first)))
        }
        _ => later.likelihood <= first.likelihood && behaves_better(later, first),
    }
}

fn behaves_better(later: &Candidate, first: &Candidate) -> bool {
    let (count, backwards, later_backwards) =
        (first.seen.len(), backward_steps(&first.seen), backward_steps(&later.seen));
    // Later in the file, a syslog will have lines from other programs.
    if later.seen.len() < count || matches!(first.layout.header, Header::Syslog | Header::Rfc5424) {
        return false;
    } else if agree(first, later) {
        return is_fuller(later, first);
    }
    let jumps_about =
        backwards >= 2 && backwards * 4 >= count && later_backwards * 4 <= backwards && later.moves();
    let may_be_no_time =
        first.layout.guesses_unit() && (first.is_whole_number() || first.day() == Day::Origin);
    let is_date = !later.is_weak() && (later.moves() || count < 3) && later_backwards * 4 < count;
    stands_still(first, later) || jumps_about || (may_be_no_time && is_date)
}

/// Whether `one` stays constant while `other` advances, as the start time of a session would.
fn stands_still(one: &Candidate, other: &Candidate) -> bool {
    let span = other.seen[other.seen.len() - 1].nanoseconds.saturating_sub(other.seen[0].nanoseconds);
    one.seen.len() >= 3
        && !one.moves()
        && (SAME_EVENT..DAY).contains(&span)
        && backward_steps(&other.seen) == 0
}

/// Logstash and Beats add `@timestamp`. It is the time of collection if it is always a little after the record's
/// time.
fn is_collectors(one: &Candidate, other: &Candidate) -> bool {
    let is_soon_after =
        |(one, other): (i64, i64)| (1..QUARTER_HOUR - SAME_EVENT).contains(&one.saturating_sub(other));
    let is_as_fine = other.seen[0].written.decimals >= one.seen[0].written.decimals.min(3);
    one.layout.stamp_key() == Some(b"@timestamp") && is_as_fine && side_by_side(one, other).all(is_soon_after)
}

fn is_fuller(one: &Candidate, other: &Candidate) -> bool {
    completeness(one) > completeness(other) && one.seen.len() >= other.seen.len() && agree(other, one)
}

/// Whether both show the same instants, but perhaps in different zones.
fn agree(one: &Candidate, other: &Candidate) -> bool {
    let is_near = |(one, other): (i64, i64)| {
        (one % QUARTER_HOUR - other % QUARTER_HOUR + SAME_EVENT).rem_euclid(QUARTER_HOUR) < 2 * SAME_EVENT
    };
    one.day() != Day::Origin && side_by_side(one, other).all(is_near)
}

/// A date counts most, then a year, then a fraction of a second.
fn completeness(candidate: &Candidate) -> (bool, bool, bool) {
    (
        candidate.day() != Day::Missing,
        candidate.day().has_year(),
        candidate.mostly(|seen| seen.written.decimals > 0),
    )
}
