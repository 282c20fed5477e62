//! Where the time of tasks and vCPUs went.

use syncline_kernel::{Vocabulary, kvm_events};
use syncline_stalls::{Group, Report, account};

use crate::error::{Error, Result, require};
use crate::observer::Activity;
use crate::query::Query;
use crate::recording::Recording;

/// What [`Recording::stalls`] reports.
#[derive(Clone, Copy, Debug)]
pub struct StallOptions {
    /// How to group the tasks. The default is a thread.
    pub by: Group,
    /// How many of the longest stalls to list. The default is 100.
    pub worst: usize,
    /// Whether to account for the tasks of a host whose guests were traced. The default is true, and false is faster.
    /// Threads that the query chooses are always accounted for.
    pub host_tasks: bool,
}

impl Default for StallOptions {
    fn default() -> Self {
        // Every exit to the hypervisor is a stall, so there can be millions.
        Self { by: Group::Thread, worst: 100, host_tasks: true }
    }
}

impl Recording {
    /// Accounts for the time of tasks and vCPUs, as `syncline stalls` does.
    ///
    /// The query can choose times, machines, CPUs and threads. By default the range is the time that all kernel
    /// traces cover.
    pub fn stalls(&self, query: &Query, options: &StallOptions) -> Result<Report> {
        require!(
            !query.filters_events(),
            "stalls can be chosen by time, machine, CPU and thread, but not by event"
        );
        let timeline = self.timeline()?;
        let filter = query.resolve(&timeline, self.observer())?;
        let (selection, machines) =
            (timeline.select(&filter)?, timeline.matching_machines(&filter.machines)?);
        let wants_thread = |tid, name: &str| selection.wants_named_thread(Some(tid), Some(name));
        let scope = syncline_stalls::Query {
            ranges: filter.ranges,
            machines: (0..machines.len()).filter(|&index| machines[index]).collect(),
            cpus: filter.cpus,
            threads: if filter.threads.is_empty() { None } else { Some(&wants_thread) },
            host_tasks: options.host_tasks,
            group: options.by,
            stalls: options.worst,
        };
        self.max_error().judge_ranges(&timeline, scope.ranges.as_deref())?;
        let execution = self.execution()?;
        let report = self.observer().during(Activity::Accounting, || account(execution, &scope))?;
        // A machine's state in a range can rest on events outside it.
        let bounds = report.machines.iter().map(|machine| (machine.name.clone(), machine.error));
        self.max_error().judge(self.alignment().unit, bounds)?;
        if report.machines.is_empty() {
            return Err(self.nothing_ran());
        }
        if scope.threads.is_some()
            && scope.group != Group::Vcpu
            && report.machines.iter().all(|it| it.tasks.is_empty())
        {
            self.observer().tell("No thread that passes the filters ran or waited in that time.");
        }
        Ok(report)
    }

    fn nothing_ran(&self) -> Error {
        let architecture =
            self.inputs().iter().find_map(|input| Vocabulary::of(&*input.source).architecture());
        let on_host = Vec::from_iter(kvm_events(architecture).entries_and_exits()).join(" and ");
        Error::usage(format!(
            "no input shows which threads ran. Record sched:sched_switch and sched:sched_waking, and on a host also {on_host}."
        ))
    }
}
