//! The critical path of a span, found backwards from its end (Giraldeau and Dagenais, 2016).
//!
//! [`follow`] goes from each thread to what woke it, and gives legs that cover the span. [`slices`] then splits
//! each leg by who had the CPU, down to the physical machine, and [`causes`] adds those up.

mod captures;
mod causes;
mod delivery;
mod follow;
mod leg;
mod notes;
mod packets;
mod senders;
mod slices;
mod wording;

use std::ops::Range;

use syncline_clock::Time;
use syncline_event::SortShort;
use syncline_event::text::percent;
use syncline_execution::{Execution, Model, Period};
use syncline_timeline::{Error, Timeline};

use self::delivery::Kicks;
use self::senders::Senders;
use self::wording::Words;
use crate::{Explanation, Span};

pub struct Explainer<'a> {
    pub(crate) timeline: &'a Timeline<'a>,
    pub(crate) execution: Execution<'a>,
    senders: Senders,
}

/// What a path is followed through.
struct Window<'a> {
    model: &'a Model,
    senders: &'a Senders,
    kicks: Kicks,
}

impl<'a> Explainer<'a> {
    /// If the kernels recorded packets, it reads them all and any packet captures, to match them.
    pub fn new(timeline: &'a Timeline<'a>, execution: Execution<'a>) -> Result<Self, Error> {
        let packets = packets::all(execution)?;
        let senders = Senders::of(execution.outline(), &packets, &captures::segments(timeline, &packets)?);
        Ok(Self { timeline, execution, senders })
    }

    /// Takes time and memory in proportion to the events in the span.
    pub fn explain(&self, span: &Span) -> Result<Explanation, Error> {
        self.explain_in(&self.window(&self.execution.window(self.first_guess(span))?), span)
    }

    /// In the same order. Spans that are close together share the work of reading their events.
    pub fn explain_all<'s>(
        &self,
        spans: impl IntoIterator<Item = &'s Span>,
    ) -> Result<Vec<Explanation>, Error> {
        let mut spans: Vec<_> =
            spans.into_iter().enumerate().map(|(it, span)| (self.first_guess(span), it, span)).collect();
        spans.sort_short_by_key(|&(period, ..)| period);
        let (periods, mut explained): (Vec<_>, _) =
            (spans.iter().map(|&(period, ..)| period).collect(), Vec::new());
        let explain = |model: &Model, own: Range<usize>| {
            let window = self.window(model);
            let all =
                spans[own].iter().map(|&(_, number, span)| Ok((number, self.explain_in(&window, span)?)));
            all.collect::<Result<Vec<_>, Error>>()
        };
        self.execution.visit_whole(&periods, explain, |more| {
            explained.extend(more);
            Ok(())
        })?;
        explained.sort_short_by_key(|&(number, _)| number);
        Ok(explained.into_iter().map(|(_, explanation)| explanation).collect())
    }

    fn window<'w>(&'w self, model: &'w Model) -> Window<'w> {
        Window { model, senders: &self.senders, kicks: Kicks::of(model) }
    }

    /// The time whose events the path needs, as far as that is known before they are read.
    fn first_guess(&self, span: &Span) -> Period {
        let period = Period::new(Time(span.begin.0.saturating_sub(1)), Time(span.end.0.saturating_add(1)));
        self.senders.with_sendings(period)
    }

    /// Reads a wider window if the path needs one.
    fn explain_in(&self, window: &Window<'_>, span: &Span) -> Result<Explanation, Error> {
        let (model, span) = (window.model, &span.resolved(window.model));
        let mut needed = self.first_guess(span);
        if let Some(wakeup) = follow::later_wakeup(model, span) {
            needed = self.senders.with_sendings(Period::new(needed.start, Time(wakeup.0.saturating_add(1))));
        }
        let mut requests = model.machines.iter().flat_map(|machine| &machine.disk_requests);
        if requests.any(|it| it.issue.is_none() && it.place.is_some() && needed.contains(it.completed)) {
            needed.start = self.execution.a_window_before(needed.start);
        }
        if model.period.hull(needed) == model.period {
            return Ok(window.explain(span));
        }
        Ok(self.window(&self.execution.window(needed)?).explain(span))
    }
}

impl Window<'_> {
    fn explain(&self, span: &Span) -> Explanation {
        let (words, legs) = (Words(self.model), follow::legs(self, span));
        let (mut slices, mut path) = (Vec::new(), Vec::new());
        for (index, leg) in legs.iter().enumerate() {
            let first = slices.len();
            slices::split(self.model, leg, &mut slices);
            path.extend(slices[first..].iter().map(|slice| words.step(slice, index)));
            if let Some(last) = path.last_mut().filter(|_| index + 1 < legs.len()) {
                last.link = leg.link.map(|link| words.link(link));
            }
        }
        let causes = causes::add_up(self.model, &slices, &path);
        let sentence = match causes.first() {
            Some(cause) => format!("{} of it: {}.", percent(cause.length, span.length()), cause.text),
            None => "It has no length to explain.".into(),
        };
        let notes = notes::write(self.model, span, &slices, &causes);
        Explanation { span: span.summary(), sentence, path, causes, notes }
    }
}
