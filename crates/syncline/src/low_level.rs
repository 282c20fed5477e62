//! The two steps of [`Recording::open`](crate::Recording::open), for programs that take them separately.

use std::path::Path;

use syncline_align::{AlignError, Alignment};
use syncline_event::{Input, ReadError};

use crate::message::{Names, respelled};

/// The fields of the two steps' options, where they are not named after the command's flags.
const FIELDS: Names<'_> = &[
    ("time-format", "log.time_format"),
    ("date-order", "log.date_order"),
    ("log-unit", "log.unit"),
    ("log-clock", "log.clock"),
    ("symfs", "perf.symfs"),
    ("kallsyms", "perf.kallsyms"),
    ("max-drift", "max_drift_ppm"),
    ("offset", "offsets"),
    ("rate", "rates"),
    ("vcpu", "vcpus"),
    ("name", "names"),
    ("pair", "pairs"),
    ("log-tz", "log_calendars[].completion.zone"),
    ("log-year", "log_calendars[].completion.year"),
    ("log-date", "log_calendars[].completion.date"),
];

/// Opens files, CTF traces, and all recordings in folders and archives, without aligning them.
///
/// Errors name the fields of [`input::Options`](crate::input::Options).
pub fn open(paths: &[impl AsRef<Path>], options: &syncline_input::Options) -> Result<Vec<Input>, ReadError> {
    syncline_input::open(paths, options).map_err(with_fields)
}

/// Puts the inputs on one timeline.
///
/// Errors name the fields of [`alignment::Options`](crate::alignment::Options).
pub fn align(inputs: &[Input], options: &syncline_align::Options) -> Result<Alignment, AlignError> {
    syncline_align::align(inputs, options).map_err(|error| match error {
        AlignError::Read(error) => with_fields(error).into(),
        AlignError::Usage(text) => AlignError::Usage(respelled(&text, FIELDS)),
        AlignError::Unplaced { mut refusals, partial } => {
            for text in refusals.iter_mut().flat_map(|refusal| [&mut refusal.reason, &mut refusal.remedy]) {
                *text = respelled(text, FIELDS);
            }
            AlignError::Unplaced { refusals, partial }
        }
    })
}

fn with_fields(error: ReadError) -> ReadError {
    ReadError { cause: respelled(&error.cause, FIELDS), ..error }
}
