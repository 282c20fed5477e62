//! Ties a log's lines to a kernel trace: by the run windows of the threads that they name, and by the
//! writes that carried them. Every step of the wall clock starts a stretch with a fit of its own.

use std::collections::BTreeMap;

use syncline_clock::windows::{Allowed, Margin, Tracker, Windows, follow};
use syncline_clock::{Break, Evidence, Fit, Model, Side, fit, merged};
use syncline_event::{ClockKind, ReadError, Tid};
use syncline_kernel::Topic;

use super::lines::{Line, Lines};
use super::writes::{self, Carried};
use crate::case::Case;
use crate::wall::{History, Stretch};
use crate::witness::searching::{Effort, Suspect, search_anywhere};
use crate::witness::windowed::SLOTS;

/// Only the lines of so many threads are used, the most talkative ones'.
const MOST_THREADS: usize = 256;
/// In nanoseconds: where writes alone tell, a smaller step is lost among their delays.
const SMALLEST_STEP: f64 = 2e7;
/// Among so many lines in a row, one is taken to have been written without delay.
const PROMPT_AMONG: usize = 8;

#[derive(Default)]
pub(super) struct Witnessed {
    /// In order.
    pub stretches: Vec<Fitted>,
    /// The times after which, or before which, the lines stopped fitting for no reason that was found.
    lost: Vec<(i64, i64)>,
    /// The windows of each thread whose lines were used.
    pub windows: BTreeMap<Tid, Windows>,
    pub writes: u64,
    /// Set if run windows gave a match.
    pub margin: Option<Margin>,
}

pub(super) struct Fitted {
    pub epoch: u32,
    pub fit: Fit,
    pub stretch: Stretch,
    /// What has been added to the readings since `fit` was made.
    shift: i64,
}

fn windows_by_thread(
    case: &Case<'_>,
    log: usize,
    kernel: usize,
    lines: &Lines,
) -> Result<BTreeMap<Tid, Windows>, ReadError> {
    let trace = &case.traces[kernel];
    let mut counts: BTreeMap<Tid, usize> = BTreeMap::new();
    lines.all.iter().filter_map(|line| line.tid).for_each(|tid| *counts.entry(tid).or_default() += 1);
    if case.traces[log].about().declared.relayed || counts.is_empty() || !trace.recorded(Topic::Switch) {
        return Ok(BTreeMap::new());
    }
    let mut named: Vec<(Tid, usize)> = counts.into_iter().collect();
    named.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let (runs, threads) = (trace.run_windows()?, &trace.threads);
    let end = trace.survey.span.unwrap_or_default().1;
    let slack = case.slack(log, kernel, case.drift(log, kernel).nominal.unwrap_or(1.0)) - trace.slack();
    // A line that names a process may be from any of its threads.
    let mut members: BTreeMap<Tid, Vec<Tid>> = BTreeMap::new();
    for tid in runs.threads() {
        let process = threads.process(tid, end).filter(|&process| process != tid);
        [tid].into_iter().chain(process).for_each(|id| members.entry(id).or_default().push(tid));
    }
    let traced = named.into_iter().filter_map(|(id, _)| Some((id, members.get(&id)?))).take(MOST_THREADS);
    let windows = traced.map(|(id, members)| (id, runs.windows(None, |tid| members.contains(&tid), slack)));
    Ok(windows.collect())
}

/// Evidence from one epoch, and the ranges of readings in which the clock was stepped.
#[derive(Default)]
struct Gathered {
    evidence: Vec<Evidence>,
    cuts: Vec<(i64, i64)>,
    lost: [bool; 2],
    doubted: Vec<(i64, i64)>,
}

