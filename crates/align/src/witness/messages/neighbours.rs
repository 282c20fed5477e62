//! Holds a message against others, with no need for a fit.

use syncline_clock::{Rates, Side, Ticks};

use super::{Message, slack};
use crate::ids::Pair;
use crate::inputs::Inputs;

/// Some messages of a pair, by their epochs, their direction and their time.
pub(crate) struct Neighbours {
    sorted: Vec<Message>,
    rates: Rates,
    slack: Ticks,
}

type Series = (u32, u32, bool);

fn series(message: &Message) -> Series {
    (message.from.epoch, message.to.epoch, message.is_sent_by_from)
}

fn place(message: &Message) -> (Series, i64) {
    (series(message), message.from.stamp)
}

impl Neighbours {
    /// `None` if the clocks' rates are not known.
    pub fn new(inputs: &Inputs<'_>, pair: Pair, mut messages: Vec<Message>) -> Option<Self> {
        let drift = inputs.drift(pair).on_two_oscillators();
        let rates = drift.nominal.and(drift.usual_rates())?;
        messages.sort_unstable_by_key(place);
        Some(Self { sorted: messages, rates, slack: slack(inputs, pair) })
    }

    /// For the nearest one in the opposite direction before `message`, and the nearest after it: whether it rules it out.
    pub fn verdicts(&self, message: Message) -> impl Iterator<Item = bool> {
        let opposite = Message { is_sent_by_from: !message.is_sent_by_from, ..message };
        let (before, after) =
            self.sorted.split_at(self.sorted.partition_point(|it| place(it) < place(&opposite)));
        let own = message.evidence().loosened(self.slack);
        before.last().into_iter().chain(after.first()).filter(move |it| series(it) == series(&opposite)).map(
            move |it| {
                let point = it.evidence().loosened(self.slack).point();
                match own.side {
                    Side::Upper => own.y < self.rates.floor(point, own.x),
                    Side::Lower => own.y > self.rates.ceiling(point, own.x),
                }
            },
        )
    }
}
