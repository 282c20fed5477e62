//! `syncline check`.

mod detail;
mod json;
mod plot;
mod tree;
mod wording;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use syncline_align::{AlignError, Alignment, Refusal};
use syncline_event::Input;
use syncline_timeline::{Delays, Timeline};

use crate::args::AlignArgs;
use crate::{output, progress};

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

    /// Add the worst of the impossible events, and the delays between events of a guest and its host
    #[arg(long)]
    detail: bool,

    /// Draw each input's offset over time: the evidence, the recorded line, the estimate and the bound
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    align: AlignArgs,
}

/// All that `check` shows.
struct Checked<'a> {
    inputs: &'a [Input],
    alignment: &'a Alignment,
    refusals: &'a [Refusal],
    /// Set by `--detail`.
    delays: Option<Vec<Delays>>,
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
        let measure = || progress::show("measuring delays", |_| Timeline::new(&inputs, alignment)?.delays());
        let checked =
            Checked { inputs: &inputs, alignment, refusals, delays: self.detail.then(measure).transpose()? };
        if let Some(path) = &self.plot {
            let svg = plot::draw(&checked);
            output::write_whole(path, &inputs, |file| {
                file.write_all(svg.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
            })?;
        }
        if self.json {
            output::print_json(&json::document(&checked))?;
        } else {
            output::print(tree::draw(&checked) + &detail::as_text(&checked))?;
        }
        self.align.enforce_max_error(&inputs, &outcome?)
    }
}

impl Checked<'_> {
    fn refusal(&self, input: usize) -> Option<&Refusal> {
        self.refusals.iter().find(|refusal| refusal.input == input)
    }
}
