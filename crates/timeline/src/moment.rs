//! Instants as users type them, and where they lie on a timeline.

use std::str::FromStr;

use jiff::civil::{self, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Timestamp, ToSpan};
use syncline_align::{Alignment, Unit};
use syncline_clock::{Time, Wall};

use crate::quantity::scaled;
use crate::{Error, Length, Timeline};

/// `27.5` on the timeline, `+1.5s` after its start, `-200ms` before its end, or a time of day:
/// `10:01:31.204`, `2026-03-29 10:01:31+09:00`.
#[derive(Clone, Debug)]
pub struct Moment {
    text: String,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    At(Time),
    /// Seconds, or ticks, whichever the timeline counts.
    Number,
    Absolute(Length),
    AfterStart(Length),
    BeforeEnd(Length),
    Day {
        date: Option<civil::Date>,
        time: civil::Time,
        zone: Option<TimeZone>,
    },
}

/// Where a [`Moment`] lies against the recording.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolved {
    Within(Time),
    /// Earlier than every event. The sentence says so, and when the recording ran.
    Before(String),
    After(String),
}

impl From<Time> for Moment {
    fn from(time: Time) -> Self {
        Self { text: time.0.to_string(), form: Form::At(time) }
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let form = if let Some(form) = time_of_day(text) {
            form
        } else if text.contains(':') {
            return Err("expected a time of day such as 10:01:31.204 or 2026-03-29T10:01:31+09:00".into());
        } else if text.starts_with('+') {
            Form::AfterStart(text.parse()?)
        } else if text.starts_with('-') {
            Form::BeforeEnd(text.parse()?)
        } else if scaled(text, 1).is_some() {
            Form::Number
        } else {
            Form::Absolute(
                text.parse().map_err(|_| "expected a time such as 27.5, +1.5s, -200ms or 10:01:31.204")?,
            )
        };
        Ok(Self { text: text.into(), form })
    }
}

fn time_of_day(text: &str) -> Option<Form> {
    let clock_first = text.split_once(':').filter(|(hour, _)| hour.len() <= 2);
    let full = match clock_first {
        Some((hour, rest)) => format!("2000-01-01T{hour:0>2}:{rest}"),
        None if text.contains('-') => text.into(),
        None => return None,
    };
    let full = full.replace(" +", "+").replace(" -", "-").replace(" UTC", "Z");
    let pieces = Pieces::parse(&full).ok()?;
    let zone = pieces.to_numeric_offset().map(TimeZone::fixed).or(pieces.to_time_zone().ok()?);
    let date = clock_first.is_none().then_some(pieces.date());
    Some(Form::Day { date, time: pieces.time().unwrap_or_default(), zone })
}

impl Timeline<'_> {
    /// `zone` is that of a time of day which names none. One that occurred twice or was skipped is an error.
    pub fn resolve(&self, moment: &Moment, zone: &TimeZone) -> Result<Resolved, Error> {
        let Moment { text, form } = moment;
        let unit = self.alignment.unit;
        let (first, last) =
            self.span().ok_or_else(|| Error::usage("no event has a time, so none can be chosen by it"))?;
        let time = Time(match form {
            Form::At(time) => time.0,
            Form::Number => {
                scaled(text, if unit == Unit::Ticks { 1 } else { 1_000_000_000 }).unwrap_or(i64::MAX)
            }
            Form::Absolute(length) => length.in_unit(unit)?,
            Form::AfterStart(length) => first.0.saturating_add(length.in_unit(unit)?),
            Form::BeforeEnd(length) => last.0.saturating_add(length.in_unit(unit)?),
            Form::Day { date, time, zone: own } => {
                let day = Day { timeline: self, text, zone: own.as_ref().unwrap_or(zone), first, last };
                return day.resolve(*date, *time);
            }
        });
        let outside = || {
            let [first, last] = [first, last].map(|time| on_timeline(self.alignment, time));
            let text = if let Form::At(_) = form { &on_timeline(self.alignment, time) } else { text };
            format!("{text} lies outside the recording, which runs from {first} to {last}")
        };
        Ok(match time {
            time if time < first => Resolved::Before(outside()),
            time if time > last => Resolved::After(outside()),
            time => Resolved::Within(time),
        })
    }
}

/// A time as `report` prints it and `--from` takes it.
pub fn on_timeline(alignment: &Alignment, Time(time): Time) -> String {
    match alignment.unit {
        Unit::Ticks => time.to_string(),
        Unit::Nanoseconds => seconds(time),
    }
}

/// Nanoseconds as seconds with nine decimals.
pub fn seconds(nanoseconds: i64) -> String {
    let (sign, size) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    format!("{sign}{}.{:09}", size / 1_000_000_000, size % 1_000_000_000)
}

/// The search for one time of day.
struct Day<'a> {
    timeline: &'a Timeline<'a>,
    text: &'a str,
    zone: &'a TimeZone,
    first: Time,
    last: Time,
}

