//! The tables of `syncline stalls`.

use serde_json::{Value, json};
use syncline_clock::Time;
use syncline_event::table::{Align, Table};
use syncline_stalls::{Account, Query, Stall, Style};
use syncline_timeline::on_timeline;

use crate::grid::Offset;
use crate::stage::Stage;
use crate::track::Track;
use crate::{Error, FilterValues};

const MOST_ROWS: usize = 10;

/// `span` takes the place of the filter's own times. With `relative`, times are written as offsets.
pub fn tables(
    stage: &Stage,
    filter: &FilterValues,
    span: Option<(Offset, Offset)>,
    relative: bool,
) -> Result<Value, Error> {
    let (timeline, filter) = (stage.timeline()?, stage.filter(filter)?);
    let (selection, machines) = (timeline.select(&filter)?, timeline.matching_machines(&filter.machines)?);
    let wants_thread = |tid, name: &str| selection.wants_named_thread(Some(tid), Some(name));
    let report = stage.model()?.account(&Query {
        ranges: span.map(|(from, to)| vec![stage.time(from)..=stage.time(to)]).or(filter.ranges),
        machines: (0..machines.len()).filter(|&machine| machines[machine]).collect(),
        cpus: filter.cpus,
        threads: if filter.threads.is_empty() { None } else { Some(&wants_thread) },
        stalls: MOST_ROWS,
        ..Query::default()
    });
    let time = |time| on_timeline(stage.alignment, if relative { Time(stage.offset(time)) } else { time });
    let document =
        report.to_document(&Style { top: MOST_ROWS, time: &time, host_tasks: !filter.threads.is_empty() });
    let sections = document.sections.iter().map(|section| {
        json!({"heading": section.heading, "tables": section.tables.iter().map(table).collect::<Value>()})
    });
    Ok(json!({
        "summary": document.summary,
        "sections": sections.collect::<Value>(),
        "stalls": table(&document.stalls),
        "places": report.stalls.iter().map(|stall| place(stage, stall)).collect::<Value>(),
        "missing": document.missing,
    }))
}

fn table(table: &Table) -> Value {
    let columns = table
        .columns
        .iter()
        .map(|(align, cells)| json!({"isNumber": *align == Align::Right, "cells": cells}));
    json!({"columns": columns.collect::<Value>(), "unshown": table.unshown})
}

/// Where to look for a stall: in a guest, at its vCPU; elsewhere at the thread that waited.
fn place(stage: &Stage, stall: &Stall) -> Value {
    let machine = stage.alignment.machines.iter().position(|machine| machine.name == stall.machine);
    let track = machine.and_then(|machine| match stall.cpu {
        Some(cpu) if stage.host_thread(machine, cpu).is_some() => Some(Track::Vcpu { machine, cpu }),
        _ => Some(Track::Thread { machine, tid: stall.task.as_ref()?.tid }),
    });
    let start = stage.offset(Time(stall.time));
    json!({"span": (start, start.saturating_add_unsigned(stall.length)), "track": track.map(|track| track.parts(stage))})
}
