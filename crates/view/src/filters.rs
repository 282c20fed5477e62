//! The page's filter form. The command line defines it, so that it means what `report`'s options mean.

use std::collections::BTreeMap;

use serde::Serialize;
use syncline_timeline::{Filter, Timeline};

/// What the user typed, by the name of the option.
pub type FilterValues = BTreeMap<String, String>;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct FilterOption {
    pub name: String,
    pub help: String,
    /// Whether commas separate its values.
    pub is_list: bool,
}

pub trait Filters: Sync {
    fn options(&self) -> Vec<FilterOption>;

    /// The error is shown in the form.
    fn parse(&self, timeline: &Timeline, values: &FilterValues) -> Result<Filter, String>;
}
