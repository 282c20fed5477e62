//! Two tracks for each vCPU, one above the other: the guest's task, and what its host thread was doing.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use syncline_align::Machine;
use syncline_clock::Time;
use syncline_event::Tid;
use syncline_kernel::{KernelEvent, TaskState};

use super::kernel::Located;
use super::packets::{Lane, Packets, Track};

#[derive(Default)]
pub(super) struct Vcpus {
    /// By the guest and its CPU.
    tasks: FxHashMap<(usize, u32), Drawn>,
    /// By the host and its thread.
    threads: FxHashMap<(usize, Tid), Drawn>,
    name: String,
}

struct Drawn {
    lane: Lane,
    /// The input and the CPU whose events began its slice.
    origin: Option<(usize, u32)>,
    is_asleep: bool,
}

impl Vcpus {
    pub fn add_guest(&mut self, packets: &mut Packets, group: Track, index: usize, guest: &Machine) {
        let Some(host) = guest.parent else { return };
        for &(cpu, tid) in &guest.vcpus {
            let mut drawn =
                |name: String| Drawn { lane: packets.lane(group, &name), origin: None, is_asleep: false };
            self.tasks.insert((index, cpu), drawn(format!("{} vCPU {cpu}: task", guest.name)));
            self.threads.insert((host, tid), drawn(format!("{} vCPU {cpu}: host thread {tid}", guest.name)));
        }
    }

    /// Takes a context switch of a guest.
    pub fn follow_task(&mut self, packets: &mut Packets, event: &Located) {
        if let Some(KernelEvent::Switch { next, .. }) = event.meaning
            && let Some(drawn) = self.tasks.get_mut(&(event.entry.machine(), event.cpu))
        {
            self.name.clear();
            push_next_name(&mut self.name, event, next);
            drawn.turn(packets, event, Some(&*self.name).filter(|_| next != 0));
        }
    }

    /// Takes any event of a host.
    pub fn follow_thread(&mut self, packets: &mut Packets, event: &Located) {
        let (host, name) = (event.entry.machine(), &mut self.name);
        let mut turn = |tid: Option<Tid>, name: Option<&str>| {
            if let Some(drawn) = tid.and_then(|tid| self.threads.get_mut(&(host, tid)))
                && (drawn.is_asleep || name != Some(WOKEN))
            {
                drawn.turn(packets, event, name);
                drawn.is_asleep = name == Some(ASLEEP);
            }
        };
        name.clear();
        match event.meaning {
            Some(KernelEvent::VmEntry { .. }) => turn(event.tid, Some("in guest")),
            Some(KernelEvent::VmExit { reason }) => {
                write!(name, "exit: {reason}").expect("a string takes any write");
                turn(event.tid, Some(name));
            }
            Some(KernelEvent::Waking { tid, .. }) => turn(Some(tid), Some(WOKEN)),
            Some(KernelEvent::Switch { prev, next, prev_state }) => {
                if prev_state == TaskState::Runnable {
                    name.push_str("preempted by ");
                    push_next_name(name, event, next);
                } else {
                    name.push_str(ASLEEP);
                }
                turn(Some(prev), Some(&**name).filter(|_| prev_state != TaskState::Dead));
                turn(Some(next), Some("in host"));
            }
            _ => {}
        }
    }

    /// Ends the slices that began with an input and a CPU for which `is_cut` holds.
    pub fn cut(&mut self, packets: &mut Packets, time: Time, is_cut: impl Fn(usize, u32) -> bool) {
        for drawn in self.tasks.values_mut().chain(self.threads.values_mut()) {
            if drawn.origin.is_some_and(|(input, cpu)| is_cut(input, cpu)) {
                packets.turn(&mut drawn.lane, time, None);
                drawn.is_asleep = false;
            }
        }
    }
}

const ASLEEP: &str = "asleep";
const WOKEN: &str = "waiting for a CPU";

impl Drawn {
    fn turn(&mut self, packets: &mut Packets, event: &Located, name: Option<&str>) {
        packets.turn(&mut self.lane, event.time, name);
        self.origin = Some((event.entry.position.input, event.cpu));
    }
}

fn push_next_name(name: &mut String, event: &Located, next: Tid) {
    match super::field(event.entry, "next_comm").as_text() {
        Some(comm) => name.push_str(comm),
        None => name.push_str(&next.to_string()),
    }
}
