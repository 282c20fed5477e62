//! Finds recordings and opens each with the reader that its content calls for.
//!
//! ```
//! let inputs = syncline_input::open(&["../../samples/ptp-slew"], &syncline_input::Options::default())?;
//! let names: Vec<_> = inputs.iter().map(|input| input.path.file_name().unwrap()).collect();
//! assert_eq!(names, ["host-web.dat", "host.dat"]);
//! # Ok::<(), syncline_event::ReadError>(())
//! ```

mod content;
mod file;
pub mod limits;
pub mod naming;
mod search;
mod spool;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use syncline_ctf::Ctf;
use syncline_event::text::printable;
use syncline_event::{ClockKind, Input, Place, ReadError, Source};
use syncline_perf::Perf;

pub use syncline_log::{CLOCKS as LOG_CLOCKS, DateOrder, Example as LogExample, Log, TimeUnit};

use crate::search::{Found, Shape};

/// What the readers can be told.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub log: syncline_log::Options,
    /// The units of single logs, each with a [name](naming) of its file.
    pub log_units: Vec<(String, TimeUnit)>,
    /// Their clocks, likewise.
    pub log_clocks: Vec<(String, ClockKind)>,
    pub perf: syncline_perf::Options,
}

impl Options {
    /// The options as they apply to each file.
    fn for_each(&self, found: &[Found]) -> Vec<Self> {
        let paths: Vec<&Path> = found.iter().map(|found| &*found.path).collect();
        let stated =
            naming::assign(&paths, &self.log_units).into_iter().zip(naming::assign(&paths, &self.log_clocks));
        let own = |(unit, clock): (Option<_>, Option<_>)| {
            let log = syncline_log::Options {
                unit: unit.or(self.log.unit),
                clock: clock.or(self.log.clock),
                ..self.log.clone()
            };
            Self { log, perf: self.perf.clone(), ..Self::default() }
        };
        stated.map(own).collect()
    }
}

/// Opens files, CTF traces, and all recordings under folders. `-` is standard input.
///
/// What is given twice counts once. A file that holds several clocks gives one input for each.
pub fn open(paths: &[impl AsRef<Path>], options: &Options) -> Result<Vec<Input>, ReadError> {
    open_with_notices(paths, options).map(|(inputs, _)| inputs)
}

/// [`open`], and what the user should know: the readers' notices, and the files that a search passed over.
/// Each names its file and is safe to print.
pub fn open_with_notices(
    paths: &[impl AsRef<Path>],
    options: &Options,
) -> Result<(Vec<Input>, Vec<String>), ReadError> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    let found = search::search(&paths)?;
    let (traces, others) = rayon::join(
        || open_traces(&found),
        || {
            found
                .par_iter()
                .zip(options.for_each(&found))
                .map(|(found, own)| open_other(found, &own))
                .collect::<Vec<_>>()
        },
    );
    let mut traces = traces?;
    let (mut inputs, mut notices) = (Vec::new(), Vec::new());
    let mut skipped = vec![Vec::new(); paths.len()];
    for (found, opened) in found.iter().zip(others) {
        let Opened { sources, notice } = opened?;
        notices.extend(notice.map(|notice| format!("{}: {notice}", found.path.display())));
        if found.shape == Shape::CtfTrace {
            // The chunks of a rotated trace open as one, which takes the place of the first.
            let holds =
                |trace: &mut Ctf| trace.path() == Path::new(".") || found.path.starts_with(trace.path());
            inputs.extend(
                traces.extract_if(.., holds).map(|trace| input(trace.path().to_owned(), Box::new(trace))),
            );
        } else if sources.is_empty() {
            skipped[found.argument].push(&*found.path);
        }
        inputs.extend(sources.into_iter().map(|source| input(found.path.clone(), source)));
    }
    for (argument, (folder, skipped)) in paths.iter().zip(&skipped).enumerate() {
        let found_here = found.iter().filter(|found| found.argument == argument).count();
        if !skipped.is_empty()
            && skipped.len() == found_here
            && !inputs.iter().any(|input| input.path.starts_with(folder))
        {
            let cause =
                format!("none of its files is a recording that Syncline reads: {}", listed(folder, skipped));
            return Err(ReadError::new(folder, Place::File, cause));
        } else if !skipped.is_empty() {
            notices.push(format!(
                "{}: Passed over what is no recording: {}.",
                folder.display(),
                listed(folder, skipped)
            ));
        }
    }
    for input in &inputs {
        notices.extend(input.about().notices.iter().map(|notice| format!("{}: {notice}", input.name)));
    }
    notices.dedup();
    Ok((inputs, notices.iter().map(|notice| printable(notice).into_owned()).collect()))
}

/// What one file or folder gave.
#[derive(Default)]
struct Opened {
    sources: Vec<Box<dyn Source>>,
    notice: Option<String>,
}

fn open_traces(found: &[Found]) -> Result<Vec<Ctf>, ReadError> {
    let traces = found.iter().filter(|found| found.shape == Shape::CtfTrace);
    Ctf::open(&traces.map(|found| found.path.clone()).collect::<Vec<PathBuf>>())
}

fn open_other(found: &Found, options: &Options) -> Result<Opened, ReadError> {
    match found.shape {
        Shape::CtfTrace | Shape::Unusable => Ok(Opened::default()),
        Shape::PerfFolder => Ok(Opened {
            sources: vec![Box::new(Perf::open_folder(&found.path, &options.perf)?)],
            notice: None,
        }),
        Shape::File { named } => file::open(&found.path, named, options),
    }
}

fn input(path: PathBuf, source: Box<dyn Source>) -> Input {
    Input { name: path.to_string_lossy().into_owned(), path, source }
}

fn listed(folder: &Path, paths: &[&Path]) -> String {
    const MOST_LISTED: usize = 5;
    let names = paths
        .iter()
        .take(MOST_LISTED)
        .map(|path| path.strip_prefix(folder).unwrap_or(path).to_string_lossy());
    let names = names.collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(MOST_LISTED) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}
