//! Finds the history that each log's clock belongs to, and what turns its stamps into UTC.

use jiff::tz::{Offset, TimeZone};
use rustc_hash::FxHashMap;
use syncline_clock::{Chain, Curve, Interval, Link, Ticks};
use syncline_event::{ClockKind, QUARTER_HOUR, Undated};

use super::dating::{Choice, Gaps, Shifts, may_change_offset};
use super::histories;
use super::history::{History, Origin, READINGS_AGREE, WallEpoch};
use crate::epochs::Epochs;
use crate::graph::Graph;
use crate::ids::{ClockId, InputId};
use crate::inputs::{Inputs, Trace};
use crate::remark::{Remark, Says};

pub(crate) struct WallSurvey {
    pub histories: Vec<History>,
    pub dated: FxHashMap<InputId, Result<Dated, Undatable>>,
    /// If a log is the timeline: its clocks, each with the step to the time as written, which runs on through a
    /// change of daylight saving.
    pub timeline: Vec<(ClockId, Chain)>,
    /// An input of the machine that a log is taken to be from, if nothing says which.
    pub anchor: InputId,
    /// The inputs that are linked with it, apart from logs that a wall clock stamped. Also the clock logs of
    /// machines that exchanged messages.
    pub placed: Vec<InputId>,
}

#[derive(Default)]
pub(crate) struct Dated {
    /// The index of the history to place it by, if its own lines leave anything for one to add.
    pub history: Option<usize>,
    pub shifts: Shifts,
    /// The options that would replace what only the overlap has supplied.
    pub guessed: Vec<&'static str>,
    pub assumptions: Vec<Remark>,
    pub notes: Vec<Remark>,
}

pub(crate) enum Undatable {
    NoHistory,
    /// No way of completing its stamps overlaps this input, or more than one.
    Overlaps {
        with: InputId,
        ways: usize,
    },
    /// It overlaps only in another zone than this log, which is written alike.
    OtherZoneThan(InputId),
    Invalid(Undated),
}

#[derive(Debug, displaydoc::Display)]
enum Said {
    /// its timestamps are taken to be {0}, because that makes it overlap the traces
    ByOverlap(Choice),
    /// its timestamps are {0}, judging by the events that its lines were matched with
    ByMatch(Choice),
    /// its timestamps are in its machine's time zone, which {0} recorded
    MachineZone(String),
    /// {0} recorded only an offset from UTC, and some zones with that offset change it at that time
    OffsetMayChange(String),
    /// the time zone or date that its timestamps lack is the same as in {0}
    AsIn(String),
    /// its time zone is wrong: its timestamps are {0} h {1} the trace's own time of day, which is used instead
    WrongZone(f64, &'static str),
    /// its timestamps are incomplete, so it gives no time of day without {0}
    Incomplete(String),
    /// it has no time of day: {0}
    NoTimeOfDay(Undated),
}

impl Says for Said {}

struct Surveyor<'a> {
    inputs: &'a Inputs<'a>,
    graph: &'a Graph,
    survey: WallSurvey,
    /// Each log whose zone was supplied, the input that it was dated against, and that zone.
    zones: Vec<(InputId, InputId, Option<Offset>)>,
}

