//! One machine's CPUs and tasks, from whichever of its traces has the events.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use syncline_align::Alignment;
use syncline_clock::Time;
use syncline_event::{Input, ReadError, Tid};
use syncline_kernel::{TaskState, Topic, Vocabulary, WakeStage};

use crate::gather::{Actor, Crossing, Gathered, Nudge, Sample, Stay};
use crate::life::{Mode, Record, Status, modes, statuses_from_crossings};
use crate::track::{Holes, Span, Track};

/// An index into [`Machine::tasks`].
pub(crate) type TaskId = u32;
pub(crate) const IDLE: TaskId = 0;

/// One thread, from its birth to its death. An id that is used again gives another task.
#[derive(Debug, Default)]
pub(crate) struct Task {
    pub tid: Tid,
    pub process: Option<Tid>,
    /// The last that it had.
    pub name: String,
    pub statuses: Track<Status>,
    /// Only a vCPU's thread has them.
    pub modes: Option<Track<Mode>>,
    /// The idle CPU that is on its way to run this task.
    pub awaited_on: Track<Option<u32>>,
    /// An index into the model's virtual machines, and which CPU of it this thread runs.
    pub vcpu: Option<(usize, u32)>,
    /// The virtual machine whose monitor (QEMU) this thread belongs to.
    pub monitor_of: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Cpu {
    pub tasks: Track<Option<TaskId>>,
    /// When it is idle, and no task is waiting for it to wake.
    pub idle: Track<bool>,
    /// On a guest, the task of its host that runs it.
    pub thread: Option<TaskId>,
}

/// Which events a machine's traces hold.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Recorded {
    pub switches: bool,
    pub wakings: bool,
    pub crossings: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Machine {
    pub name: String,
    pub parent: Option<usize>,
    /// `None` if none of its traces is of use.
    pub span: Option<Span>,
    pub recorded: Recorded,
    /// Events that its traces counted, and neither hold nor mark as lost.
    pub unmarked: u64,
    pub architecture: Option<&'static str>,
    pub cpus: BTreeMap<u32, Cpu>,
    /// CPUs that tasks were sent to, and of which nothing was recorded.
    pub unseen_cpus: BTreeSet<u32>,
    pub tasks: Vec<Task>,
    /// Each thread id's tasks, with the time after which each is dead.
    pub lives: FxHashMap<Tid, Vec<(Time, TaskId)>>,
    samples: Vec<Sample>,
}

/// How often one task woke another.
pub(crate) type Wakeups = FxHashMap<(TaskId, TaskId), u64>;

impl Machine {
    /// Events were lost during `dark`, though no trace says so.
    pub fn read(
        inputs: &[Input],
        alignment: &Alignment,
        index: usize,
        dark: &[Span],
    ) -> Result<(Self, Wakeups), ReadError> {
        let described = &alignment.machines[index];
        let mut machine = Self { name: described.name.clone(), parent: described.parent, ..Self::default() };
        machine.tasks.push(Task { name: "<idle>".into(), ..Task::default() });

        // A guest has its host's architecture.
        let is_related = |other: usize| other == index || alignment.machines[other].parent == Some(index);
        let related = inputs.iter().zip(&alignment.inputs).filter(|(_, aligned)| is_related(aligned.machine));
        machine.architecture =
            related.filter_map(|(input, _)| Vocabulary::of(&*input.source).architecture()).min();

        let chosen = choose_inputs(inputs, alignment, index);
        let used = BTreeSet::from_iter(chosen.into_iter().flatten());
        let unmarked = used.iter().flat_map(|&input| alignment.inputs[input].survey.unmarked.values());
        machine.unmarked = unmarked.fold(0, |sum, &count| sum.saturating_add(count));
        let mut traces = BTreeMap::new();
        for input in used {
            traces.extend(
                Gathered::of(&*inputs[input].source, &alignment.inputs[input], dark)?.map(|it| (input, it)),
            );
        }
        let [switching, waking, crossing] =
            chosen.map(|input| input.filter(|input| traces.contains_key(input)));
        let Some(main) = switching.or(crossing) else { return Ok((machine, Wakeups::default())) };
        use std::mem::take;
        let mut stays = traces.get_mut(&main).map(|it| take(&mut it.stays)).unwrap_or_default();
        let mut nudges =
            waking.and_then(|it| traces.get_mut(&it)).map(|it| take(&mut it.nudges)).unwrap_or_default();
        let crossings = crossing.and_then(|it| traces.get_mut(&it)).map(|it| take(&mut it.crossings));
        // The holes of the trace with the switches are already the gaps between its stays.
        let blind = |input: Option<usize>| {
            input.filter(|_| input != switching).into_iter().flat_map(|input| traces[&input].blind())
        };

        let span = traces[&main].span;
        machine.span = Some(span);
        machine.recorded = Recorded {
            switches: !stays.is_empty(),
            wakings: nudges
                .iter()
                .any(|nudge| matches!(nudge.stage, Some(WakeStage::Begun | WakeStage::Queued))),
            crossings: crossings.is_some(),
        };
        let seen: BTreeSet<u32> = stays.chunk_by(|a, b| a.cpu == b.cpu).map(|stays| stays[0].cpu).collect();
        let targets = nudges.iter().filter_map(|nudge| nudge.target_cpu);
        machine.unseen_cpus = targets.filter(|cpu| !seen.contains(cpu)).collect();
        let record = Record {
            unseen_cpus: machine.unseen_cpus.clone(),
            span,
            holes: Holes::new(gaps(&stays, span).into_iter().chain(blind(waking))),
            has_migrations: nudges.iter().any(|nudge| nudge.stage.is_none()),
        };
        nudges.sort_by_key(|nudge| (nudge.tid, nudge.time));
        stays.sort_by_key(|stay| (stay.tid, stay.span));
        machine.add_tasks(&stays, &nudges, &record);
        machine.fill_cpus(stays);
        machine.add_crossings(crossings.unwrap_or_default(), span, &Holes::new(blind(crossing)));
        machine.name_tasks(&traces[&main], &inputs[main]);
        machine.samples = traces.into_values().flat_map(|trace| trace.samples).collect();
        machine.samples.sort_by_key(|sample| sample.time);
        let wakeups = machine.wakeups(&nudges);
        Ok((machine, wakeups))
    }

