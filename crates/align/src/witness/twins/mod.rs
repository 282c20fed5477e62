//! Twins: two tracers on one machine recorded the same context switches.
//!
//! The two stamps of a switch are not simultaneous, since one probe runs after the other. But each lies
//! between the events that the other tracer recorded on that CPU before and after the switch.

mod echoes;
mod insertions;
mod misses;
mod runs;
mod timing;

use std::collections::BTreeMap;
use std::ops::Range;

use syncline_clock::{Evidence, Interval, Point, Ticks};
use syncline_event::{About, Block, Survey};
use syncline_kernel::{KernelEvent, Topic};

use super::contract::{Context, Pairs, Witness};
use crate::claim::{Claim, Weight};
use crate::collect::{Facts, Plan, Reader};
use crate::edge::{Edge, Failure, Relation, short_of_contradictions};
use crate::epochs::Epochs;
use crate::events::Tally;
use crate::facts::is_outside_nmi;
use crate::finding::Basis;
use crate::ids::Pair;
use crate::inputs::Inputs;
use crate::remark::Says;
use crate::testimony::{self, Observed, Round, Testimony};

/// In nanoseconds: on one clock, a switch with no twin this near has none.
const SAME_CLOCK_REACH: i64 = 1_000_000;

pub(super) struct Twins;

/// most of their context switches look alike, but each has some that the other lacks. They are probably from two machines that work in step
#[derive(Debug, displaydoc::Display)]
struct TwoMachines;

impl Says for TwoMachines {}

#[derive(Clone, Copy, Debug)]
struct Switch {
    /// The two threads.
    key: u64,
    stamp: i64,
    previous: Option<i64>,
    next: Option<i64>,
    /// Whether switches may be missing between the one before and this.
    after_hole: bool,
    /// Whether the tracer said so.
    after_loss: bool,
}

/// Each CPU's context switches.
struct Switches(ByCpu);

type ByCpu = BTreeMap<u32, Vec<Switch>>;

/// Each CPU's events that can bracket a switch: the stamp, and the key or else 0.
#[derive(Default)]
struct Landmarks(BTreeMap<u32, Vec<(i64, u64)>>);

impl Extend<(u32, i64, u64)> for Landmarks {
    fn extend<I: IntoIterator<Item = (u32, i64, u64)>>(&mut self, events: I) {
        events.into_iter().for_each(|(cpu, stamp, key)| self.0.entry(cpu).or_default().push((stamp, key)));
    }
}

impl Facts for Switches {
    type Item = (u32, i64, u64);
    type Builder = Landmarks;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Self::Item> {
        // A probe can start a timer of its own, so only the scheduler's events count beside those with a meaning.
        let is_landmark = |kind| {
            is_outside_nmi(reader, kind)
                && (reader.vocabulary.topic(kind).is_some()
                    || reader.about().kinds[kind as usize].name.starts_with("sched_"))
        };
        let events = block.events().filter(|event| is_landmark(event.record.kind)).filter_map(|event| {
            let key = match (reader.topic(event) == Some(Topic::Switch)).then(|| reader.read(event)).flatten()
            {
                Some(KernelEvent::Switch { prev, next, .. }) => {
                    u64::from(prev as u32) << 32 | u64::from(next as u32)
                }
                _ => 0,
            };
            Some((event.record.cpu?, event.record.stamp?.get(), key))
        });
        events.collect()
    }

