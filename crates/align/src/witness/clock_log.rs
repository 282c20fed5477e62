//! A clock log: other clocks, read between two readings of the monotonic one.

use syncline_clock::{Break, Curve, Evidence, Interval, Link, Stamp};
use syncline_event::{ClockKind, Reading};

use super::contract::{Context, Witness};
use crate::drift::brief_slews;
use crate::edge::{Edge, Failure, Relation};
use crate::facts::Timers;
use crate::ids::Pair;
use crate::inputs::Trace;
use crate::remark::Says;
use crate::testimony::{Observed, Testimony};
use crate::wall::Origin;

/// In nanoseconds: a trace whose own reading of the wall clock is further from the log's is of another boot.
const WALL_AGREES: u64 = 1_000_000_000;
/// The same for a timer's reading, which may be of TAI.
const TIMER_AGREES: u64 = 60 * WALL_AGREES;

pub(super) struct ClockLog;

#[derive(Debug, displaydoc::Display)]
enum Assumes {
    /// {0} is from the same boot as {1}, because their host names and times agree
    NamedBoot(String, String),
    /// {0} is from the same boot as {1}, because their times agree and it names no other machine
    NamelessBoot(String, String),
    /// {0} was not recording when its clock was set back
    NotSetBack(String),
}

impl Says for Assumes {}

impl Witness for ClockLog {
    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (log, to) = inputs.both(pair);
        if !log.is_clock_log() || !log.may_share_boot(to) {
            return Vec::new();
        }
        let kind = if to.pace.kind == ClockKind::Global { ClockKind::Perf } else { to.pace.kind };
        let evidence = readings(log, kind).flat_map(|each| {
            [
                Evidence::at_most(each.before.get(), each.value),
                Evidence::at_least(each.after.get(), each.value),
            ]
        });
        let (observed, covered) = match kind {
            ClockKind::Monotonic => (Observed::Declared(Link::exact(Curve::offset(0))), log.span()),
            _ => (
                Observed::pairs(evidence.collect()),
                Interval::around(readings(log, kind).map(|each| each.value)),
            ),
        };
        if log.same_boot(to).is_none()
            && covered.zip(to.span()).is_none_or(|(covered, span)| !covered.overlaps(span))
        {
            return Vec::new();
        }
        let steps = log.about().declared.steps.iter().filter(|step| step.clock == kind);
        let testimony = Testimony::of_inputs(inputs, pair, Relation::SameMachine, observed);
        let steps = steps.map(|step| Break::recorded(Interval::new(step.after.get(), step.before.get())));
        let slews = if to.pace.follows_ntp() { Vec::new() } else { brief_slews(&log.about().declared) };
        vec![Testimony {
            breaks: steps
                .chain(
                    Interval::merged(slews.iter().map(|slew| slew.times)).into_iter().map(Break::suspected),
                )
                .collect(),
            drift: testimony.drift.locked_if(to.pace.follows_ntp()),
            ..testimony.counting("clock reading", readings(log, kind).count())
        }]
    }

    fn review(&self, context: Context<'_>, _: &Testimony, edge: &mut Edge) -> Result<(), Option<Failure>> {
        if edge.jumps.iter().any(|jump| jump.gain.0 < 0) {
            edge.take_on_trust(Assumes::NotSetBack(context.inputs[edge.pair.to.input].name().into()));
        }
        vouch(context, edge)
    }
}

fn readings<'a>(log: &Trace<'a>, kind: ClockKind) -> impl Iterator<Item = &'a Reading> {
    let all = log.about().declared.readings.iter();
    all.filter(move |reading| reading.clock == kind && Stamp::new(reading.value).is_some())
}

/// An edge from a clock log holds only for the boot that it logged. This says what suggests that, if anything.
pub(super) fn vouch(Context { inputs, .. }: Context<'_>, edge: &mut Edge) -> Result<(), Option<Failure>> {
    let (log, to) = inputs.both(edge.pair);
    // Unlike a trace, a log reaches back to the boot, through suspends that nothing watched.
    log.span().filter(|_| to.is_log()).into_iter().for_each(|span| edge.common.limit_to(span));
    if log.same_boot(to).is_some() {
        return Ok(());
    }
    let assumption = if log.same_hostname(to).is_some() { Assumes::NamedBoot } else { Assumes::NamelessBoot };
    edge.remarks.assumptions.push(assumption(to.name().into(), log.name().into()).into());
    // The time of day that the trace gives, if any, must be one that the log saw at about that time.
    let Some(rate) = to.pace.rate else { return Ok(()) };
    let (offset, tolerance) = match Origin::of(to, to) {
        Origin::Tracer(_) => {
            (to.about().declared.wall_offsets.first().map(|offset| offset.nanoseconds), WALL_AGREES)
        }
        _ => {
            let timer = to.facts::<Timers>().and_then(|timers| timers.realtime.first());
            (timer.map(|timer| timer.y.saturating_sub(rate.apply(timer.x))), TIMER_AGREES)
        }
    };
    let Some(shown) = offset.map(|offset| Curve::line(0, offset, rate)) else { return Ok(()) };
    let agrees = |reading: &Reading| {
        shown.at(edge.common.estimate.at(reading.before.get())).abs_diff(reading.value) < tolerance
    };
    let mut readings = readings(log, ClockKind::Realtime).peekable();
    (readings.peek().is_none() || readings.any(agrees)).then_some(()).ok_or(None)
}
