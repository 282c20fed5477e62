//! Messages between two inputs: each was sent before it was received. Packets, spans and the user's pairs of
//! events all come to this.

pub(super) mod ids;
mod neighbours;
mod one_run;
mod steps;

pub(super) use neighbours::Neighbours;
use one_run::{Verdict, judge};
use rayon::prelude::*;
use steps::{against_tcp, has_inversion, logged, set_apart};
use syncline_clock::{Break, Evidence, Interval, Point, Rates, Side, Ticks};

use crate::claim::Claim;
use crate::delays::RoundTrips;
use crate::edge::{Failure, Relation};
use crate::epochs::Seen;
use crate::facts::SLOTS;
use crate::ids::Pair;
use crate::inputs::Inputs;
use crate::remark::Says;
use crate::slews::Excursions;
use crate::testimony::{Observed, Testimony};
use crate::witness::Context;

/// A call that takes so many times the median can still have the late stamp that the bound rests on.
const LONG_CALL: i64 = 4;
/// With fewer, a fit can fail by chance, which says nothing of the cause.
const FEWEST_FOR_A_CAUSE: usize = 8;
/// Retries repeat fewer keys than one in so many.
const SELDOM: usize = 8;
/// The delays alone change the offset about as much in one order as in the other.
const CLEARLY: f64 = 1.2;

/// What the `from` and the `to` of a pair saw of one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Message {
    pub from: Seen,
    pub to: Seen,
    pub is_sent_by_from: bool,
    /// A request and its answer have the same, where that is known.
    pub exchange: u64,
}

/// Whether another run of the same job could have the same keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keys {
    /// As counters do.
    MayRecur,
    /// Many do within one input. The others may have had another use outside it.
    Recur,
    /// Only if they come from a generator with a fixed seed.
    Random,
    /// They hold readings of the senders' clocks.
    Unique,
}

impl Keys {
    /// Of all the keys that two inputs have in common, so many are `repeated` in either, and so many are not.
    pub fn recur_if(self, repeated: usize, unique: usize) -> Self {
        if self != Self::Unique && repeated * SELDOM > unique { Self::Recur } else { self }
    }
}

/// When a sender takes a message's timestamp.
#[derive(Clone, Copy)]
pub(super) enum Stamping {
    /// As a kernel does with a packet.
    BeforeSending,
    /// As most captures do, but not one whose program reads the clock itself.
    SeldomLate,
    /// A program can also take it afterwards. Some are `known` to be late by so much.
    PerhapsLate { known: Ticks },
}

impl Stamping {
    /// How late some of the `sorted` messages seem to have been stamped, between clocks of about this `rate`.
    fn lateness(self, sorted: &[Evidence], rate: Option<f64>) -> Ticks {
        let (known, quicker) = match self {
            Self::BeforeSending => return Ticks(0),
            Self::SeldomLate => (Ticks(0), 4),
            Self::PerhapsLate { known } => (known, 2),
        };
        rate.and_then(|rate| RoundTrips::with_gaps_up_to(LONG_CALL, sorted, rate)?.lateness(quicker))
            .map_or(known, |seen| seen.max(known))
    }
}

pub(super) struct Messages {
    pub pair: Pair,
    pub all: Vec<Message>,
    pub keys: Keys,
    pub stamping: Stamping,
    /// What to call one in the report.
    pub name: &'static str,
}

/// The messages between two clocks, in the order of `from`'s stamps.
struct Group {
    pair: Pair,
    messages: Vec<Message>,
    breaks: Vec<Break>,
}

#[derive(Debug, displaydoc::Display)]
enum Said {
    /// both inputs are from the same run. Their own clocks say otherwise or their ids are reused, and their messages are too regular or too few to decide
    OneRun,
    /// they share messages, but the delays suggest that they are from two different runs of the same job
    TwoRuns,
    /// they share messages, but at every offset some are received before they are sent. They may be from two runs of the same job, or a clock had a step that the messages cannot measure
    Contradictory,
    /// they share only a few messages, and no one offset fits these
    TooFew,
    /// every message goes from {0} to {1}, so there is no bound. A bound needs messages in the other direction too
    OneWay(String, String),
}

impl Says for Said {}

