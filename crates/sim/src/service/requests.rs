//! What a request does.

use super::TrueStep;
use super::machines::{MACHINES, Thread, WEB, World};
use crate::state::{SLEEPING, UNINTERRUPTIBLE};
use crate::{Fields, US};

const HELPER: u32 = 1;
const HOLDER: u32 = 2;

impl World {
    pub fn request(&mut self, number: usize) -> Vec<TrueStep> {
        let front = Thread { machine: WEB, cpu: 0 };
        self.wake_by_tick(front);
        self.compute(front);
        self.path.clear();
        self.event(front, front.tid(), "ftrace:print").text("buf", &format!("start request {number}"));
        self.work(front, &mut vec![front]);
        self.event(front, front.tid(), "ftrace:print").text("buf", &format!("finish request {number}"));
        let path = std::mem::take(&mut self.path);
        self.sleep_soon(front, SLEEPING);
        self.now += 100 * US;
        path
    }

    fn event(&mut self, on: Thread, tid: i32, name: &str) -> Fields<'_> {
        let now = self.now;
        self.trace(on).event(now, on.cpu, tid, name)
    }

    /// `busy` are the threads that wait for this one, and itself.
    fn work(&mut self, thread: Thread, busy: &mut Vec<Thread>) {
        self.compute(thread);
        for _ in 0..self.random.usize(1..4) {
            let helper = Thread { cpu: HELPER, ..thread };
            let server = Thread { machine: self.random.usize(..MACHINES.len()), cpu: 0 };
            match self.random.u8(..6) {
                0 => self.sleep_on_timer(thread),
                1 => self.read_disk(thread),
                2 => self.wait_for_lock(thread),
                3 if !busy.contains(&helper) => self.call(thread, helper, busy, Self::write_pipe),
                _ if !busy.contains(&server) && busy.len() < 4 => {
                    self.call(thread, server, busy, Self::send_packet)
                }
                _ => {}
            }
            self.compute(thread);
        }
    }

    fn compute(&mut self, thread: Thread) {
        self.spend_as(thread, "running", 2000 * US);
        while self.random.u8(..3) == 0 {
            self.disturb(thread);
            self.spend_as(thread, "running", 2000 * US);
        }
    }

    fn call(
        &mut self,
        caller: Thread,
        callee: Thread,
        busy: &mut Vec<Thread>,
        pass: fn(&mut Self, Thread, Thread),
    ) {
        pass(self, caller, callee);
        busy.push(callee);
        self.work(callee, busy);
        busy.pop();
        pass(self, callee, caller);
    }

    /// The thread runs on for a moment after it has handed the request over.
    fn sleep_soon(&mut self, thread: Thread, state: i64) {
        self.now += 2 * US;
        self.sleep(thread, state);
        self.now -= 2 * US;
    }

    fn wake(&mut self, on: Thread, tid: i32, woken: Thread) {
        let now = self.now;
        self.trace(on).sched_waking(now, on.cpu, tid, woken.tid(), woken.cpu);
    }

    fn write_pipe(&mut self, from: Thread, to: Thread) {
        self.wake(from, from.tid(), to);
        self.sleep_soon(from, SLEEPING);
        self.resume_cpu(to);
        self.switch_in(to);
    }

    /// The holder has been at work since before the thread asks for the lock. That time is not on the path.
    fn wait_for_lock(&mut self, thread: Thread) {
        let holder = Thread { cpu: HOLDER, ..thread };
        self.spend_as(thread, "running", 20 * US);
        let (now, path) = (self.now, self.path.clone());
        self.wake_by_tick(holder);
        self.compute(holder);
        let holds_from = std::mem::replace(&mut self.now, now);
        self.path = path;
        while self.now < holds_from {
            self.spend_as(thread, "running", 2000 * US);
        }
        self.sleep(thread, SLEEPING);
        self.compute(holder);
        self.write_pipe(holder, thread);
    }

    /// A handler on the thread's CPU records `cause`, and wakes it.
    fn interrupt(
        &mut self,
        thread: Thread,
        (entry, exit, name): (&str, &str, &str),
        cause: impl FnOnce(&mut Self, i32),
    ) {
        let current = self.current(thread);
        self.event(thread, current, entry).text("name", name).int("vec", 3).int("vector", 236);
        self.spend(thread.machine, name, "interrupt", 50 * US);
        cause(self, current);
        self.wake(thread, current, thread);
        self.spend(thread.machine, name, "interrupt", 50 * US);
        self.event(thread, current, exit).int("vec", 3).int("vector", 236);
        self.switch_in(thread);
    }

    fn wake_by_tick(&mut self, thread: Thread) {
        self.resume_cpu(thread);
        self.interrupt(thread, TIMER, |_, _| {});
    }

    fn sleep_on_timer(&mut self, thread: Thread) {
        let (start, timer) = (self.now, i64::from(thread.tid()));
        self.spend_as(thread, "timer", 5000 * US);
        let due = std::mem::replace(&mut self.now, start);
        self.event(thread, thread.tid(), "timer:hrtimer_start").int("hrtimer", timer).int("expires", due);
        self.sleep(thread, SLEEPING);
        self.now = due;
        self.resume_cpu(thread);
        self.interrupt(thread, TIMER, |world, current| {
            let now = world.now;
            world.event(thread, current, "timer:hrtimer_expire_entry").int("hrtimer", timer).int("now", now);
        });
    }

    fn read_disk(&mut self, thread: Thread) {
        self.disk_requests += 1;
        let sector = 8 * self.disk_requests;
        self.event(thread, thread.tid(), "block:block_rq_issue").int("dev", 8).int("sector", sector);
        self.sleep_soon(thread, UNINTERRUPTIBLE);
        self.spend_as(thread, "disk", 5000 * US);
        self.resume_cpu(thread);
        self.interrupt(
            thread,
            ("irq:irq_handler_entry", "irq:irq_handler_exit", "nvme0q1"),
            |world, current| {
                world.event(thread, current, "block:block_rq_complete").int("dev", 8).int("sector", sector);
            },
        );
    }

    fn send_packet(&mut self, from: Thread, to: Thread) {
        // Every packet has the same length, as with fixed-size messages.
        self.event(from, from.tid(), "net:net_dev_queue").int("len", 214).text("name", "eth0");
        self.sleep_soon(from, SLEEPING);
        self.spend_as(to, "network", 1000 * US);
        self.resume_cpu(to);
        self.interrupt(to, ("irq:softirq_entry", "irq:softirq_exit", "NET_RX"), |world, current| {
            world.event(to, current, "net:netif_receive_skb").int("len", 200).text("name", "eth0");
        });
    }
}

const TIMER: (&str, &str, &str) =
    ("irq_vectors:local_timer_entry", "irq_vectors:local_timer_exit", "local_timer");
