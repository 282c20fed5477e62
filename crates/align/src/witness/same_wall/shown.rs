//! Which of the wall clock's epochs showed each reading.

use syncline_clock::{Interval, Side, Ticks};
use syncline_event::SortShort;

use super::splice::Piece;
use crate::wall::{History, WallEpoch};

/// What a step did to some readings of the wall clock.
pub(super) enum StepReadings {
    Skipped(Interval),
    ShownTwice(Interval),
    /// A step forward passed over as many. They can be others than these, as its moment is known only roughly.
    Passed(Interval),
}

/// The history's epochs, each with the readings that it can have shown.
pub(super) struct Shown<'a> {
    pub epochs: &'a [WallEpoch],
    pub readings: Vec<Interval>,
    /// How far a stamp can be from its reading.
    pub slack: Ticks,
}

impl<'a> Shown<'a> {
    pub fn new(history: &'a History, slack: Ticks) -> Self {
        let readings = history.epochs.iter().map(|epoch| {
            let back = epoch.link.estimate.inverse();
            // Each end is out by the error that the link has where it is sure.
            let error = |time: i64| {
                epoch.link.bounds.as_ref().map_or(0, |bounds| bounds.at(back.at(time)).length().0)
            };
            let error = error(epoch.sure.start.max(history.watched.start))
                .max(error(epoch.sure.end.min(history.watched.end)));
            epoch.possible.widened(Ticks(error)).map_closed(|time| back.at(time))
        });
        Self { epochs: &history.epochs, readings: readings.collect(), slack }
    }

    pub fn time(&self, epoch: usize, reading: i64) -> i64 {
        self.epochs[epoch].link.estimate.at(reading)
    }

    pub fn candidates(&self, reading: i64) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.epochs.len())
            .filter(move |&epoch| self.readings[epoch].widened(self.slack).contains(reading))
    }

    pub fn nearest(&self, reading: i64) -> usize {
        let distance =
            |each: Interval| each.start.saturating_sub(reading).max(reading.saturating_sub(each.end)).max(0);
        (0..self.epochs.len()).min_by_key(|&epoch| distance(self.readings[epoch])).unwrap_or(0)
    }

    pub fn steps(&self) -> impl Iterator<Item = StepReadings> {
        let shown = Interval::merged(self.readings.iter().map(|each| each.widened(self.slack)));
        let skipped: Vec<_> =
            shown.array_windows().map(|[a, b]| Interval::new(a.end + 1, b.start - 1)).collect();
        let moved = self
            .epochs
            .array_windows()
            .map(|[old, new]| Interval::new(new.wall_at(old.sure.end), old.wall_at(old.sure.end)));
        let moved = moved.map(|Interval { start, end }| match start <= end {
            true => StepReadings::ShownTwice(Interval::new(start, end)),
            false => StepReadings::Passed(Interval::new(end, start)),
        });
        skipped.into_iter().filter(|each| !each.is_empty()).map(StepReadings::Skipped).chain(moved)
    }

    fn piece(&self, epoch: usize) -> Piece {
        Piece { epoch, readings: self.readings[epoch] }
    }

    /// The earliest epoch for each of the readings `span`, if the first of them is of the epoch `first`.
    pub fn earliest(&self, first: usize, span: Interval) -> Vec<Piece> {
        // The last stamp can have been cut off from a later reading.
        let (span, mut pieces) =
            (Interval { end: span.end.saturating_add(self.slack.0), ..span }, vec![self.piece(first)]);
        for mut piece in (first + 1..self.epochs.len()).map(|epoch| self.piece(epoch)) {
            let end = pieces[pieces.len() - 1].readings.end;
            piece.readings.start = piece.readings.start.max(end.saturating_add(1));
            pieces.extend((end < span.end && piece.readings.overlaps(span)).then_some(piece));
        }
        pieces
    }

    /// The latest, if the last of them is of the epoch `last`.
    pub fn latest(&self, last: usize, span: Interval) -> Vec<Piece> {
        let mut pieces = vec![self.piece(last)];
        for mut piece in (0..last).rev().map(|epoch| self.piece(epoch)) {
            let start = pieces[pieces.len() - 1].readings.start;
            piece.readings.end = piece.readings.end.min(start.saturating_sub(1));
            pieces.extend((span.start < start && piece.readings.overlaps(span)).then_some(piece));
        }
        pieces.reverse();
        pieces
    }

    /// For each of the readings `span`, the first of `epochs` that showed it. `None` if none showed any.
    pub fn first_showing(&self, epochs: impl Iterator<Item = usize>, span: Interval) -> Option<Vec<Piece>> {
        let (mut pieces, mut taken) = (Vec::new(), Vec::new());
        for epoch in epochs.filter(|&epoch| self.readings[epoch].overlaps(span.widened(self.slack))) {
            let own = self.readings[epoch];
            pieces.extend(own.without(&taken).map(|readings| Piece { epoch, readings }));
            taken = Interval::merged(taken.into_iter().chain([own.widened(Ticks(1))]));
        }
        pieces.sort_short_by_key(|piece| piece.readings);
        Some(pieces).filter(|pieces| !pieces.is_empty())
    }

    /// The moment of a step forward is known only roughly, so some readings can be from either side of it. There the
    /// epoch after it gives the earlier time. This gives such readings to the epoch that sets the bound on one `side`.
    pub fn bounding(&self, pieces: &[Piece], side: Side) -> Vec<Piece> {
        let split = |piece: Piece| {
            let [old, new] = match side {
                Side::Lower => [piece.epoch, piece.epoch + 1],
                Side::Upper => [piece.epoch.checked_sub(1)?, piece.epoch],
            };
            let both = piece.readings.intersection(self.readings[old]).intersection(*self.readings.get(new)?);
            let Interval { start, end } = piece.readings;
            (!both.is_empty() && self.time(new, both.start) < self.time(old, both.start)).then(
                || match side {
                    Side::Lower => [(old, start, both.start - 1), (new, both.start, end)],
                    Side::Upper => [(old, start, both.end), (new, both.end + 1, end)],
                },
            )
        };
        let parts = pieces.iter().flat_map(|&piece| match split(piece) {
            Some(parts) => {
                parts.map(|(epoch, start, end)| Piece { epoch, readings: Interval::new(start, end) }).to_vec()
            }
            None => vec![piece],
        });
        parts.collect()
    }
}
