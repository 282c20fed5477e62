//! Logs that were stamped by a wall clock. It can be set, even back, so no single link carries their
//! stamps: each line is placed by the stretch of the clock's [`History`] that it belongs to.

mod dating;
mod lines;
mod place;
mod witnessed;
mod writes;

use dating::{Choice, Gaps};
use lines::Lines;
use place::place;
use syncline_clock::windows::Spot;
use syncline_clock::{Chain, Curve, Link};
use syncline_event::{ClockKind, Domain, ReadError};
use witnessed::Witnessed;

use crate::case::Case;
use crate::hearing::Hearing;
use crate::wall::{History, Stretch, Worth};
use crate::witness::searching::describe;
use crate::{Basis, Finding, Impossible};

/// A log's lines against the raw stamps of the input `on`.
pub(crate) struct LogPlace {
    pub on: usize,
    pub same_machine: bool,
    pub runs: Vec<(u64, Chain)>,
    /// The link, if one serves every line.
    pub single: Option<Link>,
    /// Its `evidence` is still against `on`'s stamps.
    pub finding: Finding,
}

/// Why a log has no place, and what would give it one.
pub(crate) type Refused = (String, String);

pub(crate) fn is_on_wall_clock(case: &Case<'_>, input: usize) -> bool {
    let trace = &case.traces[input];
    trace.about().domain == Domain::Log
        && case.paces[input].kind == ClockKind::Realtime
        && trace.span().is_some()
}

/// Whether a log's stamps, with the user's options, are instants.
pub(crate) fn is_dated(case: &Case<'_>, log: usize) -> bool {
    Gaps::of(case, log).options_needed().is_empty()
}

fn undated(why: syncline_event::Undated) -> Refused {
    (format!("Its stamps give no instants: {why}."), "Check --log-tz, --log-year and --log-date.".into())
}

/// A log as the timeline itself: in the time as written, but running on through a change of daylight saving.
pub(crate) fn as_timeline(
    case: &Case<'_>,
    log: usize,
    histories: &mut Vec<History>,
) -> Result<LogPlace, ReadError> {
    let (gaps, span) = (Gaps::of(case, log), case.traces[log].span().unwrap_or_default());
    let (mut shifts, mut finding) = (Vec::<(u64, i64)>::new(), Finding::default());
    let mut is_utc = gaps.options_needed().is_empty();
    if is_utc && case.traces[log].about().declared.calendar.is_some() {
        let mut lines = Lines::read(&case.traces[log])?;
        if let Err(why) = gaps.date(&mut lines.all, None) {
            finding.notes.push(format!("it has no time of day: {why}"));
            is_utc = false;
        }
        shifts.extend((0..).zip(&lines.all).map(|(ordinal, line)| (ordinal, line.wall - line.raw)));
        shifts.dedup_by_key(|(_, shift)| *shift);
    }
    let first = shifts.first().map_or(0, |&(_, shift)| shift);
    let stretches = vec![Stretch::seen(Link::assumed(Curve::offset(-first)), (i64::MIN, i64::MAX))];
    let origin = case.name(log).into();
    histories.push(History {
        on: log,
        rate: 1.0,
        worth: Worth::Declared,
        origin,
        is_utc,
        watched: span,
        stretches,
        steps: Vec::new(),
    });
    let runs = shifts
        .into_iter()
        .map(|(ordinal, shift)| (ordinal, Link::exact(Curve::offset(shift - first)).into()));
    Ok(LogPlace { on: log, same_machine: true, runs: runs.collect(), single: None, finding })
}

pub(crate) struct Examiner<'a> {
    pub case: &'a Case<'a>,
    pub hearing: &'a Hearing,
    pub histories: &'a mut Vec<History>,
    /// An input of the machine that a log is taken to be from, if nothing says which.
    pub anchor: usize,
}

