//! Turns inputs into a timeline.

use syncline_clock::{Chain, Curve, Link};
use syncline_event::Input;

use crate::case::Case;
use crate::claim::offset_anchor;
use crate::hearing::Hearing;
use crate::routes::{self, Route};
use crate::scale::Scale;
use crate::summary::Summary;
use crate::{AlignError, Aligned, Alignment, Basis, Finding, Options, WallClock, machines, refusal};

/// Puts `inputs` on one timeline. Their order does not matter.
pub fn align(inputs: &[Input], options: &Options) -> Result<Alignment, AlignError> {
    options.check(inputs)?;
    let case = Case::read(inputs, options)?;
    let hearing = Hearing::hold(&case)?;
    let reference = options
        .reference
        .or(offset_anchor(&case))
        .unwrap_or_else(|| machines::default_reference(&case, &hearing));
    let mut routes = routes::find(&case, &hearing.edges, reference);
    let disputes = cross_check(&case, &hearing, &mut routes);
    let scale = Scale::of(&case, &routes, reference);
    let (machines, machine_of) = machines::describe(&case, &hearing, reference);

    let summary = Summary { case: &case, edges: &hearing.edges, routes: &routes, scale };
    let (mut placed, mut refusals) = (Vec::new(), Vec::new());
    for (input, route) in routes.iter().enumerate() {
        let Some(route) = route else {
            // An input with no events has nothing to be wrong about.
            let is_empty = case.traces[input].survey.events == 0;
            refusals.extend((!is_empty).then(|| refusal::explain(&case, &hearing, input, reference)));
            let finding = Finding {
                basis: if is_empty { Basis::Assumed } else { Basis::Unplaced },
                ..Finding::default()
            };
            placed.push((Chain::from(Link::assumed(Curve::offset(0))).into(), finding));
            continue;
        };
        let (placement, mut finding) =
            (route.placement(&case, input).scaled(scale), summary.finding(input, route)?);
        finding.error = summary.errors(input, finding.basis, &placement)?;
        finding
            .notes
            .extend(disputes.iter().filter(|(disputed, _)| *disputed == input).map(|(_, note)| note.clone()));
        placed.push((placement, finding));
    }

    refusals.sort_by_key(|refusal| case.rank(refusal.input));
    let each = case.traces.into_iter().zip(machine_of).zip(placed);
    let inputs = each.map(|((trace, machine), (placement, finding))| Aligned {
        machine,
        survey: trace.survey,
        placement,
        finding,
    });
    let alignment = Alignment {
        unit: scale.unit,
        reference,
        machines,
        inputs: inputs.collect(),
        wall: WallClock::default(),
    };
    if refusals.is_empty() {
        Ok(alignment)
    } else {
        Err(AlignError::Unplaced { refusals, partial: Box::new(alignment) })
    }
}

/// Holds each edge that no route uses against the routes. Where they disagree an assumption has failed
/// somewhere on the loop, so the inputs on it lose their bounds. Returns a note for each of them.
fn cross_check(case: &Case<'_>, hearing: &Hearing, routes: &mut [Option<Route>]) -> Vec<(usize, String)> {
    let way = |start: usize| -> Vec<usize> {
        let next = |&input: &usize| {
            let edge = &hearing.edges[routes[input].as_ref()?.edge?];
            Some(if edge.from == input { edge.to } else { edge.from })
        };
        std::iter::successors(Some(start), next).collect()
    };
    let mut disputes = Vec::new();
    for (index, edge) in hearing.edges.iter().enumerate() {
        let (Some(from), Some(to)) = (&routes[edge.from], &routes[edge.to]) else { continue };
        if from.edge == Some(index) || to.edge == Some(index) || routes::cross_check(edge, from, to) {
            continue;
        }
        let (own, other) = (way(edge.from), way(edge.to));
        let on_loop = |input: &usize| own.contains(input) != other.contains(input);
        let note = format!(
            "two ways of aligning {} with {} contradict each other, so it has no bound",
            case.name(edge.from),
            case.name(edge.to)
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
