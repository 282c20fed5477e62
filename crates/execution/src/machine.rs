//! One machine's CPUs and tasks, from whichever of its traces has the events.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use syncline_align::Alignment;
use syncline_clock::Time;
use syncline_event::{Input, ReadError, Survey, Tid};
use syncline_kernel::{HandlerKind, TaskState, Vocabulary, WakeStage};

use crate::gather::{Actor, Crossing, Gathered, Sample, Stay, WakeOrMigrate};
use crate::life::{Record, exits, modes, statuses_from_crossings};
use crate::replay::Replayed;
use crate::track::Holes;
use crate::{
    Context, DiskRequest, Exit, Handled, Handler, HandlerId, MainTraces, Mode, Origin, Packet, Period,
    Status, Timer, Track, interrupts, timers,
};

/// An index into [`Machine::tasks`].
pub type TaskId = u32;
pub const IDLE: TaskId = 0;

/// One thread, from its birth to its death. An id that is used again gives another task.
#[derive(Debug, Default)]
pub struct Task {
    pub tid: Tid,
    pub process: Option<Tid>,
    /// The last that it had.
    pub name: String,
    /// Set if it was forked during the recording.
    pub born: Option<Time>,
    pub statuses: Track<Status>,
    /// In order. One that came while the thread was still on its CPU ends no sleep.
    pub wakeups: Vec<Origin>,
    /// Only a vCPU's thread has these, and `exits`.
    pub modes: Option<Track<Mode>>,
    pub exits: Vec<Exit>,
    /// The idle CPU that is on its way to run this task.
    pub awaited_on: Track<Option<u32>>,
    /// An index into the model's virtual machines, and which CPU of it this thread runs.
    pub vcpu: Option<(usize, u32)>,
    /// The virtual machine whose monitor (QEMU) this thread belongs to.
    pub monitor_of: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Cpu {
    pub tasks: Track<Option<TaskId>>,
    /// When it is idle, and no task is waiting for it to wake.
    pub idle: Track<bool>,
    /// On a guest, the task of its host that runs it.
    pub thread: Option<TaskId>,
    /// The innermost handler that is running.
    pub interrupts: Track<Option<HandlerId>>,
    /// In order of their starts.
    pub handled: Vec<Handled>,
    /// When a timer was due and its interrupt had yet to come.
    pub overdue: Track<bool>,
}

/// Which events a machine's traces hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Recorded {
    pub switches: bool,
    pub wakings: bool,
    pub crossings: bool,
    pub interrupts: bool,
    /// Whether a wake-up by an interrupt can always be told from one by the task that it interrupted.
    pub contexts: bool,
}

#[derive(Debug, Default)]
pub struct Machine {
    pub name: String,
    pub parent: Option<usize>,
    /// `None` if none of its traces is of use.
    pub span: Option<Period>,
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
    pub handlers: Vec<Handler>,
    /// In order of CPU and time, as are `packets` and `disk_requests`.
    pub timers: Vec<Timer>,
    pub packets: Vec<Packet>,
    pub disk_requests: Vec<DiskRequest>,
    /// An event of a second scheduler whose switches are not understood.
    pub other_scheduler: Option<String>,
    samples: Vec<Sample>,
}

/// How often one task woke another.
pub(crate) type Wakeups = FxHashMap<(TaskId, TaskId), u64>;

