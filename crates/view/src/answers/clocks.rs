//! What the clocks page draws.

use serde::Serialize;
use syncline_align::{PlotEvidence, PlotSample};
use syncline_clock::Side;
use syncline_event::SortShort;

use crate::Error;
use crate::grid::Offset;
use crate::view_cache::ViewCache;

const PLOT_COLUMNS: usize = 700;

/// How far the input's clock is ahead of one that runs evenly, so that a step forward goes up.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ClockPlot {
    /// A time, the estimate, its bound, and the recorded alignment.
    samples: Vec<(Offset, f64, Option<u64>, Option<f64>)>,
    /// A time, a limit, and whether it is an upper one.
    evidence: Vec<(Offset, f64, bool)>,
}

/// An event that the recorded alignment makes impossible.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Offender {
    input: usize,
    cpu: u32,
    recorded: Offset,
    aligned: Offset,
    outside: u64,
}

pub fn plot(cache: &ViewCache, input: usize) -> Result<ClockPlot, Error> {
    let aligned =
        cache.alignment.inputs.get(input).ok_or_else(|| Error::question("there is no such input"))?;
    // It gives what must be added to the clock, which is the opposite.
    let plot = aligned.plot(PLOT_COLUMNS);
    let sample = |&PlotSample { time, estimate, error, recorded }: &PlotSample| {
        (cache.offset(time), -estimate, error, recorded.map(|recorded| -recorded))
    };
    let limit = |point: &PlotEvidence| (cache.offset(point.time), -point.offset, point.side == Side::Lower);
    Ok(ClockPlot {
        samples: plot.samples.iter().map(sample).collect(),
        evidence: plot.evidence.iter().map(limit).collect(),
    })
}

/// Those of all inputs, in the order of their recorded times.
pub fn offenders(cache: &ViewCache) -> Vec<Offender> {
    let mut all = Vec::new();
    for (input, aligned) in cache.alignment.inputs.iter().enumerate() {
        all.extend(aligned.finding.recorded.iter().flat_map(|claim| &claim.offenders).map(|each| Offender {
            input,
            cpu: each.cpu,
            recorded: cache.offset(each.recorded),
            aligned: cache.offset(each.aligned),
            outside: each.outside,
        }));
    }
    all.sort_short_by_key(|offender| offender.recorded);
    all
}
