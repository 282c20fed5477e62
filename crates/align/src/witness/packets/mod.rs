//! Packets: one was sent before it was received. Captures show them, and so do LTTng's network events.

mod direction;
mod passages;
mod turns;

use passages::{Passage, Passages};
use syncline_clock::{Interval, Ticks};
use syncline_event::Domain;
use syncline_kernel::Topic;

use super::contract::{Context, Pairs, Witness};
use super::messages::{Keys, Message, Messages, Stamping};
use crate::collect::Plan;
use crate::edge::{Edge, Failure};
use crate::epochs::Seen;
use crate::ids::Pair;
use crate::inputs::Inputs;
use crate::remark::Says;
use crate::slews::believed;
use crate::testimony::{Round, Testimony};

/// In stamps: how long an acknowledgement can be delayed.
const ACKNOWLEDGING: i64 = 200_000_000;

pub(super) struct Packets;

#[derive(Debug, displaydoc::Display)]
enum Said {
    /// they share packets, but the timing does not show which side sent them. The captures may be from the same place or from different runs, or the packets may go in one direction only, or return to the machine that sent them
    UnknownDirection,
    /// the packets that they share repeat, as retransmissions with the same sequence numbers do, so it is not known which copy each side saw
    OnlyRepeats,
    /// both captures are on the path of the packets that they share, neither is from a mirror port, and each stamps both directions with one clock
    OnThePath,
    /// it has no bound, because the packets between different hosts give different offsets. A capture may hold mirrored traffic. Keep only the packets between the two machines
    ConversationsDisagree,
    /// it has no bound, because the timestamps in {0} go back again and again where the direction changes, always the same way. The network adapter may have stamped the received packets. Capture without `-j`
    TwoClocks(String),
}

impl Says for Said {}

/// One packet, as the `from` and the `to` of a pair saw it.
type Shared<'a> = [&'a Passage; 2];

impl Witness for Packets {
    fn collect(&self, plan: &mut Plan<'_>) {
        let knows = |topic| plan.input.vocabulary.knows(topic);
        let is_capture = plan.input.about().domain == Domain::Capture;
        let has_peer = plan.company.captures + plan.company.kernels.len() > 1;
        plan.add::<Passages>(has_peer && (is_capture || knows(Topic::TcpSent) || knows(Topic::TcpReceived)));
    }

    fn rounds(&self) -> &'static [Round] {
        &[Round::Clues, Round::Messages]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        Box::new(inputs.pairs(|trace| trace.facts::<Passages>().is_some_and(|it| !it.all.is_empty())))
    }

    /// Two kernels are asked about first, so that no claim takes them for one machine.
    fn is_wanted(&self, Context { inputs, graph, round, .. }: Context<'_>, pair: Pair) -> bool {
        let (from, to) = inputs.both(pair);
        (round == Round::Clues) == (from.is_kernel() && to.is_kernel()) && !graph.are_one_machine(pair)
    }

    fn testify(&self, context @ Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (from, to) = inputs.both(pair);
        let are_captures = !from.is_kernel() && !to.is_kernel();
        let all =
            messages(inputs, pair, shared(inputs, pair)).oriented(inputs).testimonies(context).into_iter();
        all.map(|each| if are_captures { each.assuming(Said::OnThePath) } else { each }).collect()
    }

    /// A capture can hold other hosts' packets from a mirror port, which it sees late whichever way they go. They
    /// contradict its own by turns, as a clock that drifts fast would. But such a clock shows in one conversation too.
    fn review(
        &self,
        Context { inputs, .. }: Context<'_>,
        testimony: &Testimony,
        edge: &mut Edge,
    ) -> Result<(), Option<Failure>> {
        if let Some(label) = with_two_clocks(inputs, edge.pair) {
            edge.disprove(Said::TwoClocks(label));
            return Ok(());
        }
        let is_slewed = edge.was_slewed(testimony.drift) && !edge.is_binding();
        let Some(usual) = testimony.drift.usual_rates().filter(|_| is_slewed) else { return Ok(()) };
        let hosts = |[own, _]: &Shared<'_>| own.route.map(|route| route.hosts);
        let mut shared = shared(inputs, edge.pair);
        shared.sort_by_key(hosts);
        let conversations: Vec<_> = shared.chunk_by(|a, b| hosts(a) == hosts(b)).collect();
        let shows_it = |each: &&[Shared<'_>]| {
            messages(inputs, edge.pair, each.to_vec()).show_a_slew(inputs, believed(usual))
        };
        if conversations.len() > 1 && !conversations.iter().any(shows_it) {
            edge.disprove(Said::ConversationsDisagree);
        }
        Ok(())
    }

    fn objection(&self, context @ Context { inputs, .. }: Context<'_>, pair: Pair) -> Option<Failure> {
        let (shared, (from, to)) = (shared(inputs, pair), inputs.both(pair));
        let are_captures = !shared.is_empty() && !from.is_kernel() && !to.is_kernel();
        let mostly_repeat = alike(inputs, pair) > 2 * shared.len();
        match messages(inputs, pair, shared) {
            none if none.all.is_empty() && mostly_repeat => Some(Failure::Unusable(Said::OnlyRepeats.into())),
            none if none.all.is_empty() => {
                are_captures.then(|| Failure::Unusable(Said::UnknownDirection.into()))
            }
            messages => messages.oriented(inputs).objection(context),
        }
    }
}

