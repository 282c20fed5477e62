//! Checks the links of a wall clock that was set back.

use rustc_hash::FxHashMap;
use syncline_clock::{Interval, Jump, Ticks};
use syncline_event::{Format, LINE_DISORDER};

use crate::edge::Edge;
use crate::ids::Pair;
use crate::inputs::{Inputs, Trace};

/// A slice is two events.
const FEWEST_STRAYS: u64 = 2;
/// So many events beside the impossible ones can be from beyond the same step.
const BY_CHANCE: usize = 32;

/// Each side of a step back has a link of its own. If these put the last event before the step later than the first one
/// after it, the clock was also set forward somewhere between their evidence. Both bounds then end with that evidence.
pub(crate) fn set_backs(inputs: &Inputs<'_>, edges: &mut [Edge]) {
    let fitted = edges.iter().enumerate().filter(|(_, edge)| !edge.grounds.is_empty() && !edge.is_binding());
    let indices: FxHashMap<Pair, usize> = fitted.map(|(index, edge)| (edge.pair, index)).collect();
    let out_of_order = indices.iter().filter_map(|(&pair, &early)| {
        let from = &inputs[pair.from.input];
        let step =
            from.read.epochs.set_backs.get(pair.from.epoch as usize).filter(|_| from.is_wall_stamped())?;
        let late = *indices.get(&Pair { from: pair.from.in_epoch(pair.from.epoch + 1), ..pair })?;
        let [before, after] = [early, late].map(|index| edges[index].common.bounds.as_ref());
        let (before, after, slack) = (before?, after?, from.reader.slack().0);
        if before.lower.at(step.last_before) <= after.upper.at(step.first_after.saturating_add(slack)) {
            return None;
        }
        let (end, start) = (edges[early].extent?.end, edges[late].extent?.start);
        let (last, first) = (before.lower.at(end), after.upper.at(start.saturating_add(slack)));
        // Where even the evidence is out of order, some of it is from between the two steps and fits by chance.
        let (end, start) =
            (end.min(before.lower.inverse().at(first)), start.max(after.upper.inverse().at(last)));
        Some([(early, Interval::new(i64::MIN, end)), (late, Interval::new(start, i64::MAX))])
    });
    for (index, valid) in out_of_order.flatten().collect::<Vec<_>>() {
        edges[index].limit_to(valid);
    }
}

/// A step back that an input's order did not reveal still shows some times twice. An event from one side of it can then
/// fit a window of the other, so only order is left as far as the events can be out of order.
pub(super) fn open_times_shown_twice(inputs: &Inputs<'_>, edge: &mut Edge) -> Option<()> {
    let from = &inputs[edge.pair.from.input];
    let disorder = match from.about().format {
        _ if is_sorted_by_stamp(from) => i64::MAX,
        Format::Log if from.is_wall_stamped() && from.read.epochs.has_late_lines => i64::MAX,
        Format::Log if from.is_wall_stamped() => LINE_DISORDER,
        _ => return None,
    };
    let rate = edge.rate?;
    let shown_twice = |jump: &Jump| jump.within.widened(jump.gain.scaled(1.0 / rate).min(Ticks(disorder)));
    let twice = Interval::merged(edge.jumps.iter().filter(|jump| jump.gain > Ticks(0)).map(shown_twice));
    edge.common.bounds.as_mut()?.open(twice.iter().copied());
    if is_sorted_by_stamp(from) && !edge.is_binding() {
        withdraw_from_strays(edge, &twice);
    }
    Some(())
}

/// Its reader keeps no other order.
fn is_sorted_by_stamp(trace: &Trace<'_>) -> bool {
    matches!(trace.about().format, Format::Otlp | Format::ChromeJson)
}

/// After a step back near either end, a few events are sorted in among others that they are far from, and show no jump.
/// Not even their order is known. The stamps that were shown `twice` at a jump are allowed for already.
fn withdraw_from_strays(edge: &mut Edge, twice: &[Interval]) -> Option<()> {
    let events =
        edge.grounds.first()?.events.as_ref().filter(|_| edge.impossible.aligned >= FEWEST_STRAYS)?;
    let explained = Interval::merged(edge.jumps.iter().map(|it| it.within).chain(twice.iter().copied()));
    let (_, misses) = events.count_under(&edge.common.estimate);
    let strays =
        misses.iter().map(|miss| miss.stamp).filter(|&it| !Interval::at(it).overlaps_any(&explained));
    let (stamps, strays) = (&events.stamps, Interval::around(strays)?);
    // Some of them fit a window by chance.
    let first = stamps.partition_point(|stamp| stamp < strays.start).saturating_sub(BY_CHANCE);
    let last = (stamps.partition_point(|stamp| stamp <= strays.end) + BY_CHANCE).min(stamps.len() - 1);
    let [all, doubted] =
        [(0, stamps.len() - 1), (first, last)].map(|(a, b)| Interval::new(a, b).map(|it| stamps.at(it)));
    edge.common.bounds.as_mut()?.keep_clear_of(all, &[doubted]);
    Some(())
}

/// A log that often goes back is taken for one that buffers its lines. If the windows show that its clock was stepped
/// again and again, it may have gone back at steps too.
pub(super) fn may_hide_steps_as_buffering(inputs: &Inputs<'_>, edge: &Edge) -> bool {
    inputs[edge.pair.from.input].read.epochs.has_late_lines
        && !edge.has_pairs()
        && edge.suspected_breaks() >= 2
}
