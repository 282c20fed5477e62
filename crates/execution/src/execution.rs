//! Builds the model of any period from the inputs and their index.

use std::ops::Range;

use syncline_align::Alignment;
use syncline_clock::Time;
use syncline_event::{Input, ReadError, Tid};

use crate::indexing::FEWEST_WINDOW_EVENTS;
use crate::pipeline::{Cores, map_in_order};
use crate::reader::Reader;
use crate::window::{Extent, Unsettled};
use crate::{Detail, Index, Model, Period};

/// How many more events a window may read on each side to settle its period, if that is more than a window has.
const MOST_MARGIN_EVENTS: u64 = 1 << 20;
/// So many windows are in memory at once, at most.
const MOST_WINDOWS: usize = 8;
/// With so many, a thread that builds each of its windows alone is seldom idle at the end.
const WINDOWS_PER_THREAD: usize = 4;

/// Gives the [`Model`] of any period, in memory that follows that period and not the recording's length.
#[derive(Clone, Copy)]
pub struct Execution<'a> {
    pub inputs: &'a [Input],
    pub alignment: &'a Alignment,
    pub(crate) index: &'a Index,
    only_machine: Option<usize>,
    pub(crate) detail: Detail<'a>,
    /// Those that build one window.
    pub(crate) cores: Cores,
}

impl<'a> Execution<'a> {
    /// `index` must have been built from the same inputs and alignment.
    pub fn new(inputs: &'a [Input], alignment: &'a Alignment, index: &'a Index) -> Self {
        Self { inputs, alignment, index, only_machine: None, detail: Detail::ALL, cores: Cores::All }
    }

    /// Its windows have only these parts, and so take less time. At first they have all.
    pub fn with_detail(self, detail: Detail<'a>) -> Self {
        Self { detail, ..self }
    }

