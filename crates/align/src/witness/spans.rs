//! Spans: a server's span begins after that of the client which called it. If the client waited for the answer,
//! the server's also ends first. Any other span begins after its parent, or at least ends after that begins.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Ticks;
use syncline_event::text::counted;
use syncline_event::{Block, Side, SpanRole, Survey};

use super::contract::{Context, Pairs, Witness};
use super::messages::ids::{self, End, Ends};
use super::messages::{Messages, Neighbours, Stamping};
use super::stray_service::has_stray_service;
use crate::collect::{Facts, Plan, Reader};
use crate::delays::LATEST;
use crate::drift::FASTEST_SLEW;
use crate::edge::{Edge, Failure};
use crate::epochs::{Epochs, Position};
use crate::graph::Graph;
use crate::ids::Pair;
use crate::inputs::{Inputs, Trace};
use crate::median::median;
use crate::remark::Says;
use crate::testimony::{Round, Testimony};

const REQUEST: u32 = 0;
const ANSWER: u32 = 1;
/// From a span's begin to one that is its child or links to it, whatever their roles.
const CAUSED: u32 = 2;
/// Of a random id's 128 bits, about half are set.
const BITS_OF_A_RANDOM_ID: u32 = 32;
/// Two clocks agree on a length to within this fraction, which is more than NTP steers them by.
const SAME_LENGTH: f64 = 0.002;
/// A client that gave up after some time is taken to do so after this share of it too, for its timer's jitter.
const NEAR_A_DEADLINE: f64 = 0.9;
/// Fewer calls than this can be the longest by chance, unless their servers also ran on for more than a round trip.
const FEWEST_TIMEOUTS: usize = 3;
/// In nanoseconds: no request and its answer travel faster between two programs.
const QUICKEST_ROUND_TRIP: i64 = 10_000;
/// Among so many calls, one server that outlasts its client says nothing of the others.
const ONE_OFF: usize = 200;
const UNLIKELY: f64 = 0.01;
/// An operation is unlike others if it would have had so many servers that outlast their clients, at their rate.
const TELLING: usize = 12;

pub(super) struct Spans;

#[derive(Debug, displaydoc::Display)]
enum Said {
    /// a client whose span shows no error waited until its server's span had ended
    ClientsWaited,
    /// the spans of {0}, which name no host, are all from one machine
    OneHost(String),
    /// the end times of {0} are not used, because the calls failed or their clients may not have waited
    EndsLeftOut(String),
    /// the spans of each host are from one machine, although all calls of one service contradict those of the others
    StrayService,
    /// each client waited for its server, although some servers' spans are a little longer
    Slewed,
}

impl Says for Said {}

/// Both spans of a call have the id of the client's. A server's `group` is the digest of its name.
struct Calls {
    ends: Ends,
    /// See [`sent_to_several`]. Only the first input's is used.
    sent_to_several: OnceLock<FxHashSet<u64>>,
}

impl Facts for Calls {
    type Item = End<Position>;
    type Builder = Vec<Self::Item>;

    fn items(reader: &Reader<'_>, index: usize, block: &Block) -> Vec<Self::Item> {
        let mut ends = Vec::new();
        for (at, event) in Position::of_events(index, block) {
            let edge = reader.source.span_edge(event).filter(|edge| !edge.failed || edge.side == Side::Begin);
            let Some(edge) = edge else { continue };
            let is_begin = edge.side == Side::Begin;
            let leg = if is_begin { REQUEST } else { ANSWER };
            let of_call = match edge.role {
                SpanRole::Client => edge.id.map(|id| (id, leg, is_begin, 0)),
                SpanRole::Server => {
                    edge.parent.map(|id| (id, leg, !is_begin, ids::digest(&edge.name) as u32))
                }
                _ => None,
            };
            // A link can be added to a span that is running.
            let follows_link = edge.role == SpanRole::Consumer && !edge.may_wait;
            let effects = [(edge.parent, !edge.may_wait), (edge.link, follows_link)];
            let effects = effects.into_iter().filter(|&(_, by_begin)| by_begin == is_begin);
            let effects = effects.filter_map(|(id, _)| Some((id?, CAUSED, false, 0)));
            let of_cause =
                edge.id.filter(|_| is_begin).map(|id| (id, CAUSED, true, 0)).into_iter().chain(effects);
            let all = of_call.into_iter().chain(of_cause).filter(|(id, ..)| id.trace != 0);
            ends.extend(all.map(|(id, leg, is_sent, group)| End {
                id: ids::digest(id),
                leg,
                is_sent,
                is_random: id.trace.count_ones() >= BITS_OF_A_RANDOM_ID,
                group,
                resource: edge.resource,
                at,
            }));
        }
        ends
    }

