//! `syncline report`.

use anyhow::Result;
use jiff::tz::TimeZone;
use syncline_timeline::{JsonLines, TextLines, TimeStyle, Timeline};

use crate::args::{AlignArgs, FilterArgs};
use crate::{output, progress};

/// Print the events of all inputs in time order
#[derive(clap::Args)]
#[command(after_help = "\
The columns are: time, how far off it can be, machine, CPU, thread, event, text.

Examples:
  syncline report host.dat guest.dat -e 'kvm_*,sched_switch' --from +1.5s --to +1.6s
  syncline report perf.data app.log --around 'timed out' --before 5ms --time tod --tz Asia/Tokyo")]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// How text shows times [default: clock, or tod if --tz is given]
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
        let (inputs, alignment) = self.align.load()?;
        let timeline = progress::show("finding threads", |_| Timeline::new(&inputs, &alignment))?;
        let selection = self.filter.select(&timeline)?;
        self.align.gate.judge_ranges(&timeline, selection.ranges())?;
        if alignment.wall.is_borrowed() && matches!(self.time_style(), TimeStyle::TimeOfDay(_)) {
            let machine = &alignment.machines[alignment.inputs[alignment.wall.input()].machine];
            output::notice(format_args!(
                "Times of day are {}'s, to as many digits as are known.",
                machine.name
            ));
        }
        let mut out = output::stdout()?;
        // In a pipe the reader may be a pager, which needs the terminal to itself.
        let to_file = out.metadata().is_ok_and(|metadata| metadata.is_file());
        let limit = self.limit.unwrap_or(u64::MAX);
        let mut write = |timeline: Timeline| match self.format {
            Format::Jsonl => {
                timeline.write_first(limit, &selection, &JsonLines::new(&timeline, self.stacks), &mut out)
            }
            Format::Text => timeline.write_first(
                limit,
                &selection,
                &TextLines::new(&timeline, self.time_style(), self.stacks)?,
                &mut out,
            ),
        };
        let count = match to_file {
            true => progress::show("writing", |bar| write(timeline.with_progress(progress::of_blocks(bar))))?,
            false => write(timeline)?,
        };
        if count == 0 {
            output::notice(if selection.wants_everything() {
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
