//! Which stretch of time is wanted.

use std::ops::RangeInclusive;

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use syncline_align::Alignment;
use syncline_clock::{Placed, Time};
use syncline_timeline::{Length, Moment, Resolved, TimeOfDay, Timeline, on_timeline};

use super::values;
use crate::{output, progress};

/// On each side of a line, unless either side is given.
const USUAL_MARGIN: Length = Length::Nanoseconds(10_000_000);

#[derive(clap::Args)]
pub struct RangeArgs {
    /// Start here: seconds on the timeline (27.5), after the first event (+1.5s), before the last (-200ms),
    /// or a time of day (10:01:31.204)
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, help_heading = "Time")]
    from: Option<Moment>,

    /// End here
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, help_heading = "Time")]
    to: Option<Moment>,

    /// Only the time around the log lines that match [default: 10ms on each side]
    #[arg(long, value_name = "REGEX", help_heading = "Time")]
    around: Option<String>,

    /// How long before each of those lines
    #[arg(long, value_name = "5ms", requires = "around", value_parser = values::size, help_heading = "Time")]
    before: Option<Length>,

    /// How long after each of those lines
    #[arg(long, value_name = "5ms", requires = "around", value_parser = values::size, help_heading = "Time")]
    after: Option<Length>,

    /// The zone of times of day: Asia/Tokyo, +09:00, or local [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = values::zone, allow_hyphen_values = true, help_heading = "Time")]
    pub tz: Option<TimeZone>,
}

impl RangeArgs {
    /// The time of day if a zone was asked for, and otherwise as `--from` takes it.
    pub fn write_time(&self, alignment: &Alignment, time: Time) -> String {
        let day = TimeOfDay::at(&alignment.wall, Placed { time, error: Some(0) });
        let of_day = day.zip(self.tz.as_ref()).map(|(day, zone)| day.written_in(zone));
        of_day.unwrap_or_else(|| on_timeline(alignment, time))
    }

    /// In order, and apart from each other. `None` if no option limits the time.
    pub fn ranges(&self, timeline: &Timeline) -> Result<Option<Vec<RangeInclusive<Time>>>> {
        let zone = self.tz.clone().unwrap_or(TimeZone::UTC);
        let resolve = |moment: &Option<Moment>| {
            moment.as_ref().map(|moment| timeline.resolve(moment, &zone)).transpose()
        };
        let (from, to) = (resolve(&self.from)?, resolve(&self.to)?);
        if let (Some(Resolved::After(message)), _) | (_, Some(Resolved::Before(message))) = (&from, &to) {
            bail!("{message}");
        }
        let edge = |resolved, side| match resolved? {
            Resolved::Within(time) => Some(time),
            Resolved::Before(message) | Resolved::After(message) => {
                output::notice(format_args!("{message}; its {side} is used instead."));
                None
            }
        };
        let (first, last) = timeline.span().unwrap_or_default();
        let (from, to) = (edge(from, "start").unwrap_or(first), edge(to, "end").unwrap_or(last));
        ensure!(from <= to, "--from is later than --to");
        let Some(pattern) = &self.around else {
            return Ok((self.from.is_some() || self.to.is_some()).then(|| vec![from..=to]));
        };

        let unset = if self.before.or(self.after).is_some() { Length::Nanoseconds(0) } else { USUAL_MARGIN };
        let margin = |length: Option<Length>| length.unwrap_or(unset).in_unit(timeline.alignment.unit);
        let (before, after) = (margin(self.before)?, margin(self.after)?);
        let ranges = progress::show("searching", |_| timeline.around(pattern, before, after))?;
        let clipped = ranges.into_iter().map(|range| from.max(*range.start())..=to.min(*range.end()));
        let clipped: Vec<_> = clipped.filter(|range| !range.is_empty()).collect();
        ensure!(!clipped.is_empty(), "nothing that matches `{pattern}` lies between --from and --to");
        Ok(Some(clipped))
    }
}
