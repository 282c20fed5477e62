//! The zone that the recorded machine was set to.

use std::fmt::{self, Display};

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use syncline_event::text::printable;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone {
    /// The offset when the log began.
    offset: Offset,
    /// In the IANA database.
    name: Option<String>,
}

impl Zone {
    /// For a log that begins at `start`.
    pub fn new(zone: &TimeZone, start: Timestamp) -> Self {
        Self { offset: zone.to_offset(start), name: zone.iana_name().map(String::from) }
    }

    pub(crate) fn parse(line: &str) -> Option<Self> {
        let values = line.strip_prefix("zone ")?;
        let (seconds, name) =
            values.split_once(' ').map_or((values, None), |(seconds, name)| (seconds, Some(name)));
        Some(Self { offset: Offset::from_seconds(seconds.parse().ok()?).ok()?, name: name.map(String::from) })
    }

    /// The named zone, unless this machine's database lacks it or gives it another offset at `start`.
    pub(crate) fn rules(&self, start: Option<Timestamp>) -> Option<TimeZone> {
        let named = self.name.as_deref().and_then(|name| TimeZone::get(name).ok());
        named.filter(|zone| start.is_none_or(|start| zone.to_offset(start) == self.offset))
    }

    pub(crate) fn fixed(&self) -> TimeZone {
        TimeZone::fixed(self.offset)
    }
}

/// The line, without its newline.
impl Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "zone {}", self.offset.seconds())?;
        self.name.iter().try_for_each(|name| write!(f, " {}", printable(name)))
    }
}
