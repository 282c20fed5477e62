//! Spans that can be drawn at any scale in a few binary searches for each column.
//!
//! A running total of their lengths gives exactly how much of a column they cover. To tell whose time that
//! is where they are many, the total is sampled at even steps, which picks each in proportion to its length.

use rustc_hash::FxHashMap;

use super::Packed;
use super::piece::{Piece, Tag};
use crate::grid::{Grid, Offset, Span, leading};

const SAMPLES: usize = 8;
/// Up to so many spans in a column, adding them up is as quick as sampling.
const MOST_ADDED_UP: usize = 32;
/// So many consecutive spans share one sample, which serves in columns that hold many such groups.
const GROUP: usize = 32;

pub struct Spans {
    starts: Packed,
    /// The length of all the spans before each, and lastly of all.
    totals: Packed,
    /// Indices into `distinct`.
    tags: Packed,
    /// For each whole group, the total before it, and the tag at one instant of its time.
    group_totals: Vec<u64>,
    group_tags: Vec<u32>,
    distinct: Vec<Tag>,
    indices: FxHashMap<Tag, u32>,
    /// The different tags once they are summed, and the index there of each of `distinct`.
    summed: Vec<Tag>,
    summed_indices: Vec<u32>,
    summed_by_tag: FxHashMap<Tag, u32>,
    /// The end and the tag of the last span.
    last: Option<(Offset, Tag)>,
}

#[derive(Debug, Default)]
pub struct Drawn {
    /// The spans that are at least as long as a column.
    pub bars: Vec<(Offset, Offset, Tag)>,
    /// How much of each column the shorter spans of each tag cover.
    pub shares: Vec<(u32, Tag, u64)>,
}

impl Default for Spans {
    fn default() -> Self {
        let mut totals = Packed::default();
        totals.push(0);
        Self {
            starts: Packed::default(),
            totals,
            tags: Packed::default(),
            group_totals: Vec::new(),
            group_tags: Vec::new(),
            distinct: Vec::new(),
            indices: FxHashMap::default(),
            summed: Vec::new(),
            summed_indices: Vec::new(),
            summed_by_tag: FxHashMap::default(),
            last: None,
        }
    }
}

impl Spans {
    /// It must not start before the last one ends. A span that two windows of the model share is joined again.
    pub fn push(&mut self, piece: Piece) {
        let joined =
            self.last.filter(|&(end, _)| end == piece.start).and_then(|(_, tag)| tag.joined(piece.tag));
        let tag = joined.unwrap_or(piece.tag);
        let index = *self.indices.entry(tag).or_insert_with(|| {
            self.distinct.push(tag);
            self.summed_indices.push(*self.summed_by_tag.entry(tag.summed()).or_insert_with(|| {
                self.summed.push(tag.summed());
                self.summed.len() as u32 - 1
            }));
            self.distinct.len() as u32 - 1
        });
        let total = self.totals.at(self.starts.len()) + (piece.end - piece.start);
        match self.totals.last_mut().zip(self.tags.last_mut()).filter(|_| joined.is_some()) {
            Some((last_total, last_tag)) => (*last_total, *last_tag) = (total, index.into()),
            None => {
                self.end_group();
                self.totals.push(total);
                self.starts.push(piece.start);
                self.tags.push(index.into());
            }
        }
        self.last = Some((piece.end, tag));
    }

    /// Call it before a span is added, when the last one can no longer grow.
    fn end_group(&mut self) {
        let (first, end) = (self.group_totals.len() * GROUP, self.starts.len());
        if end == first + GROUP {
            // Multiples of the golden ratio spread evenly, and keep in step with no periodic workload.
            let fraction = (self.group_totals.len() as f64 * 0.618_033_988_75).fract();
            let sampled =
                self.total(first) + ((self.total(end) - self.total(first)) as f64 * fraction) as u64;
            let index = (first..end).find(|&index| self.total(index + 1) > sampled).unwrap_or(first);
            self.group_totals.push(self.total(first));
            self.group_tags.push(self.tags.at(index) as u32);
        }
    }

    fn tag(&self, index: usize) -> Tag {
        self.distinct[self.tags.at(index) as usize]
    }

