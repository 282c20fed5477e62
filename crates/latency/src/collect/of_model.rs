//! Collects the spans that the model of execution holds, one window after another.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_execution::{Identity, Model, Period};
use syncline_timeline::{Error, Filter, Selection};

use super::kernel::{self, Find, Found, Kind, Lack};
use super::{Collector, FieldValues, Findings, Scope};
use crate::{Span, SpanKind};

/// The events whose fields the spans have, if the request needs those.
struct Fields {
    kinds: Vec<Vec<bool>>,
    /// The request's filters on events.
    filter: Selection,
}

/// By machine, CPU and time, those of the events that pass the filters.
type Values = FxHashMap<(usize, (u32, Time)), FieldValues>;

impl Collector<'_> {
    pub(super) fn of_model(&mut self, &Kind { ref kind, topic, detail, find }: &Kind) -> Result<(), Error> {
        self.scope.execution = self.scope.execution.with_detail(detail);
        let scope = &self.scope;
        let Filter { events, skipped_events, expression, text, .. } = scope.filter.clone();
        let filter = scope.timeline.select(&Filter {
            events,
            skipped_events,
            expression,
            text,
            ..Filter::default()
        })?;
        let mut fields = None;
        if !filter.wants_everything() || scope.fields().next().is_some() {
            let vocabularies = scope.vocabularies();
            let kinds = scope.kinds(|input, kind, _| vocabularies[input].topic(kind) == Some(topic));
            scope.check_fields(scope.fields_of(&kinds))?;
            fields = Some(Fields { kinds, filter });
        }
        let (machines, shortest) =
            (scope.timeline.matching_machines(&scope.filter.machines)?, AtomicU64::new(0));
        let of_window = |model: &Model, periods: &[Period]| {
            let values =
                fields.as_ref().map(|fields| scope.values_in(model, periods, find, fields)).transpose()?;
            let window = Window {
                scope,
                model,
                machines: &machines,
                values,
                needs_event: fields.as_ref().is_some_and(|fields| !fields.filter.wants_everything()),
                shortest: shortest.load(Ordering::Relaxed),
            };
            window.findings(periods, find)
        };
        scope.execution.sweep(&scope.periods_to_search(kind, find)?, of_window, |later| {
            self.findings.append(later);
            shortest.store(self.findings.shortest_kept(), Ordering::Relaxed);
            Ok(())
        })
    }
}

impl Scope<'_> {
    /// A span that overlaps a range can be found at a time outside it, long before or after.
    fn periods_to_search(&self, kind: &SpanKind, find: Find) -> Result<Vec<Period>, Error> {
        let Some(ranges) = &self.ranges else { return Ok(vec![Period::ALWAYS]) };
        let instant = |time: Time| Period::new(time, Time(time.0.saturating_add(1)));
        let ends =
            ranges.iter().flat_map(|it| [instant(it.start), instant(Time(it.end.0.saturating_sub(1)))]);
        let (ends, mut periods): (Vec<Period>, _) = (ends.collect(), ranges.clone());
        let around = |model: &Model, own: std::ops::Range<usize>| {
            let (ends, mut reaches) = (&ends[own], Vec::new());
            let mut add = |span: Period, found_at: Time| {
                let next = ends.get(ends.partition_point(|end| end.start < span.start));
                reaches
                    .extend(next.filter(|end| end.start <= span.end).map(|end| end.hull(instant(found_at))));
            };
            for machine in &model.machines {
                let mut add_found =
                    |found: Found<'_>| found.period.into_iter().for_each(|it| add(it, found.at));
                find(machine, &mut add_found);
                if *kind == SpanKind::Timers {
                    // Far from the window, it is not known which wake-up a timer caused.
                    kernel::wakeups(machine, &mut add_found);
                    for (due, timer) in machine.timers.iter().filter_map(|it| Some((it.due?, it))) {
                        add(Period::new(due, timer.expired), self.execution.a_window_after(timer.expired));
                    }
                }
            }
            Ok::<_, Error>(reaches)
        };
        self.execution.visit_whole(&ends, around, |reaches| {
            periods.extend(reaches);
            Ok(())
        })?;
        Ok(Period::united(periods))
    }

    fn values_in(
        &self,
        model: &Model,
        periods: &[Period],
        find: Find,
        fields: &Fields,
    ) -> Result<Values, Error> {
        let (mut values, mut times, mut text) = (Values::default(), None::<Period>, Vec::new());
        for machine in &model.machines {
            kernel::find_during(machine, periods, find, |found| {
                let time = Period::new(found.event.1, found.event.1);
                times = Some(times.map_or(time, |times| times.hull(time)));
            });
        }
        let Some(times) = times else { return Ok(values) };
        let during = Filter { ranges: Some(vec![times.start..=times.end]), ..Filter::default() };
        self.timeline.visit(&self.timeline.select(&during)?.with_kinds(fields.kinds.clone()), |entry| {
            if let Some(cpu) = entry.event.record.cpu.filter(|_| fields.filter.wants(&entry, &mut text)) {
                values.insert((entry.machine(), (cpu, entry.position.time)), self.values(&entry));
            }
            Ok::<(), Error>(())
        })?;
        Ok(values)
    }
}

