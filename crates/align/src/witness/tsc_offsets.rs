//! KVM's offsets in a host's clock log: a guest's TSC is the host's, scaled and moved by a known amount.
//!
//! They are a claim for the VM windows to check. Where the windows can neither confirm nor contradict it, as for a
//! guest that hardly ever exits, it stands as a link of its own if round trips show whose offset it is.

use std::collections::BTreeMap;

use syncline_clock::{Curve, Interval, Link, Point, Ticks};
use syncline_event::{ClockKind, Reading, ShiftSample, Tid, Vcpu};

use super::contract::{Context, Pairs, Witness};
use super::round_trips::{Trip, trips};
use crate::claim::{Claim, Weight, shift_curve};
use crate::edge::{Edge, Relation};
use crate::ids::Pair;
use crate::inputs::{Inputs, Trace};
use crate::remark::Says;
use crate::testimony::{Observed, Testimony};

/// Two steered clocks drift apart by at most one part in so many.
const DRIFT: i64 = 1000;
/// In nanoseconds: what the kernel's own check of the CPUs' counters can miss.
const CPU_SKEW: i64 = 1000;

pub(super) struct TscOffsets;

#[derive(Debug, displaydoc::Display)]
enum Said {
    /// KVM's offsets in the clock log
    LoggedOffsets,
    /// KVM's offset did not change between the clock log's readings of it, and the host's CPUs share one TSC
    Unchanged,
}

impl Says for Said {}

/// What KVM said of the one virtual machine that a guest's trace can be of.
pub(super) struct Logged {
    pub claim: Claim,
    pub threads: BTreeMap<u32, Tid>,
    /// Round trips single it out, and every reading of every vCPU, from before the trace on, gave one offset.
    is_certain: bool,
}

impl Witness for TscOffsets {
    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        let pairs = inputs.pairs(|trace| trace.is_kernel() && trace.pace.kind == ClockKind::Cycles);
        Box::new(pairs.flat_map(|pair| [pair, Pair { from: pair.to, to: pair.from }]))
    }

    fn is_wanted(&self, Context { graph, .. }: Context<'_>, pair: Pair) -> bool {
        let is_undecided = |edge: &Edge| {
            edge.pair == pair
                && edge.common.bounds.is_none()
                && edge.disproof.is_none()
                && edge.impossible.as_recorded == Some(0)
        };
        graph.hostings(pair.from.input).all(is_undecided)
    }

    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let testimony = |Logged { claim, threads, .. }| {
            let skew = inputs[pair.to.input].ticks(CPU_SKEW);
            let link = Observed::Declared(Link::within(claim.common, skew, skew));
            Testimony::of_inputs(inputs, pair, Relation::Guest(threads), link)
                .counting("KVM TSC offset", 1)
                .assuming(Said::Unchanged)
        };
        logged(inputs, pair).filter(|logged| logged.is_certain).map(testimony).into_iter().collect()
    }
}

/// `None` unless the counter of just one of the host's virtual machines fits the guest.
pub(super) fn logged(inputs: &Inputs<'_>, pair: Pair) -> Option<Logged> {
    let (guest, host) = inputs.both(pair);
    if inputs.options.blind || [guest, host].iter().any(|trace| trace.pace.kind != ClockKind::Cycles) {
        return None;
    }
    let logs = inputs.order.iter().map(|&log| &inputs[log]).filter(|log| log.may_share_boot(host));
    let mut machines: BTreeMap<Tid, Vec<&Vcpu>> = BTreeMap::new();
    for vcpu in logs.flat_map(|log| &log.about().declared.vcpus) {
        machines.entry(vcpu.process).or_default().push(vcpu);
    }
    let (own, theirs) = guest.span().zip(host.span())?;
    let moment =
        own_log(inputs, guest).zip(own_log(inputs, host)).and_then(|(own, theirs)| one_moment(own, theirs));
    let mut fitting = machines.values().filter(|readings| {
        let (own, theirs) = moment.unwrap_or((own, theirs));
        let common = curve(readings[0]);
        own.map(|x| common.at(x)).overlaps(theirs)
    });
    let readings = fitting.next().filter(|_| fitting.next().is_none())?;

    let vcpus: BTreeMap<u32, &Vcpu> = readings.iter().rev().map(|&vcpu| (vcpu.index, vcpu)).collect();
    // KVM's ids can have gaps, and the guest numbers its CPUs in their order.
    let numbered = || (0..).zip(vcpus.values());
    let common = curve(readings[0]);
    // A flight recorder's log has lost its first readings.
    let first = own_log(inputs, host).and_then(|log| counter_within(log, Interval::at(readings[0].at.get())));
    let covers_start = first.is_some_and(|first| first.start <= common.at(own.start));
    Some(Logged {
        is_certain: moment.is_some() && covers_start && readings.iter().all(|vcpu| curve(vcpu) == common),
        threads: numbered().filter_map(|(cpu, vcpu)| Some((cpu, vcpu.tid?))).collect(),
        claim: Claim {
            cpus: numbered().map(|(cpu, vcpu)| (cpu, curve(vcpu))).collect(),
            ..Claim::new(Said::LoggedOffsets, Weight::Recorded, common)
        },
    })
}

fn curve(&Vcpu { tsc_offset, scaling, fraction_bits, .. }: &Vcpu) -> Curve {
    shift_curve(false, &[ShiftSample { stamp: 0, offset: tsc_offset.wrapping_neg(), scaling, fraction_bits }])
}

fn own_log<'a>(inputs: &'a Inputs<'_>, trace: &Trace<'_>) -> Option<&'a Trace<'a>> {
    inputs.traces.iter().find(|log| log.was_recorded_with(trace))
}

/// What the counters of two clock logs' machines showed at one moment, by their round trips.
fn one_moment(first: &Trace<'_>, second: &Trace<'_>) -> Option<(Interval, Interval)> {
    let quickest = |log| trips(log).iter().min_by_key(|trip| trip.within.length());
    let &Trip { peer, value, .. } = quickest(first).or(quickest(second))?;
    let counter = |log: &Trace<'_>| {
        let carried = |trip: &Trip| {
            let later = value.saturating_sub(trip.value);
            trip.within
                .map(|stamp| stamp.saturating_add(later))
                .widened(Ticks(later.saturating_abs() / DRIFT))
        };
        let by_trips = trips(log).iter().filter(|trip| trip.peer == peer).map(carried);
        let itself = (log.about().declared.trace_id == Some(peer)).then_some(Interval::at(value));
        counter_within(log, by_trips.chain(itself).min_by_key(|stamps| stamps.length())?)
    };
    counter(first).zip(counter(second))
}

/// What the counter showed between these stamps, by the readings nearest to them.
fn counter_within(log: &Trace<'_>, stamps: Interval) -> Option<Interval> {
    let all = || log.about().declared.readings.iter().filter(|each| each.clock == ClockKind::Cycles);
    let point = |each: &Reading| Point::new(each.after.get(), each.value);
    let rate = point(all().next()?).slope_to(point(all().next_back()?));
    let nearest = all().min_by_key(|each| each.after.get().abs_diff(stamps.start))?;
    let later = Interval::new(
        stamps.start.saturating_sub(nearest.after.get()),
        stamps.end.saturating_sub(nearest.before.get()),
    );
    let later = later.widened(Ticks(later.start.saturating_abs() / DRIFT + CPU_SKEW));
    rate.is_normal().then(|| later.map(|time| nearest.value.saturating_add((time as f64 * rate) as i64)))
}
