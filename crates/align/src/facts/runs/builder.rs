//! Finds each thread's runs in a kernel's trace, and their parts outside the kernel.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use syncline_clock::Interval;
use syncline_event::{Block, Event, EventKind, KindId, Survey, Tid};
use syncline_kernel::{Run, Schedule, Switch, TaskState, Topic};

use super::{Cpu, RunWindows, UserRun, WholeRuns};
use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// The ends of a trace and signal handlers leave fewer than one in so many entries and returns unpaired.
const UNPAIRED: u64 = 8;

/// Entering or leaving the kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Crossing {
    Call,
    Return,
    Interrupt,
    Resume,
}

#[derive(Clone, Copy)]
pub(crate) struct Crossed {
    cpu: u32,
    kind: KindId,
    stamp: i64,
}

#[derive(Default)]
pub(crate) struct Builder {
    switches: Vec<Switch>,
    crossed: Vec<Crossed>,
    /// For each number of a system call, how many more entries than returns it has.
    open_calls: FxHashMap<i64, i64>,
    /// For each CPU, the stamp and the thread of its first event and of its last.
    outermost: FxHashMap<u32, Interval<(i64, Tid)>>,
}

impl Builder {
    fn note(&mut self, cpu: u32, events: Interval<(i64, Tid)>) {
        self.outermost.entry(cpu).and_modify(|known| *known = known.hull(events)).or_insert(events);
    }
}

impl Extend<Builder> for Builder {
    fn extend<I: IntoIterator<Item = Self>>(&mut self, parts: I) {
        for part in parts {
            self.switches.extend(part.switches);
            self.crossed.extend(part.crossed);
            part.open_calls
                .into_iter()
                .for_each(|(call, open)| *self.open_calls.entry(call).or_default() += open);
            part.outermost.into_iter().for_each(|(cpu, events)| self.note(cpu, events));
        }
    }
}

fn crossing(reader: &Reader<'_>, kind: KindId) -> Option<Crossing> {
    Some(match reader.vocabulary.topic(kind)? {
        Topic::SyscallEnter => Crossing::Call,
        Topic::SyscallExit => Crossing::Return,
        Topic::InterruptEnter => Crossing::Interrupt,
        Topic::InterruptExit => Crossing::Resume,
        _ => return None,
    })
}

impl Facts for RunWindows {
    type Item = Builder;
    type Builder = Builder;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Builder> {
        // A timestamp can come from inside a call that reads the clock.
        let events = block.events().filter(|&event| {
            crossing(reader, event.record.kind).is_some()
                && !reader.vocabulary.reads_clock(reader.source, event)
        });
        let mut open_calls = FxHashMap::default();
        let count = |&event: &Event<'_>| {
            if let Some(number) = reader.vocabulary.syscall_number(reader.source, event) {
                *open_calls.entry(number).or_default() +=
                    if reader.topic(event) == Some(Topic::SyscallEnter) { 1 } else { -1 };
            }
        };
        let records = events.inspect(count).map(|event| event.record);
        let crossed = records
            .filter_map(|each| Some(Crossed { cpu: each.cpu?, kind: each.kind, stamp: each.stamp?.get() }));
        let switches = Switch::all_in(reader.source, &reader.vocabulary, block);
        let mut part = Builder { switches, crossed: crossed.collect(), open_calls, ..Builder::default() };
        for records in block.records.chunk_by(|a, b| a.cpu == b.cpu) {
            let ends = [&records[0], &records[records.len() - 1]].into_iter();
            let ends = Interval::around(ends.filter_map(|it| Some((it.stamp?.get(), it.tid?))));
            records[0].cpu.zip(ends).into_iter().for_each(|(cpu, ends)| part.note(cpu, ends));
        }
        vec![part]
    }

    fn finish(
        Builder { switches, mut crossed, open_calls, outermost }: Builder,
        reader: &Reader<'_>,
        survey: &Survey,
        _: &Epochs,
    ) -> Self {
        let crossings = paired_crossings(reader, survey, &open_calls);
        crossed.retain(|each| crossings[each.kind as usize].is_some());
        crossed.sort_by_key(|each| (each.cpu, each.stamp));
        let schedule = Schedule::from_switches(switches, survey);
        let times = |run: &Run| Interval::new(run.start.get(), run.end.get());

        let (mut cpus, mut runs) = (BTreeMap::new(), FxHashMap::<Tid, Vec<(u32, &Run)>>::default());
        for (cpu, own) in schedule.cpus() {
            let holes = own.array_windows().map(|[a, b]| Interval::new(a.end.get(), b.start.get()));
            let holes = holes.filter(|hole| hole.start < hole.end).collect();
            cpus.extend(
                own.iter().map(times).reduce(Interval::hull).map(|recorded| (cpu, Cpu { recorded, holes })),
            );
            let is_refuted = |run| outermost.get(&cpu).is_some_and(|&events| has_other_thread(run, events));
            own.iter()
                .filter(|run| run.tid != 0 && !is_refuted(run))
                .for_each(|run| runs.entry(run.tid).or_default().push((cpu, run)));
        }
        let user_runs = |(tid, mut runs): (Tid, Vec<(u32, &Run)>)| {
            runs.sort_by_key(|(_, run)| run.start);
            let (mut user, mut preempted_on) = (Vec::new(), None);
            for (cpu, run) in runs {
                let index_of = |stamp| crossed.partition_point(|each| (each.cpu, each.stamp) < (cpu, stamp));
                let inside = &crossed[index_of(run.start.get())..index_of(run.end.get())];
                let inside =
                    || inside.iter().filter_map(|each| Some((each.stamp, crossings[each.kind as usize]?)));
                let first_call =
                    inside().find(|each| each.1 == Crossing::Call).map_or(i64::MAX, |each| each.0);
                user.extend(user_time(run, inside()).into_iter().enumerate().map(|(index, times)| UserRun {
                    follows_sleep: index == 0 && preempted_on.is_none(),
                    came_from: preempted_on.filter(|&from| from != cpu && times.start < first_call),
                    times,
                    cpu,
                }));
                preempted_on = (run.switched_out == Some(TaskState::Runnable)).then_some(cpu);
            }
            (tid, user)
        };
        Self {
            threads: runs.into_iter().map(user_runs).collect(),
            cpus,
            slack: reader.slack(),
            pools: OnceLock::new(),
        }
    }
}

