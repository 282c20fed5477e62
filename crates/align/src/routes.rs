//! Each clock's tightest way to the reference.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::FxHashMap;
use syncline_clock::{Chain, Link};

use crate::edge::{Edge, Relation};
use crate::graph::Graph;
use crate::ids::ClockId;
use crate::inputs::Inputs;

/// The cost, in nanoseconds, of an edge that bounds none of its input: any bounded way round is better.
const UNBOUNDED: f64 = 1e15;
const SAMPLES: usize = 33;

/// From one clock's readings to the reference's stamps.
#[derive(Clone, Debug, Default)]
pub(crate) struct Route {
    /// The first edge on the way, as an index. `None` for the reference itself.
    pub edge: Option<usize>,
    pub common: Chain,
    pub cpus: BTreeMap<u32, Chain>,
    /// The reference's units per unit of this clock, if every edge on the way measured its rate.
    pub rate: Option<f64>,
}

impl Route {
    pub fn chain(&self, cpu: Option<u32>) -> &Chain {
        cpu.and_then(|cpu| self.cpus.get(&cpu)).unwrap_or(&self.common)
    }

    /// For a reading that any of `cpus` may have stamped.
    fn chain_of_any(&self, cpus: &[u32]) -> &Chain {
        let first = self.chain(cpus.first().copied());
        let agree = cpus.iter().all(|&cpu| self.chain(Some(cpu)).estimates_like(first));
        if agree { first } else { &self.common }
    }

    /// The way that starts with `edge`, given as `common` and `cpus`, and goes on by this route.
    pub fn after(
        &self,
        inputs: &Inputs<'_>,
        edge: &Edge,
        common: Link,
        cpus: impl IntoIterator<Item = (u32, Link)>,
    ) -> Self {
        let (from, to) = inputs.both(edge.pair);
        // Where the next machine's CPUs have clocks of their own, the event was stamped by one of them.
        let onward = |cpu: u32| match &edge.relation {
            Relation::Guest(vcpus) => {
                Some(self.chain_of_any(&to.host()?.threads.get(vcpus.get(&cpu)?)?.cpus))
            }
            Relation::SameMachine => Some(self.chain(Some(cpu))),
            Relation::Separate => None,
        };
        let common = Chain::from(common);
        let mut first: BTreeMap<u32, Chain> =
            cpus.into_iter().map(|(cpu, link)| (cpu, link.into())).collect();
        for &cpu in from.read.survey.cpus.keys().filter(|_| !self.cpus.is_empty()) {
            first.entry(cpu).or_insert(common.clone());
        }
        Self {
            edge: None,
            common: common.then(&self.common),
            cpus: first
                .into_iter()
                .map(|(cpu, chain)| (cpu, chain.then(onward(cpu).unwrap_or(&self.common))))
                .collect(),
            rate: self.rate.zip(edge.rate).map(|(onward, own)| onward * own),
        }
    }

    /// The way that runs back along `edge` and goes on by this route.
    fn before(&self, edge: &Edge) -> Self {
        let back = |link: &Link, cpu: Option<u32>| Chain::from(link.inverse()).then(self.chain(cpu));
        let cpus =
            self.cpus.keys().chain(edge.cpus.keys()).filter(|_| edge.relation == Relation::SameMachine);
        let cpus = cpus.map(|&cpu| (cpu, back(edge.link(cpu), Some(cpu)))).collect();
        // The pooled bound could be too tight for CPUs whose clocks differ a little; one CPU's own is not.
        let one_cpu = edge.cpus.iter().find(|(_, link)| link.bounds.is_some());
        let common = one_cpu.map_or_else(|| back(&edge.common, None), |(&cpu, link)| back(link, Some(cpu)));
        Self { edge: None, common, cpus, rate: self.rate.zip(edge.rate).map(|(onward, own)| onward / own) }
    }
}

/// The route of every clock that has one.
pub(crate) struct Routes(FxHashMap<ClockId, Route>);

