//! Spans that are made of two events.

use std::sync::Arc;

use syncline_clock::{Placed, Time};
use syncline_event::{Domain, IrqContext, Tid};
use syncline_execution::Period;
use syncline_timeline::{Entry, Timeline};

use super::{Collector, FieldValues};
use crate::Span;
use crate::span::Subject;

/// What is kept of an event that begins or ends a span.
pub(super) struct Edge {
    pub placed: Placed,
    pub input: usize,
    pub ordinal: u64,
    pub machine: usize,
    pub cpu: Option<u32>,
    pub tid: Option<Tid>,
    pub comm: Option<Arc<str>>,
    pub values: FieldValues,
    subject: Subject,
    is_wanted: bool,
}

/// When each input lost events, in order.
pub(super) struct Losses(Vec<Vec<Period>>);

impl Losses {
    pub fn of(timeline: &Timeline) -> Self {
        let of_inputs = timeline.alignment.inputs.iter().map(|aligned| {
            let lost = aligned.survey.losses.iter().filter_map(|loss| aligned.lost_span(loss));
            Period::united(
                lost.map(|(start, end)| Period::new(start, end.max(Time(start.0.saturating_add(1))))),
            )
        });
        Self(of_inputs.collect())
    }

    /// Whether the input lost events during `span`.
    pub fn cut(&self, input: usize, span: Period) -> bool {
        let lost = &self.0[input];
        lost.get(lost.partition_point(|it| it.end <= span.start)).is_some_and(|it| it.start < span.end)
    }
}

impl Collector<'_> {
    /// `None` for an event with no time.
    pub(super) fn edge(&mut self, entry: &Entry) -> Option<Edge> {
        let (placed, thread, cpu) = (entry.placed?, entry.thread(), entry.event.record.cpu);
        let machine = &self.scope.execution.outline().machines[entry.machine()];
        let is_kernel = entry.source().about().domain == Domain::Kernel;
        let is_in_interrupt = || {
            entry.source().irq_context(entry.event).is_some_and(|context| context != IrqContext::Task)
                || thread.tid == Some(0)
        };
        let subject = match (thread.tid, cpu) {
            (_, Some(cpu)) if is_kernel && is_in_interrupt() => Subject::Interrupt(cpu),
            (tid, Some(cpu)) if is_kernel => Subject::OnCpu(cpu, tid.filter(|&tid| tid > 0)),
            (Some(tid @ 1..), _) if is_kernel => Subject::Thread(tid),
            (Some(tid @ 1..), _) => Subject::Claimed(tid),
            _ => Subject::Unknown,
        };
        // A log gives its program's name, and the kernel the thread's.
        let task = thread.tid.and_then(|tid| machine.task_of(tid, placed.time)).filter(|_| !is_kernel);
        let comm = task.map(|task| machine.task(task).name.as_str()).or(thread.comm.as_deref());
        Some(Edge {
            placed,
            input: entry.position.input,
            ordinal: entry.position.ordinal,
            machine: entry.machine(),
            cpu,
            tid: thread.tid,
            comm: comm.map(|comm| self.intern(comm)),
            values: self.scope.values(entry),
            subject,
            is_wanted: self.scope.narrow.wants(entry, &mut self.text),
        })
    }

    pub(super) fn add_pair(&mut self, name: &str, key: Option<&str>, edges: (Edge, Edge), losses: &Losses) {
        if let Some((span, values)) = self.pair_up(name, key, edges, losses) {
            self.add(span, &values);
        }
    }

    /// `None` if the span is not wanted, or is counted as incomplete.
    pub(super) fn pair_up(
        &mut self,
        name: &str,
        key: Option<&str>,
        (begin, end): (Edge, Edge),
        losses: &Losses,
    ) -> Option<(Span, FieldValues)> {
        let (from, to) = (begin.placed.time, end.placed.time.max(begin.placed.time));
        if !(begin.is_wanted || end.is_wanted) || !self.scope.is_in_range(from, to) {
            return None;
        }
        if [begin.input, end.input].into_iter().any(|input| losses.cut(input, Period::new(from, to))) {
            self.findings.incomplete.across_hole += 1;
            return None;
        }
        let errors = begin.placed.error.zip(end.placed.error);
        let is_one_clock = begin.input == end.input
            && self.scope.timeline.inputs[end.input].about().domain == Domain::Kernel;
        let begun_by =
            ((begin.machine, begin.tid) != (end.machine, end.tid)).then_some((begin.machine, begin.subject));
        let span = Span {
            name: self.intern(name),
            key: key.map(Box::from),
            begin: from,
            end: to,
            error: errors.map(|(a, b)| a.max(b)),
            length_error: if is_one_clock { Some(0) } else { errors.map(|(a, b)| a.saturating_add(b)) },
            machine: self.intern(&self.scope.execution.outline().machines[end.machine].name),
            cpu: end.cpu,
            tid: end.tid,
            comm: end.comm,
            group: Arc::default(),
            subject: (end.machine, end.subject),
            begun_by,
        };
        let values: FieldValues =
            begin.values.into_iter().zip(end.values).map(|(first, last)| first.or(last)).collect();
        Some((span, values))
    }

    /// 1 if an edge that has no partner is to be counted.
    pub(super) fn weight(&self, edge: &Edge) -> u64 {
        u64::from(edge.is_wanted && self.scope.is_in_range(edge.placed.time, edge.placed.time))
    }
}
