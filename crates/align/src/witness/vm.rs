//! VM windows: a guest's event lies between a VM entry of its vCPU's host thread and the next exit.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use syncline_clock::{Curve, Interval, Link};
use syncline_event::{About, ClockKind, Guest, LONGEST_TICK, SortShort, Tid};
use syncline_kernel::Topic;

use super::contract::{Context, Pairs, Witness};
use super::{tsc_offsets, vm_deadlines, vm_interrupts, vm_keys, vm_migrations, vm_wakers};
use crate::claim::Claim;
use crate::collect::{Plan, Reader};
use crate::edge::{Edge, Failure, Grounds, Relation};
use crate::events::WindowSets;
use crate::facts::{GuestCpu, GuestEvents, Host, SLOTS};
use crate::graph::Graph;
use crate::ids::{InputId, Pair};
use crate::inputs::{Inputs, Trace};
use crate::remark::{Cpus, Says};
use crate::testimony::{Lane, Observed, Round, Testimony, Windowed};

/// In nanoseconds: how far from a claimed alignment to look before looking anywhere.
const NEAR: i64 = 50_000_000;

pub(super) struct VmWindows;

#[derive(Debug, displaydoc::Display)]
enum Said {
    /// it fits the VM entries of thread {0}, but that very thread is among its own. So it is a second trace of the host, and not a guest. Record `sched:sched_switch` in both
    IsTheHost(Tid),
    /// the timer writes of these CPUs contradict the alignment, so their times have no bound: {0}
    KeysContradict(Cpus),
    /// its bound is wide or missing where its timer interrupts no longer follow VM entries, as in a fast slew. Record `kvm_msr` with `write_msr`
    InterruptsContradict,
    /// its CPU {0} has no bound, because its timer interrupts do not follow VM entries as the other CPUs' do
    InterruptsAreLate(u32),
    /// its CPU {0} has no bound, because by its clock a thread runs there and on another CPU at once
    RunsOverlap(u32),
}

impl Says for Said {}

/// What `host`'s file says of `guest`.
pub(crate) fn declaration<'a>(inputs: &Inputs<'a>, guest: InputId, host: InputId) -> Option<&'a Guest> {
    listed(inputs[guest].about(), inputs[host].about()).filter(|_| !inputs.options.blind)
}

fn listed<'a>(guest: &About, host: &'a About) -> Option<&'a Guest> {
    host.declared.guests.iter().find(|each| Some(each.trace_id) == guest.declared.trace_id)
}

/// Whether the files say that `guest` ran on `host`.
fn is_declared(guest: &About, host: &About) -> bool {
    let names_host = guest
        .declared
        .host_shift
        .as_ref()
        .is_some_and(|shift| Some(shift.host_trace_id) == host.declared.trace_id);
    names_host || listed(guest, host).is_some()
}

fn may_host(reader: &Reader<'_>) -> bool {
    reader.vocabulary.knows(Topic::VmEntry) || reader.vocabulary.knows(Topic::HostMsrWrite)
}

fn guest_cpus<'a>(inputs: &'a Inputs<'_>, pair: Pair) -> Option<&'a BTreeMap<u32, GuestCpu>> {
    inputs[pair.from.input].facts::<GuestEvents>()?.0.get(&pair.from.epoch)
}

/// The alignment with this host of another trace on the guest's very clock.
fn of_sibling(graph: &Graph, pair: Pair) -> Option<Curve> {
    let same = Link::exact(Curve::offset(0));
    let is_same = |from, to| graph.edges_from(from).any(|edge| edge.pair.to == to && edge.common == same);
    let is_siblings = |edge: &&Edge| {
        edge.pair.to == pair.to && (is_same(pair.from, edge.pair.from) || is_same(edge.pair.from, pair.from))
    };
    Some(graph.hostings(pair.from.input).find(is_siblings)?.common.estimate.clone())
}

