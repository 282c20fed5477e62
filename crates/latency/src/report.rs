//! The distributions of one kind of span. Its JSON is a stored format: later releases read it as a baseline.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};
use syncline_align::Alignment;
use syncline_event::SortShort;

use crate::{Collected, Distribution, Incomplete, SpanKind, Summary};

/// The version of the JSON. Adding a key does not change it.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// [`FORMAT_VERSION`].
    pub syncline_latency: u32,
    /// `ns` or `ticks`.
    pub unit: String,
    pub spans: SpanKind,
    /// The greatest total first.
    pub groups: Vec<Group>,
    pub incomplete: Incomplete,
    /// In how many places the inputs lack events that their tracers lost.
    pub losses: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// Empty with no grouping.
    pub name: String,
    #[serde(flatten)]
    pub lengths: Distribution,
    /// The longest first.
    pub worst: Vec<Summary>,
}

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("it is not the output of `syncline latency --json`: {0}")]
    NotAReport(serde_json::Error),
    #[error("it has format version {0}, and this release reads up to {FORMAT_VERSION}")]
    TooNew(u32),
    #[error("it measures {0}s, but this run measures {1}s")]
    OtherKind(&'static str, &'static str),
    #[error("it counts {0}, and this run counts {1}")]
    OtherUnit(String, String),
    #[error("it has none of this run's groups. Give both runs the same --by")]
    NoCommonGroup,
}

impl Report {
    /// Lists the spans that were kept as the worst of their groups.
    pub fn of(found: &Collected, alignment: &Alignment) -> Self {
        let mut worst = BTreeMap::<&str, Vec<Summary>>::new();
        found.spans.iter().for_each(|span| worst.entry(&span.group).or_default().push(span.summary()));
        let groups = found.lengths.iter().filter_map(|(name, lengths)| {
            let (lengths, worst) = (lengths.distribution()?, worst.remove(&**name).unwrap_or_default());
            Some(Group { name: name.to_string(), lengths, worst })
        });
        let mut groups: Vec<Group> = groups.collect();
        groups.sort_short_by_key(|group| Reverse(group.lengths.total));
        let surveys = alignment.inputs.iter().map(|input| &input.survey);
        Self {
            syncline_latency: FORMAT_VERSION,
            unit: alignment.unit.name().into(),
            spans: found.kind.clone(),
            groups,
            incomplete: found.incomplete,
            losses: surveys.map(|survey| (survey.losses.len() + survey.unmarked.len()) as u64).sum(),
        }
    }

    /// Reads what an earlier run wrote.
    pub fn from_json(json: impl Read) -> Result<Self, BaselineError> {
        let json = serde_json::from_reader(BufReader::new(DecodeReaderBytes::new(json)));
        let json: serde_json::Value = json.map_err(BaselineError::NotAReport)?;
        match json["syncline_latency"].as_u64().map(|version| u32::try_from(version).unwrap_or(u32::MAX)) {
            Some(version) if version > FORMAT_VERSION => Err(BaselineError::TooNew(version)),
            _ => Self::deserialize(json).map_err(BaselineError::NotAReport),
        }
    }

    /// Fails unless the two runs measured the same thing.
    pub fn check_baseline(&self, baseline: &Self) -> Result<(), BaselineError> {
        if baseline.spans.noun() != self.spans.noun() {
            Err(BaselineError::OtherKind(baseline.spans.noun(), self.spans.noun()))
        } else if baseline.unit != self.unit {
            Err(BaselineError::OtherUnit(baseline.unit.clone(), self.unit.clone()))
        } else if self.groups.iter().all(|group| baseline.group(&group.name).is_none()) {
            Err(BaselineError::NoCommonGroup)
        } else {
            Ok(())
        }
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups.iter().find(|group| group.name == name)
    }
}
