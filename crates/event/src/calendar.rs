//! What a log's stamps leave out (the zone, the year, the date), and how to put it back.

use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use syncline_clock::Stamp;

const SECOND: i64 = 1_000_000_000;
/// In nanoseconds: a zone's offset is a multiple of this, and changes only at a multiple of it.
pub const QUARTER_HOUR: i64 = 900_000_000_000;

/// Lines are written out of order by less than this, so a longer step back is the clocks going back.
const DISORDER: i64 = 60 * SECOND;

/// What stamps lack to be instants. A stamp with no zone counts from the Unix epoch as if in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Calendar {
    pub zone: Zoning,
    pub date: Dating,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zoning {
    Written,
    /// No zone, or an abbreviation that several zones share.
    Missing,
    /// Some stamps have a zone and some have none. They are on one scale only if the latter are in UTC.
    Mixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dating {
    Written,
    /// The first record is put in `first_year`, and each turn of the year adds one. The placeholder is
    /// chosen so that a 29 February exists.
    NoYear {
        first_year: i16,
    },
    /// The first record is put on 1 January 1970, and each midnight adds a day.
    NoDate,
    /// Every date also reads with its numbers in another order, as 01/02/2024 does.
    AmbiguousOrder,
}

/// What is supplied in place of the missing parts. A part that the log has is ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completion {
    pub zone: Option<TimeZone>,
    /// The year of the log's first record.
    pub year: Option<i16>,
    /// The date of the log's first record.
    pub date: Option<Date>,
}

/// Why a stamp gives no instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undated {
    #[error("its times have no zone")]
    NoZone,
    #[error("only some of its times have a zone")]
    MixedZones,
    #[error("its dates have no year")]
    NoYear,
    #[error("its times have no date")]
    NoDate,
    #[error("its dates do not show which number is the day; say which with --date-order")]
    AmbiguousOrder,
    #[error("it has a date that does not exist in {0}")]
    NotInYear(i16),
    #[error("{0} was skipped in that zone, when the clocks went forward")]
    Skipped(DateTime),
    #[error("{0} occurred twice in that zone, and the order of the lines does not show which is meant")]
    Repeated(DateTime),
    #[error("the date is out of range")]
    OutOfRange,
}

/// The instants that a stamp can mean, in nanoseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instants {
    One(i64),
    /// In the hour that repeats when daylight saving ends.
    Two {
        earlier: i64,
        later: i64,
    },
}

impl Calendar {
    /// The date and time that a stamp stands for, before any missing zone is applied.
    pub fn civil(self, stamp: Stamp, with: &Completion) -> Result<DateTime, Undated> {
        let written = as_written(stamp);
        match self.date {
            Dating::Written => Ok(written),
            Dating::AmbiguousOrder => Err(Undated::AmbiguousOrder),
            Dating::NoYear { first_year } => {
                let year = with.year.ok_or(Undated::NoYear)?.saturating_add(written.year() - first_year);
                written.with().year(year).build().map_err(|_| Undated::NotInYear(year))
            }
            Dating::NoDate => {
                let midnight = DateTime::from(with.date.ok_or(Undated::NoDate)?);
                midnight.checked_add(SignedDuration::from_nanos(stamp.get())).map_err(|_| Undated::OutOfRange)
            }
        }
    }

    /// What one stamp can mean, whatever the lines around it say.
    pub fn instants(self, stamp: Stamp, with: &Completion) -> Result<Instants, Undated> {
        let civil = self.civil(stamp, with)?;
        let at = |offset: Offset| {
            let instant = offset.to_timestamp(civil).ok();
            instant
                .and_then(|instant| Stamp::new(instant.as_nanosecond()))
                .map(Stamp::get)
                .ok_or(Undated::OutOfRange)
        };
        if self.zone == Zoning::Written {
            return at(Offset::UTC).map(Instants::One);
        }
        match with.zone.as_ref().ok_or(Undated::NoZone)?.to_ambiguous_timestamp(civil).offset() {
            AmbiguousOffset::Unambiguous { offset } if self.zone == Zoning::Missing || offset.is_zero() => {
                at(offset).map(Instants::One)
            }
            _ if self.zone == Zoning::Mixed => Err(Undated::MixedZones),
            AmbiguousOffset::Fold { before, after } => {
                Ok(Instants::Two { earlier: at(before)?, later: at(after)? })
            }
            _ => Err(Undated::Skipped(civil)),
        }
    }
}

fn as_written(stamp: Stamp) -> DateTime {
    let instant =
        Timestamp::from_nanosecond(stamp.get().into()).expect("a stamp is within 146 years of 1970");
    Offset::UTC.to_datetime(instant)
}

/// Turns a log's stamps into instants, settling each repeated hour by the order of the lines.
///
/// Show it the records in file order with [`observe`](Self::observe), and then ask [`utc`](Self::utc)
/// in any order. Only records in a repeated hour need to have been observed.
#[derive(Clone, Debug)]
pub struct Dater {
    calendar: Calendar,
    completion: Completion,
    repeats: Vec<Repeat>,
}

/// The records seen in one repeated hour.
#[derive(Clone, Debug)]
struct Repeat {
    first_ordinal: u64,
    /// The earlier reading of the last record.
    previous: i64,
    /// The ordinals at which the records change from one pass through the hour to the other.
    turns: Vec<u64>,
    /// The time went back more often than the clocks did.
    disordered: bool,
}

impl Dater {
    pub fn new(calendar: Calendar, completion: Completion) -> Self {
        Self { calendar, completion, repeats: Vec::new() }
    }

