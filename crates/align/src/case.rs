//! The inputs with their facts, and what the user said about them.

use rayon::prelude::*;
use syncline_event::{Domain, Format, Input, ReadError, Tid};
use syncline_kernel::{Topic, Vocabulary};

use crate::drift::{Drift, Pace};
use crate::facts::Trace;
use crate::{AlignError, Options};

pub(crate) struct Case<'a> {
    pub options: &'a Options,
    pub traces: Vec<Trace<'a>>,
    /// How fast each input's clock runs, as far as the input itself tells.
    pub paces: Vec<Pace>,
    /// The inputs' indices, likeliest reference first, in an order that does not depend on how they were given.
    pub order: Vec<usize>,
}

impl<'a> Case<'a> {
    pub fn read(inputs: &'a [Input], options: &'a Options) -> Result<Self, ReadError> {
        let vocabularies: Vec<_> = inputs.iter().map(|input| Vocabulary::of(&*input.source)).collect();
        let hosts = vocabularies.iter().filter(|vocabulary| vocabulary.knows(Topic::VmEntry)).count();
        let read = |(input, vocabulary): (&'a Input, Vocabulary)| {
            let about = input.about();
            let is_guest = about.declared.host_shift.is_some() || !vocabulary.knows(Topic::VmEntry);
            let likely_guest = hosts > 0 && inputs.len() > 1 && about.domain == Domain::Kernel && is_guest;
            let has_other_tracers = inputs.iter().any(|other| other.about().format != about.format);
            Trace::read(input, vocabulary, likely_guest, has_other_tracers)
        };
        // Collected in two steps, so that the error is always that of the first input which has one.
        let traces: Vec<_> = inputs.par_iter().zip(vocabularies).map(read).collect();
        let traces: Vec<_> = traces.into_iter().collect::<Result<_, _>>()?;

        let given_rate =
            |index| options.rates.iter().rfind(|(input, _)| *input == index).map(|&(_, hertz)| hertz);
        let paces =
            traces.iter().enumerate().map(|(index, trace)| Pace::of(trace, given_rate(index))).collect();
        let mut order: Vec<usize> = (0..traces.len()).collect();
        order.sort_by_key(|&index| {
            let trace = &traces[index];
            let size = std::cmp::Reverse(trace.survey.events);
            (trace.survey.span.is_none(), trace.about().domain as u8, size, trace.span(), &trace.input.name)
        });
        Ok(Self { options, traces, paces, order })
    }

    /// `--vcpu` must name a CPU that the guest has, and a thread that some host ran a guest on.
    pub fn check_vcpus(&self) -> Result<(), AlignError> {
        for &(input, cpu, tid) in &self.options.vcpus {
            let hosts =
                || self.traces.iter().map(|trace| &trace.host.threads).filter(|threads| !threads.is_empty());
            let fault = if !self.traces[input].survey.cpus.contains_key(&cpu) {
                format!("{} has no events on CPU {cpu}", self.name(input))
            } else if hosts().next().is_some() && !hosts().any(|threads| threads.contains_key(&tid)) {
                let known: Vec<String> =
                    hosts().flat_map(|threads| threads.keys()).map(Tid::to_string).collect();
                format!("thread {tid} never entered a guest; these did: {}", known.join(", "))
            } else {
                continue;
            };
            return Err(AlignError::Usage(format!("--vcpu: {fault}")));
        }
        Ok(())
    }

    pub fn name(&self, input: usize) -> &'a str {
        &self.traces[input].input.name
    }

    /// The place of an input in [`order`](Self::order).
    pub fn rank(&self, input: usize) -> usize {
        self.order.iter().position(|&other| other == input).unwrap_or(usize::MAX)
    }

    /// Every two inputs that have stamps, the lesser first.
    pub fn pairs(&self) -> Vec<(usize, usize)> {
        let stamped: Vec<usize> =
            self.order.iter().copied().filter(|&index| self.traces[index].span().is_some()).collect();
        (0..stamped.len())
            .flat_map(|late| (0..late).map(move |early| (late, early)))
            .map(|(a, b)| (stamped[a], stamped[b]))
            .collect()
    }

    /// How the rate of `to`'s clock may lie against `from`'s.
    pub fn drift(&self, from: usize, to: usize) -> Drift {
        Drift::between(&self.paces[from], &self.paces[to], self.options.max_drift_ppm)
    }

    /// How far rounding can put evidence off, in `to`'s units at about this `rate`.
    pub fn slack(&self, from: usize, to: usize, rate: f64) -> i64 {
        self.traces[to].slack() + (self.traces[from].slack() as f64 * rate).ceil().min(1e15) as i64
    }

    /// Whether both name one boot. `None` unless both name one.
    pub fn same_boot(&self, a: usize, b: usize) -> Option<bool> {
        let [a, b] = [a, b].map(|input| self.traces[input].about().machine.boot_id.as_ref());
        Some(a? == b?)
    }

    /// Whether both name one release of the kernel. `None` unless both name one.
    pub fn same_release(&self, a: usize, b: usize) -> Option<bool> {
        let [a, b] = [a, b].map(|input| self.traces[input].about().machine.kernel_release.as_ref());
        Some(a? == b?)
    }

    /// Whether what the two say of themselves rules out one boot. A container has a host name of its own.
    pub fn are_two_boots(&self, a: usize, b: usize) -> bool {
        let in_container =
            |input: usize| matches!(self.traces[input].about().domain, Domain::User | Domain::Log);
        let same_host = self.same_hostname(a, b).filter(|_| !in_container(a) && !in_container(b));
        [self.same_boot(a, b).or(same_host), self.same_release(a, b)].contains(&Some(false))
    }

    pub fn is_clock_log(&self, input: usize) -> bool {
        self.traces[input].about().format == Format::ClockLog
    }

    /// Whether an input is a log that does not say which machine it is of, as dmesg does not.
    pub fn is_nameless_log(&self, input: usize) -> bool {
        let about = self.traces[input].about();
        about.domain == Domain::Log && about.machine.hostname.is_none() && about.machine.boot_id.is_none()
    }

    /// Whether `--name` gives `log` the name of `other`'s machine.
    pub fn is_named_after(&self, log: usize, other: usize) -> bool {
        let given =
            |input: usize| self.options.names.iter().rfind(|each| each.0 == input).map(|each| &each.1);
        given(log).is_some()
            && [self.traces[other].about().machine.hostname.as_ref(), given(other)].contains(&given(log))
    }

    /// Whether both name one host. `None` unless both name one.
    pub fn same_hostname(&self, a: usize, b: usize) -> Option<bool> {
        let [a, b] = [a, b].map(|input| self.traces[input].about().machine.hostname.as_ref());
        Some(a? == b?)
    }
}
