//! Which threads of a host belong to which virtual machine.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use syncline_align::Alignment;
use syncline_event::{Input, SortShort, Tid};

use crate::{Context, Machine, Mode, Period, Task, TaskId};

/// A guest, as its host sees it.
#[derive(Clone, Debug)]
pub struct Vm {
    pub name: String,
    pub host: usize,
    pub identity: Identity,
    pub vcpus: Vec<(u32, TaskId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// It is this machine of the timeline.
    Traced(usize),
    /// It has no trace of its own, but its threads are known to belong together.
    Untraced,
    /// The vCPUs that are left over, which may be of several guests.
    Remainder,
}

/// Adds the guests of machine `index` to `vms`, and marks their threads.
pub(crate) fn find_guests(
    inputs: &[Input],
    alignment: &Alignment,
    index: usize,
    host: &mut Machine,
    vms: &mut Vec<Vm>,
) {
    let own_inputs = inputs.iter().zip(&alignment.inputs).filter(|(_, aligned)| aligned.machine == index);
    let declared: Vec<_> = own_inputs.map(|(input, _)| &input.about().declared).collect();
    for vcpu in declared.iter().flat_map(|declared| &declared.vcpus) {
        if let Some(task) = vcpu.tid.and_then(|tid| host.task_of(tid, Period::ALWAYS.end)) {
            host.tasks[task as usize].process.get_or_insert(vcpu.process);
        }
    }
    let first = vms.len();
    let mut add = |host: &mut Machine, name: String, identity, threads: &[(u32, Tid)]| {
        let tasks = threads.iter().filter(|(_, tid)| *tid > 0);
        let tasks = tasks.filter_map(|&(cpu, tid)| Some((cpu, host.task_of(tid, Period::ALWAYS.end)?)));
        let vcpus: Vec<_> = tasks.filter(|&(_, task)| host.task(task).vcpu.is_none()).collect();
        vcpus.iter().for_each(|&(cpu, task)| host.tasks[task as usize].vcpu = Some((vms.len(), cpu)));
        if !vcpus.is_empty() || matches!(identity, Identity::Traced(_)) {
            vms.push(Vm { name, host: index, identity, vcpus });
        }
    };
    for (guest, machine) in alignment.machines.iter().enumerate().filter(|(_, it)| it.parent == Some(index)) {
        add(host, machine.name.clone(), Identity::Traced(guest), &machine.vcpus);
    }
    let is_new =
        |name: &str| !name.is_empty() && alignment.machines.iter().all(|machine| machine.name != name);
    for (number, guest) in (1..).zip(declared.iter().flat_map(|declared| &declared.guests)) {
        let name = if is_new(&guest.name) { guest.name.clone() } else { format!("{}/{number}", host.name) };
        add(host, name, Identity::Untraced, &guest.vcpus);
    }
    let mut by_process = BTreeMap::<Option<Tid>, Vec<(u32, Tid)>>::new();
    for task in host.tasks.iter().filter(|task| task.vcpu.is_none()) {
        let number = vcpu_number(&task.name);
        if task.modes.is_some() || number.is_some() {
            let threads = by_process.entry(task.process).or_default();
            threads.push((number.unwrap_or(threads.len() as u32), task.tid));
        }
    }
    for (process, mut threads) in by_process {
        threads.sort_short();
        match process {
            Some(process) => add(host, format!("{}/pid{process}", host.name), Identity::Untraced, &threads),
            None => add(host, format!("{}'s untraced guests", host.name), Identity::Remainder, &threads),
        }
    }
    mark_monitors(host, vms, first);
}

/// From the name that QEMU gives a vCPU's thread.
fn vcpu_number(name: &str) -> Option<u32> {
    name.strip_prefix("CPU ")?.strip_suffix("/KVM")?.parse().ok()
}

/// Names that only a monitor's threads, and the kernel's threads that serve one, have.
fn is_surely_monitor(name: &str) -> bool {
    ["qemu", "vhost-", "kvm-pit/", "firecracker", "cloud-hyperviso", "crosvm"]
        .iter()
        .any(|it| name.starts_with(it))
}

fn may_be_monitor(name: &str) -> bool {
    is_surely_monitor(name)
        || ["worker", "call_rcu", "vnc_worker", "kvm"].contains(&name)
        || ["IO ", "iou-wrk-", "fc_"].iter().any(|prefix| name.starts_with(prefix))
}

/// The virtual machine that each process runs, where the trace gives processes.
fn processes(host: &Machine) -> BTreeMap<Tid, usize> {
    host.tasks.iter().filter_map(|task| Some((task.process?, task.vcpu?.0))).rev().collect()
}

/// Whether the task is named like a monitor's thread, and nothing has told yet whose it is.
fn is_undecided(task: &Task, knows_processes: bool) -> bool {
    let told_by_process = task.process.is_some() && knows_processes && !task.name.starts_with("vhost-");
    task.vcpu.is_none() && task.monitor_of.is_none() && !told_by_process && may_be_monitor(&task.name)
}

/// trace.dat does not give a thread's process. There a thread that is named like a monitor is taken to be
/// that of the host's only guest.
fn mark_monitors(host: &mut Machine, vms: &[Vm], first: usize) {
    let (processes, only_guest) = (processes(host), (vms.len() == first + 1).then_some(first));
    for task in host.tasks.iter_mut().filter(|task| task.vcpu.is_none()) {
        task.monitor_of = task.process.and_then(|process| processes.get(&process).copied());
        if is_undecided(task, !processes.is_empty()) && is_surely_monitor(&task.name) {
            task.monitor_of = only_guest;
        }
    }
}

/// Whether [`mark_monitors_by_wakeups`] can have any effect.
pub(crate) fn has_undecided_monitors(host: &Machine) -> bool {
    let knows_processes = !processes(host).is_empty();
    host.tasks.iter().any(|task| task.vcpu.is_some())
        && host.tasks.iter().any(|task| is_undecided(task, knows_processes))
}

/// How often one task woke another.
pub(crate) type Wakeups = FxHashMap<(TaskId, TaskId), u64>;

/// Leaves out a vCPU that the host's own interrupt took out of its guest: the handler did the waking.
pub(crate) fn count_wakeups(host: &Machine, period: Period) -> Wakeups {
    let mut wakeups = Wakeups::default();
    for (woken, task) in (0..).zip(&host.tasks) {
        for origin in task.wakeups.iter().filter(|origin| period.contains(origin.time)) {
            let Context::Task(tid) = origin.context else { continue };
            let Some(waker) = host.task_of(tid, origin.time) else { continue };
            let mode = host.task(waker).modes.as_ref().map(|modes| modes.at(origin.time));
            if !matches!(mode, Some(Mode::Exited(reason, _)) if reason.is_interrupt() || reason.is_halt()) {
                *wakeups.entry((waker, woken)).or_default() += 1;
            }
        }
    }
    wakeups
}

/// An undecided thread belongs to the guest that it wakes and is woken by.
pub(crate) fn mark_monitors_by_wakeups(host: &mut Machine, wakeups: &Wakeups) {
    let knows_processes = !processes(host).is_empty();
    let is_open = |task: &Task| is_undecided(task, knows_processes);
    // The vCPUs give the main thread, and that gives its workers.
    for _ in 0..2 {
        let mut votes = BTreeMap::<TaskId, BTreeMap<usize, u64>>::new();
        for (&(waker, woken), &count) in wakeups {
            for (open, other) in [(waker, host.task(woken)), (woken, host.task(waker))] {
                if let Some(vm) =
                    other.vcpu.map(|(vm, _)| vm).or(other.monitor_of).filter(|_| is_open(host.task(open)))
                {
                    *votes.entry(open).or_default().entry(vm).or_default() += count;
                }
            }
        }
        for (task, votes) in votes {
            let all: u64 = votes.values().sum();
            let clear = votes.into_iter().find(|&(_, count)| count >= 3 && count * 4 >= all * 3);
            host.tasks[task as usize].monitor_of = clear.map(|(vm, _)| vm);
        }
    }
}
