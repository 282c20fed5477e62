//! Which events are wanted.

use std::ops::RangeInclusive;

use regex::bytes::Regex;
use syncline_clock::{Interval, Time};
use syncline_event::{EventKind, KindId, Tid};

use crate::expression::Expression;
use crate::pattern::{glob, regex, suggestion};
use crate::threads::ThreadChoice;
use crate::{Entry, Error, Timeline};

/// An event must meet every part. A list is met by any of its members, and by every event if it is empty.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// `None` for all of time, which alone includes events with no stamp.
    pub ranges: Option<Vec<RangeInclusive<Time>>>,
    /// Indices into [`Timeline::inputs`].
    pub inputs: Vec<usize>,
    /// Globs for the names of machines.
    pub machines: Vec<String>,
    pub cpus: Vec<RangeInclusive<u32>>,
    /// Thread ids, or globs for the names of threads.
    pub threads: Vec<String>,
    /// Globs for `name`, `system` or `system:name`.
    pub events: Vec<String>,
    /// Globs, like `events`, for what to leave out.
    pub skipped_events: Vec<String>,
    /// A condition on fields, such as `next_pid == 42 && prev_comm ~ "worker*"`.
    pub expression: Option<String>,
    /// A regular expression for the event's text.
    pub text: Option<String>,
}

/// A [`Filter`] that was checked against a timeline's inputs. The default selects every event.
#[derive(Default)]
pub struct Selection {
    /// In order, and apart from each other.
    ranges: Option<Vec<RangeInclusive<Time>>>,
    /// For each input, whether each of its kinds is wanted.
    kinds: Option<Vec<Vec<bool>>>,
    cpus: Vec<RangeInclusive<u32>>,
    threads: ThreadChoice,
    expression: Option<Expression>,
    text: Option<Regex>,
}

impl Timeline<'_> {
    /// Fails on a machine, CPU, thread, event or field that no input has, and on a comparison that can never
    /// hold, so that a typo gives no empty result.
    pub fn select(&self, filter: &Filter) -> Result<Selection, Error> {
        let machines = self.matching_machines(&filter.machines)?;
        let (events, skipped) =
            (self.event_globs(&filter.events)?, self.event_globs(&filter.skipped_events)?);
        let kinds_of = |(index, aligned): (usize, &syncline_align::Aligned)| {
            let chosen =
                machines[aligned.machine] && (filter.inputs.is_empty() || filter.inputs.contains(&index));
            let wanted = |(kind, &count)| {
                let is_named = |glob: &Regex| names(glob, kind);
                chosen
                    && count > 0
                    && (events.is_empty() || events.iter().any(is_named))
                    && !skipped.iter().any(is_named)
            };
            self.inputs[index].about().kinds.iter().zip(&aligned.survey.events_by_kind).map(wanted).collect()
        };
        let narrows = !(filter.inputs.is_empty()
            && filter.machines.is_empty()
            && events.is_empty()
            && skipped.is_empty());
        self.check_cpus(&filter.cpus)?;
        Ok(Selection {
            ranges: filter.ranges.clone().map(united),
            kinds: narrows.then(|| self.alignment.inputs.iter().enumerate().map(kinds_of).collect()),
            cpus: filter.cpus.clone(),
            threads: ThreadChoice::new(&filter.threads, self)?,
            expression: filter
                .expression
                .as_deref()
                .map(|text| Expression::compile(text, self))
                .transpose()?,
            text: filter.text.as_deref().map(regex).transpose()?,
        })
    }

    /// The kinds of which some event was recorded.
    pub(crate) fn recorded_kinds(&self) -> impl Iterator<Item = &EventKind> {
        self.inputs.iter().zip(&self.alignment.inputs).flat_map(|(input, aligned)| {
            let counted = input.about().kinds.iter().zip(&aligned.survey.events_by_kind);
            counted.filter(|(_, count)| **count > 0).map(|(kind, _)| kind)
        })
    }

    /// Whether each machine is named by one of `patterns`; all are if there is none.
    pub fn matching_machines(&self, patterns: &[String]) -> Result<Vec<bool>, Error> {
        let names = || self.alignment.machines.iter().map(|machine| machine.name.as_str());
        let mut wanted = vec![patterns.is_empty(); self.alignment.machines.len()];
        for pattern in patterns {
            let glob = glob(pattern)?;
            if !names().any(|name| glob.is_match(name.as_bytes())) {
                return Err(Error::usage(format!(
                    "no machine is called `{pattern}`. {}",
                    suggestion(pattern, names())
                )));
            }
            wanted
                .iter_mut()
                .zip(names())
                .for_each(|(wanted, name)| *wanted |= glob.is_match(name.as_bytes()));
        }
        Ok(wanted)
    }

    fn event_globs(&self, patterns: &[String]) -> Result<Vec<Regex>, Error> {
        let compile = |pattern: &String| {
            let glob = glob(pattern)?;
            if self.recorded_kinds().any(|kind| names(&glob, kind)) {
                return Ok(glob);
            }
            let hint = suggestion(pattern, self.recorded_kinds().map(|kind| kind.name.as_str()));
            Err(Error::usage(format!("no recorded event is called `{pattern}`. {hint}")))
        };
        patterns.iter().map(compile).collect()
    }

    fn check_cpus(&self, cpus: &[RangeInclusive<u32>]) -> Result<(), Error> {
        let mut recorded = self.alignment.inputs.iter().flat_map(|input| input.survey.cpus.keys());
        if cpus.is_empty() || recorded.any(|cpu| cpus.iter().any(|range| range.contains(cpu))) {
            return Ok(());
        }
        Err(Error::usage("no event is on those CPUs. `syncline info` lists each input's."))
    }
}

