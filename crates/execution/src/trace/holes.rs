//! When a trace does not show what its CPUs ran.

use std::collections::BTreeSet;

use syncline_align::Aligned;
use syncline_clock::{Interval, Time};
use syncline_event::ReadError;
use syncline_kernel::PauseSearch;

use super::Trace;
use crate::Period;
use crate::cpu_event::Wanted;
use crate::decode::clamped;
use crate::pipeline::Cores;
use crate::reader::Reader;
use crate::stays::{CpuCoverage, Loss, Stay, Switch};
use crate::track::Holes;

impl Trace {
    /// The trace has `count` switches during `all`. Only the parts in which a pause is possible are read.
    pub(super) fn find_pauses(
        &self,
        reader: Reader<'_>,
        (count, all): (u64, Period),
        window_events: u64,
    ) -> Result<Vec<Period>, ReadError> {
        let interval = |period: Period| Interval::new(period.start.0, period.end.0);
        let disagreeing = self.irregular_pairs.iter().filter(|pair| pair.disagrees());
        let search = PauseSearch::new(count, interval(all), disagreeing.map(|pair| interval(pair.span)));
        let suspects =
            Period::united(search.suspects().iter().map(|it| Period::new(Time(it.start), Time(it.end + 1))));
        let periods = self.checkpoints.pieces(window_events).into_iter().filter_map(|piece| {
            suspects.iter().map(|it| it.overlap(piece)).filter(|it| !it.is_empty()).reduce(Period::hull)
        });
        let mut error = None;
        let switches = periods.map_while(|period| {
            let (cpus, _) = self
                .read_events(reader, &self.reaches(period), Wanted::LEAST, Cores::All)
                .map_err(|it| error = Some(it))
                .ok()?;
            let switches = cpus.values().flat_map(|cpu| cpu.events.iter().filter_map(Switch::of));
            let mut times: Vec<i64> =
                switches.filter(|it| period.contains(it.time)).map(|it| it.time.0).collect();
            times.sort_unstable();
            Some(times)
        });
        let pauses = search.pauses(switches.flatten()).into_iter();
        error.map_or_else(|| Ok(pauses.map(|it| Period::new(Time(it.start), Time(it.end))).collect()), Err)
    }

    /// Works out the holes anew, given that nothing was traced during `untraced` either.
    pub fn set_untraced(&mut self, reader: Reader<'_>, untraced: &[Period]) {
        let Aligned { survey, placement, .. } = reader.aligned;
        let declared = survey.losses.iter().map(|loss| {
            let place = |stamp| clamped(placement.place(loss.ordinal, loss.cpu, stamp).time);
            Loss { cpu: loss.cpu, after: loss.after.map(place), before: loss.before.map(place) }
        });
        let untraced = untraced.iter().map(|it| Loss {
            cpu: None,
            after: Some(clamped(it.start)),
            before: Some(clamped(it.end)),
        });
        let (losses, span): (Vec<Loss>, _) = (declared.chain(untraced).collect(), self.span);
        let period = |it: &Loss| Period::new(it.after.unwrap_or(span.start), it.before.unwrap_or(span.end));
        self.lost = losses.iter().map(|loss| (loss.cpu, period(loss))).collect();
        self.lost_anywhere = Holes::new(self.lost.iter().map(|&(_, span)| span));
        // A file that was cut short can lack the end of one CPU's events only.
        let whole = reader.source.about().notices.is_empty().then_some(span);
        let switching = self.switching_cpus();
        self.lone_stays.clear();
        for (&number, cpu) in &mut self.cpus {
            let own: Vec<Loss> =
                losses.iter().filter(|it| it.cpu.is_none_or(|its| its == number)).copied().collect();
            cpu.coverage = CpuCoverage::new(cpu.portions.span(), whole, &own, &self.pauses);
            cpu.losses = own.iter().map(|loss| period(loss).start).collect();
            cpu.losses.sort_unstable();
            let is_lone = own.is_empty() && !switching.is_empty() && !switching.contains(&number);
            if let Some(tid) = cpu.only_thread.filter(|_| is_lone) {
                let span = whole.unwrap_or(cpu.portions.span());
                self.lone_stays.push(Stay { tid, span, cpu: number, switched_in: false, switched_out: None });
            }
        }
    }

    fn switching_cpus(&self) -> BTreeSet<u32> {
        self.irregular_pairs.iter().map(|pair| pair.cpu).collect()
    }

    /// When it is not known what some CPU ran. The time between two losses with no switch between them is
    /// missing from these, and is among the holes of a [`Part`].
    pub fn holes(&self) -> impl Iterator<Item = Period> {
        let switching = self.switching_cpus();
        let of_pairs = self.irregular_pairs.iter().map(|pair| self.cpus[&pair.cpu].coverage.hole(pair));
        let lost = self.lost.iter().filter(move |(cpu, _)| cpu.is_none_or(|cpu| switching.contains(&cpu)));
        let around_lone = self.lone_stays.iter().flat_map(|stay| stay.span.outside());
        let unrecorded = lost.map(|&(_, span)| span).chain(self.pauses.iter().copied());
        of_pairs.chain(unrecorded).chain(around_lone).chain(self.span.outside())
    }

    /// When it recorded nothing, on at least one CPU.
    pub fn blind(&self) -> impl Iterator<Item = Period> {
        self.lost.iter().map(|&(_, span)| span).chain(self.span.outside())
    }
}