impl WallSurvey {
    pub fn of(inputs: &Inputs<'_>, graph: &Graph, anchor: InputId) -> Self {
        let mut placed =
            inputs.such(|trace| !trace.is_wall_stamped() || std::ptr::eq(trace.input, inputs[anchor].input));
        let mut with_messages = inputs.such(|trace| trace.is_wall_stamped());
        with_messages.retain(|&input| graph.has_only_messages(input));
        let is_reached = |clock_log: &Trace<'_>| {
            clock_log.is_clock_log()
                && with_messages.iter().any(|&it| inputs[it].same_machine(clock_log) == Some(true))
        };
        placed.retain(|&input| graph.linked.together(input, anchor) || is_reached(&inputs[input]));
        let histories = histories::declared(inputs, graph);
        let survey = Self { histories, dated: FxHashMap::default(), timeline: Vec::new(), anchor, placed };
        let mut surveyor = Surveyor { inputs, graph, survey, zones: Vec::new() };
        if inputs[anchor].is_wall_stamped() {
            surveyor.as_timeline(anchor);
        }
        let on_wall_clock = inputs.such(|trace| trace.pace.kind == ClockKind::Realtime && !trace.is_kernel());
        // What the matched logs show of the clock helps the others.
        on_wall_clock
            .iter()
            .filter(|&&log| inputs[log].is_wall_stamped())
            .for_each(|&log| _ = surveyor.date_matched(log));
        for log in on_wall_clock {
            // Messages may have placed it, but its own machine's clock log does so more closely.
            let is_open = !graph.linked.together(log, anchor)
                || (graph.has_only_messages(log) && surveyor.survey.named_by(inputs, log).is_some());
            if is_open && !surveyor.survey.dated.contains_key(&log) {
                let dated = surveyor.date_by_history(log);
                surveyor.survey.dated.insert(log, dated);
            }
        }
        surveyor.survey
    }

    /// Whether the wall clock is to place `log` even with no bound. Of inputs that messages join, it places only one,
    /// so that they keep their order.
    pub fn may_claim(&self, inputs: &Inputs<'_>, graph: &Graph, log: InputId) -> bool {
        let is_dated = |each: &&InputId| self.dated.get(each).is_some_and(Result::is_ok);
        let rank = |each: InputId| inputs.order.iter().position(|&other| other == each);
        let first = || {
            let dated = graph.linked.of(log).iter().filter(is_dated).copied();
            dated.min_by_key(|&each| (self.named_by(inputs, each).is_none(), rank(each)))
        };
        !graph.has_only_messages(log) || (!graph.linked.together(log, self.anchor) && first() == Some(log))
    }

    /// The history that `log` is placed by, unless its own lines place it.
    pub fn history_of(&self, log: InputId) -> Option<&History> {
        Some(&self.histories[self.dated.get(&log)?.as_ref().ok()?.history?])
    }

    /// An input of the machine that a log names.
    pub fn named_by(&self, inputs: &Inputs<'_>, log: InputId) -> Option<InputId> {
        self.placed.iter().copied().find(|&each| inputs[log].same_machine(&inputs[each]) == Some(true))
    }
}

