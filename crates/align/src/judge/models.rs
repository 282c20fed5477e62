//! Chooses what to assume of the rates. A looser model is a hypothesis, which has to beat the stricter one.

use syncline_clock::{Break, Evidence, Fit, Interval, Jump, Model, Rates, excursions, fit};

use crate::slews::{Excursions, SUSTAINED, believed};
use crate::testimony::Settings;

/// A model is kept though it leaves this share of the evidence unexplained. The bound is then opened only there.
const TOLERATED: f64 = 0.02;
/// Excursions are brief if they take up one part in so many of the recording, or less.
const BRIEF: i64 = 16;
/// A change of the offset that takes no more points than this may be a step...
const SUDDEN: usize = 16;
/// ...and is no part of a slew if the next is so many times as far away as it is long.
const ALONE: f64 = 2.0;

/// A fit under one model.
pub(super) struct Trial {
    pub fit: Fit,
    /// As it was tried, which leaves other evidence room to narrow it its own way.
    pub model: Model,
    /// The share of the evidence that it does not explain.
    pub unexplained: f64,
}

impl Trial {
    /// The same evidence under other assumptions, if that still gives a bound.
    fn refitted(&self, model: Model, breaks: &[Break]) -> Option<Self> {
        let fit = fit(self.fit.evidence.clone(), model, breaks).filter(|fit| fit.link.bounds.is_some())?;
        Some(Self { fit: Fit { set_aside: self.fit.set_aside, ..fit }, model, unexplained: self.unexplained })
    }
}

/// The strictest of `models` that explains the evidence.
pub(super) fn strictest(models: &[Model], attempt: impl Fn(Model) -> Option<Trial>) -> Option<Trial> {
    let mut best: Option<Trial> = None;
    for (index, &model) in models.iter().enumerate() {
        let Some(trial) = attempt(model) else { continue };
        let (stricter, unexplained) =
            best.as_ref().map_or((models[0], 1.0), |best| (best.model, best.unexplained));
        let left = || Excursions::of(segments(&trial.fit), stricter.rates);
        // A wide limit fits anything, so a clock must be seen to need it.
        let is_slew = |left: Excursions| left.brief.is_empty() && (left.has_slew || best.is_none());
        let is_better = match unexplained {
            _ if index == 0 => true,
            // The stricter one only lacked headroom.
            ..=TOLERATED => trial.unexplained <= TOLERATED && left().brief.len() <= SUSTAINED,
            _ => trial.unexplained <= unexplained / 2.0 && (trial.fit.model.wander == 0.0 || is_slew(left())),
        };
        best = if is_better { Some(trial) } else { best };
        if best.as_ref().is_some_and(|best| best.unexplained <= TOLERATED && has_headroom(best)) {
            break;
        }
    }
    let usual = models.iter().find(|model| model.wander > 0.0);
    best.map(|best| with_headroom(best, models)).map(|best| match usual {
        Some(usual) if best.model.rates.spread() > usual.rates.spread() => opened_at_steps(best, usual.rates),
        _ => best,
    })
}

/// A clock may have gone beyond the limit of its model if it comes close to that, or if a jump is so small that it could be
/// a slew. Its bounds would then be too narrow nearby, so they are taken from the next of the `models`. The breaks stay.
fn with_headroom(trial: Trial, models: &[Model]) -> Trial {
    let Excursions { has_slew, brief } = Excursions::of(segments(&trial.fit), believed(trial.model.rates));
    let is_at_limit = (has_slew || !brief.is_empty()) && brief.len() <= SUSTAINED;
    let could_be_slew = |jump: &Jump, rates: Rates| {
        !jump.is_recorded_among(&trial.fit.breaks)
            && jump.gain.0.abs() < jump.within.length().scaled(rates.most - rates.middle()).0
    };
    let looser = models.iter().find(|model| model.rates.spread() > trial.model.rates.spread());
    let is_needed =
        |looser: &&Model| is_at_limit || trial.fit.jumps.iter().any(|jump| could_be_slew(jump, looser.rates));
    let looser = looser.filter(|_| trial.fit.model.wander > 0.0).filter(is_needed);
    looser.and_then(|&model| trial.refitted(model, &trial.fit.breaks)).unwrap_or(trial)
}