impl Machine {
    /// Events were lost during `untraced`, though no trace says so.
    pub(crate) fn read(
        inputs: &[Input],
        alignment: &Alignment,
        index: usize,
        untraced: &[Period],
    ) -> Result<(Self, Wakeups), ReadError> {
        let described = &alignment.machines[index];
        let mut machine = Self { name: described.name.clone(), parent: described.parent, ..Self::default() };
        machine.tasks.push(Task { name: "<idle>".into(), ..Task::default() });

        // A guest has its host's architecture.
        let is_related = |other: usize| other == index || alignment.machines[other].parent == Some(index);
        let related = inputs.iter().zip(&alignment.inputs).filter(|(_, aligned)| is_related(aligned.machine));
        machine.architecture =
            related.filter_map(|(input, _)| Vocabulary::of(&*input.source).architecture()).min();

        let MainTraces { switches, wakings, crossings } = MainTraces::of(inputs, alignment, index);
        let chosen = [switches, wakings, crossings];
        let used = BTreeSet::from_iter(chosen.into_iter().flatten());
        let unmarked = used.iter().flat_map(|&input| alignment.inputs[input].survey.unmarked.values());
        machine.unmarked = unmarked.fold(0, |sum, &count| sum.saturating_add(count));
        let mut traces = BTreeMap::new();
        for input in used {
            traces.extend(
                Gathered::of(&*inputs[input].source, &alignment.inputs[input], alignment.unit, untraced)?
                    .map(|it| (input, it)),
            );
        }
        let [switching, waking, crossing] =
            chosen.map(|input| input.filter(|input| traces.contains_key(input)));
        let Some(main) = switching.or(crossing) else { return Ok((machine, Wakeups::default())) };
        use std::mem::take;
        let mut stays = traces.get_mut(&main).map(|it| take(&mut it.stays)).unwrap_or_default();
        // A wake-up's context and trigger are told by the events around it, so they come from the same trace.
        let details = traces.get_mut(&waking.unwrap_or(main));
        let mut replayed;
        (replayed, machine.handlers) =
            details.map(|it| (take(&mut it.replayed), take(&mut it.handlers))).unwrap_or_default();
        // A trace with no wake-ups can still have migrations.
        let mut wakes = if switching.is_some() { take(&mut replayed.wakes) } else { Vec::new() };
        let crossings = crossing.and_then(|it| traces.get_mut(&it)).map(|it| take(&mut it.crossings));
        // The holes of the trace with the switches are already the gaps between its stays.
        let blind = |input: Option<usize>| {
            input.filter(|_| input != switching).into_iter().flat_map(|input| traces[&input].blind())
        };

        let span = traces[&main].span;
        machine.span = Some(span);
        machine.recorded = Recorded {
            switches: !stays.is_empty(),
            wakings: wakes
                .iter()
                .any(|wake| matches!(wake.stage, Some(WakeStage::Begun | WakeStage::Queued))),
            crossings: crossings.is_some(),
            interrupts: !replayed.handled.is_empty(),
            contexts: replayed.has_irq_flags || machine.has_every_kind_of_handler(),
        };
        let seen: BTreeSet<u32> = stays.chunk_by(|a, b| a.cpu == b.cpu).map(|stays| stays[0].cpu).collect();
        let targets = wakes.iter().filter_map(|wake| wake.target_cpu);
        machine.unseen_cpus = targets.filter(|cpu| !seen.contains(cpu)).collect();
        let record = Record {
            unseen_cpus: machine.unseen_cpus.clone(),
            span,
            holes: Holes::new(gaps(&stays, span).into_iter().chain(blind(waking))),
            has_migrations: wakes.iter().any(|wake| wake.stage.is_none()),
        };
        wakes.sort_by_key(|wake| (wake.tid, wake.time));
        stays.sort_by_key(|stay| (stay.tid, stay.span));
        machine.add_tasks(&stays, &wakes, &record);
        machine.fill_cpus(stays);
        machine.add_activity(replayed);
        machine.other_scheduler = other_scheduler(&inputs[main], &alignment.inputs[main].survey);
        machine.add_crossings(crossings.unwrap_or_default(), span, &Holes::new(blind(crossing)));
        machine.name_tasks(&traces[&main], &inputs[main]);
        machine.samples = traces.into_values().flat_map(|trace| trace.samples).collect();
        machine.samples.sort_by_key(|sample| sample.time);
        machine.add_wakeups(&wakes);
        let wakeups = machine.wakeups();
        Ok((machine, wakeups))
    }