impl Witnessed {
    pub fn find(case: &Case<'_>, log: usize, kernel: usize, lines: &Lines) -> Result<Self, ReadError> {
        let drift = case.drift(log, kernel);
        let (tids, sets): (Vec<Tid>, Vec<Windows>) =
            windows_by_thread(case, log, kernel, lines)?.into_iter().unzip();
        let carried = drift
            .nominal
            .map_or(Ok(Vec::new()), |rate| writes::find(&lines.all, &case.traces[kernel], rate))?;
        let is_locked = matches!(
            case.paces[kernel].kind,
            ClockKind::Monotonic | ClockKind::Boot | ClockKind::Tai | ClockKind::Realtime
        );
        let (mut witnessed, mut by_epoch) = (Self::default(), BTreeMap::<u32, Vec<(i64, u32)>>::new());
        for line in &lines.all {
            let set = line.tid.and_then(|tid| tids.binary_search(&tid).ok());
            by_epoch.entry(line.epoch).or_default().extend(set.map(|set| (line.wall, set as u32)));
        }

        for (epoch, mut named) in by_epoch {
            named.sort_unstable();
            let (stamps, set_of): (Vec<i64>, Vec<u32>) = named.into_iter().unzip();
            let allowed = Allowed::Each { sets: &sets, set_of: &set_of };
            let effort = if drift.nominal.is_some() { Effort::AnyOffset } else { Effort::AnyRate };
            let found =
                search_anywhere(&[Suspect { stamps: &stamps, candidates: &[allowed] }], drift, effort).ok();
            let followed = found.and_then(|(_, found, model)| {
                Some((
                    follow(
                        &Tracker { stamps: &stamps, allowed, known: &[], rates: model.rates, slots: SLOTS },
                        &[found.seed],
                    )?,
                    found.margin,
                    model,
                ))
            });
            let own_writes: Vec<_> =
                carried.iter().filter(|each| lines.all[each.line].epoch == epoch).copied().collect();
            let slack = case.traces[kernel].slack();
            let upper = |each: &Carried| {
                Evidence::at_most(
                    lines.all[each.line].wall - case.traces[log].rounding().0,
                    each.stamp + slack,
                )
            };

            let (mut gathered, model) = match (followed, drift.models().pop()) {
                (Some((followed, margin, model)), _) => {
                    let explained = followed.explained;
                    let writes = own_writes
                        .iter()
                        .filter(|each| each.certain)
                        .map(upper)
                        .filter(|point| explained.contains(&point.x));

                    witnessed.margin.get_or_insert(margin);
                    let gathered = Gathered {
                        evidence: followed.evidence.into_iter().chain(writes).collect(),
                        cuts: followed.breaks.iter().map(|each| (each.after, each.before)).collect(),
                        lost: [*explained.start() > i64::MIN, *explained.end() < i64::MAX],
                        doubted: followed.lapses.iter().map(|lapse| lapse.stretch).collect(),
                    };
                    (gathered, model)
                }
                (None, Some(model)) if own_writes.len() >= PROMPT_AMONG => {
                    let cuts = steps_in_writes(&lines.all, &own_writes, model.rates.middle());
                    (
                        Gathered {
                            evidence: own_writes.iter().map(upper).collect(),
                            cuts,
                            ..Gathered::default()
                        },
                        model,
                    )
                }
                _ => continue,
            };
            witnessed.writes += own_writes.len() as u64;
            let model = drift.nominal.filter(|_| is_locked).map_or(model, Model::locked);
            gathered.add_cuts(model, &case.traces[kernel].clock_settings);
            witnessed.add_stretches(epoch, &gathered, model);
        }
        witnessed.stretches.sort_by_key(|each| each.stretch.sure);
        witnessed.windows = tids.into_iter().zip(sets).collect();
        Ok(witnessed)
    }

    /// Makes the stretches take readings that are `shift` greater.
    pub fn shift(&mut self, shift: i64) {
        for each in &mut self.stretches {
            each.stretch.shift(shift);
            each.shift += shift;
        }
    }

    /// Takes the trace's own readings of the wall clock for the estimate, where the lines bear them out.
    /// Returns whether they do anywhere.
    pub fn keep_what_fits(&mut self, declared: &History) -> bool {
        let mut kept = false;
        for Fitted { fit, stretch, shift, .. } in
            self.stretches.iter_mut().filter(|each| each.fit.link.bounds.is_some())
        {
            let mut claims = declared.stretches.iter().map(|claim| &claim.link.estimate);
            if let Some(claim) = claims.find(|claim| fit.allows(&claim.moved(-*shift, 0))) {
                (stretch.link.estimate, kept) = (claim.clone(), true);
            }
        }
        kept
    }

