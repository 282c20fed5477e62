//! The steps of an input's wall clock that some input records or some link shows, whatever its other links show.

use syncline_clock::{Curve, Interval, Ticks};
use syncline_event::{ClockKind, Reading};

use super::histories::declared;
use super::history::{History, Origin};
use super::survey::WallSurvey;
use crate::drift::brief_slews;
use crate::edge::Edge;
use crate::facts::{SpanStamps, TcpJumps};
use crate::graph::Graph;
use crate::ids::{InputId, Pair};
use crate::inputs::{Inputs, Trace};

#[derive(Clone, Copy)]
pub(crate) struct KnownStep {
    /// Every reading that the clock can have shown just before the step or just after it.
    pub readings: Interval,
    pub change: Change,
    /// Whether its machine has a clock log that did not see it. It then happened before or after that log.
    pub is_unlogged: bool,
    /// The link that shows it, unless it was recorded. It can then be a step of that link's other clock. A log's order
    /// and a capture's TCP timestamps count as a link with itself.
    pub shown_by: Option<Pair>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    /// In nanoseconds, and negative for a step back.
    By(Ticks),
    /// A slew, or a step that a link could not measure.
    Unmeasured,
    /// It was undone within its readings, outside of which the clock is as it was.
    Undone,
}

impl KnownStep {
    /// As another clock sees it: on readings that `to_other` gives, and with its size multiplied by `factor`.
    pub fn converted(&self, to_other: &Curve, factor: f64) -> Self {
        let change = self.size().map_or(self.change, |size| Change::By(size.scaled(factor)));
        Self { readings: self.readings.map(|reading| to_other.at(reading)), change, ..*self }
    }

    pub fn size(&self) -> Option<Ticks> {
        match self.change {
            Change::By(size) => Some(size),
            Change::Unmeasured | Change::Undone => None,
        }
    }

    fn shifted(&self, shift: i64) -> Self {
        Self { readings: self.readings.map(|reading| reading.saturating_add(shift)), ..*self }
    }

    /// How long the readings are that it makes the clock show twice.
    pub fn repeated(&self) -> Ticks {
        Ticks(self.size().map_or(0, |size| size.0.saturating_neg().max(0)))
    }

    /// For a recorded step of unknown size, which at worst goes back over all `readings`.
    fn back_over(readings: Interval) -> Self {
        Self::recorded(readings, Ticks(-readings.length().0))
    }

    fn recorded(readings: Interval, size: Ticks) -> Self {
        Self { readings, change: Change::By(size), is_unlogged: false, shown_by: None }
    }
}

/// For each input that a wall clock stamped: the steps that are known of its machine, on its own stamps.
pub(crate) fn known_steps(inputs: &Inputs<'_>, graph: &Graph, wall: &WallSurvey) -> Vec<Vec<KnownStep>> {
    let logged = wall.histories.iter().filter(|history| history.origin == Origin::ClockLog);
    let mut recorded: Vec<(InputId, Vec<KnownStep>)> =
        logged.map(|history| (history.on.input, in_history(inputs, history))).collect();
    let stamped = inputs.such(|trace| trace.is_wall_stamped());
    let shift_of = |input: InputId| {
        let dated = wall.dated.get(&input).and_then(|dated| dated.as_ref().ok());
        dated.map_or(0, |dated| dated.shifts.at(0, inputs[input].span().unwrap_or_default().start))
    };
    let own = stamped.iter().map(|&input| {
        let logs = || recorded.iter().filter(|(log, _)| graph.machines.together(input, *log));
        let is_unlogged = |step: &KnownStep| {
            logs().next().is_some()
                && logs().flat_map(|(_, steps)| steps).all(|logged| !logged.readings.overlaps(step.readings))
        };
        let in_order = in_order(input, &inputs[input]).into_iter().map(|step| step.shifted(shift_of(input)));
        // A clock log that saw the step tells more of it.
        let suspected = in_order.chain(against_tcp(input, &inputs[input]));
        let suspected = suspected.filter(|step| logs().next().is_none() || is_unlogged(step));
        let steps = in_own_stamps(&inputs[input]).into_iter().chain(suspected);
        (input, steps.map(|step| KnownStep { is_unlogged: is_unlogged(&step), ..step }).collect())
    });
    recorded.extend(own.collect::<Vec<_>>());
    let of_timers = wall.histories.iter().filter(|history| history.origin == Origin::Timers);
    recorded.extend(of_timers.map(|history| (history.on.input, in_history(inputs, history))));
    // A link that has lost its bound still shows that something happened to one of its clocks.
    for edge in graph.edges.iter().filter(|edge| !edge.grounds.is_empty()) {
        let (from, to) = edge.pair.inputs();
        if !inputs[from].is_wall_stamped() && !inputs[to].is_wall_stamped() {
            continue;
        }
        let own = in_link(inputs, edge);
        let of_other = |step: &KnownStep| step.converted(&edge.common.estimate, -1.0);
        let ends = [(to, own.iter().map(of_other).collect()), (from, own)];
        let ends = ends.into_iter().filter(|(input, _)| inputs[*input].is_wall_stamped());
        recorded.extend(
            ends.map(|(input, steps)| {
                (input, steps.iter().map(|step| step.shifted(shift_of(input))).collect())
            }),
        );
    }
    recorded.retain(|(_, steps)| !steps.is_empty());

    let mut all = vec![Vec::new(); inputs.traces.len()];
    for input in stamped {
        let steps = recorded.iter().filter(|(other, _)| graph.machines.together(input, *other));
        all[input.0] =
            steps.flat_map(|(_, steps)| steps).map(|step| step.shifted(-shift_of(input))).collect();
    }
    all
}

