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
mod senders;
mod slices;
mod wording;

use syncline_execution::Model;
use syncline_timeline::{Error, Timeline};

use self::delivery::Kicks;
use self::senders::Senders;
use self::wording::Words;
use crate::text::percent;
use crate::{Explanation, Span};

pub struct Explainer<'a> {
    pub(crate) timeline: &'a Timeline<'a>,
    pub(crate) model: &'a Model,
    senders: Senders,
    kicks: Kicks,
}

impl<'a> Explainer<'a> {
    /// Matches the packets of all machines, for which it reads any packet captures.
    pub fn new(timeline: &'a Timeline<'a>, model: &'a Model) -> Result<Self, Error> {
        let senders = Senders::of(model, &captures::segments(timeline, model)?);
        Ok(Self { timeline, model, senders, kicks: Kicks::of(model) })
    }

    /// Takes time in proportion to the events in the span, and reads no file.
    pub fn explain(&self, span: &Span) -> Explanation {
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
