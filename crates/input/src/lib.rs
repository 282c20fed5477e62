//! Finds recordings, and opens each with the right reader for its content.
//!
//! ```
//! let inputs = syncline_input::open(&["../../samples/ptp-slew"], &syncline_input::Options::default())?;
//! let names: Vec<_> = inputs.iter().map(|input| input.path.file_name().unwrap()).collect();
//! assert_eq!(names, ["host-web.dat", "host.dat"]);
//! # Ok::<(), syncline_event::ReadError>(())
//! ```

mod allowance;
mod archive;
mod compression;
mod content;
mod file;
mod foreign;
pub mod limits;
pub mod naming;
mod search;
mod spool;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use syncline_ctf::Ctf;
use syncline_event::text::printable;
use syncline_event::{ClockKind, Input, Place, ReadError, Source, no_temporary_space};
use syncline_perf::Perf;

pub use syncline_log::{CLOCKS as LOG_CLOCKS, DateOrder, Example as LogExample, Log, TimeUnit};

use crate::archive::Unpacked;
use crate::search::{Found, Shape};

/// Options for the readers.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub log: syncline_log::Options,
    /// The timestamp units of individual logs, each with a [name](naming) for its file.
    pub log_units: Vec<(String, TimeUnit)>,
    /// The clocks of individual logs, named in the same way.
    pub log_clocks: Vec<(String, ClockKind)>,
    /// The inputs whose machine the user named, in the same way.
    pub of_named_machines: Vec<String>,
    pub perf: syncline_perf::Options,
}

impl Options {
    /// The options as they apply to each file.
    fn for_each(&self, found: &[Found]) -> Vec<Self> {
        let paths: Vec<&Path> = found.iter().map(|found| &*found.path).collect();
        let (units, clocks) =
            (naming::assign(&paths, &self.log_units), naming::assign(&paths, &self.log_clocks));
        let named = Vec::from_iter(self.of_named_machines.iter().map(|name| (name.clone(), ())));
        let named = naming::assign(&paths, &named);
        let own = |index: usize| {
            let log = syncline_log::Options {
                unit: units[index].or(self.log.unit),
                clock: clocks[index].or(self.log.clock),
                machine_is_named: named[index].is_some(),
                ..self.log.clone()
            };
            Self { log, perf: self.perf.clone(), ..Self::default() }
        };
        (0..paths.len()).map(own).collect()
    }
}

/// Opens files, CTF traces, and all recordings under folders and in archives. `-` is standard input.
///
/// What is given twice counts once. A file that holds several clocks gives one input for each.
pub fn open(paths: &[impl AsRef<Path>], options: &Options) -> Result<Vec<Input>, ReadError> {
    open_with_notices(paths, options).map(|(inputs, _)| inputs)
}

/// Like [`open`], but also returns the readers' notices and the files that a search skipped. Each notice names its
/// file and is safe to print.
pub fn open_with_notices(
    paths: &[impl AsRef<Path>],
    options: &Options,
) -> Result<(Vec<Input>, Vec<String>), ReadError> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    let (inputs, mut notices) = open_found(&paths, search::search(&paths)?, options, None)?;
    for input in &inputs {
        notices.extend(input.about().notices.iter().map(|notice| format!("{}: {notice}", input.name)));
    }
    notices.dedup();
    Ok((inputs, notices.iter().map(|notice| printable(notice).into_owned()).collect()))
}

