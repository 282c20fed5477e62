//! What the witnesses need of each input, gathered in as few passes over it as can be.

mod host;
mod lanes;
mod runs;
mod settings;
mod timers;

use std::sync::OnceLock;

pub(crate) use host::{Host, HostKey};
pub(crate) use lanes::{FOLD_GAP, Fold, GuestKey, Lane, Lanes};
pub(crate) use runs::RunWindows;
use syncline_event::{
    About, Block, Domain, Event, Format, Input, ReadError, Rounding, Source, Survey, Tally, scan,
};
use syncline_kernel::{BlockThreads, KernelEvent, Segment, Sightings, Switching, Threads, Topic, Vocabulary};
pub(crate) use timers::Timers;

/// One input and its facts.
pub(crate) struct Trace<'a> {
    pub input: &'a Input,
    pub survey: Survey,
    pub vocabulary: Vocabulary,
    pub host: Host,
    /// The names that its events give to threads.
    pub threads: Threads,
    /// For LTTng, whose events name no thread. Only the timeline uses them, but this pass has them cheaply.
    pub block_threads: Option<BlockThreads>,
    pub timers: Timers,
    pub packets: Vec<Packet>,
    /// The sorted times within which a system call set the wall clock.
    pub clock_settings: Vec<(i64, i64)>,
    lanes: OnceLock<Result<Lanes, ReadError>>,
    runs: OnceLock<Result<RunWindows, ReadError>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Packet {
    pub segment: Segment,
    pub sent: bool,
    pub stamp: i64,
}

/// One block's share of the facts.
struct Part {
    tally: Tally,
    host: Vec<host::Seen>,
    timers: Vec<timers::Reading>,
    packets: Vec<Packet>,
    calls: Vec<settings::Call>,
    lanes: Option<lanes::Part>,
    switching: Option<Switching>,
    sightings: Option<Sightings>,
}

impl<'a> Trace<'a> {
    /// Reads `input` once. With `likely_guest`, that pass gathers its [`lanes`](Self::lanes) too. Unless it
    /// `names_others`' threads, it gathers names only where its own tables lack one.
    pub fn read(
        input: &'a Input,
        vocabulary: Vocabulary,
        likely_guest: bool,
        names_others: bool,
    ) -> Result<Self, ReadError> {
        let (source, format) = (&*input.source, input.about().format);
        let has_switches = vocabulary.knows(Topic::Switch);
        let omits_threads = has_switches && format == Format::Ctf;
        let work = |index, block: &Block| Part {
            tally: Tally::of(source, block),
            host: host::part(source, &vocabulary, block),
            timers: timers::part(source, &vocabulary, block),
            packets: packets_in(input, &vocabulary, block),
            calls: settings::part(source, &vocabulary, block),
            lanes: likely_guest.then(|| lanes::part(source, &vocabulary, block)),
            switching: omits_threads.then(|| Switching::of(source, &vocabulary, index, block)),
            sightings: (has_switches && (names_others || omits_threads || has_unnamed(source, block)))
                .then(|| Sightings::of(source, &vocabulary, block)),
        };
        let (mut survey, mut host) = (Survey::empty(source), host::Builder::default());
        let (mut timers, mut packets, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        let mut lanes = lanes::Builder::new(input.about());
        let (mut switching, mut sightings) = (Switching::default(), Sightings::default());
        scan(source, work, |part| {
            survey.add(part.tally);
            host.add(part.host);
            timers.extend(part.timers);
            packets.extend(part.packets);
            calls.extend(part.calls);
            part.lanes.into_iter().for_each(|part| lanes.add(part));
            part.switching.into_iter().for_each(|part| switching.add(part));
            part.sightings.into_iter().for_each(|part| sightings.add(part));
        })?;
        Ok(Self {
            host: host.finish(&survey, slack(input.about())),
            threads: sightings.finish(source),
            block_threads: omits_threads.then(|| switching.finish(source, vocabulary.clone())).transpose()?,
            timers: Timers::new(timers),
            clock_settings: settings::spans(
                calls,
                input.about().clock.rate.map_or(1.0, |rate| 1.0 / rate.to_f64()),
            ),
            lanes: if likely_guest { OnceLock::from(Ok(lanes.finish())) } else { OnceLock::new() },
            runs: OnceLock::new(),
            input,
            survey,
            vocabulary,
            packets,
        })
    }

    pub fn about(&self) -> &'a About {
        self.input.about()
    }

