//! Tells slews from steps and jitter, by how the evidence breaks a limit on the rate.

use syncline_clock::{Evidence, HEADROOM, Interval, Rates, excursions};

/// A slew breaks a limit again and again in one direction. A step does so once, and jitter in both by turns.
pub(crate) const SUSTAINED: usize = 3;

/// The part of a limit that a clock has to be seen to keep within.
pub(crate) fn believed(limit: Rates) -> Rates {
    Rates::around(limit.middle(), limit.spread() * HEADROOM)
}

/// How a clock goes beyond some limit on its rate.
#[derive(Default)]
pub(crate) struct Excursions {
    pub has_slew: bool,
    /// Each run of excursions in one direction that is too short for a slew.
    pub brief: Vec<Vec<Interval>>,
}

impl Excursions {
    /// Each of the `segments` is sorted, and has no break in it.
    pub fn of<'a>(segments: impl IntoIterator<Item = &'a [Evidence]>, limit: Rates) -> Self {
        let mut found = Self::default();
        for segment in segments {
            let all: Vec<_> = excursions(segment, limit).collect();
            for run in all.chunk_by(|a, b| a.side == b.side) {
                if run.len() < SUSTAINED {
                    found.brief.push(run.iter().map(|each| each.within).collect());
                } else {
                    found.has_slew = true;
                }
            }
        }
        found
    }
}
