//! The class `Recording`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use serde_json::json;
use syncline::latency::By;
use syncline::{Export, LatencyOptions, Observer, Query, StallOptions, Stamp, WhyOptions};

use crate::check::Check;
use crate::errors::{self, UsageError};
use crate::keywords::{Dict, Value, input_name, named, one_or_more, parsed, string};
use crate::notices::Notices;
use crate::query::{no_kind, query, span_query};
use crate::stream::Stream;
use crate::{options, tables, task};

/// Traces and logs of one run, aligned on one timeline. `open` makes one.
///
/// Times, errors and lengths are integers in `unit`. The true time of a row is within `time` ± `error`, and a
/// missing `error` means that there is no bound.
///
/// Most methods take these filters as keywords. A filter for names or numbers takes one or a list.
///
///     since, until    an int as in the column `time`, a datetime, or "27.5", "+1.5s", "-200ms", "10:01:31.204"
///     around          a regular expression: only the time around the log lines that match
///     before, after   how long around each of those lines, such as "5ms"
///     tz              the zone of a time of day that names none (default UTC)
///     machine         names or globs
///     cpu             numbers, or ranges such as "2-5"
///     thread          ids, names or globs
///     event           names, subsystems or globs: "sched_switch", "kvm", "irq_*"
///     skip_event      events to leave out
///     filter          a condition on fields: 'next_pid == 42 && prev_comm ~ "worker*"'
///     grep            a regular expression for the event's text
///
/// A kind of span is one of "timers", "timer_interrupts", "wakeups", "exits", "interrupts" and "syscalls". In its
/// place, the keywords `begin` and `end` give regular expressions for two events or log lines, whose first group
/// is the key that pairs them; or `name` gives a glob for OpenTelemetry spans and slices.
#[pyclass(frozen, module = "syncline")]
pub struct Recording {
    inner: syncline::Recording,
    notices: Notices,
}

/// Opens and aligns files, CTF traces, folders and archives, in any order.
///
/// It raises UnplacedError if an input cannot be placed, and gives a Notice warning for each input that was
/// repaired or lacks a bound. Most recordings need no options. Each is the command's flag of the same name:
///
///     reference       the input whose clock is the timeline: "host.dat"
///     max_error       "5us": raise OverLimitError rather than give times that may be off by more
///     blind           True ignores the offsets that the files record
///     max_drift       how far two clocks' rates may differ: "50ppm"
///     offset          {"guest.dat": "-1.5ms"}
///     rate            {"guest.dat": "2.6GHz"}
///     same_clock      [("host.dat", "perf.data")]
///     vcpu            {"guest.dat": {0: 4127}}, from each CPU to its thread on the host
///     pair            [(r"sent (\d+)", r"received (\d+)")]
///     name            {"guest.dat": "web"}, what to call the input's machine
///     log_tz, log_year, log_date, log_unit, log_clock
///                     a value for every log, such as "Asia/Tokyo", or a dict by log
///     time_format, date_order, symfs, kallsyms
///
/// The first analysis of stalls or spans takes a pass over the kernel traces. `index_while_opening=True` does that
/// work in the pass that aligns them, which makes `open` slower and the two together faster.
#[pyfunction]
#[pyo3(signature = (*inputs, **options))]
pub fn open(inputs: &Bound<'_, PyTuple>, options: Option<&Dict<'_>>) -> PyResult<Recording> {
    let (py, notices) = (inputs.py(), Notices::default());
    let (paths, options) =
        (options::paths(inputs)?, options::options(py, options)?.observer(notices.clone()));
    task::call(py, &notices.clone(), move || {
        let inner = syncline::Recording::open(&paths, &options)?;
        inner.caveats().iter().for_each(|caveat| notices.notice(caveat));
        Ok(Recording { inner, notices })
    })
}

impl Recording {
    fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&syncline::Recording) -> syncline::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let recording = self.inner.clone();
        task::call(py, &self.notices, move || work(&recording))
    }
}

