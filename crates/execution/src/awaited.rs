//! A guest looks idle while its vCPU waits to be run again. The end of each idle stretch therefore goes to
//! the task that follows it.

use syncline_clock::Time;

use crate::window::{Extent, Unsettled};
use crate::{IDLE, Model, Period, State, Status, Step, TaskId};

impl Model {
    /// The guest's hosts must have been filled in.
    pub(crate) fn charge_wakeups(&mut self, guest: usize, extent: Extent) -> Unsettled {
        let (mut awaited, mut idle, mut unsettled) = (Vec::new(), Vec::new(), Unsettled::default());
        for (&number, cpu) in &self.machines[guest].cpus {
            let [first, last] = [extent.detailed.start, extent.detailed.end].map(|it| cpu.tasks.around(it).0);
            for (span, _) in cpu.tasks.slices(first.hull(last)).filter(|&(_, task)| task == Some(IDLE)) {
                let next = cpu.tasks.at(span.end);
                let (start, doubts) = next.map_or((span.end, Unsettled::default()), |task| {
                    self.start_of_wait(guest, number, span, task, extent)
                });
                if span.overlaps(extent.period) {
                    unsettled |= doubts;
                }
                idle.push((number, Period::new(span.start, start)));
                awaited.extend(next.map(|task| (Period::new(start, span.end), task, number)));
            }
        }
        awaited.sort();
        let machine = &mut self.machines[guest];
        for (span, task, cpu) in awaited {
            machine.tasks[task as usize].awaited_on.set_during(span, Some(cpu));
        }
        for (cpu, span) in idle {
            machine.cpus.entry(cpu).or_default().idle.set_during(span, true);
        }
        unsettled
    }

    /// From when an idle CPU was on its way to `task`: since its last halt, or else since the task was woken.
    fn start_of_wait(
        &self,
        guest: usize,
        cpu: u32,
        idle: Period,
        task: TaskId,
        extent: Extent,
    ) -> (Time, Unsettled) {
        let (machine, Extent { period, detailed }) = (&self.machines[guest], extent);
        let thread =
            machine.parent.zip(machine.cpus[&cpu].thread).map(|(host, it)| self.machines[host].task(it));
        let followed = thread
            .map_or(Period::ALWAYS, |it| Period::new(it.followed_from.min(detailed.start), detailed.end));
        let (mut resumed, mut halted) = (None, false);
        // Whether `halted`, and whether `resumed`, would be the same had the walk started with the stretch.
        let (mut knows_halted, mut knows_resumed) =
            (idle.start >= followed.start, idle.start >= followed.start);
        let mut see = |span: Period, state: &State| match state {
            // A nested vCPU stays halted while the levels outside it wake, which is part of the same wait.
            State::Halted if !halted => {
                (resumed, halted) = (Some(span.end), true);
                knows_resumed = knows_halted || span.end <= period.start;
            }
            State::NotRecorded { .. } => {
                (resumed, halted, knows_halted, knows_resumed) = (Some(span.end), false, true, true)
            }
            State::Running => (halted, knows_halted) = (false, true),
            _ => {}
        };
        self.cpu_steps(guest, cpu, idle.overlap(followed), |span, step| match step {
            Step::In(state) => see(span, state),
            Step::OnVcpu(states) => states
                .numbered(span)
                .for_each(|(span, (number, _))| see(span, &states.distinct()[number as usize])),
        });
        let statuses = &machine.task(task).statuses;
        let since_last = |ends_it: fn(Status) -> bool| {
            statuses
                .slices(idle)
                .rfind(|&(_, status)| ends_it(status))
                .map_or(idle.start, |(span, _)| span.end)
        };
        let runnable = || since_last(|status| !matches!(status, Status::Woken(_) | Status::Preempted(_)));
        let last_ran = since_last(|status| matches!(status, Status::On(_)));
        let start = resumed.unwrap_or_else(runnable).max(last_ran);
        let matters = last_ran < period.end;
        let unsettled = Unsettled {
            earlier: matters && !knows_resumed,
            later: matters && idle.end > followed.end && start < period.end,
        };
        (start, unsettled)
    }
}