/// Opens what was `found` under `paths`, which may lie `within` an archive.
fn open_found(
    paths: &[&Path],
    found: Vec<Found>,
    options: &Options,
    within: Option<&Unpacked>,
) -> Result<(Vec<Input>, Vec<String>), ReadError> {
    let (traces, others) = rayon::join(
        || open_traces(&found, within),
        || {
            found
                .par_iter()
                .zip(options.for_each(&found))
                .map(|(found, own)| open_other(found, &own, within))
                .collect::<Vec<_>>()
        },
    );
    let mut traces = traces?;
    let (mut inputs, mut notices) = (Vec::new(), Vec::new());
    let mut skipped = vec![Vec::new(); paths.len()];
    for (found, opened) in found.iter().zip(others) {
        let Opened { sources, notice, unpacked } = opened?;
        notices.extend(notice.map(|notice| format!("{}: {notice}", found.path.display())));
        if found.shape == Shape::CtfTrace {
            // The chunks of a rotated trace are opened as one input, at the position of the first chunk.
            let holds =
                |trace: &mut Ctf| trace.path() == Path::new(".") || found.path.starts_with(trace.path());
            inputs.extend(
                traces.extract_if(.., holds).map(|trace| input(trace.path().to_owned(), Box::new(trace))),
            );
        } else if let Some(mut archive) = unpacked {
            let (held, said) =
                open_found(&[&found.path], std::mem::take(&mut archive.found), options, Some(&archive))
                    .map_err(|error| with_notices(error, &archive.notices))?;
            let say = |notice: &str| format!("{}: {notice}", found.path.display());
            if held.is_empty() {
                skipped[found.argument].push(&*found.path);
            } else if !archive.named && archive.is_also_beside(&Unpacked::stored(within, &found.path)) {
                notices.push(say("Skipped, because it is already unpacked in the same folder."));
            } else {
                inputs.extend(held);
                notices.extend(archive.notices.iter().map(|notice| say(notice)).chain(said));
            }
        } else if sources.is_empty() {
            skipped[found.argument].push(&*found.path);
        }
        inputs.extend(sources.into_iter().map(|source| input(found.path.clone(), source)));
    }
    for (argument, (folder, skipped)) in paths.iter().zip(&skipped).enumerate() {
        let found_here = found.iter().filter(|found| found.argument == argument).count();
        if !skipped.is_empty()
            && skipped.len() == found_here
            && within.is_none_or(|archive| archive.named)
            && !inputs.iter().any(|input| input.path.starts_with(folder))
        {
            let cause =
                format!("none of its files is a recording that Syncline reads: {}", listed(folder, skipped));
            return Err(ReadError::new(folder, Place::File, cause));
        } else if !skipped.is_empty() {
            notices.push(format!(
                "{}: Skipped files that are not recordings: {}.",
                folder.display(),
                listed(folder, skipped)
            ));
        }
    }
    Ok((inputs, notices))
}

/// Truncation may be the only reason why a file is unreadable, so the error must mention it.
fn with_notices<'a>(mut error: ReadError, notices: impl IntoIterator<Item = &'a String>) -> ReadError {
    for notice in notices {
        error.cause = format!("{}. {notice}", error.cause.trim_end_matches('.'));
    }
    error
}

/// What one file or folder gave.
#[derive(Default)]
struct Opened {
    sources: Vec<Box<dyn Source>>,
    notice: Option<String>,
    unpacked: Option<Unpacked>,
}

fn open_traces(found: &[Found], within: Option<&Unpacked>) -> Result<Vec<Ctf>, ReadError> {
    let folders = found.iter().filter(|found| found.shape == Shape::CtfTrace);
    let folders: Vec<PathBuf> = folders.map(|found| Unpacked::stored(within, &found.path)).collect();
    let mut traces = Ctf::open(&folders).map_err(|error| Unpacked::show_error(within, error))?;
    if let Some(archive) = within {
        let detached =
            traces.iter_mut().try_for_each(|trace| trace.detach(|path| Unpacked::shown(within, path)));
        detached.map_err(|error| ReadError::new(&archive.path, Place::File, no_temporary_space(error)))?;
    }
    Ok(traces)
}

fn open_other(found: &Found, options: &Options, within: Option<&Unpacked>) -> Result<Opened, ReadError> {
    match found.shape {
        Shape::CtfTrace | Shape::Unusable => Ok(Opened::default()),
        Shape::PerfFolder => {
            let perf = Perf::open_folder(&Unpacked::stored(within, &found.path), &options.perf);
            let perf = perf.map_err(|error| Unpacked::show_error(within, error))?;
            Ok(Opened { sources: vec![Box::new(perf)], ..Opened::default() })
        }
        Shape::File { named } => file::open(&found.path, named, options, within),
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
