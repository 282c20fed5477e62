//! What a reader must not take for certain: each input's bound, and the times of which nothing is known.

use std::collections::BTreeMap;

use syncline_clock::{Placed, Time};
use syncline_event::text::counted;
use syncline_timeline::{Selection, Timeline};

use super::packets::{Packets, Track};
use super::roles::Role;
use super::schema::{event_type, track_event};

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
        let Some(error) = placed.error else { return };
        if error > self.shown || error < self.shown - self.shown / 4 {
            // Two figures, so that a bound that creeps gives few points.
            let step = 10u64.pow(error.checked_ilog10().unwrap_or(0).saturating_sub(1));
            self.shown = error.checked_next_multiple_of(step).unwrap_or(error);
            let track = *self.track.get_or_insert_with(|| new_track(packets));
            let value = i64::try_from(self.shown).unwrap_or(i64::MAX);
            packets.event(track, placed.time, event_type::COUNTER, |out| {
                out.signed(track_event::COUNTER_VALUE, value)
            });
        }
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
        }));
        for loss in &aligned.survey.losses {
            let Some((start, end)) = aligned.lost_span(loss) else { continue };
            let name =
                loss.count.map_or("events lost".into(), |count| format!("{} lost", counted(count, "event")));
            holes.push(Hole { start, end, input, cpu: loss.cpu, name: Some(name) });
        }
    }
    holes.extend(selection.ranges().unwrap_or_default().windows(2).map(|pair| Hole {
        start: *pair[0].end(),
        end: *pair[1].start(),
        input: None,
        cpu: None,
        name: Some("not exported".into()),
    }));
    holes.sort_by_key(|hole| hole.start);
    holes
}

/// Draws what of the holes lies in `span`. Perfetto's own scheduling slices run on across them.
pub(super) fn mark_holes(packets: &mut Packets, roles: &[Role], holes: &[Hole], span: (Time, Time)) {
    let (mut group, mut lanes) = (None, BTreeMap::new());
    for hole in holes {
        let Some(name) = hole.name.as_deref().filter(|_| hole.start <= span.1 && hole.end >= span.0) else {
            continue;
        };
        let (lane, free_from) = lanes.entry((hole.input, hole.cpu)).or_insert_with(|| {
            let group = *group.get_or_insert_with(|| packets.group("Missing events"));
            let input = hole.input.map_or("all inputs", |input| &roles[input].name);
            let cpu = hole.cpu.map(|cpu| format!(", CPU {cpu}")).unwrap_or_default();
            (packets.lane(group, &format!("{input}{cpu}")), span.0)
        });
        let start = hole.start.max(*free_from);
        *free_from = hole.end.min(span.1).max(start);
        packets.turn(lane, start, Some(name));
        packets.turn(lane, *free_from, None);
    }
}
