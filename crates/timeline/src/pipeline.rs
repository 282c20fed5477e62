//! Working through a timeline on every core. Each thread decodes a few blocks and then converts the events
//! that they release, so an event mostly stays in one core's cache. The calling thread does the same, and
//! in between takes the results in order.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use syncline_event::{Interrupt, ReadError};

use crate::load::Loaded;
use crate::{Batch, Error, Merge, Selection, Timeline};

/// More would only wait for the merge.
const MOST_THREADS: usize = 16;

/// How many events [`Timeline::map_batches`] converts at once.
#[derive(Clone, Copy, Debug)]
pub enum BatchSize {
    /// A few thousand, which keeps what a thread has in hand within its core's cache.
    Small,
    /// Ten thousand or more. A converter that starts afresh with each batch then repeats less work.
    Large,
}

impl BatchSize {
    fn blocks_per_turn(self) -> usize {
        match self {
            Self::Small => 4,
            Self::Large => 8,
        }
    }

    fn most_events(self) -> usize {
        match self {
            Self::Small => 4 << 10,
            Self::Large => 32 << 10,
        }
    }

    /// So that the other threads go on while the calling one is busy with a result.
    fn spare_results(self) -> usize {
        match self {
            Self::Small => 8,
            Self::Large => 2,
        }
    }
}

impl Timeline<'_> {
    /// Converts the first `limit` selected events in batches, in parallel, and gives the results to `consume`
    /// in order. Each thread gets a converter of its own from `new_converter`. Returns the number of events.
    ///
    /// Where the batches end does not depend on the number of threads, or on their timing.
    pub fn map_batches<T: Send, C: FnMut(&Batch) -> T>(
        &self,
        selection: &Selection,
        limit: u64,
        size: BatchSize,
        new_converter: impl Fn() -> C + Sync,
        mut consume: impl FnMut(T) -> Result<(), Error>,
    ) -> Result<u64, Error> {
        let state = State {
            merge: Merge::new(self, selection, size.most_events()),
            reads: InOrder::default(),
            results: InOrder::default(),
            wanted: limit,
            unreadable: None,
            is_abandoned: false,
        };
        let threads = rayon::current_num_threads().min(MOST_THREADS);
        let pipeline = Pipeline {
            timeline: self,
            selection,
            size,
            threads,
            state: state.into(),
            changed: Condvar::new(),
        };
        // Not in rayon's pool, whose threads must not wait for one another.
        std::thread::scope(|scope| {
            for _ in 1..threads {
                scope.spawn(|| pipeline.work(&mut new_converter(), None));
            }
            pipeline.work(&mut new_converter(), Some(&mut consume))
        })?;
        let mut state = pipeline.lock();
        let wanted = state.wanted;
        state.unreadable.take().filter(|_| wanted > 0).map_or(Ok(limit - wanted), |error| Err(error.into()))
    }
}

struct Pipeline<'t, T> {
    timeline: &'t Timeline<'t>,
    selection: &'t Selection,
    size: BatchSize,
    threads: usize,
    state: Mutex<State<'t, T>>,
    changed: Condvar,
}

struct State<'t, T> {
    merge: Merge<'t>,
    reads: InOrder<Result<Vec<Loaded>, ReadError>>,
    results: InOrder<T>,
    /// How many more events are wanted.
    wanted: u64,
    /// The events before this error are still converted.
    unreadable: Option<ReadError>,
    /// A result was refused, or a thread panicked.
    is_abandoned: bool,
}

type Consume<'a, T> = &'a mut dyn FnMut(T) -> Result<(), Error>;