/// Where the clock `from` of a fitted link jumps or is slewed, if it is not the other one that does.
fn in_link(inputs: &Inputs<'_>, edge: &Edge) -> Vec<KnownStep> {
    let extent = edge.extent.unwrap_or_default();
    let step =
        |readings, change| KnownStep { readings, change, is_unlogged: false, shown_by: Some(edge.pair) };
    let breaks = edge.breaks.iter().map(|each| {
        let jump = edge.jumps.iter().find(|jump| jump.within == each.within);
        step(
            each.within.intersection(extent),
            jump.map_or(Change::Unmeasured, |jump| Change::By(Ticks(-jump.gain.0))),
        )
    });
    breaks
        .chain(edge.undone_steps.iter().map(|&readings| step(readings, Change::Undone)))
        .chain(shows_a_slew(inputs, edge).then(|| step(extent, Change::Unmeasured)))
        .filter(|step| !step.readings.is_empty())
        .collect()
}

/// Whether `edge` needs more drift than the clocks of two machines have.
pub(crate) fn shows_a_slew(inputs: &Inputs<'_>, edge: &Edge) -> bool {
    edge.was_slewed(inputs.drift(edge.pair).on_two_oscillators())
}

/// The steps of an input's wall clock that a clock log with its machine's name records. Unlike [`known_steps`], they are
/// known before the input is aligned.
pub(crate) fn logged_steps(inputs: &Inputs<'_>, graph: &Graph, input: InputId) -> Vec<KnownStep> {
    let trace = &inputs[input];
    let is_its_log = |other: &Trace<'_>| other.is_clock_log() && trace.same_hostname(other) == Some(true);
    if !trace.is_wall_stamped()
        || trace.about().declared.calendar.is_some()
        || !inputs.traces.iter().any(is_its_log)
    {
        return Vec::new();
    }
    declared(inputs, graph)
        .iter()
        .filter(|it| is_its_log(&inputs[it.reader]))
        .flat_map(|history| in_history(inputs, history))
        .collect()
}

/// A clock log's brief slews count too.
fn in_history(inputs: &Inputs<'_>, history: &History) -> Vec<KnownStep> {
    let readings = |times: Interval| {
        let beside = history.epochs.iter().filter(|epoch| epoch.possible.overlaps(times));
        Interval::around(beside.flat_map(|epoch| [times.start, times.end].map(|time| epoch.wall_at(time))))
    };
    let steps = history.steps.iter().filter_map(|step| {
        let readings = readings(step.within)?;
        Some(step.size.map_or(KnownStep::back_over(readings), |size| KnownStep::recorded(readings, size)))
    });
    let slews = brief_slews(&inputs[history.on.input].about().declared).into_iter().filter_map(|slew| {
        let change = slew.size.map_or(Change::Unmeasured, Change::By);
        Some(KnownStep { readings: readings(slew.times)?, change, is_unlogged: false, shown_by: None })
    });
    steps.chain(slews).collect()
}

/// Where a log goes back, if it is otherwise in order, and where a file that is not goes back unusually far.
fn in_order(input: InputId, trace: &Trace<'_>) -> Vec<KnownStep> {
    let epochs = &trace.read.epochs;
    let reversals = match &epochs.set_backs[..] {
        _ if epochs.has_late_lines || trace.about().has_spans => trace.about().declared.reversals.clone(),
        // `cat app.log*` puts the older file last, but shows no time twice.
        [step] if epochs.spans[0].overlaps(epochs.spans[1]) => {
            vec![Interval::new(step.first_after, step.last_before)]
        }
        _ => Vec::new(),
    };
    let margin = trace.reader.slack() + epochs.longest_silence();
    let step = |stamps: Interval| KnownStep {
        shown_by: Some(Pair::of(input, input)),
        ..KnownStep::back_over(stamps.widened(margin))
    };
    reversals.into_iter().map(step).collect()
}

/// Where a capture jumps or drifts fast against TCP's timestamps.
fn against_tcp(input: InputId, trace: &Trace<'_>) -> impl Iterator<Item = KnownStep> {
    let changes = trace.facts::<TcpJumps>().into_iter().flat_map(|it| it.steps.iter().chain(&it.slews));
    let shown_by = Some(Pair::of(input, input));
    changes.map(move |it| KnownStep {
        readings: it.stamps,
        change: Change::Unmeasured,
        is_unlogged: false,
        shown_by,
    })
}

/// Where a span ends before it begins, or where a log's wall clock changes against its monotonic one.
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
        (size.0.saturating_abs() > old.after.get() - from).then_some(KnownStep::recorded(readings, size))
    });
    // Such a span also lasted some time, which makes the step that much greater.
    let spans = trace.facts::<SpanStamps>().into_iter().flat_map(|it| &it.spans);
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
