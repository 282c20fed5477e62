//! The driver: for any testimony it chooses the model, fits a link, and weighs the claim against it.
//! It knows no formats and no witnesses.

mod anywhere;
mod contest;
mod matched;
mod models;
mod own_clock;
mod pairing;
mod pairs;
mod pool;
mod search;
mod siblings;
mod small_steps;
mod stragglers;
mod tracking;
mod verdict;
mod windows;

use syncline_clock::{Curve, Link};

use crate::edge::{Edge, Failure};
use crate::finding::Basis;
use crate::remark::Assumption;
use crate::testimony::{Observed, Round, Testimony};

/// `Err(None)` if the testimony shows nothing either way.
pub(crate) type Outcome = Result<Edge, Option<Failure>>;

pub(crate) fn judge(testimony: &Testimony, round: Round) -> Outcome {
    let mut edge = match &testimony.observed {
        Observed::Declared(link) => declared(testimony, link),
        Observed::Pairs(lanes) => pairs::judge(testimony, lanes).ok_or(None)?,
        Observed::Windows(windowed) => windows::judge(testimony, windowed, round)?,
    };
    if edge.basis == Basis::Found && edge.common.bounds.is_none() {
        edge.take_on_trust(Assumption::OneSided);
    }
    edge.extent = testimony.extent.or(edge.extent);
    let (own, said) = (&mut edge.remarks, testimony.remarks.clone());
    own.counts.extend(said.counts);
    own.counts.retain(|(_, count)| *count > 0);
    own.assumptions.extend(said.assumptions);
    own.notes.extend(said.notes);
    testimony.unchecked.iter().for_each(|assumption| edge.take_on_trust(assumption.clone()));
    Ok(edge)
}

fn declared(testimony: &Testimony, link: &Link) -> Edge {
    let basis = match link.bounds {
        _ if *link == Link::exact(Curve::offset(0)) => Basis::SameClock,
        Some(_) => Basis::Found,
        None => Basis::Assumed,
    };
    let mut edge = Edge::new(testimony.pair, testimony.relation.clone(), basis, link.clone());
    edge.rate = link.bounds.as_ref().map(|_| link.estimate.end_rates().1.to_f64());
    edge.claim = testimony.claim.clone();
    edge
}
