//! The sentences and tables of `why`.

use syncline_align::Unit;
use syncline_clock::Time;
use syncline_event::table::{Align, Table};
use syncline_event::text::{counted, grouped, percent, printable};
use syncline_execution::task_label;

use super::Style;
use crate::{Cause, Contrast, Difference, Explanation, Step};

const MOST_CAUSES: usize = 3;
const MOST_FUNCTIONS: usize = 3;
/// A cause is left out if it has less than one part in this many.
const LEAST_SHARE_SHOWN: u64 = 50;

impl Explanation {
    /// `request 212 took 74.1 ms ±200 µs; the median is 14.2 ms.`
    pub fn headline(&self, median: Option<u64>, style: &Style<'_>) -> String {
        let span = &self.span;
        let median = median.map(|it| format!("; the median is {}", style.length(it))).unwrap_or_default();
        format!(
            "{} took {}{}{median}.",
            span.title(),
            style.length(span.length),
            style.bound(span.length_error)
        )
    }

    pub fn to_text(&self, median: Option<u64>, style: &Style<'_>) -> String {
        let mut text =
            format!("{}\n{}\n", printable(&self.headline(median, style)), printable(&self.sentence));
        let is_shown =
            |cause: &&Cause| style.top == usize::MAX || cause.length > self.span.length / LEAST_SHARE_SHOWN;
        let most = if style.top == usize::MAX { usize::MAX } else { MOST_CAUSES };
        for (rank, cause) in self.causes.iter().filter(is_shown).take(most).enumerate() {
            if rank > 0 {
                text += &format!(
                    "{:>3} of it: {}.\n",
                    percent(cause.length, self.span.length),
                    printable(&cause.text)
                );
            }
            let samples = cause.functions.iter().map(|function| function.samples).sum();
            let hottest = cause.functions.iter().take(MOST_FUNCTIONS);
            let hottest: Vec<_> = hottest
                .map(|it| format!("{} {}", percent(it.samples, samples), printable(&it.name)))
                .collect();
            if samples > 0 {
                text += &format!("    Of its {}: {}.\n", counted(samples, "sample"), hottest.join(", "));
            }
        }
        let steps = if style.top == usize::MAX { self.path.clone() } else { self.outline(style.top) };
        text += &self.table(&steps, style).to_string();
        text += &format!(
            "\n  It began at {}{}.",
            (style.time)(Time(self.span.begin)),
            style.bound(self.span.error)
        );
        if steps.iter().any(|step| step.doubt.is_some()) {
            text += " A step with ? is in doubt.";
        }
        text += "\n";
        self.notes.iter().fold(text, |text, note| format!("{text}  {}\n", printable(note)))
    }

    fn table(&self, steps: &[Step], style: &Style<'_>) -> Table {
        let (unit, size, decimals) = match self.span.length {
            _ if style.unit == Unit::Ticks => ("ticks", 1.0, 0),
            ..1_000_000 => ("µs", 1e3, 1),
            1_000_000..10_000_000 => ("ms", 1e6, 3),
            _ => ("ms", 1e6, 2),
        };
        let figure = |length: u64| format!("{:.decimals$}", length as f64 / size);
        let mut table = Table::default();
        let mut column = |align, heading: &str, cell: &dyn Fn(&Step) -> String| {
            table.column(align, heading, steps.iter().map(cell))
        };
        column(Align::Right, "at", &|step| figure(step.from.abs_diff(self.span.begin)));
        column(Align::Right, unit, &|step| figure(step.length()));
        column(Align::Left, "", &|step| if step.doubt.is_some() { "?".into() } else { String::new() });
        column(Align::Left, "on", &|step| step.machine.clone());
        column(Align::Left, "", &|step| step.place());
        column(Align::Left, "", &|step| match step.link.as_ref().and_then(|link| link.text()) {
            Some(link) => format!("{}; {link}", step.what),
            None => step.what.clone(),
        });
        table
    }
}

impl Contrast {
    pub fn to_text(&self, style: &Style<'_>) -> String {
        let excess = |cause: &Difference| cause.slow.saturating_sub(cause.typical);
        let all: u64 = self.causes.iter().map(excess).sum();
        let shown = self.causes.iter().filter(|it| excess(it) > all / LEAST_SHARE_SHOWN || it.main_in > 0);
        let shown: Vec<&Difference> = shown.take(style.top).collect();
        let mut table = Table::default();
        let mut column = |align, heading, cell: &dyn Fn(&Difference) -> String| {
            table.column(align, heading, shown.iter().map(|it| cell(it)))
        };
        column(Align::Right, "slow", &|cause| style.length(cause.slow));
        column(Align::Right, "typical", &|cause| {
            if cause.typical > 0 { style.length(cause.typical) } else { "0".into() }
        });
        column(Align::Left, "on", &|cause| cause.holder.machine.clone());
        column(Align::Left, "", &|cause| task_label(&cause.holder.comm, cause.holder.tid));
        column(Align::Left, "", &|cause| cause.kind.name().into());
        column(Align::Right, "main cause of", &|cause| {
            if cause.main_in > 0 { grouped(cause.main_in as u64) } else { String::new() }
        });
        column(Align::Left, "such as --key", &|cause| cause.example.clone().unwrap_or_default());
        format!(
            "The {} slowest took {} or more. Their mean time by cause, beside that of {0} around the median:\n{table}",
            self.slow,
            style.length(self.slow_from)
        )
    }
}
