//! The few events that carry a trace's state from one time to another.
//!
//! The time of a trace is divided into *cells*. Of each cell, only the first and the last few events of each
//! thread, CPU and timer are kept. At a border between two cells they are a checkpoint: they tell what each
//! thread did last, however long ago that was, and what it does next. The cells grow as the trace does, so that
//! the number of kept events follows the number of threads.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use syncline_clock::Time;
use syncline_event::Tid;

use crate::Period;
use crate::cpu_event::{CpuEvent, Crossing};
use crate::kept::{Kept, Key};
use crate::packed_kept::PackedKept;
use crate::stays::SwitchPair;
use crate::timers::NEIGHBOURS;

/// While fewer events than this are kept of a trace, its cells need not grow.
const USUAL_KEPT: usize = 100_000;
/// Beyond that, they grow until reading one takes about as much memory as the kept events do.
const KEPT_PER_EVENT_OF_A_CELL: usize = 4;
/// In the first such part of a trace, they grow twice as fast.
const EARLY_PART: u64 = 16;

/// A block seldom has more keys of one sort.
const USUAL_KEYS: usize = 28;

/// Splits items that are in order of time. A cell is 2 to the power of `shift` long.
pub(crate) fn by_cell<T>(
    mut items: &[T],
    shift: u32,
    time: impl Fn(&T) -> Time,
) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let cell = time(items.first()?).0 >> shift;
        items.split_off(..items.partition_point(|it| time(it).0 >> shift == cell))
    })
}

/// Calls `keep` with the items that are among the first or the last few of their key in their cell, and with that
/// key. All keys must be of one sort. Those of one key and cell come together. The arguments before those are as for
/// [`by_cell`].
#[inline]
pub(crate) fn thin<T>(
    items: &[T],
    shift: u32,
    time: impl Fn(&T) -> Time,
    key_of: impl Fn(&T) -> Option<Key>,
    mut keep: impl FnMut(Key, &T),
) {
    let number_of = |item: &T| key_of(item).map(Key::number);
    let mut seen = FxHashMap::<u64, Ends>::with_capacity_and_hasher(USUAL_KEYS, FxBuildHasher);
    for cell in by_cell(items, shift, time) {
        let mut start = 0;
        // Neighbours often have one key, and then share a look-up.
        for run in cell.chunk_by(|a, b| number_of(a) == number_of(b)) {
            let indices = start..start + run.len() as u32;
            start = indices.end;
            let Some(number) = number_of(&run[0]) else { continue };
            match seen.get_mut(&number) {
                Some(ends) => ends.add(indices),
                None => seen.entry(number).or_default().add(indices),
            }
        }
        for (_, ends) in seen.drain() {
            let Some(key) = key_of(&cell[ends.first[0] as usize]) else { continue };
            ends.indices(key.depth()).for_each(|index| keep(key, &cell[index as usize]));
        }
    }
}

/// The indices of the first and of the latest few items with one key.
#[derive(Default)]
struct Ends {
    count: usize,
    first: [u32; NEIGHBOURS],
    /// A ring.
    latest: [u32; NEIGHBOURS],
}

impl Ends {
    #[inline(always)]
    fn add(&mut self, mut indices: Range<u32>) {
        while let Some(index) = indices.next() {
            if let Some(first) = self.first.get_mut(self.count) {
                *first = index;
            }
            self.latest[self.count % NEIGHBOURS] = index;
            self.count += 1;
            if indices.len() > NEIGHBOURS && self.count >= NEIGHBOURS {
                self.count += indices.len() - NEIGHBOURS;
                indices.start = indices.end - NEIGHBOURS as u32;
            }
        }
    }

    /// At most `depth` from each end, in order.
    fn indices(&self, depth: usize) -> impl Iterator<Item = u32> {
        let last = self.count.saturating_sub(depth).max(depth)..self.count;
        self.first.into_iter().take(depth.min(self.count)).chain(last.map(|it| self.latest[it % NEIGHBOURS]))
    }
}

/// The kept events of every cell and key.
///
/// They share one list. With a small one for each, the allocator became slow, and could not give the memory back.
#[derive(Debug, Default)]
struct Store {
    /// By the number of the cell and the key, where in `kept` they are. They are in order.
    places: FxHashMap<(i64, Key), Range<u32>>,
    /// A key has room for one event, and once it has a second, for as many as it can have.
    kept: Vec<Kept>,
    count: usize,
}

