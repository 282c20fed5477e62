//! The verifier. It takes finished links and all of their evidence, and can only widen or withdraw bounds.
//!
//! It trusts nothing that the search decided, and shares no heuristic with it: it has no scores, and uses only
//! the windows, the pairs, the limit on the rate, the bounds themselves, and what the inputs recorded of their clocks.
//!
//! - [`edge`] asks whether any clock within the bounds and the limit satisfies all of the evidence. Where none
//!   does, it opens the bounds as far as another alignment could explain the events. If that happens
//!   throughout, it withdraws them. It also allows for the steps of a wall clock that no event shows.
//! - [`missed_steps`] allows for the steps of a wall clock that other evidence shows.
//! - [`requests_without_start`] allows for spans that may not have followed those steps.
//! - [`machine_changes`] allows for what they mean for the machine's other clocks.
//! - [`guest_programs`] holds a guest's programs against its host's VM windows.
//! - [`set_backs`] holds the two sides of a step back against their order.
//! - [`leaps`] allows for a step forward just beyond the messages.
//! - [`hostings`] finds guests that were matched with one thread at once, or with two hosts.
//! - [`one_wall_clock`] holds the logs of one machine against each other.
//! - [`nesting`] holds a nested guest's link against that of its host.
//! - [`routes`] holds the routes to the reference against all the evidence that they do not use.

mod beyond;
mod computed;
mod guest_programs;
mod hostings;
mod impossible;
mod leaps;
mod limits;
mod link;
mod long_slews;
mod loops;
mod machine_changes;
mod missed_steps;
mod near_limit;
mod nesting;
mod one_wall_clock;
mod outer_changes;
mod pauses;
mod rivals;
mod set_backs;
mod shifts;
mod steps;

pub(crate) use computed::requests_without_start;
pub(crate) use guest_programs::guest_programs;
pub(crate) use hostings::hostings;
pub(crate) use leaps::leaps;
pub(crate) use limits::explained_by;
use link::{Outcome, verify};
pub(crate) use loops::routes;
pub(crate) use machine_changes::machine_changes;
pub(crate) use missed_steps::missed_steps;
pub(crate) use nesting::nesting;
pub(crate) use one_wall_clock::one_wall_clock;
use rayon::prelude::*;
pub(crate) use set_backs::set_backs;
use syncline_clock::{Interval, Link};
use syncline_event::ClockKind;

use crate::edge::{Edge, Grounds};
use crate::finding::Basis;
use crate::inputs::Inputs;
use crate::remark::Note;
use crate::testimony::{Observed, Testimony};

/// Widens or withdraws the bounds of the `edge` that was made of `testimony`.
pub(crate) fn edge(inputs: &Inputs<'_>, testimony: &Testimony, edge: &mut Edge) {
    let from = &inputs[edge.pair.from.input];
    keep_evident_jumps(edge);
    if testimony.is_of_messages {
        steps::allow_for_steps(inputs, testimony, edge);
    } else {
        set_backs::open_times_shown_twice(inputs, edge);
    }
    if impossible::are_too_many(edge)
        || impossible::are_spread(edge)
        || impossible::follow_jitter(edge, testimony.drift)
        || set_backs::may_hide_steps_as_buffering(inputs, edge)
        || impossible::are_no_jump(edge)
    {
        return edge.disprove(Note::Disproved);
    }
    if from.about().clock.kind == ClockKind::Unknown && impossible::has_stray_thread(edge) {
        return edge.disprove(Note::StrayThread);
    }
    open_at_contradictions(edge);
    // One clock cannot be stepped against itself.
    if edge.basis != Basis::SameClock {
        beyond::withdraw(edge, from);
        near_limit::open_where_the_evidence_ends(testimony.drift, edge);
        outer_changes::end_at_changes(inputs, edge);
        long_slews::allow_for_usual_rates(testimony.drift, edge);
        let can_be_corrected = from.pace.may_be_slewed() || edge.grounds.iter().any(Grounds::is_steered);
        if can_be_corrected && (testimony.has_delays() || matches!(testimony.observed, Observed::Windows(_)))
        {
            shifts::allow_for(edge, inputs.slack(edge.pair, edge.rate.unwrap_or(1.0)) + testimony.lateness);
        }
    }
    if let Some(host) = inputs[edge.pair.to.input].host().filter(|_| !edge.is_binding()) {
        pauses::end_at_pauses(host, edge);
    }
    computed::allow_for_computed_stamps(inputs, edge);
    // Last, so that lateness excuses no contradiction.
    edge.widen(testimony.lateness, Note::Late);
}

/// A jump that is little greater than the fitted bounds are wide may be the evidence's own noise, and excuses nothing.
fn keep_evident_jumps(edge: &mut Edge) {
    for grounds in &mut edge.grounds {
        let Some(bounds) = &edge.cpus.get(&grounds.cpu).unwrap_or(&edge.common).bounds else { continue };
        let width = |within: Interval| bounds.at(within.start).length() + bounds.at(within.end).length();
        grounds.jumps.retain(|jump| jump.gain.0.abs() / 2 > width(jump.within).0);
    }
}

fn open_at_contradictions(edge: &mut Edge) {
    let check = |grounds: &Grounds| {
        let Link { estimate, bounds } = edge.link(grounds.cpu);
        let in_windows = Some(estimate).filter(|_| edge.impossible.aligned == 0);
        Some((grounds.cpu, verify(bounds.as_ref()?, grounds, in_windows)))
    };
    let outcomes: Vec<(u32, Outcome)> = edge.grounds.par_iter().filter_map(check).collect();
    let mut is_widened = false;
    for (cpu, outcome) in outcomes {
        let Outcome::Holds { except, is_contradicted } = outcome else {
            return edge.disprove(Note::Disproved);
        };
        is_widened |= is_contradicted;
        edge.open(cpu, &except);
    }
    edge.remarks.notes.extend(is_widened.then(|| Note::Widened.into()));
}
