//! When user-space code can have run: while a thread was on a CPU, outside system calls and interrupts.

mod builder;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use syncline_clock::windows::{Span, Windows};
use syncline_clock::{Interval, Stamp, Ticks};
use syncline_event::Tid;
use syncline_kernel::{Threads, is_kernel_thread};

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

/// When each thread was on a CPU, in the kernel or not.
pub(crate) struct WholeRuns(pub RunWindows);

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

        let cpus = || self.cpus.iter().filter(|(number, _)| cpu.is_none_or(|cpu| cpu == **number));
        // A thread seldom visits a CPU only while that is losing events.
        let is_visited =
            |number: u32| cpu.is_some() || runs.iter().copied().flatten().any(|run| run.cpu == number);
        let mut elsewhere = Vec::new();
        for (&number, Cpu { holes, .. }) in cpus() {
            match holes.is_empty() || is_visited(number) {
                true => spans.extend(holes.iter().copied().map(Span::hole)),
                false => elsewhere.extend(holes.iter().copied()),
            }
        }
        // Before a CPU's record begins and after it ends, anything may have run there.
        let recorded = || cpus().map(|(_, each)| each.recorded);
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