impl Store {
    /// `all` are in order.
    fn keep<'k>(&mut self, cell: i64, key: Key, all: impl ExactSizeIterator<Item = &'k Kept> + Clone) {
        let (depth, end) = (key.depth(), self.kept.len() as u32);
        let own = self.places.entry((cell, key)).or_insert(end..end);
        if own.len() == 2 * depth && all.len() >= depth {
            let kept = &mut self.kept[own.start as usize..own.end as usize];
            // They are most often later than all that are kept, and then the last of them replace the last.
            if all.clone().next().is_some_and(|first| first.order() >= kept[2 * depth - 1].order()) {
                let skipped = all.len() - depth;
                return kept[depth..].iter_mut().zip(all.skip(skipped)).for_each(|(old, new)| *old = *new);
            }
        }
        for &new in all {
            let (count, end) = (own.len(), self.kept.len() as u32);
            if count == 0 {
                self.kept.push(new);
            } else if count == 1 {
                let only = self.kept[own.start as usize];
                self.kept.extend(std::iter::repeat_n(only, 2 * depth));
                *own = end..end + 1;
            }
            let (kept, order) = (&mut self.kept[own.start as usize..], new.order());
            let place = count - kept[..count].iter().rev().take_while(|it| it.order() > order).count();
            if count < 2 * depth {
                kept.copy_within(place..count, place + 1);
                kept[place] = new;
                (own.end, self.count) = (own.end + 1, self.count + 1);
            } else if place < depth {
                kept.copy_within(place..depth - 1, place + 1);
                kept[place] = new;
            } else if place > depth {
                kept.copy_within(depth + 1..place, depth);
                kept[place - 1] = new;
            }
        }
    }

    fn clear(&mut self) {
        self.places.clear();
        self.kept.clear();
        self.count = 0;
    }

    /// Those of each cell and key, in no order.
    fn groups(&self) -> impl Iterator<Item = ((Key, i64), &[Kept])> {
        let places = self.places.iter();
        places.map(|(&(cell, key), own)| ((key, cell), &self.kept[own.start as usize..own.end as usize]))
    }
}

/// Collects the kept events, in any order.
#[derive(Debug)]
pub(crate) struct Cells {
    /// A cell is 2 to the power of this long.
    pub shift: u32,
    most_cells: usize,
    /// About how many events there will be.
    expected: u64,
    /// How many events each cell has, and how many all have.
    counts: BTreeMap<i64, u64>,
    events: u64,
    store: Store,
    /// The memory of the previous store, which the next one takes over. New pages are slow to get.
    spare: Store,
    /// What the store held, once it is complete.
    packed: PackedKept,
}

impl Cells {
    pub fn new(expected: u64, most_cells: usize) -> Self {
        let (counts, store, spare, packed) = Default::default();
        Self { shift: 4, most_cells: most_cells.max(2), expected, counts, events: 0, store, spare, packed }
    }

    pub fn emptied(&self) -> Self {
        Self::new(self.expected, self.most_cells)
    }

    pub fn count(&mut self, time: Time, events: u64) {
        *self.counts.entry(time.0 >> self.shift).or_default() += events;
        self.events += events;
    }

    /// The event must be counted too.
    pub fn keep(&mut self, key: Key, kept: Kept) {
        self.keep_all(&[(key, kept)]);
    }

    /// Likewise. Neighbours of one key and cell must be in order, and share a look-up.
    pub fn keep_all(&mut self, all: &[(Key, Kept)]) {
        let place = |(key, kept): &(Key, Kept)| (kept.time().0 >> self.shift, *key);
        for run in all.chunk_by(|a, b| place(a) == place(b)) {
            let (cell, key) = place(&run[0]);
            self.store.keep(cell, key, run.iter().map(|(_, kept)| kept));
        }
    }

    /// Joins neighbouring cells until they are few enough.
    pub fn grow(&mut self) {
        while self.shift < 62 && self.is_too_fine() {
            // Early in a trace they will have to grow again, and each rebuilding is slow.
            let is_early = self.events < self.expected / EARLY_PART && self.counts.len() <= self.most_cells;
            let doublings = if is_early { 2 } else { 1 }.min(62 - self.shift);
            self.shift += doublings;
            for (number, events) in std::mem::take(&mut self.counts) {
                *self.counts.entry(number >> doublings).or_default() += events;
            }
            // The store is rebuilt only when its size is needed.
            if self.counts.len() <= self.most_cells || self.shift == 62 {
                std::mem::swap(&mut self.store, &mut self.spare);
                self.store.clear();
                for ((key, _), kept) in self.spare.groups() {
                    self.store.keep(kept[0].time().0 >> self.shift, key, kept.iter());
                }
            }
        }
    }

    fn is_too_fine(&self) -> bool {
        let events_per_cell = self.events as usize / self.counts.len().max(1);
        self.counts.len() > self.most_cells
            || self.store.count > USUAL_KEPT.max(KEPT_PER_EVENT_OF_A_CELL * events_per_cell)
    }

    /// Call it when no more events will come.
    pub fn pack(&mut self) {
        self.spare = Store::default();
        let store = std::mem::take(&mut self.store);
        let mut groups = Vec::from_iter(store.groups());
        // The order of key and time packs best.
        groups.sort_unstable_by_key(|&(place, _)| place);
        for ((key, _), kept) in groups {
            kept.iter().for_each(|&kept| self.packed.push(key, kept));
        }
    }