impl Message {
    fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, is_sent_by_from: !self.is_sent_by_from, ..self }
    }

    fn evidence(self) -> Evidence {
        let side = if self.is_sent_by_from { Side::Upper } else { Side::Lower };
        Evidence { x: self.from.stamp, y: self.to.stamp, side }
    }
}

impl Messages {
    /// One for each two epochs that exchanged any, unless the inputs are of two runs.
    pub fn testimonies(self, context @ Context { inputs, .. }: Context<'_>) -> Vec<Testimony> {
        let (keys, name, one_way, (from, to)) =
            (self.keys, self.name, self.one_way(inputs), inputs.both(self.pair));
        let (drift, slack) = (inputs.drift(self.pair).on_two_oscillators(), slack(inputs, self.pair));
        let overlap = self.overlap(inputs);
        let (stamping, groups) = (self.stamping, self.by_epochs(context, slack));
        let unchecked = match judge(&groups, keys, slack, overlap) {
            Verdict::TwoRuns => return Vec::new(),
            Verdict::Unproven => Some(Said::OneRun.into()),
            Verdict::OneRun => [from, to].iter().find_map(|each| each.doubt).map(Into::into),
        };
        let testimony = |Group { pair, messages, breaks }| {
            let evidence: Vec<_> = messages.iter().map(|each| each.evidence().loosened(slack)).collect();
            let lateness = stamping.lateness(&evidence, drift.nominal);
            let evidence = Observed::pairs(thinned(evidence, drift.nominal));
            let testimony = Testimony::new(inputs, pair, Relation::Separate, evidence)
                .counting(name, messages.len())
                .noting(one_way.clone().map(|[sender, receiver]| Said::OneWay(sender, receiver)));
            Testimony {
                drift,
                breaks,
                claim: Claim::given(inputs, pair),
                unchecked: unchecked.clone(),
                is_of_messages: true,
                lateness,
                ..testimony
            }
        };
        groups.into_iter().map(testimony).collect()
    }

    /// Why they gave no edge.
    pub fn objection(self, context @ Context { inputs, .. }: Context<'_>) -> Option<Failure> {
        let (keys, count, slack) = (self.keys, self.all.len(), slack(inputs, self.pair));
        let why = match judge(&self.by_epochs(context, slack), keys, slack, true) {
            Verdict::TwoRuns => Said::TwoRuns,
            _ if count < FEWEST_FOR_A_CAUSE => Said::TooFew,
            _ => Said::Contradictory,
        };
        (count > 0).then(|| Failure::Unusable(why.into()))
    }

    /// Whether those between the two epochs of the pair show a slew by themselves: they break `limit` again and again
    /// in one direction.
    pub fn show_a_slew(self, inputs: &Inputs<'_>, limit: Rates) -> bool {
        let (Pair { from, to }, slack) = (self.pair, slack(inputs, self.pair));
        let own = self.all.iter().filter(|each| (each.from.epoch, each.to.epoch) == (from.epoch, to.epoch));
        let mut evidence: Vec<Evidence> = own.map(|each| each.evidence().loosened(slack)).collect();
        evidence.sort_unstable();
        Excursions::of([&evidence[..]], limit).has_slew
    }

    /// Whether both inputs were recording at the stamps of a quarter of them or more, going by their own clocks.
    fn overlap(&self, inputs: &Inputs<'_>) -> bool {
        let (from, to) = inputs.both(self.pair);
        let Some(both) = from.span().zip(to.span()).map(|(own, other)| own.intersection(other)) else {
            return false;
        };
        let inside = self.all.iter().filter(|it| both.contains(it.from.stamp) && both.contains(it.to.stamp));
        4 * inside.count() >= self.all.len()
    }

    /// The names of the sender and the receiver, if all go one way.
    fn one_way(&self, inputs: &Inputs<'_>) -> Option<[String; 2]> {
        let ((from, to), is_from) = (inputs.both(self.pair), self.all.first()?.is_sent_by_from);
        let names = if is_from { [from, to] } else { [to, from] }.map(|each| each.label());
        self.all.iter().all(|each| each.is_sent_by_from == is_from).then_some(names)
    }

