//! Finds the epochs in the one pass over an input.

use rustc_hash::FxHashMap;
use syncline_clock::{Interval, Stamp, Ticks};
use syncline_event::{About, Block, Domain, Format, LINE_DISORDER, QUARTER_HOUR, Record, Source, Tid};

use super::{
    Burst, Change, Epochs, MOST_SUSPECTED_STEPS, QUEUE_DISORDER, SILENCE, SetBack, SuspectedStep, buffering,
};

/// In stamps: a CPU's events can be a little out of order around an interrupt. More is a clock set back.
const CPU_DISORDER: i64 = 100_000;
/// In nanoseconds: one thread's lines are never out of order by this much.
const THREAD_DISORDER: i64 = 1_000_000;
/// So many lines after a step back are looked at to confirm it, and may still be from before it.
const AFTERMATH: usize = 16;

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
    late_and_nameless: usize,
    /// For a capture, where an interface's packets go back by less than [`THREAD_DISORDER`]. `None` if that is frequent.
    slight_reversals: Option<Vec<SuspectedStep>>,
}

impl Builder {
    /// Small steps matter only `beside_a_kernel`, whose trace can give a log a finer bound than they are. In a capture
    /// they start no epoch, as several queues put its packets out of order too.
    pub fn new(about: &About, beside_a_kernel: bool) -> Self {
        Self {
            epochs: Epochs::default(),
            tolerance: tolerance(about),
            cpus: FxHashMap::default(),
            lines: LineState {
                shows_small_steps: beside_a_kernel && about.domain == Domain::Log,
                slight_reversals: (about.domain == Domain::Capture).then(Vec::new),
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
        self.epochs.events = self.lines.count + self.cpus.values().map(|cpu| cpu.events).sum::<usize>();
        if self.epochs.reversals.len() > MOST_SUSPECTED_STEPS {
            self.epochs.reversals.clear();
        }
        self.epochs.reversals.extend(self.lines.slight_reversals.into_iter().flatten());
        buffering::join_flushes(&mut self.epochs, self.lines.late_and_nameless);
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
                // A periodic thread's first line after a step may not go back, though that of the next thread does.
                false => {
                    next.iter().take(3).any(went_back)
                        && state.shows_small_steps
                        && state.count >= state.began + 2 * AFTERMATH
                }
            };
            if stays_back && is_step {
                self.epochs.set_backs.push(SetBack { cpu: None, last_before: latest, first_after: stamp });
                (state.epoch, state.began, state.latest) = (state.epoch + 1, state.count, Some(stamp));
                state.threads = FxHashMap::default();
            } else {
                state.shows_small_steps &= !is_own;
                // The lines that follow it are behind too, until the clock has caught up.
                let is_new = self
                    .epochs
                    .reversals
                    .last()
                    .is_none_or(|last| last.stamps.end != latest || stamp < last.stamps.start);
                if (is_own || tid.is_none()) && is_new && self.epochs.reversals.len() <= MOST_SUSPECTED_STEPS
                {
                    self.epochs
                        .reversals
                        .push(SuspectedStep { epoch: state.epoch, stamps: Interval::new(stamp, latest) });
                }
                self.epochs.has_late_lines |= is_far;
                state.late_and_nameless += usize::from(is_far && tid.is_none());
            }
        }
        if let Some(slight) = &mut state.slight_reversals
            && let Some(&own) = tid.and_then(|tid| state.threads.get(&tid))
            && (QUEUE_DISORDER..=THREAD_DISORDER).contains(&(own - stamp))
        {
            slight.push(SuspectedStep { epoch: state.epoch, stamps: Interval::new(stamp, own) });
            state.slight_reversals.take_if(|slight| slight.len() > MOST_SUSPECTED_STEPS);
        }
        state.threads.extend(tid.map(|tid| (tid, stamp)));
        state.epoch
    }

    fn add_to_burst(&mut self, epoch: u32, stamp: i64) {
        let mean =
            self.epochs.spans[epoch as usize].length().0 / (self.lines.count - self.lines.began + 1) as i64;
        if let Some(latest) = self.epochs.bursts.last().filter(|burst| burst.epoch == epoch) {
            self.epochs.longest_gap = self.epochs.longest_gap.max(Ticks(stamp - latest.stamps.end));
            self.epochs.disorder = self.epochs.disorder.max(Ticks(latest.stamps.end - stamp));
        }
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
