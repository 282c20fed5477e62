//! Threads that may write an event to the buffer of a CPU that they have left.
//!
//! LTTng-UST picks its CPU's buffer before it takes its stamp. A thread that is preempted in between, and
//! moved, takes the stamp as soon as it runs on the other CPU.

use std::collections::BTreeMap;

use syncline_clock::Stamp;
use syncline_event::Tid;
use syncline_kernel::{Schedule, TaskState};

/// How long a thread may have to run before it takes that stamp. It needs microseconds. The rest is for
/// interrupts and emulated CPUs.
pub(super) const RESUME_NANOSECONDS: f64 = 250_000.0;
/// It can be preempted again in that time.
const MOST_RUNS: usize = 4;

/// A thread's first moments on another CPU.
struct Arrival {
    start: i64,
    end: i64,
    tid: Tid,
}

pub(super) struct Migrations {
    /// By the CPU that was left, in order of their starts.
    arrivals: BTreeMap<u32, Vec<Arrival>>,
    resume: i64,
}

impl Migrations {
    /// `resume` is [`RESUME_NANOSECONDS`] in the schedule's unit.
    pub fn of(schedule: &Schedule, resume: i64) -> Self {
        let runs = schedule.cpus().flat_map(|(cpu, runs)| runs.iter().map(move |run| (cpu, run)));
        let mut runs: Vec<_> = runs.filter(|(_, run)| run.tid != 0).collect();
        runs.sort_unstable_by_key(|(_, run)| (run.tid, run.start));
        let mut arrivals = BTreeMap::<u32, Vec<Arrival>>::new();
        for (index, &(left, _)) in runs.iter().enumerate() {
            let mut remaining = resume;
            for [(_, before), (cpu, run)] in runs[index..].array_windows().take(MOST_RUNS) {
                if before.tid != run.tid || before.switched_out != Some(TaskState::Runnable) || remaining <= 0
                {
                    break;
                }
                let (start, length) = (run.start.get(), run.end.get() - run.start.get());
                if *cpu != left {
                    let end = start + length.min(remaining);
                    arrivals.entry(left).or_default().push(Arrival { start, end, tid: run.tid });
                }
                remaining -= length;
            }
        }
        arrivals.values_mut().for_each(|arrivals| arrivals.sort_unstable_by_key(|arrival| arrival.start));
        Self { arrivals, resume }
    }

    /// The threads that were preempted on `cpu` and had just resumed elsewhere, within `margin` of `stamp`.
    pub fn just_left(&self, cpu: u32, stamp: Stamp, margin: u64) -> impl Iterator<Item = Tid> {
        let (from, to) =
            (stamp.get().saturating_sub_unsigned(margin), stamp.get().saturating_add_unsigned(margin));
        let arrivals = self.arrivals.get(&cpu).map_or(&[][..], Vec::as_slice);
        let begun = &arrivals[..arrivals.partition_point(|arrival| arrival.start <= to)];
        let recent =
            begun.iter().rev().take_while(move |arrival| arrival.start.saturating_add(self.resume) >= from);
        recent.filter(move |arrival| arrival.end >= from).map(|arrival| arrival.tid)
    }
}
