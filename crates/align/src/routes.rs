//! Each input's tightest way to the reference.

use std::collections::BTreeMap;

use syncline_clock::{Chain, Curve, Evidence, Link, Side};

use crate::Placement;
use crate::case::Case;
use crate::edge::{Edge, Relation};
use crate::facts::Fold;

/// The cost, in nanoseconds, of an edge with no bound: any bounded way round is better.
const UNBOUNDED: f64 = 1e15;
const SAMPLES: usize = 33;

/// From an input's stamps, unfolded if its clock was set back, to the reference's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Route {
    /// The first edge on the way, as an index. `None` for the reference itself.
    pub edge: Option<usize>,
    pub common: Chain,
    pub cpus: BTreeMap<u32, Chain>,
    /// The reference's units per unit of this input, if every edge on the way measured its rate.
    pub rate: Option<f64>,
    cost: f64,
}

impl Route {
    pub fn chain(&self, cpu: u32) -> &Chain {
        self.cpus.get(&cpu).unwrap_or(&self.common)
    }

    /// The way that starts with `edge`, given as `common` and `cpus`, and goes on by this route.
    pub fn after(
        &self,
        case: &Case<'_>,
        edge: &Edge,
        common: Link,
        cpus: impl IntoIterator<Item = (u32, Link)>,
    ) -> Self {
        // Where the next machine's CPUs have clocks of their own, the event was stamped by one of them.
        let next_cpu = |cpu: u32| match &edge.relation {
            Relation::Guest(vcpus) => {
                case.traces[edge.to].host.threads.get(vcpus.get(&cpu)?).map(|thread| thread.cpu)
            }
            Relation::SameMachine => Some(cpu),
            Relation::Separate => None,
        };
        let onward = |cpu: u32| next_cpu(cpu).map_or(&self.common, |next| self.chain(next));
        let common = Chain::from(common);
        let mut first: BTreeMap<u32, Chain> =
            cpus.into_iter().map(|(cpu, link)| (cpu, link.into())).collect();
        if !self.cpus.is_empty() {
            case.traces[edge.from]
                .survey
                .cpus
                .keys()
                .for_each(|&cpu| _ = first.entry(cpu).or_insert(common.clone()));
        }
        Self {
            edge: None,
            common: common.then(&self.common),
            cpus: first.into_iter().map(|(cpu, chain)| (cpu, chain.then(onward(cpu)))).collect(),
            rate: self.rate.zip(edge.rate).map(|(onward, own)| onward * own),
            cost: self.cost,
        }
    }

    /// The way that runs back along `edge` and goes on by this route.
    fn before(&self, edge: &Edge) -> Self {
        let back = |link: &Link, onward: &Chain| Chain::from(link.inverse()).then(onward);
        let cpus =
            self.cpus.keys().chain(edge.cpus.keys()).filter(|_| edge.relation == Relation::SameMachine);
        let cpus = cpus.map(|&cpu| (cpu, back(edge.link(cpu), self.chain(cpu)))).collect();
        // The pooled bound could be too tight for CPUs whose clocks differ a little; one CPU's own is not.
        let one_cpu = edge.cpus.iter().find(|(_, link)| link.bounds.is_some());
        let common = one_cpu
            .map_or_else(|| back(&edge.common, &self.common), |(&cpu, link)| back(link, self.chain(cpu)));
        Self {
            edge: None,
            common,
            cpus,
            rate: self.rate.zip(edge.rate).map(|(onward, own)| onward / own),
            cost: self.cost,
        }
    }

    fn forget_bounds(&mut self) {
        let unknown = Chain::from(Link::assumed(Curve::offset(0)));
        self.cpus.values_mut().chain([&mut self.common]).for_each(|chain| *chain = chain.then(&unknown));
    }

    /// The step from an input's stamps, plus `added`, to the readings that they were rounded from.
    pub fn rounding(case: &Case<'_>, input: usize, added: i64) -> Chain {
        match case.traces[input].rounding() {
            _ if case.traces[input].about().declared.doubt.is_some() => {
                Link::assumed(Curve::offset(added)).into()
            }
            (_, 0) if added == 0 => Chain::default(),
            (below, above) => Link::within(Curve::offset(added), below, above).into(),
        }
    }

    /// The placement of `input`'s events, in the reference's raw units.
    pub fn placement(&self, case: &Case<'_>, input: usize) -> Placement {
        let trace = &case.traces[input];
        let start = |added: i64| Self::rounding(case, input, added);
        if self.edge.is_none() && self.common == Chain::default() {
            return Chain::default().into();
        }
        match trace
            .lanes_at_hand()
            .and_then(|lanes| lanes.folds.split_first())
            .filter(|_| !self.cpus.is_empty())
        {
            Some((first, later)) => {
                let chain = |fold: &Fold| start(fold.added).then(self.chain(fold.cpu));
                Placement::by_ordinal(chain(first), later.iter().map(|fold| (fold.ordinal, chain(fold))))
            }
            None => {
                let cpus = self.cpus.iter().map(|(&cpu, chain)| (cpu, start(0).then(chain)));
                Placement::by_cpu(cpus.collect(), start(0).then(&self.common))
            }
        }
    }
}

