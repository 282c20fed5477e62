//! `syncline why`.

use anyhow::{Result, bail, ensure};
use serde_json::json;
use syncline_event::text::{counted, printable};
use syncline_execution::{Model, Period, Status};
use syncline_latency::{Explainer, Request, Span, Style};
use syncline_timeline::{Filter, Timeline};

use crate::args::{AlignArgs, FilterArgs, SpanArgs, build_model, find_spans};
use crate::{output, progress};

/// Explain a slow span: what it waited for, on any thread, guest or host
#[derive(clap::Args)]
#[command(after_help = "\
With no kind of span, it explains one thread between two times.

Examples:
  syncline why recordings/ --begin 'start request (\\d+)' --end 'finish request (\\d+)'
  syncline why host.dat guest.dat --timers -t cyclictest --worst 3
  syncline why trace.dat -t postgres --from 27.5 --to 27.6")]
pub struct Args {
    /// Print one JSON object, with every step
    #[arg(long)]
    json: bool,

    /// How many spans to explain, the longest first
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    worst: u32,

    /// Explain the span with this key
    #[arg(long, value_name = "KEY", requires = "kind", allow_hyphen_values = true)]
    key: Option<String>,

    /// About how many rows a path has
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,

    /// Show every step and every cause
    #[arg(long, conflicts_with = "top")]
    all: bool,

    #[command(flatten)]
    spans: SpanArgs,

    #[command(flatten)]
    filter: FilterArgs,

    #[command(flatten)]
    align: AlignArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (inputs, alignment) = self.align.load()?;
        let timeline = progress::show("finding threads", |_| Timeline::new(&inputs, &alignment))?;
        let (filter, model) = (self.filter.filter(&timeline)?, build_model(&timeline)?);
        let (spans, median) = match self.spans.kind() {
            Some(kind) => {
                let spans = find_spans(&timeline, &model, &Request { kind, filter, by: Vec::new() })?.spans;
                let median = (spans.len() > 1).then(|| spans[spans.len() / 2].length());
                (spans, median)
            }
            None => (of_thread(&timeline, &model, &filter)?, None),
        };
        let has_key = |span: &&Span| self.key.as_ref().is_none_or(|key| span.summary().key == *key);
        let chosen: Vec<&Span> = spans.iter().filter(has_key).take(self.worst as usize).collect();
        if let Some(key) = self.key.as_ref().filter(|_| chosen.is_empty()) {
            bail!("none of the {} has the key `{}`.", counted(spans.len() as u64, "span"), printable(key));
        }
        let periods = Period::united(chosen.iter().map(|span| span.period()));
        self.align
            .gate
            .judge_ranges(&timeline, Some(&Vec::from_iter(periods.iter().map(|it| it.start..=it.end))))?;

        let (explanations, contrast) = progress::show("explaining", |_| {
            let explainer = Explainer::new(&timeline, &model)?;
            let mut explanations: Vec<_> = chosen.iter().map(|span| explainer.explain(span)).collect();
            explainer.add_functions(&mut explanations)?;
            anyhow::Ok((
                explanations,
                median.filter(|_| self.key.is_none()).and_then(|_| explainer.contrast(&spans)),
            ))
        })?;
        if self.json {
            let unit = alignment.unit.name();
            return output::print_json(
                &json!({"unit": unit, "count": spans.len(), "median": median, "spans": explanations, "contrast": contrast}),
            );
        }
        let time = |time| self.filter.range.write_time(&alignment, time);
        let style = Style {
            unit: alignment.unit,
            top: if self.all { usize::MAX } else { self.top as usize },
            time: &time,
        };
        let texts = explanations
            .iter()
            .map(|it| it.to_text(median, &style))
            .chain(contrast.map(|it| it.to_text(&style)));
        output::print(texts.collect::<Vec<_>>().join("\n"))
    }
}

/// A span for each of the filter's ranges, the longest first.
fn of_thread(timeline: &Timeline, model: &Model, filter: &Filter) -> Result<Vec<Span>> {
    ensure!(
        !filter.threads.is_empty(),
        "say what to explain: a kind of span, such as --timers, or a --thread with --from and --to. `syncline latency` lists the kinds."
    );
    let of_events = Filter { ranges: None, machines: Vec::new(), threads: Vec::new(), ..filter.clone() };
    ensure!(
        timeline.select(&of_events)?.wants_everything(),
        "filters on CPUs and events need a kind of span. A thread is chosen with --thread and --machine."
    );
    let (selection, machines) = (timeline.select(filter)?, timeline.matching_machines(&filter.machines)?);
    let periods = |recorded: Option<Period>| match &filter.ranges {
        Some(ranges) => ranges.iter().map(|range| Period::new(*range.start(), *range.end())).collect(),
        None => Vec::from_iter(recorded),
    };
    let mut found = Vec::new();
    for (index, machine) in model.machines.iter().enumerate().filter(|&(index, _)| machines[index]) {
        let periods = periods(machine.span);
        for (id, task) in (0..).zip(&machine.tasks).skip(1) {
            if selection.wants_named_thread(Some(task.tid), Some(&task.name)) {
                let ran = periods
                    .iter()
                    .flat_map(|&it| task.statuses.slices(it))
                    .any(|(_, it)| matches!(it, Status::On(_)));
                let spans: Vec<Span> =
                    periods.iter().map(|&it| Span::of_thread(model, index, id, it)).collect();
                found.push((ran, format!("{}-{} on {}", task.name, task.tid, machine.name), spans));
            }
        }
    }
    if found.iter().any(|(ran, ..)| *ran) {
        found.retain(|(ran, ..)| *ran);
    }
    let names: Vec<&str> = found.iter().take(8).map(|(_, name, _)| name.as_str()).collect();
    ensure!(
        found.len() < 2,
        "{} threads match, among them {}. Give one id and --machine, and if the id was used again, --from and --to.",
        found.len(),
        printable(&names.join(", "))
    );
    let Some((.., mut spans)) = found.pop() else {
        bail!(
            "no kernel trace shows that thread. Record sched:sched_switch and sched:sched_waking on its machine."
        );
    };
    spans.sort_by_key(|span| std::cmp::Reverse(span.length()));
    Ok(spans)
}
