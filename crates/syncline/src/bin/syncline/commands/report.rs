//! `syncline report`.

use anyhow::Result;
use jiff::tz::TimeZone;
use syncline::LineOptions;
use syncline::timeline::TimeStyle;

use crate::args::{AlignArgs, FilterArgs};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
The columns are: time, how far off it can be, machine, CPU, thread, event, text.

Examples:
  syncline report host.dat guest.dat -e 'kvm_*,sched_switch' --from +1.5s --to +1.6s
  syncline report perf.data app.log --around 'timed out' --before 5ms --time tod --tz Asia/Tokyo")]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// How to show times in text output [default: clock, or tod if --tz is given]
    #[arg(long, value_enum)]
    time: Option<Times>,

    /// Add the call chains of perf's samples
    #[arg(long)]
    stacks: bool,

    /// Stop after this many events
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,

    #[command(flatten)]
    filter: FilterArgs,

    #[command(flatten)]
    align: AlignArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Columns, for people
    #[default]
    Text,
    /// One JSON object per event
    Jsonl,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Times {
    /// The reference's clock
    Clock,
    /// Since the first event
    Relative,
    /// The time of day on the reference's machine, or else on a machine whose log gives it
    Tod,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let events = self.align.open()?.events(&self.filter.query())?;
        let text = matches!(self.format, Format::Text).then(|| self.time_style());
        let options = LineOptions { text, stacks: self.stacks, limit: self.limit };
        if events.write_lines(&options, &mut output::stdout()?)? == 0 {
            output::notice(if events.selection().wants_everything() {
                "The inputs hold no events."
            } else {
                "No event passes the filters."
            });
        }
        Ok(())
    }

    fn time_style(&self) -> TimeStyle {
        match (self.time, self.filter.range.tz.clone()) {
            (Some(Times::Clock), _) | (None, None) => TimeStyle::Clock,
            (Some(Times::Relative), _) => TimeStyle::Relative,
            (Some(Times::Tod) | None, zone) => TimeStyle::TimeOfDay(zone.unwrap_or(TimeZone::UTC)),
        }
    }
}
