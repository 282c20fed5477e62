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
    /// the two clocks run at the same rate, and had no steps other than those listed
    Locked,
    /// the ratio of the two clocks' rates is constant, and neither clock jumped unnoticed
    ConstantRatio,
    /// the two clocks drift by at most ±{ppm:.0} ppm, and neither clock jumped unnoticed
    Drift { ppm: f64 },
    /// the search found the right offset (it scores {best:.0}, and the next best scores {runner_up:.0})
    RightMatch { best: f32, runner_up: f32 },
    /// the CPUs whose own events say too little ({0}) have the same clock as the others
    SharedClock(Cpus),
    /// the shortest delay was zero, because the evidence limits the offset in one direction only
    OneSided,
    /// the right alignment is the one nearest to the recorded offsets ({0}), although several fit
    NearestToClaim(Remark),
    /// the given offsets ({0}) are right, although other offsets fit the events too
    ClaimUnresolved(Remark),
    /// the given offsets ({0}) are right. The host's trace has no VM entries and exits of this guest, so they cannot be checked
    ClaimUnchecked(Remark),
    /// the offset stayed the same where the timestamps go backwards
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
    /// its bound is wide where the messages' delays suggest a small step or slew
    Squeezed,
    /// its bound is wider where no messages flow, because the offset changes there as if by a small step
    ChangeInSilence,
    /// its bound is wider beyond the messages, because steady events are interrupted there as if a clock had been set forward
    Leap,
    /// its bound is wider where its events shift against the other input's and stay there, as after a small step or a fast slew
    Shifted,
    /// its bound is wider by a step of the wall clock that other evidence shows, and that is too small for its own events to show
    HiddenStep,
    /// its bound is wider because some messages may have got their timestamps after they were sent. A collector took them, or a few round trips are far quicker than the rest
    Late,
    /// its bound is wider because it names only a process, and its lines also fit the times when {0} ran, which may be a thread or a child of that process. Have the program read the clock itself, and print its thread ids
    OtherThread(String),
    /// its bound is wider because its lines also fit the times when {0} ran, which their header names. Their `tid=` may be another thread's
    HeadersThread(String),
    /// it has no bound where a clock may have been set, and that covers all of its messages. Either a file goes back in time there, some messages fit far worse than the rest, or those of the two directions are from different times
    NoStretchFreeOfSteps,
    /// events contradict the alignment throughout, so it has no bound
    Disproved,
    /// it has no bound, because many events of one of its threads fall where that thread was not running. Its processes may count time from different origins
    StrayThread,
    /// it has no bound, because many events of {0} fall just outside the times when their threads ran in {1}. The timestamps may be late or cached
    MissesRuns(String, String),
    /// it has no bound, because {0} is from another machine and matches the same host thread at the same time
    SameThread(String),
    /// it has no bound, because the guest also fits a thread of {0} at the same time. The two hosts may run replicas that work in step. Give only the guest's own host, or record `kvm_msr` with `write_msr`
    TwoHosts(String),
    /// it has no bound, because it fits the threads of the same machine as {0}, but with another time of day. One of them may be from a replica that works in step
    OtherWallClock(String),
    /// it has no bound beyond a time in which none of its vCPUs is seen to run. It may have been paused then, and its events there would not show it
    MayHaveBeenPaused,
    /// its CPUs' clocks differ, so each is aligned by itself
    CpusDiffer,
    /// no thread of the host matches these CPUs, so their times have no bound: {0}
    UnmatchedCpus(Cpus),
    /// the events contradict {0}. It is used anyway, and the bound shows how far off it is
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
