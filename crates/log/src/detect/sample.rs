//! The sample of lines from which a layout is chosen.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use syncline_event::SortShort;

use super::proposal::Proposal;
use crate::starts::is_directive;
use crate::units::{Framing, Unit};

/// This many lines with a stamp are searched for all possible positions. After that, only a few lines are.
const SEARCHED_LINES: usize = 48;
const SEARCHED_ONE_IN: usize = 16;
const LINES: usize = 1000;

pub struct Line {
    pub number: u64,
    pub text: Vec<u8>,
}

pub struct Sample {
    pub framing: Framing,
    /// Some lines that are known to have no stamp are left out.
    pub lines: Vec<Line>,
    /// How many lines it spans, apart from blank ones and directives.
    pub span: usize,
    proposed: BTreeMap<Proposal, usize>,
}

impl Sample {
    pub fn of(
        bytes: &[u8],
        at_end: bool,
        framing: Framing,
        propose: impl Fn(&[u8]) -> Vec<Proposal>,
    ) -> Self {
        let mut sample = Self { framing, lines: Vec::new(), span: 0, proposed: BTreeMap::new() };
        each_unit(bytes, at_end, framing, |unit, number| {
            let kept = sample.lines.len();
            // The last line may be truncated, so it is used only if there are too few others.
            if kept == LINES || (!unit.ended && kept > 1) {
                return false;
            }
            sample.span += usize::from(!is_directive(unit.text));
            let is_searched = kept < SEARCHED_LINES || kept.is_multiple_of(SEARCHED_ONE_IN);
            let proposals = if is_searched { propose(unit.text) } else { Vec::new() };
            if kept >= SEARCHED_LINES || !proposals.is_empty() {
                sample.lines.push(Line { number, text: unit.text.to_vec() });
            }
            proposals.into_iter().for_each(|proposal| *sample.proposed.entry(proposal).or_default() += 1);
            true
        });
        sample
    }

    /// The positions at which a timestamp was found, the most frequent first.
    pub fn proposals(&self) -> impl Iterator<Item = &Proposal> {
        let mut proposals: Vec<_> = self.proposed.iter().collect();
        proposals.sort_short_by_key(|(proposal, count)| (Reverse(**count), proposal.likelihood));
        proposals.into_iter().map(|(proposal, _)| proposal)
    }
}

/// Calls `visit` with each unit that is not blank and its line's number, for as long as that returns true.
pub fn each_unit(
    mut bytes: &[u8],
    at_end: bool,
    framing: Framing,
    mut visit: impl FnMut(&Unit, u64) -> bool,
) {
    let (mut scratch, mut number) = (Vec::new(), 1);
    while let Some(unit) = framing.unit(bytes, at_end, &mut scratch) {
        if !unit.text.trim_ascii().is_empty() && !visit(&unit, number) {
            return;
        }
        (bytes, number) = (&bytes[unit.stored..], number + unit.lines);
    }
}
