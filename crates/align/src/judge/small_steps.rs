//! Allows for the steps and slews that contradict no message, but would make its bound wrong.

use syncline_clock::{Evidence, Fit, Interval, Rates, Ticks, fit};

use super::models::{Trial, broken_at, is_sudden, segments};
use crate::delays::{RoundTrips, SQUEEZED};
use crate::slews::Excursions;

/// The share of the limit on drift that a steady clock stays within, around its mean rate.
const STEADY: f64 = 0.25;

/// `trial` is of the `messages`, and `refit` chooses a model and fits others in the same way.
pub(super) fn allow_for(
    trial: Trial,
    messages: &[Evidence],
    refit: impl Fn(&[Evidence]) -> Option<Trial>,
) -> Trial {
    opened_at_covered_steps(without_delays(&trial, messages, refit).unwrap_or(trial))
}

/// With most of their least delay taken away, the messages do contradict a small step or slew. The bound still comes
/// from the messages as they are, but with the breaks and the limit on drift that this shows.
fn without_delays(
    trial: &Trial,
    messages: &[Evidence],
    refit: impl Fn(&[Evidence]) -> Option<Trial>,
) -> Option<Trial> {
    let mut sorted = messages.to_vec();
    sorted.sort();
    let delay = RoundTrips::of(&sorted, trial.fit.rate)?.least()?.scaled(SQUEEZED / 2.0);
    let instant = refit(&sorted.iter().map(|each| each.loosened(Ticks(-delay.0))).collect::<Vec<_>>())?;
    let is_faster = instant.model.rates.spread() > trial.model.rates.spread();
    if !is_faster && instant.fit.breaks.is_empty() {
        return None;
    }
    let model = if is_faster { instant.model } else { trial.model };
    let breaks = [&trial.fit.breaks[..], &instant.fit.breaks].concat();
    let fit: Fit = fit(sorted, model, &breaks).filter(|fit| fit.link.bounds.is_some())?;
    Some(Trial { fit, model, ..*trial })
}

/// Between sparse messages, the limit on drift can cover a step of milliseconds. But the clock then seems to leave
/// its mean rate just once, between a few messages, which drift does not do.
fn opened_at_covered_steps(trial: Trial) -> Trial {
    let steady = Rates::around(trial.fit.rate, trial.model.rates.spread() * STEADY);
    let brief = Excursions::of(segments(&trial.fit), steady).brief.into_iter().flatten();
    let stretches = Interval::merged(brief.filter(|&within| is_sudden(&trial.fit, within)));
    broken_at(trial, stretches)
}