impl Witness for VmWindows {
    fn collect(&self, plan: &mut Plan<'_>) {
        let (input, about) = (plan.input, plan.input.about());
        let is_host = |other: &Reader<'_>| {
            is_declared(about, other.about()) || (may_host(other) && !is_declared(other.about(), about))
        };
        plan.add::<Host>(may_host(input) && plan.other_kernels().next().is_some());
        plan.add::<GuestEvents>(
            input.is_kernel() && about.clock.kind != ClockKind::Sequence && plan.other_kernels().any(is_host),
        );
    }

    fn rounds(&self) -> &'static [Round] {
        &[Round::Clues, Round::AnyOffset, Round::AnyRate]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        // The innermost first, so that a host is never searched for within its own guest.
        let mut guests = inputs.such(|trace| trace.facts::<GuestEvents>().is_some());
        guests.sort_short_by_key(|&guest| inputs[guest].host().map_or(0, Host::window_count));
        let kernels = inputs.such(|trace| trace.is_kernel() && !trace.read.epochs.was_set_back());
        Box::new(guests.into_iter().flat_map(move |guest| {
            let others = || kernels.iter().copied().filter(move |&host| host != guest);
            let is_its_host = |&host: &InputId| {
                !inputs.options.blind && is_declared(inputs[guest].about(), inputs[host].about())
            };
            let mut hosts: Vec<InputId> = others().filter(is_its_host).collect();
            if hosts.is_empty() {
                hosts.extend(others().filter(|&host| inputs[host].host().is_some()));
            }
            inputs.clocks(guest).flat_map(move |from| {
                hosts.clone().into_iter().map(move |host| Pair { from, to: host.clock() })
            })
        }))
    }

    /// A host that was found in an earlier round is the nearest one.
    fn is_wanted(&self, Context { graph, round, .. }: Context<'_>, pair: Pair) -> bool {
        let (guest, host) = pair.inputs();
        !graph.edges_from(pair.from).any(Edge::is_hosting)
            && (round < Round::AnyRate || !graph.are_linked(pair))
            && !graph.are_one_machine(pair)
            && !graph.runs_inside(host, guest)
    }

    fn are_independent(&self, inputs: &Inputs<'_>, first: Pair, second: Pair) -> bool {
        first.from.input == second.from.input
            || [first, second].iter().all(|pair| inputs[pair.from.input].host().is_none())
    }

    fn testify(&self, Context { inputs, graph, round, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (Some(cpus), (guest, host)) = (guest_cpus(inputs, pair), inputs.both(pair)) else {
            return Vec::new();
        };
        let recorded = Claim::towards_host(inputs, pair.from.input)
            .filter(|(id, _)| Some(*id) == host.about().declared.trace_id);
        let (logged, mut named) = tsc_offsets::logged(inputs, pair)
            .map_or((None, BTreeMap::new()), |each| (Some(each.claim), each.threads));
        let claim = Claim::given(inputs, pair).or(recorded.map(|(_, claim)| claim)).or(logged);
        named.extend(
            declaration(inputs, pair.from.input, pair.to.input)
                .iter()
                .flat_map(|each| each.vcpus.iter().copied()),
        );
        named.retain(|_, tid: &mut Tid| *tid > 0);
        let given = inputs.options.vcpus.iter().filter(|vcpu| vcpu.input == pair.from.input.0);
        let given: BTreeMap<u32, Tid> = given.map(|vcpu| (vcpu.cpu, vcpu.tid)).collect();
        named.extend(&given);

        let events: usize = cpus.values().map(|cpu| cpu.stamps.len()).sum();
        let lane = |(&number, cpu): (&u32, &GuestCpu)| {
            let slots = (SLOTS * cpu.stamps.len() / events).max(SLOTS / 64);
            let keys = host
                .host()
                .filter(|_| round == Round::Clues)
                .and_then(|host| vm_keys::shared(cpu, &host.keys, slots, |rate| inputs.slack(pair, rate)));
            let named = named.get(&number).map(|&tid| (tid, given.contains_key(&number)));
            Lane { cpu: number, stamps: cpu.stamps.clone(), named, keys, ..Lane::default() }
        };
        let threads = host.host().into_iter().flat_map(|host| &host.threads);
        let windowed = Windowed {
            lanes: cpus.par_iter().map(lane).collect(),
            numbers: threads.clone().filter_map(|(&tid, thread)| Some((tid, thread.number?))).collect(),
            candidates: threads
                .map(|(&tid, thread)| (tid, WindowSets { sets: thread.windows.clone(), set_of: None }))
                .collect(),
            names: ["VM window", "MSR key"],
            near: host.ticks(NEAR),
            expected: of_sibling(graph, pair),
            is_declared: !named.is_empty()
                || (!inputs.options.blind && is_declared(guest.about(), host.about())),
            may_have_any_rate: true,
        };
        // A CPU that was idle does not show that the clock was set back, so the CPUs' epochs can differ.
        let is_per_cpu = guest.pace.is_per_cpu() || guest.read.epochs.was_set_back();
        vec![Testimony {
            claim,
            is_per_cpu,
            ..Testimony::new(inputs, pair, Relation::Guest(named), Observed::Windows(windowed))
        }]
    }

    /// Two traces of one run share their timer keys, and agree on when a vCPU was idle.
    fn review(
        &self,
        Context { inputs, .. }: Context<'_>,
        testimony: &Testimony,
        edge: &mut Edge,
    ) -> Result<(), Option<Failure>> {
        let (guest, host) = inputs.both(edge.pair);
        // The windows were made before any guest was known, so they leave no room for its resolution.
        let rounding = guest.reader.slack().scaled(edge.rate.unwrap_or(1.0));
        edge.links_mut().for_each(|link| link.widen(rounding));
        let Some((cpus, facts)) = guest_cpus(inputs, edge.pair).zip(host.host()) else { return Ok(()) };
        if let Some(evidence) = edge.evidence_span().filter(|_| !edge.is_binding()) {
            let tick = host.ticks(LONGEST_TICK.cast_signed());
            let each = cpus
                .iter()
                .filter_map(|(&cpu, it)| vm_deadlines::unslewed(it, edge.link(cpu), evidence, tick));
            edge.limit_to(each.fold(Interval::ALL, Interval::intersection));
            open_at_unexplained_interrupts(edge, cpus, facts);
            withdraw_from_cpus_out_of_step(edge, guest);
        }
        // The outer host of a nested guest carries out only the middle level's writes.
        if edge.is_binding() || host.recorded(Topic::NestedVmExit) {
            return Ok(());
        }
        if !edge.has_pairs() {
            review_match(inputs, testimony, edge, cpus, facts)?;
        }
        let slack = inputs.slack(edge.pair, edge.rate.unwrap_or(1.0));
        // The verifier checks the keys that a match rests on. A CPU with too few for that still has to obey them.
        let is_contradicted = |grounds: &&Grounds| {
            let (link, span) = (edge.link(grounds.cpu), host.span().unwrap_or_default());
            grounds.pairs.is_empty() && vm_keys::contradict(&cpus[&grounds.cpu], facts, span, link, slack)
        };
        let contradicted: Vec<u32> =
            edge.grounds.iter().filter(is_contradicted).map(|each| each.cpu).collect();
        if contradicted.len() == edge.grounds.len() && !contradicted.is_empty() {
            edge.common.bounds = None;
        }
        for &cpu in &contradicted {
            edge.withdraw_from(cpu);
        }
        edge.remarks
            .notes
            .extend((!contradicted.is_empty()).then(|| Said::KeysContradict(Cpus(contradicted)).into()));
        Ok(())
    }
}

