//! A report as tables, for people.

mod changes;
mod document;
mod machine;

use std::collections::BTreeMap;

use syncline_align::Unit;
use syncline_clock::Time;
use syncline_event::table::{Align, Table};
use syncline_event::text::{grouped, percent, printable};

pub use self::document::{Document, Section};
use crate::{Change, Report, Share, Stall};

/// How to write a report.
pub struct Style<'a> {
    /// The most rows in a table.
    pub top: usize,
    /// Writes an instant.
    pub time: &'a dyn Fn(Time) -> String,
    /// Whether to list a host's own tasks beside its guests'.
    pub host_tasks: bool,
}

/// The unit of every length in the tables, so that they compare at a glance.
#[derive(Clone, Copy)]
struct Scale {
    unit: Unit,
    name: &'static str,
    /// `None` for ticks, which are written whole.
    nanoseconds: Option<u64>,
}

impl Scale {
    fn of(report: &Report) -> Self {
        let (unit, name, nanoseconds) = match report.length {
            _ if report.unit == Unit::Ticks.name() => (Unit::Ticks, "ticks", None),
            ..=2_000_000 => (Unit::Nanoseconds, "µs", Some(1_000)),
            _ => (Unit::Nanoseconds, "ms", Some(1_000_000)),
        };
        Self { unit, name, nanoseconds }
    }

    fn figure(self, length: u64) -> String {
        let Some(unit) = self.nanoseconds.filter(|_| length > 0) else { return grouped(length) };
        match length.saturating_add(unit / 200) / (unit / 100) {
            0 => "<0.01".into(),
            hundredths => format!("{}.{:02}", grouped(hundredths / 100), hundredths % 100),
        }
    }

    /// With a unit of its own.
    fn length(self, length: u64) -> String {
        self.unit.length(length as f64)
    }

    fn bound(self, error: Option<u64>) -> String {
        match error {
            Some(0) => "exact".into(),
            Some(error) => format!("±{}", self.unit.bound(error)),
            None => "no bound".into(),
        }
    }
}

struct Page<'a> {
    report: &'a Report,
    style: &'a Style<'a>,
    scale: Scale,
    out: Document,
}

impl Report {
    pub fn to_text(&self, style: &Style<'_>) -> String {
        self.to_document(style).to_string()
    }

    pub fn to_document(&self, style: &Style<'_>) -> Document {
        let mut page = Page::new(self, style);
        page.out.summary += &format!(" Lengths are in {}.", page.scale.name);
        self.machines
            .iter()
            .filter(|machine| !machine.cpus.is_empty())
            .for_each(|machine| page.machine(machine));
        page.stalls();
        page.finish()
    }

    /// In place of the report's own tables, those of [`changes_since`](Self::changes_since).
    pub fn changes_to_text(&self, changes: &[Change], style: &Style<'_>) -> String {
        let mut page = Page::new(self, style);
        page.changes(changes);
        page.finish().to_string()
    }
}

impl<'a> Page<'a> {
    fn new(report: &'a Report, style: &'a Style<'a>) -> Self {
        let scale = Scale::of(report);
        let summary = match report.ranges[..] {
            [] => "No time is in the range.".into(),
            [(start, _), .., (_, end)] | [(start, end)] => format!(
                "{}{} from {} to {}.",
                scale.length(report.length),
                if report.ranges.len() > 1 {
                    format!(" in {} ranges,", report.ranges.len())
                } else {
                    String::new()
                },
                (style.time)(Time(start)),
                (style.time)(Time(end)),
            ),
        };
        Self { report, style, scale, out: Document { summary, ..Document::default() } }
    }

    fn heading(&mut self, text: &str) {
        self.out.sections.push(Section { heading: printable(text).into(), tables: Vec::new() });
    }

    /// Adds a table to the last section, with the number of rows that were left `unshown`.
    fn add(&mut self, table: Table, unshown: usize) {
        if let Some(section) = self.out.sections.last_mut().filter(|_| !table.columns.is_empty()) {
            section.tables.push(Table { unshown, ..table });
        }
    }

    /// The first few, and how many are left.
    fn top<'r, T>(&self, rows: &'r [T]) -> (&'r [T], usize) {
        let shown = rows.len().min(self.style.top);
        (&rows[..shown], rows.len() - shown)
    }

    /// The greatest kind among `causes` with its share, and the task behind it if one stands out.
    fn main_cause(&self, machine: &str, causes: &[&Share]) -> String {
        let is_nested = self.report.is_nested(machine);
        let mut kinds = BTreeMap::<String, (u64, &Share)>::new();
        for &share in causes {
            kinds.entry(share.cause.kind(is_nested)).or_insert((0, share)).0 += share.length;
        }
        let Some((kind, (length, first))) = kinds.into_iter().max_by_key(|(_, (length, _))| *length) else {
            return String::new();
        };
        let text = match first.cause.who() {
            _ if first.length == length => self.report.describe(machine, &first.cause),
            Some(who) if first.length > length / 2 => format!("{kind} (mostly {who})"),
            _ => format!("{kind} (several)"),
        };
        format!("{:>4} {text}", percent(length, causes.iter().map(|share| share.length).sum()))
    }

    fn stalls(&mut self) {
        let (stalls, scale) = (&self.report.stalls, self.scale);
        let mut table = Table::default();
        let mut column = |align, heading, cell: &dyn Fn(&Stall) -> String| {
            table.column(align, heading, stalls.iter().map(cell))
        };
        let one_machine = self.report.machines.len() == 1;
        column(Align::Right, "time", &|stall| (self.style.time)(Time(stall.time)));
        column(Align::Right, "length", &|stall| scale.length(stall.length));
        column(Align::Right, "bound", &|stall| scale.bound(stall.error));
        column(Align::Left, "machine", &|stall| {
            if one_machine { String::new() } else { stall.machine.clone() }
        });
        column(Align::Right, "CPU", &|stall| stall.cpu.map_or_else(String::new, |cpu| cpu.to_string()));
        column(Align::Left, "task", &|stall| {
            stall.task.as_ref().map_or_else(String::new, ToString::to_string)
        });
        column(Align::Left, "main cause", &|stall| {
            self.main_cause(&stall.machine, &stall.causes.iter().collect::<Vec<_>>())
        });
        self.out.stalls = table;
    }

    fn finish(mut self) -> Document {
        for missing in &self.report.missing {
            let enable = if missing.enable.is_empty() {
                String::new()
            } else {
                format!(" Enable {}.", missing.enable.join(" and "))
            };
            self.out.missing.push(format!("{}: {}{enable}", printable(&missing.machine), missing.effect));
        }
        self.out
    }
}
