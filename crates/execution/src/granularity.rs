//! The sizes of cells and windows.

/// How finely a recording is divided. It changes the time and memory that an answer takes.
#[derive(Clone, Copy, Debug)]
pub struct Granularity {
    /// About how many events lie between two checkpoints, at the least.
    pub cell_events: u64,
    /// About how many events a window of a sweep holds. `None` suits it to the number of CPUs and threads.
    pub window_events: Option<u64>,
}

impl Default for Granularity {
    fn default() -> Self {
        Self { cell_events: 8 << 10, window_events: None }
    }
}