    fn finish(landmarks: Landmarks, _: &Reader<'_>, survey: &Survey, _: &Epochs) -> Self {
        let switches = |(cpu, mut events): (u32, Vec<(i64, u64)>)| {
            events.sort_by_key(|event| event.0);
            let lost = survey.losses.iter().filter(|loss| loss.cpu.is_none_or(|its| its == cpu));
            let mut lost: Vec<i64> = lost.filter_map(|loss| Some(loss.after?.get())).collect();
            lost.sort_unstable();
            let mut switches: Vec<Switch> = Vec::new();
            for (index, &(stamp, key)) in events.iter().enumerate().filter(|(_, event)| event.1 != 0) {
                let losses_before = |stamp| lost.partition_point(|&loss| loss < stamp);
                let after_loss =
                    switches.last().is_some_and(|last| losses_before(last.stamp) != losses_before(stamp));
                let after_hole =
                    after_loss || switches.last().is_none_or(|last| last.key as u32 != (key >> 32) as u32);
                let other = |index: Option<usize>| Some(events.get(index?).filter(|event| event.1 != key)?.0);
                let (previous, next) = (other(index.checked_sub(1)), other(Some(index + 1)));
                switches.push(Switch { key, stamp, previous, next, after_hole, after_loss });
            }
            (cpu, switches)
        };
        Self(landmarks.0.into_iter().map(switches).collect())
    }
}

/// Whether nothing that two kernel traces say of themselves rules out one machine.
fn may_be_one_machine(a: &About, b: &About) -> bool {
    let differ = |name: fn(&About) -> &Option<String>| {
        name(a).as_ref().zip(name(b).as_ref()).is_some_and(|(a, b)| a != b)
    };
    let hosts = |host: &About, guest: &About| {
        let is_its_host = guest
            .declared
            .host_shift
            .as_ref()
            .is_some_and(|shift| Some(shift.host_trace_id) == host.declared.trace_id);
        is_its_host || host.declared.guests.iter().any(|each| Some(each.trace_id) == guest.declared.trace_id)
    };
    !(differ(|about| &about.machine.boot_id)
        || differ(|about| &about.machine.hostname)
        || differ(|about| &about.machine.kernel_release)
        || hosts(a, b)
        || hosts(b, a))
}

impl Witness for Twins {
    fn collect(&self, plan: &mut Plan<'_>) {
        let has_switches = |reader: &Reader<'_>| reader.is_kernel() && reader.vocabulary.knows(Topic::Switch);
        let is_peer =
            |other: &Reader<'_>| has_switches(other) && may_be_one_machine(plan.input.about(), other.about());
        plan.add::<Switches>(has_switches(plan.input) && plan.other_kernels().any(is_peer));
    }

