//! The names, processes and namespace ids of one source's threads.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use syncline_clock::{Interval, Stamp};
use syncline_event::{Block, Event, SortShort, Source, Tid, unchanged_span};

use crate::{KernelEvent, Topic, Vocabulary};

/// What is known of each thread, from the events or else from the file's own tables.
#[derive(Clone, Debug, Default)]
pub struct Threads {
    threads: FxHashMap<Tid, Thread>,
}

#[derive(Clone, Debug, Default)]
struct Thread {
    /// Each name is valid from its stamp until the next one. The first is also used for earlier times.
    names: Vec<(Stamp, Arc<str>)>,
    /// A history like `names`, because a thread id can be reused.
    processes: Vec<(Stamp, Tid)>,
    vtids: Vec<Tid>,
}

/// The part of [`Threads`] that comes from some of the blocks, so that blocks can be read in parallel.
#[derive(Debug, Default)]
pub struct Sightings {
    threads: FxHashMap<Tid, Thread>,
}

impl Thread {
    /// Keeps only the first and last sighting of a name, so memory grows with renames and not with events.
    fn see(&mut self, stamp: Stamp, name: &str) {
        match &mut self.names[..] {
            [.., (_, first), (latest, last)]
                if Arc::ptr_eq(first, last) && **last == *name && *latest <= stamp =>
            {
                *latest = stamp;
            }
            [.., (_, last)] if **last == *name => {
                let name = Arc::clone(last);
                self.names.push((stamp, name));
            }
            _ => self.names.push((stamp, name.into())),
        }
    }
}

/// Whether it is the name of one of the kernel's threads that run along with a program, to serve its interrupts,
/// timers or I/O.
pub fn is_kernel_thread(name: &str) -> bool {
    const PREFIXES: [&str; 8] =
        ["kworker/", "ksoftirqd/", "ktimers/", "migration/", "irq/", "napi/", "jbd2/", "rcu"];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

impl Sightings {
    /// Reads the names of only some threads, because reading names takes most of the time.
    pub fn naming(
        source: &dyn Source,
        vocabulary: &Vocabulary,
        block: &Block,
        is_wanted: impl Fn(Tid) -> bool,
    ) -> Self {
        Self::in_events(source, vocabulary, block.events(), is_wanted)
    }

    /// Likewise for some of a block's events, in order.
    pub fn in_events<'a>(
        source: &dyn Source,
        vocabulary: &Vocabulary,
        events: impl Iterator<Item = Event<'a>>,
        is_wanted: impl Fn(Tid) -> bool,
    ) -> Self {
        let mut threads = FxHashMap::<Tid, Thread>::default();
        for event in events {
            let (Some(topic), Some(stamp)) = (vocabulary.topic(event.record.kind), event.record.stamp) else {
                continue;
            };
            vocabulary.names(
                source,
                event,
                |tid| tid != 0 && is_wanted(tid),
                |tid, name| threads.entry(tid).or_default().see(stamp, name),
            );
            if matches!(topic, Topic::Fork | Topic::ProcessState)
                && let Some(
                    KernelEvent::Fork { child: tid, process, vtid, .. }
                    | KernelEvent::ProcessState { tid, process, vtid, .. },
                ) = vocabulary.read(source, event)
            {
                let thread = threads.entry(tid).or_default();
                thread.processes.extend(process.map(|process| (stamp, process)));
                thread.vtids.extend(vtid.filter(|&vtid| vtid != tid));
            }
        }
        Self { threads }
    }

    /// Appends the sightings of the next block.
    pub fn add(&mut self, later: Self) {
        for (tid, seen) in later.threads {
            let thread = self.threads.entry(tid).or_default();
            seen.names.iter().for_each(|(stamp, name)| thread.see(*stamp, name));
            thread.processes.extend(seen.processes);
            thread.vtids.extend(seen.vtids);
        }
    }

    pub fn finish(mut self, source: &dyn Source) -> Threads {
        for (&tid, thread) in &mut self.threads {
            settle(&mut thread.names, || source.thread_name(tid).map(Arc::from));
            settle(&mut thread.processes, || source.process_of(tid));
            thread.vtids.sort_unstable();
            thread.vtids.dedup();
        }
        Threads { threads: self.threads }
    }
}

fn settle<T: PartialEq>(history: &mut Vec<(Stamp, T)>, fallback: impl FnOnce() -> Option<T>) {
    history.sort_short_by_key(|&(stamp, _)| stamp);
    history.dedup_by(|later, earlier| later.1 == earlier.1);
    if history.is_empty() {
        history.extend(fallback().map(|value| (Stamp::default(), value)));
    }
}

fn at<T>(history: &[(Stamp, T)], stamp: Stamp) -> Option<&T> {
    // Most events come after the last change.
    let ((since, last), earlier) = history.split_last()?;
    if *since <= stamp {
        return Some(last);
    }
    Some(&history[earlier.partition_point(|&(since, _)| since <= stamp).saturating_sub(1)].1)
}

impl Threads {
    /// The thread's latest name at `stamp`, or its first name if it had not been seen yet. The idle task is
    /// `<idle>`.
    #[inline]
    pub fn name(&self, tid: Tid, stamp: Stamp) -> Option<&str> {
        if tid == 0 {
            return Some("<idle>");
        }
        at(&self.threads.get(&tid)?.names, stamp).map(|name| &**name)
    }

    pub fn process(&self, tid: Tid, stamp: Stamp) -> Option<Tid> {
        at(&self.threads.get(&tid)?.processes, stamp).copied()
    }

    /// The stamps around `stamp` within which the thread keeps its name and its process.
    pub fn unchanged_span(&self, tid: Tid, stamp: Stamp) -> Interval {
        self.threads.get(&tid).map_or(Interval::ALL, |thread| {
            unchanged_span(&thread.names, stamp).intersection(unchanged_span(&thread.processes, stamp))
        })
    }

    /// Its ids in PID namespaces, where they differ from `tid`.
    pub fn vtids(&self, tid: Tid) -> &[Tid] {
        self.threads.get(&tid).map_or(&[], |thread| &thread.vtids)
    }

    /// Every thread that an event named, in no particular order.
    pub fn tids(&self) -> impl Iterator<Item = Tid> {
        self.threads.keys().copied()
    }
}