    fn add_task(&mut self, tid: Tid, dead_after: Time, statuses: Track<Status>) -> TaskId {
        let id = self.tasks.len() as TaskId;
        self.tasks.push(Task { tid, statuses, ..Task::default() });
        self.lives.entry(tid).or_default().push((dead_after, id));
        id
    }

    /// Both lists are in order of thread and time.
    fn add_tasks(&mut self, stays: &[Stay], wakes: &[WakeOrMigrate], record: &Record) {
        let is_last = |stay: &Stay| stay.switched_out == Some(TaskState::Dead);
        let (all, mut wakes) = (wakes, wakes);
        for life in stays.chunk_by(|a, b| a.tid == b.tid && !is_last(a)).filter(|life| life[0].tid != 0) {
            let last = &life[life.len() - 1];
            let dead_after = if is_last(last) { last.span.end } else { Period::ALWAYS.end };
            wakes = &wakes[wakes.partition_point(|wake| wake.tid < last.tid)..];
            let own;
            (own, wakes) =
                wakes.split_at(wakes.partition_point(|it| (it.tid, it.time) <= (last.tid, dead_after)));
            self.add_task(last.tid, dead_after, record.statuses(life, own));
        }
        for starved in all.chunk_by(|a, b| a.tid == b.tid) {
            if self.task_of(starved[0].tid, record.span.end).is_none() {
                self.add_task(starved[0].tid, Period::ALWAYS.end, record.statuses(&[], starved));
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

    /// x86's timer and its interrupts between CPUs are traced apart from those of devices.
    fn has_every_kind_of_handler(&self) -> bool {
        let has = |kind| self.handlers.iter().any(|handler| handler.kind == kind);
        let is_x86 = self.architecture.is_none_or(|it| it == "x86_64");
        has(HandlerKind::Soft) && (has(HandlerKind::Vector) || !is_x86 && has(HandlerKind::Device))
    }

    fn add_activity(&mut self, replayed: Replayed) {
        for (number, mut handled) in replayed.handled {
            if let Some(cpu) = self.cpus.get_mut(&number) {
                (cpu.interrupts, cpu.handled) = (interrupts::innermost(&mut handled), handled);
            }
        }
        for of_cpu in replayed.timers.chunk_by(|a, b| a.cpu == b.cpu) {
            self.cpus.entry(of_cpu[0].cpu).and_modify(|cpu| cpu.overdue = timers::overdue(of_cpu.iter()));
        }
        (self.timers, self.packets, self.disk_requests) =
            (replayed.timers, replayed.packets, replayed.disk_requests);
    }

    /// `wakes` are in order of thread and time. A `sched_wakeup` after a `sched_waking` is the same wake-up.
    fn add_wakeups(&mut self, wakes: &[WakeOrMigrate]) {
        let mut previous = None;
        for wake in wakes.iter().filter(|wake| wake.stage.is_some()) {
            let is_repeat =
                wake.stage == Some(WakeStage::Queued) && previous == Some((wake.tid, Some(WakeStage::Begun)));
            if let Some(task) = self.task_of(wake.tid, wake.time).filter(|_| !is_repeat) {
                let task = &mut self.tasks[task as usize];
                let is_birth = wake.stage == Some(WakeStage::New) && task.wakeups.is_empty();
                task.born = task.born.or(is_birth.then_some(wake.time));
                task.wakeups.push(wake.origin);
            }
            previous = Some((wake.tid, wake.stage));
        }
    }

    fn add_crossings(&mut self, crossings: Vec<Crossing>, span: Period, holes: &Holes) {
        let mut by_task = BTreeMap::<TaskId, Vec<Crossing>>::new();
        for crossing in crossings {
            let task = self.actor(crossing.by, crossing.time);
            let task =
                task.or_else(|| Some(self.add_task(crossing.by.tid?, Period::ALWAYS.end, Track::default())));
            by_task.entry(task.unwrap_or(IDLE)).or_default().push(crossing);
        }
        for (task, mut crossings) in by_task.into_iter().filter(|&(task, _)| task != IDLE) {
            crossings.sort_by_key(|crossing| crossing.time);
            let task = &mut self.tasks[task as usize];
            if !self.recorded.switches {
                task.statuses = statuses_from_crossings(&crossings, span);
            }
            let first_interrupt = |cpu, span| {
                let mut slices = self.cpus.get(&cpu)?.interrupts.slices(span);
                slices.find(|(_, handler)| handler.is_some()).map(|(span, _)| span.start)
            };
            task.modes = Some(modes(&crossings, &task.statuses, holes, first_interrupt));
            task.exits = exits(&crossings, &task.statuses, holes);
        }
    }

    fn name_tasks(&mut self, trace: &Gathered, input: &Input) {
        for &(dead_after, id) in self.lives.values().flatten() {
            let (task, stamp) = (&mut self.tasks[id as usize], trace.stamp_after(dead_after));
            let name = trace.threads.name(task.tid, stamp).or_else(|| input.source.thread_name(task.tid));
            let name = name.or(trace.cobalt_names.get(&task.tid).map(String::as_str));
            task.name = name.unwrap_or("<...>").into();
            task.process =
                trace.threads.process(task.tid, stamp).or_else(|| input.source.process_of(task.tid));
        }
    }

    /// Leaves out a vCPU that the host's own interrupt took out of its guest: the handler did the waking.
    fn wakeups(&self) -> Wakeups {
        let mut wakeups = Wakeups::default();
        for (woken, origin) in
            (0..).zip(&self.tasks).flat_map(|(id, it)| it.wakeups.iter().map(move |it| (id, it)))
        {
            let Context::Task(tid) = origin.context else { continue };
            let Some(waker) = self.task_of(tid, origin.time) else { continue };
            let mode = self.task(waker).modes.as_ref().map(|modes| modes.at(origin.time));
            if !matches!(mode, Some(Mode::Exited(reason, _)) if reason.is_interrupt() || reason.is_halt()) {
                *wakeups.entry((waker, woken)).or_default() += 1;
            }
        }
        wakeups
    }

    /// The innermost handler on a CPU, in slices that cover `span`.
    pub fn interrupts(&self, cpu: u32, span: Period) -> impl Iterator<Item = (Period, Option<HandlerId>)> {
        static NONE: Track<Option<HandlerId>> = Track::EMPTY;
        self.cpus.get(&cpu).map_or(&NONE, |cpu| &cpu.interrupts).slices(span)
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
    pub fn error(&self, span: Period) -> u64 {
        let first = self.samples.partition_point(|sample| sample.time < span.start).saturating_sub(1);
        let after = self.samples.partition_point(|sample| sample.time <= span.end) + self.cpus.len().max(1);
        self.samples.iter().take(after).skip(first).map(|sample| sample.error).max().unwrap_or(0)
    }
}

/// EVL's, or that of a Xenomai too old to give thread ids.
fn other_scheduler(input: &Input, survey: &Survey) -> Option<String> {
    let vocabulary = Vocabulary::of(&*input.source);
    let mut kinds = (0..).zip(input.about().kinds.iter().zip(&survey.events_by_kind));
    let found = kinds.find(|&(id, (kind, &count))| {
        count > 0 && kind.name.ends_with("_switch_context") && !vocabulary.has_activity(id)
    });
    found.map(|(_, (kind, _))| kind.name.clone())
}

/// When it is not known what some CPU ran. `stays` are in order of CPU and time.
fn gaps(stays: &[Stay], span: Period) -> Vec<Period> {
    let mut gaps = Vec::from(span.outside());
    for cpu in stays.chunk_by(|a, b| a.cpu == b.cpu) {
        let ends = [span.start].into_iter().chain(cpu.iter().map(|stay| stay.span.end));
        let starts = cpu.iter().map(|stay| stay.span.start).chain([span.end]);
        gaps.extend(
            ends.zip(starts).map(|(start, end)| Period::new(start, end)).filter(|gap| !gap.is_empty()),
        );
    }
    gaps
}
