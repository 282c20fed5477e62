//! Chooses what to assume of the rates. A looser model is a hypothesis, which has to beat the stricter one.

use syncline_clock::{Break, Evidence, Fit, Interval, Model, Rates, excursions, fit};

use crate::drift::HEADROOM;

/// A model is kept though it leaves this share of the evidence unexplained. The bound is then opened only there.
const TOLERATED: f64 = 0.02;
/// A slew breaks a limit again and again in one direction. A step does so once, and jitter in both by turns.
const SUSTAINED: usize = 3;

/// A fit under one model.
pub(super) struct Trial {
    pub fit: Fit,
    /// As it was tried, which leaves other evidence room to narrow it its own way.
    pub model: Model,
    /// The share of the evidence that it does not explain.
    pub unexplained: f64,
}

/// The strictest of `models` that explains the evidence.
pub(super) fn strictest(models: &[Model], attempt: impl Fn(Model) -> Option<Trial>) -> Option<Trial> {
    let mut best: Option<Trial> = None;
    for (index, &model) in models.iter().enumerate() {
        let Some(trial) = attempt(model) else { continue };
        let (stricter, unexplained) =
            best.as_ref().map_or((models[0], 1.0), |best| (best.model, best.unexplained));
        let is_better = match unexplained {
            _ if index == 0 => true,
            // The stricter one only lacked headroom.
            ..=TOLERATED => trial.unexplained <= TOLERATED,
            _ => trial.unexplained <= unexplained / 2.0 && is_slewed(&trial.fit, stricter.rates),
        };
        best = if is_better { Some(trial) } else { best };
        if best.as_ref().is_some_and(|best| best.unexplained <= TOLERATED && has_headroom(best)) {
            break;
        }
    }
    best
}

/// The evidence between each two breaks.
fn segments(fit: &Fit) -> impl Iterator<Item = &[Evidence]> {
    let segment_of = |point: &Evidence| fit.breaks.partition_point(|each| each.within.end <= point.x);
    fit.evidence.chunk_by(move |a, b| fit.breaks.is_empty() || segment_of(a) == segment_of(b))
}

fn has_headroom(Trial { fit, model, .. }: &Trial) -> bool {
    let inner = Rates::around(model.rates.middle(), model.rates.spread() * HEADROOM);
    fit.model.wander == 0.0 || segments(fit).all(|segment| excursions(segment, inner).next().is_none())
}

/// Whether a slew is what takes the clock beyond `stricter`, wherever it goes beyond.
fn is_slewed(fit: &Fit, stricter: Rates) -> bool {
    let is_sustained = |segment: &[Evidence]| {
        let sides: Vec<_> = excursions(segment, stricter).map(|point| point.side).collect();
        sides.chunk_by(|a, b| a == b).all(|run| run.len() >= SUSTAINED)
    };
    fit.model.wander == 0.0 || segments(fit).all(is_sustained)
}

/// Fits `evidence`, cut at `breaks` and wherever the other clock's `settings` say that this one was set.
pub(super) fn fit_with(
    evidence: Vec<Evidence>,
    model: Model,
    breaks: &[Break],
    settings: &[Interval],
) -> Option<Fit> {
    if settings.is_empty() {
        return fit(evidence, model, breaks);
    }
    let whole = fit(evidence.clone(), model, breaks)?;
    let Some(back) = whole.link.inverse().bounds else { return Some(whole) };
    let set = settings
        .iter()
        .map(|each| Break::recorded(Interval::new(back.lower.at(each.start), back.upper.at(each.end))));
    fit(evidence, model, &breaks.iter().copied().chain(set).collect::<Vec<_>>()).or(Some(whole))
}
