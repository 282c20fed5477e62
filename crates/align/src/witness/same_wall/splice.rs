//! Makes one link from a log's raw stamps out of the links of several of the wall clock's epochs.

use syncline_clock::{Bounds, Curve, Interval, Link, Point, Rate};

use crate::wall::History;

/// The epoch of a history that serves some readings.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub readings: Interval,
    pub epoch: usize,
}

/// The three lists of `pieces` give the estimate, the lower bound and the upper bound.
/// `shifts` has each range of the log's stamps, with what makes them readings of the wall clock. Its lines lie in
/// the sorted intervals `occupied`.
pub(super) fn splice(
    history: &History,
    shifts: impl Iterator<Item = (Interval, i64)>,
    occupied: &[Interval],
    pieces: [&[Piece]; 3],
) -> Link {
    let shifts: Vec<_> = shifts.collect();
    let [likely, early, late] = pieces.map(|pieces| {
        let part = |&(stamps, shift): &(Interval, i64), piece: &Piece| {
            let range =
                piece.readings.map_closed(|reading| reading.saturating_sub(shift)).intersection(stamps);
            // The moment of a step is known only roughly, so two epochs overlap in time. Their lines do not.
            let inside = &occupied[occupied.partition_point(|each| each.end < range.start)..];
            let inside = &inside[..inside.partition_point(|each| each.start <= range.end)];
            let range = inside.first()?.hull(*inside.last()?).intersection(range);
            (!range.is_empty())
                .then(|| (range, history.epochs[piece.epoch].link.shifted(shift.saturating_neg())))
        };
        shifts
            .iter()
            .flat_map(|shift| pieces.iter().filter_map(move |piece| part(shift, piece)))
            .collect::<Vec<_>>()
    });
    let Some(estimate) = joined(&likely, |link| Some(&link.estimate), Curve::under) else {
        return Link::assumed(
            history.epochs[pieces[0][0].epoch].link.estimate.moved(shifts[0].1.saturating_neg(), 0),
        );
    };
    let lower = joined(&early, |link| Some(&link.bounds.as_ref()?.lower), Curve::under);
    let upper = joined(&late, |link| Some(&link.bounds.as_ref()?.upper), Curve::over);

    let back = estimate.inverse();
    let mut valid = history.trusted().map(|time| back.at(time));
    for parts in [&early, &late] {
        // No epoch showed the readings beyond the parts, so the clock was set by an unknown amount.
        let covered =
            parts.iter().map(|(range, _)| *range).reduce(Interval::hull).unwrap_or(Interval::new(1, 0));
        let own = parts.iter().filter_map(|(range, link)| Some((*range, link.bounds.as_ref()?.valid)));
        for (range, own) in own.chain([(occupied[0].hull(occupied[occupied.len() - 1]), covered)]) {
            valid.start = if own.start > range.start { valid.start.max(own.start) } else { valid.start };
            valid.end = if own.end < range.end { valid.end.min(own.end) } else { valid.end };
        }
    }
    Link { estimate, bounds: lower.zip(upper).map(|(lower, upper)| Bounds { lower, upper, valid }) }
}

/// One of each part's curves over its range, made one by `through`. `None` if a part lacks it.
fn joined(
    parts: &[(Interval, Link)],
    curve: fn(&Link) -> Option<&Curve>,
    through: fn(Vec<Point>, Rate, Rate) -> Curve,
) -> Option<Curve> {
    if let [(_, only)] = parts {
        return curve(only).cloned();
    }
    let mut points = Vec::new();
    for (range, link) in parts {
        points.extend(curve(link)?.points_within(*range));
    }
    Some(through(points, curve(&parts.first()?.1)?.end_rates().0, curve(&parts.last()?.1)?.end_rates().1))
}