    fn add_task(&mut self, tid: Tid, dead_after: Time, statuses: Track<Status>) -> TaskId {
        let id = self.tasks.len() as TaskId;
        self.tasks.push(Task { tid, statuses, ..Task::default() });
        self.lives.entry(tid).or_default().push((dead_after, id));
        id
    }

    /// Both lists are in order of thread and time.
    fn add_tasks(&mut self, stays: &[Stay], nudges: &[Nudge], record: &Record) {
        let is_last = |stay: &Stay| stay.switched_out == Some(TaskState::Dead);
        let (all, mut nudges) = (nudges, nudges);
        for life in stays.chunk_by(|a, b| a.tid == b.tid && !is_last(a)).filter(|life| life[0].tid != 0) {
            let last = &life[life.len() - 1];
            let dead_after = if is_last(last) { last.span.end } else { Span::ALWAYS.end };
            nudges = &nudges[nudges.partition_point(|nudge| nudge.tid < last.tid)..];
            let own;
            (own, nudges) =
                nudges.split_at(nudges.partition_point(|it| (it.tid, it.time) <= (last.tid, dead_after)));
            self.add_task(last.tid, dead_after, record.statuses(life, own));
        }
        for starved in all.chunk_by(|a, b| a.tid == b.tid) {
            if self.task_of(starved[0].tid, record.span.end).is_none() {
                self.add_task(starved[0].tid, Span::ALWAYS.end, record.statuses(&[], starved));
            }
        }
    }

    fn fill_cpus(&mut self, mut stays: Vec<Stay>) {
        stays.sort_by_key(|stay| (stay.cpu, stay.span));
        for stay in stays {
            let task = self.task_of(stay.tid, stay.span.end);
            self.cpus.entry(stay.cpu).or_default().tasks.set_during(stay.span, task);
        }
    }

    fn add_crossings(&mut self, crossings: Vec<Crossing>, span: Span, holes: &Holes) {
        let mut by_task = BTreeMap::<TaskId, Vec<Crossing>>::new();
        for crossing in crossings {
            let task = self.actor(crossing.by, crossing.time);
            let task =
                task.or_else(|| Some(self.add_task(crossing.by.tid?, Span::ALWAYS.end, Track::default())));
            by_task.entry(task.unwrap_or(IDLE)).or_default().push(crossing);
        }
        for (task, mut crossings) in by_task.into_iter().filter(|&(task, _)| task != IDLE) {
            crossings.sort_by_key(|crossing| crossing.time);
            let task = &mut self.tasks[task as usize];
            if !self.recorded.switches {
                task.statuses = statuses_from_crossings(&crossings, span);
            }
            task.modes = Some(modes(&crossings, &task.statuses, holes));
        }
    }

