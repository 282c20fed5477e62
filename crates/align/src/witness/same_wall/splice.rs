//! Makes one link from a log's raw stamps out of the links of several of the wall clock's epochs.

use syncline_clock::{Bounds, Curve, Interval, Link, Point, Side};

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
    let all_lines = occupied[0].hull(occupied[occupied.len() - 1]);
    let [likely, early, late] = pieces.map(|pieces| {
        let part = |&(stamps, shift): &(Interval, i64), piece: &Piece| {
            let range =
                piece.readings.map_closed(|reading| reading.saturating_sub(shift)).intersection(stamps);
            // The moment of a step is known only roughly, so two epochs overlap in time. Their lines do not.
            let inside = &occupied[occupied.partition_point(|each| each.end < range.start)..];
            let inside = &inside[..inside.partition_point(|each| each.start <= range.end)];
            let lines = Some(inside.first()?.hull(*inside.last()?).intersection(range))
                .filter(|it| !it.is_empty())?;
            let epoch = &history.epochs[piece.epoch];
            let link = epoch.link.shifted(shift.saturating_neg());
            // Other inputs can be aligned through the readings between its lines.
            let back = link.estimate.inverse();
            let valid = link.bounds.as_ref().map_or(Interval::ALL, |bounds| bounds.valid);
            let sure = [range, all_lines, valid]
                .into_iter()
                .fold(epoch.sure.map_closed(|time| back.at(time)), Interval::intersection);
            Some((if sure.is_empty() { lines } else { lines.hull(sure) }, link))
        };
        shifts
            .iter()
            .flat_map(|shift| pieces.iter().filter_map(move |piece| part(shift, piece)))
            .collect::<Vec<_>>()
    });
    let Some(estimate) = joined(&likely, None) else {
        return Link::assumed(
            history.epochs[pieces[0][0].epoch].link.estimate.moved(shifts[0].1.saturating_neg(), 0),
        );
    };
    let lower = joined(&early, Some(Side::Lower));
    let upper = joined(&late, Some(Side::Upper));

    let back = estimate.inverse();
    let mut valid = history.trusted().map(|time| back.at(time));
    for parts in [&early, &late] {
        // No epoch showed the readings beyond the parts, so the clock was set by an unknown amount.
        let covered =
            parts.iter().map(|(range, _)| *range).reduce(Interval::hull).unwrap_or(Interval::new(1, 0));
        let own = parts.iter().filter_map(|(range, link)| Some((*range, link.bounds.as_ref()?.valid)));
        for (range, own) in own.chain([(all_lines, covered)]) {
            valid.start = if own.start > range.start { valid.start.max(own.start) } else { valid.start };
            valid.end = if own.end < range.end { valid.end.min(own.end) } else { valid.end };
        }
    }
    Link { estimate, bounds: lower.zip(upper).map(|(lower, upper)| Bounds { lower, upper, valid }) }
}

/// Each part's bound on one `side`, or else its estimate, over its range. `None` if a part lacks it.
fn joined(parts: &[(Interval, Link)], side: Option<Side>) -> Option<Curve> {
    let curves = parts.iter().map(|(_, link)| match side {
        None => Some(&link.estimate),
        Some(Side::Lower) => Some(&link.bounds.as_ref()?.lower),
        Some(Side::Upper) => Some(&link.bounds.as_ref()?.upper),
    });
    let curves: Vec<&Curve> = curves.collect::<Option<_>>()?;
    if let [only] = curves[..] {
        return Some(only.clone());
    }
    let mut points: Vec<Point> = Vec::new();
    for ((range, _), curve) in parts.iter().zip(&curves) {
        // A reading between two parts is only known to be after the one and before the other.
        let gap = points.last().filter(|last| last.x.saturating_add(1) < range.start).zip(side);
        let corner = gap.map(|(last, side)| match side {
            Side::Lower => Point::new(range.start - 1, last.y),
            Side::Upper => Point::new(last.x + 1, curve.at(range.start)),
        });
        points.extend(corner.into_iter().chain(curve.points_within(*range)));
    }
    let through = if side == Some(Side::Upper) { Curve::over } else { Curve::under };
    Some(through(points, curves.first()?.end_rates().0, curves.last()?.end_rates().1))
}