impl<'t, T> Pipeline<'t, T> {
    /// Takes whichever task is furthest down the line, until none is left.
    fn work(
        &self,
        convert: &mut dyn FnMut(&Batch) -> T,
        mut consume: Option<Consume<T>>,
    ) -> Result<(), Error> {
        let mut abandon = AbandonOnDrop(Some(self));
        let mut state = self.lock();
        while !state.is_abandoned {
            let can_convert = state.wanted > 0 && state.merge.has_ready();
            let can_read = state.wanted > 0 && state.unreadable.is_none() && state.merge.has_unclaimed();
            if let Some(consume) = &mut consume
                && let Some(result) = state.results.pop()
            {
                drop(state);
                self.changed.notify_all();
                // Behind a slow consumer the other threads do all the reading, and no interrupt stops theirs.
                Interrupt::check_current().map_err(|stop| Error::Write(stop.into()))?;
                consume(result)?;
                state = self.lock();
            } else if can_convert && state.results.len() < self.threads + self.size.spare_results() {
                state = self.convert_batch(state, convert);
            } else if !can_convert && can_read && state.reads.len() < 2 * self.threads {
                state = self.read_blocks(state);
            } else if can_convert || state.reads.len() > 0 || (consume.is_some() && state.results.len() > 0) {
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            } else {
                break;
            }
        }
        abandon.0 = None;
        Ok(())
    }

    fn convert_batch<'s>(
        &'s self,
        mut state: MutexGuard<'s, State<'t, T>>,
        convert: &mut dyn FnMut(&Batch) -> T,
    ) -> MutexGuard<'s, State<'t, T>> {
        let Some(mut batch) = state.merge.take_ready() else { return state };
        batch.items.truncate(state.wanted.try_into().unwrap_or(usize::MAX));
        state.wanted -= batch.len() as u64;
        let place = state.results.reserve();
        drop(state);
        let result = convert(&batch);
        drop(batch);
        let mut state = self.lock();
        state.results.fill(place, result);
        self.changed.notify_all();
        state
    }

    fn read_blocks<'s>(&'s self, mut state: MutexGuard<'s, State<'t, T>>) -> MutexGuard<'s, State<'t, T>> {
        let (mut blocks, place) = (state.merge.claim(self.size.blocks_per_turn()), state.reads.reserve());
        drop(state);
        let read =
            blocks.iter_mut().try_for_each(|block| block.read(self.timeline, self.selection, block.plan));
        let mut state = self.lock();
        state.reads.fill(place, read.map(|()| blocks));
        while let Some(read) = state.reads.pop() {
            match read {
                _ if state.unreadable.is_some() => {}
                Ok(blocks) => state.merge.open(blocks),
                Err(error) => state.unreadable = Some(error),
            }
        }
        self.changed.notify_all();
        state
    }

    /// After a panic the threads only read `is_abandoned`, and the scope passes the panic on.
    fn lock(&self) -> MutexGuard<'_, State<'t, T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Stops the other threads if this one leaves with an error or a panic.
struct AbandonOnDrop<'p, 't, T>(Option<&'p Pipeline<'t, T>>);

impl<T> Drop for AbandonOnDrop<'_, '_, T> {
    fn drop(&mut self) {
        if let Some(pipeline) = self.0 {
            pipeline.lock().is_abandoned = true;
            pipeline.changed.notify_all();
        }
    }
}

/// A queue whose places are reserved in order, and filled in any order.
struct InOrder<T> {
    places: VecDeque<Option<T>>,
    popped: usize,
}

impl<T> Default for InOrder<T> {
    fn default() -> Self {
        Self { places: VecDeque::new(), popped: 0 }
    }
}

impl<T> InOrder<T> {
    fn len(&self) -> usize {
        self.places.len()
    }

    fn reserve(&mut self) -> usize {
        self.places.push_back(None);
        self.popped + self.places.len() - 1
    }

    fn fill(&mut self, place: usize, item: T) {
        self.places[place - self.popped] = Some(item);
    }

    /// The first item, once its place is filled.
    fn pop(&mut self) -> Option<T> {
        let item = self.places.pop_front_if(|place| place.is_some())?;
        self.popped += 1;
        item
    }
}