    fn name_tasks(&mut self, trace: &Gathered, input: &Input) {
        for &(dead_after, id) in self.lives.values().flatten() {
            let (task, stamp) = (&mut self.tasks[id as usize], trace.stamp_after(dead_after));
            let name = trace.threads.name(task.tid, stamp).or_else(|| input.source.thread_name(task.tid));
            task.name = name.unwrap_or("<...>").into();
            task.process =
                trace.threads.process(task.tid, stamp).or_else(|| input.source.process_of(task.tid));
        }
    }

    /// Leaves out a vCPU that the host's own interrupt took out of its guest: the handler did the waking.
    fn wakeups(&self, nudges: &[Nudge]) -> Wakeups {
        let mut wakeups = Wakeups::default();
        for nudge in nudges.iter().filter(|nudge| nudge.stage.is_some()) {
            let Some(pair) = self.actor(nudge.by, nudge.time).zip(self.task_of(nudge.tid, nudge.time)) else {
                continue;
            };
            let mode = self.task(pair.0).modes.as_ref().map(|modes| modes.at(nudge.time));
            if !matches!(mode, Some(Mode::Exited(reason)) if reason.is_interrupt() || reason.is_halt()) {
                *wakeups.entry(pair).or_default() += 1;
            }
        }
        wakeups
    }

    fn actor(&self, actor: Actor, time: Time) -> Option<TaskId> {
        match actor.tid {
            Some(tid) => self.task_of(tid, time),
            None => self.cpus.get(&actor.cpu)?.tasks.at(time),
        }
    }

    /// The task that had this id then, or else the last that had it.
    pub fn task_of(&self, tid: Tid, time: Time) -> Option<TaskId> {
        if tid == 0 {
            return Some(IDLE);
        }
        let lives = self.lives.get(&tid)?;
        lives
            .get(lives.partition_point(|&(dead_after, _)| dead_after < time))
            .or(lives.last())
            .map(|&(_, id)| id)
    }

    pub fn task(&self, id: TaskId) -> &Task {
        &self.tasks[id as usize]
    }

    /// The greatest error of its events in and next to `span`. `u64::MAX` is no bound.
    pub fn error(&self, span: Span) -> u64 {
        let first = self.samples.partition_point(|sample| sample.time < span.start).saturating_sub(1);
        let after = self.samples.partition_point(|sample| sample.time <= span.end) + self.cpus.len().max(1);
        self.samples.iter().take(after).skip(first).map(|sample| sample.error).max().unwrap_or(0)
    }
}

/// The inputs to take switches, wake-ups and VM crossings from. One input serves for all that it has.
fn choose_inputs(inputs: &[Input], alignment: &Alignment, machine: usize) -> [Option<usize>; 3] {
    let own = (0..inputs.len()).filter(|&input| alignment.inputs[input].machine == machine);
    let own: Vec<_> = own.map(|input| (input, Vocabulary::of(&*inputs[input].source))).collect();
    let best = |topics: &[Topic], favourite: Option<usize>| {
        let ranked = own.iter().filter_map(|(input, vocabulary)| {
            let counts =
                topics.iter().map(|&topic| vocabulary.count(&alignment.inputs[*input].survey, topic));
            let count = counts.min().filter(|&count| count > 0)?;
            Some((Some(*input) == favourite, count, &inputs[*input].name, *input))
        });
        ranked.max().map(|(.., input)| input)
    };
    let switching = best(&[Topic::Switch], None);
    let waking = switching.and_then(|_| best(&[Topic::Waking], switching));
    [switching, waking, best(&[Topic::VmEntry, Topic::VmExit], switching)]
}

/// When it is not known what some CPU ran. `stays` are in order of CPU and time.
fn gaps(stays: &[Stay], span: Span) -> Vec<Span> {
    let mut gaps = Vec::from(span.outside());
    for cpu in stays.chunk_by(|a, b| a.cpu == b.cpu) {
        let ends = [span.start].into_iter().chain(cpu.iter().map(|stay| stay.span.end));
        let starts = cpu.iter().map(|stay| stay.span.start).chain([span.end]);
        gaps.extend(ends.zip(starts).map(|(start, end)| Span::new(start, end)).filter(|gap| !gap.is_empty()));
    }
    gaps
}