#[pymethods]
impl Recording {
    /// What times count: "ns", or "ticks" if the rate of the reference's clock is unknown.
    #[getter]
    fn unit(&self) -> &'static str {
        self.inner.alignment().unit.name()
    }

    /// The names of the inputs. A file with several clocks has a FILE:PART for each.
    #[getter]
    fn inputs(&self) -> Vec<String> {
        self.inner.inputs().iter().map(syncline::Input::label).collect()
    }

    /// The names of the machines, each host before its guests.
    #[getter]
    fn machines(&self) -> Vec<&str> {
        self.inner.alignment().machines.iter().map(|machine| machine.name.as_str()).collect()
    }

    /// How well the inputs are aligned. `detail` is as in the function `check`.
    #[pyo3(signature = (*, detail = false))]
    fn check(&self, py: Python<'_>, detail: bool) -> PyResult<Check> {
        self.call(py, move |it| Ok(Check(if detail { it.check().with_detail()? } else { it.check() })))
    }

    /// The events in time order, with the columns of the Parquet export. `help(Recording)` lists the filters.
    ///
    /// `columns` keeps only those columns, and `limit` only the first events.
    #[pyo3(signature = (*, columns = None, limit = None, **filters))]
    fn events(
        &self,
        py: Python<'_>,
        columns: Option<Value<'_>>,
        limit: Option<u64>,
        filters: Option<&Dict<'_>>,
    ) -> PyResult<Stream> {
        let columns = columns.map(|it| one_or_more(&it, string).map_err(|error| named(py, "columns", error)));
        let (columns, query) = (columns.transpose()?, query(py, filters)?);
        let events = self.call(py, move |it| it.events(&query))?;
        tables::events(&self.inner, events, columns, limit)
    }

    /// A row for each span of one kind, the longest first. `help(Recording)` lists the kinds and the filters.
    ///
    /// `by` fills the column `group` with a field of the span's events, or with a named group of `begin` or `end`.
    #[pyo3(signature = (kind = None, *, by = None, **filters))]
    fn spans(
        &self,
        py: Python<'_>,
        kind: Option<&str>,
        by: Option<Value<'_>>,
        filters: Option<&Dict<'_>>,
    ) -> PyResult<Stream> {
        let ((kind, query), by) = (span_query(py, kind, filters)?, grouping(by)?);
        let (kind, notices) = (kind.ok_or_else(no_kind)?, self.notices.clone());
        let found = self.call(py, move |it| {
            let found = it.spans(&kind, &query, &by)?;
            if found.incomplete.total() > 0 {
                notices.notice(
                    &format!("Incomplete spans were left out: {}.", found.incomplete.to_text()).into(),
                );
            }
            Ok(found)
        })?;
        Ok(tables::spans(self.unit(), found.spans))
    }

    /// A row for each step of the critical paths of the `worst` longest spans, or of the span with this `key`.
    ///
    /// With no kind of span, it follows the one `thread` from `since` to `until`.
    #[pyo3(signature = (kind = None, *, worst = 1, key = None, **filters))]
    fn paths(
        &self,
        py: Python<'_>,
        kind: Option<&str>,
        worst: usize,
        key: Option<Value<'_>>,
        filters: Option<&Dict<'_>>,
    ) -> PyResult<Stream> {
        let ((kind, query), options) = (span_query(py, kind, filters)?, why_options(worst, key)?);
        let paths = self.call(py, move |it| it.paths(kind.as_ref(), &query, &options))?;
        Ok(tables::paths(self.unit(), paths))
    }

    /// What `syncline why --json` prints: the spans that `paths` chooses, each with its causes and a sentence.
    #[pyo3(signature = (kind = None, *, worst = 1, key = None, **filters))]
    fn why<'py>(
        &self,
        py: Python<'py>,
        kind: Option<&str>,
        worst: usize,
        key: Option<Value<'_>>,
        filters: Option<&Dict<'_>>,
    ) -> PyResult<Value<'py>> {
        let ((kind, query), options) = (span_query(py, kind, filters)?, why_options(worst, key)?);
        let why = self.call(py, move |it| Ok(it.why(kind.as_ref(), &query, &options)?.to_json()))?;
        tables::from_json(py, &why)
    }

    /// The kinds of span that the inputs have, each with its `count`, `median` and `max`.
    fn span_kinds<'py>(&self, py: Python<'py>) -> PyResult<Value<'py>> {
        tables::from_json(py, &self.call(py, |it| Ok(json!(it.span_kinds(&Query::default())?)))?)
    }

    /// What `syncline latency --json` prints: the distribution of each group, with its `worst` longest spans.
    #[pyo3(signature = (kind = None, *, by = None, worst = 5, **filters))]
    fn latency<'py>(
        &self,
        py: Python<'py>,
        kind: Option<&str>,
        by: Option<Value<'_>>,
        worst: usize,
        filters: Option<&Dict<'_>>,
    ) -> PyResult<Value<'py>> {
        let (kind, query) = span_query(py, kind, filters)?;
        let (kind, options) = (kind.ok_or_else(no_kind)?, LatencyOptions { by: grouping(by)?, worst });
        let report = self.call(py, move |it| Ok(json!(it.latency(&kind, &query, &options)?.report)))?;
        tables::from_json(py, &report)
    }

    /// What `syncline stalls --json` prints: where the time of tasks and vCPUs went, and the `worst` longest stalls.
    ///
    /// `by` is "thread", "process", "name" or "vcpu". It takes the filters for times, machines, CPUs and threads.
    #[pyo3(signature = (*, by = "thread", worst = 100, **filters))]
    fn stalls<'py>(
        &self,
        py: Python<'py>,
        by: &str,
        worst: usize,
        filters: Option<&Dict<'_>>,
    ) -> PyResult<Value<'py>> {
        let by = serde_json::from_value(by.into())
            .map_err(|error| UsageError::new_err(format!("`by`: {error}")))?;
        let query = query(py, filters)?;
        let report = self.call(py, move |it| {
            Ok(json!(it.stalls(&query, &StallOptions { by, worst, host_tasks: true })?))
        })?;
        tables::from_json(py, &report)
    }

    /// Converts your own readings of an input's clock to the timeline: a row of `raw`, `time` and `error` for each.
    ///
    /// `stamps` are integers as in that input's column `raw`. A reading outside the input's events has no `error`,
    /// and one that the clock may have shown twice has no `time`. With no `cpu`, the error covers every CPU.
    #[pyo3(signature = (input, stamps, *, cpu = None))]
    fn convert(
        &self,
        py: Python<'_>,
        input: Value<'_>,
        stamps: Value<'_>,
        cpu: Option<u32>,
    ) -> PyResult<Stream> {
        let input = input_name(&input)?;
        let converter = self.call(py, move |it| it.converter(&input, cpu))?;
        let stamps = read_stamps(&stamps).map_err(|error| named(py, "stamps", error))?;
        Ok(tables::conversions(self.unit(), converter, stamps))
    }

    /// Writes the events for another tool, as `syncline export` does, and returns the files that it wrote.
    ///
    /// The end of `path` tells the format: .pftrace, .dat, .parquet, .jsonl or .folded. `force` replaces files that
    /// exist. With a kind of span, a Perfetto trace also shows the critical paths of the `worst` longest.
    #[pyo3(signature = (path, kind = None, *, format = None, force = false, worst = 1, **filters))]
    fn export(
        slf: &Bound<'_, Self>,
        path: PathBuf,
        kind: Option<&str>,
        format: Option<Value<'_>>,
        force: bool,
        worst: usize,
        filters: Option<&Dict<'_>>,
    ) -> PyResult<Vec<PathBuf>> {
        let py = slf.py();
        let format = format.map(|it| parsed(&it).map_err(|error| named(py, "format", error))).transpose()?;
        let (kind, query) = span_query(py, kind, filters)?;
        let mut export = Export::new(path, format).map_err(errors::to_python)?.force(force);
        if let Some(kind) = kind {
            export = export.with_paths(kind, worst).map_err(errors::to_python)?;
        }
        slf.get().call(py, move |it| Ok(it.export(&export, &query)?.files))
    }

    fn __repr__(&self) -> String {
        format!("<syncline.Recording of {} on {}>", self.inputs().join(", "), self.machines().join(", "))
    }
}

fn grouping(by: Option<Value<'_>>) -> PyResult<Vec<By>> {
    by.map_or(Ok(Vec::new()), |by| one_or_more(&by, parsed).map_err(|error| named(by.py(), "by", error)))
}

fn why_options(worst: usize, key: Option<Value<'_>>) -> PyResult<WhyOptions> {
    let worst = NonZeroUsize::new(worst).ok_or_else(|| UsageError::new_err("`worst` must be at least 1"))?;
    Ok(WhyOptions { worst: worst.get(), key: key.map(|key| key.to_string()) })
}

/// `None` stays missing.
fn read_stamps(stamps: &Value<'_>) -> PyResult<Vec<Option<Stamp>>> {
    let read = |stamp: Value<'_>| {
        stamp.py().check_signals()?;
        if stamp.is_none() {
            return Ok(None);
        }
        let stamp = stamp.extract::<i64>().ok().and_then(Stamp::new).ok_or_else(|| {
            PyTypeError::new_err(format!(
                "{stamp:?} is no integer below 2**62. Give integers in the input's own unit, as in its column `raw`"
            ))
        })?;
        Ok(Some(stamp))
    };
    stamps.try_iter()?.map(|stamp| read(stamp?)).collect()
}
