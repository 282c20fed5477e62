//! How well the inputs are aligned, as text, JSON and a plot.

mod advice;
mod assumptions;
mod detail;
mod json;
mod plot;
mod tree;
mod wording;

use std::io::Write;
use std::path::Path;

use syncline_align::{Alignment, Refusal};
use syncline_event::Input;
use syncline_timeline::Delays;

use crate::atomic_file::{AtomicFile, Existing};
use crate::error::{Error, Result, require};
use crate::observer::Activity;
use crate::options::Options;
use crate::recording::Recording;

/// What `syncline check` reports: how each input was placed, and how far off its times can be.
#[derive(Clone, Debug)]
pub struct Check {
    recording: Recording,
    refusals: Vec<Refusal>,
    delays: Option<Vec<Delays>>,
}

/// A [`Check`], borrowed for wording it.
struct Checked<'a> {
    inputs: &'a [Input],
    alignment: &'a Alignment,
    refusals: &'a [Refusal],
    /// Set by [`Check::with_detail`].
    delays: Option<Vec<Delays>>,
}

impl Recording {
    /// How well the inputs are aligned. It reads nothing.
    pub fn check(&self) -> Check {
        Check { recording: self.clone(), refusals: Vec::new(), delays: None }
    }
}

impl Check {
    /// Opens and aligns inputs like [`Recording::open`], but gives a report also when some cannot be aligned.
    pub fn open(paths: &[impl AsRef<Path>], options: &Options) -> Result<Self> {
        let (recording, refusals) = Recording::open_partly(paths, options)?;
        Ok(Self { recording, refusals, delays: None })
    }

    /// Adds the worst of the impossible events, and the delays between events of a guest and its host. It reads the
    /// kernel traces once more.
    pub fn with_detail(self) -> Result<Self> {
        let timeline = self.recording.timeline()?;
        let delays = self.recording.observer().during(Activity::MeasuringDelays, || timeline.delays())?;
        drop(timeline);
        Ok(Self { delays: Some(delays), ..self })
    }

    /// The inputs, in the order of [`Alignment::inputs`].
    pub fn inputs(&self) -> &[Input] {
        self.recording.inputs()
    }

    /// Each input's [`Finding`](syncline_align::Finding) is in here. The times of a refused input mean nothing.
    pub fn alignment(&self) -> &Alignment {
        self.recording.alignment()
    }

    /// The inputs that cannot be aligned, each with the reason and a remedy. These name the command's flags.
    pub fn refusals(&self) -> &[Refusal] {
        &self.refusals
    }

    /// Fails if an input cannot be aligned, or not within [`Options::max_error`].
    pub fn verdict(&self) -> Result<()> {
        if !self.refusals.is_empty() {
            return Err(Error::Unplaced(self.refusals.clone()));
        }
        self.recording.max_error().judge_inputs(self.inputs(), self.alignment())
    }

    /// What `syncline check` prints.
    pub fn to_text(&self) -> String {
        let checked = self.borrowed();
        tree::draw(&checked) + &detail::as_text(&checked)
    }

    /// What `syncline check --json` prints.
    pub fn to_json(&self) -> serde_json::Value {
        json::document(&self.borrowed())
    }

    /// Draws each input's offset over time as an SVG file, with the evidence, the estimate and the bound.
    pub fn write_plot(&self, path: &Path) -> Result<()> {
        // In `--plot host.dat guest.dat` the plot's name was forgotten, and host.dat must not be overwritten.
        let is_svg = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
        require!(
            is_svg || !path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0),
            "{} exists, and a plot replaces only a file whose name ends in .svg.",
            path.display()
        );
        let mut file = AtomicFile::create(path, self.inputs(), Existing::Replace)?;
        file.write_all(plot::draw(&self.borrowed()).as_bytes()).map_err(Error::writing(path))?;
        AtomicFile::publish(vec![file])
    }

    fn borrowed(&self) -> Checked<'_> {
        let (inputs, alignment) = (self.inputs(), self.alignment());
        Checked { inputs, alignment, refusals: &self.refusals, delays: self.delays.clone() }
    }
}

impl Checked<'_> {
    fn refusal(&self, input: usize) -> Option<&Refusal> {
        self.refusals.iter().find(|refusal| refusal.input == input)
    }
}
