//! Ends a guest's bound where its host may have paused it, unless the events beyond rule that out.
//!
//! A busy guest's few events fit its windows whether or not its clock stood still in the pause.

use syncline_clock::windows::Spot;
use syncline_clock::{Bounds, Interval, Ticks};

use super::rivals::{Suspect, last_rival};
use crate::edge::{Edge, Grounds, Relation};
use crate::facts::{Host, HostThread};
use crate::remark::Note;

pub(super) fn end_at_pauses(host: &Host, edge: &mut Edge) -> Option<()> {
    let Relation::Guest(vcpus) = &edge.relation else { return None };
    let threads = Vec::from_iter(vcpus.values().filter_map(|tid| host.threads.get(tid)));
    let stops = stops_of_all(&threads);
    let (bounds, extent) = (edge.common.bounds.as_ref().filter(|_| !stops.is_empty())?, edge.extent?);
    let (earliest, latest) = (bounds.upper.inverse(), bounds.lower.inverse());
    let pause = |stop: Interval| Pause {
        stamps: Interval::new(earliest.at(stop.start), latest.at(stop.end)),
        length: stop.length(),
    };
    let breaks = edge.merged_breaks();
    let is_unmeasured = |it: &Pause| extent.overlaps(it.stamps) && !it.stamps.overlaps_any(&breaks);
    let is_beyond_bounds = |it: &Pause| it.length > bounds.at(it.stamps.start).length().scaled(0.5);
    let pauses = Vec::from_iter(stops.into_iter().map(pause).filter(is_unmeasured).filter(is_beyond_bounds));

    let start = unrefuted(edge, pauses.clone(), false).last().map_or(i64::MIN, |it| it.stamps.end);
    let end = unrefuted(edge, pauses, true).first().map_or(i64::MAX, |it| it.stamps.start);
    let valid = Interval::new(start, end);
    edge.remarks.notes.extend((!valid.covers(extent)).then(|| Note::MayHaveBeenPaused.into()));
    edge.limit_to(valid);
    Some(())
}

#[derive(Clone, Copy)]
struct Pause {
    /// The guest's stamps that can be from its time.
    stamps: Interval,
    /// On the host's clock.
    length: Ticks,
}

/// Those in the middle of which none of the `threads` runs its guest, in order.
fn stops_of_all(threads: &[&HostThread]) -> Vec<Interval> {
    let runs_at = |time: i64| threads.iter().any(|it| it.windows[0].spot(time, &mut 0) == Spot::Window);
    Interval::merged(threads.iter().flat_map(|it| &it.stops).copied().filter(|stop| !runs_at(stop.middle())))
}

/// Those of the `pauses` that can have moved all later events, or all earlier ones. Any one CPU can refute a pause.
fn unrefuted(edge: &Edge, mut pauses: Vec<Pause>, is_of_later: bool) -> Vec<Pause> {
    while let Some(longest) = pauses.iter().map(|it| it.length).max() {
        let refuted_at = edge.grounds.iter().filter_map(|grounds| {
            outermost_refutation(edge.link(grounds.cpu).bounds.as_ref()?, grounds, longest, is_of_later)
        });
        let Some(refuted_at) = Interval::around(refuted_at) else { break };
        pauses.retain(|it| match is_of_later {
            true => it.stamps.end >= refuted_at.end,
            false => it.stamps.start <= refuted_at.start,
        });
        if pauses.iter().any(|it| it.length == longest) {
            break;
        }
    }
    pauses
}

/// Walks inwards from the last event among the windows, or from the first. Gives the stamp at which the events have ruled
/// out the clocks that are up to `shift` away from the bounds.
fn outermost_refutation(bounds: &Bounds, grounds: &Grounds, shift: Ticks, is_from_last: bool) -> Option<i64> {
    let traced = grounds.events.as_ref()?.windows.allowed().extent()?;
    let stamps =
        Interval::new(bounds.lower.inverse().at(traced.start), bounds.upper.inverse().at(traced.end));
    last_rival(
        bounds,
        grounds,
        Suspect { greatest_step: shift, ..Suspect::new(stamps) },
        stamps,
        !is_from_last,
    )
}
