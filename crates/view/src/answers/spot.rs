//! What lies at one instant of a track, beyond what its picture holds.

use serde::Serialize;

use crate::Error;
use crate::fill;
use crate::grid::{Offset, Span};
use crate::index::content::Row;
use crate::index::piece::{Role, Tag};
use crate::index::table::EventId;
use crate::track::Track;
use crate::view_cache::ViewCache;

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Finds {
    /// Sentences on the bar that is there.
    notes: Vec<String>,
    /// The time on a CPU, or in the guest, that holds the instant.
    window: Option<Span>,
    /// Those of a plot's point or of a slice: one, or a first and a last.
    events: Vec<EventId>,
}

pub fn finds(cache: &ViewCache, track: &[String], level: usize, time: Offset) -> Result<Finds, Error> {
    let track = Track::parse(cache, track)?;
    let mut shared = fill::content_of(cache, &track)?;
    while shared.read().unread.is_some() {
        fill::advance(cache, std::slice::from_ref(&track))?;
        shared = fill::content_of(cache, &track)?;
    }
    let content = shared.read();
    if let Some(series) = &content.series {
        let events = series.greatest_at(time).into_iter().flat_map(|point| [Some(point.first), point.last]);
        return Ok(Finds { events: events.flatten().collect(), ..Finds::default() });
    }
    let Some(row) = content.rows.get(level) else { return Ok(Finds::default()) };
    let bar = |role| row.lanes.get(&role)?.at(time);
    if let Some((_, Tag::Slice { input, index: Some(index), .. })) = bar(Role::Slice) {
        let slices = cache.slices(input as usize)?;
        let slice = &slices.all[index as usize];
        return Ok(Finds {
            events: [Some(slice.begin), slice.end].into_iter().flatten().collect(),
            ..Finds::default()
        });
    }
    let window = [Role::Guest, Role::Running, Role::Task].into_iter().find_map(bar).map(|(span, _)| span);
    let own = window.or_else(|| [Role::Exit, Role::Waiting].into_iter().find_map(bar).map(|(span, _)| span));
    let length = |length: u64| cache.alignment.unit.length(length as f64);
    let stolen = own.map(|span| covered(row, Role::Stolen, span)).filter(|&stolen| stolen > 0);
    let stolen = stolen.map(|stolen| format!("A host took {} of that.", length(stolen)));
    let exit = whole_exit(row, time).filter(|_| window.is_none()).map(|[handling, waiting, asleep]| {
        let parts = [(handling, "in the hypervisor"), (waiting, "waiting for a CPU"), (asleep, "asleep")];
        let parts = parts
            .iter()
            .filter(|(time, _)| *time > 0)
            .map(|&(time, what)| format!("{} {what}", length(time)));
        let whole = length(handling + waiting + asleep);
        format!("The whole exit takes {whole}: {}.", parts.collect::<Vec<_>>().join(", "))
    });
    Ok(Finds { notes: stolen.into_iter().chain(exit).collect(), window, events: Vec::new() })
}

fn covered(row: &Row, role: Role, span: Span) -> u64 {
    row.lanes.get(&role).map_or(0, |spans| spans.covered(span))
}

/// The parts of the time between two stays in the guest, if the thread left its CPU and all of it is known.
fn whole_exit(row: &Row, time: Offset) -> Option<[u64; 3]> {
    let gap = row.lanes.get(&Role::Guest)?.gap_at(time)?;
    let parts = [Role::Exit, Role::Waiting, Role::Sleeping].map(|role| covered(row, role, gap));
    let length = gap.1.abs_diff(gap.0);
    (parts[0] < length && parts.iter().sum::<u64>() == length).then_some(parts)
}