impl Facts for WholeRuns {
    type Item = Switch;
    type Builder = Vec<Switch>;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Switch> {
        Switch::all_in(reader.source, &reader.vocabulary, block)
    }

    fn finish(switches: Vec<Switch>, reader: &Reader<'_>, survey: &Survey, epochs: &Epochs) -> Self {
        Self(RunWindows::finish(Builder { switches, ..Builder::default() }, reader, survey, epochs))
    }
}

/// Whether a `run` with an open end holds the first or the last of its CPU's `events`, and that is another thread's.
/// Switches were then not recorded there.
fn has_other_thread(run: &Run, events: Interval<(i64, Tid)>) -> bool {
    let ((first, first_tid), (last, last_tid)) = (events.start, events.end);
    let (start, end) = (run.start.get(), run.end.get());
    (!run.switched_in && first_tid != run.tid && (start..end).contains(&first))
        || (run.switched_out.is_none() && last_tid != run.tid && (start + 1..=end).contains(&last))
}

/// Only kinds whose counterpart was recorded too, since an entry alone does not say when the kernel was left.
fn paired_crossings(
    reader: &Reader<'_>,
    survey: &Survey,
    open_calls: &FxHashMap<i64, i64>,
) -> Vec<Option<Crossing>> {
    // Entries and returns that were filtered differently are of different calls.
    let calls = reader.vocabulary.count(survey, Topic::SyscallEnter)
        + reader.vocabulary.count(survey, Topic::SyscallExit);
    let are_filtered = open_calls.values().map(|open| open.unsigned_abs()).sum::<u64>() > calls / UNPAIRED;
    let kinds = &reader.about().kinds;
    let present = kinds.iter().zip(&survey.events_by_kind).filter(|(_, count)| **count > 0);
    let stem = |name: &str| name.replace("enter", "").replace("entry", "").replace("exit", "");
    let stems: Vec<String> = present.map(|(kind, _)| stem(&kind.name)).collect();
    let paired = |(id, kind): (u32, &EventKind)| {
        let (crossing, own) = (crossing(reader, id)?, stem(&kind.name));
        let is_filtered = are_filtered && matches!(crossing, Crossing::Call | Crossing::Return);
        (!is_filtered && stems.iter().filter(|other| **other == own).count() >= 2).then_some(crossing)
    };
    (0..).zip(kinds).map(paired).collect()
}

/// The parts of `run` that its `crossings` do not show to be in the kernel.
fn user_time(run: &Run, crossings: impl Iterator<Item = (i64, Crossing)>) -> Vec<Interval> {
    let (start, end) = (run.start.get(), run.end.get());
    let (mut in_kernel, mut called, mut interrupted) = (Vec::new(), run.switched_in.then_some(start), None);
    let mut in_call = false;
    for (stamp, crossing) in crossings {
        let until_now = |since| Interval::new(since, stamp);
        match crossing {
            Crossing::Call => (called, in_call) = (Some(stamp), true),
            Crossing::Return => in_kernel.extend(called.take().map(until_now)),
            Crossing::Interrupt => interrupted = Some(stamp),
            Crossing::Resume => in_kernel.extend(interrupted.take().map(until_now)),
        }
    }
    in_kernel.extend(
        called.filter(|_| in_call && run.switched_out.is_some()).map(|since| Interval::new(since, end)),
    );
    Interval::new(start, end).without(&Interval::merged(in_kernel)).collect()
}
