//! `syncline latency`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use syncline::alignment::Unit;
use syncline::event::text::counted;
use syncline::latency::{By, Distribution, Limit, Report, Style, offers_to_text};
use syncline::{Error, Latency, LatencyOptions};

use crate::args::{AlignArgs, FilterArgs, SpanArgs, baseline};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
With no kind of span, it lists those that the inputs offer.

Examples:
  syncline latency recordings/ --begin 'start request (\\d+)' --end 'finish request (\\d+)'
  syncline latency host.dat --exits --by reason
  syncline latency host.dat guest.dat --timers -t cyclictest --fail-if 'p99>2ms' --fail-if lost")]
pub struct Args {
    /// Print one JSON object, with every group
    #[arg(long)]
    json: bool,

    /// Group by name (or reason), key, machine, cpu, thread, comm, a field, or a pattern's named group
    #[arg(long, visible_alias = "group-by", value_name = "WHAT", value_delimiter = ',', requires = "kind")]
    by: Vec<By>,

    /// How many of the longest spans to list
    #[arg(long, value_name = "N", default_value_t = 5, requires = "kind")]
    worst: usize,

    /// How many groups to show
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,

    /// Compare with an earlier run, whose --json output is in this file
    #[arg(long, value_name = "FILE", requires = "kind")]
    baseline: Option<PathBuf>,

    /// Exit with status 1 if this is true for any group: 'p99>2ms', 'p99>+10%', 'count<300', lost or incomplete
    #[arg(long, value_name = "CONDITION", requires = "kind")]
    fail_if: Vec<Limit>,

    #[command(flatten)]
    spans: SpanArgs,

    #[command(flatten)]
    filter: FilterArgs,

    #[command(flatten)]
    align: AlignArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let before =
            self.baseline.as_deref().map(|path| baseline::read(path, Report::from_json)).transpose()?;
        let (recording, query) = (self.align.open_indexed()?, self.filter.query());
        let alignment = recording.alignment();
        let time = |time| self.filter.range.write_time(alignment, time);
        let style = Style { unit: alignment.unit, top: self.top as usize, time: &time };
        let Some(kind) = self.spans.kind() else {
            let offers = recording.span_kinds(&query)?;
            return match self.json {
                true => output::print_json(&json!({"unit": alignment.unit.name(), "offers": offers})),
                false => output::print(offers_to_text(&offers, &style)),
            };
        };
        let options = LatencyOptions { by: self.by.clone(), worst: self.worst };
        let Latency { report, until_interrupt, .. } = recording.latency(&kind, &query, &options)?;
        if let Some((before, path)) = before.as_ref().zip(self.baseline.as_deref()) {
            report.check_baseline(before).with_context(|| baseline::unusable(path))?;
        }
        let mut breaches = Vec::new();
        for limit in &self.fail_if {
            breaches.extend(limit.breaches(&report, before.as_ref(), alignment.unit)?);
        }
        if self.json {
            let mut json = serde_json::to_value(&report)?;
            if let Some(before) = &before {
                json["baseline"] = serde_json::to_value(&before.groups)?;
            }
            output::print_json(&json)?;
        } else {
            let first_part = until_interrupt.map(|it| until_interrupt_text(&it, alignment.unit));
            output::print(report.to_text(before.as_ref(), &style) + &first_part.unwrap_or_default())?;
        }
        if breaches.is_empty() { Ok(()) } else { Err(Error::OverLimit(breaches.join("\n").into()).into()) }
    }
}

fn until_interrupt_text(lengths: &Distribution, unit: Unit) -> String {
    let [median, max] = [lengths.median, lengths.max].map(|length| unit.length(length as f64));
    let count = counted(lengths.count, "timer interrupt");
    format!(
        "\nUntil the interrupt alone, over {count}: median {median}, max {max}. See --timer-interrupts.\n"
    )
}
