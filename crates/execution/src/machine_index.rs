//! What holds for a machine throughout its traces: its tasks, its CPUs, and what was recorded.

use std::collections::{BTreeMap, BTreeSet};

use syncline_align::{Alignment, Unit};
use syncline_clock::Time;
use syncline_event::{Input, Survey, Tid};
use syncline_kernel::{HandlerKind, TaskState, Vocabulary, WakeStage};

use crate::cpu_event::{CpuEvent, What};
use crate::kept::Kept;
use crate::stays::{Stay, SwitchPair};
use crate::trace::Trace;
use crate::track::Holes;
use crate::{IDLE, Machine, MainTraces, Period, Recorded, Task, TaskId, Track};

#[derive(Debug, Default)]
pub(crate) struct MachineIndex {
    /// By input. Empty if no trace tells what the machine ran.
    pub traces: BTreeMap<usize, Trace>,
    /// The inputs that each sort of event is taken from.
    pub switching: Option<usize>,
    pub waking: Option<usize>,
    pub crossing: Option<usize>,
    /// When a thread could have run or been woken unseen.
    pub holes: Holes,
    /// When VM entries and exits could be missing, beyond that.
    pub crossing_holes: Holes,
    pub has_migrations: bool,
    /// The CPUs of which it is known what they ran.
    pub seen_cpus: BTreeSet<u32>,
}

impl MachineIndex {
    /// `traces` are those of the `chosen` inputs that have events.
    pub fn new(chosen: MainTraces, mut traces: BTreeMap<usize, Trace>) -> Self {
        let [switching, waking, crossing] =
            chosen.all().map(|input| input.filter(|it| traces.contains_key(it)));
        if switching.or(crossing).is_none() {
            traces.clear();
        }
        Self { traces, switching, waking, crossing, ..Self::default() }
    }

    /// The input whose time and thread names are the machine's.
    pub fn main(&self) -> Option<usize> {
        self.switching.or(self.crossing)
    }

    /// The input with the handlers, timers and packets. They tell a wake-up's cause, so it has the wake-ups too.
    pub fn detailing(&self) -> Option<usize> {
        self.main().map(|main| self.waking.unwrap_or(main))
    }

    /// Works out the machine's holes, and gives the machine with empty tracks.
    pub fn outline(&mut self, inputs: &[Input], alignment: &Alignment, index: usize) -> Machine {
        let described = &alignment.machines[index];
        let mut machine =
            Machine { name: described.name.clone(), parent: described.parent, ..Machine::default() };
        machine.tasks.push(Task { name: "<idle>".into(), ..Task::default() });

        // A guest has its host's architecture.
        let is_related = |other: usize| other == index || alignment.machines[other].parent == Some(index);
        let related = inputs.iter().zip(&alignment.inputs).filter(|(_, aligned)| is_related(aligned.machine));
        machine.architecture =
            related.filter_map(|(input, _)| Vocabulary::of(&*input.source).architecture()).min();
        let unmarked = self.traces.keys().flat_map(|&input| alignment.inputs[input].survey.unmarked.values());
        machine.unmarked = unmarked.fold(0, |sum, &count| sum.saturating_add(count));
        let Some((main, details)) = self.main().zip(self.detailing()) else { return machine };
        let (main, details) = (&self.traces[&main], &self.traces[&details]);

        // The kept events have the first and the last of each thread's, which is all that is needed here.
        let stays_of = |pair: &SwitchPair| main.cpus[&pair.cpu].coverage.stays(pair);
        let pairs = main.checkpoints.all().filter_map(Kept::pair);
        let mut stays: Vec<Stay> = pairs.flat_map(stays_of).chain(main.lone_stays.iter().copied()).collect();
        stays.sort_by_key(|stay| (stay.tid, stay.span, stay.cpu));
        stays.dedup();
        let wakes = details.checkpoints.all().filter_map(|kept| match *kept {
            Kept::Event(_, CpuEvent { time, what: What::Wake { tid, stage, .. }, .. })
                if self.switching.is_some() =>
            {
                Some((tid, time, stage))
            }
            _ => None,
        });
        let mut wakes: Vec<_> = wakes.collect();
        wakes.sort_by_key(|&(tid, time, _)| (tid, time));
        add_tasks(&mut machine, &stays, &wakes);
        if let Some(crossing) = self.crossing {
            let mut crossings =
                Vec::from_iter(self.traces[&crossing].checkpoints.all().filter_map(Kept::crossing));
            crossings.sort_by_key(|crossing| crossing.position);
            for (tid, time) in crossings.iter().filter_map(|it| Some((it.tid?, it.time))) {
                let task = machine
                    .task_of(tid, time)
                    .unwrap_or_else(|| add_task(&mut machine, tid, Period::ALWAYS.end));
                machine.tasks[task as usize].modes = (task != IDLE).then(Track::default);
            }
        }
        name_tasks(&mut machine, main, &inputs[main.input]);

        // The holes of the trace with the switches are already the gaps between its stays.
        let blind = |input: Option<usize>| {
            input
                .filter(|_| input != self.switching)
                .into_iter()
                .flat_map(|input| self.traces[&input].blind())
        };
        (self.holes, self.crossing_holes) =
            (Holes::new(main.holes().chain(blind(self.waking))), Holes::new(blind(self.crossing)));
        self.has_migrations = wakes.iter().any(|(.., stage)| stage.is_none());
        self.seen_cpus = stays.iter().map(|stay| stay.cpu).collect();
        machine.cpus = self.seen_cpus.iter().map(|&cpu| (cpu, Default::default())).collect();
        if self.switching.is_some() {
            machine.unseen_cpus = &details.targets - &self.seen_cpus;
        }
        (machine.span, machine.handlers) = (Some(main.span), details.handlers.clone());
        machine.other_scheduler = other_scheduler(&inputs[main.input], &alignment.inputs[main.input].survey);
        let handles =
            |class: usize| details.cpus.values().any(|cpu| cpu.has.entries[class] && cpu.has.exits[class]);
        machine.recorded = Recorded {
            switches: !stays.is_empty(),
            wakings: wakes
                .iter()
                .any(|(.., stage)| matches!(stage, Some(WakeStage::Begun | WakeStage::Queued))),
            crossings: self.crossing.is_some(),
            interrupts: handles(0) || handles(1),
            contexts: details.has.irq_flags || has_every_kind_of_handler(&machine),
            packets: details.has.packets,
            disk_requests: details.has.disk_requests,
            cobalt_timers: details.has.cobalt_timers
                && alignment.unit == Unit::Nanoseconds
                && handles(0)
                && machine.handlers.iter().any(|handler| handler.is_timer() && !handler.is_soft()),
        };
        machine
    }
}

