//! `info --json`.

use serde_json::{Value, json};
use syncline_clock::Stamp;
use syncline_event::{About, Input, Survey};

use super::values::{events_by_name, example, hertz, trace_id, zone_name};

pub fn describe(input: &Input, survey: &Survey) -> Value {
    let About { format, format_detail, part, machine, clock, declared, notices, .. } = input.about();
    let guests = declared.guests.iter().map(|guest| {
        let vcpus = guest.vcpus.iter().map(|(cpu, tid)| json!({"cpu": cpu, "tid": tid}));
        json!({"name": guest.name, "trace_id": trace_id(guest.trace_id), "vcpus": vcpus.collect::<Value>()})
    });
    let losses = survey.losses.iter().map(|loss| {
        json!({"cpu": loss.cpu, "after": loss.after.map(Stamp::get), "before": loss.before.map(Stamp::get), "count": loss.count})
    });
    let wall_offsets =
        declared.wall_offsets.iter().map(|offset| json!({"ns": offset.nanoseconds, "origin": offset.origin}));
    json!({
        "input": input.name,
        "part": part,
        "format": format.name(),
        "format_detail": format_detail,
        "machine": {
            "hostname": machine.hostname,
            "boot_id": machine.boot_id,
            "kernel": machine.kernel_release,
            "architecture": machine.architecture,
            "cpus": machine.cpus,
        },
        "clock": {"name": clock.name, "hertz": clock.rate.map(hertz), "resolution": clock.resolution, "unit_is_guessed": declared.unit_is_guessed},
        "example": example(input).map(|example| json!({"line": example.line, "stamp": example.written, "raw": example.stamp.get()})),
        "first_raw": survey.span.map(|span| span.0.get()),
        "last_raw": survey.span.map(|span| span.1.get()),
        "cpus": survey.cpus.keys().collect::<Vec<_>>(),
        "events": survey.events,
        "events_by_name": events_by_name(input, survey).into_iter().collect::<Value>(),
        "losses": losses.collect::<Value>(),
        "declared": {
            "trace_id": declared.trace_id.map(trace_id),
            "host_trace_id": declared.host_shift.as_ref().map(|shift| trace_id(shift.host_trace_id)),
            "guests": guests.collect::<Value>(),
            "offset": declared.offset,
            "wall_offsets": wall_offsets.collect::<Value>(),
            "clock_readings": declared.readings.len(),
            "clock_steps": declared.steps.len(),
            "rate_changes": declared.rate_changes.len(),
            "zone": declared.zone.as_ref().map(zone_name),
        },
        "notices": notices,
    })
}
