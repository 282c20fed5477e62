//! A capture and a kernel's `net` events, which give each packet's length but not its headers.
//!
//! A packet that the kernel sends is captured after its `net_dev_queue`, and one that it receives before it has been
//! delivered. That holds for a capture on the same machine, and for any further out on the packet's way.

mod frames;
mod twins;

use frames::{Device, Devices, Lengths, Traced};
use syncline_clock::{Break, Point};
use syncline_event::Domain;
use twins::{Found, Twin};

use super::contract::{Context, Pairs, Witness};
use super::messages::{Keys, Message, Messages, Stamping};
use crate::collect::{Collected, Plan};
use crate::edge::Relation;
use crate::epochs::Seen;
use crate::ids::{InputId, Pair};
use crate::inputs::Inputs;
use crate::median::median;
use crate::testimony::{Observed, Round, Settings, Testimony};

/// In nanoseconds: no round trip to another kernel is as short.
const WITHIN_ONE_KERNEL: i64 = 5_000;
/// A sent packet's length includes its link's header: Ethernet's, or none on a tunnel.
const LINK_HEADERS: [u32; 2] = [14, 0];

pub(super) struct NetEvents;

/// The packets that a capture shares with one device.
struct Match {
    found: Found,
    /// Whether the capture was taken on that very machine.
    is_local: bool,
}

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

    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let Some(Match { found: Found { twins, astray }, is_local }) = best_match(inputs, pair) else {
            return Vec::new();
        };
        let message = |(exchange, twin): (u64, &Twin)| {
            let stamp = if twin.traced.is_sent { twin.traced.stamp } else { twin.traced.delivered? };
            let to = Seen { stamp, epoch: 0 };
            Some(Message { from: twin.captured, to, is_sent_by_from: !twin.traced.is_sent, exchange })
        };
        let all = (0..).zip(&twins).filter_map(message).collect();
        let mut testimonies = Messages {
            pair,
            all,
            keys: Keys::MayRecur,
            stamping: Stamping::BeforeSending,
            name: "net event",
        }
        .testimonies(inputs);
        let (capture, kernel) = inputs.both(pair);
        for testimony in &mut testimonies {
            let epoch = testimony.pair.from.epoch;
            let own = astray.iter().filter(|(its, _)| *its == epoch);
            testimony.breaks.extend(own.map(|&(_, stamps)| Break::suspected(stamps)));
            if !is_local && capture.same_machine(kernel) != Some(true) {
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

fn best_match(inputs: &Inputs<'_>, pair: Pair) -> Option<Match> {
    let ((capture, kernel), rate) = (inputs.both(pair), inputs.drift(pair).nominal?);
    let (Lengths(epochs), Devices(devices)) = capture.facts().zip(kernel.facts())?;
    let slack = inputs.slack(pair, rate);
    let under = |device: &Device, header: u32| {
        let sides = device.by_length(header);
        let each = epochs.values().flat_map(|packets| sides.iter().map(move |traced| (packets, traced)));
        let Found { mut twins, mut astray } = Found::default();
        for found in each.map(|(packets, traced)| twins::find(packets, traced, rate, slack)) {
            twins.extend(found.twins);
            astray.extend(found.astray);
        }
        twins.sort_unstable_by_key(|twin| (twin.captured.epoch, twin.captured.stamp));
        // A capture that is further in than the device, as one in a container is, sees the packets in the other order.
        let round_trip = round_trip(&twins, rate).filter(|&round_trip| round_trip >= -slack.0)?;
        let in_driver = |is_sent: bool| {
            let side = twins.iter().map(|twin| twin.traced).filter(|each| each.is_sent == is_sent);
            median(side.filter_map(|each: Traced| each.in_driver).collect())
        };
        let room = in_driver(true).unwrap_or(0) + in_driver(false).unwrap_or(0);
        let is_local = device.is_loopback || round_trip <= room.max(kernel.ticks(WITHIN_ONE_KERNEL).0);
        Some(Match { found: Found { twins, astray }, is_local })
    };
    let matches = devices
        .values()
        .filter_map(|device| LINK_HEADERS.into_iter().find_map(|header| under(device, header)));
    matches.max_by_key(|each| (each.is_local, each.found.twins.len()))
}

/// The usual time from the device to the capture and back, on the kernel's clock. `None` unless packets go both ways.
fn round_trip(sorted: &[Twin], rate: f64) -> Option<i64> {
    let turns = sorted.array_windows().filter(|[a, b]| a.traced.is_sent != b.traced.is_sent);
    let round_trips = turns.map(|[a, b]| {
        let [sent, received]: [Point; 2] =
            if a.traced.is_sent { [a, b] } else { [b, a] }.map(|twin| twin.point());
        received.y - sent.y - ((received.x - sent.x) as f64 * rate) as i64
    });
    median(round_trips.collect())
}
