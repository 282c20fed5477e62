//! Places a log by the marks that its own lines left in a kernel trace.

use syncline_clock::windows::Spot;
use syncline_clock::{Evidence, merged};
use syncline_event::ReadError;
use syncline_kernel::Topic;

use super::dating::{Choice, Gaps};
use super::lines::Lines;
use super::place::{Placed, place};
use super::witnessed::Witnessed;
use super::{Examiner, LogPlace};
use crate::drift::assumption;
use crate::routes::Spare;
use crate::wall::{History, Stretch, Worth};
use crate::witness::searching::describe;
use crate::{Basis, Finding, Impossible};

/// In nanoseconds: zones are a quarter of an hour apart, so the right one is within half of that.
const HALF_A_ZONE: i64 = 450_000_000_000;

/// In nanoseconds: a tracer's one reading of the wall clock is not off by more.
const READINGS_AGREE: f64 = 5e6;

/// So many lines are enough to hold one placement against another.
const MOST_TIES: usize = 256;

impl Examiner<'_> {
    /// `None` if they have left none.
    pub fn by_witnesses(&mut self, log: usize) -> Result<Option<LogPlace>, ReadError> {
        let case = self.case;
        let is_possible = |&kernel: &usize| {
            case.traces[kernel].is_kernel()
                && self.hearing.linked.together(kernel, self.anchor)
                && case.same_boot(log, kernel) != Some(false)
        };
        let mut kernels: Vec<usize> = case.order.iter().copied().filter(is_possible).collect();
        kernels.sort_by_key(|&kernel| {
            (
                case.same_hostname(log, kernel) != Some(true),
                !case.traces[kernel].recorded(Topic::SyscallEnter),
            )
        });
        if kernels.is_empty() {
            return Ok(None);
        }
        let (gaps, mut lines) = (Gaps::of(case, log), Lines::read(&case.traces[log])?);
        let is_dated = gaps.options_needed().is_empty() && gaps.date(&mut lines.all, None).is_ok();
        lines.number_epochs();
        for kernel in kernels {
            let mut witnessed = Witnessed::find(case, log, kernel, &lines)?;
            if witnessed.stretches.is_empty() {
                continue;
            }
            let mut finding = finding(&witnessed, kernel, lines.all[0].wall - lines.all[0].raw);
            let correction = if is_dated {
                self.wrong_zone(kernel, &witnessed)
            } else {
                let choice = self.complete(&gaps, kernel, &witnessed);
                self.choices.extend(choice.clone().map(|choice| (log, kernel, choice)));
                choice.map(|choice| (choice.shift, choice.note()))
            };
            if let Some((shift, note)) = &correction {
                finding.notes.push(note.clone());
                witnessed.shift(*shift);
                lines.all.iter_mut().for_each(|line| line.wall = line.wall.saturating_add(*shift));
            } else if !is_dated {
                let needed = gaps.options_needed().join(" and ");
                finding.notes.push(format!(
                    "its stamps are incomplete, so it gives no time of day without {}",
                    if needed.is_empty() { "another --log-tz" } else { &needed }
                ));
            }
            let history = History {
                on: kernel,
                rate: witnessed.stretches[0].fit.rate,
                worth: Worth::Witnessed,
                origin: format!("the lines of {}", case.name(log)),
                is_utc: is_dated || correction.is_some(),
                watched: case.traces[kernel].span().unwrap_or_default(),
                stretches: Vec::new(),
                steps: Vec::new(),
            };
            return Ok(Some(self.conclude(&lines, witnessed, history, finding)));
        }
        Ok(None)
    }

    /// The best of the histories that are against `kernel`'s own stamps.
    fn own_history(&self, kernel: usize) -> Option<&History> {
        self.histories.iter().filter(|each| each.is_utc && each.on == kernel).min_by_key(|each| each.worth)
    }

    /// The trace's own stretch at the first lines, and how far its wall clock is ahead of theirs.
    fn disagreement(&self, kernel: usize, witnessed: &Witnessed) -> Option<(&Stretch, i64)> {
        let (first, own) = (&witnessed.stretches[0].stretch, self.own_history(kernel)?);
        let stretch =
            own.stretches.iter().rfind(|each| each.possible.0 <= first.sure.0).unwrap_or(&own.stretches[0]);
        Some((stretch, stretch.wall_at(first.sure.0) - first.wall_at(first.sure.0)))
    }

    /// What to add to stamps that are whole quarter hours from the trace's own reading, and a note on it.
    fn wrong_zone(&self, kernel: usize, witnessed: &Witnessed) -> Option<(i64, String)> {
        let (_, ahead) =
            self.disagreement(kernel, witnessed).filter(|(_, ahead)| ahead.abs() < 26 * 8 * HALF_A_ZONE)?;
        let quarters = (ahead + HALF_A_ZONE).div_euclid(2 * HALF_A_ZONE);
        let shift = quarters * 2 * HALF_A_ZONE;
        let note = format!(
            "its zone is wrong: its stamps are {} h {} the trace's own time of day, which is kept",
            quarters.abs() as f64 / 4.0,
            if quarters < 0 { "ahead of" } else { "behind" },
        );
        (quarters != 0 && (ahead - shift).abs() < HALF_A_ZONE / 8).then_some((shift, note))
    }

    /// The zone and date that bring the first lines nearest to what the machine's wall clock showed.
    fn complete(&self, gaps: &Gaps, kernel: usize, witnessed: &Witnessed) -> Option<Choice> {
        let first = &witnessed.stretches[0].stretch;
        let written = first.wall_at(first.sure.0);
        let (earliest, latest) = match self.disagreement(kernel, witnessed) {
            Some((_, ahead)) => (written + ahead, written + ahead),
            None => self.histories[self.best_history(kernel)?].readings()?,
        };
        let choices = gaps.choices(
            (written, written),
            (earliest.saturating_sub(HALF_A_ZONE), latest.saturating_add(HALF_A_ZONE)),
        );
        let nearest = choices.into_iter().min_by_key(|choice| (written + choice.shift).abs_diff(earliest));
        nearest.filter(|_| latest.abs_diff(earliest) < HALF_A_ZONE as u64)
    }

    /// Fills in `history`, and places the lines by it, or by a clock log where one covers them.
    fn conclude(
        &mut self,
        lines: &Lines,
        mut witnessed: Witnessed,
        mut history: History,
        mut finding: Finding,
    ) -> LogPlace {
        let kernel = history.on;
        if let Some(declared) = self.own_history(kernel).filter(|_| history.is_utc)
            && witnessed.keep_what_fits(declared)
        {
            finding.basis = Basis::Confirmed;
        }
        let settings =
            [&self.case.traces[kernel].clock_settings[..], &witnessed.unmeasured_steps(lines)].concat();
        history.stretches = witnessed.stretches.iter().map(|each| each.stretch.clone()).collect();
        let mut epochs: Vec<u32> = witnessed.stretches.iter().map(|each| each.epoch).collect();
        // If the tracer read another time of day before the first lines, the clock was set in between.
        if let Some((earlier, ahead)) = self.disagreement(kernel, &witnessed).filter(|_| history.is_utc) {
            let (start, first) = (history.watched.0, history.stretches[0].sure.0);
            if ahead.abs() as f64 > READINGS_AGREE + (first - start) as f64 / history.rate * 1e-3
                && start < first
            {
                history.stretches.insert(0, Stretch::seen(earlier.link.clone(), (start, start)));
                epochs.insert(0, u32::MAX);
            }
        }
        history.delimit(&merged(settings));
        let (mut on, mut placed) = (kernel, place(&lines.all, &history, Some(&epochs), true));
        finding.impossible = count_impossible(lines, &placed, &witnessed);

        finding.witnesses = vec![("run window", finding.impossible.checked), ("write", witnessed.writes)];
        history.narrow(&placed.seen);

        let mut second_way = None;
        let best = self.best_history(kernel).map(|index| &mut self.histories[index]);
        if let Some(watched) = best.filter(|best| best.worth == Worth::Watched && history.is_utc) {
            let exact = place(&lines.all, watched, None, true);
            if exact.runs.iter().all(|(_, chain)| chain.is_bounded()) {
                watched.narrow(&exact.seen);
                second_way =
                    Some(Spare { from: watched.on, to: kernel, evidence: tie(lines, &exact, &placed) });
                (on, placed) = (watched.on, exact);
                (finding.via, finding.basis, finding.evidence) = (Some(on), Basis::Found, Vec::new());
            }
        }
        self.histories.push(history);
        LogPlace { on, same_machine: true, runs: placed.runs, single: placed.single, finding, second_way }
    }
}