/// A CPU that has no match of its own was only taken to have the others' clock.
fn withdraw_from_cpus_out_of_step(edge: &mut Edge, guest: &Trace<'_>) {
    let borrowing = edge.grounds.iter().filter(|each| each.is_borrowed).map(|each| each.cpu);
    let borrowing = BTreeSet::from_iter(borrowing.filter(|&cpu| edge.link(cpu).bounds.is_some()));
    if borrowing.is_empty() || !guest.pace.is_per_cpu() {
        return;
    }
    for &cpu in borrowing.intersection(&vm_migrations::out_of_step(guest)) {
        edge.withdraw_from(cpu);
        edge.remarks.notes.push(Said::RunsOverlap(cpu).into());
    }
}

/// A slew is of every CPU's clock, but an offset can be of one that has no match of its own.
fn open_at_unexplained_interrupts(edge: &mut Edge, cpus: &BTreeMap<u32, GuestCpu>, host: &Host) {
    let Relation::Guest(threads) = &edge.relation else { return };
    let measure = |&Grounds { cpu, is_borrowed, .. }: &Grounds| {
        let (bounds, thread) = (edge.link(cpu).bounds.as_ref()?, host.threads.get(threads.get(&cpu)?)?);
        Some((cpu, is_borrowed, vm_interrupts::measure(&cpus.get(&cpu)?.interrupts, bounds, thread)))
    };
    let without_keys = edge.grounds.iter().filter(|grounds| grounds.pairs.is_empty());
    let measured = Vec::from_iter(without_keys.filter_map(measure));
    let matched = measured.iter().filter(|(_, is_borrowed, _)| !is_borrowed);
    let usual = matched.filter_map(|(.., all)| vm_interrupts::usual_delay(all)).max();
    let mut stretches = Vec::new();
    for (cpu, is_borrowed, all) in &measured {
        if *is_borrowed && usual.is_some_and(|usual| vm_interrupts::are_late(all, usual)) {
            edge.withdraw_from(*cpu);
            edge.remarks.notes.push(Said::InterruptsAreLate(*cpu).into());
        } else {
            stretches.extend(vm_interrupts::unexplained(all));
        }
    }
    edge.remarks.notes.extend((!stretches.is_empty()).then(|| Said::InterruptsContradict.into()));
    edge.links_mut()
        .filter_map(|link| link.bounds.as_mut())
        .for_each(|it| it.open(stretches.iter().copied()));
}

