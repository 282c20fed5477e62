//! The steps of an input's wall clock that some input records, whatever its own alignment shows.

use syncline_clock::{Interval, Ticks};
use syncline_event::{ClockKind, Reading};

use super::history::{History, Origin};
use super::survey::WallSurvey;
use crate::facts::SpanStamps;
use crate::graph::Graph;
use crate::ids::InputId;
use crate::inputs::{Inputs, Trace};

#[derive(Clone, Copy)]
pub(crate) struct KnownStep {
    /// Every reading that the clock can have shown just before the step or just after it.
    pub readings: Interval,
    /// In nanoseconds, and negative for a step back. If it is not known, it is taken to go back over all `readings`.
    pub size: Ticks,
}

impl KnownStep {
    fn back_over(readings: Interval) -> Self {
        Self { readings, size: Ticks(-readings.length().0) }
    }
}

/// For each input that a wall clock stamped: the steps that are recorded of its machine, on its own stamps.
pub(crate) fn known_steps(inputs: &Inputs<'_>, graph: &Graph, wall: &WallSurvey) -> Vec<Vec<KnownStep>> {
    let logged = wall.histories.iter().filter(|history| history.origin == Origin::ClockLog);
    let mut recorded: Vec<(InputId, Vec<KnownStep>)> =
        logged.map(|history| (history.on.input, in_history(history))).collect();
    let stamped = inputs.such(|trace| trace.is_wall_stamped());
    recorded.extend(stamped.iter().map(|&input| (input, in_own_stamps(&inputs[input]))));
    recorded.retain(|(_, steps)| !steps.is_empty());

    let mut all = vec![Vec::new(); inputs.traces.len()];
    for input in stamped {
        let start = inputs[input].span().unwrap_or_default().start;
        let dated = wall.dated.get(&input).and_then(|dated| dated.as_ref().ok());
        let shift = dated.map_or(0, |dated| dated.shifts.at(0, start));
        let steps = recorded.iter().filter(|(other, _)| graph.machines.together(input, *other));
        let shifted = |step: &KnownStep| KnownStep {
            readings: step.readings.map(|utc| utc.saturating_sub(shift)),
            ..*step
        };
        all[input.0] = steps.flat_map(|(_, steps)| steps).map(shifted).collect();
    }
    all
}

fn in_history(history: &History) -> Vec<KnownStep> {
    let steps = history.steps.iter().filter_map(|step| {
        let beside = history.epochs.iter().filter(|epoch| epoch.possible.overlaps(step.within));
        let readings = Interval::around(
            beside.flat_map(|epoch| [step.within.start, step.within.end].map(|time| epoch.wall_at(time))),
        )?;
        Some(step.size.map_or(KnownStep::back_over(readings), |size| KnownStep { readings, size }))
    });
    steps.collect()
}

/// Where a span ends before it begins, or where a journal's wall clock changes against its monotonic one.
fn in_own_stamps(trace: &Trace<'_>) -> Vec<KnownStep> {
    let (declared, has_one_boot) = (&trace.about().declared, trace.about().machine.boot_id.is_some());
    let mut readings: Vec<&Reading> =
        declared.readings.iter().filter(|each| has_one_boot && each.clock == ClockKind::Monotonic).collect();
    readings.sort_unstable_by_key(|each| each.value);
    let changes = readings.array_windows().filter_map(|[old, new]| {
        let (from, to, elapsed) = (old.before.get(), new.before.get(), new.value.saturating_sub(old.value));
        let size = Ticks((to - from).saturating_sub(elapsed));
        let readings =
            Interval::around([from, from.saturating_add(elapsed), to.saturating_sub(elapsed), to])?;
        (size.0.saturating_abs() > old.after.get() - from).then_some(KnownStep { readings, size })
    });
    // Such a span also lasted some time, which makes the step that much greater.
    let spans = trace.facts::<SpanStamps>().into_iter().flat_map(|spans| &spans.0);
    let longest = spans.map(|span| span.length()).max().unwrap_or(Ticks(0));
    let reversed = declared.steps.iter().filter(|step| step.clock == ClockKind::Realtime);
    reversed
        .map(|step| {
            KnownStep::back_over(
                Interval::new(step.after.get(), step.before.get()).widened(longest + Ticks(1)),
            )
        })
        .chain(changes)
        .collect()
}