fn add_task(machine: &mut Machine, tid: Tid, dead_after: Time) -> TaskId {
    let id = machine.tasks.len() as TaskId;
    machine.tasks.push(Task { tid, ..Task::default() });
    machine.lives.entry(tid).or_default().push((dead_after, id));
    id
}

/// Both lists are in order of thread and time.
fn add_tasks(machine: &mut Machine, stays: &[Stay], wakes: &[(Tid, Time, Option<WakeStage>)]) {
    let is_last = |stay: &Stay| stay.switched_out == Some(TaskState::Dead);
    for life in stays.chunk_by(|a, b| a.tid == b.tid && !is_last(a)).filter(|life| life[0].tid != 0) {
        let last = &life[life.len() - 1];
        add_task(machine, last.tid, if is_last(last) { last.span.end } else { Period::ALWAYS.end });
    }
    let mut previous = None;
    for &(tid, time, stage) in wakes {
        // A thread can be woken and never run.
        let task = machine.task_of(tid, time).unwrap_or_else(|| add_task(machine, tid, Period::ALWAYS.end));
        if stage.is_some() && previous.replace(task) != Some(task) && stage == Some(WakeStage::New) {
            machine.tasks[task as usize].born = Some(time);
        }
    }
}

fn name_tasks(machine: &mut Machine, trace: &Trace, input: &Input) {
    for &(dead_after, id) in machine.lives.values().flatten() {
        let (task, stamp) = (&mut machine.tasks[id as usize], trace.stamp_after(dead_after));
        let name = trace.threads.name(task.tid, stamp).or_else(|| input.source.thread_name(task.tid));
        let name = name.or(trace.cobalt_names.get(&task.tid).map(String::as_str));
        task.name = name.unwrap_or("<...>").into();
        task.process = trace.threads.process(task.tid, stamp).or_else(|| input.source.process_of(task.tid));
    }
}

/// x86's timer and its interrupts between CPUs are traced apart from those of devices.
fn has_every_kind_of_handler(machine: &Machine) -> bool {
    let has = |kind| machine.handlers.iter().any(|handler| handler.kind == kind);
    let is_x86 = machine.architecture.is_none_or(|it| it == "x86_64");
    has(HandlerKind::Soft) && (has(HandlerKind::Vector) || !is_x86 && has(HandlerKind::Device))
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
