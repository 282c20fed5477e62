//! Where an input's clock was set back, as far as the order of its own events shows.
//!
//! A clock that is set back shows some readings twice. So each *epoch*, from one such step to the next, is a
//! clock of its own, and only an event's place in its file tells which epoch stamped it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use syncline_clock::{Interval, Stamp, Ticks};
use syncline_event::{About, Block, Domain, Event, Format, Record, Source, Survey, Tid};

/// In stamps: a CPU's events can be a little out of order around an interrupt. More is a clock set back.
const CPU_DISORDER: i64 = 100_000;
/// In nanoseconds: several threads write their lines out of order by up to this much.
pub(crate) const LINE_DISORDER: i64 = 100_000_000;
/// In nanoseconds: one thread's lines are never out of order by this much.
const THREAD_DISORDER: i64 = 1_000_000;
/// So many lines after a step back are looked at to confirm it, and may still be from before it.
const AFTERMATH: usize = 16;
/// A thread that goes back more often than this is several threads with one id.
const MOST_REVERSALS: usize = 8;
/// A silence of so many times the mean ends a burst of lines.
const SILENCE: i64 = 16;
/// In nanoseconds: a zone's offset is a multiple of this, and changes only at a multiple of it.
pub(crate) const QUARTER_HOUR: i64 = 900_000_000_000;

#[derive(Debug, Default)]
pub(crate) struct Epochs {
    /// The earliest and the latest stamp of each epoch.
    pub spans: Vec<Interval>,
    /// What began each epoch but the first.
    pub set_backs: Vec<SetBack>,
    /// A log's lines in the order of its file, with each run of close lines in one quarter of an hour as one.
    pub bursts: Vec<Burst>,
    /// How many stamped lines a log has.
    lines: usize,
    /// Whether some line was written long after its stamp, as by a writer with a buffer of its own.
    pub has_late_lines: bool,
    /// Where the lines of one thread, or those that name none, go back, but too few of them to tell a step from a late
    /// line. Empty if that happens often.
    pub reversals: Vec<Reversal>,
    /// For each CPU that has any, in order. Its events before the first are of epoch 0.
    changes: BTreeMap<Option<u32>, Vec<Change>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SetBack {
    pub cpu: Option<u32>,
    pub last_before: i64,
    pub first_after: i64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reversal {
    pub epoch: u32,
    /// From the line's own stamp to the latest before it.
    pub stamps: Interval,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Burst {
    pub epoch: u32,
    pub stamps: Interval,
}

#[derive(Clone, Copy, Debug)]
struct Change {
    ordinal: u64,
    /// How many stamped events of its CPU come before it.
    position: usize,
    epoch: u32,
}

/// Where a stamped event lies in its input, which tells its epoch once all of the input has been read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub stamp: i64,
    pub cpu: Option<u32>,
    block: u32,
    pub index: u32,
}

/// A stamp, and which of its input's clocks showed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seen {
    pub stamp: i64,
    pub epoch: u32,
}

impl Position {
    /// The stamped events of the block with this `number`.
    pub fn of_events(number: usize, block: &Block) -> impl Iterator<Item = (Self, Event<'_>)> {
        (0..).zip(block.events()).filter_map(move |(index, event)| {
            Some((
                Self { stamp: event.record.stamp?.get(), cpu: event.record.cpu, block: number as u32, index },
                event,
            ))
        })
    }
}

impl Epochs {
    pub fn seen(&self, Position { stamp, cpu, block, index }: Position, survey: &Survey) -> Seen {
        let (ordinal, changes) =
            (survey.blocks[block as usize].first_ordinal + u64::from(index), self.changes_of(cpu));
        let earlier = &changes[..changes.partition_point(|change| change.ordinal <= ordinal)];
        Seen { stamp, epoch: earlier.last().map_or(0, |last| last.epoch) }
    }

    /// A log's epochs are the same for any CPU that its lines name.
    fn changes_of(&self, cpu: Option<u32>) -> &[Change] {
        self.changes.get(&cpu.filter(|_| self.bursts.is_empty())).map_or(&[], Vec::as_slice)
    }

    pub fn count(&self) -> u32 {
        self.spans.len() as u32
    }

