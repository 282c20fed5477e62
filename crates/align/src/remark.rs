//! Assumptions and notes, as values. Only the report turns them into sentences, so nothing can act on their words.

use std::fmt::{self, Debug, Display};
use std::sync::Arc;

use syncline_clock::Model;

/// One of the types below, or one that a witness defines for itself.
#[derive(Clone, Debug)]
pub(crate) struct Remark(Arc<dyn Says>);

pub(crate) trait Says: Display + Debug + Send + Sync + 'static {}

impl<T: Says> From<T> for Remark {
    fn from(remark: T) -> Self {
        Self(Arc::new(remark))
    }
}

/// A reader's own words.
impl Says for &'static str {}

impl Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.0, f)
    }
}

/// What the driver's results rest on. Each completes "assumes that …".
#[derive(Debug, displaydoc::Display)]
pub(crate) enum Assumption {
    /// the two clocks tick together, and had no steps other than those listed
    Locked,
    /// the two clocks keep a constant ratio, with no jump that the events do not show
    ConstantRatio,
    /// the clocks' ratio stays within ±{ppm:.0} ppm, with no jump that the events do not show
    Drift { ppm: f64 },
    /// the match that the search found is right: it scores {best:.0}, and the best other alignment {runner_up:.0}
    RightMatch { best: f32, runner_up: f32 },
    /// the CPUs with too few events to tell ({0}) share the others' clock
    SharedClock(Cpus),
    /// the least delay in its evidence was zero, since that evidence limits one side only
    OneSided,
    /// of several alignments that fit, the one nearest to the recorded ({0}) is right
    NearestToClaim(Remark),
    /// the given offsets ({0}) are right: the events cannot tell them from others
    ClaimUnresolved(Remark),
    /// the given offsets ({0}) are right: the host's trace has no VM entries and exits of this guest to check them by
    ClaimUnchecked(Remark),
    /// its stamps mean the same before and after they go back
    NeverSetBack,
}

impl Says for Assumption {}

impl From<Model> for Assumption {
    fn from(model: Model) -> Self {
        match model.wander {
            _ if model.is_locked() => Self::Locked,
            0.0 => Self::ConstantRatio,
            _ => Self::Drift { ppm: model.rates.spread() * 1e6 },
        }
    }
}

/// What else the driver and the verifier have to say.
#[derive(Debug, displaydoc::Display)]
pub(crate) enum Note {
    /// its bound is wide where events contradict the alignment
    Widened,
    /// events contradict the alignment throughout, so it has no bound
    Disproved,
    /// the events of {0} keep missing their threads' runs in {1}, as late or cached stamps do, so it has no bound
    MissesRuns(String, String),
    /// {0}, of another machine, fits the same thread of the host at the same time, so it has no bound
    SameThread(String),
    /// its CPUs' clocks differ, so each is aligned by itself
    CpusDiffer,
    /// no thread of the host fits these CPUs, so their times have no bound: {0}
    UnmatchedCpus(Cpus),
    /// the events contradict {0}; it is used all the same, and the bound shows how far off it is
    Overruled(Remark),
    /// two ways of aligning {0} with {1} contradict each other, so it has no bound
    LoopDisagrees(String, String),
}

impl Says for Note {}

#[derive(Debug)]
pub(crate) struct Cpus(pub Vec<u32>);

impl Display for Cpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(u32::to_string).collect::<Vec<_>>().join(", "))
    }
}
