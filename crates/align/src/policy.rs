//! Turns inputs into a timeline.

use syncline_clock::{Chain, Curve, Link};
use syncline_event::{Input, Survey};

use crate::{AlignError, Aligned, Alignment, Basis, Finding, Machine, Options, Unit, WallClock};

/// Puts `inputs` on one timeline.
pub fn align(inputs: &[Input], options: &Options) -> Result<Alignment, AlignError> {
    let reference = options.reference.unwrap_or(0);
    let mut aligned = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let (basis, chain) = if index == reference {
            (Basis::Reference, Chain::default())
        } else {
            (Basis::Assumed, Link::assumed(Curve::offset(0)).into())
        };
        let finding = Finding { basis, ..Finding::default() };
        aligned.push(Aligned {
            machine: 0,
            survey: Survey::of(&*input.source)?,
            placement: chain.into(),
            finding,
        });
    }
    let machines = vec![Machine { name: "host".into(), parent: None, vcpus: Vec::new() }];
    Ok(Alignment {
        unit: Unit::Nanoseconds,
        reference,
        machines,
        inputs: aligned,
        wall: WallClock::default(),
    })
}
