//! The spans that `why` explains when it is given a thread and a time range, and no kind of span.

use std::collections::BTreeSet;

use syncline_event::text::printable;
use syncline_execution::{Execution, Model, Period, Status};
use syncline_latency::Span;
use syncline_timeline::{Filter, Timeline};

use crate::error::{Error, Result, require};

/// A span for each of the filter's ranges, the longest first.
pub(crate) fn thread_spans(
    timeline: &Timeline,
    execution: Execution<'_>,
    filter: &Filter,
) -> Result<Vec<Span>> {
    require!(
        !filter.threads.is_empty(),
        "say what to explain: a kind of span, such as --timers, or a --thread with --from and --to. `syncline latency` lists the kinds."
    );
    let of_events = Filter { ranges: None, machines: Vec::new(), threads: Vec::new(), ..filter.clone() };
    require!(
        timeline.select(&of_events)?.wants_everything(),
        "filters on CPUs and events need a kind of span. A thread is chosen with --thread and --machine."
    );
    let (selection, machines) = (timeline.select(filter)?, timeline.matching_machines(&filter.machines)?);
    let periods = |recorded: Option<Period>| match &filter.ranges {
        Some(ranges) => ranges.iter().map(|range| Period::new(*range.start(), *range.end())).collect(),
        None => Vec::from_iter(recorded),
    };
    let (outline, mut found) = (execution.outline(), Vec::new());
    for (index, machine) in outline.machines.iter().enumerate().filter(|&(index, _)| machines[index]) {
        let tasks = (0..).zip(&machine.tasks).skip(1);
        let wanted = tasks.filter(|(_, task)| selection.wants_named_thread(Some(task.tid), Some(&task.name)));
        found.extend(wanted.map(|(id, _)| (index, id)));
    }
    if found.len() > 1 {
        let those_that_ran = |model: &Model, periods: &[Period]| {
            let ran = |&(machine, task): &(usize, u32)| {
                let mut statuses =
                    periods.iter().flat_map(|&it| model.machines[machine].task(task).statuses.slices(it));
                statuses.any(|(_, status)| matches!(status, Status::On(_)))
            };
            Ok::<_, Error>(Vec::from_iter(found.iter().copied().filter(ran)))
        };
        let mut ran = BTreeSet::new();
        execution.sweep(&Period::united(periods(Some(Period::ALWAYS))), those_that_ran, |more| {
            ran.extend(more);
            Ok(())
        })?;
        found.retain(|it| ran.is_empty() || ran.contains(it));
    }
    let name = |&(machine, task): &(usize, u32)| {
        let (machine, task) = (&outline.machines[machine], outline.machines[machine].task(task));
        format!("{}-{} on {}", task.name, task.tid, machine.name)
    };
    let names: Vec<String> = found.iter().take(8).map(name).collect();
    require!(
        found.len() < 2,
        "{} threads match, among them {}. Give one id and --machine, and if the id was used again, --from and --to.",
        found.len(),
        printable(&names.join(", "))
    );
    let Some((machine, task)) = found.pop() else {
        return Err(Error::usage(
            "no kernel trace shows that thread. Record sched:sched_switch and sched:sched_waking on its machine.",
        ));
    };
    let spans = periods(outline.machines[machine].span)
        .into_iter()
        .map(|it| Span::of_thread(execution, machine, task, it));
    let mut spans = spans.collect::<Result<Vec<_>, _>>()?;
    spans.sort_by_key(|span| std::cmp::Reverse(span.length()));
    Ok(spans)
}