    /// The machines, tasks and guests, which are the same in every window. Its tracks are empty.
    pub fn outline(self) -> &'a Model {
        &self.index.outline
    }

    /// About how long the threads with this id ran in the whole recording. It may include time that was lost.
    pub fn time_on_cpus(self, machine: usize, tid: Tid) -> u64 {
        let own = &self.index.machines[machine];
        own.switching.and_then(|input| own.traces[&input].time_on_cpus.get(&tid)).map_or(0, |&time| time)
    }

    /// Its windows leave the tracks of all other machines empty.
    pub(crate) fn of_machine(self, machine: usize) -> Self {
        Self { only_machine: Some(machine), ..self }
    }

    pub(crate) fn reader(self, input: usize) -> Reader<'a> {
        Reader::new(self.inputs, self.alignment, input)
    }

    /// The model of `period`, which says of that time what the model of all time would.
    pub fn window(self, period: Period) -> Result<Model, ReadError> {
        let (index, mut wanted) = (self.index, period);
        let mut margin = self.events_during(period).min(index.window_events) / 8 + 1;
        loop {
            let (model, detailed, unsettled) = self.read(period, wanted)?;
            let mut wider = wanted;
            if unsettled.earlier && detailed.start > Period::ALWAYS.start {
                wider.start = index.earlier(detailed.start, margin);
            }
            if unsettled.later && detailed.end < Period::ALWAYS.end {
                wider.end = index.later(detailed.end, margin);
            }
            if wider == wanted || margin > MOST_MARGIN_EVENTS.max(index.window_events) {
                return Ok(model);
            }
            wanted = wider;
            margin =
                4 * margin.max(self.events_during(wanted).saturating_sub(self.events_during(period)) / 2);
        }
    }

    /// With the time of which all events were read. That includes `wanted`, which includes `period`.
    fn read(self, period: Period, wanted: Period) -> Result<(Model, Period, Unsettled), ReadError> {
        let (index, mut model) = (self.index, Model { period, ..self.outline().clone() });
        let is_read = |machine: usize| self.only_machine.is_none_or(|only| only == machine);
        let details = index
            .machines
            .iter()
            .enumerate()
            .filter(|&(it, _)| is_read(it))
            .map(|(_, it)| it.detailed(wanted));
        let extent = Extent { period, detailed: details.fold(Period::ALWAYS, Period::overlap) };
        let machines =
            model.machines.iter_mut().zip(&index.machines).enumerate().filter(|&(it, _)| is_read(it));
        let mut unsettled = Unsettled::default();
        for doubts in self.cores.map(machines, |(_, (machine, own))| own.fill(machine, self, wanted, extent))
        {
            unsettled |= doubts?;
        }
        for guest in 0..model.machines.len() {
            if model.machines[guest].parent.is_some() && self.only_machine.is_none() && self.detail.walks {
                unsettled |= model.charge_wakeups(guest, extent);
            }
        }
        Ok((model, extent.detailed, unsettled))
    }

    /// About how many events the model of `period` is made of.
    fn events_during(self, period: Period) -> u64 {
        self.index.events_before(period.end).saturating_sub(self.index.events_before(period.start))
    }

    /// A time that is about one window of a sweep before `time`.
    pub fn a_window_before(self, time: Time) -> Time {
        self.index.earlier(time, self.index.window_events)
    }

    /// Likewise after `time`.
    pub fn a_window_after(self, time: Time) -> Time {
        self.index.later(time, self.index.window_events)
    }

    /// A period from a little before `time` to a little after it, whose model is quickly built.
    pub fn briefly_around(self, time: Time) -> Period {
        let events = self.index.window_events.min(FEWEST_WINDOW_EVENTS);
        Period::new(self.index.earlier(time, events), self.index.later(time, events))
    }

    /// Calls `work` for windows that cover `periods`, several at once, and `fold` with each result in order of time.
    ///
    /// `periods` are in order and apart from each other. `work` is given those parts of them that its window is for.
    pub fn sweep<T: Send, E: From<ReadError> + Send>(
        self,
        periods: &[Period],
        work: impl Fn(&Model, &[Period]) -> Result<T, E> + Sync,
        fold: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut pieces = Vec::new();
        for mut rest in periods.iter().copied() {
            while !rest.is_empty() {
                let end = self.a_window_after(rest.start).min(rest.end);
                pieces.push(Period::new(rest.start, end));
                rest.start = end;
            }
        }
        let work =
            |model: &Model, own: Range<usize>| work(model, &Period::united(pieces[own].iter().copied()));
        self.visit_whole(&pieces, work, fold)
    }

    /// Like [`sweep`](Self::sweep), but each period lies whole in one window, however long it is.
    ///
    /// `periods` are in order of their starts, and may overlap. `work` is given the indices of those in its window.
    pub fn visit_whole<T: Send, E: From<ReadError> + Send>(
        self,
        periods: &[Period],
        work: impl Fn(&Model, Range<usize>) -> Result<T, E> + Sync,
        mut fold: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let (most, mut windows) = (self.index.window_events, Vec::<(Period, Range<usize>)>::new());
        for (number, &period) in periods.iter().enumerate() {
            let can_join = |hull: Period| {
                self.events_during(Period::new(hull.end, period.start)) <= most / 4
                    && (self.events_during(hull.hull(period)) <= most || period.end <= hull.end)
            };
            match windows.last_mut().filter(|(hull, _)| can_join(*hull)) {
                Some((hull, numbers)) => (*hull, numbers.end) = (hull.hull(period), number + 1),
                None => windows.push((period, number..number + 1)),
            }
        }
        let threads = rayon::current_num_threads();
        // One more than there are threads, so that none is idle while the oldest result is awaited.
        let at_once = (threads + 1).min(MOST_WINDOWS);
        let has_plenty = at_once > threads && windows.len() >= WINDOWS_PER_THREAD * threads;
        let last = windows.last().map(|(_, own)| own.clone());
        let work = |(period, own): (Period, Range<usize>)| {
            let cores = if has_plenty && Some(&own) != last.as_ref() { Cores::One } else { self.cores };
            work(&Self { cores, ..self }.window(period)?, own)
        };
        map_in_order(windows, at_once, work, |result| fold(result?))
    }

    /// As [`Model::error`], for any period.
    pub fn error(self, machine: usize, period: Period) -> Result<Option<u64>, ReadError> {
        let mut levels = std::iter::successors(Some(machine), |&it| self.alignment.machines[it].parent);
        let is_exact = |input: &usize| self.reader(*input).is_exact;
        if levels.all(|level| self.index.machines[level].traces.keys().all(is_exact)) {
            return Ok(Some(0));
        }
        let sparse = self.with_detail(Detail::LEAST);
        if period.is_empty() {
            return Ok(sparse.window(period)?.error(machine, &[period]));
        }
        let mut worst = Some(0);
        sparse.sweep(
            &[period],
            |model, periods| Ok::<_, ReadError>(model.error(machine, periods)),
            |error| {
                worst = worst.zip(error).map(|(a, b)| a.max(b));
                Ok(())
            },
        )?;
        Ok(worst)
    }
}
