//! Which thread ran on each CPU, in one source's own stamps.

use std::collections::BTreeMap;

use syncline_clock::{Interval, Stamp};
use syncline_event::{Block, ReadError, Source, Survey, Tally, Tid, scan};

use crate::{Coverage, KernelEvent, PauseSearch, Run, TaskState, Topic, Vocabulary};

/// One `sched_switch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    pub stamp: Stamp,
    pub cpu: u32,
    pub prev: Tid,
    pub next: Tid,
    pub prev_state: TaskState,
}

impl Switch {
    /// The switches in one block.
    pub fn all_in(source: &dyn Source, vocabulary: &Vocabulary, block: &Block) -> Vec<Self> {
        let events =
            block.events().filter(|event| vocabulary.topic(event.record.kind) == Some(Topic::Switch));
        let switches = events.filter_map(|event| match vocabulary.read(source, event)? {
            KernelEvent::Switch { prev, next, prev_state } => {
                Some(Self { stamp: event.record.stamp?, cpu: event.record.cpu?, prev, next, prev_state })
            }
            _ => None,
        });
        switches.collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    cpus: BTreeMap<u32, (Vec<Run>, Coverage<Stamp>)>,
}

impl Schedule {
    /// Reads the whole source. It takes 24 bytes for each switch.
    pub fn of(source: &dyn Source) -> Result<Self, ReadError> {
        let vocabulary = Vocabulary::of(source);
        if !vocabulary.knows(Topic::Switch) {
            return Ok(Self::default());
        }
        let (mut survey, mut switches) = (Survey::empty(source), Vec::new());
        scan(
            source,
            |_, block| (Tally::of(source, block), Switch::all_in(source, &vocabulary, block)),
            |(tally, found)| {
                survey.add(tally);
                switches.extend(found);
            },
        )?;
        Ok(Self::from_switches(switches, &survey))
    }

    /// Builds it from switches that the caller has collected in its own pass. They may be in any order.
    pub fn from_switches(mut switches: Vec<Switch>, survey: &Survey) -> Self {
        switches.sort_by_key(|switch| (switch.cpu, switch.stamp));
        let pauses = pauses(&switches);
        let cpus = switches.chunk_by(|a, b| a.cpu == b.cpu).map(|switches| {
            let cpu = switches[0].cpu;
            let own = (switches[0].stamp, switches[switches.len() - 1].stamp);
            let losses = survey.losses.iter().filter(|loss| loss.cpu.is_none_or(|its| its == cpu));
            let losses: Vec<_> = losses.map(|loss| (loss.after, loss.before)).collect();
            let coverage = Coverage::new(survey.cpus.get(&cpu).copied().unwrap_or(own), &losses, &pauses);
            (cpu, (runs(switches, &coverage), coverage))
        });
        Self { cpus: cpus.collect() }
    }

    /// Applies [`Coverage::extend`] to each CPU's first and last run.
    pub fn extend_to_whole_span(&mut self, survey: &Survey) {
        let Some(whole) = survey.span else { return };
        for (runs, coverage) in self.cpus.values_mut() {
            runs.first_mut().into_iter().for_each(|run| coverage.extend(run, whole));
            runs.last_mut().into_iter().for_each(|run| coverage.extend(run, whole));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.cpus.is_empty()
    }

    /// Each CPU that has a switch, with its runs in order.
    pub fn cpus(&self) -> impl Iterator<Item = (u32, &[Run])> {
        self.cpus.iter().map(|(&cpu, (runs, _))| (cpu, &runs[..]))
    }

    /// In order, and never overlapping.
    pub fn runs(&self, cpu: u32) -> &[Run] {
        self.cpus.get(&cpu).map_or(&[], |(runs, _)| runs)
    }

    /// `None` in a hole. At the very stamp of a switch it is the thread that leaves, as for the switch itself.
    pub fn running(&self, cpu: u32, stamp: Stamp) -> Option<Tid> {
        let runs = self.runs(cpu);
        let run = runs.get(runs.partition_point(|run| run.end < stamp))?;
        (run.start <= stamp).then_some(run.tid)
    }
}

/// `switches` are one CPU's, in order.
fn runs(switches: &[Switch], coverage: &Coverage<Stamp>) -> Vec<Run> {
    let (mut runs, mut entered) = (Vec::with_capacity(switches.len() + 1), None);
    for switch in switches.iter().map(Some).chain([None]) {
        let [earlier, later] = coverage.runs(entered, switch.map(|it| (it.stamp, it.prev, it.prev_state)));
        earlier.into_iter().chain(later).for_each(|run| runs.push(run));
        entered = switch.map(|it| (it.stamp, it.next));
    }
    runs
}

/// `switches` are in order of CPU and stamp.
fn pauses(switches: &[Switch]) -> Vec<(Stamp, Stamp)> {
    let stamps = || switches.iter().map(|switch| switch.stamp.get());
    let Some(all) = Interval::around(stamps()) else { return Vec::new() };
    let disagreeing = switches.array_windows().filter(|[a, b]| a.cpu == b.cpu && a.next != b.prev);
    let disagreeing = disagreeing.map(|[a, b]| Interval::new(a.stamp.get(), b.stamp.get()));
    let search = PauseSearch::new(switches.len() as u64, all, disagreeing);
    if search.suspects().is_empty() {
        return Vec::new();
    }
    let mut stamps: Vec<i64> = stamps().collect();
    stamps.sort_unstable();
    let pauses = search.pauses(stamps.into_iter()).into_iter();
    pauses.filter_map(|pause| Stamp::new(pause.start).zip(Stamp::new(pause.end))).collect()
}
