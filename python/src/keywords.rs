//! Reads keyword arguments. Every error names the keyword.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use syncline::jiff::tz::TimeZone;
use syncline::parse;
use syncline::timeline::pattern::suggestion;

use crate::errors::UsageError;

pub type Dict<'py> = Bound<'py, PyDict>;
pub type Value<'py> = Bound<'py, PyAny>;

/// Keywords that have not been taken yet.
pub struct Keywords<'py> {
    rest: Dict<'py>,
    known: Vec<&'static str>,
}

impl<'py> Keywords<'py> {
    pub fn new(py: Python<'py>, given: Option<&Dict<'py>>) -> PyResult<Self> {
        Ok(Self { rest: given.map_or_else(|| Ok(PyDict::new(py)), |it| it.copy())?, known: Vec::new() })
    }

    /// `None` if the keyword is missing or is `None`.
    pub fn take<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&Value<'py>) -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        self.known.push(name);
        let py = self.rest.py();
        let value = self.rest.call_method1("pop", (name, py.None()))?;
        (!value.is_none()).then(|| read(&value).map_err(|error| named(py, name, error))).transpose()
    }

    /// The members of a list, or of a dictionary. There are none if the keyword is missing.
    pub fn take_all<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&Value<'py>) -> PyResult<Vec<T>>,
    ) -> PyResult<Vec<T>> {
        Ok(self.take(name, read)?.unwrap_or_default())
    }

    /// Fails if any keyword is left.
    pub fn finish(self) -> PyResult<()> {
        let Some((name, _)) = self.rest.iter().next() else { return Ok(()) };
        let hint = suggestion(&name.to_string(), self.known);
        Err(PyTypeError::new_err(format!("there is no keyword `{name}`. {hint}")))
    }
}

/// Puts the argument's name before the text of an error about its value.
pub fn named(py: Python<'_>, name: &str, error: PyErr) -> PyErr {
    if error.is_instance_of::<PyTypeError>(py) || error.is_instance_of::<PyValueError>(py) {
        return PyErr::from_type(error.get_type(py), format!("`{name}`: {}", error.value(py)));
    }
    error
}

pub fn string(value: &Value<'_>) -> PyResult<String> {
    value.extract()
}

pub fn path(value: &Value<'_>) -> PyResult<PathBuf> {
    value.extract()
}

/// A string or a path.
pub fn input_name(value: &Value<'_>) -> PyResult<String> {
    Ok(path(value)?.to_string_lossy().into_owned())
}

/// Reads `str(value)`, which also suits numbers, dates and zones.
pub fn parsed_by<T, E: Display>(value: &Value<'_>, parse: impl FnOnce(&str) -> Result<T, E>) -> PyResult<T> {
    let text = value.str()?.to_string();
    parse(&text).map_err(|error| UsageError::new_err(format!("cannot read {text:?}: {error}")))
}

/// A `datetime.timezone` prints as `UTC+09:00`. As a string that is refused, because POSIX gives it the opposite sign.
pub fn zone(value: &Value<'_>) -> PyResult<TimeZone> {
    let is_object = !value.is_instance_of::<PyString>();
    parsed_by(value, |text| {
        let offset = text.strip_prefix("UTC").filter(|offset| is_object && !offset.is_empty());
        parse::zone(offset.unwrap_or(text))
    })
}

pub fn parsed<T: FromStr<Err: Display>>(value: &Value<'_>) -> PyResult<T> {
    parsed_by(value, str::parse)
}

/// The members of an iterable, or else the value itself. An empty one is an error, since it would select everything.
pub fn one_or_more<'py, T>(
    value: &Value<'py>,
    read: impl Fn(&Value<'py>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    let members = value.try_iter().ok().filter(|_| !value.is_instance_of::<PyString>());
    let Some(members) = members else { return Ok(vec![read(value)?]) };
    let members: Vec<T> = members.map(|member| read(&member?)).collect::<PyResult<_>>()?;
    if members.is_empty() { Err(UsageError::new_err("the list is empty")) } else { Ok(members) }
}

/// A dictionary whose keys name inputs.
pub fn by_input<'py, T>(
    value: &Value<'py>,
    read: impl Fn(&Value<'py>) -> PyResult<T>,
) -> PyResult<Vec<(String, T)>> {
    let dictionary =
        value.cast::<PyDict>().map_err(|_| PyTypeError::new_err("expected a dict whose keys name inputs"))?;
    dictionary.copy()?.iter().map(|(input, value)| Ok((input_name(&input)?, read(&value)?))).collect()
}

/// A value for every log, or a dictionary of values for single ones.
pub fn by_log<'py, T>(
    value: &Value<'py>,
    read: impl Fn(&Value<'py>) -> PyResult<T>,
) -> PyResult<Vec<(Option<String>, T)>> {
    if !value.is_instance_of::<PyDict>() {
        return Ok(vec![(None, read(value)?)]);
    }
    Ok(by_input(value, read)?.into_iter().map(|(log, value)| (Some(log), value)).collect())
}
