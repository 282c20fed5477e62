//! The inputs with their facts, and what the user said about them.

mod folders;
mod identity;
mod trace;

use std::cmp::Reverse;
use std::ops::Index;

use rayon::prelude::*;
use syncline_clock::Ticks;
use syncline_event::{ClockKind, Domain, Input, ReadError, SortShort, Tid};
use syncline_kernel::{Topic, Vocabulary};
pub(crate) use trace::Trace;

use crate::collect::{Collected, Company, Observer, Plan, Reader};
use crate::drift::{Drift, Pace, logged_slew};
use crate::error::AlignError;
use crate::facts::{Activity, Host, SpanStamps, Suspends, TcpJumps, Timers};
use crate::ids::{ClockId, InputId, Pair};
use crate::options::{Options, VcpuThread};

pub(crate) struct Inputs<'a> {
    pub options: &'a Options,
    pub traces: Vec<Trace<'a>>,
    /// Likeliest reference first, in an order that does not depend on how they were given.
    pub order: Vec<InputId>,
    /// The kernel traces that have stamps, in that order.
    pub kernels: Vec<InputId>,
}

impl<'a> Index<InputId> for Inputs<'a> {
    type Output = Trace<'a>;

    fn index(&self, input: InputId) -> &Trace<'a> {
        &self.traces[input.0]
    }
}