    /// The cells are packed. `always` are kept whatever their place in their cell. `place` takes a time to the timeline.
    pub fn finish(self, always: &[SwitchPair], place: impl Fn(Time) -> Time + Copy + Sync) -> Checkpoints {
        let cells = self.counts.iter().map(|(number, &events)| (place(Time(number << self.shift)), events));
        let mut series = FxHashMap::<Key, Vec<Kept>>::default();
        for (key, kept) in self.packed.iter().chain(always.iter().copied().flat_map(Kept::of_pair)) {
            series.entry(key).or_default().push(kept);
        }
        let mut series = Vec::from_iter(series);
        series.sort_unstable_by_key(|&(key, _)| key);
        series.par_iter_mut().for_each(|(_, kept)| {
            kept.sort_by_key(Kept::order);
            kept.dedup_by(|a, b| a.pair().is_some() && a.pair() == b.pair());
            kept.iter_mut().for_each(|kept| kept.place(place));
            kept.shrink_to_fit();
        });
        Checkpoints { cells: cells.collect(), series }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Checkpoints {
    /// The start of each cell, and how many events it has. A cell lasts until the next.
    pub cells: Vec<(Time, u64)>,
    series: Vec<(Key, Vec<Kept>)>,
}

/// Kept events by their sort. Each list is in order of CPU and time, but `crossings` of time alone.
#[derive(Debug, Default)]
pub(crate) struct Surroundings {
    pub pairs: Vec<SwitchPair>,
    pub crossings: Vec<Crossing>,
    pub events: Vec<(u32, CpuEvent)>,
}

impl<'k> FromIterator<&'k Kept> for Surroundings {
    fn from_iter<I: IntoIterator<Item = &'k Kept>>(kept: I) -> Self {
        let mut all = Self::default();
        for kept in kept {
            match kept {
                Kept::PairStart(pair) | Kept::PairEnd(pair) => all.pairs.push(*pair),
                Kept::Crossing(crossing) => all.crossings.push(*crossing),
                Kept::Event(cpu, event) => all.events.push((*cpu, *event)),
            }
        }
        all.pairs.sort_by_key(|pair| (pair.cpu, pair.span, pair.record));
        all.pairs.dedup();
        all.crossings.sort_by_key(|crossing| (crossing.time, crossing.position));
        all.events.sort_by_key(|(cpu, event)| (*cpu, event.time, event.record));
        all.events.dedup_by_key(|(cpu, event)| (*cpu, event.time, event.record));
        all
    }
}

impl Checkpoints {
    /// In order of key and time. A pair of switches can come several times.
    pub fn all(&self) -> impl Iterator<Item = &Kept> {
        self.series.iter().flat_map(|(_, kept)| kept)
    }

    /// Divides all time into runs of cells with about so many events.
    pub fn pieces(&self, events: u64) -> Vec<Period> {
        let (mut pieces, mut start, mut count) = (Vec::new(), Period::ALWAYS.start, 0);
        for &(time, more) in &self.cells {
            if count >= events {
                pieces.push(Period::new(std::mem::replace(&mut start, time), time));
                count = 0;
            }
            count += more;
        }
        pieces.push(Period::new(start, Period::ALWAYS.end));
        pieces
    }

    /// The cells that hold `period`, and at least an eighth of a cell on each side of it.
    pub fn cells_around(&self, period: Period) -> Period {
        let start_of = |cell: usize| match self.cells.get(cell) {
            _ if cell == 0 => Period::ALWAYS.start,
            Some(&(start, _)) => start,
            None => Period::ALWAYS.end,
        };
        let [first, last] = [period.start, period.end]
            .map(|time| self.cells.partition_point(|&(start, _)| start <= time).saturating_sub(1));
        let is_near = |time: Time, border: usize, cell: usize| {
            let ends = self.cells.get(cell).zip(self.cells.get(cell + 1));
            let length = ends.map_or(0, |(this, next)| Period::new(this.0, next.0).length());
            time.0.abs_diff(start_of(border).0) <= length / 8
        };
        Period::new(
            start_of(first.saturating_sub(is_near(period.start, first, first).into())),
            start_of(last + 1 + usize::from(is_near(period.end, last + 1, last))),
        )
    }

    /// The kept events next to `cells`, and each CPU's pair of switches around their start. `deaths` gives
    /// the times at which a thread id was given up, since each thread that has it needs its own events.
    pub fn around<D: Iterator<Item = Time>>(&self, cells: Period, deaths: impl Fn(Tid) -> D) -> Surroundings {
        let mut found = Vec::new();
        for (key, all) in &self.series {
            let mut rest = &all[..];
            for end in key.thread().into_iter().flat_map(&deaths).chain([Period::ALWAYS.end]) {
                let life;
                (life, rest) = rest.split_at(rest.partition_point(|kept| kept.time() <= end));
                let [first, after] =
                    [cells.start, cells.end].map(|it| life.partition_point(|kept| kept.time() < it));
                found.extend(&life[first.saturating_sub(key.depth())..first]);
                found.extend(life[after..].iter().take(key.depth()));
                let starts_before = |kept: &&Kept| kept.pair().is_some_and(|it| it.starts_before(cells));
                found.extend(life.get(first).filter(starts_before));
            }
        }
        found.into_iter().collect()
    }
}
