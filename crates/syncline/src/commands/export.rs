//! `syncline export`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use syncline_event::text::counted;
use syncline_export::{
    Summary, TraceDatCopies, write_folded, write_otlp, write_parquet, write_perfetto_with_paths,
};
use syncline_latency::{Explainer, Explanation, Request};
use syncline_timeline::{Error, Selection, Timeline};

use crate::args::{AlignArgs, FilterArgs, SpanArgs, build_model, find_spans};
use crate::draft::{self, Draft, Existing};
use crate::{output, progress};

/// Write the aligned events for Perfetto, for trace-cmd and KernelShark, as Parquet, or as OpenTelemetry spans
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syncline export -o all.pftrace host.dat guest.dat app.log
  syncline export -o fixed.dat host.dat web.dat        # writes fixed.dat and fixed-web.dat
  syncline export -o fixed.jsonl spans.jsonl           # OpenTelemetry spans with corrected times
  syncline export -o window.parquet recordings/ --from +1.5s --to +1.6s
  syncline export -o why.pftrace recordings/ --timers --worst 3   # with the paths that `why` finds
  syncline export -o slow.folded perf.data app.log --around 'timed out'")]
pub struct Args {
    /// The file to write. Further trace.dat files go beside it, each with its machine's name added
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// [default: by the end of OUT: .pftrace, .dat, .parquet, .jsonl or .folded]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    /// Replace files that exist
    #[arg(short, long)]
    force: bool,

    /// For Perfetto: of how many spans to draw the critical path, the longest first [default: 1]
    #[arg(long, value_name = "N", requires = "kind", help_heading = "Spans")]
    worst: Option<usize>,

    #[command(flatten)]
    spans: SpanArgs,

    #[command(flatten)]
    filter: FilterArgs,

    #[command(flatten)]
    align: AlignArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// One trace for Perfetto's UI and its trace processor
    #[value(alias = "pftrace")]
    Perfetto,
    /// A copy of each trace.dat, with the alignment written in
    #[value(aliases = ["trace.dat", "dat"])]
    TraceDat,
    /// One row for each event
    Parquet,
    /// The OpenTelemetry spans in OTLP JSON, with corrected times and their bounds
    Otlp,
    /// perf's samples as folded stacks, for flame graphs
    Folded,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "pftrace" | "perfetto-trace" | "perfetto" => Some(Self::Perfetto),
            "dat" => Some(Self::TraceDat),
            "parquet" => Some(Self::Parquet),
            "jsonl" | "json" | "otlp" => Some(Self::Otlp),
            "folded" => Some(Self::Folded),
            _ => None,
        }
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        let out = self.output.display();
        ensure!(
            !self.output.is_dir() && !out.to_string().ends_with('/'),
            "{out} is a folder. Name a file in it, such as {}.",
            self.output.join("aligned.dat").display()
        );
        let format = self.format.or_else(|| Format::of(&self.output)).with_context(|| {
            format!("{out} does not tell the format. End it in .pftrace, .dat, .parquet, .jsonl or .folded, or give --format.")
        })?;
        ensure!(
            format == Format::Perfetto || self.spans.kind().is_none(),
            "only a Perfetto export can hold the paths of spans."
        );
        let (inputs, alignment) = self.align.load()?;
        let timeline = progress::show("finding threads", |_| Timeline::new(&inputs, &alignment))?;
        let selection = self.filter.select(&timeline)?;
        self.align.gate.judge_ranges(&timeline, selection.ranges())?;
        let explanations = self.explain(&timeline)?;
        let mut drafts = vec![self.draft(&self.output, &timeline)?];
        let (summary, paths) = progress::show("writing", |bar| {
            self.write(
                format,
                &timeline.with_progress(progress::of_blocks(bar)),
                &selection,
                &explanations,
                &mut drafts,
            )
        })?;
        summary.notices.iter().for_each(output::notice);
        ensure!(
            summary.events > 0,
            "there is no event to export{}, so {out} was not written.",
            if selection.wants_everything() { "" } else { " that passes the filters" }
        );
        Draft::publish(drafts)?;
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        output::notice(format_args!("Wrote {} to {}.", counted(summary.events, "event"), names.join(", ")));
        Ok(())
    }

    fn explain(&self, timeline: &Timeline) -> Result<Vec<Explanation>> {
        let Some(kind) = self.spans.kind() else { return Ok(Vec::new()) };
        let (model, filter) = (build_model(timeline)?, self.filter.filter(timeline)?);
        let spans = find_spans(timeline, &model, &Request { kind, filter, by: Vec::new() })?.spans;
        let explainer = Explainer::new(timeline, &model)?;
        Ok(spans.iter().take(self.worst.unwrap_or(1)).map(|span| explainer.explain(span)).collect())
    }

    fn draft(&self, path: &Path, timeline: &Timeline) -> Result<Draft> {
        Draft::create(path, timeline.inputs, if self.force { Existing::Replace } else { Existing::Keep })
    }

    /// Adds a draft for each file beyond the first, and returns the paths of all.
    fn write(
        &self,
        format: Format,
        timeline: &Timeline,
        selection: &Selection,
        explanations: &[Explanation],
        drafts: &mut Vec<Draft>,
    ) -> Result<(Summary, Vec<PathBuf>)> {
        let mut paths = vec![self.output.clone()];
        let written = match format {
            Format::Perfetto => write_perfetto_with_paths(timeline, selection, explanations, &mut drafts[0]),
            Format::Folded => write_folded(timeline, selection, &mut drafts[0]),
            Format::Parquet => write_parquet(timeline, selection, &mut drafts[0]),
            Format::Otlp => write_otlp(timeline, selection, &mut drafts[0]),
            Format::TraceDat => {
                let folder = drafts[0]
                    .folder()
                    .context("trace.dat cannot be written to a pipe or a device.")?
                    .to_owned();
                let copies = TraceDatCopies::plan(timeline, selection)?;
                for suffix in &copies.suffixes()[1..] {
                    let path = with_suffix(&self.output, suffix);
                    drafts.push(self.draft(&path, timeline)?);
                    paths.push(path);
                }
                let mut files: Vec<_> = drafts.iter_mut().map(BufWriter::new).collect();
                copies.write(&mut files, &folder).and_then(|summary| {
                    files.iter_mut().try_for_each(Write::flush).map(|()| summary).map_err(Error::Write)
                })
            }
        };
        match written {
            Err(Error::Write(cause)) => Err(cause).context(draft::failed(&self.output)),
            written => Ok((written?, paths)),
        }
    }
}

/// `fixed.dat` and `-web` give `fixed-web.dat`.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(suffix);
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}