    /// `ordinal` is the record's position in the log.
    pub fn observe(&mut self, ordinal: u64, stamp: Stamp) {
        let Ok(Instants::Two { earlier, later }) = self.calendar.instants(stamp, &self.completion) else {
            return;
        };
        let length = later - earlier;
        let Some(repeat) =
            self.repeats.last_mut().filter(|repeat| (earlier - repeat.previous).abs() <= length)
        else {
            let turns = Vec::new();
            return self.repeats.push(Repeat {
                first_ordinal: ordinal,
                previous: earlier,
                turns,
                disordered: false,
            });
        };
        let step = earlier - std::mem::replace(&mut repeat.previous, earlier);
        let in_second_pass = repeat.turns.len() % 2 == 1;
        let late_from_first_pass = in_second_pass && step > length - SECOND;
        if step < -DISORDER && in_second_pass {
            repeat.disordered = true;
        } else if step < -DISORDER || late_from_first_pass {
            repeat.turns.push(ordinal);
        }
    }

    /// Nanoseconds since the Unix epoch.
    pub fn utc(&self, ordinal: u64, stamp: Stamp) -> Result<i64, Undated> {
        let (earlier, later) = match self.calendar.instants(stamp, &self.completion)? {
            Instants::One(instant) => return Ok(instant),
            Instants::Two { earlier, later } => (earlier, later),
        };
        let begun = self.repeats.partition_point(|repeat| repeat.first_ordinal <= ordinal);
        match self.repeats[..begun].last() {
            Some(Repeat { turns, disordered: false, .. }) if !turns.is_empty() => {
                Ok(if turns.partition_point(|&turn| turn <= ordinal) % 2 == 1 { later } else { earlier })
            }
            _ => Err(Undated::Repeated(self.calendar.civil(stamp, &self.completion)?)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOCAL: Calendar = Calendar { zone: Zoning::Missing, date: Dating::Written };

    fn new_york() -> Completion {
        Completion { zone: TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").ok(), ..Completion::default() }
    }

    fn dated(calendar: Calendar, with: Completion, written: &[&str]) -> Vec<String> {
        let stamp =
            |text| Stamp::new(format!("{text}Z").parse::<Timestamp>().unwrap().as_nanosecond()).unwrap();
        let records = || (0..).zip(written.iter().map(stamp));
        let mut dater = Dater::new(calendar, with);
        records().for_each(|(ordinal, stamp)| dater.observe(ordinal, stamp));
        let show = |(ordinal, stamp)| match dater.utc(ordinal, stamp) {
            Ok(instant) => Timestamp::from_nanosecond(instant.into()).unwrap().to_string(),
            Err(why) => format!("{why:?}"),
        };
        records().map(show).collect()
    }

    #[test]
    fn line_order_settles_the_repeated_hour() {
        let written =
            ["00:59:00", "01:10:00", "01:59:59.9", "01:00:00.1", "01:59:59.95", "01:00:01", "02:00:00"];
        let right =
            ["04:59:00", "05:10:00", "05:59:59.9", "06:00:00.1", "05:59:59.95", "06:00:01", "07:00:00"];
        let written = written.map(|time| format!("2024-11-03T{time}"));
        assert_eq!(
            dated(LOCAL, new_york(), &written.each_ref().map(String::as_str)),
            right.map(|time| format!("2024-11-03T{time}Z"))
        );
    }

    #[test]
    fn a_repeated_hour_that_order_cannot_settle_is_reported() {
        let never_back = ["2024-11-03T00:50:00", "2024-11-03T01:20:00"];
        assert_eq!(
            dated(LOCAL, new_york(), &never_back),
            ["2024-11-03T04:50:00Z", "Repeated(2024-11-03T01:20:00)"]
        );
        let twice_back = ["2024-11-03T01:50:00", "2024-11-03T01:30:00", "2024-11-03T01:10:00"];
        assert!(dated(LOCAL, new_york(), &twice_back).iter().all(|result| result.starts_with("Repeated")));
    }

    #[test]
    fn a_skipped_hour_is_reported() {
        assert_eq!(
            dated(LOCAL, new_york(), &["2024-03-10T01:59:59", "2024-03-10T02:30:00", "2024-03-10T03:00:00"]),
            ["2024-03-10T06:59:59Z", "Skipped(2024-03-10T02:30:00)", "2024-03-10T07:00:00Z"]
        );
    }

    #[test]
    fn a_year_replaces_the_placeholder_across_its_end() {
        let calendar = Calendar { date: Dating::NoYear { first_year: 1975 }, ..LOCAL };
        let written = ["1975-12-31T23:59:59", "1976-02-29T12:00:00"];
        let in_year = |year| dated(calendar, Completion { year: Some(year), ..new_york() }, &written);
        assert_eq!(in_year(2023), ["2024-01-01T04:59:59Z", "2024-02-29T17:00:00Z"]);
        assert_eq!(in_year(2024)[1], "NotInYear(2025)");
    }

    #[test]
    fn a_date_replaces_the_placeholder_across_midnight() {
        let with = Completion { date: Some(jiff::civil::date(2024, 2, 28)), ..new_york() };
        let calendar = Calendar { date: Dating::NoDate, ..LOCAL };
        assert_eq!(dated(calendar, with, &["1970-01-02T00:00:01"]), ["2024-02-29T05:00:01Z"]);
    }

    #[test]
    fn nothing_missing_is_guessed() {
        let why = |calendar, with| dated(calendar, with, &["2024-01-02T03:04:05"]).remove(0);
        assert_eq!(why(LOCAL, Completion::default()), "NoZone");
        assert_eq!(why(Calendar { zone: Zoning::Mixed, ..LOCAL }, new_york()), "MixedZones");
        assert_eq!(why(Calendar { date: Dating::NoDate, ..LOCAL }, new_york()), "NoDate");
        assert_eq!(why(Calendar { date: Dating::AmbiguousOrder, ..LOCAL }, new_york()), "AmbiguousOrder");
    }
}
