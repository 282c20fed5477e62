//! What was loaded, and how each input was placed.

use serde_json::{Value, json};
use syncline_align::Jump;
use syncline_event::Domain;

use super::catalogue::usual_tracks;
use crate::Error;
use crate::index::states::States;
use crate::stage::Stage;

/// The page can move to wherever `recorded` puts an input too.
pub fn overview(stage: &Stage, recorded: &Stage) -> Result<Value, Error> {
    let alignment = stage.alignment;
    let all = 0..stage.inputs.len();
    let (first, last) = stage.span_of(all.clone()).unwrap_or_default();
    let (recorded_first, recorded_last) = recorded.span_of(all.clone()).unwrap_or_default();
    // A log can cover days, of which the traces show seconds.
    let traces = all.clone().filter(|&input| stage.inputs[input].about().domain != Domain::Log);
    let has_wall = [first, last].iter().any(|&end| alignment.wall.at(stage.time(end)).is_some());
    let machines =
        alignment.machines.iter().map(|machine| json!({"name": machine.name, "parent": machine.parent}));
    Ok(json!({
        "unit": alignment.unit.name(),
        "origin": stage.origin.0.to_string(),
        "span": (first, last),
        "reach": (first.min(recorded_first), last.max(recorded_last)),
        "firstView": stage.span_of(traces).unwrap_or((first, last)),
        "hasWall": has_wall,
        "wallSteps": jumps(stage, alignment.wall.steps()),
        "machines": machines.collect::<Value>(),
        "inputs": all.map(|input| describe(stage, input)).collect::<Value>(),
        "tracks": usual_tracks(&States::of(stage)?).iter().map(|track| track.parts(stage)).collect::<Value>(),
        "filters": stage.filters.options(),
    }))
}

fn jumps(stage: &Stage, jumps: &[Jump]) -> Value {
    let jump = |jump: &Jump| json!({"after": stage.offset(jump.after), "before": stage.offset(jump.before), "size": jump.size});
    jumps.iter().map(jump).collect()
}

fn describe(stage: &Stage, index: usize) -> Value {
    let (input, aligned) = (&stage.inputs[index], &stage.alignment.inputs[index]);
    let (about, finding) = (input.about(), &aligned.finding);
    let impossible = finding.impossible;
    json!({
        "name": stage.names[index],
        "path": input.name,
        "machine": aligned.machine,
        "format": about.format.name(),
        "clock": about.clock.name,
        "events": aligned.survey.events,
        "span": stage.span_of([index]),
        "basis": finding.basis.name(),
        "via": finding.via,
        "witnesses": finding.witnesses,
        "assumptions": finding.assumptions,
        "notes": finding.notes,
        "notices": about.notices,
        "error": finding.error.map(|errors| json!({"median": errors.median, "max": errors.max})),
        "recorded": finding.recorded.as_ref().map(|claim| json!({"method": claim.method, "worstOff": claim.worst_off})),
        "impossible": {"checked": impossible.checked, "asRecorded": impossible.as_recorded, "aligned": impossible.aligned},
        "setAside": finding.set_aside,
        "jumps": jumps(stage, &finding.jumps),
    })
}