/// `shift` is what dating has added to the raw stamps.
fn finding(witnessed: &Witnessed, kernel: usize, shift: i64) -> Finding {
    let fits = || witnessed.stretches.iter().map(|each| &each.fit);
    let mut finding = Finding {
        basis: Basis::Found,
        via: Some(kernel),
        notes: witnessed.margin.map(describe).into_iter().collect(),
        set_aside: fits().map(|fit| fit.set_aside).sum(),
        evidence: fits()
            .flat_map(|fit| &fit.evidence)
            .map(|point| Evidence { x: point.x - shift, ..*point })
            .collect(),
        ..Finding::default()
    };
    if fits().any(|fit| fit.link.bounds.is_none()) {
        finding.basis = Basis::Assumed;
        finding
            .assumptions
            .push("its quickest write followed its stamp at once: writes give only an upper limit".into());
    }
    if witnessed.margin.is_some() {
        finding.assumptions.push("each line's stamp was taken by the thread or process that it names".into());
        finding.assumptions.push(assumption(witnessed.stretches[0].fit.model));
    }
    finding
}

/// What two placements of the same lines say of the first one's clock against the second's.
fn tie(lines: &Lines, first: &Placed, second: &Placed) -> Vec<Evidence> {
    let some = (0..).zip(&lines.all).step_by(lines.all.len() / MOST_TIES + 1);
    let both = some
        .filter_map(|(ordinal, line)| first.map(ordinal, line).bounds.zip(second.map(ordinal, line).bounds));
    both.flat_map(|(x, y)| [Evidence::at_least(x.1, y.0), Evidence::at_most(x.0, y.1)]).collect()
}

fn count_impossible(lines: &Lines, placed: &Placed, witnessed: &Witnessed) -> Impossible {
    let mut impossible = Impossible::default();
    for (ordinal, line) in (0..).zip(&lines.all) {
        let mapped = placed.map(ordinal, line);
        let own = line.tid.and_then(|tid| witnessed.windows.get(&tid)).filter(|_| mapped.bounds.is_some());
        let spot = own.map_or(Spot::Unknown, |windows| windows.spot(mapped.estimate, &mut 0));
        impossible.checked += u64::from(spot != Spot::Unknown);
        impossible.aligned += u64::from(matches!(spot, Spot::Gap { .. }));
    }
    impossible
}