/// In the order of `from`'s stamps.
fn shared<'a>(inputs: &'a Inputs<'_>, pair: Pair) -> Vec<Shared<'a>> {
    let (from, to) = inputs.both(pair);
    from.facts::<Passages>().zip(to.facts()).map_or(Vec::new(), |(own, other)| own.shared(other))
}

/// How many packets of `from` look like one of `to`, including those that repeat.
fn alike(inputs: &Inputs<'_>, pair: Pair) -> usize {
    let (from, to) = inputs.both(pair);
    from.facts::<Passages>().zip(to.facts()).map_or(0, |(own, other)| own.count_alike(other))
}

/// The label of an input that seems to stamp the two directions of a shared conversation with different clocks.
fn with_two_clocks(inputs: &Inputs<'_>, pair: Pair) -> Option<String> {
    let (from, to) = inputs.both(pair);
    [from, to].into_iter().enumerate().find_map(|(side, trace)| {
        let doubted = Some(&trace.facts::<Passages>()?.with_two_clocks).filter(|it| !it.is_empty())?;
        let is_doubted = |each: &Shared<'_>| each[side].route.is_some_and(|it| doubted.contains(&it.hosts));
        shared(inputs, pair).iter().any(is_doubted).then(|| trace.label())
    })
}

fn messages(inputs: &Inputs<'_>, pair: Pair, mut shared: Vec<Shared<'_>>) -> Messages {
    // Each side may have seen another copy of what can recur, unless other packets show that both were recording.
    let certain = shared.iter().filter(|[own, _]| !own.can_recur).map(|[own, _]| own.at.stamp);
    let flowing = Interval::around(certain).map(|all| Interval::new(all.start, all.end + ACKNOWLEDGING));
    shared.retain(|[own, _]| flowing.is_some_and(|flowing| flowing.contains(own.at.stamp)));

    let (from, to) = inputs.both(pair);
    let are_kernels = [from.is_kernel(), to.is_kernel()];
    let senders = direction::senders(&shared, are_kernels, inputs.slack(pair, 1.0));
    let message = |(exchange, (&[own, other], is_sent_by_from)): (u64, (&Shared<'_>, Option<bool>))| {
        let is_sent_by_from = is_sent_by_from?;
        // A capture on the receiver's own machine can stamp a packet after the kernel has traced its arrival.
        let seen =
            |passage: &Passage, is_receiver: bool| match is_receiver && are_kernels[0] != are_kernels[1] {
                true => Some(Seen { stamp: passage.delivered()?, ..passage.at }),
                false => Some(passage.at),
            };
        let (from, to) = (seen(own, !is_sent_by_from)?, seen(other, is_sent_by_from)?);
        Some(Message { from, to, is_sent_by_from, exchange })
    };
    let all = (0..).zip(shared.iter().zip(senders)).filter_map(message).collect();
    let count =
        |is_so: fn(&Shared<'_>) -> bool| 2 * shared.iter().filter(|each| is_so(each)).count() > shared.len();
    let is_tcp = count(|[own, _]| own.is_tcp);
    let keys = match count(|[own, other]| own.is_tcp && own.detail.and(other.detail).is_some()) {
        true => Keys::Unique,
        false if is_tcp => Keys::Random,
        false => Keys::MayRecur.recur_if(alike(inputs, pair).saturating_sub(shared.len()), shared.len()),
    };
    // If the sender's capture has only a retry of what the receiver's has, it seems to have stamped the packet late.
    let stamping = match shared.iter().any(|[own, _]| own.is_like_its_retry()) {
        true => Stamping::PerhapsLate { known: Ticks(0) },
        false if are_kernels == [true; 2] => Stamping::BeforeSending,
        false => Stamping::SeldomLate,
    };
    Messages { pair, all, keys, stamping, name: if is_tcp { "TCP segment" } else { "packet" } }
}
