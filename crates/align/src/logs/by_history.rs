//! Places a log by what other inputs know of the wall clock.

use syncline_event::ReadError;

use super::dating::{Choice, Gaps};
use super::lines::Lines;
use super::place::place;
use super::{Examiner, LogPlace, Refused, is_on_wall_clock};
use crate::wall::{History, Worth};
use crate::{Basis, Finding};

impl Examiner<'_> {
    pub fn by_history(&mut self, log: usize) -> Result<Result<LogPlace, Refused>, ReadError> {
        let (case, gaps) = (self.case, Gaps::of(self.case, log));
        let Some(index) = self.history_for(log, &gaps) else {
            return Ok(Err(self.without_history(log, &gaps)));
        };
        let history = &self.histories[index];
        let mut lines = Lines::read(&case.traces[log])?;
        let mut finding = Finding { via: Some(history.on), ..Finding::default() };
        if history.is_utc {
            match self.date(log, &gaps, history, &mut lines) {
                Ok(None) => {}
                Ok(Some(choice)) => {
                    finding.notes.push(choice.note());
                    finding.assumptions.push("it has lines from the time of the recording".into());
                    self.choices.push((log, history.on, choice));
                }
                Err(refused) => return Ok(Err(refused)),
            }
        } else {
            finding.assumptions.push(format!("what its stamps leave out is as in {}", history.origin));
        }
        lines.number_epochs();

        let (on, is_elsewhere) = (history.on, self.names_machine_of(log, history.on) == Some(false));
        // With no dates, a log that goes back more often than its clock did holds several days.
        let steps_back = history.steps.iter().filter(|step| step.size.is_none_or(|size| size < 0)).count();
        let has_several_days = gaps.is_dateless() && lines.epochs() as usize > 1 + steps_back;
        if has_several_days {
            finding.notes.push("it has no dates and goes back, so it may hold several days".into());
        }
        let placed = place(&lines.all, history, None, self.vouches_for(history, log) && !has_several_days);
        let is_bounded = placed.runs.iter().any(|(_, chain)| chain.is_bounded());
        let clock = format!("the wall clock known from {}", history.origin);
        finding.basis = if is_bounded { Basis::Found } else { Basis::Assumed };
        finding.assumptions.push(match (is_elsewhere, is_bounded) {
            (true, _) => format!("its machine's wall clock agreed with {clock}"),
            (_, true) => format!("it was stamped by {clock}"),
            _ => format!("it was stamped by {clock}, which was not set unseen"),
        });
        if !placed.unexplained.is_empty() {
            finding.notes.push("its clock was set back by an amount that nothing gives, so the lines after that only keep their order".into());
        }
        self.histories[index].narrow(&placed.seen);
        if !is_elsewhere && !is_on_wall_clock(case, on) {
            placed.unexplained.iter().for_each(|&at| self.histories[index].lose_track(at));
        }
        Ok(Ok(LogPlace {
            on,
            same_machine: !is_elsewhere,
            runs: placed.runs,
            single: placed.single,
            second_way: None,
            finding,
        }))
    }

    /// The inputs that are on the timeline.
    fn placed(&self) -> impl Iterator<Item = usize> {
        self.case.order.iter().copied().filter(|&each| self.hearing.linked.together(each, self.anchor))
    }

    /// Whether the log's lines name the boot or the host of `input`. `None` if either names neither.
    fn names_machine_of(&self, log: usize, input: usize) -> Option<bool> {
        self.case.same_boot(log, input).or(self.case.same_hostname(log, input))
    }

    /// An input of the machine that the log names.
    fn named_by(&self, log: usize) -> Option<usize> {
        self.placed().find(|&each| self.names_machine_of(log, each) == Some(true))
    }

    /// That of the machine that the log names, else the anchor's, else any. Failing those, that of a log
    /// whose stamps leave out the same.
    fn history_for(&self, log: usize, gaps: &Gaps) -> Option<usize> {
        let mut machines = self.named_by(log).into_iter().chain([self.anchor]).chain(self.placed());
        let is_alike = |history: &History| {
            is_on_wall_clock(self.case, history.on)
                && gaps.lacks_the_same_as(&Gaps::of(self.case, history.on))
        };
        machines
            .find_map(|input| self.best_history(input))
            .or_else(|| self.histories.iter().position(is_alike))
    }

    /// Whether the history's bounds hold for this log, which they do only if one clock stamped both.
    fn vouches_for(&self, history: &History, log: usize) -> bool {
        let is_its_machine = |input: usize| self.hearing.machines.together(input, history.on);
        let is_named = self.named_by(log).is_some_and(is_its_machine);
        let is_only_machine =
            self.placed().all(|each| is_its_machine(each) || is_on_wall_clock(self.case, each));
        match history.worth {
            Worth::Watched => {
                is_named || (is_only_machine && self.names_machine_of(log, history.on).is_none())
            }
            Worth::Witnessed => is_named,
            Worth::Sampled => self.case.same_boot(log, history.on) == Some(true),
            Worth::Declared => false,
        }
    }

    /// Turns the lines' stamps into UTC. Gives what the overlap supplied for that, if anything.
    fn date(
        &self,
        log: usize,
        gaps: &Gaps,
        history: &History,
        lines: &mut Lines,
    ) -> Result<Option<Choice>, Refused> {
        let (needed, mut choice) = (gaps.options_needed().join(" and "), None);
        if !needed.is_empty() {
            let spans = self.case.traces[log].span().zip(history.readings());
            let mut choices = spans.map_or(Vec::new(), |(span, readings)| gaps.choices(span, readings));
            if choices.len() != 1 {
                let (how_many, other) =
                    (if choices.is_empty() { "no" } else { "more than one" }, self.case.name(history.on));
                let reason = format!(
                    "Its stamps are incomplete, and {how_many} way of completing them makes it overlap {other}."
                );
                return Err((reason, format!("Give {needed}.")));
            }
            choice = choices.pop();
            if let Some(sibling) =
                choice.as_ref().and_then(|choice| self.in_another_zone(log, history.on, choice))
            {
                let reason = format!(
                    "Only another zone than that of {}, which is written alike, makes it overlap the traces. It may be older, as a rotated log is.",
                    self.case.name(sibling)
                );
                return Err((reason, format!("Give {needed}.")));
            }
        }
        let undated = |why| {
            (
                format!("Its stamps give no instants: {why}."),
                "Check --log-tz, --log-year and --log-date.".into(),
            )
        };
        gaps.date(&mut lines.all, choice.as_ref()).map(|()| choice).map_err(undated)
    }

    /// A log of the same machine and layout for which the overlap gave another zone.
    fn in_another_zone(&self, log: usize, on: usize, choice: &Choice) -> Option<usize> {
        let layout = |log: usize| &self.case.traces[log].about().format_detail;
        let differs = |(other, its_on, its): &&(usize, usize, Choice)| {
            self.hearing.machines.together(on, *its_on)
                && layout(log) == layout(*other)
                && Gaps::of(self.case, log).lacks_the_same_as(&Gaps::of(self.case, *other))
                && its.zone() != choice.zone()
        };
        self.choices.iter().find(differs).map(|&(other, ..)| other)
    }

    fn without_history(&self, log: usize, gaps: &Gaps) -> Refused {
        let anchor = self.case.name(self.anchor);
        if is_on_wall_clock(self.case, self.anchor) {
            let needed = [gaps, &Gaps::of(self.case, self.anchor)].map(Gaps::options_needed).concat();
            let needed =
                std::collections::BTreeSet::from_iter(needed).into_iter().collect::<Vec<_>>().join(" and ");
            return (
                format!("Its stamps and those of {anchor} leave out different things."),
                format!("Give {needed}."),
            );
        }
        if let Some(&clocks) = self.case.order.iter().find(|&&each| self.case.is_clock_log(each)) {
            let clocks = self.case.name(clocks);
            return (
                format!("It needs {clocks}, which cannot be placed."),
                format!("See to {clocks} first."),
            );
        }
        let reason = format!(
            "{anchor} has no reading of the wall clock, and no trace shows the threads that its lines name, or their writes, at matching times."
        );
        let remedy = format!(
            "Record with `syncline clocks -o clocks.log -- COMMAND` around the tracer, or with `perf record -k mono` or `trace-cmd record --date`, or record sched:sched_switch and have each line name its thread. Or give `--offset {}=TIME`.",
            self.case.name(log)
        );
        (reason, remedy)
    }
}
