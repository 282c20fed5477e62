//! How each input was aligned, in sentences.

use std::collections::HashSet;

use syncline_align::{Aligned, Basis, Jump, Recorded, evidence};
use syncline_clock::Time;
use syncline_event::text::counted;

use super::Checked;
use super::assumptions::Assumptions;
use crate::words::listed;

/// The aligner's notes start in lower case, so that they can also follow "Note that".
fn sentence(note: &str) -> String {
    let mut letters = note.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// Explains the inputs in the order in which they are shown, and does not repeat what applies to several.
pub(super) struct Explainer<'a> {
    checked: &'a Checked<'a>,
    assumptions: Assumptions<'a>,
    reasons_given: HashSet<&'static str>,
}

impl<'a> Explainer<'a> {
    pub fn new(checked: &'a Checked<'a>) -> Self {
        Self { checked, assumptions: Assumptions::of(checked.alignment), reasons_given: HashSet::new() }
    }

    /// The lines under an input.
    pub fn explain(&mut self, index: usize) -> Vec<String> {
        let checked = self.checked;
        let aligned = &checked.alignment.inputs[index];
        let finding = &aligned.finding;
        let mut lines: Vec<String> =
            finding.recorded.iter().map(|recorded| checked.as_recorded(aligned, recorded)).collect();
        if let Some((basis, names_evidence)) = checked.basis(aligned) {
            lines.push(basis);
            let used = finding.witnesses.iter().filter(|(_, count)| names_evidence && *count > 0);
            let reasons = used.filter_map(|(name, _)| evidence::reason(name));
            lines.extend(
                reasons
                    .filter(|reason| self.reasons_given.insert(reason))
                    .map(|reason| format!("  {reason}")),
            );
        }
        let jumps = finding.jumps.iter();
        lines.extend(jumps.map(|jump| checked.jump(jump, ["jumps forward", "falls behind"], "Its clock")));
        if finding.impossible.aligned > 0 {
            let events = counted(finding.impossible.aligned, "event");
            lines.push(format!("This alignment leaves {events} impossible."));
        }
        if finding.set_aside > 0 {
            lines.push(format!(
                "It ignores {} that contradicted the other evidence.",
                counted(finding.set_aside, "outlier")
            ));
        }
        lines.extend(finding.notes.iter().map(|note| sentence(note)));
        if !aligned.survey.losses.is_empty() {
            lines.push(format!(
                "Events were lost in {}.",
                counted(aligned.survey.losses.len() as u64, "place")
            ));
        }
        lines.extend(self.assumptions.lines(&finding.assumptions));
        lines
    }

    /// The assumptions that the explanations so far refer to by number.
    pub fn shared_assumptions(&self) -> Vec<String> {
        self.assumptions.section()
    }
}

impl Checked<'_> {
    fn as_recorded(&self, aligned: &Aligned, recorded: &Recorded) -> String {
        let impossible = aligned.finding.impossible;
        let is_off = recorded.worst_off > 0 && aligned.finding.basis != Basis::Unplaced;
        let off =
            is_off.then(|| format!("is up to {} off", self.alignment.unit.length(recorded.worst_off as f64)));
        let effect = impossible.as_recorded.filter(|_| impossible.checked > 0).map(|count| {
            let percent = 100.0 * count as f64 / impossible.checked as f64;
            let share = if percent < 1.0 { "under 1%".into() } else { format!("{percent:.0}%") };
            match count {
                0 => format!("fits the {} that could be checked", counted(impossible.checked, "event")),
                _ => format!("makes {} ({share}) impossible", counted(count, "event")),
            }
        });
        match listed(off.into_iter().chain(effect)) {
            nothing if nothing.is_empty() => format!("It has a recorded alignment ({}).", recorded.method),
            judgement => format!("The recorded alignment ({}) {judgement}.", recorded.method),
        }
    }

    /// Also whether the sentence names the evidence.
    fn basis(&self, aligned: &Aligned) -> Option<(String, bool)> {
        let finding = &aligned.finding;
        let used = finding.witnesses.iter().filter(|(_, count)| *count > 0);
        let evidence =
            used.map(|&(name, count)| evidence::amount(name, count)).collect::<Vec<_>>().join(", and ");
        let by = |word: &str| if evidence.is_empty() { String::new() } else { format!("{word} {evidence}") };
        let via = finding.via.map(|via| self.inputs[via].label());
        // It goes without saying that evidence is against the reference.
        let other =
            via.as_ref().filter(|_| finding.via != Some(self.alignment.reference) || evidence.is_empty());
        let alignment = other.map_or("Its alignment".into(), |other| format!("Its alignment with {other}"));
        Some(match finding.basis {
            Basis::Reference | Basis::Unplaced => return None,
            _ if aligned.survey.events == 0 => ("It has no events.".into(), false),
            Basis::SameClock => {
                let other = via.as_deref().unwrap_or("the reference");
                (format!("It uses the same clock as {other}{}.", by(", as checked by")), true)
            }
            Basis::Confirmed => (format!("{alignment} was confirmed{}.", by(" by")), true),
            Basis::Repaired => (format!("{alignment} was repaired{}.", by(" from")), true),
            Basis::Found if evidence.is_empty() => {
                (format!("{alignment} follows from their timestamps."), false)
            }
            Basis::Found => (format!("{alignment} was found from {evidence}."), true),
            Basis::Assumed if finding.error.is_some() || finding.impossible.aligned > 0 => {
                (format!("{alignment} is used as claimed."), false)
            }
            Basis::Assumed if finding.impossible.checked == 0 && !evidence.is_empty() => {
                (format!("{alignment} was estimated from {evidence}, with no bound."), true)
            }
            Basis::Assumed => (format!("{alignment} is only assumed. No event could check it."), false),
        })
    }

    /// A sentence for each time that the wall clock was set.
    pub(super) fn wall_steps(&self) -> Vec<String> {
        let steps = self.alignment.wall.steps().iter();
        steps.map(|step| self.jump(step, ["is set forward", "is set back"], "The wall clock")).collect()
    }

    fn jump(&self, jump: &Jump, [ahead, behind]: [&str; 2], clock: &str) -> String {
        let unit = self.alignment.unit;
        let what = match jump.size {
            Some(0) => "is set, with no net change".into(),
            Some(size) => format!(
                "{} by {}",
                if size < 0 { behind } else { ahead },
                unit.length(size.unsigned_abs() as f64)
            ),
            None => "jumps by an unknown amount".into(),
        };
        let [after, before] =
            [jump.after, jump.before].map(|time| syncline_timeline::on_timeline(self.alignment, time));
        format!("{clock} {what}, {} (between {after} and {before}).", self.since_start(jump.after))
    }

    /// `2.1 s after the start`.
    fn since_start(&self, time: Time) -> String {
        let start = self.alignment.inputs[self.alignment.reference].span().map_or(time, |span| span.0);
        let length = self.alignment.unit.length(time.0.abs_diff(start.0) as f64);
        format!("{length} {} the start", if time < start { "before" } else { "after" })
    }
}
