//! Finds where a bound from messages ends. A wall clock can be set where no message shows it, so that is soon after
//! the messages do.

use syncline_clock::{Bounds, Evidence, Interval, Side, Ticks};

use super::messages;
use crate::delays::delay;
use crate::edge::Edge;
use crate::inputs::Inputs;
use crate::testimony::Testimony;
use crate::wall::GRACE;

/// So many messages from before a step can have been sent after the first one from after it.
const CONCURRENT: usize = 2;
/// So many messages at each end are left out of what a usual delay is...
const OUTERMOST: usize = 6;
/// ...and one of them may have been stamped before a step if it seems so many times as slow as any other.
const UNUSUAL_DELAY: i64 = 2;
/// Evidence shows a step or a slew that moves the clock by so many times the width of the bounds.
pub(in crate::verify) const EVIDENT: f64 = 4.0;

/// The readings that keep a bound, of a link whose messages span `extent`.
pub(super) fn valid(
    inputs: &Inputs<'_>,
    testimony: &Testimony,
    edge: &Edge,
    extent: Interval,
    suspected: &[Interval],
) -> Interval {
    let (from, to) = inputs.both(edge.pair);
    let (grace, epochs) = (from.ticks(GRACE), &from.read.epochs);
    let own_epoch = || epochs.spans[edge.pair.from.epoch as usize].widened(from.reader.slack());
    let limits = [
        to.read.epochs.was_set_back().then_some(extent),
        epochs.was_set_back().then(own_epoch),
        while_both_ways(messages(edge), grace).filter(|_| testimony.has_delays()),
        clear_of_outer_steps(edge, testimony.has_delays()),
    ];
    // Beyond the messages, nothing tells whether a suspected step is one.
    let short_of = |&Interval { start, end }: &Interval| {
        Interval::new(
            if start < extent.start { end + 1 } else { i64::MIN },
            if end > extent.end { start - 1 } else { i64::MAX },
        )
    };
    let limits = limits.into_iter().flatten().chain(suspected.iter().map(short_of));
    limits.fold(extent.widened(grace), Interval::intersection)
}

/// A break, or a `squeezed` stretch, can be the start of a slew. The bound ends there if the messages beyond it last too
/// briefly to show that the slew does not go on.
pub(super) fn short_of_slews(edge: &Edge, bounds: &Bounds, squeezed: &[Interval]) -> Option<Interval> {
    let extent = edge.extent?;
    let limit = |within: Interval| {
        let width = bounds.at(within.start).length().min(bounds.at(within.end).length());
        let jump = edge.jumps.iter().find(|jump| jump.within == within);
        let share =
            jump.map_or(1.0, |jump| (EVIDENT * width.0 as f64 / jump.gain.0.unsigned_abs() as f64).min(1.0));
        let needed = within.widened(within.length().scaled(share));
        Interval::new(
            if needed.start < extent.start { within.end } else { i64::MIN },
            if needed.end > extent.end { within.start } else { i64::MAX },
        )
    };
    let breaks = edge.breaks.iter().filter(|each| !each.is_recorded).map(|each| each.within);
    breaks
        .chain(squeezed.iter().copied())
        .filter(|&within| extent.covers(within))
        .map(limit)
        .reduce(Interval::intersection)
}

/// Messages in one direction do not show a step that makes them seem slower. So the `grace` counts from the outermost
/// exchanges, and there is none where more than a few messages go on in one direction.
fn while_both_ways(pairs: &[Evidence], grace: Ticks) -> Option<Interval> {
    let both_ways = two_sided(pairs)?;
    let earlier = pairs.partition_point(|pair| pair.x < both_ways.start);
    let later = pairs.len() - pairs.partition_point(|pair| pair.x <= both_ways.end);
    let reach = |one_way: usize| both_ways.widened(if one_way > OUTERMOST { Ticks(0) } else { grace });
    Some(Interval::new(reach(earlier).start, reach(later).end))
}

/// The readings that have limits of both kinds before them and after them.
pub(in crate::verify) fn two_sided(points: &[Evidence]) -> Option<Interval> {
    let extent =
        |side| Interval::around(points.iter().filter(|point| point.side == side).map(|point| point.x));
    Some(extent(Side::Lower)?.intersection(extent(Side::Upper)?))
}

/// The readings that no step among the first or last few messages affects. Such a step leaves too few messages to
/// measure it. They contradict the rest or seem very slow, and on the other clock they come before or after all that fit.
fn clear_of_outer_steps(edge: &Edge, has_delays: bool) -> Option<Interval> {
    let (estimate, back) = (&edge.common.estimate, edge.common.estimate.inverse());
    let pairs = edge.grounds.iter().flat_map(|each| &each.pairs);
    let delay = |pair: &Evidence| delay(pair, estimate.at(pair.x));
    let mut fitting: Vec<&Evidence> = pairs.clone().filter(|pair| delay(pair) >= -1).collect();
    fitting.sort_unstable_by_key(|pair| pair.y);
    let inner = fitting
        .get(OUTERMOST..fitting.len().saturating_sub(OUTERMOST))
        .filter(|inner| has_delays && inner.len() > OUTERMOST);
    let slowest = inner.and_then(|inner| inner.iter().map(|pair| delay(pair)).max());
    let is_sound = |pair: &&Evidence| {
        (-1..=slowest.map_or(i64::MAX, |slowest| UNUSUAL_DELAY * slowest)).contains(&delay(pair))
    };

    let sound = |side| fitting.iter().copied().filter(is_sound).filter(move |pair| pair.side == side);
    let (last, first) = (sound(Side::Lower).nth_back(CONCURRENT)?.y, sound(Side::Upper).nth(CONCURRENT)?.y);
    let limit = |pair: &Evidence| {
        let reading_at = |time: i64| pair.x.saturating_add(back.at(time).saturating_sub(back.at(pair.y)));
        match pair.y {
            time if time > last => Interval::new(i64::MIN, reading_at(last)),
            time if time < first => Interval::new(reading_at(first), i64::MAX),
            _ => Interval::ALL,
        }
    };
    pairs.filter(|pair| !is_sound(pair)).map(limit).reduce(Interval::intersection)
}
