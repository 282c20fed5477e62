//! The arguments of `open` and `check`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use syncline::{Options, Vcpu, parse};

use crate::errors::UsageError;
use crate::keywords::{
    Dict, Keywords, Value, by_input, by_log, input_name, named, one_or_more, parsed, parsed_by, path, string,
    zone,
};

/// Each argument is a path, or an iterable of paths such as `Path.glob` gives.
pub fn paths(arguments: &Bound<'_, PyTuple>) -> PyResult<Vec<PathBuf>> {
    let each = arguments.iter().map(|argument| one_or_more(&argument, path));
    let each: Vec<_> =
        each.collect::<PyResult<_>>().map_err(|error| named(arguments.py(), "inputs", error))?;
    if each.is_empty() {
        Err(UsageError::new_err("give at least one file or folder"))
    } else {
        Ok(each.concat())
    }
}

pub fn options(py: Python<'_>, given: Option<&Dict<'_>>) -> PyResult<Options> {
    let mut keywords = Keywords::new(py, given)?;
    let options = for_aligning(&mut keywords, Options::new())?;
    let options = for_reading(&mut keywords, options)?;
    let index = keywords.take("index_while_opening", |it| it.extract::<bool>())?;
    let options = index.into_iter().fold(options, Options::index_while_opening);
    keywords.finish().map(|()| options)
}

fn for_reading(keywords: &mut Keywords<'_>, mut options: Options) -> PyResult<Options> {
    options = keywords.take("time_format", string)?.into_iter().fold(options, Options::time_format);
    options = keywords.take("date_order", parsed)?.into_iter().fold(options, Options::date_order);
    options = keywords.take("symfs", path)?.into_iter().fold(options, Options::symfs);
    options = keywords.take("kallsyms", path)?.into_iter().fold(options, Options::kallsyms);
    for (log, unit) in keywords.take_all("log_unit", |it| by_log(it, parsed))? {
        options = options.log_unit(log.as_deref(), unit);
    }
    for (log, clock) in
        keywords.take_all("log_clock", |it| by_log(it, |it| parsed_by(it, parse::log_clock)))?
    {
        options = options.log_clock(log.as_deref(), clock);
    }
    for (log, zone) in keywords.take_all("log_tz", |it| by_log(it, zone))? {
        options = options.log_tz(log.as_deref(), zone);
    }
    for (log, year) in keywords.take_all("log_year", |it| by_log(it, parsed))? {
        options = options.log_year(log.as_deref(), year);
    }
    for (log, date) in keywords.take_all("log_date", |it| by_log(it, |it| parsed_by(it, parse::date)))? {
        options = options.log_date(log.as_deref(), date);
    }
    Ok(options)
}

fn for_aligning(keywords: &mut Keywords<'_>, mut options: Options) -> PyResult<Options> {
    options = keywords.take("reference", input_name)?.into_iter().fold(options, Options::reference);
    options = keywords.take("blind", |it| it.extract::<bool>())?.into_iter().fold(options, Options::blind);
    options = keywords.take("max_error", parsed)?.into_iter().fold(options, Options::max_error);
    options = keywords.take("max_drift", parsed)?.into_iter().fold(options, Options::max_drift);
    for (input, offset) in keywords.take_all("offset", |it| by_input(it, parsed))? {
        options = options.offset(input, offset);
    }
    for (input, rate) in keywords.take_all("rate", |it| by_input(it, parsed))? {
        options = options.rate(input, rate);
    }
    for (input, name) in keywords.take_all("name", |it| by_input(it, string))? {
        options = options.name(input, name);
    }
    for (input, threads) in
        keywords.take_all("vcpu", |it| by_input(it, |it| it.extract::<BTreeMap<_, _>>()))?
    {
        options = threads.into_iter().fold(options, |it, (cpu, tid)| it.vcpu(&input, Vcpu { cpu, tid }));
    }
    for inputs in keywords.take_all("same_clock", |it| groups(it, input_name))? {
        options = options.same_clock(inputs);
    }
    for patterns in keywords.take_all("pair", |it| groups(it, string))? {
        let [first, then] = <[String; 2]>::try_from(patterns)
            .map_err(|_| UsageError::new_err("`pair`: expected a list of pairs, such as [(first, then)]"))?;
        options = options.pair(first, then);
    }
    Ok(options)
}

/// A list of lists, or one flat list as the only group.
fn groups(value: &Value<'_>, read: fn(&Value<'_>) -> PyResult<String>) -> PyResult<Vec<Vec<String>>> {
    let groups = one_or_more(value, |group| one_or_more(group, read))?;
    Ok(if groups.iter().all(|group| group.len() == 1) { vec![groups.concat()] } else { groups })
}
