//! Turns the edges of an input's clocks into its [`Finding`].

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::{Evidence, Interval, Link, Stamp};
use syncline_event::SortShort;

use super::rates;
use super::timeline::Report;
use crate::edge::Edge;
use crate::events::Tally;
use crate::finding::{Basis, Finding, Impossible, Jump, Offender, Recorded};
use crate::ids::{ClockId, InputId};
use crate::remark::Remark;
use crate::routes::Route;

/// The claim and the alignment are compared at so many stamps.
const COMPARISONS: usize = 1024;

pub(super) fn of(report: &Report<'_>, input: InputId, withdrawn: &FxHashMap<ClockId, Remark>) -> Finding {
    let (trace, mut finding) = (&report.inputs[input], Finding::default());
    let clocks: Vec<(ClockId, &Route)> =
        report.inputs.clocks(input).filter_map(|clock| Some((clock, report.routes.get(clock)?))).collect();
    let used = || clocks.iter().filter_map(|&(clock, route)| Some((clock, &report.graph.edges[route.edge?])));
    // Of several epochs, the one with the most evidence speaks for the input.
    let outward = used().filter(|(clock, edge)| edge.pair.other(*clock).input != input);
    if let Some((clock, edge)) =
        outward.rev().max_by_key(|(_, edge)| (edge.impossible.checked, edge.common.bounds.is_some()))
    {
        (finding.basis, finding.via) = (edge.basis, Some(edge.pair.other(clock).input.0));
    }
    // Every epoch is held against the same windows, which count once.
    let mut counted = FxHashSet::default();
    for (clock, edge) in used() {
        for &(name, count) in edge.remarks.counts.iter().filter(|&each| counted.insert(each)) {
            match finding.witnesses.iter_mut().find(|(known, _)| *known == name) {
                Some((_, total)) => *total += count,
                None => finding.witnesses.push((name, count)),
            }
        }
        finding.assumptions.extend(edge.remarks.assumptions.iter().map(Remark::to_string));
        finding.assumptions.extend(cpus_agree(report, clock, edge));
        finding.notes.extend(edge.disproof.iter().map(Remark::to_string));
    }

    let mut counts = Vec::new();
    for &(clock, route) in &clocks {
        // What was checked of a clock stays its own, even if it reaches the reference another way.
        let is_on = |edge: &Edge, route: &Route| {
            route.edge.is_some_and(|index| std::ptr::eq(&report.graph.edges[index], edge))
        };
        let own =
            report.graph.edges_from(clock).filter_map(|edge| Some((edge, report.routes.get(edge.pair.to)?)));
        for (edge, onward) in own.filter(|(edge, _)| edge.pair.to.input != input || is_on(edge, route)) {
            let is_used = is_on(edge, route) || is_on(edge, onward);
            match is_used {
                true => add_details(report, &mut finding, edge, route, onward),
                false => finding.notes.extend(edge.disproof.iter().map(Remark::to_string)),
            }
            if edge.impossible.checked > 0 {
                let impossible = if is_used || edge.impossible.aligned > 0 {
                    edge.impossible
                } else {
                    recounted(edge, route, onward)
                };
                counts.push((clock, is_used, impossible));
            }
        }
        finding.notes.extend(withdrawn.get(&clock).map(Remark::to_string));
    }
    let best_of_each =
        counts.chunk_by(|a, b| a.0 == b.0).filter_map(|same| same.iter().max_by_key(|each| each.1));
    finding.impossible = best_of_each.map(|each| each.2).sum();
    add_set_backs(report, input, &mut finding);
    // The steps of the reference's wall clock are listed once, for all of its logs.
    if trace.is_wall_stamped() && report.graph.machines.together(input, report.reference) {
        finding.jumps.clear();
    }

    let dated = report.wall.dated.get(&input).and_then(|dated| dated.as_ref().ok());
    finding.notes.extend(dated.iter().flat_map(|dated| &dated.notes).map(Remark::to_string));
    finding.notes.extend(rates::notes(report, input));
    if let Some(doubt) = trace.doubt.filter(|_| input != report.reference) {
        finding.basis = Basis::Assumed;
        finding.assumptions.push(doubt.into());
    }
    for sentences in [&mut finding.assumptions, &mut finding.notes] {
        let mut seen = FxHashSet::default();
        sentences.retain(|sentence| seen.insert(sentence.clone()));
    }
    finding
}

/// A bound is measured on the clock of one CPU of the other input, or of any.
fn cpus_agree(report: &Report<'_>, clock: ClockId, edge: &Edge) -> Option<String> {
    let other = &report.inputs[edge.pair.other(clock).input];
    let matters = edge.common.bounds.is_some() && other.pace.is_per_cpu() && other.read.survey.cpus.len() > 1;
    matters.then(|| format!("the CPUs of {} agree on the time", other.name()))
}

