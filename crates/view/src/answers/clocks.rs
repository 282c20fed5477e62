//! What the clocks page draws.

use serde_json::{Value, json};
use syncline_align::{Aligned, Offender, Plot, PlotEvidence, PlotSample, Unit};
use syncline_clock::{Placed, Side, Stamp, Time};
use syncline_event::ClockKind;

use super::events;
use crate::Error;
use crate::index::table::EventId;
use crate::stage::Stage;

const PLOT_COLUMNS: usize = 700;

pub fn plot(stage: &Stage, input: usize) -> Result<Value, Error> {
    let aligned =
        stage.alignment.inputs.get(input).ok_or_else(|| Error::Question("there is no such input".into()))?;
    let is_dated = stage.inputs[input].about().clock.kind == ClockKind::Realtime;
    let plot = match is_dated && stage.alignment.unit == Unit::Nanoseconds {
        true => plot_of_events(stage, input)?,
        false => aligned.plot(PLOT_COLUMNS),
    };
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

/// A wall clock can be set back, so that only its events tell when it showed a value. The offsets are
/// measured from the first event's.
fn plot_of_events(stage: &Stage, input: usize) -> Result<Plot, Error> {
    let aligned = &stage.alignment.inputs[input];
    let count = u32::try_from(aligned.survey.events).unwrap_or(u32::MAX);
    let ordinals = (0..count).step_by(count as usize / PLOT_COLUMNS + 1);
    let chosen: Vec<_> = ordinals.map(|ordinal| EventId { input: input as u32, ordinal }).collect();
    let mut points = events::read(stage, &chosen, |entry| entry.placed.zip(entry.event.record.stamp))?
        .into_iter()
        .flatten()
        .peekable();
    let Some(&(origin, first_stamp)) = points.peek() else { return Ok(Plot::default()) };
    let offset = |stamp: i64, time: i64| {
        time.saturating_sub(origin.time.0).saturating_sub(stamp.saturating_sub(first_stamp.get())) as f64
    };
    let sample = |(Placed { time, error }, stamp): (Placed, Stamp)| PlotSample {
        time,
        estimate: offset(stamp.get(), time.0),
        error,
        recorded: None,
    };
    let mut samples: Vec<_> = points.map(sample).collect();
    samples.sort_by_key(|sample| sample.time);
    let evidence = &aligned.finding.evidence;
    let evidence = evidence.iter().step_by(evidence.len() / PLOT_COLUMNS + 1);
    let evidence = evidence.map(|point| PlotEvidence {
        time: Time(point.y),
        offset: offset(point.x, point.y),
        side: point.side,
    });
    Ok(Plot { samples, evidence: evidence.collect() })
}

/// For each input, the events that its recorded alignment makes impossible.
pub fn offenders(stage: &Stage) -> Value {
    let describe = |&Offender { cpu, recorded, aligned, outside, .. }: &Offender| json!({"cpu": cpu, "recorded": stage.offset(recorded), "aligned": stage.offset(aligned), "outside": outside});
    let of_input = |input: &Aligned| {
        input.finding.recorded.iter().flat_map(|claim| &claim.offenders).map(describe).collect::<Value>()
    };
    stage.alignment.inputs.iter().map(of_input).collect()
}
