//! When user-space code can have run: while a thread was on a CPU, outside system calls and interrupts.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use syncline_clock::windows::{Span, Windows};
use syncline_clock::{Interval, Stamp, Ticks};
use syncline_event::{Block, EventKind, KindId, Survey, Tid};
use syncline_kernel::{Run, Schedule, Switch, TaskState, Threads, Topic, is_kernel_thread};

use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// A run of user-space code.
#[derive(Clone, Copy, Debug)]
struct UserRun {
    times: Interval,
    cpu: u32,
    /// The CPU that its thread was preempted on, if it has made no system call since. A tracer can pick that
    /// CPU's buffer, and take its stamp only here.
    came_from: Option<u32>,
    /// Whether it is the first since its thread slept.
    follows_sleep: bool,
}

pub(crate) struct RunWindows {
    cpus: BTreeMap<u32, Cpu>,
    threads: FxHashMap<Tid, Vec<UserRun>>,
    slack: Ticks,
    pools: OnceLock<Vec<Pool>>,
}

/// Fewer processes of one name are not a command that a script runs again and again.
const FEWEST_PROCESSES: usize = 4;

/// Threads whose names differ only in their numbers. Their process is unknown, or each is a process.
pub(crate) struct Pool {
    /// Whether each is known to be a process of its own.
    pub are_processes: bool,
    /// That of its first thread.
    pub name: String,
    pub threads: Vec<Tid>,
    pub windows: Windows,
    /// The share of the time in which one of them runs.
    pub load: f64,
    /// When one of them began to run after a sleep, in order.
    pub wakeups: Vec<i64>,
}

