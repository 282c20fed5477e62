//! A trace's kept events at about 15 bytes each, a sixth of what its cells take.
//!
//! They wait like this while the aligner works, which is when a command needs most memory.

use rustc_hash::FxHashMap;
use syncline_clock::Packed;

use crate::cpu_event::{CpuEvent, Crossing, What};
use crate::kept::{Kept, Key};
use crate::stays::SwitchPair;

/// The fields of an event that vary most: its time, its record, its CPU, and four that depend on its sort.
type Numbers = [i64; 7];

#[derive(Debug, Default)]
pub(crate) struct PackedKept {
    /// The events with 0 for their [`Numbers`]. Few of them differ.
    templates: Vec<(Key, Kept)>,
    templates_by_key: FxHashMap<Key, Vec<usize>>,
    /// One for each sort of event, so that a column holds alike numbers.
    tables: [Table; 5],
}

#[derive(Debug, Default)]
struct Table {
    templates: Packed<64>,
    columns: [Packed<64>; 7],
}

impl PackedKept {
    pub fn push(&mut self, key: Key, mut kept: Kept) {
        let mut numbers = Numbers::default();
        swap_numbers(&mut kept, &mut numbers);
        let known = self.templates_by_key.entry(key).or_default();
        let template = known.iter().copied().find(|&it| self.templates[it].1 == kept).unwrap_or_else(|| {
            known.push(self.templates.len());
            self.templates.push((key, kept));
            self.templates.len() - 1
        });
        let table = &mut self.tables[match key {
            Key::Cpu(_) | Key::Entered(_) | Key::Left(_) => 0,
            Key::Wake(..) => 1,
            Key::Crossing(_) => 2,
            Key::TimerStart(_) => 3,
            Key::TimerExpiry(_) | Key::AnyTimerExpiry => 4,
        }];
        table.templates.push(template as i64);
        table.columns.iter_mut().zip(numbers).for_each(|(column, number)| column.push(number));
    }

    /// Those of one key come in the order in which they were pushed.
    pub fn iter(&self) -> impl Iterator<Item = (Key, Kept)> {
        self.tables.iter().flat_map(move |table| {
            table.templates.iter().enumerate().map(move |(row, template)| {
                let (key, mut kept) = self.templates[template as usize];
                swap_numbers(&mut kept, &mut table.columns.each_ref().map(|column| column.at(row)));
                (key, kept)
            })
        })
    }
}

/// Takes an event's numbers out, or puts them back.
fn swap_numbers(kept: &mut Kept, [at, index, on, thread, first, second, third]: &mut Numbers) {
    match kept {
        Kept::PairStart(pair) | Kept::PairEnd(pair) => {
            let SwitchPair { cpu, span, record, entered, left, .. } = pair;
            swap([(&mut span.start.0, at), (&mut span.end.0, first)]);
            swap([(record, index), (cpu, on)]);
            swap([(entered, thread), (left, second)]);
        }
        Kept::Crossing(Crossing { time, cpu, position: (block, record), .. }) => {
            swap([(&mut time.0, at)]);
            swap([(record, index), (cpu, on), (block, first)]);
        }
        Kept::Event(cpu, CpuEvent { time, tid, record, what, .. }) => {
            swap([(&mut time.0, at)]);
            swap([(record, index), (cpu, on)]);
            swap(tid.as_mut().map(|tid| (tid, thread)));
            match what {
                What::Wake { target_cpu: Some(target), .. } => swap([(target, first)]),
                What::TimerStart { due, deadline, .. } => swap([(due, first), (deadline, second)]),
                What::TimerExpiry { timer, now, age } => {
                    swap([(now, first)]);
                    swap(age.as_mut().map(|age| (age, second)));
                    (*timer, *third) = (third.cast_unsigned(), timer.cast_signed());
                }
                _ => {}
            }
        }
    }
}

/// Each number is 0 or came from such a field, so it fits.
fn swap<'a, T>(pairs: impl IntoIterator<Item = (&'a mut T, &'a mut i64)>)
where
    T: Copy + Default + Into<i64> + TryFrom<i64> + 'a,
{
    for (field, number) in pairs {
        (*field, *number) = (T::try_from(*number).unwrap_or_default(), (*field).into());
    }
}

#[cfg(test)]
mod tests {
    use syncline_clock::Time;
    use syncline_event::IrqContext;
    use syncline_kernel::{ExitReason, TaskState};

    use super::*;
    use crate::Period;

    #[test]
    fn every_event_comes_back_and_few_templates_are_stored() {
        let of_step = |step: u32| {
            let (time, cpu, tid) = (Time(i64::from(step) * 7919 - 9), step % 3, step.cast_signed() - 5);
            let span = Period::new(time, Time(time.0 + 11));
            let pair =
                SwitchPair { cpu, span, record: step, entered: tid, left: 7, state: TaskState::Blocked };
            let exit = step.is_multiple_of(2).then_some(ExitReason::IDLE);
            let event = |what| {
                let context = Some(IrqContext::Task);
                Kept::Event(cpu, CpuEvent { time, tid: exit.map(|_| tid), record: step, context, what })
            };
            let expiry =
                What::TimerExpiry { timer: u64::MAX - u64::from(step), now: -time.0, age: Some(step) };
            [
                (Key::Left(7), Kept::PairEnd(pair)),
                (Key::Wake(7, 0), event(What::Wake { tid: 7, stage: None, target_cpu: Some(step) })),
                (
                    Key::Crossing(7),
                    Kept::Crossing(Crossing { time, exit, cpu, tid: Some(7), position: (step, 4) }),
                ),
                (Key::TimerStart(1), event(What::TimerStart { timer: 1, due: i64::MIN, deadline: time.0 })),
                (Key::AnyTimerExpiry, event(expiry)),
            ]
        };
        let (mut packed, steps) = (PackedKept::default(), Vec::from_iter((0..300).map(of_step)));
        steps.iter().flatten().for_each(|&(key, kept)| packed.push(key, kept));
        assert!(packed.iter().eq((0..5).flat_map(|sort| steps.iter().map(move |step| step[sort]))));
        assert_eq!(packed.templates.len(), 9);
    }
}