/// Looks for signs that a match which rests on windows alone is of another guest, or of another run.
fn review_match(
    inputs: &Inputs<'_>,
    testimony: &Testimony,
    edge: &Edge,
    cpus: &BTreeMap<u32, GuestCpu>,
    facts: &Host,
) -> Result<(), Failure> {
    let Relation::Guest(threads) = &edge.relation else { return Ok(()) };
    let is_named = |cpu| matches!(&testimony.relation, Relation::Guest(named) if named.contains_key(cpu));
    let is_borrowed = |&cpu: &u32| edge.grounds.iter().any(|each| each.cpu == cpu && each.is_borrowed);
    let unnamed = threads.iter().filter(|(cpu, _)| !is_named(cpu));
    let (guest, host) = inputs.both(edge.pair);
    // A guest that hosts another has vCPU threads of its own, which can have the same ids by chance.
    let is_its_own = |tid: Tid| {
        guest.host().is_none()
            && guest.thread_name(tid).is_some_and(|name| Some(name) == host.thread_name(tid))
    };
    if let Some((_, &tid)) = unnamed.clone().find(|&(_, &tid)| is_its_own(tid)) {
        return Err(Failure::Unusable(Said::IsTheHost(tid).into()));
    }
    let mut searched = unnamed.filter(|(cpu, _)| !is_borrowed(cpu));
    if let Some(doubt) =
        searched.find_map(|(&cpu, &tid)| vm_wakers::doubt(edge, (cpu, cpus.get(&cpu)?), tid, host))
    {
        return Err(Failure::Unusable(doubt));
    }
    let slack = inputs.slack(edge.pair, edge.rate.unwrap_or(1.0));
    let missing = threads
        .iter()
        .filter_map(|(cpu, &tid)| vm_keys::missing(cpus.get(cpu)?, facts, tid, edge.link(*cpu), slack));
    match missing.sum::<usize>() {
        0 => Ok(()),
        count => Err(Failure::NoSharedKeys(count as u64)),
    }
}
