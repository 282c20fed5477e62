//! An input that was stamped by a machine's wall clock is placed by that clock's history, steps and all.

mod assign;
mod ignored_steps;
mod interpolation;
mod monotonic;
mod shown;
mod splice;

use assign::assign;
use ignored_steps::ignores_a_step;
use interpolation::interpolation_error;
use syncline_clock::Ticks;
use syncline_event::{ClockKind, Computed};

use super::contract::{Context, Pairs, Witness};
use crate::edge::Relation;
use crate::ids::{InputId, Pair};
use crate::inputs::{Inputs, Trace};
use crate::remark::Says;
use crate::testimony::{Observed, Round, Testimony};
use crate::wall::{Dated, Gaps, History, Origin, WallSurvey};

pub(super) struct SameWallClock;

#[derive(Debug, displaydoc::Display)]
enum Said {
    /// each timestamp is a fresh reading of the same wall clock as {0} (known from {1})
    Stamped(String, Origin),
    /// its timestamps lie on a straight line between two readings of the same wall clock as {0} (known from {1})
    Between(String, Origin),
    /// it uses the same wall clock as {0} (known from {1}), and that clock had no unnoticed step
    StampedUnwatched(String, Origin),
    /// its machine's wall clock agreed with that of {0} (known from {1})
    Elsewhere(String, Origin),
    /// it has lines from the time of the recording
    Contemporary,
    /// it has no bound without {0}, because an older log would also overlap the traces in another time zone or on another date
    Guessed(String),
    /// it has no dates and its time goes backwards, so it may cover several days
    SeveralDays,
    /// it has no bound, because its timestamps are computed from another clock and do not follow a step of the wall clock
    IgnoresAStep,
    /// it has no bound from the wall clock. Its writer reads that clock only at its start and end, so a clock log must show that the clock ran steadily in between
    Interpolated,
    /// some entries have no bound, because their monotonic times are not those of the recording. They are from another boot, or from beyond a step of the wall clock. `journalctl -b` selects one boot
    OtherMonotonicTimes,
}

impl Says for Said {}

impl Witness for SameWallClock {
    fn rounds(&self) -> &'static [Round] {
        &[Round::WallClock]
    }

    /// The other end of each is its history's.
    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        Box::new(inputs.order.iter().map(|&input| Pair::of(input, input)))
    }

    fn is_wanted(&self, context: Context<'_>, pair: Pair) -> bool {
        context.wall.is_some_and(|wall| wall.dated.contains_key(&pair.from.input))
    }

    fn are_independent(&self, _: &Inputs<'_>, _: Pair, _: Pair) -> bool {
        true
    }

    fn testify(&self, context: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (inputs, log) = (context.inputs, pair.from.input);
        let Some((wall, Ok(dated @ Dated { history: Some(index), .. }))) =
            context.wall.and_then(|wall| Some((wall, wall.dated.get(&log)?)))
        else {
            return Vec::new();
        };
        let (history, trace) = (&wall.histories[*index], &inputs[log]);
        let assignment = assign(&trace.read.epochs, trace.reader.slack(), &dated.shifts, history);
        let ignores_a_step = ignores_a_step(trace, &dated.shifts, &assignment);
        let margin = match is_interpolated(trace) {
            true => interpolation_error(trace, &inputs[history.on.input], history),
            false => Some(Ticks(0)),
        };
        let is_guess = !dated.guessed.is_empty() && !assignment.shares_a_step;
        let has_several_days = Gaps::of(trace).is_dateless() && assignment.has_unexplained_step;
        let is_vouched = vouches(context, wall, history, log);
        let is_bounded = is_vouched && !is_guess && !has_several_days && !ignores_a_step && margin.is_some();
        if !is_bounded && !wall.may_claim(inputs, context.graph, log) {
            return Vec::new();
        }
        let is_elsewhere = !context.graph.machines.together(log, history.on.input)
            && trace
                .same_machine(&inputs[history.on.input])
                .map_or(context.graph.has_peer(log), |same| !same);

        let is_on_monotonic = inputs[history.on.input].pace.kind == ClockKind::Monotonic;
        let runs = if is_on_monotonic { monotonic::runs_by_epoch(trace) } else { Default::default() };

        let testimony = |(epoch, mut link): (u32, syncline_clock::Link)| {
            link.bounds.take_if(|_| !is_bounded);
            link.widen(margin.unwrap_or_default());
            let is_contradicted = runs.get(&epoch).zip(link.bounds.as_mut()).is_some_and(|(runs, bounds)| {
                monotonic::withdraw_contradicted(runs, trace.read.epochs.spans[epoch as usize], bounds)
            });
            let clock = match (is_elsewhere, is_bounded) {
                (true, _) => Said::Elsewhere,
                (_, true) if is_interpolated(trace) => Said::Between,
                (_, true) => Said::Stamped,
                _ => Said::StampedUnwatched,
            };
            let relation = if is_elsewhere { Relation::Separate } else { Relation::SameMachine };
            let pair = Pair { from: pair.from.in_epoch(epoch), to: history.on };
            let mut testimony = Testimony::new(inputs, pair, relation, Observed::Declared(link))
                .assuming(clock(inputs[history.reader].name().into(), history.origin))
                .noting((is_guess && is_vouched).then(|| Said::Guessed(dated.guessed.join(" and "))))
                .noting(is_contradicted.then_some(Said::OtherMonotonicTimes))
                .noting(has_several_days.then_some(Said::SeveralDays))
                .noting((ignores_a_step && is_vouched).then_some(Said::IgnoresAStep))
                .noting((margin.is_none() && is_vouched).then_some(Said::Interpolated));
            testimony
                .remarks
                .assumptions
                .extend(dated.assumptions.iter().cloned().chain(is_guess.then(|| Said::Contemporary.into())));
            testimony
        };
        assignment.links.into_iter().map(testimony).collect()
    }
}

fn is_interpolated(trace: &Trace<'_>) -> bool {
    trace.about().declared.computed == Some(Computed::Interpolated)
}

/// Whether the history's bounds hold for this log, which they do only if one clock stamped both.
fn vouches(
    Context { inputs, graph, .. }: Context<'_>,
    wall: &WallSurvey,
    history: &History,
    log: InputId,
) -> bool {
    let is_its_machine = |input: InputId| graph.machines.together(input, history.on.input);
    let (own, on) = (&inputs[log], &inputs[history.on.input]);
    // Windows gives its host name to the Linux inside it.
    let may_be_it = own.given_name.is_some() || !own.is_another_kind_of_machine(on);
    let is_named =
        is_its_machine(log) || (may_be_it && wall.named_by(inputs, log).is_some_and(is_its_machine));
    match history.origin {
        Origin::ClockLog => {
            let is_only_machine = wall.placed.iter().copied().all(is_its_machine)
                && !graph.has_peer(log)
                && !own.about().declared.has_namesake
                && !own.is_another_kind_of_machine(on)
                && !own.is_labelled_with_other_hosts(on);
            is_named || (is_only_machine && own.same_machine(on).is_none())
        }
        Origin::MatchedLog => is_named && !is_interpolated(&inputs[history.reader]),
        Origin::Journal => own.same_boot(on) == Some(true),
        _ => false,
    }
}