impl Examiner<'_> {
    /// The best of the histories of `input`'s machine that are in UTC, as an index.
    fn best_history(&self, input: usize) -> Option<usize> {
        let own = self
            .histories
            .iter()
            .enumerate()
            .filter(|(_, each)| each.is_utc && self.hearing.machines.together(each.on, input));
        own.min_by_key(|(_, each)| (each.worth, each.on != input)).map(|(index, _)| index)
    }

    /// Places a log by its own lines' traces in a kernel's events. `None` if they have left none.
    pub fn by_witnesses(&mut self, log: usize) -> Result<Option<LogPlace>, ReadError> {
        let case = self.case;
        let mut kernels: Vec<usize> =
            case.order.iter().copied().filter(|&each| case.traces[each].is_kernel()).collect();
        kernels.retain(|&kernel| {
            self.hearing.linked.together(kernel, self.anchor) && case.same_boot(log, kernel) != Some(false)
        });
        kernels.sort_by_key(|&kernel| {
            (
                case.same_hostname(log, kernel) != Some(true),
                !case.traces[kernel].recorded(syncline_kernel::Topic::SyscallEnter),
            )
        });
        if kernels.is_empty() {
            return Ok(None);
        }
        let (gaps, mut lines) = (Gaps::of(case, log), Lines::read(&case.traces[log])?);
        let is_utc = gaps.options_needed().is_empty() && gaps.date(&mut lines.all, None).is_ok();
        lines.number_epochs();
        for kernel in kernels {
            let witnessed = Witnessed::find(case, log, kernel, &lines)?;
            if !witnessed.stretches.is_empty() {
                return Ok(Some(self.witnessed(log, kernel, (&gaps, lines, is_utc), witnessed)));
            }
        }
        Ok(None)
    }

    fn witnessed(
        &mut self,
        log: usize,
        kernel: usize,
        (gaps, mut lines, mut is_utc): (&Gaps, Lines, bool),
        witnessed: Witnessed,
    ) -> LogPlace {
        let case = self.case;
        let Witnessed { stretches: mut found, lost, windows, lines_in_windows, writes, margin } = witnessed;
        let mut finding = Finding { basis: Basis::Found, via: Some(kernel), ..Finding::default() };
        finding.witnesses = vec![("run window", lines_in_windows), ("write", writes)];
        finding.set_aside = found.iter().map(|(_, fit, _)| fit.set_aside).sum();
        finding.notes.extend(margin.map(describe));

        // The zone is whatever brings the first lines nearest to a reading that the trace has.
        let declared = self
            .histories
            .iter()
            .filter(|each| each.is_utc && each.on == kernel)
            .min_by_key(|each| each.worth)
            .cloned();
        let known = self.best_history(kernel).map(|index| self.histories[index].clone());
        let (first_time, first_wall) = (found[0].2.sure.0, found[0].2.wall_at(found[0].2.sure.0));
        let mut shift = 0;
        if let Some(readings) =
            declared.as_ref().or(known.as_ref()).and_then(History::readings).filter(|_| !is_utc)
        {
            let expected =
                declared.as_ref().map_or(readings.0, |history| history.stretches[0].wall_at(first_time));
            let near = (expected.saturating_sub(450_000_000_000), expected.saturating_add(450_000_000_000));
            let choice = gaps
                .choices((first_wall, first_wall), near)
                .into_iter()
                .min_by_key(|choice| (first_wall + choice.shift).abs_diff(expected));
            if let Some(choice) = choice {
                finding.notes.push(chosen(&choice));
                (shift, is_utc) = (choice.shift, true);
            }
        }
        if !is_utc {
            finding.notes.push(format!(
                "nothing gives the time of day; {} would",
                gaps.options_needed().join(" and ")
            ));
        }
        for (_, fit, stretch) in &mut found {
            let claims = declared.iter().filter(|_| is_utc).flat_map(|history| &history.stretches);
            let claim = claims
                .map(|claim| claim.link.estimate.moved(-shift, 0))
                .find(|claim| stretch.link.bounds.is_some() && fit.allows(claim));
            if let Some(claim) = claim {
                stretch.link.estimate = claim;
                finding.basis = Basis::Confirmed;
            }
            stretch.shift(shift);
        }
        lines.all.iter_mut().for_each(|line| line.wall += shift);
        if found.iter().any(|(.., stretch)| stretch.link.bounds.is_none()) {
            finding.basis = Basis::Assumed;
            finding.assumptions.push(
                "the quickest of its writes came at once after its stamp: writes give only an upper limit"
                    .into(),
            );
        }
        if lines_in_windows > 0 {
            finding
                .assumptions
                .push("each line's stamp was taken by the thread or process that it names".into());
            finding.assumptions.push(match found[0].1.model {
                model if model.rates.least == model.rates.most => {
                    "the wall clock was set only where that shows".into()
                }
                model => crate::drift::assumption(model),
            });
        }
        let raw_shift = lines.all[0].wall - lines.all[0].raw - shift;
        let evidence = found.iter().flat_map(|(_, fit, _)| &fit.evidence);
        finding.evidence =
            evidence.map(|point| syncline_clock::Evidence { x: point.x - raw_shift, ..*point }).collect();

        // An epoch that did not match still shows that the clock was set, beside the nearest one that did.
        let epochs: Vec<u32> = found.iter().map(|(epoch, ..)| *epoch).collect();
        let (first, last) = (&found[0], &found[found.len() - 1]);
        let lines_of =
            |epoch: u32| lines.all.iter().filter(move |line| line.epoch == epoch).map(|line| line.wall);
        let before = lines_of(first.0)
            .min()
            .filter(|_| first.0 > 0)
            .map(|wall| first.2.link.estimate.at(wall).min(first.2.sure.0) - 1);
        let after = lines_of(last.0)
            .max()
            .filter(|_| last.0 + 1 < lines.epochs())
            .map(|wall| last.2.link.estimate.at(wall).max(last.2.sure.1));
        let seen: Vec<_> =
            lost.into_iter().chain(before.into_iter().chain(after).map(|time| (time, time + 1))).collect();
        let settings = crate::facts::merged([&case.traces[kernel].clock_settings[..], &seen].concat());

        let mut history = History {
            on: kernel,
            rate: found[0].1.rate,
            worth: Worth::Witnessed,
            origin: case.name(log).into(),
            is_utc,
            watched: case.traces[kernel].span().unwrap_or_default(),
            stretches: found.into_iter().map(|(.., stretch)| stretch).collect(),
            steps: Vec::new(),
        };
        history.delimit(&settings);
        let own = place(&lines.all, &history, Some(&epochs), true);
        finding.impossible = count_impossible(&lines, &own.runs, &windows);
        self.histories.push(history);

        let watched = known.filter(|known| known.worth == Worth::Watched && is_utc);
        let (on, placed) = match watched.map(|watched| (watched.on, place(&lines.all, &watched, None, true)))
        {
            Some((on, placed)) if placed.runs.iter().all(|(_, chain)| chain.is_bounded()) => {
                (finding.via, finding.basis, finding.evidence) = (Some(on), Basis::Found, Vec::new());
                (on, placed)
            }
            _ => (kernel, own),
        };
        LogPlace { on, same_machine: true, runs: placed.runs, single: placed.single, finding }
    }

    /// Places a log by what is known of a machine's wall clock.
    pub fn by_history(&mut self, log: usize) -> Result<Result<LogPlace, Refused>, ReadError> {
        let (case, gaps) = (self.case, Gaps::of(self.case, log));
        let placed = || {
            case.order
                .iter()
                .copied()
                .filter(|&each| each != log && self.hearing.linked.together(each, self.anchor))
        };
        let named =
            placed().find(|&each| case.same_boot(log, each).or(case.same_hostname(log, each)) == Some(true));
        let alike = |history: &History| {
            is_on_wall_clock(case, history.on) && gaps.lacks_the_same_as(&Gaps::of(case, history.on))
        };
        let index = named.and_then(|input| self.best_history(input)).or(self.best_history(self.anchor));
        let index = index.or_else(|| placed().find_map(|input| self.best_history(input)));
        let Some(index) = index.or_else(|| self.histories.iter().position(alike)) else {
            return Ok(Err(self.without_history(log, &gaps)));
        };
        let history = &self.histories[index];
        let (mut lines, mut finding) =
            (Lines::read(&case.traces[log])?, Finding { via: Some(history.on), ..Finding::default() });

        let needed = gaps.options_needed().join(" and ");
        let choices = case.traces[log]
            .span()
            .zip(history.readings())
            .map_or(Vec::new(), |(span, readings)| gaps.choices(span, readings));
        let choice = match &choices[..] {
            _ if needed.is_empty() => None,
            _ if !history.is_utc => {
                finding.assumptions.push(format!("what its stamps leave out is as in {}", history.origin));
                None
            }
            [only] => Some(only),
            several => {
                let how_many = if several.is_empty() { "no" } else { "more than one" };
                let reason = format!(
                    "Its stamps are incomplete, and {how_many} way of completing them makes it overlap {}.",
                    case.name(history.on)
                );
                return Ok(Err((reason, format!("Give {needed}."))));
            }
        };
        if history.is_utc
            && let Err(why) = gaps.date(&mut lines.all, choice)
        {
            return Ok(Err(undated(why)));
        }
        finding.notes.extend(choice.map(chosen));
        lines.number_epochs();

        let is_elsewhere =
            case.same_boot(log, history.on).or(case.same_hostname(log, history.on)) == Some(false);
        let is_named = named.is_some_and(|named| self.hearing.machines.together(named, history.on));
        let is_only_machine = placed()
            .all(|each| self.hearing.machines.together(each, history.on) || is_on_wall_clock(case, each));
        let bounded = match history.worth {
            Worth::Watched => is_named || (is_only_machine && !is_elsewhere),
            Worth::Witnessed => is_named,
            Worth::Sampled => case.same_boot(log, history.on) == Some(true),
            Worth::Declared => false,
        };
        let placed = place(&lines.all, history, None, bounded);
        finding.basis = if placed.runs.iter().any(|(_, chain)| chain.is_bounded()) {
            Basis::Found
        } else {
            Basis::Assumed
        };
        let source = if history.worth == Worth::Witnessed {
            format!("the lines of {}", history.origin)
        } else {
            history.origin.clone()
        };
        finding.assumptions.push(match finding.basis {
            _ if is_elsewhere => format!("its machine's wall clock agreed with the one known from {source}"),
            Basis::Found => format!("it was stamped by the wall clock known from {source}"),
            _ => format!(
                "it was stamped by the wall clock known from {source}, and that this was not set unseen"
            ),
        });
        if !placed.unexplained.is_empty() {
            finding.notes.push("its clock was set back by an amount that nothing gives, so the lines after that only keep their order".into());
        }
        let on = history.on;
        if !is_elsewhere && !is_on_wall_clock(case, on) {
            placed.unexplained.iter().for_each(|&at| self.histories[index].lose_track(at));
        }
        Ok(Ok(LogPlace {
            on,
            same_machine: !is_elsewhere,
            runs: placed.runs,
            single: placed.single,
            finding,
        }))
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

fn chosen(choice: &Choice) -> String {
    format!("its stamps are taken to be {}, by the overlap", choice.chosen)
}

fn count_impossible(
    lines: &Lines,
    runs: &[(u64, Chain)],
    windows: &std::collections::BTreeMap<syncline_event::Tid, syncline_clock::windows::Windows>,
) -> Impossible {
    let mut impossible = Impossible::default();
    for (ordinal, line) in (0..).zip(&lines.all) {
        let mapped = runs[runs.partition_point(|run| run.0 <= ordinal) - 1].1.map(line.raw);
        let own = line.tid.and_then(|tid| windows.get(&tid)).filter(|_| mapped.bounds.is_some());
        let spot = own.map_or(Spot::Unknown, |windows| windows.spot(mapped.estimate, &mut 0));
        impossible.checked += u64::from(spot != Spot::Unknown);
        impossible.aligned += u64::from(matches!(spot, Spot::Gap { .. }));
    }
    impossible
}
