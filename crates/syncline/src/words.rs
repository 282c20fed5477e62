//! How the commands speak of inputs and their bounds.

use syncline_align::{Aligned, Basis, Unit};
use syncline_event::text::counted;

/// How well an input is aligned, in a few words.
pub fn verdict(unit: Unit, aligned: &Aligned) -> String {
    match (aligned.finding.basis, aligned.finding.error) {
        (Basis::Reference, _) => "reference".into(),
        (Basis::Unplaced, _) => "cannot be aligned".into(),
        _ if aligned.survey.span.is_none() => "no times".into(),
        (_, None) => match aligned.finding.partly_bounded {
            Some((count, error)) => {
                format!("±{}, no bound for {}", unit.bound(error.median), counted(count, "event"))
            }
            None => "no bound".into(),
        },
        (_, Some(error)) if error.max == 0 => "exact".into(),
        (_, Some(error)) => match [error.median, error.max].map(|error| unit.bound(error)) {
            [median, max] if median == max => format!("±{max}"),
            [median, max] => format!("±{median}, ±{max} at worst"),
        },
    }
}

/// What to say beside an input's events if it was repaired, rests on an assumption, or lacks a bound.
pub fn caveat(unit: Unit, aligned: &Aligned) -> Option<String> {
    let finding = &aligned.finding;
    aligned.survey.span?;
    Some(match (finding.basis, &finding.recorded) {
        (Basis::Repaired, recorded) => {
            let off = recorded
                .as_ref()
                .map(|recorded| format!("up to {} off", unit.length(recorded.worst_off as f64)));
            format!(
                "The recorded alignment was {}. It was repaired ({}).",
                off.as_deref().unwrap_or("wrong"),
                verdict(unit, aligned)
            )
        }
        (Basis::Assumed, _) => {
            let assumed =
                finding.assumptions.iter().map(|assumption| format!(" It assumes that {assumption}."));
            let finding = match (finding.impossible.aligned, finding.error) {
                (0, None) => "No event could check its alignment, so its times have no bound.".into(),
                (0, Some(_)) => format!("The events contradict its alignment ({}).", verdict(unit, aligned)),
                (count, _) => format!(
                    "The events contradict its alignment, which makes {} impossible ({}).",
                    counted(count, "event"),
                    verdict(unit, aligned)
                ),
            };
            finding + &assumed.collect::<String>()
        }
        _ if finding.error.is_none() => {
            "Some or all of its times have no bound. `syncline check` says why.".into()
        }
        _ => return None,
    })
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<String> = items.into_iter().collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}
