//! The values of options, read from their text. An error says what was expected.

use std::ops::RangeInclusive;

use jiff::civil::Date;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use syncline_align::Unit;
use syncline_event::Tid;
use syncline_timeline::{Length, parse_hertz};

/// Splits at the last `=`, since a path may hold one.
fn assignment<'a>(text: &'a str, example: &str) -> Result<(String, &'a str), String> {
    let parts = text.rsplit_once('=').filter(|(input, value)| !input.is_empty() && !value.is_empty());
    parts
        .map(|(input, value)| (input.into(), value))
        .ok_or_else(|| format!("expected something like {example}"))
}

pub fn offset(text: &str) -> Result<(String, i64), String> {
    let (input, length) = assignment(text, "guest.dat=-1.5ms")?;
    Ok((
        input,
        length.parse::<Length>()?.in_unit(Unit::Nanoseconds).map_err(|_| "an offset cannot be in ticks")?,
    ))
}

pub fn rate(text: &str) -> Result<(String, f64), String> {
    let (input, hertz) = assignment(text, "guest.dat=2.6GHz")?;
    Ok((input, parse_hertz(hertz)?))
}

pub fn name(text: &str) -> Result<(String, String), String> {
    assignment(text, "guest.dat=web").map(|(input, name)| (input, name.into()))
}

pub fn vcpu(text: &str) -> Result<(String, u32, Tid), String> {
    let parse = || {
        let (cpu, tid) = text.rsplit_once('=')?;
        let (input, cpu) = cpu.rsplit_once(':')?;
        Some((input.into(), cpu.parse().ok()?, tid.parse().ok().filter(|&tid| tid > 0)?))
    };
    parse().ok_or_else(|| "expected something like guest.dat:0=4127".into())
}

pub fn same_clock(text: &str) -> Result<Vec<String>, String> {
    let names: Vec<String> = text.split(',').map(String::from).collect();
    if names.len() > 1 {
        Ok(names)
    } else {
        Err("expected two inputs or more, such as host.dat,perf.data".into())
    }
}

pub fn drift(text: &str) -> Result<f64, String> {
    let ppm = text.to_lowercase().trim_end_matches("ppm").trim().parse();
    ppm.map_err(|_| "expected parts per million, such as 50ppm".into())
}

pub fn maybe_named<T>(
    text: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<(Option<String>, T), String> {
    let (name, value) =
        text.rsplit_once('=').map_or((None, text), |(name, value)| (Some(name.to_owned()), value));
    Ok((name, parse(value.trim())?))
}

pub fn log_zone(text: &str) -> Result<(Option<String>, TimeZone), String> {
    maybe_named(text, zone)
}

pub fn log_year(text: &str) -> Result<(Option<String>, i16), String> {
    let year = |text: &str| text.parse().ok().filter(|year| (1970..2100).contains(year));
    maybe_named(text, |text| year(text).ok_or("expected a year such as 2026".into()))
}

pub fn log_date(text: &str) -> Result<(Option<String>, Date), String> {
    maybe_named(text, |text| text.parse().map_err(|_| "expected a date such as 2026-12-31".into()))
}

/// A length that is not negative.
pub fn size(text: &str) -> Result<Length, String> {
    match text.parse()? {
        Length::Nanoseconds(..0) | Length::Ticks(..0) => Err("the length cannot be negative".into()),
        length => Ok(length),
    }
}

pub fn zone(text: &str) -> Result<TimeZone, String> {
    match text.to_lowercase().as_str() {
        "local" => TimeZone::try_system().map_err(|error| error.to_string()),
        "utc" | "z" => Ok(TimeZone::UTC),
        // Not POSIX's rules, by which UTC+9 lies west of Greenwich.
        offset if offset.starts_with(['+', '-']) => DateTimeParser::new()
            .parse_time_zone(text)
            .map_err(|_| "expected an offset such as +09:00".into()),
        _ => {
            TimeZone::get(text).map_err(|_| "expected a zone such as Asia/Tokyo, +09:00, UTC or local".into())
        }
    }
}

pub fn cpus(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.trim().parse().ok().zip(last.trim().parse().ok()).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or_else(|| "expected a number, or a range such as 2-5".into())
}