fn names(glob: &Regex, kind: &EventKind) -> bool {
    let matches = |name: &str| glob.is_match(name.as_bytes());
    let in_system = |separator| matches(&format!("{}{separator}{}", kind.system, kind.name));
    matches(&kind.name)
        || (!kind.system.is_empty() && (matches(&kind.system) || in_system(':') || in_system('/')))
}

/// The same instants, as ranges in order that do not overlap.
pub(crate) fn united(ranges: Vec<RangeInclusive<Time>>) -> Vec<RangeInclusive<Time>> {
    let ends = ranges
        .into_iter()
        .filter(|range| !range.is_empty())
        .map(|range| Interval::new(*range.start(), *range.end()));
    Interval::merged(ends).into_iter().map(|range| range.start..=range.end).collect()
}

impl Selection {
    /// The selected times, in order and apart from each other. `None` for all of time.
    pub fn ranges(&self) -> Option<&[RangeInclusive<Time>]> {
        self.ranges.as_deref()
    }

    /// Every event of the kinds that are true, by input and kind.
    pub fn of_kinds(kinds: Vec<Vec<bool>>) -> Self {
        Self { kinds: Some(kinds), ..Self::default() }
    }

    /// Only those of its events whose kinds are true, by input and kind.
    pub fn with_kinds(mut self, mut kinds: Vec<Vec<bool>>) -> Self {
        let own = self.kinds.iter().flatten().flatten();
        kinds.iter_mut().flatten().zip(own).for_each(|(wanted, own)| *wanted &= own);
        self.kinds = Some(kinds);
        self
    }

    pub fn wants_everything(&self) -> bool {
        let Self { ranges, kinds, cpus, threads, expression, text } = self;
        ranges.is_none()
            && kinds.is_none()
            && cpus.is_empty()
            && threads.is_empty()
            && expression.is_none()
            && text.is_none()
    }

    /// Whether every event of this kind is selected, within the selected times and CPUs.
    pub fn keeps_all_of(&self, input: usize, kind: KindId) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds[input][kind as usize])
            && self.threads.is_empty()
            && self.expression.is_none()
            && self.text.is_none()
    }

    pub fn keeps_all_cpus(&self) -> bool {
        self.cpus.is_empty()
    }

    pub(crate) fn wants_input(&self, input: usize) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds[input].contains(&true))
    }

    /// Whether events between these times, and on this CPU if it is known, may be selected.
    pub fn wants_block(&self, span: Option<(Time, Time)>, only_cpu: Option<u32>) -> bool {
        self.overlaps(span) && (only_cpu.is_none() || self.wants_cpu(only_cpu))
    }

    /// `text` is scratch space.
    pub fn wants(&self, entry: &Entry, text: &mut Vec<u8>) -> bool {
        let record = entry.event.record;
        self.kinds.as_ref().is_none_or(|kinds| kinds[entry.position.input][record.kind as usize])
            && self.overlaps(entry.placed.map(|placed| (placed.time, placed.time)))
            && self.wants_cpu(record.cpu)
            && (self.threads.is_empty() || self.threads.lists_thread_of(entry))
            && self.expression.as_ref().is_none_or(|expression| expression.holds(entry))
            && self.text.as_ref().is_none_or(|pattern| {
                text.clear();
                entry.source().write_text(entry.event, text);
                pattern.is_match(text)
            })
    }

    fn overlaps(&self, span: Option<(Time, Time)>) -> bool {
        let Some(ranges) = &self.ranges else { return true };
        span.is_some_and(|(first, last)| {
            ranges
                .get(ranges.partition_point(|range| *range.end() < first))
                .is_some_and(|range| *range.start() <= last)
        })
    }

    pub fn wants_cpu(&self, cpu: Option<u32>) -> bool {
        self.cpus.is_empty() || cpu.is_some_and(|cpu| self.cpus.iter().any(|range| range.contains(&cpu)))
    }

    /// Whether the filter lists this thread.
    pub fn wants_named_thread(&self, tid: Option<Tid>, name: Option<&str>) -> bool {
        self.threads.lists(tid, name)
    }
}
