//! Widens the bounds of spans after a step of their wall clock.
//!
//! Many SDKs and profilers read the wall clock only when a span or a request starts, and add monotonic time to that. Until such a
//! span ends, its stamps keep the offset from before the step.

use syncline_clock::{Bounds, Curve, Interval, Jump, Point, Ticks};

use crate::drift::FASTEST_SLEW;
use crate::edge::Edge;
use crate::facts::SpanStamps;
use crate::inputs::Inputs;
use crate::wall::KnownStep;

pub(super) fn allow_for_computed_stamps(inputs: &Inputs<'_>, edge: &mut Edge) {
    let from = &inputs[edge.pair.from.input];
    let Some(SpanStamps { spans, .. }) = from.facts() else { return };
    let may_read_again = from.about().declared.computed.is_none();
    let estimate = &edge.common.estimate;
    let (rate, corners) = (estimate.end_rates().1.to_f64(), estimate.points().collect::<Vec<_>>());
    let jump = |&[a, b]: &[Point; 2]| {
        let expected = Ticks(b.x - a.x).scaled(rate);
        let gain = Ticks(b.y - a.y - expected.0);
        (gain.0.abs() > expected.scaled(FASTEST_SLEW).0 + 2)
            .then_some(Jump { within: Interval::new(a.x, b.x), gain })
    };
    // A link that was declared lists no jumps, but its estimate shows them.
    let mut jumps: Vec<Jump> = match &edge.jumps[..] {
        [] => corners.array_windows().filter_map(jump).collect(),
        jumps => jumps.to_vec(),
    };
    let Some(bounds) = &mut edge.common.bounds else { return };
    let unmeasured = edge.breaks.iter().map(|each| each.within).chain(edge.small_steps.iter().copied());
    let unmeasured = unmeasured.filter(|&within| {
        edge.extent.is_some_and(|extent| extent.covers(within))
            && jumps.iter().all(|jump| !jump.within.overlaps(within))
    });
    jumps.extend(Interval::merged(unmeasured).into_iter().map(|within| greatest_jump(bounds, within, rate)));
    bounds.open(edge.undone_steps.iter().map(|&step| {
        let open = spans.iter().filter(|span| span.overlaps(step));
        let longest = open.map(|span| span.length().0).max().unwrap_or(0);
        Interval::new(step.start, step.end.saturating_add(longest))
    }));
    let Bounds { lower, upper, .. } = bounds;
    for jump @ Jump { within, gain } in jumps {
        let Some(longest) = longest_open(spans, jump, rate, may_read_again) else { continue };
        let (stamps, size) =
            (Interval::new(within.start, within.end.saturating_add(longest.0)), gain.0.abs());
        // Such a stamp is from after the step, and from no later than its span is long.
        let (earliest, latest) = (lower.at(within.start), upper.at(within.end) + longest.scaled(rate).0);
        let [(fast, slow), (before, after)] = [lower.end_rates(), upper.end_rates()];
        // It is also off by no more than the step. Of the two limits, the tighter is used.
        let is_brief = longest.scaled(rate).0 < size;
        let lowered = |time: i64| if is_brief { earliest } else { time - size };
        let raised = |time: i64| if is_brief { latest.max(time) } else { time + size };
        (*lower, *upper) = (
            Curve::under(moved(lower, stamps, lowered), fast, slow),
            Curve::over(moved(upper, stamps, raised), before, after),
        );
    }
}

/// A request whose first span is missing can count from a reading before any of the known `steps` of each input.
pub(crate) fn requests_without_start(
    inputs: &Inputs<'_>,
    steps: &[Vec<KnownStep>],
    edge: &mut Edge,
) -> Option<()> {
    let (from, rate) = (edge.pair.from.input, edge.rate.unwrap_or(1.0));
    let off_by = |&stamps: &Interval| {
        let earlier = steps[from.0].iter().filter(|step| step.readings.start <= stamps.end);
        let sum = earlier
            .filter_map(KnownStep::size)
            .fold(0, |sum, size| size.0.saturating_abs().saturating_add(sum));
        (sum > 0).then(|| (stamps, Ticks(sum).scaled(rate)))
    };
    let stretches =
        Vec::from_iter(inputs[from].facts::<SpanStamps>()?.without_start.iter().filter_map(off_by));
    edge.common.bounds.as_mut()?.widen_within(&stretches);
    Some(())
}

/// The most that `bounds` let the offset change `within` some readings, either way.
fn greatest_jump(bounds: &Bounds, within: Interval, rate: f64) -> Jump {
    // The bounds are open between the readings, and whole just outside.
    let (before, after) = (bounds.at(within.start - 1), bounds.at(within.end + 1));
    let change = |from: i64, to: i64| {
        to.saturating_sub(from).saturating_sub(within.length().scaled(rate).0).saturating_abs()
    };
    Jump { within, gain: Ticks(change(before.start, after.end).max(change(before.end, after.start))) }
}

/// The length of the longest span that was open at `jump`. One that began just before a step forward and ended just
/// after it does not count, if its SDK `may_read_again` at a span's end.
fn longest_open(
    spans: &[Interval],
    Jump { within, gain }: Jump,
    rate: f64,
    may_read_again: bool,
) -> Option<Ticks> {
    let those = |is_open| spans.iter().filter(move |span| span.overlaps(within) == is_open);
    let usual = those(false).map(|span| span.length()).max().unwrap_or(Ticks(0));
    let skipped = Ticks(-gain.0).scaled(1.0 / rate);
    let has_read_again = |span: &&Interval| {
        may_read_again
            && skipped > usual
            && within.widened(usual).covers(**span)
            && (0..=2 * usual.0).contains(&(span.length().0 - skipped.0))
    };
    those(true).filter(|span| !has_read_again(span)).map(|span| span.length()).max()
}

/// The corners of `curve`, with the times of those among `stamps` changed.
fn moved(curve: &Curve, stamps: Interval, change: impl Fn(i64) -> i64) -> Vec<Point> {
    let inside = curve.points_within(stamps).map(|point| Point::new(point.x, change(point.y)));
    let before = curve.points_within(Interval::new(i64::MIN, stamps.start - 1));
    before.chain(inside).chain(curve.points_within(Interval::new(stamps.end + 1, i64::MAX))).collect()
}