impl Surveyor<'_> {
    /// The best of the histories of `input`'s machine that are in UTC, as an index.
    fn best_history(&self, input: InputId) -> Option<usize> {
        let all = self.survey.histories.iter().enumerate();
        let own = all.filter(|(_, each)| each.is_utc && self.graph.machines.together(each.on.input, input));
        own.min_by_key(|(_, each)| (each.origin, each.on.input != input)).map(|(index, _)| index)
    }

    fn as_timeline(&mut self, log: InputId) {
        let (gaps, epochs) = (Gaps::of(&self.inputs[log]), &self.inputs[log].read.epochs);
        let shifts = gaps.is_complete().then(|| gaps.shifts(epochs));
        let notes = shifts
            .iter()
            .filter_map(|shifts| Some(Said::NoTimeOfDay(*shifts.as_ref().err()?).into()))
            .collect();
        let shifts = shifts.and_then(Result::ok);
        let (is_utc, shifts) = (shifts.is_some(), shifts.unwrap_or_default());
        let first = shifts.at(0, epochs.spans[0].start);
        let exact = |curve: Curve| Chain::from(Link::exact(curve.moved(0, -first)));
        self.survey.timeline = vec![(log.wall_clock(log), exact(Curve::offset(0)))];
        let mut watched = Interval::at(shifts.utc(0, epochs.spans[0].start));
        for (epoch, &span) in (0..).zip(&epochs.spans) {
            let is_as_written = shifts.ranges(epoch).all(|(_, shift)| shift == first);
            let chain = if is_as_written { Chain::default() } else { exact(shifts.curve(epoch, span)) };
            self.survey.timeline.push((log.clock().in_epoch(epoch), chain));
            watched = watched.hull(span.map(|x| shifts.utc(epoch, x)));
        }
        self.survey.histories.push(histories::of_timeline(log, is_utc, watched));
        self.survey.dated.insert(log, Ok(Dated { shifts, notes, ..Dated::default() }));
    }

    /// Dates a log whose own lines tie it to a kernel's trace, and adds the history that they show.
    fn date_matched(&mut self, log: InputId) -> Option<()> {
        let (mut history, own_epochs, settings) =
            histories::matched(self.inputs, &histories::matches(self.inputs, self.graph, log))?;
        let (gaps, epochs, kernel) =
            (Gaps::of(&self.inputs[log]), &self.inputs[log].read.epochs, history.on.input);
        let (start, written) =
            (history.epochs[0].sure.start, history.epochs[0].wall_at(history.epochs[0].sure.start));
        let declared = self.declared_at(history.on, start);
        let shown = declared.as_ref().map(|epoch| epoch.wall_at(start));

        let mut dated = Dated::default();
        let shifts = match gaps.is_complete().then(|| gaps.shifts(epochs).ok()).flatten() {
            Some(shifts) => {
                let wrong = shown
                    .and_then(|shown| whole_zones(shown.saturating_sub(shifts.utc(own_epochs[0], written))));
                let note = |by: i64| {
                    Said::WrongZone(by.abs() as f64 / 3.6e12, if by < 0 { "ahead of" } else { "behind" })
                };
                dated.notes.extend(wrong.map(|by| note(by).into()));
                Some(shifts.plus(wrong.unwrap_or(0), epochs.count()))
            }
            None => {
                let shown = shown
                    .map(Interval::at)
                    .or_else(|| self.survey.histories[self.best_history(kernel)?].readings());
                shown.and_then(|shown| nearest_choice(&gaps, written, shown)).and_then(|choice| {
                    self.zones.push((log, kernel, choice.offset));
                    let shifts = gaps.filled(&choice).shifts(epochs).ok()?;
                    dated.notes.push(Said::ByMatch(choice).into());
                    Some(shifts)
                })
            }
        };
        if shifts.is_none() {
            let needed = Some(gaps.options_needed().join(" and ")).filter(|needed| !needed.is_empty());
            dated.notes.push(Said::Incomplete(needed.unwrap_or("another --log-tz".into())).into());
        }
        (history.is_utc, dated.shifts) = (shifts.is_some(), shifts.unwrap_or_default());
        for (epoch, own) in history.epochs.iter_mut().zip(own_epochs) {
            epoch.link = epoch.link.shifted(dated.shifts.at(own, epoch.wall_at(epoch.sure.start)));
        }
        // If the tracer read another time of day before the first lines, the clock was set in between.
        if let Some((earlier, shown)) =
            declared.zip(shown).filter(|_| history.is_utc && history.watched.start < start)
        {
            let drift = (start - history.watched.start) as f64 / history.rate * 1e-3;
            if shown.abs_diff(history.epochs[0].wall_at(start)) as f64 > READINGS_AGREE + drift {
                history.epochs.insert(0, WallEpoch::seen(earlier.link, Interval::at(history.watched.start)));
            }
        }
        history.delimit(&settings);
        let is_clock_log =
            |&best: &usize| history.is_utc && self.survey.histories[best].origin == Origin::ClockLog;
        dated.history = self.best_history(kernel).filter(is_clock_log);
        self.survey.histories.push(history);
        self.survey.dated.insert(log, Ok(dated));
        Some(())
    }

    /// The epoch at `time` in the best history that an input declares against this clock.
    fn declared_at(&self, on: ClockId, time: i64) -> Option<WallEpoch> {
        let own =
            self.survey.histories.iter().filter(|each| each.on == on && each.origin != Origin::MatchedLog);
        let epochs = &own.min_by_key(|each| each.origin)?.epochs;
        epochs.iter().rfind(|each| each.possible.start <= time).or(epochs.first()).cloned()
    }

    /// By the history of the machine that the log names, else the anchor's, else any. Failing those, by that of a
    /// log whose stamps leave out the same.
    fn date_by_history(&mut self, log: InputId) -> Result<Dated, Undatable> {
        let (inputs, survey, gaps) = (self.inputs, &self.survey, Gaps::of(&self.inputs[log]));
        let mut machines = survey
            .named_by(inputs, log)
            .into_iter()
            .chain([survey.anchor])
            .chain(survey.placed.iter().copied());
        let is_alike = |history: &History| {
            history.on.wall_read_by.is_some() && gaps == Gaps::of(&inputs[history.reader])
        };
        let index = machines
            .find_map(|input| self.best_history(input))
            .or_else(|| survey.histories.iter().position(is_alike));
        let mut dated = Dated { history: index, ..Dated::default() };
        let history = &survey.histories[index.ok_or(Undatable::NoHistory)?];
        if !history.is_utc {
            dated.assumptions.push(Said::AsIn(inputs[history.reader].name().into()).into());
            return Ok(dated);
        }

        let (on, reader, spans) =
            (history.on.input, &inputs[history.reader], inputs[log].span().zip(history.readings()));
        let choices = |gaps: &Gaps| spans.map_or(Vec::new(), |(span, readings)| gaps.choices(span, readings));
        let mut gaps = gaps;
        if let Some(zone) = reader.about().declared.zone.clone().filter(|_| gaps.lacks_zone()) {
            let may_change = reader.about().declared.lacks_zone_rules
                && history.readings().is_some_and(|readings| may_change_offset(&zone, readings));
            // Many programs write UTC without saying so. If that fits too, the machine's zone is only the likelier.
            let [local, utc] = [zone, TimeZone::UTC].map(|zone| gaps.in_zone(zone));
            let [as_local, as_utc] =
                [&local, &utc].map(|gaps| choices(gaps).first().map(|choice| choice.shift));
            let is_refuted =
                as_local.is_some_and(|shift| steps_in_another_zone(&inputs[log].read.epochs, shift, history));
            if !is_refuted && (as_local.is_some() || (as_utc.is_none() && local.is_complete())) {
                let is_open = may_change || (as_utc.is_some() && as_utc != as_local);
                dated.guessed.extend(is_open.then_some("--log-tz"));
                dated.notes.extend(may_change.then(|| Said::OffsetMayChange(reader.name().into()).into()));
                dated.assumptions.push(Said::MachineZone(reader.name().into()).into());
                gaps = local;
            }
        }
        if !gaps.is_complete() {
            let mut ways = choices(&gaps);
            let count = ways.len();
            let choice =
                ways.pop().filter(|_| count == 1).ok_or(Undatable::Overlaps { with: on, ways: count })?;
            if let Some(sibling) = self.in_another_zone(log, on, &choice) {
                return Err(Undatable::OtherZoneThan(sibling));
            }
            self.zones.push((log, on, choice.offset));
            dated.guessed.extend(gaps.options_needed());
            gaps = gaps.filled(&choice);
            dated.notes.push(Said::ByOverlap(choice).into());
        }
        dated.shifts = gaps.shifts(&inputs[log].read.epochs).map_err(Undatable::Invalid)?;
        Ok(dated)
    }

    /// A log of the same machine and layout that was given another zone.
    fn in_another_zone(&self, log: InputId, on: InputId, choice: &Choice) -> Option<InputId> {
        let layout = |log: InputId| (&self.inputs[log].about().format_detail, Gaps::of(&self.inputs[log]));
        let differs = |&&(other, its_on, zone): &&(InputId, InputId, Option<Offset>)| {
            zone != choice.offset && self.graph.machines.together(on, its_on) && layout(log) == layout(other)
        };
        self.zones.iter().find(differs).map(|&(other, ..)| other)
    }
}