impl Day<'_> {
    fn resolve(&self, date: Option<civil::Date>, time: civil::Time) -> Result<Resolved, Error> {
        let Self { text, first, last, .. } = *self;
        let shown = self.shown_at_the_ends();
        let (Some(&earliest), Some(&latest)) = (shown.iter().min(), shown.iter().max()) else {
            return Err(Error::usage(format!(
                "{text} is a time of day, but the inputs do not give the time of day. Give a time on the timeline, such as {}, or +1.5s from its start.",
                on_timeline(self.timeline.alignment, first)
            )));
        };
        let dates: Vec<civil::Date> = match date {
            Some(date) => vec![date],
            None => {
                let end = self.local(latest).date();
                self.local(earliest).date().series(1.day()).take_while(|date| *date <= end).collect()
            }
        };
        let walls: Vec<Wall> = dates.iter().flat_map(|date| self.walls_of(date.to_datetime(time))).collect();
        let mut times: Vec<Time> = walls.iter().flat_map(|&wall| self.times_of(wall)).collect();
        times.retain(|time| (first..=last).contains(time));
        times.sort_unstable();
        times.dedup();

        let skipped = |by: &str| Error::usage(format!("{text} never occurred: {by}"));
        let outside = || {
            let [from, to] = [earliest, latest].map(|wall| self.local(wall).strftime("%F %T%.6f"));
            let zone = self
                .zone
                .iana_name()
                .map_or_else(|| self.zone.to_offset(timestamp(earliest)).to_string(), String::from);
            format!(
                "{text} lies outside the recording, which runs from {from} to {to} in the zone {zone} (--tz names another)"
            )
        };
        let distance = |wall: &&Wall| wall.0.abs_diff(earliest.0).min(wall.0.abs_diff(latest.0));
        match (&times[..], walls.iter().min_by_key(distance)) {
            ([time], _) => Ok(Resolved::Within(*time)),
            ([], None) => Err(skipped("daylight saving skipped it in that zone")),
            ([], Some(wall)) if *wall < earliest => Ok(Resolved::Before(outside())),
            ([], Some(wall)) if *wall > latest => Ok(Resolved::After(outside())),
            ([], Some(_)) => {
                Err(skipped("a step of the machine's clock skipped it. `syncline check` lists the steps."))
            }
            (several, _) => {
                let [one, other] = [0, 1].map(|index| on_timeline(self.timeline.alignment, several[index]));
                let occurred = |date: &&civil::Date| {
                    let mut times = self
                        .walls_of(date.to_datetime(time))
                        .into_iter()
                        .flat_map(|wall| self.times_of(wall));
                    times.any(|time| several.contains(&time))
                };
                let days = dates.iter().filter(occurred).count();
                let cause = if days > 1 { "on several days" } else { "because the clock was set back" };
                let count =
                    if several.len() == 2 { "twice".into() } else { format!("{} times", several.len()) };
                Err(Error::usage(format!(
                    "{text} occurred {count}, {cause}. Give its time on the timeline instead: {one} or {other}."
                )))
            }
        }
    }

    /// What the wall clock showed at both ends of each stretch between its steps.
    fn shown_at_the_ends(&self) -> Vec<Wall> {
        let steps = self.timeline.alignment.wall.steps().iter().flat_map(|step| [step.after, step.before]);
        let ends =
            steps.filter(|time| (self.first..=self.last).contains(time)).chain([self.first, self.last]);
        ends.filter_map(|time| self.timeline.day_clock(time)).collect()
    }

    fn times_of(&self, wall: Wall) -> Vec<Time> {
        if self.timeline.is_as_written() {
            vec![Time(wall.0)]
        } else {
            self.timeline.alignment.wall.times_of(wall)
        }
    }

    /// None in the hour that daylight saving skips, and two in the one that it repeats.
    fn walls_of(&self, local: DateTime) -> Vec<Wall> {
        let offsets = match self.zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => vec![offset],
            AmbiguousOffset::Fold { before, after } => vec![before, after],
            AmbiguousOffset::Gap { .. } => Vec::new(),
        };
        let instants = offsets.into_iter().filter_map(|offset| offset.to_timestamp(local).ok());
        instants
            .map(|instant| Wall(instant.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64))
            .collect()
    }

    fn local(&self, wall: Wall) -> DateTime {
        self.zone.to_datetime(timestamp(wall))
    }
}

pub(crate) fn timestamp(wall: Wall) -> Timestamp {
    Timestamp::from_nanosecond(wall.0.into())
        .expect("64 bits of nanoseconds span fewer years than a Timestamp")
}

impl Timeline<'_> {
    /// Whether the timeline is a log's dates as they were written, in a zone that nothing names.
    pub fn is_as_written(&self) -> bool {
        let clock = &self.inputs[self.alignment.reference].about().clock;
        clock.kind == syncline_event::ClockKind::Realtime && !self.has_time_of_day()
    }

    pub fn has_time_of_day(&self) -> bool {
        let wall = &self.alignment.wall;
        self.span().is_some_and(|(first, last)| wall.at(first).or(wall.at(last)).is_some())
    }

    fn day_clock(&self, time: Time) -> Option<Wall> {
        if self.is_as_written() { Some(Wall(time.0)) } else { self.alignment.wall.at(time) }
    }
}
