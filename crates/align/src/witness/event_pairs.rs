//! `--pair`: the user names a cause and its effect, which carry one id.

use regex::bytes::Regex;
use syncline_event::{Block, COLLECTOR_DELAY, Survey};

use super::contract::{Context, Pairs, Witness};
use super::messages::ids::{self, End, Ends};
use super::messages::{Messages, Stamping};
use crate::collect::{Facts, Plan, Reader};
use crate::edge::Failure;
use crate::epochs::{Epochs, Position};
use crate::ids::{InputId, Pair};
use crate::inputs::{Inputs, Trace};
use crate::options::EventPair;
use crate::remark::Says;
use crate::testimony::{Round, Testimony};

/// An id with so many different hexadecimal digits is no counter.
const DIGITS_OF_A_RANDOM_ID: u32 = 9;
/// Fewer can be from a step of one clock.
const FEWEST_REVERSED: usize = 4;
const ONE_CLOCK: &str = "one clock stamped all of it, although its events for a --pair come in the wrong order. Give each machine's as a file";

pub(super) struct EventPairs;

/// each event that matches the first pattern of a --pair got its timestamp before the one that matches the second
#[derive(Debug, displaydoc::Display)]
struct CausesCameFirst;

impl Says for CausesCameFirst {}

/// a collector stamped each line that matches the first pattern of a --pair at most {0:.0} ms after its message left
#[derive(Debug, displaydoc::Display)]
struct CollectedWithin(f64);

impl Says for CollectedWithin {}

/// The events that match a pattern. Their `leg` is the index of its pair.
struct Matches(Ends);

impl Facts for Matches {
    type Item = End<Position>;
    type Builder = Vec<Self::Item>;

    fn items(reader: &Reader<'_>, index: usize, block: &Block) -> Vec<Self::Item> {
        let (mut ends, mut text) = (Vec::new(), Vec::new());
        for (at, event) in Position::of_events(index, block) {
            text.clear();
            reader.source.write_text(event, &mut text);
            for (leg, pair) in (0..).zip(&reader.options.pairs) {
                for (pattern, is_sent) in [(&pair.first, true), (&pair.then, false)] {
                    ends.extend(captured(pattern, &text).map(|id| End {
                        id: ids::digest(id),
                        leg,
                        is_sent,
                        is_random: is_random(id),
                        group: 0,
                        resource: 0,
                        at,
                    }));
                }
            }
        }
        ends
    }

    fn finish(ends: Self::Builder, _: &Reader<'_>, survey: &Survey, epochs: &Epochs) -> Self {
        Self(Ends::new(ends, survey, epochs))
    }
}

fn captured<'t>(pattern: &Regex, text: &'t [u8]) -> Option<&'t [u8]> {
    // Most events match nothing, and finding groups takes memory.
    pattern.is_match(text).then(|| Some(pattern.captures(text)?.get(1)?.as_bytes())).flatten()
}

fn is_random(id: &[u8]) -> bool {
    let digits = id.iter().filter_map(|&byte| char::from(byte).to_digit(16));
    digits.fold(0u16, |seen, digit| seen | 1 << digit).count_ones() >= DIGITS_OF_A_RANDOM_ID
}

fn ends<'t>(trace: &'t Trace<'_>) -> Option<&'t Ends> {
    Some(&trace.facts::<Matches>()?.0).filter(|ends| !ends.0.is_empty())
}

impl Witness for EventPairs {
    fn collect(&self, plan: &mut Plan<'_>) {
        plan.add::<Matches>(!plan.input.options.pairs.is_empty());
    }

    /// A proxy also receives a message before it sends one with the same id, but other inputs then have that id too.
    fn doubt(&self, inputs: &Inputs<'_>, input: InputId) -> Option<&'static str> {
        let (Ends(own), slack) = (ends(&inputs[input])?, inputs[input].reader.slack());
        let others = || inputs.order.iter().filter(|&&it| it != input).filter_map(|&it| ends(&inputs[it]));
        let is_reversed = |same: &[End]| match same {
            [a, b] if a.is_sent != b.is_sent && a.at.epoch == b.at.epoch => {
                let lead = if a.is_sent { a.at.stamp - b.at.stamp } else { b.at.stamp - a.at.stamp };
                lead > slack.0 && others().all(|other| other.with(a.key()).is_empty())
            }
            _ => false,
        };
        let mut counts = vec![[0; 2]; inputs.options.pairs.len()];
        for same in own.chunk_by(|a, b| a.key() == b.key()) {
            counts[same[0].leg as usize][usize::from(is_reversed(same))] += 1;
        }
        counts.iter().any(|&[others, reversed]| reversed >= FEWEST_REVERSED.max(others)).then_some(ONE_CLOCK)
    }

    fn rounds(&self) -> &'static [Round] {
        &[Round::Messages]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        ids::sharing(inputs, ends)
    }

