//! When user-space code can have run: while a thread was on a CPU, outside system calls and interrupts.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use syncline_clock::merged;
use syncline_clock::windows::Windows;
use syncline_event::{Block, EventKind, ReadError, Tid, scan};
use syncline_kernel::{Run, Schedule, Switch, Topic};

use super::Trace;

/// A run of user-space code, or a hole in the record.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    span: (i64, i64),
    /// `None` in a hole.
    tid: Option<Tid>,
}

#[derive(Debug)]
pub(crate) struct RunWindows {
    cpus: BTreeMap<u32, Vec<Stretch>>,
    slack: i64,
}

/// Entering or leaving the kernel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Crossing {
    Call,
    Return,
    Interrupt,
    Resume,
}

impl RunWindows {
    pub(super) fn read(trace: &Trace<'_>) -> Result<Self, ReadError> {
        let (source, crossing_of) = (&*trace.input.source, crossings_by_kind(trace));
        let (mut switches, mut crossings) = (Vec::new(), Vec::new());
        let work = |_, block: &Block| {
            let crossings = block.records.iter().filter_map(|record| {
                Some((record.cpu?, record.stamp?.get(), crossing_of[record.kind as usize]?))
            });
            (Switch::all_in(source, &trace.vocabulary, block), crossings.collect::<Vec<_>>())
        };
        scan(source, work, |(some_switches, some_crossings)| {
            switches.extend(some_switches);
            crossings.extend(some_crossings);
        })?;
        crossings.sort_by_key(|&(cpu, stamp, _)| (cpu, stamp));

        let schedule = Schedule::from_switches(switches, &trace.survey);
        let cpus = schedule.cpus().map(|(cpu, runs)| {
            let (mut stretches, mut known_until) = (Vec::new(), None);
            for run in runs {
                let (start, end) = (run.start.get(), run.end.get());
                if let Some(from) = known_until.replace(end).filter(|&from| from < start) {
                    stretches.push(Stretch { span: (from, start), tid: None });
                }
                let index_of = |stamp| crossings.partition_point(|&(on, at, _)| (on, at) < (cpu, stamp));
                if run.tid != 0 {
                    add_user_time(run, &crossings[index_of(start)..index_of(end)], &mut stretches);
                }
            }
            (cpu, stretches)
        });
        Ok(Self { cpus: cpus.collect(), slack: trace.slack() })
    }

    /// Those that the trace shows running.
    pub fn threads(&self) -> FxHashSet<Tid> {
        self.cpus.values().flatten().filter_map(|stretch| stretch.tid).collect()
    }

    /// The thread that made a system call at this stamp.
    pub fn thread_entering_kernel(&self, cpu: Option<u32>, stamp: i64) -> Option<Tid> {
        let stretches = self.cpus.get(&cpu?)?;
        stretches
            .get(stretches.partition_point(|each| each.span.1 < stamp))
            .filter(|each| each.span.0 <= stamp)?
            .tid
    }

    /// When user-space code ran on `cpu`, or on any if `None`, in a thread that is `wanted`.
    pub fn windows(&self, cpu: Option<u32>, wanted: impl Fn(Tid) -> bool, slack: i64) -> Windows {
        let cpus = || {
            self.cpus.iter().filter(|(number, _)| cpu.is_none_or(|cpu| cpu == **number)).map(|(_, each)| each)
        };
        let mut spans: Vec<_> = cpus()
            .flatten()
            .filter(|stretch| stretch.tid.is_none_or(&wanted))
            .map(|stretch| (stretch.span, stretch.tid.is_some()))
            .collect();
        // Before a CPU's record begins and after it ends, anything may have run there.
        let ends = || cpus().filter_map(|each| Some((each.first()?.span.0, each.last()?.span.1)));
        let recorded = ends().reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)));
        let whole = ends().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        if let Some((recorded, whole)) = recorded.zip(whole) {
            spans.extend(
                merged(vec![(whole.0, recorded.0), (recorded.1, whole.1)])
                    .into_iter()
                    .map(|span| (span, false)),
            );
        }
        spans.sort_unstable();
        Windows::new(spans, self.slack.saturating_add(slack))
    }
}

/// Only kinds whose counterpart was recorded too, since an entry alone does not say when the kernel was left.
fn crossings_by_kind(trace: &Trace<'_>) -> Vec<Option<Crossing>> {
    let kinds = &trace.about().kinds;
    let present = || {
        kinds.iter().zip(&trace.survey.events_by_kind).filter(|(_, count)| **count > 0).map(|(kind, _)| kind)
    };
    let stem = |name: &str| name.replace("enter", "").replace("entry", "").replace("exit", "");
    let stems: Vec<String> = present().map(|kind| stem(&kind.name)).collect();
    let crossing = |(id, kind): (u32, &EventKind)| {
        let crossing = match trace.vocabulary.topic(id)? {
            Topic::SyscallEnter => Crossing::Call,
            Topic::SyscallExit => Crossing::Return,
            Topic::InterruptEnter => Crossing::Interrupt,
            Topic::InterruptExit => Crossing::Resume,
            _ => return None,
        };
        let own = stem(&kind.name);
        (stems.iter().filter(|other| **other == own).count() >= 2).then_some(crossing)
    };
    (0..).zip(kinds).map(crossing).collect()
}

/// Adds the parts of `run` that its `crossings` do not show to be in the kernel.
fn add_user_time(run: &Run, crossings: &[(u32, i64, Crossing)], stretches: &mut Vec<Stretch>) {
    let mut in_kernel = Vec::new();
    let (mut called, mut interrupted) = (run.switched_in.then_some(run.start.get()), None);
    let mut in_call = false;
    for &(_, stamp, crossing) in crossings {
        match crossing {
            Crossing::Call => (called, in_call) = (Some(stamp), true),
            Crossing::Return => in_kernel.extend(called.take().map(|since| (since, stamp))),
            Crossing::Interrupt => interrupted = Some(stamp),
            Crossing::Resume => in_kernel.extend(interrupted.take().map(|since| (since, stamp))),
        }
    }
    in_kernel
        .extend(called.filter(|_| in_call && run.switched_out.is_some()).map(|since| (since, run.end.get())));
    let mut from = run.start.get();
    for (entered, left) in merged(in_kernel).into_iter().chain([(run.end.get(), run.end.get())]) {
        if from < entered {
            stretches.push(Stretch { span: (from, entered), tid: Some(run.tid) });
        }
        from = left;
    }
}
