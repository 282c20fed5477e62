//! One input's spans and slices, each in a row below its parent's.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use syncline_event::{OpenSpans, ReadError, Side, SpanId, Tid};
use syncline_timeline::Filter;

use super::table::EventId;
use crate::Error;
use crate::aligned_inputs::AlignedInputs;
use crate::grid::{Offset, Span};

/// In one track.
pub const MOST_ROWS: usize = 40;

pub struct Slice {
    pub span: Span,
    pub begin: EventId,
    /// `None` if the input ends first.
    pub end: Option<EventId>,
    pub tid: Option<Tid>,
    /// An index into [`Slices::names`].
    pub name: u32,
    /// Likewise: its thread's id, or else the name of its service or made-up track.
    owner: u32,
    id: Option<SpanId>,
    parent: Option<SpanId>,
    failed: bool,
}

#[derive(Default)]
pub struct Track {
    /// Indices of slices, in order.
    pub rows: Vec<Vec<u32>>,
    /// How many found no room in [`MOST_ROWS`].
    pub unshown: usize,
}

pub struct Slices {
    /// By their begins, and the longer first.
    pub all: Vec<Slice>,
    pub names: Vec<String>,
    /// A slice is in the track of its outermost ancestor's owner.
    tracks: BTreeMap<u32, Track>,
}

impl Slice {
    /// What is said of it beside its name.
    pub fn remarks(&self) -> String {
        let thread = self.tid.map(|tid| format!("thread {tid}"));
        let fates = [self.failed.then(|| "failed".into()), self.end.is_none().then(|| "unfinished".into())];
        [thread].into_iter().chain(fates).flatten().collect::<Vec<String>>().join(", ")
    }
}

impl Slices {
    pub fn of(shown: &AlignedInputs, input: usize) -> Result<Self, Error> {
        let (timeline, last) = (shown.timeline()?, shown.span_of([input]).map_or(0, |(_, last)| last));
        let (mut all, mut open) = (Vec::<Slice>::new(), OpenSpans::default());
        let (mut names, mut indices) = (Vec::new(), FxHashMap::<String, u32>::default());
        let mut number = |name: &str| {
            indices.get(name).copied().unwrap_or_else(|| {
                indices.insert(name.into(), names.len() as u32);
                names.push(name.to_owned());
                names.len() as u32 - 1
            })
        };
        timeline.visit(&timeline.select(&Filter { inputs: vec![input], ..Filter::default() })?, |entry| {
            let Some((edge, placed)) = entry.source().span_edge(entry.event).zip(entry.placed) else {
                return Ok(());
            };
            let (time, event, stated_tid) =
                (shown.offset(placed.time), EventId::of(&entry), entry.event.record.tid);
            if edge.side == Side::Begin {
                open.begin(edge.id, stated_tid, all.len());
                let (span, tid) = ((time, last), stated_tid.and(entry.thread().tid));
                let owner =
                    tid.map(|tid| tid.to_string().into()).or_else(|| entry.source().comm(entry.event));
                let (name, owner) = (number(&edge.name), number(&owner.unwrap_or_default()));
                all.push(Slice {
                    span,
                    begin: event,
                    end: None,
                    tid,
                    name,
                    owner,
                    id: edge.id,
                    parent: edge.parent,
                    failed: edge.failed,
                });
            } else if let Some(index) = open.end(edge.id, stated_tid) {
                let slice = &mut all[index];
                (slice.span.1, slice.end, slice.failed) = (time, Some(event), slice.failed || edge.failed);
            }
            Ok::<_, ReadError>(())
        })?;
        // A slice of no length would not be drawn.
        all.iter_mut().for_each(|slice| slice.span.1 = slice.span.1.max(slice.span.0 + 1));
        all.sort_by_key(|slice| (slice.span.0, Reverse(slice.span.1)));
        Ok(Self { tracks: lay_out(&all), all, names })
    }

    pub fn with_edge(&self, event: EventId) -> Option<&Slice> {
        self.all.iter().find(|slice| slice.begin == event || slice.end == Some(event))
    }

    pub fn track(&self, owner: &str) -> Option<&Track> {
        self.tracks.iter().find(|&(&index, _)| self.names[index as usize] == owner).map(|(_, track)| track)
    }

    /// Those of the tracks, the one with the most slices first.
    pub fn owners(&self) -> Vec<String> {
        let mut owners: Vec<_> = self.tracks.iter().collect();
        owners.sort_by_cached_key(|(_, track)| Reverse(track.rows.iter().map(Vec::len).sum::<usize>()));
        owners.into_iter().map(|(&index, _)| self.names[index as usize].clone()).collect()
    }
}

