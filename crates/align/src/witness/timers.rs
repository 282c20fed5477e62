//! A kernel trace on any clock carries readings of the monotonic one, which stamped the other input.

use syncline_clock::Interval;
use syncline_event::ClockKind;

use super::contract::{Context, Witness};
use super::declared::Assumes;
use crate::edge::{Edge, Failure, Relation};
use crate::facts::Timers;
use crate::ids::Pair;
use crate::testimony::{Observed, Testimony};

pub(super) struct TimerReadings;

impl Witness for TimerReadings {
    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (from, to) = inputs.both(pair);
        let applies = from.pace.kind == ClockKind::Monotonic && to.pace.kind != ClockKind::Monotonic;
        let Some(timers) = to.facts::<Timers>().filter(|_| applies) else { return Vec::new() };
        let (evidence, is_certain) = (timers.evidence(to.reader.slack()), from.is_surely_one_boot(to));
        let readings = Interval::around(evidence.iter().map(|point| point.x));
        let is_plausible = from.seems_one_boot(to)
            && readings.zip(from.span()).is_some_and(|(readings, span)| readings.overlaps(span));
        if !is_certain && !is_plausible {
            return Vec::new();
        }
        let count = evidence.len();
        let testimony = Testimony::of_inputs(inputs, pair, Relation::SameMachine, Observed::pairs(evidence));
        let unchecked = (!is_certain && !from.is_clock_log()).then(|| Assumes::OneBoot.into());
        vec![Testimony { unchecked, ..testimony.counting("timer reading", count) }]
    }

    fn review(&self, context: Context<'_>, _: &Testimony, edge: &mut Edge) -> Result<(), Option<Failure>> {
        if context.inputs[edge.pair.from.input].is_clock_log() {
            super::clock_log::vouch(context, edge)
        } else {
            Ok(())
        }
    }
}
