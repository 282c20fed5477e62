//! The names of inputs and of their clocks.

/// An input's place among those that were given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct InputId(pub usize);

/// A node of the graph: one clock, for as long as it shows no reading twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClockId {
    /// The input that it stamped, or beside whose stamps it was read.
    pub input: InputId,
    /// Set for the wall clock of that input's machine, to the input that holds the readings of it.
    pub wall_read_by: Option<InputId>,
    /// Counts the times that it was set.
    pub epoch: u32,
}

impl InputId {
    /// The clock of its stamps, until that was first set back.
    pub fn clock(self) -> ClockId {
        ClockId { input: self, wall_read_by: None, epoch: 0 }
    }

    pub fn wall_clock(self, reader: Self) -> ClockId {
        ClockId { wall_read_by: Some(reader), ..self.clock() }
    }
}

impl ClockId {
    pub fn in_epoch(self, epoch: u32) -> Self {
        Self { epoch, ..self }
    }
}

/// Two clocks. A link between them takes the readings of `from` to those of `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pair {
    pub from: ClockId,
    pub to: ClockId,
}

impl Pair {
    pub fn of(from: InputId, to: InputId) -> Self {
        Self { from: from.clock(), to: to.clock() }
    }

    pub fn inputs(self) -> (InputId, InputId) {
        (self.from.input, self.to.input)
    }

    /// The end that is not `clock`.
    pub fn other(self, clock: ClockId) -> ClockId {
        if self.from == clock { self.to } else { self.from }
    }
}
