//! Two tracks for each vCPU, one above the other: the guest's task, and what its host thread was doing.

use syncline_execution::{Cpu, IDLE, Machine, Mode, Model, Period, Status, TaskId};
use syncline_kernel::ExitReason;
use syncline_timeline::{Selection, Timeline};

use super::packets::{Lane, Packets, Track};
use super::roles::Role;

/// The lanes are made first, so that they lead their machine's tracks.
pub(super) struct Vcpu {
    guest: usize,
    cpu: u32,
    task: Lane,
    thread: Lane,
}

impl Vcpu {
    pub fn all_of(packets: &mut Packets, group: Track, timeline: &Timeline, guest: usize) -> Vec<Self> {
        let machine = &timeline.alignment.machines[guest];
        let vcpus = machine.vcpus.iter().filter(|_| machine.parent.is_some()).map(|&(cpu, tid)| Self {
            guest,
            cpu,
            task: packets.lane(group, &format!("{} vCPU {cpu}: task", machine.name)),
            thread: packets.lane(group, &format!("{} vCPU {cpu}: host thread {tid}", machine.name)),
        });
        vcpus.collect()
    }

    /// Draws what lies in `spans`, as far as the filters leave the events that it rests on.
    pub fn draw(
        mut self,
        packets: &mut Packets,
        (timeline, selection): (&Timeline, &Selection),
        model: &Model,
        roles: &[Role],
        spans: &[Period],
    ) {
        let has_role = |machine, draws: fn(&Role) -> bool| {
            roles
                .iter()
                .zip(&timeline.alignment.inputs)
                .any(|(role, it)| it.machine == machine && draws(role))
        };
        let guest = &model.machines[self.guest];
        let Some((cpu, host)) = guest.cpus.get(&self.cpu).zip(guest.parent) else { return };
        for &span in spans {
            if has_role(self.guest, |role| role.draws_tasks) && selection.wants_cpu(Some(self.cpu)) {
                draw_tasks(packets, &mut self.task, guest, cpu, span);
            }
            if let Some(thread) = cpu.thread.filter(|_| has_role(host, |role| role.draws_threads)) {
                draw_thread(packets, &mut self.thread, &model.machines[host], thread, span);
            }
        }
    }
}

fn draw_tasks(packets: &mut Packets, lane: &mut Lane, guest: &Machine, cpu: &Cpu, span: Period) {
    for (slice, task) in cpu.tasks.slices(span) {
        packets.turn(
            lane,
            slice.start,
            task.filter(|&task| task != IDLE).map(|task| &*guest.task(task).name),
        );
    }
    packets.turn(lane, span.end, None);
}

fn draw_thread(packets: &mut Packets, lane: &mut Lane, host: &Machine, thread: TaskId, span: Period) {
    let thread = host.task(thread);
    let mut turn = |slice: Period, name: Option<&str>| packets.turn(lane, slice.start, name);
    for (slice, status) in thread.statuses.slices(span) {
        match (status, &thread.modes) {
            (Status::On(_), Some(modes)) => modes.slices(slice).for_each(|(slice, mode)| match mode {
                Mode::Guest => turn(slice, Some("in guest")),
                Mode::Exited(ExitReason::UNKNOWN, _) => turn(slice, Some("in host")),
                Mode::Exited(reason, _) => turn(slice, Some(&format!("exit: {reason}"))),
                Mode::Unknown => turn(slice, None),
            }),
            (Status::Preempted(cpu), _) if let Some(cpu) = host.cpus.get(&cpu) => {
                for (slice, task) in cpu.tasks.slices(slice) {
                    let by = task.map(|task| format!(" by {}", host.task(task).name)).unwrap_or_default();
                    turn(slice, Some(&format!("preempted{by}")));
                }
            }
            (Status::Preempted(_) | Status::Woken(_), _) => turn(slice, Some("waiting for a CPU")),
            (Status::Asleep | Status::Blocked, _) => turn(slice, Some("asleep")),
            (Status::On(_) | Status::Unknown, _) => turn(slice, None),
        }
    }
    packets.turn(lane, span.end, None);
}
