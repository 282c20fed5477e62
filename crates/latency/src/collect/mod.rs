//! Finding the spans of one kind. One whose length is not certain is only counted, as [`Incomplete`].

mod edges;
mod findings;
pub(crate) mod kernel;
mod named;
mod of_model;
mod patterns;
mod syscalls;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::str::FromStr;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use syncline_clock::Time;
use syncline_event::text::grouped;
use syncline_event::{EventKind, Value};
use syncline_execution::{Execution, Period, task_label};
use syncline_kernel::Vocabulary;
use syncline_timeline::pattern::suggestion;
use syncline_timeline::{Entry, Error, Filter, Selection, Timeline};

use self::findings::Findings;
pub use self::findings::Keep;
pub(crate) use self::syscalls::ListedSyscalls;
use crate::{Lengths, Span, SpanKind};

#[derive(Clone, Debug)]
pub struct Request {
    pub kind: SpanKind,
    /// A span counts if it overlaps the ranges, and one of its events meets the rest.
    pub filter: Filter,
    pub by: Vec<By>,
    pub keep: Keep,
}

impl Request {
    pub fn of(kind: SpanKind) -> Self {
        Self { kind, filter: Filter::default(), by: Vec::new(), keep: Keep::ALL }
    }
}

/// What the spans of one group share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum By {
    Name,
    Key,
    Machine,
    Cpu,
    Thread,
    /// The thread's name.
    Comm,
    /// Of its first event, or else its last; or a named group of a pattern.
    Field(String),
}

impl FromStr for By {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.trim() {
            "name" | "reason" => Self::Name,
            "key" => Self::Key,
            "machine" => Self::Machine,
            "cpu" => Self::Cpu,
            "thread" => Self::Thread,
            "comm" => Self::Comm,
            field => Self::Field(field.strip_prefix("fields.").unwrap_or(field).into()),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Incomplete {
    pub no_begin: u64,
    pub no_end: u64,
    /// Events were lost between its ends, so that they may not belong together.
    pub across_hole: u64,
}

impl Incomplete {
    pub fn total(self) -> u64 {
        self.no_begin + self.no_end + self.across_hole
    }

    /// `1 with no end, 23 across a hole`.
    pub fn to_text(self) -> String {
        let lacks = [
            (self.no_begin, "with no begin"),
            (self.no_end, "with no end"),
            (self.across_hole, "across a hole"),
        ];
        let lacks = lacks.into_iter().filter(|&(count, _)| count > 0);
        lacks.map(|(count, how)| format!("{} {how}", grouped(count))).collect::<Vec<_>>().join(", ")
    }
}

#[derive(Clone, Debug)]
pub struct Collected {
    pub kind: SpanKind,
    /// Those that the request keeps, the longest first.
    pub spans: Vec<Span>,
    /// Of all spans, by their group.
    pub lengths: BTreeMap<Arc<str>, Lengths>,
    pub incomplete: Incomplete,
}

impl Collected {
    /// How many spans there are, kept or not.
    pub fn count(&self) -> u64 {
        self.lengths.values().map(Lengths::count).sum()
    }

    /// `None` unless there are several spans and no groups.
    pub fn median(&self) -> Option<u64> {
        self.lengths.get("")?.median()
    }
}

pub fn collect(timeline: &Timeline, execution: Execution<'_>, request: &Request) -> Result<Collected, Error> {
    let Request { kind, filter, by, keep } = request;
    let scope = Scope {
        timeline,
        execution,
        filter,
        by,
        keep,
        ranges: filter.ranges.as_ref().map(|ranges| {
            Period::united(
                ranges.iter().map(|it| Period::new(*it.start(), Time(it.end().0.saturating_add(1)))),
            )
        }),
        narrow: timeline.select(&Filter { ranges: None, ..filter.clone() })?,
    };
    let mut collector =
        Collector { scope, names: FxHashSet::default(), text: Vec::new(), findings: Findings::new(keep) };
    match kind {
        SpanKind::Between { begin, end } => collector.between(begin, end)?,
        SpanKind::Named { name } => collector.named(name)?,
        SpanKind::Syscalls => collector.syscalls()?,
        _ => {
            for of_model in kernel::KINDS.iter().filter(|it| it.kind == *kind) {
                collector.of_model(of_model)?;
            }
        }
    }
    Ok(collector.findings.finish(kind.clone()))
}

/// For each input, which kinds of event were recorded and are wanted.
fn recorded_kinds(timeline: &Timeline, is_wanted: impl Fn(usize, u32, &EventKind) -> bool) -> Vec<Vec<bool>> {
    let of_input = |input: usize| {
        let counts = &timeline.alignment.inputs[input].survey.events_by_kind;
        let kinds = (0..).zip(timeline.inputs[input].about().kinds.iter().zip(counts));
        kinds.map(|(id, (kind, &count))| count > 0 && is_wanted(input, id, kind)).collect()
    };
    (0..timeline.inputs.len()).map(of_input).collect()
}

/// Which spans are wanted, and where they are searched for.
struct Scope<'a> {
    timeline: &'a Timeline<'a>,
    execution: Execution<'a>,
    filter: &'a Filter,
    by: &'a [By],
    keep: &'a Keep,
    ranges: Option<Vec<Period>>,
    /// The filter without its ranges.
    narrow: Selection,
}

struct Collector<'a> {
    scope: Scope<'a>,
    names: FxHashSet<Arc<str>>,
    text: Vec<u8>,
    findings: Findings<'a>,
}

