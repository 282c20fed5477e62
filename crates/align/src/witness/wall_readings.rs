//! What the inputs themselves say of the wall clock. Each stretch between two of its steps is an epoch of it.

use syncline_clock::{Curve, Evidence, Interval, Link, Point, Rate, Stamp};
use syncline_event::ClockKind;

use super::contract::{Context, Pairs, Witness};
use crate::edge::Relation;
use crate::facts::Timers;
use crate::ids::{InputId, Pair};
use crate::inputs::{Inputs, Trace};
use crate::testimony::{Observed, Round, Testimony};
use crate::wall::{Origin, settings};

/// In nanoseconds: two single readings that differ by less are of one epoch.
const DECLARED_AGREE: f64 = 1e6;
/// A timer's reading can come this long before its stamp.
const TIMERS_AGREE: f64 = 2e7;
/// In seconds: how far TAI has been ahead of UTC, and some more.
const LEAP_SECONDS: std::ops::RangeInclusive<f64> = 10.0..=45.0;

pub(super) struct WallReadings;

/// The wall clock showed something within `shown` at a time within `times`.
#[derive(Clone, Copy)]
struct Sample {
    shown: Interval,
    times: Interval,
}

impl Witness for WallReadings {
    fn rounds(&self) -> &'static [Round] {
        &[Round::Stated]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        let journals = inputs.such(|trace| trace.is_log() && !trace.about().declared.readings.is_empty());
        let readers = move |on: InputId| {
            let fits = |&journal: &InputId| {
                inputs[on].pace.kind == ClockKind::Monotonic && inputs[journal].may_share_boot(&inputs[on])
            };
            let readers: Vec<_> =
                journals.iter().copied().filter(fits).chain((!inputs[on].is_log()).then_some(on)).collect();
            readers.into_iter().map(move |reader| Pair { from: on.wall_clock(reader), to: on.clock() })
        };
        Box::new(
            inputs
                .such(|trace| trace.pace.rate.is_some() && !trace.is_wall_stamped())
                .into_iter()
                .flat_map(readers),
        )
    }

    fn is_wanted(&self, _: Context<'_>, _: Pair) -> bool {
        true
    }

    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (on, reader) = (&inputs[pair.to.input], &inputs[pair.from.wall_read_by.unwrap_or_default()]);
        let epochs: Vec<(Observed, Interval)> = match Origin::of(reader, on) {
            Origin::ClockLog => by_offset(logged(on), &settings(on)),
            Origin::Journal => by_offset(journalled(reader, on), &[]),
            origin => single_readings(on, origin).unwrap_or_default(),
        };
        let testimony = |(epoch, (observed, extent))| {
            let testimony = Testimony::new(
                inputs,
                Pair { from: pair.from.in_epoch(epoch), ..pair },
                Relation::SameMachine,
                observed,
            );
            Testimony { drift: testimony.drift.locked_if(true), extent: Some(extent), ..testimony }
        };
        (0..).zip(epochs).map(testimony).collect()
    }
}

/// A clock log's. A reading in the midst of a step could be of either side, and is left out.
fn logged(log: &Trace<'_>) -> Vec<Sample> {
    let steps = Interval::merged(settings(log));
    let readings = log
        .about()
        .declared
        .readings
        .iter()
        .filter(|each| each.clock == ClockKind::Realtime && Stamp::new(each.value).is_some());
    let samples = readings.map(|each| Sample {
        shown: Interval::at(each.value),
        times: Interval::new(each.before.get(), each.after.get()),
    });
    samples
        .filter(|sample| !Interval::new(sample.times.start + 1, sample.times.end - 1).overlaps_any(&steps))
        .collect()
}

