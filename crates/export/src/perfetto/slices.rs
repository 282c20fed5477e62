//! Spans as slices. Perfetto ends the latest open slice of a track, so the slices of one track must nest,
//! and a span that overlaps another goes on a further track. The UI stacks the tracks that have one name.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_event::{OpenSpans, ReadError, Side, SpanEdge, SpanId, Tid};
use syncline_perfetto::proto::{DebugAnnotation, TrackEvent};
use syncline_timeline::{Entry, Error, Filter, Selection, Timeline};

use super::packets::{Packets, Track, named};

const NEVER: Time = Time(i64::MAX);

pub(super) struct Slices {
    /// For each input, the ordinal of each begin that is still to come, and when its span ends.
    ends: Vec<std::vec::IntoIter<(u64, Time)>>,
    /// By input and thread.
    groups: BTreeMap<(usize, Option<Tid>), Group>,
    /// A slice that ends later is left open.
    last_selected: Time,
}

/// The tracks of one thread's spans.
#[derive(Default)]
struct Group {
    /// Each with its open slices, the outermost first.
    tracks: Vec<(Track, Vec<Open>)>,
    /// Each track, by the end of its outermost slice, or else in `free`.
    busy: BTreeSet<(Time, usize)>,
    free: BTreeSet<usize>,
    /// The track of each open slice with this id, the latest last.
    track_of: FxHashMap<Option<SpanId>, Vec<usize>>,
    /// How many slices with this id were ended at `now` to make room, before their own ends came.
    ended_early: FxHashMap<Option<SpanId>, usize>,
    now: Option<Time>,
}

#[derive(Clone, Copy, PartialEq)]
struct Open {
    id: Option<SpanId>,
    end: Time,
}

impl Slices {
    /// Reads the inputs that have spans, since the track for a span depends on when it will end.
    pub fn plan(timeline: &Timeline, selection: &Selection) -> Result<Self, Error> {
        let all = 0..timeline.inputs.len();
        let mut ends = vec![Vec::new(); all.len()];
        let mut open: Vec<OpenSpans<Option<usize>>> = all.clone().map(|_| OpenSpans::default()).collect();
        let inputs: Vec<_> = all.filter(|&input| timeline.inputs[input].about().has_spans).collect();
        if !inputs.is_empty() {
            timeline.visit(&timeline.select(&Filter { inputs, ..Filter::default() })?, |entry| {
                let (input, tid) = (entry.position.input, entry.event.record.tid);
                let (open, ends) = (&mut open[input], &mut ends[input]);
                match entry.source().span_edge(entry.event).zip(entry.placed) {
                    Some((SpanEdge { side: Side::Begin, id, .. }, placed)) => {
                        let is_wanted = selection.wants_block(Some((placed.time, placed.time)), None);
                        open.begin(id, tid, is_wanted.then_some(ends.len()));
                        ends.extend(is_wanted.then_some((entry.position.ordinal, NEVER)));
                    }
                    Some((SpanEdge { id, .. }, placed)) => {
                        if let Some(index) = open.end(id, tid).flatten() {
                            ends[index].1 = placed.time;
                        }
                    }
                    None => {}
                }
                Ok::<(), ReadError>(())
            })?;
        }
        Ok(Self {
            ends: ends.into_iter().map(Vec::into_iter).collect(),
            groups: BTreeMap::new(),
            last_selected: selection.ranges().and_then(<[_]>::last).map_or(NEVER, |range| *range.end()),
        })
    }

