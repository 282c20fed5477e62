//! What every Syncline reader yields: blocks of events, and what a file declares.
//!
//! A reader implements [`Source`]. It applies no correction to a stamp: what the file says about its
//! clock goes into [`Declared`], where the aligner treats it as evidence to be checked.

mod about;
mod block;
mod calendar;
mod clock;
mod context;
mod declared;
pub mod digits;
mod disorder;
mod error;
mod file;
mod fixed_integer;
mod gaps;
mod history;
mod interrupt;
mod packet;
mod readings;
mod scan;
mod single_floats;
mod slow_counter;
mod snippet;
mod sort;
mod source;
mod span;
mod spool;
mod survey;
pub mod table;
pub mod text;
mod value;

pub use about::{About, Domain, EventKind, Format, Machine};
pub use block::{Block, Event, KindId, Loss, Record, Tid};
pub use calendar::{Calendar, Completion, Dater, Dating, Instants, QUARTER_HOUR, Undated, Zoning};
pub use clock::{COARSE_LAG, COLLECTOR_DELAY, Clock, ClockKind, LINE_DISORDER, LONGEST_TICK, Rounding};
pub use context::IrqContext;
pub use declared::{ClockOrigin, Computed, Declared, Exported, Guest, HostShift, ShiftSample, WallOffset};
pub use disorder::Disorder;
pub use error::{Place, ReadError};
pub use file::read_at;
pub use fixed_integer::FixedInteger;
pub use gaps::Gaps;
pub use history::unchanged_span;
pub use interrupt::{Interrupt, Interrupted};
pub use packet::{Direction, Packet, Segment, Transport};
pub use readings::{ClockStep, RateChange, Reading, RoundTrip, SteadyRun, Vcpu};
pub use scan::scan;
pub use single_floats::SingleFloats;
pub use slow_counter::SlowCounter;
pub use snippet::Snippet;
pub use sort::SortShort;
pub use source::{Frame, Input, Source};
pub use span::{OpenSpans, Side, SpanEdge, SpanId, SpanRole};
pub use spool::{Spool, no_temporary_space, temporary_file};
pub use survey::{BlockSurvey, LostSpan, Survey, Tally};
pub use value::Value;
