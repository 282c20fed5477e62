//! Asks every witness, round by round, and has each testimony judged and verified. This makes the graph.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edge::{Edge, Failure, Relation};
use crate::events::{Events, Tally};
use crate::finding::Basis;
use crate::graph::{Attempt, Graph};
use crate::ids::{ClockId, InputId, Pair};
use crate::inputs::Inputs;
use crate::judge::judge;
use crate::reference::Reference;
use crate::remark::Assumption;
use crate::testimony::{Observed, Round, Testimony};
use crate::verify;
use crate::wall::{WallSurvey, known_steps};
use crate::witness::{Context, WITNESSES, Witness};

pub(crate) struct Discovered {
    pub graph: Graph,
    pub reference: Reference,
    pub wall: WallSurvey,
}

pub(crate) fn discover(inputs: &Inputs<'_>) -> Discovered {
    let mut graph = Graph::new(inputs.traces.len());
    for round in [Round::Clues, Round::AnyOffset, Round::AnyRate] {
        hold(round, inputs, &mut graph, None);
    }
    verify::nesting(inputs, &mut graph);
    graph = graph.with_nearest_hosts();
    verify::hostings(inputs, &mut graph);
    verify::one_wall_clock(inputs, &mut graph.edges);
    join_by_threads(inputs, &mut graph);
    for round in [Round::Stated, Round::Claims, Round::Messages] {
        hold(round, inputs, &mut graph, None);
    }
    verify::set_backs(inputs, &mut graph.edges);
    graph.edges.iter_mut().for_each(|edge| _ = verify::leaps(inputs, edge));
    let reference = Reference::choose(inputs, &graph);
    let wall = WallSurvey::of(inputs, &graph, reference.anchor);
    hold(Round::WallClock, inputs, &mut graph, Some(&wall));
    join_namesakes(inputs, &mut graph);
    let steps = known_steps(inputs, &graph, &wall);
    for edge in &mut graph.edges {
        verify::missed_steps(inputs, &wall, &steps, edge);
        verify::requests_without_start(inputs, &steps, edge);
    }
    verify::machine_changes(inputs, &mut graph);
    verify::guest_programs(&mut graph.edges);
    Discovered { graph, reference, wall }
}

fn hold(round: Round, inputs: &Inputs<'_>, graph: &mut Graph, wall: Option<&WallSurvey>) {
    // A wider search would only find a disproved match again.
    let is_disproved = |attempt: &&Attempt| {
        matches!(attempt.failure, Failure::Disproved(_) | Failure::NoSharedKeys(_) | Failure::FitsAnother(_))
    };
    let settled: FxHashSet<Pair> =
        graph.attempts.iter().filter(is_disproved).map(|attempt| attempt.pair).collect();
    let guard = (round == Round::Claims)
        .then(|| ClaimGuard { has_several_machines: has_several_machines(inputs, graph) });
    for &witness in WITNESSES.iter().filter(|witness| witness.rounds().contains(&round)) {
        let mut pairs = witness.pairs(inputs).peekable();
        while let Some(first) = pairs.next() {
            let context = Context { inputs, graph, round, wall };
            let others =
                std::iter::from_fn(|| pairs.next_if(|&next| witness.are_independent(inputs, first, next)));
            let is_wanted = |&pair: &Pair| {
                witness.is_wanted(context, pair) && (round > Round::AnyRate || !settled.contains(&pair))
            };
            let batch: Vec<Pair> = [first].into_iter().chain(others).filter(is_wanted).collect();
            let answers: Vec<_> = batch.into_par_iter().map(|pair| ask(witness, context, pair)).collect();
            for (edges, attempt) in answers {
                graph.attempts.extend(attempt);
                for edge in edges {
                    if guard.as_ref().is_none_or(|guard| guard.allows(inputs, graph, &edge)) {
                        graph.add(edge);
                    }
                }
            }
        }
    }
}

/// The edges that one witness gives about one pair, or why it gives none.
fn ask(witness: &dyn Witness, context: Context<'_>, pair: Pair) -> (Vec<Edge>, Option<Attempt>) {
    let (mut edges, mut failures) = (Vec::<Edge>::new(), Vec::new());
    for testimony in witness.testify(context, pair) {
        if edges.last().is_some_and(|edge| edge.pair == testimony.pair) {
            continue;
        }
        let outcome = judge(&testimony, context.round).and_then(|mut edge| {
            witness.review(context, &testimony, &mut edge)?;
            verify::edge(context.inputs, &testimony, &mut edge);
            // With only a search for it, a disproved match does not even show whose guest it is.
            let is_baseless =
                edge.disproof.is_some() && edge.is_hosting() && edge.claim.is_none() && !edge.has_pairs();
            let tally = Tally { checked: edge.impossible.checked, impossible: edge.impossible.aligned };
            if is_baseless {
                return Err(Some(Failure::Disproved(tally)));
            }
            rival(witness, context, &edge).map_or(Ok(edge), |other| Err(Some(Failure::FitsAnother(other))))
        });
        match outcome {
            Ok(edge) if testimony.ignores_epochs => edges.extend(for_every_epoch(context.inputs, edge)),
            Ok(edge) => edges.push(edge),
            Err(failure) => failures.extend(failure.map(|failure| Attempt {
                pair,
                failure,
                events: own_events(&testimony),
            })),
        }
    }
    if !edges.is_empty() {
        return (edges, None);
    }
    failures.extend(witness.objection(context, pair).map(|failure| Attempt { pair, failure, events: None }));
    // A claim is contradicted only if it is in every way of looking at the events.
    let weakest =
        failures.into_iter().min_by_key(|attempt| matches!(attempt.failure, Failure::Contradicts { .. }));
    (edges, weakest)
}

