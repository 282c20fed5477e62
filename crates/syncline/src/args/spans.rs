//! Which spans are wanted.

use anyhow::{Result, bail};
use syncline_execution::Model;
use syncline_latency::{Collected, Request, SpanKind, collect};
use syncline_timeline::Timeline;

use crate::progress;

#[derive(clap::Args)]
#[group(skip)]
pub struct SpanArgs {
    /// Spans start at an event or log line whose text matches. The first group is the key
    #[arg(long, value_name = "REGEX", requires = "end", group = "kind", help_heading = "Spans")]
    begin: Option<String>,

    /// They end at the one that matches this, with the same key
    #[arg(long, value_name = "REGEX", requires = "begin", help_heading = "Spans")]
    end: Option<String>,

    /// OpenTelemetry spans and slices, by name or glob
    #[arg(long, value_name = "NAME", group = "kind", help_heading = "Spans")]
    spans: Option<String>,

    /// From when a timer was due until the thread that it woke is running
    #[arg(long, group = "kind", help_heading = "Spans")]
    timers: bool,

    /// From when a timer was due until its interrupt
    #[arg(long, group = "kind", help_heading = "Spans")]
    timer_interrupts: bool,

    /// From a wake-up until the thread is running
    #[arg(long, group = "kind", help_heading = "Spans")]
    wakeups: bool,

    /// From a VM exit to the next entry
    #[arg(long, group = "kind", help_heading = "Spans")]
    exits: bool,

    /// Interrupt handlers and softirqs
    #[arg(long, group = "kind", help_heading = "Spans")]
    interrupts: bool,

    /// System calls
    #[arg(long, group = "kind", help_heading = "Spans")]
    syscalls: bool,
}

impl SpanArgs {
    pub fn kind(&self) -> Option<SpanKind> {
        let flags = [
            (self.timers, SpanKind::Timers),
            (self.timer_interrupts, SpanKind::TimerInterrupts),
            (self.wakeups, SpanKind::Wakeups),
            (self.exits, SpanKind::Exits),
            (self.interrupts, SpanKind::Interrupts),
            (self.syscalls, SpanKind::Syscalls),
        ];
        let between =
            self.begin.clone().zip(self.end.clone()).map(|(begin, end)| SpanKind::Between { begin, end });
        let named = self.spans.clone().map(|name| SpanKind::Named { name });
        between.or(named).or_else(|| flags.into_iter().find_map(|(is_given, kind)| is_given.then_some(kind)))
    }
}

pub fn build_model(timeline: &Timeline) -> Result<Model> {
    Ok(progress::show("following threads", |_| Model::build(timeline.inputs, timeline.alignment))?)
}

/// Fails if there is none, since an empty result must not pass for a good one.
pub fn find_spans(timeline: &Timeline, model: &Model, request: &Request) -> Result<Collected> {
    let found = progress::show("finding spans", |_| collect(timeline, model, request))?;
    let (noun, lacks) = (request.kind.noun(), found.incomplete);
    match request.kind.needs() {
        _ if !found.spans.is_empty() => Ok(found),
        needs if lacks.total() > 0 => {
            let remedy = match needs {
                _ if lacks.across_hole > 0 => "Events were lost, so record with a larger buffer.".into(),
                Some(events) => format!("Record {events}."),
                None => "A begin and its end need the same key.".into(),
            };
            bail!("no {noun} is complete. Left out: {}. {remedy}", lacks.to_text())
        }
        Some(events) if timeline.select(&request.filter)?.wants_everything() => {
            bail!("these inputs have no {noun}. Record {events}.")
        }
        _ => bail!("no {noun} passes the filters."),
    }
}
