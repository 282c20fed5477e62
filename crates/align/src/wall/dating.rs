//! Supplies what a log's stamps leave out: from the user's options, or from the overlap with a trace.
//! The zone of the machine that Syncline runs on plays no part.

use std::fmt::{self, Display};

use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ToSpan};
use syncline_clock::{Curve, Interval, Point, Rate, Stamp, Ticks};
use syncline_event::{
    Calendar, Completion, Dater, Dating, Instants, QUARTER_HOUR, SortShort, Undated, Zoning,
};

use crate::epochs::Epochs;
use crate::inputs::Trace;

const SECOND: i64 = 1_000_000_000;
/// Every zone is one of these many hours or minutes from UTC. Any other could only fit by chance.
const HOURS: std::ops::RangeInclusive<i32> = -12..=14;
const ODD_MINUTES: [i32; 13] = [-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825];
/// A log can end just before its trace starts, and still be of the same run.
const NEARBY: Ticks = Ticks(5 * SECOND);
/// A log without dates is taken to have begun at most so many days before the trace.
const MOST_DAYS: i64 = 31;
/// Daylight saving moves a clock by at most two hours.
const LONGEST_SAVING: i64 = 7_200 * SECOND;
const COMPLETE: Calendar = Calendar { zone: Zoning::Written, date: Dating::Written };

/// What a log's stamps lack, and what is given in its place.
#[derive(Clone, PartialEq)]
pub(crate) struct Gaps {
    calendar: Calendar,
    given: Completion,
}

/// One way to fill the gaps.
#[derive(Clone, Debug)]
pub(crate) struct Choice {
    /// What to add to a raw stamp to get UTC, at the first line.
    pub shift: i64,
    pub offset: Option<Offset>,
    year: Option<i16>,
    date: Option<Date>,
}

/// What to add to a log's raw stamps to get UTC. For each epoch: the stamps from which each amount holds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shifts(Vec<Vec<Point>>);

impl Shifts {
    /// Each range of an epoch's stamps, and what to add to them.
    pub fn ranges(&self, epoch: u32) -> impl Iterator<Item = (Interval, i64)> {
        const NONE: &[Point] = &[Point::new(0, 0)];
        let changes = self.0.get(epoch as usize).map_or(NONE, Vec::as_slice);
        changes.iter().enumerate().map(|(index, change)| {
            let start = if index == 0 { i64::MIN } else { change.x };
            (Interval::new(start, changes.get(index + 1).map_or(i64::MAX, |next| next.x - 1)), change.y)
        })
    }

    pub fn at(&self, epoch: u32, stamp: i64) -> i64 {
        self.ranges(epoch).find(|(range, _)| range.contains(stamp)).map_or(0, |(_, shift)| shift)
    }

    pub fn utc(&self, epoch: u32, stamp: i64) -> i64 {
        stamp.saturating_add(self.at(epoch, stamp))
    }

    /// From the stamps of an epoch, whose lines lie in `span`, to UTC.
    pub fn curve(&self, epoch: u32, span: Interval) -> Curve {
        let ends = self.ranges(epoch).flat_map(|(range, shift)| {
            let Interval { start, end } = range.intersection(span);
            [start, end].map(|x| Point::new(x, x.saturating_add(shift)))
        });
        // In the hour that daylight saving skips there are no lines.
        Curve::under(ends.collect(), Rate::ONE, Rate::ONE)
    }

    /// The same, with `more` added throughout.
    pub fn plus(&self, more: i64, epochs: u32) -> Self {
        let each = |epoch| {
            self.ranges(epoch)
                .map(|(range, shift)| Point::new(range.start, shift.saturating_add(more)))
                .collect()
        };
        Self((0..epochs).map(each).collect())
    }
}

impl Gaps {
    pub fn of(log: &Trace<'_>) -> Self {
        Self {
            calendar: log.about().declared.calendar.unwrap_or(COMPLETE),
            given: log.given_calendar.clone(),
        }
    }

    pub fn is_dateless(&self) -> bool {
        self.calendar.date == Dating::NoDate
    }