    /// The times at which the lines show that the clock was set, but not by how much: where they stop
    /// fitting, and beside an epoch that did not match.
    pub fn unmeasured_steps(&self, lines: &Lines) -> Vec<(i64, i64)> {
        let (first, last) = (&self.stretches[0], &self.stretches[self.stretches.len() - 1]);
        let times = |of: &Fitted| {
            let own = lines.all.iter().filter(|line| line.epoch == of.epoch);
            own.map(|line| of.stretch.link.estimate.at(line.wall)).collect::<Vec<_>>().into_iter()
        };
        let before = (first.epoch > 0).then(|| times(first).fold(first.stretch.sure.0, i64::min) - 1);
        let after =
            (last.epoch + 1 < lines.epochs()).then(|| times(last).fold(last.stretch.sure.1, i64::max));
        self.lost
            .iter()
            .copied()
            .chain(before.into_iter().chain(after).map(|time| (time, time + 1)))
            .collect()
    }

    fn add_stretches(&mut self, epoch: u32, gathered: &Gathered, model: Model) {
        let first = self.stretches.len();
        let piece_of = |point: &Evidence| gathered.cuts.partition_point(|cut| cut.1 <= point.x);
        let is_clear =
            |point: &&Evidence| gathered.cuts.get(piece_of(point)).is_none_or(|cut| point.x <= cut.0);
        let clear: Vec<Evidence> = gathered.evidence.iter().filter(is_clear).copied().collect();
        for piece in clear.chunk_by(|a, b| piece_of(a) == piece_of(b)) {
            let Some(mut fit) = fit(piece.to_vec(), model, &[]) else { continue };
            if piece.iter().all(|point| point.side == Side::Upper) {
                fit.link.bounds = None;
            }
            fit.doubt(gathered.doubted.clone());
            let seen = [piece[0].x, piece[piece.len() - 1].x].map(|x| fit.link.estimate.at(x));
            self.stretches.push(Fitted {
                epoch,
                stretch: Stretch::seen(fit.link.clone(), seen.into()),
                fit,
                shift: 0,
            });
        }
        let added = &self.stretches[first..];
        self.lost.extend(
            added
                .first()
                .filter(|_| gathered.lost[0])
                .map(|each| (each.stretch.sure.0 - 1, each.stretch.sure.0)),
        );
        self.lost.extend(
            added
                .last()
                .filter(|_| gathered.lost[1])
                .map(|each| (each.stretch.sure.1, each.stretch.sure.1 + 1)),
        );
    }
}

impl Gathered {
    /// Keeps the cuts that the evidence bears out, and adds one wherever the clock is known to have been
    /// set, by however little.
    fn add_cuts(&mut self, model: Model, settings: &[(i64, i64)]) {
        self.evidence.sort();
        let suspected =
            self.cuts.iter().map(|&(after, before)| Break { after, before, likely: (after, before) });
        let Some(whole) = fit(self.evidence.clone(), model, &suspected.collect::<Vec<_>>()) else { return };
        let Some(bounds) = whole.link.inverse().bounds else { return };
        self.cuts = whole.jumps.iter().map(|jump| (jump.after, jump.before)).collect();
        let set = settings.iter().map(|&(after, before)| (bounds.lower.at(after), bounds.upper.at(before)));
        self.cuts = merged(self.cuts.iter().copied().chain(set).collect());
    }
}

/// Where the least delay from a line to its write changes for good, the clock was stepped forward.
fn steps_in_writes(lines: &[Line], carried: &[Carried], rate: f64) -> Vec<(i64, i64)> {
    let origin = (lines[carried[0].line].wall, carried[0].stamp);
    let delay =
        |each: &Carried| (each.stamp - origin.1) as f64 / rate - (lines[each.line].wall - origin.0) as f64;
    let least = |some: &[Carried]| some.iter().map(delay).fold(f64::INFINITY, f64::min);
    let steps = (1..carried.len()).filter(|&index| {
        delay(&carried[index]) < least(&carried[index.saturating_sub(PROMPT_AMONG)..index]) - SMALLEST_STEP
    });
    merged(
        steps.map(|index| (lines[carried[index - 1].line].wall, lines[carried[index].line].wall)).collect(),
    )
}