    fn finish(ends: Self::Builder, _: &Reader<'_>, survey: &Survey, epochs: &Epochs) -> Self {
        let mut ends = Ends::new(ends, survey, epochs);
        // Of a span and its children here, the span is kept. With none, the earliest child.
        ends.0.dedup_by(|next, kept| {
            let is_same = (next.id, next.leg, kept.leg) == (kept.id, CAUSED, CAUSED);
            if is_same && (!next.is_sent, next.at.stamp) < (!kept.is_sent, kept.at.stamp) {
                *kept = *next;
            }
            is_same
        });
        Self { ends, sent_to_several: OnceLock::new() }
    }
}

fn ends<'t>(trace: &'t Trace<'_>) -> Option<&'t Ends> {
    Some(&trace.facts::<Calls>()?.ends)
}

/// The ids of the calls that several servers began. A client that hedges waits only for the quickest.
fn sent_to_several<'a>(inputs: &'a Inputs<'_>) -> Option<&'a FxHashSet<u64>> {
    let all = || inputs.traces.iter().filter_map(|trace| trace.facts::<Calls>());
    Some(all().next()?.sent_to_several.get_or_init(|| {
        let begun = all().flat_map(|calls| &calls.ends.0).filter(|end| end.leg == REQUEST && !end.is_sent);
        let mut ids: Vec<u64> = begun.map(|end| end.id).collect();
        ids.sort_unstable();
        ids.array_windows().filter(|[a, b]| a == b).map(|[id, _]| *id).collect()
    }))
}

impl Witness for Spans {
    fn collect(&self, plan: &mut Plan<'_>) {
        plan.add::<Calls>(plan.input.about().has_spans && plan.company.inputs_with_spans > 1);
    }

    fn rounds(&self) -> &'static [Round] {
        &[Round::Messages]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        ids::sharing(inputs, ends)
    }

    fn is_wanted(&self, Context { graph, .. }: Context<'_>, pair: Pair) -> bool {
        !(graph.are_one_machine(pair) && are_joined_by_kernels(graph, pair))
    }

    fn are_independent(&self, _: &Inputs<'_>, _: Pair, _: Pair) -> bool {
        true
    }

    fn testify(&self, context @ Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let Some(Shared { messages, if_slewed, left_out, has_stray_service }) = shared(inputs, pair) else {
            return Vec::new();
        };
        let hostless = <[_; 2]>::from(inputs.both(pair))
            .into_iter()
            .filter(|each| each.about().machine.hostname.is_none());
        let explained = |testimony: Testimony| {
            let note = (left_out > 0).then(|| Said::EndsLeftOut(counted(left_out as u64, "call")));
            let mut testimony = testimony.assuming(Said::ClientsWaited).noting(note);
            if has_stray_service {
                testimony.unchecked = Some(Said::StrayService.into());
            }
            hostless
                .clone()
                .fold(testimony, |testimony, each| testimony.assuming(Said::OneHost(each.label())))
        };
        // Those give no bound either, but can show the slew to the hosts' other links.
        let if_slewed = if_slewed.into_iter().flat_map(|messages| messages.testimonies(context));
        let if_slewed =
            if_slewed.map(|testimony| Testimony { unchecked: Some(Said::Slewed.into()), ..testimony });
        if_slewed.chain(messages.testimonies(context)).map(explained).collect()
    }

    /// What kernels' traces have shown is surer than a span's end, so calls do not check it. They still show a jump
    /// beyond those traces.
    fn review(
        &self,
        Context { graph, .. }: Context<'_>,
        _: &Testimony,
        edge: &mut Edge,
    ) -> Result<(), Option<Failure>> {
        if are_joined_by_kernels(graph, edge.pair) {
            (edge.common.bounds, edge.evidence) = (None, Vec::new());
        }
        Ok(())
    }

    fn objection(&self, context: Context<'_>, pair: Pair) -> Option<Failure> {
        shared(context.inputs, pair)?.messages.objection(context)
    }
}

