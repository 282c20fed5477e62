//! Finds few `TIME_SHIFT` samples from which trace-cmd's interpolation gives each event our time.

use syncline_event::ShiftSample;

/// How far the line between two samples may pass from an event, in the clock's unit.
const TOLERANCE: f64 = 2.0;
/// trace-cmd multiplies a difference of stamps by one of offsets, in 64 bits.
const LARGEST_PRODUCT: f64 = (1u64 << 62) as f64;

/// Takes one CPU's events in order. Samples are events, so nothing is left to extrapolation.
#[derive(Clone, Debug, Default)]
pub(super) struct ShiftFit {
    /// Stamps and offsets.
    samples: Vec<(i64, i64)>,
    /// The last event, unless it is the last sample.
    latest: Option<(i64, i64)>,
    /// The slopes from the last sample that pass every event since.
    slopes: (f64, f64),
}

impl ShiftFit {
    /// `false` if no samples can do it, since the clock has shown this stamp before.
    pub fn add(&mut self, stamp: i64, offset: i64) -> bool {
        let Some(&anchor) = self.samples.last() else {
            self.start_from((stamp, offset));
            return true;
        };
        let previous = self.latest.unwrap_or(anchor);
        if stamp <= previous.0 {
            return (stamp, offset) == previous;
        }
        let (run, rise) = ((stamp - anchor.0) as f64, offset.saturating_sub(anchor.1) as f64);
        let fits =
            (self.slopes.0..=self.slopes.1).contains(&(rise / run)) && (run * rise).abs() < LARGEST_PRODUCT;
        if !fits {
            let Some(latest) = self.latest else { return false };
            self.start_from(latest);
            return self.add(stamp, offset);
        }
        self.slopes =
            (self.slopes.0.max((rise - TOLERANCE) / run), self.slopes.1.min((rise + TOLERANCE) / run));
        self.latest = Some((stamp, offset));
        true
    }

    pub fn len(&self) -> usize {
        self.samples.len()
    }

    pub fn samples(&self) -> Vec<ShiftSample> {
        self.samples.iter().chain(&self.latest).map(|&(stamp, offset)| sample(stamp, offset)).collect()
    }

    fn start_from(&mut self, sample: (i64, i64)) {
        self.samples.push(sample);
        (self.latest, self.slopes) = (None, (f64::NEG_INFINITY, f64::INFINITY));
    }
}

pub(super) fn sample(stamp: i64, offset: i64) -> ShiftSample {
    ShiftSample { stamp, offset, scaling: 1, fraction_bits: 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(points: impl Iterator<Item = (i64, i64)>) -> Option<Vec<i64>> {
        let mut fit = ShiftFit::default();
        let fits = points.into_iter().all(|(stamp, offset)| fit.add(stamp, offset));
        fits.then(|| fit.samples().iter().map(|sample| sample.stamp).collect())
    }

    #[test]
    fn a_change_of_rate_takes_one_more_sample() {
        let points = (0..=100i64).map(|step| (step * 1_000_000, 500 * (step - 40).abs()));
        assert_eq!(fit(points), Some(vec![0, 40_000_000, 100_000_000]));
    }

    #[test]
    fn a_day_of_drift_is_cut_up_before_trace_cmd_overflows() {
        let points = (0..86_400).map(|second| (second * 1_000_000_000, second * 100_000));
        let stamps = fit(points).unwrap();
        assert!(
            stamps
                .windows(2)
                .all(|pair| (pair[1] - pair[0]).checked_mul((pair[1] - pair[0]) / 10_000).is_some())
        );
    }

    #[test]
    fn a_clock_that_was_set_back_has_no_samples() {
        assert_eq!(fit([(10, 0), (10, 0), (20, 0)].into_iter()), Some(vec![10, 20]));
        assert_eq!(fit([(10, 0), (20, 0), (15, 30)].into_iter()), None);
    }
}
