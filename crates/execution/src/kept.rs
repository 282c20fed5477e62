//! The events that a checkpoint holds, and what each is kept for.

use syncline_clock::Time;
use syncline_event::Tid;

use crate::Period;
use crate::cpu_event::{CpuEvent, Crossing, What};
use crate::stays::SwitchPair;
use crate::timers::NEIGHBOURS;

/// How many events of one sort are kept at each end of a cell, for each thread, CPU and timer.
pub(crate) const KEPT_AT_EACH_END: usize = 2;

/// What a series of kept events is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key {
    Cpu(u32),
    /// The pairs of switches whose first runs the thread, and those whose second takes it off its CPU.
    Entered(Tid),
    Left(Tid),
    /// With a number for each stage of a wake-up, and one for migrations.
    Wake(Tid, u8),
    Crossing(Tid),
    TimerStart(u64),
    TimerExpiry(u64),
    AnyTimerExpiry,
}

impl Key {
    /// How many events are kept at each end of a cell.
    pub fn depth(self) -> usize {
        match self {
            Self::Entered(_) => 1,
            Self::AnyTimerExpiry => NEIGHBOURS,
            _ => KEPT_AT_EACH_END,
        }
    }

    pub fn thread(self) -> Option<Tid> {
        match self {
            Self::Entered(tid) | Self::Left(tid) | Self::Wake(tid, _) | Self::Crossing(tid) => Some(tid),
            _ => None,
        }
    }

    #[inline]
    pub fn of_entered(pair: &SwitchPair) -> Option<Self> {
        (pair.entered != 0).then_some(Self::Entered(pair.entered))
    }

    #[inline]
    pub fn of_left(pair: &SwitchPair) -> Option<Self> {
        (pair.left != 0).then_some(Self::Left(pair.left))
    }

    #[inline]
    pub fn of_event(event: &CpuEvent) -> Option<Self> {
        match event.what {
            What::Wake { tid, stage, .. } => Some(Self::Wake(tid, stage.map_or(0, |it| it as u8 + 1))),
            What::TimerStart { timer, .. } => Some(Self::TimerStart(timer)),
            What::TimerExpiry { timer, .. } => Some(Self::TimerExpiry(timer)),
            _ => None,
        }
    }

    /// Tells it from the other keys of its sort.
    #[inline(always)]
    pub fn number(self) -> u64 {
        match self {
            Self::Cpu(cpu) => cpu.into(),
            Self::Entered(tid) | Self::Left(tid) | Self::Crossing(tid) => tid.cast_unsigned().into(),
            Self::Wake(tid, stage) => u64::from(tid.cast_unsigned()) << 8 | u64::from(stage),
            Self::TimerStart(timer) | Self::TimerExpiry(timer) => timer,
            Self::AnyTimerExpiry => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kept {
    /// It counts at its first switch.
    PairStart(SwitchPair),
    /// It counts at its second.
    PairEnd(SwitchPair),
    Crossing(Crossing),
    /// With its CPU.
    Event(u32, CpuEvent),
}

impl Kept {
    pub fn of_pair(pair: SwitchPair) -> impl Iterator<Item = (Key, Self)> {
        let start = Key::of_entered(&pair).map(|key| (key, Self::PairStart(pair)));
        let ends = Key::of_left(&pair).into_iter().chain([Key::Cpu(pair.cpu)]);
        start.into_iter().chain(ends.map(move |key| (key, Self::PairEnd(pair))))
    }

    pub fn pair(&self) -> Option<&SwitchPair> {
        if let Self::PairStart(pair) | Self::PairEnd(pair) = self { Some(pair) } else { None }
    }

    pub fn crossing(&self) -> Option<&Crossing> {
        if let Self::Crossing(crossing) = self { Some(crossing) } else { None }
    }

    pub fn order(&self) -> (Time, u32, u32) {
        match self {
            Self::PairStart(pair) => (pair.span.start, pair.cpu, pair.record),
            Self::PairEnd(pair) => (pair.span.end, pair.cpu, pair.record),
            Self::Crossing(crossing) => (crossing.time, crossing.position.0, crossing.position.1),
            Self::Event(cpu, event) => (event.time, *cpu, event.record),
        }
    }

    pub fn time(&self) -> Time {
        self.order().0
    }

    pub fn place(&mut self, place: impl Fn(Time) -> Time) {
        match self {
            Self::PairStart(pair) | Self::PairEnd(pair) => {
                pair.span = Period::new(place(pair.span.start), place(pair.span.end))
            }
            Self::Crossing(crossing) => crossing.time = place(crossing.time),
            Self::Event(_, event) => event.time = place(event.time),
        }
    }
}
