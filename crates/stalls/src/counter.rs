//! Adds the steps of one walk after another to tallies.

use std::hint::select_unpredictable;

use rustc_hash::FxHashMap;
use syncline_execution::{Cursor, HandlerId, Machine, Model, Period, State, Step, VcpuStates};

use crate::Part;
use crate::tally::{Tally, Viewpoint, part};

/// What one walk has found out about one of a vCPU's states.
#[derive(Clone, Copy, Default)]
struct Known {
    walk: u32,
    /// Into the tally.
    index: u32,
    is_exit: bool,
    is_lost: bool,
}

pub(crate) struct Counter<'m> {
    model: &'m Model,
    viewpoint: Viewpoint,
    /// The number of the current walk, from 1.
    walk: u32,
    /// By vCPU and by the number of its state. It outlives a walk, since clearing it for each task would be slow.
    known: FxHashMap<*const VcpuStates, Vec<Known>>,
    /// The entry of the latest vCPU, which is taken out of `known`. A task seldom moves to another.
    latest: (*const VcpuStates, Vec<Known>),
    tally: Tally,
}

impl<'m> Counter<'m> {
    pub fn new(model: &'m Model) -> Self {
        let (known, tally) = Default::default();
        Self {
            model,
            viewpoint: Viewpoint::Inside(0),
            walk: 0,
            known,
            latest: (std::ptr::null(), Vec::new()),
            tally,
        }
    }

    /// The tally of whatever `walk` adds.
    pub fn count(&mut self, viewpoint: Viewpoint, walk: impl FnOnce(&mut Self)) -> Tally {
        (self.viewpoint, self.walk) = (viewpoint, self.walk + 1);
        walk(self);
        std::mem::take(&mut self.tally)
    }

    /// While it runs, the handlers of `cpu` count as its interrupts. `lost` is given each slice of lost time.
    #[inline]
    pub fn add(
        &mut self,
        span: Period,
        step: &Step<'_>,
        cpu: Option<(&Machine, u32)>,
        mut lost: impl FnMut(Period),
    ) {
        let (model, viewpoint, walk, tally) = (self.model, self.viewpoint, self.walk, &mut self.tally);
        let is_lost = |state: &State| part(model, viewpoint, state).is_some_and(|part| part != Part::Queued);
        let handlers = || cpu.map(|(machine, cpu)| machine.interrupts_of(cpu).cursor(span.start));
        let states = match step {
            &Step::OnVcpu(states) => states,
            Step::In(state) => {
                tally.add(span, state);
                if let State::Running = state {
                    tally.interrupts += handlers().map_or(0, |mut it| time_in_handlers(&mut it, span));
                } else if is_lost(state) {
                    lost(span);
                }
                return;
            }
        };
        if !std::ptr::eq(self.latest.0, states) {
            let known = self.known.remove(&std::ptr::from_ref(states));
            let known = known.unwrap_or_else(|| vec![Known::default(); states.distinct().len()]);
            self.known.extend([std::mem::replace(&mut self.latest, (states, known))]);
        }
        let known = &mut self.latest.1[..];
        let (mut cursor, mut previous, mut first) = (None, tally.index_until(span.start), None);
        for (span, (number, exit)) in states.numbered(span) {
            let known = &mut known[number as usize];
            if known.walk != walk {
                let state = &states.distinct()[number as usize];
                let is_exit = matches!(state, State::Hypervisor { .. });
                let index = tally.index_of(state, is_exit.then_some(exit.into())) as u32;
                *known = Known { walk, index, is_exit, is_lost: is_lost(state) };
            }
            let index = known.index as usize;
            let exit = select_unpredictable(known.is_exit, Some(exit.into()), None);
            tally.add_after(previous, index, span.length(), exit);
            (first, previous) = (first.or(Some(index)), Some(index));
            if known.is_lost {
                lost(span);
            } else if number == VcpuStates::RUNNING
                && let Some(handlers) = cursor.get_or_insert_with(handlers)
            {
                tally.interrupts += time_in_handlers(handlers, span);
            }
        }
        first.zip(previous).into_iter().for_each(|ends| tally.set_ends(span, ends.into()));
    }
}

#[inline(always)]
pub(crate) fn time_in_handlers(handlers: &mut Cursor<'_, Option<HandlerId>>, span: Period) -> u64 {
    let mut sum = 0;
    handlers.visit(span, |span, handler| sum += if handler.is_some() { span.length() } else { 0 });
    sum
}
