//! `syncline check`.

mod detail;
mod json;
mod plot;
mod tree;
mod wording;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use syncline_align::{AlignError, Alignment, Refusal};
use syncline_event::Input;
use syncline_timeline::{Delays, Timeline};

use crate::args::AlignArgs;
use crate::draft::{self, Draft, Existing};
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
            write_plot(path, &checked)?;
        }
        if self.json {
            output::print_json(&json::document(&checked))?;
        } else {
            output::print(tree::draw(&checked) + &detail::as_text(&checked))?;
        }
        self.align.gate.judge_inputs(&inputs, &outcome?)
    }
}

fn write_plot(path: &Path, checked: &Checked) -> Result<()> {
    // `--plot host.dat guest.dat` names a recording that is then no input.
    let is_svg = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
    ensure!(
        is_svg || !path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0),
        "{} exists, and --plot replaces only a file whose name ends in .svg.",
        path.display()
    );
    let mut draft = Draft::create(path, checked.inputs, Existing::Replace)?;
    draft.write_all(plot::draw(checked).as_bytes()).with_context(|| draft::failed(path))?;
    Draft::publish(vec![draft])
}

impl Checked<'_> {
    fn refusal(&self, input: usize) -> Option<&Refusal> {
        self.refusals.iter().find(|refusal| refusal.input == input)
    }
}