struct Window<'w, 'a> {
    scope: &'w Scope<'a>,
    model: &'w Model,
    /// Which machines are wanted.
    machines: &'w [bool],
    values: Option<Values>,
    /// Whether a span is wanted only if it has `values`.
    needs_event: bool,
    /// Earlier windows have enough spans of this length.
    shortest: u64,
}

impl<'a> Window<'_, 'a> {
    fn findings(&self, periods: &[Period], find: Find) -> Result<Findings<'a>, Error> {
        let (mut findings, mut beyond) = (Findings::new(self.scope.keep), Vec::new());
        findings.shortest_elsewhere = self.shortest;
        for (index, machine) in self.model.machines.iter().enumerate() {
            // A span with nothing but its times left out, and its group. Both are `None` if it is not wanted.
            let mut alike = FxHashMap::<_, Option<(Span, usize)>>::default();
            kernel::find_during(machine, periods, find, |found| {
                let values = self.values.as_ref().map(|all| all.get(&(index, found.event)));
                let key = (found.name.as_ptr(), found.cpu, found.task.map(|task| task as *const _));
                let known = alike.entry(key).or_insert_with(|| {
                    let span = self.wanted_span(index, &found)?;
                    let group = findings.group(&self.scope.group_of(&span, &[]));
                    Some((span, group))
                });
                let Some((like, group)) =
                    known.as_ref().filter(|_| !self.needs_event || values != Some(None))
                else {
                    return;
                };
                match found.period {
                    Ok(period) if self.scope.is_in_range(period.start, period.end) => {
                        let of_values =
                            |values: &FieldValues| findings.group(&self.scope.group_of(like, values));
                        let group = values.flatten().map_or(*group, of_values);
                        if findings.count(group, period.start, period.length(), None) {
                            let error = self.model.error(index, &[period]);
                            let span = Span { begin: period.start, end: period.end, error, ..like.clone() };
                            match self.model.period.hull(period) == self.model.period {
                                true => findings.keep(group, span),
                                false => beyond.push((group, span)),
                            }
                        }
                    }
                    Ok(_) => {}
                    Err(_) if !self.scope.is_in_range(found.event.1, found.event.1) => {}
                    Err(Lack::Begin) => findings.incomplete.no_begin += 1,
                    Err(Lack::End) => findings.incomplete.no_end += 1,
                    Err(Lack::Hole) => findings.incomplete.across_hole += 1,
                }
            });
        }
        for (group, span) in beyond {
            let error = self.scope.execution.error(span.subject.0, span.period())?;
            findings.keep(group, Span { error, ..span });
        }
        findings.compact();
        Ok(findings)
    }

    /// With no times yet. `None` if the filters leave out its machine, CPU or thread.
    fn wanted_span(&self, index: usize, found: &Found<'_>) -> Option<Span> {
        let (machine, Scope { filter, narrow, .. }) = (&self.model.machines[index], self.scope);
        let vcpu = found.task.and_then(|task| task.vcpu).filter(|_| found.is_exit);
        let (vm, cpu) = vcpu.map_or((None, found.cpu), |(vm, cpu)| (Some(&self.model.vms[vm]), Some(cpu)));
        // An exit is its guest's. A physical machine stands for all of its guests.
        let is_on_machine = match vm.map(|vm| vm.identity) {
            Some(Identity::Traced(guest)) => {
                self.machines[guest] || self.machines[index] && machine.parent.is_none()
            }
            _ => self.machines[index],
        };
        let (tid, comm) = found.task.map(|task| (task.tid, task.name.as_str())).unzip();
        let is_wanted = is_on_machine
            && narrow.wants_cpu(cpu)
            && (filter.threads.is_empty() || narrow.wants_named_thread(tid, comm));
        is_wanted.then(|| Span {
            name: found.name.into(),
            key: None,
            begin: Time(0),
            end: Time(0),
            error: None,
            length_error: Some(0),
            machine: vm.map_or(&machine.name, |vm| &vm.name).as_str().into(),
            cpu,
            tid,
            comm: comm.map(Arc::from),
            group: Arc::default(),
            subject: (index, found.subject),
            begun_by: None,
        })
    }
}
