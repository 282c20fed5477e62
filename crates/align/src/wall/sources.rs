//! What the inputs themselves say of the wall clock.

use syncline_clock::{Curve, Evidence, Link, Model, Rate, Stamp, fit};
use syncline_event::{ClockKind, Format};

use super::{History, Stretch, Worth};
use crate::case::Case;
use crate::witness::declared::may_share_boot;

/// In nanoseconds: two single readings that differ by less are of one stretch.
const DECLARED_AGREE: f64 = 1e6;
/// A timer's reading can come this long before its stamp.
const TIMERS_AGREE: f64 = 2e7;

const TIMERS: &str = "its realtime timers, if they were not on TAI";
/// In seconds: how far TAI has been ahead of UTC, and some more.
const LEAP_SECONDS: std::ops::RangeInclusive<f64> = 10.0..=45.0;

/// The wall clock showed something between the first two values at a time between the second two.
type Pair = ((i64, i64), (i64, i64));

pub(crate) fn histories(case: &Case<'_>) -> Vec<History> {
    let mut histories = Vec::new();
    for &input in &case.order {
        histories.extend(watched(case, input));
        histories.extend(case.order.iter().filter_map(|&journal| sampled(case, journal, input)));
        histories.extend(declared(case, input));
    }
    histories
}

fn history(
    case: &Case<'_>,
    on: usize,
    worth: Worth,
    origin: &str,
    stretches: Vec<Stretch>,
    settings: &[(i64, i64)],
) -> Option<History> {
    let rate = 1.0 / case.paces[on].rate?.to_f64();
    let watched = case.traces[on].span().filter(|_| !stretches.is_empty())?;
    let mut history = History {
        on,
        rate,
        worth,
        origin: origin.into(),
        is_utc: true,
        watched,
        stretches,
        steps: Vec::new(),
    };
    history.delimit(settings);
    Some(history)
}

/// Splits `pairs`, which are in order, wherever the offset changes or the clock is known to have been set.
fn locked_stretches(pairs: &[Pair], settings: &[(i64, i64)]) -> Vec<Stretch> {
    let offsets = |&((least, most), (earliest, latest)): &Pair| (earliest - most, latest - least);
    let unbroken = |a: &Pair, b: &Pair| {
        let is_set = settings.iter().any(|&(after, before)| after < b.1.1 && a.1.0 < before);
        !is_set && offsets(a).0 <= offsets(b).1 && offsets(b).0 <= offsets(a).1
    };
    let stretch = |pairs: &[Pair]| {
        let evidence = pairs.iter().flat_map(|&((least, most), (earliest, latest))| {
            [Evidence::at_least(most, earliest), Evidence::at_most(least, latest)]
        });
        let link = fit(evidence.collect(), Model::locked(1.0), &[])?.link;
        Some(Stretch::seen(link, (pairs[0].1.1, pairs[pairs.len() - 1].1.0.max(pairs[0].1.1))))
    };
    pairs.chunk_by(unbroken).filter_map(stretch).collect()
}

/// A clock log.
fn watched(case: &Case<'_>, input: usize) -> Option<History> {
    let about = Some(case.traces[input].about()).filter(|about| about.format == Format::ClockLog)?;
    let steps = about.declared.steps.iter().filter(|step| step.clock == ClockKind::Realtime);
    let settings: Vec<_> = steps.map(|step| (step.after.get(), step.before.get())).collect();
    let readings = about.declared.readings.iter().filter(|reading| reading.clock == ClockKind::Realtime);
    let pairs = readings.map(|each| ((each.value, each.value), (each.before.get(), each.after.get())));
    // A reading in the midst of a step could be of either side.
    let is_clear =
        |pair: &Pair| settings.iter().all(|&(after, before)| pair.1.1 <= after || before <= pair.1.0);
    let pairs: Vec<Pair> = pairs.filter(|pair| Stamp::new(pair.0.0).is_some()).filter(is_clear).collect();
    history(case, input, Worth::Watched, case.name(input), locked_stretches(&pairs, &settings), &settings)
}

