//! What the files or the user say, for inputs that no events have linked. Each function is weaker than
//! the one before.

use syncline_clock::{Chain, Curve, Link, Rate};
use syncline_event::{ClockKind, Domain};

use crate::case::Case;
use crate::claim::{Claim, ClaimKind, in_nanoseconds};
use crate::drift;
use crate::edge::{Edge, Relation};
use crate::fitting::fit_loosening;

pub(crate) type Witness = fn(&Case<'_>, usize, usize) -> Option<Edge>;

pub(crate) const STRONGEST_FIRST: [Witness; 7] = [
    same_boot,
    super::clock_log::link,
    carried_readings,
    same_host_in_agent_records,
    same_hostname,
    super::printk::link,
    wall_clocks,
];

const ONE_BOOT: &str = "both are from one boot, which only their clocks and their times suggest";

/// `--offset` and `--same-clock`.
pub(crate) fn given(case: &Case<'_>, from: usize, to: usize) -> Option<Edge> {
    let claim = Claim::given(case, from, to)?;
    let is_one_machine = case
        .same_boot(from, to)
        .or(case.same_hostname(from, to))
        .unwrap_or(claim.kind == ClaimKind::SameClock);
    let relation = if is_one_machine { Relation::SameMachine } else { Relation::Separate };
    let mut edge = Edge::assumed(from, to, relation, claim.clone(), format!("{} is right", claim.method));
    if claim.kind == ClaimKind::SameClock && case.same_boot(from, to) == Some(false) {
        edge.notes.push("the two have different boot ids".into());
    }
    if claim.kind == ClaimKind::SameClock && !overlap(case.traces[from].span(), case.traces[to].span()) {
        edge.notes.push("on one clock, the two do not overlap".into());
    }
    Some(Edge { claim: Some(claim), ..edge })
}

/// Cloned machines share a boot id, but have names of their own. So have containers, but no kernel trace.
fn is_one_boot(case: &Case<'_>, a: usize, b: usize) -> bool {
    let clones =
        case.traces[a].is_kernel() && case.traces[b].is_kernel() && case.same_hostname(a, b) == Some(false);
    case.same_boot(a, b) == Some(true) && !clones
}

/// Whether they name one boot or, where either names none, one host, and no two kernels. dmesg names no host.
pub(crate) fn may_share_boot(case: &Case<'_>, a: usize, b: usize) -> bool {
    let has_log = [a, b].iter().any(|&input| case.traces[input].about().domain == Domain::Log);
    case.same_boot(a, b).or(case.same_hostname(a, b)).unwrap_or(has_log)
        && case.same_release(a, b) != Some(false)
}

pub(super) fn may_be_one_boot(case: &Case<'_>, a: usize, b: usize) -> bool {
    case.same_boot(a, b).is_none() && may_share_boot(case, a, b)
}

pub(crate) fn overlap(a: Option<(i64, i64)>, b: Option<(i64, i64)>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
}

fn same_boot(case: &Case<'_>, from: usize, to: usize) -> Option<Edge> {
    Claim::same_kind_of_clock(case, from, to).filter(|_| is_one_boot(case, from, to))?;
    let assumptions = vec!["neither ran in a time namespace: they have one boot id and clock".into()];
    Some(Edge { assumptions, ..Edge::same_clock(from, to) })
}

/// A kernel trace on any clock carries readings of the monotonic one, which `from` was stamped by.
fn carried_readings(case: &Case<'_>, from: usize, to: usize) -> Option<Edge> {
    let (certain, trace) = (is_one_boot(case, from, to), &case.traces[to]);
    if case.paces[from].kind != ClockKind::Monotonic
        || case.paces[to].kind == ClockKind::Monotonic
        || !(certain || may_be_one_boot(case, from, to))
    {
        return None;
    }
    let (evidence, drift) = (trace.timers.evidence(trace.slack()), case.drift(from, to));
    let fit = fit_loosening(&evidence, drift.models().pop()?, drift)?;
    let readings = fit.evidence.first().zip(fit.evidence.last()).map(|(first, last)| (first.x, last.x));
    let mut edge = Edge::found(from, to, Relation::SameMachine, fit);
    edge.witnesses.push(("timer reading", evidence.len() as u64));
    if !certain && !overlap(readings, case.traces[from].span()) {
        return None;
    }
    let is_logged = case.is_clock_log(from);
    if !(certain || is_logged) || edge.common.bounds.is_none() {
        edge.take_on_trust(ONE_BOOT.into());
    }
    if is_logged { super::clock_log::vouched(case, edge) } else { Some(edge) }
}

/// Two guests whose recorded offsets lead to one host, whose own file was not given.
fn same_host_in_agent_records(case: &Case<'_>, from: usize, to: usize) -> Option<Edge> {
    let [own, other] = [from, to].map(|input| Claim::towards_host(case, input));
    let ((own_host, own), (other_host, other)) = (own?, other?);
    let onward =
        Chain::from(Link::assumed(own.common.clone())).then(&Link::assumed(other.common.inverse()).into());
    let (first, last) = case.traces[from].span().filter(|_| own_host == other_host)?;
    let corners = own.common.points().map(|(x, _)| x).filter(|x| (first..last).contains(x));
    let points = [first].into_iter().chain(corners).chain([last]).map(|x| (x, onward.map(x).estimate));
    let rate = Rate::from_f64(own.common.end_rates().1.to_f64() / other.common.end_rates().1.to_f64());
    let claim = Claim::new(&own.method, ClaimKind::Offset, Curve::through(points, rate, rate));
    let assumption =
        "both guests' recorded offsets are right: their host's file is needed to check them".into();
    Some(Edge::assumed(from, to, Relation::Separate, claim, assumption))
}

fn same_hostname(case: &Case<'_>, from: usize, to: usize) -> Option<Edge> {
    let plausible =
        may_be_one_boot(case, from, to) && overlap(case.traces[from].span(), case.traces[to].span());
    let claim = Claim::same_kind_of_clock(case, from, to).filter(|_| plausible)?;
    Some(Edge::assumed(from, to, Relation::SameMachine, claim, ONE_BOOT.into()))
}

fn wall_clocks(case: &Case<'_>, from: usize, to: usize) -> Option<Edge> {
    let offset = |input: usize| {
        let about = case.traces[input].about();
        // The wall clock is given against the declared rate, so it means nothing if that is in doubt.
        let sound =
            about.domain != Domain::Log && !matches!(case.paces[input].origin, drift::Origin::Measured(_));
        about
            .clock
            .rate
            .filter(|_| sound)
            .and(about.declared.wall_offsets.first())
            .map(|wall| wall.nanoseconds)
    };
    let curve = in_nanoseconds(case, from, to, offset(from)?.checked_sub(offset(to)?)?);
    let (relation, assumption) = if is_one_boot(case, from, to) {
        (Relation::SameMachine, "the files' declared rates and readings of the wall clock are right")
    } else {
        (Relation::Separate, "the two machines' wall clocks agree")
    };
    let edge = Edge::assumed(
        from,
        to,
        relation,
        Claim::new("wall clocks", ClaimKind::Offset, curve),
        assumption.into(),
    );
    Some(Edge { claim: None, ..edge })
}
