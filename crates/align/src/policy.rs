//! Turns inputs into a timeline.

use std::collections::BTreeMap;

use syncline_clock::{Chain, Curve, Evidence, Link};
use syncline_event::{Input, ReadError};

use crate::case::Case;
use crate::claim::offset_anchor;
use crate::edge::{Edge, Relation};
use crate::hearing::Hearing;
use crate::logs::{self, Examiner, LogPlace, Refused};
use crate::routes::{self, Route};
use crate::scale::Scale;
use crate::summary::Summary;
use crate::wall::{self, History};
use crate::{
    AlignError, Aligned, Alignment, Basis, Finding, Options, Placement, Refusal, WallClock, machines, refusal,
};

type Logs = BTreeMap<usize, Result<LogPlace, Refused>>;

/// Puts `inputs` on one timeline. Their order does not matter.
pub fn align(inputs: &[Input], options: &Options) -> Result<Alignment, AlignError> {
    options.check(inputs)?;
    let case = Case::read(inputs, options)?;
    case.check_vcpus()?;
    let mut hearing = Hearing::hold(&case)?;
    let likeliest = machines::default_reference(&case, &hearing);
    let reference = options.reference.or(offset_anchor(&case)).unwrap_or(likeliest);

    // Logs are placed against the traces, so a log that is to be the reference is placed like that first.
    let is_apart = logs::is_on_wall_clock(&case, reference) && !hearing.linked.together(reference, likeliest);
    let anchor = if is_apart { likeliest } else { reference };
    let mut histories = wall::histories(&case);
    let mut logs = place_logs(&case, &mut hearing, &mut histories, anchor)?;
    let spare: Vec<_> = logs.values_mut().flatten().filter_map(|place| place.second_way.take()).collect();
    if is_apart {
        hearing
            .edges
            .extend(logs.remove(&reference).map(|place| log_edge(&case, reference, place)).transpose()?);
    }

    let mut routes = routes::find(&case, &hearing.edges, reference);
    let disputes = routes::cross_check(&case, &hearing.edges, &spare, &mut routes);
    let scale = Scale::of(&case, &routes, reference);
    let summary = Summary { case: &case, edges: &hearing.edges, routes: &routes, scale };
    let (mut placed, mut refusals) = (Vec::new(), Vec::new());
    for (input, route) in routes.iter().enumerate() {
        let outcome = match (logs.remove(&input), route) {
            (Some(Ok(log)), _) if routes[log.on].is_some() => Ok(log_placement(&summary, input, log)),
            (Some(Err((reason, remedy))), _) => {
                Err(Refusal { input, name: case.name(input).into(), reason, remedy })
            }
            (_, Some(route)) => Ok((route.placement(&case, input), summary.finding(input, route)?)),
            (_, None) => Err(refusal::explain(&case, &hearing, input, reference)),
        };
        let (placement, mut finding) = outcome.unwrap_or_else(|refusal| {
            // An input with no events has nothing to be wrong about.
            let is_empty = case.traces[input].survey.events == 0;
            refusals.extend((!is_empty).then_some(refusal));
            let finding = Finding {
                basis: if is_empty { Basis::Assumed } else { Basis::Unplaced },
                ..Finding::default()
            };
            (Chain::from(Link::assumed(Curve::offset(0))).into(), finding)
        });
        if let Some(assumption) = case.traces[input].about().declared.doubt
            && !matches!(finding.basis, Basis::Reference | Basis::Unplaced)
        {
            finding.basis = Basis::Assumed;
            finding.assumptions.push(assumption.into());
        }
        let placement = summary.finish(input, placement)?;
        summary.add_errors(input, &placement, &mut finding)?;
        finding
            .notes
            .extend(disputes.iter().filter(|(disputed, _)| *disputed == input).map(|(_, note)| note.clone()));
        placed.push((placement, finding));
    }

    let own = histories.iter().filter(|history| hearing.machines.together(history.on, reference));
    let wall = own.filter_map(|history| Some((history, routes[history.on].as_ref()?)));
    let wall = wall.min_by_key(|(history, _)| (!history.is_utc, history.worth, history.on != reference));
    placed[reference].1.notes.extend(wall.iter().flat_map(|(history, _)| wall::caveats(&case, history)));
    let wall = wall.map_or_else(WallClock::default, |(history, route)| WallClock::new(history, route, scale));
    let (machines, machine_of) = machines::describe(&case, &hearing, reference);
    refusals.sort_by_key(|refusal| case.rank(refusal.input));
    let each = case.traces.into_iter().zip(machine_of).zip(placed);
    let inputs = each.map(|((trace, machine), (placement, finding))| Aligned {
        machine,
        survey: trace.survey,
        threads: trace.threads,
        block_threads: trace.block_threads,
        placement,
        finding,
    });
    let alignment = Alignment { unit: scale.unit, reference, machines, inputs: inputs.collect(), wall };
    if refusals.is_empty() {
        Ok(alignment)
    } else {
        Err(AlignError::Unplaced { refusals, partial: Box::new(alignment) })
    }
}

