//! `syncline why`.

use anyhow::Result;
use syncline::WhyOptions;
use syncline::latency::Style;

use crate::args::{AlignArgs, FilterArgs, SpanArgs};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
With no kind of span, it explains one thread between two times.

Examples:
  syncline why recordings/ --begin 'start request (\\d+)' --end 'finish request (\\d+)'
  syncline why host.dat guest.dat --timers -t cyclictest --worst 3
  syncline why trace.dat -t postgres --from 27.5 --to 27.6")]
pub struct Args {
    /// Print one JSON object, with every step
    #[arg(long)]
    json: bool,

    /// How many spans to explain, the longest first
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    worst: u32,

    /// Explain the span with this key
    #[arg(long, value_name = "KEY", requires = "kind", allow_hyphen_values = true)]
    key: Option<String>,

    /// Merge short steps until a path has about this many rows
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,

    /// Show every step and every cause
    #[arg(long, conflicts_with = "top")]
    all: bool,

    #[command(flatten)]
    spans: SpanArgs,

    #[command(flatten)]
    filter: FilterArgs,

    #[command(flatten)]
    align: AlignArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let recording = self.align.open_indexed()?;
        let options = WhyOptions { worst: self.worst as usize, key: self.key.clone() };
        let why = recording.why(self.spans.kind().as_ref(), &self.filter.query(), &options)?;
        if self.json {
            return output::print_json(&why.to_json());
        }
        let time = |time| self.filter.range.write_time(recording.alignment(), time);
        let style =
            Style { unit: why.unit, top: if self.all { usize::MAX } else { self.top as usize }, time: &time };
        let spans = why.spans.iter().map(|it| it.to_text(why.median, &style));
        let texts: Vec<_> = spans.chain(why.contrast.iter().map(|it| it.to_text(&style))).collect();
        output::print(texts.join("\n"))
    }
}