/// A clock that leaves the `usual` rates only briefly may as well have been stepped, which no rate covers. So only
/// order is left there.
fn opened_at_steps(trial: Trial, usual: Rates) -> Trial {
    let found = segments(&trial.fit).flat_map(|segment| excursions(segment, believed(usual)));
    let stretches = Interval::merged(found.map(|each| each.within));
    let length: i64 = stretches.iter().map(|each| each.length().0).sum();
    let are_brief = length <= trial.fit.extent().length().0 / BRIEF;
    // A slew breaks the limit without a pause. Repeated steps leave the clock steady in between.
    let stands_alone = |index: usize| {
        let reach = stretches[index].widened(stretches[index].length().scaled(ALONE));
        let mut neighbours =
            [index.wrapping_sub(1), index + 1].into_iter().filter_map(|it| stretches.get(it));
        is_sudden(&trial.fit, stretches[index]) && neighbours.all(|other| !other.overlaps(reach))
    };
    let steps = (0..stretches.len())
        .filter(|&index| are_brief || stands_alone(index))
        .map(|index| stretches[index])
        .collect();
    broken_at(trial, steps)
}

/// Whether so few points lie `within` a change of the offset that it may be a step.
pub(super) fn is_sudden(fit: &Fit, within: Interval) -> bool {
    let index_of = |x: i64| fit.evidence.partition_point(|point| point.x < x);
    index_of(within.end) - index_of(within.start) <= SUDDEN
}

/// The trial with only order left in each of `stretches`, and no evidence carried across them.
pub(super) fn broken_at(trial: Trial, stretches: Vec<Interval>) -> Trial {
    if stretches.is_empty() {
        return trial;
    }
    let breaks: Vec<_> =
        trial.fit.breaks.iter().copied().chain(stretches.into_iter().map(Break::suspected)).collect();
    trial.refitted(trial.model, &breaks).unwrap_or(trial)
}

/// The evidence between each two breaks.
pub(super) fn segments(fit: &Fit) -> impl Iterator<Item = &[Evidence]> {
    let segment_of = |point: &Evidence| fit.breaks.partition_point(|each| each.within.end <= point.x);
    fit.evidence.chunk_by(move |a, b| fit.breaks.is_empty() || segment_of(a) == segment_of(b))
}

fn has_headroom(Trial { fit, model, .. }: &Trial) -> bool {
    let inner = believed(model.rates);
    fit.model.wander == 0.0 || segments(fit).all(|segment| excursions(segment, inner).next().is_none())
}

/// Fits `evidence`, cut at `breaks` and wherever the `settings` say that the clock was set.
pub(super) fn fit_with(
    evidence: Vec<Evidence>,
    model: Model,
    breaks: &[Break],
    settings: &Settings,
) -> Option<Fit> {
    if settings.times.is_empty() {
        return fit(evidence, model, breaks);
    }
    let whole = fit(evidence.clone(), model, breaks)?;
    let Some((bounds, back)) = whole.link.bounds.as_ref().zip(whole.link.inverse().bounds) else {
        return Some(whole);
    };
    let mut breaks = breaks.to_vec();
    for &setting in &settings.times {
        let mut within = Interval::new(back.lower.at(setting.start), back.upper.at(setting.end));
        // A jump that one setting explains happened just then, which each side's own bounds place.
        let times = |jump: &Jump| bounds.at(jump.within.start).hull(bounds.at(jump.within.end));
        let is_its_own =
            |jump: &&Jump| settings.times.iter().filter(|each| each.overlaps(times(jump))).eq([&setting]);
        if let Some(jump) = whole.jumps.iter().find(is_its_own) {
            let readings =
                |from: i64, to: i64| (to.saturating_sub(from) as f64 / whole.model.rates.most) as i64;
            let before = readings(bounds.upper.at(jump.within.start), setting.start).max(0);
            let after = readings(setting.end, bounds.lower.at(jump.within.end)).max(0);
            let narrowed = Interval::new(
                jump.within.start.saturating_add(before),
                jump.within.end.saturating_sub(after),
            );
            if !narrowed.is_empty() {
                breaks.retain(|each| !jump.within.covers(each.within));
                within = narrowed;
            }
        }
        breaks.extend(
            (!settings.epoch_ends.iter().any(|&end| within.contains(end))).then(|| Break::recorded(within)),
        );
    }
    fit(evidence, model, &breaks).or(Some(whole))
}
