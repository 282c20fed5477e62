//! `syncline latency`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use syncline_event::text::counted;
use syncline_execution::Model;
use syncline_latency::{
    By, Distribution, Limit, Report, Request, Span, SpanKind, Style, collect, offers, offers_to_text,
};
use syncline_timeline::Timeline;

use crate::args::{AlignArgs, FilterArgs, SpanArgs, baseline, build_model, fail_for, find_spans};
use crate::{output, progress};

/// Show the distribution of a kind of span: requests, timers, wake-ups, VM exits and more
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

    /// Show what changed since the run that wrote this JSON
    #[arg(long, value_name = "FILE", requires = "kind")]
    baseline: Option<PathBuf>,

    /// Exit with 1 if this holds for any group: 'p99>2ms', 'p99>+10%', 'count<300', lost or incomplete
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
        let (inputs, alignment) = self.align.load()?;
        let timeline = progress::show("finding threads", |_| Timeline::new(&inputs, &alignment))?;
        let filter = self.filter.filter(&timeline)?;
        self.align.gate.judge_ranges(&timeline, filter.ranges.as_deref())?;
        let model = build_model(&timeline)?;
        let time = |time| self.filter.range.write_time(&alignment, time);
        let style = Style { unit: alignment.unit, top: self.top as usize, time: &time };
        let Some(kind) = self.spans.kind() else {
            ensure!(
                timeline.select(&filter)?.wants_everything(),
                "filters need a kind of span. Leave them out to list the kinds."
            );
            let offers = progress::show("finding spans", |_| offers(&timeline, &model))?;
            return match self.json {
                true => output::print_json(&json!({"unit": alignment.unit.name(), "offers": offers})),
                false => output::print(offers_to_text(&offers, &style)),
            };
        };
        let request = Request { kind, filter, by: self.by.clone() };
        let report = Report::of(&find_spans(&timeline, &model, &request)?, &alignment, self.worst);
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
            output::print(
                report.to_text(before.as_ref(), &style) + &until_the_interrupt(&timeline, &model, request)?,
            )?;
        }
        fail_for(breaches.into_iter())
    }
}

/// For timers, the first part of the way, as rtla's timerlat shows it too.
fn until_the_interrupt(timeline: &Timeline, model: &Model, mut request: Request) -> Result<String> {
    if request.kind != SpanKind::Timers || !request.filter.threads.is_empty() {
        return Ok(String::new());
    }
    (request.kind, request.by) = (SpanKind::TimerInterrupts, Vec::new());
    let lengths =
        Distribution::of(collect(timeline, model, &request)?.spans.iter().map(Span::length).collect());
    Ok(lengths.map_or_else(String::new, |it| {
        let [median, max] = [it.median, it.max].map(|length| model.unit.length(length as f64));
        let count = counted(it.count, "timer interrupt");
        format!(
            "\nUntil the interrupt alone, over {count}: median {median}, max {max}. See --timer-interrupts.\n"
        )
    }))
}
