//! Finds where an input's steady events are interrupted beyond the messages. Its clock may have been set forward there.

use std::cell::LazyCell;

use syncline_clock::{Interval, Ticks};
use syncline_event::SortShort;

use crate::edge::Edge;
use crate::epochs::MOST_SUSPECTED_STEPS;
use crate::facts::Activity;
use crate::inputs::Inputs;
use crate::remark::Note;
use crate::wall::{GRACE, UNUSUAL_SILENCE};

/// The events are steady if they go on beyond the silence for so many times a long one among the messages.
const RESUMED: i64 = 8;

/// In a link that rests on messages, keeps only the order of the events beyond such a silence.
pub(crate) fn leaps(inputs: &Inputs<'_>, edge: &mut Edge) -> Option<()> {
    let is_of_messages = edge.has_pairs() && edge.grounds.iter().all(|it| it.events.is_none());
    let extent = edge.extent.filter(|_| is_of_messages && !edge.is_binding())?;
    let ((from, to), estimate) = (inputs.both(edge.pair), &edge.common.estimate);
    let reach = extent.widened(from.ticks(GRACE));
    let back = LazyCell::new(|| estimate.inverse());
    let of_other = to.facts::<Activity>().into_iter().flat_map(|activity| {
        let [among, reach] = [extent, reach].map(|readings| readings.map(|reading| estimate.at(reading)));
        silences(activity, among, reach).into_iter().map(|times| times.map(|time| back.at(time)))
    });
    let own = from.facts::<Activity>().into_iter().flat_map(|activity| silences(activity, extent, reach));
    let (early, late): (Vec<_>, Vec<_>) = own.chain(of_other).partition(|it| it.middle() < extent.middle());
    let sum = |silences: &[Interval]| silences.iter().fold(Ticks(0), |sum, it| sum + it.length());
    let before = early
        .iter()
        .map(|it| it.end.min(extent.start))
        .max()
        .map(|end| Interval { end, ..reach.widened(sum(&early)) });
    let after = late
        .iter()
        .map(|it| it.start.max(extent.end))
        .min()
        .map(|start| Interval { start, ..reach.widened(sum(&late)) });
    drop(back);
    edge.common.bounds.as_mut()?.open(before.into_iter().chain(after));
    edge.remarks.notes.extend(before.or(after).map(|_| Note::Leap.into()));
    Some(())
}

/// The silences in `reach` that may be steps, given the stamps `among` the messages.
fn silences(Activity(active): &Activity, among: Interval, reach: Interval) -> Vec<Interval> {
    let all = active.array_windows().map(|[a, b]| Interval::new(a.end, b.start));
    let is_outside = |silence: &Interval| !among.contains(silence.middle());
    let mut inside = Vec::from_iter(all.clone().filter(|it| !is_outside(it)).map(Interval::length));
    inside.sort_short();
    // The longest can be steps themselves. One that was too short to be kept is no longer than the shortest that was.
    let longest = inside.into_iter().nth_back(MOST_SUSPECTED_STEPS);
    let Some(Ticks(longest)) = longest.or_else(|| all.clone().map(Interval::length).min()) else {
        return Vec::new();
    };
    let unusual =
        Vec::from_iter(all.filter(|it| is_outside(it) && it.length().0 / UNUSUAL_SILENCE > longest));
    let resumes = |&(index, silence): &(usize, &Interval)| {
        let beyond = match silence.middle() < among.start {
            true => silence.start - index.checked_sub(1).map_or(active[0].start, |it| unusual[it].end),
            false => unusual.get(index + 1).map_or(active[active.len() - 1].end, |it| it.start) - silence.end,
        };
        silence.overlaps(reach) && beyond / RESUMED >= longest
    };
    unusual.iter().enumerate().filter(resumes).map(|(_, &silence)| silence).collect()
}