    pub fn was_set_back(&self) -> bool {
        !self.set_backs.is_empty()
    }

    /// Whether the stamps of a trace's `cpu` go back less often than another's.
    pub fn missed_a_step(&self, cpu: u32) -> bool {
        self.bursts.is_empty() && self.changes_of(Some(cpu)).len() < self.set_backs.len()
    }

    /// The reversals that are too long for the usual disorder among threads.
    pub fn far_reversals(&self) -> impl Iterator<Item = &Reversal> {
        self.reversals.iter().filter(|each| each.stamps.length().0 > LINE_DISORDER)
    }

    /// How long a log can be expected to stay silent.
    pub fn longest_silence(&self) -> Ticks {
        let gaps = self.bursts.array_windows().filter(|[a, b]| a.epoch == b.epoch);
        let usual = self.spans.iter().map(|span| span.length().0 / self.lines.max(1) as i64).sum::<i64>();
        Ticks(gaps.map(|[a, b]| b.stamps.start - a.stamps.end).fold(usual.saturating_mul(SILENCE), i64::max))
    }

    /// The ordinals from which each epoch stamps the events of `cpu`, starting at 0.
    pub fn runs(&self, cpu: Option<u32>) -> impl Iterator<Item = (u64, u32)> {
        [(0, 0)].into_iter().chain(self.changes_of(cpu).iter().map(|change| (change.ordinal, change.epoch)))
    }

    /// The epoch of the stamped event of `cpu` that has so many before it.
    pub fn at(&self, cpu: Option<u32>, position: usize) -> u32 {
        let changes = self.changes.get(&cpu).map_or(&[][..], Vec::as_slice);
        changes[..changes.partition_point(|change| change.position <= position)]
            .last()
            .map_or(0, |last| last.epoch)
    }

    /// Deals out `items`, of which there is one for each stamped event of `cpu`, to their epochs.
    pub fn split<T>(&self, cpu: Option<u32>, items: Vec<T>) -> BTreeMap<u32, Vec<T>> {
        if !self.changes.contains_key(&cpu) {
            return BTreeMap::from([(0, items)]);
        }
        let mut split: BTreeMap<u32, Vec<T>> = BTreeMap::new();
        items
            .into_iter()
            .enumerate()
            .for_each(|(at, item)| split.entry(self.at(cpu, at)).or_default().push(item));
        split
    }