    pub fn is_kernel(&self) -> bool {
        self.about().domain == Domain::Kernel
    }

    pub fn recorded(&self, topic: Topic) -> bool {
        self.vocabulary.recorded(&self.survey, topic)
    }

    /// The earliest and the latest stamp.
    pub fn span(&self) -> Option<(i64, i64)> {
        self.survey.span.map(|(first, last)| (first.get(), last.get()))
    }

    /// How far a stamp can be from the reading that it stands for, on either side.
    pub fn slack(&self) -> i64 {
        slack(self.about())
    }

    /// How far the reading can be below a stamp, and how far above.
    pub fn rounding(&self) -> (i64, i64) {
        (if self.about().clock.rounding == Rounding::Down { 0 } else { self.slack() }, self.slack())
    }

    /// Each CPU's stamps.
    pub fn lanes(&self) -> Result<&Lanes, ReadError> {
        let read = || {
            let (source, mut lanes) = (&*self.input.source, lanes::Builder::new(self.about()));
            scan(source, |_, block| lanes::part(source, &self.vocabulary, block), |part| lanes.add(part))?;
            Ok(lanes.finish())
        };
        once(&self.lanes, read)
    }

    /// [`lanes`](Self::lanes), if that takes no reading.
    pub fn lanes_at_hand(&self) -> Option<&Lanes> {
        self.lanes.get()?.as_ref().ok()
    }

    /// Whether it was read as a guest, and its stamps were seen to go back.
    pub fn was_set_back(&self) -> bool {
        self.lanes_at_hand().is_some_and(|lanes| !lanes.folds.is_empty())
    }

    /// When user-space code ran.
    pub fn run_windows(&self) -> Result<&RunWindows, ReadError> {
        once(&self.runs, || RunWindows::read(self))
    }
}

/// Not `get_or_init`: a thread that waits inside a parallel read takes on other work, which may ask again.
fn once<T>(
    cell: &OnceLock<Result<T, ReadError>>,
    read: impl FnOnce() -> Result<T, ReadError>,
) -> Result<&T, ReadError> {
    let result = cell.get().unwrap_or_else(|| {
        let result = read();
        cell.get_or_init(|| result)
    });
    result.as_ref().map_err(Clone::clone)
}

fn has_unnamed(source: &dyn Source, block: &Block) -> bool {
    let mut firsts = block.records.chunk_by(|a, b| a.tid == b.tid).map(|run| &run[0]);
    firsts.any(|record| source.comm(Event { record, bytes: &block.bytes }).is_none())
}

fn slack(about: &About) -> i64 {
    about.clock.resolution.saturating_sub(1).min(1 << 50) as i64
}

fn packets_in(input: &Input, vocabulary: &Vocabulary, block: &Block) -> Vec<Packet> {
    let events = block.events().filter(|event| {
        matches!(vocabulary.topic(event.record.kind), Some(Topic::TcpSent | Topic::TcpReceived))
    });
    let packets = events.filter_map(|event| {
        let (segment, sent) = match vocabulary.read(&*input.source, event)? {
            KernelEvent::TcpSent(segment) => (segment, true),
            KernelEvent::TcpReceived(segment) => (segment, false),
            _ => return None,
        };
        Some(Packet { segment, sent, stamp: event.record.stamp?.get() })
    });
    packets.collect()
}

/// Keeps the items whose key no other has, sorted by it.
pub(crate) fn keep_unique<T: Copy, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    items.sort_unstable_by_key(&key);
    let mut kept = 0;
    for index in 0..items.len() {
        let repeats = |other: Option<usize>| {
            other.and_then(|other| items.get(other)).is_some_and(|other| key(other) == key(&items[index]))
        };
        // The item before is still in its place, or was moved down and left a copy there.
        if !repeats(index.checked_sub(1)) && !repeats(Some(index + 1)) {
            items[kept] = items[index];
            kept += 1;
        }
    }
    items.truncate(kept);
}
