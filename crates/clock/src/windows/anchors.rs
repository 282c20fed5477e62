//! The stamps at which one limit of a tracked time was moved, thinned as they come.

use std::ops::RangeInclusive;

use crate::{Evidence, Side};

/// So many of the latest moves are kept as they are, since a contradiction may yet take them back.
const UNSETTLED: usize = 1024;

pub(super) struct Anchors {
    /// The first is the seed's, and the last is in force.
    points: Vec<(i64, i64)>,
    /// How many of them have been thinned to one in each slot.
    settled: usize,
    side: Side,
    rate: f64,
    slot: i64,
}

impl Anchors {
    /// Of each `slot` of stamps, only the move that is tightest at about this `rate` will be kept.
    pub fn new(seed: (i64, i64), side: Side, rate: f64, slot: i64) -> Self {
        Self { points: vec![seed], settled: 1, side, rate, slot }
    }

    #[inline]
    pub fn last(&self) -> (i64, i64) {
        self.points[self.points.len() - 1]
    }

    #[inline]
    pub fn push(&mut self, point: (i64, i64)) {
        self.points.push(point);
        if self.points.len() == self.settled + 2 * UNSETTLED {
            self.settle(self.settled + UNSETTLED);
        }
    }

    /// Takes back the moves to the edge of a gap that proved not to be empty.
    pub fn retract_from(&mut self, edge: i64) {
        while self.points.len() > 1 && self.last().1 == edge {
            self.retract();
        }
    }

    /// Takes back the last move.
    pub fn retract(&mut self) {
        self.points.truncate(self.points.len().max(2) - 1);
        self.settled = self.settled.min(self.points.len());
    }

    /// The tightest move of each slot, among those at stamps `within` a range.
    pub fn into_evidence(mut self, within: &RangeInclusive<i64>) -> impl Iterator<Item = Evidence> + use<> {
        self.points.extract_if(1.., |(x, _)| !within.contains(x)).for_each(drop);
        self.settled = 1;
        self.settle(self.points.len());
        self.points.into_iter().skip(1).map(move |(x, y)| Evidence { x, y, side: self.side })
    }

    fn settle(&mut self, end: usize) {
        let slot_of = |(x, _): (i64, i64)| x.div_euclid(self.slot);
        let mut open_slot = (self.settled > 1).then(|| slot_of(self.points[self.settled - 1]));
        for index in self.settled..end {
            let (point, kept) = (self.points[index], self.points[self.settled - 1]);
            if open_slot != Some(slot_of(point)) {
                open_slot = Some(slot_of(point));
                self.points[self.settled] = point;
                self.settled += 1;
            } else {
                let rise = (point.1 - kept.1) as f64 - (point.0 - kept.0) as f64 * self.rate;
                let is_tighter = (rise > 0.0) == (self.side == Side::Lower);
                self.points[self.settled - 1] = if is_tighter { point } else { kept };
            }
        }
        self.points.drain(self.settled..end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(side: Side, moves: impl Iterator<Item = (i64, i64)>) -> Vec<i64> {
        let mut anchors = Anchors::new((0, 0), side, 1.0, 1000);
        moves.for_each(|point| anchors.push(point));
        assert!(anchors.points.len() < 3 * UNSETTLED);
        anchors.into_evidence(&(0..=i64::MAX)).map(|point| point.y - point.x).collect()
    }

    #[test]
    fn each_slot_keeps_its_tightest_move_in_either_direction() {
        let moves = || (0..20_000).map(|x| (x, x + x % 7));
        assert_eq!(offsets(Side::Lower, moves()), [6; 20]);
        assert_eq!(offsets(Side::Upper, moves().rev()), [0; 20]);
    }

    #[test]
    fn moves_to_a_false_edge_are_taken_back_however_many_they_are() {
        let mut anchors = Anchors::new((0, 0), Side::Upper, 1.0, 1000);
        anchors.push((1, 5));
        (1000..9000).for_each(|x| anchors.push((x, 9000)));
        anchors.retract_from(9000);
        assert_eq!(anchors.last(), (1, 5));
    }
}
