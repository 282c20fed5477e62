//! The software: what a kernel at any level does next. It schedules, handles timers, and runs tasks
//! and vCPU threads.

use super::Load;
use super::world::{Op, World};
use crate::tracepoints::{Hit, Tracepoint};
use crate::{MS, TSC_DEADLINE, exit, state};

const TIMER_VECTOR: i64 = 236;
const RESCHEDULE_VECTOR: i64 = 253;
const LEAVING_IDLE: i64 = u32::MAX as i64;
/// A CPU with nothing to wait for still wakes this often.
const LONGEST_IDLE: i64 = 500 * MS;

impl World<'_> {
    /// Fills the empty queue of `cpu`, or else computes for at most `limit` and returns for how long.
    pub fn decide(&mut self, cpu: usize, limit: i64) -> i64 {
        match self.cpus[cpu].current {
            _ if self.is_due(cpu) => self.interrupt(cpu),
            None => self.idle(cpu),
            Some(thread) => match self.threads[thread].vcpu {
                Some(guest) => self.run_vcpu(cpu, thread, guest),
                None if self.threads[thread].burst == 0 => self.run_task(cpu, thread),
                None => {
                    let length = self.threads[thread].burst.min(limit);
                    self.threads[thread].burst -= length;
                    return length;
                }
            },
        }
        0
    }

    fn interrupt(&mut self, cpu: usize) {
        if self.cpus[cpu].host_thread.is_some() && !std::mem::take(&mut self.cpus[cpu].injected) {
            return self.cpus[cpu].ops.push_back(Op::Exit(exit::EXTERNAL_INTERRUPT));
        }
        if std::mem::take(&mut self.cpus[cpu].kicked) {
            self.emit(cpu, Tracepoint::RescheduleEntry.hit([RESCHEDULE_VECTOR]));
            self.emit(cpu, Tracepoint::RescheduleExit.hit([RESCHEDULE_VECTOR]));
        } else {
            self.timer_interrupt(cpu);
        }
        if std::mem::take(&mut self.cpus[cpu].halted) {
            self.emit(cpu, Tracepoint::CpuIdle.hit([LEAVING_IDLE, self.cpus[cpu].number.into()]));
        }
        if !self.cpus[cpu].runnable.is_empty() {
            self.preempt(cpu);
        }
    }

    fn timer_interrupt(&mut self, cpu: usize) {
        self.emit(cpu, Tracepoint::LocalTimerEntry.hit([TIMER_VECTOR]));
        self.emit(cpu, Hit::hrtimer_expire_entry(self.machine_of(cpu).vm.clock.nanoseconds(self.now)));
        let is_ripe = |world: &Self, thread: usize| world.threads[thread].wakes_at <= Some(world.now);
        while let Some(index) = self.cpus[cpu].sleepers.iter().position(|&thread| is_ripe(self, thread)) {
            let thread = self.cpus[cpu].sleepers.swap_remove(index);
            self.wake(cpu, thread);
        }
        self.emit(cpu, Hit::hrtimer_expire_exit());
        self.cpus[cpu].deadline = i64::MAX;
        self.arm_timer(cpu);
        self.emit(cpu, Tracepoint::LocalTimerExit.hit([TIMER_VECTOR]));
    }

    fn wake(&mut self, cpu: usize, thread: usize) {
        self.threads[thread].wakes_at = None;
        self.emit(cpu, Hit::sched_waking(self.threads[thread].tid, self.cpus[cpu].number));
        let is_busy = self.cpus[cpu].current.is_some() || !self.cpus[cpu].runnable.is_empty();
        if !(is_busy && self.migrate(cpu, thread)) {
            self.cpus[cpu].runnable.push_back(thread);
        }
    }

    /// Moves a thread that is not running to some other CPU, if that one has less to do.
    fn migrate(&mut self, cpu: usize, thread: usize) -> bool {
        let (first, count) = (self.machine_of(cpu).first_cpu, self.machine_of(cpu).vm.cpus);
        let to = first + self.rng.u32(..count) as usize;
        let work = |cpu: usize| self.cpus[cpu].runnable.len() + usize::from(self.cpus[cpu].current.is_some());
        if work(to) >= work(cpu) {
            return false;
        }
        let tid = self.threads[thread].tid;
        self.emit(cpu, Hit::sched_migrate_task(tid, self.cpus[cpu].number, self.cpus[to].number));
        self.cpus[cpu].ops.push_back(Op::Push { thread, to });
        true
    }

    /// Sets the timer, if something needs it earlier than it is set for.
    fn arm_timer(&mut self, cpu: usize) {
        let (this, machine) = (&self.cpus[cpu], self.machine_of(cpu));
        let is_busy = this.current.is_some() || !this.runnable.is_empty();
        let period = if is_busy { machine.vm.tick } else { LONGEST_IDLE };
        let wakings = this.sleepers.iter().filter_map(|&thread| self.threads[thread].wakes_at);
        let deadline = wakings.fold((self.now / period + 1) * period, i64::min);
        if deadline < this.deadline {
            // Two CPUs' deadlines differ in their last digits, as each reads the TSC for itself.
            let value = machine.tsc_base + deadline as u64 * 5 / 2 + self.rng.u64(..256);
            self.cpus[cpu].deadline = deadline;
            self.cpus[cpu].ops.push_back(Op::Arm(value));
            self.emit(cpu, Hit::write_msr(TSC_DEADLINE, value));
        }
    }

    fn switch(&mut self, cpu: usize, prev_state: i64) {
        let next = self.cpus[cpu].runnable.pop_front();
        let next_tid = next.map_or(0, |thread| self.threads[thread].tid);
        self.emit(cpu, Hit::sched_switch(self.current_tid(cpu), prev_state, next_tid));
        self.cpus[cpu].current = next;
    }

    fn preempt(&mut self, cpu: usize) {
        let previous = self.cpus[cpu].current;
        self.switch(cpu, if previous.is_some() { state::PREEMPTED } else { state::RUNNABLE });
        if let Some(previous) = previous
            && !(self.rng.u8(..8) == 0 && self.migrate(cpu, previous))
        {
            self.cpus[cpu].runnable.push_back(previous);
        }
        self.arm_timer(cpu);
    }

    fn sleep(&mut self, cpu: usize, thread: usize, until: i64) {
        self.threads[thread].wakes_at = Some(until);
        self.cpus[cpu].sleepers.push(thread);
        self.emit(cpu, Hit::hrtimer_start(self.machine_of(cpu).vm.clock.nanoseconds(until)));
        self.arm_timer(cpu);
        self.switch(cpu, state::SLEEPING);
    }

    fn idle(&mut self, cpu: usize) {
        if !std::mem::replace(&mut self.cpus[cpu].halted, true) {
            self.emit(cpu, Tracepoint::CpuIdle.hit([1, self.cpus[cpu].number.into()]));
        }
        self.cpus[cpu].ops.push_back(Op::Halt);
    }

    fn run_vcpu(&mut self, cpu: usize, thread: usize, guest: usize) {
        let has_halted = std::mem::take(&mut self.threads[thread].done);
        if let Some(end) = self.machine_of(guest).vm.clock.paused_until(self.now) {
            return self.sleep(cpu, thread, end);
        }
        if !self.is_due(guest) && has_halted {
            return self.sleep(cpu, thread, self.cpus[guest].deadline);
        }
        if self.is_due(guest) && !std::mem::replace(&mut self.cpus[guest].injected, true) {
            let vector = if self.cpus[guest].kicked { RESCHEDULE_VECTOR } else { TIMER_VECTOR };
            self.emit(cpu, Tracepoint::KvmInjVirq.hit([vector]));
        }
        self.emit(cpu, Hit::kvm_entry(self.cpus[guest].number));
        self.cpus[cpu].ops.push_back(Op::Enter(guest));
    }

    fn run_task(&mut self, cpu: usize, thread: usize) {
        let (load, burst) = (self.machine_of(cpu).vm.load, self.timing.burst);
        if let Load::Periodic(period) = load {
            if std::mem::take(&mut self.threads[thread].done) {
                return self.sleep(cpu, thread, (self.now / period + 1) * period);
            }
            (self.threads[thread].burst, self.threads[thread].done) = (4 * burst, true);
            return;
        }
        self.threads[thread].burst = 1 + self.exponential(burst as f64);
        match self.rng.u8(..8) {
            0..3 => {
                let id = self.rng.i64(0..4);
                self.emit(cpu, Tracepoint::SysEnter.hit([id]));
                self.emit(cpu, Tracepoint::SysExit.hit([id]));
            }
            3..7 => self.cpus[cpu].ops.push_back(Op::Exit(exit::IO_INSTRUCTION)),
            _ if load != Load::Busy => {
                let length = self.exponential(if load == Load::Idle { 10 * MS } else { 60 * burst } as f64);
                self.sleep(cpu, thread, self.now + length);
            }
            _ if self.cpus[cpu].runnable.is_empty() => {}
            _ => self.preempt(cpu),
        }
    }
}