    /// They check whatever else has linked the two.
    fn is_wanted(&self, _: Context<'_>, _: Pair) -> bool {
        true
    }

    fn testify(&self, context @ Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let testimonies = messages(inputs, pair).into_iter().flat_map(|each| each.testimonies(context));
        let assuming = |testimony: Testimony| match collectors_delay(inputs, pair) {
            Some(delay) => testimony.assuming(CollectedWithin(delay as f64 / 1e6)),
            None => testimony.assuming(CausesCameFirst),
        };
        testimonies.map(assuming).collect()
    }

    fn objection(&self, context: Context<'_>, pair: Pair) -> Option<Failure> {
        messages(context.inputs, pair)?.objection(context)
    }
}

fn messages(inputs: &Inputs<'_>, pair: Pair) -> Option<Messages> {
    let ((from, to), (own, other)) = (pair.inputs(), inputs.both(pair));
    let thirds = inputs.order.iter().filter(|&each| ![from, to].contains(each));
    let thirds: Vec<&Ends> = thirds.filter_map(|&each| ends(&inputs[each])).collect();
    let (own, other) = (ends(own)?, ends(other)?);
    let shared: Vec<_> = own.shared(other, &thirds).collect();
    let all = shared.iter().copied().map(ids::message).collect();
    let keys = ids::keys(&shared).recur_if(own.repeated(other), shared.len());
    let mut messages =
        Messages { pair, all, keys, stamping: Stamping::BeforeSending, name: "pair" }.oriented(inputs);
    let known = inputs[messages.pair.to.input].ticks(collectors_delay(inputs, pair).unwrap_or(0));
    messages.stamping = Stamping::PerhapsLate { known };
    Some(messages)
}

/// In nanoseconds: how late the stamps of either input can be, if a collector took them. A steady delay looks like an offset.
fn collectors_delay(inputs: &Inputs<'_>, pair: Pair) -> Option<i64> {
    let relayed =
        <[_; 2]>::from(inputs.both(pair)).map(|it| &it.about().declared).into_iter().filter(|it| it.relayed);
    relayed.map(|it| it.relay_delay.saturating_add(COLLECTOR_DELAY)).max()
}

/// Why a `--pair` gives no evidence at all, for each that gives none.
pub(crate) fn idle_pairs(inputs: &Inputs<'_>) -> Vec<String> {
    let explain = |(leg, pair): (u32, &EventPair)| {
        let held = |&input: &InputId| {
            let own = ends(&inputs[input]).into_iter().flat_map(|ends| &ends.0);
            own.filter(move |end| end.leg == leg).map(move |end| (end.id, end.is_sent, input))
        };
        let mut all: Vec<_> = inputs.order.iter().flat_map(held).collect();
        all.sort_unstable();
        let by_id = || all.chunk_by(|a, b| a.0 == b.0);
        let is_lacking = |is_sent: bool| all.iter().all(|end| end.1 != is_sent);
        let why = match () {
            () if by_id().any(|same| matches!(same, [a, b] if a.1 != b.1 && a.2 != b.2)) => return None,
            () if is_lacking(true) => "no event matches the first pattern",
            () if is_lacking(false) => "no event matches the second pattern",
            () if by_id().any(|same| same.len() > 2) => "the ids that it captures repeat",
            () if by_id().any(|same| matches!(same, [a, b] if a.1 != b.1)) => {
                "both events are in the same input"
            }
            () => "the two patterns capture no id in common",
        };
        Some(format!("the option --pair '{}' '{}' gives no evidence: {why}", pair.first, pair.then))
    };
    (0..).zip(&inputs.options.pairs).filter_map(explain).collect()
}