/// The typical error of an edge, in nanoseconds.
fn cost(case: &Case<'_>, edge: &Edge) -> f64 {
    let (first, last) = case.traces[edge.from].span().unwrap_or_default();
    let chain = Chain::from(edge.common.clone());
    let stamps =
        (0..SAMPLES).map(|step| first + ((last - first) as f64 * step as f64 / (SAMPLES - 1) as f64) as i64);
    let mut errors: Vec<u64> = stamps.map(|stamp| chain.map(stamp).error().unwrap_or(u64::MAX)).collect();
    let typical = *errors.select_nth_unstable(SAMPLES / 2).1 as f64
        * case.paces[edge.to].rate.map_or(1.0, |rate| rate.to_f64());
    // Of equally good ways, the one with fewer steps.
    if edge.is_binding() { 0.0 } else { 1.0 + typical.min(UNBOUNDED) }
}

/// The route of every input that has one.
pub(crate) fn find(case: &Case<'_>, edges: &[Edge], reference: usize) -> Vec<Option<Route>> {
    let costs: Vec<f64> = edges.iter().map(|edge| cost(case, edge)).collect();
    let mut routes: Vec<Option<Route>> = vec![None; case.traces.len()];
    routes[reference] = Some(Route { rate: Some(1.0), ..Route::default() });
    // Unfolded stamps are not the file's own, so they cannot serve as a timeline for others.
    let is_folded = |input: usize| case.traces[input].was_set_back();
    loop {
        let crossings = edges.iter().enumerate().filter_map(|(index, edge)| {
            match (&routes[edge.from], &routes[edge.to]) {
                (None, Some(known)) if edge.to == reference || !is_folded(edge.to) => {
                    Some((known.cost + costs[index], index, true))
                }
                (Some(known), None) if !is_folded(edge.from) => {
                    Some((known.cost + costs[index], index, false))
                }
                _ => None,
            }
        });
        let Some((cost, index, forwards)) = crossings.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            return routes;
        };
        let edge = &edges[index];
        let (new, known) = if forwards { (edge.from, edge.to) } else { (edge.to, edge.from) };
        routes[new] = routes[known].as_ref().map(|known| {
            let route = if forwards {
                known.after(case, edge, edge.common.clone(), edge.cpus.clone())
            } else {
                known.before(edge)
            };
            Route { edge: Some(index), cost, ..route }
        });
    }
}

/// Evidence between two inputs that no route rests on.
pub(crate) struct Spare {
    pub from: usize,
    pub to: usize,
    pub evidence: Vec<Evidence>,
}

/// Whether `evidence` agrees with the routes of its two ends.
fn agrees(evidence: &[Evidence], from: &Route, to: &Route) -> bool {
    evidence.iter().step_by(evidence.len() / 1024 + 1).all(|point| {
        let Some((own, other)) = from.common.map(point.x).bounds.zip(to.common.map(point.y).bounds) else {
            return true;
        };
        match point.side {
            Side::Lower => own.1 >= other.0,
            Side::Upper => own.0 <= other.1,
        }
    })
}

/// Holds each edge that no route uses, and all `spare` evidence, against the routes. Where they disagree an
/// assumption has failed somewhere on the loop, so the inputs on it lose their bounds. Returns their notes.
pub(crate) fn cross_check(
    case: &Case<'_>,
    edges: &[Edge],
    spare: &[Spare],
    routes: &mut [Option<Route>],
) -> Vec<(usize, String)> {
    let way = |start: usize| -> Vec<usize> {
        let next = |&input: &usize| {
            let edge = &edges[routes[input].as_ref()?.edge?];
            Some(if edge.from == input { edge.to } else { edge.from })
        };
        std::iter::successors(Some(start), next).collect()
    };
    let mut disputes = Vec::new();
    let is_used = |index: usize| routes.iter().flatten().any(|route| route.edge == Some(index));
    let unused = edges.iter().enumerate().filter(|&(index, _)| !is_used(index));
    let unused = unused.map(|(_, edge)| (edge.from, edge.to, &edge.evidence));
    for (from, to, evidence) in unused.chain(spare.iter().map(|each| (each.from, each.to, &each.evidence))) {
        let ends = routes[from].as_ref().zip(routes[to].as_ref());
        if ends.is_none_or(|(from, to)| agrees(evidence, from, to)) {
            continue;
        }
        let (own, other) = (way(from), way(to));
        let on_loop = |input: &usize| own.contains(input) != other.contains(input);
        let note = format!(
            "two ways of aligning {} with {} contradict each other, so it has no bound",
            case.name(from),
            case.name(to)
        );
        disputes.extend(
            (0..routes.len())
                .filter(|&input| way(input).iter().any(on_loop))
                .map(|input| (input, note.clone())),
        );
    }
    disputes.iter().for_each(|(input, _)| routes[*input].iter_mut().for_each(Route::forget_bounds));
    disputes
}
