//! Which events are wanted.

use std::ops::RangeInclusive;

use regex::bytes::Regex;
use syncline_clock::{Interval, Time};
use syncline_event::EventKind;

use crate::expression::Expression;
use crate::pattern::{glob, regex, suggestion};
use crate::thread_choice::ThreadChoice;
use crate::{Entry, Error, Selection, Timeline};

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
        let any_event = |kinds, test: &(dyn Fn(&Entry) -> bool + Sync)| {
            self.any(&Selection { kinds, ..Selection::default() }, test)
        };
        Ok(Selection {
            ranges: filter.ranges.clone().map(united),
            kinds: narrows.then(|| self.alignment.inputs.iter().enumerate().map(kinds_of).collect()),
            cpus: filter.cpus.clone(),
            threads: ThreadChoice::new(&filter.threads, self, &any_event)?,
            expression: filter
                .expression
                .as_deref()
                .map(|text| Expression::compile(text, self, &any_event))
                .transpose()?,
            text: filter.text.as_deref().map(regex).transpose()?,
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