/// Every log on a wall clock that no edge has placed. Those with witnesses go first, since what they
/// show of the clock helps the others.
fn place_logs(
    case: &Case<'_>,
    hearing: &mut Hearing,
    histories: &mut Vec<History>,
    anchor: usize,
) -> Result<Logs, ReadError> {
    let mut placed = Logs::new();
    if logs::is_on_wall_clock(case, anchor) {
        placed.insert(anchor, Ok(logs::as_timeline(case, anchor, histories)?));
    }
    let is_pending =
        |&log: &usize| logs::is_on_wall_clock(case, log) && !hearing.linked.together(log, anchor);
    let pending: Vec<usize> = case.order.iter().copied().filter(is_pending).collect();
    let mut examiner = Examiner::new(case, hearing, histories, anchor);
    for &log in &pending {
        placed.extend(examiner.by_witnesses(log)?.map(|place| (log, Ok(place))));
    }
    for log in pending {
        if let std::collections::btree_map::Entry::Vacant(entry) = placed.entry(log) {
            entry.insert(examiner.by_history(log)?);
        }
    }
    for (&log, place) in &placed {
        if let Ok(place) = place {
            hearing.linked.join(log, place.on);
            if place.same_machine {
                hearing.machines.join(log, place.on);
            }
        }
    }
    Ok(placed)
}

/// The edge by which the other inputs reach a log that is the reference.
fn log_edge(case: &Case<'_>, log: usize, place: Result<LogPlace, Refused>) -> Result<Edge, AlignError> {
    let cannot = |why: &str| AlignError::Usage(format!("{} cannot be the reference. {why}", case.name(log)));
    let LogPlace { on, same_machine, single, finding, .. } =
        place.map_err(|(reason, remedy)| cannot(&format!("{reason} {remedy}")))?;
    let link = single.ok_or_else(|| cannot("Its clock was set while it was written, so it is no timeline. Leave out --reference, and use --time tod."))?;
    let relation = if same_machine { Relation::SameMachine } else { Relation::Separate };
    let rate = Some(link.estimate.end_rates().1.to_f64());
    let Finding { basis, witnesses, assumptions, notes, impossible, .. } = finding;
    Ok(Edge { rate, witnesses, assumptions, notes, impossible, ..Edge::new(log, on, relation, basis, link) })
}

fn log_placement(
    summary: &Summary<'_>,
    log: usize,
    LogPlace { on, runs, mut finding, .. }: LogPlace,
) -> (Placement, Finding) {
    let onward = summary.routes[on].clone().unwrap_or_default();
    let is_reference = finding.basis == Basis::Reference && onward.edge.is_none();
    let start = if is_reference { Chain::default() } else { Route::rounding(summary.case, log, 0) };
    let mut runs =
        runs.into_iter().map(|(ordinal, chain)| (ordinal, start.then(&chain).then(&onward.common)));
    let first = runs.next().map_or_else(|| start.then(&onward.common), |(_, chain)| chain);
    if finding.basis == Basis::Reference && !is_reference {
        finding.basis = Basis::Assumed;
    }
    let on_timeline =
        |point: &mut Evidence| point.y = summary.scale.time(onward.common.map(point.y).estimate).0;
    finding.evidence.iter_mut().for_each(on_timeline);
    (Placement::by_ordinal(first, runs), finding)
}
