//! Reads time-stamped text logs: syslog, JSON lines, CSV, the journal's forms, dmesg, strace and the like.
//!
//! Stamps are kept as written. A zone, year or date that they lack is declared in
//! [`Declared::calendar`](syncline_event::Declared::calendar), and never guessed.
//!
//! ```
//! use std::io::Write;
//! use syncline_event::{Block, Source};
//! use syncline_log::{Log, Options};
//!
//! let mut file = tempfile::tempfile()?;
//! writeln!(file, "2024-05-01T12:00:00.250+02:00 WARN shop[42]: request timed out")?;
//! let log = Log::open("shop.log".as_ref(), file, &Options::default())?;
//!
//! let mut block = Block::default();
//! log.read_block(0, &mut block)?;
//! let event = block.event(0);
//! assert_eq!(event.record.stamp.unwrap().get(), 1_714_557_600_250_000_000);
//! assert_eq!(event.record.tid, Some(42));
//! assert_eq!(log.field(event, 0).as_text(), Some("WARN shop[42]: request timed out"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agreed;
mod am_pm;
mod boot_time;
mod cursor;
mod date;
mod describe;
mod detect;
mod entry;
mod example;
mod fields;
mod fractions;
mod header;
mod hosts;
mod index;
mod journal;
mod keys;
mod lagging_words;
mod lagging_writers;
mod layout;
mod limits;
mod locator;
mod logcat;
mod logfmt;
mod members;
mod minute_wrap;
mod months;
mod notation;
mod number;
mod orders;
mod origin;
mod precision;
mod samples;
mod source;
mod special_clocks;
mod spelling;
mod stamp_builder;
mod starts;
mod table;
mod text_file;
mod time;
mod units;
mod uptimes;
mod words;
mod wrapped;
mod written;
mod zone;
mod zone_changes;

use syncline_event::ClockKind;

pub use date::DateOrder;
pub use describe::CLOCKS;
pub use example::Example;
pub use number::TimeUnit;
pub use source::{Log, recognises};

/// What the user can say about logs whose format cannot be detected.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// A [`strptime` format](jiff::fmt::strtime). A log that it does not fit is read as if none were given.
    pub time_format: Option<String>,
    /// For dates such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// For stamps that are bare numbers.
    pub unit: Option<TimeUnit>,
    /// The clock that the stamps were read from, whatever they look like.
    pub clock: Option<ClockKind>,
    /// The same, for bare numbers and other stamps whose form names no clock.
    pub default_clock: Option<ClockKind>,
    /// The user named the log's machine, so a plain `host` key with several values means something else.
    pub machine_is_named: bool,
}
