//! The states of one vCPU during a whole window. Its guest's CPU and tasks all walk them, so they are listed once.

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_kernel::ExitReason;

use crate::{Period, State, TaskId, Track};

/// Each different state has a number, so that adding them up needs no hashing.
#[derive(Clone, Debug)]
pub struct VcpuStates {
    /// The number of the state, and its exit if it is in the hypervisor.
    track: Track<(u32, u32)>,
    /// With 0 for the exit.
    by_number: Vec<State>,
}

impl VcpuStates {
    /// The number of [`State::Running`].
    pub const RUNNING: u32 = 0;

    /// Every state that occurs, by its number. The `exit` of those in the hypervisor is 0.
    #[inline]
    pub fn distinct(&self) -> &[State] {
        &self.by_number
    }

    /// Slices that cover `span`, each with the number of its state and with its exit.
    #[inline]
    pub fn numbered(&self, span: Period) -> impl Iterator<Item = (Period, (u32, u32))> {
        self.track.slices(span)
    }

    #[inline]
    pub fn slices(&self, span: Period) -> impl Iterator<Item = (Period, State)> {
        self.numbered(span).map(|(span, (number, its_exit))| {
            let mut state = self.by_number[number as usize];
            if let State::Hypervisor { exit, .. } = &mut state {
                *exit = its_exit;
            }
            (span, state)
        })
    }
}

/// Takes the states in order of time. Each lasts until the next.
pub(crate) struct Builder {
    states: VcpuStates,
    /// The machine and the thread that run the vCPU.
    thread: (usize, TaskId),
    numbers: FxHashMap<State, u32>,
    /// A shortcut for the thread's own exits, by whether it is asleep and by the [slot](ExitReason::slot) of their reason.
    exit_numbers: [[Option<(ExitReason, u32)>; ExitReason::SLOTS]; 2],
    /// Likewise for its halts, by whether a timer is due.
    halt_numbers: [Option<u32>; 2],
}

impl Builder {
    pub fn new(on: usize, thread: TaskId, capacity: usize) -> Self {
        Self {
            states: VcpuStates { track: Track::with_capacity(capacity), by_number: vec![State::Running] },
            thread: (on, thread),
            numbers: FxHashMap::from_iter([(State::Running, VcpuStates::RUNNING)]),
            exit_numbers: [[None; ExitReason::SLOTS]; 2],
            halt_numbers: [None; 2],
        }
    }

    #[inline(always)]
    pub fn push_running(&mut self, start: Time) {
        self.states.track.push(start, (VcpuStates::RUNNING, 0));
    }

    /// The thread's own machine is handling this exit.
    #[inline(always)]
    pub fn push_exit(&mut self, start: Time, reason: ExitReason, exit: u32, asleep: bool) {
        let number = match self.exit_numbers[usize::from(asleep)][reason.slot()] {
            Some((known, number)) if known == reason => number,
            _ => {
                let (on, thread) = self.thread;
                let number = self.number(&State::Hypervisor { on, thread, reason, exit: 0, asleep });
                self.exit_numbers[usize::from(asleep)][reason.slot()].insert((reason, number)).1
            }
        };
        self.states.track.push(start, (number, exit));
    }

    /// A timer of its guest may be due.
    #[inline(always)]
    pub fn push_halt(&mut self, start: Time, is_overdue: bool) {
        let number = self.halt_numbers[usize::from(is_overdue)].unwrap_or_else(|| {
            let (on, thread) = self.thread;
            let number = self.number(&if is_overdue { State::Overdue { on, thread } } else { State::Halted });
            *self.halt_numbers[usize::from(is_overdue)].insert(number)
        });
        self.states.track.push(start, (number, 0));
    }

    #[inline]
    pub fn push(&mut self, start: Time, state: &State) {
        let numbered = match state.without_exit() {
            Some((state, exit)) => (self.number(&state), exit),
            None => (self.number(state), 0),
        };
        self.states.track.push(start, numbered);
    }

    fn number(&mut self, state: &State) -> u32 {
        self.numbers.get(state).copied().unwrap_or_else(|| {
            let number = self.states.by_number.len() as u32;
            self.states.by_number.push(*state);
            self.numbers.insert(*state, number);
            number
        })
    }

    pub fn finish(self) -> VcpuStates {
        self.states
    }
}
