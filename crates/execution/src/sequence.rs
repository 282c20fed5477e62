//! The part of a trace's summary that depends on the order of each CPU's events.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Time;
use syncline_event::Tid;
use syncline_kernel::{ExitReason, TaskState};

use crate::Period;
use crate::checkpoints::{Cells, by_cell, thin};
use crate::cpu_event::{CpuEvent, Crossing, What};
use crate::keepable::Keepable;
use crate::kept::{Kept, Key};
use crate::slots::Slots;
use crate::stays::{Switch, SwitchPair};

const USUAL_KEPT_OF_A_BLOCK: usize = 128;

#[derive(Debug)]
pub(crate) struct Sequence {
    pub cells: Cells,
    /// The pairs of switches that end a thread's life, and those at the ends of each CPU.
    pub always_kept: Vec<SwitchPair>,
    pub disagreeing: Vec<SwitchPair>,
    /// How many switches there are, and from the first to the last.
    pub switches: (u64, Option<Period>),
    /// How long each thread ran between two switches that agree.
    pub time_on_cpus: FxHashMap<Tid, u64>,
    pub switch_slots: Slots,
    pub crossing_slots: Slots,
    /// Whether some CPU's blocks came out of order, which makes all of the above useless.
    pub is_disordered: bool,
    /// For each CPU, its latest switch, and the crossings since then whose thread is not known yet.
    latest: BTreeMap<u32, (Switch, Vec<Crossing>)>,
}

/// Consecutive events of one CPU, thinned.
#[derive(Debug, Default)]
pub(crate) struct Excerpt {
    kept: Vec<(Key, Kept)>,
    /// How many events each cell has, by the time of one.
    counts: Vec<(Time, u64)>,
    deaths: Vec<SwitchPair>,
    disagreeing: Vec<SwitchPair>,
    /// The records of the first switches of those.
    before_disagreement: Vec<u32>,
    /// How many there are, the first and the last.
    switches: Option<(u64, Switch, Switch)>,
    /// The CPUs that threads were woken on or moved to.
    pub targets: FxHashSet<u32>,
    time_on_cpus: FxHashMap<Tid, u64>,
    switch_slots: Slots,
    crossing_slots: Slots,
}

impl Excerpt {
    /// A cell is 2 to the power of `shift` long. `around` is the time of one of the events.
    pub fn of(cpu: u32, events: &mut Keepable, around: Time, shift: u32) -> Self {
        events.sort();
        let Keepable { switches, wakes, timer_starts, timer_expiries, crossings, .. } = events;
        let pairs: Vec<_> = switches.array_windows().map(|&[a, b]| SwitchPair::new(cpu, a, b)).collect();
        if events.has_anonymous_crossings {
            for crossing in crossings.iter_mut().filter(|crossing| crossing.tid.is_none()) {
                let next = switches.get(switches.partition_point(|switch| switch.time <= crossing.time));
                crossing.tid = next.map(|it| it.prev).or(switches.last().map(|it| it.next));
            }
        }
        let mut excerpt = Self {
            deaths: pairs.iter().filter(|pair| pair.state == TaskState::Dead).copied().collect(),
            disagreeing: pairs.iter().filter(|pair| pair.disagrees()).copied().collect(),
            before_disagreement: (switches.iter().zip(&pairs))
                .filter_map(|(first, pair)| pair.disagrees().then_some(first.record))
                .collect(),
            switches: switches.first().zip(switches.last()).map(|(&a, &b)| (switches.len() as u64, a, b)),
            ..Self::default()
        };
        pairs.iter().for_each(|pair| add_time_on_cpu(&mut excerpt.time_on_cpus, pair));
        for wake in &*wakes {
            if let What::Wake { target_cpu: Some(target), .. } = wake.what {
                excerpt.targets.insert(target);
            }
        }
        let kept = &mut excerpt.kept;
        kept.reserve(USUAL_KEPT_OF_A_BLOCK);
        let (start, end) = (|pair: &SwitchPair| pair.span.start, |pair: &SwitchPair| pair.span.end);
        thin(&pairs, shift, start, Key::of_entered, |key, it| kept.push((key, Kept::PairStart(*it))));
        let mut keep_end = |key, pair: &SwitchPair| kept.push((key, Kept::PairEnd(*pair)));
        thin(&pairs, shift, end, Key::of_left, &mut keep_end);
        thin(&pairs, shift, end, |_| Some(Key::Cpu(cpu)), keep_end);
        let mut keep = |key, event: &CpuEvent| kept.push((key, Kept::Event(cpu, *event)));
        let time = |event: &CpuEvent| event.time;
        thin(wakes, shift, time, Key::of_event, &mut keep);
        thin(timer_starts, shift, time, Key::of_event, &mut keep);
        thin(timer_expiries, shift, time, Key::of_event, &mut keep);
        thin(timer_expiries, shift, time, |_| Some(Key::AnyTimerExpiry), keep);
        let key = |it: &Crossing| Some(Key::Crossing(it.tid.unwrap_or(0)));
        thin(crossings, shift, |it| it.time, key, |key, it| kept.push((key, Kept::Crossing(*it))));

        let counts = &mut excerpt.counts;
        count_by_cell(crossings, shift, |it| it.time, counts);
        count_by_cell(switches, shift, |it| it.time, counts);
        for events in [wakes, timer_starts, timer_expiries] {
            count_by_cell(events, shift, time, counts);
        }
        // The events that were left out are taken to be spread like the others.
        let (counted, mut left_out) = (counts.iter().map(|it| it.1).sum::<u64>(), u64::from(events.left_out));
        for (_, count) in counts.iter_mut() {
            let share = *count * u64::from(events.left_out) / counted;
            (*count, left_out) = (*count + share, left_out - share);
        }
        counts.push((around, left_out));
        excerpt.switch_slots.mark(switches, |switch| switch.time);
        excerpt.crossing_slots.mark(crossings, |crossing| crossing.time);
        excerpt
    }