/// The counts of an edge that is not used, under the routes that are.
fn recounted(edge: &Edge, route: &Route, onward: &Route) -> Impossible {
    let back = onward.common.inverse();
    let tallies = edge.grounds.iter().filter_map(|grounds| {
        let chain = route.chain(Some(grounds.cpu)).then(&back);
        Some(grounds.events.as_ref()?.count(|stamp| chain.estimate(stamp)).0)
    });
    Impossible { aligned: tallies.sum::<Tally>().impossible, ..edge.impossible }
}

fn add_details(report: &Report<'_>, finding: &mut Finding, edge: &Edge, route: &Route, onward: &Route) {
    let time = |stamp: i64| report.time(edge.pair.from, None, stamp);
    finding.notes.extend(edge.remarks.notes.iter().map(Remark::to_string));
    finding.notes.extend(rates::changes(report, edge));
    finding.set_aside += edge.set_aside;
    let on_timeline = |point: &Evidence| Evidence { y: report.time(edge.pair.to, None, point.y).0, ..*point };
    finding.evidence.extend(edge.evidence.iter().map(on_timeline));

    for jump in &edge.jumps {
        let size = Some(report.length(onward, -(jump.gain.0 as f64)));
        finding.jumps.push(Jump { after: time(jump.within.start), before: time(jump.within.end), size });
    }
    for within in
        edge.breaks.iter().filter(|each| !each.is_recorded && edge.disproof.is_none()).map(|each| each.within)
    {
        let (end, side) = match (within.start, within.end) {
            (i64::MIN, end) => (end, "before"),
            (start, i64::MAX) => (start, "after"),
            _ => continue,
        };
        finding.jumps.push(Jump { after: time(end), before: time(end), size: None });
        finding.notes.push(format!(
            "the events {side} the jump of unknown size could not be aligned, so their times have no bound"
        ));
    }
    if let Some(recorded) = recorded(report, edge, route, onward) {
        match &mut finding.recorded {
            Some(earlier) => {
                earlier.worst_off = earlier.worst_off.max(recorded.worst_off);
                earlier.offenders.extend(recorded.offenders);
            }
            None => finding.recorded = Some(recorded),
        }
    }
}

fn recorded(report: &Report<'_>, edge: &Edge, route: &Route, onward: &Route) -> Option<Recorded> {
    let claim = edge.claim.as_ref()?;
    let assumed = claim.cpus.iter().map(|(&cpu, curve)| (cpu, Link::assumed(curve.clone())));
    let claimed = onward.after(report.inputs, edge, Link::assumed(claim.common.clone()), assumed);
    let offenders = edge.offenders.iter().filter_map(|&(cpu, miss)| {
        let [recorded, aligned] =
            [&claimed, route].map(|route| report.scale.time(route.chain(Some(cpu)).estimate(miss.stamp)));
        let outside = report.length(onward, miss.distance() as f64).unsigned_abs();
        Some(Offender { cpu, stamp: Stamp::new(miss.stamp)?, recorded, aligned, outside })
    });
    // Only where there is evidence, since beyond it the estimate is no better than the claim.
    let checked =
        Interval::around(edge.evidence.first().into_iter().chain(edge.evidence.last()).map(|point| point.x));
    let off = |&cpu| {
        let (mut claimed, mut aligned) = (claim.curve(cpu).cursor(), edge.link(cpu).estimate.cursor());
        let stamps = checked.into_iter().flat_map(|each| each.samples(COMPARISONS));
        stamps.map(move |x| claimed.at(x).abs_diff(aligned.at(x)))
    };
    let worst = report.inputs[edge.pair.from.input].read.survey.cpus.keys().flat_map(off).max().unwrap_or(0);
    Some(Recorded {
        method: claim.method.to_string(),
        offenders: offenders.collect(),
        placement: report.placement(edge.pair.from.input, |_| Some(&claimed))?,
        worst_off: report.length(onward, worst as f64).unsigned_abs(),
    })
}

/// Adds the jump between each two epochs. A CPU that was idle shows the same one within an epoch.
fn add_set_backs(report: &Report<'_>, input: InputId, finding: &mut Finding) {
    let set_backs = report.inputs[input].read.epochs.set_backs.iter().filter(|_| input != report.reference);
    let jumps = set_backs.zip(report.inputs.clocks(input)).map(|(step, early)| {
        let late = early.in_epoch(early.epoch + 1);
        let measures = |edge: &Edge| {
            edge.pair.to.input != input && (edge.common.bounds.is_some() || !edge.grounds.is_empty())
        };
        let is_measured = [early, late].iter().all(|&clock| report.graph.edges_from(clock).any(measures));
        let (after, before) =
            (report.time(early, step.cpu, step.last_before), report.time(late, step.cpu, step.first_after));
        let size = after.0.saturating_sub(report.time(late, step.cpu, step.last_before).0);
        Jump { after: after.min(before), before: before.max(after), size: is_measured.then_some(size) }
    });
    let jumps: Vec<Jump> = jumps.collect();
    let seen = Interval::merged(jumps.iter().map(|jump| Interval::new(jump.after, jump.before)));
    finding.jumps.retain(|jump| !Interval::new(jump.after, jump.before).overlaps_any(&seen));
    finding.jumps.extend(jumps);
    finding.jumps.sort_short_by_key(|jump| jump.after);
}
