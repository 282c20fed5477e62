//! What the user can tell the aligner. Inputs are named by their index.

use regex::bytes::Regex;
use syncline_event::{Completion, Input, Tid};

use crate::error::AlignError;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The input whose clock is the timeline.
    pub reference: Option<usize>,
    /// Ignore the offsets and vCPU pairings that the files record.
    pub blind: bool,
    /// How far two steered clocks' rates may differ, in parts per million.
    pub max_drift_ppm: Option<f64>,
    /// An input's time plus so many nanoseconds is the reference's.
    pub offsets: Vec<(usize, i64)>,
    /// An input's clock ticks so many times a second.
    pub rates: Vec<(usize, f64)>,
    /// Two inputs were stamped by one clock.
    pub same_clock: Vec<(usize, usize)>,
    /// A guest's CPU ran on this thread of its host.
    pub vcpus: Vec<(usize, u32, Tid)>,
    /// What a log's stamps leave out.
    pub log_calendars: Vec<(usize, Completion)>,
    /// The name of an input's machine.
    pub names: Vec<(usize, String)>,
    pub pairs: Vec<EventPair>,
}

/// An event whose text matches `first` came before the one that matches `then` with the same first capture group.
#[derive(Clone, Debug)]
pub struct EventPair {
    pub first: Regex,
    pub then: Regex,
}

impl Options {
    pub(crate) fn check(&self, inputs: &[Input]) -> Result<(), AlignError> {
        let named = (self.reference.into_iter())
            .chain(self.offsets.iter().map(|each| each.0))
            .chain(self.rates.iter().map(|each| each.0))
            .chain(self.same_clock.iter().flat_map(|each| [each.0, each.1]))
            .chain(self.vcpus.iter().map(|each| each.0))
            .chain(self.log_calendars.iter().map(|each| each.0))
            .chain(self.names.iter().map(|each| each.0));
        let fault = if inputs.is_empty() {
            "there is no input"
        } else if named.max().is_some_and(|input| input >= inputs.len()) {
            "an option names an input that is not there"
        } else if self.max_drift_ppm.is_some_and(|ppm| !(0.001..=200_000.0).contains(&ppm)) {
            "--max-drift must be between 0.001 ppm and 200,000 ppm"
        } else if self.rates.iter().any(|(_, hertz)| !(1.0..=1e12).contains(hertz)) {
            "--rate must be between 1 Hz and 1000 GHz"
        } else if self.pairs.iter().any(|pair| pair.first.captures_len() < 2 || pair.then.captures_len() < 2)
        {
            r"both patterns of --pair need a group that captures the id, as in 'sent request (\d+)'"
        } else if self.offsets.iter().any(|&(input, _)| Some(input) == self.reference) {
            "--offset cannot move the reference, since it counts from it"
        } else if (0..inputs.len()).all(|input| self.offsets.iter().any(|each| each.0 == input)) {
            "--offset counts from the reference, so one input must have none"
        } else {
            return Ok(());
        };
        Err(AlignError::Usage(fault.into()))
    }
}
