//! Which events are wanted.

use std::ops::RangeInclusive;

use anyhow::Result;
use syncline_timeline::{Filter, Selection, Timeline};

use super::{RangeArgs, values};

// The filters that apply to stretches of time as well as to events.
#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Only these machines, by name or glob
    #[arg(short, long, value_name = "NAME", value_delimiter = ',', help_heading = "Filters")]
    pub machine: Vec<String>,

    /// Only these CPUs: 0,2-5
    #[arg(short, long, value_name = "LIST", value_delimiter = ',', value_parser = values::cpus, help_heading = "Filters")]
    pub cpu: Vec<RangeInclusive<u32>>,

    /// Only these threads, by id, name or glob
    #[arg(short, long, value_name = "THREAD", value_delimiter = ',', help_heading = "Filters")]
    pub thread: Vec<String>,
}

impl ScopeArgs {
    pub fn filter(&self) -> Filter {
        Filter {
            machines: listed(&self.machine),
            cpus: self.cpu.clone(),
            threads: listed(&self.thread),
            ..Filter::default()
        }
    }
}

#[derive(clap::Args)]
pub struct FilterArgs {
    #[command(flatten)]
    pub range: RangeArgs,

    #[command(flatten)]
    scope: ScopeArgs,

    /// Only these events, by name, subsystem or glob: sched_switch, kvm, 'irq_*'
    #[arg(short, long, value_name = "GLOB", value_delimiter = ',', help_heading = "Filters")]
    event: Vec<String>,

    /// Leave out these events
    #[arg(long, value_name = "GLOB", value_delimiter = ',', help_heading = "Filters")]
    skip_event: Vec<String>,

    /// Only events whose fields meet a condition: 'next_pid == 42 && prev_comm ~ "worker*"'
    #[arg(short = 'F', long, visible_alias = "where", value_name = "CONDITION", help_heading = "Filters")]
    filter: Option<String>,

    /// Only events whose text matches
    #[arg(short, long, value_name = "REGEX", help_heading = "Filters")]
    grep: Option<String>,
}

impl FilterArgs {
    pub fn select(&self, timeline: &Timeline) -> Result<Selection> {
        Ok(timeline.select(&self.filter(timeline)?)?)
    }

    pub fn filter(&self, timeline: &Timeline) -> Result<Filter> {
        Ok(Filter {
            ranges: self.range.ranges(timeline)?,
            events: listed(&self.event),
            skipped_events: listed(&self.skip_event),
            expression: self.filter.clone(),
            text: self.grep.clone(),
            ..self.scope.filter()
        })
    }
}

/// A list's items, without the spaces around them. A comma too many adds none.
fn listed(items: &[String]) -> Vec<String> {
    let filled: Vec<String> =
        items.iter().map(|item| item.trim().into()).filter(|item: &String| !item.is_empty()).collect();
    // An empty list would stand for everything.
    if filled.is_empty() { items.to_vec() } else { filled }
}
