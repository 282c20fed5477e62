//! Finds the events of a version 7 file that was cut short.
//!
//! trace-cmd lists a buffer's CPUs after their data, so a cut takes the list away. The data is still
//! there: each CPU's begins on a page boundary, in the order of the CPUs that had events.

use std::ops::Range;

use syncline_event::text::grouped;
use syncline_tracepoint::Malformed;

use super::buffer::Buffer;
use super::compression::Compression;
use super::options::{BUFFER, Options};
use super::section::{FileScanner, Section};
use crate::limits;

/// Adds the buffers whose sections lie from `offset` on, and returns a notice for the user.
pub(super) fn find_buffers(
    scanner: &mut FileScanner,
    mut offset: u64,
    blank: &Buffer,
    options: &Options,
    buffers: &mut Vec<Buffer>,
) -> String {
    let length = scanner.position() + scanner.remaining();
    let mut guessed = false;
    while let Ok(section) = Section::read(scanner, offset, "a section")
        && buffers.len() < limits::BUFFERS
        && limits::PAGE_BYTES.contains(&blank.page_bytes)
    {
        // The size is filled in last, so a recorder that was stopped leaves 0.
        offset = if section.body.is_empty() && section.id != BUFFER { length } else { section.body.end };
        if section.id != BUFFER {
            continue;
        }
        let end = if section.body.is_empty() { length } else { section.body.end.min(length) };
        offset = end;
        let data = section.body.start.next_multiple_of(blank.page_bytes)..end;
        let mut buffer = Buffer { name: next_name(options, buffers), ..blank.clone() };
        let places = if section.compressed {
            chunk_runs(scanner, data, blank.page_bytes)
        } else {
            buffer.compression = Compression::None;
            page_runs(scanner, data, blank.page_bytes)
        };
        let statistics = options.statistics_of(&buffer.name);
        let mut numbers = statistics.map_or_else(Vec::new, |statistics| statistics.busy_cpus.clone());
        if numbers.len() < places.len() {
            guessed |= options.cpu_count != Some(places.len() as u32);
            numbers = (0..places.len() as u32).collect();
        }
        buffer.cpus = numbers.into_iter().zip(places).collect();
        buffers.push(buffer);
    }
    let caveat = if guessed { " Their numbers are right unless an earlier CPU had no events." } else { "" };
    format!(
        "The file was cut short at byte {}, before its list of CPUs. Those that precede the cut were read.{caveat}",
        grouped(length)
    )
}

/// The first instance that the statistics name and that has not been found yet.
fn next_name(options: &Options, buffers: &[Buffer]) -> String {
    let named = options.statistics.iter().map(|statistics| statistics.buffer.as_str());
    let unfound =
        [""].into_iter().chain(named).find(|name| buffers.iter().all(|buffer| buffer.name != *name));
    unfound.map_or_else(|| format!("buffer {}", buffers.len()), str::to_owned)
}

/// Each CPU's compressed data says how many chunks it has.
fn chunk_runs(scanner: &mut FileScanner, data: Range<u64>, page_bytes: u64) -> Vec<Range<u64>> {
    let mut end_of_run = |start| -> Result<u64, Malformed> {
        scanner.seek(start, "a CPU")?;
        for _ in 0..scanner.number(4, "a CPU")? {
            let stored_bytes = scanner.number(4, "a chunk")?;
            scanner.skip(4 + stored_bytes, "a chunk")?;
        }
        Ok(scanner.position())
    };
    let (mut runs, mut start) = (Vec::new(), data.start);
    while start < data.end && runs.len() < limits::CPUS as usize {
        let end = end_of_run(start).unwrap_or(data.end);
        // A recorder that was stopped had not yet filled in the count.
        if end == start + 4 {
            break;
        }
        runs.push(start..end);
        start = end.next_multiple_of(page_bytes);
    }
    runs
}

/// Plain data has no such count. A CPU's pages never go back in time, so a page that does starts a CPU.
fn page_runs(scanner: &mut FileScanner, data: Range<u64>, page_bytes: u64) -> Vec<Range<u64>> {
    let mut runs: Vec<Range<u64>> = Vec::new();
    let mut previous = 0;
    for start in data.step_by(page_bytes as usize) {
        let Ok(stamp) = scanner.seek(start, "a page").and_then(|()| scanner.number(8, "a page")) else {
            break;
        };
        match runs.last_mut() {
            Some(run) if stamp >= previous => run.end = start + page_bytes,
            _ => runs.push(start..start + page_bytes),
        }
        previous = stamp;
    }
    runs.truncate(limits::CPUS as usize);
    runs
}
