//! An assumption that several inputs share is printed once, and they refer to it by its number.

use std::collections::HashMap;

use syncline_align::Alignment;

use crate::words::listed;

pub(super) struct Assumptions<'a> {
    /// How many inputs have each assumption.
    counts: HashMap<&'a str, usize>,
    /// The shared ones, in the order in which they were first referred to.
    numbered: Vec<&'a str>,
}

impl<'a> Assumptions<'a> {
    pub fn of(alignment: &'a Alignment) -> Self {
        let mut counts = HashMap::new();
        for assumption in alignment.inputs.iter().flat_map(|aligned| &aligned.finding.assumptions) {
            *counts.entry(assumption.as_str()).or_default() += 1;
        }
        Self { counts, numbered: Vec::new() }
    }

    /// The lines for one input's assumptions.
    pub fn lines(&mut self, assumptions: &'a [String]) -> Vec<String> {
        let (shared, own): (Vec<&str>, Vec<&str>) =
            assumptions.iter().map(String::as_str).partition(|each| self.counts[each] > 1);
        let mut lines: Vec<String> = own.iter().map(|each| format!("It assumes that {each}.")).collect();
        let mut numbers: Vec<usize> = shared.into_iter().map(|each| self.number(each)).collect();
        numbers.sort_unstable();
        if !numbers.is_empty() {
            let plural = if numbers.len() > 1 { "s" } else { "" };
            lines.push(format!(
                "See assumption{plural} {} below.",
                listed(numbers.iter().map(usize::to_string))
            ));
        }
        lines
    }

    fn number(&mut self, assumption: &'a str) -> usize {
        let known = self.numbered.iter().position(|&each| each == assumption);
        1 + known.unwrap_or_else(|| {
            self.numbered.push(assumption);
            self.numbered.len() - 1
        })
    }

    /// The list of those that were referred to, with its heading. It is empty if there are none.
    pub fn section(&self) -> Vec<String> {
        let heading = self.numbered.first().map(|_| "Several inputs assume that:".to_owned());
        let items =
            (1..).zip(&self.numbered).map(|(number, assumption)| format!("{number:3}. {assumption}."));
        heading.into_iter().chain(items).collect()
    }
}
