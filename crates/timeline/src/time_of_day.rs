//! The time of day, to no more digits than are known.

use jiff::tz::TimeZone;
use syncline_align::WallClock;
use syncline_clock::{Placed, Wall};
use syncline_event::{ClockKind, QUARTER_HOUR};

use crate::Entry;
use crate::moment::timestamp;

/// In nanoseconds: more than the way to the timeline and back can round off.
const ROUNDING: u64 = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeOfDay {
    /// Rounded to `digits`.
    pub wall: Wall,
    /// How many decimals of a second to show: 9, unless the wall clock is another machine's.
    pub digits: u32,
}

impl TimeOfDay {
    pub fn at(clock: &WallClock, placed: Placed) -> Option<Self> {
        Some(Self::as_known(clock, clock.at(placed.time)?, placed))
    }

    #[inline]
    fn as_known(clock: &WallClock, wall: Wall, placed: Placed) -> Self {
        if !clock.is_borrowed() {
            return Self::exact(wall);
        }
        let error =
            clock.error_at(placed.time).zip(placed.error).map(|(one, other)| one.saturating_add(other));
        Self::within(wall, error)
    }

    pub fn exact(wall: Wall) -> Self {
        Self { wall, digits: 9 }
    }

    /// `2026-03-29 10:01:31.204`, with its known digits.
    pub fn written_in(self, zone: &TimeZone) -> String {
        let format = if self.digits == 0 { "%F %T".into() } else { format!("%F %T%.{}f", self.digits) };
        timestamp(self.wall).to_zoned(zone.clone()).strftime(&format).to_string()
    }

    /// The unit of the last digit is the power of ten that is nearest to `error`.
    fn within(Wall(wall): Wall, error: Option<u64>) -> Self {
        let dropped = error.map_or(9, |error| error.saturating_mul(3).max(1).ilog10().min(9));
        let step = 10_i64.pow(dropped);
        let raised = wall.saturating_add(step / 2);
        Self { wall: Wall(raised.saturating_sub(raised.rem_euclid(step))), digits: 9 - dropped }
    }
}

impl Entry<'_> {
    /// An event that the wall clock itself stamped shows that very stamp.
    #[inline]
    pub fn time_of_day(&self) -> Option<TimeOfDay> {
        let (clock, placed) = (&self.timeline.alignment.wall, self.placed?);
        let wall = clock.at(placed.time)?;
        let own = self.stamp_in_utc(wall, placed.error);
        Some(own.map_or_else(|| TimeOfDay::as_known(clock, wall, placed), TimeOfDay::exact))
    }

    #[inline]
    pub fn wall(&self) -> Option<Wall> {
        self.time_of_day().map(|day| day.wall)
    }

    /// Its stamp, if the wall clock gave it when it showed about `wall`.
    #[inline]
    fn stamp_in_utc(&self, Wall(wall): Wall, error: Option<u64>) -> Option<Wall> {
        let alignment = self.timeline.alignment;
        if self.source().about().clock.kind != ClockKind::Realtime
            || alignment.inputs[alignment.wall.input()].machine != self.machine()
        {
            return None;
        }
        let ahead = wall.checked_sub(self.event.record.stamp?.get())?.checked_add(QUARTER_HOUR / 2)?;
        let ahead = ahead.rem_euclid(QUARTER_HOUR) - QUARTER_HOUR / 2;
        (ahead.unsigned_abs() <= error.unwrap_or(0).max(ROUNDING)).then(|| Wall(wall.saturating_sub(ahead)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_that_the_error_hides_are_dropped() {
        let known = |error| TimeOfDay::within(Wall(6_174_391_768), error);
        assert_eq!(known(Some(117_000)), TimeOfDay { wall: Wall(6_174_400_000), digits: 4 });
        assert_eq!(known(Some(92_000)), known(Some(117_000)));
        assert_eq!(known(Some(0)), TimeOfDay::exact(Wall(6_174_391_768)));
        assert_eq!(known(None), TimeOfDay { wall: Wall(6_000_000_000), digits: 0 });
    }
}
