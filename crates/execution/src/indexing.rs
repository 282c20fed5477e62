//! Builds the [`Index`] from the summaries of the traces.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use syncline_align::Alignment;
use syncline_clock::Time;
use syncline_event::{Input, ReadError};

use crate::machine_index::MachineIndex;
use crate::reader::Reader;
use crate::summary::Summary;
use crate::trace::Trace;
use crate::vm::{Wakeups, count_wakeups, find_guests, has_undecided_monitors, mark_monitors_by_wakeups};
use crate::{Execution, Identity, Index, MainTraces, Model, Period, Summaries};

/// A window costs some time for each CPU, task and cell, whatever its length. It holds at least this many
/// events for each, so that the cost stays a small share.
const EVENTS_PER_CPU: u64 = 16 << 10;
const EVENTS_PER_TASK: u64 = 32;
const CELLS_PER_WINDOW: u64 = 8;
/// Neighbouring windows both read the cell between them, so a window takes more cells while it stays this small.
const SMALL_WINDOW_EVENTS: u64 = 1 << 20;
const CELLS_PER_SMALL_WINDOW: u64 = 32;
pub(crate) const FEWEST_WINDOW_EVENTS: u64 = 256 << 10;

impl Index {
    /// Reads each kernel trace that it needs.
    pub fn build(inputs: &[Input], alignment: &Alignment) -> Result<Self, ReadError> {
        Self::from_summaries(inputs, alignment, Summaries::default())
    }

    /// Reads a kernel trace only if `summaries` has not observed it, or if its CPUs have clocks of their own.
    ///
    /// It also reads the parts in which tracing may have been paused, and a host's trace if only its wake-ups
    /// can tell which guest a thread of QEMU serves.
    pub fn from_summaries(
        inputs: &[Input],
        alignment: &Alignment,
        mut summaries: Summaries,
    ) -> Result<Self, ReadError> {
        let granularity = summaries.granularity;
        let window_events = granularity.window_events.unwrap_or(FEWEST_WINDOW_EVENTS);
        let chosen: Vec<_> =
            (0..alignment.machines.len()).map(|it| MainTraces::of(inputs, alignment, it)).collect();
        let used = BTreeSet::from_iter(chosen.iter().flat_map(|it| it.all()).flatten());
        let observed: Vec<_> = used.into_iter().map(|input| (input, summaries.take(input))).collect();
        drop(summaries);
        let traces = observed.into_par_iter().map(|(input, observed)| {
            let summary =
                Summary::of(&*inputs[input].source, &alignment.inputs[input], observed, granularity)?;
            Trace::new(Reader::new(inputs, alignment, input), input, summary, window_events)
        });
        let mut by_machine: Vec<BTreeMap<usize, Trace>> = chosen.iter().map(|_| BTreeMap::new()).collect();
        for trace in traces.collect::<Vec<_>>() {
            trace?
                .into_iter()
                .for_each(|it| _ = by_machine[alignment.inputs[it.input].machine].insert(it.input, it));
        }
        let mut machines: Vec<_> =
            chosen.into_iter().zip(by_machine).map(|(a, b)| MachineIndex::new(a, b)).collect();
        let (outline, counts) = (outline(inputs, alignment, &mut machines), counts(&machines));
        let mut index = Self { outline, machines, counts, window_events };
        if granularity.window_events.is_none() {
            index.window_events = index.suitable_window_events();
        }

        let untraced = Execution::new(inputs, alignment, &index).untraced_gaps()?;
        if untraced.iter().any(|gaps| !gaps.is_empty()) {
            for (machine, gaps) in index.machines.iter_mut().zip(&untraced) {
                let traces = machine.traces.iter_mut();
                traces.for_each(|(&input, trace)| {
                    trace.set_untraced(Reader::new(inputs, alignment, input), gaps)
                });
            }
            index.outline = self::outline(inputs, alignment, &mut index.machines);
        }
        for host in 0..index.machines.len() {
            if has_undecided_monitors(&index.outline.machines[host]) {
                let mut wakeups = Wakeups::default();
                Execution::new(inputs, alignment, &index).of_machine(host).sweep(
                    &[Period::ALWAYS],
                    |model, _| Ok::<_, ReadError>(count_wakeups(&model.machines[host], model.period)),
                    |more| {
                        more.into_iter().for_each(|(pair, count)| *wakeups.entry(pair).or_default() += count);
                        Ok(())
                    },
                )?;
                mark_monitors_by_wakeups(&mut index.outline.machines[host], &wakeups);
            }
        }
        Ok(index)
    }

    fn suitable_window_events(&self) -> u64 {
        let traces = || self.machines.iter().flat_map(|machine| machine.traces.values());
        let cpus: usize = traces().map(|trace| trace.cpus.len()).sum();
        let tasks: usize = self.outline.machines.iter().map(|machine| machine.tasks.len()).sum();
        let cells = traces().map(|trace| &trace.checkpoints.cells);
        let per_cell: u64 =
            cells.map(|it| it.iter().map(|(_, events)| events).sum::<u64>() / it.len().max(1) as u64).sum();
        let least = [
            cpus as u64 * EVENTS_PER_CPU,
            tasks as u64 * EVENTS_PER_TASK,
            per_cell * CELLS_PER_WINDOW,
            (per_cell * CELLS_PER_SMALL_WINDOW).min(SMALL_WINDOW_EVENTS),
        ];
        least.into_iter().fold(FEWEST_WINDOW_EVENTS, u64::max)
    }
}

/// The model with empty tracks.
fn outline(inputs: &[Input], alignment: &Alignment, machines: &mut [MachineIndex]) -> Model {
    let period = Period::new(Time(0), Time(0));
    let mut model = Model { unit: alignment.unit, period, machines: Vec::new(), vms: Vec::new() };
    let outlines =
        machines.par_iter_mut().enumerate().map(|(index, it)| it.outline(inputs, alignment, index));
    for (index, mut machine) in outlines.collect::<Vec<_>>().into_iter().enumerate() {
        let own_vm = model.vms.iter().find(|vm| vm.identity == Identity::Traced(index));
        for &(cpu, thread) in own_vm.into_iter().flat_map(|vm| &vm.vcpus) {
            machine.cpus.entry(cpu).or_default().thread = Some(thread);
        }
        find_guests(inputs, alignment, index, &mut machine, &mut model.vms);
        model.machines.push(machine);
    }
    model
}

/// A window that ends in the middle of a cell needs no further cell as its margin.
fn counts(machines: &[MachineIndex]) -> Vec<(Time, u64)> {
    let mut counts = Vec::new();
    for trace in machines.iter().flat_map(|machine| machine.traces.values()) {
        let cells = &trace.checkpoints.cells;
        let ends = cells.iter().skip(1).map(|&(start, _)| start).chain([trace.span.end]);
        let middle = |start: Time, end: Time| Time(start.max(trace.span.start).0.midpoint(end.0));
        counts.extend(cells.iter().zip(ends).map(|(&(start, events), end)| (middle(start, end), events)));
    }
    counts.sort_unstable();
    let mut total = 0;
    counts.iter_mut().for_each(|(_, events)| (total, *events) = (total + *events, total + *events));
    counts
}