fn are_joined_by_kernels(graph: &Graph, pair: Pair) -> bool {
    let is_matched = |clock| graph.edges_from(clock).any(|edge| edge.impossible.checked > 0);
    is_matched(pair.from) && is_matched(pair.to) && graph.joins(pair, |edge| edge.common.bounds.is_some())
}

/// A call of which both spans ended well.
struct Call<'a> {
    answer: [&'a End; 2],
    client: Ticks,
    /// By how much the server can have been quicker than a client that waits needs it to be, at most.
    spare: i64,
}

/// What the calls between two inputs come to.
struct Shared {
    messages: Messages,
    /// With the ends too, if none is used and a slew can be why some servers seem to take longer than their clients.
    if_slewed: Option<Messages>,
    /// How many calls gave only their begins.
    left_out: usize,
    has_stray_service: bool,
}

fn shared(inputs: &Inputs<'_>, pair: Pair) -> Option<Shared> {
    let ((own, other), slack) = (inputs.both(pair), inputs.slack(pair, 1.0));
    let (mut caused, all): (Vec<_>, Vec<_>) =
        ends(own)?.shared(ends(other)?, &[]).partition(|[end, _]| end.leg == CAUSED);
    caused.retain(|[end, _]| all.binary_search_by_key(&end.id, |[of_call, _]| of_call.id).is_err());
    let mut by_name: FxHashMap<(bool, u32), Vec<Call<'_>>> = FxHashMap::default();
    let hedged = sent_to_several(inputs)?;
    for &[request, answer] in
        all.array_windows().filter(|[a, b]| a[0].id == b[0].id && !hedged.contains(&a[0].id))
    {
        let (client, server) = if request[0].is_sent { (0, 1) } else { (1, 0) };
        let length = |side: usize| Ticks(answer[side].at.stamp - request[side].at.stamp);
        let spare =
            (length(client).scaled(1.0 + SAME_LENGTH) + slack).0 - length(server).0 - QUICKEST_ROUND_TRIP;
        let call = Call { answer, client: length(client), spare };
        by_name.entry((request[0].is_sent, request[server].group)).or_default().push(call);
    }
    let requests: Vec<_> = all.iter().copied().filter(|[own, _]| own.leg == REQUEST).collect();
    let calls = || by_name.values().flatten();
    let may_be_slewed = calls().all(|call| call.spare >= -call.client.scaled(FASTEST_SLEW).0);
    let (answers, known) = usable_answers(&by_name)?;
    let (keys, left_out) = (ids::keys(&all), requests.len() - answers.len());
    let messages = |all, known| {
        Messages { pair, all, keys, stamping: Stamping::PerhapsLate { known }, name: "span edge" }
            .oriented(inputs)
    };
    let every_edge = || requests.iter().copied().chain(calls().map(|call| call.answer)).map(ids::message);
    let if_slewed = (answers.is_empty() && !by_name.is_empty() && may_be_slewed)
        .then(|| messages(every_edge().collect(), known));
    let edges: Vec<_> = requests.into_iter().chain(answers).collect();
    let mut used: Vec<_> = edges.iter().copied().map(ids::message).collect();
    // A child can follow after any time, as from a queue, which would hide what is usual for the calls.
    if !caused.is_empty()
        && let Some(of_calls) = Neighbours::new(inputs, pair, used.clone())
    {
        used.extend(
            caused
                .into_iter()
                .map(ids::message)
                .filter(|&message| of_calls.verdicts(message).any(|rules_out| rules_out)),
        );
    }
    let has_stray_service = [0, 1].into_iter().any(|side| has_stray_service(inputs, pair, &edges, side));
    Some(Shared { messages: messages(used, known), if_slewed, left_out, has_stray_service })
}