    /// Takes the selected edges in time order.
    pub fn add(
        &mut self,
        packets: &mut Packets,
        entry: &Entry,
        edge: &SpanEdge,
        annotations: Vec<DebugAnnotation>,
        new_track: impl FnOnce(&mut Packets) -> Track,
    ) {
        let (position, tid) = (entry.position, entry.event.record.tid);
        let (time, group) = (position.time, self.groups.entry((position.input, tid)).or_default());
        if group.now.replace(time) != Some(time) {
            group.ended_early.clear();
        }
        if edge.side == Side::Begin {
            let planned = self.ends[position.input].find(|&(ordinal, _)| ordinal == position.ordinal);
            let slice = Open { id: edge.id, end: planned.map_or(NEVER, |(_, end)| end) };
            let index =
                group.enclosing_track(packets, time, edge, slice, tid.is_some()).unwrap_or_else(|| {
                    let index = group.free_track(packets, time, new_track);
                    group.free.remove(&index);
                    group.busy.insert((slice.end, index));
                    index
                });
            group.track_of.entry(slice.id).or_default().push(index);
            let (track, open) = &mut group.tracks[index];
            open.push(slice);
            packets.event(*track, time, TrackEvent::SLICE_BEGIN, named(&edge.name, annotations));
        } else if let Some(count @ 1..) = group.ended_early.get_mut(&edge.id) {
            *count -= 1;
        } else if let Some(track) = group.end(packets, Open { id: edge.id, end: time }) {
            packets.event(track, time, TrackEvent::SLICE_END, named("", annotations));
        } else {
            // Its begin is not in the export.
            let index = if group.tracks.is_empty() { group.free_track(packets, time, new_track) } else { 0 };
            let name = format!("end of {}", if edge.name.is_empty() { "a slice" } else { &edge.name });
            packets.event(group.tracks[index].0, time, TrackEvent::INSTANT, named(&name, annotations));
        }
    }

    /// Ends the slices whose ends the filters left out.
    pub fn finish(self, packets: &mut Packets) {
        for mut group in self.groups.into_values() {
            for index in 0..group.tracks.len() {
                group.end_while(packets, index, |top| top.end < NEVER && top.end <= self.last_selected);
            }
        }
    }
}

impl Group {
    /// The track whose innermost slice is the new one's parent, and lasts as long.
    fn enclosing_track(
        &mut self,
        packets: &mut Packets,
        now: Time,
        edge: &SpanEdge,
        slice: Open,
        has_thread: bool,
    ) -> Option<usize> {
        let latest = |id| self.track_of.get(&id)?.last().copied();
        // In a format with no traces, whatever a thread does during a slice is part of that slice.
        let nests_by_time = has_thread && edge.parent.is_none() && edge.id.is_none_or(|id| id.trace == 0);
        let parent = edge.parent.or(edge.id);
        let candidates = [latest(parent), (nests_by_time && !self.tracks.is_empty()).then_some(0)];
        candidates.into_iter().flatten().find(|&index| {
            self.end_while(packets, index, |top| top.end <= now && top.end < slice.end);
            self.tracks[index]
                .1
                .last()
                .is_some_and(|top| top.end >= slice.end && (nests_by_time || top.id == parent))
        })
    }

    /// The first track that has nothing open.
    fn free_track(
        &mut self,
        packets: &mut Packets,
        now: Time,
        new: impl FnOnce(&mut Packets) -> Track,
    ) -> usize {
        while let Some(&(_, index)) = self.busy.first().filter(|(end, _)| *end <= now) {
            self.busy.pop_first();
            self.end_while(packets, index, |_| true);
            self.free.insert(index);
        }
        self.free.first().copied().unwrap_or_else(|| {
            self.free.insert(self.tracks.len());
            self.tracks.push((new(packets), Vec::new()));
            self.tracks.len() - 1
        })
    }

    /// Takes an open slice off its track, after those inside it. The caller writes its end.
    fn end(&mut self, packets: &mut Packets, slice: Open) -> Option<Track> {
        let mut indices = self.track_of.get(&slice.id)?.iter().rev().copied();
        let due = |index: usize| self.tracks[index].1.iter().rev().take_while(|open| open.end <= slice.end);
        let index = indices.find(|&index| due(index).any(|open| *open == slice))?;
        self.end_while(packets, index, |top| *top != slice);
        self.pop(index);
        Some(self.tracks[index].0)
    }

    fn end_while(&mut self, packets: &mut Packets, index: usize, is_over: impl Fn(&Open) -> bool) {
        while let Some(top) = self.tracks[index].1.last().copied().filter(&is_over) {
            self.pop(index);
            packets.event(self.tracks[index].0, top.end, TrackEvent::SLICE_END, TrackEvent::default());
            if self.now == Some(top.end) {
                *self.ended_early.entry(top.id).or_default() += 1;
            }
        }
    }

    fn pop(&mut self, index: usize) {
        let Some(Open { id, .. }) = self.tracks[index].1.pop() else { return };
        let indices = self.track_of.entry(id).or_default();
        if let Some(place) = indices.iter().rposition(|&other| other == index) {
            indices.remove(place);
        }
        if indices.is_empty() {
            self.track_of.remove(&id);
        }
    }
}
