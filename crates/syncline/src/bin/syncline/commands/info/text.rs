//! The description of an input that `info` prints.

use jiff::Timestamp;
use syncline_clock::{Rate, Stamp};
use syncline_event::text::{counted, duration, grouped, printable};
use syncline_event::{About, ClockKind, Dating, Input, Rounding, Survey, Zoning};
use syncline_input::LogExample;

use super::values::{events_by_name, example, hertz, trace_id, zone_name};

pub fn describe(input: &Input, survey: &Survey) -> String {
    let about = input.about();
    let mut rows = vec![
        ("format", joined([Some(about.format.name().into()), Some(about.format_detail.clone())])),
        ("machine", machine(about)),
        ("clock", clock(about)),
        ("example", example(input).map(marked).unwrap_or_default()),
        ("read as", example(input).map(|example| reading(about, example.stamp)).unwrap_or_default()),
        ("span", survey.span.map(|span| self::span(about, span)).unwrap_or_default()),
        ("CPUs", cpu_list(survey)),
        ("lost", losses(survey)),
    ];
    rows.extend(declarations(about).into_iter().map(|declared| ("declares", declared)));
    rows.push(("events", grouped(survey.events)));
    let width = grouped(survey.events).len();
    rows.extend(
        events_by_name(input, survey)
            .iter()
            .map(|(name, count)| ("", format!("{:>width$}  {name}", grouped(*count)))),
    );
    let rows = rows
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(key, text)| format!("  {key:9} {}\n", printable(text)));
    format!("{}\n{}", printable(&input.label()), rows.collect::<String>())
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

fn machine(about: &About) -> String {
    let machine = about.machine.clone();
    joined([
        machine.hostname,
        machine.kernel_release.map(|release| format!("Linux {release}")),
        machine.architecture,
        machine.cpus.map(|cpus| counted(cpus.into(), "CPU")),
        machine.boot_id.map(|id| format!("boot {id}")),
    ])
}

fn clock(about: &About) -> String {
    let clock = &about.clock;
    let unit = match clock.rate {
        None => "ticks of an unknown rate".into(),
        Some(Rate::ONE) if clock.rounding == Rounding::Stale => {
            format!("advances at the kernel's tick and lags by up to {}", duration(clock.resolution as f64))
        }
        Some(Rate::ONE) if clock.resolution > 1 => format!("steps of {}", duration(clock.resolution as f64)),
        Some(Rate::ONE) => "nanoseconds".into(),
        Some(rate) => format!("declared at {} Hz", grouped(hertz(rate).round() as u64)),
    };
    joined([
        Some(clock.name.clone()),
        Some(unit),
        about.declared.unit_is_guessed.then(|| "unit and origin guessed".into()),
    ])
}

fn marked(LogExample { line, before, written, after, .. }: &LogExample) -> String {
    format!("line {line}: {before}«{written}»{after}")
}

/// A log's stamp in words that leave no doubt of the day, the month or the unit.
fn reading(about: &About, stamp: Stamp) -> String {
    let instant = Timestamp::from_nanosecond(stamp.get().into())
        .ok()
        .filter(|_| about.clock.kind == ClockKind::Realtime);
    let (date, zone) = about
        .declared
        .calendar
        .map_or((Dating::Written, Zoning::Written), |calendar| (calendar.date, calendar.zone));
    let Some(instant) = instant else {
        let guess = if about.declared.unit_is_guessed { ", if the unit is right" } else { "" };
        return format!("{} s on its clock{guess}", syncline_timeline::seconds(stamp.get()));
    };
    let (format, lack) = match date {
        Dating::Written => ("%-d %B %Y, %T%.f", None),
        Dating::AmbiguousOrder => ("%-d %B %Y, %T%.f", Some("if its dates are in that order")),
        Dating::NoYear { .. } => ("%-d %B, %T%.f", Some("with no year")),
        Dating::NoDate => ("%T%.f", Some("with no date")),
    };
    let zone = if zone == Zoning::Missing { "in an unknown zone" } else { "UTC" };
    let guess = about.declared.unit_is_guessed.then_some("if it is a Unix time");
    joined([Some(format!("{} {zone}", instant.strftime(format))), lack.or(guess).map(String::from)])
}

fn span(about: &About, (first, last): (Stamp, Stamp)) -> String {
    let Some(rate) = about.clock.rate else {
        return format!(
            "{} to {} ({})",
            first.get(),
            last.get(),
            counted(last.get().abs_diff(first.get()), "tick")
        );
    };
    let [first, last] = [first, last].map(|stamp| rate.apply(stamp.get()));
    let show = |nanoseconds: i64| match Timestamp::from_nanosecond(nanoseconds.into()) {
        Ok(date) if about.clock.kind == ClockKind::Realtime => date.strftime("%F %T%.f").to_string(),
        _ => syncline_timeline::seconds(nanoseconds),
    };
    format!("{} to {} ({})", show(first), show(last), duration(last.abs_diff(first) as f64))
}

/// `0-3, 6`.
fn cpu_list(survey: &Survey) -> String {
    let cpus: Vec<u32> = survey.cpus.keys().copied().collect();
    joined(cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => Some(format!("{first}-{last}")),
        _ => run.first().map(u32::to_string),
    }))
}

fn losses(survey: &Survey) -> String {
    let known = survey.losses.iter().filter_map(|loss| loss.count).fold(0, u64::saturating_add);
    let places = counted(survey.losses.len() as u64, "place");
    match (survey.losses.iter().all(|loss| loss.count.is_some()), known) {
        _ if survey.losses.is_empty() => String::new(),
        (true, _) => format!("{} in {places}", counted(known, "event")),
        (false, 0) => format!("an unknown number of events in {places}"),
        (false, _) => format!("more than {} in {places}", counted(known, "event")),
    }
}

fn declarations(about: &About) -> Vec<String> {
    let declared = &about.declared;
    let mut lines: Vec<String> =
        declared.trace_id.iter().map(|&id| format!("trace id {}", trace_id(id))).collect();
    lines.extend(declared.host_shift.iter().map(|shift| {
        let samples = counted(shift.cpus.iter().map(Vec::len).max().unwrap_or(0) as u64, "sample");
        let protocol = if shift.interpolate { "ptp" } else { "kvm" };
        format!("offsets to the host with trace id {} ({protocol}, {samples})", trace_id(shift.host_trace_id))
    }));
    lines.extend(declared.guests.iter().map(|guest| {
        let vcpus = guest.vcpus.iter().map(|(cpu, tid)| Some(format!("CPU {cpu} on thread {tid}")));
        let named = format!("guest {}", guest.name).trim_end().into();
        joined([Some(named), Some(format!("trace id {}", trace_id(guest.trace_id)))].into_iter().chain(vcpus))
    }));
    lines
        .extend((declared.offset != 0).then(|| format!("an offset of {}", duration(declared.offset as f64))));
    lines.extend(declared.wall_offsets.iter().map(|offset| format!("the time of day, by {}", offset.origin)));
    for (count, noun) in [
        (declared.readings.len(), "clock reading"),
        (declared.steps.len(), "clock step"),
        (declared.rate_changes.len(), "rate change"),
    ] {
        lines.extend((count > 0).then(|| counted(count as u64, noun)));
    }
    lines.extend(declared.zone.iter().map(|zone| format!("the zone {}", zone_name(zone))));
    lines.dedup();
    lines
}
