//! `syncline check`.

mod json;
mod tree;
mod wording;

use anyhow::Result;
use syncline_align::{AlignError, Alignment, Refusal};
use syncline_event::Input;

pub use wording::{bound, error_of, label, verdict};

use crate::args::AlignArgs;
use crate::output;

/// Align the inputs, and report how well
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syncline check host.dat guest.dat
  syncline check --max-error 5us --plot offset.svg recordings/")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    align: AlignArgs,
}

/// All that `check` shows.
struct Checked<'a> {
    inputs: &'a [Input],
    alignment: &'a Alignment,
    refusals: &'a [Refusal],
}

impl Args {
    pub fn run(self) -> Result<()> {
        let inputs = self.align.open()?;
        let outcome = self.align.align(&inputs)?;
        let (alignment, refusals) = match &outcome {
            Ok(alignment) => (alignment, &[][..]),
            Err(AlignError::Unplaced { partial, refusals }) => (&**partial, &refusals[..]),
            Err(_) => return Ok(outcome.map(drop)?),
        };
        let checked = Checked { inputs: &inputs, alignment, refusals };
        if self.json {
            output::print_json(&json::document(&checked))?;
        } else {
            output::print(tree::draw(&checked))?;
        }
        self.align.enforce_max_error(&inputs, &outcome?)
    }
}

impl Checked<'_> {
    fn refusal(&self, input: usize) -> Option<&Refusal> {
        self.refusals.iter().find(|refusal| refusal.input == input)
    }
}