/// A journal's entries, each of which has a reading of the monotonic clock too.
fn journalled(journal: &Trace<'_>, on: &Trace<'_>) -> Vec<Sample> {
    let readings = journal
        .about()
        .declared
        .readings
        .iter()
        .filter(|each| each.clock == ClockKind::Monotonic && Stamp::new(each.value).is_some());
    let samples: Vec<_> = readings
        .map(|each| Sample {
            shown: Interval::new(each.before.get(), each.after.get()),
            times: Interval::at(each.value),
        })
        .collect();
    let overlaps = Interval::around(samples.iter().map(|each| each.times.start))
        .zip(on.span())
        .is_some_and(|(own, span)| own.overlaps(span));
    if overlaps || journal.same_boot(on) == Some(true) { samples } else { Vec::new() }
}

/// Splits `samples`, which are in order, wherever the offset changes or the clock is known to have been set.
fn by_offset(samples: Vec<Sample>, settings: &[Interval]) -> Vec<(Observed, Interval)> {
    let settings = Interval::merged(settings.iter().copied());
    let offsets =
        |each: &Sample| Interval::new(each.times.start - each.shown.end, each.times.end - each.shown.start);
    let unbroken = |a: &Sample, b: &Sample| {
        offsets(a).overlaps(offsets(b))
            && !Interval::new(a.times.start + 1, b.times.end - 1).overlaps_any(&settings)
    };
    let epoch = |samples: &[Sample]| {
        let limits = |each: &Sample| {
            [
                Evidence::at_least(each.shown.end, each.times.start),
                Evidence::at_most(each.shown.start, each.times.end),
            ]
        };
        (
            Observed::pairs(samples.iter().flat_map(limits).collect()),
            samples[0].shown.hull(samples[samples.len() - 1].shown),
        )
    };
    samples.chunk_by(unbroken).map(epoch).collect()
}

/// A trace's own readings: its tracer's at the start, or else its realtime timers'.
fn single_readings(trace: &Trace<'_>, origin: Origin) -> Option<Vec<(Observed, Interval)>> {
    let (rate, start) = (trace.pace.rate?, trace.span()?.start);
    let at = |stamp: i64, offset: i64| Point::new(stamp, rate.apply(stamp).saturating_add(offset));
    let declared = trace.about().declared.wall_offsets.iter();
    let (mut readings, agree) = match origin {
        Origin::OwnStamps => (vec![at(start, 0)], DECLARED_AGREE),
        Origin::Timers => (without_tai(&trace.facts::<Timers>()?.realtime, rate), TIMERS_AGREE),
        _ => (
            declared.map(|each| at(each.measured_at.map_or(start, Stamp::get), each.nanoseconds)).collect(),
            DECLARED_AGREE,
        ),
    };
    readings.sort_unstable();

    let offset = |reading: &Point| i128::from(reading.y) - i128::from(rate.apply(reading.x));
    let epoch = |same: &[Point]| {
        // Every reading comes before its stamp, so the least delayed one has the greatest offset.
        let best = same.iter().max_by_key(|reading| offset(reading))?;
        let curve = Curve::line(best.y, best.x, Rate::from_f64(1.0 / rate.to_f64()));
        let extent = Interval::new(same[0].x, same[same.len() - 1].x).map(|stamp| curve.inverse().at(stamp));
        Some((Observed::Declared(Link::assumed(curve)), extent))
    };
    Some(readings.chunk_by(|a, b| ((offset(a) - offset(b)).abs() as f64) < agree).filter_map(epoch).collect())
}

/// A timer's reading does not say which clock it is of, but TAI is a whole number of seconds ahead.
fn without_tai(readings: &[Point], rate: Rate) -> Vec<Point> {
    let offset = |reading: &Point| reading.y.saturating_sub(rate.apply(reading.x));
    let least = readings.iter().map(offset).min().unwrap_or_default();
    let is_tai = |reading: &&Point| {
        let ahead = offset(reading).saturating_sub(least) as f64 / 1e9;
        LEAP_SECONDS.contains(&ahead.round()) && (ahead - ahead.round()).abs() < TIMERS_AGREE / 1e9
    };
    readings.iter().filter(|reading| !is_tai(reading)).copied().collect()
}