    /// Adds the reasons of VM exits, which decoding for a summary leaves out. `reason` is given the index of a record.
    pub fn complete(&mut self, reason: impl Fn(usize) -> Option<ExitReason>) {
        self.kept.retain_mut(|(_, kept)| match kept {
            Kept::Crossing(Crossing { exit: exit @ Some(_), position, .. }) => {
                *exit = reason(position.1 as usize);
                exit.is_some()
            }
            _ => true,
        });
    }

    pub fn has_switch(&self) -> bool {
        self.switches.is_some()
    }

    /// The records that may have the last name of a thread.
    pub fn naming_records(&self) -> impl Iterator<Item = usize> {
        let kept = self.kept.iter().filter_map(|(key, kept)| match (key, kept) {
            (Key::Left(_), Kept::PairEnd(pair)) => Some(pair.record),
            (Key::Wake(..), Kept::Event(_, event)) => Some(event.record),
            _ => None,
        });
        let ends = self.switches.iter().flat_map(|(_, first, last)| [first.record, last.record]);
        kept.chain(ends).chain(self.before_disagreement.iter().copied()).map(|record| record as usize)
    }
}

impl Sequence {
    pub fn new(cells: Cells) -> Self {
        Self {
            cells,
            always_kept: Vec::new(),
            disagreeing: Vec::new(),
            switches: (0, None),
            time_on_cpus: FxHashMap::default(),
            switch_slots: Slots::default(),
            crossing_slots: Slots::default(),
            is_disordered: false,
            latest: BTreeMap::new(),
        }
    }

    /// Each CPU's excerpts must come in order.
    pub fn add(&mut self, cpu: u32, mut excerpt: Excerpt) {
        if let Some((count, first, last)) = excerpt.switches {
            let span = Period::new(first.time, last.time);
            self.switches = (self.switches.0 + count, Some(self.switches.1.map_or(span, |it| it.hull(span))));
            self.close_pair(cpu, first);
            self.latest.insert(cpu, (last, Vec::new()));
        }
        excerpt.kept.retain(|(_, kept)| match *kept {
            Kept::Crossing(crossing) if crossing.tid.is_none() => {
                self.latest.entry(cpu).or_insert((Switch::BEFORE_ALL, Vec::new())).1.push(crossing);
                false
            }
            _ => true,
        });
        self.cells.keep_all(&excerpt.kept);
        excerpt.counts.into_iter().for_each(|(time, events)| self.cells.count(time, events));
        for (tid, time) in excerpt.time_on_cpus {
            let sum = self.time_on_cpus.entry(tid).or_default();
            *sum = sum.saturating_add(time);
        }
        self.always_kept.extend(excerpt.deaths);
        self.disagreeing.extend(excerpt.disagreeing);
        self.switch_slots.add(&excerpt.switch_slots);
        self.crossing_slots.add(&excerpt.crossing_slots);
        self.cells.grow();
    }

    /// Pairs `next` with the CPU's latest switch.
    fn close_pair(&mut self, cpu: u32, next: Switch) {
        let (latest, crossings) = self.latest.remove(&cpu).unwrap_or((Switch::BEFORE_ALL, Vec::new()));
        let pair = SwitchPair::new(cpu, latest, next);
        if pair.span == Period::ALWAYS {
            return;
        }
        add_time_on_cpu(&mut self.time_on_cpus, &pair);
        self.is_disordered |= next.time < latest.time;
        self.disagreeing.extend(pair.disagrees().then_some(pair));
        if pair.is_at_an_end() || pair.state == TaskState::Dead {
            self.always_kept.push(pair);
        } else {
            Kept::of_pair(pair).for_each(|(key, kept)| self.cells.keep(key, kept));
        }
        let tid = if next.time == Switch::AFTER_ALL.time { pair.entered } else { pair.left };
        for crossing in crossings {
            self.cells.keep(Key::Crossing(tid), Kept::Crossing(Crossing { tid: Some(tid), ..crossing }));
        }
    }

    /// Call it after the last excerpt.
    pub fn finish(&mut self) {
        while let Some(&cpu) = self.latest.keys().next() {
            self.close_pair(cpu, Switch::AFTER_ALL);
        }
        self.cells.pack();
    }
}

fn add_time_on_cpu(times: &mut FxHashMap<Tid, u64>, pair: &SwitchPair) {
    if pair.left != 0 && pair.left == pair.entered {
        let sum = times.entry(pair.left).or_default();
        *sum = sum.saturating_add(pair.span.length());
    }
}

fn count_by_cell<T>(items: &[T], shift: u32, time: impl Fn(&T) -> Time, counts: &mut Vec<(Time, u64)>) {
    counts.extend(by_cell(items, shift, &time).map(|cell| (time(&cell[0]), cell.len() as u64)));
}