    pub fn lacks_zone(&self) -> bool {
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

    pub fn is_complete(&self) -> bool {
        self.options_needed().is_empty()
    }

    pub fn in_zone(&self, zone: TimeZone) -> Self {
        Self { given: Completion { zone: Some(zone), ..self.given.clone() }, ..*self }
    }

    pub fn filled(&self, choice: &Choice) -> Self {
        let zone = choice.offset.map(TimeZone::fixed).or(self.given.zone.clone());
        let given =
            Completion { zone, year: choice.year.or(self.given.year), date: choice.date.or(self.given.date) };
        Self { given, ..*self }
    }

    pub fn shifts(&self, epochs: &Epochs) -> Result<Shifts, Undated> {
        if self.calendar == COMPLETE {
            return Ok(Shifts::default());
        }
        let mut dater = Dater::new(self.calendar, self.given.clone());
        let ends = epochs
            .bursts
            .iter()
            .flat_map(|burst| [burst.stamps.start, burst.stamps.end].map(|x| (burst.epoch, x)));
        let stamp = |x: i64| Stamp::new(x).unwrap_or_default();
        (0..).zip(ends.clone()).for_each(|(ordinal, (_, x))| dater.observe(ordinal, stamp(x)));
        let mut shifts = vec![Vec::<Point>::new(); epochs.spans.len()];
        for (ordinal, (epoch, x)) in (0..).zip(ends) {
            let change = Point::new(x - x.rem_euclid(QUARTER_HOUR), dater.utc(ordinal, stamp(x))? - x);
            let own = &mut shifts[epoch as usize];
            own.extend((own.last() != Some(&change)).then_some(change));
        }
        for changes in &mut shifts {
            changes.sort_unstable();
            changes.dedup_by(|next, kept| next.y == kept.y || next.x == kept.x);
        }
        Ok(Shifts(shifts))
    }

    /// Every way to fill the gaps that puts some of the raw stamps `span` among the readings `utc`.
    pub fn choices(&self, span: Interval, utc: Interval) -> Vec<Choice> {
        let Ok(start) = Timestamp::from_nanosecond(utc.start.into()) else { return Vec::new() };
        let today = Offset::UTC.to_datetime(start).date();
        let days = (span.length().0 / (86_400 * SECOND) + 2).min(MOST_DAYS);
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
        offsets.sort_short_by_key(|offset| offset.map(|offset| offset.seconds().abs()));

        let mut choices: Vec<Choice> = Vec::new();
        for (offset, &(year, date)) in
            offsets.iter().flat_map(|&offset| dates.iter().map(move |date| (offset, date)))
        {
            let choice = Choice { shift: 0, offset, year, date };
            let completion = self.filled(&choice).given;
            let instant = |raw: i64| match self.calendar.instants(Stamp::new(raw)?, &completion).ok()? {
                Instants::One(instant) | Instants::Two { earlier: instant, .. } => Some(instant),
            };
            let Some((first, last)) = instant(span.start).zip(instant(span.end)) else { continue };
            let shift = first - span.start;
            if Interval::new(first, last).overlaps(utc.widened(NEARBY))
                && choices.iter().all(|other| other.shift != shift)
            {
                choices.push(Choice { shift, ..choice });
            }
        }
        choices
    }
}

/// Whether some zone that has the offset of `fixed` changes it during the readings `utc`, or so shortly before that lines
/// from before the change can seem to be from then.
pub(super) fn may_change_offset(fixed: &TimeZone, utc: Interval) -> bool {
    let instant = |reading: i64| Timestamp::from_nanosecond(reading.into()).unwrap_or_default();
    let (start, since) = (instant(utc.start), instant(utc.start.saturating_sub(LONGEST_SAVING)));
    let changes = |zone: TimeZone| {
        zone.to_offset(start) == fixed.to_offset(start)
            && [since, instant(utc.end)].iter().any(|&time| zone.to_offset(time) != zone.to_offset(start))
    };
    jiff::tz::db().available().filter_map(|name| TimeZone::get(name.as_str()).ok()).any(changes)
}

/// "in UTC+09:00, from 2026 on".
impl Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = self.offset.map(|offset| match offset.seconds() / 60 {
            0 => "in UTC".into(),
            minutes => format!(
                "in UTC{}{:02}:{:02}",
                if minutes < 0 { '-' } else { '+' },
                minutes.abs() / 60,
                minutes.abs() % 60
            ),
        });
        let from = [self.year.map(|year| year.to_string()), self.date.map(|date| date.to_string())];
        let parts: Vec<String> = zone
            .into_iter()
            .chain(from.into_iter().flatten().map(|from| format!("from {from} on")))
            .collect();
        f.write_str(&parts.join(", "))
    }
}