    fn start(&self, index: usize) -> Option<Offset> {
        (index < self.starts.len()).then(|| self.starts.at(index))
    }

    /// The length of all the spans before this one.
    fn total(&self, index: usize) -> u64 {
        self.totals.at(index) as u64
    }

    /// The last span that starts no later than `time`.
    fn latest(&self, time: Offset) -> Option<usize> {
        self.starts.count_below(time.saturating_add(1), 0).checked_sub(1)
    }

    pub fn at(&self, time: Offset) -> Option<(Span, Tag)> {
        let index = self.latest(time).filter(|&index| time < self.end(index))?;
        Some(((self.starts.at(index), self.end(index)), self.tag(index)))
    }

    /// The time between two spans that holds `time`.
    pub fn gap_at(&self, time: Offset) -> Option<Span> {
        let index = self.latest(time).filter(|&index| time >= self.end(index))?;
        Some((self.end(index), self.start(index + 1)?))
    }

    /// How much of a time the spans cover.
    pub fn covered(&self, (from, to): Span) -> u64 {
        let [from, to] =
            [from, to].map(|time| self.latest(time).map_or(0, |index| self.total_at(index, time)));
        to - from
    }

    fn length(&self, index: usize) -> u64 {
        self.total(index + 1) - self.total(index)
    }

    fn end(&self, index: usize) -> Offset {
        self.starts.at(index).saturating_add_unsigned(self.length(index))
    }

    /// The running total at `time`, or at the nearest end of this span.
    fn total_at(&self, index: usize, time: Offset) -> u64 {
        let (start, total) = (self.starts.at(index), self.total(index));
        total + time.max(start).abs_diff(start).min(self.total(index + 1) - total)
    }

    pub fn draw(&self, grid: Grid) -> Drawn {
        let mut drawn = Drawn::default();
        let is_bar = |index| self.length(index) >= grid.step.unsigned_abs();
        let mut next = self.starts.count_below(grid.from, 0);
        next -= usize::from(next > 0 && self.end(next - 1) > grid.from);
        // Neighbouring columns hold about as many spans.
        let (mut column, mut previous_count) = (0, 0);
        while let Some(start) = self.start(next).filter(|&start| start < grid.end()) {
            if is_bar(next) {
                drawn.bars.push((start, self.end(next), self.tag(next)));
                next += 1;
                continue;
            }
            column = column.max(grid.column_of(start));
            if column == grid.columns {
                break;
            }
            let right = grid.edge(column + 1);
            // Of those that start in the column, only the last can be a bar.
            let mut last = self.starts.count_below(right, next + previous_count) - 1;
            last -= usize::from(is_bar(last));
            let covered = (self.total_at(next, grid.edge(column)), self.total_at(last, right));
            self.share_out(next, last, covered, column, &mut drawn.shares);
            previous_count = last - next;
            next = last + usize::from(self.end(last) <= right);
            column += 1;
        }
        drawn
    }

