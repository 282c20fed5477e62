//! How exact the stamps of one resource are. Each SDK reads the clock differently.

use syncline_event::Gaps;

use super::span::Span;
use crate::grid::{FLOAT_RESOLUTION, Grid};
use crate::sorter::Timing;

/// Fewer spans than this can all have round lengths that a program chose.
const FEWEST_LENGTHS: u64 = 4;

pub struct Stamps {
    begins: Grid,
    ends: Grid,
    /// Of those that differ from the one before, since a fixed timeout says nothing of the resolution.
    lengths: Grid,
    latest_length: i64,
    /// The sum of those lengths, and the gaps in that. A length can be measured with a coarse clock.
    summed_lengths: (i64, Gaps),
    /// Between the begins of all spans, and of those that start a request. Some SDKs read the clock only for these.
    gaps: [Gaps; 2],
    may_be_float: bool,
}

/// In nanoseconds.
pub struct Precision {
    pub resolution: u64,
    pub may_round_up: bool,
    /// Set if the clock advances only at a tick.
    pub tick: Option<u64>,
}

impl Stamps {
    pub fn new() -> Self {
        Self {
            begins: Grid::default(),
            ends: Grid::default(),
            lengths: Grid::default(),
            latest_length: 0,
            summed_lengths: (0, Gaps::of_a_part()),
            gaps: [Gaps::of_a_part(), Gaps::of_a_part()],
            may_be_float: true,
        }
    }

    pub fn add(&mut self, span: &Span) {
        let begin = match span.timing {
            Timing::Point { stamp, .. } => stamp,
            Timing::Span { begin, end, .. } => {
                self.ends.add(end);
                self.add_length(end - begin);
                begin
            }
        };
        self.begins.add(begin);
        let [of_all, of_requests] = &mut self.gaps;
        of_all.add(begin);
        if span.starts_a_request() {
            of_requests.add(begin);
        }
        self.begins.first_of_request += u64::from(span.is_root());
        self.may_be_float &= span.may_be_float();
    }

    fn add_length(&mut self, length: i64) {
        if std::mem::replace(&mut self.latest_length, length) != length {
            self.lengths.add(length);
            let (sum, gaps) = &mut self.summed_lengths;
            *sum = sum.saturating_add(length);
            gaps.add(*sum);
        }
    }

    pub fn count(&self) -> u64 {
        self.begins.count()
    }

    pub fn precision(&self) -> Precision {
        let step = self.begins.step_of_readings().max(self.ends.step_of_readings());
        // If the stamps are coarser than a float, we cannot tell whether they went through one.
        let is_float = self.may_be_float && step <= FLOAT_RESOLUTION;
        let resolution = if is_float { FLOAT_RESOLUTION } else { step };
        let tick = self.gaps.iter().find_map(|gaps| gaps.tick(resolution));
        // An end can be a start plus a rounded duration, as in spans that were made from an access log.
        let length_step = Some(self.lengths.step()).filter(|_| self.lengths.count() >= FEWEST_LENGTHS);
        let coarser = length_step.filter(|&step| step > resolution);
        let length_tick = self.summed_lengths.1.tick(resolution);
        let coarser = coarser.max(length_tick.filter(|&it| tick.is_none() && Some(it / 2) > coarser));
        let alike = length_step.filter(|&step| step == resolution && step > FLOAT_RESOLUTION);
        Precision {
            resolution: resolution + coarser.or(alike).unwrap_or(0),
            may_round_up: is_float || coarser.is_some(),
            tick,
        }
    }
}
