//! System calls, from their entry to their exit.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Time;
use syncline_event::{Tid, Value};
use syncline_execution::{Listed, Period, main_trace};
use syncline_kernel::{SyscallName, Topic, Vocabulary};
use syncline_timeline::{Entry, Error, Selection, Timeline};

use super::edges::Losses;
use super::{Collector, recorded_kinds};
use crate::Lengths;

impl Collector<'_> {
    pub(super) fn syscalls(&mut self) -> Result<(), Error> {
        let (timeline, vocabularies) = (self.scope.timeline, self.scope.vocabularies());
        let (kinds, losses) = (kinds(timeline, &vocabularies), Losses::of(timeline));
        self.scope.check_fields(self.scope.fields_of(&kinds))?;
        let (mut open, mut native) = (FxHashMap::default(), FxHashSet::default());
        timeline.visit(&Selection::of_kinds(kinds), |entry| {
            let Some(edge) = self.edge(&entry).filter(|edge| edge.tid.is_some()) else {
                return Ok::<(), Error>(());
            };
            let (vocabulary, thread) = (&vocabularies[edge.input], (edge.input, edge.tid));
            match vocabulary.syscall_name(entry.source(), entry.event) {
                Some(name) => {
                    if !native.contains(&thread) && !may_be_32_bit(&entry) {
                        native.insert(thread);
                    }
                    let architecture = vocabulary.architecture().filter(|_| native.contains(&thread));
                    let name = self.intern(&spelled(name, architecture));
                    self.findings.incomplete.no_end +=
                        open.insert(thread, (name, edge)).map_or(0, |it| self.weight(&it.1));
                }
                None => match open.remove(&thread) {
                    Some((name, begin)) => self.add_pair(&name, None, (begin, edge), &losses),
                    None => self.findings.incomplete.no_begin += self.weight(&edge),
                },
            }
            Ok(())
        })?;
        self.findings.incomplete.no_end += open.values().map(|(_, edge)| self.weight(edge)).sum::<u64>();
        Ok(())
    }
}

/// For each input, the kinds of event that enter or leave the calls.
fn kinds(timeline: &Timeline, vocabularies: &[Vocabulary]) -> Vec<Vec<bool>> {
    const TOPICS: [Topic; 2] = [Topic::SyscallEnter, Topic::SyscallExit];
    let machines = 0..timeline.alignment.machines.len();
    let main: Vec<_> =
        machines.map(|it| main_trace(timeline.inputs, timeline.alignment, it, &TOPICS)).collect();
    let is_raw = |name: &str| matches!(name.rsplit(':').next(), Some("sys_enter" | "sys_exit"));
    let raw = recorded_kinds(timeline, |_, _, kind| is_raw(&kind.name));
    let has_raw: Vec<bool> = raw.iter().map(|kinds| kinds.contains(&true)).collect();
    // A trace with both families has each call twice.
    recorded_kinds(timeline, |input, id, kind| {
        main.contains(&Some(input))
            && vocabularies[input].topic(id).is_some_and(|topic| TOPICS.contains(&topic))
            && is_raw(&kind.name) == has_raw[input]
    })
}

/// Finds only the lengths of the calls, from events that a sweep lists. That spares a pass over the traces.
pub(crate) struct ListedSyscalls {
    vocabularies: Vec<Vocabulary>,
    losses: Losses,
    /// When the call that each thread of each input is in began. An entry stays between calls, as removing it is slow.
    open: FxHashMap<(usize, Tid), Option<Time>>,
    lengths: Lengths,
    /// How many entries and exits have yet to be paired.
    unseen: u64,
}

impl ListedSyscalls {
    /// With the kinds of event that the sweep must list.
    pub fn new(timeline: &Timeline) -> (Self, Vec<Vec<bool>>) {
        let vocabularies: Vec<_> =
            timeline.inputs.iter().map(|input| Vocabulary::of(&*input.source)).collect();
        let kinds = kinds(timeline, &vocabularies);
        let counts = timeline.alignment.inputs.iter().zip(&kinds);
        let counts = counts.flat_map(|(aligned, kinds)| aligned.survey.events_by_kind.iter().zip(kinds));
        let unseen = counts.filter(|(_, is_listed)| **is_listed).map(|(count, _)| count).sum();
        let (open, lengths) = Default::default();
        (Self { vocabularies, losses: Losses::of(timeline), open, lengths, unseen }, kinds)
    }

    /// Each input's events must come in order of time.
    pub fn add(&mut self, Listed { time, input, kind, tid }: Listed) {
        let Some(tid) = tid else { return };
        self.unseen -= 1;
        let open = self.open.entry((input, tid)).or_default();
        if self.vocabularies[input].topic(kind) == Some(Topic::SyscallEnter) {
            *open = Some(time);
        } else if let Some(begin) = open.take()
            && !self.losses.cut(input, Period::new(begin, time))
        {
            self.lengths.add(Period::new(begin, time).length());
        }
    }

    /// `None` if the model does not read some of the events, or if they do not name their threads.
    pub fn finish(mut self) -> Option<Lengths> {
        self.lengths.compact();
        (self.unseen == 0).then_some(self.lengths)
    }
}

/// A 32-bit program's calls have other numbers, and only the width of their arguments tells them apart.
fn may_be_32_bit(entry: &Entry) -> bool {
    let arguments = entry.kind().field_index("args").map(|index| entry.source().field(entry.event, index));
    let Some(Value::List(arguments)) = arguments else { return false };
    arguments.iter().filter_map(Value::as_integer).all(|argument| u32::try_from(argument).is_ok())
}

fn spelled<'a>(name: SyscallName<'a>, architecture: Option<&str>) -> Cow<'a, str> {
    let number = match name {
        SyscallName::Named(name) => return name.into(),
        SyscallName::Numbered(number) => number,
    };
    let known = usize::try_from(number).ok().and_then(|number| match architecture? {
        "x86_64" => ::syscalls::x86_64::Sysno::new(number).map(|call| call.name()),
        "aarch64" => ::syscalls::aarch64::Sysno::new(number).map(|call| call.name()),
        _ => None,
    });
    known.map_or_else(|| format!("system call {number}").into(), Cow::Borrowed)
}