impl Routes {
    /// `timeline` has the clocks that the timeline is, each with its step to the reference's stamps.
    pub fn find(inputs: &Inputs<'_>, graph: &Graph, timeline: Vec<(ClockId, Chain)>) -> Self {
        let mut edges_at: FxHashMap<ClockId, Vec<usize>> = FxHashMap::default();
        for (index, edge) in graph.edges.iter().enumerate() {
            [edge.pair.from, edge.pair.to]
                .into_iter()
                .for_each(|end| edges_at.entry(end).or_default().push(index));
        }
        let costs: Vec<u64> = graph.edges.iter().map(|edge| cost(inputs, edge) as u64).collect();
        let leaving = |clock: ClockId, cost: u64| {
            let edges = edges_at.get(&clock).into_iter().flatten();
            edges.map(|&index| Reverse((cost.saturating_add(costs[index]), index, clock))).collect::<Vec<_>>()
        };
        let mut queue: BinaryHeap<_> = timeline.iter().flat_map(|&(clock, _)| leaving(clock, 0)).collect();
        let own = timeline
            .into_iter()
            .map(|(clock, common)| (clock, Route { common, rate: Some(1.0), ..Route::default() }));
        let mut routes: FxHashMap<ClockId, Route> = own.collect();
        while let Some(Reverse((cost, index, known))) = queue.pop() {
            let edge = &graph.edges[index];
            let new = edge.pair.other(known);
            if routes.contains_key(&new) {
                continue;
            }
            let route = match new == edge.pair.from {
                true => routes[&known].after(inputs, edge, edge.common.clone(), edge.cpus.clone()),
                false => routes[&known].before(edge),
            };
            routes.insert(new, Route { edge: Some(index), ..route });
            queue.extend(leaving(new, cost));
        }
        Self(routes)
    }

    pub fn get(&self, clock: ClockId) -> Option<&Route> {
        self.0.get(&clock)
    }

    pub fn all(&self) -> impl Iterator<Item = (ClockId, &Route)> {
        self.0.iter().map(|(&clock, route)| (clock, route))
    }

    /// Whether `clock` has a route, and is not the timeline itself.
    pub fn has_edge(&self, clock: ClockId) -> bool {
        self.get(clock).is_some_and(|route| route.edge.is_some())
    }

    /// `start` and the clocks that its route leads through.
    pub fn way<'a>(&'a self, graph: &'a Graph, start: ClockId) -> impl Iterator<Item = ClockId> + 'a {
        std::iter::successors(Some(start), |&clock| {
            Some(graph.edges[self.get(clock)?.edge?].pair.other(clock))
        })
    }

    pub fn withdraw(&mut self, clock: ClockId) {
        let chains = self
            .0
            .get_mut(&clock)
            .into_iter()
            .flat_map(|route| route.cpus.values_mut().chain([&mut route.common]));
        chains.for_each(|chain| *chain = chain.unbounded());
    }
}

/// The typical error of an edge, in nanoseconds. One that bounds little of its input costs more than any error.
fn cost(inputs: &Inputs<'_>, edge: &Edge) -> f64 {
    let (from, to) = inputs.both(edge.pair);
    let span = from.read.epochs.spans.get(edge.pair.from.epoch as usize).copied().unwrap_or_default();
    let bounded = edge.common.bounds.as_ref().map(|bounds| (bounds, span.intersection(bounds.valid)));
    let Some((bounds, valid)) = bounded.filter(|(_, valid)| !valid.is_empty()) else {
        return if edge.is_binding() { 1.0 } else { UNBOUNDED };
    };
    let mut widths: Vec<i64> = valid.samples(SAMPLES).map(|x| bounds.at(x).length().0).collect();
    let typical = *widths.select_nth_unstable(SAMPLES / 2).1 as f64 / 2.0
        * to.pace.rate.map_or(1.0, |rate| rate.to_f64());
    let uncovered = 1.0 - (valid.length().0 as f64 + 1.0) / (span.length().0 as f64 + 1.0);
    let penalty = if uncovered > 0.5 { uncovered * UNBOUNDED / 2.0 } else { 0.0 };
    // Of equally good ways, the one with fewer steps.
    if edge.is_binding() { 0.0 } else { 1.0 + (typical + penalty).min(UNBOUNDED / 2.0) }
}
