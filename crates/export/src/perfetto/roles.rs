//! Which input draws what.
//!
//! Tracks of states are right only if they get every change exactly once. So one input for each machine
//! draws them, and only from kinds of event that the filters leave whole.

use syncline_event::{About, EventKind, Format, Input, KindId};
use syncline_execution::MainTraces;
use syncline_kernel::{Topic, Vocabulary};
use syncline_timeline::{Selection, Timeline};

use super::kernel::Dialect;

pub(super) struct Role {
    /// The input's name, without the folders that all inputs are in.
    pub name: String,
    /// For each kind, whether its events are samples of a profile.
    pub profiles: Vec<bool>,
    pub vocabulary: Vocabulary,
    pub dialect: Dialect,
    /// It gives the tasks on its machine's vCPU tracks.
    pub draws_tasks: bool,
    /// It gives the host threads on its guests' vCPU tracks.
    pub draws_threads: bool,
    /// It would draw its machine's scheduling, if the filters let all of its context switches through.
    pub is_thinned: bool,
}

pub(super) fn assign(timeline: &Timeline, selection: &Selection) -> Vec<Role> {
    let aligned = &timeline.alignment.inputs;
    let vocabularies: Vec<_> = timeline.inputs.iter().map(|input| Vocabulary::of(&*input.source)).collect();
    let recorded = |input: usize, topic| {
        let (vocabulary, counts) = (&vocabularies[input], (0..).zip(&aligned[input].survey.events_by_kind));
        counts.filter(move |&(kind, &count): &(KindId, _)| count > 0 && vocabulary.topic(kind) == Some(topic))
    };
    let machines = 0..timeline.alignment.machines.len();
    let main: Vec<_> = machines.map(|it| MainTraces::of(timeline.inputs, timeline.alignment, it)).collect();
    let role = |input: usize| {
        let is_whole = |topic| recorded(input, topic).all(|(kind, _)| selection.keeps_all_of(input, kind));
        let main = main[aligned[input].machine];
        let schedules = main.switches == Some(input);
        let is_drawn = |kind: KindId| {
            schedules
                && aligned[input].survey.events_by_kind[kind as usize] > 0
                && selection.keeps_all_of(input, kind)
        };
        Role {
            name: short_name(timeline.inputs, input),
            profiles: profiles(timeline.inputs[input].about(), &aligned[input].survey.events_by_kind),
            vocabulary: vocabularies[input].clone(),
            dialect: Dialect::of(&*timeline.inputs[input].source, is_drawn),
            draws_tasks: schedules && is_whole(Topic::Switch),
            draws_threads: main.crossings == Some(input)
                && selection.keeps_all_cpus()
                && [Topic::VmEntry, Topic::VmExit, Topic::Switch].into_iter().all(is_whole),
            is_thinned: schedules && !is_whole(Topic::Switch),
        }
    };
    (0..aligned.len()).map(role).collect()
}

pub(super) fn is_tracepoint(kind: &EventKind) -> bool {
    !kind.system.is_empty()
}

/// Perfetto adds up all samples in one flame graph, so tracepoints count only where there are no others.
fn profiles(about: &About, counts: &[u64]) -> Vec<bool> {
    let is_sample = |kind: &EventKind| about.format == Format::Perf && kind.field_index("ip").is_some();
    let has_counters = about
        .kinds
        .iter()
        .zip(counts)
        .any(|(kind, &count)| count > 0 && is_sample(kind) && !is_tracepoint(kind));
    let counts =
        |kind| if has_counters { is_sample(kind) && !is_tracepoint(kind) } else { is_tracepoint(kind) };
    about.kinds.iter().map(|kind| about.format == Format::Perf && counts(kind)).collect()
}

fn short_name(inputs: &[Input], input: usize) -> String {
    let name = inputs[input].name.trim_end_matches('/');
    let is_shared = |&end: &usize| inputs.iter().all(|other| other.name.starts_with(&name[..end]));
    name[name.rmatch_indices('/').map(|(slash, _)| slash + 1).find(is_shared).unwrap_or(0)..].to_owned()
}
