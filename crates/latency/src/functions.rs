//! Where perf's samples of each cause's task fell.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use syncline_clock::Time;
use syncline_event::SortShort;
use syncline_timeline::{Error, Filter};

use crate::{Explainer, Explanation, Function, Kind};

impl Explainer<'_> {
    /// Fills in the causes' `functions`, reading the samples once for all.
    pub fn add_functions(&self, explanations: &mut [Explanation]) -> Result<(), Error> {
        let ranges = explanations.iter().map(|it| Time(it.span.begin)..=Time(it.span.end)).collect();
        let selection = self.timeline.select(&Filter { ranges: Some(ranges), ..Filter::default() })?;
        let mut samples = Vec::new();
        self.timeline.visit(&selection.with_kinds(self.timeline.sample_kinds()), |entry| {
            let function = entry.call_chain().into_iter().next();
            samples.extend(
                function.map(|it| (entry.position.time.0, entry.machine(), entry.event.record.tid, it)),
            );
            Ok::<(), Error>(())
        })?;
        for Explanation { span, path, causes, .. } in explanations {
            let mut counts = BTreeMap::<(usize, &str), u64>::new();
            let later = &samples[samples.partition_point(|sample| sample.0 < span.begin)..];
            for (time, machine, tid, function) in later.iter().take_while(|sample| sample.0 < span.end) {
                let Some(step) = path.get(path.partition_point(|step| step.to <= *time)) else { continue };
                let is_holder = step.holder.machine == self.execution.outline().machines[*machine].name
                    && step.holder.tid == *tid;
                let had_cpu = matches!(step.kind, Kind::Running | Kind::Preempting | Kind::Hypervisor);
                let cause = causes.iter().position(|it| {
                    (it.kind, &it.holder.machine, &it.holder.comm)
                        == (step.kind, &step.holder.machine, &step.holder.comm)
                        && it.holder.tid.is_none_or(|own| Some(own) == *tid)
                });
                if let Some(cause) = cause.filter(|_| is_holder && had_cpu) {
                    *counts.entry((cause, function)).or_default() += 1;
                }
            }
            for ((cause, name), samples) in counts {
                causes[cause].functions.push(Function { name: name.into(), samples });
            }
            causes
                .iter_mut()
                .for_each(|cause| cause.functions.sort_short_by_key(|function| Reverse(function.samples)));
        }
        Ok(())
    }
}
