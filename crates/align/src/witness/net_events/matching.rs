//! Finds the device of a kernel whose packets a capture holds.

use std::sync::Arc;

use syncline_clock::Point;

use super::frames::{Device, Devices, Lengths, Traced};
use super::twins::{self, Found, Twin};
use crate::ids::Pair;
use crate::inputs::Inputs;
use crate::median::median;

/// In nanoseconds: no round trip to another kernel is as short.
const WITHIN_ONE_KERNEL: i64 = 5_000;
/// A sent packet's length includes its link's header: Ethernet's, or none on a tunnel.
const LINK_HEADERS: [u32; 2] = [14, 0];

/// The packets that a capture shares with one device.
pub(super) struct Match {
    pub found: Found,
    /// Whether the capture was taken on that very machine.
    pub is_local: bool,
}

/// It is searched for only once.
pub(super) fn of(inputs: &Inputs<'_>, pair: Pair) -> Option<Arc<Match>> {
    let Lengths { matches, .. } = inputs[pair.from.input].facts()?;
    let mut known = matches.lock().ok()?;
    known.entry(pair.to.input).or_insert_with(|| best_match(inputs, pair).map(Arc::new)).clone()
}

fn best_match(inputs: &Inputs<'_>, pair: Pair) -> Option<Match> {
    let ((capture, kernel), rate) = (inputs.both(pair), inputs.drift(pair).nominal?);
    let (Lengths { epochs, .. }, Devices(devices)) = capture.facts().zip(kernel.facts())?;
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
