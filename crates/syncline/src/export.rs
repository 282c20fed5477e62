//! Writing a recording for other tools.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use syncline_export::{Summary, TraceDatCopies, write_folded, write_otlp, write_perfetto};
use syncline_latency::{Explanation, SpanKind};
use syncline_timeline::{Selection, Timeline};

use crate::atomic_file::{AtomicFile, Existing};
use crate::error::{Error, Result, require};
use crate::observer::Activity;
use crate::query::Query;
use crate::recording::Recording;
use crate::why::WhyOptions;

/// A format that [`Recording::export`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum ExportFormat {
    /// One trace for Perfetto's UI and its trace processor
    #[cfg_attr(feature = "cli", value(aliases = ["pftrace", "perfetto-trace"]))]
    Perfetto,
    /// A copy of each trace.dat, with the alignment written in
    #[cfg_attr(feature = "cli", value(aliases = ["trace.dat", "dat"]))]
    TraceDat,
    /// One row for each event
    #[cfg(feature = "parquet")]
    Parquet,
    /// The OpenTelemetry spans in OTLP JSON, with corrected times and their bounds
    #[cfg_attr(feature = "cli", value(aliases = ["jsonl", "json"]))]
    Otlp,
    /// perf's samples as folded stacks, for flame graphs
    Folded,
}

impl FromStr for ExportFormat {
    type Err = String;

    /// Takes a format's name, or the extension of its files.
    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match &*text.to_ascii_lowercase() {
            "pftrace" | "perfetto-trace" | "perfetto" => Self::Perfetto,
            "dat" | "trace-dat" | "trace.dat" => Self::TraceDat,
            #[cfg(feature = "parquet")]
            "parquet" => Self::Parquet,
            "jsonl" | "json" | "otlp" => Self::Otlp,
            "folded" => Self::Folded,
            _ => return Err("expected perfetto, trace-dat, parquet, otlp or folded".into()),
        })
    }
}

/// Where and how to export. It is checked as it is made, so a mistake shows before any input is read.
#[derive(Clone, Debug)]
#[must_use]
pub struct Export {
    path: PathBuf,
    format: ExportFormat,
    existing: Existing,
    paths: Option<(SpanKind, WhyOptions)>,
}

/// What an export wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// How many events the files hold.
    pub events: u64,
    /// The file that was asked for, and then those of further machines if the format is trace.dat.
    pub files: Vec<PathBuf>,
}

impl Export {
    /// An export to `path`. With no `format`, the path's extension tells it.
    pub fn new(path: impl Into<PathBuf>, format: Option<ExportFormat>) -> Result<Self> {
        let path = path.into();
        let shown = path.display().to_string();
        require!(
            !path.is_dir() && !shown.ends_with('/'),
            "{shown} is a folder. Name a file in it, such as {}.",
            path.join("aligned.dat").display()
        );
        let Some(format) = format.or_else(|| path.extension()?.to_str()?.parse().ok()) else {
            let parquet = if cfg!(feature = "parquet") { " .parquet," } else { "" };
            return Err(Error::usage(format!(
                "the format of {shown} is not clear from its name. End the name in .pftrace, .dat,{parquet} .jsonl or .folded, or give --format."
            )));
        };
        Ok(Self { path, format, existing: Existing::Keep, paths: None })
    }

    /// Whether to replace files that exist. An input is never replaced.
    pub fn force(self, force: bool) -> Self {
        Self { existing: if force { Existing::Replace } else { Existing::Keep }, ..self }
    }

    /// Draws the critical paths of the `worst` longest spans of a kind. Only Perfetto's format can hold them.
    pub fn with_paths(self, kind: SpanKind, worst: usize) -> Result<Self> {
        require!(
            self.format == ExportFormat::Perfetto,
            "only a Perfetto export can show the critical paths of spans."
        );
        Ok(Self { paths: Some((kind, WhyOptions { worst, key: None })), ..self })
    }

    /// Adds a file to `files` for each trace.dat beyond the first.
    fn write(
        &self,
        timeline: &Timeline,
        selection: &Selection,
        explanations: &[Explanation],
        files: &mut Vec<AtomicFile>,
    ) -> Result<Summary> {
        let written = match self.format {
            ExportFormat::Perfetto => write_perfetto(timeline, selection, explanations, &mut files[0]),
            ExportFormat::Folded => write_folded(timeline, selection, &mut files[0]),
            #[cfg(feature = "parquet")]
            ExportFormat::Parquet => syncline_export::write_parquet(timeline, selection, &mut files[0]),
            ExportFormat::Otlp => write_otlp(timeline, selection, &mut files[0]),
            ExportFormat::TraceDat => {
                let folder = files[0].folder().map(Path::to_owned);
                let folder = folder
                    .ok_or_else(|| Error::usage("trace.dat cannot be written to a pipe or a device."))?;
                let copies = TraceDatCopies::plan(timeline, selection)?;
                for suffix in &copies.suffixes()[1..] {
                    let path = with_suffix(&self.path, suffix);
                    files.push(AtomicFile::create(&path, timeline.inputs, self.existing)?);
                }
                let mut buffered: Vec<_> = files.iter_mut().map(BufWriter::new).collect();
                copies.write(&mut buffered, &folder).and_then(|summary| {
                    let flushed = buffered.iter_mut().try_for_each(Write::flush);
                    flushed.map(|()| summary).map_err(syncline_timeline::Error::Write)
                })
            }
        };
        written.map_err(|error| match error {
            syncline_timeline::Error::Write(cause) => Error::writing(&self.path)(cause),
            other => other.into(),
        })
    }
}

impl Recording {
    /// Writes the events that `query` selects, as `syncline export` does.
    ///
    /// The files appear only once they are complete. It is an error if there is no event to write.
    pub fn export(&self, export: &Export, query: &Query) -> Result<Exported> {
        let filter = query.resolve(&self.timeline()?, self.observer())?;
        let events = self.events_passing(&filter)?;
        let mut explanations = Vec::new();
        if let Some((kind, options)) = &export.paths {
            self.paths_passing(Some(kind), filter, options)?.visit(|explanation| {
                explanations.push(explanation);
                Ok::<(), Error>(())
            })?;
        }
        let mut files = vec![AtomicFile::create(&export.path, self.inputs(), export.existing)?];
        let timeline = self.timeline()?.with_progress(self.observer().begin(Activity::Exporting));
        let summary = export.write(&timeline, events.selection(), &explanations, &mut files)?;
        // This ends the progress before any notice is given.
        drop(timeline);
        summary.notices.into_iter().for_each(|notice| self.observer().tell(notice));
        require!(
            summary.events > 0,
            "there is no event to export{}, so {} was not written.",
            if events.selection().wants_everything() { "" } else { " that passes the filters" },
            export.path.display()
        );
        let paths = files.iter().map(|file| file.path().into()).collect();
        AtomicFile::publish(files)?;
        Ok(Exported { events: summary.events, files: paths })
    }
}

/// `fixed.dat` and `-web` give `fixed-web.dat`.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(suffix);
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}