/// Whether a log, with `shift` added to its stamps, goes back whole zones away from where the clock was set back.
fn steps_in_another_zone(log: &Epochs, shift: i64, history: &History) -> bool {
    let ends = history
        .epochs
        .array_windows()
        .map(|[old, new]| (old.wall_at(old.sure.end), new.wall_at(old.sure.end)));
    ends.filter(|(old, new)| new < old).any(|(end, _)| {
        let mut distances =
            log.set_backs.iter().map(|step| step.last_before.saturating_add(shift).saturating_sub(end));
        distances.clone().all(|distance| distance.saturating_abs() > QUARTER_HOUR / 2)
            && distances.any(|distance| whole_zones(distance).is_some())
    })
}

/// `difference`, rounded, if it is that between two zones.
fn whole_zones(difference: i64) -> Option<i64> {
    let rounded = (difference.abs() < 104 * QUARTER_HOUR)
        .then(|| (difference + QUARTER_HOUR / 2).div_euclid(QUARTER_HOUR) * QUARTER_HOUR)?;
    (rounded != 0 && (difference - rounded).abs() < QUARTER_HOUR / 16).then_some(rounded)
}

/// The zone and date that bring the stamp `written` nearest to what the machine's wall clock had `shown`.
fn nearest_choice(gaps: &Gaps, written: i64, shown: Interval) -> Option<Choice> {
    let half_a_zone = Ticks(QUARTER_HOUR / 2);
    let choices = gaps.choices(Interval::at(written), shown.widened(half_a_zone));
    choices
        .into_iter()
        .min_by_key(|choice| (written + choice.shift).abs_diff(shown.start))
        .filter(|_| shown.length() < half_a_zone)
}