/// Another machine's input that fits the same events as `edge` does. Replicas that get the same requests work in step.
fn rival(witness: &dyn Witness, context: Context<'_>, edge: &Edge) -> Option<InputId> {
    let matched = edge.evidence_span().filter(|_| edge.basis == Basis::Found)?;
    let fits = |&to: &ClockId| {
        let testimonies = witness.testify(context, Pair { to, ..edge.pair });
        let mut edges = testimonies.iter().filter_map(|testimony| judge(testimony, context.round).ok());
        edges.any(|other| other.evidence_span().is_some_and(|its| its.overlaps(matched)))
    };
    Some(witness.rivals(context, edge.pair).into_iter().find(fits)?.input)
}

/// The events of a testimony, if it is certain which windows are theirs.
fn own_events(testimony: &Testimony) -> Option<Events> {
    let Observed::Windows(windowed) = &testimony.observed else { return None };
    let ([lane], [(_, windows)]) = (&windowed.lanes[..], &windowed.candidates[..]) else { return None };
    (testimony.relation == Relation::SameMachine)
        .then(|| Events { stamps: lane.stamps.clone(), windows: windows.clone() })
}

/// An edge that takes no account of epochs places each of them alike, and can vouch for none.
fn for_every_epoch(inputs: &Inputs<'_>, mut edge: Edge) -> Vec<Edge> {
    let (pair, (from, to)) = (edge.pair, inputs.both(edge.pair));
    if (from.read.epochs.was_set_back() || to.read.epochs.was_set_back()) && edge.common.bounds.is_some() {
        edge.take_on_trust(Assumption::NeverSetBack);
    }
    let others = inputs.clocks(pair.from.input).skip(1).map(|from| Pair { from, ..pair });
    let others = others.chain(inputs.clocks(pair.to.input).skip(1).map(|to| Pair { to, ..pair }));
    let alike = |pair| Edge {
        claim: edge.claim.clone(),
        ..Edge::new(pair, edge.relation.clone(), edge.basis, edge.common.clone())
    };
    let mut edges: Vec<Edge> = others.map(alike).collect();
    edges.push(edge);
    edges
}

/// What keeps a mere claim from joining inputs that do not belong together.
struct ClaimGuard {
    has_several_machines: bool,
}

impl ClaimGuard {
    fn allows(&self, inputs: &Inputs<'_>, graph: &Graph, edge: &Edge) -> bool {
        let (a, b) = edge.pair.inputs();
        let is_guess = |log: InputId, other: InputId| {
            let (log, other) = (&inputs[log], &inputs[other]);
            (self.has_several_machines && log.is_nameless_log() && log.same_hostname(other) != Some(true))
                || inputs.has_rival(log, other)
        };
        let is_denied = graph.attempts.iter().any(|attempt| {
            let across = |x, y| {
                graph.linked.together(attempt.pair.from.input, x)
                    && graph.linked.together(attempt.pair.to.input, y)
            };
            matches!(attempt.failure, Failure::Contradicts { .. }) && (across(a, b) || across(b, a))
        });
        // An input that names no machine fits any, and must not tie two of them together.
        let joins_two_boots = edge.relation == Relation::SameMachine
            && graph
                .machines
                .of(a)
                .iter()
                .any(|&a| graph.machines.of(b).iter().any(|&b| inputs[a].is_another_boot(&inputs[b])));
        !(is_guess(a, b) || is_guess(b, a) || is_denied || joins_two_boots)
    }
}

/// Whether the events, or what the inputs say of themselves, show more than one.
pub(crate) fn has_several_machines(inputs: &Inputs<'_>, graph: &Graph) -> bool {
    let is_named = |input: InputId| !inputs[input].is_nameless_log();
    let separates = |edge: &Edge| {
        edge.relation != Relation::SameMachine
            && is_named(edge.pair.from.input)
            && is_named(edge.pair.to.input)
    };
    graph.edges.iter().any(separates)
        || inputs
            .pairs(|trace| !trace.is_nameless_log())
            .map(|pair| inputs.both(pair))
            .any(|(a, b)| a.is_another_boot(b))
}

/// Files whose CPUs ran on the same threads of one host are of one machine.
fn join_by_threads(inputs: &Inputs<'_>, graph: &mut Graph) {
    let mut first_on = FxHashMap::default();
    for edge in &graph.edges {
        let (Relation::Guest(threads), (guest, host)) = (&edge.relation, edge.pair.inputs()) else {
            continue;
        };
        for vcpu in threads {
            let first = *first_on.entry((host, vcpu)).or_insert(guest);
            if inputs[first].same_hostname(&inputs[guest]) != Some(false) {
                graph.machines.join(first, guest);
            }
        }
    }
}

/// Logs, spans and captures that name one host, or were given one name, are of one machine even if nothing else was recorded there.
fn join_namesakes(inputs: &Inputs<'_>, graph: &mut Graph) {
    let mut first_named = FxHashMap::default();
    for log in inputs.such(|trace| trace.is_wall_stamped()) {
        let is_alone = graph.machines.of(log).len() == 1;
        if let Some(name) =
            inputs[log].given_name.or(inputs[log].about().machine.hostname.as_deref()).filter(|_| is_alone)
        {
            graph.machines.join(log, *first_named.entry(name).or_insert(log));
        }
    }
}