/// One for each [`By::Field`], in order.
type FieldValues = Vec<Option<String>>;

impl Collector<'_> {
    fn intern(&mut self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.names.insert(Arc::clone(&name));
            name
        })
    }

    fn add(&mut self, span: Span, values: &[Option<String>]) {
        let group = self.findings.group(&self.scope.group_of(&span, values));
        if self.findings.count(group, span.begin, span.length(), span.key.as_deref()) {
            self.findings.keep(group, span);
        }
    }
}

impl<'a> Scope<'a> {
    fn is_in_range(&self, begin: Time, end: Time) -> bool {
        self.ranges.as_ref().is_none_or(|ranges| {
            ranges.get(ranges.partition_point(|range| range.end <= begin)).is_some_and(|it| it.start <= end)
        })
    }

    fn fields(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.by.iter().filter_map(|by| match by {
            By::Field(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// Fails on a field that is not among `known`, so that a typo does not give one group.
    fn check_fields<'k>(&self, known: impl Iterator<Item = &'k str>) -> Result<(), Error> {
        let known: Vec<&str> = known.collect();
        let Some(field) = self.fields().find(|field| !known.contains(field)) else { return Ok(()) };
        let mut all = vec!["name", "key", "machine", "cpu", "thread", "comm"];
        all.extend(known);
        Err(Error::usage(format!(
            "these spans have no field `{field}` to group by. {}",
            suggestion(field, all)
        )))
    }

    fn kinds(&self, is_wanted: impl Fn(usize, u32, &EventKind) -> bool) -> Vec<Vec<bool>> {
        recorded_kinds(self.timeline, is_wanted)
    }

    fn fields_of<'k>(&self, kinds: &'k [Vec<bool>]) -> impl Iterator<Item = &'k str> + use<'k, 'a>
    where
        'a: 'k,
    {
        let all = self
            .timeline
            .inputs
            .iter()
            .zip(kinds)
            .flat_map(|(input, kinds)| input.about().kinds.iter().zip(kinds));
        all.filter(|(_, wanted)| **wanted).flat_map(|(kind, _)| kind.fields.iter().map(String::as_str))
    }

    fn vocabularies(&self) -> Vec<Vocabulary> {
        self.timeline.inputs.iter().map(|input| Vocabulary::of(&*input.source)).collect()
    }

    fn values(&self, entry: &Entry) -> FieldValues {
        let value = |name| {
            let index = entry.kind().field_index(name)?;
            entry.decoded(index).or_else(|| match entry.source().field(entry.event, index) {
                Value::Null => None,
                value => value.as_text().map(String::from).or_else(|| serde_json::to_string(&value).ok()),
            })
        };
        self.fields().map(value).collect()
    }

    fn group_of(&self, span: &Span, values: &[Option<String>]) -> String {
        let mut values = values.iter().cloned();
        let parts = self.by.iter().map(|by| match by {
            By::Name => Some(span.name.to_string()),
            By::Key => span.key.as_deref().map(String::from),
            By::Machine => Some(span.machine.to_string()),
            By::Cpu => span.cpu.map(|cpu| self.on_machine(span, format!("CPU {cpu}"))),
            By::Thread => span.tid.map(|tid| {
                self.on_machine(span, task_label(span.comm.as_deref().unwrap_or("<...>"), Some(tid)))
            }),
            By::Comm => span.comm.as_deref().map(String::from),
            By::Field(_) => values.next().flatten(),
        });
        parts.map(|part| part.unwrap_or_else(|| "(none)".into())).collect::<Vec<_>>().join(", ")
    }

    /// Two machines' CPUs and threads have the same numbers.
    fn on_machine(&self, span: &Span, label: String) -> String {
        let outline = self.execution.outline();
        let is_clear = self.by.contains(&By::Machine) || outline.machines.len() + outline.vms.len() == 1;
        if is_clear { label } else { format!("{} {label}", span.machine) }
    }
}
