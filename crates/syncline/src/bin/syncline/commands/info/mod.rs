//! `syncline info`.

mod json;
mod text;
mod values;

use anyhow::Result;
use serde_json::{Value, json};
use syncline::Recording;
use syncline_event::Survey;

use crate::args::InputArgs;
use crate::output;
use crate::progress::Spinner;

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  syncline info ~/lttng-traces/session-1")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    inputs: InputArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let inputs = Recording::open_unaligned(&self.inputs.paths(), &self.inputs.options())?;
        let spinner = Spinner::start("reading");
        let surveys = inputs.iter().map(|input| Survey::of(&*input.source)).collect::<Result<Vec<_>, _>>()?;
        drop(spinner);
        let surveyed = inputs.iter().zip(&surveys);
        if self.json {
            let rows: Vec<Value> = surveyed.map(|(input, survey)| json::describe(input, survey)).collect();
            return output::print_json(&json!({ "inputs": rows }));
        }
        output::print(
            surveyed.map(|(input, survey)| text::describe(input, survey)).collect::<Vec<_>>().join("\n"),
        )
    }
}