    /// With `from` and `to` exchanged, if that gives a better link.
    pub fn oriented(mut self, inputs: &Inputs<'_>) -> Self {
        self.all.par_sort_by_key(|each| each.from.stamp);
        if self.is_better_reversed(inputs) {
            self.pair = Pair { from: self.pair.to, to: self.pair.from };
            self.all.iter_mut().for_each(|each| *each = each.reversed());
        }
        self
    }

    /// A clock that was set back should be `from`, so that each part of it gets a link of its own.
    fn is_better_reversed(&self, inputs: &Inputs<'_>) -> bool {
        let (from, to) = inputs.both(self.pair);
        let [own, other] = [from, to].map(|each| each.read.epochs.was_set_back());
        let reversed = || self.all.iter().map(|each| each.reversed());
        if own == other && has_inversion(reversed()) {
            // In the order of that clock's stamps, the messages from before and after the step take turns.
            let [along_from, along_to] =
                [offset_changes(self.all.iter().copied()), offset_changes(reversed())];
            if along_from.max(along_to) > CLEARLY * along_from.min(along_to) {
                return along_from < along_to;
            }
        }
        if own == other { inputs.options.reference == Some(self.pair.from.input.0) } else { other }
    }

    /// For each epoch of `from` and each of `to`.
    fn by_epochs(mut self, context @ Context { inputs, .. }: Context<'_>, slack: Ticks) -> Vec<Group> {
        let epochs = |each: &Message| (each.from.epoch, each.to.epoch);
        self.all.par_sort_by_key(|each| (epochs(each), each.from.stamp));
        let group = |same: &[Message]| {
            let (mut messages, (own, other)) = (same.to_vec(), epochs(&same[0]));
            let can_be_set = inputs[self.pair.from.input].is_wall_stamped();
            let twice = if can_be_set { set_apart(&mut messages, slack) } else { Vec::new() };
            let pair = Pair { from: self.pair.from.in_epoch(own), to: self.pair.to.in_epoch(other) };
            let suspected = Interval::merged(twice.into_iter().chain(against_tcp(inputs, pair, &messages)));
            let recorded =
                logged(context, pair, &messages).into_iter().filter(|it| !it.overlaps_any(&suspected));
            let breaks = recorded.map(Break::recorded).chain(suspected.iter().copied().map(Break::suspected));
            Group { pair, breaks: breaks.collect(), messages }
        };
        self.all.chunk_by(|a, b| epochs(a) == epochs(b)).map(group).collect()
    }
}

/// By how much the rounding of the two stamps can put a message off.
fn slack(inputs: &Inputs<'_>, pair: Pair) -> Ticks {
    inputs.slack(pair, inputs.drift(pair).nominal.unwrap_or(1.0))
}

/// The sum of the changes of the offset from each message to the next.
fn offset_changes(messages: impl Iterator<Item = Message>) -> f64 {
    let mut points: Vec<Point> = messages.map(|each| each.evidence().point()).collect();
    points.sort_unstable();
    points.array_windows().map(|[a, b]| ((b.y - a.y) as f64 - (b.x - a.x) as f64).abs()).sum()
}

/// Of very many `sorted` points, the tightest on each side in each of [`SLOTS`] runs of them.
fn thinned(sorted: Vec<Evidence>, rate: Option<f64>) -> Vec<Evidence> {
    let Some(rate) = rate.filter(|_| sorted.len() >= 4 * SLOTS) else { return sorted };
    let tightest = sorted.chunks(sorted.len() / SLOTS).flat_map(|run| {
        let height = move |each: &&Evidence| each.y - run[0].y - Ticks(each.x - run[0].x).scaled(rate).0;
        let side = |side| run.iter().filter(move |each| each.side == side);
        [side(Side::Lower).max_by_key(height), side(Side::Upper).min_by_key(height)]
    });
    tightest.flatten().copied().collect()
}

/// How far `b` lies above the line from `a` to `c`, if it is between them. Neither drift nor a slew changes that.
pub(super) fn above_chord([a, b, c]: [Point; 3]) -> Option<f64> {
    (a.x < b.x && b.x < c.x).then(|| (b.y - a.y) as f64 - (b.x - a.x) as f64 * a.slope_to(c))
}
