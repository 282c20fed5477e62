//! What the graph says of each machine's wall clock, and of the zone and date of each log that one stamped.
//! This only reads edges. The `same_wall` witness turns it into new ones.

mod dating;
mod histories;
mod history;
mod known_steps;
mod survey;

pub(crate) use dating::{Gaps, Shifts};
pub(crate) use histories::settings;
pub(crate) use history::{GRACE, History, Origin, READINGS_AGREE, Step, UNUSUAL_SILENCE, WallEpoch};
pub(crate) use known_steps::{Change, KnownStep, known_steps, logged_steps, shows_a_slew};
pub(crate) use survey::{Dated, Undatable, WallSurvey};
