//! Times as digits.

use jiff::tz::TimeZone;
use syncline_event::digits::push_eight;

use crate::TimeOfDay;
use crate::moment::timestamp;

pub(super) const BILLION: u64 = 1_000_000_000;

/// Appends a point and nine digits.
#[inline]
pub(super) fn push_fraction(out: &mut Vec<u8>, nanoseconds: u64) {
    out.extend_from_slice(&[b'.', b'0' + (nanoseconds / (BILLION / 10)) as u8]);
    push_eight(out, nanoseconds);
}

/// Prints RFC 3339, and consults the calendar only when the second changes.
pub(super) struct Calendar<'a> {
    /// `None` for a date as it was written, which is shown with no zone.
    zone: Option<&'a TimeZone>,
    second: Option<i64>,
    date_and_time: String,
    offset: String,
}

impl<'a> Calendar<'a> {
    pub fn new(zone: Option<&'a TimeZone>) -> Self {
        Self { zone, second: None, date_and_time: String::new(), offset: String::new() }
    }

    /// Returns by how many characters it is shorter than with nine digits.
    pub fn push(&mut self, out: &mut Vec<u8>, TimeOfDay { wall, digits }: TimeOfDay) -> usize {
        let second = Some(wall.0.div_euclid(BILLION as i64));
        if self.second != second {
            let zoned = timestamp(wall).to_zoned(self.zone.cloned().unwrap_or(TimeZone::UTC));
            self.second = second;
            self.date_and_time = zoned.strftime("%FT%T").to_string();
            self.offset = match self.zone {
                None => String::new(),
                Some(zone) if *zone == TimeZone::UTC => "Z".into(),
                Some(_) => zoned.strftime("%:z").to_string(),
            };
        }
        out.extend_from_slice(self.date_and_time.as_bytes());
        push_fraction(out, wall.0.rem_euclid(BILLION as i64) as u64);
        let unknown = if digits == 0 { 10 } else { 9 - digits as usize };
        out.truncate(out.len() - unknown);
        out.extend_from_slice(self.offset.as_bytes());
        unknown
    }
}

#[cfg(test)]
mod tests {
    use syncline_clock::Wall;

    use super::*;

    #[test]
    fn dates_have_nine_digits_and_say_their_zone() {
        let shown = |zone: Option<&TimeZone>, nanoseconds| {
            let mut out = Vec::new();
            Calendar::new(zone).push(&mut out, TimeOfDay::exact(Wall(nanoseconds)));
            String::from_utf8(out).unwrap()
        };
        let tokyo = TimeZone::fixed(jiff::tz::offset(9));
        assert_eq!(shown(Some(&TimeZone::UTC), -1), "1969-12-31T23:59:59.999999999Z");
        assert_eq!(shown(Some(&tokyo), 5), "1970-01-01T09:00:00.000000005+09:00");
        assert_eq!(shown(None, 0), "1970-01-01T00:00:00.000000000");
    }
}