    fn rounds(&self) -> &'static [Round] {
        &[Round::Clues]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        Box::new(inputs.pairs(|trace| trace.facts::<Switches>().is_some() && trace.recorded(Topic::Switch)))
    }

    fn is_wanted(&self, context: Context<'_>, pair: Pair) -> bool {
        let (from, to) = context.inputs.both(pair);
        may_be_one_machine(from.about(), to.about()) && from.same_machine_in_file(to).is_none()
    }

    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (from, to) = inputs.both(pair);
        let Some((Switches(own), Switches(other))) = from.facts().zip(to.facts()) else { return Vec::new() };
        let mut lanes = runs::twins(own, other, inputs.slack(pair, 1.0));
        let point = |(a, b): &(&Switch, &Switch)| Point::new(a.stamp, b.stamp);
        lanes.retain(|_, pairs| {
            let pairs = pairs.iter().map(|pair| (pair.0.key, point(pair)));
            !timing::are_of_other_periods(pairs, |rate| inputs.slack(pair, rate))
        });
        let Some(rate) = timing::rate_of(lanes.values().flatten().map(point)) else {
            return Vec::new();
        };

        let (slack, count) = (inputs.slack(pair, rate), lanes.values().map(Vec::len).sum());
        let limits = |(a, b): &(&Switch, &Switch)| {
            let lower = [
                b.previous.map(|y| Evidence::at_least(a.stamp, y)),
                a.next.map(|x| Evidence::at_least(x, b.stamp)),
            ];
            let upper = [
                b.next.map(|y| Evidence::at_most(a.stamp, y)),
                a.previous.map(|x| Evidence::at_most(x, b.stamp)),
            ];
            lower.into_iter().chain(upper).flatten().map(move |each| each.loosened(slack))
        };
        let lanes = lanes.iter().map(|(cpu, pairs)| testimony::Pairs {
            cpu: *cpu,
            evidence: pairs.iter().flat_map(limits).collect(),
            twins: pairs.iter().map(point).collect(),
        });
        let same_kind =
            Claim::same_kind_of_clock(from, to).map(|claim| Claim { weight: Weight::Suggested, ..claim });
        let testimony =
            Testimony::of_inputs(inputs, pair, Relation::SameMachine, Observed::Pairs(lanes.collect()));
        vec![Testimony {
            drift: testimony.drift.in_one_kernel(),
            claim: Claim::given(inputs, pair).or(same_kind),
            is_per_cpu: from.pace.is_per_cpu() || to.pace.is_per_cpu(),
            ..testimony.counting("shared context switch", count)
        }]
    }

    /// Where the two overlap, most switches of the sparser trace must have a twin about as near as the matched ones
    /// have. In a filtered trace a few phrases match by chance, at times that the rest of it contradicts.
    fn review(
        &self,
        Context { inputs, .. }: Context<'_>,
        testimony: &Testimony,
        edge: &mut Edge,
    ) -> Result<(), Option<Failure>> {
        let (from, to) = inputs.both(edge.pair);
        let (Some((Switches(own), Switches(other))), Observed::Pairs(lanes)) =
            (from.facts().zip(to.facts()), &testimony.observed)
        else {
            return Err(None);
        };
        if edge.is_binding() {
            return Ok(());
        }
        let misses = lanes.iter().flat_map(|lane| {
            lane.twins.iter().map(|twin| (edge.link(lane.cpu).estimate.at(twin.x) - twin.y).abs())
        });
        let mut misses: Vec<i64> = misses.collect();
        let most = misses.len() * 9 / 10;
        let reach = Ticks(misses.select_nth_unstable(most).1.saturating_mul(4))
            + inputs.slack(edge.pair, edge.rate.unwrap_or(1.0));

        let [before, among, after] = echoes::count(own, other, edge, reach);
        let all = before + among + after;
        if 2 * all.found < all.expected {
            return Err(None);
        }
        // Where all of either's switches have twins, only one can have more.
        if all.found < all.expected && insertions::are_in_both(own, other, edge, reach) {
            return Err(Some(Failure::Unusable(TwoMachines.into())));
        }
        if let Some(extent) = edge.extent {
            edge.limit_to(short_of_contradictions(
                extent,
                [before, after].map(|part| part.show_a_jump(among)),
            ));
        }
        if edge.basis != Basis::SameClock && (from.pace.may_be_slewed() || to.pace.may_be_slewed()) {
            misses::cover(lanes, edge);
        }
        Ok(())
    }

    /// Traces of one machine on one clock would have had twins, if they overlap on it.
    fn objection(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Option<Failure> {
        let (from, to) = inputs.both(pair);
        let claim = Claim::given(inputs, pair).or_else(|| Claim::same_kind_of_clock(from, to))?;
        let (Switches(own), Switches(other)) = from.facts().zip(to.facts())?;
        let (reach, mut tally) = (inputs.slack(pair, 1.0) + to.ticks(SAME_CLOCK_REACH), Tally::default());
        for (cpu, own) in own {
            let theirs = other.get(cpu).map_or(&[][..], Vec::as_slice);
            for switch in own {
                let near = around(theirs, Interval::at(claim.common.at(switch.stamp)).widened(reach));
                if near.start > 0 && theirs.get(near.end).is_some_and(|next| !next.after_hole) {
                    tally.checked += 1;
                    tally.impossible += u64::from(!theirs[near].iter().any(|their| their.key == switch.key));
                }
            }
        }
        (tally.impossible > 2 + tally.checked / 2).then_some(Failure::Contradicts {
            claim: claim.method,
            weight: claim.weight,
            tally,
        })
    }
}

/// The indices of the switches within `times`.
fn around(switches: &[Switch], times: Interval) -> Range<usize> {
    let start = switches.partition_point(|switch| switch.stamp < times.start);
    start..switches.partition_point(|switch| switch.stamp <= times.end).max(start)
}