/// The answers of the calls whose clients waited, and by how much some may be late all the same. The calls are grouped by
/// whether the first input made them, and by their operation.
fn usable_answers<'a>(by_name: &FxHashMap<(bool, u32), Vec<Call<'a>>>) -> Option<(Vec<[&'a End; 2]>, Ticks)> {
    let mut operations = Vec::new();
    // For each service: of the calls of its operations that give no answer, how many outlasted their clients.
    let mut unusable = FxHashMap::<_, [usize; 2]>::default();
    for (&(is_clients, _), calls) in by_name {
        let service = (is_clients, calls[0].answer[usize::from(is_clients)].resource);
        let usual = median(calls.iter().map(|call| call.spare).collect())?;
        let awaited = awaited(calls, usual);
        if awaited.is_empty() {
            let [outlasted, all] = unusable.entry(service).or_default();
            (*outlasted, *all) =
                (*outlasted + calls.iter().filter(|call| call.spare < 0).count(), *all + calls.len());
        } else {
            operations.push((service, calls, usual, awaited));
        }
    }
    let (mut answers, mut known) = (Vec::new(), Ticks(0));
    for (service, calls, usual, awaited) in operations {
        // A service's operations share the code that ends their spans. One with few calls can hide that by chance.
        let may_be_alike = |&[outlasted, all]: &[usize; 2]| {
            outlasted >= FEWEST_TIMEOUTS && calls.len() * outlasted < TELLING * all
        };
        if unusable.get(&service).is_some_and(may_be_alike) {
            continue;
        }
        // If a server outlasted its client by about a round trip or less, others can have ended late by up to one.
        if calls.iter().any(|call| (usual.saturating_mul(-LATEST)..0).contains(&call.spare)) {
            known = known.max(Ticks(usual));
        }
        answers.extend(awaited);
    }
    Some((answers, known))
}

/// The answers to those calls of one name whose clients waited. A server that took longer than its client shows one that did not.
/// The danger is in others that did not either, by too little for their lengths to show it. `usual` is their median spare.
fn awaited<'a>(calls: &[Call<'a>], usual: i64) -> Vec<[&'a End; 2]> {
    let outlasted = || calls.iter().filter(|call| call.spare < 0);
    let Some(soonest) = outlasted().map(|call| call.client.scaled(NEAR_A_DEADLINE)).min() else {
        return calls.iter().map(|call| call.answer).collect();
    };
    let count = outlasted().count();
    let excess = median(outlasted().map(|call| -call.spare).collect()).unwrap_or(1);
    let are_most_shorter = 2 * calls.iter().filter(|call| call.client < soonest).count() > calls.len();
    // No client outlasts a timeout. Without one, a server may simply end its span some time after it has answered.
    let has_timeout = are_most_shorter
        && calls.iter().all(|call| call.client.scaled(NEAR_A_DEADLINE.powi(2)) <= soonest)
        && (count >= FEWEST_TIMEOUTS || excess > usual);
    // If the excesses are spread evenly, so many are expected to be under one way's delay.
    let unseen = count as f64 * (usual as f64 / 2.0) / (2.0 * excess as f64);
    let are_exceptions = usual > 0 && (count * ONE_OFF <= calls.len() || unseen < UNLIKELY);
    let may_have_given_up = |call: &Call<'_>| call.spare < 0 || (are_most_shorter && call.client >= soonest);
    let waited = calls.iter().filter(|call| (has_timeout || are_exceptions) && !may_have_given_up(call));
    waited.map(|call| call.answer).collect()
}
