//! Supplies what a log's stamps leave out: from the user's options, or from the overlap with a trace.
//! The zone of the machine that Syncline runs on plays no part.

use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ToSpan};
use syncline_clock::Stamp;
use syncline_event::{Calendar, Completion, Dater, Dating, Instants, Undated, Zoning};

use super::lines::Line;
use crate::case::Case;

const SECOND: i64 = 1_000_000_000;
/// Every zone is one of these many hours or minutes from UTC. Any other could only fit by chance.
const HOURS: std::ops::RangeInclusive<i32> = -12..=14;
const ODD_MINUTES: [i32; 13] = [-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825];
/// A log can end just before its trace starts, and still be of the same run.
const NEARBY: i64 = 5 * SECOND;
/// A log without dates is taken to have begun at most so many days before the trace.
const MOST_DAYS: i64 = 31;

pub(super) struct Gaps {
    calendar: Calendar,
    given: Completion,
}

/// One way to fill the gaps.
#[derive(Clone)]
pub(super) struct Choice {
    completion: Completion,
    /// What to add to a raw stamp to get UTC, at the first line.
    pub shift: i64,
    /// For people: "in UTC+09:00".
    chosen: String,
}

impl Choice {
    pub fn zone(&self) -> Option<&TimeZone> {
        self.completion.zone.as_ref()
    }

    pub fn note(&self) -> String {
        format!("its stamps are taken to be {}, by the overlap", self.chosen)
    }
}

impl Gaps {
    pub fn of(case: &Case<'_>, log: usize) -> Self {
        let complete = Calendar { zone: Zoning::Written, date: Dating::Written };
        let given = case.options.log_calendars.iter().rfind(|(input, _)| *input == log);
        Self {
            calendar: case.traces[log].about().declared.calendar.unwrap_or(complete),
            given: given.map(|(_, given)| given.clone()).unwrap_or_default(),
        }
    }

    pub fn lacks_the_same_as(&self, other: &Self) -> bool {
        (self.calendar, &self.given) == (other.calendar, &other.given)
    }

    pub fn is_dateless(&self) -> bool {
        self.calendar.date == Dating::NoDate
    }

    fn lacks_zone(&self) -> bool {
        self.calendar.zone != Zoning::Written && self.given.zone.is_none()
    }

    /// The options that would fill the gaps. Empty if there are none.
    pub fn options_needed(&self) -> Vec<&'static str> {
        let date = match self.calendar.date {
            Dating::NoYear { .. } if self.given.year.is_none() => Some("--log-year"),
            Dating::NoDate if self.given.date.is_none() => Some("--log-date"),
            Dating::AmbiguousOrder => Some("--date-order"),
            _ => None,
        };
        self.lacks_zone().then_some("--log-tz").into_iter().chain(date).collect()
    }

    /// Sets each line's `wall` to UTC, by `choice` or else by the user's options alone.
    pub fn date(&self, lines: &mut [Line], choice: Option<&Choice>) -> Result<(), Undated> {
        if self.calendar == (Calendar { zone: Zoning::Written, date: Dating::Written }) {
            return Ok(());
        }
        let mut dater =
            Dater::new(self.calendar, choice.map_or(&self.given, |choice| &choice.completion).clone());
        let stamp = |line: &Line| Stamp::new(line.raw).unwrap_or_default();
        (0..).zip(&*lines).for_each(|(ordinal, line)| dater.observe(ordinal, stamp(line)));
        let walls: Vec<i64> = (0..)
            .zip(&*lines)
            .map(|(ordinal, line)| dater.utc(ordinal, stamp(line)))
            .collect::<Result<_, _>>()?;
        lines.iter_mut().zip(walls).for_each(|(line, wall)| line.wall = wall);
        Ok(())
    }

    /// Every way to fill the gaps that puts some of the raw stamps `span` among the readings `utc`.
    pub fn choices(&self, span: (i64, i64), utc: (i64, i64)) -> Vec<Choice> {
        let Ok(start) = Timestamp::from_nanosecond(utc.0.into()) else { return Vec::new() };
        let today = Offset::UTC.to_datetime(start).date();
        let days = ((span.1 - span.0) / (86_400 * SECOND) + 2).min(MOST_DAYS);
        let dates: Vec<(Option<i16>, Option<Date>)> = match self.calendar.date {
            Dating::NoYear { .. } if self.given.year.is_none() => {
                (-2..=1).map(|years| (Some(today.year() + years), None)).collect()
            }
            Dating::NoDate if self.given.date.is_none() => {
                (-days..=2).map(|days| (None, today.checked_add(days.days()).ok())).collect()
            }
            _ => vec![(None, None)],
        };
        let mut offsets: Vec<Option<Offset>> = match self.calendar.zone {
            _ if !self.lacks_zone() => vec![None],
            Zoning::Mixed => vec![Some(Offset::UTC)],
            _ => HOURS
                .map(|hours| 60 * hours)
                .chain(ODD_MINUTES)
                .map(|minutes| Offset::from_seconds(60 * minutes).ok())
                .collect(),
        };
        offsets.sort_by_key(|offset| offset.map(|offset| offset.seconds().abs()));

        let mut choices: Vec<Choice> = Vec::new();
        for (offset, &(year, date)) in
            offsets.iter().flat_map(|&offset| dates.iter().map(move |date| (offset, date)))
        {
            let zone = offset.map(TimeZone::fixed).or(self.given.zone.clone());
            let completion =
                Completion { zone, year: year.or(self.given.year), date: date.or(self.given.date) };
            let instant = |raw: i64| match self.calendar.instants(Stamp::new(raw)?, &completion).ok()? {
                Instants::One(instant) | Instants::Two { earlier: instant, .. } => Some(instant),
            };
            let Some((first, last)) = instant(span.0).zip(instant(span.1)) else { continue };
            let shift = first - span.0;
            if first <= utc.1.saturating_add(NEARBY)
                && utc.0.saturating_sub(NEARBY) <= last
                && choices.iter().all(|other| other.shift != shift)
            {
                let zone = offset.map(|offset| {
                    if offset.is_zero() { "in UTC".into() } else { format!("in UTC{}", clock_face(offset)) }
                });
                let parts = [
                    zone,
                    year.map(|year| format!("from {year} on")),
                    date.map(|date| format!("from {date} on")),
                ];
                choices.push(Choice {
                    completion,
                    shift,
                    chosen: parts.into_iter().flatten().collect::<Vec<_>>().join(", "),
                });
            }
        }
        choices
    }
}

fn clock_face(offset: Offset) -> String {
    let minutes = offset.seconds().abs() / 60;
    format!("{}{:02}:{:02}", if offset.is_negative() { '-' } else { '+' }, minutes / 60, minutes % 60)
}