    fn add(&mut self, cpu: Option<u32>, change: Change, stamps: Interval) {
        let current = self.changes.get(&cpu).and_then(|changes| changes.last()).map_or(0, |last| last.epoch);
        if change.epoch != current {
            self.changes.entry(cpu).or_default().push(change);
        }
        match self.spans.get_mut(change.epoch as usize) {
            Some(span) => *span = span.hull(stamps),
            None => self.spans.push(stamps),
        }
    }
}

/// One block's share.
pub(crate) enum Part {
    Cpus { stream: u32, runs: Vec<CpuRun> },
    Lines(Vec<Line>),
}

/// Events of one CPU and one block that do not go back.
pub(crate) struct CpuRun {
    cpu: Option<u32>,
    /// The index of the first in its block.
    index: usize,
    events: usize,
    first: i64,
    stamps: Interval,
}

#[derive(Clone, Copy)]
pub(crate) struct Line {
    ordinal: u64,
    stamp: i64,
    tid: Option<Tid>,
}

impl CpuRun {
    /// Takes in the first of `records`, for as long as they continue the run. Returns how many they were.
    fn extend(&mut self, records: &[Record], tolerance: i64) -> usize {
        let (mut stamps, mut count) = (self.stamps, 0);
        while let Some(&Record { stamp: Some(stamp), cpu, .. }) = records.get(count)
            && cpu == self.cpu
            && stamps.end - stamp.get() <= tolerance
        {
            (stamps, count) = (stamps.hull(Interval::at(stamp.get())), count + 1);
        }
        (self.stamps, self.events) = (stamps, self.events + count);
        count
    }
}

impl Part {
    pub fn of(source: &dyn Source, block: &Block) -> Self {
        let about = source.about();
        let stamped = block
            .records
            .iter()
            .enumerate()
            .filter_map(|(index, record)| Some((index, record, record.stamp?.get())));
        if about.format == Format::Log || about.domain == Domain::Capture {
            // Each interface's packets are in order, as each thread's lines are.
            let interface = about.kinds.first().and_then(|kind| kind.field_index("interface"));
            let interface = interface.filter(|_| about.domain == Domain::Capture);
            let only_interface = (about.domain == Domain::Capture).then_some(0);
            let line = |(index, record, stamp): (usize, &Record, i64)| Line {
                ordinal: index as u64,
                stamp,
                tid: interface.map_or(record.tid.or(only_interface), |field| {
                    Some(source.integer(block.event(index), field)? as Tid)
                }),
            };
            return Self::Lines(stamped.map(line).collect());
        }
        let (mut runs, tolerance) = (Vec::<CpuRun>::new(), tolerance(about));
        let mut index = 0;
        while let Some(record) = block.records.get(index) {
            let Some(stamp) = record.stamp.map(Stamp::get) else {
                index += 1;
                continue;
            };
            let latest = runs.iter().rposition(|run| run.cpu == record.cpu);
            let current =
                latest.filter(|&run| runs[run].stamps.end - stamp <= tolerance).unwrap_or_else(|| {
                    runs.push(CpuRun {
                        cpu: record.cpu,
                        index,
                        events: 0,
                        first: stamp,
                        stamps: Interval::at(stamp),
                    });
                    runs.len() - 1
                });
            index += runs[current].extend(&block.records[index..], tolerance);
        }
        Self::Cpus { stream: block.stream, runs }
    }
}

/// How far back a CPU's stamps can go in this input with no step. perf does not keep them in order at all.
fn tolerance(about: &About) -> i64 {
    let is_ordered = matches!(about.format, Format::TraceDat | Format::FtraceText | Format::Ctf);
    if is_ordered {
        CPU_DISORDER.saturating_add_unsigned(about.clock.resolution.saturating_mul(2))
    } else {
        i64::MAX
    }
}

pub(crate) struct Builder {
    epochs: Epochs,
    tolerance: i64,
    cpus: FxHashMap<Option<u32>, CpuState>,
    lines: LineState,
}

#[derive(Default)]
struct CpuState {
    stream: Option<u32>,
    epoch: u32,
    latest: i64,
    events: usize,
}

#[derive(Default)]
struct LineState {
    /// Those that wait for the lines after them.
    waiting: Vec<Line>,
    count: usize,
    epoch: u32,
    /// The latest stamp of the epoch, and of each thread in it.
    latest: Option<i64>,
    threads: FxHashMap<Tid, i64>,
    /// Not once a thread has gone back with no step, as an id does that stands for several threads.
    shows_small_steps: bool,
    /// The count when the epoch began.
    began: usize,
}

impl Builder {
    /// Small steps matter only `beside_a_kernel`, whose trace can give a log a finer bound than they are. A capture
    /// cannot show them, as several queues put its packets out of order.
    pub fn new(about: &About, beside_a_kernel: bool) -> Self {
        Self {
            epochs: Epochs::default(),
            tolerance: tolerance(about),
            cpus: FxHashMap::default(),
            lines: LineState {
                shows_small_steps: beside_a_kernel && about.domain == Domain::Log,
                ..LineState::default()
            },
        }
    }

    /// `first_ordinal` is that of the block's first event.
    pub fn add(&mut self, first_ordinal: u64, part: Part) {
        match part {
            Part::Cpus { stream, runs } => {
                runs.into_iter().for_each(|run| self.add_run(first_ordinal, stream, run))
            }
            Part::Lines(lines) => {
                let lines =
                    lines.into_iter().map(|line| Line { ordinal: first_ordinal + line.ordinal, ..line });
                self.lines.waiting.extend(lines);
                self.add_lines(AFTERMATH);
            }
        }
    }

    pub fn finish(mut self) -> Epochs {
        self.add_lines(0);
        self.epochs.lines = self.lines.count;
        if self.epochs.reversals.len() > MOST_REVERSALS {
            self.epochs.reversals.clear();
        }
        self.epochs
    }