impl<'a> Inputs<'a> {
    /// Reads each input once, gathering what `ask` puts in its plan.
    pub fn read(
        inputs: &'a [Input],
        options: &'a Options,
        observe: Observer<'_>,
        ask: impl Fn(&mut Plan<'_>) + Sync,
    ) -> Result<Self, ReadError> {
        let reader = |(index, input): (usize, &'a Input)| Reader {
            index,
            source: &*input.source,
            vocabulary: Vocabulary::of(&*input.source),
            options,
        };
        let readers: Vec<Reader<'a>> = inputs.iter().enumerate().map(reader).collect();
        let collected = collect(&readers, observe, ask)?;
        let trace = |((input, reader), read): ((&'a Input, Reader<'a>), Collected)| Trace {
            pace: Pace::of(input.about(), read.facts::<Timers>().and_then(|timers| timers.rate)),
            doubt: input.about().declared.doubt,
            given_name: None,
            given_calendar: Default::default(),
            input,
            reader,
            read,
        };
        let mut traces: Vec<Trace<'a>> = inputs.iter().zip(readers).zip(collected).map(trace).collect();
        options.rates.iter().for_each(|rate| traces[rate.input].pace.set_hertz(rate.hertz));
        let by_folder: Vec<_> = traces.iter().map(|trace| folders::machine_name(trace, &traces)).collect();
        traces.iter_mut().zip(by_folder).for_each(|(trace, name)| trace.given_name = name);
        options.names.iter().for_each(|given| traces[given.input].given_name = Some(&given.name));
        options.log_calendars.iter().for_each(|it| traces[it.input].given_calendar = it.completion.clone());
        for log in (0..traces.len()).filter(|&log| traces[log].is_clock_log()).collect::<Vec<_>>() {
            let slew = logged_slew(&traces[log].about().declared);
            for other in 0..traces.len() {
                if other == log || traces[log].may_share_boot(&traces[other]) {
                    traces[other].pace.note_slew(slew);
                }
            }
        }

        let mut order: Vec<InputId> = (0..traces.len()).map(InputId).collect();
        order.sort_short_by_key(|input| {
            let trace = &traces[input.0];
            (
                trace.span().is_none(),
                trace.about().domain as u8,
                Reverse(trace.read.survey.events),
                trace.span(),
                trace.name(),
            )
        });
        let inputs = Self { options, traces, order, kernels: Vec::new() };
        Ok(Self { kernels: inputs.such(Trace::is_kernel), ..inputs })
    }

    /// `--vcpu` must name a CPU that the guest has, and a thread that some host ran a guest on.
    pub fn check_vcpus(&self) -> Result<(), AlignError> {
        let hosts = || self.traces.iter().filter_map(Trace::host).flat_map(|host| host.threads.keys());
        for &VcpuThread { input, cpu, tid } in &self.options.vcpus {
            let fault = if !self.traces[input].read.survey.cpus.contains_key(&cpu) {
                format!("{} has no events on CPU {cpu}", self.traces[input].name())
            } else if hosts().next().is_some() && hosts().all(|&known| known != tid) {
                let known: Vec<String> = hosts().map(Tid::to_string).collect();
                format!("thread {tid} never ran a guest. The threads that did are {}", known.join(", "))
            } else {
                continue;
            };
            return Err(AlignError::Usage(format!("--vcpu: {fault}")));
        }
        Ok(())
    }

    /// Those that have stamps and are `wanted`, in [`order`](Self::order).
    pub fn such(&self, wanted: impl Fn(&Trace<'a>) -> bool) -> Vec<InputId> {
        self.order
            .iter()
            .copied()
            .filter(|&input| self[input].span().is_some() && wanted(&self[input]))
            .collect()
    }

    /// Every two of those that are `wanted`, from the lesser to the greater.
    pub fn pairs<W: Fn(&Trace<'a>) -> bool>(&self, wanted: W) -> impl Iterator<Item = Pair> + use<W> {
        let all: std::sync::Arc<[InputId]> = self.such(wanted).into();
        (0..all.len()).flat_map(move |late| {
            let all = all.clone();
            (0..late).map(move |early| Pair::of(all[late], all[early]))
        })
    }

    /// One for each epoch of an input's stamps.
    pub fn clocks(&self, input: InputId) -> impl DoubleEndedIterator<Item = ClockId> + use<> {
        (0..self[input].read.epochs.count().max(1)).map(move |epoch| input.clock().in_epoch(epoch))
    }

    pub fn both(&self, pair: Pair) -> (&Trace<'a>, &Trace<'a>) {
        (&self[pair.from.input], &self[pair.to.input])
    }

    /// How the rate of `to`'s clock may lie against `from`'s.
    pub fn drift(&self, pair: Pair) -> Drift {
        let (from, to) = self.both(pair);
        Drift::between(&from.pace, &to.pace, self.options.max_drift_ppm)
    }

    /// How far rounding can put evidence off, on `to`'s clock, which runs at about this `rate`.
    pub fn slack(&self, pair: Pair, rate: f64) -> Ticks {
        let (from, to) = self.both(pair);
        to.reader.slack() + Ticks(from.reader.slack().scaled(rate).0.min(1 << 50))
    }

    /// Whether `log` is a clock log, and that of another boot fits `trace` just as well.
    pub fn has_rival(&self, log: &Trace<'_>, trace: &Trace<'_>) -> bool {
        let is_rival = |other: &Trace<'_>| {
            other.is_clock_log()
                && log.same_boot(other) == Some(false)
                && log.same_hostname(other) == Some(true)
                && other.may_share_boot(trace)
                && log.overlaps(other)
        };
        let can_tell = log.same_boot(trace).is_some() || !trace.about().declared.wall_offsets.is_empty();
        log.is_clock_log() && !can_tell && self.traces.iter().any(is_rival)
    }

    /// The input that `--offset` counts from: the reference, or the likeliest one that has no offset itself.
    pub fn offset_anchor(&self) -> Option<InputId> {
        let Options { offsets, reference, .. } = self.options;
        offsets.first()?;
        let unmoved =
            self.order.iter().copied().filter(|input| offsets.iter().all(|offset| offset.input != input.0));
        let windows = |&input: &InputId| Reverse(self[input].host().map_or(0, Host::window_count));
        reference.map(InputId).or_else(|| unmoved.min_by_key(windows))
    }
}

/// Kernel traces go first, since what they hold decides what is worth keeping of the others.
fn collect(
    readers: &[Reader<'_>],
    observe: Observer<'_>,
    ask: impl Fn(&mut Plan<'_>) + Sync,
) -> Result<Vec<Collected>, ReadError> {
    let (kernels, others): (Vec<_>, Vec<_>) = readers.iter().partition(|reader| reader.is_kernel());
    let company = Company {
        kernels: &kernels,
        read_kernels: &[],
        has_user_space: others.iter().any(|other| matches!(other.about().domain, Domain::User | Domain::Log)),
        has_kernel_stamps: others.iter().any(|other| other.about().declared.has_kernel_stamps),
        captures: others.iter().filter(|other| other.about().domain == Domain::Capture).count(),
        inputs_with_spans: others.iter().filter(|other| other.about().has_spans).count(),
        has_several_formats: readers.iter().any(|reader| reader.about().format != readers[0].about().format),
    };
    let readers_in_all = readers.len();
    let read_all = |readers: &[&Reader<'_>], company: &Company<'_>| -> Result<Vec<Collected>, ReadError> {
        let read = |reader: &&Reader<'_>| {
            let mut plan = Plan::new(reader, company);
            plan.add::<Timers>(reader.vocabulary.knows(Topic::TimerExpired));
            plan.add::<SpanStamps>(
                readers_in_all > 1
                    && reader.about().has_spans
                    && reader.about().clock.kind == ClockKind::Realtime,
            );
            plan.add::<Suspends>(readers_in_all > 1 && reader.vocabulary.knows(Topic::Suspend));
            plan.add::<TcpJumps>(readers_in_all > 1 && reader.about().domain == Domain::Capture);
            let may_have_messages = reader.about().has_spans
                || reader.about().domain == Domain::Capture
                || !reader.options.pairs.is_empty();
            plan.add::<Activity>(
                readers_in_all > 1 && may_have_messages && reader.about().clock.kind == ClockKind::Realtime,
            );
            ask(&mut plan);
            plan.run(observe)
        };
        // Collected in two steps, so that the error is always that of the first input which has one.
        readers.par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
    };
    let read_kernels = read_all(&kernels, &company)?;
    let mut others = read_all(&others, &Company { read_kernels: &read_kernels, ..company })?.into_iter();
    let mut kernels = read_kernels.into_iter();
    Ok(readers
        .iter()
        .filter_map(|reader| if reader.is_kernel() { kernels.next() } else { others.next() })
        .collect())
}