struct Cpu {
    /// From its first switch or event to its last.
    recorded: Interval,
    holes: Vec<Interval>,
}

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
        let records = events.map(|event| event.record);
        let crossed = records
            .filter_map(|each| Some(Crossed { cpu: each.cpu?, kind: each.kind, stamp: each.stamp?.get() }));
        let switches = Switch::all_in(reader.source, &reader.vocabulary, block);
        let mut part = Builder { switches, crossed: crossed.collect(), ..Builder::default() };
        for records in block.records.chunk_by(|a, b| a.cpu == b.cpu) {
            let ends = [&records[0], &records[records.len() - 1]].into_iter();
            let ends = Interval::around(ends.filter_map(|it| Some((it.stamp?.get(), it.tid?))));
            records[0].cpu.zip(ends).into_iter().for_each(|(cpu, ends)| part.note(cpu, ends));
        }
        vec![part]
    }

    fn finish(
        Builder { switches, mut crossed, outermost }: Builder,
        reader: &Reader<'_>,
        survey: &Survey,
        _: &Epochs,
    ) -> Self {
        let crossings = paired_crossings(reader, survey);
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
            // Another thread's event in a run with an open end shows that switches were not recorded there.
            let is_refuted = |run: &Run| {
                let Some(&Interval { start, end }) = outermost.get(&cpu) else { return false };
                (!run.switched_in
                    && start.1 != run.tid
                    && (run.start.get()..run.end.get()).contains(&start.0))
                    || (run.switched_out.is_none()
                        && end.1 != run.tid
                        && (run.start.get() + 1..=run.end.get()).contains(&end.0))
            };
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

/// When each thread was on a CPU, in the kernel or not.
pub(crate) struct WholeRuns(pub RunWindows);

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

impl RunWindows {
    /// Those that the trace shows running.
    pub fn threads(&self) -> impl Iterator<Item = Tid> {
        self.threads.keys().copied()
    }

    pub fn has_thread(&self, tid: Tid) -> bool {
        self.threads.contains_key(&tid)
    }

    /// By the names that `known` has at `stamp`.
    pub fn pools(&self, known: &Threads, stamp: Stamp) -> &[Pool] {
        self.pools.get_or_init(|| {
            let mut by_stem: BTreeMap<(String, bool), BTreeMap<Tid, &str>> = BTreeMap::new();
            for tid in
                self.threads().filter(|&tid| known.process(tid, stamp).is_none_or(|process| process == tid))
            {
                if let Some(name) = known.name(tid, stamp).filter(|name| !is_kernel_thread(name)) {
                    let key = (name.replace(char::is_numeric, ""), known.process(tid, stamp).is_some());
                    by_stem.entry(key).or_default().insert(tid, name);
                }
            }
            by_stem.retain(|(_, are_processes), members| !are_processes || members.len() >= FEWEST_PROCESSES);
            let pool = |((_, are_processes), members): ((String, bool), BTreeMap<Tid, &str>)| {
                let pool = self.pool(members.values().next()?, members.keys().copied().collect())?;
                Some(Pool { are_processes, ..pool })
            };
            by_stem.into_iter().filter_map(pool).collect()
        })
    }

    /// `None` if the `threads` never ran.
    pub fn pool(&self, name: &str, threads: Vec<Tid>) -> Option<Pool> {
        let windows = self.windows(None, Some(&threads), Ticks(0));
        let running: i64 = windows.between(Interval::ALL).map(|window| window.length().0).sum();
        let load = running as f64 / windows.extent()?.length().0 as f64;
        let runs = threads.iter().filter_map(|tid| self.threads.get(tid)).flatten();
        let mut wakeups = Vec::from_iter(runs.filter(|run| run.follows_sleep).map(|run| run.times.start));
        wakeups.sort_unstable();
        Some(Pool { name: name.into(), threads, windows, load, wakeups, are_processes: false })
    }

    /// When an event can have been stamped in one of `threads`, or in any if `None`, for the buffer of `cpu`.
    pub fn windows(&self, cpu: Option<u32>, threads: Option<&[Tid]>, slack: Ticks) -> Windows {
        let slack = self.slack + slack;
        let runs: Vec<&Vec<UserRun>> = match threads {
            Some(threads) => threads.iter().filter_map(|tid| self.threads.get(tid)).collect(),
            None => self.threads.values().collect(),
        };
        let is_for_cpu = |run: &&UserRun| cpu.is_none_or(|cpu| run.cpu == cpu || run.came_from == Some(cpu));
        let mut spans: Vec<_> =
            runs.iter().copied().flatten().filter(is_for_cpu).map(|run| Span::window(run.times)).collect();

        let cpus = || {
            self.cpus.iter().filter(|(number, _)| cpu.is_none_or(|cpu| cpu == **number)).map(|(_, each)| each)
        };
        // A thread seldom visits a CPU only while that is losing events.
        let is_visited =
            |number: u32| cpu.is_some() || runs.iter().copied().flatten().any(|run| run.cpu == number);
        let mut elsewhere = Vec::new();
        for (&number, Cpu { holes, .. }) in
            self.cpus.iter().filter(|(it, _)| cpu.is_none_or(|cpu| cpu == **it))
        {
            match holes.is_empty() || is_visited(number) {
                true => spans.extend(holes.iter().copied().map(Span::hole)),
                false => elsewhere.extend(holes.iter().copied()),
            }
        }
        // Before a CPU's record begins and after it ends, anything may have run there.
        let recorded = || cpus().map(|each| each.recorded);
        if let Some((all, any)) =
            recorded().reduce(Interval::intersection).zip(recorded().reduce(Interval::hull))
        {
            // The windows there are kept, since it shows something if they stay empty.
            let taken = Interval::merged(spans.iter().map(|span| span.times.widened(slack)));
            for outer in [Interval::new(any.start, all.start), Interval::new(all.end, any.end)] {
                // Every span is widened again below.
                spans.extend(
                    outer
                        .widened(slack)
                        .without(&taken)
                        .map(|hole| Span::hole(hole.widened(Ticks(-slack.0)))),
                );
            }
        }
        spans.sort_unstable();
        if elsewhere.is_empty() {
            return Windows::new(spans, slack);
        }
        let taken = Interval::merged(spans.iter().map(|span| span.times.widened(slack + Ticks(1))));
        let doubtful = Interval::merged(elsewhere).into_iter().flat_map(|hole| hole.without(&taken));
        Windows::new(spans, slack).doubting(doubtful.collect())
    }
}

/// Only kinds whose counterpart was recorded too, since an entry alone does not say when the kernel was left.
fn paired_crossings(reader: &Reader<'_>, survey: &Survey) -> Vec<Option<Crossing>> {
    let kinds = &reader.about().kinds;
    let present = kinds.iter().zip(&survey.events_by_kind).filter(|(_, count)| **count > 0);
    let stem = |name: &str| name.replace("enter", "").replace("entry", "").replace("exit", "");
    let stems: Vec<String> = present.map(|(kind, _)| stem(&kind.name)).collect();
    let paired = |(id, kind): (u32, &EventKind)| {
        let (crossing, own) = (crossing(reader, id)?, stem(&kind.name));
        (stems.iter().filter(|other| **other == own).count() >= 2).then_some(crossing)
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