    /// Splits a range of the running total between the tags of the spans from `first` to `last`.
    fn share_out(
        &self,
        first: usize,
        last: usize,
        (from, to): (u64, u64),
        column: u32,
        shares: &mut Vec<(u32, Tag, u64)>,
    ) {
        // Each is an index into `summed` and its time. There are no more than the spans that are looked at.
        let (mut sums, mut count) = ([(0, 0); MOST_ADDED_UP], 0);
        let mut add = |tag: usize, time: u64| {
            let summed = self.summed_indices[tag];
            match sums[..count].iter_mut().find(|(other, _)| *other == summed) {
                Some((_, sum)) => *sum += time,
                None => (sums[count], count) = ((summed, time), count + 1),
            }
        };
        if self.summed.len() == 1 {
            add(0, to - from);
        } else if last - first < MOST_ADDED_UP {
            let mut start = from;
            for index in first..=last {
                let end = self.total(index + 1).min(to);
                add(self.tags.at(index) as usize, end - std::mem::replace(&mut start, end));
            }
        } else {
            let boundary =
                |sample: usize| from + (u128::from(to - from) * sample as u128 / SAMPLES as u128) as u64;
            let (mut index, groups) = (first, first.div_ceil(GROUP)..last / GROUP);
            let (totals, mut group) = (self.group_totals.get(groups.clone()).unwrap_or_default(), 0);
            for (start, end) in (0..SAMPLES).map(|sample| (boundary(sample), boundary(sample + 1))) {
                let middle = start.midpoint(end);
                let is_in_groups =
                    totals.len() >= SAMPLES && (totals[0]..totals[totals.len() - 1]).contains(&middle);
                if is_in_groups {
                    group += leading(&totals[group + 1..], totals.len() / SAMPLES, |&total| total <= middle);
                    add(self.group_tags[groups.start + group] as usize, end - start);
                } else {
                    index = (self.totals.count_below(middle as i64 + 1, index) - 1).min(last);
                    add(self.tags.at(index) as usize, end - start);
                }
            }
        }
        let earlier = shares.len();
        shares
            .extend(sums[..count].iter().map(|&(summed, time)| (column, self.summed[summed as usize], time)));
        // The same order in every column makes bands of the stacks.
        shares[earlier..].sort_unstable();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slice(name: u32) -> Tag {
        Tag::Slice { input: 0, name, index: None }
    }

    fn spans_of(pieces: &[Piece]) -> Spans {
        let mut spans = Spans::default();
        pieces.iter().for_each(|&piece| spans.push(piece));
        spans
    }

    #[test]
    fn bars_and_shares_cover_each_column_exactly_as_the_spans_do() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let (longest, mut end) = (1 << random.u32(1..10), 0);
            let pieces: Vec<Piece> = (0..random.usize(..600))
                .map(|_| {
                    let start = end + random.i64(0..longest) * random.i64(0..2);
                    end = start + random.i64(1..longest) * if random.u8(..) < 4 { 50 } else { 1 };
                    Piece::off_cpu(start, end, slice(random.u32(..3)))
                })
                .collect();
            let grid =
                Grid { from: random.i64(-50..=end), step: 1 << random.u32(..12), columns: random.u32(..40) };
            let drawn = spans_of(&pieces).draw(grid);
            for column in 0..grid.columns {
                let inside = |start: i64, end: i64| {
                    (end.min(grid.edge(column + 1)) - start.max(grid.edge(column))).max(0)
                };
                let bars: i64 = drawn.bars.iter().map(|&(start, end, _)| inside(start, end)).sum();
                let shares: u64 =
                    drawn.shares.iter().filter(|share| share.0 == column).map(|share| share.2).sum();
                assert_eq!(
                    bars + shares as i64,
                    pieces.iter().map(|piece| inside(piece.start, piece.end)).sum::<i64>()
                );
            }
        }
    }

    #[test]
    fn a_crowded_column_goes_to_tasks_by_their_time_and_not_their_number() {
        let brief = (0..1000).map(|at| Piece::off_cpu(2 * at, 2 * at + 1, slice(0)));
        let long = (2..5).map(|at| Piece::off_cpu(at * 1001, at * 1001 + 1000, slice(1)));
        let drawn =
            spans_of(&brief.chain(long).collect::<Vec<_>>()).draw(Grid { from: 0, step: 8000, columns: 1 });
        assert_eq!(drawn.shares, [(0, slice(0), 1000), (0, slice(1), 3000)]);
    }

    #[test]
    fn a_column_of_many_groups_goes_by_time_too_though_its_spans_are_periodic() {
        // Nine in ten spans are brief, and together they take a hundredth of the time.
        let piece = |at: i64| match at % 10 {
            0 => Piece::off_cpu(at * 1000, at * 1000 + 900, slice(1 + u32::from(at >= 15_000))),
            _ => Piece::off_cpu(at * 1000, at * 1000 + 1, slice(0)),
        };
        let spans = spans_of(&Vec::from_iter((0..20_000).map(piece)));
        let drawn = spans.draw(Grid { from: 0, step: 20_000_000, columns: 1 });
        assert_eq!(drawn.shares, [(0, slice(1), 1_363_500), (0, slice(2), 454_500)]);
    }
}