/// A journal's entries, each of which has a reading of the monotonic clock too.
fn sampled(case: &Case<'_>, journal: usize, on: usize) -> Option<History> {
    let about = case.traces[journal].about();
    if about.format != Format::Log
        || case.paces[on].kind != ClockKind::Monotonic
        || !may_share_boot(case, journal, on)
    {
        return None;
    }
    let readings = about.declared.readings.iter().filter(|reading| reading.clock == ClockKind::Monotonic);
    let pairs = readings.filter_map(|each| {
        let value = Stamp::new(each.value)?.get();
        Some(((each.before.get(), each.after.get()), (value, value)))
    });
    let pairs: Vec<Pair> = pairs.collect();
    let (first, last) = (pairs.first()?.1.0, pairs.last()?.1.1);
    let span = case.traces[on]
        .span()
        .filter(|span| case.same_boot(journal, on) == Some(true) || (first <= span.1 && span.0 <= last))?;
    let history = history(
        case,
        on,
        Worth::Sampled,
        "the journal's pairs of clocks",
        locked_stretches(&pairs, &[]),
        &[],
    )?;
    Some(History { watched: (first.min(span.0), last.max(span.1)), ..history })
}

/// A trace's own readings: its tracer's at the start, or else its realtime timers'.
fn declared(case: &Case<'_>, input: usize) -> Option<History> {
    let trace = &case.traces[input];
    let (about, rate, (start, _)) = (trace.about(), case.paces[input].rate?, trace.span()?);
    let offsets = about.declared.wall_offsets.iter().filter(|_| about.clock.rate == Some(rate));
    let mut readings: Vec<(i64, i64)> = offsets
        .map(|offset| (offset.measured_at.map_or(start, |stamp| stamp.get()), offset.nanoseconds))
        .map(|(stamp, offset)| (stamp, rate.apply(stamp).saturating_add(offset)))
        .collect();
    let (origin, agree) = match about.declared.wall_offsets.first() {
        _ if about.clock.kind == ClockKind::Realtime && about.format != Format::Log => {
            readings = vec![(start, rate.apply(start))];
            ("the trace's own clock", DECLARED_AGREE)
        }
        Some(offset) if !readings.is_empty() => (offset.origin, DECLARED_AGREE),
        _ => {
            readings = without_tai(&trace.timers.realtime, rate);
            (TIMERS, TIMERS_AGREE)
        }
    };
    readings.sort_unstable();

    let offset = |&(stamp, wall): &(i64, i64)| i128::from(wall) - i128::from(rate.apply(stamp));
    let per_nanosecond = Rate::from_f64(1.0 / rate.to_f64());
    let stretches =
        readings.chunk_by(|a, b| ((offset(a) - offset(b)).abs() as f64) < agree).filter_map(|same| {
            // Every reading comes before its stamp, so the least delayed one has the greatest offset.
            let &(stamp, wall) = same.iter().max_by_key(|reading| offset(reading))?;
            Some(Stretch::seen(
                Link::assumed(Curve::line(wall, stamp, per_nanosecond)),
                (same[0].0, same[same.len() - 1].0),
            ))
        });
    let settings = if about.clock.kind == ClockKind::Realtime { &[][..] } else { &trace.clock_settings };
    history(case, input, Worth::Declared, origin, stretches.collect(), settings)
}

/// A timer's reading does not say which clock it is of, but TAI is a whole number of seconds ahead.
fn without_tai(readings: &[(i64, i64)], rate: Rate) -> Vec<(i64, i64)> {
    let offset = |&(stamp, wall): &(i64, i64)| wall.saturating_sub(rate.apply(stamp));
    let least = readings.iter().map(offset).min().unwrap_or_default();
    let is_tai = |reading: &&(i64, i64)| {
        let ahead = offset(reading).saturating_sub(least) as f64 / 1e9;
        LEAP_SECONDS.contains(&ahead.round()) && (ahead - ahead.round()).abs() < TIMERS_AGREE / 1e9
    };
    readings.iter().filter(|reading| !is_tai(reading)).copied().collect()
}

/// What the user should know of a time of day that rests on single readings.
pub(crate) fn caveats(case: &Case<'_>, history: &History) -> Vec<String> {
    let trace = &case.traces[history.on];
    let counts = trace.about().kinds.iter().zip(&trace.survey.events_by_kind);
    let is_adjusted = counts.into_iter().any(|(kind, &count)| count > 0 && kind.name.contains("adjtime"));
    let adjusted = "adjtimex or clock_adjtime was called, which can step the wall clock unseen; `syncline clocks` would see it";
    let from_timers = (history.origin == TIMERS).then(|| format!("the time of day is from {TIMERS}"));
    from_timers
        .into_iter()
        .chain((history.worth == Worth::Declared && is_adjusted).then(|| adjusted.into()))
        .collect()
}
