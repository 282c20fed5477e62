//! What a text says of its machine and its clock: in `perf script --header`, and in Android's markers.

use syncline_clock::Stamp;
use syncline_event::{About, Machine, WallOffset};

use super::columns::{Columns, Printed};
use crate::{clock, limits};

#[derive(Default)]
pub(super) struct Claims {
    pub machine: Machine,
    /// As ftrace names it.
    perf_clock: Option<&'static str>,
    perf_wall: Option<WallOffset>,
    markers: Vec<WallOffset>,
}

impl Claims {
    pub fn note_comment(&mut self, comment: &[u8]) {
        let Some((key, value)) = str::from_utf8(comment).ok().and_then(|text| text.split_once(':')) else {
            return;
        };
        let value = value.trim();
        match key {
            "hostname " => self.machine.hostname = Some(value.into()),
            "os release " => self.machine.kernel_release = Some(value.into()),
            "arch " => self.machine.architecture = Some(value.into()),
            "clockid" => {
                let names = [
                    ("monotonic ", "mono"),
                    ("monotonic_raw ", "mono_raw"),
                    ("boottime ", "boot"),
                    ("tai ", "tai"),
                ];
                self.perf_clock =
                    names.iter().find(|(perfs, _)| value.starts_with(perfs)).map(|&(_, name)| name);
            }
            "reference time" => self.perf_wall = reference_time(value.as_bytes()),
            _ => {}
        }
    }

    /// atrace writes the time of day to the trace, cut to milliseconds.
    pub fn note_marker(&mut self, text: &[u8], stamp: Printed) -> Option<()> {
        (stamp.step.is_some() && self.markers.len() < limits::CLOCK_MARKERS).then_some(())?;
        let mut marker = Columns(text);
        marker.take(b"tracing_mark_write: ");
        marker.take(b"trace_event_clock_sync: realtime_ts=")?;
        let wall =
            marker.number::<u64>().filter(|_| marker.0.trim_ascii().is_empty())?.checked_mul(1_000_000)?;
        self.markers.push(wall_offset(wall, stamp.value, "atrace's clock marker")?);
        Some(())
    }

    /// `perf script --reltime` counts from the first event, and the header's clock is then not the stamps'.
    pub fn add_to(self, about: &mut About, starts_at_zero: bool) {
        about.machine = self.machine;
        about.declared.wall_offsets = self.markers;
        if let Some(clock) = self.perf_clock.filter(|_| !starts_at_zero).map(clock::named) {
            (about.clock.name, about.clock.kind) = (clock.name, clock.kind);
            about.declared.wall_offsets.extend(self.perf_wall);
        }
    }
}

/// `DATE = 1798710899.354121 (TOD) = 8.626587201 (monotonic)`.
fn reference_time(text: &[u8]) -> Option<WallOffset> {
    let mut columns = Columns::after(text, b" = ")?;
    let wall = columns.seconds()?;
    columns.take(b" (TOD) = ")?;
    wall_offset(wall.value, columns.seconds()?.value, "perf's clock data")
}

fn wall_offset(wall: u64, stamp: u64, origin: &'static str) -> Option<WallOffset> {
    let (wall, stamp) = (Stamp::new(wall)?, Stamp::new(stamp)?);
    Some(WallOffset { nanoseconds: wall.get() - stamp.get(), measured_at: Some(stamp), origin })
}
