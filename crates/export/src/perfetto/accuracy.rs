//! What a reader must not take for certain: each input's bound, and the times of which nothing is known.

use std::collections::BTreeMap;

use syncline_clock::{Placed, Time};
use syncline_event::text::counted;
use syncline_event::{SortShort, Value};
use syncline_perfetto::manifest::Manifest;
use syncline_perfetto::proto::TrackEvent;
use syncline_timeline::{Selection, Timeline};

use super::packets::{Packets, Track, annotation, named};
use super::roles::Role;

/// The counter's value for events that have no bound.
const NO_BOUND: i64 = -1;

/// An input's bound, as a counter that is never below it.
#[derive(Default)]
pub(super) struct Bound {
    track: Option<Track>,
    shown: u64,
}

impl Bound {
    pub fn follow(
        &mut self,
        packets: &mut Packets,
        placed: Placed,
        new_track: impl FnOnce(&mut Packets) -> Track,
    ) {
        let Some(value) = self.changed_value(placed.error) else { return };
        let track = *self.track.get_or_insert_with(|| new_track(packets));
        let point = TrackEvent { counter_value: Some(value), ..Default::default() };
        packets.event(track, placed.time, TrackEvent::COUNTER, point);
    }

    /// `None` if the counter can stay as it is.
    fn changed_value(&mut self, error: Option<u64>) -> Option<i64> {
        let Some(error) = error else { return (std::mem::take(&mut self.shown) > 0).then_some(NO_BOUND) };
        if (self.shown - self.shown / 4..=self.shown).contains(&error) {
            return None;
        }
        // Two figures, so that a bound that creeps gives few points.
        let step = 10u64.pow(error.checked_ilog10().unwrap_or(0).saturating_sub(1));
        self.shown = error.checked_next_multiple_of(step).unwrap_or(error);
        Some(i64::try_from(self.shown).unwrap_or(i64::MAX))
    }
}

/// A time in which the export lacks events.
pub(super) struct Hole {
    pub start: Time,
    pub end: Time,
    /// `None`, like `cpu`, for all.
    pub input: Option<usize>,
    pub cpu: Option<u32>,
    /// `None` for the time after an input's last event, which needs no mark.
    name: Option<String>,
    count: Option<u64>,
}

/// In order of their starts.
pub(super) fn holes(timeline: &Timeline, selection: &Selection) -> Vec<Hole> {
    let mut holes = Vec::new();
    for (input, aligned) in timeline.alignment.inputs.iter().enumerate() {
        let input = Some(input);
        holes.extend(aligned.span().map(|(_, start)| Hole {
            start,
            end: start,
            input,
            cpu: None,
            name: None,
            count: None,
        }));
        for loss in &aligned.survey.losses {
            let Some((start, end)) = aligned.lost_span(loss) else { continue };
            let name =
                loss.count.map_or("events lost".into(), |count| format!("{} lost", counted(count, "event")));
            holes.push(Hole { start, end, input, cpu: loss.cpu, name: Some(name), count: loss.count });
        }
    }
    holes.extend(selection.ranges().unwrap_or_default().windows(2).map(|pair| Hole {
        start: *pair[0].end(),
        end: *pair[1].start(),
        input: None,
        cpu: None,
        name: Some("not exported".into()),
        count: None,
    }));
    holes.sort_short_by_key(|hole| hole.start);
    holes
}

/// Draws what of the holes lies in `span`. Perfetto's own scheduling slices run on across them.
pub(super) fn mark_holes(packets: &mut Packets, roles: &[Role], holes: &[Hole], span: (Time, Time)) {
    let (mut group, mut tracks) = (None, BTreeMap::new());
    for hole in holes {
        let Some(name) = hole.name.as_deref().filter(|_| hole.start <= span.1 && hole.end >= span.0) else {
            continue;
        };
        let (track, free_from) = tracks.entry((hole.input, hole.cpu)).or_insert_with(|| {
            let group = *group.get_or_insert_with(|| packets.group("Missing events"));
            let input = hole.input.map_or("all inputs", |input| &roles[input].name);
            let cpu = hole.cpu.map(|cpu| format!(", CPU {cpu}")).unwrap_or_default();
            (
                packets.child(group, &format!("{input}{cpu}"), None).in_sequence(Manifest::MISSING_SEQUENCE),
                span.0,
            )
        });
        let start = hole.start.max(*free_from);
        *free_from = hole.end.min(span.1).max(start);
        let facts = [
            (Manifest::MISSING_INPUT, hole.input.map(|input| input as u64)),
            (Manifest::MISSING_CPU, hole.cpu.map(u64::from)),
            (Manifest::MISSING_COUNT, hole.count),
        ];
        let facts =
            facts.into_iter().filter_map(|(name, fact)| Some(annotation(name, &Value::Unsigned(fact?))));
        packets.event(*track, start, TrackEvent::SLICE_BEGIN, named(name, facts.collect()));
        packets.event(*track, *free_from, TrackEvent::SLICE_END, TrackEvent::default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counter_does_not_keep_a_bound_over_events_that_have_none() {
        let mut bound = Bound::default();
        let values = [None, Some(1234), Some(1250), None, None, Some(1250)].map(|it| bound.changed_value(it));
        assert_eq!(values, [None, Some(1300), None, Some(NO_BOUND), None, Some(1300)]);
    }
}
