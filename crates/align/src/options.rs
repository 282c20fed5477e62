//! What the user can tell the aligner. Inputs are named by their index.

use syncline_event::Tid;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The input whose clock is the timeline.
    pub reference: Option<usize>,
    /// Ignore the offsets and vCPU pairings that the files record.
    pub blind: bool,
    /// How far two steered clocks' rates may differ, in parts per million.
    pub max_drift_ppm: Option<f64>,
    /// An input's time plus so many nanoseconds is the reference's.
    pub offsets: Vec<(usize, i64)>,
    /// An input's clock ticks so many times a second.
    pub rates: Vec<(usize, f64)>,
    /// Two inputs were stamped by one clock.
    pub same_clock: Vec<(usize, usize)>,
    /// A guest's CPU ran on this thread of its host.
    pub vcpus: Vec<(usize, u32, Tid)>,
    /// The name of an input's machine.
    pub names: Vec<(usize, String)>,
}
