//! Round trips: one machine's clock was read between another's question and the answer's arrival.

use syncline_clock::{Break, Evidence, Interval, Stamp};
use syncline_event::{Block, Format, Survey};

use super::contract::{Context, Pairs, Witness};
use crate::claim::Claim;
use crate::collect::{Facts, Plan, Reader};
use crate::edge::Relation;
use crate::epochs::Epochs;
use crate::ids::Pair;
use crate::inputs::{Inputs, Trace};
use crate::testimony::{Observed, Testimony};

pub(super) struct RoundTrips;

/// The clock of the log with the id `peer` showed `value` at some time `within` these stamps.
#[derive(Clone, Copy)]
pub(super) struct Trip {
    pub peer: u64,
    pub value: i64,
    pub within: Interval,
}

struct Trips(Vec<Trip>);

impl Facts for Trips {
    type Item = Trip;
    type Builder = Vec<Trip>;

    fn items(&Reader { source, .. }: &Reader<'_>, _: usize, block: &Block) -> Vec<Trip> {
        let trips =
            block.events().filter(|&event| source.kind(event).name == "round_trip").filter_map(|event| {
                let field = |name| source.integer(event, source.kind(event).field_index(name)?);
                let (end, value) = (event.record.stamp?.get(), Stamp::new(field("value")?)?.get());
                let within = Interval::new(Stamp::new(end.checked_sub(field("within")?)?)?.get(), end);
                Some(Trip { peer: field("peer")? as u64, value, within })
            });
        trips.collect()
    }

    fn finish(trips: Vec<Trip>, _: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        Self(trips)
    }
}

/// Those of a clock log, in order.
pub(super) fn trips<'a>(log: &'a Trace<'_>) -> &'a [Trip] {
    log.facts::<Trips>().map_or(&[], |trips| &trips.0)
}

impl Witness for RoundTrips {
    fn collect(&self, plan: &mut Plan<'_>) {
        let about = plan.input.about();
        plan.add::<Trips>(about.format == Format::ClockLog && about.declared.trace_id.is_some());
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        let pairs = inputs.pairs(|trace| trace.facts::<Trips>().is_some());
        Box::new(pairs.flat_map(|pair| [pair, Pair { from: pair.to, to: pair.from }]))
    }

    /// Where events have linked the two already, each way checks the other.
    fn is_wanted(&self, context: Context<'_>, pair: Pair) -> bool {
        !context.graph.are_one_machine(pair)
    }

    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (from, to) = inputs.both(pair);
        let own: Vec<&Trip> =
            trips(from).iter().filter(|trip| Some(trip.peer) == to.about().declared.trace_id).collect();
        if own.is_empty() {
            return Vec::new();
        }
        let evidence = own.iter().flat_map(|&&Trip { value, within, .. }| {
            [Evidence::at_most(within.start, value), Evidence::at_least(within.end, value)]
        });
        // A monotonic clock stands still while its machine is suspended.
        let theirs = to.logged_suspends().filter_map(|suspend| {
            let before = own.iter().rfind(|trip| trip.value <= suspend.start).or(own.first())?;
            let after = own.iter().find(|trip| trip.value >= suspend.end).or(own.last())?;
            (!std::ptr::eq(*before, *after)).then(|| before.within.hull(after.within))
        });
        let breaks =
            Interval::merged(from.logged_suspends().chain(theirs)).into_iter().map(Break::recorded).collect();
        let testimony =
            Testimony::of_inputs(inputs, pair, Relation::Separate, Observed::pairs(evidence.collect()));
        vec![Testimony {
            drift: testimony.drift.on_two_oscillators(),
            claim: Claim::given(inputs, pair),
            breaks,
            ..testimony.counting("round trip", own.len())
        }]
    }
}