/// Each slice's parent: the one that it names, or if it has no id, the innermost of its owner that is still open.
fn parents(all: &[Slice]) -> Vec<Option<usize>> {
    let (mut by_id, mut stacks) = (FxHashMap::default(), FxHashMap::<_, Vec<usize>>::default());
    let parent = |(index, slice): (usize, &Slice)| {
        if let Some(id) = slice.id {
            let parent = slice.parent.and_then(|parent| by_id.get(&parent).copied());
            by_id.insert(id, index);
            return parent;
        }
        let stack = stacks.entry(slice.owner).or_default();
        while stack.pop_if(|open| all[*open].span.1 <= slice.span.0).is_some() {}
        let parent = stack.last().copied();
        stack.push(index);
        parent
    };
    all.iter().enumerate().map(parent).collect()
}

/// A slice with no parent, and all of its descendants.
#[derive(Default)]
struct Tree {
    /// Each slice's index, and its row from the root's.
    members: Vec<(usize, usize)>,
    /// When the last slice of each row ends.
    ends: Vec<Offset>,
}

/// Trees that overlap in time lie one below the other, so that no slice seems to be a stranger's child.
fn lay_out(all: &[Slice]) -> BTreeMap<u32, Track> {
    let (mut trees, mut places) = (Vec::<Tree>::new(), Vec::<(usize, usize)>::new());
    for (index, parent) in parents(all).into_iter().enumerate() {
        let (tree, least) =
            parent.map_or((trees.len(), 0), |parent| (places[parent].0, places[parent].1 + 1));
        trees.resize_with(trees.len().max(tree + 1), Tree::default);
        let (Tree { members, ends }, (start, end)) = (&mut trees[tree], all[index].span);
        let row = (least..MOST_ROWS)
            .find(|&row| ends.get(row).is_none_or(|&end| end <= start))
            .unwrap_or(MOST_ROWS);
        if row < MOST_ROWS {
            ends.resize(ends.len().max(row + 1), Offset::MIN);
            ends[row] = end;
        }
        members.push((index, row));
        places.push((tree, row));
    }

    let (mut tracks, mut taken) =
        (BTreeMap::<_, Track>::new(), FxHashMap::<_, [Offset; MOST_ROWS]>::default());
    for Tree { members, ends } in trees {
        let root = &all[members[0].0];
        let (track, taken) = (
            tracks.entry(root.owner).or_default(),
            taken.entry(root.owner).or_insert([Offset::MIN; MOST_ROWS]),
        );
        let Some(top) = taken.windows(ends.len()).position(|rows| rows.iter().all(|&end| end <= root.span.0))
        else {
            track.unshown += members.len();
            continue;
        };
        taken[top..top + ends.len()].fill(ends.iter().copied().max().unwrap_or(root.span.1));
        track.rows.resize_with(track.rows.len().max(top + ends.len()), Vec::new);
        for (index, row) in members {
            if row < MOST_ROWS { track.rows[top + row].push(index as u32) } else { track.unshown += 1 }
        }
    }
    tracks
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each has its span, and its id and its parent's, where 0 is none.
    fn rows(slices: &[(Span, u64, u64)]) -> Vec<Vec<u32>> {
        let id = |span| (span > 0).then_some(SpanId { trace: 1, span });
        let begin = EventId { input: 0, ordinal: 0 };
        let slice = |&(span, own, parent): &_| Slice {
            span,
            begin,
            end: None,
            tid: None,
            name: 0,
            owner: 0,
            id: id(own),
            parent: id(parent),
            failed: false,
        };
        lay_out(&slices.iter().map(slice).collect::<Vec<_>>()).remove(&0).unwrap().rows
    }

    #[test]
    fn slices_with_no_ids_nest_by_their_times() {
        let slices = [((0, 9), 0, 0), ((1, 4), 0, 0), ((2, 3), 0, 0), ((4, 9), 0, 0), ((9, 12), 0, 0)];
        assert_eq!(rows(&slices), [vec![0, 4], vec![1, 3], vec![2]]);
    }

    #[test]
    fn a_span_lies_below_its_parent_and_not_below_one_that_merely_overlaps() {
        let spans = [((0, 9), 1, 0), ((1, 8), 2, 0), ((2, 6), 3, 2), ((3, 7), 4, 1), ((4, 5), 5, 1)];
        assert_eq!(rows(&spans), [[0], [3], [4], [1], [2]]);
    }
}