    fn add_run(&mut self, first_ordinal: u64, stream: u32, run: CpuRun) {
        let state = self.cpus.entry(run.cpu).or_default();
        if state.stream.replace(stream) != Some(stream) {
            state.epoch = 0;
        } else if state.latest - run.first > self.tolerance {
            state.epoch += 1;
            if state.epoch == self.epochs.count() {
                self.epochs.set_backs.push(SetBack {
                    cpu: run.cpu,
                    last_before: state.latest,
                    first_after: run.first,
                });
            }
        }
        let change =
            Change { ordinal: first_ordinal + run.index as u64, position: state.events, epoch: state.epoch };
        self.epochs.add(run.cpu, change, run.stamps);
        (state.latest, state.events) = (run.stamps.end, state.events + run.events);
    }

    fn add_lines(&mut self, keep: usize) {
        let mut waiting = std::mem::take(&mut self.lines.waiting);
        let ready = waiting.len().saturating_sub(keep);
        for index in 0..ready {
            let line = waiting[index];
            let epoch = self.epoch_of(&waiting[index..(index + AFTERMATH).min(waiting.len())]);
            let change = Change { ordinal: line.ordinal, position: self.lines.count, epoch };
            self.epochs.add(None, change, Interval::at(line.stamp));
            self.add_to_burst(epoch, line.stamp);
            self.lines.count += 1;
        }
        waiting.drain(..ready);
        self.lines.waiting = waiting;
    }

    /// The epoch of the first of `next`. Lines are often out of order with no step at all, but not several
    /// in a row, and then not against their own thread's.
    fn epoch_of(&mut self, next: &[Line]) -> u32 {
        let (state, Line { stamp, tid, .. }) = (&mut self.lines, next[0]);
        let latest = state.latest.unwrap_or(stamp);
        let is_from_before = |step: &SetBack| {
            state.count < state.began + AFTERMATH
                && (stamp - step.last_before).abs() < LINE_DISORDER / 2
                && stamp - latest > LINE_DISORDER
                && next.iter().any(|later| stamp - later.stamp > LINE_DISORDER / 2)
        };
        if self.epochs.set_backs.last().is_some_and(is_from_before) {
            return state.epoch - 1;
        }
        state.latest = Some(latest.max(stamp));
        if latest - stamp > THREAD_DISORDER {
            let own = |line: &Line| state.threads.get(&line.tid?);
            let went_back = |line: &Line| own(line).is_some_and(|own| own - line.stamp > THREAD_DISORDER);
            let stays_back = next.iter().take(3).all(|line| line.stamp < latest);
            let (is_far, is_own) = (latest - stamp > LINE_DISORDER, went_back(&next[0]));
            let is_step = match is_far {
                true => next.iter().any(went_back) || next.iter().all(|line| own(line).is_none()),
                false => is_own && state.shows_small_steps && state.count >= state.began + 2 * AFTERMATH,
            };
            if stays_back && is_step {
                self.epochs.set_backs.push(SetBack { cpu: None, last_before: latest, first_after: stamp });
                (state.epoch, state.began, state.latest) = (state.epoch + 1, state.count, Some(stamp));
                state.threads = FxHashMap::default();
            } else {
                state.shows_small_steps &= !is_own;
                if (is_own || tid.is_none()) && self.epochs.reversals.len() <= MOST_REVERSALS {
                    self.epochs
                        .reversals
                        .push(Reversal { epoch: state.epoch, stamps: Interval::new(stamp, latest) });
                }
                self.epochs.has_late_lines |= is_far;
            }
        }
        state.threads.extend(tid.map(|tid| (tid, stamp)));
        state.epoch
    }

    fn add_to_burst(&mut self, epoch: u32, stamp: i64) {
        let mean =
            self.epochs.spans[epoch as usize].length().0 / (self.lines.count - self.lines.began + 1) as i64;
        let continues = |burst: &&mut Burst| {
            burst.epoch == epoch
                && burst.stamps.end.div_euclid(QUARTER_HOUR) == stamp.div_euclid(QUARTER_HOUR)
                && (stamp - burst.stamps.end) / SILENCE <= mean
        };
        match self.epochs.bursts.last_mut().filter(continues) {
            Some(burst) => burst.stamps = burst.stamps.hull(Interval::at(stamp)),
            None => self.epochs.bursts.push(Burst { epoch, stamps: Interval::at(stamp) }),
        }
    }
}
