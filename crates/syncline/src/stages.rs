//! Applies [`Options`] to the two stages of opening a recording: reading the inputs, and aligning them.

use std::ops::RangeInclusive;
use std::path::Path;

use syncline_align::{
    AlignError, Alignment, EventPair, LogCalendar, MachineName, Offset, Refusal, SameClock, TickRate, Unit,
    VcpuThread,
};
use syncline_event::{Completion, Input};
use syncline_execution::Summaries;
use syncline_timeline::pattern::regex;

use crate::error::{Error, Result, require};
use crate::naming::{self, for_each};
use crate::observer::Activity;
use crate::options::{Options, Vcpu};

const LOG_YEARS: RangeInclusive<i16> = 1970..=2099;

pub(crate) fn read(paths: &[&Path], options: &Options) -> Result<Vec<Input>> {
    let mut readers = syncline_input::Options::default();
    readers.log.time_format.clone_from(&options.time_format);
    readers.log.date_order = options.date_order;
    (readers.log.unit, readers.log.default_clock) = (options.log_unit.general, options.log_clock.general);
    readers.log_units = options.log_unit.named.iter().map(|it| (it.input.clone(), it.value)).collect();
    readers.log_clocks = options.log_clock.named.iter().map(|it| (it.input.clone(), it.value)).collect();
    readers.of_named_machines = options.names.iter().map(|it| it.input.clone()).collect();
    readers.perf.symfs.clone_from(&options.symfs);
    readers.perf.kallsyms.clone_from(&options.kallsyms);

    let observer = options.observer_or_silent();
    let (inputs, notices) =
        observer.during(Activity::Opening, || syncline_input::open_with_notices(paths, &readers))?;
    // The readers pass over a name that fits no input.
    options.log_unit.by_input(&inputs, "--log-unit")?;
    options.log_clock.by_input(&inputs, "--log-clock")?;
    notices.into_iter().for_each(|notice| observer.tell(notice));
    Ok(inputs)
}

/// The times that the alignment gives a refused input mean nothing.
pub(crate) fn align(
    inputs: &[Input],
    options: &Options,
    summaries: &Summaries,
) -> Result<(Alignment, Vec<Refusal>)> {
    let by_index = by_index(inputs, options)?;
    let observe = |input, index, block: &_| summaries.observe(inputs, input, index, block);
    let align = || syncline_align::align_observing(inputs, &by_index, &observe);
    match options.observer_or_silent().during(Activity::Aligning, align) {
        Ok(alignment) => Ok((alignment, Vec::new())),
        Err(AlignError::Unplaced { partial, refusals }) => Ok((*partial, refusals)),
        Err(error) => Err(error.into()),
    }
}

/// The aligner's options, which give inputs by their index.
fn by_index(inputs: &[Input], options: &Options) -> Result<syncline_align::Options> {
    let mut resolved = syncline_align::Options {
        reference: options.reference.as_ref().map(|it| naming::one(inputs, "--reference", it)).transpose()?,
        blind: options.blind,
        max_drift_ppm: options.max_drift.map(|ppm| ppm.0),
        log_calendars: log_calendars(inputs, options)?,
        ..Default::default()
    };
    for (input, offset) in for_each(inputs, "--offset", &options.offsets)? {
        let nanoseconds = offset.in_unit(Unit::Nanoseconds);
        let nanoseconds = nanoseconds.map_err(|_| Error::usage("--offset cannot be in ticks"))?;
        resolved.offsets.push(Offset { input, nanoseconds });
    }
    for (input, rate) in for_each(inputs, "--rate", &options.rates)? {
        resolved.rates.push(TickRate { input, hertz: rate.0 });
    }
    for (input, name) in for_each(inputs, "--name", &options.names)? {
        resolved.names.push(MachineName { input, name: name.clone() });
    }
    for given in &options.vcpus {
        let Vcpu { cpu, tid } = given.value;
        resolved.vcpus.push(VcpuThread { input: naming::one(inputs, "--vcpu", &given.input)?, cpu, tid });
    }
    for names in &options.same_clock {
        require!(names.len() > 1, "--same-clock needs two inputs or more");
        let first = naming::one(inputs, "--same-clock", &names[0])?;
        for name in &names[1..] {
            resolved.same_clock.push(SameClock { first, other: naming::one(inputs, "--same-clock", name)? });
        }
    }
    for [first, then] in &options.pairs {
        let compile = |pattern| regex(pattern).map_err(|error| Error::usage(format!("--pair: {error}")));
        resolved.pairs.push(EventPair { first: compile(first)?, then: compile(then)? });
    }
    Ok(resolved)
}

fn log_calendars(inputs: &[Input], options: &Options) -> Result<Vec<LogCalendar>> {
    let zones = options.log_tz.by_input(inputs, "--log-tz")?;
    let years = options.log_year.by_input(inputs, "--log-year")?;
    let dates = options.log_date.by_input(inputs, "--log-date")?;
    require!(
        years.iter().flatten().all(|year| LOG_YEARS.contains(year)),
        "--log-year must be between {} and {}",
        LOG_YEARS.start(),
        LOG_YEARS.end()
    );
    let calendar = |(input, zone)| LogCalendar {
        input,
        completion: Completion { zone, year: years[input], date: dates[input] },
    };
    Ok(zones.into_iter().enumerate().map(calendar).collect())
}
