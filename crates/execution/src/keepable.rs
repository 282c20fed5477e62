//! The events of one CPU that a checkpoint can hold, in one list for each sort.

use syncline_clock::Time;
use syncline_event::Record;
use syncline_kernel::SocketBuffer;

use crate::Period;
use crate::cpu_event::{CpuEvent, CpuEvents, Crossing, Has, Sink, Wanted, What};
use crate::stays::Switch;

#[derive(Debug)]
pub(crate) struct Keepable {
    pub switches: Vec<Switch>,
    pub wakes: Vec<CpuEvent>,
    pub timer_starts: Vec<CpuEvent>,
    pub timer_expiries: Vec<CpuEvent>,
    pub crossings: Vec<Crossing>,
    /// Whether some crossings do not name their thread.
    pub has_anonymous_crossings: bool,
    /// How many other events there are, and of which sorts.
    pub left_out: u32,
    pub has: Has,
    /// The times of the latest event and of the latest crossing.
    latest: [Time; 2],
    is_disordered: bool,
}

impl Default for Keepable {
    fn default() -> Self {
        Self {
            switches: Vec::new(),
            wakes: Vec::new(),
            timer_starts: Vec::new(),
            timer_expiries: Vec::new(),
            crossings: Vec::new(),
            has_anonymous_crossings: false,
            left_out: 0,
            has: Has::default(),
            latest: [Period::ALWAYS.start; 2],
            is_disordered: false,
        }
    }
}

impl From<CpuEvents> for Keepable {
    fn from(all: CpuEvents) -> Self {
        let mut keepable = Self::default();
        all.events.into_iter().for_each(|event| keepable.add(Wanted::ALL, event));
        all.crossings.into_iter().for_each(|crossing| keepable.add_crossing(crossing));
        keepable
    }
}

impl Keepable {
    /// Makes it as new, but keeps its memory.
    pub fn clear(&mut self) {
        fn emptied<T>(list: &mut Vec<T>) -> Vec<T> {
            list.clear();
            std::mem::take(list)
        }
        *self = Self {
            switches: emptied(&mut self.switches),
            wakes: emptied(&mut self.wakes),
            timer_starts: emptied(&mut self.timer_starts),
            timer_expiries: emptied(&mut self.timer_expiries),
            crossings: emptied(&mut self.crossings),
            ..Self::default()
        };
    }

    /// How many events there are apart from the crossings, with those that are left out.
    pub fn count(&self) -> u32 {
        let kept =
            self.switches.len() + self.wakes.len() + self.timer_starts.len() + self.timer_expiries.len();
        kept as u32 + self.left_out
    }

    /// Events with the same time keep the order of the file.
    pub fn sort(&mut self) {
        if std::mem::take(&mut self.is_disordered) {
            self.switches.sort_by_key(|switch| switch.time);
            self.crossings.sort_by_key(|crossing| crossing.time);
            for events in [&mut self.wakes, &mut self.timer_starts, &mut self.timer_expiries] {
                events.sort_by_key(|event| event.time);
            }
        }
    }
}

impl Sink for Keepable {
    const READS_EXIT_REASONS: bool = false;

    fn reserve(&mut self, crossings: usize, others: usize) {
        self.crossings.reserve(crossings);
        self.switches.reserve(others / 2);
        for events in [&mut self.wakes, &mut self.timer_starts, &mut self.timer_expiries] {
            events.reserve(others / 2);
        }
    }

    /// One context shows that the trace has them.
    #[inline(always)]
    fn wants_context(&self, _: Wanted<'_>, what: &What) -> bool {
        !self.has.irq_flags && what.may_have_context()
    }

    #[inline(always)]
    fn add(&mut self, _: Wanted<'_>, event: CpuEvent) {
        self.has.irq_flags |= event.context.is_some();
        self.is_disordered |= event.time < std::mem::replace(&mut self.latest[0], event.time);
        match event.what {
            What::Switch { prev, next, prev_state } => {
                self.switches.push(Switch { time: event.time, record: event.record, prev, next, prev_state });
            }
            What::Wake { .. } => self.wakes.push(event),
            What::TimerStart { .. } => self.timer_starts.push(event),
            What::TimerExpiry { .. } => self.timer_expiries.push(event),
            _ => {
                self.has.note(&event.what);
                self.left_out += 1;
            }
        }
    }

    #[inline(always)]
    fn add_crossing(&mut self, crossing: Crossing) {
        self.has_anonymous_crossings |= crossing.tid.is_none();
        self.is_disordered |= crossing.time < std::mem::replace(&mut self.latest[1], crossing.time);
        self.crossings.push(crossing);
    }

    fn add_packet(&mut self, _: SocketBuffer) -> usize {
        0
    }

    fn add_listed(&mut self, _: Time, _: &Record) {}
}
