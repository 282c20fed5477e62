//! What there is to show: the tracks, and the kinds of event that can be plotted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use syncline_event::{Block, Source, Tid, scan};

use crate::Error;
use crate::index::series::number;
use crate::index::states::States;
use crate::index::table::Style;
use crate::stage::Stage;
use crate::track::Track;

/// How many of the busiest threads are shown at first, shared between the machines that host no other.
const USUAL_THREADS: usize = 6;

/// Each CPU, above its host's thread where that is known.
fn cpus(stage: &Stage, machine: usize) -> impl Iterator<Item = Track> {
    let cpus = stage.inputs_of(machine).flat_map(|input| stage.alignment.inputs[input].survey.cpus.keys());
    cpus.copied().collect::<BTreeSet<u32>>().into_iter().map(move |cpu| {
        match stage.host_thread(machine, cpu) {
            Some(_) => Track::Vcpu { machine, cpu },
            None => Track::Cpu { machine, cpu },
        }
    })
}

/// The inputs whose events no CPU's bars stand for.
fn events(stage: &Stage, machine: usize) -> impl Iterator<Item = Track> {
    let has_own = |&input: &usize| {
        let (about, survey) = (stage.inputs[input].about(), &stage.alignment.inputs[input].survey);
        let mut recorded = about.kinds.iter().zip(&survey.events_by_kind).filter(|&(_, &count)| count > 0);
        survey.span.is_some()
            && recorded.any(|(kind, _)| survey.cpus.is_empty() || Style::of(about, kind) != Style::Kernel)
    };
    stage.inputs_of(machine).filter(has_own).map(|input| Track::Events { input })
}

/// The busiest first.
fn threads(states: &States, machine: usize) -> impl Iterator<Item = Track> {
    let history = states.history(machine);
    let mut busy = BTreeMap::<Tid, u64>::new();
    for life in history.lives() {
        *busy.entry(history.thread(life).0).or_default() += history.time_on_cpus(life);
    }
    let ordered: BTreeSet<_> = busy.into_iter().map(|(tid, time)| (Reverse(time), tid)).collect();
    ordered.into_iter().map(move |(_, tid)| Track::Thread { machine, tid })
}

pub fn usual_tracks(states: &States) -> Vec<Track> {
    let stage = states.stage;
    let machines = &stage.alignment.machines;
    let is_innermost = |machine| machines.iter().all(|other| other.parent != Some(machine));
    let of_machine = |machine| {
        let count = if is_innermost(machine) { USUAL_THREADS / machines.len() } else { 0 };
        cpus(stage, machine).chain(events(stage, machine)).chain(threads(states, machine).take(count))
    };
    (0..machines.len()).flat_map(of_machine).collect()
}

pub fn catalogue(stage: &Stage) -> Result<Value, Error> {
    let states = States::of(stage)?;
    let machines = 0..stage.alignment.machines.len();
    let also_alone = |track: Track| match track {
        Track::Vcpu { machine, cpu } => vec![track, Track::Cpu { machine, cpu }],
        _ => vec![track],
    };
    let fixed = machines
        .clone()
        .flat_map(|machine| cpus(stage, machine).flat_map(also_alone).chain(events(stage, machine)));
    let entry = |track: Track| {
        let (name, detail) = track.title(&states);
        let detail = if let Track::Vcpu { .. } = track { "above its host's thread" } else { &detail };
        json!({"track": track.parts(stage), "name": name, "detail": detail})
    };
    Ok(fixed.chain(machines.flat_map(|machine| threads(&states, machine))).map(entry).collect())
}

/// For each input, its recorded kinds by name, with their numeric fields.
pub fn kinds(stage: &Stage) -> Result<Value, Error> {
    let of_input = |input: usize| {
        let source = &*stage.inputs[input].source;
        let mut numeric = BTreeSet::new();
        scan(source, |_, block| numeric_fields(source, block), |found| numeric.extend(found))?;
        let counts = &stage.alignment.inputs[input].survey.events_by_kind;
        let mut by_name = BTreeMap::<&str, (u64, Vec<&str>)>::new();
        for (index, kind) in source.about().kinds.iter().enumerate().filter(|&(index, _)| counts[index] > 0) {
            let (count, numbers) = by_name.entry(&kind.name).or_default();
            *count += counts[index];
            *numbers =
                numeric.range((index, 0)..(index + 1, 0)).map(|&(_, field)| &*kind.fields[field]).collect();
        }
        let entry = |(name, (count, numbers))| json!({"name": name, "count": count, "numbers": numbers});
        Ok(by_name.into_iter().map(entry).collect::<Value>())
    };
    (0..stage.inputs.len()).map(of_input).collect()
}

/// Each kind and field that is a number in the block's first event of that kind.
fn numeric_fields(source: &dyn Source, block: &Block) -> Vec<(usize, usize)> {
    let mut seen = vec![false; source.about().kinds.len()];
    let firsts =
        block.events().filter(|event| !std::mem::replace(&mut seen[event.record.kind as usize], true));
    let fields = firsts.flat_map(|event| {
        let numeric = (0..source.kind(event).fields.len())
            .filter(move |&field| number(&source.field(event, field)).is_some());
        numeric.map(move |field| (event.record.kind as usize, field))
    });
    fields.collect()
}
