//! The tables of `latency`.

use std::cmp::Reverse;

use syncline_clock::Time;
use syncline_event::SortShort;
use syncline_event::table::{Align, Table};
use syncline_event::text::{counted, grouped, printable};

use super::Style;
use crate::{Bucket, Figure, Group, Offer, Report, SpanKind, Summary};
use syncline_execution::task_label;

const LONGEST_BAR: u64 = 40;

impl Report {
    /// With a `baseline`, its figures and the changes take the place of the histogram and the longest spans.
    pub fn to_text(&self, baseline: Option<&Self>, style: &Style<'_>) -> String {
        let count = self.groups.iter().map(|group| group.lengths.count).sum();
        let mut text = format!("{}.", counted(count, self.spans.noun()));
        if self.incomplete.total() > 0 {
            text += &format!(" Left out: {}.", self.incomplete.to_text());
        }
        if self.losses > 0 {
            text += &format!(" Events were lost in {}.", counted(self.losses, "place"));
        }
        text += "\n";
        if let Some(baseline) = baseline {
            return text + &self.changes(baseline, style);
        }
        let shown: Vec<_> =
            self.groups.iter().take(style.top).map(|group| (group.name.clone(), group)).collect();
        text += &Table { unshown: self.groups.len() - shown.len(), ..figures(&shown, style) }.to_string();
        if let [only] = &self.groups[..] {
            text += &histogram(&only.lengths.histogram, style).to_string();
        }
        let mut worst: Vec<&Summary> = self.groups.iter().flat_map(|group| &group.worst).collect();
        worst.sort_short_by_key(|span| (Reverse(span.length), span.begin));
        worst.truncate(self.groups.iter().map(|group| group.worst.len()).max().unwrap_or(0));
        if !worst.is_empty() {
            text += &format!("\nLongest\n{}", longest(&worst, style));
        }
        text
    }

    fn changes(&self, baseline: &Self, style: &Style<'_>) -> String {
        let mut text = String::new();
        let pairs: Vec<_> =
            self.groups.iter().filter_map(|after| Some([baseline.group(&after.name)?, after])).collect();
        for &[before, after] in pairs.iter().take(style.top) {
            let mut table = figures(&[("before".into(), before), ("after".into(), after)], style);
            let values = |group: &Group| {
                [group.lengths.count].into_iter().chain(Figure::ALL.map(|it| group.lengths.figure(it)))
            };
            let changes = values(before).zip(values(after)).map(|(before, after)| match before {
                0 => String::new(),
                _ => format!("{:+.0}%", (after as f64 / before as f64 - 1.0) * 100.0),
            });
            for ((_, cells), change) in
                table.columns.iter_mut().zip(["change".into()].into_iter().chain(changes))
            {
                cells.push(change);
            }
            table.columns[0].1[0] = printable(&after.name).into();
            text += &table.to_string();
        }
        if pairs.len() > style.top {
            text += &format!("  and {} more\n", pairs.len() - style.top);
        }
        for (one, other, run) in [(self, baseline, "this run"), (baseline, self, "the baseline")] {
            let only = one.groups.iter().filter(|group| other.group(&group.name).is_none());
            let only: Vec<_> = only.map(|group| printable(&group.name)).collect();
            if !only.is_empty() {
                text += &format!("\nOnly in {run}: {}.\n", only.join("; "));
            }
        }
        text
    }
}

fn figures(groups: &[(String, &Group)], style: &Style<'_>) -> Table {
    let mut table = Table::default();
    table.column(Align::Left, "", groups.iter().map(|(name, _)| name.clone()));
    table.column(Align::Right, "count", groups.iter().map(|(_, group)| grouped(group.lengths.count)));
    for figure in Figure::ALL {
        table.column(
            Align::Right,
            figure.name(),
            groups.iter().map(|(_, it)| style.length(it.lengths.figure(figure))),
        );
    }
    table
}

fn histogram(buckets: &[Bucket], style: &Style<'_>) -> Table {
    let (mut table, most) = (Table::default(), buckets.iter().map(|bucket| bucket.count).max().unwrap_or(1));
    table.column(Align::Right, "from", buckets.iter().map(|bucket| style.length(bucket.from)));
    table.column(Align::Right, "to", buckets.iter().map(|bucket| style.length(bucket.to)));
    table.column(Align::Right, "count", buckets.iter().map(|bucket| grouped(bucket.count)));
    table.column(
        Align::Left,
        "",
        buckets.iter().map(|it| "█".repeat((it.count * LONGEST_BAR).div_ceil(most) as usize)),
    );
    table
}

fn longest(spans: &[&Summary], style: &Style<'_>) -> Table {
    let mut table = Table::default();
    let mut column = |align, heading, cell: &dyn Fn(&Summary) -> String| {
        table.column(align, heading, spans.iter().map(|span| cell(span)))
    };
    column(Align::Right, "length", &|span| style.length(span.length));
    column(Align::Left, "", &|span| style.bound(span.length_error).trim().into());
    column(Align::Right, "begin", &|span| (style.time)(Time(span.begin)));
    column(Align::Left, "", &|span| style.bound(span.error).trim().into());
    column(Align::Left, "machine", &|span| span.machine.clone());
    column(Align::Right, "CPU", &|span| span.cpu.map(|cpu| cpu.to_string()).unwrap_or_default());
    column(Align::Left, "thread", &|span| {
        span.comm.as_ref().map(|it| task_label(it, span.tid)).unwrap_or_default()
    });
    column(Align::Left, "span", &|span| if span.has_key() { span.title() } else { span.name.clone() });
    table
}

/// Each with the option that asks for it.
pub fn offers_to_text(offers: &[Offer], style: &Style<'_>) -> String {
    let is_named = |offer: &&Offer| matches!(offer.kind, SpanKind::Named { .. });
    let shown: Vec<&Offer> = offers
        .iter()
        .filter(is_named)
        .take(style.top)
        .chain(offers.iter().filter(|it| !is_named(it)))
        .collect();
    let option = |offer: &&Offer| match &offer.kind {
        SpanKind::Named { name } => format!("--spans '{name}'"),
        SpanKind::Between { begin, end } => format!("--begin '{begin}' --end '{end}'"),
        SpanKind::Timers => "--timers".into(),
        SpanKind::TimerInterrupts => "--timer-interrupts".into(),
        SpanKind::Wakeups => "--wakeups".into(),
        SpanKind::Exits => "--exits".into(),
        SpanKind::Interrupts => "--interrupts".into(),
        SpanKind::Syscalls => "--syscalls".into(),
    };
    let mut table = Table { unshown: offers.len() - shown.len(), ..Table::default() };
    table.column(Align::Left, "option", shown.iter().map(option));
    table.column(Align::Right, "count", shown.iter().map(|offer| grouped(offer.count)));
    table.column(Align::Right, "median", shown.iter().map(|offer| style.length(offer.median)));
    table.column(Align::Right, "max", shown.iter().map(|offer| style.length(offer.max)));
    let heading =
        if offers.is_empty() { "These inputs have no spans of their own." } else { "These inputs offer:" };
    format!(
        "{heading}\n{table}\nAny two events or log lines make a span too: --begin 'start (\\d+)' --end 'finish (\\d+)'.\n"
    )
}
