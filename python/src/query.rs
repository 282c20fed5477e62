//! The keywords that choose events and spans.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyFloat;
use serde_json::json;
use syncline::{Moment, Query, SpanKind, Time, parse};

use crate::errors::UsageError;
use crate::keywords::{Dict, Keywords, Value, one_or_more, parsed, parsed_by, string, zone};

pub fn query(py: Python<'_>, given: Option<&Dict<'_>>) -> PyResult<Query> {
    rest_as_query(Keywords::new(py, given)?)
}

/// The kind of span, from `kind` or from the keywords `begin` and `end` or `name`, and the query.
pub fn span_query(
    py: Python<'_>,
    kind: Option<&str>,
    given: Option<&Dict<'_>>,
) -> PyResult<(Option<SpanKind>, Query)> {
    let mut keywords = Keywords::new(py, given)?;
    let (begin, end) = (keywords.take("begin", string)?, keywords.take("end", string)?);
    let kind = match (kind, begin, end, keywords.take("name", string)?) {
        (None, None, None, None) => None,
        (None, Some(begin), Some(end), None) => Some(SpanKind::Between { begin, end }),
        (None, None, None, Some(name)) => Some(SpanKind::Named { name }),
        (Some(kind), None, None, None) => {
            Some(serde_json::from_value(json!({"kind": kind})).map_err(|_| no_kind())?)
        }
        _ => return Err(no_kind()),
    };
    Ok((kind, rest_as_query(keywords)?))
}

pub fn no_kind() -> PyErr {
    UsageError::new_err(
        "choose one kind of span: \"timers\", \"timer_interrupts\", \"wakeups\", \"exits\", \"interrupts\" or \
         \"syscalls\"; or give `begin` and `end`; or give `name`.",
    )
}

fn rest_as_query(mut keywords: Keywords<'_>) -> PyResult<Query> {
    let strings = |value: &Value<'_>| one_or_more(value, string);
    let query = Query {
        since: keywords.take("since", moment)?,
        until: keywords.take("until", moment)?,
        around: keywords.take("around", string)?,
        before: keywords.take("before", parsed)?,
        after: keywords.take("after", parsed)?,
        tz: keywords.take("tz", zone)?,
        machine: keywords.take_all("machine", strings)?,
        cpu: keywords.take_all("cpu", |it| one_or_more(it, |it| parsed_by(it, parse::cpus)))?,
        thread: keywords.take_all("thread", |it| one_or_more(it, parsed))?,
        event: keywords.take_all("event", strings)?,
        skip_event: keywords.take_all("skip_event", strings)?,
        filter: keywords.take("filter", string)?,
        grep: keywords.take("grep", string)?,
    };
    keywords.finish().map(|()| query)
}

/// An integer is a time as the tables hold it. Text and datetimes are read as the command reads them.
fn moment(value: &Value<'_>) -> PyResult<Moment> {
    if value.is_instance_of::<PyFloat>() {
        return Err(PyTypeError::new_err(
            "a float could be seconds or nanoseconds. Give an int as in the column `time`, or text such as \"27.5s\"",
        ));
    }
    value.extract().map(|time| Time(time).into()).or_else(|_: PyErr| parsed(value))
}
