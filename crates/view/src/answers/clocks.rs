//! What the clocks page draws.

use serde_json::{Value, json};
use syncline_align::{Aligned, Offender};
use syncline_clock::Side;

use crate::Error;
use crate::stage::Stage;

const PLOT_COLUMNS: usize = 700;

pub fn plot(stage: &Stage, input: usize) -> Result<Value, Error> {
    let aligned =
        stage.alignment.inputs.get(input).ok_or_else(|| Error::Question("there is no such input".into()))?;
    let plot = aligned.plot(PLOT_COLUMNS);
    let samples = plot
        .samples
        .iter()
        .map(|sample| json!([stage.offset(sample.time), sample.estimate, sample.error, sample.recorded]));
    let evidence = plot
        .evidence
        .iter()
        .map(|point| json!([stage.offset(point.time), point.offset, point.side == Side::Upper]));
    Ok(json!({"samples": samples.collect::<Value>(), "evidence": evidence.collect::<Value>()}))
}

/// For each input, the events that its recorded alignment makes impossible.
pub fn offenders(stage: &Stage) -> Value {
    let describe = |&Offender { cpu, recorded, aligned, outside, .. }: &Offender| json!({"cpu": cpu, "recorded": stage.offset(recorded), "aligned": stage.offset(aligned), "outside": outside});
    let of_input = |input: &Aligned| {
        input.finding.recorded.iter().flat_map(|claim| &claim.offenders).map(describe).collect::<Value>()
    };
    stage.alignment.inputs.iter().map(of_input).collect()
}
