//! Which parts of the model a caller needs.

/// The parts of a [`Model`](crate::Model) to fill. The others stay empty, and their events are not decoded.
///
/// Every model has the task that each CPU ran, and each task's statuses and the times of its wake-ups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detail<'a> {
    /// The context and the trigger of each wake-up, with the timers, packets and disk requests.
    pub causes: bool,
    /// Each CPU's runs of interrupt handlers.
    pub handlers: bool,
    /// Each vCPU's list of VM exits.
    pub exits: bool,
    /// What the walks and the [`History`](crate::History) need: modes, innermost handlers and idle times.
    pub walks: bool,
    /// The bounds of the events. Without it, [`Model::error`](crate::Model::error) says that there is none.
    pub errors: bool,
    /// By input and kind, the events to put in [`Machine::listed`](crate::Machine::listed). It may be empty.
    pub listed: &'a [Vec<bool>],
}

impl Detail<'_> {
    pub const LEAST: Self =
        Self { causes: false, handlers: false, exits: false, walks: false, errors: true, listed: &[] };
    pub const WALKS: Self = Self { walks: true, ..Self::LEAST };
    pub const ALL: Self = Self { causes: true, handlers: true, exits: true, ..Self::WALKS };
}
