//! A capture and a kernel's `net` events, which give each packet's length but not its headers.
//!
//! A packet that the kernel sends is captured after its `net_dev_queue`, and one that it receives before it has been
//! delivered. That holds for a capture on the same machine, and for any further out on the packet's way.

mod frames;
mod matching;
mod replicas;
mod twins;

use frames::{Devices, Lengths};
use matching::Match;
use syncline_clock::Break;
use syncline_event::Domain;
use twins::{Found, Twin};

use super::contract::{Context, Pairs, Witness};
use super::messages::{Keys, Message, Messages, Stamping};
use crate::collect::{Collected, Plan};
use crate::edge::Relation;
use crate::epochs::Seen;
use crate::ids::{InputId, Pair};
use crate::inputs::Inputs;
use crate::remark::Says;
use crate::testimony::{Observed, Round, Settings, Testimony};

pub(super) struct NetEvents;

/// the packets that it matches by their lengths and intervals are the same ones, and not copies for another machine
#[derive(Debug, displaydoc::Display)]
struct SamePackets;

impl Says for SamePackets {}

impl Witness for NetEvents {
    fn collect(&self, plan: &mut Plan<'_>) {
        let has_devices = |read: &Collected| read.facts().is_some_and(|Devices(all)| !all.is_empty());
        plan.add::<Devices>(plan.input.is_kernel() && plan.company.captures > 0);
        plan.add::<Lengths>(
            plan.input.about().domain == Domain::Capture && plan.company.read_kernels.iter().any(has_devices),
        );
    }

    fn rounds(&self) -> &'static [Round] {
        &[Round::Messages]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        let kernels =
            inputs.such(|trace| trace.facts::<Devices>().is_some() && !trace.read.epochs.was_set_back());
        let with =
            move |capture: InputId| kernels.clone().into_iter().map(move |kernel| Pair::of(capture, kernel));
        Box::new(inputs.such(|trace| trace.facts::<Lengths>().is_some()).into_iter().flat_map(with))
    }

    fn is_wanted(&self, Context { inputs, graph, .. }: Context<'_>, pair: Pair) -> bool {
        graph.machines.of(pair.from.input).iter().all(|&each| !inputs[each].is_kernel())
    }

    fn testify(&self, context @ Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let ((capture, kernel), found) = (inputs.both(pair), matching::of(inputs, pair));
        let Some(found @ Match { found: Found { twins, astray }, is_local }) = found.as_deref() else {
            return Vec::new();
        };
        let is_local = *is_local || capture.same_machine(kernel) == Some(true);
        if !is_local && replicas::is_doubtful(context, pair, found) {
            return Vec::new();
        }
        let message = |(exchange, twin): (u64, &Twin)| {
            let to = Seen { stamp: twin.traced.limit?, epoch: 0 };
            Some(Message { from: twin.captured, to, is_sent_by_from: !twin.traced.is_sent, exchange })
        };
        let all = (0..).zip(twins).filter_map(message).collect();
        let mut testimonies = Messages {
            pair,
            all,
            keys: Keys::MayRecur,
            stamping: Stamping::BeforeSending,
            name: "net event",
        }
        .testimonies(context);
        for testimony in &mut testimonies {
            let epoch = testimony.pair.from.epoch;
            let own = astray.iter().filter(|(its, _)| *its == epoch);
            testimony.breaks.extend(own.map(|&(_, stamps)| Break::suspected(stamps)));
            if !is_local {
                testimony.remarks.assumptions.push(SamePackets.into());
                continue;
            }
            testimony.relation = Relation::SameMachine;
            testimony.drift =
                inputs.drift(pair).locked_if(capture.is_wall_stamped() && kernel.pace.follows_ntp());
            testimony.settings = Settings::of(inputs, testimony.pair);
            // A received packet is stamped within a few instructions of its event.
            let received = twins.iter().filter(|twin| !twin.traced.is_sent && twin.captured.epoch == epoch);
            if let Observed::Pairs(lanes) = &mut testimony.observed {
                lanes[0].twins = received.map(|twin| twin.point()).collect();
            }
        }
        testimonies
    }
}
